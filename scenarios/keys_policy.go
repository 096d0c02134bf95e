package scenarios

import (
	"time"

	"github.com/ecssim/ecssim/metrics"
	"github.com/ecssim/ecssim/policy"
)

const (
	targetTracking = "target_tracking"
	stepScaling    = "step"
	scheduled      = "scheduled"
	predictive     = "predictive"
)

var (
	cooldownKind   = durationKind(0, 365*day)
	statisticKind  = newParsedEnumKind([]string{"average", "sum", "minimum", "maximum", "sample_count"}, metrics.ParseStatistic).allowOtherSpellings(`or a percentile of latency or queue time, such as "p95"`)
	comparisonKind = newParsedEnumKind([]string{">", ">=", "<", "<="}, metrics.ParseComparison).allowOtherSpellings(`or CloudWatch's name, such as "GreaterThanThreshold"`)
	treatmentKind  = newParsedEnumKind([]string{"missing", "ignore", "breaching", "not_breaching"}, metrics.ParseTreatment)
)

var policyKeys = defineNamedTables(maxPolicies, defineTable("policy", "A scaling policy or scheduled action. It acts on the services that list it in `policies`.",
	defineValue("type", enumKind(targetTracking, stepScaling, scheduled, predictive), required(`"target_tracking"`), "The kind of policy."),
	defineValue("metric", metricNameKind, required(`"cpu"`), "The metric. Request counts are per minute; times and ages are in seconds.").onlyFor(targetTracking, stepScaling, predictive),
	defineValue("service", textKind, derived("the service that is scaled"), "The service that publishes the metric.").onlyFor(targetTracking, stepScaling),
	defineArray(maxQueues, defineValue("queues", textKind, derived("all"), "The job queues that the metric covers. Depths are summed, and the age is the highest.")).onlyFor(targetTracking, stepScaling),
	defineValue("statistic", statisticKind, derived("the metric's own"), "The statistic over a period's samples.").onlyFor(targetTracking, stepScaling, predictive),
	defineValue("resolution", durationKind(10*time.Second, time.Minute), derived(`"60s", or a step policy's shorter period`), `How often the metric is published; "20s" is ECS's high resolution.`).onlyFor(targetTracking, stepScaling, predictive),
	defineValue("lag", durationKind(0, time.Hour), derived(`"3m" for AWS's metrics, "60s" for the application's own`), "From the start of a data point until alarms see it, never before it ends. AWS does not document it.").onlyFor(targetTracking, stepScaling, predictive),
	defineValue("no_data_at_zero_tasks", booleanKind, false, "For `backlog_per_task`: the expression has no FILL around the task count, so it has no data while no task runs.").onlyFor(targetTracking, stepScaling, predictive),
	defineValue("target", metricValueKind, required("50"), "The value to keep the metric at.").onlyFor(targetTracking, predictive),

	defineValue("scale_out_cooldown", cooldownKind, policy.DefaultCooldown, "After a scale-out, only a larger one is allowed for this long.").onlyFor(targetTracking).markMajor(),
	defineValue("scale_in_cooldown", cooldownKind, policy.DefaultCooldown, "After a scale-in, the next waits this long.").onlyFor(targetTracking),
	defineValue("disable_scale_in", booleanKind, false, "Never remove tasks.").onlyFor(targetTracking),
	defineValue("high_alarm_periods", integerKind(1, 1440), derived("3"), "Consecutive breaching data points before a scale-out. AWS users cannot set it.").onlyFor(targetTracking),
	defineValue("low_alarm_periods", integerKind(1, 1440), derived("15, or 30 at high resolution"), "Consecutive breaching data points before a scale-in. AWS users cannot set it.").onlyFor(targetTracking),

	defineArray(maxPolicySteps, defineTable("steps", "The step adjustments. Of those that match, the one furthest from the threshold applies.",
		defineValue("above", metricValueKind, nil, "Applies from this value of the metric up.").replacing("below"),
		defineValue("below", metricValueKind, nil, "Applies from this value of the metric down.").replacing("above"),
		defineValue("until", metricValueKind, derived("the next step"), "Ends the step early, at a value that it does not include."),
		defineValue("change", taskChangeKind, nil, "Tasks to add or remove.").replacing("exact"),
		defineValue("exact", integerKind(0, maxTasks), nil, "The count to set.").replacing("change"),
	)).onlyFor(stepScaling),
	defineValue("period", durationKind(10*time.Second, day), time.Minute, "The alarm's period: 10, 20 or 30 seconds, or whole minutes.").onlyFor(stepScaling),
	defineValue("evaluation_periods", integerKind(1, 8640), 1, "The periods that the alarm evaluates.").onlyFor(stepScaling).markMajor(),
	defineValue("datapoints_to_alarm", integerKind(1, 8640), derived("`evaluation_periods`"), "How many of them must breach.").onlyFor(stepScaling),
	defineValue("treat_missing_data", treatmentKind, string(metrics.Missing), "How the alarm treats a period without data.").onlyFor(stepScaling),
	defineValue("cooldown", cooldownKind, policy.DefaultCooldown, "The cooldown of each of its alarms.").onlyFor(stepScaling).markMajor(),
	defineValue("aggregation", enumKind("average", "minimum", "maximum"), "average", "How the alarm's data points pick the step, as MetricAggregationType.").onlyFor(stepScaling),
	defineValue("min_adjustment_magnitude", integerKind(0, maxTasks), 0, "The minimum number of tasks that a percentage step adds or removes.").onlyFor(stepScaling),
	defineValue("threshold", metricValueKind, derived("the bound of the nearest step"), "The alarm's threshold. The steps stay absolute values.").onlyFor(stepScaling),
	defineValue("comparison", comparisonKind, derived("towards the steps, threshold included"), "Which side of the threshold breaches.").onlyFor(stepScaling),
	defineValue("on", enumKind("alarm", "ok"), "alarm", "The state of the alarm in which the steps run.").onlyFor(stepScaling),
	defineValue("high_alarm_second", integerKind(0, 59), derived("drawn from the seed"), "The second of the minute at which the alarm on high values is evaluated.").onlyFor(targetTracking, stepScaling),
	defineValue("low_alarm_second", integerKind(0, 59), derived("drawn from the seed"), "The same for the alarm on low values.").onlyFor(targetTracking, stepScaling),

	defineValue("schedule", textKind, required(`"cron(0 8 ? * MON-FRI *)"`), "An at(...), rate(...) or six-field cron(...) expression.").onlyFor(scheduled),
	defineValue("timezone", timeZoneKind, "UTC", "The zone of `at` and `cron`.").onlyFor(scheduled).markMajor(),
	defineValue("min_tasks", integerKind(0, maxTasks), nil, "The service's new minimum.").onlyFor(scheduled),
	defineValue("max_tasks", integerKind(0, maxTasks), nil, "The service's new maximum.").onlyFor(scheduled),
	defineValue("start_time", timeSpecKind, nil, "A recurring action fires at this time and not before.").onlyFor(scheduled),
	defineValue("end_time", timeSpecKind, nil, "A recurring action does not fire after this time.").onlyFor(scheduled),

	defineArray(int(maxDuration/time.Hour)+1, defineValue("forecast", integerKind(0, maxTasks), derived("ecssim's own, from the same hour a week or a day earlier"),
		"Tasks needed in each clock hour of the run. With it, `metric` and `target` may be left out.")).onlyFor(predictive),
	defineValue("forecast_only", booleanKind, false, "Change nothing, as AWS's mode ForecastOnly.").onlyFor(predictive),
	defineValue("scheduling_buffer_time", durationKind(0, time.Hour), policy.DefaultSchedulingBuffer, "How long before the hour it acts.").onlyFor(predictive),
	defineValue("increase_max_capacity", booleanKind, false, "Let the forecast raise the maximum permanently.").onlyFor(predictive),
	defineValue("max_capacity_buffer", integerPercentKind(0, 100), 0, "How far above the forecast it then raises the maximum.").onlyFor(predictive),
).selectedBy("type"))

var scalingKeys = defineTable("scaling", "The scalable target's suspended state, then assumptions about behaviour that AWS does not document.",
	defineValue("suspend_scale_out", booleanKind, false, "Policies add no tasks."),
	defineValue("suspend_scale_in", booleanKind, false, "Policies remove no tasks."),
	defineValue("suspend_scheduled", booleanKind, false, "Scheduled actions do not fire."),
	defineValue("scale_in_during_deploys", booleanKind, false, "Policies scale in during a deploy, as with the external deployment controller."),
	defineValue("fulfilment_poll", durationKind(time.Second, time.Hour), policy.DefaultFulfilmentPoll, "How often AWS checks whether an activity is complete, which starts its cooldown."),
	defineValue("activity_timeout", durationKind(time.Second, day), policy.DefaultActivityTimeout, "Ends an activity that is never fulfilled."),
	defineValue("schedule_delay", durationKind(time.Second, time.Hour), policy.DefaultScheduleDelay, "From a scheduled time until its action takes effect."),
	defineValue("scale_in_fraction", shareKind, policy.DefaultScaleInFraction, "The maximum share of the running tasks that target tracking removes at once. It may always remove one."),
	defineValue("scale_out_value", enumKind(string(policy.Mean), string(policy.Newest), string(policy.Largest)), string(policy.Mean), "Which data point of the high alarm sizes a target tracking scale-out."),
	defineValue("missing_data_lookback", integerKind(1, 10), metrics.DefaultLookback, "Extra periods that an alarm searches for data."),
	defineValue("step_on_newest", booleanKind, false, "Pick a step by the newest data point alone."),
	defineValue("top_up_keeps_cooldown", booleanKind, true, "A larger scale-out during a cooldown does not start it again."),
	defineValue("shared_cooldowns", booleanKind, false, "Every policy obeys the cooldown of whichever acted."),
	defineValue("veto_by_alarm_only", booleanKind, false, "Target tracking scales in once the other policies' low alarms fire, even if one task fewer would breach their targets."),
)
