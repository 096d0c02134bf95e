package policy

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/ecssim/ecssim/metrics"
)

func chooseRandom[T any](r *rand.Rand, values ...T) T { return values[r.IntN(len(values))] }

func generatePolicy(r *rand.Rand) Policy {
	name := chooseRandom(r, metrics.CPU, metrics.BusyThreads, metrics.BacklogPerTask)
	cooldown := chooseRandom(r, 0, 45*time.Second, 5*time.Minute)
	switch r.IntN(6) {
	case 0:
		return newScheduledPolicy(fmt.Sprintf("rate(%d minutes)", 1+r.IntN(40)), new(r.IntN(12)), chooseRandom(r, nil, new(12+r.IntN(20))))
	case 1:
		return Policy{Predictive: &Predictive{Forecast: []int{r.IntN(40), r.IntN(40)}, IncreaseMaxCapacity: chooseRandom(r, true, false)}}
	case 2, 3:
		return Policy{TargetTracking: &TargetTracking{
			Metric: Metric{Name: name}, Target: 20 + 60*r.Float64(), ScaleOutCooldown: cooldown, ScaleInCooldown: cooldown,
		}}
	}
	return Policy{Step: &Step{
		Metric: Metric{Name: name}, Cooldown: cooldown, OnOK: r.IntN(4) == 0,
		Period: chooseRandom(r, 10*time.Second, time.Minute, 5*time.Minute), EvaluationPeriods: 1 + r.IntN(3), DatapointsToAlarm: r.IntN(2),
		TreatMissingData: chooseRandom(r, metrics.Missing, metrics.Ignore, metrics.Breaching, metrics.NotBreaching),
		Steps:            []Adjustment{newStepAbove(60, chooseRandom(r, Change, Percent, Exact), r.IntN(30)), newStepBelow(30, chooseRandom(r, Change, Percent), -r.IntN(30))},
	}}
}

func generateService(seed uint64) fakeService {
	r := rand.New(rand.NewPCG(seed, 0))
	c := fakeService{Min: r.IntN(3), Max: 12 + r.IntN(20), Desired: 2 + r.IntN(10), Seed: seed, startupSeconds: r.IntN(200), durationSeconds: 2 * secondsPerHour}
	for i := range 1 + r.IntN(4) {
		p := generatePolicy(r)
		p.Name = fmt.Sprint("policy", i)
		c.Policies = append(c.Policies, p)
	}
	var load []float64
	for len(load) < 120 {
		load = append(load, slices.Repeat([]float64{chooseRandom(r, 0, math.NaN(), 20*r.Float64(), 100*r.Float64())}, 1+r.IntN(25))...)
	}
	c.signal = newMinuteSignal(load...)
	return c
}

func TestRandomPoliciesSatisfyInvariants(t *testing.T) {
	for seed := range uint64(500) {
		c := generateService(seed)
		c.afterTick = func(now int, s *Scaler) {
			if low, high := s.GetBounds(); s.Desired() < low || s.Desired() > high {
				t.Fatalf("seed %d, %d s: %d tasks, outside %d to %d", seed, now, s.Desired(), low, high)
			}
		}
		c.Start = monday
		o, desired := c.runScaler(t), must(NewScaler(c.Config)).Desired()
		for _, d := range o.allDecisions {
			if d.From != desired || d.To == d.From || d.Reason == "" || d.FirstBreach > d.At {
				t.Fatalf("seed %d: %+v follows a count of %d", seed, d, desired)
			}
			desired = d.To
		}
		from := 0
		for _, h := range o.Holds() {
			if h.From < from || h.To <= h.From || h.Cause == "" || (h.BlockingPolicy != "") != (h.Cause == Vetoed) {
				t.Fatalf("seed %d: %+v", seed, h)
			}
			from = h.From
		}
		if repeated := c.runScaler(t); !slices.Equal(o.allDecisions, repeated.allDecisions) || !slices.Equal(o.Holds(), repeated.Holds()) {
			t.Fatalf("seed %d: a second run differs", seed)
		}
	}
}

func TestTrackingConvergesToRequiredCount(t *testing.T) {
	for seed := range uint64(50) {
		r := rand.New(rand.NewPCG(seed, 0))
		load, target := 50+1000*r.Float64(), 20+60*r.Float64()
		c := fakeService{Config: newConfig(1+r.IntN(30), Policy{TargetTracking: NewTargetTracking(metrics.CPU, target)}), durationSeconds: 12 * secondsPerHour}
		tasks := float64(c.Desired)
		c.Seed = seed
		c.afterTick = func(_ int, s *Scaler) { tasks = float64(s.Desired()) }
		c.signal = func(Metric, int) float64 { return min(100, load/tasks) }
		c.runScaler(t)
		if canScaleIn := load/tasks < 0.9*target && load/(tasks-1) <= target; load/tasks > target || canScaleIn {
			t.Errorf("seed %d: %v tasks for a load of %v at target %v", seed, tasks, load, target)
		}
	}
}

// newIdleDayRunner returns a function that runs one more day of an idle service, whose
// low alarm fires without effect.
func newIdleDayRunner(p Policy) func() {
	s := must(NewScaler(Config{Min: 2, Max: 10, Desired: 2, Policies: []Policy{p}, Start: monday}))
	series, start := s.Feeds()[0].Series, 0
	b := metrics.Single(5)
	b.Latency = new(metrics.Histogram)
	b.Latency.Record(5 * time.Second)
	return func() {
		for range 24 * 60 {
			for second := range 60 {
				s.Tick(start+second, State{Running: 2})
			}
			series.Publish(start, b)
			start += 60
		}
	}
}

func listIdlePolicies() []Policy {
	p95 := newTrackingPolicy(metrics.Latency, 50)
	p95.TargetTracking.Metric.Statistic = "p95"
	return []Policy{
		newTrackingPolicy(metrics.CPU, 50), p95, newStepPolicy(0, newStepAbove(70, Change, 1), newStepBelow(30, Change, -1)),
		{Name: "predictive", Predictive: NewPredictive(metrics.CPU, 50)},
	}
}

func TestIdleTickDoesNotAllocate(t *testing.T) {
	for _, p := range listIdlePolicies()[:3] {
		if n := testing.AllocsPerRun(2, newIdleDayRunner(p)); n > 0 {
			t.Errorf("%s: %v allocations a day", p.Name, n)
		}
	}
}

func BenchmarkDay(b *testing.B) {
	for _, p := range listIdlePolicies() {
		b.Run(p.Name, func(b *testing.B) {
			for runDay := newIdleDayRunner(p); b.Loop(); {
				runDay()
			}
		})
	}
}
