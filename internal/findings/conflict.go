package findings

import (
	"fmt"
	"slices"

	"github.com/ecssim/ecssim/metrics"
)

// CodePoliciesConflict reports a policy that removes the tasks that another adds.
const CodePoliciesConflict Code = "policies-conflict"

func init() {
	registerChecks(check{code: CodePoliciesConflict, isStatic: true, detect: detectConflictingPolicies, causes: policyCauses})
}

// conflict is a scale-in rule and another policy's scale-out rule that can apply at the same time.
type conflict struct {
	in, out   rule
	condition string // a clause on when both apply
}

// findConflict returns the first conflict that follows from the configuration.
func (s service) findConflict() (conflict, bool) {
	if !s.CanScaleOut() || s.Scaling.SuspendScaleIn || s.MinTasks == computeHighestMaxTasks(s.Service.Service) {
		return conflict{}, false
	}
	for _, in := range s.Rules {
		if !isReachableScaleIn(in) || in.Comparison.IsUpward() {
			continue
		}
		for _, out := range s.Rules {
			// Target tracking scales in only if no other target tracking policy objects.
			areCoordinated := in.Policy.TargetTracking != nil && out.Policy.TargetTracking != nil
			if !isReachableScaleOut(out) || !out.Comparison.IsUpward() || out.Policy == in.Policy || areCoordinated {
				continue
			}
			if condition := s.describeOverlap(in, out); condition != "" {
				return conflict{in, out, condition}, true
			}
		}
	}
	return conflict{}, false
}

// describeOverlap returns a clause on the state in which both rules apply, or "" if there is none.
func (s service) describeOverlap(in, out rule) string {
	const sampleCount = 20 // loads per task, in steps of 5% of its throughput
	if in.Metric == out.Metric && in.Alarm.Statistic == out.Alarm.Statistic && in.Alarm.Period == out.Alarm.Period && in.GetThreshold() > out.GetThreshold() {
		return fmt.Sprintf("Both apply between %s and %s", out.FormatThreshold(), in.FormatThreshold())
	}
	if s.Work.Total == 0 || in.Metric.Name == out.Metric.Name {
		return ""
	}
	throughput, _ := s.ComputeTaskCapacity(s.Work)
	for sample := sampleCount; sample > 0; sample-- {
		rate := throughput * float64(sample) / sampleCount
		appliesAtRate := func(r rule) bool {
			value, isKnown := s.estimateValueAtRate(r, rate)
			// A queue, and so the latency, grows without bound once the task is saturated.
			if measuresQueueing := r.Metric.Name.GetInfo().JobQueue || r.Metric.Name.GetInfo().HasPercentiles || r.Metric.Name == metrics.PumaBacklog; measuresQueueing {
				return r.Source == s.Service && r.IsScaleOut && sample == sampleCount
			}
			return isKnown && r.AppliesAt(value)
		}
		isVetoed := in.Policy.TargetTracking != nil && slices.ContainsFunc(s.Rules, func(r rule) bool {
			return !r.IsScaleOut && r.Policy.TargetTracking != nil && !appliesAtRate(r)
		})
		if !isVetoed && appliesAtRate(in) && appliesAtRate(out) {
			value, _ := s.estimateValueAtRate(in, rate)
			return fmt.Sprintf("Both apply to a task at %s of its capacity, where %s reads %s", formatPercent(100*rate/throughput), in.Metric.FormatLabel(), in.FormatValue(value))
		}
	}
	return ""
}

func detectConflictingPolicies(s service) []Finding {
	c, found := s.findConflict()
	if !found {
		return nil
	}
	inName, outName := c.in.Policy.Name, c.out.Policy.Name
	f := Finding{Severity: Warning, Title: fmt.Sprintf("Policy %s removes the tasks that policy %s adds", inName, outName)}
	if c.out.Metric.Name == metrics.Memory {
		f.knownCause = CodeMemoryBlocksScaleIn
	}
	measurement := ""
	if reversals := s.listReversalsOf(c); len(reversals) > 0 {
		period := summarizeImpact(s.ListMinutes(toDuration(reversals[0].scaleIn.At), toDuration(reversals[len(reversals)-1].scaleOut.At)))
		measurement = fmt.Sprintf("They reversed each other %s %s.", formatTimes(len(reversals)), period.formatPeriod(s.variant))
		f.impactScore, f.causedMinutes = period.computeScore(), period.minutes
		if s.measurePrematureScaleIns().hasSignificantFailures() {
			f.Severity, f.isDueToLoad = Error, true
		}
	}
	f.Message = joinSentences(fmt.Sprintf("Policy %s scales in when %s is under %s, and policy %s scales out when %s reaches %s. %s.",
		inName, c.in.Metric.FormatLabel(), c.in.FormatThreshold(), outName, c.out.Metric.FormatLabel(), c.out.FormatThreshold(), c.condition), measurement)
	if c.out.Metric.Name == metrics.Memory {
		f.offer(s.dropMemoryPolicies())
	}
	if c.in.Policy.TargetTracking != nil {
		f.offer(newRemedy(setPolicyKey(inName, "disable_scale_in", true), "Let policy %s scale out only.", inName))
	}
	f.offer(s.replaceWithTracking(s.selectTarget(), inName), s.replaceWithTracking(s.selectTarget(), inName, outName))
	return []Finding{f}
}

// listReversalsOf returns the reversals between the two policies of a conflict.
func (s service) listReversalsOf(c conflict) []reversal {
	return slices.DeleteFunc(s.listReversals(), func(r reversal) bool {
		return r.scaleIn.Policy != c.in.Policy.Name || r.scaleOut.Policy != c.out.Policy.Name
	})
}
