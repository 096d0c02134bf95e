package findings

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/ecssim/ecssim/internal/bottleneck"
	"github.com/ecssim/ecssim/internal/format"
	"github.com/ecssim/ecssim/policy"
	"github.com/ecssim/ecssim/sim"
)

// Codes of the findings about a scale-out that took too long.
const (
	CodeScalingLate     Code = "scaling-late"
	CodeMetricSaturated Code = "metric-saturated"
)

func init() {
	registerChecks(
		check{code: CodeScalingLate, detect: detectLateScaleOut, causes: append(listShortageCauses(CodeScalingLate), CodeFlapping)},
		check{code: CodeMetricSaturated, detect: detectSaturatedMetric, causes: slices.Concat(policyCauses, shortageCauses)},
	)
}

func detectLateScaleOut(s service) []Finding {
	impact, isReportable := s.measureShortage(bottleneck.CauseScaleOutDelay)
	if !isReportable {
		return nil
	}
	// Describe the degraded interval that contains the worst minute, ignoring gaps of one minute.
	first := impact.worstMinute.Index
	for first > 0 && (s.Minutes[first-1].IsDegraded || first > 1 && s.Minutes[first-2].IsDegraded) {
		first--
	}
	intervalStart, startupTime := s.Minutes[first].At, s.ComputeStartupTime()
	f, description := s.newShortageFinding(impact)
	f.Title = "No policy scaled out during the overload"
	delay := fmt.Sprintf("A new task takes %s to serve, after minutes of metric and alarm delay.", format.Duration(startupTime))
	if scaleOuts := s.ListScaleOuts(intervalStart-startupTime, impact.to+bottleneck.MaxReactionTime); len(scaleOuts) > 0 {
		decision := scaleOuts[0]
		r := s.findRule(decision.Policy, true)
		breachedAt, decidedAt, servingAt := toDuration(decision.FirstBreach), toDuration(decision.At), s.findFirstServingTime(decision)
		breakdown := s.formatDelayBreakdown(decision.Lag, decidedAt-breachedAt-decision.Lag, servingAt-decidedAt)
		f.Title = fmt.Sprintf("New tasks came %s after the load", format.Duration(servingAt-breachedAt))
		f.Summary = f.Title + ": " + strings.TrimSuffix(breakdown, healthCheckSuffix)
		subject := "The first new task"
		if intervalStart > impact.from {
			subject = "In the worst period the first new task"
		}
		delay = fmt.Sprintf("%s served at %s, %s after %s passed %s: %s.", subject, s.formatTime(servingAt), format.Duration(servingAt-breachedAt),
			r.Metric.FormatLabel(), r.FormatValue(decision.Threshold), breakdown)
	} else if i := slices.IndexFunc(s.Rules, isReachableScaleOut); i >= 0 {
		r := s.Rules[i]
		// The metric's lag already includes the first data point.
		alarmDelay := time.Duration(r.Alarm.DatapointsToAlarm)*r.Alarm.Period - min(r.Alarm.Period, r.Metric.Resolution)
		delay = fmt.Sprintf("A new task takes at least %s: %s.",
			format.Duration(r.Metric.Lag+alarmDelay+startupTime), s.formatDelayBreakdown(r.Metric.Lag, alarmDelay, startupTime))
	}
	if f.Message = description + ". " + delay; s.isDelayMostlyFromScaleIns() {
		f.knownCause = CodeFlapping
	}
	if s.Kind == sim.Worker { // jobs can wait for a policy that sizes each action to the backlog
		f.offer(s.replaceWithTracking(s.selectTargetFor(bottleneck.Threads)))
	}
	f.offer(s.listCapacityRemedies(impact.busiestMinute, max(s.computeRequiredTasks(impact), s.MinTasks+1), func(taskCount int) Remedy {
		return newRemedy(s.setMinTasks(taskCount), "Have %s running before the load comes, by a higher minimum or a schedule.", formatTasks(taskCount))
	})...)
	return []Finding{f}
}

// isDelayMostlyFromScaleIns reports whether the service waited for new tasks mostly
// because a policy had removed them, and less often because the traffic had risen.
func (s service) isDelayMostlyFromScaleIns() bool {
	return len(s.measurePrematureScaleIns().minutes) > len(s.FilterMinutes(bottleneck.CauseScaleOutDelay.Matches))
}

// findFirstServingTime returns when the first task of a scale-out accepted work, or would have after the run.
func (s service) findFirstServingTime(decision policy.Decision) time.Duration {
	earliest := toDuration(decision.At) + s.ComputeStartupTime()
	counts := s.Result.Counts
	for i := 1; i < len(counts); i++ {
		if counts[i].At >= earliest && counts[i].Serving > counts[i-1].Serving {
			return counts[i].At
		}
	}
	return earliest
}

const healthCheckSuffix = " and pass a health check"

// formatDelayBreakdown lists the components of the time from an overload until a new task serves.
func (s service) formatDelayBreakdown(metricDelay, alarmDelay, launchDelay time.Duration) string {
	const maxSchedulerDelay = 10 * time.Second // twice the 5 s from a decision to a task that ECS was measured to take
	components := []string{format.Duration(metricDelay) + " for the metric", format.Duration(alarmDelay) + " for the alarm"}
	startTime := s.StartTime
	if extra := launchDelay - s.ComputeStartupTime(); extra > maxSchedulerDelay && s.Config.Cluster != nil {
		components = append(components, format.Duration(extra)+" for an instance")
	} else {
		startTime += extra
	}
	components = append(components, format.Duration(startTime)+" to start")
	switch boot, registrationDelay := format.Duration(s.BootTime)+" to boot", s.LoadBalancer.RegistrationDelay; {
	case s.Kind == sim.Worker:
		components = append(components, boot)
	case registrationDelay == 0:
		components = append(components, boot+healthCheckSuffix)
	default:
		components = append(components, boot, format.Duration(registrationDelay)+" for the health check")
	}
	return strings.Join(components, ", ")
}

// detectSaturatedMetric reports target tracking that needed several scale-outs because its metric was at its maximum.
func detectSaturatedMetric(s service) []Finding {
	const (
		minScaleOutCount  = 3    // two can be one overload and its correction
		saturatedFraction = 0.95 // of the metric's maximum; booting tasks and sampling keep it under 100%
	)
	var current, longest []policy.Decision
	for _, decision := range s.ListScaleOuts(0, s.Run.Duration) {
		r := s.findRule(decision.Policy, true)
		if r.Policy == nil || r.Policy.TargetTracking == nil || decision.Value < saturatedFraction*r.ComputeMaxValue() {
			continue
		}
		if n := len(current); n > 0 && toDuration(decision.At-current[n-1].At) > r.Policy.TargetTracking.ScaleOutCooldown+bottleneck.MaxReactionTime {
			current = nil
		}
		if current = append(current, decision); len(current) > len(longest) {
			longest = current
		}
	}
	if len(longest) < minScaleOutCount {
		return nil
	}
	first, last := longest[0], longest[len(longest)-1]
	r := s.findRule(first.Policy, true)
	var counts []string
	for _, decision := range longest {
		counts = append(counts, format.Integer(decision.To))
	}
	// One action multiplies the count by at most maximum / target. This target at least doubles it, and is 30% lower.
	maxValue := r.ComputeMaxValue()
	target := max(1, math.Floor(min(maxValue/2, 0.7*r.GetThreshold())))
	return []Finding{{Severity: Warning, Remedy: newRemedy(setPolicyKey(first.Policy, "target", target), "A lower target takes larger steps."),
		impactScore: s.measureImpact(bottleneck.CauseScaleOutDelay.Matches).computeScore(),
		Title:       fmt.Sprintf("Policy %s needed %d scale-outs because %s stops at %s", first.Policy, len(longest), r.Metric.FormatLabel(), r.FormatValue(maxValue)),
		Message: fmt.Sprintf("With %s saturated at %s and a target of %s, one action multiplies the count by at most %.3g. "+
			"From %.0f tasks it went to %s, between %s and %s.",
			r.Metric.FormatLabel(), r.FormatValue(maxValue), r.FormatThreshold(), maxValue/r.GetThreshold(), math.Round(s.Minutes[first.FirstBreach/60].ServingTasks),
			format.List(counts), s.formatTime(toDuration(first.At)), s.formatTime(toDuration(last.At)))}}
}
