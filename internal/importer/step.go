package importer

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/ecssim/ecssim/internal/aws"
	"github.com/ecssim/ecssim/metrics"
	"github.com/ecssim/ecssim/policy"
)

// readStepPolicies returns one policy for each alarm that invokes r, since the alarm has the metric and threshold.
func (c *converter) readStepPolicies(s *service, r *aws.Resource) (all []policy.Policy, err error) {
	triggers := c.listTriggers(r)
	if triggers == nil && r.Format == aws.Terraform && r.GetARN() == "" {
		return nil, errors.New("the plan does not show which alarm runs it, and only the alarm has its metric and threshold. Name the policy itself in alarm_actions, or import the state once it is applied")
	} else if triggers == nil {
		return nil, errors.New("no alarm in the files runs it, and only the alarm has its metric and threshold (aws cloudwatch describe-alarms)")
	}
	for _, t := range triggers {
		step, parseErr := c.readStepPolicy(s, r, t)
		if parseErr != nil {
			err = errors.Join(err, fmt.Errorf("of its alarm %q: %w", t.alarm.GetName(), parseErr))
			continue
		}
		s.sources, c.alarms = append(s.sources, t.alarm), append(c.alarms, t.alarm)
		all = append(all, policy.Policy{Name: getPolicyName(r), Step: step})
		if len(all) == 2 {
			c.addNote("Not modelled: the alarms that run %s share its cooldown. Here each makes a policy with a cooldown of its own.",
				r.Describe())
		}
	}
	return all, err
}

func (c *converter) readStepPolicy(s *service, r *aws.Resource, t trigger) (*policy.Step, error) {
	alarm, block := t.alarm, r.Get(aws.StepBlock)
	if t.actions == "InsufficientDataActions" {
		return nil, errors.New("ecssim runs no action on insufficient data")
	} else if alarm.Get("ActionsEnabled").IsBool(false) {
		return nil, errors.New("its actions are disabled")
	}
	metric, period, err := c.readCustomMetric(s, alarm, alarm.Node)
	if err != nil {
		return nil, err
	}
	step := &policy.Step{Metric: metric, OnOK: t.actions == "OKActions"}
	seconds, _ := c.readCount(period)
	step.Period = cmp.Or(time.Duration(seconds)*time.Second, time.Minute)
	step.EvaluationPeriods, _ = c.readCount(getProperty(alarm, "EvaluationPeriods"))
	step.DatapointsToAlarm, _ = c.readCount(getProperty(alarm, "DatapointsToAlarm"))
	step.MinAdjustmentMagnitude, _ = c.readCount(getBlockProperty(r, block, "MinAdjustmentMagnitude"))
	fromAWS := strings.HasPrefix(alarm.Get("Namespace").String(), "AWS/")
	if step.Period < time.Minute && fromAWS && !slices.Contains(metric.Name.GetInfo().HighResolutions, step.Period) {
		c.addNote("Check: %s has a period of %d s, but its metric is published once a minute, so the alarm reacts no sooner.", alarm.Describe(), seconds)
	}
	var errs [4]error
	var threshold float64
	var comparison metrics.Comparison
	threshold, errs[0] = c.readRequiredNumber(getProperty(alarm, "Threshold"))
	comparison, errs[1] = metrics.ParseComparison(alarm.Get("ComparisonOperator").GetPattern())
	step.TreatMissingData, errs[2] = metrics.ParseTreatment(cmp.Or(alarm.Get("TreatMissingData").GetPattern(), "missing"))
	step.Aggregation, errs[3] = metrics.ParseStatistic(cmp.Or(block.Get("MetricAggregationType").GetPattern(), "Average"))
	if err := errors.Join(errs[:]...); err != nil {
		return nil, err
	}
	unitDivisor := c.readUnitDivisor(alarm, alarm.Node, threshold)
	threshold /= unitDivisor
	intervals, err := c.readIntervals(r, threshold, unitDivisor)
	if err != nil {
		return nil, err
	}
	step.Cooldown = c.readCooldown(s, getBlockProperty(r, block, "Cooldown"), "cooldown")
	step.Steps = convertIntervals(intervals, threshold)
	setAlarmCondition(step, comparison, threshold)
	return step, nil
}

// setAlarmCondition sets the policy's comparison and threshold, unless its steps imply them.
func setAlarmCondition(step *policy.Step, comparison metrics.Comparison, threshold float64) {
	isImplied := func() bool {
		alarms := step.BuildAlarms()
		return len(alarms) == 1 && alarms[0].Threshold == threshold && alarms[0].Comparison == comparison
	}
	if !isImplied() {
		step.Comparison = comparison
	}
	if !isImplied() {
		step.Threshold = &threshold
	}
}

// readIntervals returns the policy's steps in ascending order, as absolute values. AWS's bounds are offsets from threshold,
// which has been divided by unitDivisor already.
func (c *converter) readIntervals(r *aws.Resource, threshold, unitDivisor float64) (all []policy.Interval, err error) {
	block := r.Get(aws.StepBlock)
	kind := slices.Index(aws.AdjustmentTypes, cmp.Or(block.Get("AdjustmentType").GetPattern(), aws.AdjustmentTypes[policy.Change]))
	if kind < 0 {
		return nil, fmt.Errorf("the policy's AdjustmentType is none of %s", strings.Join(aws.AdjustmentTypes, ", "))
	}
	for _, n := range block.Get("StepAdjustments").ListItems() {
		bound := func(key string, infinitySign int) float64 {
			if n.Get(key) == nil {
				return math.Inf(infinitySign)
			}
			offset, parseErr := c.readRequiredNumber(getBlockProperty(r, n, key))
			err = cmp.Or(err, parseErr)
			return aws.RoundStepBound(threshold + offset/unitDivisor)
		}
		step := policy.Interval{Lower: bound("MetricIntervalLowerBound", -1), Upper: bound("MetricIntervalUpperBound", 1)}
		step.Kind = policy.Kind(kind)
		var ok bool
		if step.Amount, ok = c.readInteger(getBlockProperty(r, n, "ScalingAdjustment")); !ok {
			err = cmp.Or(err, errors.New("a step's ScalingAdjustment is not known"))
		}
		all = append(all, step)
	}
	slices.SortFunc(all, func(a, b policy.Interval) int { return cmp.Compare(a.Lower, b.Lower) })
	for i, step := range all {
		overlaps := i > 0 && step.Lower < all[i-1].Upper
		unbounded := math.IsInf(step.Lower, 0) && math.IsInf(step.Upper, 0)
		if step.Lower >= step.Upper || overlaps || unbounded {
			err = cmp.Or(err, errors.New("the policy's steps overlap, cover nothing or have no bound, which AWS rejects"))
		}
	}
	return all, err
}

// convertIntervals converts intervals to steps in order of distance from threshold.
func convertIntervals(intervals []policy.Interval, threshold float64) []policy.Adjustment {
	var above, below []policy.Adjustment
	for i, in := range intervals {
		step := policy.Adjustment{Kind: in.Kind, Amount: in.Amount}
		if math.IsInf(in.Lower, 0) || in.Upper <= threshold {
			step.Below = &in.Upper
			if !math.IsInf(in.Lower, 0) && (i == 0 || intervals[i-1].Upper != in.Lower) {
				step.Until = &in.Lower
			}
			below = slices.Insert(below, 0, step)
			continue
		}
		step.Above = &in.Lower
		if !math.IsInf(in.Upper, 0) && (i == len(intervals)-1 || intervals[i+1].Lower != in.Upper) {
			step.Until = &in.Upper
		}
		above = append(above, step)
	}
	return append(above, below...)
}

// mergeStepPolicies merges second into first if they are the two halves of an exported policy, and reports whether it did.
func mergeStepPolicies(first *policy.Policy, second policy.Policy) bool {
	name, ok := strings.CutSuffix(first.Name, aws.AboveSuffix)
	if !ok || name == "" || second.Name != name+aws.BelowSuffix || first.Step == nil || second.Step == nil {
		return false
	}
	joined, other := *first.Step, *second.Step
	// The exporter writes MinAdjustmentMagnitude only for percentage adjustments.
	joined.MinAdjustmentMagnitude = max(joined.MinAdjustmentMagnitude, other.MinAdjustmentMagnitude)
	joined.Steps = slices.Concat(joined.Steps, other.Steps)
	other.Steps = joined.Steps
	other.MinAdjustmentMagnitude = joined.MinAdjustmentMagnitude
	for _, half := range []*policy.Step{first.Step, second.Step} {
		if half.MinAdjustmentMagnitude != joined.MinAdjustmentMagnitude && half.Steps[0].Kind == policy.Percent {
			return false
		}
	}
	if !reflect.DeepEqual(joined, other) || !reflect.DeepEqual(joined.BuildAlarms(), slices.Concat(first.Step.BuildAlarms(), second.Step.BuildAlarms())) {
		return false
	}
	*first = policy.Policy{Name: name, Step: &joined}
	return true
}
