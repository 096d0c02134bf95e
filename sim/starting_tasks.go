package sim

import (
	"math"

	"github.com/ecssim/ecssim/metrics"
	"github.com/ecssim/ecssim/policy"
)

// ComputeStartingLimits returns the service's minimum and maximum task count at
// Start, after the scheduled actions that fired before it.
func (c *Config) ComputeStartingLimits(service int) (minTasks, maxTasks int) {
	s := &c.Services[service]
	return policy.Config{Min: s.MinTasks, Max: s.MaxTasks, Policies: s.Policies, Settings: s.Scaling, Start: c.Start}.ComputeStartingBounds()
}

// ComputeStartingTasks returns the lowest task count, within the starting limits, at which no
// policy would scale out at the first minute's traffic, by the steady-state model.
func ComputeStartingTasks(cfg *Config, service int) int {
	s := &cfg.Services[service]
	rate, work := cfg.ComputeRate(service, 0), cfg.ComputeMeanWork(s)
	tasks, maxTasks := cfg.ComputeStartingLimits(service)
	tasks = max(tasks, min(s.MinStartingTasks, maxTasks))
	for _, p := range s.Policies {
		m, hasMetric := p.GetMetric()
		if !hasMetric || m.Service != "" && m.Service != s.Name {
			continue
		}
		if s.Kind == Web && rate > 0 {
			tasks = max(tasks, min(1, maxTasks)) // at zero tasks it has no metrics, and would never scale out
		}
		isStable := func(loadTasks float64, tasks int) bool {
			return !isScalingOut(p, s.EstimateMetric(m.Name, work, rate, loadTasks), tasks)
		}
		if !isStable(math.Inf(1), max(tasks, 1)) {
			continue // the policy scales out at every task count, which the run will show
		}
		for tasks < maxTasks && !isStable(float64(tasks), tasks) {
			tasks++
		}
	}
	return tasks
}

func isScalingOut(p policy.Policy, value float64, tasks int) bool {
	switch {
	case p.TargetTracking != nil:
		return value > p.TargetTracking.Target+1e-9
	case p.Step != nil && p.Validate() == nil:
		for _, alarm := range p.Step.BuildAlarms() {
			value := value // each alarm has its own period
			if m, _ := p.GetMetric(); m.Name == metrics.RequestsPerTarget && alarm.Statistic == metrics.Sum {
				value *= max(1, alarm.Period.Minutes())
			}
			step, ok := alarm.FindInterval(value)
			if ok && alarm.GetActionComparison().IsSatisfied(value, alarm.Threshold) && step.ComputeTaskCount(tasks, p.Step.MinAdjustmentMagnitude) > tasks {
				return true
			}
		}
	}
	return false
}
