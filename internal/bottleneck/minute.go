package bottleneck

import (
	"math"
	"slices"
	"time"

	"github.com/ecssim/ecssim/internal/evaluate"
	"github.com/ecssim/ecssim/metrics"
	"github.com/ecssim/ecssim/policy"
	"github.com/ecssim/ecssim/sim"
)

// Minute is one measured minute of a service, with its classification.
type Minute struct {
	*sim.Minute
	Index        int // in Service.Minutes
	Shared       *sim.SharedMinute
	Count        sim.TaskCount // at the end of the minute
	ServingTasks float64       // mean
	LiveTasks    float64       // mean, including booting and draining tasks

	Work sim.Work // mean per request, under the slowdowns of this minute

	Demand      float64       // in tasks: arrival rate / task capacity; see computeDemandRate
	Utilization float64       // Demand / ServingTasks
	Resource    Resource      // the saturated resource, or the one closest to saturation
	Wait        time.Duration // the queueing delay, or 0 if it was acceptable

	HasRefusedConnections bool // the database refused connections
	IsPoolerSaturated     bool // queries, or new pinned connections, waited for the pooler
	IsDegraded            bool // requests failed or queued because a resource was saturated
	IsReplacingTasks      bool // ECS was replacing tasks that had failed health checks
	IsBreaching           bool // a metric was beyond a scale-out threshold
	Cause                 ShortageCause
	ScaleIn               policy.Decision // for CausePrematureScaleIn, the last one before the degraded interval
}

// ComputeRate returns the arrival rate in requests per second, without retries.
func (m *Minute) ComputeRate() float64 { return float64(m.Requests) / float64(m.Seconds) }

// GetCPUOrZero returns the CPU utilization in percent, or 0 if no task reported any.
func (m *Minute) GetCPUOrZero() float64 {
	if math.IsNaN(m.CPU) {
		return 0
	}
	return m.CPU
}

// GetEnd returns the time at which the minute ends.
func (m *Minute) GetEnd() time.Duration { return m.At + ToDuration(m.Seconds) }

// IsDuring reports whether the event was active during part of the minute.
func (m *Minute) IsDuring(e sim.Event) bool {
	hasEnded := (e.Duration > 0 || e.Decay > 0) && m.At >= e.At+e.Ramp+e.Duration+e.Decay
	return e.At < m.GetEnd() && !hasEnded
}

// IsRetryStorm reports whether the minute was degraded and retries added at least 50% to the arrivals.
func (m *Minute) IsRetryStorm() bool {
	return m.IsDegraded && m.Retries > 0 && 2*m.Retries >= m.Requests
}

// IsWithinDesiredCapacity reports whether the desired tasks, all serving, could have served the first attempts.
func (m *Minute) IsWithinDesiredCapacity() bool {
	return (m.Resource == CPU || m.Resource == Threads) && m.Demand < SaturatedUtilization*float64(m.Count.Desired)
}

// IsAtMaxTasks reports whether the mean number of serving tasks rounds to the maximum or more.
func (m *Minute) IsAtMaxTasks() bool { return m.ServingTasks > float64(m.Count.Max)-0.5 }

// estimateServingCPU returns the CPU utilization of the serving tasks in percent. The service's
// average includes draining tasks, so the part due to requests is multiplied by live / serving.
func (s *Service) estimateServingCPU(m *Minute) float64 {
	return min(s.ComputeMaxCPU(), s.IdleCPU+(m.GetCPUOrZero()-m.BootCPU-s.IdleCPU)*m.LiveTasks/max(m.ServingTasks, epsilon))
}

// IsCPUDiluted reports whether tasks out of service lowered the average CPU of a CPU-bound minute.
func (s *Service) IsCPUDiluted(m *Minute) bool {
	const minDifference = 10 // percentage points: the effect of one idle task in ten at full load
	return m.Resource == CPU && s.estimateServingCPU(m) > m.GetCPUOrZero()+minDifference
}

func (s *Service) buildMinutes() {
	minutes := make([]Minute, min(len(s.Result.Minutes), len(s.Run.Minutes)))
	counts := s.Result.Counts
	maxJobWait := s.ComputeMaxJobWait(s.Work.Total)
	cumulativeRequests := make([]int64, len(minutes)+1)
	for i := range minutes {
		cumulativeRequests[i+1] = cumulativeRequests[i] + s.Result.Minutes[i].Requests
	}
	for i := range minutes {
		m := &minutes[i]
		m.Index, m.Minute, m.Shared = i, &s.Result.Minutes[i], &s.Run.Minutes[i]
		counts = m.averageTaskCounts(counts)
		m.Work = s.computeWork(m)
		var throughput float64
		throughput, m.Resource = s.ComputeTaskCapacity(m.Work)
		m.Demand = s.computeDemandRate(i, maxJobWait, cumulativeRequests) / throughput
		m.Utilization = m.Demand / max(m.ServingTasks, epsilon)
		m.IsPoolerSaturated = s.isPoolerSaturated(m)
		m.Wait = s.computeExcessiveWait(m, maxJobWait)
		m.HasRefusedConnections = m.Errors[sim.TooManyConnections] > 0 || m.Retries > 0 && s.isAtConnectionLimit(m)
		m.IsDegraded = s.isDegraded(m)
		m.Resource = s.findSaturatedResource(m)
		s.Minutes = append(s.Minutes, m)
	}
}

// computeDemandRate returns the arrivals per second that the tasks must keep up with in the minute at
// index. For a web service it is that minute's rate. A job queue absorbs shorter bursts than its acceptable
// wait, and a job occupies a thread for its whole duration, so a worker's is the mean over the longer of the two.
func (s *Service) computeDemandRate(index int, maxJobWait time.Duration, cumulativeRequests []int64) float64 {
	length := 1
	if s.Kind == sim.Worker {
		length = max(1, int(min(max(maxJobWait.Minutes(), s.Work.Total/60), float64(len(cumulativeRequests)-1))))
	}
	first := max(0, index+1-length)
	last := &s.Result.Minutes[first+length-1]
	return float64(cumulativeRequests[first+length]-cumulativeRequests[first]) / float64(60*(length-1)+last.Seconds)
}

// averageTaskCounts sets the minute's task counts. counts begins with the count in force at
// the start of the minute, and the result begins with the one in force at its end.
func (m *Minute) averageTaskCounts(counts []sim.TaskCount) []sim.TaskCount {
	for at := m.At; at < m.GetEnd(); {
		until := m.GetEnd()
		if m.Count = counts[0]; len(counts) > 1 && counts[1].At < until {
			until, counts = counts[1].At, counts[1:]
		}
		weight := (until - at).Seconds() / float64(m.Seconds)
		m.ServingTasks += weight * float64(m.Count.Serving)
		m.LiveTasks += weight * float64(m.Count.Live)
		at = until
	}
	return counts
}

// isDegraded counts timeouts only under saturation, since a slow endpoint also times out on an idle task.
func (s *Service) isDegraded(m *Minute) bool {
	if m.Wait > 0 || m.HasRefusedConnections || m.Errors[sim.PoolTimeout]+m.Errors[sim.PoolerTimeout]+m.Errors[sim.Rejected]+m.Errors[sim.NoTask] > 0 {
		return true
	}
	// A request that times out in this minute arrived up to one timeout earlier.
	lookback := int(math.Ceil(max(s.LoadBalancer.IdleTimeout, s.RequestTimeout).Minutes()))
	return m.Errors[sim.GatewayTimeout]+m.Errors[sim.RequestTimeout] > 0 &&
		(m.IsPoolerSaturated || m.Utilization >= SaturatedUtilization || m.BusyThreads >= 100*SaturatedUtilization ||
			slices.ContainsFunc(s.Minutes[max(0, m.Index-lookback):m.Index], func(earlier *Minute) bool { return earlier.Wait > 0 }))
}

// isPoolerSaturated compares the wait for a connection with the time for which one is held. By Little's
// law their ratio is waiters / connections in use. A pinned pool frees none under load, so any wait counts.
func (s *Service) isPoolerSaturated(m *Minute) bool {
	const minWaitRatio = 0.5
	pooler := s.Config.Database.Pooler
	return s.Work.DB > 0 && m.Shared.PoolerWaiters > 0 &&
		(pooler.Pinned || m.Errors[sim.PoolerTimeout] > 0 || m.Shared.PoolerWaiters > minWaitRatio*m.Shared.PoolerInUse)
}

func (s *Service) isAtConnectionLimit(m *Minute) bool {
	db := &s.Config.Database
	return s.Work.DB > 0 && db.Pooler == nil && db.MaxConnections > 0 && m.Shared.Connections >= db.MaxConnections
}

// computeWork returns a request's mean work under the events of a minute.
func (s *Service) computeWork(m *Minute) sim.Work {
	slowdown := s.Config.ComputeSlowdown(func(e *sim.Event) float64 {
		if m.IsDuring(*e) {
			return e.Factor
		}
		return 1
	})
	return s.Config.ComputeSlowedWork(s.Service, slowdown)
}

// getMaxSLOLatency returns the largest latency limit of the SLO, or 0 if it has none.
func (s *Service) getMaxSLOLatency() time.Duration {
	if s.SLO == nil {
		return 0
	}
	return max(s.SLO.P50, s.SLO.P95, s.SLO.P99)
}

// ComputeMaxJobWait returns the longest acceptable wait of a job that takes jobSeconds. It is the SLO's latency limit.
// Without one, it is twice the expected wait, since a policy lets the wait oscillate around that.
// The expected wait is the largest of one metric period, two job durations, and the wait at each
// policy's first threshold, which by Little's law is backlog per task / task throughput.
func (s *Service) ComputeMaxJobWait(jobSeconds float64) time.Duration {
	if limit := s.getMaxSLOLatency(); limit > 0 {
		return limit
	}
	const maxSeconds = 1e6 // prevents overflow of time.Duration
	throughput, _ := s.ComputeTaskCapacity(s.Work)
	expectedSeconds := max(60, 2*jobSeconds)
	for i, r := range s.Rules {
		switch {
		case !r.IsScaleOut || r.Source != s || i > 0 && s.Rules[i-1].Policy == r.Policy:
		case r.Metric.Name == metrics.BacklogPerTask:
			expectedSeconds = max(expectedSeconds, r.GetThreshold()/throughput)
		case r.Metric.Name == metrics.QueueAge:
			expectedSeconds = max(expectedSeconds, r.GetThreshold())
		}
	}
	return ToDuration(2 * min(expectedSeconds, maxSeconds))
}

// computeExcessiveWait returns the minute's queueing delay, or 0 if it was acceptable.
func (s *Service) computeExcessiveWait(m *Minute, maxJobWait time.Duration) time.Duration {
	const (
		minWaitSeconds = 0.25 // a convention: about the added delay that a user perceives in a page load
		minRate        = 1e-3 // requests per second; prevents division by zero
	)
	if s.Kind == sim.Worker {
		if m.OldestJob > maxJobWait {
			return m.OldestJob
		}
		return 0
	}
	// The wait for a thread or a connection is waiters / throughput, by Little's law.
	// Waits for the GVL or a saturated database appear only in the latency.
	var waitSeconds float64
	if waiters := m.Backlog + m.PoolWaiters; waiters >= 1 {
		waitSeconds = min(waiters/max(m.ComputeRate(), float64(m.Latency.Count)/float64(m.Seconds), minRate), m.Latency.Max.Seconds())
	}
	isBusy := s.computePeakUtilization(m) >= HighUtilization || m.IsPoolerSaturated
	if isBusy {
		waitSeconds = max(waitSeconds, m.Latency.Mean.Seconds()-m.Work.Total)
	}
	hasLatencySLO := s.getMaxSLOLatency() > 0
	switch {
	case hasLatencySLO && !slices.ContainsFunc(evaluate.ListObjectives(s.SLO, m.Latency), evaluate.Objective.IsMissed):
	case hasLatencySLO && s.Result.SLO.MinutesOutside > 0 && isBusy, waitSeconds >= max(minWaitSeconds, m.Work.Total):
		return ToDuration(max(waitSeconds, 0))
	}
	return 0
}

// getDatabaseUtilization returns the fraction of the database's CPU in use, or 0 if the service makes no query.
func (s *Service) getDatabaseUtilization(m *Minute) float64 {
	if s.Work.DB == 0 {
		return 0
	}
	return m.Shared.DatabaseCPU / 100
}

// computePeakUtilization returns the larger of the tasks' and the database's utilization.
func (s *Service) computePeakUtilization(m *Minute) float64 {
	return max(m.Utilization, s.getDatabaseUtilization(m))
}

// SaturatedDatabaseUtilization is the fraction of the database's CPU from which it
// counts as saturated whatever the tasks' utilization: 19 service times in an M/M/1 queue.
const SaturatedDatabaseUtilization = 0.95

// findSaturatedResource corrects m.Resource, which the work per request implies, by the measurements.
func (s *Service) findSaturatedResource(m *Minute) Resource {
	switch database := s.getDatabaseUtilization(m); {
	case m.HasRefusedConnections, m.IsPoolerSaturated && database < SaturatedDatabaseUtilization:
		return Connections
	// A lightly loaded database is not why requests queued, even after new tasks have lowered their own utilization.
	case database >= SaturatedDatabaseUtilization || database > m.Utilization && (database >= HighUtilization || !m.IsDegraded):
		return Database
	case m.Errors[sim.PoolTimeout] > 0 && s.estimateServingCPU(m)/s.ComputeMaxCPU() < SaturatedUtilization:
		return Pool
	}
	return m.Resource
}
