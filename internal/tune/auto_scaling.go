package tune

import (
	"context"
	"math"
	"slices"
	"time"

	"github.com/ecssim/ecssim/internal/findings"
	"github.com/ecssim/ecssim/metrics"
	"github.com/ecssim/ecssim/policy"
	"github.com/ecssim/ecssim/scenarios"
	"github.com/ecssim/ecssim/sim"
)

// serviceRanges builds the automatic candidates of one service.
type serviceRanges struct {
	*Plan
	index           int       // into the baseline's services
	rates           []float64 // requests a second, by minute
	connectionShare float64   // the service's fraction of the database's connections
}

// buildServiceSpace returns a space of one dimension: the baseline, then every
// combination of a task shape, task limits, a schedule and a policy for one service.
func (p *Plan) buildServiceSpace(ctx context.Context, service int, connectionShare float64) (_ space, shapeCount int) {
	ctx, cancel := p.withBudgetShare(ctx, 1)
	defer cancel()
	ranges := serviceRanges{p, service, listMinuteRates(&p.Baseline.Config, service), connectionShare}
	choices, shapes := dimension{nil}, ranges.listShapes()
	for _, shape := range shapes {
		choices = append(choices, ranges.listScalingChoices(ctx, &shape)...)
	}
	return space{choices}, len(shapes) + 1
}

// computeTaskCount returns the tasks of a shape that carry rate at a fraction of their capacity.
func (r *serviceRanges) computeTaskCount(s *shape, rate, utilization float64) int {
	return int(math.Ceil(rate / s.ComputeThroughput(r.Baseline.Config.ComputeMeanWork(&s.Service)) / utilization))
}

// policySet is the names of some policies, and the settings that define those that are new.
type policySet struct {
	names    []string
	settings choice
}

func (r *serviceRanges) listScalingChoices(ctx context.Context, s *shape) (choices dimension) {
	baseline := &r.Baseline.Config.Services[r.index]
	matchVCPUs := func(tasks int) int { return (tasks*baseline.CPU + s.CPU - 1) / s.CPU }
	peakRate := slices.Max(r.rates) * (1 + r.Headroom)

	// The largest fleet runs its peak at 45%, which is 68% after losing a third of its tasks.
	// Events that reduce the capacity get half as many tasks again.
	const resilientUtilization = 0.45
	lowestUtilization := resilientUtilization
	if slices.ContainsFunc(r.Baseline.Config.Events, func(e sim.Event) bool { return e.Type != sim.TrafficSpike && e.Type != sim.Deploy }) {
		lowestUtilization = 0.3
	}
	if s.WarmupDuration > 0 { // a new task gets a full share of the load, at a mean factor of (1 + WarmupFactor) / 2
		lowestUtilization = min(lowestUtilization, max(0.1, resilientUtilization*2/(1+s.WarmupFactor)))
	}
	largest := r.computeTaskCount(s, peakRate, lowestUtilization)
	maxTasks, deploySettings := r.limitByConnections(s, max(matchVCPUs(baseline.MaxTasks), largest, 2), peakRate)

	// A service that has a second task for redundancy keeps it.
	floor := min(max(baseline.MinTasks, 1), 2)
	minimums := []int{floor, 2, matchVCPUs(baseline.MinTasks), r.computeTaskCount(s, slices.Min(r.rates), 0.6), largest}
	for _, peakUtilization := range []float64{2, 0.85, 0.65, resilientUtilization, (resilientUtilization + lowestUtilization) / 2} {
		minimums = append(minimums, r.computeTaskCount(s, peakRate, peakUtilization))
	}
	for i, minimum := range minimums {
		minimums[i] = min(max(minimum, floor), maxTasks)
	}
	slices.Sort(minimums)

	policies := r.listPolicySets(s)
	for _, minimum := range slices.Compact(minimums) {
		limits := append(choice{s.newSetting(minimum, "min_tasks"), s.newSetting(maxTasks, "max_tasks")}, deploySettings...)
		for _, schedule := range r.listSchedules(s, minimum, maxTasks) {
			for _, reactive := range policies {
				names := slices.Concat(reactive.names, schedule.names)
				if len(names) == 0 {
					choices = append(choices, slices.Concat(s.settings, r.buildFixedCount(s, minimum), deploySettings))
					continue
				}
				settings := slices.Concat(s.settings, limits, choice{s.newSetting(names, "policies")}, reactive.settings, schedule.settings)
				choices = append(choices, slices.Insert(settings, len(s.settings), r.buildInitialCount(ctx, s, settings)...))
			}
		}
	}
	return choices
}

// buildFixedCount returns the settings of a service without policies, on which limits have no effect.
func (r *serviceRanges) buildFixedCount(s *shape, taskCount int) choice {
	settings := choice{s.newSetting(taskCount, "tasks")}
	for _, key := range []string{"min_tasks", "max_tasks"} {
		if setting := s.newSetting(taskCount, key); r.Baseline.IsGiven(setting.Path) {
			settings = append(settings, setting)
		}
	}
	return settings
}

// buildInitialCount replaces a given starting count with the candidate's own steady-state
// count, so that its cost and its first minutes do not depend on the baseline's.
func (r *serviceRanges) buildInitialCount(ctx context.Context, s *shape, settings choice) choice {
	unset := scenarios.Setting{Path: scenarios.Path("service", s.Name, "tasks")}
	if !r.Baseline.IsGiven(unset.Path) || ctx.Err() != nil {
		return nil
	}
	variant, err := r.Baseline.WithContext(ctx, append(choice{unset}, settings...)...)
	if err != nil {
		return nil // the screen skips the candidate
	}
	return choice{s.newSetting(variant.Config.Services[r.index].Tasks, "tasks")}
}

// limitByConnections lowers maxTasks until the service fits its share of the database's
// connections. It leaves room for a deploy if the service can then still carry peakRate
// at 70% utilization, with a lower maximum_percent if necessary.
func (r *serviceRanges) limitByConnections(s *shape, maxTasks int, peakRate float64) (_ int, deploySettings choice) {
	budget := findings.ComputeConnectionBudget(&r.Baseline.Config)
	if budget.Limit == 0 {
		return maxTasks, nil
	}
	limit := int(r.connectionShare * float64(budget.Limit-budget.OtherConnections) / float64(s.Workers*(s.Pool+s.ExtraConnectionsPerWorker)))
	const reducedMaximumPercent = 150 // the least at which two tasks have room for a third
	switch required := r.computeTaskCount(s, peakRate, 0.7); {
	case limit*100/s.MaximumPercent >= required:
		limit = limit * 100 / s.MaximumPercent
	case limit*100/reducedMaximumPercent >= required:
		limit = limit * 100 / reducedMaximumPercent
		deploySettings = choice{s.newSetting(reducedMaximumPercent, "maximum_percent")}
	}
	return max(min(maxTasks, limit), 1), deploySettings
}

// definePolicy names a new policy of a service after its role, with a name that the scenario does not use.
func (r *serviceRanges) definePolicy(s *shape, role string, definition policy.Policy) policySet {
	definition.Name = s.Name + "-" + role
	for r.Baseline.IsGiven(scenarios.Path("policy", definition.Name)) {
		definition.Name += "-new"
	}
	return policySet{[]string{definition.Name}, scenarios.BuildPolicySettings(definition)}
}

// listPolicySets returns the baseline's policies, and target tracking and step scaling at several levels.
func (r *serviceRanges) listPolicySets(s *shape) []policySet {
	var baseline policySet
	for _, policy := range s.Policies {
		baseline.names = append(baseline.names, policy.Name)
	}
	sets := []policySet{baseline}

	work := r.Baseline.Config.ComputeMeanWork(&s.Service)
	estimateAtCapacity := func(name metrics.Name, utilization float64) float64 {
		return s.EstimateMetric(name, work, utilization*s.ComputeThroughput(work), 1)
	}
	// CPU is a usable signal only if it rises by this many points from idle to saturation.
	const minCPURange = 40
	metric := metrics.CPU
	if estimateAtCapacity(metric, 1)-estimateAtCapacity(metric, 0) < minCPURange {
		metric = map[sim.Kind]metrics.Name{sim.Web: metrics.RequestsPerTarget, sim.Worker: metrics.BusyThreads}[s.Kind]
	}
	computeLevel := func(percent int) float64 { return math.Ceil(estimateAtCapacity(metric, float64(percent)/100) - 1e-6) }

	for target := 30; target <= 80; target += 10 {
		for _, cooldown := range []time.Duration{time.Minute, policy.DefaultCooldown} {
			tracking := policy.NewTargetTracking(metric, computeLevel(target))
			tracking.ScaleOutCooldown, tracking.ScaleInCooldown = cooldown, cooldown
			sets = append(sets, r.definePolicy(s, "tracking", policy.Policy{TargetTracking: tracking}))
		}
	}
	for threshold := 40; threshold <= 70; threshold += 10 {
		for _, cooldown := range []time.Duration{time.Minute, 3 * time.Minute} {
			// Scale-in starts at 60% of the threshold, so that removing one of three tasks does not cross it.
			step := policy.NewStep(metric,
				policy.Adjustment{Above: new(computeLevel(threshold)), Kind: policy.Percent, Amount: 20},
				policy.Adjustment{Above: new(computeLevel(threshold + 15)), Kind: policy.Percent, Amount: 50},
				policy.Adjustment{Below: new(computeLevel(threshold * 6 / 10)), Kind: policy.Percent, Amount: -10})
			step.Cooldown = cooldown
			sets = append(sets, r.definePolicy(s, "steps", policy.Policy{Step: step}))
		}
	}
	return sets
}
