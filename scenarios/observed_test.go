package scenarios

import (
	"context"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/ecssim/ecssim/sim"
)

const observedScenario = `duration = "20m"
seed = 99
[service.api.observed]
rate = "6000/min"
tasks = 6
cpu_percent = 35
memory_percent = 55
p50 = "90ms"
p95 = "400ms"
`

func TestObservedValuesAreReproduced(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		p50, p95 time.Duration
		service  string
	}{
		{90 * ms, 400 * ms, ""},
		{100 * ms, 130 * ms, "cpu = 512\nidle_cpu = 5\nmemory_per_request = 20"},
		{40 * ms, 600 * ms, "workers = 2\nthreads = 16"},
		{90 * ms, 400 * ms, "[database]\nvcpus = 4"},
	} {
		observedValues := strings.NewReplacer("90ms", c.p50.String(), "400ms", c.p95.String()).Replace(observedScenario)
		v := mustParse(t, observedValues+"[service.api]\n"+c.service).Variants[0]
		result, err := sim.Run(context.Background(), v.Config)
		if err != nil {
			t.Fatal(err)
		}
		r := result.Services[0]
		near := func(actual, expected time.Duration) bool { return math.Abs(float64(actual)/float64(expected)-1) <= 0.1 }
		for _, actual := range []Metrics{{CPU: r.CPU.Mean, Memory: r.Memory.Mean, P50: r.Latency.P50, P95: r.Latency.P95}, v.Observed[0].Simulated} {
			if math.Abs(actual.CPU-35) > 1 || math.Abs(actual.Memory-55) > 1 || !near(actual.P50, c.p50) || !near(actual.P95, c.p95) {
				t.Errorf("%+v: actual %+v", c, actual)
			}
		}
	}
}

func TestOverridesKeepObservedWork(t *testing.T) {
	t.Parallel()
	s := mustParse(t, observedScenario+"[variant.big]\nservice.api = { cpu = 2048, workers = 2 }", "service.api.threads=9")
	tuned, err := s.Variants[0].With(Setting{"service.api.cpu", "512"})
	assertEqual(t, err, nil)
	base := s.Variants[0].Config.Services[0]
	for _, v := range []Variant{s.Variants[1], tuned} {
		assertEqual(t, v.Config.Services[0].Endpoints, base.Endpoints)
		assertEqual(t, v.Config.Services[0].Memory.PerWorker, base.Memory.PerWorker)
	}
	// 35% of 6 vCPUs at 100 requests per second is 21 ms, in two steps.
	assertEqual(t, base.Endpoints[0].Steps[0].Mean.Round(time.Microsecond), 10500*time.Microsecond)
}

func TestInconsistentObservedValuesAreReported(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ old, new, expected string }{
		{`"400ms"`, `"40ms"`, "s.toml:9: service.api.observed.p95: 40ms is below p50"},
		{"cpu_percent = 35", "cpu_percent = 0", "is not above idle_cpu"},
		{`"6000/min"`, "6000", "keep about 540 threads busy"},
		{"\"90ms\"\np95 = \"400ms\"", "\"5ms\"\np95 = \"10ms\"", "contradicts cpu_percent, rate and tasks: they give each request 21 ms of CPU"},
		{"[service.api.observed]", "[service.api]\ncpu = 4096\n[service.api.observed]", "a task stops at 25%"},
	} {
		actual := getParseErrors(strings.Replace(observedScenario, c.old, c.new, 1), Options{})
		if len(actual) != 1 || !strings.Contains(actual.Error(), c.expected) {
			t.Errorf("with %s: actual %v, expected %s", c.new, actual, c.expected)
		}
	}
}

// databaseScenario has 150 requests per second that each wait about 60 ms.
const databaseScenario = `duration = "10m"
database.vcpus = 8
[service.web]
cpu = 2048
workers = 2
[service.web.observed]
rate = 150
tasks = 8
cpu_percent = 45
p50 = "70ms"
p95 = "350ms"
`

func runVariant(t *testing.T, v Variant) sim.Result {
	t.Helper()
	result, err := sim.Run(t.Context(), v.Config)
	if err != nil {
		t.Fatal(err)
	}
	return result
}

// By the utilization law, database CPU is proportional to the rate and inversely proportional to the vCPUs.
func TestObservedDatabaseCPUIsReproduced(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		keys     string
		expected float64
	}{
		{"database_cpu_percent = 10", 10},
		{"database_cpu_percent = 65", 65}, // needs more than the default cpu_share
		{"database_cpu_percent = 20\ndb_share = 0.8", 20},
	} {
		base := mustParse(t, databaseScenario+c.keys).Variants[0]
		larger, err := base.With(Setting{"database.vcpus", "32"}, Setting{"traffic.scale", "2"}, Setting{"tasks", "16"})
		assertEqual(t, err, nil)
		for _, actual := range []float64{base.Observed[0].Simulated.DatabaseCPU, runVariant(t, base).DatabaseCPU.Mean, 2 * runVariant(t, larger).DatabaseCPU.Mean} {
			if math.Abs(actual/c.expected-1) > 0.05 {
				t.Errorf("%s: database CPU is %.1f%%, expected %v%%", c.keys, actual, c.expected)
			}
		}
		assertEqual(t, len(base.Notes), 0)
	}
}

func TestUnmeasuredDatabaseLoadIsNotInvented(t *testing.T) {
	t.Parallel()
	const other = "[service.jobs]\ntraffic.rate = 20\nendpoint.job.db = '20ms'\n" // 20 x 0.02 x cpu_share 0.5 = 0.2 vCPUs
	for text, expected := range map[string]float64{databaseScenario: 0, databaseScenario + other: 20} {
		v := mustParse(t, text, "database.vcpus=1").Variants[0]
		result := runVariant(t, v)
		if actual := result.DatabaseCPU.Mean; math.Abs(actual-expected) > 1 || result.Connections.Max < 16 {
			t.Errorf("database CPU is %.1f%% with %v connections, expected %v%% with at least one for each worker", actual, result.Connections.Max, expected)
		}
		if len(v.Notes) != 1 || !strings.Contains(v.Notes[0], "database was not judged") {
			t.Errorf("notes are %q, expected one that the database was not judged", v.Notes)
		}
	}
}

func TestInconsistentDatabaseCPUIsReported(t *testing.T) {
	t.Parallel()
	for vcpus, expected := range map[string]string{"": "add vcpus under [database]", "database.vcpus = 64": "128 ms of database CPU per request"} {
		errs := getParseErrors(strings.Replace(databaseScenario, "database.vcpus = 8", vcpus, 1)+"database_cpu_percent = 30", Options{})
		if len(errs) != 1 || errs[0].Line != 12 || !strings.Contains(errs.Error(), expected) {
			t.Errorf("actual %v, expected %s at line 12", errs, expected)
		}
	}
}
