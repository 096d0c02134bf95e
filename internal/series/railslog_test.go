package series

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/ecssim/ecssim/internal/inputfile"
)

// readMix returns the endpoints at path as "NAME COUNT MEAN_DURATION" entries.
func readMix(t *testing.T, path string, options Options, traffic *Traffic) string {
	t.Helper()
	profile, err := ReadEndpoints(t.Context(), inputfile.OS, []string{path}, options, traffic)
	if err != nil {
		t.Fatal(err)
	}
	var entries []string
	for _, e := range profile.Endpoints {
		entries = append(entries, fmt.Sprint(e.Name, " ", e.Count, " ", e.DB.Mean+e.NonDB.Mean))
	}
	return strings.Join(entries, ", ")
}

func assertMix(t *testing.T, log string, options Options, expected string) {
	t.Helper()
	if actual := readMix(t, writeFile(t, log), options, nil); actual != expected {
		t.Errorf("mix is %q, expected %q, for\n%s", actual, expected, log)
	}
}

func TestSemanticLoggerDurations(t *testing.T) {
	for text, expected := range map[string]string{"0.500ms": "500µs", "50.0ms": "50ms", "8.000s": "8s", "1m 5s": "1m5s", "1h 2m": "1h2m0s"} {
		assertMix(t, `2026-03-20 12:00:01.000000 I [7:puma srv tp 001] {user: (1)} (`+text+`) A -- Completed #b -- {duration: 7}`, Options{}, "A#b 1 "+expected)
		assertMix(t, `{"duration":"`+text+`","name":"A","message":"Completed #b"}`, Options{}, "A#b 1 "+expected)
	}
	const query = `{"thread":"1","duration_ms":2,"named_tags":{"controller":"A","action":"b"},"name":"ActiveRecord","message":"Post Load"}` + "\n"
	assertMix(t, query+`{"duration_ms":9,"name":"A","message":"Completed #b"}`, Options{}, "A#b 1 9ms")
}

func TestRequestParametersAreNotFields(t *testing.T) {
	const parameters = `{"action":"x","path":"/up","duration":9000,"db_runtime":77,"filter":{"name":"a"},"timestamp":"1600000000"}`
	const lograge = `{"params":` + parameters + `,"path":"/a","controller":"A","action":"b","duration":9,"time":"2026-03-20T12:00:01Z"}`
	for _, line := range []string{
		lograge,
		`{"log":` + strconv.Quote(lograge) + `}`,
		`{"timestamp":"2026-03-20T12:00:01Z","duration_ms":9,"message":"Completed #b","payload":{"controller":"A","params":` + parameters + `,"path":"/a"}}`,
		`2026-03-20 12:00:01.000000 I [7:1] (9.0ms) A -- Completed #b -- { :params => { :path => "/up", :time => 1600000000 }, :path => "/a" }`,
	} {
		assertMix(t, line, Options{}, "A#b 1 9ms")
		assertTraffic(t, mustReadTraffic(t, writeFile(t, line), Options{}), noon, time.Minute, 1.0/60)
	}
}

func TestJobsAreNotRequests(t *testing.T) {
	const job = `{"duration_ms":5000,"name":"MailJob","message":"Completed #perform"}` + "\n"
	assertMix(t, job+`{"duration_ms":9,"name":"TasksController","message":"Completed #perform"}`, Options{}, "TasksController#perform 1 9ms")
}

func formatRequest(tag, path, action string, milliseconds int) []string {
	return []string{
		fmt.Sprintf("%sStarted GET %q for 192.0.2.1 at 2026-03-20 12:00:01 +0000\n", tag, path),
		fmt.Sprintf("%sProcessing by %s as HTML\n", tag, action),
		fmt.Sprintf("%sCompleted 200 OK in %dms\n", tag, milliseconds),
	}
}

func TestHealthChecksAreExcludedFromTrafficAndMix(t *testing.T) {
	home, check := formatRequest("", "/", "A#home", 80), formatRequest("", "/ping/?deep=1", "A#ping", 1)
	log := home[0] + home[1] + strings.Join(check, "") + home[2]
	options := Options{HealthCheckPath: "/ping"}
	assertMix(t, log, options, "A#home 1 80ms")
	assertTraffic(t, mustReadTraffic(t, writeFile(t, log), options), noon, time.Minute, 1.0/60)
	// "/" is the default health check path, and users request it too.
	assertMix(t, strings.Join(home, ""), Options{HealthCheckPath: "/"}, "A#home 1 80ms")
}

func TestRoutingErrorsHaveMinimalCost(t *testing.T) {
	const routingError = "F, [2026-03-20T12:00:01.000000 #7] FATAL -- :\nActionController::RoutingError (No route matches [GET] \"/x\"):\n"
	home, missing := formatRequest("", "/", "A#home", 80), formatRequest("", "/x", "Errors#show", 5)
	assertMix(t, home[0]+home[1]+missing[0]+routingError+home[2], Options{}, "(routing errors) 1 1ms, A#home 1 80ms")
	// With config.exceptions_app, a controller then renders the error.
	assertMix(t, missing[0]+routingError+missing[1]+missing[2], Options{}, "Errors#show 1 5ms")

	lograge := railsStyles["logger"] + "\n" + routingError
	assertMix(t, lograge, Options{}, "(routing errors) 1 1ms, Posts#show 1 30ms")
	assertTraffic(t, mustReadTraffic(t, writeFile(t, lograge), Options{}), noon, time.Minute, 2.0/60)
}

func TestMixFollowsTheTrafficWindow(t *testing.T) {
	path := writeFile(t, "controller=A action=b duration=20 time=2026-03-20T12:00:01Z\ncontroller=A action=b duration=40 time=2026-03-20T13:00:01Z\n")
	for offset, expected := range map[time.Duration]string{0: "A#b 1 20ms", time.Hour: "A#b 1 40ms", day: "A#b 2 30ms"} {
		traffic := &Traffic{Start: noon.Add(offset), Period: time.Hour, Rates: []float64{1}}
		if actual := readMix(t, path, Options{To: "1h"}, traffic); actual != expected {
			t.Errorf("traffic from %v: mix is %q, expected %q", traffic.Start, actual, expected)
		}
	}
}

func TestExportsSeparateLogStreams(t *testing.T) {
	slow, fast := formatRequest("", "/a", "A#slow", 90), formatRequest("", "/b", "A#fast", 10)
	var events []string
	for i := 2; i >= 0; i-- { // newest first
		events = append(events, fmt.Sprintf(`{"timestamp":177400800100%d,"logStreamName":"1","message":%q},{"timestamp":177400800100%[1]d,"logStreamName":"2","message":%[3]q}`, i, slow[i], fast[i]))
	}
	assertMix(t, `{"events":[`+strings.Join(events, ",")+`]}`, Options{}, "A#fast 1 10ms, A#slow 1 90ms")

	_, err := ReadTraffic(t.Context(), inputfile.OS, writeFile(t, `{"events":[`+events[2]+",\n{"), Options{})
	assertInputError(t, err, 2, "", "truncated")
}

func TestCopiesOfALogAreReadOnce(t *testing.T) {
	first, second := railsStyles["JSON"]+"\n", railsStyles["logger"]+"\n"
	for name, c := range map[string]struct {
		files    map[string]string
		expected int
	}{
		"copy":            {map[string]string{"a.log": first, "a.log.gz": compress(first), "b/a (1).log": first}, 1},
		"appended to":     {map[string]string{"a.log": first + second, "a.log.gz": compress(first)}, 2},
		"another content": {map[string]string{"a.log": first, "a.log.gz": compress(second)}, 2},
	} {
		directory := writeDirectory(t, c.files)
		assertTraffic(t, mustReadTraffic(t, directory, Options{}), noon, time.Minute, float64(c.expected)/60)
		if actual := readMix(t, directory, Options{}, nil); actual != fmt.Sprint("Posts#show ", c.expected, " 30ms") {
			t.Errorf("%s: mix is %q, expected %d requests", name, actual, c.expected)
		}
	}
}

func TestReadsUseTheFileSystemAndContext(t *testing.T) {
	files := fstest.MapFS{"day/requests.csv": {Data: []byte(cleanCSV)}}
	ctx, cancel := context.WithCancel(t.Context())
	traffic, err := ReadTraffic(ctx, files, "day", Options{})
	if err != nil {
		t.Fatal(err)
	}
	assertTraffic(t, traffic, noon, time.Minute, 10, 20, 30)
	cancel()
	if _, err := ReadTraffic(ctx, files, "day", Options{}); !errors.Is(err, context.Canceled) {
		t.Errorf("error is %v, expected %v", err, context.Canceled)
	}
}
