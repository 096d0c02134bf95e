package ecs

import "slices"

// taskGroups classifies a service's tasks for the scheduler.
type taskGroups struct {
	current          []*Task // of the newest revision, and not unhealthy
	unhealthy        []*Task
	old              []*Task // of an earlier revision
	healthy          int     // current tasks in Running, and old tasks that are serving
	stabilizing      int     // current tasks in Stabilizing
	stopping         int     // told to stop, and not yet deprovisioned
	upToDate         int     // running tasks of the newest revision
	hasActiveOldTask bool    // some task of an earlier revision has not been told to stop
}

func (s *Service) classifyTasks() *taskGroups {
	c := &s.groups
	*c = taskGroups{current: c.current[:0], unhealthy: c.unhealthy[:0], old: c.old[:0]}
	if s.isDeploying { // the delay is recorded only for deploys
		c.stopping = len(s.deprovisioning)
	}
	for _, t := range s.tasks {
		if t.State == Stopped {
			continue
		}
		c.hasActiveOldTask = c.hasActiveOldTask || t.revision != s.revision && t.State.isActive()
		if t.revision == s.revision && t.State.isRunning() {
			c.upToDate++
		}
		switch {
		case !t.State.isActive():
			c.stopping++
		case t.isUnhealthy:
			c.unhealthy = append(c.unhealthy, t)
		case t.revision != s.revision:
			c.old = append(c.old, t)
		default:
			c.current = append(c.current, t)
		}
		switch {
		case t.isUnhealthy || !t.State.isActive():
		case t.State == Running, t.revision != s.revision && t.State.IsServing():
			c.healthy++
		case t.State == Stabilizing:
			c.stabilizing++
		}
	}
	return c
}

// computeLimits returns the minimum of healthy tasks, ceil(desired x MinimumHealthyPercent
// / 100), and the maximum of all tasks, floor(desired x MaximumPercent / 100).
func (c *Config) computeLimits(desired int) (minTasks, maxTasks int) {
	return min(desired, (desired*c.MinimumHealthyPercent+99)/100), max(desired, desired*c.MaximumPercent/100)
}

// scheduleTasks stops surplus tasks, or else creates missing ones. Any stop sets dirty, so
// Tick calls it again.
func (s *Service) scheduleTasks(now int) {
	s.clearDeferredStops()
	c := s.classifyTasks()
	s.isDeploying = s.isDeploying && (c.hasActiveOldTask || c.upToDate < s.desired)
	minTasks, maxTasks := s.config.computeLimits(s.desired)
	active := len(c.current) + len(c.unhealthy) + len(c.old)
	missing := s.desired - len(c.current)

	s.stopSurplus(c.current, -missing, now)
	if s.dirty {
		return
	}

	// An unhealthy task stops once its replacement runs. If MaximumPercent allows no
	// replacement, unhealthy tasks stop first, one at a time.
	replaced := c.healthy + c.stabilizing + len(c.unhealthy) - s.desired
	if replaced <= 0 && missing > 0 && active >= maxTasks && c.stopping == 0 {
		replaced = 1
	}
	for _, t := range c.unhealthy[:min(max(replaced, 0), len(c.unhealthy))] {
		s.stopTask(t, now)
	}

	// Old tasks stop as new ones become healthy, and earlier only to free capacity for them.
	stoppable := c.healthy - s.desired
	if slotDeficit := missing - (maxTasks - active); slotDeficit > 0 {
		stoppable = max(stoppable, min(slotDeficit, c.healthy-minTasks))
	} else if s.Unplaced > 0 && s.cluster.isFull(&s.config) {
		stoppable = max(stoppable, min(s.Unplaced-c.stopping, c.healthy-minTasks))
	}
	for _, t := range c.old {
		if !t.State.IsServing() {
			s.stopTask(t, now)
		}
	}
	s.stopUnprotected(c.old, stoppable, now, State.IsServing)
	if s.dirty {
		return
	}

	freeSlots := maxTasks - active - c.stopping
	if !s.isDeploying {
		freeSlots = max(freeSlots, s.desired-active) // draining tasks never block a scale-out
	}
	if n := min(missing, freeSlots); n > 0 {
		s.createTasks(n)
		s.dirty = true
	}
}

// stopSurplus stops n of the tasks: the newest of those still starting, then the oldest.
func (s *Service) stopSurplus(tasks []*Task, n, now int) {
	for _, t := range slices.Backward(tasks) {
		if n > 0 && !t.State.isRunning() && !t.isProtected {
			s.stopTask(t, now)
			n--
		}
	}
	s.stopUnprotected(tasks, n, now, State.isRunning)
}
