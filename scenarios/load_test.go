package scenarios

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"

	"github.com/ecssim/ecssim/metrics"
	"github.com/ecssim/ecssim/policy"
	"github.com/ecssim/ecssim/sim"
)

const ms = time.Millisecond

// minimalScenario has four lines, and ends inside [service.app].
const minimalScenario = `duration = "1h"
[service.app]
traffic.rate = 100
endpoint.page = { cpu = "12ms", db = "30ms" }
`

const trackingPolicy = `policies = ["cpu50"]
max_tasks = 20
[policy.cpu50]
type = "target_tracking"
metric = "cpu"
target = 50
`

func mustParse(t testing.TB, text string, set ...string) *Scenario {
	t.Helper()
	s, err := Parse("s.toml", "testdata", []byte(text), Options{Set: set})
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func parseFirstService(t testing.TB, text string, set ...string) sim.Service {
	t.Helper()
	return mustParse(t, text, set...).Variants[0].Config.Services[0]
}

func readAllKeysScenario(t testing.TB) string {
	text, err := os.ReadFile("testdata/everything.toml")
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func assertEqual(t testing.TB, actual, expected any) {
	t.Helper()
	if !reflect.DeepEqual(actual, expected) {
		t.Errorf("actual  %+v\nexpected %+v", actual, expected)
	}
}

func TestEveryFieldOfConfigHasAKey(t *testing.T) {
	set := map[string]bool{"sim.Config.Observe": true, "sim.Memory.Assumed": true, "sim.Service.TasksAssumed": true,
		"sim.Service.MinStartingTasks": true, "sim.Traffic.Offset": true, "sim.Traffic.FirstSecond": true}
	var visit func(v reflect.Value)
	visit = func(v reflect.Value) {
		switch v.Kind() {
		case reflect.Pointer:
			visit(v.Elem())
		case reflect.Slice:
			for i := range v.Len() {
				visit(v.Index(i))
			}
		case reflect.Struct:
			for field, value := range v.Fields() {
				if name := v.Type().String() + "." + field.Name; field.IsExported() {
					set[name] = set[name] || !value.IsZero()
					visit(value)
				}
			}
		}
	}
	visit(reflect.ValueOf(mustParse(t, readAllKeysScenario(t)).Variants[0].Config))
	for name, ok := range set {
		if !ok {
			t.Errorf("no key of testdata/everything.toml sets %s", name)
		}
	}
}

func TestKeysMapToConfigFields(t *testing.T) {
	s := mustParse(t, readAllKeysScenario(t))
	cfg := s.Variants[0].Config
	a, push := cfg.Services[0], cfg.Services[1]
	assertEqual(t, cfg.Start.Format(time.RFC3339), "2027-01-04T11:00:00+09:00")
	assertEqual(t, cfg.Database, sim.Database{MaxConnections: 1000, OtherConnections: 30, VCPUs: 4, CPUShare: 0.4,
		Pooler: &sim.Pooler{Type: sim.RDSProxy, PoolSize: 50, Pinned: true, WaitTimeout: 30 * time.Second, MaxClientConnections: 5000}})
	assertEqual(t, a.Memory, sim.Memory{Limit: 4096, Reservation: 3000, PerWorker: 300, PerThread: 2, LeakPerHour: 10})
	assertEqual(t, a.Price, sim.Price{VCPUHour: 0.04045, GBHour: 0.00442, SpotShare: 0.5, SpotBase: 2, SpotDiscount: 0.6})
	assertEqual(t, a.Traffic.Points, []sim.Point{{Rate: 40}, {At: 30 * time.Minute, Rate: 40}, {At: 40 * time.Minute, Rate: 400}})
	assertEqual(t, *a.SLO, sim.SLO{ErrorRate: 0.01, P50: 100 * ms, P95: 500 * ms, P99: time.Second, Window: 10 * time.Minute})
	assertEqual(t, push.SLO.ErrorRate, 0.001)
	assertEqual(t, push.Traffic.Rates, []float64{2, 3}) // the run starts a minute into the file
	assertEqual(t, cfg.Services[2].Traffic.Arrivals, []sim.Arrival{{At: 500 * ms, Endpoint: 1}, {At: 1250 * ms}})

	step := a.Policies[1].Step
	assertEqual(t, step.Metric, policy.Metric{Name: metrics.Latency, Statistic: "p95"})
	assertEqual(t, []any{*step.Threshold, step.Comparison, step.TreatMissingData}, []any{0.5, metrics.LessThan, metrics.NotBreaching})
	assertEqual(t, step.Steps, []policy.Adjustment{
		{Above: new(0.5), Until: new(1.0), Kind: policy.Percent, Amount: 30},
		{Above: new(2.0), Kind: policy.Exact, Amount: 10},
		{Below: new(0.1), Amount: -1},
	})
	assertEqual(t, cfg.Events, []sim.Event{
		{Type: sim.TrafficSpike, At: 45 * time.Minute, Service: "app", Factor: 3, Ramp: time.Minute, Duration: 5 * time.Minute, Decay: 2 * time.Minute},
		{Type: sim.KillTasks, At: 50 * time.Minute, Share: 0.34, Spot: true, ExemptFromSLO: true},
		{Type: sim.CacheWrite, At: time.Hour, Dependency: "cache", Tasks: 2, Bytes: 52361473},
	})
	assertEqual(t, s.Variants[1].Config.Cluster == nil, true)
	assertEqual(t, s.Tune, []Range{
		{"policy.cpu50.target", []string{"30", "35", "40"}},
		{"service.app.threads", []string{"3", "5", "8"}},
		{"policy.steps.cooldown", []string{`"30s"`, `"60s"`, `"90s"`}},
		{"service.app.policies", []string{`["cpu50"]`, `["steps", "morning"]`}},
	})
}

func TestShortForm(t *testing.T) {
	for _, c := range []struct {
		keys, expected string
	}{
		{`cpu = "12ms"`, "cpu 12ms"},
		{`db = "30ms"`, "db 30ms"},
		{`cpu = "12ms", db = "30ms", io = "1s"`, "cpu 6ms db 30ms io 1s cpu 6ms"},
		{`cpu = "12ms", db = "0s", io = "1s"`, "cpu 6ms io 1s cpu 6ms"},
		{`cpu = "12ms", db = "30ms", queries = 2`, "cpu 4ms db 15ms cpu 4ms db 15ms cpu 4ms"},
		{`steps = [{ cpu = "6ms" }, { db = "30ms" }, { cpu = "6ms" }]`, "cpu 6ms db 30ms cpu 6ms"},
		{`steps = [{ io = "1ms" }, { cpu = "2ms" }]`, "io 1ms cpu 2ms"},
	} {
		e := parseFirstService(t, strings.Replace(minimalScenario, `cpu = "12ms", db = "30ms"`, c.keys, 1)).Endpoints[0]
		var actual []string
		for _, step := range e.Steps {
			actual = append(actual, fmt.Sprint(step.Kind, " ", step.Mean))
		}
		assertEqual(t, []any{strings.Join(actual, " "), e.HandOvers}, []any{c.expected, true})
	}
}

func TestTaskCounts(t *testing.T) {
	morning := "policies = ['m']\n[policy.m]\ntype = 'scheduled'\nschedule = 'rate(1 hour)'\nmin_tasks = 10\n"
	for _, c := range []struct {
		keys     string
		set      []string
		expected [3]int // minimum, start, maximum
	}{
		{"", nil, [3]int{1, 1, 1}},
		{"tasks = 6", nil, [3]int{6, 6, 6}},
		{"min_tasks = 3", nil, [3]int{3, 3, 3}},
		{"min_tasks = 0\nmax_tasks = 5", nil, [3]int{0, 1, 5}},
		{trackingPolicy, nil, [3]int{1, 3, 20}}, // 1.2 vCPUs of work at 50%
		{"tasks = 6\n" + trackingPolicy, nil, [3]int{1, 6, 20}},
		{"tasks = 2\n" + morning, nil, [3]int{2, 10, 10}}, // the action also fired before the run
		{"tasks = 6\n" + trackingPolicy, []string{"service.app.min_tasks=8"}, [3]int{8, 8, 20}},
		{"tasks = 6", []string{"service.app.max_tasks=4"}, [3]int{4, 4, 4}},
	} {
		s := parseFirstService(t, minimalScenario+c.keys, c.set...)
		assertEqual(t, [3]int{s.MinTasks, s.Tasks, s.MaxTasks}, c.expected)
	}
}

func TestAssumedMemory(t *testing.T) {
	s := parseFirstService(t, minimalScenario+"memory = 1000\nworkers = 2\nthreads = 10")
	assertEqual(t, []any{s.Memory.PerWorker, s.Endpoints[0].Memory, s.Memory.Assumed}, []any{200.0, 10.0, true})
	assertEqual(t, parseFirstService(t, minimalScenario+"cpu = 32768").Memory.Limit, 120*1024)

	// The default task size covers the given usage: 2,400 MiB, and then 2,400 + 40 x 20.
	assertEqual(t, parseFirstService(t, minimalScenario+"workers = 8\nmemory_per_worker = 300").Memory.Limit, 3072)
	assertEqual(t, parseFirstService(t, minimalScenario+"workers = 8\nmemory_per_worker = 300\nmemory_per_request = 20").Memory.Limit, 4096)

	s = parseFirstService(t, minimalScenario+"memory_per_worker = 2000")
	assertEqual(t, []any{s.Endpoints[0].Memory, s.Memory.Assumed}, []any{0.0, false})
	for _, keys := range []string{"memory_per_request = 400", "memory_per_thread = 400", "memory_leak_per_hour = 2000"} {
		s = parseFirstService(t, minimalScenario+"memory = 2048\n"+keys)
		if maximum := s.Memory.PerWorker + 5*(s.Memory.PerThread+s.Endpoints[0].Memory) + s.Memory.LeakPerHour; maximum > 2048 {
			t.Errorf("with %s, a guess takes a task to %v MiB", keys, maximum)
		}
	}
}

func TestOnlyRelevantDefaultsAreListed(t *testing.T) {
	fixed, scaling := mustParse(t, minimalScenario).Variants[0], mustParse(t, minimalScenario+trackingPolicy+"[slo]\np99 = '1s'").Variants[0]
	assertEqual(t, fixed.GetValueText("service.app.boot_time"), "")
	assertEqual(t, scaling.GetValueText("service.app.boot_time"), `"20s"`)
	assertEqual(t, slices.Contains(scaling.Assumed, Value{"slo.error_rate", "0.001", true}), true)
	assertEqual(t, []bool{fixed.IsGiven("service.app.traffic"), fixed.IsGiven("service.app.pool"), fixed.IsGiven("service.ap")}, []bool{true, false, false})
}

func TestSpellingsGiveTheSameConfig(t *testing.T) {
	clean := minimalScenario + trackingPolicy
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	for _, text := range []string{
		"\ufeff" + clean, utf16, strings.ReplaceAll(clean, "\n", "\r\n"),
		strings.NewReplacer("[service", "[Service", "max_tasks", "MAX-TASKS", "target_tracking", "Target Tracking", `"cpu"`, `"CPU"`).Replace(clean),
		strings.NewReplacer(`"1h"`, `"60 min"`, "100", `"6000/min"`, "= 50", `= "50%"`, "= 20", "= 20.0", `["cpu50"]`, `"cpu50"`).Replace(clean),
	} {
		assertEqual(t, mustParse(t, text).Variants[0].Config, mustParse(t, clean).Variants[0].Config)
	}
}

func TestTimes(t *testing.T) {
	local := time.Local
	time.Local = time.FixedZone("elsewhere", -7*3600)
	defer func() { time.Local = local }()
	for at, expected := range map[string]time.Duration{
		`"90s"`: 90 * time.Second, `"1d1h"`: 25 * time.Hour, `0`: 0, `"23:45"`: 45 * time.Minute, `23:45:10`: 45*time.Minute + 10*time.Second,
		`"0:30"`: 90 * time.Minute, `2027-03-02T01:00:00`: 2 * time.Hour, `"2027-03-01 15:00:00Z"`: time.Hour,
	} {
		cfg := mustParse(t, "start = 2027-03-01T23:00:00+09:00\n"+minimalScenario+"[[event]]\ntype = 'deploy'\nat = "+at).Variants[0].Config
		assertEqual(t, cfg.Events[0].At, expected)
	}
	assertEqual(t, mustParse(t, "start = 2027-03-01T23:00:00\n"+minimalScenario).Variants[0].Config.Start, time.Date(2027, 3, 1, 23, 0, 0, 0, time.UTC))
}

func TestTrafficFilesAlignByTime(t *testing.T) {
	later := filepath.Join(t.TempDir(), "later.csv")
	if err := os.WriteFile(later, []byte("time,requests_per_second\n2027-01-04T02:01:00Z,7\n2027-01-04T02:02:00Z,8\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	text := "[service.a]\ntraffic.file = 'requests.csv'\nendpoint.e.cpu = '1ms'\n[service.b]\nendpoint.e.cpu = '1ms'\ntraffic.file = " + quoteString(later)
	v := mustParse(t, text).Variants[0]
	assertEqual(t, []any{v.HasStart, v.Config.Start.Format(time.Kitchen), v.Config.Duration}, []any{true, "1:59AM", 4 * time.Minute})
	assertEqual(t, v.Config.Services[1].Traffic.Rates, []float64{7, 7, 7, 8})

	if err := os.Remove(later); err != nil { // With must use the cached file
		t.Fatal(err)
	}
	v, err := v.With(Setting{"start", "2030-01-01T00:00:00Z"})
	assertEqual(t, err, nil)
	assertEqual(t, v.Config.Services[1].Traffic.Rates, []float64{7, 8})
}

func TestRunCanStartInsideARowOfItsTraffic(t *testing.T) {
	file := func(rows string) string {
		path := filepath.Join(t.TempDir(), "traffic.csv")
		if err := os.WriteFile(path, []byte("time,requests_per_minute\n"+rows), 0o600); err != nil {
			t.Fatal(err)
		}
		return "endpoint.e.io = '0s'\ntraffic.file = " + quoteString(path) + "\n"
	}
	early := "[service.a]\n" + file("2027-01-04T02:00:00Z,1\n2027-01-04T02:03:00Z,20\n")
	late := "[service.b]\n" + file("2027-01-04T02:01:00Z,1\n2027-01-04T02:04:00Z,0\n")
	for text, expected := range map[string][]int64{
		"start = 2027-01-04T02:02:00Z\n" + early: {4, 1, 1 + 60},
		late + early:                             {7, 1, 1 + 3},
	} {
		r, err := sim.Run(t.Context(), mustParse(t, text).Variants[0].Config)
		assertEqual(t, err, nil)
		s := r.Services[0]
		assertEqual(t, []int64{int64(len(s.Minutes)), s.Minutes[0].Requests, s.Requests}, expected)
	}
}

func TestIncomplete(t *testing.T) {
	s, err := Parse("s.toml", "", []byte("[service.app]\nthreads = 30\n"+trackingPolicy), Options{Incomplete: true})
	if err != nil {
		t.Fatal(err)
	}
	assertEqual(t, s.Variants[0].Config.Services[0].Pool, 30)
}

func TestExamplesLoadAndStart(t *testing.T) {
	for _, e := range ListExamples() {
		text, _ := GetExample(e.Name)
		s, err := Parse(e.Name, "", text, Options{})
		if err != nil || e.Summary == "" {
			t.Errorf("%s: summary %q, error %v", e.Name, e.Summary, err)
			continue
		}
		cfg := s.Variants[0].Config
		cfg.Duration = time.Second
		if _, err := sim.Run(context.Background(), cfg); err != nil {
			t.Errorf("%s: %v", e.Name, err)
		}
	}
	if _, err := GetExample("minimla"); err == nil || !strings.Contains(err.Error(), `did you mean "minimal"`) {
		t.Error(err)
	}
}

func TestNotesReportIneffectiveSettings(t *testing.T) {
	other := "[service.api]\ntraffic.rate = 1\nendpoint.page.db = '1ms'\n"
	for keys, expected := range map[string]string{
		strings.Replace(trackingPolicy, "target_tracking", "predictive", 1):                 "needs 24 hours of history",
		other + "[[event]]\ntype = 'slow_database'\nat = '1m'\nfactor = 2\nservice = 'app'": "slows every service",
		"[[event]]\ntype = 'deploy'\nat = '1h'":                                             "never happens",
	} {
		if notes := mustParse(t, minimalScenario+keys).Variants[0].Notes; len(notes) != 1 || !strings.Contains(notes[0], expected) {
			t.Errorf("%s\ngot %q, expected a note with %q", keys, notes, expected)
		}
	}
}

func TestYearFirstDatesCanBeChosen(t *testing.T) {
	file := filepath.Join(t.TempDir(), "requests.csv")
	if err := os.WriteFile(file, []byte("time,requests\n26/03/04 12:00,60\n26/03/04 12:01,60\n"), 0o644); err != nil {
		t.Fatal(err)
	}
	s := mustParse(t, minimalScenario, "service.app.traffic.file="+file, "service.app.traffic.date_order=ymd")
	assertEqual(t, s.Variants[0].Config.Start, time.Date(2026, 3, 4, 12, 0, 0, 0, time.UTC))
}

func TestAmbiguousShareIsRejected(t *testing.T) {
	const report = minimalScenario + `endpoint.report = { share = "1%", cpu = "2s" }`
	for share, expected := range map[string]string{"": "page: has no share", "0.99": `write both alike, such as "99%"`} {
		_, err := Parse("s.toml", "", []byte(report), Options{Set: []string{"service.app.endpoint.page.share=" + share}})
		if err == nil || !strings.Contains(err.Error(), expected) {
			t.Errorf("share %q: actual %v, expected %q", share, err, expected)
		}
	}
	for _, share := range []string{"99", "99%"} {
		endpoints := parseFirstService(t, report, "service.app.endpoint.page.share="+share).Endpoints
		assertEqual(t, []float64{endpoints[0].Share, endpoints[1].Share}, []float64{99, 1})
	}
}
