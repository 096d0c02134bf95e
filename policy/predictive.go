package policy

import (
	"fmt"
	"time"

	"github.com/ecssim/ecssim/internal/format"
	"github.com/ecssim/ecssim/metrics"
)

// ServiceQuota is ECS's quota of tasks per service. No forecast raises a maximum past it.
const ServiceQuota = 5000

const (
	secondsPerHour = 3600
	hoursPerDay    = 24
	hoursPerWeek   = 7 * hoursPerDay
)

// forecaster runs one predictive policy. Its hours are clock hours, numbered
// from the one in which the run starts.
type forecaster struct {
	policy string
	*Predictive
	startOffset   int // seconds of hour 0 that had passed at the start of the run
	requiredCount int // task count that the forecast currently requires
	due           int // second of the next update

	// The load history. series is nil when the forecast is given.
	series     *metrics.Series
	resolution int
	running    int // at the start of the open bucket
	history    []hourLoad
}

// hourLoad accumulates an hour's load: the metric multiplied by the running count.
type hourLoad struct{ sum, bucketCount float64 }

func (s *Scaler) addForecaster(p Policy, start time.Time) {
	if p.Predictive.ForecastOnly || s.settings.SuspendScaleOut {
		return
	}
	f := &forecaster{policy: p.Name, Predictive: p.Predictive, startOffset: start.Minute()*60 + start.Second(), resolution: 60}
	if m, ok := p.GetMetric(); ok {
		f.series, f.resolution = s.getOrCreateSeries(m), ceilToSeconds(m.Resolution)
	}
	s.forecasters = append(s.forecasters, f)
}

func (f *forecaster) getHourIndex(second int) int { return (second + f.startOffset) / secondsPerHour }

func (f *forecaster) getHourStart(h int) int { return h*secondsPerHour - f.startOffset }

// recordLoad adds the bucket that has just ended to the history.
func (f *forecaster) recordLoad(now, running int) {
	start := now - f.resolution
	if value, ok := f.series.GetAverage(start); ok {
		h := f.getHourIndex(start)
		for len(f.history) <= h {
			f.history = append(f.history, hourLoad{})
		}
		f.history[h].sum += value * float64(f.running+running) / 2
		f.history[h].bucketCount++
	}
	f.running = running
}

// forecastTaskCount returns the task count for clock hour h, ceil(mean load / Target),
// and the age in hours of the load that it used (0 for a given forecast).
func (f *forecaster) forecastTaskCount(h, now int) (tasks, ageHours int) {
	if h < len(f.Forecast) {
		return f.Forecast[h], 0
	}
	if now < hoursPerDay*secondsPerHour {
		return 0, 0
	}
	for _, ageHours := range [...]int{hoursPerWeek, hoursPerDay} {
		if past := h - ageHours; past >= 0 && past < len(f.history) && f.history[past].bucketCount > 0 {
			return ceilTaskCount(f.history[past].sum / f.history[past].bucketCount / f.Target), ageHours
		}
	}
	return 0, 0
}

func (s *Scaler) runForecaster(f *forecaster) {
	now, buffer := s.now, ceilToSeconds(f.SchedulingBufferTime)
	if f.series != nil && now%f.resolution == 0 {
		f.recordLoad(now, s.state.Running)
	}
	current, upcoming := f.getHourIndex(now), f.getHourIndex(now+buffer)
	f.due = min(now-now%f.resolution+f.resolution, f.getHourStart(current+1), f.getHourStart(upcoming+1)-buffer)

	hourLabel := "this hour"
	tasks, ageHours := f.forecastTaskCount(current, now)
	if next, nextAgeHours := f.forecastTaskCount(upcoming, now); next > tasks {
		hourLabel, tasks, ageHours = "the next hour", next, nextAgeHours
	}
	f.requiredCount = tasks
	if f.IncreaseMaxCapacity {
		s.max = max(s.max, min(ceilTaskCount(float64(tasks)*float64(100+f.MaxCapacityBuffer)/100), ServiceQuota))
	}
	to := min(tasks, s.max)
	if to <= s.desired {
		return
	}
	reason := fmt.Sprintf("the given forecast for %s is %s", hourLabel, format.Plural(tasks, "task"))
	if ageHours > 0 {
		reason = fmt.Sprintf("ecssim's forecast for %s, from the load %s earlier, is %s at %s %s", hourLabel,
			format.DurationInWords(time.Duration(ageHours)*time.Hour), format.Plural(tasks, "task"), f.Metric.FormatLabel(), f.Metric.Name.Format(f.Target))
	}
	to = max(to, s.min)
	s.setDesiredCount(Decision{Policy: f.policy, To: to, Requested: tasks, Reason: reason + s.describeClamping(tasks, to)})
}

// getEffectiveMinimum returns the lowest desired count that a policy may set. If a forecast
// raises that above the minimum, it also returns that policy's name.
func (s *Scaler) getEffectiveMinimum() (tasks int, policyName string) {
	tasks = s.min
	for _, f := range s.forecasters {
		if needed := min(f.requiredCount, s.max); needed > tasks {
			tasks, policyName = needed, f.policy
		}
	}
	return tasks, policyName
}
