package sim

import (
	"slices"

	"github.com/ecssim/ecssim/sim/internal/mintree"
	"github.com/ecssim/ecssim/sim/internal/puma"
)

// This file serves a second of a run that has a pooler. The pooler's queue couples all
// tasks of all services, so they ask it for connections in global time order.
//
// Under round robin a task's requests are known in advance, and it runs alone until it next asks.
// A task in a loadIndex runs one event at a time, because any admission may select it.

// pooledTick is the state of one second. Its slices are reused in the next.
type pooledTick struct {
	start, end int64
	sources    []admissionSource // by service, in the order of their names
	tasks      []pooledTask
	byEvent    mintree.Tree // nanoseconds since start, then the index in tasks
}

// taskIndexBits is the width of a task's index in a key of byEvent. A time within a tick takes 30 bits.
const taskIndexBits = 32

// admissionSource is one service's requests or jobs in this second.
type admissionSource struct {
	*service
	requests    []puma.Request // of a web service; with a loadIndex, only those that have yet to enter a task
	successors  []int32        // under round robin, by request: the next one for the same task, or noRequest
	taskIndices []int          // by target: its index in pooledTick.tasks
	nextAt      int64          // the time of its next admission through the loadIndex, or puma.Never
}

const (
	noRequest = -1
	noSlot    = -1
)

type pooledTask struct {
	*puma.Task
	source                   *admissionSource
	slot                     int   // in its service's loadIndex, or noSlot
	nextRequest, lastRequest int32 // under round robin: indices in source.requests, or noRequest
}

// servePooledSecond admits the second's requests and jobs, and runs all of its events.
func (run *simulation) servePooledSecond(second int) {
	tick, pooler := &run.database.tick, run.database.Pooler
	pooler.BeginTick(secondsToNanos(second))
	tick.beginSecond(run.servicesByName, second)
	for source, admitAt := tick.findNextAdmission(); ; {
		key := tick.byEvent.Min()
		switch eventAt := tick.start + int64(key>>taskIndexBits); {
		case eventAt < admitAt:
			pooler.Now = eventAt
			if hasScheduled := tick.advanceTask(int(key%(1<<taskIndexBits)), eventAt); !hasScheduled {
				continue
			}
		case source == nil:
			return
		default:
			pooler.Now = admitAt
			tick.rescheduleTask(source.admitNext(admitAt))
			source.scheduleAdmission(admitAt)
		}
		source, admitAt = tick.findNextAdmission()
	}
}

// beginSecond generates each service's arrivals, and lists the tasks.
func (tick *pooledTick) beginSecond(services []*service, second int) {
	if tick.sources == nil {
		tick.sources, tick.byEvent = make([]admissionSource, len(services)), mintree.New(1)
	}
	previousCount := len(tick.tasks)
	tick.start, tick.end, tick.tasks = secondsToNanos(second), secondsToNanos(second+1), tick.tasks[:0]
	for i, s := range services {
		source := &tick.sources[i]
		source.service, source.taskIndices, source.nextAt = s, source.taskIndices[:0], puma.Never
		if s.jobs != nil {
			s.prepareJobs(second)
		} else {
			s.runHealthChecks(second)
			source.requests = s.collectRequests(second)
		}
		isIndexed, targets := s.jobs != nil || s.LoadBalancer.Algorithm == LeastOutstanding, s.balancer.targets
		for _, instance := range s.instances { // the targets are a subsequence of the instances
			task := pooledTask{instance.Task, source, noSlot, noRequest, noRequest}
			if slot := len(source.taskIndices); slot < len(targets) && targets[slot] == instance {
				source.taskIndices = append(source.taskIndices, len(tick.tasks))
				if isIndexed {
					task.slot = slot
				}
			}
			tick.tasks = append(tick.tasks, task)
		}
		if isIndexed {
			s.balancer.index.reset(targets, tick.start)
			source.scheduleAdmission(tick.start)
		} else {
			tick.assignRequests(source)
		}
	}
	if len(tick.tasks) != previousCount {
		tick.byEvent = mintree.New(len(tick.tasks))
	}
	for i := range tick.tasks {
		if task := &tick.tasks[i]; task.slot == noSlot {
			task.runAhead(tick.end)
		}
		tick.rescheduleTask(i)
	}
}

// assignRequests links each request to the task that round robin selects for it.
func (tick *pooledTick) assignRequests(source *admissionSource) {
	source.successors = slices.Grow(source.successors[:0], len(source.requests))[:len(source.requests)]
	for i := range int32(len(source.requests)) {
		task := &tick.tasks[source.taskIndices[source.balancer.selectRoundRobin()]]
		if task.lastRequest == noRequest {
			task.nextRequest = i
		} else {
			source.successors[task.lastRequest] = i
		}
		task.lastRequest, source.successors[i] = i, noRequest
	}
}

// advanceTask runs a task from its event at now. It reports whether that has scheduled a job's admission.
func (tick *pooledTick) advanceTask(index int, now int64) (hasScheduled bool) {
	if task := &tick.tasks[index]; task.slot == noSlot {
		task.runAhead(tick.end)
	} else {
		task.Advance(now + 1)
		task.source.balancer.index.updateSlot(task.slot)
		if hasScheduled = task.source.jobs != nil && task.source.nextAt == puma.Never; hasScheduled {
			task.source.scheduleAdmission(now) // a thread may have become idle
		}
	}
	tick.rescheduleTask(index)
	return hasScheduled
}

// runAhead runs the task's requests and events until it stops to ask the pooler, or until end.
func (task *pooledTask) runAhead(end int64) {
	until := task.getNextArrivalTime(end)
	for task.Advance(until); task.nextRequest != noRequest && task.GetNextEventTime() >= until; {
		r := &task.source.requests[task.nextRequest]
		task.nextRequest = task.source.successors[task.nextRequest]
		if until = task.getNextArrivalTime(end); !task.AdmitAndAdvance(r, r.Sent, until) {
			task.source.clients.blocked.Push(*r)
		}
	}
}

func (task *pooledTask) getNextArrivalTime(end int64) int64 {
	if task.nextRequest == noRequest {
		return end
	}
	return task.source.requests[task.nextRequest].Sent
}

func (tick *pooledTick) rescheduleTask(index int) {
	offset := min(tick.tasks[index].GetNextEventTime(), tick.end) - tick.start
	tick.byEvent.Set(index, uint64(offset)<<taskIndexBits|uint64(index))
}

// findNextAdmission returns the source with the earliest admission in the tick, or nil and the tick's end.
func (tick *pooledTick) findNextAdmission() (earliest *admissionSource, at int64) {
	at = tick.end
	for i := range tick.sources {
		if source := &tick.sources[i]; source.nextAt < at {
			earliest, at = source, source.nextAt
		}
	}
	return earliest, at
}

// scheduleAdmission sets nextAt, to now or later. A job also needs an idle thread.
func (s *admissionSource) scheduleAdmission(now int64) {
	switch {
	case len(s.requests) > 0:
		s.nextAt = s.requests[0].Sent
	case s.jobs != nil && len(s.balancer.targets) > 0 && s.balancer.index.getMinLoad() < s.Workers*s.Threads:
		s.nextAt = max(now, s.getNextJobTime())
	default:
		s.nextAt = puma.Never
	}
}

// admitNext submits the next request or job to the least loaded task, and returns that task's index.
func (s *admissionSource) admitNext(now int64) (taskIndex int) {
	index := &s.balancer.index
	taskIndex = s.taskIndices[index.getLeastLoadedSlot()]
	if s.jobs != nil {
		s.dispatchJob(now)
		return taskIndex
	}
	if r := &s.requests[0]; !index.admitRequest(r, now) {
		s.clients.blocked.Push(*r)
	}
	s.requests = s.requests[1:]
	return taskIndex
}
