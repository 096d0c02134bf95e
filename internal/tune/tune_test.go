package tune

import (
	"context"
	"errors"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ecssim/ecssim/internal/bottleneck"
	"github.com/ecssim/ecssim/internal/evaluate"
	"github.com/ecssim/ecssim/internal/findings"
	"github.com/ecssim/ecssim/scenarios"
	"github.com/ecssim/ecssim/sim"
)

var defaultOptions = Options{Headroom: evaluate.DefaultHeadroom, Stresses: []evaluate.Stress{evaluate.TaskLoss, evaluate.Deploy, evaluate.Headroom}}

// taskMonthlyCost is Fargate's price of 1 vCPU and 2 GB for 730 hours.
const taskMonthlyCost = 730 * (0.04048 + 2*0.004445)

// steadyScenario needs 9 x 0.4 = 3.6 vCPUs. A lost task takes over 3 minutes to replace.
const steadyScenario = `duration = "20m"
slo.p99 = "10s"
service.app = { tasks = 8, start_time = "3m", traffic.rate = 9, endpoint.page = { cpu = "400ms", cv = 0 } }
`

const steadyRanges = `tune."service.app.tasks" = { from = 1, to = 8 }
`

const peakScenario = `duration = "30m"
slo.p95 = "6s"
policy.cpu = { type = "target_tracking", metric = "cpu", target = 40 }
[service.app]
min_tasks = 2
max_tasks = 12
policies = ["cpu"]
traffic.points = [["0m", 2], ["10m", 2], ["18m", 8], ["22m", 8], ["26m", 2]]
endpoint.page = { cpu = "360ms", db = "180ms" }
`

const peakRanges = `[tune]
"policy.cpu.target" = [30, 45, 60, 75]
"service.app.min_tasks" = [1, 2, 4, 6]
"service.app.threads" = [2, 5]
`

func parseScenario(t *testing.T, text string, overrides ...string) *scenarios.Scenario {
	t.Helper()
	scenario, err := scenarios.Parse("test.toml", ".", []byte(text), scenarios.Options{Set: overrides})
	if err != nil {
		t.Fatal(err)
	}
	return scenario
}

func newTestPlan(t testing.TB, scenario *scenarios.Scenario, options Options) *Plan {
	t.Helper()
	p, err := NewPlan(t.Context(), scenario.Variants[0], scenario.Tune, options)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func runSearch(t testing.TB, p *Plan, shards ...Shard) *Result {
	t.Helper()
	result, err := p.Run(t.Context(), shards)
	if err != nil {
		t.Fatal(err)
	}
	return result
}

func TestWinnerHasTheTasksThatUtilizationRequires(t *testing.T) {
	for expectedTasks, options := range map[int]Options{
		4: {},
		5: {Stresses: []evaluate.Stress{evaluate.Headroom}, Headroom: 0.2}, // 4.32 vCPUs
		6: defaultOptions,                                                  // 4 of 6 remain, but 3 of 5
	} {
		result := runSearch(t, newTestPlan(t, parseScenario(t, steadyScenario+steadyRanges), options))
		best, expectedResilienceCost := result.Best, float64(expectedTasks-4)*taskMonthlyCost
		if !best.Passed || best.Settings[0].Value != fmt.Sprint(expectedTasks) || math.Abs(best.MonthlyCost-float64(expectedTasks)*taskMonthlyCost) > 1e-6 {
			t.Errorf("with %v the best is %+v, expected %d tasks", options.Stresses, best, expectedTasks)
		}
		if math.Abs(result.ResilienceCost-expectedResilienceCost) > 1e-6 {
			t.Errorf("with %v resilience costs %v, expected %v", options.Stresses, result.ResilienceCost, expectedResilienceCost)
		}
	}
}

func TestWinnerMatchesEnumeratedOptimum(t *testing.T) {
	for name, overrides := range map[string][]string{
		"slow database": {`event=[{ at = "20m", type = "slow_database", factor = 3, duration = "3m" }]`},
		// The estimator omits memory: five busy threads exceed the limit.
		"out of memory": {"service.app.memory_per_worker=1000", "service.app.memory_per_request=250"},
	} {
		result := runSearch(t, newTestPlan(t, parseScenario(t, peakScenario+peakRanges, overrides...), defaultOptions))
		if optimum := findOptimumByEnumeration(t, result.Plan); !result.HasWinner() || result.Dropped != nil || result.Best.MonthlyCost > 1.02*optimum {
			t.Errorf("%s: the best costs %v (passed: %v, dropped: %v), and the optimum %v", name, result.Best.MonthlyCost, result.HasWinner(), result.Dropped, optimum)
		}
		if name == "slow database" {
			assertFiguresMatchRuns(t, result)
		}
	}
}

func TestUnsurvivableStressIsDropped(t *testing.T) {
	scenario := parseScenario(t, steadyScenario+`tune."service.app.tasks" = [3, 4, 5]`, "service.app.tasks=5")
	result := runSearch(t, newTestPlan(t, scenario, Options{Stresses: defaultOptions.Stresses, Headroom: 0.2}))
	if !result.HasWinner() || !slices.Equal(result.Dropped, []evaluate.Stress{evaluate.TaskLoss}) || result.BestVariant.Config.Services[0].Tasks != 5 {
		t.Errorf("the best is %+v with %v dropped, expected 5 tasks without task_loss", result.Best, result.Dropped)
	}
}

func TestOnlyTheUnsurvivableStressIsDropped(t *testing.T) {
	// 6 tasks survive the loss of a third. No count carries 3 times the traffic, but most fail task_loss first.
	options := Options{Stresses: []evaluate.Stress{evaluate.TaskLoss, evaluate.Headroom}, Headroom: 2}
	result := runSearch(t, newTestPlan(t, parseScenario(t, steadyScenario+steadyRanges), options))
	if !result.HasWinner() || !slices.Equal(result.Dropped, []evaluate.Stress{evaluate.Headroom}) || result.BestVariant.Config.Services[0].Tasks != 6 {
		t.Errorf("the best is %+v with %v dropped, expected 6 tasks without headroom", result.Best, result.Dropped)
	}
}

func TestPastedVariantIsTheWinner(t *testing.T) {
	// Two tasks of half a vCPU cost less than the baseline, and boot for twice as long.
	const text = `duration = "5m"
policy.up = { type = "step", metric = "cpu", steps = [{ above = 90, change = 1 }] }
service.app = { tasks = 2, max_tasks = 4, policies = ["up"], traffic.rate = 0.5, endpoint.page.cpu = "100ms" }
variant.slow-boot.service.app.boot_time = "15s"
tune = { "service.app.cpu" = [512], "policy.up.steps.0.above" = [80] }
`
	file := parseScenario(t, text)
	plan, err := NewPlan(t.Context(), file.Variants[1], file.Tune, Options{})
	if err != nil {
		t.Fatal(err)
	}
	result := runSearch(t, plan)
	pasted := parseScenario(t, text[:strings.Index(text, "variant.slow-boot")]+result.FormatVariant(file))
	if actual, expected := evaluate.ApplyDefaultSLOs(pasted.Variants[1].Config).Services, result.BestVariant.Config.Services; !reflect.DeepEqual(actual, expected) || actual[0].BootTime != 30*time.Second {
		t.Errorf("the pasted variant is\n%+v, expected\n%+v", actual, expected)
	}
	if change := result.Changes[1]; change.BaselineValue != "90" {
		t.Errorf("the change is %+v, expected one from 90", change)
	}
}

func TestAutomaticLimitsFitEveryPool(t *testing.T) {
	p := newTestPlan(t, parseScenario(t, peakScenario, "extra_connections_per_worker=5", "database.max_connections=100"), Options{})
	for i := 1; i < p.space.countCandidates(); i += 20 {
		variant, _ := p.Baseline.With(p.space.getSettings(i)...)
		if budget := findings.ComputeConnectionBudget(&variant.Config); budget.AtMax > budget.Limit {
			t.Errorf("%v opens %d connections, expected at most %d", p.space.getSettings(i), budget.AtMax, budget.Limit)
		}
	}
}

func TestBaselineCompetesOutsideTheRanges(t *testing.T) {
	scenario := parseScenario(t, steadyScenario+`tune."service.app.tasks" = [8, 9]`, "service.app.tasks=6")
	if result := runSearch(t, newTestPlan(t, scenario, defaultOptions)); !result.HasWinner() || len(result.Changes) > 0 {
		t.Errorf("the best is %+v, expected the baseline", result.Best)
	}
}

func TestWorkerKeepsUpWithItsQueue(t *testing.T) {
	// 2.6 jobs a second of 800 ms need 2.08 vCPUs, and 2.29 with the headroom.
	scenario := parseScenario(t, `duration = "30m"
service.jobs = { kind = "worker", tasks = 4, threads = 10, traffic.rate = 2.6, endpoint.job = { cpu = "800ms", io = "4s" } }`)
	result := runSearch(t, newTestPlan(t, scenario, Options{Stresses: []evaluate.Stress{evaluate.Headroom}, Headroom: evaluate.DefaultHeadroom}))
	run, _ := sim.Run(t.Context(), result.BestVariant.Config)
	if vCPUs := run.Services[0].Tasks.Max * result.BestVariant.Config.Services[0].GetVCPUs(); !result.HasWinner() || vCPUs < 2.29 || vCPUs >= 4 {
		t.Errorf("the best has %v vCPUs: %v", vCPUs, result.Best.Settings)
	}
}

func TestEachServiceIsTunedWithoutRanges(t *testing.T) {
	// The services need 3.6 and 1.8 vCPUs, and start with far more. The highest automatic target is 80%.
	scenario := parseScenario(t, steadyScenario+`service.admin = { tasks = 8, traffic.rate = 4.5, endpoint.page = { cpu = "400ms", cv = 0 } }
event = [{ at = "5m", type = "deploy", service = "admin" }]`, "duration=10m")
	result := runSearch(t, newTestPlan(t, scenario, Options{}))
	if !result.HasWinner() || len(result.Sensitivities) == 0 {
		t.Fatalf("the best is %+v, with sensitivities %v", result.Best, result.Sensitivities)
	}
	for _, service := range result.BestVariant.Config.Services {
		required := map[string]float64{"app": 3.6, "admin": 1.8}[service.Name]
		if vCPUs := float64(service.Tasks) * service.GetVCPUs(); vCPUs < required || vCPUs > math.Ceil(required/0.8) {
			t.Errorf("%s starts with %v vCPUs, and needs %v", service.Name, vCPUs, required)
		}
	}
}

func assertFiguresMatchRuns(t *testing.T, result *Result) {
	t.Helper()
	if len(result.Points) < 3 {
		t.Fatalf("there are %d points, expected at least 3", len(result.Points))
	}
	for _, point := range append(result.Points, result.Current) {
		variant, _ := result.Baseline.With(point.Settings...)
		run, _ := sim.Run(t.Context(), variant.Config)
		if app := run.Services[0]; point.Cost != run.Cost || point.P99 != app.Latency.P99 || point.ErrorRate != app.ErrorRate() || point.MeetsSLO != run.MeetsSLO() {
			t.Errorf("%v: %+v differs from its run", point.Settings, point.Figures)
		}
	}
}

func TestNoCandidatePasses(t *testing.T) {
	result := runSearch(t, newTestPlan(t, parseScenario(t, steadyScenario+steadyRanges, "service.app.traffic.rate=21"), defaultOptions))
	if best := result.Best; best.Passed || best.Settings[0].Value != "8" || best.Miss.Bottleneck.Resource != bottleneck.CPU {
		t.Errorf("the closest is %+v, which missed %+v", best, best.Miss)
	}
}

func TestInvalidCandidatesAreSkipped(t *testing.T) {
	scenario := parseScenario(t, peakScenario+"[tune]\nservice.app.cpu = [1000, 1024]\nservice.app.min_tasks = [4, 13]")
	result := runSearch(t, newTestPlan(t, scenario, Options{}))
	expected := []Skip{{"service.app.min_tasks is not valid with the other settings", "12", 2}, {"check finds invalid-task-size", "1000", 1}}
	isMatch := func(actual, expected Skip) bool {
		return actual.Reason == expected.Reason && actual.Count == expected.Count && strings.Contains(strings.ReplaceAll(actual.Example, ",", ""), expected.Example)
	}
	if !slices.EqualFunc(result.Skipped, expected, isMatch) || !result.HasWinner() {
		t.Errorf("skipped %v, expected %v", result.Skipped, expected)
	}
}

func TestInterruptedSearchKeepsTheBestSoFar(t *testing.T) {
	scenario, options, callCount := parseScenario(t, steadyScenario+steadyRanges), defaultOptions, 0
	options.Progress = func(int, int) { callCount++ }
	expected := runSearch(t, newTestPlan(t, scenario, options))
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	options.Progress = func(int, int) {
		if callCount--; callCount == 10 { // during the last run, after the winner is known
			interrupt()
		}
	}
	result, err := newTestPlan(t, scenario, options).Run(ctx, nil)
	if err != nil || !errors.Is(result.Stopped, context.Canceled) || !result.HasWinner() || result.Best.Cost != expected.Best.Cost {
		t.Errorf("the result is %+v, with error %v", result, err)
	}
}

func TestScreenHasAShareOfTheRemainingBudget(t *testing.T) {
	options := Options{Budget: time.Hour, StartTime: time.Now().Add(-40 * time.Minute)} // as after the searches of single services
	p := newTestPlan(t, parseScenario(t, steadyScenario+steadyRanges), options)
	if result := runSearch(t, p); result.Stopped != nil || result.ScreenedCount != 8 {
		t.Errorf("screened %d of 8 candidates, and stopped with %v", result.ScreenedCount, result.Stopped)
	}
}

func TestTooManyCandidatesAreRefused(t *testing.T) {
	scenario := parseScenario(t, peakScenario+"[tune]\nservice.app.max_tasks = {from=2,to=999}\nservice.app.threads = {from=2,to=999}\nservice.app.pool = {from=2,to=999}")
	if _, err := NewPlan(t.Context(), scenario.Variants[0], scenario.Tune, Options{}); err == nil || !strings.Contains(err.Error(), "limit") {
		t.Errorf("the error is %v, expected one that names the limit", err)
	}
}

// listAutomaticValues returns the set of values that automatic ranges give each path.
func listAutomaticValues(t *testing.T, overrides ...string) map[string]map[string]bool {
	p, values := newTestPlan(t, parseScenario(t, peakScenario, overrides...), Options{}), map[string]map[string]bool{}
	for i := range p.space.countCandidates() {
		for _, setting := range p.space.getSettings(i) {
			if values[setting.Path] == nil {
				values[setting.Path] = map[string]bool{}
			}
			values[setting.Path][setting.Value] = true
		}
	}
	return values
}

func TestAutomaticRangesExcludeAssumedValues(t *testing.T) {
	assumed, given := listAutomaticValues(t), listAutomaticValues(t, "service.app.memory_per_worker=300")
	for _, path := range []string{"service.app.cpu", "service.app.threads", "service.app.pool", "service.app.min_tasks", "policy.app-tracking.target", "policy.app-steps.steps.0.above"} {
		if len(assumed[path]) < 2 {
			t.Errorf("%s is not varied: %v", path, assumed[path])
		}
	}
	for _, path := range []string{"service.app.workers", "service.app.memory"} {
		if len(assumed[path]) > 1 || len(given[path]) < 2 {
			t.Errorf("%s is %v without memory figures, and %v with them", path, assumed[path], given[path])
		}
	}
}

func TestScheduleRequiresClockTimes(t *testing.T) {
	const path = "policy.app-before-peak.schedule"
	if schedules := listAutomaticValues(t)[path]; len(schedules) > 0 {
		t.Errorf("without a start, the schedules are %v", schedules)
	}
	// The traffic exceeds a quarter of its rise in minute 12. The schedule leads by 3 minutes and a start of under one.
	if schedules := listAutomaticValues(t, "start=2027-01-04T11:00:00Z")[path]; !schedules[`"cron(9 11 * * ? *)"`] {
		t.Errorf("with a start, the schedules are %v", schedules)
	}
}
