package sim

import (
	"time"

	"github.com/ecssim/ecssim/metrics"
)

// sloWindow holds the latency histograms of the most recent SLO window.
type sloWindow struct {
	length  int                  // minutes
	minutes []*metrics.Histogram // ring buffer
	latency metrics.Histogram    // the sum of minutes
}

func newSLOWindow(slo *SLO) *sloWindow {
	if slo == nil {
		return nil
	}
	return &sloWindow{length: int(slo.Window / time.Minute)}
}

func (w *sloWindow) add(minute int, latency *metrics.Histogram) {
	if minute < w.length {
		w.minutes = append(w.minutes, new(metrics.Histogram))
	}
	slot := w.minutes[minute%w.length]
	w.latency.Remove(slot)
	slot.Reset()
	slot.Merge(latency)
	w.latency.Merge(slot)
}

// evaluateSLO evaluates the window that ends with the minute just closed. Windows slide by
// one minute; a run shorter than SLO.Window is evaluated as one window.
func (s *service) evaluateSLO(now int) {
	w, minutes := s.slo, s.result.Minutes
	if w == nil {
		return
	}
	w.add(len(minutes)-1, s.meter.latency)
	if len(minutes) < w.length && now < s.simulation.end {
		return
	}
	var outcomes Outcomes
	for i := max(0, len(minutes)-w.length); i < len(minutes); i++ {
		outcomes.Add(minutes[i].Outcomes)
		outcomes.Errors[TaskLost] -= minutes[i].ExemptErrors
	}
	last, latency := &minutes[len(minutes)-1], summarizeLatency(&w.latency)
	if latency.Count == 0 {
		// A queue with no consumer completes no job, so the oldest job's age stands in for its latency.
		latency.P50, latency.P95, latency.P99 = last.OldestJob, last.OldestJob, last.OldestJob
	}

	worst := &s.result.SLO
	worst.ErrorRate = max(worst.ErrorRate, outcomes.ErrorRate())
	worst.P50 = max(worst.P50, latency.P50)
	worst.P95 = max(worst.P95, latency.P95)
	worst.P99 = max(worst.P99, latency.P99)
	isAbove := func(actual, allowed time.Duration) bool { return allowed > 0 && actual > allowed }
	last.OutsideSLO = outcomes.ErrorRate() > s.SLO.ErrorRate ||
		isAbove(latency.P50, s.SLO.P50) || isAbove(latency.P95, s.SLO.P95) || isAbove(latency.P99, s.SLO.P99)
	if last.OutsideSLO {
		worst.MinutesOutside++
		if worst.MinutesOutside == 1 {
			worst.FirstMiss = secondsToDuration(now)
		}
	}
}
