package policy

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/ecssim/ecssim/internal/format"
	"github.com/ecssim/ecssim/metrics"
)

// FieldError is a validation error in one field. Validate joins all that it finds with
// errors.Join.
type FieldError struct {
	Key     string // the field's name in snake_case, as in a scenario
	Message string
}

// Error returns the key and the message.
func (e *FieldError) Error() string { return e.Key + ": " + e.Message }

// Limits that keep the arithmetic in range and an alarm's memory small.
const (
	taskCountLimit = 1_000_000
	day            = 24 * time.Hour
)

type errorList []error

func (f *errorList) require(ok bool, key, format string, args ...any) {
	if !ok {
		*f = append(*f, &FieldError{key, fmt.Sprintf(format, args...)})
	}
}

func (f *errorList) checkDuration(key string, d, limit time.Duration) {
	f.require(d >= 0 && d <= limit, key, "must be from 0 to %s, not %s", format.DurationInWords(limit), format.DurationInWords(d))
}

func (f *errorList) checkCount(key string, n, limit int) {
	f.require(n >= 0 && n <= limit, key, "must be from 0 to %d, not %d", limit, n)
}

func isFinite(v *float64) bool { return v == nil || !math.IsNaN(*v) && !math.IsInf(*v, 0) }

// Validate reports every invalid field of the policy, each as a [*FieldError].
func (p Policy) Validate() error {
	var f errorList
	kindCount := 0
	if p.TargetTracking != nil {
		kindCount++
		p.TargetTracking.validate(&f)
	}
	if p.Step != nil {
		kindCount++
		p.Step.validate(&f)
	}
	if p.Scheduled != nil {
		kindCount++
		p.Scheduled.validate(&f)
	}
	if p.Predictive != nil {
		kindCount++
		p.Predictive.validate(&f)
	}
	f.require(kindCount == 1, "type", "must be exactly one of target_tracking, step, scheduled and predictive")
	f.checkCount("high_alarm_second", *cmp.Or(p.HighAlarmSecond, new(0)), 59)
	f.checkCount("low_alarm_second", *cmp.Or(p.LowAlarmSecond, new(0)), 59)
	return errors.Join(f...)
}

// Validate reports every invalid field of the settings, each as a [*FieldError].
func (s Settings) Validate() error {
	var f errorList
	f.checkDuration("fulfilment_poll", s.FulfilmentPoll, time.Hour)
	f.checkDuration("activity_timeout", s.ActivityTimeout, day)
	f.checkDuration("schedule_delay", s.ScheduleDelay, time.Hour)
	f.checkCount("missing_data_lookback", s.MissingDataLookback, 10)
	f.require(s.ScaleInFraction >= 0 && s.ScaleInFraction <= 1, "scale_in_fraction", "must be from 0 to 1, not %v", s.ScaleInFraction)
	f.require(slices.Contains([]DatapointReducer{"", Mean, Newest, Largest}, s.ScaleOutValue),
		"scale_out_value", "must be mean, newest or largest, not %q", s.ScaleOutValue)
	return errors.Join(f...)
}

func (m Metric) validate(f *errorList) {
	info := m.Name.GetInfo()
	if info.Name == "" {
		f.require(false, "metric", "unknown metric %q: use one such as cpu, memory or requests_per_target", m.Name)
		return
	}
	parsed, _ := metrics.ParseStatistic(string(m.Statistic))
	f.require(parsed == m.Statistic, "statistic",
		"must be average, sum, minimum, maximum, sample_count or a percentile such as p95, not %q", m.Statistic)
	_, percentile := m.Statistic.ParseQuantile()
	f.require(!percentile || info.HasPercentiles, "statistic", "only latency and queue_time have percentiles: use average or maximum for %s", m.Name)
	var allowed strings.Builder
	for _, d := range info.HighResolutions {
		fmt.Fprintf(&allowed, "%q or ", d)
	}
	f.require(m.Resolution == 0 || m.Resolution == time.Minute || slices.Contains(info.HighResolutions, m.Resolution),
		"resolution", `%s cannot be published every %s: use %s"60s"`, m.Name, format.DurationInWords(m.Resolution), allowed.String())
	f.checkDuration("lag", m.Lag, time.Hour)
	f.require(!m.NoDataAtZeroTasks || m.Name == metrics.BacklogPerTask, "no_data_at_zero_tasks",
		"applies only to backlog_per_task, not to %s: remove it", m.Name)
}

func (f *errorList) checkTarget(v float64) {
	f.require(v > 0 && isFinite(&v), "target", "must be a number above 0, not %v", v)
}

func (t *TargetTracking) validate(f *errorList) {
	t.Metric.validate(f)
	f.checkTarget(t.Target)
	f.checkDuration("scale_out_cooldown", t.ScaleOutCooldown, 365*day)
	f.checkDuration("scale_in_cooldown", t.ScaleInCooldown, 365*day)
	f.checkCount("high_alarm_periods", t.HighAlarmPeriods, 1440)
	f.checkCount("low_alarm_periods", t.LowAlarmPeriods, 1440)
}

func (s *Step) validate(f *errorList) {
	s.Metric.validate(f)
	f.checkDuration("cooldown", s.Cooldown, 365*day)
	f.checkCount("min_adjustment_magnitude", s.MinAdjustmentMagnitude, taskCountLimit)
	f.require(slices.Contains([]metrics.Statistic{"", metrics.Average, metrics.Minimum, metrics.Maximum}, s.Aggregation),
		"aggregation", "must be average, minimum or maximum, not %q", s.Aggregation)
	s.validateAlarm(f)
	s.validateSteps(f)
}

func (s *Step) validateAlarm(f *errorList) {
	period := cmp.Or(s.Period, time.Minute)
	// CloudWatch looks back a day at most, or a week with periods of an hour or more.
	maxWindow := day
	if _, percentile := s.Metric.Statistic.ParseQuantile(); period >= time.Hour && !percentile {
		maxWindow = 7 * day
	}
	isSubMinute := period == 10*time.Second || period == 20*time.Second || period == 30*time.Second
	if isSubMinute || period > 0 && period <= day && period%time.Minute == 0 {
		f.checkCount("evaluation_periods", s.EvaluationPeriods, int(maxWindow/period))
	} else {
		f.require(false, "period", "must be 10, 20 or 30 seconds, or whole minutes up to a day, not %s", format.DurationInWords(period))
	}
	periods := max(1, s.EvaluationPeriods)
	f.require(s.DatapointsToAlarm >= 0 && s.DatapointsToAlarm <= periods,
		"datapoints_to_alarm", "must be from 1 to evaluation_periods (%d), not %d", periods, s.DatapointsToAlarm)
	treatment, _ := metrics.ParseTreatment(string(s.TreatMissingData))
	f.require(treatment == s.TreatMissingData, "treat_missing_data",
		"must be missing, ignore, breaching or not_breaching, not %q", s.TreatMissingData)
	comparison, _ := metrics.ParseComparison(string(s.Comparison))
	f.require(comparison == s.Comparison, "comparison", `must be ">", ">=", "<" or "<=", not %q`, s.Comparison)
	f.require(isFinite(s.Threshold), "threshold", "must be a finite number, not %v", *cmp.Or(s.Threshold, new(0.0)))
}

func (s *Step) validateSteps(f *errorList) {
	f.require(len(s.Steps) > 0, "steps", "needs at least one step, such as { above = 70, change = 1 }")
	type start struct {
		above bool
		bound float64
	}
	seen := map[start]int{}
	for i, step := range s.Steps {
		n := i + 1
		if (step.Above == nil) == (step.Below == nil) {
			f.require(false, "steps", "step %d needs either above or below; until sets only its other bound", n)
			continue
		}
		at := start{step.Above != nil, *cmp.Or(step.Above, step.Below)}
		f.require(isFinite(&at.bound) && isFinite(step.Until), "steps", "step %d needs finite bounds", n)
		f.require(seen[at] == 0, "steps", "steps %d and %d both start at %v: remove one", seen[at], n, at.bound)
		seen[at] = n
		f.require(step.Until == nil || *step.Until != at.bound && (*step.Until > at.bound) == at.above,
			"steps", "step %d covers nothing: until must lie beyond %v", n, at.bound)
		f.require(step.Kind >= Change && step.Kind <= Exact, "steps", "step %d has the unknown kind %d", n, step.Kind)
		f.require(step.Kind != Exact || step.Amount >= 0, "steps", "step %d: exact must be 0 or more, not %d", n, step.Amount)
		f.require(step.Amount >= -taskCountLimit && step.Amount <= taskCountLimit, "steps", "step %d is larger than the limit of %d", n, taskCountLimit)
	}
	above, below := s.buildIntervals()
	if len(above) == 0 || len(below) == 0 || s.Threshold == nil && s.Comparison == "" {
		return
	}
	f.require(s.Threshold != nil && s.Comparison != "", "steps",
		"above and below steps share one alarm only if both threshold and comparison are given; or write two policies")
	f.require(below[len(below)-1].Upper <= above[0].Lower, "steps", "the above and below steps of one alarm must not overlap")
}

func (s *Scheduled) validate(f *errorList) {
	zone, err := loadZone(s.Timezone)
	f.require(err == nil, "timezone", "unknown time zone %q: use an IANA name such as Asia/Tokyo", s.Timezone)
	_, err = ParseSchedule(s.Schedule, cmp.Or(zone, time.UTC))
	f.require(err == nil, "schedule", "%v", err)
	f.require(s.MinTasks != nil || s.MaxTasks != nil, "min_tasks", "a scheduled action needs min_tasks, max_tasks or both")
	low, high := *cmp.Or(s.MinTasks, new(0)), *cmp.Or(s.MaxTasks, new(taskCountLimit))
	f.checkCount("min_tasks", low, taskCountLimit)
	f.checkCount("max_tasks", high, taskCountLimit)
	f.require(low <= high || high < 0 || s.MaxTasks == nil, "min_tasks", "%d is above max_tasks (%d)", low, high)
	f.require(s.EndTime.IsZero() || !s.EndTime.Before(s.StartTime), "end_time", "%s is before start_time (%s)",
		s.EndTime.Format(time.RFC3339), s.StartTime.Format(time.RFC3339))
}

func (p *Predictive) validate(f *errorList) {
	// A given forecast is already in tasks, so it needs no metric or target.
	if len(p.Forecast) == 0 {
		p.Metric.validate(f)
		f.checkTarget(p.Target)
		info := p.Metric.Name.GetInfo()
		f.require(info.PerTask || info.Name == "", "metric",
			"%s does not fall in proportion to the tasks, so it gives no forecast: use cpu or requests_per_target", p.Metric.Name)
		f.require(p.Metric.Service == "", "metric", "a forecast needs the scaled service's own metric, not that of %q", p.Metric.Service)
	}
	for _, tasks := range p.Forecast {
		f.checkCount("forecast", tasks, taskCountLimit)
	}
	f.checkDuration("scheduling_buffer_time", p.SchedulingBufferTime, time.Hour)
	f.checkCount("max_capacity_buffer", p.MaxCapacityBuffer, 100)
}
