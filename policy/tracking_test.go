package policy

import (
	"testing"
	"time"

	"github.com/ecssim/ecssim/metrics"
)

// With alarms on the minute, the high alarm can first fire at 300 s and the low
// one at 1020 s.

func TestTrackingArithmetic(t *testing.T) {
	for _, c := range []struct {
		name          string
		target, value float64
		running       int
		expected      []expectedDecision
	}{
		{"AWS's queue example", 100, 150, 10, []expectedDecision{{300, 15}}},
		{"rounds up", 50, 75, 3, []expectedDecision{{300, 5}}},
		{"an exact ratio gains no task", 10, 11, 50, []expectedDecision{{300, 55}}},
		{"on the target", 50, 50, 10, nil},
		{"just over the target", 50, 50.01, 10, []expectedDecision{{300, 11}}},
		{"on the low threshold", 50, 45, 10, nil},
		{"just under the low threshold", 50, 44.99, 10, []expectedDecision{{1020, 9}}},
		{"excess of half a task", 50, 37.5, 2, nil},
		{"a small fleet loses one", 50, 1, 19, []expectedDecision{{1020, 18}}},
		{"a large fleet loses a tenth", 50, 1, 100, []expectedDecision{{1020, 90}}},
		{"the last task stays while there is load", 50, 0.1, 1, nil},
		{"the last task is removed on zero values", 50, 0, 1, []expectedDecision{{1020, 0}}},
	} {
		t.Run(c.name, func(t *testing.T) {
			p := newTrackingPolicy(metrics.BacklogPerTask, c.target)
			p.TargetTracking.ScaleOutCooldown = time.Hour
			fakeService{Config: newConfig(c.running, p), signal: newMinuteSignal(c.value), durationSeconds: 1021}.runScaler(t).expectDecisions(t, c.expected...)
		})
	}
}

func TestReadingOnTheTargetDoesNotBreach(t *testing.T) {
	fakeService{Config: newConfig(10, newTrackingPolicy(metrics.CPU, 50)), signal: newMinuteSignal(50, 80), durationSeconds: 361}.runScaler(t).expectDecisions(t, expectedDecision{360, 16})
}

func TestSaturatedCPUScalesOutOncePerCooldown(t *testing.T) {
	fakeService{Max: 30, Desired: 10, Policies: []Policy{newTrackingPolicy(metrics.CPU, 80)}, signal: newMinuteSignal(100), durationSeconds: 2400}.runScaler(t).
		expectDecisions(t, expectedDecision{300, 13}, expectedDecision{660, 17}, expectedDecision{1020, 22}, expectedDecision{1380, 28}, expectedDecision{1740, 30})
}

func TestScaleOutValue(t *testing.T) {
	for reading, expected := range map[DatapointReducer]int{"": 16, Newest: 14, Largest: 20} {
		c := fakeService{Config: newConfig(10, newTrackingPolicy(metrics.CPU, 50)), signal: newMinuteSignal(70, 100, 70), durationSeconds: 301}
		c.Settings.ScaleOutValue = reading
		c.runScaler(t).expectDecisions(t, expectedDecision{300, expected})
	}
}

func TestFromZeroOneBucketStartsOneTask(t *testing.T) {
	p := newTrackingPolicy(metrics.BacklogPerTask, 100)
	fakeService{Config: newConfig(0, p), signal: newMinuteSignal(0, 0, 5), durationSeconds: 900}.runScaler(t).expectDecisions(t, expectedDecision{300, 1})
	fakeService{Config: newConfig(0, p), signal: newMinuteSignal(0, 0, 500), durationSeconds: 600}.runScaler(t).expectDecisions(t, expectedDecision{300, 1}, expectedDecision{420, 5})
}

func TestHighResolution(t *testing.T) {
	p := newTrackingPolicy(metrics.CPU, 50)
	p.TargetTracking.Metric.Resolution = 20 * time.Second
	// AWS measured 86 s from load to decision.
	fakeService{Config: newConfig(10, p), signal: newMinuteSignal(100), durationSeconds: 200}.runScaler(t).expectDecisions(t, expectedDecision{80, 20})
	fakeService{Config: newConfig(10, p), signal: newMinuteSignal(10), durationSeconds: 700}.runScaler(t).expectDecisions(t, expectedDecision{620, 9})
}

func TestHoldCauses(t *testing.T) {
	deploy := func(now int) bool { return now < 1100 }
	for _, c := range []struct {
		name      string
		cpu       float64
		settings  Settings
		deploying func(int) bool
		hold      Cause
		expected  []expectedDecision
	}{
		{"suspended scale-out", 100, Settings{SuspendScaleOut: true}, nil, Suspended, nil},
		{"suspended scale-in", 1, Settings{SuspendScaleIn: true}, nil, Suspended, nil},
		{"a deploy blocks scale-in", 1, Settings{}, deploy, Deploying, []expectedDecision{{1140, 9}}},
		{"a deploy allows scale-out", 100, Settings{}, deploy, AtMaximum, []expectedDecision{{300, 20}}},
		{"an external controller is exempt", 1, Settings{ScaleInDuringDeploys: true}, deploy, InCooldown, []expectedDecision{{1020, 9}}},
		{"the minimum", 1, Settings{ScaleInFraction: 1}, nil, AtMinimum, []expectedDecision{{1020, 2}}},
	} {
		t.Run(c.name, func(t *testing.T) {
			config := Config{Min: 2, Max: 20, Desired: 10, Policies: []Policy{newTrackingPolicy(metrics.CPU, 50)}, Settings: c.settings}
			o := fakeService{Config: config, signal: newMinuteSignal(c.cpu), deploying: c.deploying, durationSeconds: 1200}.runScaler(t)
			o.expectDecisions(t, c.expected...)
			o.expectHold(t, c.hold)
		})
	}
}

func newCPUAndMemorySignal(cpu, memory float64) signal {
	return func(m Metric, _ int) float64 {
		return map[metrics.Name]float64{metrics.CPU: cpu, metrics.Memory: memory}[m.Name]
	}
}

func TestLargestScaleOutApplies(t *testing.T) {
	config := newConfig(10, newTrackingPolicy(metrics.CPU, 50), newTrackingPolicy(metrics.Memory, 50))
	fakeService{Config: config, signal: newCPUAndMemorySignal(60, 90), durationSeconds: 301}.runScaler(t).expectDecisions(t, expectedDecision{300, 18})
}

func TestScaleInNeedsEveryTrackingPolicy(t *testing.T) {
	memory := newTrackingPolicy(metrics.Memory, 70)
	c := fakeService{Config: newConfig(5, newTrackingPolicy(metrics.CPU, 50), memory), durationSeconds: 1021}
	// At 65% memory's low alarm is OK. At 60% it fires, but 4 tasks would be at 75%.
	for _, idleMemory := range []float64{65, 60} {
		c.signal = newCPUAndMemorySignal(5, idleMemory)
		o := c.runScaler(t)
		o.expectDecisions(t)
		if h := o.expectHold(t, Vetoed); h.Policy != "cpu" || h.BlockingPolicy != "memory" {
			t.Errorf("%+v", h)
		}
	}
	c.Settings.VetoByAlarmOnly = true
	c.runScaler(t).expectDecisions(t, expectedDecision{1020, 4})

	c.Settings, c.signal, memory.TargetTracking.DisableScaleIn = Settings{}, newCPUAndMemorySignal(5, 65), true
	c.runScaler(t).expectDecisions(t, expectedDecision{1020, 4})
}

func TestSmallestScaleInApplies(t *testing.T) {
	c := fakeService{Config: newConfig(10, newTrackingPolicy(metrics.CPU, 50), newTrackingPolicy(metrics.Memory, 50)), signal: newCPUAndMemorySignal(5, 40), durationSeconds: 1021}
	c.Settings.ScaleInFraction = 0.5
	c.runScaler(t).expectDecisions(t, expectedDecision{1020, 8})
}

func TestCooldownsArePerPolicy(t *testing.T) {
	c := fakeService{Config: newConfig(9, newTrackingPolicy(metrics.CPU, 50), newTrackingPolicy(metrics.Memory, 50)), signal: newMinuteSignal(1), durationSeconds: 1300}
	c.runScaler(t).expectDecisions(t, expectedDecision{1020, 8}, expectedDecision{1080, 7})
	c.Settings.SharedCooldowns = true
	c.runScaler(t).expectDecisions(t, expectedDecision{1020, 8})
}

func TestStepScaleInIgnoresTracking(t *testing.T) {
	config := newConfig(10, newTrackingPolicy(metrics.Memory, 50), newStepPolicy(time.Hour, newStepBelow(30, Change, -1)))
	fakeService{Config: config, signal: newCPUAndMemorySignal(5, 48), durationSeconds: 200}.runScaler(t).expectDecisions(t, expectedDecision{60, 9})
}

func TestAlarmSecondsFollowTheWallClock(t *testing.T) {
	c := fakeService{Config: newConfig(1, newTrackingPolicy(metrics.CPU, 50)), signal: newMinuteSignal(100), durationSeconds: 400}
	c.Start = monday.Add(45 * time.Second)
	c.runScaler(t).expectDecisions(t, expectedDecision{315, 2})
}

func TestAlarmSecondsAreUniform(t *testing.T) {
	var counts [60]int
	p := Policy{Name: "cpu50"}
	for seed := range uint64(6000) {
		high := p.selectAlarmSecond(seed, metrics.CPU, 0, true)
		if counts[high]++; high == p.selectAlarmSecond(seed, metrics.CPU, 0, false) {
			t.Fatalf("seed %d gives both alarms second %d", seed, high)
		}
	}
	for second, n := range counts {
		if n < 60 || n > 140 { // 100, plus or minus four standard deviations
			t.Errorf("second %d was drawn %d times", second, n)
		}
	}
}

func TestPoliciesShareAFeed(t *testing.T) {
	peak, other := newTrackingPolicy(metrics.CPU, 90), newTrackingPolicy(metrics.CPU, 50)
	peak.TargetTracking.Metric.Statistic, other.TargetTracking.Metric.Service = metrics.Maximum, "web"
	feeds := fakeService{Config: newConfig(1, newTrackingPolicy(metrics.CPU, 50), peak, other)}.runScaler(t).Feeds()
	if len(feeds) != 2 || feeds[0].Metric.Resolution != time.Minute || feeds[1].Metric.Service != "web" {
		t.Errorf("%+v", feeds)
	}
}
