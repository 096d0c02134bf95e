package compare

import (
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"
	"runtime"
	"slices"
	"testing"
	"time"

	"github.com/ecssim/ecssim/internal/evaluate"
	"github.com/ecssim/ecssim/scenarios"
	"github.com/ecssim/ecssim/sim"
)

const (
	fixedScenario = `duration = "5m"
slo.p99 = "2s"
[service.app]
tasks = 2
workers = 1
threads = 5
traffic.rate = 50
endpoint.e.cpu = "20ms"
`
	scaledScenario = `duration = "30m"
slo.p99 = "2s"
policy.p = { type = "target_tracking", metric = "cpu", target = 50 }
[service.app]
min_tasks = 1
max_tasks = 20
workers = 1
memory_per_worker = 400
policies = ["p"]
traffic.points = [["0m", 4], ["5m", 4], ["15m", 25]]
endpoint.e.cpu = "80ms"
`
)

func parseScenario(t *testing.T, path, text string, seed uint64) *scenarios.Scenario {
	t.Helper()
	scenario, err := scenarios.Parse(path, ".", []byte(text), scenarios.Options{Seed: &seed})
	if err != nil {
		t.Fatal(err)
	}
	return scenario
}

func runComparison(t *testing.T, text string, seed uint64, runCount int) *Result {
	t.Helper()
	result, err := Run(t.Context(), parseScenario(t, "test.toml", text, seed).Variants, Options{RunCount: runCount})
	if err != nil {
		t.Fatal(err)
	}
	return result
}

func assertRecommendation(t *testing.T, result *Result, expectedKind evaluate.Kind, expectedBest ...int) {
	t.Helper()
	if actual := result.Recommendation; actual.Kind != expectedKind || !slices.Equal(actual.Best, expectedBest) {
		t.Errorf("actual %+v, expected a %s of %v", actual, expectedKind, expectedBest)
	}
}

func TestIneffectiveChangesGiveZeroDifference(t *testing.T) {
	t.Parallel()
	result := runComparison(t, scaledScenario+`
[variant.renamed]
policy.q = { type = "target_tracking", metric = "cpu", target = 50 }
service.app.policies = ["q"]
[variant.higher-maximum]
service.app.max_tasks = 40
[variant.more-memory]
service.app.memory = 4096`, 1, 3)
	for _, variant := range result.Variants[1:] {
		for _, difference := range variant.Differences {
			if variant.Name == "more-memory" && difference.Metric.isCost() {
				if difference.Verdict != evaluate.Worse {
					t.Errorf("actual %+v, expected a higher cost", difference)
				}
			} else if difference.Verdict != evaluate.Same || difference.Low != 0 || difference.High != 0 {
				t.Errorf("%s: %v is %+v", variant.Name, difference.Metric, difference)
			}
		}
	}
	assertRecommendation(t, result, evaluate.Tie, 0, 1, 2)
}

// A renamed service draws other requests, so every difference is noise.
func TestNoiseGetsNoVerdict(t *testing.T) {
	t.Parallel()
	for seed := range uint64(4) {
		original, renamed := parseScenario(t, "a.toml", scaledScenario, seed), parseScenario(t, "b.toml", scaledScenario, seed)
		renamed.Variants[0].Config.Services[0].Name = "other"
		result, err := Run(t.Context(), MergeVariants([]*scenarios.Scenario{original, renamed}), Options{RunCount: 4})
		if err != nil {
			t.Fatal(err)
		}
		for _, difference := range result.Variants[1].Differences {
			if difference.IsDecided() {
				t.Errorf("seed %d: %v is %+v", seed, difference.Metric, difference)
			}
		}
	}
}

func TestFalsePositiveRateOverAllMetrics(t *testing.T) {
	random, test, falsePositives := rand.New(rand.NewPCG(1, 2)), newPairedTest(DefaultRuns), 0
	generateNoise := func() (samples []sample) {
		for range DefaultRuns {
			var values Values
			for metric := range values {
				values[metric] = 100 + 20*random.NormFloat64()
			}
			samples = append(samples, sample{scopes: []scope{{Values: values}}})
		}
		return samples
	}
	const trialCount = 4000
	for range trialCount {
		if outcome := summarizeDifferences(test.compareSamples(generateNoise(), generateNoise())); outcome.Quality != evaluate.Same || outcome.Cost != evaluate.Same {
			falsePositives++
		}
	}
	if expected := significanceLevel * trialCount; float64(falsePositives) > expected+3*math.Sqrt(expected) {
		t.Errorf("%d false positives in %d comparisons, expected %v", falsePositives, trialCount, expected)
	}
}

func drawSamples(t *testing.T, config sim.Config, seed uint64, runCount int) (samples []sample) {
	t.Helper()
	config.Services[0].SLO = &sim.SLO{ErrorRate: 1, P95: time.Hour, Window: time.Minute}
	for index := range runCount {
		config.Seed = evaluate.ComputeSeed(seed, index)
		result, err := sim.Run(t.Context(), config)
		if err != nil {
			t.Fatal(err)
		}
		samples = append(samples, newSample(&config, &result))
	}
	return samples
}

// With 3 runs the interval is the mean change plus or minus 4.3 standard errors. The margin of a latency is 2%.
func TestSameRequiresANarrowInterval(t *testing.T) {
	for _, test := range []struct {
		values          []float64 // against 1000 on each seed
		expectedVerdict evaluate.Order
		expectedOpen    bool
	}{
		{[]float64{998, 1000, 1002}, evaluate.Same, false},
		{[]float64{1009, 1010, 1011}, evaluate.Same, false},
		{[]float64{980, 1000, 1020}, evaluate.Inconclusive, false}, // within 5%: too little to rank by
		{[]float64{500, 1000, 1500}, evaluate.Inconclusive, true},
		{[]float64{900, 1100, 6000}, evaluate.Inconclusive, true},
		{[]float64{1499, 1500, 1501}, evaluate.Worse, false},
	} {
		var before, after []sample
		for _, value := range test.values {
			before = append(before, sample{scopes: []scope{{Values: Values{P95: 1000}}}})
			after = append(after, sample{scopes: []scope{{Values: Values{P95: value}}}})
		}
		differences := newPairedTest(3).compareSamples(before, after)
		if isOpen := summarizeDifferences(differences).OpenDifference != nil; differences[P95].Verdict != test.expectedVerdict || isOpen != test.expectedOpen {
			t.Errorf("actual %+v, open %v; expected %+v", differences[P95], isOpen, test)
		}
	}
}

// One thread with exponential work is M/M/1, whose q-quantile of latency is
// -ln(1-q) / (μ - λ). A call with exponential latency exceeds its timeout with
// probability exp(-timeout / mean).
func TestIntervalsCoverTheTrueDifference(t *testing.T) {
	t.Parallel()
	const queueScenario = `duration = "2m"
[service.app]
tasks = 1
workers = 1
threads = 1
load_balancer.health_checks = false
traffic.rate = 20
endpoint.e.io = "20ms"
[variant.faster]
service.app.endpoint.e.io = "16ms"`
	const timeoutScenario = `duration = "1m"
dependency.api = { latency = "10ms", timeout = "20ms", fail_on_timeout = true }
[service.app]
tasks = 1
traffic.rate = 20
endpoint.e.steps = [{ call = "api" }]
[variant.longer-timeout]
dependency.api.timeout = "30ms"`
	meanChange := 1000 * (1/(62.5-20) - 1/(50.0-20))
	for text, expectedChanges := range map[string]map[Metric]float64{
		queueScenario:   {P50: math.Ln2 * meanChange, P95: math.Log(20) * meanChange},
		timeoutScenario: {ErrorRate: math.Exp(-3) - math.Exp(-2)},
	} {
		const trialCount, runCount = 200, 4
		variants := parseScenario(t, "test.toml", text, 1).Variants
		coveredCounts := map[Metric]int{}
		for seed := range uint64(trialCount) {
			differences := newPairedTest(runCount).compareSamples(drawSamples(t, variants[0].Config, seed, runCount), drawSamples(t, variants[1].Config, seed, runCount))
			for metric, expected := range expectedChanges {
				if difference := differences[metric]; difference.Low <= expected && expected <= difference.High {
					coveredCounts[metric]++
				}
			}
		}
		for metric := range expectedChanges {
			// 190 is expected, with a standard deviation of 3.
			if count := coveredCounts[metric]; count < 181 || count > 199 {
				t.Errorf("%v: %d of %d intervals cover the true difference", metric, count, trialCount)
			}
		}
	}
}

// With noise far below a bin's width, every run falls in the same bins.
func TestIntervalsIncludeQuantizationError(t *testing.T) {
	random, test, coveredCount := rand.New(rand.NewPCG(3, 4)), newPairedTest(DefaultRuns), 0
	const binWidth, trialCount = 1.1, 2000
	quantize := func(value float64) float64 { return (math.Floor(value/binWidth) + 0.5) * binWidth }
	var meanWidth float64
	for range trialCount {
		baseline, value := 98+4*random.Float64(), 98+4*random.Float64()
		var before, after []float64
		for range DefaultRuns {
			noise := 0.05 * random.NormFloat64()
			before, after = append(before, quantize(baseline+noise)), append(after, quantize(value+noise))
		}
		difference := test.computeInterval(before, after, true)
		meanWidth += (difference.High - difference.Low) / trialCount
		if difference.Low <= value-baseline && value-baseline <= difference.High {
			coveredCount++
		}
	}
	if coverage := float64(coveredCount) / trialCount; coverage < 0.95 || meanWidth > 2*binWidth {
		t.Errorf("coverage is %.3f and mean width %.2f, expected at least 0.95 and at most two bins", coverage, meanWidth)
	}
}

// The errors of a failing configuration are lognormal over seeds, so one run in ten can dominate the mean.
func TestEliminatedErrorsAreBetterDespiteOutliers(t *testing.T) {
	random, test := rand.New(rand.NewPCG(5, 6)), newPairedTest(DefaultRuns)
	const sigma = 1.5
	trueChange := -0.001 * math.Exp(sigma*sigma/2)
	for range 1000 {
		before := make([]float64, DefaultRuns)
		for i := range before {
			before[i] = 0.001 * math.Exp(sigma*random.NormFloat64())
		}
		differences := []Difference{test.computeInterval(before, make([]float64, DefaultRuns), false)}
		assignVerdicts(differences)
		if difference := differences[0]; difference.Verdict != evaluate.Better || difference.High >= 0 {
			t.Fatalf("%v against no errors is %+v", before, difference)
		} else if difference.pValue == 1 && difference.High < trueChange {
			t.Fatalf("%+v exceeds the true change of %v", difference, trueChange)
		}
	}
}

func TestEliminatedErrorsAreBetterOnFewRuns(t *testing.T) {
	var before, after []sample
	for _, timeouts := range []float64{60, 90, 130, 150, 250} {
		before = append(before, sample{scopes: []scope{{Values: Values{PoolTimeouts: timeouts}}}})
		after = append(after, sample{scopes: []scope{{}}})
	}
	if difference := newPairedTest(5).compareSamples(before, after)[PoolTimeouts]; difference.Verdict != evaluate.Better {
		t.Errorf("actual %+v, expected better", difference)
	}
}

func TestFewMillisecondsDoNotOffsetCost(t *testing.T) {
	result := runComparison(t, `duration = "5m"
service.app = { tasks = 2, traffic.rate = 20, endpoint.e = { cpu = "5ms", db = "100ms", cv = 0 } }
variant.larger.service.app = { tasks = 3, endpoint.e.db = "95ms" }`, 1, 5)
	if p50 := result.Variants[1].Differences[P50]; p50.Verdict != evaluate.Better {
		t.Errorf("p50 is %+v, expected better", p50)
	}
	assertRecommendation(t, result, evaluate.Winner, 0)
}

func TestFailingFastDoesNotWin(t *testing.T) {
	result := runComparison(t, `duration = "5m"
[service.app]
tasks = 1
workers = 1
threads = 30
pool = 2
traffic.rate = 16
endpoint.e.db = "100ms"
[variant.short-timeout]
service.app.checkout_timeout = "10ms"`, 1, 5)
	errorRate, p99 := result.Variants[1].Differences[ErrorRate], result.Variants[1].Differences[P99]
	if errorRate.Verdict != evaluate.Worse || p99.High >= 0 || p99.Verdict != evaluate.Inconclusive || p99.Doubt != MoreErrors {
		t.Errorf("error rate is %+v and p99 %+v", errorRate, p99)
	}
	assertRecommendation(t, result, evaluate.Winner, 0)
}

// Two tasks serve 100 requests a second, so the rate is the utilization in percent.
func TestRobustnessFollowsUtilization(t *testing.T) {
	for rate, expected := range map[int]Robustness{70: Robust, 95: Marginal, 104: Marginal, 125: Failing} {
		result := runComparison(t, fmt.Sprintf("%s[variant.v]\nservice.app.traffic.rate = %d", fixedScenario, rate), 1, 3)
		if variant := result.Variants[1]; variant.Robustness != expected {
			t.Errorf("at %d%% actual %s (%v, %v, %v), expected %s", rate, variant.Robustness, variant.LessWork, variant.AsGiven, variant.MoreWork, expected)
		}
	}
}

func TestTradeOffIsTheSameOnAnyCoreCount(t *testing.T) {
	text := fixedScenario + "[variant.one]\nservice.app.tasks = 1\nservice.app.endpoint.e.cpu = '16ms'"
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	result := runComparison(t, text, 1, 4)
	assertRecommendation(t, result, evaluate.TradeOff, 1, 0)
	if metric := result.Advantage.QualityDifference.Metric; !metric.IsLatency() {
		t.Errorf("%v decided, expected a latency", metric)
	}
	runtime.GOMAXPROCS(4)
	if !reflect.DeepEqual(result.Variants[1].Differences, runComparison(t, text, 1, 4).Variants[1].Differences) {
		t.Error("results differ between 1 and 4 cores")
	}
}

func TestMergedNamesAreUnique(t *testing.T) {
	const single, double = fixedScenario, fixedScenario + "[variant.v]\nservice.app.tasks = 3"
	for _, test := range []struct{ pathsAndTexts, expected []string }{
		{[]string{"a.toml", double}, []string{"base", "v"}},
		{[]string{"a.toml", single, "b.toml", "name = 'new'\n" + single}, []string{"base", "new"}},
		{[]string{"x/a.toml", single, "x/b.toml", double}, []string{"a", "b:base", "b:v"}},
		{[]string{"/ci/main/app.toml", single, "app.toml", single}, []string{"main/app", "app"}},
		{[]string{"a.toml", single, "./a.toml", single, "a#2.toml", single}, []string{"a", "a#2", "a#2#2"}},
	} {
		var files []*scenarios.Scenario
		for pair := range slices.Chunk(test.pathsAndTexts, 2) {
			files = append(files, parseScenario(t, pair[0], pair[1], 1))
		}
		var actual []string
		for _, variant := range MergeVariants(files) {
			actual = append(actual, variant.Name)
		}
		if !slices.Equal(actual, test.expected) {
			t.Errorf("actual %q, expected %q", actual, test.expected)
		}
	}
}
