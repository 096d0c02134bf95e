package findings

import (
	"fmt"
	"slices"
	"time"

	"github.com/ecssim/ecssim/internal/awslimits"
	"github.com/ecssim/ecssim/internal/bottleneck"
	"github.com/ecssim/ecssim/internal/evaluate"
	"github.com/ecssim/ecssim/internal/format"
	"github.com/ecssim/ecssim/sim"
)

// Codes of the findings about symptoms that no other check accounts for.
const (
	CodeRequestsFailed Code = "requests-failed"
	CodeSLOMissed      Code = "slo-missed"
)

func init() {
	causes := slices.Concat(capacityCauses, shortageCauses)
	registerChecks(
		check{code: CodeRequestsFailed, detectFallback: detectUnexplainedFailures, causes: causes},
		check{code: CodeSLOMissed, detectFallback: detectUnexplainedLatency, causes: slices.Concat(causes, []Code{CodeRequestsFailed})},
	)
}

// detectUnexplainedFailures reports the most frequent type of failure in the unexplained minutes.
func detectUnexplainedFailures(s service, isExplained map[*minute]bool) []Finding {
	impact := s.measureImpact(func(m *minute) bool { return !isExplained[m] && m.Errors.Total() > 0 })
	if impact.failedCount == 0 {
		return nil
	}
	failedCount := slices.Max(impact.errors[:])
	cause := sim.Cause(slices.Index(impact.errors[:], failedCount))
	f := Finding{Severity: Note, impactScore: impact.computeScore(), Title: fmt.Sprintf("%s failed with %s", format.Plural(failedCount, s.GetWorkNoun()), cause)}
	if s.Result.SLO.ErrorRate > s.getSLO().ErrorRate && impact.errorRate > s.getSLO().ErrorRate {
		f.Severity = Error
	}
	explanation, remedies := s.explainFailures(cause, impact)
	f.Message = fmt.Sprintf("That is %s of all, %s. %s", formatPercent(100*float64(failedCount)/float64(s.Result.Requests)), impact.formatPeriod(s.variant), explanation)
	f.offer(remedies...)
	return []Finding{f}
}

// getSLO returns the effective SLO: the service's own, or else the default.
func (s service) getSLO() *sim.SLO {
	if s.SLO != nil {
		return s.SLO
	}
	return &evaluate.ListSLOs(s.Config)[s.Index].SLO
}

func (s service) findSlowestEndpoint() (name string, mean time.Duration) {
	name, seconds := s.findLongestEndpoint(func(w sim.Work) float64 { return w.Total })
	return name, toDuration(seconds)
}

func (s service) explainFailures(cause sim.Cause, impact impact) (string, []Remedy) {
	explainTimeout := func(timeout time.Duration, keys ...string) (string, []Remedy) {
		endpoint, mean := s.findSlowestEndpoint()
		// An exponentially distributed request exceeds 10 means with probability 5e-5.
		longer := min(max(2*timeout, (10*mean).Round(time.Second)), awslimits.MaxIdleTimeout)
		return fmt.Sprintf("They exceeded the timeout of %s with no long queue; the slowest endpoint, %s, takes %s on average.",
			format.Duration(timeout), endpoint, format.Duration(mean)), []Remedy{{"Make it faster, or raise the timeout.", s.setKey(longer, keys...)}}
	}
	lb, retry := &s.LoadBalancer, []Remedy{{"Retry them.", s.setKey(s.Retry.Limit+1, "retry", "limit")}}
	switch _, killedCount := s.ListIncidents(sim.Killed); {
	case cause == sim.GatewayTimeout:
		return explainTimeout(lb.IdleTimeout, "load_balancer", "idle_timeout")
	case cause == sim.RequestTimeout:
		return explainTimeout(s.RequestTimeout, "request_timeout")
	case cause == sim.DependencyTimeout:
		return "A required call timed out, and more tasks would not help.", retry
	case cause == sim.TaskLost && killedCount > 0:
		return "They were running on tasks that were killed.", retry
	case cause == sim.TaskLost:
		return fmt.Sprintf("Their tasks were stopped after draining for %s.", format.Duration(lb.DeregistrationDelay)),
			[]Remedy{{"Drain for longer.", s.setKey(max(2*lb.DeregistrationDelay, lb.IdleTimeout), "load_balancer", "deregistration_delay")}}
	}
	return "The service was briefly short of tasks.", s.listMinTasksRemedies(impact.busiestMinute, s.computeRequiredTasks(impact))
}

func (s service) hasMissedLatencySLO() bool {
	return s.Run != nil && slices.ContainsFunc(evaluate.ListWorstObjectives(s.getSLO(), s.Result.SLO), evaluate.Objective.IsMissed)
}

// detectUnexplainedLatency reports an exceeded latency limit, unless another finding accounts for slow minutes.
func detectUnexplainedLatency(s service, isExplained map[*minute]bool) []Finding {
	result := s.Result.SLO
	objectives := evaluate.ListWorstObjectives(s.getSLO(), result)
	i := slices.IndexFunc(objectives, evaluate.Objective.IsMissed)
	if i < 0 || len(s.ListWarmupMinutes()) > 0 || slices.ContainsFunc(s.Minutes, func(m *minute) bool {
		return isExplained[m] && (m.IsDegraded || m.Cause == bottleneck.CauseHungClient || m.Resource == bottleneck.Database)
	}) {
		return nil
	}
	percentile, actual, limit := objectives[i].Name, format.Duration(objectives[i].Actual), format.Duration(objectives[i].Limit)
	explanation, remedies := s.explainLatency(s.FindBottleneckMinute())
	f := Finding{Severity: Warning, impactScore: float64(result.MinutesOutside),
		Title:   fmt.Sprintf("The %s latency reached %s, and the SLO allows %s", percentile, actual, limit),
		Message: fmt.Sprintf("The SLO was missed for %s, first at %s. %s", formatMinutes(result.MinutesOutside), s.formatTime(result.FirstMiss), explanation)}
	f.offer(remedies...)
	return []Finding{f}
}

func (s service) explainLatency(m *minute) (string, []Remedy) {
	const (
		minLatencyRatio       = 1.25 // mean latency / work per request, as in an M/M/1 queue at 20% utilization
		minEndpointRatio      = 5    // slowest endpoint / mean work; heuristic for when routing by load beats round robin
		lowLatencyUtilization = 0.4  // the M/M/1 mean wait is two thirds of a service time
	)
	endpoint, mean := s.findSlowestEndpoint()
	hasQueued := s.Result.Latency.Mean.Seconds() > minLatencyRatio*m.Work.Total
	usesRoundRobin := s.Kind == sim.Web && s.LoadBalancer.Algorithm == sim.RoundRobin && m.ServingTasks > 1.5 // a mean that rounds to 2 or more
	moreTasks := s.listMinTasksRemedies(m, max(roundUp(m.Demand/lowLatencyUtilization), roundUp(m.ServingTasks)+1))
	switch {
	case s.isSlowedDown(m):
		return fmt.Sprintf("A slow database or dependency took the mean %s from %s to %s. More tasks would do little.",
			s.GetWorkNoun(), formatSeconds(s.Work.Total), formatSeconds(m.Work.Total)), nil
	case hasQueued && m.Utilization < bottleneck.HighUtilization && mean.Seconds() > minEndpointRatio*m.Work.Total && usesRoundRobin:
		changes := s.setKey(string(sim.LeastOutstanding), "load_balancer", "algorithm")
		if s.LoadBalancer.SlowStart > 0 { // AWS allows it with round robin only
			changes = append(changes, s.setKey(time.Duration(0), "load_balancer", "slow_start")...)
		}
		return fmt.Sprintf("The tasks had spare capacity on average, but round robin keeps sending requests to one that is busy with %s, which takes %s.",
			endpoint, format.Duration(mean)), append([]Remedy{{"Route by least outstanding requests.", changes}}, moreTasks...)
	case hasQueued || m.Utilization >= conservativeUtilization:
		return fmt.Sprintf("At that time %s, so work often queued.", s.DescribeSaturation(m)), moreTasks
	}
	return fmt.Sprintf("The tasks had spare capacity, so the time is in the work itself: the slowest endpoint, %s, takes %s on average. "+
		"Make the work faster; more tasks would do little.", endpoint, format.Duration(mean)), nil
}
