package bottleneck

import "time"

// ListWarmupMinutes returns each run of degraded or slow minutes that began during a task's
// warm-up, for as long as the same tasks would have had spare capacity when warm.
func (s *Service) ListWarmupMinutes() (minutes []*Minute) {
	const minSlowdown = 0.25 // of the work per request; M/M/1 queueing adds as much at 20% utilization
	if s.WarmupDuration <= 0 || (s.WarmupFactor-1)*s.Work.CPU < minSlowdown*s.Work.Total {
		return nil
	}
	counts, next := s.Result.Counts, 1
	var warmupEnd time.Duration
	var wasSlow, isCaused bool
	for _, m := range s.Minutes {
		for ; next < len(counts) && counts[next].At < m.GetEnd(); next++ {
			if counts[next].Serving > counts[next-1].Serving {
				warmupEnd = counts[next].At + s.WarmupDuration
			}
		}
		isSlow := m.IsDegraded || m.OutsideSLO
		hasSpareCapacity := m.Demand < HighUtilization*m.ServingTasks && m.Resource != Database && m.Resource != Connections
		isCaused = isSlow && hasSpareCapacity && (isCaused || !wasSlow && m.At < warmupEnd)
		if wasSlow = isSlow; isCaused {
			minutes = append(minutes, m)
		}
	}
	return minutes
}
