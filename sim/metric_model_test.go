package sim_test

import (
	"fmt"
	"math"
	"testing"
	"time"

	"gonum.org/v1/gonum/stat"

	"github.com/ecssim/ecssim/metrics"
	"github.com/ecssim/ecssim/policy"
	"github.com/ecssim/ecssim/sim"
)

// newMetricConfig returns 8 tasks at the given utilization of their pools, with a
// policy that reads the metric and never acts. Each task can serve 3 / 0.11 s.
func newMetricConfig(kind sim.Kind, name metrics.Name, utilization float64) sim.Config {
	cfg := newConfig(8*time.Minute, utilization*8*3/0.11, newCPUStep(5*ms), newDBStep(100*ms), newCPUStep(10*ms))
	s := &cfg.Services[0]
	setTaskCount(s, 8)
	s.Kind, s.Threads, s.Pool, s.IdleCPU, s.Backlog = kind, 5, 3, 5, 100
	s.Memory.PerWorker, s.Endpoints[0].Memory = 200, 100
	s.Policies = []policy.Policy{{Name: "p", Step: policy.NewStep(name, policy.Adjustment{Above: new(1e12), Amount: 1})}}
	return cfg
}

// Every consumer of the metric model is compared with the engine's own buckets.
// A metric without a model panics here.
func TestEveryMetricMatchesTheEngine(t *testing.T) {
	t.Parallel()
	estimator := &sim.FluidEstimator{CapacitySampleSize: 40_000, LoadSampleSize: 40_000}
	for _, info := range metrics.ListMetrics() {
		for kind, hasMetric := range map[sim.Kind]bool{sim.Web: info.Web, sim.Worker: info.Worker} {
			for _, utilization := range []float64{0.6, 1.5} {
				if !hasMetric {
					continue
				}
				t.Run(fmt.Sprint(info.Name, " ", kind, " ", utilization), func(t *testing.T) {
					cfg := newMetricConfig(kind, info.Name, utilization)
					s, result := &cfg.Services[0], mustRun(t, cfg).Services[0]
					const warmUpMinutes = 2
					expected := stat.Mean(result.Published[0].Averages[warmUpMinutes:], nil)
					// Queues are the most sensitive to sampling and to the estimator's 25 load levels.
					// Under 0.1 requests or seconds they count as empty.
					tolerance := 0.1*expected + 0.1
					if info.Name == metrics.Latency {
						tolerance = 0.1 * expected
					}

					estimate, err := estimator.EstimateRun(t.Context(), cfg)
					if err != nil {
						t.Fatal(err)
					}
					buckets := estimate.Services[0].Published[0].Averages
					assertNear(t, "fluid estimate", stat.Mean(buckets[warmUpMinutes:], nil), expected, tolerance)

					var minuteValues []float64
					for _, m := range result.Minutes[warmUpMinutes:] {
						minuteValues = append(minuteValues, s.ComputeMinuteMetric(info.Name, info.Statistic, time.Minute, &m, 8))
					}
					// Minutes average every second; ECS's 144 samples of memory have a standard error of 3%.
					minuteTolerance := 0.01 * expected
					if info.Name == metrics.Memory {
						minuteTolerance = 3 * 0.03 * expected
					}
					if info.Name == metrics.QueueTime { // from one sample a second of the backlog, whose variance is at least its mean
						rate := cfg.ComputeRate(0, 0)
						minuteTolerance += 3 * math.Sqrt(expected*rate/float64(60*len(minuteValues))) / rate
					}
					assertNear(t, "ComputeMinuteMetric", stat.Mean(minuteValues, nil), expected, minuteTolerance)

					if lower, upper := s.ComputeMetricRange(info.Name); expected < lower || expected > upper {
						t.Errorf("value %v is outside ComputeMetricRange %v to %v", expected, lower, upper)
					}
					// The steady-state model ignores contention, and only classifies queues.
					if value := s.EstimateMetric(info.Name, cfg.ComputeMeanWork(s), cfg.ComputeRate(0, 0), 8); value != 0 && value != math.MaxFloat64 {
						assertNear(t, "EstimateMetric", value, expected, 0.2*expected)
					} else if (value > 0) != (utilization > 1) {
						t.Errorf("EstimateMetric = %v at utilization %v", value, utilization)
					}
				})
			}
		}
	}
}

// With unlimited threads, the engine's mean latency is the mean work.
func TestSlowedWorkMatchesTheEngine(t *testing.T) {
	for _, cv := range []float64{0, 0.5, 1} {
		for _, failOnTimeout := range []bool{false, true} {
			cfg := newConfig(10*time.Minute, 50, newDBStep(10*ms), sim.Step{Kind: sim.Call, Dependency: "api", Times: 3}, newIOStep(50*ms))
			cfg.Dependencies = []sim.Dependency{{Name: "api", Latency: 30 * ms, Timeout: 100 * ms, FailOnTimeout: failOnTimeout}}
			cfg.Events = []sim.Event{{Type: sim.SlowDatabase, Factor: 2}, {Type: sim.SlowDependency, Dependency: "api", Factor: 4}}
			s := &cfg.Services[0]
			s.Endpoints[0].CV = cv
			work := cfg.ComputeSlowedWork(s, cfg.ComputeSlowdown(func(e *sim.Event) float64 { return e.Factor }))
			expected := mustRun(t, cfg).Services[0].Latency.Mean.Seconds()
			assertNear(t, fmt.Sprintf("Total with cv %v, FailOnTimeout %v", cv, failOnTimeout), work.Total, expected, 0.015*expected)
		}
	}
}

func TestFindBottleneck(t *testing.T) {
	s := &sim.Service{CPU: 4096, GVL: true, Workers: 2, Threads: 5, Pool: 2}
	for _, c := range []struct {
		work             sim.Work
		expectedRate     float64
		expectedResource sim.TaskResource
	}{
		{sim.Work{CPU: 0.1, Total: 0.1}, 20, sim.TaskCPU},
		{sim.Work{CPU: 0.1, Total: 0.5}, 20, sim.TaskCPU},
		{sim.Work{CPU: 0.1, Total: 1}, 10, sim.TaskThreads},
		{sim.Work{CPU: 0.1, Total: 1, Connection: 0.8}, 5, sim.TaskPool},
	} {
		if rate, resource := s.FindBottleneck(c.work); math.Abs(rate-c.expectedRate) > 1e-9 || resource != c.expectedResource {
			t.Errorf("%+v: rate %v, resource %v", c, rate, resource)
		}
	}
}

func TestEstimateMetricIsFinite(t *testing.T) {
	cfg := newConfig(time.Minute, 1, newCPUStep(10*ms))
	s := &cfg.Services[0]
	for _, info := range metrics.ListMetrics() {
		if value := s.EstimateMetric(info.Name, cfg.ComputeMeanWork(s), math.MaxFloat64/2, 1); math.IsInf(value, 0) || math.IsNaN(value) {
			t.Errorf("%s is %v under overload", info.Name, value)
		}
	}
}
