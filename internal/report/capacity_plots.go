package report

import (
	"fmt"
	"math"
	"slices"

	"github.com/ecssim/ecssim/internal/capacity"
	"github.com/ecssim/ecssim/internal/format"
	"github.com/ecssim/ecssim/plots"
)

// Files lists the files that capacity writes.
func (c Capacity) Files() []File {
	files := append([]File{NewHTMLFile(c.Page)}, newImageFiles("capacity", c.buildTrafficFigure())...)
	return append(files, newImageFiles("latency_curve", c.buildTaskFigure(c.listPlottedServices()[0]))...)
}

// listPlottedServices is the services whose curves are drawn, bottlenecks first.
func (c Capacity) listPlottedServices() (names []string) {
	const maxCount = 10
	add := func(name string) {
		if name != "" && len(names) < maxCount && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	for _, variant := range c.Variants {
		add(variant.GetLowest().Bottleneck.Service)
	}
	for _, variant := range c.Variants {
		for _, service := range variant.Services {
			add(service.Name)
		}
	}
	return names
}

// buildLoadSeries plots value against load, and marks the point at markedLoad.
func buildLoadSeries(name string, trials []capacity.Trial, markedLoad float64, label string, value func(capacity.Trial) float64) []plots.Series {
	series := []plots.Series{{Name: name, X: mapSlice(trials, func(t capacity.Trial) float64 { return t.Load }), Y: mapSlice(trials, value)}}
	if i := slices.Index(series[0].X, markedLoad); i >= 0 && !math.IsNaN(series[0].Y[i]) {
		series = append(series, plots.Series{Name: name, Shape: plots.Marked, X: []float64{markedLoad}, Y: []float64{series[0].Y[i]}, Labels: []string{label}})
	}
	return series
}

// buildTrafficFigure shows each seed's limit, and how near its SLO each complete run came.
// A run that was stopped at its first miss has no worst window, so only its multiple is drawn.
func (c Capacity) buildTrafficFigure() plots.Figure {
	given := []plots.Mark{{At: 1, Label: "as given"}}
	thresholds := plots.Panel{Title: "Seeds past their limit, %", Unit: "%", Note: "a dot is the lowest limit", Marks: given}
	usage := plots.Panel{Title: "Worst window, % of what the SLO allows", Unit: "%", Note: "complete runs only", Log: true,
		Levels: []plots.Mark{{At: 100, Label: "SLO"}}, Marks: given}
	minLoad, maxLoad := 1.0, 1.0
	for _, variant := range c.Variants {
		for _, search := range variant.Searches {
			minLoad, maxLoad = min(minLoad, search.Trials[0].Load), max(maxLoad, search.FailingLoad, search.PassingLoad)
		}
	}
	const margin = 0.1 // of the axis, so that a step at either end is visible
	minLoad, maxLoad = max(0, minLoad-margin*maxLoad), (1+margin)*maxLoad
	for _, variant := range c.Variants {
		steps, dots := plots.Series{Name: variant.Name, Shape: plots.Steps, X: []float64{minLoad}, Y: []float64{0}}, plots.Series{Name: variant.Name, Shape: plots.Dots}
		var limits []float64
		for _, search := range variant.Searches {
			if !search.NeverFails() {
				limits = append(limits, search.PassingLoad)
			}
			for _, trial := range search.Trials {
				if trial.IsComplete && trial.Load <= maxLoad {
					dots.X, dots.Y = append(dots.X, trial.Load), append(dots.Y, 100*trial.SLOUsage)
				}
			}
		}
		slices.Sort(limits)
		for i, load := range limits {
			steps.X, steps.Y = append(steps.X, load), append(steps.Y, 100*float64(i+1)/float64(len(variant.Searches)))
		}
		steps.X, steps.Y = append(steps.X, maxLoad), append(steps.Y, steps.Y[len(steps.Y)-1])
		thresholds.Series, usage.Series = append(thresholds.Series, steps), append(usage.Series, dots)
		if len(limits) > 0 {
			thresholds.Series = append(thresholds.Series, plots.Series{Name: variant.Name, Shape: plots.Marked, X: steps.X[1:2], Y: steps.Y[1:2], Labels: []string{formatMultiple(steps.X[1])}})
		}
	}
	return plots.Figure{Title: "Headroom", Subtitle: c.Scenario.Path, X: plots.Axis{Label: "Multiple of the traffic"}, Panels: []plots.Panel{thresholds, usage}}
}

// buildTaskFigure is the latency curve of one task of a service.
func (c Capacity) buildTaskFigure(service string) plots.Figure {
	panels := []plots.Panel{{Title: "p50 latency, ms", Unit: "ms", Log: true}, {Title: "p95 latency, ms", Unit: "ms", Log: true}, {Title: "p99 latency, ms", Unit: "ms", Log: true}}
	for _, r := range c.Variants {
		for _, s := range filterSlice(r.Services, func(s capacity.Service) bool { return s.Name == service }) {
			for i, allowed := range []float64{toMilliseconds(s.SLO.P50), toMilliseconds(s.SLO.P95), toMilliseconds(s.SLO.P99)} {
				p := &panels[i]
				p.Series = append(p.Series, buildLoadSeries(r.Name, s.Task.Trials, s.Task.PassingLoad, format.Number(s.Task.PassingLoad)+"/s", func(t capacity.Trial) float64 {
					if t.Latency.Count == 0 {
						return math.NaN()
					}
					return []float64{toMilliseconds(t.Latency.P50), toMilliseconds(t.Latency.P95), toMilliseconds(t.Latency.P99)}[i]
				})...)
				if level := (plots.Mark{At: allowed, Label: "SLO"}); allowed > 0 && !slices.Contains(p.Levels, level) {
					p.Levels = append(p.Levels, level)
				}
			}
		}
	}
	return plots.Figure{Title: fmt.Sprintf("One task of %s", service), Subtitle: "Steady load; a dot is the highest rate within the SLO",
		X: plots.Axis{Label: "Requests a second"}, Panels: panels}
}
