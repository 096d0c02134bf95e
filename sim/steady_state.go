package sim

import (
	"math"

	"github.com/ecssim/ecssim/metrics"
)

// This file is the steady-state model: closed-form results for a constant rate, from mean work.

// ComputeUsableVCPUs returns the vCPUs that a task's requests can use: at most one for
// each worker under the GVL, and only what IdleCPU leaves.
func (s *Service) ComputeUsableVCPUs() float64 {
	parallelism := s.Workers
	if !s.GVL {
		parallelism *= s.Threads
	}
	return min(float64(parallelism), s.buildPumaConfig().VCPUs)
}

// TaskResource is a resource that can limit a task's throughput.
type TaskResource int

// The resources of a task. Of equally limiting ones, the first is reported.
const (
	TaskCPU TaskResource = iota
	TaskThreads
	TaskPool
)

// FindBottleneck returns the highest rate, in requests per second, that one task
// can serve, and the resource that limits it. By the utilization law, that is the
// minimum over the resources of capacity / seconds per request; contention makes
// a real task serve less. The rate is at most 5e6, the engine's limit.
func (s *Service) FindBottleneck(w Work) (rate float64, resource TaskResource) {
	secondsPerRequest := [...]float64{
		TaskCPU:     w.CPU / s.ComputeUsableVCPUs(),
		TaskThreads: w.Total / float64(s.Workers*s.Threads),
		TaskPool:    w.Connection / float64(s.Workers*s.Pool),
	}
	longest := 1 / maxRate
	for candidate, seconds := range secondsPerRequest {
		longest = max(longest, seconds)
		if seconds > secondsPerRequest[resource]*(1+1e-9) { // ignores rounding error in a tie
			resource = TaskResource(candidate)
		}
	}
	return 1 / longest, resource
}

// ComputeThroughput returns the rate of [Service.FindBottleneck].
func (s *Service) ComputeThroughput(w Work) float64 {
	rate, _ := s.FindBottleneck(w)
	return rate
}

// ComputeUtilization returns the higher of the utilizations of the database's
// vCPUs and of its pooler, where 1 is saturation. concurrentQueries is the sum
// over the services of rate x Work.DB, and heldConnections that of rate x
// Work.Connection. With neither limit it returns 0. For a pooler that pins it is a
// lower bound, because idle connections stay pinned too.
func (d *Database) ComputeUtilization(concurrentQueries, heldConnections float64) (utilization float64) {
	if d.VCPUs > 0 {
		utilization = concurrentQueries * d.CPUShare / d.VCPUs
	}
	switch {
	case d.Pooler == nil:
		return utilization
	case d.Pooler.Pinned:
		return max(utilization, heldConnections/float64(d.GetPoolerSize()))
	}
	return max(utilization, concurrentQueries/float64(d.GetPoolerSize()))
}

// queueingUtilization is the utilization from which queues count as unbounded.
// An M/M/1 request waits 9 times its service time there.
const queueingUtilization = 0.9

// EstimateMetric returns the metric's one-minute value when the given number of
// tasks receive a constant rate, in requests per second. Metrics that measure
// waiting (latency and queues) are only classified: 0 below 90% utilization,
// and math.MaxFloat64 from there. The value is never infinite.
func (s *Service) EstimateMetric(name metrics.Name, w Work, rate, tasks float64) float64 {
	tasks = max(tasks, 1e-9)
	taskRate := rate / tasks
	utilization := taskRate / s.ComputeThroughput(w)
	busyThreads := taskRate * w.Total // Little's law
	if utilization >= 1 {
		busyThreads, taskRate = float64(s.Workers*s.Threads), taskRate/utilization
	}
	waiting := 0.0
	if utilization >= queueingUtilization {
		waiting = math.MaxFloat64
	}
	o := s.observeThreads(busyThreads, waiting, waiting)
	o.cpuPercent = s.IdleCPU + 100*taskRate*w.CPU/s.GetVCPUs()
	o.memoryPercent = s.computeMemoryPercent(s.ComputeIdleMemory() + busyThreads*w.Memory/max(w.Total, 1e-9))
	o.requests, o.targets, o.runningTasks = 60*rate, tasks, 1
	o.queueDepth, o.queueAge, o.queueTime, o.latency = waiting, waiting, waiting, waiting
	return min(getMetricModel(name).computeValue(s, o), math.MaxFloat64)
}
