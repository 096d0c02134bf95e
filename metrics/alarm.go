package metrics

import (
	"math"
	"time"
)

// datapointScale rounds a data point to 7 decimal places.
const datapointScale = 1e7

// State is the state of an alarm.
type State int

// The states. An alarm starts with InsufficientData.
const (
	InsufficientData State = iota
	OK
	InAlarm
)

// String returns CloudWatch's name for the state.
func (s State) String() string { return [...]string{"INSUFFICIENT_DATA", "OK", "ALARM"}[s] }

// DefaultLookback is how many periods beyond its evaluation periods an alarm
// searches for data. AWS shows it for three periods and gives no general rule.
const DefaultLookback = 2

// Condition defines an alarm: it fires when DatapointsToAlarm of the newest
// EvaluationPeriods periods breach the threshold.
type Condition struct {
	Statistic         Statistic     // empty is Average
	Period            time.Duration // 0 is a minute
	EvaluationPeriods int           // 0 is 1
	DatapointsToAlarm int           // 0 is all of them
	Comparison        Comparison
	Threshold         float64
	TreatMissingData  Treatment
	Lookback          int // 0 is DefaultLookback
}

// ApplyDefaults returns the condition with its defaults applied.
func (c Condition) ApplyDefaults() Condition {
	if c.Statistic == "" {
		c.Statistic = Average
	}
	if c.Period < time.Second {
		c.Period = time.Minute
	}
	c.EvaluationPeriods = max(1, c.EvaluationPeriods)
	if c.DatapointsToAlarm <= 0 {
		c.DatapointsToAlarm = c.EvaluationPeriods
	}
	if c.TreatMissingData == "" {
		c.TreatMissingData = Missing
	}
	if c.Lookback <= 0 {
		c.Lookback = DefaultLookback
	}
	return c
}

// GetEvaluationSeconds returns the number of seconds between evaluations: 10 for periods under
// a minute, else 60.
func (c Condition) GetEvaluationSeconds() int {
	if c.ApplyDefaults().Period < time.Minute {
		return 10
	}
	return 60
}

// Datapoint is the statistic over the period that starts at second Start.
type Datapoint struct {
	Start int
	Value float64
}

// Alarm is a CloudWatch metric alarm. Its periods are counted back from the
// newest visible bucket, so a five-minute period slides with every minute.
type Alarm struct {
	condition    Condition
	series       *Series
	period       int
	quantile     float64
	isPercentile bool
	state        State
	points       []Datapoint
}

// NewAlarm returns an alarm on the series. Create it before publishing, since
// a series keeps only what its alarms need.
func NewAlarm(c Condition, s *Series) *Alarm {
	c = c.ApplyDefaults()
	a := &Alarm{condition: c, series: s, period: int(c.Period / time.Second)}
	a.points = make([]Datapoint, 0, c.EvaluationPeriods)
	a.quantile, a.isPercentile = c.Statistic.ParseQuantile()
	if a.isPercentile && s.merged == nil {
		s.merged = new(Histogram)
	}
	s.ensureRetention(a.period * (c.EvaluationPeriods + c.Lookback))
	return a
}

// GetState returns the result of the last evaluation.
func (a *Alarm) GetState() State { return a.state }

// GetDatapoints returns the periods with data that the last evaluation used, newest
// first. The next evaluation overwrites them.
func (a *Alarm) GetDatapoints() []Datapoint { return a.points }

// Evaluate evaluates the buckets visible at second now and returns the state.
//
// Time before second 0 is not missing data. Until a whole window lies after it,
// the alarm fires only on DatapointsToAlarm real breaches and is never OK.
func (a *Alarm) Evaluate(now int) State {
	c, s := &a.condition, a.series
	a.points = a.points[:0]
	if now < s.lag {
		return a.state
	}
	stride := min(a.period, s.resolution)
	end := (now-s.lag)/stride*stride + stride

	breachCount, oldestSlot := 0, 0
	for slot := 1; slot <= c.EvaluationPeriods+c.Lookback && len(a.points) < c.EvaluationPeriods; slot++ {
		start := end - slot*a.period
		if start < 0 {
			break
		}
		if v, ok := a.computeDatapoint(start); ok {
			a.points = append(a.points, Datapoint{start, v})
			oldestSlot = slot
			if c.Comparison.IsSatisfied(v, c.Threshold) {
				breachCount++
			}
		}
	}
	if end >= c.EvaluationPeriods*a.period || breachCount >= c.DatapointsToAlarm {
		a.state = a.computeState(breachCount, oldestSlot)
	}
	return a.state
}

func (a *Alarm) computeDatapoint(start int) (float64, bool) {
	first, end := a.series.getIndexRange(start, start+a.period)
	if a.isPercentile {
		return a.series.computeQuantile(first, end, a.quantile)
	}
	// Rounding removes the floating-point error of the sums, so that a value equal
	// to the threshold compares as equal.
	v, ok := a.series.computeStatistic(first, end, a.condition.Statistic)
	return math.RoundToEven(v*datapointScale) / datapointScale, ok
}

// computeState applies CloudWatch's rules for missing data. The order of the cases
// matters. oldest is the slot of the oldest data point, the newest slot being 1.
func (a *Alarm) computeState(breachCount, oldestSlot int) State {
	c, datapointCount := &a.condition, len(a.points)
	missingCount := c.EvaluationPeriods - datapointCount
	switch {
	case breachCount >= c.DatapointsToAlarm:
		return InAlarm
	case c.TreatMissingData == Breaching && breachCount+missingCount >= c.DatapointsToAlarm:
		return InAlarm
	case c.TreatMissingData == Breaching, c.TreatMissingData == NotBreaching, breachCount < datapointCount:
		return OK
	case c.TreatMissingData == Ignore:
		return a.state
	case datapointCount == 0:
		return InsufficientData
	case oldestSlot >= c.DatapointsToAlarm:
		// Every data point breaches, and the oldest is at least DatapointsToAlarm periods old.
		return InAlarm
	}
	return a.state
}
