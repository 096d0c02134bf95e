package ecs

// SetProtected sets a task's scale-in protection. The scheduler does not stop a protected
// task for a scale-in or a deploy. Exit and Interrupt ignore protection.
func (s *Service) SetProtected(t *Task, isProtected bool) {
	if t.isProtected != isProtected {
		t.isProtected = isProtected
		s.dirty = s.dirty || s.hasDeferredStop
	}
}

// CanAcquireProtection reports whether the task may begin work under protection. ECS answers
// DEPLOYMENT_BLOCKED while more tasks are protected than desired. Here, the tasks that the
// scheduler is waiting to stop get that answer, so they become idle.
func (t *Task) CanAcquireProtection() bool { return t.State.isActive() && !t.isStopDeferred }

// stopUnprotected stops n of the tasks that are eligible, oldest first. If too few of them
// are unprotected, it defers the stop of as many protected ones as are missing.
func (s *Service) stopUnprotected(tasks []*Task, n, now int, isEligible func(State) bool) {
	for _, t := range tasks {
		if n > 0 && isEligible(t.State) && !t.isProtected {
			s.stopTask(t, now)
			n--
		}
	}
	for _, t := range tasks {
		if n > 0 && t.isProtected && t.State.isActive() {
			t.isStopDeferred, s.hasDeferredStop = true, true
			n--
		}
	}
}

// clearDeferredStops precedes each pass of the scheduler, which defers them again if they still apply.
func (s *Service) clearDeferredStops() {
	if s.hasDeferredStop {
		for _, t := range s.tasks {
			t.isStopDeferred = false
		}
		s.hasDeferredStop = false
	}
}
