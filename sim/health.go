package sim

import (
	"time"

	"github.com/ecssim/ecssim/sim/internal/ecs"
)

// targetRegistrationTime is from the start of a container until the load balancer
// sends its first health check. On Fargate, targets were registered 13 s after
// the image pull ended, and checked at once.
const targetRegistrationTime = 13 * time.Second

// schedulerReactionTime is from when a booting target becomes unhealthy until ECS stops its task.
// The scheduler polls, so this is the mean of 0 and the 38 s of one published event log
// (https://github.com/hackforla/CivicTechJobs/issues/436: stopped 58 s after registration,
// with 2 checks 15 s apart).
const schedulerReactionTime = 19 * time.Second

// ComputeUnhealthyTime returns the time from a container's start at which a target that has
// answered no health check is unhealthy: when UnhealthyThreshold consecutive checks have timed out.
func (lb *LoadBalancer) ComputeUnhealthyTime() time.Duration {
	return targetRegistrationTime + time.Duration(lb.UnhealthyThreshold-1)*lb.HealthCheckInterval + lb.HealthCheckTimeout
}

// ComputeBootDeadline returns the time from a container's start at which ECS stops a task that has
// answered no health check: once it has noticed the unhealthy target, and GracePeriod has ended.
func (lb *LoadBalancer) ComputeBootDeadline() time.Duration {
	return max(lb.ComputeUnhealthyTime()+schedulerReactionTime, lb.GracePeriod)
}

// IsStoppedWhileBooting reports whether ECS stops every new task as unhealthy
// before it answers. It is false if BootTime is assumed.
func (s *Service) IsStoppedWhileBooting() bool {
	return s.Kind == Web && s.LoadBalancer.HealthChecks && !s.BootTimeAssumed &&
		roundToSeconds(s.BootTime) > roundToSeconds(s.LoadBalancer.ComputeBootDeadline())
}

// stopUnresponsiveTasks stops the tasks that are still booting at the boot deadline.
func (s *service) stopUnresponsiveTasks(now int) {
	deadline := roundToSeconds(s.LoadBalancer.ComputeBootDeadline())
	for _, instance := range s.instances {
		if instance.task.State == ecs.Booting && now-instance.task.LiveAt >= deadline {
			s.ecs.Drain(instance.task, now)
			s.recordIncident(now, Unhealthy)
		}
	}
}

// healthCheck is the load balancer's health check state for one task.
type healthCheck struct {
	dueAt            int // second of the next check, or of the timeout of the pending one
	sentAt           int
	isPending        bool
	isUnhealthy      bool
	consecutiveCount int // consecutive results that differ from the current state
}

// scheduleFirstHealthCheck schedules the check after the one that put the task in service.
// A task that predates the run starts at a random phase of the interval.
func (s *service) scheduleFirstHealthCheck(servingAt int) healthCheck {
	interval := roundToSeconds(s.LoadBalancer.HealthCheckInterval)
	if servingAt < 0 {
		return healthCheck{dueAt: int(s.healthCheckStream.Float64() * float64(interval))}
	}
	return healthCheck{dueAt: servingAt + interval}
}

// runHealthChecks sends the checks that are due, and evaluates those whose timeout has elapsed.
func (s *service) runHealthChecks(now int) {
	lb := &s.LoadBalancer
	if !lb.HealthChecks {
		return
	}
	if s.ecs.Live > s.ecs.Serving && s.IsStoppedWhileBooting() {
		s.stopUnresponsiveTasks(now)
	}
	for _, instance := range s.instances {
		c := &instance.check
		if now < c.dueAt || !instance.task.State.IsServing() {
			continue
		}
		if c.isPending {
			s.evaluateHealthCheck(instance, now)
			c.isPending, c.dueAt = false, c.sentAt+roundToSeconds(lb.HealthCheckInterval)
		}
		if now >= c.dueAt {
			instance.SendHealthCheck(secondsToNanos(now))
			c.isPending = true
			c.sentAt = now
			c.dueAt = now + roundToSeconds(lb.HealthCheckTimeout)
		}
	}
}

func (s *service) evaluateHealthCheck(instance *taskInstance, now int) {
	c, lb := &instance.check, &s.LoadBalancer
	threshold := lb.UnhealthyThreshold
	if c.isUnhealthy {
		threshold = lb.HealthyThreshold
	}
	failed := instance.LastHealthy < secondsToNanos(c.sentAt)
	c.consecutiveCount++
	switch {
	case failed == c.isUnhealthy:
		c.consecutiveCount = 0
	case c.consecutiveCount >= threshold:
		c.isUnhealthy, c.consecutiveCount = failed, 0
		s.balancer.isStale = true
	}
	// The load balancer reacts immediately; ECS only after the grace period.
	if now-instance.task.LiveAt < roundToSeconds(lb.GracePeriod) {
		return
	}
	if hasChanged := s.ecs.SetUnhealthy(instance.task, c.isUnhealthy); hasChanged && c.isUnhealthy {
		s.recordIncident(now, Unhealthy)
	}
}
