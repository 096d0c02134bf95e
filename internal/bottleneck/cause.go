package bottleneck

import (
	"time"

	"github.com/ecssim/ecssim/sim"
)

// ShortageCause is the reason for insufficient capacity in a degraded minute.
type ShortageCause int

// The causes.
const (
	CauseNone             ShortageCause = iota
	CauseNotTaskCount                   // more tasks would not have helped: a shared limit, memory, retries or health checks
	CauseHungClient                     // a task's client for a dependency was hung
	CauseTasksLost                      // killed tasks had not been replaced yet
	CauseTasksUnplaced                  // tasks waited for an instance
	CauseNoScaleOutPolicy               // no policy scales out
	CauseMaxTasks                       // the service was at its maximum
	CauseNoAlarmBreach                  // no metric reached a scale-out threshold
	CauseScaleOutDelay                  // a threshold was reached, and the new tasks were not serving yet
	CauseDilutedCPU                     // draining tasks kept the average CPU under a threshold that the serving tasks exceeded
	CausePrematureScaleIn               // a policy had removed tasks that the load still required
)

// MaxReactionTime is the longest delay from an overload to a scale-out that is attributed to it:
// 3 minutes of lag and 3 data points take 6 minutes, and the rest is a margin.
const MaxReactionTime = 10 * time.Minute

// Matches reports whether the minute has this cause.
func (c ShortageCause) Matches(m *Minute) bool { return m.Cause == c }

func (s *Service) assignCauses() {
	s.markBreaches()
	s.markIncidents()
	for _, m := range s.Minutes {
		if m.IsDegraded && m.Cause == CauseNone {
			m.Cause = s.findCause(m)
		}
	}
	// A surge that starts or ends within a minute degrades it without raising its mean above the threshold.
	for _, delayed := range s.FilterMinutes(CauseScaleOutDelay.Matches) {
		for _, adjacent := range s.ListMinutes(delayed.At-time.Minute, delayed.At+time.Minute) {
			if adjacent.Cause == CauseNoAlarmBreach {
				adjacent.Cause = CauseScaleOutDelay
			}
		}
	}
	s.markPrematureScaleIns()
	s.markDilutedStalls()
}

// findCause classifies a degraded minute. The earlier minutes must be classified already.
func (s *Service) findCause(m *Minute) ShortageCause {
	followsDelay := m.Index > 0 && s.Minutes[m.Index-1].Cause == CauseScaleOutDelay
	isRecovering := followsDelay && s.isDrainingBacklog(m)
	switch {
	case m.Resource == Database || m.Resource == Connections:
		return CauseNotTaskCount
	case m.Count.Unplaced > 0 || m.Index > 0 && s.Minutes[m.Index-1].Cause == CauseTasksUnplaced && s.Minutes[m.Index-1].Count.Unplaced > 0: // they start once placed
		return CauseTasksUnplaced
	case !s.CanScaleOut() && m.IsWithinDesiredCapacity() && (m.IsRetryStorm() || m.IsReplacingTasks):
		return CauseNotTaskCount
	case !s.CanScaleOut():
		return CauseNoScaleOutPolicy
	case m.IsAtMaxTasks() && !isRecovering:
		return CauseMaxTasks
	case m.IsBreaching || isRecovering || m.Count.Desired >= m.Count.Max:
		return CauseScaleOutDelay
	case m.IsReplacingTasks && m.Resource == CPU && followsDelay:
		return CauseScaleOutDelay // the alarm detected this overload; the replaced tasks now dilute the average
	}
	return CauseNoAlarmBreach
}

// isDrainingBacklog reports whether the minute only processed work that had queued before the latest tasks started.
func (s *Service) isDrainingBacklog(m *Minute) bool {
	const lookbackMinutes = 3 // heuristic: requests queue for up to the idle timeout, one minute by default, and may be retried
	switch {
	case m.Utilization >= SaturatedUtilization:
		return false
	case s.Kind == sim.Worker:
		return m.Backlog < s.Minutes[m.Index-1].Backlog
	}
	return s.Minutes[max(0, m.Index-lookbackMinutes)].ServingTasks < m.ServingTasks
}

func (s *Service) markBreaches() {
	for _, r := range s.Rules {
		if !r.IsScaleOut || !r.Comparison.IsUpward() || r.IsOnWrongSide() {
			continue
		}
		for _, m := range s.Minutes {
			m.IsBreaching = m.IsBreaching || r.AppliesAt(r.EstimateValue(m.Index))
		}
	}
	// An alarm on a maximum or on short periods can breach while the minute's mean does not.
	for _, d := range s.ListScaleOuts(0, s.Run.Duration) {
		for _, m := range s.ListMinutes(ToDuration(d.FirstBreach), ToDuration(d.At)-d.Lag) {
			m.IsBreaching = true
		}
	}
}

// computeReplacementTime returns the startup time, plus one minute for the scheduler to react.
func (s *Service) computeReplacementTime() time.Duration { return s.ComputeStartupTime() + time.Minute }

// markIncidents classifies the minutes from the loss of a task until its replacement.
func (s *Service) markIncidents() {
	const drainingTime = 2 * time.Minute // Fargate Spot's warning before it stops a task
	replacementTime := s.computeReplacementTime()
	incidents, _ := s.ListIncidents(sim.Unhealthy)
	for _, incident := range incidents {
		for _, m := range s.ListMinutes(incident.At, incident.At+replacementTime) {
			m.IsReplacingTasks = true
		}
	}
	incidents, _ = s.ListIncidents(sim.Killed)
	for _, incident := range incidents {
		for _, m := range s.ListMinutes(incident.At, incident.At+replacementTime+drainingTime) {
			if (m.IsDegraded || m.Errors[sim.TaskLost] > 0) && m.Demand < SaturatedUtilization*float64(m.Count.Desired) && m.Count.Unplaced == 0 {
				m.Cause = CauseTasksLost
			}
		}
	}
	// If demand exceeded the desired count, the overload is the cause and the incident is not.
	incidents, _ = s.ListIncidents(sim.OutOfMemory)
	for _, incident := range incidents {
		for _, m := range s.ListMinutes(incident.At-time.Second, incident.At+replacementTime) {
			if m.Resource = Memory; m.Demand < float64(m.Count.Desired) {
				m.Cause = CauseNotTaskCount
			}
		}
	}
	if from, to, found := s.FindHangInterval(); found {
		for _, m := range s.ListMinutes(from, to) {
			if m.Demand < float64(m.Count.Desired) {
				m.Cause = CauseHungClient
			}
		}
	}
}

// FindHangInterval returns the interval during which some task had a hung client.
func (s *Service) FindHangInterval() (from, to time.Duration, found bool) {
	hangs, hungTaskCount := s.ListIncidents(sim.Hung)
	if hungTaskCount == 0 {
		return 0, 0, false
	}
	from = hangs[0].At
	for _, incident := range s.Run.Incidents {
		if incident.Service != s.Name || incident.At < from {
			continue
		}
		switch incident.Type {
		case sim.OutOfMemory, sim.Unhealthy, sim.DeployEnded:
			hungTaskCount -= incident.Tasks
		}
		if hungTaskCount <= 0 && incident.At >= hangs[len(hangs)-1].At {
			if incident.Type == sim.Unhealthy { // ECS starts the replacement before it stops the task
				return from, min(incident.At+s.computeReplacementTime(), s.Run.Duration), true
			}
			return from, incident.At, true
		}
	}
	return from, s.Run.Duration, true
}
