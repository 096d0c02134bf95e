package main

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json/v2"
	"fmt"
	"io"
	"net/http"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/ecssim/ecssim/internal/format"
)

const servedScenario = `
duration = "10m"
policy.cpu = { type = "target_tracking", metric = "cpu", target = 50 }
service."it's 123456789012" = { threads = 10, pool = 1, min_tasks = 1, max_tasks = 4, policies = ["cpu"], traffic.rate = 3, endpoint.page = { cpu = "5ms", db = "300ms" } }
variant.small.policy.cpu.target = 70
`

// startServeCommand runs ecssim serve until the test ends, and returns the scenario's path and the printed address.
func startServeCommand(t *testing.T) (path, address string) {
	path = filepath.Join(t.TempDir(), "my service.toml")
	writeFile(t, path, servedScenario)
	ctx, interrupt := context.WithCancel(t.Context())
	reader, stdout := io.Pipe()
	status := make(chan int)
	go func() {
		defer stdout.Close()
		status <- execute(ctx, []string{"serve", path, "--port", "0", "--no-open"}, stdout, io.Discard)
	}()
	t.Cleanup(func() {
		interrupt()
		if actual := <-status; actual != exitSuccess {
			t.Errorf("exit status %d after an interrupt, expected %d", actual, exitSuccess)
		}
	})
	line, _ := bufio.NewReader(reader).ReadString('\n')
	if !regexp.MustCompile(`^http://127\.0\.0\.1:\d+/\n$`).MatchString(line) {
		t.Fatalf("printed %q, expected the address", line)
	}
	return path, strings.TrimSpace(line)
}

func postJSON(t *testing.T, url, body string) string {
	t.Helper()
	response, err := http.Post(url, "application/json", strings.NewReader(body))
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	text, _ := io.ReadAll(response.Body)
	return string(text)
}

func captureStdout(t *testing.T, args ...string) string {
	t.Helper()
	var stdout, stderr bytes.Buffer
	if status := execute(t.Context(), args, &stdout, &stderr); status != exitSuccess {
		t.Fatalf("ecssim %q: exit status %d\n%s", args, status, &stderr)
	}
	return stdout.String()
}

func TestServeAnswersWithTheDocumentOfRun(t *testing.T) {
	path, address := startServeCommand(t)
	for body, flags := range map[string][]string{
		`{"set": ["traffic.scale=2x"], "runs": 1}`: {"--set", "traffic.scale=2x", "--runs", "1"},
		`{"variants": ["small"]}`:                  {"--variant", "small"},
	} {
		if actual, expected := postJSON(t, address+"api/run", body), captureStdout(t, append([]string{"run", path, "--json"}, flags...)...); actual != expected {
			t.Errorf("%s: actual\n%.500s\nexpected\n%.500s", body, actual, expected)
		}
	}
}

func TestLivePageShowsTheFiguresOfItsCommand(t *testing.T) {
	_, address := startServeCommand(t)
	var page struct {
		Form   struct{ Command string }
		Result string
	}
	for line := range strings.Lines(postJSON(t, address+"api/page", `{"baseline": "small", "set": ["traffic.scale=1.2", "event=[{type=\"deploy\", at=\"2m\"}]"]}`)) {
		if err := json.Unmarshal([]byte(line), &page, json.MatchCaseInsensitiveNames(true)); err != nil {
			t.Fatal(err)
		}
	}
	words, err := exec.Command("sh", "-c", `ecssim() { printf '%s\n' "$@"; }; `+page.Form.Command+" --json").Output()
	if err != nil {
		t.Fatal(page.Form.Command, err)
	}
	var document struct {
		Variants []struct {
			MonthlyUSD float64
			Runs       struct{ Count, Passed int }
			Services   map[string]struct {
				Errors    map[string]int
				LatencyMS struct{ P95 float64 }
			}
		}
	}
	if err := json.Unmarshal([]byte(captureStdout(t, strings.Split(strings.TrimSpace(string(words)), "\n")...)), &document, json.MatchCaseInsensitiveNames(true)); err != nil {
		t.Fatal(err)
	}

	variant := document.Variants[0]
	expectedCells := []string{format.Dollars(variant.MonthlyUSD), fmt.Sprintf("on %d of %d seeds", variant.Runs.Count-variant.Runs.Passed, variant.Runs.Count)}
	for _, service := range variant.Services {
		failedCount := 0
		for _, count := range service.Errors {
			failedCount += count
		}
		expectedCells = append(expectedCells, format.Integer(failedCount), format.Duration(time.Duration(service.LatencyMS.P95*float64(time.Millisecond))))
	}
	row := regexp.MustCompile(`(?s)<th scope="row">what-if.*?</tr>`).FindString(page.Result)
	for _, cell := range expectedCells {
		if !strings.Contains(row, ">"+cell+"<") {
			t.Errorf("%s gives %q, which is not in\n%s", page.Form.Command, cell, row)
		}
	}
}

func TestDownloadedReportIsRedacted(t *testing.T) {
	path, address := startServeCommand(t)
	html := postJSON(t, address+"api/report", `{"set": ["pool=2"]}`)
	if !strings.Contains(html, "what-if") || !strings.Contains(html, "ACCOUNT") || strings.Contains(html, "123456789012") || strings.Contains(html, filepath.Dir(path)) {
		t.Errorf("expected the what-if, with no account number and no absolute path; actual %.300s", html)
	}
}
