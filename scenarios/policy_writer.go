package scenarios

import (
	"cmp"
	"reflect"
	"strconv"
	"time"

	"github.com/ecssim/ecssim/metrics"
	"github.com/ecssim/ecssim/policy"
)

// BuildPolicyFields returns the keys of the [policy.NAME] table that loads as p, which must be valid.
// Cooldowns and the time zone are always present; other keys are omitted where p leaves them unset.
func BuildPolicyFields(p policy.Policy) (fields InlineTable) {
	switch {
	case p.TargetTracking != nil:
		t := p.TargetTracking
		fields.add("type", targetTracking)
		fields.addMetric(t.Metric)
		fields.add("target", t.Target)
		fields.add("scale_out_cooldown", t.ScaleOutCooldown)
		fields.add("scale_in_cooldown", t.ScaleInCooldown)
		fields.addNonZero("disable_scale_in", t.DisableScaleIn)
		fields.addNonZero("high_alarm_periods", t.HighAlarmPeriods)
		fields.addNonZero("low_alarm_periods", t.LowAlarmPeriods)
	case p.Step != nil:
		fields.addStepScaling(p.Step)
	case p.Scheduled != nil:
		action := p.Scheduled
		fields.add("type", scheduled)
		fields.add("schedule", action.Schedule)
		fields.add("timezone", cmp.Or(action.Timezone, "UTC"))
		fields.addNonZero("min_tasks", action.MinTasks)
		fields.addNonZero("max_tasks", action.MaxTasks)
		fields.addNonZero("start_time", action.StartTime)
		fields.addNonZero("end_time", action.EndTime)
	case p.Predictive != nil:
		forecast := p.Predictive
		fields.add("type", predictive)
		fields.addMetric(forecast.Metric)
		fields.addNonZero("target", forecast.Target)
		fields.addNonZero("forecast", forecast.Forecast)
		fields.add("scheduling_buffer_time", forecast.SchedulingBufferTime)
		fields.addNonZero("forecast_only", forecast.ForecastOnly)
		fields.addNonZero("increase_max_capacity", forecast.IncreaseMaxCapacity)
		fields.addNonZero("max_capacity_buffer", forecast.MaxCapacityBuffer)
	}
	fields.addNonZero("high_alarm_second", p.HighAlarmSecond)
	fields.addNonZero("low_alarm_second", p.LowAlarmSecond)
	return fields
}

// BuildStepFields returns the item of a policy's steps array that loads as step.
func BuildStepFields(step policy.Adjustment) (fields InlineTable) {
	fields.addNonZero("above", step.Above)
	fields.addNonZero("below", step.Below)
	fields.addNonZero("until", step.Until)
	switch step.Kind {
	case policy.Exact:
		fields.add("exact", step.Amount)
	default:
		fields.add("change", taskChange{step.Amount, step.Kind == policy.Percent})
	}
	return fields
}

// BuildPolicySettings returns the settings that define p under an unused p.Name. They are
// [BuildPolicyFields] without the durations that equal their defaults, and with one setting
// for each value of a step, so that no setting needs quotes in a shell.
func BuildPolicySettings(p policy.Policy) (settings []Setting) {
	for _, field := range BuildPolicyFields(p) {
		switch value := field.Value.(type) {
		case []InlineTable:
			for i, step := range value {
				for _, stepField := range step {
					settings = append(settings, Set(stepField.Value, "policy", p.Name, field.Key, strconv.Itoa(i), stepField.Key))
				}
			}
			continue
		case time.Duration:
			if value == policyKeys.item.findKey(field.Key).defaultValue {
				continue
			}
		}
		settings = append(settings, Set(field.Value, "policy", p.Name, field.Key))
	}
	return settings
}

func (fields *InlineTable) add(key string, value any) { *fields = append(*fields, Field{key, value}) }

// addNonZero adds key unless value is its type's zero value. It dereferences a pointer.
func (fields *InlineTable) addNonZero(key string, value any) {
	if v := reflect.ValueOf(value); !v.IsZero() {
		fields.add(key, reflect.Indirect(v).Interface())
	}
}

func (fields *InlineTable) addMetric(m policy.Metric) {
	if _, isPercentile := m.Statistic.ParseQuantile(); isPercentile && m.Name.GetInfo().HasPercentiles {
		fields.add("metric", string(m.Name)+"_"+string(m.Statistic))
	} else {
		fields.addNonZero("metric", m.Name)
		if m.Statistic != m.Name.GetInfo().Statistic {
			fields.addNonZero("statistic", m.Statistic)
		}
	}
	fields.addNonZero("service", m.Service)
	fields.addNonZero("queues", m.Queues.ListNames())
	fields.addNonZero("no_data_at_zero_tasks", m.NoDataAtZeroTasks)
	fields.addNonZero("resolution", m.Resolution)
	fields.addNonZero("lag", m.Lag)
}

func (fields *InlineTable) addStepScaling(s *policy.Step) {
	fields.add("type", stepScaling)
	fields.addMetric(s.Metric)
	fields.addNonZero("comparison", s.Comparison)
	fields.addNonZero("threshold", s.Threshold)
	if s.OnOK {
		fields.add("on", "ok")
	}
	fields.addNonZero("period", s.Period)
	fields.addNonZero("evaluation_periods", s.EvaluationPeriods)
	if s.DatapointsToAlarm != s.EvaluationPeriods {
		fields.addNonZero("datapoints_to_alarm", s.DatapointsToAlarm)
	}
	if s.TreatMissingData != metrics.Missing {
		fields.addNonZero("treat_missing_data", s.TreatMissingData)
	}
	if s.Aggregation != metrics.Average {
		fields.addNonZero("aggregation", s.Aggregation)
	}
	fields.add("cooldown", s.Cooldown)
	fields.addNonZero("min_adjustment_magnitude", s.MinAdjustmentMagnitude)
	steps := make([]InlineTable, len(s.Steps))
	for i, step := range s.Steps {
		steps[i] = BuildStepFields(step)
	}
	fields.add("steps", steps)
}
