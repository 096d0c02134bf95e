package findings

import (
	"fmt"
	"slices"
	"time"

	"github.com/ecssim/ecssim/internal/awslimits"
	"github.com/ecssim/ecssim/internal/bottleneck"
	"github.com/ecssim/ecssim/internal/format"
	"github.com/ecssim/ecssim/scenarios"
	"github.com/ecssim/ecssim/sim"
)

// Codes of the findings about settings that prevent a deployment.
const (
	CodeRejectedByAWS          Code = "rejected-by-aws"
	CodeInvalidTaskSize        Code = "invalid-task-size"
	CodeBootExceedsHealthCheck Code = "boot-exceeds-health-check"
	CodeDeployStuck            Code = "deploy-stuck"
)

func init() {
	registerChecks(
		check{code: CodeRejectedByAWS, isStatic: true, detect: detectRejectedSettings},
		check{code: CodeInvalidTaskSize, isStatic: true, detect: detectInvalidTaskSize},
		check{code: CodeBootExceedsHealthCheck, isStatic: true, detect: detectSlowBoot},
		check{code: CodeDeployStuck, isStatic: true, detect: detectStuckDeploy, causes: []Code{CodeRejectedByAWS}},
	)
}

func detectRejectedSettings(s service) (findings []Finding) {
	for _, violation := range awslimits.FindServiceViolations(s.variant, s.Service.Service) {
		f := Finding{Severity: Error, Title: "AWS rejects " + violation.Path,
			Message: fmt.Sprintf("It is %s, but %s.", violation.Value, violation.Rule)}
		if violation.Accepted != "" {
			f.SuggestedSettings = settings{{Path: violation.Path, Value: violation.Accepted}}
		}
		findings = append(findings, f)
	}
	return findings
}

func (s service) exceedsInstanceSize() bool {
	cluster := s.Config.Cluster
	return cluster != nil && (s.CPU > cluster.InstanceCPU || s.Memory.GetReserved() > cluster.InstanceMemory)
}

func detectInvalidTaskSize(s service) []Finding {
	cluster := s.Config.Cluster
	if s.exceedsInstanceSize() {
		return []Finding{{Severity: Error, Title: "The task is larger than an instance",
			Message: fmt.Sprintf("It reserves %d CPU units and %d MiB, and an instance has %d and %d, so it is never placed.",
				s.CPU, s.Memory.GetReserved(), cluster.InstanceCPU, cluster.InstanceMemory),
			Advice: "Use larger instances.",
			SuggestedSettings: settings{scenarios.Set(max(s.CPU, cluster.InstanceCPU), "cluster", "instance_cpu"),
				scenarios.Set(max(s.Memory.GetReserved(), cluster.InstanceMemory), "cluster", "instance_memory")}}}
	}
	if cluster != nil || isFargateSize(s.CPU, s.Memory.Limit) {
		return nil
	}
	validSizes := "It has no task with that CPU."
	if i := slices.IndexFunc(fargateSizes, func(size scenarios.TaskSize) bool { return size.CPU == s.CPU }); i >= 0 {
		validSizes = fmt.Sprintf("That CPU size supports %d to %d MiB, in fixed steps.", fargateSizes[i].Memory[0], slices.Max(fargateSizes[i].Memory))
	}
	return []Finding{{Severity: Error, Remedy: Remedy{"Use the next size up.", s.setTaskSize(s.CPU, s.Memory.Limit)},
		Title:   fmt.Sprintf("Fargate has no task of %d CPU units and %d MiB", s.CPU, s.Memory.Limit),
		Message: fmt.Sprintf("Fargate rejects a task definition of %d CPU units and %d MiB. %s", s.CPU, s.Memory.Limit, validSizes)}}
}

func detectSlowBoot(s service) []Finding {
	lb := &s.LoadBalancer
	if s.Kind != sim.Web || !lb.HealthChecks || s.BootTimeAssumed || s.BootTime <= max(lb.ComputeUnhealthyTime(), lb.GracePeriod) {
		return nil
	}
	// Twice the boot time, in whole seconds, leaves a margin for a slower boot.
	gracePeriod := toDuration(roundUp(2 * s.BootTime.Seconds()))
	f := Finding{Severity: Error, Remedy: Remedy{"Set the grace period above the boot time.", s.setKey(gracePeriod, "load_balancer", "health_check_grace_period")},
		Title: "ECS stops each new task as unhealthy before it has booted"}
	if !s.IsStoppedWhileBooting() {
		f.Severity, f.Title = Warning, "ECS may stop a new task as unhealthy before it has booted"
		f.Message = fmt.Sprintf("A task boots for %s, and its target is unhealthy after %s. The simulation assumes that it answers before ECS reacts.",
			format.Duration(s.BootTime), format.Duration(lb.ComputeUnhealthyTime()))
		return []Finding{f}
	}
	measurement := "No deploy or scale-out can finish."
	if incidents, taskCount := s.ListIncidents(sim.Unhealthy); taskCount > 0 {
		measurement = fmt.Sprintf("ECS replaced %s from %s, and no deploy or scale-out can finish.", formatTasks(taskCount), s.formatTime(incidents[0].At))
		// These are the shortages that a new task would have ended.
		f.causedMinutes = s.FilterMinutes(func(m *minute) bool {
			return m.IsDegraded && m.GetEnd() > incidents[0].At-lb.ComputeBootDeadline() && m.Count.Serving < m.Count.Desired && m.Cause != bottleneck.CauseNotTaskCount
		})
	}
	f.Message = fmt.Sprintf("A task boots for %s. With %s %s apart and a grace period of %s, ECS stops it after %s. %s",
		format.Duration(s.BootTime), format.Plural(lb.UnhealthyThreshold, "failed health check"), format.Duration(lb.HealthCheckInterval),
		format.Duration(lb.GracePeriod), format.Duration(lb.ComputeBootDeadline().Round(time.Second)), measurement)
	return []Finding{f}
}

func detectStuckDeploy(s service) []Finding {
	taskCount := max(s.MinTasks, 1)
	if !s.CanScaleOut() {
		taskCount = max(s.Tasks, 1)
	}
	canStart := countDeployTasks(taskCount, s.MaximumPercent) > taskCount
	canStop := roundUp(float64(taskCount*s.MinimumHealthyPercent)/100) < taskCount
	if canStart || canStop {
		return nil
	}
	f := Finding{Severity: Warning, Title: "A deploy can neither start a task nor stop one"}
	f.offer(newRemedy(s.setKey(200, "maximum_percent"), "Raise maximum_percent."),
		newRemedy(s.setKey(100*(taskCount-1)/taskCount, "minimum_healthy_percent"), "Let one task stop at a time."))
	started, _ := s.ListIncidents(sim.DeployStarted)
	ended, _ := s.ListIncidents(sim.DeployEnded)
	measurement := ""
	if len(started) > 0 && len(ended) == 0 {
		measurement = fmt.Sprintf("The deploy at %s never finished, and scale-in is off while one runs.", s.formatTime(started[0].At))
	}
	if measurement != "" || s.Run == nil && s.hasEvent(sim.Deploy) {
		f.Severity = Error
	}
	f.Message = joinSentences(fmt.Sprintf("At %s, a maximum of %d%% allows no new task to start and a minimum of %d%% allows no old one to stop.",
		formatTasks(taskCount), s.MaximumPercent, s.MinimumHealthyPercent), measurement)
	return []Finding{f}
}
