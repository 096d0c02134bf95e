package scenarios

import (
	"cmp"
	"errors"
	"math"
	"slices"
	"time"

	"github.com/ecssim/ecssim/internal/format"
	"github.com/ecssim/ecssim/metrics"
	"github.com/ecssim/ecssim/policy"
)

// readPolicies validates every policy, attached or not, and returns the valid ones by name.
func (b *builder) readPolicies() map[string]policy.Policy {
	used := map[string]bool{}
	collectAttachedPolicies(b.tree, used)
	policies := map[string]policy.Policy{}
	for _, r := range b.root.listItems("policy") {
		before := b.errorCount
		p := r.listDefaultsIf(used[r.node.name]).readPolicy()
		isComplete := b.errorCount == before && r.isValid()
		r.reportFieldErrors(p.Validate(), isComplete)
		if isComplete {
			policies[p.Name] = p
		}
	}
	return policies
}

// collectAttachedPolicies adds the names of the policies that any service lists.
func collectAttachedPolicies(tree *node, used map[string]bool) {
	for _, service := range tree.getChild("service").getChildren() {
		for _, name := range service.getChild("policies").getChildren() {
			if name.shape == scalar {
				used[name.value.(string)] = true
			}
		}
	}
}

// independentPolicyKeys are the keys of a policy whose validation involves no other key.
var independentPolicyKeys = []string{"target", "period", "schedule"}

// reportFieldErrors reports each policy.FieldError in err at its key. Unless isComplete, it reports only those of
// independentPolicyKeys, because the others may follow from an earlier error.
func (r reader) reportFieldErrors(err error, isComplete bool) {
	joined, _ := err.(interface{ Unwrap() []error })
	if joined == nil {
		return
	}
	for _, err := range joined.Unwrap() {
		field, ok := errors.AsType[*policy.FieldError](err)
		if ok && (isComplete || slices.Contains(independentPolicyKeys, field.Key) && r.has(field.Key) && r.getChild(field.Key).isValid()) {
			r.reportError(field.Key, "%s", field.Message)
		}
	}
}

func (r reader) readPolicy() policy.Policy {
	p := policy.Policy{
		Name:            r.node.name,
		HighAlarmSecond: r.getOptional[int]("high_alarm_second"),
		LowAlarmSecond:  r.getOptional[int]("low_alarm_second"),
	}
	switch r.getString("type") {
	case targetTracking:
		p.TargetTracking = r.readTargetTracking()
	case stepScaling:
		p.Step = r.readStepScaling()
	case scheduled:
		p.Scheduled = r.readScheduled()
	case predictive:
		p.Predictive = r.readPredictive()
	}
	if m, ok := p.GetMetric(); ok && m.Name != "" {
		r.recordDefault("lag", m.Lag)
	}
	return p
}

func (r reader) readMetric() policy.Metric {
	name, statistic, _ := metrics.ParseName(r.getString("metric")) // validated by metricNameKind
	m := policy.Metric{Name: name, Service: r.getString("service"), Resolution: r.getDuration("resolution"), Lag: r.getDuration("lag")}
	m.Statistic = cmp.Or(metrics.Statistic(r.getString("statistic")), statistic)
	if statistic != "" && statistic != m.Statistic {
		r.reportError(r.findLastOverridden("statistic", "metric"),
			`the metric names the statistic %s, but statistic is %s; remove statistic, or use metric = "%s"`,
			statistic, m.Statistic, name)
	}
	m.NoDataAtZeroTasks = r.omitDefaults().getBool("no_data_at_zero_tasks")
	m.Queues = r.readWatchedQueues(m.Name)
	if m.Service != "" {
		r.checkReference("service", "service", m.Service)
	}
	if m.Lag == 0 && r.has("lag") {
		m.Lag = time.Second // policy.Metric reads 0 as the metric's default lag
	}
	return m
}

// readMetricValue returns the value of key name in the unit of m, or nil if it is not given.
func (r reader) readMetricValue(name string, m policy.Metric) *float64 {
	l := r.getValue[metricValue](name)
	if info := m.Name.GetInfo(); l.unit != "" && info.Name != "" && l.unit != info.Unit {
		r.reportError(name, "is not in a unit of %s; write a plain number, such as %s", m.Name, format.Decimal(l.value))
	}
	if _, ok := r.getGiven[metricValue](name); !ok {
		return nil
	}
	return &l.value
}

func (r reader) readTarget(m policy.Metric) float64 {
	return *cmp.Or(r.readMetricValue("target", m), new(0.0))
}

func (r reader) readTargetTracking() *policy.TargetTracking {
	m := r.readMetric()
	t := &policy.TargetTracking{
		Metric:           m,
		Target:           r.readTarget(m),
		ScaleOutCooldown: r.getDuration("scale_out_cooldown"),
		DisableScaleIn:   r.omitDefaults().getBool("disable_scale_in"),
		HighAlarmPeriods: r.getInt("high_alarm_periods"),
		LowAlarmPeriods:  r.getInt("low_alarm_periods"),
	}
	t.ScaleInCooldown = r.listDefaultsIf(!t.DisableScaleIn).getDuration("scale_in_cooldown")
	return t
}

func (r reader) readStepScaling() *policy.Step {
	m := r.readMetric()
	s := &policy.Step{
		Metric:                 m,
		Period:                 r.getDuration("period"),
		EvaluationPeriods:      r.getInt("evaluation_periods"),
		DatapointsToAlarm:      r.getInt("datapoints_to_alarm"),
		TreatMissingData:       metrics.Treatment(r.getString("treat_missing_data")),
		Cooldown:               r.getDuration("cooldown"),
		MinAdjustmentMagnitude: r.omitDefaults().getInt("min_adjustment_magnitude"),
		Threshold:              r.readMetricValue("threshold", m),
		Comparison:             metrics.Comparison(r.getString("comparison")),
		OnOK:                   r.omitDefaults().getString("on") == "ok",
	}
	s.Aggregation = metrics.Statistic(r.listDefaultsIf(s.EvaluationPeriods > 1).getString("aggregation"))
	for _, t := range r.listItems("steps") {
		c := t.getValue[taskChange]("change")
		step := policy.Adjustment{Above: t.readMetricValue("above", m), Below: t.readMetricValue("below", m), Until: t.readMetricValue("until", m), Amount: c.amount}
		switch {
		case t.has("exact"):
			step.Kind, step.Amount = policy.Exact, t.getInt("exact")
		case c.isPercent:
			step.Kind = policy.Percent
		case !t.has("change"):
			t.reportMissing("change or exact; write a step such as { above = 70, change = 1 }")
		}
		if !t.has("above", "below") {
			t.reportMissing("above or below; write a step such as { above = 70, change = 1 }")
		}
		s.Steps = append(s.Steps, step)
	}
	return s
}

func (r reader) readScheduled() *policy.Scheduled {
	at := func(name string) time.Time {
		m, ok := r.getGiven[timeSpec](name)
		if !ok {
			return time.Time{}
		}
		offset, _ := m.getOffset(r.builder.Config.Start, 0) // may be negative
		return r.builder.Config.Start.Add(offset)
	}
	return &policy.Scheduled{
		Schedule:  r.getString("schedule"),
		Timezone:  r.getString("timezone"),
		MinTasks:  r.getOptional[int]("min_tasks"),
		MaxTasks:  r.getOptional[int]("max_tasks"),
		StartTime: at("start_time"),
		EndTime:   at("end_time"),
	}
}

func (r reader) readPredictive() *policy.Predictive {
	p := &policy.Predictive{
		ForecastOnly:         r.getBool("forecast_only"),
		SchedulingBufferTime: r.getDuration("scheduling_buffer_time"),
		IncreaseMaxCapacity:  r.getBool("increase_max_capacity"),
	}
	p.MaxCapacityBuffer = r.listDefaultsIf(p.IncreaseMaxCapacity).getInt("max_capacity_buffer")
	for _, hour := range r.listItems("forecast") {
		p.Forecast = append(p.Forecast, hour.node.value.(int))
	}
	if d := r.builder.Config.Duration; len(p.Forecast) == 0 && !r.omitsDefaults && d > 0 && d <= day {
		r.builder.addNote("%s does nothing, as it needs 24 hours of history; lengthen duration or give it a forecast", r.path)
	}
	if len(p.Forecast) == 0 || r.has("metric") {
		p.Metric = r.readMetric()
	}
	if len(p.Forecast) == 0 || r.has("target") {
		p.Target = r.readTarget(p.Metric)
	}
	return p
}

func (r reader) readScalingSettings(policies []policy.Policy) policy.Settings {
	tracks := r.listDefaultsIf(slices.ContainsFunc(policies, func(p policy.Policy) bool { return p.TargetTracking != nil }))
	schedules := r.listDefaultsIf(slices.ContainsFunc(policies, func(p policy.Policy) bool { return p.Scheduled != nil }))
	unlisted := r.omitDefaults()
	return policy.Settings{
		SuspendScaleOut:      unlisted.getBool("suspend_scale_out"),
		SuspendScaleIn:       unlisted.getBool("suspend_scale_in"),
		SuspendScheduled:     unlisted.getBool("suspend_scheduled"),
		ScaleInDuringDeploys: unlisted.getBool("scale_in_during_deploys"),
		FulfilmentPoll:       r.listDefaultsIf(len(policies) > 0).getDuration("fulfilment_poll"),
		ActivityTimeout:      unlisted.getDuration("activity_timeout"),
		ScheduleDelay:        schedules.getDuration("schedule_delay"),
		// policy.Settings reads 0 as the default.
		ScaleInFraction:       max(tracks.getFloat("scale_in_fraction"), math.SmallestNonzeroFloat64),
		ScaleOutValue:         policy.DatapointReducer(tracks.getString("scale_out_value")),
		MissingDataLookback:   unlisted.getInt("missing_data_lookback"),
		StepOnNewest:          unlisted.getBool("step_on_newest"),
		TopUpRestartsCooldown: !unlisted.getBool("top_up_keeps_cooldown"),
		SharedCooldowns:       unlisted.getBool("shared_cooldowns"),
		VetoByAlarmOnly:       unlisted.getBool("veto_by_alarm_only"),
	}
}
