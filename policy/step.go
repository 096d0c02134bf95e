package policy

import (
	"cmp"
	"math"
	"slices"

	"github.com/ecssim/ecssim/metrics"
)

// StepAlarm is one alarm of a step policy with the steps that it triggers. In
// AWS it is one CloudWatch alarm and one scaling policy.
type StepAlarm struct {
	metrics.Condition            // with its defaults applied
	OnOK              bool       // the steps run while the alarm is OK
	Intervals         []Interval // from low to high
}

// Interval is a step with both of its bounds, as absolute values of the metric.
// A missing bound is infinite. Above the alarm's threshold an interval includes
// Lower, and below it Upper.
type Interval struct {
	Lower, Upper float64
	Kind         Kind
	Amount       int
}

// GetActionComparison returns the comparison with the threshold under which the steps run.
func (a StepAlarm) GetActionComparison() metrics.Comparison {
	if a.OnOK {
		return a.Comparison.Negate()
	}
	return a.Comparison
}

// FindInterval finds the step for a value of the metric. A value on the threshold
// counts as being on the side where the alarm acts.
func (a StepAlarm) FindInterval(value float64) (Interval, bool) {
	above := value > a.Threshold || value == a.Threshold && a.GetActionComparison().IsUpward()
	for _, interval := range a.Intervals {
		if above && interval.Lower <= value && value < interval.Upper || !above && interval.Lower < value && value <= interval.Upper {
			return interval, true
		}
	}
	return Interval{}, false
}

// ComputeTaskCount returns the count that the step requests when base tasks are running. A
// percent change is truncated towards zero, but is at least one task, or minMagnitude.
func (i Interval) ComputeTaskCount(base, minMagnitude int) int {
	switch {
	case i.Kind == Exact:
		return i.Amount
	case i.Kind == Change || i.Amount == 0:
		return base + i.Amount
	}
	size := max(base*max(i.Amount, -i.Amount)/100, min(base, 1), minMagnitude)
	return base + size*cmp.Compare(i.Amount, 0)
}

// BuildAlarms lists the alarms of a valid policy, the one for Above steps first.
func (s *Step) BuildAlarms() []StepAlarm {
	above, below := s.buildIntervals()
	if len(above) > 0 && len(below) > 0 && s.Threshold != nil {
		return []StepAlarm{s.buildAlarm(append(below, above...), s.Comparison, *s.Threshold)}
	}
	var alarms []StepAlarm
	if len(above) > 0 {
		alarms = append(alarms, s.buildAlarm(above, metrics.GreaterOrEqual, above[0].Lower))
	}
	if len(below) > 0 {
		alarms = append(alarms, s.buildAlarm(below, metrics.LessOrEqual, below[len(below)-1].Upper))
	}
	return alarms
}

// buildAlarm builds the alarm for steps that run when the comparison of the metric
// with bound is true. The policy's Comparison and Threshold override both.
func (s *Step) buildAlarm(intervals []Interval, actionComparison metrics.Comparison, bound float64) StepAlarm {
	if s.OnOK {
		actionComparison = actionComparison.Negate()
	}
	if s.Threshold != nil {
		bound = *s.Threshold
	}
	condition := metrics.Condition{
		Statistic: s.resolveMetric().Statistic, Period: s.Period,
		EvaluationPeriods: s.EvaluationPeriods, DatapointsToAlarm: s.DatapointsToAlarm,
		Comparison: cmp.Or(s.Comparison, actionComparison), Threshold: bound, TreatMissingData: s.TreatMissingData,
	}
	return StepAlarm{Condition: condition.ApplyDefaults(), OnOK: s.OnOK, Intervals: intervals}
}

// buildIntervals converts the steps to intervals. Both lists are in ascending order.
func (s *Step) buildIntervals() (above, below []Interval) {
	for _, step := range s.Steps {
		interval := Interval{Lower: math.Inf(-1), Upper: math.Inf(1), Kind: step.Kind, Amount: step.Amount}
		switch {
		case step.Above != nil:
			interval.Lower, interval.Upper = *step.Above, *cmp.Or(step.Until, &interval.Upper)
			above = append(above, interval)
		case step.Below != nil:
			interval.Lower, interval.Upper = *cmp.Or(step.Until, &interval.Lower), *step.Below
			below = append(below, interval)
		}
	}
	slices.SortFunc(above, func(a, b Interval) int { return cmp.Compare(a.Lower, b.Lower) })
	slices.SortFunc(below, func(a, b Interval) int { return cmp.Compare(a.Upper, b.Upper) })
	for i := 1; i < len(above); i++ {
		above[i-1].Upper = min(above[i-1].Upper, above[i].Lower)
	}
	for i := 1; i < len(below); i++ {
		below[i].Lower = max(below[i].Lower, below[i-1].Upper)
	}
	return above, below
}

func (s *Step) resolveMetric() Metric {
	m := s.Metric
	if m.Resolution == 0 && slices.Contains(m.Name.GetInfo().HighResolutions, s.Period) {
		m.Resolution = s.Period
	}
	return m.ApplyDefaults()
}

func (s *Scaler) addStepTriggers(p Policy, c Config) {
	for _, a := range p.Step.BuildAlarms() {
		s.addTrigger(p, c, a.Condition, a.Comparison.IsUpward(), new(cooldowns)).stepAlarm = a
	}
}

func (s *Scaler) buildStepRequest(t *trigger) request {
	r := request{trigger: t, isScaleOut: t.stepAlarm.GetActionComparison().IsUpward(), baseCount: s.state.Running, cooldown: t.step.Cooldown}
	if len(t.alarm.GetDatapoints()) == 0 {
		r.cause = NoDatapoint // AWS refuses an action that has no metric value to select a step with
		return r
	}
	r.value = s.aggregateDatapoints(t)
	interval, ok := t.stepAlarm.FindInterval(r.value)
	r.interval = interval
	switch {
	case !ok:
		r.cause = NoStepMatched
		return r
	case interval.Kind == Exact && interval.Amount == s.desired, interval.Kind != Exact && interval.Amount == 0:
		r.requestedCount, r.cause = s.desired, AlreadyAtDesired
		return r
	case interval.Kind == Exact:
		r.isScaleOut = interval.Amount > s.desired
	default:
		r.isScaleOut = interval.Amount > 0
	}
	if r.isScaleOut {
		r.baseCount = s.getScaleOutBase(t)
	}
	r.requestedCount = interval.ComputeTaskCount(r.baseCount, t.step.MinAdjustmentMagnitude)
	return s.applyLimits(r)
}

// aggregateDatapoints returns the metric value that selects the step. The alarm must have a data point.
func (s *Scaler) aggregateDatapoints(t *trigger) float64 {
	points := t.alarm.GetDatapoints()
	switch {
	case s.settings.StepOnNewest:
		return Newest.reduceDatapoints(points)
	case t.step.Aggregation == metrics.Minimum:
		return smallest.reduceDatapoints(points)
	case t.step.Aggregation == metrics.Maximum:
		return Largest.reduceDatapoints(points)
	}
	return Mean.reduceDatapoints(points)
}
