package policy

import (
	"math"
	"testing"
	"time"

	"github.com/ecssim/ecssim/metrics"
)

// The first four tests follow the examples in AWS's guide to step scaling.

func TestPercentSteps(t *testing.T) {
	p := newStepPolicy(0, newStepAbove(50, Percent, 0), newStepAbove(60, Percent, 10), newStepAbove(70, Percent, 30),
		newStepBelow(50, Percent, 0), newStepBelow(40, Percent, -10), newStepBelow(30, Percent, -30))
	o := fakeService{Config: newConfig(10, p), signal: newMinuteSignal(41, 59, 60, 70, 40, 30), durationSeconds: 361}.runScaler(t)
	o.expectDecisions(t, expectedDecision{180, 11}, expectedDecision{240, 14}, expectedDecision{300, 13}, expectedDecision{360, 10})
}

func TestAdjustmentKinds(t *testing.T) {
	for _, c := range []struct {
		kind                               Kind
		running, amount, minimum, expected int
	}{
		{Change, 3, 5, 0, 8}, {Exact, 3, 5, 0, 5}, {Percent, 10, 10, 0, 11}, {Percent, 4, 25, 2, 6},
		{Percent, 127, 10, 0, 139}, // 12.7 is 12
		{Percent, 67, 1, 0, 68},    // 0.67 is 1
		{Percent, 58, -1, 0, 57},   // -0.58 is -1
		{Percent, 29, -23, 0, 23},  // -6.67 is -6
		{Percent, 50, 10, 0, 55}, {Percent, 10, 0, 3, 10}, {Percent, 0, 50, 0, 0}, {Percent, 0, 50, 2, 2}, {Change, 3, 1, 5, 4},
	} {
		if actual := (Interval{Kind: c.kind, Amount: c.amount}).ComputeTaskCount(c.running, c.minimum); actual != c.expected {
			t.Errorf("%+v: actual %d", c, actual)
		}
	}
}

func newThreeStepPolicy(cooldown time.Duration) Policy {
	return newStepPolicy(cooldown, newStepAbove(95, Change, 3), newStepAbove(70, Change, 1), newStepAbove(85, Change, 2))
}

func TestStepBounds(t *testing.T) {
	p := newThreeStepPolicy(0)
	p.Step.Steps = append(p.Step.Steps, newStepBelow(30, Change, -1), newStepBelow(10, Change, -2))
	for value, change := range map[float64]int{
		69.9: 0, 70: 1, 84.9: 1, 85: 2, 94.9: 2, 95: 3, 100: 3, 30.1: 0, 30: -1, 10.1: -1, 10: -2, 0: -2,
	} {
		if actual := (fakeService{Config: newConfig(10, p), signal: newMinuteSignal(value), durationSeconds: 61}).runScaler(t).Desired(); actual != 10+change {
			t.Errorf("at %v: %d tasks, expected %d", value, actual, 10+change)
		}
	}
}

func TestOnlyLargerStepAppliesDuringCooldown(t *testing.T) {
	c := fakeService{Config: newConfig(10, newThreeStepPolicy(5*time.Minute)), signal: newMinuteSignal(90, 90, 96), durationSeconds: 541}
	o := c.runScaler(t)
	// The first activity is fulfilled at 94 s, so its cooldown ends at 394 s.
	o.expectDecisions(t, expectedDecision{60, 12}, expectedDecision{180, 13}, expectedDecision{420, 16})
	o.expectHold(t, InCooldown)

	// The top-up is fulfilled at 214 s, so a restarted cooldown ends at 514 s.
	c.Settings.TopUpRestartsCooldown = true
	c.runScaler(t).expectDecisions(t, expectedDecision{60, 12}, expectedDecision{180, 13}, expectedDecision{540, 16})
}

func TestDesiredOutsideTheBounds(t *testing.T) {
	p := newStepPolicy(0, newStepAbove(70, Change, 1), newStepBelow(30, Change, -1))
	for _, c := range []struct {
		desired  int
		cpu      float64
		expected int
	}{{2, 10, 2}, {2, 90, 4}, {10, 90, 10}, {10, 10, 8}} {
		config := Config{Min: 4, Max: 8, Desired: c.desired, Policies: []Policy{p}}
		if actual := (fakeService{Config: config, signal: newMinuteSignal(c.cpu), durationSeconds: 61}).runScaler(t).Desired(); actual != c.expected {
			t.Errorf("%+v: actual %d", c, actual)
		}
	}
}

func TestScaleOutCancelsTheScaleInCooldown(t *testing.T) {
	p := newStepPolicy(10*time.Minute, newStepAbove(70, Change, 2), newStepBelow(30, Change, -1))
	fakeService{Config: newConfig(10, p), signal: newMinuteSignal(10, 10, 90, 10), durationSeconds: 600}.runScaler(t).
		expectDecisions(t, expectedDecision{60, 9}, expectedDecision{180, 11}, expectedDecision{240, 10})
}

func TestScaleInCancelsTheScaleOutCooldown(t *testing.T) {
	p := newStepPolicy(time.Hour, newStepAbove(70, Change, 1), newStepBelow(30, Change, -3))
	fakeService{Config: newConfig(10, p), signal: newMinuteSignal(80, 20, 80), durationSeconds: 200}.runScaler(t).expectDecisions(t, expectedDecision{60, 11}, expectedDecision{120, 8}, expectedDecision{180, 9})
}

func TestScaleInStartsFromRunningTasks(t *testing.T) {
	p := newStepPolicy(0, newStepAbove(70, Change, 10), newStepBelow(30, Change, -1))
	fakeService{Config: newConfig(5, p), signal: newMinuteSignal(90, 10, 50), startupSeconds: 100, durationSeconds: 300}.runScaler(t).expectDecisions(t, expectedDecision{60, 15}, expectedDecision{120, 4})
}

func TestStepsToAndFromZero(t *testing.T) {
	p := newStepPolicy(5*time.Minute, newStepAbove(1, Change, 1), newStepBelow(0, Exact, 0))
	fakeService{Config: newConfig(0, p), signal: newMinuteSignal(5, 5, 5, 0), durationSeconds: 600}.runScaler(t).expectDecisions(t, expectedDecision{60, 1}, expectedDecision{240, 0})
}

func TestActivityThatIsNeverFulfilledTimesOut(t *testing.T) {
	c := fakeService{Config: newConfig(5, newStepPolicy(0, newStepAbove(70, Change, 1), newStepBelow(30, Change, -1))), signal: newMinuteSignal(90), startupSeconds: 9999, durationSeconds: 300}
	c.Settings.ActivityTimeout = time.Minute
	o := c.runScaler(t)
	o.expectDecisions(t, expectedDecision{60, 6})
	if h := o.expectHold(t, AlreadyAtDesired); h.From != 180 {
		t.Errorf("%+v", h)
	}
}

func TestAggregation(t *testing.T) {
	for aggregation, expected := range map[metrics.Statistic]int{metrics.Minimum: 11, "": 12, metrics.Maximum: 13} {
		p := newThreeStepPolicy(0)
		p.Step.EvaluationPeriods, p.Step.Aggregation = 2, aggregation
		c := fakeService{Config: newConfig(10, p), signal: newMinuteSignal(99, 71), durationSeconds: 121}
		c.runScaler(t).expectDecisions(t, expectedDecision{120, expected})
		c.Settings.StepOnNewest = true
		c.runScaler(t).expectDecisions(t, expectedDecision{120, 11})
	}
}

func TestMeanOfEqualReadingsStaysOnTheBound(t *testing.T) {
	p := newStepPolicy(0, newStepAbove(0.7, Change, 1))
	p.Step.EvaluationPeriods = 3
	fakeService{Config: newConfig(1, p), signal: newMinuteSignal(0.7), durationSeconds: 181}.runScaler(t).expectDecisions(t, expectedDecision{180, 2})
}

func TestGapAndStrictComparison(t *testing.T) {
	p := newStepPolicy(0, Adjustment{Above: new(70.0), Until: new(80.0), Amount: 1}, newStepAbove(90, Change, 5))
	p.Step.Comparison = metrics.GreaterThan
	o := fakeService{Config: newConfig(1, p), signal: newMinuteSignal(70, 79.9, 80, 90), durationSeconds: 241}.runScaler(t)
	o.expectDecisions(t, expectedDecision{120, 2}, expectedDecision{240, 7})
	o.expectHold(t, NoStepMatched)
}

func TestActionsOnOK(t *testing.T) {
	p := newStepPolicy(0, newStepBelow(85, Change, -2))
	p.Step.OnOK, p.Step.Threshold, p.Step.Comparison = true, new(85.0), metrics.GreaterOrEqual
	c := fakeService{Config: newConfig(10, p), signal: newMinuteSignal(85, 84.9, 10, 90), durationSeconds: 400}
	c.runScaler(t).expectDecisions(t, expectedDecision{120, 8}, expectedDecision{180, 6})

	// A common misconfiguration: the step covers the side on which the alarm is never OK.
	p.Step.Steps = []Adjustment{newStepAbove(85, Change, -2)}
	o := c.runScaler(t)
	o.expectDecisions(t)
	o.expectHold(t, NoStepMatched)
}

func TestMissingDataAloneTakesNoStep(t *testing.T) {
	p := newThreeStepPolicy(0)
	p.Step.TreatMissingData, p.Step.EvaluationPeriods = metrics.Breaching, 3
	c := fakeService{Config: newConfig(4, p), signal: newMinuteSignal(math.NaN()), durationSeconds: 600}
	o := c.runScaler(t)
	o.expectDecisions(t)
	o.expectHold(t, NoDatapoint)

	// The same applies to actions on OK.
	p.Step.TreatMissingData, p.Step.OnOK = metrics.NotBreaching, true
	o = c.runScaler(t)
	o.expectDecisions(t)
	o.expectHold(t, NoDatapoint)
}

func TestShortPeriodRequiresHighResolutionMetric(t *testing.T) {
	transition := func(_ Metric, start int) float64 { return float64(min(start/600, 1)) * 100 }
	for name, expected := range map[metrics.Name]int{metrics.BusyThreads: 640, metrics.Latency: 790} {
		p := setAlarmSecondsToZero(Policy{Step: NewStep(name, newStepAbove(50, Change, 1))})
		p.Step.Period, p.Step.EvaluationPeriods = 10*time.Second, 2
		fakeService{Config: newConfig(1, p), signal: transition, durationSeconds: 900}.runScaler(t).expectDecisions(t, expectedDecision{expected, 2})
	}
}

func TestActionRepeatsEveryMinuteForAnyPeriod(t *testing.T) {
	p := setAlarmSecondsToZero(Policy{Step: &Step{
		Metric: Metric{Name: metrics.BusyThreads}, Period: 10 * time.Second, Steps: []Adjustment{newStepAbove(50, Change, 1)},
	}})
	fakeService{Config: newConfig(1, p), signal: newMinuteSignal(90), durationSeconds: 160}.runScaler(t).expectDecisions(t, expectedDecision{30, 2}, expectedDecision{90, 3}, expectedDecision{150, 4})
}

func TestPercentScaleInWithAMinimumChange(t *testing.T) {
	p := newStepPolicy(3*time.Minute, newStepBelow(50, Percent, -25))
	p.Step.MinAdjustmentMagnitude = 3
	fakeService{Min: 6, Desired: 36, Policies: []Policy{p}, signal: newMinuteSignal(1), durationSeconds: 1800}.runScaler(t).
		expectDecisions(t, expectedDecision{60, 27}, expectedDecision{300, 21}, expectedDecision{540, 16}, expectedDecision{780, 12}, expectedDecision{1020, 9}, expectedDecision{1260, 6})
}
