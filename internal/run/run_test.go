package run

import (
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/ecssim/ecssim/internal/evaluate"
	"github.com/ecssim/ecssim/scenarios"
)

const steadyScenario = `
duration = "10m"
service.app = { tasks = 2, traffic.rate = 20, endpoint.page = { cpu = "10ms", db = "30ms" } }
`

func simulateWithOptions(t *testing.T, text string, options Options, overrides ...string) *Result {
	t.Helper()
	scenario, err := scenarios.Parse("test.toml", "", []byte(text), scenarios.Options{Set: overrides})
	if err != nil {
		t.Fatal(err)
	}
	result, err := Simulate(t.Context(), scenario, options)
	if err != nil {
		t.Fatal(err)
	}
	return result
}

func simulateScenario(t *testing.T, text string, overrides ...string) *Result {
	t.Helper()
	return simulateWithOptions(t, text, Options{RunCount: 1}, overrides...)
}

func TestRanking(t *testing.T) {
	for name, test := range map[string]struct {
		variant           string
		expectedKind      evaluate.Kind
		expectedBest      []int
		expectedAdvantage Criterion
	}{
		"noise":                  {"variant.v.service.app.load_balancer.algorithm = 'least_outstanding_requests'", evaluate.Tie, []int{0, 1}, NoCriterion},
		"higher cost":            {"variant.v.service.app.tasks = 4", evaluate.Winner, []int{0}, ByCost},
		"cheaper and slower":     {"variant.v.service.app = { tasks = 1, workers = 1, threads = 1 }", evaluate.TradeOff, []int{1, 0}, ByLatency},
		"failing fast":           {"slo.p95 = '5ms'\nvariant.v.service.app.request_timeout = '20ms'", evaluate.Winner, []int{0}, ByErrors},
		"error finding":          {"variant.v.database.max_connections = 9", evaluate.Winner, []int{0}, ByFindings},
		"stalled deploy":         {"event = [{ type = 'deploy', at = '1m' }]\nvariant.v.service.app.maximum_percent = 100", evaluate.Winner, []int{0}, ByVerdict},
		"different request rate": {"variant.v.service.app.traffic.scale = 2", evaluate.Unranked, nil, NoCriterion},
	} {
		result := simulateScenario(t, steadyScenario+test.variant)
		if actual := result.Recommendation; actual.Kind != test.expectedKind || !slices.Equal(actual.Best, test.expectedBest) ||
			result.Advantage != test.expectedAdvantage || len(result.NearMisses) > 0 {
			t.Errorf("%s: actual %+v by criterion %d with %d near misses, expected %+v", name, actual, result.Advantage, len(result.NearMisses), test)
		}
	}
}

func TestNarrowFailureIsANearMiss(t *testing.T) {
	result := simulateScenario(t, steadyScenario+"variant.other.service.app.threads = 6")
	passing, failing := result.Variants[0], result.Variants[1]
	// A window has about 6,000 requests, so 6 may fail.
	passing.Seeds[0].FailedCount, failing.Seeds[0].FailedCount = 5, 8
	failing.Seeds[0].Failures = []evaluate.Failure{{Reason: evaluate.SLOMissed}}
	if result.rankVariants(); !slices.Equal(result.NearMisses, []*Variant{failing}) {
		t.Errorf("actual near misses %v, expected the failing variant", result.NearMisses)
	}
}

func TestLongRunDoesNotDiluteAnOutage(t *testing.T) {
	result := simulateScenario(t, steadyScenario, "duration=24h", "service.app.traffic.rate=1", `event=[{type="kill_tasks", at="1h", share=1}]`)
	variant := result.Variants[0]
	if errorRate := variant.SumOutcomes().ErrorRate(); len(result.ListFailed()) != 1 || errorRate > evaluate.DefaultErrorRate {
		t.Errorf("actual failed variants %v at an error rate of %v, expected one failure below 0.1%%", result.ListFailed(), errorRate)
	}
	if period := variant.ErrorPeriod; period.From != time.Hour || period.To > time.Hour+3*time.Minute {
		t.Errorf("actual %+v, expected the minutes after 1h", period)
	}
}

func TestPeakAfterTheEndOfTheRunIsReported(t *testing.T) {
	path := filepath.Join(t.TempDir(), "day.csv")
	if err := os.WriteFile(path, []byte("time,count\n2027-01-04 00:00,60\n2027-01-04 00:01,60\n2027-01-04 00:02,600\n"), 0o666); err != nil {
		t.Fatal(err)
	}
	expected := OmittedPeak{Service: "app", PeakRate: 10, SimulatedRate: 1, FileDuration: 3 * time.Minute}
	if actual := simulateScenario(t, steadyScenario, "duration=2m", "service.app.traffic.file="+path).OmittedPeak; actual == nil || *actual != expected {
		t.Errorf("actual %+v, expected %+v", actual, expected)
	}
	if actual := simulateScenario(t, steadyScenario, "duration=3m", "service.app.traffic.file="+path).OmittedPeak; actual != nil {
		t.Errorf("actual %+v for a run of the whole file", actual)
	}
}

// The SLO allows no error, and a call times out with probability exp(-70 ms / 10 ms). Of 600
// requests none does with probability exp(-600 x 0.00091) = 58%, so the seeds disagree.
func TestVariantFailsIfAnySeedFails(t *testing.T) {
	const text = `duration = "1m"
slo.error_rate = 0
dependency.api = { latency = "10ms", timeout = "70ms", fail_on_timeout = true }
service.app = { traffic.rate = 10, endpoint.page.steps = [{ call = "api" }] }`
	var firstSeed *Result
	result := simulateWithOptions(t, text, Options{RunCount: 100, OnFirstSeed: func(result *Result) { firstSeed = result }})
	variant := result.Variants[0]
	if count := variant.CountPasses(); count.Total != 100 || count.Passed < 43 || count.Passed > 73 { // 3 standard deviations
		t.Errorf("actual %+v, expected about 58 of 100", count)
	}
	if len(result.ListFailed()) != 1 || result.Recommendation.Recommendable || len(firstSeed.Variants[0].Seeds) != 1 {
		t.Errorf("actual failed variants %v, %+v, and %d seeds in the first result", result.ListFailed(), result.Recommendation, len(firstSeed.Variants[0].Seeds))
	}
	for _, seed := range variant.Seeds[:5] {
		if actual := simulateScenario(t, text, fmt.Sprint("seed=", seed.Seed)).Variants[0].Seeds[0]; !reflect.DeepEqual(actual, seed) {
			t.Errorf("the seed alone gives %+v, and as a repeat %+v", actual, seed)
		}
	}
}

func TestSmallScenarioRunsOnFiveSeeds(t *testing.T) {
	if result := simulateWithOptions(t, steadyScenario, Options{}); len(result.Variants[0].Seeds) != 5 || result.IsOverBudget {
		t.Errorf("actual %d seeds, IsOverBudget %v; expected 5, false", len(result.Variants[0].Seeds), result.IsOverBudget)
	}
}

// One connection serves 5 requests a second if held for the 200 ms after the first query, and 100 if held for queries only.
func TestAssumedRailsVersionDecidesTheVerdict(t *testing.T) {
	const text = `duration = "3m"
service.app = { threads = 10, pool = 1, traffic.rate = 10, endpoint.page = { db = "10ms", io = "190ms" } }`
	expected := []scenarios.Setting{scenarios.Set("7.2", "service", "app", "rails_version")}
	if actual := simulateWithOptions(t, text, Options{RunCount: 2}).Variants[0].SensitiveTo; !slices.Equal(actual, expected) {
		t.Errorf("actual %v, expected %v", actual, expected)
	}
	for _, given := range []string{"rails_version=7.1", "connection_hold=request"} {
		if actual := simulateWithOptions(t, text, Options{RunCount: 2}, given).Variants[0].SensitiveTo; len(actual) > 0 {
			t.Errorf("with %s actual %v, expected none", given, actual)
		}
	}
	if actual := simulateScenario(t, text).Variants[0].SensitiveTo; len(actual) > 0 {
		t.Errorf("one run gives %v, expected none", actual)
	}
}

// The only task is killed, and its replacement needs 30 s to start and 20 s to boot, so a
// sixth of a 5-minute window fails. A limit of 20% is within the margin, and 90% is not.
func TestAssumedStartTimeIsTestedOnlyNearTheLimit(t *testing.T) {
	const text = `duration = "8m"
event = [{ type = "kill_tasks", at = "2m" }]
service.app = { traffic.rate = 40, endpoint.page.cpu = "1ms" }`
	expected := []scenarios.Setting{scenarios.Set(40*time.Second, "service", "app", "boot_time"), scenarios.Set(time.Minute, "service", "app", "start_time")}
	if variant := simulateWithOptions(t, text, Options{RunCount: 2}, "slo.error_rate=20%").Variants[0]; !variant.AllPassed() || !slices.Equal(variant.SensitiveTo, expected) {
		t.Errorf("actual %+v, expected a pass that is sensitive to %v", variant.Evidence, expected)
	}
	if variant := simulateWithOptions(t, text, Options{RunCount: 2}, "slo.error_rate=90%").Variants[0]; len(variant.SensitiveTo) > 0 {
		t.Errorf("actual %v, expected none", variant.SensitiveTo)
	}
}

// Three tasks serve 150 requests a second: 110 and 10% more fit, but not on two tasks or at 1.5 times.
func TestNamedStressTrialsDecideTheGate(t *testing.T) {
	const text = `duration = "12m"
slo.p95 = "1s"
service.app = { tasks = 3, traffic.rate = 110, start_time = "3m", endpoint.page.cpu = "20ms" }`
	result := simulateWithOptions(t, text, Options{RunCount: 1, Stresses: evaluate.ListStresses()})
	variant, expected := result.Variants[0], []evaluate.Stress{evaluate.TaskLoss, evaluate.Spike}
	if actual := variant.ListFailedStresses(); !slices.Equal(actual, expected) || !variant.Verdict.Passed() || len(result.ListFailed()) != 1 {
		t.Errorf("actual failed trials %v and variants %v, expected %v and one", actual, result.ListFailed(), expected)
	}
}
