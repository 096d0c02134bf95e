package sim_test

import (
	"testing"
	"time"

	"github.com/ecssim/ecssim/sim"
)

// Two requests of 150 ms arrive together. The first is preempted after one time slice of
// 95 to 105 ms, and so is the second; then each finishes in its second slice.
func TestLongCPUStepsArePreempted(t *testing.T) {
	cfg := newConfig(time.Minute, 0, newCPUStep(150*ms))
	setArrivals(&cfg.Services[0], 0, 0)
	latency := mustRun(t, cfg).Services[0].Latency
	assertNear(t, "ms of the second request", toMilliseconds(latency.Max), 300, 1e-4)
	assertNear(t, "ms of the first request", toMilliseconds(2*latency.Mean-latency.Max), 150+100, 5)
}

// A quarter of a vCPU is 25 ms of CPU in each period of 100 ms.
func TestCPUQuota(t *testing.T) {
	for _, c := range []struct {
		name             string
		units, workers   int
		cpu              time.Duration
		arrivals         []time.Duration
		expectedMaxMilli float64
	}{
		{"within the quota", 256, 1, 20 * ms, []time.Duration{0}, 20},
		{"throttled twice", 256, 1, 60 * ms, []time.Duration{0}, 210},
		{"across the end of a period", 256, 1, 30 * ms, []time.Duration{90 * ms}, 30},
		{"an idle period saves no quota", 256, 1, 30 * ms, []time.Duration{time.Second}, 105},
		{"requests share the quota", 256, 1, 20 * ms, []time.Duration{0, 50 * ms}, 65},
		{"workers share the quota", 256, 2, 20 * ms, []time.Duration{0, 0}, 115},
		{"two cores use 150 ms in 75 ms", 1536, 2, 80 * ms, []time.Duration{0, 0}, 105},
		{"one worker cannot exceed 1.5 vCPUs", 1536, 1, 90 * ms, []time.Duration{0, 0}, 180},
	} {
		cfg := newConfig(time.Minute, 0, newCPUStep(c.cpu))
		s := &cfg.Services[0]
		s.CPU, s.Workers = c.units, c.workers
		setArrivals(s, c.arrivals...)
		assertNear(t, c.name, toMilliseconds(mustRun(t, cfg).Services[0].Latency.Max), c.expectedMaxMilli, 1e-4)
	}
}

func TestCPUQuotaLimitsThroughput(t *testing.T) {
	cfg := newConfig(10*time.Minute, 30, newCPUStep(10*ms))
	s := &cfg.Services[0]
	s.CPU, s.Workers, s.Kind, s.Endpoints[0].CV = 256, 2, sim.Worker, 0
	result := mustRun(t, cfg).Services[0]
	assertNear(t, "jobs per second", float64(result.OK)/600, 0.25/0.010, 0.1)
	assertNear(t, "CPU percent", result.CPU.Mean, 100, 0.5)
}

// The engine's mean over the phases of the period is the reference for the closed form, which
// treats the last period as continuous and so may differ by a tenth of a period.
func TestRunningTimeMatchesTheEngine(t *testing.T) {
	cfg := newConfig(5*time.Minute, 0, newCPUStep(90*ms))
	s := &cfg.Services[0]
	s.CPU = 256
	var arrivals []time.Duration
	for i := range 100 {
		arrivals = append(arrivals, time.Duration(i)*(time.Second+ms))
	}
	setArrivals(s, arrivals...)
	assertNear(t, "seconds", s.ComputeRunningTime(0.090), mustRun(t, cfg).Services[0].Latency.Mean.Seconds(), 0.010)
}

// Two requests of 10 ms of CPU, 5 ms of query and 10 ms of CPU arrive together. A hand-over
// before the first one's query lets the second run in between.
func TestHandOversQueueBehindOtherThreads(t *testing.T) {
	for _, c := range []struct {
		name                      string
		counts                    sim.HandOverCounts
		expectedMean, expectedMax float64 // ms
	}{
		{"none: each query overlaps the other's CPU", sim.HandOverCounts{}, 35, 40},
		{"at checkout: both queries start at 20 ms", sim.HandOverCounts{AtCheckout: 1}, 40, 45},
		{"before the response: the first waits for the second's CPU", sim.HandOverCounts{BeforeResponse: 1}, 40, 40},
	} {
		cfg := newConfig(time.Minute, 0, newCPUStep(10*ms), newDBStep(5*ms), newCPUStep(10*ms))
		s := &cfg.Services[0]
		s.HandOverCounts, s.Endpoints[0].HandOvers = c.counts, true
		setArrivals(s, 0, ms/1000)
		latency := mustRun(t, cfg).Services[0].Latency
		assertNear(t, c.name+", mean", toMilliseconds(latency.Mean), c.expectedMean, 0.01)
		assertNear(t, c.name+", max", toMilliseconds(latency.Max), c.expectedMax, 0.01)
	}
}

// newWarmupConfig returns a task that is killed at 60 s. Its replacement serves from 110 s.
func newWarmupConfig(rate float64) sim.Config {
	cfg := newConfig(10*time.Minute, rate, newCPUStep(10*ms), newIOStep(100*ms))
	cfg.Services[0].WarmupDuration, cfg.Services[0].WarmupFactor = 100*time.Second, 5
	cfg.Events = []sim.Event{{Type: sim.KillTasks, At: time.Minute, Tasks: 1}}
	return cfg
}

func TestWarmupSlowsCPUStepsOfNewTasks(t *testing.T) {
	for second, expectedFactor := range map[float64]float64{0.5: 1, 110.5: 4.98, 160.5: 2.98, 210.5: 1} {
		cfg := newWarmupConfig(0)
		setArrivals(&cfg.Services[0], time.Duration(second*float64(time.Second)))
		assertNear(t, "latency in ms", toMilliseconds(mustRun(t, cfg).Services[0].Latency.Max), 100+10*expectedFactor, 1e-4)
	}
}

// At 30 requests a second, a task that takes over 33 ms of CPU for each is overloaded.
func TestEstimatorSeesWarmup(t *testing.T) {
	for factor, isOverloaded := range map[float64]bool{1: false, 2: false, 8: true} {
		cfg := newWarmupConfig(30)
		s := &cfg.Services[0]
		cfg.Events[0] = sim.Event{Type: sim.Deploy}
		s.WarmupDuration, s.WarmupFactor = 5*time.Minute, factor
		s.SLO = &sim.SLO{ErrorRate: 0.001, P95: 2 * time.Second, Window: 5 * time.Minute}
		estimate, err := (&sim.FluidEstimator{CapacitySampleSize: 2000, LoadSampleSize: 2000}).EstimateRun(t.Context(), cfg)
		if err != nil {
			t.Fatal(err)
		}
		result := mustRun(t, cfg)
		if burnRate := estimate.Services[0].SLOBurnRate; burnRate > 1 != isOverloaded || result.MeetsSLO() == isOverloaded {
			t.Errorf("WarmupFactor=%v: SLOBurnRate=%v, MeetsSLO=%v", factor, burnRate, result.MeetsSLO())
		}
	}
}
