package policy

import (
	"errors"
	"math"
	"testing"
	"time"

	"github.com/ecssim/ecssim/metrics"
)

func TestValidateReportsFieldKey(t *testing.T) {
	step := func(edit func(*Step)) Policy {
		p := newStepPolicy(0, newStepAbove(70, Change, 1))
		edit(p.Step)
		return p
	}
	for _, c := range []struct {
		key    string
		policy Policy
	}{
		{"type", Policy{}},
		{"metric", newTrackingPolicy("cpuu", 50)},
		{"target", newTrackingPolicy(metrics.CPU, 0)},
		{"target", newTrackingPolicy(metrics.CPU, math.NaN())},
		{"high_alarm_second", Policy{TargetTracking: NewTargetTracking(metrics.CPU, 50), HighAlarmSecond: new(60)}},
		{"statistic", step(func(s *Step) { s.Metric.Statistic = "p95" })},
		{"resolution", step(func(s *Step) { s.Metric.Resolution = 10 * time.Second })},
		{"period", step(func(s *Step) { s.Period = 90 * time.Second })},
		{"cooldown", step(func(s *Step) { s.Cooldown = -time.Second })},
		{"evaluation_periods", step(func(s *Step) { s.EvaluationPeriods = 1441 })},
		{"datapoints_to_alarm", step(func(s *Step) { s.DatapointsToAlarm = 2 })},
		{"comparison", step(func(s *Step) { s.Comparison = "=" })},
		{"steps", newStepPolicy(0)},
		{"steps", newStepPolicy(0, Adjustment{Amount: 1})},
		{"steps", newStepPolicy(0, newStepAbove(70, Change, 1), newStepAbove(70, Change, 2))},
		{"steps", newStepPolicy(0, newStepAbove(70, Exact, -1))},
		{"steps", step(func(s *Step) { s.Steps[0].Until = new(60.0) })},
		{"steps", step(func(s *Step) { s.Steps, s.Threshold = append(s.Steps, newStepBelow(30, Change, -1)), new(70.0) })},
		{"schedule", newScheduledPolicy("daily", new(1), nil)},
		{"min_tasks", newScheduledPolicy("rate(1 day)", nil, nil)},
		{"min_tasks", newScheduledPolicy("rate(1 day)", new(5), new(4))},
		{"timezone", Policy{Scheduled: &Scheduled{Schedule: "rate(1 day)", Timezone: "Tokyo", MinTasks: new(1)}}},
		{"metric", Policy{Predictive: NewPredictive(metrics.Latency, 1)}},
	} {
		err := c.policy.Validate()
		if fieldError, ok := errors.AsType[*FieldError](err); !ok || fieldError.Key != c.key {
			t.Errorf("actual %v, expected a FieldError for %s", err, c.key)
		}
		if _, err := NewScaler(Config{Policies: []Policy{c.policy}}); err == nil {
			t.Errorf("NewScaler accepted an invalid %s", c.key)
		}
	}
}

func TestDescribe(t *testing.T) {
	latency := NewStep(metrics.Latency, newStepAbove(1, Percent, 10), newStepAbove(1001, Percent, 300))
	latency.Metric.Statistic, latency.MinAdjustmentMagnitude = "p95", 3
	for _, c := range []struct {
		policy   Policy
		expected string
	}{
		{newTrackingPolicy(metrics.RequestsPerTarget, 250), "Keeps requests per target near 250/min (4.17/s): scales out when it is above that " +
			"for 3 minutes (cooldown 5 minutes), and in when it is below 225/min (3.75/s) for 15 minutes (cooldown 5 minutes)."},
		{Policy{Step: latency}, "When p95 latency is at or above 1 s for 1 minute: from 1 s to 1001 s adds 10%; " +
			"from 1001 s up adds 300% (at least 3 tasks at a time, cooldown 5 minutes)."},
		{newStepPolicy(0, newStepBelow(50, Change, -1), newStepBelow(5, Exact, 1)), "When CPU is at or below 50% for 1 minute: " +
			"from 5% down sets 1 task; from 50% down to 5% removes 1 (no cooldown)."},
		{newScheduledPolicy("cron(0 8 * * ? *)", new(10), nil), "The schedule cron(0 8 * * ? *) in UTC sets the minimum to 10 tasks."},
	} {
		if actual := c.policy.Describe(); actual != c.expected {
			t.Errorf("actual  %s\nwant %s", actual, c.expected)
		}
	}
}
