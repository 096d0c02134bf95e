package findings

import (
	"math"
	"slices"
	"strconv"

	"github.com/ecssim/ecssim/internal/bottleneck"
	"github.com/ecssim/ecssim/internal/format"
	"github.com/ecssim/ecssim/metrics"
	"github.com/ecssim/ecssim/policy"
	"github.com/ecssim/ecssim/scenarios"
	"github.com/ecssim/ecssim/sim"
)

// The set functions of this package build settings to suggest. They modify nothing.

type settings = []scenarios.Setting

// setKey sets a key of the service.
func (s service) setKey(value any, keys ...string) settings {
	return settings{scenarios.Set(value, append([]string{"service", s.Name}, keys...)...)}
}

func setPolicyKey(policyName, key string, value any) settings {
	return settings{scenarios.Set(value, "policy", policyName, key)}
}

// isGiven reports whether the user gave a key of the service.
func (s service) isGiven(keys ...string) bool {
	return s.variant.IsGiven(scenarios.Path(append([]string{"service", s.Name}, keys...)...))
}

// setMinTasks sets min_tasks, and raises the keys that would conflict with it.
func (s service) setMinTasks(count int) settings {
	if len(s.Policies) == 0 && !s.isGiven("min_tasks") && !s.isGiven("max_tasks") {
		return s.setKey(count, "tasks")
	}
	changes := s.setKey(count, "min_tasks")
	if count > s.MaxTasks && s.isGiven("max_tasks") {
		changes = append(changes, s.setKey(count, "max_tasks")...)
	}
	if count > s.Tasks && s.isGiven("tasks") {
		changes = append(changes, s.setKey(count, "tasks")...)
	}
	// A scheduled action would otherwise lower the count again.
	for _, p := range s.Policies {
		if action := p.Scheduled; action != nil && action.MinTasks != nil && *action.MinTasks < count {
			changes = append(changes, setPolicyKey(p.Name, "min_tasks", count)...)
		}
		if action := p.Scheduled; action != nil && action.MaxTasks != nil && *action.MaxTasks < count {
			changes = append(changes, setPolicyKey(p.Name, "max_tasks", count)...)
		}
	}
	return changes
}

// setMaxTasks sets max_tasks, and lowers the keys that would conflict with it.
func (s service) setMaxTasks(count int) settings {
	changes := s.setKey(count, "max_tasks")
	if count < s.MinTasks && s.isGiven("min_tasks") {
		changes = append(changes, s.setKey(count, "min_tasks")...)
	}
	if count < s.Tasks && s.isGiven("tasks") {
		changes = append(changes, s.setKey(count, "tasks")...)
	}
	for _, p := range s.Policies {
		if action := p.Scheduled; action != nil && action.MinTasks != nil && *action.MinTasks > count {
			changes = append(changes, setPolicyKey(p.Name, "min_tasks", count)...)
		}
		if action := p.Scheduled; action != nil && action.MaxTasks != nil && *action.MaxTasks > count {
			changes = append(changes, setPolicyKey(p.Name, "max_tasks", count)...)
		}
	}
	return changes
}

// listPolicyNames returns the names of the service's policies, except the excluded ones.
func (s service) listPolicyNames(excluded ...string) []string {
	names := []string{}
	for _, p := range s.Policies {
		if !slices.Contains(excluded, p.Name) {
			names = append(names, p.Name)
		}
	}
	return names
}

// addPolicy defines a policy under an unused name and attaches it, detaching the replaced ones.
func (s service) addPolicy(p policy.Policy, replaced ...string) settings {
	for s.variant.IsGiven(scenarios.Path("policy", p.Name)) {
		p.Name += "_2"
	}
	return append(scenarios.BuildPolicySettings(p), s.setKey(append(s.listPolicyNames(replaced...), p.Name), "policies")...)
}

// trackingTarget is a metric and a target value to suggest for target tracking.
type trackingTarget struct {
	metric metrics.Name
	value  float64
}

func (t trackingTarget) String() string {
	return t.metric.GetInfo().Label + " at " + t.metric.Format(t.value)
}

// trackingUtilization is the fraction of a metric's range at which advice sets a target. It is
// below targetUtilization because the traffic can rise by two thirds before new tasks serve.
const trackingUtilization = 0.6

// selectTargetFor returns the metric that measures a resource's utilization, with a target.
func (s service) selectTargetFor(resource bottleneck.Resource) trackingTarget {
	const backlogSeconds = 30 // of work per task: half of the metric's period
	switch throughput, _ := s.ComputeTaskCapacity(s.Work); {
	case resource == bottleneck.CPU:
		return trackingTarget{metrics.CPU, math.Ceil(s.IdleCPU + trackingUtilization*(s.ComputeMaxCPU()-s.IdleCPU))}
	case s.Kind == sim.Worker:
		return trackingTarget{metrics.BacklogPerTask, math.Ceil(backlogSeconds * throughput)}
	}
	return trackingTarget{metrics.BusyThreads, math.Ceil(100 * trackingUtilization * min(1, float64(s.Pool)/float64(s.Threads)))}
}

// selectTarget is selectTargetFor the resource that the service's mean work saturates first.
func (s service) selectTarget() trackingTarget {
	_, resource := s.ComputeTaskCapacity(s.Work)
	return s.selectTargetFor(resource)
}

// setTracking tracks a target instead of the replaced policies. It reuses a policy on the same metric, if there is one.
func (s service) setTracking(target trackingTarget, replaced ...string) settings {
	for _, p := range s.Policies {
		tracking := p.TargetTracking
		if tracking == nil || tracking.Metric.Name != target.metric || tracking.Metric.Service != "" || slices.Contains(replaced, p.Name) {
			continue
		}
		var changes settings
		if tracking.Target > target.value {
			changes = setPolicyKey(p.Name, "target", target.value)
		}
		if len(replaced) > 0 {
			changes = append(changes, s.setKey(s.listPolicyNames(replaced...), "policies")...)
		}
		return changes
	}
	return s.addPolicy(policy.Policy{Name: s.Name + "_" + string(target.metric), TargetTracking: policy.NewTargetTracking(target.metric, target.value)}, replaced...)
}

// replaceWithTracking is setTracking as a remedy.
func (s service) replaceWithTracking(target trackingTarget, replaced ...string) Remedy {
	if replaced = slices.Compact(replaced); len(replaced) == 0 {
		return newRemedy(s.setTracking(target), "Track %s.", target)
	}
	noun := "policy"
	if len(replaced) > 1 {
		noun = "policies"
	}
	return newRemedy(s.setTracking(target, replaced...), "Track %s in place of %s %s.", target, noun, format.List(replaced))
}

// removePoliciesOn detaches every policy on a metric, and tracks another metric if no remaining policy scales out.
func (s service) removePoliciesOn(metric metrics.Name) settings {
	var removed []string
	hasOtherScaleOut := false
	for _, r := range s.Rules {
		if r.Metric.Name == metric {
			removed = append(removed, r.Policy.Name)
		} else if r.IsScaleOut {
			hasOtherScaleOut = true
		}
	}
	if hasOtherScaleOut {
		return s.setKey(s.listPolicyNames(removed...), "policies")
	}
	return s.setTracking(s.selectTarget(), removed...)
}

// setSteps sets each step that differs from the policy's, as a separate setting so that each is short.
func setSteps(p *policy.Policy, steps []policy.Adjustment) (changes settings) {
	for i, step := range steps {
		if fields := scenarios.BuildStepFields(step); i >= len(p.Step.Steps) || !slices.Equal(fields, scenarios.BuildStepFields(p.Step.Steps[i])) {
			changes = append(changes, scenarios.Set(fields, "policy", p.Name, "steps", strconv.Itoa(i)))
		}
	}
	return changes
}

var fargateSizes = scenarios.ListFargateSizes()

func isFargateSize(cpuUnits, memoryMiB int) bool {
	return slices.ContainsFunc(fargateSizes, func(size scenarios.TaskSize) bool {
		return size.CPU == cpuUnits && slices.Contains(size.Memory, memoryMiB)
	})
}

// setTaskSize sets at least the given CPU and memory: on Fargate, the smallest size that has both.
func (s service) setTaskSize(cpuUnits, memoryMiB int) (changes settings) {
	if s.Config.Cluster == nil {
		i := slices.IndexFunc(fargateSizes, func(size scenarios.TaskSize) bool {
			return size.CPU >= cpuUnits && slices.Max(size.Memory) >= memoryMiB
		})
		if i < 0 {
			return nil
		}
		j, _ := slices.BinarySearch(fargateSizes[i].Memory, memoryMiB)
		cpuUnits, memoryMiB = fargateSizes[i].CPU, fargateSizes[i].Memory[j]
	}
	if cpuUnits != s.CPU {
		changes = s.setKey(cpuUnits, "cpu")
	}
	if memoryMiB != s.Memory.Limit {
		changes = append(changes, s.setKey(memoryMiB, "memory")...)
	}
	return changes
}
