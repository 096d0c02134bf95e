package sim_test

import (
	"testing"
	"time"

	"github.com/ecssim/ecssim/metrics"
	"github.com/ecssim/ecssim/policy"
	"github.com/ecssim/ecssim/sim"
)

func mustEstimate(t *testing.T, cfg sim.Config) sim.Estimate {
	t.Helper()
	s, err := (&sim.FluidEstimator{CapacitySampleSize: 5000, LoadSampleSize: 5000}).EstimateRun(t.Context(), cfg)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func TestEstimatedCostMatchesTheEngine(t *testing.T) {
	for name, target := range map[metrics.Name]float64{metrics.CPU: 50, metrics.RequestsPerTarget: 300} {
		for seed := range uint64(3) {
			cfg := newConfig(time.Hour, 0, newCPUStep(50*ms), newDBStep(40*ms), newCPUStep(50*ms))
			cfg.Seed = seed
			cfg.Events = []sim.Event{{Type: sim.Deploy, At: 30 * time.Minute}, {Type: sim.KillTasks, At: 45 * time.Minute, Tasks: 1}}
			s := &cfg.Services[0]
			s.MinTasks, s.Tasks, s.MaxTasks, s.Price.VCPUHour = 2, 2, 20, 1
			s.Traffic.Points = []sim.Point{{Rate: 8}, {At: 25 * time.Minute, Rate: 30}, {At: 35 * time.Minute, Rate: 8}}
			s.Policies = []policy.Policy{{Name: "p", TargetTracking: policy.NewTargetTracking(name, target)}}
			expected := mustRun(t, cfg).Cost
			assertNear(t, "cost on "+string(name), mustEstimate(t, cfg).Cost, expected, 0.01*expected)
		}
	}
}

func TestBurnRateMatchesQueueingTheory(t *testing.T) {
	estimateBurnRate := func(rate float64, p99 time.Duration, database sim.Database) (float64, float64) {
		cfg := newConfig(10*time.Minute, rate, newCPUStep(10*ms), newDBStep(10*ms))
		cfg.Database, cfg.Services[0].SLO = database, &sim.SLO{ErrorRate: 0.001, P99: p99, Window: 5 * time.Minute}
		s := mustEstimate(t, cfg).Services[0]
		return s.MeasureSLOBurnRate(), s.PeakUtilization
	}
	halfLoad, load := estimateBurnRate(50, time.Second, sim.Database{})
	assertNear(t, "burn rate at half load", halfLoad, 0, 0)
	assertNear(t, "load", load, 0.5, 0.02)

	// Two exponential steps of 10 ms pass 20 ms with probability 3/e², which is 41 times 1%.
	belowServiceTime, _ := estimateBurnRate(2, 20*ms, sim.Database{})
	assertNear(t, "burn rate with a limit below the service time", belowServiceTime, 41, 4)

	overloaded, _ := estimateBurnRate(120, time.Second, sim.Database{})
	databaseBound, _ := estimateBurnRate(50, time.Second, sim.Database{VCPUs: 0.2, CPUShare: 0.5}) // it needs 0.25
	if overloaded < 50 || databaseBound < 50 {
		t.Errorf("burn rate is %v with the CPU overloaded and %v with the database overloaded, where nearly every request is late", overloaded, databaseBound)
	}
}

// One task serves 100 requests a second. 120 leave a wait of 0.2 s more each second, and 90 leave none.
func TestMeanEstimateFollowsUtilizationLaw(t *testing.T) {
	for _, rate := range []float64{90, 120} {
		cfg := newConfig(5*time.Minute, rate, newCPUStep(10*ms), newDBStep(10*ms))
		cfg.Services[0].SLO = &sim.SLO{ErrorRate: 0.001, P99: time.Second, Window: 5 * time.Minute}
		estimate, err := (&sim.FluidEstimator{CapacitySampleSize: 5000, LoadSampleSize: 5000}).EstimateMeanRun(t.Context(), cfg)
		if err != nil {
			t.Fatal(err)
		}
		assertNear(t, "utilization", estimate.Services[0].PeakUtilization, rate/100, 0.02)
		if burnRate := estimate.Services[0].SLOBurnRate; burnRate > 1 != (rate > 100) {
			t.Errorf("burn rate at %v requests a second is %v", rate, burnRate)
		}
	}
}
