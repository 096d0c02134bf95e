package exporter

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/ecssim/ecssim/internal/aws"
	"github.com/ecssim/ecssim/internal/awslimits"
	"github.com/ecssim/ecssim/internal/exporter/codegen"
	"github.com/ecssim/ecssim/metrics"
	"github.com/ecssim/ecssim/policy"
)

var comparisonNames = map[metrics.Comparison]string{
	metrics.GreaterThan: "GreaterThanThreshold", metrics.GreaterOrEqual: "GreaterThanOrEqualToThreshold",
	metrics.LessThan: "LessThanThreshold", metrics.LessOrEqual: "LessThanOrEqualToThreshold",
}

func getTreatmentName(t metrics.Treatment) string {
	if t == metrics.NotBreaching {
		return "notBreaching"
	}
	return string(t)
}

// addStepPolicy adds one AWS policy and one alarm for each of the policy's alarms.
func (e *templateBuilder) addStepPolicy(service string, target *codegen.Resource, p policy.Policy) error {
	metric, _ := p.GetMetric()
	alarms := p.Step.BuildAlarms()
	if metric.Resolution < time.Minute {
		e.notes.Addf("%s needs its metric published every %d s.", p.Name, roundToSeconds(metric.Resolution))
	}
	for i, a := range alarms {
		name := p.Name
		if len(alarms) == 2 {
			name += []string{aws.AboveSuffix, aws.BelowSuffix}[i]
		}
		kind, steps, err := buildStepAdjustments(a)
		if err != nil {
			return err
		}
		block := codegen.NewBlock("AdjustmentType", aws.AdjustmentTypes[kind]).With("Cooldown", roundToSeconds(p.Step.Cooldown)).
			With("MetricAggregationType", getStatisticName(cmp.Or(p.Step.Aggregation, metrics.Average)))
		if kind == policy.Percent && p.Step.MinAdjustmentMagnitude > 0 {
			block.Add("MinAdjustmentMagnitude", p.Step.MinAdjustmentMagnitude)
		}
		block.Add("StepAdjustments", steps)
		properties := codegen.NewBlock("PolicyName", name).With("PolicyType", "StepScaling").With(aws.StepBlock, block)
		scaling := e.addResource(aws.ScalingPolicy, target, properties, service, name)

		actions := "AlarmActions"
		if a.OnOK {
			actions = "OKActions"
		}
		alarm := e.addResource(aws.Alarm, nil, nil, service, name, "alarm")
		alarm.Block = slices.Concat(
			codegen.NewBlock("AlarmName", codegen.Join{e.declareClusterName(), "-" + strings.ReplaceAll(scaling.Label, "_", "-")}).
				With("ComparisonOperator", comparisonNames[a.Comparison]).With("Threshold", a.Threshold).
				With("EvaluationPeriods", a.EvaluationPeriods).With("DatapointsToAlarm", a.DatapointsToAlarm).
				With("TreatMissingData", getTreatmentName(a.TreatMissingData)).
				With(actions, scaling),
			e.buildAlarmMetric(service, metric, a.Period))
	}
	return nil
}

// buildStepAdjustments converts an alarm's intervals to offsets from its threshold. AWS allows no gap,
// and requires an unbounded step on each side of the threshold that has steps,
// so adjustments of 0 fill those ranges.
func buildStepAdjustments(a policy.StepAlarm) (kind policy.Kind, steps []codegen.Block, err error) {
	var filled []policy.Interval
	fill := func(lower, upper float64) { filled = append(filled, policy.Interval{Lower: lower, Upper: upper}) }
	for i, in := range a.Intervals {
		if i == 0 && in.Lower < a.Threshold && !math.IsInf(in.Lower, 0) {
			fill(math.Inf(-1), in.Lower)
		} else if i > 0 && a.Intervals[i-1].Upper < in.Lower {
			fill(a.Intervals[i-1].Upper, in.Lower)
		}
		filled = append(filled, in)
		if in.Amount != 0 || in.Kind == policy.Exact {
			kind = in.Kind
		}
	}
	if last := filled[len(filled)-1].Upper; last > a.Threshold && !math.IsInf(last, 0) {
		fill(last, math.Inf(1))
	}
	if len(filled) > awslimits.MaxStepsPerPolicy {
		return 0, nil, fmt.Errorf("AWS allows %d steps for each alarm; merge some", awslimits.MaxStepsPerPolicy)
	}
	for _, in := range filled {
		switch {
		case kind == policy.Exact && in.Kind != kind && in.Amount == 0:
			return 0, nil, errors.New(
				"its exact steps leave a gap, where AWS needs a step and has no count that changes nothing; give every value a step, or use change")
		case in.Kind != kind && (in.Amount != 0 || in.Kind == policy.Exact):
			return 0, nil, errors.New(
				"the steps of one alarm mix tasks, percentages and exact counts, and an AWS policy has only one AdjustmentType; use one kind, or write two policies")
		}
		var step codegen.Block
		if !math.IsInf(in.Lower, 0) {
			step.Add("MetricIntervalLowerBound", aws.RoundStepBound(in.Lower-a.Threshold))
		}
		if !math.IsInf(in.Upper, 0) {
			step.Add("MetricIntervalUpperBound", aws.RoundStepBound(in.Upper-a.Threshold))
		}
		steps = append(steps, step.With("ScalingAdjustment", in.Amount))
	}
	return kind, steps, nil
}
