package policy

import (
	"cmp"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/ecssim/ecssim/internal/format"
	"github.com/ecssim/ecssim/metrics"
)

// Describe returns a description of a valid policy, with absolute values.
func (p Policy) Describe() string {
	switch {
	case p.TargetTracking != nil:
		return p.TargetTracking.describe()
	case p.Step != nil:
		return p.Step.describe()
	case p.Scheduled != nil:
		return p.Scheduled.describe()
	case p.Predictive != nil:
		return p.Predictive.describe()
	}
	return ""
}

func (t *TargetTracking) describe() string {
	high, low := t.BuildAlarms()
	value := func(v float64) string { return t.Metric.formatThreshold(v, high.Period) }
	text := fmt.Sprintf("Keeps %s near %s: scales out when it is above that %s (%s)",
		t.Metric.FormatLabel(), value(t.Target), describeWindow(high), describeCooldown(t.ScaleOutCooldown))
	if t.DisableScaleIn {
		return text + ", and never scales in."
	}
	return fmt.Sprintf("%s, and in when it is below %s %s (%s).", text, value(low.Threshold), describeWindow(low), describeCooldown(t.ScaleInCooldown))
}

func (s *Step) describe() string {
	var sentences []string
	for _, a := range s.BuildAlarms() {
		var steps []string
		percent := false
		for _, interval := range a.Intervals {
			steps = append(steps, a.describeInterval(interval, s.Metric.Name)+" "+interval.describeEffect())
			percent = percent || interval.Kind == Percent
		}
		when, notes := "When", describeCooldown(s.Cooldown)
		if a.OnOK {
			when = "Unless"
		}
		if percent && s.MinAdjustmentMagnitude > 1 {
			notes = fmt.Sprintf("at least %d tasks at a time, %s", s.MinAdjustmentMagnitude, notes)
		}
		sentences = append(sentences, fmt.Sprintf("%s %s is %s %s %s: %s (%s).", when, s.Metric.FormatLabel(),
			describeComparison(a.Comparison), s.Metric.formatThreshold(a.Threshold, a.Period), describeWindow(a.Condition), strings.Join(steps, "; "), notes))
	}
	return strings.Join(sentences, " ")
}

func (s *Scheduled) describe() string {
	text := "The " + s.describeSchedule() + " " + s.describeEffect()
	if !s.StartTime.IsZero() {
		text += ", from " + s.StartTime.Format(time.RFC3339)
	}
	if !s.EndTime.IsZero() {
		text += ", until " + s.EndTime.Format(time.RFC3339)
	}
	return text + "."
}

func (s *Scheduled) describeSchedule() string {
	return fmt.Sprintf("schedule %s in %s", s.Schedule, cmp.Or(s.Timezone, "UTC"))
}

func (s *Scheduled) describeEffect() string {
	var bounds []string
	if s.MinTasks != nil {
		bounds = append(bounds, "the minimum to "+format.Plural(*s.MinTasks, "task"))
	}
	if s.MaxTasks != nil {
		bounds = append(bounds, "the maximum to "+format.Plural(*s.MaxTasks, "task"))
	}
	return "sets " + strings.Join(bounds, " and ")
}

func (p *Predictive) describe() string {
	if p.ForecastOnly {
		return "Only forecasts, so it changes nothing."
	}
	text := "Keeps at least the tasks of the given hourly forecast"
	if len(p.Forecast) == 0 {
		text = fmt.Sprintf("After the first 24 hours, keeps enough tasks to hold %s at %s under the load of the same hour "+
			"a week, else a day, earlier (ecssim's forecast, not AWS's)", p.Metric.FormatLabel(), p.Metric.formatThreshold(p.Target, time.Minute))
	}
	if p.SchedulingBufferTime > 0 {
		text += ", starting them " + format.DurationInWords(p.SchedulingBufferTime) + " early"
	}
	if p.IncreaseMaxCapacity {
		text += fmt.Sprintf(", and raises the maximum to the forecast plus %d%%", p.MaxCapacityBuffer)
	}
	return text + "."
}

// FormatLabel returns the name of the metric in a sentence: "p95 latency", "CPU of app".
func (m Metric) FormatLabel() string {
	info := m.Name.GetInfo()
	label := info.Label
	if m.Statistic != "" && m.Statistic != info.Statistic {
		label = string(m.Statistic) + " " + label
	}
	if m.Queues != "" {
		label += " in " + strings.Join(m.Queues.ListNames(), " + ")
	}
	if m.Service != "" {
		label += " of " + m.Service
	}
	return label
}

// formatThreshold formats a threshold. A per-minute request rate is also given per
// second, because users often confuse the two units.
func (m Metric) formatThreshold(v float64, period time.Duration) string {
	if m.Name.GetInfo().Unit != "/min" {
		return m.Name.Format(v)
	}
	if m.ApplyDefaults().Statistic == metrics.Sum && period > time.Minute {
		return fmt.Sprintf("%s in %s (%s/s)", metrics.FormatNumber(v), format.DurationInWords(period), metrics.FormatNumber(v/period.Seconds()))
	}
	return fmt.Sprintf("%s (%s/s)", m.Name.Format(v), metrics.FormatNumber(v/60))
}

func (a StepAlarm) describeInterval(interval Interval, name metrics.Name) string {
	switch {
	case math.IsInf(interval.Upper, 1):
		return "from " + name.Format(interval.Lower) + " up"
	case math.IsInf(interval.Lower, -1):
		return "from " + name.Format(interval.Upper) + " down"
	case interval.Upper <= a.Threshold:
		return "from " + name.Format(interval.Upper) + " down to " + name.Format(interval.Lower)
	}
	return "from " + name.Format(interval.Lower) + " to " + name.Format(interval.Upper)
}

func (i Interval) describeEffect() string {
	verb, size := "adds", i.Amount
	if size < 0 {
		verb, size = "removes", -size
	}
	switch {
	case i.Kind == Exact:
		return "sets " + format.Plural(size, "task")
	case size == 0:
		return "changes nothing"
	case i.Kind == Percent:
		return fmt.Sprintf("%s %d%%", verb, size)
	}
	return fmt.Sprintf("%s %d", verb, size)
}

func describeComparison(c metrics.Comparison) string {
	switch c {
	case metrics.GreaterThan:
		return "above"
	case metrics.GreaterOrEqual:
		return "at or above"
	case metrics.LessThan:
		return "below"
	}
	return "at or below"
}

func describeWindow(c metrics.Condition) string {
	if c.DatapointsToAlarm < c.EvaluationPeriods {
		return fmt.Sprintf("in %d of %d periods of %s", c.DatapointsToAlarm, c.EvaluationPeriods, format.DurationInWords(c.Period))
	}
	return "for " + format.DurationInWords(time.Duration(c.EvaluationPeriods)*c.Period)
}

func describeCooldown(d time.Duration) string {
	if d == 0 {
		return "no cooldown"
	}
	return "cooldown " + format.DurationInWords(d)
}
