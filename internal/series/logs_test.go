package series

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ecssim/ecssim/internal/inputfile"
)

func TestALBCountsByArrivalForOneTargetGroup(t *testing.T) {
	lines := strings.SplitAfter(readSample(t, "alb.log.gz"), "\n")
	dir := writeDirectory(t, map[string]string{
		"AWSLogs/ELBAccessLogTestFile": "Enable AccessLog for ELB: app/shop-prod at 2026-03-02T11:00:00.000Z",
		"AWSLogs/02/b.log.gz":          compress(strings.Join(lines[:50], "")),
		"AWSLogs/02/a.log":             strings.Join(lines[50:], "") + lines[0][:100],
	})
	actual := mustReadTraffic(t, dir, Options{TargetGroup: "storefront-web"})
	assertTraffic(t, actual, time.Date(2026, 3, 2, 12, 0, 0, 0, time.UTC), time.Minute, 20.0/60, 1, 0.5)
	assertSummary(t, actual.Summary, "6 requests to other target groups", "4 requests that the load balancer did not forward", "1 malformed line")

	if actual := mustReadTraffic(t, dir, Options{Service: "admin"}); !isClose(countRequests(actual), 6) {
		t.Error(actual.Summary)
	}
	for _, options := range []Options{{Service: "web"}, {Service: "admin", TargetGroup: "shop"}} {
		_, err := ReadTraffic(t.Context(), inputfile.OS, dir, options)
		assertInputError(t, err, 0, "target_group", `"admin-web", "storefront-web"`)
	}
	_, err := ReadTraffic(t.Context(), inputfile.OS, writeFile(t, lines[0]+strings.Repeat("something else\n", 9)), Options{})
	assertInputError(t, err, 2, "", "not ALB access log entries")
}

func TestALBEntries(t *testing.T) {
	entry, _, _ := strings.Cut(readSample(t, "alb.log.gz"), "\n")
	const agent = `"Mozilla/5.0 (X11; Linux x86_64) ExampleBrowser/1.0"`
	old, _, _ := strings.Cut(entry, ` "shop.example.com"`)
	for line, expected := range map[string]string{
		strings.Replace(entry, agent, `"a \" b \"c\""`, 1):      "storefront-web",
		strings.Replace(entry, agent, `"ends in \\"`, 1):        "storefront-web",
		strings.Replace(entry, agent, `""quoted""`, 1):          "storefront-web",
		strings.Replace(entry, `"forward"`, `"waf,forward"`, 1): "storefront-web",
		strings.Replace(entry, `"forward"`, `"waf"`, 1):         "",
		old: "storefront-web",
	} {
		if _, group, ok := parseALBEntry([]byte(line)); !ok || string(group) != expected {
			t.Errorf("actual %q, %v for %s", group, ok, line)
		}
	}
}

// Each is one request at 12:00:01 to Posts#show, of 30 ms with 10 ms in the database.
var railsStyles = map[string]string{
	"key-value":               `method=GET path=/p?action=x controller=Posts action=show status=200 duration=30.00 view=5.00 db=10.00 time=2026-03-20 21:00:01 +0900`,
	"JSON":                    `{"method":"GET","path":"/p","controller":"Posts","action":"show","duration":30.0,"db":10.0,"@timestamp":"2026-03-20T12:00:01.000Z"}`,
	"LTSV":                    "method:GET\tpath:/p\tcontroller:Posts\taction:show\tduration:30.00\tdb:10.00\ttime:1774008001.5",
	"shipped":                 `{"timestamp":1774008001000,"log":"{\"controller\":\"Posts\",\"action\":\"show\",\"duration\":30,\"db_runtime\":10}"}`,
	"logs tail":               `2026-03-20T12:00:01.002000+00:00 app/web/1f method=GET controller=Posts action=show duration=30 db=10 time=8123.5 ` + "\xff",
	"logger":                  `I, [2026-03-20T12:00:01.002 #15]  INFO -- : [id] method=GET controller=Posts action=show duration=30 db=10`,
	"semantic text":           "2026-03-20 12:00:01.002000 \x1b[36mI\x1b[0m [7:puma srv tp 001] (\x1b[1m30.0ms\x1b[0m) \x1b[36mPosts\x1b[0m -- Completed #show -- { :action => \"show\", :db_runtime => 10.0 }",
	"semantic text, Ruby 3.4": `2026-03-20 12:00:01.002000 I [7:1] (30.0ms) Posts -- Completed #show -- {params: {"time" => "2020-01-01 00:00:00"}, db_runtime: 10.0}`,
	"semantic JSON":           `{"timestamp":"2026-03-20T12:00:01Z","duration_ms":30.0,"duration":"30.0ms","name":"Posts","message":"Completed #show","payload":{"db_runtime":10}}`,
	"semantic logfmt":         `timestamp="2026-03-20T12:00:01Z" name="Posts" message="Completed #show" duration="30.0ms" controller="Posts" db_runtime=10.0`,
	"no-break spaces":         strings.ReplaceAll(plainRequest, " ", "\u00a0"),
	"Rails":                   plainRequest,
	"both kinds":              plainRequest + "controller=Posts action=show duration=30 db=10\n",
}

// logExports hold the request of railsStyles, as CloudWatch Logs exports it.
var logExports = map[string]string{
	"filter-log-events": `{"events":[{"timestamp":1774008001000,"message":"controller=Posts action=show duration=30 db=10"}],"searchedLogStreams":[]}`,
	"get-query-results": `{"queryLanguage":"CWLI","results":[[{"field":"@timestamp","value":"2026-03-20 12:00:01.000"},{"field":"@message","value":"controller=Posts action=show duration=30 db=10"}]],"statistics":{}}`,
	"Insights JSON":     "[{\"@timestamp\": \"2026-03-20 12:00:01.000\", \"@message\": {\n\"controller\": \"Posts\",\n\"action\": \"show\",\n\"duration\": 30,\n\"db\": 10}}]",
	"console CSV":       "timestamp,message\n1774008001000,\"{\"\"controller\"\":\"\"Posts\"\",\"\"action\"\":\"\"show\"\",\"\"duration\"\":30,\"\"db\"\":10}\"\n",
	"Insights CSV, one millisecond": "@message;@timestamp\n" +
		"[0123456789abcdef] Processing by Posts#show as HTML;2026-03-20 12:00:01.000\n" +
		"[0123456789abcdef] Completed 200 OK in 30ms (ActiveRecord: 10.0ms);2026-03-20 12:00:01.000\n" +
		"\"[0123456789abcdef] Started GET \"\"/p\"\" for 192.0.2.1 at 2026-03-20 12:00:01 +0000\";2026-03-20 12:00:01.000\n",
}

const plainRequest = `Started GET "/p" for 192.0.2.1 at 2026-03-20 12:00:01 +0000
Processing by Posts#show as HTML
Completed 200 OK in 30ms (Views: 5.0ms | ActiveRecord: 10.0ms (4 queries, 0 cached) | GC: 0.4ms)
`

func TestRailsLogStyles(t *testing.T) {
	expected := []Endpoint{{Name: "Posts#show", Count: 1, DB: DurationStats{Mean: 10 * time.Millisecond}, NonDB: DurationStats{Mean: 20 * time.Millisecond}, CPU: 20 * time.Millisecond}}
	logs := maps.Clone(logExports)
	for name, log := range railsStyles {
		logs[name] = "Puma starting\n" + log
	}
	for name, log := range logs {
		t.Run(name, func(t *testing.T) {
			path := writeFile(t, log)
			assertTraffic(t, mustReadTraffic(t, path, Options{}), noon, time.Minute, 1.0/60)
			if actual, err := ReadEndpoints(t.Context(), inputfile.OS, []string{path}, Options{}, nil); err != nil || !slices.Equal(actual.Endpoints, expected) {
				t.Errorf("actual %v, %v", actual, err)
			}
		})
	}
	const untimed = "controller=Posts action=show duration=30\n"
	assertSummary(t, mustReadTraffic(t, writeFile(t, untimed+railsStyles["logger"]), Options{}).Summary, "skipped 1 request with no timestamp")
	_, err := ReadTraffic(t.Context(), inputfile.OS, writeFile(t, untimed), Options{})
	assertInputError(t, err, 1, "", "no timestamp")
	_, err = ReadTraffic(t.Context(), inputfile.OS, writeFile(t, plainRequest+strings.Repeat("x", maxLogLineBytes+1)), Options{})
	assertInputError(t, err, 4, "", "longer than the limit")
}

func TestEndpointsOfTheSample(t *testing.T) {
	actual, err := ReadEndpoints(t.Context(), inputfile.OS, []string{"testdata/lograge.log.gz"}, Options{}, nil)
	var db, rest float64
	for _, e := range actual.Endpoints {
		db += float64(e.Count) * e.DB.Mean.Seconds() * 1000 / 120
		rest += float64(e.Count) * e.NonDB.Mean.Seconds() * 1000 / 120
	}
	if err != nil || math.Abs(db-19.30) > 0.005 || math.Abs(db+rest-73.46) > 0.005 {
		t.Errorf("database %.3f ms of %.3f ms, %v", db, db+rest, err)
	}
	assertSummary(t, actual.Summary, "120 requests to 4 actions", "12 health checks", "3 other lines")
}

func TestSlowRequestsFormASeparateEndpoint(t *testing.T) {
	const ms = time.Millisecond
	log := strings.Repeat("controller=A action=b duration=30 db=10\ncontroller=A action=b duration=50 db=30\n", 99) +
		strings.Repeat("controller=A action=b duration=10020 db=10000\n", 2) +
		"controller=Reports action=all duration=9000 db=9500\n"
	actual, err := ReadEndpoints(t.Context(), inputfile.OS, []string{writeFile(t, log)}, Options{}, nil)
	expected := []Endpoint{
		{"A#b", false, 198, DurationStats{20 * ms, 10 * ms}, DurationStats{20 * ms, 0}, 20 * ms},
		{"A#b", true, 2, DurationStats{10000 * ms, 0}, DurationStats{20 * ms, 0}, 20 * ms},
		{"Reports#all", false, 1, DurationStats{9000 * ms, 0}, DurationStats{}, 0},
	}
	if err != nil || !slices.Equal(actual.Endpoints, expected) {
		t.Errorf("actual %v, %v", actual, err)
	}
}

func TestThreadsArePairedByTheirTags(t *testing.T) {
	const log = "%[1]s Processing by A#slow as HTML\n%[2]s Processing by A#fast as HTML\n%[2]s Completed 200 OK in 1ms\n%[1]s Completed 200 OK in 9ms\n"
	for tags, expected := range map[[2]string]string{{"[a]", "[b]"}: "A#fast 1ms A#slow 9ms ", {}: "(interleaved) 5ms "} {
		profile, err := ReadEndpoints(t.Context(), inputfile.OS, []string{writeFile(t, fmt.Sprintf(log, tags[0], tags[1]))}, Options{}, nil)
		actual := ""
		for _, e := range profile.Endpoints {
			actual += fmt.Sprint(e.Name, " ", e.NonDB.Mean, " ")
		}
		if err != nil || actual != expected {
			t.Errorf("actual %q, %v; expected %q", actual, err, expected)
		}
	}
}

func BenchmarkLogs(b *testing.B) {
	for _, name := range []string{"alb", "lograge"} {
		b.Run(name, func(b *testing.B) {
			log := strings.Repeat(readSample(b, name+".log.gz"), 500)
			path := writeFile(b, log)
			b.SetBytes(int64(len(log)))
			for b.Loop() {
				if _, err := ReadTraffic(b.Context(), inputfile.OS, path, Options{Service: "storefront"}); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
