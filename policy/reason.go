package policy

import (
	"fmt"
	"time"

	"github.com/ecssim/ecssim/internal/format"
	"github.com/ecssim/ecssim/metrics"
)

func (s *Scaler) formatDecisionReason(r *request) string {
	text := s.describeAlarm(r) + ": " + s.describeArithmetic(r)
	if r.blockingPolicy != "" {
		return fmt.Sprintf("%s, but policy %s needs %d", text, r.blockingPolicy, r.clampedCount)
	}
	return text + s.describeClamping(r.requestedCount, r.clampedCount)
}

func (s *Scaler) describeClamping(requested, to int) string {
	switch {
	case to < requested:
		return fmt.Sprintf(", maximum is %d", to)
	case to > requested && to == s.min:
		return fmt.Sprintf(", minimum is %d", to)
	case to > requested:
		return fmt.Sprintf(", the forecast needs %d", to)
	}
	return ""
}

// describeAlarm describes the alarm's data points: "CPU 84% over target 60% for 3 minutes".
func (s *Scaler) describeAlarm(r *request) string {
	t := r.trigger
	c, label, format := t.condition, t.metric.FormatLabel(), t.metric.Name.Format
	switch {
	case t.step != nil && len(t.alarm.GetDatapoints()) == 0:
		return fmt.Sprintf("no data for %s, treated as %s", label, c.TreatMissingData)
	case t.step != nil && t.stepAlarm.OnOK:
		return fmt.Sprintf("%s %s, so its alarm (%s %s) is OK", label, format(r.value), describeComparison(c.Comparison), format(c.Threshold))
	case t.step != nil:
		return fmt.Sprintf("%s %s, %s %s %s", label, format(r.value), describeComparison(c.Comparison), format(c.Threshold), describeWindow(c))
	case r.isScaleOut && r.baseCount == 0:
		return fmt.Sprintf("%s %s with no task running", label, format(r.value))
	case r.isScaleOut:
		return fmt.Sprintf("%s %s over target %s %s", label, format(r.value), format(c.Threshold), describeWindow(c))
	}
	return fmt.Sprintf("%s at most %s, under %s %s", label, format(r.value), format(c.Threshold), describeWindow(c))
}

// describeArithmetic shows how the requested count is computed: "10 tasks x 84/60 = 14".
func (s *Scaler) describeArithmetic(r *request) string {
	t, from := r.trigger, format.Plural(r.baseCount, "task")
	if r.baseCount != s.state.Running && r.baseCount > 0 {
		from += " (as before the last scale-out)"
	}
	if t.step != nil {
		step := fmt.Sprintf("the step %s %s", t.stepAlarm.describeInterval(r.interval, t.metric.Name), r.interval.describeEffect())
		if r.interval.Kind == Exact || r.interval.Amount == 0 {
			return step
		}
		change := r.requestedCount - r.baseCount
		if change < 0 {
			return fmt.Sprintf("%s, so %s - %d = %d", step, from, -change, r.requestedCount)
		}
		return fmt.Sprintf("%s, so %s + %d = %d", step, from, change, r.requestedCount)
	}
	if r.isScaleOut && r.baseCount == 0 {
		return "start with 1 task"
	}
	exact := metrics.FormatNumber(float64(r.baseCount) * r.value / t.tracking.Target)
	required := t.tracking.computeRequiredCount(r.baseCount, r.value)
	if exact == fmt.Sprint(required-1) {
		exact = "just over " + exact
	}
	text := fmt.Sprintf("%s x %s/%s = %s", from, metrics.FormatNumber(r.value), metrics.FormatNumber(t.tracking.Target), exact)
	if exact != fmt.Sprint(required) {
		text += fmt.Sprintf(", rounded up to %d", required)
	}
	if !r.isScaleOut && r.requestedCount > r.requiredCount {
		text += fmt.Sprintf(", removing %d at a time", r.baseCount-r.requestedCount)
	}
	return text
}

func (s *Scaler) formatHoldReason(r *request) string {
	switch r.cause {
	case NoDatapoint:
		return s.describeAlarm(r) + ": AWS refuses a step scaling action without a data point"
	case NoStepMatched:
		return s.describeAlarm(r) + ": no step covers that value"
	}
	return s.describeAlarm(r) + ": " + s.describeArithmetic(r) + "; " + s.describeHoldCause(r)
}

func (s *Scaler) describeHoldCause(r *request) string {
	direction, cooldownEnd := "scale-in", r.trigger.cooldowns.scaleInEnd
	if r.isScaleOut {
		direction, cooldownEnd = "scale-out", r.trigger.cooldowns.scaleOutEnd
	}
	switch r.cause {
	case InCooldown:
		if cooldownEnd == never {
			return fmt.Sprintf("the last %s is still in progress", direction)
		}
		return fmt.Sprintf("the %s cooldown has %s left", direction, format.DurationInWords(time.Duration(cooldownEnd-s.now)*time.Second))
	case AtMaximum:
		return fmt.Sprintf("already at the maximum of %d", s.max)
	case AtMinimum:
		return fmt.Sprintf("already at the minimum of %d", s.min)
	case WouldFlap:
		return "one task fewer would put it over the target"
	case Vetoed:
		return fmt.Sprintf("policy %s blocks scale-in", r.blockingPolicy)
	case Deploying:
		return "scale-in is disabled during a deployment"
	case Suspended:
		return direction + " is suspended"
	}
	return fmt.Sprintf("the desired count is already %d", s.desired)
}
