package findings

import (
	"math"
	"slices"
	"time"

	"github.com/ecssim/ecssim/internal/bottleneck"
	"github.com/ecssim/ecssim/policy"
	"github.com/ecssim/ecssim/scenarios"
	"github.com/ecssim/ecssim/sim"
)

type (
	minute = bottleneck.Minute
	rule   = bottleneck.Rule
)

// service is the read-only input of a check: one service's analysis, and the variant that defines it.
type service struct {
	*bottleneck.Service
	variant *scenarios.Variant
}

// Utilizations for which advice sizes a resource, as fractions of its capacity.
// In an M/M/1 queue at utilization u, the mean wait is u/(1-u) service times.
const (
	targetUtilization       = 0.7 // 2.3 service times, and headroom for 43% more traffic
	conservativeUtilization = 0.5 // 1 service time, and headroom for twice the traffic
)

// roundUp is math.Ceil as an int. It tolerates floating-point error, and saturates at MaxInt32.
func roundUp(value float64) int { return int(math.Ceil(min(value, math.MaxInt32) - 1e-9)) }

func toDuration[N int | float64](seconds N) time.Duration { return bottleneck.ToDuration(seconds) }

func (s service) hasEvent(eventType sim.EventType) bool {
	return slices.ContainsFunc(s.Config.Events, func(e sim.Event) bool { return e.Type == eventType && e.IsTargeting(s.Name) })
}

// computePeakDemand returns the peak arrival rate divided by one task's capacity, in tasks.
func (s service) computePeakDemand() (peak float64) {
	const maxSamples = 2000 // bounds the cost for runs over 33 hours
	throughput, _ := s.ComputeTaskCapacity(s.Work)
	interval := max(time.Minute, s.Config.Duration/maxSamples)
	for at := time.Duration(0); at < s.Config.Duration; at += interval {
		peak = max(peak, s.Config.ComputeRate(s.Index, at)/throughput)
	}
	return peak
}

// findRule returns a policy's first rule in one direction. Its Policy is nil if there is none.
func (s service) findRule(policyName string, isScaleOut bool) rule {
	for _, r := range s.Rules {
		if r.Policy.Name == policyName && r.IsScaleOut == isScaleOut {
			return r
		}
	}
	return rule{}
}

func isReachableScaleOut(r rule) bool { return r.IsScaleOut && !r.IsUnreachable() }

func isReachableScaleIn(r rule) bool { return !r.IsScaleOut && !r.IsUnreachable() }

// computeIdleMemoryPercent returns the memory utilization of a task without requests.
func computeIdleMemoryPercent(s *sim.Service) float64 {
	return 100 * s.ComputeIdleMemory() / float64(s.Memory.GetReserved())
}

// computeHighestMaxTasks returns the largest task count that the service's limits, schedules and forecasts allow.
func computeHighestMaxTasks(s *sim.Service) int {
	highest := s.MaxTasks
	for _, p := range s.Policies {
		if action := p.Scheduled; action != nil && action.MaxTasks != nil {
			highest = max(highest, *action.MaxTasks)
		}
		if predictive := p.Predictive; isActivePredictive(p) && predictive.IncreaseMaxCapacity && len(predictive.Forecast) > 0 {
			highest = max(highest, roundUp(float64(slices.Max(predictive.Forecast)*(100+predictive.MaxCapacityBuffer))/100))
		}
	}
	return highest
}

// computeHighestMinTasks returns the largest minimum that the service or one of its schedules sets.
func computeHighestMinTasks(s *sim.Service) int {
	highest := s.MinTasks
	for _, p := range s.Policies {
		if action := p.Scheduled; action != nil && action.MinTasks != nil {
			highest = max(highest, *action.MinTasks)
		}
	}
	return highest
}

func isActivePredictive(p policy.Policy) bool {
	return p.Predictive != nil && !p.Predictive.ForecastOnly
}
