package validation

import (
	"context"
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"time"

	"github.com/ecssim/ecssim/internal/inputfile"
	"github.com/ecssim/ecssim/internal/series"
	"github.com/ecssim/ecssim/internal/validation/closedloop"
	"github.com/ecssim/ecssim/sim"
)

// History compares a real service's scaling with a simulation that was given only its
// settings and its request counts.
type History struct {
	Name            string
	Real, Simulated []Activity

	// The metric that the policy read, for each minute from Start.
	Start                       time.Time
	RealMetric, SimulatedMetric []float64
}

// Activity is one change of the desired count.
type Activity struct {
	At      time.Time
	Desired int
}

// ComputeMetricError returns the largest absolute difference over the minutes from one
// clock time to another, inclusive.
func (h *History) ComputeMetricError(from, to string) (worst float64) {
	for i, real := range h.RealMetric {
		if clock := h.Start.Add(time.Duration(i) * time.Minute).Format("15:04"); clock >= from && clock <= to {
			worst = max(worst, math.Abs(h.SimulatedMetric[i]-real))
		}
	}
	return worst
}

// ComputeMaxOffset returns the largest difference between the times of a real activity and the simulated one of the same index.
func (h History) ComputeMaxOffset() (offset time.Duration) {
	for i := range min(len(h.Real), len(h.Simulated)) {
		offset = max(offset, h.Simulated[i].At.Sub(h.Real[i].At).Abs())
	}
	return offset
}

// ReplayHistories replays the histories "cpu" and "requests" in directory, in closed loop.
func ReplayHistories(directory string) ([]History, error) {
	cpu, err := replayHistory(directory, "cpu", "cpu")
	if err != nil {
		return nil, err
	}
	requests, err := replayHistory(directory, "requests", "requests_per_target")
	return []History{cpu, requests}, err
}

func replayHistory(directory, name, metric string) (History, error) {
	configs, err := closedloop.LoadConfigs(filepath.Join(directory, name+".toml"))
	if err != nil {
		return History{}, err
	}
	cfg := configs[0]
	cfg.Services[0].Traffic = spreadEvenly(cfg.Services[0].Traffic)
	r, err := sim.Run(context.Background(), cfg)
	if err != nil {
		return History{}, err
	}
	h := History{Name: name, Start: cfg.Start, SimulatedMetric: r.Services[0].Published[0].Averages}
	for _, d := range r.Services[0].Activities {
		h.Simulated = append(h.Simulated, Activity{cfg.Start.Add(time.Duration(d.At) * time.Second), d.To})
	}

	measured, err := readColumn(filepath.Join(directory, name+"_metrics.csv"), metric)
	if err != nil {
		return History{}, err
	}
	h.RealMetric = measured.Values
	desired, err := readColumn(filepath.Join(directory, name+"_activities.csv"), "desired")
	for i, at := range desired.Times {
		h.Real = append(h.Real, Activity{at, int(desired.Values[i])})
	}
	return h, err
}

// spreadEvenly spaces each bucket's requests evenly, as the load tests sent them.
func spreadEvenly(t sim.Traffic) sim.Traffic {
	even := sim.Traffic{Scale: 1}
	for bucket, rate := range t.Rates {
		count := math.Round(rate * t.Period.Seconds())
		for i := range int(count) {
			at := (float64(bucket) + (float64(i)+0.5)/count) * float64(t.Period)
			even.Arrivals = append(even.Arrivals, sim.Arrival{At: time.Duration(at)})
		}
	}
	return even
}

func readColumn(path, name string) (series.Series, error) {
	all, err := series.ReadSeries(context.Background(), inputfile.OS, path, series.Options{})
	if err != nil {
		return series.Series{}, err
	}
	i := slices.IndexFunc(all, func(s series.Series) bool { return s.Name == name })
	if i < 0 {
		return series.Series{}, fmt.Errorf("%s has no column %s", path, name)
	}
	return all[i], nil
}
