package policy

import (
	"cmp"
	"math"
	"slices"
	"testing"
	"time"

	"github.com/ecssim/ecssim/metrics"
)

var monday = time.Date(2027, 1, 4, 0, 0, 0, 0, time.UTC)

// signal returns a metric's value for the bucket that starts at a second. NaN is
// missing.
type signal func(m Metric, start int) float64

// newMinuteSignal returns a signal with one value per minute, which repeats the last value.
func newMinuteSignal(values ...float64) signal {
	return func(_ Metric, start int) float64 { return values[min(start/60, len(values)-1)] }
}

// fakeService is a fake ECS service. Tasks start after a delay and stop at once.
type fakeService struct {
	Config
	signal          signal
	durationSeconds int // seconds
	startupSeconds  int
	deploying       func(now int) bool
	afterTick       func(now int, s *Scaler)
}

type runResult struct {
	*Scaler
	allDecisions []Decision
}

type fatalReporter interface{ Fatal(args ...any) }

func (c fakeService) runScaler(t fatalReporter) runResult {
	c.Max, c.Start = cmp.Or(c.Max, 1000), cmp.Or(c.Start, monday)
	s, err := NewScaler(c.Config)
	if err != nil {
		t.Fatal(err)
	}
	o := runResult{Scaler: s}
	ready := make([]int, s.Desired()) // the second at which each task is running
	for now := range c.durationSeconds {
		for _, f := range s.Feeds() {
			if length := ceilToSeconds(f.Metric.Resolution); now > 0 && now%length == 0 {
				if v := c.signal(f.Metric, now-length); !math.IsNaN(v) {
					f.Series.Publish(now-length, metrics.Single(v))
				}
			}
		}
		running, _ := slices.BinarySearch(ready, now+1)
		o.allDecisions = append(o.allDecisions, s.Tick(now, State{Running: running, Deploying: c.deploying != nil && c.deploying(now)})...)
		for len(ready) < s.Desired() {
			ready = append(ready, now+c.startupSeconds)
		}
		ready = ready[:s.Desired()]
		if c.afterTick != nil {
			c.afterTick(now, s)
		}
	}
	return o
}

// expectedDecision is an expected decision: its second and the new desired count.
type expectedDecision struct{ second, to int }

func (o runResult) expectDecisions(t *testing.T, expected ...expectedDecision) {
	t.Helper()
	var actual []expectedDecision
	for _, d := range o.allDecisions {
		actual = append(actual, expectedDecision{d.At, d.To})
		t.Log(d.Reason)
	}
	if !slices.Equal(actual, expected) {
		t.Fatalf("decisions %v, expected %v", actual, expected)
	}
}

func (o runResult) expectHold(t *testing.T, cause Cause) Hold {
	t.Helper()
	for _, h := range o.Holds() {
		if h.Cause == cause {
			t.Log(h.Reason)
			return h
		}
	}
	t.Fatalf("no hold for %s in %+v", cause, o.Holds())
	return Hold{}
}

// setAlarmSecondsToZero sets both of a policy's alarms to be evaluated at second 0.
func setAlarmSecondsToZero(p Policy) Policy {
	p.HighAlarmSecond, p.LowAlarmSecond = new(0), new(0)
	return p
}

func newTrackingPolicy(name metrics.Name, target float64) Policy {
	return setAlarmSecondsToZero(Policy{Name: string(name), TargetTracking: NewTargetTracking(name, target)})
}

// newStepPolicy returns a step policy on CPU whose buckets are visible as soon as they end.
func newStepPolicy(cooldown time.Duration, steps ...Adjustment) Policy {
	s := &Step{Metric: Metric{Name: metrics.CPU, Lag: time.Minute}, Steps: steps, Cooldown: cooldown}
	return setAlarmSecondsToZero(Policy{Name: "steps", Step: s})
}

func newStepAbove(bound float64, kind Kind, amount int) Adjustment {
	return Adjustment{Above: &bound, Kind: kind, Amount: amount}
}

func newStepBelow(bound float64, kind Kind, amount int) Adjustment {
	return Adjustment{Below: &bound, Kind: kind, Amount: amount}
}

func newConfig(desired int, policies ...Policy) Config {
	return Config{Desired: desired, Policies: policies}
}
