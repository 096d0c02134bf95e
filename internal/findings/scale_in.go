package findings

import (
	"fmt"
	"slices"
	"time"

	"github.com/ecssim/ecssim/internal/format"
	"github.com/ecssim/ecssim/metrics"
	"github.com/ecssim/ecssim/policy"
)

// Codes of the findings about a task count that does not decrease.
const (
	CodeMemoryBlocksScaleIn Code = "memory-blocks-scale-in"
	CodeScaleInVetoed       Code = "scale-in-vetoed"
	CodeNoScaleIn           Code = "no-scale-in"
)

func init() {
	registerChecks(
		check{code: CodeMemoryBlocksScaleIn, isStatic: true, detect: detectBlockingMemoryPolicy, causes: listPolicyCauses(CodeMemoryBlocksScaleIn)},
		check{code: CodeScaleInVetoed, detect: detectVetoedScaleIn},
		check{code: CodeNoScaleIn, isStatic: true, detect: detectMissingScaleIn, causes: policyCauses},
	)
}

func (s service) dropMemoryPolicies() Remedy {
	return Remedy{"New tasks do not lower a process's idle memory, so scale on something else.", s.removePoliciesOn(metrics.Memory)}
}

// findIdleMemoryRule returns the first rule that idle memory makes scale out, else the first that it keeps from scaling in.
func (s service) findIdleMemoryRule() (result rule, found bool) {
	if s.MinTasks == computeHighestMaxTasks(s.Service.Service) {
		return rule{}, false
	}
	for _, r := range s.Rules {
		if r.Metric.Name != metrics.Memory || r.IsSummed() || r.Source.Memory.Assumed || r.IsOnWrongSide() {
			continue
		}
		idlePercent := computeIdleMemoryPercent(r.Source.Service)
		if r.IsScaleOut && r.Comparison.IsUpward() && r.AppliesAt(idlePercent) {
			return r, true
		}
		if !found && !r.IsScaleOut && !slices.ContainsFunc(s.Rules, func(other rule) bool {
			return other.Policy == r.Policy && !other.IsScaleOut && other.AppliesAt(idlePercent)
		}) {
			result, found = r, true
		}
	}
	return result, found
}

func detectBlockingMemoryPolicy(s service) []Finding {
	r, found := s.findIdleMemoryRule()
	if !found {
		vetoes := s.listLongVetoes()
		if i := slices.IndexFunc(vetoes, veto.isDueToMemoryLevel); i >= 0 {
			return []Finding{s.newVetoFinding(vetoes[i], Warning)}
		}
		return nil
	}
	f := Finding{Severity: Error, Remedy: s.dropMemoryPolicies(), Title: fmt.Sprintf("Idle memory keeps policy %s from ever scaling in", r.Policy.Name)}
	effect := "scales in only below " + r.FormatThreshold()
	switch {
	case r.IsScaleOut:
		f.Title = fmt.Sprintf("Idle memory makes policy %s scale out to the maximum", r.Policy.Name)
		effect = fmt.Sprintf("scales out from %s, so even with no traffic it keeps adding tasks, up to %s", r.FormatThreshold(), formatTasks(s.MaxTasks))
	case r.Policy.TargetTracking != nil && len(s.Policies) > 1:
		effect += ", and until then it vetoes scale-in by every other target tracking policy"
	}
	measurement := ""
	if v := s.measureVeto(r); v.duration > 0 {
		measurement = fmt.Sprintf("It blocked scale-in for %s, from %s.", format.Duration(v.duration), s.formatTime(v.from))
	} else if r.IsScaleOut {
		measurement = s.describeAlarmRace(r)
	}
	f.Message = joinSentences(fmt.Sprintf("An idle task uses %s of its memory, and policy %s %s.", formatPercent(computeIdleMemoryPercent(r.Source.Service)), r.Policy.Name, effect),
		measurement)
	return []Finding{f}
}

// describeAlarmRace returns the cost of reaching max_tasks, if a scale-in step prevented that in this run.
// The outcome depends on the order of the two alarms' evaluations, which differs between seeds.
func (s service) describeAlarmRace(scaleOut rule) string {
	isCompeting := func(r rule) bool {
		return !r.IsScaleOut && r.Policy.Step != nil && r.Metric.Name != scaleOut.Metric.Name
	}
	if s.Run == nil || s.Result.Tasks.Max >= nearMaxFraction*float64(s.MaxTasks) || !slices.ContainsFunc(s.Rules, isCompeting) {
		return ""
	}
	return fmt.Sprintf("In this run another policy undid its scale-outs, but that depends on the second at which each alarm is evaluated. "+
		"At the maximum the extra tasks would cost $%s a month.", s.formatMonthlyCost(float64(s.MaxTasks-s.MinTasks)))
}

// veto is the time during which one policy prevented others from scaling in.
type veto struct {
	rule           rule
	from, duration time.Duration
}

func (s service) measureVeto(r rule) veto {
	v := veto{rule: r}
	if s.Run == nil {
		return v
	}
	endSecond := 0
	for _, hold := range s.Result.Holds {
		if hold.Cause == policy.Vetoed && hold.BlockingPolicy == r.Policy.Name && hold.To > endSecond {
			if v.duration == 0 {
				v.from = toDuration(hold.From)
			}
			v.duration, endSecond = v.duration+toDuration(hold.To-max(hold.From, endSecond)), hold.To
		}
	}
	v.duration = min(v.duration, s.Run.Duration-v.from).Round(time.Minute)
	return v
}

func (v veto) estimateValue() float64 { return v.rule.EstimateValue(int(v.from / time.Minute)) }

// isDueToMemoryLevel reports whether memory that the user gave was above the scale-in threshold.
func (v veto) isDueToMemoryLevel() bool {
	return v.rule.Metric.Name == metrics.Memory && !v.rule.Source.Memory.Assumed && !v.rule.AppliesAt(v.estimateValue())
}

// lowAlarmDuration is the 15 one-minute data points that target tracking needs to scale in.
const lowAlarmDuration = 15 * time.Minute

// listLongVetoes returns the vetoes of at least lowAlarmDuration by policies whose metric does not follow
// the load per task. A policy whose metric does follow it is right to keep the tasks.
func (s service) listLongVetoes() (vetoes []veto) {
	for _, r := range s.Rules {
		followsLoad := r.Metric.Name.GetInfo().PerTask && r.Metric.Name != metrics.Memory
		if r.IsScaleOut || followsLoad || r.Policy.TargetTracking == nil {
			continue
		}
		if v := s.measureVeto(r); v.duration >= lowAlarmDuration {
			vetoes = append(vetoes, v)
		}
	}
	return vetoes
}

func (s service) newVetoFinding(v veto, severity Severity) Finding {
	r, duration, caveat := v.rule, format.Duration(v.duration), ""
	if r.Metric.Name == metrics.Memory && r.Source.Memory.Assumed {
		caveat = " (an assumed figure)"
	}
	return Finding{Severity: severity, Remedy: Remedy{"Let it scale out only.", setPolicyKey(r.Policy.Name, "disable_scale_in", true)},
		Title: fmt.Sprintf("Policy %s blocked scale-in for %s", r.Policy.Name, duration),
		Message: fmt.Sprintf("From %s another policy requested fewer tasks, but every target tracking policy must agree, and with %s at %s%s "+
			"against a target of %s, policy %s did not for %s.",
			s.formatTime(v.from), r.Metric.FormatLabel(), r.FormatValue(v.estimateValue()), caveat, r.FormatValue(r.Policy.TargetTracking.Target), r.Policy.Name, duration)}
}

// detectVetoedScaleIn omits the conditions of memory-blocks-scale-in and over-provisioned, which describe the same vetoes.
func detectVetoedScaleIn(s service) (findings []Finding) {
	vetoes := s.listLongVetoes()
	if _, found := s.findIdleMemoryRule(); found || len(vetoes) == 0 || slices.ContainsFunc(vetoes, veto.isDueToMemoryLevel) {
		return nil
	}
	if _, idleMinutes := s.findIdleMinutesAtMax(); len(idleMinutes) > 0 {
		return nil
	}
	for _, v := range vetoes {
		findings = append(findings, s.newVetoFinding(v, Note))
	}
	return findings
}

func detectMissingScaleIn(s service) []Finding {
	maxTasks := computeHighestMaxTasks(s.Service.Service)
	canAdd := s.CanScaleOut() && slices.ContainsFunc(s.Rules, isReachableScaleOut) ||
		computeHighestMinTasks(s.Service.Service) > s.MinTasks || slices.ContainsFunc(s.Policies, isActivePredictive)
	canRemove := !s.Scaling.SuspendScaleIn && slices.ContainsFunc(s.Rules, isReachableScaleIn) || slices.ContainsFunc(s.Policies, func(p policy.Policy) bool {
		return p.Scheduled != nil && p.Scheduled.MaxTasks != nil && *p.Scheduled.MaxTasks < maxTasks
	})
	if !canAdd || canRemove || s.MinTasks == maxTasks {
		return nil
	}
	reason, advice, changes := s.explainMissingScaleIn()
	effect := fmt.Sprintf("Whatever a peak adds, up to %s, stays and is paid for.", formatTasks(maxTasks))
	if n := len(s.Minutes); n > 0 && s.Minutes[n-1].Count.Desired > s.Tasks {
		effect = fmt.Sprintf("The count rose from %d to %d and stayed there.", s.Tasks, s.Minutes[n-1].Count.Desired)
	}
	return []Finding{{Severity: Warning, Title: "Nothing ever removes tasks", Message: joinSentences(reason, effect), Remedy: Remedy{advice, changes}}}
}

func (s service) explainMissingScaleIn() (reason, advice string, changes settings) {
	if s.Scaling.SuspendScaleIn {
		return "Scale-in is suspended.", "Resume it.", s.setKey(false, "scaling", "suspend_scale_in")
	}
	target := s.selectTarget()
	for _, r := range s.Rules {
		name := r.Policy.Name
		switch tracking := r.Policy.TargetTracking; {
		case !r.IsScaleOut && tracking == nil:
			return fmt.Sprintf("The scale-in step of policy %s can never apply.", name), "Repair that step.", s.repairSteps(r.Policy)
		case !r.IsScaleOut:
			return fmt.Sprintf("Policy %s scales in below %s %s, and an idle task reads %s.", name, r.FormatThreshold(), r.Metric.FormatLabel(), r.FormatValue(r.ComputeMinValue())),
				"Raise the target.", setPolicyKey(name, "target", target.value)
		case tracking != nil && tracking.DisableScaleIn && r.Metric.Name != metrics.Memory:
			return fmt.Sprintf("Policy %s has scale-in disabled, and no other removes tasks.", name), "Enable it.", setPolicyKey(name, "disable_scale_in", false)
		}
	}
	advice = fmt.Sprintf("Track %s as well.", target)
	if len(s.Rules) == 0 {
		return "Schedules and forecasts only raise the count: lowering the minimum removes no task by itself.", advice, s.setTracking(target)
	}
	r := s.Rules[0]
	reason = fmt.Sprintf("Policy %s only adds tasks.", r.Policy.Name)
	if step, minValue := r.Policy.Step, r.ComputeMinValue(); step != nil && step.Threshold == nil && step.Comparison == "" && !step.OnOK && r.GetThreshold() > minValue {
		scaleIn := policy.Adjustment{Below: new(minValue + scaleInFraction*(r.GetThreshold()-minValue)), Amount: -1}
		return reason, "Add a step that removes one.", setSteps(r.Policy, append(slices.Clone(step.Steps), scaleIn))
	}
	return reason, advice, s.setTracking(target)
}
