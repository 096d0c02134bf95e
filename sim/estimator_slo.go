package sim

import (
	"slices"
	"time"
)

// violations counts the requests that violate each objective of an SLO.
type violations [4]float64

const failedIndex = 0 // indexes 1 to 3 count requests slower than P50, P95 and P99

// addSlowRequests adds requests x computeSlowShare(limit) for each latency limit of the SLO.
func (m *violations) addSlowRequests(slo *SLO, requests float64, computeSlowShare func(limit time.Duration) float64) {
	for i, limit := range [...]time.Duration{slo.P50, slo.P95, slo.P99} {
		if limit > 0 {
			m[failedIndex+1+i] += requests * computeSlowShare(limit)
		}
	}
}

// computeBurnRate returns the highest ratio of violations to the number allowed among
// requests. A pN objective allows (100 - N)% of them, and any objective at least 1.
func (m *violations) computeBurnRate(slo *SLO, requests float64) (worst float64) {
	for i, allowed := range [...]float64{slo.ErrorRate, 0.5, 0.05, 0.01} {
		worst = max(worst, m[i]/max(1, allowed*requests))
	}
	return worst
}

// evaluateWindows sets the burn rate from the fluid queue, and finds the window of highest load.
func (s *ServiceEstimate) evaluateWindows(minutes []fluidMinute) {
	slo := s.service.SLO
	if slo == nil {
		return
	}
	length := min(int(slo.Window/time.Minute), len(minutes))
	var window fluidMinute
	for i := range minutes {
		window.add(&minutes[i], 1)
		if i >= length {
			window.add(&minutes[i-length], -1)
		}
		if i < length-1 {
			continue
		}
		s.SLOBurnRate = max(s.SLOBurnRate, window.violations.computeBurnRate(slo, window.ended))
		if load := window.computeLoad(); load > s.PeakUtilization {
			s.PeakUtilization = load
			s.busiest = minutes[i+1-length : i+1]
		}
	}
	s.busiest = slices.Clone(s.busiest) // releases the other minutes
}

// MeasureSLOBurnRate returns the higher of the burn rate and that of the busiest window at
// constant load. It is expensive: each new load level needs a short exact run.
func (s *ServiceEstimate) MeasureSLOBurnRate() float64 {
	if s.busiest == nil {
		return s.SLOBurnRate
	}
	var counts violations
	var requests float64
	for _, m := range s.busiest {
		sample := s.response.getSampleAt(m.computeLoad())
		requests += m.ended
		if s.service.Retry.Limit == 0 {
			counts[failedIndex] += m.ended * sample.errorRate
		}
		counts.addSlowRequests(s.service.SLO, m.ended, sample.computeShareSlowerThan)
	}
	return max(s.SLOBurnRate, counts.computeBurnRate(s.service.SLO, requests))
}

func (m *fluidMinute) computeLoad() float64 { return m.arrived / max(m.capacity, 1) }

func (m *fluidMinute) add(other *fluidMinute, sign float64) {
	m.arrived += sign * other.arrived
	m.capacity += sign * other.capacity
	m.ended += sign * other.ended
	for i, n := range other.violations {
		m.violations[i] += sign * n
	}
}
