package sim

import (
	"slices"

	"github.com/ecssim/ecssim/sim/internal/ecs"
	"github.com/ecssim/ecssim/sim/internal/puma"
)

// Durations in seconds, measured on Fargate (testdata/ecs/README.md).
const (
	secondsToImagePull    = 15 // from the decision to start a task
	secondsToRunning      = 39 // from that decision until RUNNING, regardless of the boot time
	secondsToDeregister   = 13 // from the decision to stop a task, which receives requests meanwhile
	secondsToSIGTERM      = 3  // from the decision to stop a task that has no load balancer
	deprovisioningSeconds = 25 // from the container's exit until STOPPED: 23 to 26
	// From RUNNING until a deploy counts the task as healthy. AWS documents this for tasks
	// without a health check; it is assumed for the others.
	stabilizationSeconds = 40
)

// taskInstance pairs an ECS task that has a container with its Puma server.
type taskInstance struct {
	*puma.Task
	task      *ecs.Task
	servingAt int // second
	isKilled  bool
	isExempt  bool // by an event with ExemptFromSLO

	target target
	check  healthCheck
	meter  taskMeter
}

func (s *Service) buildECSConfig() ecs.Config {
	var stages ecs.Stages
	stages[ecs.Provisioning] = min(roundToSeconds(s.StartTime), secondsToImagePull)
	stages[ecs.Pulling] = roundToSeconds(s.StartTime) - stages[ecs.Provisioning]
	stages[ecs.Booting] = roundToSeconds(s.BootTime)
	stages[ecs.Activating] = roundToSeconds(s.RunningLag)
	stages[ecs.Stabilizing] = stabilizationSeconds
	if s.Kind == Web {
		stages[ecs.Registering] = roundToSeconds(s.LoadBalancer.RegistrationDelay)
		stages[ecs.Deregistering] = secondsToDeregister
		stages[ecs.Draining] = roundToSeconds(s.LoadBalancer.DeregistrationDelay)
	} else {
		stages[ecs.Deregistering] = secondsToSIGTERM
		stages[ecs.Draining] = roundToSeconds(s.StopTimeout)
	}
	return ecs.Config{CPU: s.CPU, Memory: s.Memory.GetReserved(), Stages: stages, DeprovisioningTime: deprovisioningSeconds,
		MinimumHealthyPercent: s.MinimumHealthyPercent, MaximumPercent: s.MaximumPercent,
		SpotBase: s.Price.SpotBase, SpotShare: s.Price.SpotShare}
}

// updateTasks runs the ECS scheduler on the desired count, and applies its changes.
func (s *service) updateTasks(now int) {
	deploying := s.ecs.IsDeploying()
	changes := s.ecs.Tick(now, s.scaler.Desired())
	if len(changes) > 0 {
		s.applyChanges(changes, now)
	}
	if deploying && !s.ecs.IsDeploying() {
		s.recordDeployIncident(now, DeployEnded)
	}
	s.updateWarmup(now)
	s.recordCounts(now)
}

func (s *service) applyChanges(changes []ecs.Change, now int) {
	for _, c := range changes {
		switch {
		case c.State == ecs.Booting:
			s.addInstance(c.Task, now, now+roundToSeconds(s.BootTime+s.LoadBalancer.RegistrationDelay))
		case c.State == ecs.Running && c.Task.LiveAt < 0: // the task predates the run
			s.addInstance(c.Task, now, c.Task.LiveAt)
		}
	}
	s.instances = slices.DeleteFunc(s.instances, func(instance *taskInstance) bool {
		if instance.task.State == ecs.Stopped {
			s.removeInstance(instance, now)
		}
		return instance.task.State == ecs.Stopped
	})
	s.balancer.isStale = true
}

func (s *service) addInstance(task *ecs.Task, now, servingAt int) {
	instance := &taskInstance{Task: s.app.NewTask(), task: task, servingAt: servingAt, meter: taskMeter{cpuAt: now}}
	instance.check = s.scheduleFirstHealthCheck(servingAt)
	s.instances = append(s.instances, instance)
}

// removeInstance terminates a container. A job that a graceful stop interrupts is
// requeued; every other unfinished request fails with TaskLost.
func (s *service) removeInstance(instance *taskInstance, now int) {
	s.collectCPU(instance, now)
	s.flushSamples(instance)
	lostBefore := s.meter.minute.Errors[TaskLost]
	instance.Close(secondsToNanos(now), func(r puma.Request) {
		if s.jobs != nil && !instance.isKilled {
			s.interruptJob(r, instance.task, now)
		} else {
			s.failAttempt(r, secondsToNanos(now), TaskLost, now+1)
		}
	})
	if instance.isExempt {
		s.meter.minute.ExemptErrors += s.meter.minute.Errors[TaskLost] - lostBefore
	}
}

// countRunningForScaling returns the base count for policies. ECS reports RUNNING without
// waiting for a slow boot, so it includes such tasks.
func (s *service) countRunningForScaling(now int) int {
	running := s.ecs.Running
	if s.ecs.Live == running {
		return running
	}
	after := max(roundToSeconds(s.RunningLag), secondsToRunning-roundToSeconds(s.StartTime))
	for _, instance := range s.instances {
		if instance.task.State <= ecs.Activating && now-instance.task.LiveAt >= after {
			running++
		}
	}
	return running
}

func (s *service) killTask(instance *taskInstance, now int, incidentType IncidentType) {
	if instance.task.State != ecs.Stopped {
		instance.isKilled = true
		s.ecs.Exit(instance.task, now)
		s.recordIncident(now, incidentType)
	}
}

func (s *service) recordDeployIncident(now int, incidentType IncidentType) {
	s.simulation.result.Incidents = append(s.simulation.result.Incidents,
		Incident{At: secondsToDuration(now), Type: incidentType, Service: s.Name, Tasks: s.scaler.Desired()})
}

func (s *service) recordCounts(now int) {
	c := TaskCount{Desired: s.scaler.Desired(), Running: s.ecs.Running, Serving: s.ecs.Serving,
		Live: s.ecs.Live, Unplaced: s.ecs.Unplaced}
	c.Min, c.Max = s.scaler.GetBounds()
	counts := &s.result.Counts
	if n := len(*counts); n > 0 {
		c.At = (*counts)[n-1].At
		if c == (*counts)[n-1] {
			return
		}
		if c.At == secondsToDuration(now) {
			*counts = (*counts)[:n-1]
		}
	}
	c.At = secondsToDuration(now)
	*counts = append(*counts, c)
}
