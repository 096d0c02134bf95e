package bottleneck

import (
	"slices"
	"sort"
	"time"

	"github.com/ecssim/ecssim/policy"
)

// isWaitingForScaleOut reports whether the minute was degraded while a policy could have added tasks.
func (m *Minute) isWaitingForScaleOut() bool {
	return m.Cause == CauseScaleOutDelay || m.Cause == CauseNoAlarmBreach || m.Cause == CausePrematureScaleIn
}

// markPrematureScaleIns reclassifies each degraded interval that began because a policy had removed tasks.
func (s *Service) markPrematureScaleIns() {
	var scaleIns []policy.Decision
	for _, m := range s.Minutes {
		if !m.IsDegraded {
			continue
		}
		if m.Index > 0 && !s.Minutes[m.Index-1].IsDegraded {
			scaleIns = s.listPrematureScaleIns(m)
		}
		if len(scaleIns) > 0 && m.isWaitingForScaleOut() && m.Demand < SaturatedUtilization*float64(scaleIns[0].From) {
			m.Cause, m.ScaleIn = CausePrematureScaleIn, scaleIns[len(scaleIns)-1]
		}
	}
}

// listPrematureScaleIns returns the recent scale-ins that started from more tasks
// than served in the minute, and since which the demand had not risen much. It returns none if
// the remaining tasks had spare capacity, as when a small pool is exhausted at random.
func (s *Service) listPrematureScaleIns(m *Minute) (scaleIns []policy.Decision) {
	const (
		lookback       = 15 * time.Minute // the duration of target tracking's low alarm
		maxDemandRatio = 1.25             // a larger rise saturates even tasks at 72% utilization, so the traffic is the cause
	)
	if m.Demand < HighUtilization*min(m.ServingTasks, float64(m.Count.Serving)) {
		return nil
	}
	activities := s.Result.Activities
	first := sort.Search(len(activities), func(i int) bool { return ToDuration(activities[i].At) >= m.At-lookback })
	for _, d := range activities[first:] {
		if ToDuration(d.At) >= m.GetEnd() {
			break
		}
		if d.To < d.From && d.Lag > 0 && float64(d.From) > m.ServingTasks && m.Demand <= maxDemandRatio*s.Minutes[d.At/60].Demand {
			scaleIns = append(scaleIns, d)
		}
	}
	return scaleIns
}

// markDilutedStalls reclassifies each overload that lasted over MaxReactionTime with
// no scale-out because tasks that had failed health checks lowered the average CPU.
func (s *Service) markDilutedStalls() {
	const alarmDataPoints = 3 // target tracking needs that many in a row, so one diluted minute in as many stops it
	hasScaleOut := make(map[int]bool)
	for _, d := range s.ListScaleOuts(0, s.Run.Duration) {
		hasScaleOut[d.At/60] = true
	}
	for from := 0; from < len(s.Minutes); from++ {
		to, dilutedCount := from, 0
		for ; to < len(s.Minutes) && s.Minutes[to].isWaitingForScaleOut() && !hasScaleOut[to]; to++ {
			if s.isBreachDiluted(s.Minutes[to]) {
				dilutedCount++
			}
		}
		stall := s.Minutes[from:to]
		if len(stall) > int(MaxReactionTime/time.Minute) && alarmDataPoints*dilutedCount >= len(stall) &&
			slices.ContainsFunc(stall, func(m *Minute) bool { return m.IsReplacingTasks }) {
			for _, m := range stall {
				m.Cause = CauseDilutedCPU
			}
		}
		from = to
	}
}

// isBreachDiluted reports whether the serving tasks' CPU was beyond a scale-out threshold while the average was not.
func (s *Service) isBreachDiluted(m *Minute) bool {
	return !m.IsBreaching && m.Count.Desired < m.Count.Max && s.IsCPUDiluted(m) && slices.ContainsFunc(s.Rules, func(r Rule) bool {
		return r.IsScaleOut && r.IsCPU() && r.Source == s && r.AppliesAt(s.estimateServingCPU(m))
	})
}
