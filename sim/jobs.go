package sim

import (
	"slices"

	"github.com/ecssim/ecssim/sim/internal/ecs"
	"github.com/ecssim/ecssim/sim/internal/puma"
)

// serveJobs dispatches jobs, by priority and then in FIFO order, as threads become idle during the second.
func (s *service) serveJobs(second int) {
	s.prepareJobs(second)
	index := &s.balancer.index
	now, end := secondsToNanos(second), secondsToNanos(second+1)
	if s.getNextJobTime() >= end || len(s.balancer.targets) == 0 {
		return
	}
	index.reset(s.balancer.targets, now)
	for next := s.getNextJobTime(); next < end; next = s.getNextJobTime() {
		now = max(now, next)
		index.advanceTasks(now)
		for index.getMinLoad() >= s.Workers*s.Threads {
			if now = index.getNextEventTime(); now >= end {
				return
			}
			index.advanceTasks(now + 1)
		}
		s.dispatchJob(now)
	}
}

// prepareJobs queues the second's new jobs and due retries, and lists the tasks that fetch jobs.
func (s *service) prepareJobs(second int) {
	position := s.arrivals.generatorPosition
	jobs := s.generateArrivals()
	s.jobs.pushNewJobs(jobs, position)
	for _, r := range s.takeDueRetries(second) {
		s.jobs.getQueue(&r).retried.Push(r)
	}
	s.balancer.isStale = s.balancer.isStale || s.ScaleInProtection
	s.refreshTargets(second)
	if s.ScaleInProtection { // a task must acquire protection before it takes a job
		s.balancer.targets = slices.DeleteFunc(s.balancer.targets, func(instance *taskInstance) bool { return !instance.task.CanAcquireProtection() })
	}
	s.meter.second.sent, s.meter.second.targets = len(jobs), len(s.balancer.targets)
}

func (s *service) getNextJobTime() int64 { return s.jobs.getNextJobTime() }

// dispatchJob gives the next job to the least loaded task, which must have an idle thread.
func (s *service) dispatchJob(now int64) { s.balancer.index.admitRequest(s.jobs.popJob(now), now) }

// updateProtection protects exactly the tasks that have a job in progress.
func (s *service) updateProtection() {
	if !s.ScaleInProtection {
		return
	}
	for _, instance := range s.instances {
		s.ecs.SetProtected(instance.task, instance.CountOutstanding() > 0)
	}
}

var stopCauses = [...]StopCause{ecs.Surplus: StoppedByScaleIn, ecs.Replaced: StoppedByDeploy, ecs.Reclaimed: StoppedBySpot}

// interruptJob requeues and counts a job that was still running when its task stopped gracefully, at second now.
func (s *service) interruptJob(job puma.Request, task *ecs.Task, now int) {
	s.jobs.getQueue(&job).interrupted.Push(job)
	interruption := Interruption{At: secondsToDuration(now), Cause: stopCauses[task.StopReason]}
	for _, decision := range slices.Backward(s.result.Activities) {
		if task.StopReason != ecs.Surplus || decision.At < task.StoppingAt {
			break
		}
		if decision.At == task.StoppingAt && decision.To < decision.From {
			interruption.Policy = decision.Policy
		}
	}
	all := &s.result.Interruptions
	if n := len(*all); n > 0 {
		if interruption.JobCount = (*all)[n-1].JobCount; interruption == (*all)[n-1] {
			(*all)[n-1].JobCount++
			return
		}
	}
	interruption.JobCount = 1
	*all = append(*all, interruption)
}
