package findings

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/ecssim/ecssim/internal/bottleneck"
	"github.com/ecssim/ecssim/internal/format"
	"github.com/ecssim/ecssim/policy"
	"github.com/ecssim/ecssim/sim"
)

// Codes of the findings about a task count that stayed too low.
const (
	CodeUnderProvisioned Code = "under-provisioned"
	CodeQueueGrowing     Code = "queue-growing"
	CodeMaxTasksReached  Code = "max-tasks-reached"
	CodeScalingBlind     Code = "scaling-blind"
)

func init() {
	registerChecks(
		check{code: CodeUnderProvisioned, causes: listShortageCauses(CodeUnderProvisioned),
			detect: func(s service) []Finding { return s.reportFixedCountShortage(CodeUnderProvisioned) }},
		check{code: CodeQueueGrowing, causes: listShortageCauses(CodeQueueGrowing),
			detect: func(s service) []Finding { return s.reportFixedCountShortage(CodeQueueGrowing) }},
		check{code: CodeMaxTasksReached, causes: listShortageCauses(CodeMaxTasksReached), detect: detectMaxTasksReached},
		check{code: CodeScalingBlind, causes: listShortageCauses(CodeScalingBlind), detect: detectUndetectedOverload},
	)
}

// listShortageCauses returns the causes of one of shortageCauses. The link to and from health-check-spiral
// forms no cycle, because a spiral has either caused minutes or symptom minutes, never both.
func listShortageCauses(code Code) []Code {
	return slices.Concat(capacityCauses, []Code{CodeIdleVCPUs, CodeHealthCheckSpiral}, policyCauses, []Code{CodePoliciesConflict}, listCausesBefore(shortageCauses, code))
}

// measureShortage summarizes the minutes with one cause. They are reportable if their
// impact is significant, or if requests queued at all and a latency limit was exceeded.
func (s service) measureShortage(cause bottleneck.ShortageCause) (total impact, isReportable bool) {
	total = s.measureImpact(cause.Matches)
	return total, total.isSignificant() || total.queuedMinuteCount > 0 && s.hasMissedLatencySLO()
}

// isQueueGrowing reports whether the run ended, for the given cause, with jobs arriving faster than they were processed.
func (s service) isQueueGrowing(cause bottleneck.ShortageCause) bool {
	const lookbackMinutes = 5 // the default SLO window
	lastIndex := len(s.Minutes) - 1
	if s.Kind != sim.Worker || lastIndex < 1 {
		return false
	}
	last, earlier := s.Minutes[lastIndex], s.Minutes[max(0, lastIndex-lookbackMinutes)]
	return last.Cause == cause && last.Backlog > earlier.Backlog && last.Utilization > bottleneck.SaturatedUtilization
}

// newShortageFinding returns a finding on minutes of one cause, and a clause that describes their impact.
func (s service) newShortageFinding(impact impact) (f Finding, description string) {
	f, description = impact.newFinding(), s.describeImpact(impact)+s.describeSlowdown(impact.busiestMinute)
	f.attributeMinutes(impact.minutes)
	if s.isQueueGrowing(impact.worstMinute.Cause) {
		f.Severity, description = Error, description+", and the queue was still growing when the run ended"
	}
	return f, description
}

// isSlowedDown reports whether events raised the minute's work per request by 20%, which
// is what takes a service from the target utilization to high utilization.
func (s service) isSlowedDown(m *minute) bool { return m.Work.Total >= 1.2*s.Work.Total }

// describeSlowdown returns a clause on the event that slowed the minute's requests, or "".
func (s service) describeSlowdown(m *minute) string {
	for _, e := range s.Config.Events {
		if s.isSlowedDown(m) && m.IsDuring(e) && (e.Type == sim.SlowDatabase || e.Type == sim.SlowDependency) {
			return fmt.Sprintf(", with %s %s times as slow as usual", cmp.Or(e.Dependency, "the database"), format.Number(e.Factor))
		}
	}
	return ""
}

// reportFixedCountShortage reports the shortage of a service without a scale-out rule, if its classification is code.
func (s service) reportFixedCountShortage(code Code) []Finding {
	impact, isReportable := s.measureShortage(bottleneck.CauseNoScaleOutPolicy)
	worst := impact.worstMinute
	if !isReportable || worst.Resource == bottleneck.Pool && worst.Utilization < bottleneck.SaturatedUtilization {
		return nil // in the second case the pools were too small, not the task count
	}
	classification, title := CodeUnderProvisioned, "There are too few tasks, and no policy adds any"
	if s.describeSlowdown(impact.busiestMinute) != "" {
		title = "There are too few tasks for a slowdown, and no policy adds any"
	}
	if s.isQueueGrowing(bottleneck.CauseNoScaleOutPolicy) {
		classification, title = CodeQueueGrowing, "Jobs arrive faster than they are processed, and no policy adds tasks"
	}
	if len(s.Policies) > 0 && worst.Count.Desired >= worst.Count.Max {
		classification = CodeMaxTasksReached
	}
	if classification != code {
		return nil
	}
	f, description := s.newShortageFinding(impact)
	f.Title, f.Message = title, fmt.Sprintf("%s. At worst %s.", description, s.DescribeSaturation(impact.busiestMinute))
	f.offer(s.listMinTasksRemedies(impact.busiestMinute, s.computeRequiredTasks(impact))...)
	return []Finding{f}
}

// isLimitedByMaxTasks reports whether the maximum degraded the minute, or blocked a scale-out under real load.
func isLimitedByMaxTasks(m *minute) bool {
	isSufficientFixedCount := m.Count.Min == m.Count.Max && m.Utilization < conservativeUtilization
	needsScaleOut := m.IsBreaching && !isSufficientFixedCount && m.Utilization >= bottleneck.LowUtilization &&
		m.Resource != bottleneck.Database && m.Cause != bottleneck.CauseNotTaskCount && m.Cause != bottleneck.CauseHungClient
	return m.Cause == bottleneck.CauseMaxTasks || needsScaleOut && m.Count.Desired >= m.Count.Max && m.IsAtMaxTasks()
}

func detectMaxTasksReached(s service) []Finding {
	if !s.CanScaleOut() {
		return s.reportFixedCountShortage(CodeMaxTasksReached)
	}
	degraded, isDegraded := s.measureShortage(bottleneck.CauseMaxTasks)
	limited := s.measureImpact(isLimitedByMaxTasks)
	if !isDegraded && len(limited.minutes) < minSustainedMinutes {
		return nil
	}
	maxTasks, duration := limited.worstMinute.Count.Max, formatMinutes(len(limited.minutes))
	// One point per hour ranks it below any finding with queueing, which scores one per minute.
	f := Finding{Severity: Warning, impactScore: float64(len(limited.minutes)) / 60}
	effect := fmt.Sprintf("The policies requested more %s, and the load reached %s of what those tasks can serve.",
		limited.formatPeriod(s.variant), formatPercent(100*limited.demand/float64(max(maxTasks, 1))))
	if isDegraded {
		f, effect = s.newShortageFinding(degraded)
		effect = fmt.Sprintf("%s; at worst %s.", effect, s.DescribeSaturation(degraded.busiestMinute))
	}
	f.Title = fmt.Sprintf("Scaling was limited to the maximum of %s for %s", formatTasks(maxTasks), duration)
	f.Message = effect
	required := max(s.computeRequiredTasks(limited), maxTasks+1)
	if !isDegraded {
		required = s.computeTasksBelowThresholds(limited, required)
	}
	f.offer(s.listCapacityRemedies(limited.busiestMinute, required, func(taskCount int) Remedy {
		changes := s.setKey(max(taskCount, s.MaxTasks), "max_tasks")
		for _, p := range s.Policies {
			if action := p.Scheduled; action != nil && action.MaxTasks != nil && *action.MaxTasks == maxTasks {
				changes = append(changes, setPolicyKey(p.Name, "max_tasks", taskCount)...)
			}
		}
		return newRemedy(changes, "Allow %d tasks.", taskCount)
	})...)
	return []Finding{f}
}

// computeTasksBelowThresholds raises taskCount until each metric that is inversely proportional
// to it stays under its threshold: tasks x value / threshold, with a 10% margin.
func (s service) computeTasksBelowThresholds(period impact, taskCount int) int {
	for _, r := range s.Rules {
		if info := r.Metric.Name.GetInfo(); !r.IsScaleOut || info.Unit == "" || !info.PerTask || r.GetThreshold() <= 0 || r.Step.Lower > r.Alarm.Threshold {
			continue
		}
		for _, m := range s.ListMinutes(period.from, period.to) {
			if value := r.EstimateValue(m.Index); r.AppliesAt(value) {
				taskCount = max(taskCount, roundUp(1.1*value/r.GetThreshold()*max(m.ServingTasks, min(m.Demand, float64(taskCount)))))
			}
		}
	}
	return taskCount
}

func detectUndetectedOverload(s service) []Finding {
	impact, isReportable := s.measureShortage(bottleneck.CauseNoAlarmBreach)
	if !isReportable {
		return nil
	}
	var readings, metricLabels []string
	var previous *policy.Policy
	for _, r := range s.Rules {
		if !r.IsScaleOut || r.Policy == previous {
			continue
		}
		previous = r.Policy
		maxValue := 0.0
		for _, m := range impact.minutes {
			if !math.IsNaN(m.CPU) {
				maxValue = max(maxValue, r.EstimateValue(m.Index))
			}
		}
		readings = append(readings, fmt.Sprintf("%s was at most %s against the %s of policy %s", r.Metric.FormatLabel(), r.FormatValue(maxValue), r.FormatThreshold(), r.Policy.Name))
		if !slices.Contains(metricLabels, r.Metric.FormatLabel()) {
			metricLabels = append(metricLabels, r.Metric.FormatLabel())
		}
	}
	f, description := s.newShortageFinding(impact)
	f.offer(s.listUndetectedOverloadRemedies(impact)...)
	f.Title = fmt.Sprintf("The service was overloaded while %s stayed under the scaling threshold", format.List(metricLabels))
	f.Summary = fmt.Sprintf("%s, with no alarm breach: %s", s.describeImpact(impact), format.List(readings))
	f.Message = fmt.Sprintf("%s; at worst %s. No alarm breached: %s.", description, s.DescribeSaturation(impact.busiestMinute), format.List(readings))
	return []Finding{f}
}

func (s service) listUndetectedOverloadRemedies(impact impact) (remedies []Remedy) {
	switch busiest, hadNoTask := impact.busiestMinute, impact.worstMinute.ServingTasks == 0; {
	case hadNoTask && s.Kind == sim.Worker: // a job queue has a metric at zero tasks, and CPU has none
		remedies = append(remedies, s.replaceWithTracking(s.selectTargetFor(bottleneck.Threads)))
	case hadNoTask:
	case busiest.Resource == bottleneck.Pool && s.Pool < s.Threads:
		remedies = append(remedies, newRemedy(s.setKey(s.Threads, "pool"), "Threads that wait for a connection use no CPU: set pool equal to threads."))
	case s.IsCPUDiluted(busiest):
		remedies = append(remedies, s.shortenDrain())
		fallthrough
	default:
		remedies = append(remedies, s.replaceWithTracking(s.selectTargetFor(busiest.Resource)))
	}
	return append(remedies, s.listMinTasksRemedies(impact.busiestMinute, s.computeRequiredTasks(impact))...)
}
