package policy

import (
	"cmp"
	"time"

	"github.com/ecssim/ecssim/metrics"
)

// AWS's defaults. The constructors apply them, because zero is a valid value.
const (
	DefaultCooldown         = 300 * time.Second
	DefaultSchedulingBuffer = 300 * time.Second
)

// Policy is a named scaling policy or scheduled action. Exactly one of the
// four kinds is set.
type Policy struct {
	Name           string
	TargetTracking *TargetTracking
	Step           *Step
	Scheduled      *Scheduled
	Predictive     *Predictive

	// HighAlarmSecond and LowAlarmSecond fix the second of the minute, 0 to 59,
	// at which the alarms on high and on low values are evaluated. Nil draws it
	// from the seed.
	HighAlarmSecond, LowAlarmSecond *int
}

// GetMetric returns the metric that the policy reads, with its defaults
// applied. It is false for a scheduled action and for a forecast that is given.
func (p Policy) GetMetric() (Metric, bool) {
	switch {
	case p.TargetTracking != nil:
		return p.TargetTracking.Metric.ApplyDefaults(), true
	case p.Step != nil:
		return p.Step.resolveMetric(), true
	case p.Predictive != nil && len(p.Predictive.Forecast) == 0:
		return p.Predictive.Metric.ApplyDefaults(), true
	}
	return Metric{}, false
}

// Metric specifies the time series that a policy reads.
type Metric struct {
	Name      metrics.Name
	Service   string            // empty is the service that is scaled
	Statistic metrics.Statistic // empty is the metric's default
	// Resolution is the length of a bucket. 0 is a minute, or a step policy's
	// shorter period if the metric can be published that often.
	Resolution time.Duration
	// Lag runs from the start of a bucket until alarms see it. 0 is the
	// metric's default. A bucket is never visible before it ends.
	Lag time.Duration
	// NoDataAtZeroTasks marks a metrics.BacklogPerTask expression without
	// FILL(tasks, 0). ECS publishes no RunningTaskCount at zero tasks, so a bucket
	// in which no task ran is missing.
	NoDataAtZeroTasks bool
	// Queues restricts a metric of job queues: depths are summed over them, and the age is the highest.
	Queues QueueSet
}

// ApplyDefaults returns the metric with its defaults applied.
func (m Metric) ApplyDefaults() Metric {
	m.Statistic = cmp.Or(m.Statistic, m.Name.GetInfo().Statistic)
	m.Resolution = cmp.Or(m.Resolution, time.Minute)
	m.Lag = max(cmp.Or(m.Lag, m.Name.DefaultLag(m.Resolution)), m.Resolution)
	return m
}

// TargetTracking keeps a metric near a target by changing the count in
// proportion. A Metric.Resolution of 20 s makes it high resolution.
type TargetTracking struct {
	Metric                            Metric
	Target                            float64
	ScaleOutCooldown, ScaleInCooldown time.Duration // 0 is none
	DisableScaleIn                    bool

	// HighAlarmPeriods and LowAlarmPeriods are the consecutive buckets that each
	// alarm needs. AWS users cannot set them. 0 is 3 for the high alarm, and
	// for the low one 15, or 30 at high resolution.
	HighAlarmPeriods, LowAlarmPeriods int
}

// NewTargetTracking returns a policy with AWS's default cooldowns.
func NewTargetTracking(name metrics.Name, target float64) *TargetTracking {
	return &TargetTracking{
		Metric: Metric{Name: name}, Target: target,
		ScaleOutCooldown: DefaultCooldown, ScaleInCooldown: DefaultCooldown,
	}
}

// Step changes the count by fixed steps. Its Above steps form one alarm and its
// Below steps another, each with a cooldown of its own. With Threshold or
// Comparison set there is one alarm, which has all the steps.
type Step struct {
	Metric            Metric
	Steps             []Adjustment
	Period            time.Duration     // 10, 20 or 30 s, or whole minutes; 0 is a minute
	EvaluationPeriods int               // 0 is 1
	DatapointsToAlarm int               // 0 is all the evaluation periods
	TreatMissingData  metrics.Treatment // empty is metrics.Missing
	Cooldown          time.Duration     // 0 is none
	// Aggregation reduces the alarm's data points to the value that selects the
	// step: Average (also when empty), Minimum or Maximum.
	Aggregation metrics.Statistic
	// MinAdjustmentMagnitude is the minimum change of a Percent step, in tasks.
	MinAdjustmentMagnitude int

	Threshold  *float64           // nil is the bound of the nearest step
	Comparison metrics.Comparison // empty includes the threshold on the steps' side
	OnOK       bool               // act while the alarm is OK instead of in ALARM
}

// NewStep returns a policy with AWS's default cooldown.
func NewStep(name metrics.Name, steps ...Adjustment) *Step {
	return &Step{Metric: Metric{Name: name}, Steps: steps, Cooldown: DefaultCooldown}
}

// Adjustment is one step. Exactly one of Above and Below is set, to an absolute
// value of the metric that the step includes. The step reaches from there to
// the next one in its direction.
type Adjustment struct {
	Above, Below *float64
	// Until ends the step early, at a value that it does not include. Beyond it
	// no step matches until the next one begins.
	Until  *float64
	Kind   Kind
	Amount int // tasks or percent; may be 0
}

// Kind specifies how a step's Amount is interpreted. It is AWS's AdjustmentType.
type Kind int

// The kinds of step.
const (
	Change  Kind = iota // add Amount tasks, or remove them if it is negative
	Percent             // add or remove Amount percent of the running tasks
	Exact               // set the count to Amount
)

// Scheduled sets a service's minimum, maximum or both at given times. They stay
// until another action changes them.
type Scheduled struct {
	Schedule           string // at(...), rate(...) or cron(...)
	Timezone           string // IANA name, for at and cron; empty is UTC
	MinTasks, MaxTasks *int   // nil leaves that bound unchanged
	// StartTime and EndTime limit when a recurring action fires, unless zero.
	// It also fires at StartTime itself.
	StartTime, EndTime time.Time
}

// Predictive holds the count, hour by hour, at or above what a forecast needs.
// It never scales in.
//
// The forecast is ecssim's, not AWS's, whose model is not published: the mean
// load of the same hour a week earlier in the run, else a day earlier. So it
// does nothing in the first 24 hours unless Forecast is given.
type Predictive struct {
	Metric Metric
	Target float64
	// Forecast gives the tasks needed in each clock hour, from the one in which
	// the run starts. It replaces ecssim's forecast.
	Forecast             []int
	ForecastOnly         bool          // change nothing, as AWS's mode of that name
	SchedulingBufferTime time.Duration // act this long before the hour; an hour at most
	// IncreaseMaxCapacity lets the forecast, plus MaxCapacityBuffer percent,
	// raise the maximum permanently.
	IncreaseMaxCapacity bool
	MaxCapacityBuffer   int
}

// NewPredictive returns a policy that scales, with AWS's default buffer time.
func NewPredictive(name metrics.Name, target float64) *Predictive {
	return &Predictive{Metric: Metric{Name: name}, Target: target, SchedulingBufferTime: DefaultSchedulingBuffer}
}
