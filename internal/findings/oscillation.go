package findings

import (
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/ecssim/ecssim/internal/bottleneck"
	"github.com/ecssim/ecssim/internal/format"
	"github.com/ecssim/ecssim/metrics"
	"github.com/ecssim/ecssim/policy"
)

// Codes of the findings about scaling activities that the traffic did not require.
const (
	CodeBootCPUScaleOut Code = "boot-cpu-scale-out"
	CodeFlapping        Code = "flapping"
)

func init() {
	registerChecks(
		check{code: CodeBootCPUScaleOut, detect: detectBootCPUScaleOuts},
		check{code: CodeFlapping, detect: detectFlapping, causes: slices.Concat(policyCauses, []Code{CodePoliciesConflict, CodeAlarmWithoutData, CodeNoScaleIn, CodeJobsInterrupted})},
	)
}

// measureBootCPU returns the mean percentage points of CPU that booting tasks contributed
// to a scale-out's alarm, and whether the traffic alone would have stayed under the threshold.
func (s service) measureBootCPU(decision policy.Decision) (bootCPU float64, isCause bool) {
	const (
		minBootCPU         = 10   // percentage points: one task in ten booting at full CPU
		maxTrafficFraction = 0.95 // of the threshold; closer to it, sampling noise can trigger the alarm too
	)
	if r := s.findRule(decision.Policy, true); r.Metric.Name != metrics.CPU || r.Source != s.Service {
		return 0, false
	}
	minutes := s.ListMinutes(toDuration(decision.FirstBreach), toDuration(decision.At)-decision.Lag)
	var trafficCPU float64
	for _, m := range minutes {
		if m.IsDegraded {
			return 0, false
		}
		bootCPU += m.BootCPU
		trafficCPU += s.EstimateMetric(metrics.CPU, s.Work, m.ComputeRate()/max(1, min(m.ServingTasks, float64(decision.From))), 1)
	}
	count := float64(len(minutes))
	return bootCPU / count, bootCPU >= minBootCPU*count && trafficCPU < maxTrafficFraction*decision.Threshold*count
}

func detectBootCPUScaleOuts(s service) []Finding {
	scaleOuts := slices.DeleteFunc(s.ListScaleOuts(0, s.Run.Duration), func(decision policy.Decision) bool {
		_, isCause := s.measureBootCPU(decision)
		return !isCause
	})
	if len(scaleOuts) == 0 {
		return nil
	}
	first := scaleOuts[0]
	r := s.findRule(first.Policy, true)
	bootCPU, _ := s.measureBootCPU(first)
	f := Finding{Severity: Warning, Title: "Booting tasks, not traffic, caused " + format.Plural(len(scaleOuts), "scale-out")}
	if s.BootTime < time.Minute { // it can raise one data point, but not keep an alarm in ALARM
		f.Severity = Note
	}
	// A boot overlaps its whole periods and a partial one at each end; one more period is free of it.
	periodCount := int(s.BootTime/r.Alarm.Period) + 3
	if r.Policy.Step != nil && r.Alarm.DatapointsToAlarm == r.Alarm.EvaluationPeriods && periodCount > r.Alarm.EvaluationPeriods {
		f.offer(newRemedy(setPolicyKey(first.Policy, "evaluation_periods", periodCount), "Make the alarm outlast the boot."))
	}
	f.offer(newRemedy(s.setKey(min(s.BootTime/2, 30*time.Second), "boot_time"), "Shorten the boot.")) // to at most half of a metric period
	f.Message = fmt.Sprintf("At %s policy %s went from %d to %d tasks on %s CPU, which the traffic alone would not have reached. "+
		"ECS counts tasks in the service's CPU during their %s boot, and that added %s points to the mean.",
		s.formatTime(toDuration(first.At)), first.Policy, first.From, first.To, formatPercent(first.Value), format.Duration(s.BootTime), format.Rounded(bootCPU))
	return []Finding{f}
}

// reversal is a scale-in, and the scale-out that followed it within lowAlarmDuration.
type reversal struct{ scaleIn, scaleOut policy.Decision }

func (s service) listReversals() (reversals []reversal) {
	if s.Run == nil {
		return nil
	}
	activities := s.Result.Activities
	for i := 1; i < len(activities); i++ {
		in, out := activities[i-1], activities[i]
		if in.To >= in.From || out.To <= out.From || in.Lag == 0 || out.Lag == 0 || toDuration(out.At-in.At) > lowAlarmDuration {
			continue
		}
		// An empty queue does not show how many tasks are spare, so tracking the backlog must remove tasks until jobs wait.
		r := s.findRule(in.Policy, false)
		if tracksBacklog := r.Policy != nil && r.Policy.TargetTracking != nil && r.Metric.Name == metrics.BacklogPerTask; !tracksBacklog || in.Policy != out.Policy {
			reversals = append(reversals, reversal{in, out})
		}
	}
	return reversals
}

// isFlapping reports whether a window holds three reversals, or two under constant demand.
func (s service) isFlapping(reversals []reversal) bool {
	const (
		windowSeconds   = 2 * 3600 // three cycles of a low alarm, a cooldown and a scale-out take about 80 minutes
		maxDemandChange = 0.1      // a fraction: the gap between target tracking's two thresholds
	)
	getDemand := func(second int) float64 { return s.Minutes[max(0, min(second/60, len(s.Minutes)-1))].Demand }
	lastConstantDemandAt := 0 // seconds
	for i, r := range reversals {
		if i >= 2 && r.scaleIn.At-reversals[i-2].scaleIn.At <= windowSeconds {
			return true
		}
		if before, after := getDemand(r.scaleIn.FirstBreach), getDemand(r.scaleOut.FirstBreach); math.Abs(after-before) < maxDemandChange*before {
			if lastConstantDemandAt > 0 && r.scaleIn.At-lastConstantDemandAt <= windowSeconds {
				return true
			}
			lastConstantDemandAt = r.scaleOut.At
		}
	}
	return false
}

func (s service) measurePrematureScaleIns() impact {
	return s.measureImpact(bottleneck.CausePrematureScaleIn.Matches)
}

// detectFlapping reports scale-ins that degraded the service, else scale-ins that were repeatedly reversed.
func detectFlapping(s service) []Finding {
	var f Finding
	var in, out policy.Decision
	reversals := s.listReversals()
	if impact, isReportable := s.measureShortage(bottleneck.CausePrematureScaleIn); isReportable {
		scaleInTimes := map[int]bool{}
		for _, m := range impact.minutes {
			scaleInTimes[m.ScaleIn.At] = true
		}
		var description string
		f, description = s.newShortageFinding(impact)
		in = impact.minutes[0].ScaleIn
		if scaleOuts := s.ListScaleOuts(toDuration(in.At), s.Run.Duration); len(scaleOuts) > 0 {
			out = scaleOuts[0]
		}
		f.Title = fmt.Sprintf("Policy %s scaled in %s while the load was still high", in.Policy, formatTimes(len(scaleInTimes)))
		f.Message = fmt.Sprintf("At %s it went from %d to %d tasks, while the load was that of %s fully busy ones. %s.",
			s.formatTime(toDuration(in.At)), in.From, in.To, format.Rounded(impact.minutes[0].Demand), description)
		if r := s.findRule(in.Policy, false); r.Policy != nil && !r.Metric.Name.GetInfo().PerTask {
			f.Message += fmt.Sprintf(" Low %s does not show that a task is spare.", r.Metric.FormatLabel())
		}
		f.offer(s.listFlappingRemedies(in.Policy, out.Policy)...)
		f.offer(s.listMinTasksRemedies(impact.busiestMinute, s.computeRequiredTasks(impact))...)
	} else if s.isFlapping(reversals) {
		in, out = reversals[0].scaleIn, reversals[0].scaleOut
		f = Finding{Severity: Warning, Title: fmt.Sprintf("The task count is flapping: %d scale-ins were soon reversed", len(reversals)),
			Message: fmt.Sprintf("Tasks were removed and added again within %s, %d times between %s and %s. "+
				"The first time, policy %s went from %d to %d, and %s later policy %s went to %d.",
				format.Duration(lowAlarmDuration), len(reversals), s.formatTime(toDuration(in.At)), s.formatTime(toDuration(reversals[len(reversals)-1].scaleOut.At)),
				in.Policy, in.From, in.To, formatSeconds(out.At-in.At), out.Policy, out.To)}
		f.offer(s.listFlappingRemedies(in.Policy, out.Policy)...)
	} else {
		return nil
	}
	if c, found := s.findConflict(); found && 2*len(s.listReversalsOf(c)) > len(reversals) {
		f.knownCause = CodePoliciesConflict
	}
	return []Finding{f}
}

func (s service) listFlappingRemedies(scaleInPolicy, scaleOutPolicy string) (remedies []Remedy) {
	const longCooldown = 2 * lowAlarmDuration
	in, out, target := s.findRule(scaleInPolicy, false), s.findRule(scaleOutPolicy, true), s.selectTarget()
	switch {
	case in.Policy == nil || out.Policy == nil: // an exact step, which can act in either direction, or no scale-out
		return []Remedy{s.replaceWithTracking(target, scaleInPolicy)}
	case out.Metric.Name == metrics.Memory && in.Metric.Name != metrics.Memory:
		remedies = append(remedies, s.dropMemoryPolicies())
	case in.Policy.TargetTracking != nil && in.Policy != out.Policy && !in.Policy.TargetTracking.DisableScaleIn && slices.ContainsFunc(s.Rules,
		func(r rule) bool { return r.Policy != in.Policy && isReachableScaleIn(r) }):
		remedies = append(remedies, newRemedy(setPolicyKey(scaleInPolicy, "disable_scale_in", true), "Let policy %s scale out only.", scaleInPolicy))
	case in.Policy.TargetTracking != nil && in.Policy.TargetTracking.ScaleInCooldown < longCooldown && out.Metric.Name.GetInfo().PerTask:
		remedies = append(remedies, newRemedy(setPolicyKey(scaleInPolicy, "scale_in_cooldown", longCooldown), "Scale in more slowly."))
	case out.IsCPU() && out.Source == s.Service && out.GetThreshold() < bottleneck.HighUtilization*out.ComputeMaxValue():
		target = trackingTarget{metrics.CPU, out.GetThreshold()}
	}
	// Target tracking removes a task only if the rest can take its load.
	return append(remedies, s.replaceWithTracking(target, scaleInPolicy), s.replaceWithTracking(target, scaleInPolicy, scaleOutPolicy))
}
