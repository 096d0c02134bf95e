package ecs

import "slices"

// Config is the ECS configuration of a service.
type Config struct {
	CPU, Memory int // reserved for each task
	Stages      Stages

	// DeprovisioningTime is the seconds from a container's exit until its task
	// no longer counts towards MaximumPercent in a deploy.
	DeprovisioningTime int

	MinimumHealthyPercent, MaximumPercent int

	SpotBase  int     // tasks that are always on demand
	SpotShare float64 // of the rest
}

// Service maintains the desired number of healthy tasks of the newest revision.
type Service struct {
	Counts

	config   Config
	cluster  *Cluster
	launches tokenBucket
	tasks    []*Task // oldest first

	deprovisioning []int // for each task whose container has exited, the second at which it is released; ascending

	desired         int
	revision        int
	isDeploying     bool
	hasDeferredStop bool // some task has isStopDeferred

	nextDue int  // no task's state ends before this
	dirty   bool // the scheduler must run again
	changes []Change
	groups  taskGroups // of the scheduler's last pass, whose slices the next reuses

	unusedMinimum Usage
}

// NewService returns a service with tasks already running, as far as the cluster has
// capacity. The first Tick reports them.
func NewService(config Config, cluster *Cluster, tasks int) *Service {
	s := &Service{config: config, cluster: cluster, desired: tasks, dirty: true,
		launches: tokenBucket{size: serviceLaunchesPerMinute, refill: serviceLaunchesPerMinute / 60.0}}
	cluster.services = append(cluster.services, s)
	s.createTasks(tasks)
	for _, t := range s.tasks {
		if cluster.placeTask(t, &s.config) {
			s.setState(t, Running, 0)
			t.LiveAt, t.billedAt = -never/2, -never/2
		}
	}
	return s
}

// Tick advances the tasks to second now, and starts and stops tasks to meet the desired
// count. It returns every change since the last Tick, in order; the slice is valid until
// the next method call.
func (s *Service) Tick(now, desired int) []Change {
	if desired != s.desired {
		s.desired, s.dirty = desired, true
	}
	for s.dirty || now >= s.nextDue {
		s.advanceStates(now)
		s.dirty = false
		s.scheduleTasks(now)
		s.launchTasks(now)
	}
	changes := s.changes
	s.changes = s.changes[:0]
	return changes
}

// GetDueSecond returns the next second at which Tick has work on Fargate, if no input changes.
func (s *Service) GetDueSecond() int { return s.nextDue }

// advanceStates applies the transitions that are due, and removes stopped tasks.
func (s *Service) advanceStates(now int) {
	s.nextDue = never
	for _, t := range s.tasks {
		for t.transitionAt <= now {
			s.setState(t, t.State+1, now)
		}
		s.nextDue = min(s.nextDue, t.transitionAt)
	}
	s.tasks = slices.DeleteFunc(s.tasks, func(t *Task) bool { return t.State == Stopped })
	for len(s.deprovisioning) > 0 && s.deprovisioning[0] <= now {
		s.deprovisioning = s.deprovisioning[1:]
	}
	if len(s.deprovisioning) > 0 {
		s.nextDue = min(s.nextDue, s.deprovisioning[0])
	}
}

func (s *Service) setState(t *Task, state State, now int) {
	previous := t.State
	s.Counts.addTask(t, -1)
	t.State, t.transitionAt = state, never
	s.Counts.addTask(t, 1)
	switch state {
	case Pulling:
		t.billedAt = now
	case Booting:
		t.LiveAt = now
	case Stopped:
		if previous.isBilled() {
			s.billMinimum(t, now)
		}
		if previous.IsLive() {
			s.deprovisioning = append(s.deprovisioning, now+s.config.DeprovisioningTime)
		}
		s.cluster.removeTask(t, &s.config)
	}
	if state != Running && state != Stopped {
		t.transitionAt = now + s.config.Stages[state]
		s.nextDue = min(s.nextDue, t.transitionAt)
	}
	s.changes = append(s.changes, Change{t, state})
	s.dirty = true
}

// createTasks creates n tasks, on demand or on Spot according to SpotBase and SpotShare.
func (s *Service) createTasks(n int) {
	var active, spot int
	for _, t := range s.tasks {
		if t.State.isActive() && t.revision == s.revision {
			active++
			if t.Spot {
				spot++
			}
		}
	}
	for range n {
		active++
		t := &Task{revision: s.revision, transitionAt: never}
		t.Spot = float64(spot)+0.5 < s.config.SpotShare*float64(active-s.config.SpotBase)
		if t.Spot {
			spot++
		}
		s.tasks = append(s.tasks, t)
		s.Counts.addTask(t, 1)
	}
}

// launchTasks launches the unplaced tasks, subject to cluster capacity and the launch rate limits.
func (s *Service) launchTasks(now int) {
	if s.Unplaced == 0 {
		return
	}
	for _, t := range s.tasks {
		if t.State != Unplaced {
			continue
		}
		account := s.cluster.getLaunchBucket(t.Spot)
		if !s.launches.hasToken(now) || !account.hasToken(now) {
			s.nextDue = min(s.nextDue, now+1)
			return
		}
		if !s.cluster.placeTask(t, &s.config) {
			return // the cluster reschedules the service when capacity is freed
		}
		s.launches.takeToken()
		account.takeToken()
		s.setState(t, Provisioning, now)
	}
}

// stopTask begins to stop a task. One that is not serving stops immediately.
func (s *Service) stopTask(t *Task, now int) {
	t.StopReason, t.StoppingAt = Surplus, now
	if t.revision != s.revision {
		t.StopReason = Replaced
	}
	if t.State.IsServing() {
		s.setState(t, Deregistering, now)
	} else {
		s.setState(t, Stopped, now)
	}
}

// Exit records that a task's container has exited: it was killed, or finished draining.
func (s *Service) Exit(t *Task, now int) {
	if t.State != Stopped {
		s.setState(t, Stopped, now)
	}
}

// Drain stops a registered task that receives no requests. It keeps its
// container, and counts towards MaximumPercent, for the deregistration delay.
func (s *Service) Drain(t *Task, now int) { s.setState(t, Draining, now) }

// Interrupt drains a task for at most the given notice, as Spot does.
func (s *Service) Interrupt(t *Task, now, warningSeconds int) {
	t.StopReason, t.StoppingAt = Reclaimed, now
	s.setState(t, Draining, now)
	t.transitionAt = min(t.transitionAt, now+warningSeconds)
	s.nextDue = min(s.nextDue, t.transitionAt)
}

// SetUnhealthy records a task's health, and reports whether it changed. An unhealthy task is replaced.
func (s *Service) SetUnhealthy(t *Task, unhealthy bool) bool {
	if t.isUnhealthy == unhealthy || !t.State.isActive() {
		return false
	}
	t.isUnhealthy, s.dirty = unhealthy, true
	return true
}

// Deploy begins to replace every task with one of a new revision.
func (s *Service) Deploy() {
	s.revision++
	s.isDeploying, s.dirty = true, true
}

// IsDeploying reports whether a deploy is in progress.
func (s *Service) IsDeploying() bool { return s.isDeploying }
