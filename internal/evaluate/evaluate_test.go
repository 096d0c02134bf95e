package evaluate

import (
	"fmt"
	"math"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/ecssim/ecssim/scenarios"
	"github.com/ecssim/ecssim/sim"
)

func parseVariants(t *testing.T, text string, overrides ...string) []scenarios.Variant {
	t.Helper()
	scenario, err := scenarios.Parse("test.toml", ".", []byte(text), scenarios.Options{Set: overrides})
	if err != nil {
		t.Fatal(err)
	}
	return scenario.Variants
}

func readFixture(t *testing.T, name string) string {
	t.Helper()
	text, err := os.ReadFile("testdata/" + name)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func simulateVariant(t *testing.T, variants []scenarios.Variant, index int) (*sim.Config, *sim.Result) {
	t.Helper()
	config := ApplyDefaultSLOs(variants[index].Config)
	result, err := sim.Run(t.Context(), config)
	if err != nil {
		t.Fatal(err)
	}
	return &config, &result
}

// workerScenario has a capacity of 10 threads / 0.5 s = 20 jobs a second for each task.
const workerScenario = `duration = "30m"
[service.jobs]
kind = "worker"
workers = 1
threads = 10
endpoint.job.io = "500ms"
`

func TestCheckRun(t *testing.T) {
	const (
		// 60 jobs a second for the last 3 minutes leave 7,200 queued, which take 6 minutes.
		finalBatch = workerScenario + "tasks = 1\ntraffic.points = [['0m', 1], ['27m', 1], ['1621s', 60]]\n"
		idlePolicy = workerScenario + "min_tasks = 1\nmax_tasks = 20\npolicies = ['cpu']\ntraffic.rate = 22\n" +
			"[policy.cpu]\ntype = 'target_tracking'\nmetric = 'cpu'\ntarget = 50\n"
	)
	stuckDeploy := readFixture(t, "deploy-stuck.toml")
	for name, test := range map[string]struct {
		text      string
		overrides []string
		variant   int
		expected  []string
	}{
		"error-only SLO":                     {text: readFixture(t, "slo-errors-only.toml"), expected: []string{"jobs over_capacity"}},
		"SLO on another service":             {text: readFixture(t, "slo-one-service.toml"), expected: []string{"down slo_missed", "down over_capacity"}},
		"no SLO":                             {text: readFixture(t, "no-slo-overload.toml"), overrides: []string{"duration=5m"}, expected: []string{"app slo_missed", "app over_capacity"}},
		"95% utilization":                    {text: workerScenario + "tasks = 1\ntraffic.rate = 19"},
		"104% utilization":                   {text: workerScenario + "tasks = 1\ntraffic.rate = 20.8", expected: []string{"jobs over_capacity"}},
		"batch within the SLO":               {text: finalBatch, overrides: []string{"slo.p95=7m"}},
		"batch beyond the SLO":               {text: finalBatch, overrides: []string{"slo.p95=5m"}, expected: []string{"jobs queue_too_long"}},
		"batch beyond the default":           {text: finalBatch, overrides: []string{"slo.error_rate=0.01"}, expected: []string{"jobs queue_too_long"}},
		"batch in the second half":           {text: workerScenario + "tasks = 1\ntraffic.points = [['0m', 1], ['15m', 1], ['901s', 24]]"},
		"policy that never fires":            {text: idlePolicy, expected: []string{"jobs queue_growing"}},
		"stuck deploy":                       {text: stuckDeploy, expected: []string{"api deploy_stalled"}},
		"stuck deploy near the end":          {text: stuckDeploy, overrides: []string{"duration=13m"}, expected: []string{"api deploy_stalled"}},
		"new tasks fail their health checks": {text: stuckDeploy, variant: 1, overrides: []string{"service.api.boot_time=5m"}, expected: []string{"api deploy_stalled"}},
		"deploy with room to finish":         {text: stuckDeploy, variant: 1},
	} {
		t.Run(name, func(t *testing.T) {
			config, result := simulateVariant(t, parseVariants(t, test.text, test.overrides...), test.variant)
			var actual []string
			for _, failure := range CheckRun(config, result).Failures {
				actual = append(actual, fmt.Sprint(config.Services[failure.Service].Name, " ", failure.Reason))
			}
			if !slices.Equal(actual, test.expected) {
				t.Errorf("actual failures %q, expected %q", actual, test.expected)
			}
		})
	}
}

func TestRollingDeployPassesWheneverTheRunEnds(t *testing.T) {
	const text = "duration = '1h'\n[service.app]\ntasks = 4\ntraffic.rate = 0.1\nendpoint.page.cpu = '5ms'\n[[event]]\ntype = 'deploy'\nat = '10s'"
	for _, overrides := range [][]string{
		{"service.app.maximum_percent=125"},
		{"service.app.maximum_percent=100", "service.app.minimum_healthy_percent=75"},
		{"service.app.maximum_percent=125", "service.app.kind=worker"},
		{"service.app.boot_time=5m", "service.app.load_balancer.health_check_grace_period=6m"},
	} {
		variants := parseVariants(t, text, overrides...)
		for duration := 20 * time.Second; duration < 35*time.Minute; duration += 37 * time.Second {
			variants[0].Config.Duration = duration
			if verdict := CheckRun(simulateVariant(t, variants, 0)); !verdict.Passed() {
				t.Fatalf("%v, duration %v: actual %+v, expected a pass", overrides, duration, verdict.Failures)
			}
		}
	}
}

func TestDefaultSLODependsOnWorkAlone(t *testing.T) {
	// On 5 threads the service time is 20 ms, so the wait is 2 s; the p99 of exponential work is 0.46 s.
	variants := parseVariants(t, `duration = "1h"
service.app = { threads = 10, traffic.rate = 1, endpoint.page = { cpu = "10ms", db = "90ms" } }
variant.own.slo.p99 = "2s"
variant.smaller.service.app = { threads = 1, cpu = 256 }
variant.larger.service.app = { workers = 4, pool = 1, tasks = 9 }`)
	if own := ListSLOs(&variants[1].Config)[0]; own.Assumed || own.P95 != 0 || own.P99 != 2*time.Second {
		t.Errorf("actual %+v, expected the variant's own SLO", own)
	}
	expected := SLO{sim.SLO{ErrorRate: 0.001, P95: 2 * time.Second, Window: 5 * time.Minute}, true}
	for _, variant := range slices.Delete(variants, 1, 2) {
		if actual := ListSLOs(&variant.Config)[0]; actual != expected {
			t.Errorf("%s: actual %+v, expected %+v", variant.Name, actual, expected)
		}
	}
}

func TestMonthlyCostChargesThePeakOnceADay(t *testing.T) {
	// The first minute costs $1 and the second $3: a day costs 1,439 x $1 + $3.
	result := &sim.Result{Duration: 2 * time.Minute, Cost: 4, Minutes: make([]sim.SharedMinute, 2),
		Services: []sim.ServiceResult{{Minutes: []sim.Minute{{Seconds: 60, Cost: 1}, {Seconds: 60, Cost: 3}}}}}
	if actual, expected := ComputeMonthlyCost(&sim.Config{}, result), 1442.0*730/24; math.Abs(actual-expected) > 1e-6 {
		t.Errorf("actual $%v, expected $%v", actual, expected)
	}
}
