package capacity

import (
	"context"
	"errors"
	"fmt"
	"math"
	"reflect"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/ecssim/ecssim/internal/bottleneck"
	"github.com/ecssim/ecssim/internal/evaluate"
	"github.com/ecssim/ecssim/internal/format"
	"github.com/ecssim/ecssim/internal/parallel"
	"github.com/ecssim/ecssim/internal/proptest"
	"github.com/ecssim/ecssim/scenarios"
	"github.com/ecssim/ecssim/sim"
)

// fixture is one service with a constant rate.
type fixture struct {
	service, endpoint, extraTables string
	rate                           float64
}

func (s fixture) loadVariants(t *testing.T, duration string, overrides ...string) []scenarios.Variant {
	t.Helper()
	text := fmt.Sprintf("duration = %q\n[service.app]\n%s\n[service.app.traffic]\nrate = %v\n[service.app.endpoint.e]\n%s\n%s",
		duration, s.service, s.rate, s.endpoint, s.extraTables)
	scenario, err := scenarios.Parse("test.toml", ".", []byte(text), scenarios.Options{Set: overrides})
	if err != nil {
		t.Fatal(err)
	}
	return scenario.Variants
}

func findCapacity(t *testing.T, variants []scenarios.Variant, options Options) *Result {
	t.Helper()
	result, err := Find(t.Context(), variants, options)
	if err != nil {
		t.Fatal(err)
	}
	return result
}

// searchGivenSeed omits the stress trials and the latency curves, which take most of a small scenario's time.
func searchGivenSeed(t *testing.T, variants []scenarios.Variant) Search {
	t.Helper()
	run, err := evaluate.SimulateVariant(t.Context(), &variants[0])
	if err != nil {
		t.Fatal(err)
	}
	variant := Variant{Run: run, givenTrials: []Trial{newTrial(1, &run.Config, run.Result)}}
	search, err := variant.searchSeed(t.Context(), 0, &parallel.Meter{})
	if err != nil {
		t.Fatal(err)
	}
	return search
}

// measureTask returns the threshold of one task of the first service.
func measureTask(t *testing.T, variants []scenarios.Variant) Threshold {
	t.Helper()
	threshold, err := findTaskThreshold(t.Context(), evaluate.ApplyDefaultSLOs(variants[0].Config), 0)
	if err != nil {
		t.Fatal(err)
	}
	return threshold
}

const trackingPolicy = "[policy.p]\ntype = 'target_tracking'\nmetric = 'cpu'\ntarget = 50"

var cpuBound = fixture{"tasks = 4\nworkers = 1\nthreads = 5", "cpu = '20ms'", "", 100}

// Each limit is servers / service time, by the utilization law.
func TestThresholdMatchesUtilizationLaw(t *testing.T) {
	for name, test := range map[string]struct {
		fixture
		rate, perTask float64
		limit         bottleneck.Resource
	}{
		"cpu":          {cpuBound, 4 / 0.020, 1 / 0.020, bottleneck.CPU},
		"the GVL":      {fixture{"tasks = 2\ncpu = 2048\nmemory = 4096\nworkers = 1\nthreads = 16", "cpu = '10ms'\ndb = '5ms'", "", 70}, 2 / 0.010, 1 / 0.010, bottleneck.CPU},
		"threads":      {fixture{"tasks = 2\nworkers = 2\nthreads = 5", "cpu = '1ms'\nio = '199ms'", "", 40}, 20 / 0.2, 10 / 0.2, bottleneck.Threads},
		"pool":         {fixture{"tasks = 2\nworkers = 2\nthreads = 30\npool = 5", "cpu = '1ms'\ndb = '99.5ms'", "", 50}, 20 / 0.1, 10 / 0.1, bottleneck.Pool},
		"database":     {fixture{"tasks = 6\nworkers = 2\nthreads = 16", "cpu = '2ms'\ndb = '40ms'", "[database]\nvcpus = 4\ncpu_share = 0.5", 50}, 4 / 0.020, 4 / 0.020, bottleneck.Database},
		"jobs":         {fixture{"kind = 'worker'\ntasks = 2\nworkers = 1\nthreads = 10", "cpu = '5ms'\nio = '995ms'", "", 10}, 20, 10, bottleneck.Threads},
		"overloaded":   {fixture{cpuBound.service, cpuBound.endpoint, "", 500}, 4 / 0.020, 1 / 0.020, bottleneck.CPU},
		"slow reports": {fixture{"tasks = 4\nworkers = 2\nthreads = 16", "share = 95\ncpu = '20ms'", "[service.app.endpoint.r]\nshare = 5\ncpu = '20ms'\nio = '4s'", 100}, 4 / 0.020, 1 / 0.020, bottleneck.CPU},
		"autoscaled":   {fixture{"min_tasks = 1\nmax_tasks = 6\nworkers = 1\nthreads = 5\npolicies = ['p']", "cpu = '20ms'", trackingPolicy, 20}, 6 / 0.020, 1 / 0.020, bottleneck.CPU},
	} {
		t.Run(name, func(t *testing.T) {
			for _, arguments := range [][]string{{"1m"}, {"2m", "slo.error_rate=0.001"}} {
				search := searchGivenSeed(t, test.loadVariants(t, arguments[0], arguments[1:]...))
				if actual := search.FailingLoad * test.fixture.rate; math.Abs(actual/test.rate-1) > 0.05 || search.Bottleneck.Resource != test.limit || search.Bottleneck.Service != "app" {
					t.Errorf("%v: fails at %.4g/s on %+v, expected %.4g/s on %s", arguments, actual, search.Bottleneck, test.rate, test.limit)
				}
			}
			if task := measureTask(t, test.loadVariants(t, "1m")); math.Abs(task.PassingLoad/test.perTask-1) > 0.05 || task.Bottleneck.Resource != test.limit {
				t.Errorf("one task sustains %.4g/s on %s, expected %.4g/s", task.PassingLoad, task.Bottleneck.Resource, test.perTask)
			}
		})
	}
}

// One thread with exponential work is M/M/1: latency is exponential with rate μ - λ,
// so a p95 of 200 ms allows λ = μ - ln 20 / 0.2.
func TestLatencyCurveIsMM1(t *testing.T) {
	task := measureTask(t, fixture{"tasks = 1\nworkers = 1\nthreads = 1", "io = '20ms'", "[slo]\np95 = '200ms'", 10}.loadVariants(t, "5m"))
	if expected := 50 - math.Log(20)/0.2; math.Abs(task.PassingLoad/expected-1) > 0.05 {
		t.Errorf("one task sustains %v/s, expected %.3g", task.PassingLoad, expected)
	}
	for _, trial := range task.Trials {
		if expected := math.Ln2 / (50 - trial.Load); trial.Load <= 40 && math.Abs(trial.Latency.P50.Seconds()/expected-1) > 0.1 {
			t.Errorf("p50 at %v/s is %v, expected %.3g s", trial.Load, trial.Latency.P50, expected)
		}
	}
}

// The estimator does not model the cause of any failure here but the first.
func TestThresholdMatchesRunsAtThatScale(t *testing.T) {
	const fixedTasks = "tasks = 4\nworkers = 1\nthreads = 20\n"
	for name, test := range map[string]struct {
		fixture
		limit bottleneck.Resource
	}{
		"scaling": {fixture{"min_tasks = 2\nmax_tasks = 40\nworkers = 1\nthreads = 5\npolicies = ['p']", "cpu = '200ms'",
			trackingPolicy + "\n[slo]\np99 = '10s'\n[[event]]\ntype = 'traffic_spike'\nat = '25m'\nfactor = 3", 1}, bottleneck.Scaling},
		"memory":      {fixture{fixedTasks + "memory = 2048\nmemory_per_worker = 500\nmemory_per_request = 150", "io = '2s'", "", 1}, bottleneck.Memory},
		"connections": {fixture{fixedTasks + "pool = 20", "db = '2s'", "[database]\nmax_connections = 30", 1}, bottleneck.Connections},
	} {
		search := searchGivenSeed(t, test.loadVariants(t, "40m"))
		if search.Bottleneck.Resource != test.limit {
			t.Errorf("passes at %v and fails at %v on %+v, expected %s", search.PassingLoad, search.FailingLoad, search.Bottleneck, test.limit)
		}
		for multiple, expected := range map[float64]bool{search.PassingLoad: true, search.FailingLoad: false} {
			run, err := evaluate.SimulateVariant(t.Context(), &test.loadVariants(t, "40m", fmt.Sprint("service.app.traffic.scale=", multiple))[0])
			if err != nil || run.Verdict.Passed() != expected {
				t.Errorf("%s at scale %v: passed = %v, error %v", name, multiple, !expected, err)
			}
		}
	}
}

// Four tasks serve 4 / 0.2 = 20 requests a second, and a spike that triples 3 a second reaches that at 2.22x.
func TestLongRunTakesAtMostFourRunsAtTheThreshold(t *testing.T) {
	variants := fixture{cpuBound.service + "\nload_balancer.health_checks = false", "cpu = '200ms'", "[[event]]\ntype = 'traffic_spike'\nat = '4h'\nfactor = 3\nduration = '20m'", 3}.loadVariants(t, "6h")
	search := searchGivenSeed(t, variants)
	if math.Abs(search.FailingLoad/2.22-1) > 0.05 {
		t.Errorf("fails at %v, expected 2.22", search.FailingLoad)
	}
	passing := search.Trials[slices.IndexFunc(search.Trials, func(trial Trial) bool { return trial.Load == search.PassingLoad })]
	if runCount := float64(search.RequestCount) / float64(passing.requestCount); runCount > 4 {
		t.Errorf("the search took %.1f runs at its threshold", runCount)
	}
	if !passing.IsComplete || search.GetFailingTrial().IsComplete {
		t.Error("expected a complete passing trial, and a failing one that is marked as stopped early")
	}
}

func TestFindBoundaryOfMonotonicProbe(t *testing.T) {
	proptest.Check(t, func(t *rapid.T) {
		drawLevel := func(name string) level { return level(rapid.IntRange(-500, 500).Draw(t, name)) }
		lastPassing := drawLevel("lastPassing")
		actual, _ := bracket{-500, 501}.findBoundary(drawLevel("start"), 1, func(l level) (bool, error) { return l <= lastPassing, nil })
		if actual != (bracket{lastPassing, lastPassing + 1}) {
			t.Fatalf("actual %v", actual)
		}
		if load := lastPassing.getLoad(); findLevel(load) != lastPassing || load != format.RoundSignificant(load, 3) || actual.failing.getLoad() > 1.0201*load {
			t.Fatalf("level %d has load %v, and the next %v", lastPassing, load, actual.failing.getLoad())
		}
	})
}

// Three tasks at 80% pass, and the two that remain after task_loss would need 120%.
func TestStressTrialsAffectOnlyTheGateThatIncludesThem(t *testing.T) {
	variants := fixture{"tasks = 3\nworkers = 1\nthreads = 5", "cpu = '20ms'", "", 120}.loadVariants(t, "5m")
	result := findCapacity(t, variants, Options{RunCount: 3, Stresses: []evaluate.Stress{evaluate.TaskLoss}})
	if len(result.ListFailed(false)) != 0 || len(result.ListFailed(true)) != 1 {
		t.Errorf("failed without stress: %v, with: %v", result.ListFailed(false), result.ListFailed(true))
	}
	variants[0].Config.Seed = evaluate.ComputeSeed(variants[0].Config.Seed, 2)
	if searches := result.Highest.Searches; len(searches) != 3 || !reflect.DeepEqual(searches[2], searchGivenSeed(t, variants)) {
		t.Error("the third of 3 searches differs from that seed's own")
	}
}

// Each load starts with the fewest tasks that stay under 80%, so their utilization rises and falls
// with the load. A spike of 1.4 times overloads tasks that are over 71% utilized. Two are at 71/s, but
// from 80/s there are three, which suffice until 107/s.
func TestLimitIsBelowLowestFailureWhenHigherLoadPasses(t *testing.T) {
	s := fixture{"min_tasks = 2\nmax_tasks = 40\nworkers = 1\nthreads = 5\npolicies = ['p']", "cpu = '20ms'",
		"[policy.p]\ntype = 'target_tracking'\nmetric = 'cpu'\ntarget = 80\n[slo]\np95 = '3s'\n[[event]]\ntype = 'traffic_spike'\nat = '1m'\nfactor = 1.4\nduration = '5m'", 40}
	for _, rate := range []float64{30, 40, 60} {
		s.rate = rate
		if actual := searchGivenSeed(t, s.loadVariants(t, "8m")).PassingLoad * rate; math.Abs(actual/(100/1.4)-1) > 0.05 {
			t.Errorf("from %v/s the limit is %.3g/s, expected 71.4/s", rate, actual)
		}
	}
}

// In each scenario passes and misses alternate over a wide band. The scan is independent of the search:
// it runs loads 3% apart, between the levels, from half of the limit.
func TestNoLoadBelowLimitFails(t *testing.T) {
	for name, s := range map[string]fixture{
		"timing of scaling": {"min_tasks = 2\nmax_tasks = 60\nworkers = 1\nthreads = 5\npolicies = ['p']", "cpu = '200ms'",
			"[policy.p]\ntype = 'target_tracking'\nmetric = 'cpu'\ntarget = 70\n[slo]\np95 = '3s'\n[[event]]\ntype = 'traffic_spike'\nat = '5m'\nramp = '15m'\nfactor = 3", 1},
		"coinciding slow queries": {"tasks = 2\nworkers = 1\nthreads = 30\npool = 5", "share = 98\ndb = '20ms'",
			"[service.app.endpoint.report]\nshare = 2\ndb = '10s'\ncv = 0", 1},
	} {
		for _, seed := range []string{"seed=1", "seed=2"} {
			variants := s.loadVariants(t, "30m", seed)
			search := searchGivenSeed(t, variants)
			var lowestFailure float64
			for load := search.PassingLoad / 2; lowestFailure == 0; load *= 1.03 {
				trial, err := simulateTrial(t.Context(), evaluate.ApplyDefaultSLOs(variants[0].Config), load)
				if err != nil {
					t.Fatal(err)
				}
				if !trial.Verdict.Passed() {
					lowestFailure = load
				}
			}
			if lowestFailure <= search.PassingLoad || lowestFailure > 2*search.PassingLoad {
				t.Errorf("%s, %s: the limit is %v, and the lowest failing load %.3g", name, seed, search.PassingLoad, lowestFailure)
			}
		}
	}
}

func TestMostUtilizedServiceIsTheBottleneck(t *testing.T) {
	s := cpuBound
	s.extraTables = "[service.jobs]\nkind = 'worker'\ntasks = 1\nworkers = 1\nthreads = 10\ntraffic.rate = 16\nendpoint.j.io = '500ms'"
	if threshold := searchGivenSeed(t, s.loadVariants(t, "10m")); threshold.Bottleneck.Service != "jobs" || math.Abs(threshold.FailingLoad/1.25-1) > 0.05 {
		t.Errorf("fails at %v on %+v, expected 1.25 on jobs", threshold.FailingLoad, threshold.Bottleneck)
	}
}

// A policy that never fires leaves one task, whatever max_tasks allows.
func TestQueueGrowsWhenPolicyNeverFires(t *testing.T) {
	s := fixture{"kind = 'worker'\nmin_tasks = 1\nmax_tasks = 20\nworkers = 1\nthreads = 10\npolicies = ['p']", "io = '500ms'", trackingPolicy + "\n[slo]\nerror_rate = 0.001", 10}
	if threshold := searchGivenSeed(t, s.loadVariants(t, "15m")); math.Abs(threshold.FailingLoad/2-1) > 0.05 {
		t.Errorf("fails at %v, expected 2", threshold.FailingLoad)
	}
}

func TestAlwaysAndNeverFailing(t *testing.T) {
	if threshold := searchGivenSeed(t, cpuBound.loadVariants(t, "5m", "slo.p50='1ms'")); !threshold.AlwaysFails() || threshold.ComputeMonthsLeft(0.08) != 0 || measureTask(t, cpuBound.loadVariants(t, "5m", "slo.p50='1ms'")).PassingLoad != 0 {
		t.Errorf("with an SLO below the unloaded latency: fails at %v", threshold.FailingLoad)
	}
	for _, rate := range []float64{0, 0.01} {
		if threshold := searchGivenSeed(t, fixture{cpuBound.service, cpuBound.endpoint, "", rate}.loadVariants(t, "5m")); !threshold.NeverFails() || threshold.PassingLoad != maxMultiple {
			t.Errorf("rate %v: passes at %v, fails at %v", rate, threshold.PassingLoad, threshold.FailingLoad)
		}
	}
}

func TestMonthsLeft(t *testing.T) {
	threshold := Threshold{PassingLoad: 1.21, FailingLoad: 1.3}
	if actual := threshold.ComputeMonthsLeft(0.1); math.Abs(actual-2) > 1e-9 {
		t.Errorf("1.1 x 1.1 = 1.21, but actual %v months", actual)
	}
}

func TestFindIsCancellable(t *testing.T) {
	variants := cpuBound.loadVariants(t, "5m")
	for _, stage := range []string{"first run", "search"} {
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		variants[0].Config.Observe = func(*sim.Result) bool {
			if stage == "first run" {
				cancel()
			}
			return true
		}
		if _, err := Find(ctx, variants, Options{Progress: func(int, int) { cancel() }}); !errors.Is(err, context.Canceled) {
			t.Errorf("after an interrupt in the %s: %v", stage, err)
		}
	}
}
