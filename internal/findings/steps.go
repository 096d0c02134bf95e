package findings

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/ecssim/ecssim/internal/bottleneck"
	"github.com/ecssim/ecssim/internal/format"
	"github.com/ecssim/ecssim/metrics"
	"github.com/ecssim/ecssim/policy"
	"github.com/ecssim/ecssim/scenarios"
)

// Codes of the findings about a step policy's steps and period.
const (
	CodeStepUnreachable       Code = "step-unreachable"
	CodeStepReversed          Code = "step-reversed"
	CodePeriodBelowResolution Code = "period-below-resolution"
	CodeSmallSteps            Code = "small-steps"
)

func init() {
	registerChecks(
		check{code: CodeStepUnreachable, isStatic: true, detect: detectUnreachableSteps, causes: listPolicyCauses(CodeStepUnreachable)},
		check{code: CodeStepReversed, isStatic: true, detect: detectReversedSteps, causes: listPolicyCauses(CodeStepReversed)},
		check{code: CodePeriodBelowResolution, isStatic: true, detect: detectShortPeriods},
		check{code: CodeSmallSteps, isStatic: true, detect: detectSmallSteps, causes: listPolicyCauses(CodeSmallSteps)},
	)
}

// detectUnreachableSteps returns one finding for each policy with steps that never apply.
func detectUnreachableSteps(s service) (findings []Finding) {
	for i := range s.Policies {
		p := &s.Policies[i]
		unreachable := s.listUnreachableSteps(p)
		if len(unreachable) == 0 {
			continue
		}
		f := Finding{Severity: Warning, SuggestedSettings: s.repairSteps(p),
			Title: fmt.Sprintf("Policy %s has %s that can never apply", p.Name, format.Plural(len(unreachable), "step"))}
		var reasons []string
		for _, r := range unreachable {
			reasons = append(reasons, explainUnreachableStep(r))
			if !s.hasReachableRule(p, r.IsScaleOut) {
				f.Severity = Error
			}
			if r.IsScaleOut {
				f.attributeMinutes(s.listMinutesWithoutReachableRule())
			}
		}
		hint := "In AWS, bounds are offsets from the threshold in the metric's own unit, not percentages."
		f.Advice = "Move the bounds to values that the metric takes."
		if first := unreachable[0]; first.IsOnWrongSide() {
			hint = "In AWS, a lower bound of 0 covers the values above the threshold, and an upper bound of 0 those below."
			f.Advice = "Put the step on the side of the threshold where the action runs."
		} else if first.IsCPU() && first.IsScaleOut && first.GetThreshold() < 100 {
			hint = ""
		}
		f.Message = joinSentences(fmt.Sprintf("In policy %s, %s.", p.Name, format.List(reasons)), hint)
		findings = append(findings, f)
	}
	if len(findings) == 0 {
		return s.reportEarlySaturation(CodeStepUnreachable)
	}
	return findings
}

func (s service) listUnreachableSteps(p *policy.Policy) (unreachable []rule) {
	for _, r := range s.Rules {
		if r.Policy == p && p.Step != nil && r.IsUnreachable() {
			unreachable = append(unreachable, r)
		}
	}
	return unreachable
}

// hasReachableRule reports whether the policy can change the count in one direction.
func (s service) hasReachableRule(p *policy.Policy, isScaleOut bool) bool {
	return slices.ContainsFunc(s.Rules, func(r rule) bool { return r.Policy == p && r.IsScaleOut == isScaleOut && !r.IsUnreachable() })
}

// formatAdjustment returns "+3", "-50%" or "to 10 tasks".
func formatAdjustment(step policy.Interval) string {
	switch step.Kind {
	case policy.Exact:
		return "to " + formatTasks(step.Amount)
	case policy.Percent:
		return fmt.Sprintf("%+d%%", step.Amount)
	}
	return fmt.Sprintf("%+d", step.Amount)
}

func explainUnreachableStep(r rule) string {
	step, metric := "the step "+formatAdjustment(r.Step), r.Metric.FormatLabel()
	switch alarmThreshold := r.FormatValue(r.Alarm.Threshold); {
	case r.IsOnWrongSide() && r.Comparison.IsUpward():
		return fmt.Sprintf("%s covers %s of %s and down while its action runs only above %s", step, metric, r.FormatValue(r.Step.Upper), alarmThreshold)
	case r.IsOnWrongSide():
		return fmt.Sprintf("%s covers %s of %s and up while its action runs only below %s", step, metric, r.FormatValue(r.Step.Lower), alarmThreshold)
	case r.Comparison.IsUpward():
		return fmt.Sprintf("%s needs %s of %s (%s)", step, metric, r.FormatThreshold(), explainMaxValue(r))
	case r.ComputeMinValue() > 0:
		return fmt.Sprintf("%s needs %s down at %s (an idle task uses %s)", step, metric, r.FormatThreshold(), r.FormatValue(r.ComputeMinValue()))
	case r.AppliesAt(0):
		return fmt.Sprintf("%s needs %s of exactly zero", step, metric)
	case r.GetThreshold() == 0:
		return fmt.Sprintf("%s needs %s below zero", step, metric)
	}
	return fmt.Sprintf("%s needs %s of %s", step, metric, r.FormatThreshold())
}

// scaleInFraction is the position of a suggested scale-in threshold in a metric's range. It is under
// half, so that removing one of two tasks, which doubles the metric, does not trigger a scale-out.
const scaleInFraction = 0.4

// repairSteps moves a policy's unreachable steps into the metric's range, preserving their order.
func (s service) repairSteps(p *policy.Policy) settings {
	steps, unreachable := slices.Clone(p.Step.Steps), s.listUnreachableSteps(p)
	minValue, maxValue := unreachable[0].ComputeMinValue(), unreachable[0].ComputeMaxValue()
	var aboveSteps, belowSteps []*policy.Adjustment // the steps to move
	highest, lowest := math.Inf(-1), math.Inf(1)    // the extreme bounds of the reachable steps
	for i := range steps {
		step := &steps[i]
		j := slices.IndexFunc(unreachable, func(r rule) bool {
			return step.Above != nil && *step.Above == r.Step.Lower || step.Below != nil && *step.Below == r.Step.Upper
		})
		switch {
		case j < 0 && step.Above != nil:
			highest = max(highest, *step.Above)
		case j < 0:
			lowest = min(lowest, *step.Below)
		case unreachable[j].IsOnWrongSide() && len(steps) == 1:
			threshold := unreachable[j].Alarm.Threshold
			if step.Above, step.Below, step.Until = nil, &threshold, nil; unreachable[j].Comparison.IsUpward() {
				step.Above, step.Below = &threshold, nil
			}
			return setSteps(p, steps)
		case unreachable[j].IsOnWrongSide() || maxValue == 0 || p.Step.Threshold != nil && !s.hasReachableRule(p, unreachable[j].IsScaleOut):
			return s.setTracking(s.selectTarget(), p.Name)
		case step.Above != nil:
			aboveSteps = append(aboveSteps, step)
		default:
			belowSteps = append(belowSteps, step)
		}
	}
	slices.SortFunc(aboveSteps, func(a, b *policy.Adjustment) int { return cmp.Compare(*a.Above, *b.Above) })
	slices.SortFunc(belowSteps, func(a, b *policy.Adjustment) int { return cmp.Compare(*b.Below, *a.Below) })
	if math.IsInf(highest, -1) {
		highest = scaleInFraction * min(maxValue, 100)
	}
	// Each moved bound bisects the remaining range. Doubling limits the move if the range is large or infinite.
	for _, step := range aboveSteps {
		highest = min(2*max(highest, 1), (highest+maxValue)/2)
		step.Above, step.Until = new(roundToHundredths(highest)), nil
	}
	if math.IsInf(lowest, 1) {
		lowest = highest
	}
	for _, step := range belowSteps {
		lowest = (lowest + minValue) / 2
		step.Below, step.Until = new(roundToHundredths(lowest)), nil
	}
	// A scale-in bound must stay under the moved scale-out bounds: rescale it from 100% to the maximum, and halve it.
	for i := range steps {
		if below := steps[i].Below; below != nil && len(aboveSteps) > 0 && *below >= *aboveSteps[0].Above {
			steps[i].Below = new(roundToHundredths(*below * maxValue / 100 / 2))
		}
	}
	return setSteps(p, steps)
}

func detectReversedSteps(s service) (findings []Finding) {
	for _, r := range s.Rules {
		if r.Policy.Step == nil || r.IsUnreachable() || r.IsScaleOut == r.Comparison.IsUpward() {
			continue
		}
		verb, side := "removes", "above"
		if r.IsScaleOut {
			verb, side = "adds", "below"
		}
		findings = append(findings, Finding{Severity: Error, Remedy: s.replaceWithTracking(s.selectTarget(), r.Policy.Name),
			Title: fmt.Sprintf("A step of policy %s works against the load", r.Policy.Name),
			Message: fmt.Sprintf("Its step %s %s tasks when %s is %s %s, which pushes the metric further that way. Check its sign.",
				formatAdjustment(r.Step), verb, r.Metric.FormatLabel(), side, r.FormatThreshold())})
	}
	return findings
}

func detectShortPeriods(s service) (findings []Finding) {
	for _, p := range s.Policies {
		metric, _ := p.GetMetric()
		if p.Step == nil || p.Step.Period == 0 || p.Step.Period >= metric.Resolution {
			continue
		}
		period, resolution := format.Duration(p.Step.Period), format.Duration(metric.Resolution)
		// As many of the longer periods as cover the same time, so that the alarm gets no slower.
		changes := setPolicyKey(p.Name, "period", metric.Resolution)
		periodCount := roundUp(float64(max(p.Step.EvaluationPeriods, 1)) * p.Step.Period.Seconds() / metric.Resolution.Seconds())
		if periodCount < p.Step.EvaluationPeriods {
			changes = append(changes, setPolicyKey(p.Name, "evaluation_periods", periodCount)...)
		}
		if periodCount < p.Step.DatapointsToAlarm && s.variant.IsGiven(scenarios.Path("policy", p.Name, "datapoints_to_alarm")) {
			changes = append(changes, setPolicyKey(p.Name, "datapoints_to_alarm", periodCount)...)
		}
		findings = append(findings, Finding{Severity: Warning, Remedy: newRemedy(changes, "Use a period of %s.", resolution),
			Title: fmt.Sprintf("The %s period of policy %s does not make it faster", period, p.Name),
			Message: fmt.Sprintf("Its metric, %s, arrives once every %s and %s late, so most periods of %s hold no data.",
				metric.Name.GetInfo().Label, resolution, format.Duration(metric.Lag), period)})
	}
	return findings
}

// countActionsToMax returns the fewest step actions from min_tasks to max_tasks, and the rule of the last.
// The count is 0 if a target tracking policy scales out, or if the steps never reach max_tasks.
func (s service) countActionsToMax() (actionCount int, last rule) {
	for taskCount := s.MinTasks; taskCount < s.MaxTasks; actionCount++ {
		nextCount := taskCount
		for _, r := range s.Rules {
			if !isReachableScaleOut(r) {
				continue
			}
			if r.Policy.Step == nil {
				return 0, rule{}
			}
			if count := r.Step.ComputeTaskCount(taskCount, r.Policy.Step.MinAdjustmentMagnitude); count > nextCount {
				nextCount, last = count, r
			}
		}
		if nextCount == taskCount {
			return 0, rule{}
		}
		taskCount = nextCount
	}
	return actionCount, last
}

func detectSmallSteps(s service) []Finding {
	const (
		minActionCount   = 8 // over half an hour at the default cooldown of 5 minutes
		minScaleOutCount = 3 // during one overload; two can be the overload and its correction
	)
	actionCount, last := s.countActionsToMax()
	if actionCount < minActionCount {
		return nil
	}
	target := s.selectTarget()
	if last.Metric.Name == metrics.QueueDepth {
		target = s.selectTargetFor(bottleneck.Threads)
	}
	var replaced []string
	for _, r := range s.Rules {
		replaced = append(replaced, r.Policy.Name)
	}
	f := Finding{Severity: Note, Remedy: s.replaceWithTracking(target, replaced...),
		Title: fmt.Sprintf("Policy %s needs %d actions to reach the maximum", last.Policy.Name, actionCount)}
	measurement := ""
	if impact := s.measureImpact(bottleneck.CauseScaleOutDelay.Matches); impact.isSignificant() && len(s.ListScaleOuts(impact.from, impact.to)) >= minScaleOutCount {
		f.Severity, f.impactScore, f.causedMinutes = Warning, impact.computeScore(), impact.minutes
		measurement = s.describeImpact(impact) + ", while it scaled out."
	}
	minDuration := time.Duration(actionCount-1) * max(last.Policy.Step.Cooldown, time.Minute) // an alarm acts at most once a minute
	f.Message = joinSentences(fmt.Sprintf("However high %s goes, its steps take %d actions and at least %s to get from %d to %d tasks.",
		last.Metric.FormatLabel(), actionCount, format.Duration(minDuration), s.MinTasks, s.MaxTasks), measurement)
	return []Finding{f}
}
