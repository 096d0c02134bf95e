package sim

import (
	"math"
	"slices"
	"time"

	"github.com/ecssim/ecssim/metrics"
	"github.com/ecssim/ecssim/sim/internal/ecs"
)

// fluidService is a service in an estimate. Its requests are a fluid, which each serving
// task drains at its saturation throughput, from the queues in order of priority.
type fluidService struct {
	*service
	queues       []fluidQueue
	response     *loadResponse
	hasSlowdowns bool

	maxBacklog float64 // requests that can wait in one web task

	tasks   []*fluidTask
	serving int
	billed  ecs.Usage

	integratedUntil   int     // the second up to which the queue is integrated
	queued            float64 // requests waiting in all queues
	rate              float64 // requests per second per task, in the last step
	databaseRateLimit float64 // the service's share of the database's throughput, in requests per second

	minutes []fluidMinute
}

// fluidTask is a task without a Puma server.
type fluidTask struct {
	taskInstance
	isServing  bool
	cpuSeconds float64 // CPU seconds since its last sample
}

type fluidMinute struct {
	arrived, capacity, ended float64
	violations               violations
}

func newFluidService(s *service, load *workload, r *loadResponse, hasSlowdowns bool) *fluidService {
	s.meter = newMeter(s.Service, 0)
	maxBacklog := math.MaxFloat32 // finite, because it is multiplied by a task count that can be 0
	if _, upper := s.ComputeMetricRange(metrics.PumaBacklog); s.Kind == Web {
		maxBacklog = min(maxBacklog, upper)
	}
	var queues []fluidQueue
	for i, weight := range s.simulation.cfg.ComputeQueueWeights(s.Service) {
		queues = append(queues, fluidQueue{queueWorkload: &load.queues[i], weight: weight})
	}
	return &fluidService{service: s, maxBacklog: maxBacklog, queues: queues, response: r, hasSlowdowns: hasSlowdowns, databaseRateLimit: math.Inf(1),
		minutes: make([]fluidMinute, (s.simulation.end+59)/60)}
}

// allocateDatabase divides a saturated database among the services in proportion to their demand.
func allocateDatabase(services []*fluidService, now int) {
	db := &services[0].simulation.cfg.Database
	if db.VCPUs == 0 && db.Pooler == nil {
		return
	}
	getDemand := func(f *fluidService) float64 {
		requests := 0.0
		for i := range f.queues {
			q := &f.queues[i]
			requests += q.weight * (q.queued + q.arrivals[now] - q.arrivals[max(0, now-estimatorStepSeconds)])
		}
		return requests / estimatorStepSeconds
	}
	load := 0.0
	for _, f := range services {
		load += db.ComputeUtilization(getDemand(f)*f.response.work.DB, getDemand(f)*f.response.work.Connection)
	}
	for _, f := range services {
		f.databaseRateLimit = math.Inf(1)
		if load > 1 && f.response.work.DB > 0 {
			f.databaseRateLimit = getDemand(f) / load
		}
	}
}

// computeTaskCapacity returns a task's maximum requests per second at the given second.
func (f *fluidService) computeTaskCapacity(second int) float64 {
	if !f.hasSlowdowns {
		return f.response.getCapacity()
	}
	cfg := f.simulation.cfg
	return min(f.response.getCapacity(), f.ComputeThroughput(cfg.ComputeSlowedWork(f.Service, cfg.computeSlowdownAt(second))))
}

// advanceQueue integrates the queue up to now.
func (f *fluidService) advanceQueue(now int) {
	if now == f.integratedUntil {
		return
	}
	span, tasks, m := float64(now-f.integratedUntil), float64(f.serving), &f.minutes[f.integratedUntil/60]
	middle := float64(now) - span/2
	capacity := min(f.computeFleetCapacity(f.computeTaskCapacity(f.integratedUntil), middle), f.databaseRateLimit)
	maxLength := math.Inf(1)
	if f.Kind == Web {
		maxLength = min(tasks*(f.maxBacklog+float64(f.Workers*f.Threads)), capacity*f.LoadBalancer.IdleTimeout.Seconds())
	}
	var total fluidStep
	usedCapacity := 0.0 // in mean requests
	for i := range f.queues {
		q := &f.queues[i]
		step := q.advance(f.integratedUntil, now, max(0, capacity*span-usedCapacity), maxLength)
		usedCapacity += step.served * q.weight
		total = fluidStep{total.arrived + step.arrived, total.served + step.served, total.dropped + step.dropped,
			total.cpuSeconds + step.cpuSeconds, max(total.wait, step.wait)}
		if step.wait > 0 && f.SLO != nil {
			m.violations.addSlowRequests(f.SLO, max(step.served, 1), func(limit time.Duration) float64 { return boolToFloat(step.wait > limit.Seconds()) })
		}
	}
	cpuSecondsPerTask := total.cpuSeconds / tasks
	for _, t := range f.tasks {
		switch {
		case !t.isServing:
		case f.WarmupDuration > 0:
			t.cpuSeconds += f.applyWarmup(t, cpuSecondsPerTask, span, middle)
		default:
			t.cpuSeconds += cpuSecondsPerTask
		}
	}

	f.queued, _ = f.measureQueues(nil)
	f.rate = usedCapacity / span / max(tasks, 1)
	m.arrived += total.arrived
	m.capacity += tasks * f.response.getCapacity() * span
	m.ended += total.served + total.dropped
	if f.Retry.Limit == 0 {
		m.violations[failedIndex] += total.dropped
	}
	f.observeStep(total.arrived, total.dropped, span, total.wait)
	f.integratedUntil = now
}

func boolToFloat(condition bool) float64 {
	if condition {
		return 1
	}
	return 0
}

// updateTasks runs the ECS scheduler on the desired count. The queue is integrated before
// any change, so the set of tasks is constant within each step.
func (f *fluidService) updateTasks(now int) {
	if changes := f.ecs.Tick(now, f.scaler.Desired()); len(changes) > 0 || now == 0 {
		f.advanceQueue(now)
		f.applyChanges(changes, now)
		f.recordCounts(now)
	}
}

func (f *fluidService) applyChanges(changes []ecs.Change, now int) {
	for _, c := range changes {
		if c.State == ecs.Booting || c.State == ecs.Running && c.Task.LiveAt < 0 {
			f.tasks = append(f.tasks, &fluidTask{task: c.Task, servingAt: now, meter: taskMeter{cpuAt: now}})
		}
	}
	f.instances = f.instances[:0]
	f.tasks = slices.DeleteFunc(f.tasks, func(t *fluidTask) bool {
		if t.task.State == ecs.Stopped {
			f.flushSamples(&t.taskInstance)
			return true
		}
		t.isServing = t.task.State.IsServing()
		f.instances = append(f.instances, &t.taskInstance)
		return false
	})
	f.serving = f.ecs.Serving
}
