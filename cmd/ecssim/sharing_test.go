package main

import (
	"encoding/json/jsontext"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// TestSharedOutputIsRedacted also checks reportFileNames, and that each command
// deletes the previous command's files from the directory that they share.
func TestSharedOutputIsRedacted(t *testing.T) {
	const account, seed = "123456789012", "210987654321"
	project := filepath.Join(t.TempDir(), "alice")
	logs := filepath.Join(project, "AWSLogs", account)
	os.MkdirAll(logs, 0o777)
	scenario, traffic := filepath.Join(project, "shop.toml"), filepath.Join(logs, account+"_requests.csv")
	writeFile(t, traffic, "time,requests,cpu\n2026-03-02 11:00,600,5\n2026-03-02 11:01,600,5\n2026-03-02 11:02,600,5\n")
	writeFile(t, scenario, strings.ReplaceAll(`
policy.cpu-ID = { type = "target_tracking", metric = "cpu", target = 50 }
variant.v-ID.service.a-long-service-ID-name.threads = 4
tune."service.a-long-service-ID-name.threads" = [2, 3]
[service.a-long-service-ID-name]
min_tasks = 1
max_tasks = 2
policies = ["cpu-ID"]
traffic = { file = "AWSLogs/ID/ID_requests.csv", column = "requests" }
endpoint."arn:aws:sqs:us-east-1:ID:jobs".cpu = "50ms"
`, "ID", account))
	t.Chdir(t.TempDir())
	checkRedacted := func(source, text string) {
		for line := range strings.Lines(text) {
			if strings.Contains(line, account[:7]) || strings.Contains(line, "alice/") {
				t.Errorf("%s is not redacted: %.300s", source, line)
			}
		}
	}
	arguments := " " + scenario + " --set service.a-long-service-" + account + "-name.traffic.file=" + traffic
	checkRedacted("check", runCommandLine(t, "check --markdown"+arguments))
	checkRedacted("export", runCommandLine(t, "export"+arguments))
	checkRedacted("shard", runCommandLine(t, "tune --shard 1/2 --json --out "+filepath.Join(logs, "shards")+arguments))
	os.RemoveAll(filepath.Join(logs, "shards"))
	for command, extra := range map[string]string{"run": "", "compare": " --runs 3", "capacity": "", "tune": "", "backtest": " " + logs} {
		line := command + arguments + extra + " --seed " + seed
		document := runCommandLine(t, line+" --json")
		markdown := runCommandLine(t, line+" --markdown --out shared")
		checkRedacted(command, document+markdown)
		if !jsontext.Value(document).IsValid() || !strings.Contains(markdown, "--seed "+seed) {
			t.Errorf("%s: the JSON is invalid, or the Markdown lacks the seed:\n%s%s", command, document, markdown)
		}
		paths, _ := filepath.Glob("shared/[^.]*")
		var names []string
		for _, path := range paths {
			names = append(names, filepath.Base(path))
			checkRedacted(command+" "+path, readFile(t, path))
		}
		if expected := slices.Sorted(slices.Values(reportFileNames[command])); !slices.Equal(names, expected) {
			t.Errorf("%s left %q, expected %q", command, names, expected)
		}
	}
}
