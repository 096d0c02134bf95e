package scenarios

import (
	"reflect"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/ecssim/ecssim/internal/proptest"
	"github.com/ecssim/ecssim/metrics"
	"github.com/ecssim/ecssim/policy"
)

func drawFrom[T any](t *rapid.T, values ...T) T { return rapid.SampledFrom(values).Draw(t, "value") }

// drawPolicy returns a policy in the loader's canonical form. It may be invalid.
func drawPolicy(t *rapid.T) policy.Policy {
	drawBool := func() bool { return drawFrom(t, false, true) }
	drawCooldown := func() time.Duration { return drawFrom(t, 0, 90*time.Second, policy.DefaultCooldown) }
	metric := drawFrom(t, policy.Metric{Name: metrics.CPU}, policy.Metric{Name: metrics.CPU, Statistic: metrics.Maximum},
		policy.Metric{Name: metrics.Latency, Statistic: "p99"}, policy.Metric{Name: metrics.CPU, Resolution: 20 * time.Second},
		policy.Metric{Name: metrics.RequestsPerTarget, Service: "app", Lag: 2 * time.Minute})
	p := policy.Policy{Name: drawFrom(t, "p", `a.b "c"`)}
	switch drawFrom(t, targetTracking, stepScaling, scheduled, predictive) {
	case targetTracking:
		p.TargetTracking = &policy.TargetTracking{Metric: metric, Target: drawFrom(t, 0.25, 50),
			ScaleOutCooldown: drawCooldown(), ScaleInCooldown: drawCooldown(), DisableScaleIn: drawBool(),
			HighAlarmPeriods: drawFrom(t, 0, 2), LowAlarmPeriods: drawFrom(t, 0, 7)}
		p.HighAlarmSecond, p.LowAlarmSecond = drawFrom(t, nil, new(0)), drawFrom(t, nil, new(59))
	case stepScaling:
		p.Step = &policy.Step{Metric: metric, Period: drawFrom(t, time.Minute, 5*time.Minute), EvaluationPeriods: drawFrom(t, 3, 5),
			DatapointsToAlarm: drawFrom(t, 0, 2), TreatMissingData: drawFrom(t, metrics.Missing, metrics.NotBreaching),
			Cooldown: drawCooldown(), Aggregation: drawFrom(t, metrics.Average, metrics.Maximum), MinAdjustmentMagnitude: drawFrom(t, 0, 2),
			Steps: []policy.Adjustment{
				{Above: new(60.5), Until: drawFrom(t, nil, new(70.0)), Kind: policy.Percent, Amount: drawFrom(t, 0, 30)},
				{Above: new(80.0), Kind: drawFrom(t, policy.Change, policy.Exact), Amount: drawFrom(t, 0, 9)},
				{Below: new(0.0), Kind: drawFrom(t, policy.Change, policy.Percent), Amount: -10},
			}}
		if drawBool() {
			p.Step.Threshold, p.Step.Comparison, p.Step.OnOK = new(60.5), metrics.LessThan, true
		}
	case scheduled:
		p.Scheduled = &policy.Scheduled{Schedule: "cron(0 8 ? * MON-FRI *)", Timezone: drawFrom(t, "UTC", "Asia/Tokyo"),
			MinTasks: drawFrom(t, nil, new(0)), MaxTasks: drawFrom(t, nil, new(9)),
			StartTime: drawFrom(t, time.Time{}, defaultStart.Add(-day)), EndTime: drawFrom(t, time.Time{}, defaultStart.Add(day))}
	case predictive:
		p.Predictive = &policy.Predictive{Forecast: []int{0, 4}, ForecastOnly: drawBool(), SchedulingBufferTime: drawCooldown()}
		if drawBool() {
			p.Predictive = &policy.Predictive{Metric: metric, Target: 40, IncreaseMaxCapacity: true, MaxCapacityBuffer: drawFrom(t, 0, 10)}
			p.Predictive.Metric.Service = ""
		}
	}
	return p
}

func TestPolicyRoundTripsThroughTOMLAndSettings(t *testing.T) {
	const base = minimalScenario + "max_tasks = 20\n"
	proptest.Check(t, func(rt *rapid.T) {
		expected := rapid.Custom(drawPolicy).Filter(func(p policy.Policy) bool { return p.Validate() == nil }).Draw(rt, "policy")
		attach := Set([]string{expected.Name}, "service", "app", "policies").String()
		var document Document
		for _, field := range BuildPolicyFields(expected) {
			document.Set(Path("policy", expected.Name, field.Key), field.Value, "")
		}
		settings := []string{attach}
		for _, setting := range BuildPolicySettings(expected) {
			settings = append(settings, setting.String())
		}
		fromTOML, fromSettings := parseFirstService(t, base+document.String(), attach).Policies[0], parseFirstService(t, base, settings...).Policies[0]
		if !reflect.DeepEqual(fromTOML, expected) || !reflect.DeepEqual(fromSettings, expected) {
			rt.Fatalf("the policy differs after loading\n%s\nor %q", document.String(), settings)
		}
	})
}

func TestPolicySettingsOmitDefaultDurations(t *testing.T) {
	p := policy.Policy{Name: "p", TargetTracking: policy.NewTargetTracking(metrics.CPU, 50)}
	assertEqual(t, FormatFlags(BuildPolicySettings(p)...), "--set policy.p.type=target_tracking --set policy.p.metric=cpu --set policy.p.target=50")
}
