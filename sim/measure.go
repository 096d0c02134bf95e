package sim

import (
	"math"
	"time"

	"github.com/ecssim/ecssim/metrics"
	"github.com/ecssim/ecssim/sim/internal/ecs"
)

// samplePeriod is the seconds between ECS's samples of CPU and memory.
const samplePeriod = 20

// meter aggregates a service's per-second values into minutes.
type meter struct {
	idleMemory  float64 // MiB of an idle task
	bootSeconds int

	second struct {
		sent, targets int   // attempts routed, and the tasks that they went to
		queued        int64 // jobs or requests without a thread, at the end of the second
	}
	minute  Minute // holds sums until it is closed
	sums    minuteSums
	latency *metrics.Histogram // of the minute that was closed last

	// The latency metric, like TargetResponseTime, omits the requests to which no task responded.
	unanswered []metrics.Histogram // by endpoint, in the current minute; nil until there is one
	responses  *metrics.Histogram  // latency without those; nil unless a policy reads it

	total               usage
	endpoints           []metrics.Histogram
	failedLatencyCounts []int64 // by endpoint: the latencies so far that are of failed requests
}

// minuteSums are sums over a minute's seconds.
type minuteSums struct {
	live, running, serving             int
	busy, queued, waiters, connections int64
	cpu, bootCPU                       float64 // CPU units
	memory                             float64 // MiB
	billed                             ecs.Usage
}

// taskMeter holds the per-task accumulators.
type taskMeter struct {
	cpuAt       int // second up to which its CPU is counted
	outstanding int // summed over the minute
	samples     []taskSamples
}

// newMeter returns a meter that records the latencies of endpointCount endpoints.
func newMeter(s *Service, endpointCount int) meter {
	return meter{idleMemory: s.ComputeIdleMemory(), bootSeconds: roundToSeconds(s.BootTime), latency: new(metrics.Histogram),
		endpoints: make([]metrics.Histogram, endpointCount), failedLatencyCounts: make([]int64, endpointCount)}
}

// mergeLatencies returns the latencies of all endpoints over the closed minutes.
func (m *meter) mergeLatencies() *metrics.Histogram {
	all := new(metrics.Histogram)
	for i := range m.endpoints {
		all.Merge(&m.endpoints[i])
	}
	return all
}

// recordMetrics records the second before now, and reports whether the run should continue.
func (run *simulation) recordMetrics(now int) bool {
	isSampleDue, isMinuteEnd := now%samplePeriod == 0 || now == run.end, now%60 == 0 || now == run.end
	run.storedRequests = 0
	for _, s := range run.servicesByName {
		s.measureSecond(now)
		if isSampleDue {
			s.sampleTasks(now)
		}
		if isMinuteEnd {
			s.closeMinute(now)
		}
		s.publishMetrics(now)
	}
	run.measureCluster()
	if !isMinuteEnd {
		return true
	}
	start := (now - 1) / 60 * 60
	m := SharedMinute{At: secondsToDuration(start)}
	run.closeClusterMinute(&m, now-start)
	run.database.closeMinute(&m, now-start)
	run.result.Minutes = append(run.result.Minutes, m)
	run.result.Duration = secondsToDuration(now)
	return run.cfg.Observe == nil || run.cfg.Observe(&run.result)
}

func (s *service) measureSecond(now int) {
	sums, queued := &s.meter.sums, int64(0)
	s.simulation.storedRequests += s.clients.retryCount + int64(s.clients.blocked.Len())
	for _, instance := range s.instances {
		load := instance.GetLoad()
		if instance.task.State.IsServing() {
			sums.busy += int64(load.Busy)
			sums.serving++
		}
		queued += int64(load.Queued)
		s.simulation.storedRequests += int64(load.Queued)
		sums.waiters += int64(load.Waiters)
		sums.connections += int64(load.Connections)
		sums.memory += s.computeMemory(instance, load.Memory, now)
		instance.meter.outstanding += load.Busy + load.Queued
	}
	if s.jobs != nil {
		depth, age, storedCount := s.jobs.recordSecond(now)
		queued += depth
		s.simulation.storedRequests += storedCount
		s.meter.minute.OldestJob = max(s.meter.minute.OldestJob, age)
	}
	s.meter.second.queued = queued
	sums.queued += queued
	sums.billed.Add(s.ecs.BillSeconds(1))
	sums.live += len(s.instances)
	sums.running += s.result.Counts[len(s.result.Counts)-1].Running
}

// collectCPU accounts for a task's CPU up to now, and returns it in CPU units x seconds.
func (s *service) collectCPU(instance *taskInstance, now int) float64 {
	return s.accountCPU(instance, now, instance.TakeCPU(secondsToNanos(now))/float64(time.Second))
}

// accountCPU adds boot and idle CPU to the vCPU-seconds of requests, and returns CPU units x seconds.
func (s *service) accountCPU(instance *taskInstance, now int, requests float64) float64 {
	span := now - instance.meter.cpuAt
	booting := min(max(instance.task.LiveAt+s.meter.bootSeconds-instance.meter.cpuAt, 0), span)
	instance.meter.cpuAt = now
	boot := 0.0
	if booting > 0 {
		boot = float64(booting) * max(0, s.BootCPU-s.IdleCPU) / 100 * float64(s.CPU)
	}
	idle := float64(span) * s.IdleCPU / 100 * float64(s.CPU)
	used := boot + idle + requests*1024
	s.meter.sums.cpu += used
	s.meter.sums.bootCPU += boot
	return used
}

func (s *service) closeMinute(now int) {
	m, sums := s.meter.minute, s.meter.sums
	s.meter.minute, s.meter.sums = Minute{}, minuteSums{}
	start := (now - 1) / 60 * 60
	m.At, m.Seconds = secondsToDuration(start), now-start
	mean := func(sum int64) float64 { return float64(sum) / float64(m.Seconds) }

	m.OK, s.app.OK = s.app.OK, 0
	m.Latency = summarizeLatency(s.collectLatency())
	if s.meter.responses != nil {
		m.Responses = summarizeLatency(s.meter.responses)
	}
	m.Tasks, m.Backlog = mean(int64(sums.running)), mean(sums.queued)
	m.Queues = s.jobs.closeMinute(m.Seconds)
	m.PoolWaiters, m.Connections = mean(sums.waiters), mean(sums.connections)
	m.BusyThreads = 100 * float64(sums.busy) / float64(max(1, sums.serving*s.Workers*s.Threads))
	m.BusiestTask, m.OtherTasks = s.collectLoadImbalance(m.Seconds)
	m.CPU, m.Memory = math.NaN(), math.NaN()
	if sums.live > 0 {
		m.CPU = metrics.ServiceUtilization(sums.cpu, float64(s.CPU), sums.live)
		m.BootCPU = metrics.ServiceUtilization(sums.bootCPU, float64(s.CPU), sums.live)
		m.Memory = metrics.ServiceUtilization(sums.memory, float64(s.Memory.GetReserved()), sums.live)
	}
	used := usage{sums.cpu, float64(sums.live * s.CPU), sums.memory, float64(sums.live * s.Memory.GetReserved())}
	s.meter.total.add(used)
	s.simulation.usage.minute.add(used)

	m.TaskHours = float64(sums.billed.Seconds) / 3600
	if s.simulation.cfg.Cluster == nil {
		m.Cost = s.computeFargateCost(sums.billed)
	}
	s.result.Add(m.Outcomes)
	s.result.TaskHours += m.TaskHours
	s.result.Cost += m.Cost
	s.simulation.result.Cost += m.Cost
	s.result.Minutes = append(s.result.Minutes, m)
	s.evaluateSLO(now)
	for _, instance := range s.instances {
		instance.ShrinkTimers()
	}
}

// collectLatency merges and resets the endpoints' histograms of the minute.
func (s *service) collectLatency() *metrics.Histogram {
	m := &s.meter
	collect := func(endpoint int, h *metrics.Histogram) {
		if h.Count() > 0 {
			m.latency.Merge(h)
			m.endpoints[endpoint].Merge(h)
			h.Reset()
		}
	}
	m.latency.Reset()
	for i := range m.endpoints {
		collect(i, &s.app.Endpoints[i].Latency)
	}
	if m.responses != nil {
		*m.responses = *m.latency
	}
	for i := range m.unanswered {
		m.failedLatencyCounts[i] += m.unanswered[i].Count()
		collect(i, &m.unanswered[i])
	}
	return m.latency
}

// collectLoadImbalance returns the mean outstanding requests of the most loaded serving
// task, and of the other serving tasks.
func (s *service) collectLoadImbalance(seconds int) (busiest, others float64) {
	var maximum, sum, n int
	for _, instance := range s.instances {
		if instance.task.State.IsServing() {
			maximum = max(maximum, instance.meter.outstanding)
			sum += instance.meter.outstanding
			n++
		}
		instance.meter.outstanding = 0
	}
	return float64(maximum) / float64(seconds), float64(sum-maximum) / float64(max(n-1, 1)*seconds)
}

func summarizeLatency(h *metrics.Histogram) Latency {
	return Latency{Count: h.Count(), Mean: h.Mean(), P50: h.Quantile(0.5), P95: h.Quantile(0.95),
		P99: h.Quantile(0.99), Max: h.Max()}
}
