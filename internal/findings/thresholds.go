package findings

import (
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/ecssim/ecssim/internal/bottleneck"
	"github.com/ecssim/ecssim/internal/format"
	"github.com/ecssim/ecssim/metrics"
	"github.com/ecssim/ecssim/policy"
	"github.com/ecssim/ecssim/sim"
)

// Codes of the findings about a scale-out threshold that does not match its metric's range.
const (
	CodeTargetUnreachable     Code = "target-unreachable"
	CodeSaturatesBeforeTarget Code = "saturates-before-target"
	CodeMetricIgnoresTasks    Code = "metric-ignores-tasks"
)

func init() {
	registerChecks(
		check{code: CodeTargetUnreachable, isStatic: true, detect: detectUnreachableTargets, causes: listPolicyCauses(CodeTargetUnreachable)},
		check{code: CodeSaturatesBeforeTarget, isStatic: true, causes: listPolicyCauses(CodeSaturatesBeforeTarget),
			detect: func(s service) []Finding { return s.reportEarlySaturation(CodeSaturatesBeforeTarget) }},
		check{code: CodeMetricIgnoresTasks, isStatic: true, detect: detectNonProportionalMetrics, causes: listPolicyCauses(CodeMetricIgnoresTasks)},
	)
}

// listPolicyCauses returns the causes of one of policyCauses.
func listPolicyCauses(code Code) []Code {
	return slices.Concat(configurationCauses, listCausesBefore(policyCauses, code))
}

func detectUnreachableTargets(s service) (findings []Finding) {
	for _, r := range s.Rules {
		if r.Policy.TargetTracking == nil || !r.IsScaleOut || !r.IsUnreachable() {
			continue
		}
		impact := s.measureImpact(bottleneck.CauseNoAlarmBreach.Matches)
		f := Finding{Severity: Error, impactScore: impact.computeScore(),
			Title: fmt.Sprintf("Policy %s can never scale out: %s stops at %s", r.Policy.Name, r.Metric.FormatLabel(), r.FormatValue(r.ComputeMaxValue()))}
		f.attributeMinutes(s.listMinutesWithoutReachableRule())
		measurement := ""
		if impact.isSignificant() {
			measurement = s.describeImpact(impact) + ", and it added no task."
		}
		f.offer(s.listUnreachableTargetRemedies(r)...)
		f.Message = joinSentences(fmt.Sprintf("Policy %s scales out above %s %s, but %s.", r.Policy.Name, r.FormatThreshold(), r.Metric.FormatLabel(), explainMaxValue(r)), measurement)
		findings = append(findings, f)
	}
	if len(findings) == 0 {
		return s.reportEarlySaturation(CodeTargetUnreachable)
	}
	return findings
}

func (s service) listUnreachableTargetRemedies(r rule) (remedies []Remedy) {
	switch source := (service{r.Source, s.variant}); {
	case r.ComputeMaxValue() == 0:
		return []Remedy{{"Scale on another metric.", s.removePoliciesOn(r.Metric.Name)}}
	case r.IsCPU() && source.GVL && r.GetThreshold() < 100:
		if cpuUnits := 1024 * source.Workers; isFargateSize(cpuUnits, source.Memory.Limit) {
			remedies = append(remedies, newRemedy(source.setKey(cpuUnits, "cpu"), "Give each task one vCPU for each worker."))
		}
		remedies = append(remedies, source.listWorkerRemedies()...)
	}
	return append(remedies, newRemedy(setPolicyKey(r.Policy.Name, "target", roundToHundredths(trackingUtilization*r.ComputeMaxValue())), "Lower the target."))
}

func roundToHundredths(value float64) float64 { return math.Round(value*100) / 100 }

// explainMaxValue returns a clause on why the rule's metric cannot exceed its maximum.
func explainMaxValue(r rule) string {
	s, maxValue := r.Source, r.FormatValue(r.ComputeMaxValue())
	switch {
	case r.IsCPU() && r.ComputeMaxValue() < 100:
		return service{Service: s}.explainMaxCPU()
	case r.Metric.Name.GetInfo().HasPercentiles:
		return "the load balancer times out at " + maxValue
	case r.Metric.Name == metrics.PoolWaiters:
		return fmt.Sprintf("with %s and a pool of %d, at most %s threads of a task can wait", format.Plural(s.Threads, "thread"), s.Pool, maxValue)
	}
	return "it cannot exceed " + maxValue
}

// listMinutesWithoutReachableRule returns the degraded minutes without an alarm breach, if no scale-out rule is reachable.
func (s service) listMinutesWithoutReachableRule() []*minute {
	if slices.ContainsFunc(s.Rules, isReachableScaleOut) {
		return nil
	}
	return s.FilterMinutes(bottleneck.CauseNoAlarmBreach.Matches)
}

// needsScaleOut reports whether the peak demand saturates the starting count and every scheduled minimum.
func (s service) needsScaleOut() bool {
	utilization := bottleneck.SaturatedUtilization
	if s.Kind == sim.Worker {
		utilization = 1 // jobs can wait
	}
	return s.computePeakDemand() > utilization*float64(max(s.Tasks, computeHighestMinTasks(s.Service.Service), 1))
}

// reportEarlySaturation reports a service whose tasks saturate, with this scenario's work, before
// any policy scales out, if the classification of that is code.
func (s service) reportEarlySaturation(code Code) []Finding {
	throughput, resource := s.ComputeTaskCapacity(s.Work)
	if !s.CanScaleOut() || s.Work.Total == 0 || s.MinTasks == s.MaxTasks {
		return nil
	}
	var closest rule
	var closestValue float64
	for _, r := range s.Rules {
		if !isReachableScaleOut(r) {
			continue
		}
		value, isKnown := s.estimateValueAtRate(r, throughput)
		if !isKnown || r.AppliesAt(value) {
			return nil
		}
		if closest.Policy == nil || r.GetThreshold()/value < closest.GetThreshold()/closestValue {
			closest, closestValue = r, value
		}
	}
	if closest.Policy == nil {
		return nil
	}
	f, classification := Finding{Severity: Error, isDueToLoad: true}, CodeSaturatesBeforeTarget
	switch needsScaleOut := s.needsScaleOut(); {
	case !needsScaleOut && resource == bottleneck.Pool:
		return nil // pool-below-threads covers it
	case !needsScaleOut:
		f.Severity = Note
	case closest.Metric.Name == metrics.RequestsPerTarget: // it counts arrivals, so it does reach the threshold, but too late
		f.Severity = Warning
	case closest.Policy.Step != nil:
		classification = CodeStepUnreachable
	default:
		classification = CodeTargetUnreachable
	}
	if classification != code {
		return nil
	}
	if f.Severity == Error {
		f.attributeMinutes(s.FilterMinutes(bottleneck.CauseNoAlarmBreach.Matches))
	}
	resourceName := string(resource)
	switch resource {
	case bottleneck.CPU:
		resourceName = "CPU"
	case bottleneck.Pool:
		resourceName = "pool connections"
		f.offer(newRemedy(s.setKey(s.Threads, "pool"), "Set pool equal to threads."))
	}
	f.offer(s.replaceWithTracking(s.selectTargetFor(resource)))
	f.Title = fmt.Sprintf("Tasks saturate before policy %s scales out", closest.Policy.Name)
	f.Message = fmt.Sprintf("A task runs out of %s at about %s %ss a second, when %s reads %s, and policy %s waits for %s.", resourceName,
		format.Rounded(throughput), s.GetWorkNoun(), closest.Metric.FormatLabel(), closest.FormatValue(closestValue), closest.Policy.Name, closest.FormatThreshold())
	return []Finding{f}
}

// estimateValueAtRate returns the rule's metric on a task that serves rate requests per second.
func (s service) estimateValueAtRate(r rule, rate float64) (value float64, isKnown bool) {
	switch name := r.Metric.Name; {
	case r.Source != s.Service || r.Alarm.Statistic != name.GetInfo().Statistic:
	case name == metrics.RequestsPerTarget:
		return rate * max(r.Alarm.Period, time.Minute).Seconds(), true
	case name == metrics.CPU, name == metrics.Memory && !s.Memory.Assumed && s.Memory.LeakPerHour == 0:
		return s.EstimateMetric(name, s.Work, rate, 1), true
	}
	return 0, false
}

// detectNonProportionalMetrics reports each policy whose metric does not fall to its threshold as tasks are added.
func detectNonProportionalMetrics(s service) (findings []Finding) {
	var previous *policy.Policy
	for _, r := range s.Rules {
		if !r.IsScaleOut || r.Policy == previous {
			continue
		}
		f := Finding{Severity: Note, Title: fmt.Sprintf("Adding tasks does not bring %s to the target of policy %s", r.Metric.FormatLabel(), r.Policy.Name)}
		switch isTracking, minValue := r.Policy.TargetTracking != nil, r.ComputeMinValue(); {
		case minValue > 0 && r.Comparison.IsUpward() && r.AppliesAt(minValue):
			f.Severity = Error
			f.Message = fmt.Sprintf("An idle task reads %s and the policy scales out from %s, so it scales out to %s and stays there.",
				r.FormatValue(minValue), r.FormatThreshold(), formatTasks(s.MaxTasks))
		case isTracking && (r.Metric.Name == metrics.RequestCount || r.Source != s.Service):
			if r.Metric.Name == metrics.RequestCount { // otherwise this service may consume the other's queue
				f.Severity = Warning
			}
			f.Message = fmt.Sprintf("Target tracking multiplies the count until the metric is down at %s, but %s is the same on any number of these tasks. "+
				"Above that it scales out to %d.", r.FormatThreshold(), r.Metric.FormatLabel(), s.MaxTasks)
		case isTracking && !r.Metric.Name.GetInfo().PerTask:
			f.Message = fmt.Sprintf("Target tracking assumes that doubling the tasks halves %s. It does not, so the count can overshoot or oscillate.", r.Metric.FormatLabel())
		default:
			continue
		}
		target := s.selectTarget()
		if r.Metric.Name == metrics.QueueDepth || r.Metric.Name == metrics.QueueAge {
			target = s.selectTargetFor(bottleneck.Threads)
		}
		f.Remedy, previous = s.replaceWithTracking(target, r.Policy.Name), r.Policy
		findings = append(findings, f)
	}
	return findings
}
