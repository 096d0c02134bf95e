package findings

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/ecssim/ecssim/internal/bottleneck"
	"github.com/ecssim/ecssim/internal/format"
	"github.com/ecssim/ecssim/sim"
)

// Codes of the findings about feedback loops that amplify an overload.
const (
	CodeHealthCheckSpiral Code = "health-check-spiral"
	CodeRetryStorm        Code = "retry-storm"
)

func init() {
	registerChecks(
		check{code: CodeHealthCheckSpiral, detect: detectHealthCheckSpiral, causes: slices.Concat(capacityCauses, []Code{CodeFlapping}, shortageCauses)},
		check{code: CodeRetryStorm, detect: detectRetryStorm},
	)
}

// countOverloadedUnhealthyTasks returns the number of tasks that failed health checks for
// a reason other than a hung client or a slow boot, and the time of the first.
func (s service) countOverloadedUnhealthyTasks() (taskCount int, first time.Duration) {
	incidents, _ := s.ListIncidents(sim.Unhealthy)
	for _, incident := range incidents {
		for _, m := range s.ListMinutes(incident.At, incident.At) {
			if m.Cause != bottleneck.CauseHungClient && (m.IsDegraded || !s.IsStoppedWhileBooting()) {
				taskCount, first = taskCount+incident.Tasks, cmp.Or(first, incident.At)
			}
		}
	}
	return taskCount, first
}

func detectHealthCheckSpiral(s service) []Finding {
	taskCount, first := s.countOverloadedUnhealthyTasks()
	if taskCount == 0 {
		return nil
	}
	impact := s.measureImpact(func(m *minute) bool {
		return m.IsReplacingTasks && m.Cause != bottleneck.CauseHungClient || m.Cause == bottleneck.CauseDilutedCPU
	})
	lb, f := &s.LoadBalancer, impact.newFinding()
	f.Title = format.Plural(taskCount, "overloaded task") + " failed health checks"
	f.Message = fmt.Sprintf("Health checks queue with the requests, and %d in a row over %s mark a task unhealthy. From %s ECS replaced %s%s.",
		lb.UnhealthyThreshold, format.Duration(lb.HealthCheckTimeout), s.formatTime(first), format.Plural(taskCount, "busy task"), impact.formatFailureClause())
	var selfSustainedMinutes int
	f.impactScore, selfSustainedMinutes = s.scoreFeedbackLoop(impact, func(m *minute) bool { return m.IsReplacingTasks })
	// The spiral is an effect of the overload, unless it prevented scale-out or outlasted the overload.
	switch stall := s.measureImpact(bottleneck.CauseDilutedCPU.Matches); {
	case len(stall.minutes) > 0:
		f.impactScore, f.causedMinutes = impact.computeScore(), impact.minutes
		f.Title = "Draining tasks held average CPU under the scale-out target for " + formatMinutes(len(stall.minutes))
		f.Message = fmt.Sprintf("From %s, %s failed health checks. Each then drained idle for %s and still counted in the average, so no policy scaled out. %s.",
			s.formatTime(first), format.Plural(taskCount, "overloaded task"), format.Duration(lb.DeregistrationDelay), s.describeImpact(impact))
		f.offer(s.shortenDrain())
	case s.isDelayMostlyFromScaleIns():
		f.symptomMinutes, f.knownCause = impact.minutes, CodeFlapping
	case selfSustainedMinutes > 0:
		f.symptomMinutes, f.excludedCauses = impact.minutes, slices.Concat(capacityCauses, shortageCauses)
		f.Message += fmt.Sprintf(" For %s the tasks would have sufficed without replacement.", formatMinutes(selfSustainedMinutes))
	default:
		f.symptomMinutes = impact.minutes
		if taskCount > 2*impact.worstMinute.Count.Desired { // each task was replaced twice, so new tasks failed too
			f.excludedCauses = []Code{CodeScalingLate}
		}
	}
	f.offer(s.disableKeepAlive(), s.failOpenEarlier(), s.shortenDrain(), s.relaxHealthCheck())
	f.offer(s.listMinTasksRemedies(impact.busiestMinute, s.computeRequiredTasks(impact))...)
	return []Finding{f}
}

// shortenDrain returns no remedy if the deregistration delay is at most a metric period.
func (s service) shortenDrain() Remedy {
	const delay = 30 * time.Second // half of a metric period
	if s.Kind != sim.Web || s.LoadBalancer.DeregistrationDelay <= 2*delay {
		return Remedy{}
	}
	return newRemedy(s.setKey(delay, "load_balancer", "deregistration_delay"), "Shorten the drain to %s.", format.Duration(delay))
}

// disableKeepAlive returns no remedy unless kept-alive connections hold threads, as they do up to Puma 6.
func (s service) disableKeepAlive() Remedy {
	if s.Queueing != sim.SharedQueue || !s.LoadBalancer.KeepAlive {
		return Remedy{}
	}
	return newRemedy(s.setKey(false, "load_balancer", "keep_alive"),
		"Up to Puma 6, kept-alive connections hold threads while a health check waits. Set enable_keep_alives false in config/puma.rb, or upgrade Puma.")
}

func (s service) failOpenEarlier() Remedy {
	const percent = 50 // so that the healthy tasks never get over twice their share
	if s.LoadBalancer.MinimumHealthyTargetsPercent >= percent {
		return Remedy{}
	}
	return newRemedy(s.setKey(percent, "load_balancer", "minimum_healthy_targets_percent"), "Route to every task when under %d%% are healthy.", percent)
}

// relaxHealthCheck returns a check that tolerates a queue, and still detects an unresponsive task within 3 minutes.
func (s service) relaxHealthCheck() Remedy {
	const (
		interval  = 30 * time.Second // AWS's default
		timeout   = 25 * time.Second // AWS requires less than the interval
		threshold = 5                // checks: 4 intervals and a timeout are under 3 minutes
	)
	lb := &s.LoadBalancer
	if lb.HealthCheckInterval > interval {
		return Remedy{}
	}
	var changes settings
	if lb.HealthCheckInterval < interval {
		changes = s.setKey(interval, "load_balancer", "health_check_interval")
	}
	if lb.HealthCheckTimeout < timeout {
		changes = append(changes, s.setKey(timeout, "load_balancer", "health_check_timeout")...)
	}
	if lb.UnhealthyThreshold != threshold {
		changes = append(changes, s.setKey(threshold, "load_balancer", "unhealthy_threshold")...)
	}
	return newRemedy(changes, "Relax the health check; it then takes %s to detect an unresponsive task.", format.Duration(threshold*interval))
}

func detectRetryStorm(s service) []Finding {
	const minMinuteCount = 2 // in a single minute, retries are a burst and not yet a loop
	impact := s.measureImpact((*minute).IsRetryStorm)
	if len(impact.minutes) < minMinuteCount || !impact.isSignificant() {
		return nil
	}
	var total sim.Outcomes
	for _, m := range impact.minutes {
		total.Add(m.Outcomes)
	}
	f := impact.newFinding()
	var selfSustainedMinutes int
	f.impactScore, selfSustainedMinutes = s.scoreFeedbackLoop(impact, (*minute).IsRetryStorm)
	selfSustained := ""
	if selfSustainedMinutes > 0 {
		selfSustained = fmt.Sprintf("For %s of that the tasks could have served the first attempts alone.", formatMinutes(selfSustainedMinutes))
	}
	f.Title = "Retries multiplied the load by " + format.Rounded(1+float64(total.Retries)/float64(max(total.Requests, 1)))
	f.Message = joinSentences(fmt.Sprintf("Clients sent %s retries on top of %s %s, when the service was already overloaded%s.", format.Integer(total.Retries),
		format.Plural(total.Requests, s.GetWorkNoun()), impact.formatPeriod(s.variant), impact.formatFailureClause()), selfSustained)
	f.offer(newRemedy(s.setKey(0, "retry", "limit"), "Do not retry after a timeout."))
	return []Finding{f}
}

// scoreFeedbackLoop returns a loop's impact score, and the number of minutes in which the loop alone degraded
// the service. If those hold half of the impact, the score ranks just above the overload's; otherwise below it.
func (s service) scoreFeedbackLoop(total impact, isLooping func(*minute) bool) (score float64, selfSustainedMinutes int) {
	own := s.measureImpact(func(m *minute) bool { return isLooping(m) && m.IsDegraded && m.IsWithinDesiredCapacity() })
	if len(own.minutes) < minSustainedMinutes || own.computeScore() < total.computeScore()/2 {
		return total.computeScore() / 2, 0
	}
	return total.computeScore() + 1, len(own.minutes)
}
