package sim

import (
	"math"
	"time"

	"github.com/ecssim/ecssim/metrics"
	"github.com/ecssim/ecssim/sim/internal/puma"
)

// summarizeRun computes the run's totals, after its last minute has been closed.
func (run *simulation) summarizeRun(now int) {
	r := &run.result
	var reserved float64
	for _, s := range run.servicesByName {
		s.summarizeRun(now)
		reserved += s.result.TaskHours * float64(s.CPU)
	}
	if run.cfg.Cluster != nil && reserved > 0 {
		for _, s := range run.servicesByName {
			s.result.Cost = r.Cost * s.result.TaskHours * float64(s.CPU) / reserved
		}
	}
	r.ClusterCPU = summarizeMinutes(now, func(i int) float64 { return r.Minutes[i].ClusterCPU })
	r.ClusterMemory = summarizeMinutes(now, func(i int) float64 { return r.Minutes[i].ClusterMemory })
	r.ClusterCPU.Mean, r.ClusterMemory.Mean = run.usage.total.computePercent()
	r.DatabaseCPU = summarizeMinutes(now, func(i int) float64 { return r.Minutes[i].DatabaseCPU })
	r.Connections = summarizeMinutes(now, func(i int) float64 { return float64(r.Minutes[i].Connections) })
	r.Connections.Max = max(r.Connections.Max, float64(r.Minutes[len(r.Minutes)-1].Connections))
}

func (s *service) summarizeRun(now int) {
	r := s.result
	r.Unfinished = s.clients.retryCount + s.clients.retriesAfterEnd + int64(s.clients.blocked.Len())
	if s.jobs != nil {
		depth, _ := s.jobs.measureQueues(nil, now)
		r.Unfinished += depth
	}
	for _, instance := range s.instances {
		instance.Close(secondsToNanos(now), func(puma.Request) { r.Unfinished++ })
	}

	for i := range r.Endpoints {
		r.Endpoints[i].Latency = summarizeLatency(&s.meter.endpoints[i])
		r.Endpoints[i].ConnectionSeconds = s.app.Endpoints[i].ConnectionTime / float64(time.Second)
	}
	r.Latency = summarizeLatency(s.meter.mergeLatencies())

	r.CPU = summarizeMinutes(now, func(i int) float64 { return r.Minutes[i].CPU })
	r.Memory = summarizeMinutes(now, func(i int) float64 { return r.Minutes[i].Memory })
	r.CPU.Mean, r.Memory.Mean = s.meter.total.computePercent()
	r.Tasks = Range{Min: math.Inf(1), Mean: summarizeMinutes(now, func(i int) float64 { return r.Minutes[i].Tasks }).Mean}
	for _, c := range r.Counts {
		r.Tasks.Min = min(r.Tasks.Min, float64(c.Running))
		r.Tasks.Max = max(r.Tasks.Max, float64(c.Running))
	}
	r.Holds = s.scaler.Holds()
}

// computePercent returns the mean utilizations, weighted by capacity.
func (u usage) computePercent() (cpu, memory float64) {
	return metrics.ComputeClusterUtilization(u.cpu, u.cpuCapacity), metrics.ComputeClusterUtilization(u.memory, u.memoryCapacity)
}

// summarizeMinutes returns the range of a per-minute value, skipping NaN. A final minute
// shorter than 30 s is too noisy to set the minimum or maximum.
func summarizeMinutes(end int, getValue func(minute int) float64) Range {
	r, total := Range{Min: math.Inf(1)}, 0
	for start := 0; start < end; start += 60 {
		minuteValue, length := getValue(start/60), min(60, end-start)
		if math.IsNaN(minuteValue) {
			continue
		}
		if length >= 30 || total == 0 {
			r.Min, r.Max = min(r.Min, minuteValue), max(r.Max, minuteValue)
		}
		r.Mean += minuteValue * float64(length)
		total += length
	}
	if total == 0 {
		return Range{}
	}
	r.Mean /= float64(total)
	return r
}
