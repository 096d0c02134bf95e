package report

import (
	"fmt"
	"slices"
	"time"

	"github.com/ecssim/ecssim/internal/format"
	"github.com/ecssim/ecssim/internal/tune"
	"github.com/ecssim/ecssim/plots"
)

// sloPercentile is the percentile that is compared with the SLO.
type sloPercentile struct {
	name     string
	limit    time.Duration // the highest of any service; 0 is none
	getWorst func(*tune.Point) time.Duration
}

// selectPercentile returns the highest percentile that an SLO names, or else p99.
func (t *Tune) selectPercentile() sloPercentile {
	all := []sloPercentile{
		{name: "p99", getWorst: func(point *tune.Point) time.Duration { return point.Worst.P99 }},
		{name: "p95", getWorst: func(point *tune.Point) time.Duration { return point.Worst.P95 }},
		{name: "p50", getWorst: func(point *tune.Point) time.Duration { return point.Worst.P50 }},
	}
	for _, slo := range t.SLOs {
		for i, limit := range []time.Duration{slo.P99, slo.P95, slo.P50} {
			all[i].limit = max(all[i].limit, limit)
		}
	}
	return all[max(0, slices.IndexFunc(all, func(percentile sloPercentile) bool { return percentile.limit > 0 }))]
}

// buildFigure plots every completed run's errors and latency against its cost.
func (t *Tune) buildFigure() plots.Figure {
	percentile := t.selectPercentile()
	errors := t.buildPanel("Errors in the worst window, %", func(point *tune.Point) float64 { return 100 * point.Worst.ErrorRate })
	latency := t.buildPanel(percentile.name+" in the worst window, seconds", func(point *tune.Point) float64 { return percentile.getWorst(point).Seconds() })
	errors.Unit, latency.Unit, latency.Log = "%", "s", true
	if percentile.limit > 0 {
		latency.Levels = []plots.Mark{{At: percentile.limit.Seconds(), Label: "SLO"}}
	}
	maxErrorRate := 0.0
	for _, slo := range t.SLOs {
		maxErrorRate = max(maxErrorRate, slo.ErrorRate)
	}
	errors.Levels = []plots.Mark{{At: 100 * maxErrorRate, Label: "SLO"}}
	return plots.Figure{
		Title:    "Monthly cost against errors and latency",
		Subtitle: fmt.Sprintf("%s: completed runs among %s", t.Scenario.Path, format.Plural(t.CandidateCount, "candidate")),
		X:        plots.Axis{Label: "Monthly cost, US dollars"},
		Panels:   []plots.Panel{errors, latency},
	}.OmitEmptyPanels()
}

func (t *Tune) buildPanel(title string, getValue func(*tune.Point) float64) plots.Panel {
	frontier := plots.Series{Name: "frontier"}
	met, missed := plots.Series{Name: "met the SLO", Shape: plots.Dots}, plots.Series{Name: "missed in a trial", Shape: plots.Dots}
	today, best := plots.Series{Name: "today", Shape: plots.Marked}, plots.Series{Shape: plots.Marked}
	addPoint := func(series *plots.Series, point *tune.Point, label string) {
		series.X, series.Y, series.Labels = append(series.X, point.MonthlyCost), append(series.Y, getValue(point)), append(series.Labels, label)
	}
	addPoint(&today, &t.Current, "today")
	for i := range t.Points {
		point, series := &t.Points[i], &met
		if point.OnFrontier {
			addPoint(&frontier, point, "")
		}
		if point == t.Best {
			series, best.Name = &best, t.formatLabel(i)
		} else if point.Miss != nil {
			series = &missed
		}
		addPoint(series, point, t.formatLabel(i))
	}
	panel := plots.Panel{Title: title}
	for _, series := range []plots.Series{frontier, missed, met, today, best} {
		if len(series.X) > 0 {
			panel.Series = append(panel.Series, series)
		}
	}
	return panel
}
