package sim_test

import (
	"context"
	"math"
	"testing"
	"time"

	"github.com/ecssim/ecssim/sim"
)

const ms = time.Millisecond

// newConfig returns one fixed task with ample resources, for a test to modify.
func newConfig(duration time.Duration, rate float64, steps ...sim.Step) sim.Config {
	return sim.Config{Duration: duration, Seed: 1, Start: time.Date(2027, 1, 4, 0, 0, 0, 0, time.UTC),
		Services: []sim.Service{{
			Name: "app", Kind: sim.Web, CPU: 1024, Memory: sim.Memory{Limit: 2048},
			MinTasks: 1, MaxTasks: 1, Tasks: 1,
			Workers: 1, Threads: 64, Pool: 64, CheckoutTimeout: 5 * time.Second, GVL: true, Backlog: 1024,
			StartTime: 30 * time.Second, BootTime: 20 * time.Second, RunningLag: 6 * time.Second,
			StopTimeout: 25 * time.Second, MinimumHealthyPercent: 100, MaximumPercent: 200,
			LoadBalancer: sim.LoadBalancer{IdleTimeout: time.Minute, DeregistrationDelay: 30 * time.Second,
				HealthCheckInterval: 30 * time.Second, HealthCheckTimeout: 5 * time.Second,
				HealthyThreshold: 5, UnhealthyThreshold: 2},
			Traffic:   sim.Traffic{Points: []sim.Point{{Rate: rate}}, Scale: 1},
			Endpoints: []sim.Endpoint{{Name: "page", Share: 1, CV: 1, Steps: steps}},
		}}}
}

func setTaskCount(s *sim.Service, tasks int) { s.MinTasks, s.MaxTasks, s.Tasks = tasks, tasks, tasks }

// setArrivals sends requests of constant duration at the given times.
func setArrivals(s *sim.Service, times ...time.Duration) {
	s.Traffic = sim.Traffic{Scale: 1}
	for _, at := range times {
		s.Traffic.Arrivals = append(s.Traffic.Arrivals, sim.Arrival{At: at})
	}
	s.Endpoints[0].CV = 0
}

func newCPUStep(d time.Duration) sim.Step { return sim.Step{Kind: sim.CPU, Mean: d} }
func newDBStep(d time.Duration) sim.Step  { return sim.Step{Kind: sim.DB, Mean: d} }
func newIOStep(d time.Duration) sim.Step  { return sim.Step{Kind: sim.IO, Mean: d} }

type testReporter interface {
	Helper()
	Fatal(args ...any)
}

func mustRun(t testReporter, cfg sim.Config) sim.Result {
	t.Helper()
	r, err := sim.Run(context.Background(), cfg)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func assertNear(t *testing.T, label string, actual, expected, tolerance float64) {
	t.Helper()
	if !(math.Abs(actual-expected) <= tolerance) {
		t.Errorf("%s = %.6g, expected %.6g ± %.2g", label, actual, expected, tolerance)
	}
}

func toMilliseconds(d time.Duration) float64 { return float64(d) / float64(ms) }
