package main

import (
	"math"
	"slices"
	"time"

	"github.com/ecssim/ecssim/sim"
)

// The task life cycle of docs/model.md and docs/scaling.md, in simulated seconds. The rig
// has its own implementation so that the simulator's is not compared with itself.
const (
	secondsToCountAsRunning = 39 // from the launch until policies count a task that is still booting
	secondsToDeregister     = 13 // from the decision to stop a task until it gets no more requests
	never                   = math.MaxInt / 2
)

// task is one Puma server. Its times are simulated seconds.
type task struct {
	id                                        int
	launchedAt, startsAt, servesAt, runningAt int
	stoppedAt, deregistersAt, exitsAt         int // never, until it is told to stop
	isUnhealthy                               bool

	sampledCPU time.Duration // readTaskCPU at the last sample
	cpuSamples []float64     // percent, in the current metric bucket
}

func (t *task) isActive() bool         { return t.stoppedAt == never }
func (t *task) isRunning(now int) bool { return t.isActive() && now >= t.runningAt }

// scheduler maintains the desired number of healthy tasks, as ECS does.
type scheduler struct {
	service  *sim.Service
	launcher *launcher
	tasks    []*task // oldest first, including those that have exited
}

func toSeconds(d time.Duration) int { return int(d / time.Second) }

func (s *scheduler) launchTask(now int) {
	t := &task{id: len(s.tasks) + 1, launchedAt: now, stoppedAt: never, deregistersAt: never, exitsAt: never}
	t.startsAt = now + toSeconds(s.service.StartTime)
	t.servesAt = t.startsAt + toSeconds(s.service.BootTime+s.service.LoadBalancer.RegistrationDelay)
	t.runningAt = t.servesAt + toSeconds(s.service.RunningLag)
	s.tasks = append(s.tasks, t)
	s.launcher.startServer(t.id)
}

// launchInitialTasks starts count tasks that predate the run. It registers them over one
// health check interval, so that their checks are not simultaneous.
func (s *scheduler) launchInitialTasks(count int) {
	for range count {
		s.launchTask(-never)
	}
	for _, t := range s.tasks {
		registerTarget(t.id, s.launcher.waitForPort(t.id, 30*time.Second), s.service.LoadBalancer)
		time.Sleep(compressTime(s.service.LoadBalancer.HealthCheckInterval) / time.Duration(count))
	}
}

func (s *scheduler) stopTask(t *task, now int) {
	t.stoppedAt, t.exitsAt = now, now
	if now > t.servesAt {
		t.deregistersAt = now + secondsToDeregister
		t.exitsAt = t.deregistersAt + toSeconds(s.service.LoadBalancer.DeregistrationDelay)
	}
}

func (s *scheduler) filterTasks(matches func(*task) bool) []*task {
	return slices.DeleteFunc(slices.Clone(s.tasks), func(t *task) bool { return !matches(t) })
}

func (s *scheduler) countTasks(matches func(*task) bool) int { return len(s.filterTasks(matches)) }

// countRunningForScaling returns the task count on which policies base a change.
func (s *scheduler) countRunningForScaling(now int) int {
	return s.countTasks(func(t *task) bool {
		countedAt := max(t.launchedAt+secondsToCountAsRunning, t.startsAt+toSeconds(s.service.RunningLag))
		return t.isActive() && now >= min(countedAt, t.runningAt)
	})
}

// updateHealth copies HAProxy's health states to the tasks that are past their grace period.
func (s *scheduler) updateHealth(now int) {
	healthy := listHealthyTargets()
	for _, t := range s.tasks {
		if t.isActive() && now > t.servesAt && now >= t.startsAt+toSeconds(s.service.LoadBalancer.GracePeriod) {
			t.isUnhealthy = !healthy[t.id]
		}
	}
}

// scheduleTasks stops surplus and replaced tasks, and launches missing ones.
func (s *scheduler) scheduleTasks(now, desired int) {
	isHealthy := func(t *task) bool { return t.isActive() && !t.isUnhealthy }
	isStopping := func(t *task) bool { return !t.isActive() && now < t.exitsAt }
	maxTasks := desired * s.service.MaximumPercent / 100

	// A scale-in stops the newest tasks that are still starting, then the oldest.
	starting := s.filterTasks(func(t *task) bool { return isHealthy(t) && !t.isRunning(now) })
	running := s.filterTasks(func(t *task) bool { return isHealthy(t) && t.isRunning(now) })
	slices.Reverse(starting)
	missingCount := desired - len(starting) - len(running)
	for _, t := range slices.Concat(starting, running)[:max(0, -missingCount)] {
		s.stopTask(t, now)
	}

	// An unhealthy task stops once its replacement runs, or first if no replacement can launch.
	for _, t := range s.filterTasks(func(t *task) bool { return t.isActive() && t.isUnhealthy }) {
		isReplaced := s.countTasks(func(t *task) bool { return t.isRunning(now) }) > desired
		isBlocking := missingCount > 0 && s.countTasks((*task).isActive) >= maxTasks && s.countTasks(isStopping) == 0
		if isReplaced || isBlocking {
			s.stopTask(t, now)
		}
	}

	// Stopping tasks count towards maximum_percent, but never keep the service below its desired count.
	limit := max(desired, maxTasks-s.countTasks(isStopping))
	for range min(missingCount, limit-s.countTasks((*task).isActive)) {
		s.launchTask(now)
	}
}

// applyTransitions registers, deregisters and kills the tasks that are due.
func (s *scheduler) applyTransitions(now int) {
	for _, t := range s.tasks {
		if now == t.servesAt && t.isActive() {
			registerTarget(t.id, s.launcher.waitForPort(t.id, 0), s.service.LoadBalancer)
		}
		if now == t.deregistersAt {
			deregisterTarget(t.id)
		}
		if now == t.exitsAt {
			s.launcher.killServer(t.id)
		}
	}
}
