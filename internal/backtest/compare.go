package backtest

import (
	"math"
	"strings"
	"time"

	"github.com/ecssim/ecssim/internal/calibrate"
	"github.com/ecssim/ecssim/sim"
)

// Comparison is a recorded series and the simulated one, over the same periods.
type Comparison struct {
	Period          time.Duration
	At              []float64 // seconds from the start of the run, at which each period begins
	Real, Simulated []float64

	RealMean, SimulatedMean float64
	MeanError, MaxError     float64 // absolute
	MaxErrorAt              time.Duration
}

func (r *Result) compareHistory(h history, origin time.Time) {
	duration := r.Variant.Config.Duration
	if h.cpu != nil {
		r.compareCPU(h.cpu, origin)
	}
	recorded := h.tasks
	switch {
	case h.changes == nil:
	case h.changes[0].At.After(origin.Add(duration)):
		r.addNote("The scaling activities all come after the time replayed.")
	default:
		real := r.listRealChanges(h.changes, origin, duration)
		r.Activities = matchActivities(real, r.listSimulatedChanges())
		if recorded == nil {
			recorded = r.buildDesiredMetric(real, origin)
		}
	}

	var count func(sim.TaskCount) int
	switch {
	case recorded == nil:
		r.TaskCountKind = "running"
		return
	case h.tasks == nil:
		r.TaskCountKind, count = "desired", getDesiredCount
	case recorded.Statistic == "SampleCount": // booting and draining tasks report their CPU too
		r.TaskCountKind, count = "live", func(c sim.TaskCount) int { return c.Live }
	case strings.Contains(strings.ToLower(recorded.Name), "healthy"):
		r.TaskCountKind = "serving"
		count = func(c sim.TaskCount) int { return c.Serving }
	default:
		r.TaskCountKind = "running"
		count = func(c sim.TaskCount) int { return c.Running }
	}
	r.Tasks = compareSeries(recorded, origin, duration, func(from, to time.Duration) (float64, bool) {
		return sim.ComputeMeanCount(r.Simulated.Counts, count, from, to), true
	})
}

func getDesiredCount(c sim.TaskCount) int { return c.Desired }

func (r *Result) compareCPU(recorded *calibrate.Metric, origin time.Time) {
	simulated := &calibrate.Metric{Period: time.Minute}
	for _, m := range r.Simulated.Minutes {
		if !math.IsNaN(m.CPU) {
			simulated.Points = append(simulated.Points, calibrate.Point{At: origin.Add(m.At), Value: m.CPU})
		}
	}
	r.CPU = compareSeries(recorded, origin, r.Variant.Config.Duration, func(from, to time.Duration) (float64, bool) {
		return simulated.ComputeMean(origin.Add(from), origin.Add(to))
	})
}

// buildDesiredMetric converts changes to a metric of the mean desired count in each minute.
func (r *Result) buildDesiredMetric(changes []Change, origin time.Time) *calibrate.Metric {
	counts := []sim.TaskCount{{Desired: r.getService().Tasks}}
	for _, c := range changes {
		counts = append(counts, sim.TaskCount{At: c.At, Desired: c.To})
	}
	m, duration := &calibrate.Metric{Period: time.Minute}, r.Variant.Config.Duration
	for at := time.Duration(0); at < duration; at += time.Minute {
		mean := sim.ComputeMeanCount(counts, getDesiredCount, at, min(duration, at+time.Minute))
		m.Points = append(m.Points, calibrate.Point{At: origin.Add(at), Value: mean})
	}
	return m
}

// intervalMeanFunc returns a simulated value's mean over an interval of the run, and false if it has no data.
type intervalMeanFunc func(from, to time.Duration) (float64, bool)

// compareSeries returns nil if the recording has no point within the run.
func compareSeries(recorded *calibrate.Metric, origin time.Time, duration time.Duration, simulated intervalMeanFunc) *Comparison {
	c := &Comparison{Period: recorded.Period}
	for _, p := range recorded.Points {
		at := p.At.Sub(origin)
		if at < 0 || at >= duration {
			continue
		}
		value, ok := simulated(at, min(duration, at+recorded.Period))
		if !ok {
			continue
		}
		c.At = append(c.At, at.Seconds())
		c.Real = append(c.Real, p.Value)
		c.Simulated = append(c.Simulated, value)
		absoluteError := math.Abs(value - p.Value)
		if absoluteError > c.MaxError {
			c.MaxError, c.MaxErrorAt = absoluteError, at
		}
		c.RealMean += p.Value
		c.SimulatedMean += value
		c.MeanError += absoluteError
	}
	if c.At == nil {
		return nil
	}
	n := float64(len(c.At))
	c.RealMean /= n
	c.SimulatedMean /= n
	c.MeanError /= n
	return c
}
