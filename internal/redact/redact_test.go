package redact

import (
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"
)

func TestRedactText(t *testing.T) {
	t.Setenv("HOME", "/home/alice")
	t.Chdir(t.TempDir())
	local, _ := filepath.Abs("scenarios/peak.toml")
	redactor := New(
		[]string{local, "/home/alice/before/s.toml", "/home/alice/after/s.toml", "/srv/it's/t.csv", "/app/app.toml", "/home/alice/logs/", "/data/id=555555555555/a.gz"},
		[]string{"prod-111111111111", "prod-222222222222"})
	for text, expected := range map[string]string{
		"ecssim run " + local: "ecssim run scenarios/peak.toml",
		"/home/alice/before/s.toml and /home/alice/after/s.toml":   "s.toml and after/s.toml",
		`--set 'file="/srv/it'\''s/t.csv"'`:                        `--set 'file="t.csv"'`,
		"/home/alice/logs/AWSLogs/123456789012/a.gz":               "logs/AWSLogs/ACCOUNT/a.gz",
		"/home/alice/other.csv, /home/alice/after/*.csv":           "~/other.csv, after/*.csv",
		"arn:aws:sqs:us-east-1:123456789012:jobs":                  "arn:aws:sqs:us-east-1:ACCOUNT:jobs",
		"123456789012.dkr.ecr 123456789012_123456789012":           "ACCOUNT.dkr.ecr ACCOUNT_ACCOUNT",
		"v1.123456789012 id=123456789012/x id=555555555555":        "v1.ACCOUNT id=ACCOUNT/x id=ACCOUNT3",
		"prod-111111111111 and prod-222222222222":                  "prod-ACCOUNT and prod-ACCOUNT2",
		"GET /app/users, out/home/alice/x":                         "",
		"--seed 123456789012  # seed 123456789012":                 "",
		"share = 0.333333333333, threshold = 100000000000":         "",
		"seeds 123456789012 to 123456789021, 1700000000000 epochs": "",
	} {
		if expected == "" {
			expected = text
		}
		if actual := redactor.RedactText(text); actual != expected {
			t.Errorf("RedactText(%q) = %q, expected %q", text, actual, expected)
		}
	}
}

func TestMaskedPathResolvesOnlyIfUnique(t *testing.T) {
	const path = "AWSLogs/123456789012/202603021200-1772452800000.csv"
	masked := MaskPath(path)
	if expected := "AWSLogs/ACCOUNT/202603021200-1772452800000.csv"; masked != expected {
		t.Fatalf("MaskPath = %q, expected %q", masked, expected)
	}
	fsys := fstest.MapFS{path: {}}
	if actual := UnmaskPath(fsys, masked); actual != filepath.FromSlash(path) {
		t.Errorf("UnmaskPath = %q, expected %q", actual, path)
	}
	fsys[strings.Replace(path, "123", "321", 1)] = &fstest.MapFile{}
	if actual := UnmaskPath(fsys, masked); actual != masked {
		t.Errorf("UnmaskPath with two accounts = %q, expected %q", actual, masked)
	}
}

func TestRedactJSONKeepsNumbers(t *testing.T) {
	const input = `{"a-123456789012": ["\"123456789012\\", 123456789012, "<\u0031>", 0.123456789012]}`
	const expected = `{"a-ACCOUNT": ["\"ACCOUNT\\", 123456789012, "<\u0031>", 0.123456789012]}`
	if actual := string(New(nil, nil).RedactJSON([]byte(input))); actual != expected {
		t.Errorf("RedactJSON = %s, expected %s", actual, expected)
	}
}
