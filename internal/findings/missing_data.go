package findings

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/ecssim/ecssim/internal/bottleneck"
	"github.com/ecssim/ecssim/internal/format"
	"github.com/ecssim/ecssim/metrics"
	"github.com/ecssim/ecssim/policy"
	"github.com/ecssim/ecssim/sim"
)

// Codes of the findings about policies on a service without traffic or without tasks.
const (
	CodeAlarmWithoutData      Code = "alarm-without-data"
	CodeNoScaleFromZero       Code = "no-scale-from-zero"
	CodeBacklogBelowThreshold Code = "backlog-below-threshold"
)

func init() {
	registerChecks(
		check{code: CodeAlarmWithoutData, isStatic: true, detect: detectAlarmsWithoutData, causes: []Code{CodeNoScaleFromZero}},
		check{code: CodeNoScaleFromZero, isStatic: true, detect: detectNoScaleFromZero},
		check{code: CodeBacklogBelowThreshold, isStatic: true, detect: detectBacklogBelowThreshold},
	)
}

// canReachZeroTasks reports whether the service starts with no task, or a rule can remove its last one.
// Target tracking rounds up, so it removes the last task only if the metric is exactly zero.
func canReachZeroTasks(s *bottleneck.Service) bool {
	return s.MinTasks == 0 && s.MaxTasks > 0 && (s.Tasks == 0 || !s.Scaling.SuspendScaleIn && slices.ContainsFunc(s.Rules, func(r rule) bool {
		isUtilization := r.Metric.Name == metrics.CPU || r.Metric.Name == metrics.Memory
		if r.Policy.Step == nil {
			return isReachableScaleIn(r) && !isUtilization
		}
		return isReachableScaleIn(r) && r.Step.ComputeTaskCount(1, r.Policy.Step.MinAdjustmentMagnitude) <= 0
	}))
}

// hasDataAtZeroTasks reports whether the rule's metric has data points while its source has no task.
// Only a job queue does: tasks publish their own metrics, and a load balancer counts only requests that it can route.
func hasDataAtZeroTasks(r rule) bool {
	return r.Source.Kind == sim.Worker && (r.Metric.Name.GetInfo().JobQueue || r.Metric.Name == metrics.RequestCount) && !r.Metric.NoDataAtZeroTasks
}

// detectAlarmsWithoutData reports each step policy that relies on missing data to run its action.
func detectAlarmsWithoutData(s service) (findings []Finding) {
	var previous *policy.Policy
	for _, r := range s.Rules {
		step := r.Policy.Step
		if step == nil || r.Policy == previous {
			continue
		}
		actsOnMissingData := step.TreatMissingData == metrics.Breaching && !step.OnOK || step.TreatMissingData == metrics.NotBreaching && step.OnOK
		isMissingAtZeroTasks := canReachZeroTasks(r.Source) && !hasDataAtZeroTasks(r)
		// Without requests, a scale-out that does not run is harmless. Without tasks, so is a scale-in.
		f := Finding{Severity: Warning, Title: fmt.Sprintf("Policy %s takes no step while %s has no data", r.Policy.Name, r.Metric.FormatLabel())}
		var condition string
		switch {
		case !actsOnMissingData:
			continue
		case r.IsScaleOut && isMissingAtZeroTasks:
			condition, f.Advice, f.SuggestedSettings = "With no task", "Keep one task running, or use FILL in a metric math expression.", service{r.Source, s.variant}.setMinTasks(1)
		case !r.IsScaleOut && r.Metric.Name.GetInfo().HasPercentiles: // each request is one sample
			target := s.selectTarget()
			condition, f.Advice = "With no requests", fmt.Sprintf("Use FILL in a metric math expression, or track %s.", target)
			f.SuggestedSettings = s.setTracking(target, r.Policy.Name)
		default:
			continue
		}
		f.Message = fmt.Sprintf("%s, %s has no data points. The alarm treats that as %s and runs its action, but AWS refuses the action, "+
			"because it needs a data point to select a step.", condition, r.Metric.FormatLabel(), step.TreatMissingData)
		findings, previous = append(findings, f), r.Policy
	}
	return findings
}

// listScaleOutsFromZero returns the rules that can add a task to a service that has none. isExposed
// is true if the service can have none, and only a metric can end that.
func (s service) listScaleOutsFromZero() (rules []rule, isExposed bool) {
	if !s.CanScaleOut() || !canReachZeroTasks(s.Service) || computeHighestMinTasks(s.Service.Service) > 0 || slices.ContainsFunc(s.Policies, isActivePredictive) {
		return nil, false
	}
	for _, r := range s.Rules {
		if isReachableScaleOut(r) && (r.Source != s.Service || hasDataAtZeroTasks(r)) {
			rules = append(rules, r)
		}
	}
	return rules, slices.ContainsFunc(s.Rules, isReachableScaleOut)
}

func detectNoScaleFromZero(s service) []Finding {
	if rules, isExposed := s.listScaleOutsFromZero(); !isExposed || len(rules) > 0 {
		return nil
	}
	var metricLabels []string
	advice, changes := "Keep one task running.", s.setMinTasks(1)
	for _, r := range s.Rules {
		if isReachableScaleOut(r) && !slices.Contains(metricLabels, r.Metric.FormatLabel()) {
			metricLabels = append(metricLabels, r.Metric.FormatLabel())
		}
		if isReachableScaleOut(r) && r.Metric.NoDataAtZeroTasks {
			advice = "In the metric math expression, wrap the task count in FILL(running, 0); an IF on the count is not enough."
			changes = setPolicyKey(r.Policy.Name, "no_data_at_zero_tasks", false)
		}
	}
	impact := s.measureImpact(func(m *minute) bool { return m.IsDegraded && m.Count.Desired == 0 })
	measurement := ""
	if len(impact.minutes) > 0 {
		measurement = s.describeImpact(impact) + "."
	}
	return []Finding{{Severity: Error, Remedy: Remedy{advice, changes}, Title: "Once the service is at zero tasks, no policy can start one",
		Message:     joinSentences(fmt.Sprintf("The minimum is 0, and with no task there are no data points for %s.", format.List(metricLabels)), measurement),
		impactScore: impact.computeScore(), explainedMinutes: impact.minutes, causedMinutes: impact.minutes}}
}

// detectBacklogBelowThreshold reports a worker at zero tasks on which a single job breaches no threshold.
// For target tracking, AWS documents a start at the first data point, and the simulation
// follows that; https://github.com/aws/copilot-cli/issues/3376 reports none until the target is exceeded.
func detectBacklogBelowThreshold(s service) []Finding {
	rules, _ := s.listScaleOutsFromZero()
	if len(rules) == 0 || slices.ContainsFunc(rules, func(r rule) bool {
		countsJobs := r.Metric.Name == metrics.BacklogPerTask || r.Metric.Name == metrics.QueueDepth
		return !countsJobs || r.AppliesAt(1)
	}) {
		return nil
	}
	r := slices.MinFunc(rules, func(a, b rule) int { return cmp.Compare(a.GetThreshold(), b.GetThreshold()) })
	condition := fmt.Sprintf("Policy %s scales out only when %s reaches its step at %s.", r.Policy.Name, r.Metric.FormatLabel(), r.FormatThreshold())
	if r.Policy.TargetTracking != nil {
		condition = fmt.Sprintf("The alarm of policy %s needs %s above %s. AWS documents a start from zero at the first data point, "+
			"but one user saw none with the backlog at the target.", r.Policy.Name, r.Metric.FormatLabel(), r.FormatThreshold())
	}
	return []Finding{{Severity: Warning, SuggestedSettings: s.setMinTasks(1), Title: "At zero tasks, a small backlog may start no task",
		Message: condition, Advice: "Keep one task running, or add a step policy that acts on a single job."}}
}
