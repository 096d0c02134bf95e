package bottleneck

import (
	"math"
	"slices"

	"github.com/ecssim/ecssim/metrics"
	"github.com/ecssim/ecssim/policy"
	"github.com/ecssim/ecssim/sim"
)

// Rule is one condition under which a metric changes the task count: one alarm
// of a target tracking policy, or one step of a step policy.
type Rule struct {
	Policy     *policy.Policy
	Metric     policy.Metric
	Source     *Service // the service whose metric it reads
	Alarm      metrics.Condition
	Comparison metrics.Comparison // with the alarm's threshold, under which the action runs
	Step       policy.Interval    // unbounded for target tracking
	IsScaleOut bool
}

func (s *Service) buildRules() (rules []Rule) {
	for i := range s.Policies {
		p := &s.Policies[i]
		metric, _ := p.GetMetric()
		source := s.FindMetricSource(metric)
		switch {
		case !source.HasMetric(metric.Name): // no load changes the metric, so the policy is not analyzed
		case p.TargetTracking != nil:
			high, low := p.TargetTracking.BuildAlarms()
			unbounded := policy.Interval{Lower: math.Inf(-1), Upper: math.Inf(1)}
			rules = append(rules, Rule{p, metric, source, high, high.Comparison, unbounded, true})
			if !p.TargetTracking.DisableScaleIn {
				rules = append(rules, Rule{p, metric, source, low, low.Comparison, unbounded, false})
			}
		case p.Step != nil:
			for _, alarm := range p.Step.BuildAlarms() {
				for _, step := range alarm.Intervals {
					switch {
					case step.Kind == policy.Exact:
						rules = append(rules, Rule{p, metric, source, alarm.Condition, alarm.GetActionComparison(), step, alarm.GetActionComparison().IsUpward()})
					case step.Amount != 0:
						rules = append(rules, Rule{p, metric, source, alarm.Condition, alarm.GetActionComparison(), step, step.Amount > 0})
					}
				}
			}
		}
	}
	return rules
}

// FindMetricSource returns the service whose metric a policy of s reads.
func (s *Service) FindMetricSource(metric policy.Metric) *Service {
	if i := slices.IndexFunc(s.Services, func(other *Service) bool { return other.Name == metric.Service }); i >= 0 {
		return s.Services[i]
	}
	return s
}

// HasMetric reports whether the service's kind has the metric.
func (s *Service) HasMetric(name metrics.Name) bool {
	if s.Kind == sim.Worker {
		return name.GetInfo().Worker
	}
	return name.GetInfo().Web
}

// CanScaleOut reports whether the service has a scale-out rule that is not suspended.
func (s *Service) CanScaleOut() bool {
	return !s.Scaling.SuspendScaleOut && slices.ContainsFunc(s.Rules, func(r Rule) bool { return r.IsScaleOut })
}

// IsCPU reports whether the rule reads CPU utilization.
func (r Rule) IsCPU() bool { return r.Metric.Name == metrics.CPU }

// GetThreshold returns the value of the metric from which the rule applies.
func (r Rule) GetThreshold() float64 {
	if r.Comparison.IsUpward() {
		return max(r.Alarm.Threshold, r.Step.Lower)
	}
	return min(r.Alarm.Threshold, r.Step.Upper)
}

// AppliesAt reports whether value is at or beyond the rule's threshold.
func (r Rule) AppliesAt(value float64) bool { return r.Comparison.IsSatisfied(value, r.GetThreshold()) }

// IsOnWrongSide reports whether the step covers only values at which its alarm runs no action.
func (r Rule) IsOnWrongSide() bool {
	if r.Comparison.IsUpward() {
		return r.Step.Upper <= r.Alarm.Threshold
	}
	return r.Step.Lower >= r.Alarm.Threshold
}

// IsSummed reports whether the statistic sums over tasks, so that one task's range does not bound it.
func (r Rule) IsSummed() bool {
	return r.Alarm.Statistic == metrics.Sum || r.Alarm.Statistic == metrics.SampleCount
}

// ComputeMaxValue returns the highest value that the metric can take under any traffic.
func (r Rule) ComputeMaxValue() float64 {
	if r.IsSummed() {
		return math.Inf(1)
	}
	_, upper := r.Source.ComputeMetricRange(r.Metric.Name)
	return upper
}

// ComputeMinValue returns the lowest value that the metric can take.
func (r Rule) ComputeMinValue() float64 {
	if r.IsSummed() {
		return 0
	}
	lower, _ := r.Source.ComputeMetricRange(r.Metric.Name)
	return lower
}

// IsUnreachable reports whether the rule never applies, or applies only at an
// extreme of the metric's range at which the metric does not remain for a period.
func (r Rule) IsUnreachable() bool {
	if r.IsOnWrongSide() {
		return true
	}
	if r.Comparison.IsUpward() {
		maxValue := r.ComputeMaxValue()
		remainsAtMax := r.Metric.Name == metrics.BusyThreads || r.Metric.Name == metrics.PoolWaiters
		return r.GetThreshold() >= maxValue-epsilon && !(remainsAtMax && r.AppliesAt(maxValue))
	}
	// An empty queue is exactly zero for hours, as is the request count of a service that scales to zero.
	info := r.Metric.Name.GetInfo()
	remainsAtZero := info.Unit == "" || info.Name == metrics.QueueTime || info.JobQueue || info.Unit == "/min" && r.Source.MinTasks == 0
	return r.GetThreshold() <= r.ComputeMinValue()+epsilon && !(remainsAtZero && r.AppliesAt(0))
}

// EstimateValue approximates the value that the alarm would read for one minute of the run, without lag.
func (r Rule) EstimateValue(minuteIndex int) float64 {
	m := r.Source.Minutes[minuteIndex]
	return r.Source.ComputeMinuteMetric(r.Metric.Name, r.Alarm.Statistic, r.Alarm.Period, r.Source.SelectQueues(m.Minute, r.Metric.Queues), m.ServingTasks)
}

// FormatValue formats a value of the metric with its unit.
func (r Rule) FormatValue(value float64) string {
	if value >= 10 && r.Metric.Name.GetInfo().Unit != "s" {
		value = math.Round(value*10) / 10
	}
	return r.Metric.Name.Format(value)
}

// FormatThreshold formats the rule's threshold with its unit.
func (r Rule) FormatThreshold() string { return r.FormatValue(r.GetThreshold()) }
