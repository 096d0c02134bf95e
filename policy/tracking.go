package policy

import (
	"cmp"
	"math"
	"time"

	"github.com/ecssim/ecssim/metrics"
)

// Parameters of the alarms that AWS creates, as recorded in testdata/ecs and, for
// high resolution, in published alarm descriptions.
const (
	highAlarmPeriods              = 3
	lowAlarmPeriods               = 15
	highResolutionLowAlarmPeriods = 30
)

// BuildAlarms returns the two alarms that AWS creates for the policy. The low one is
// unused when scale-in is disabled.
func (t *TargetTracking) BuildAlarms() (high, low metrics.Condition) {
	m := t.Metric.ApplyDefaults()
	lowPeriods := lowAlarmPeriods
	if m.Resolution < time.Minute {
		lowPeriods = highResolutionLowAlarmPeriods
	}
	high = metrics.Condition{
		Statistic: m.Statistic, Period: m.Resolution, EvaluationPeriods: cmp.Or(t.HighAlarmPeriods, highAlarmPeriods),
		Comparison: metrics.GreaterThan, Threshold: t.Target,
	}
	low = metrics.Condition{
		Statistic: m.Statistic, Period: m.Resolution, EvaluationPeriods: cmp.Or(t.LowAlarmPeriods, lowPeriods),
		Comparison: metrics.LessThan, Threshold: t.Target * 9 / 10, // AWS uses 90% of the target
	}
	return high.ApplyDefaults(), low.ApplyDefaults()
}

// computeRequiredCount returns ceil(tasks * value / Target): the minimum task count that brings a
// metric that is inversely proportional to the count to the target or below.
func (t *TargetTracking) computeRequiredCount(tasks int, value float64) int {
	return ceilTaskCount(float64(tasks) * value / t.Target)
}

// roundingTolerance is the floating-point tolerance, in tasks, that keeps an exact ratio from
// rounding to the adjacent count.
const roundingTolerance = 1e-9

func ceilTaskCount(tasks float64) int {
	return int(math.Ceil(min(tasks, math.MaxInt32) - roundingTolerance))
}

func (s *Scaler) addTrackingTriggers(p Policy, c Config) {
	high, low := p.TargetTracking.BuildAlarms()
	shared := new(cooldowns)
	s.addTrigger(p, c, high, true, shared)
	if !p.TargetTracking.DisableScaleIn {
		s.addTrigger(p, c, low, false, shared)
	}
}

// hasDemandAtZeroTasks reports whether t is the high alarm of a target tracking policy
// whose newest data point is above 0 while the service has no tasks. AWS then
// scales out on that one data point.
func (s *Scaler) hasDemandAtZeroTasks(t *trigger) bool {
	if s.desired > 0 || s.state.Running > 0 || t.tracking == nil || !t.condition.Comparison.IsUpward() {
		return false
	}
	points := t.alarm.GetDatapoints()
	return len(points) > 0 && points[0].Value > 0
}

func (s *Scaler) buildScaleOutRequest(t *trigger) request {
	r := request{trigger: t, isScaleOut: true, cooldown: t.tracking.ScaleOutCooldown}
	points := t.alarm.GetDatapoints()
	if s.state.Running == 0 {
		r.value, r.requestedCount = Newest.reduceDatapoints(points), 1
	} else {
		r.value = s.settings.ScaleOutValue.reduceDatapoints(points)
		r.baseCount = s.getScaleOutBase(t)
		r.requestedCount = t.tracking.computeRequiredCount(r.baseCount, r.value)
	}
	return s.applyLimits(r)
}

// buildScaleInRequest requests a scale-in. Every other target tracking policy with scale-in
// enabled must allow it, and the largest of their counts applies.
func (s *Scaler) buildScaleInRequest(t *trigger) request {
	r := s.applyLimits(s.proposeScaleIn(t))
	if r.cause != "" {
		return r
	}
	for _, other := range s.triggers {
		if other == t || other.tracking == nil || other.condition.Comparison.IsUpward() {
			continue
		}
		ready := other.alarm.GetState() == metrics.InAlarm
		if ready && !s.settings.VetoByAlarmOnly {
			requested := s.proposeScaleIn(other).requestedCount
			ready = requested < min(s.state.Running, s.desired)
			if requested > r.clampedCount && r.clampedCount < s.max {
				r.clampedCount, r.blockingPolicy = min(requested, s.max), other.policy
			}
		}
		if !ready {
			r.cause, r.blockingPolicy = Vetoed, other.policy
			break
		}
	}
	return r
}

// proposeScaleIn returns the scale-in of one firing low alarm, ignoring other policies:
// at most ScaleInFraction of the tasks, keeping the largest data point within the target.
func (s *Scaler) proposeScaleIn(t *trigger) request {
	running := s.state.Running
	r := request{trigger: t, baseCount: running, value: Largest.reduceDatapoints(t.alarm.GetDatapoints()), cooldown: t.tracking.ScaleInCooldown}
	r.requiredCount = t.tracking.computeRequiredCount(running, r.value)
	step := max(1, int(float64(running)*s.settings.ScaleInFraction+roundingTolerance))
	r.requestedCount = max(r.requiredCount, running-step)
	return r
}
