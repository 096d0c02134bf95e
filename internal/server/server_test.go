package server

import (
	"context"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/ecssim/ecssim/internal/redact"
	"github.com/ecssim/ecssim/internal/run"
	"github.com/ecssim/ecssim/scenarios"
	"github.com/ecssim/ecssim/sim"
)

const steadyScenario = `
duration = "5m"
service.app = { tasks = 2, traffic.rate = 2, endpoint.page = { cpu = "10ms" } }
`

const trafficCSV = "time,requests\n2026-03-02 11:00,60\n2026-03-02 11:01,90\n2026-03-02 11:02,60\n"

type testServer struct {
	*testing.T
	*Server
	path, url string
}

// startServer serves a scenario in a new directory, until the test ends.
func startServer(t *testing.T, scenario string) testServer {
	path := filepath.Join(t.TempDir(), "test.toml")
	saveFile(t, path, scenario)
	return serveFile(t, path)
}

func newEmptyRedactor([]*scenarios.Scenario, []string) *redact.Redactor { return redact.New(nil, nil) }

func serveFile(t *testing.T, path string) testServer {
	server, err := New(t.Context(), path, newEmptyRedactor)
	if err != nil {
		t.Fatal(err)
	}
	listener, err := Listen(0)
	if err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithCancel(context.Background())
	t.Cleanup(cancel)
	go server.Serve(ctx, listener)
	return testServer{t, server, path, "http://" + listener.Addr().String()}
}

// saveFile writes a file by renaming another over it, as editors do.
func saveFile(t testing.TB, path, text string) {
	t.Helper()
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o777), os.WriteFile(path+"~", []byte(text), 0o666), os.Rename(path+"~", path)); err != nil {
		t.Fatal(err)
	}
}

// postRun returns the status and body of POST /api/run. headers alternate names and values.
func (s testServer) postRun(body string, headers ...string) (int, string) {
	s.Helper()
	request, _ := http.NewRequestWithContext(s.Context(), "POST", s.url+"/api/run", strings.NewReader(body))
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	request.Host = request.Header.Get("Host")
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		s.Fatal(err)
	}
	defer response.Body.Close()
	text, _ := io.ReadAll(response.Body)
	return response.StatusCode, string(text)
}

func (s testServer) expectAnswer(body string, expectedStatus int, expectedText string) {
	s.Helper()
	if status, text := s.postRun(body); status != expectedStatus || !strings.Contains(text, expectedText) {
		s.Errorf("%.100s: got %d %.300s, expected %d with %q", body, status, text, expectedStatus, expectedText)
	}
}

func encodeSettings(settings ...string) string {
	body, _ := json.Marshal(map[string]any{"set": settings, "runs": 1})
	return string(body)
}

func TestBadInputIsRefusedWithItsCause(t *testing.T) {
	s := startServer(t, steadyScenario)
	for body, cause := range map[string]string{
		``:                                   "must be JSON",
		`{"sets": []}`:                       "sets",
		`{"set": "threads=2"}`:               "must be JSON",
		`{"runs": 0}`:                        "runs must be from 1",
		`{"runs": 1000}`:                     "runs must be from 1",
		`{"variants": ["absent"]}`:           "has no variant",
		encodeSettings("threads=0"):          "service.app.threads",
		encodeSettings("extends=other.toml"): "extends",
		encodeSettings("duration=30d", "traffic.rate=1000"):                                  "above the server's limit",
		encodeSettings("duration=30d", "tasks=5000"):                                         "above the server's limit",
		encodeSettings("duration=1d", `endpoint.page.steps=[{ cpu = "1us", times = 9999 }]`): "above the server's limit",
	} {
		s.expectAnswer(body, http.StatusBadRequest, cause)
	}
	s.expectAnswer(encodeSettings("name="+strings.Repeat("a", maxBodyBytes)), http.StatusRequestEntityTooLarge, "256 KiB")
}

func TestOtherHostsAndOriginsAreRefused(t *testing.T) {
	s := startServer(t, steadyScenario)
	localhost := strings.Replace(s.url, "http://127.0.0.1", "localhost", 1)
	for _, c := range []struct {
		headers  []string
		expected int
	}{
		{[]string{"Origin", s.url}, http.StatusOK},
		{[]string{"Host", localhost, "Origin", "http://" + localhost}, http.StatusOK},
		{[]string{"Host", "site.example"}, http.StatusForbidden},
		{[]string{"Host", "site.example", "Origin", "http://site.example"}, http.StatusForbidden},
		{[]string{"Origin", "http://site.example"}, http.StatusForbidden},
		{[]string{"Origin", "http://127.0.0.1"}, http.StatusForbidden},
		{[]string{"Origin", "null"}, http.StatusForbidden},
	} {
		if status, _ := s.postRun(encodeSettings(), c.headers...); status != c.expected {
			t.Errorf("%q: status %d, expected %d", c.headers, status, c.expected)
		}
	}
}

func TestSettingsCannotLeaveTheScenarioDirectory(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, path := range []string{"own.csv", "outside.csv", "project-other/traffic.csv", "project/inside.csv"} {
		saveFile(t, path, trafficCSV)
	}
	saveFile(t, "base.toml", `service.app = { tasks = 1, traffic.file = "own.csv", endpoint.page.cpu = "1ms" }`)
	saveFile(t, "project/test.toml", `extends = "../base.toml"`)
	os.Mkdir("project/logs", 0o777)
	for link, target := range map[string]string{"link.csv": "../outside.csv", "parent": "..", "logs/link.csv": "../../outside.csv", "dangling.csv": "../absent.csv", "alias.csv": "inside.csv"} {
		if err := os.Symlink(target, filepath.Join("project", link)); err != nil {
			t.Skip(err)
		}
	}
	s := serveFile(t, "project/test.toml")
	absolute, _ := filepath.Abs("outside.csv")
	for _, path := range []string{"outside.csv", "absent.csv", absolute, "project/../outside.csv", "project-other/traffic.csv", "project-other",
		"project/link.csv", "project/dangling.csv", "project/parent/outside.csv"} {
		for _, key := range []string{"traffic.file=", "traffic.arrivals="} {
			s.expectAnswer(encodeSettings(key+path), http.StatusBadRequest, "outside the scenario's directory")
		}
	}
	s.expectAnswer(encodeSettings("traffic.file=project/logs"), http.StatusBadRequest, "project/logs")
	for _, setting := range []string{"traffic.unit=per_second", "traffic.file=project/inside.csv", "traffic.file=project/alias.csv"} {
		s.expectAnswer(encodeSettings(setting), http.StatusOK, `"duration_s": 180`)
	}
}

func TestSavedFilesAreLoadedAgain(t *testing.T) {
	path := filepath.Join(t.TempDir(), "test.toml")
	trafficPath := filepath.Join(filepath.Dir(path), "traffic.csv")
	const scenario = `service.app = { tasks = 1, traffic.file = "traffic.csv", endpoint.page.cpu = "1ms" }`
	saveFile(t, path, steadyScenario)
	s := serveFile(t, path)

	saveFile(t, path, "duration = ")
	s.expectAnswer(encodeSettings(), http.StatusBadRequest, "test.toml:1")
	saveFile(t, path, scenario)
	s.expectAnswer(encodeSettings(), http.StatusBadRequest, "no such file")
	saveFile(t, trafficPath, trafficCSV)
	s.expectAnswer(encodeSettings(), http.StatusOK, `"duration_s": 180`)
	saveFile(t, trafficPath, trafficCSV+"2026-03-02 11:03,60\n")
	s.expectAnswer(encodeSettings(), http.StatusOK, `"duration_s": 240`)
}

func TestNewerRequestCancelsOnlyTheSameClient(t *testing.T) {
	var registry clientRegistry
	var runningCount atomic.Int32
	var requests sync.WaitGroup
	startRequest := func(ctx context.Context, client string, expected error) {
		started := make(chan struct{})
		requests.Go(func() {
			err := registry.runExclusively(ctx, client, func(ctx context.Context) error {
				defer runningCount.Add(-1)
				if count := runningCount.Add(1); count > 2 {
					t.Errorf("%d requests of two clients are running", count)
				}
				close(started)
				<-ctx.Done()
				return ctx.Err()
			})
			if err != expected {
				t.Errorf("a request of %s ended with %v, expected %v", client, err, expected)
			}
		})
		<-started
	}
	ctx, cancel := context.WithCancel(t.Context())
	startRequest(ctx, "script", context.Canceled)
	for range 100 {
		startRequest(ctx, "page", errSuperseded)
	}
	startRequest(ctx, "page", context.Canceled)
	cancel()
	if requests.Wait(); len(registry.requests) > 0 {
		t.Errorf("%d requests remain registered", len(registry.requests))
	}
}

func TestCacheIsBoundedAndKeepsTheBaseline(t *testing.T) {
	s := startServer(t, steadyScenario)
	snapshot, _ := s.source.getSnapshot()
	var baseline *run.Result
	for threads := range 2 * maxCachedResults {
		c, err := newComparison(t.Context(), snapshot, pageRequest{Set: []string{fmt.Sprint("threads=", threads+1)}})
		if err != nil {
			t.Fatal(err)
		}
		results, err := c.simulateAlternatives(t.Context(), observers{func([]*sim.Result) {}, func([]*run.Result) {}})
		if err != nil || baseline != nil && results[0] != baseline {
			t.Fatalf("change %d simulated the baseline again, or failed: %v", threads, err)
		}
		baseline = results[0]
	}
	if count := len(snapshot.results.entries); count != maxCachedResults {
		t.Errorf("%d results are cached, expected %d", count, maxCachedResults)
	}
}

func TestLargeRunStreamsChartsBeforeItsVerdict(t *testing.T) {
	s := startServer(t, `duration = "1d"
service.app = { tasks = 2, traffic.rate = 1000, endpoint.page.cpu = "1ms" }`)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	err := s.streamPage(ctx, pageRequest{}, func(message pageMessage) {
		if message.Result != "" || message.Error != "" {
			t.Errorf("expected partial charts first, got %.200v", message)
		}
		if message.Progress > 0 && message.Progress < 1 && strings.Contains(message.Chart, "running tasks") {
			cancel()
		}
	})
	if !errors.Is(err, context.Canceled) {
		t.Errorf("the run ended with %v, expected it to be cancelled at its first chart", err)
	}
}
