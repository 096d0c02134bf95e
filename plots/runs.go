package plots

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/ecssim/ecssim/sim"
)

// Run is one variant that has been simulated. The Config's Name labels it.
type Run struct {
	Config *sim.Config
	Result *sim.Result
}

// Runs are variants to overlay.
type Runs struct {
	Variants []Run
	Title    string // names the scenario
	Clock    bool   // show the time of day, not the time since the start
}

// BuildTasksFigure shows each service's task count over time, below the traffic. Where
// some counts change, the constant ones are omitted.
func BuildTasksFigure(r Runs) Figure {
	services, f := r.newFigure("Running tasks", 6)
	var panels []Panel
	services = f.omitServices(services, r.hasConstantTaskCount, "the count never changed in")
	if len(services) > 0 {
		panels = append(panels, r.buildTrafficPanel(services[0]))
	}
	for _, service := range services {
		panels = append(panels, r.buildTaskPanel(service))
	}
	return stackPanels(f, panels)
}

// omitServices removes the services for which isEmpty is true, unless that is all of them, and names them in the subtitle.
func (f *Figure) omitServices(services []string, isEmpty func(string) bool, reason string) (kept []string) {
	var dropped []string
	for _, service := range services {
		if isEmpty(service) {
			dropped = append(dropped, service)
		} else {
			kept = append(kept, service)
		}
	}
	if len(kept) == 0 || len(dropped) == 0 {
		return services
	}
	f.Subtitle += fmt.Sprintf(" (%s %s)", reason, strings.Join(dropped, ", "))
	return kept
}

// hasConstantTaskCount reports whether a service ran one number of tasks, in every variant and all the time.
func (r Runs) hasConstantTaskCount(service string) bool {
	runs := r.findServiceRuns(service)
	isDifferent := func(count sim.TaskCount) bool { return count.Running != runs[0].result.Counts[0].Running }
	return !slices.ContainsFunc(runs, func(s serviceRun) bool { return slices.ContainsFunc(s.result.Counts, isDifferent) })
}

// BuildPoolTimeoutsFigure shows each service's pool timeouts over time, and the threads
// that were waiting for a connection. If it has neither, it shows the first service's timeouts at zero.
func BuildPoolTimeoutsFigure(r Runs) Figure {
	services, f := r.newFigure("Pool timeouts", 4)
	hasNone := func(service string) bool { return r.buildErrorPanel(service, sim.PoolTimeout).isAllZero() }
	if services = f.omitServices(services, hasNone, "there were none in"); len(services) > 0 && hasNone(services[0]) {
		services, f.Subtitle = services[:1], f.Subtitle+" (there were none)"
	}
	var panels []Panel
	for _, service := range services {
		panels = append(panels, r.buildErrorPanel(service, sim.PoolTimeout), r.buildPoolWaiterPanel(service))
	}
	if nonEmpty := (Figure{Panels: panels}).OmitEmptyPanels().Panels; len(nonEmpty) > 0 {
		panels = nonEmpty
	} else {
		panels = panels[:min(1, len(panels))]
	}
	return stackPanels(f, panels)
}

// BuildOverviewFigure has a column for each service, of traffic, tasks, CPU, memory,
// latency, queues and errors by cause. The database and the instances follow.
// Of more than three services it shows those with the most errors.
func BuildOverviewFigure(r Runs) Figure {
	services, f := r.newFigure("Overview", 3)
	f.Columns = max(1, len(services))
	columns := make([][]Panel, f.Columns)
	for i, service := range services {
		columns[i] = r.buildServicePanels(service)
	}
	// Each shared panel is appended to the shortest column.
	for _, panel := range r.buildSharedPanels() {
		shortest := 0
		for i := range columns {
			if len(columns[i]) < len(columns[shortest]) {
				shortest = i
			}
		}
		columns[shortest] = append(columns[shortest], panel)
	}
	for row := 0; slices.ContainsFunc(columns, func(c []Panel) bool { return row < len(c) }); row++ {
		for _, column := range columns {
			var panel Panel
			if row < len(column) {
				panel = column[row]
			}
			f.Panels = append(f.Panels, panel)
		}
	}
	return deduplicateEventLabels(mergeIdenticalSeries(f))
}

// BuildHighlightsFigure has the panels that show whether the services met the SLO: the traffic, tasks
// and latency of the first service, each service's errors, and the other task counts
// that changed. Identical series are not merged, so that a page can hide each of them.
func BuildHighlightsFigure(r Runs) Figure {
	services, f := r.newFigure("", 4)
	for i, service := range services {
		if i == 0 {
			f.Panels = append(f.Panels, r.buildTrafficPanel(service), r.buildTaskPanel(service), r.buildLatencyPanel(service))
		}
		f.Panels = append(f.Panels, r.buildErrorPanels(service)...)
		if i > 0 && !r.hasConstantTaskCount(service) {
			f.Panels = append(f.Panels, r.buildTaskPanel(service))
		}
	}
	f.Subtitle = ""
	return deduplicateEventLabels(f.OmitEmptyPanels())
}

// BuildTimelineFigure has the panels of BuildOverviewFigure in one column, for up to ten services.
// Identical series are not merged, so that a page can hide each of them.
func BuildTimelineFigure(r Runs) Figure {
	services, f := r.newFigure("Timeline", 10)
	var panels []Panel
	for _, service := range services {
		panels = append(panels, r.buildServicePanels(service)...)
	}
	f.Panels = append(panels, r.buildSharedPanels()...)
	return deduplicateEventLabels(f)
}

func stackPanels(f Figure, panels []Panel) Figure {
	f.Panels = panels
	return deduplicateEventLabels(mergeIdenticalSeries(f))
}

// mergeIdenticalSeries replaces a panel's series with one grey line if all are equal. If that
// holds in every panel, the last is left unmerged, so that the legend names the variants.
func mergeIdenticalSeries(f Figure) Figure {
	isLabelled := false
	for i := range f.Panels {
		p := &f.Panels[i]
		isDifferent := func(s Series) bool {
			return slices.Compare(s.Y, p.Series[0].Y) != 0 || slices.Compare(s.X, p.Series[0].X) != 0
		}
		last := !slices.ContainsFunc(f.Panels[i+1:], func(p Panel) bool { return len(p.Series) > 0 })
		if len(p.Series) < 2 || slices.ContainsFunc(p.Series, isDifferent) || last && !isLabelled {
			isLabelled = isLabelled || len(p.Series) > 0
			continue
		}
		p.Series, p.Note = p.Series[:1], cmp.Or(p.Note, "the same in every variant")
		p.Series[0].Name = ""
	}
	return f
}

// deduplicateEventLabels names an event only in the first panel of a column that has it.
func deduplicateEventLabels(f Figure) Figure {
	isLabelled := map[[2]any]bool{}
	for i, panel := range f.Panels {
		for j, mark := range panel.Marks {
			key := [2]any{i % max(1, f.Columns), mark}
			if isLabelled[key] {
				panel.Marks[j].Label = ""
			}
			isLabelled[key] = true
		}
	}
	return f
}

// newFigure returns a figure without panels, and at most maxCount services for it.
func (r Runs) newFigure(title string, maxCount int) (services []string, f Figure) {
	f = Figure{Title: title, Subtitle: r.Title, X: r.buildTimeAxis()}
	failed, requests := map[string]int64{}, map[string]int64{}
	for _, v := range r.Variants {
		for i := range v.Result.Services {
			s := &v.Result.Services[i]
			if _, seen := failed[s.Name]; !seen {
				services = append(services, s.Name)
			}
			failed[s.Name] += s.Errors.Total()
			requests[s.Name] += s.Requests
		}
	}
	if len(services) > maxCount {
		slices.SortStableFunc(services, func(a, b string) int {
			return cmp.Or(cmp.Compare(failed[b], failed[a]), cmp.Compare(requests[b], requests[a]))
		})
		f.Subtitle += fmt.Sprintf(" (the %d of %d services with the most errors, then requests)", maxCount, len(services))
		services = services[:maxCount]
	}
	return services, f
}

// buildTimeAxis spans the configured duration, so that it does not grow while a run is in progress.
func (r Runs) buildTimeAxis() (axis Axis) {
	for _, v := range r.Variants {
		axis.Duration = max(axis.Duration, v.Config.Duration)
	}
	// Variants with different start times share an axis of elapsed time.
	if r.Clock && len(r.Variants) > 0 {
		start := r.Variants[0].Config.Start
		if !slices.ContainsFunc(r.Variants, func(v Run) bool { return !v.Config.Start.Equal(start) }) {
			axis.Start = start
		}
	}
	return axis
}

// serviceRun is one service in one variant.
type serviceRun struct {
	Run
	spec   *sim.Service
	result *sim.ServiceResult
}

// findServiceRuns finds a service in each variant that has it.
func (r Runs) findServiceRuns(name string) (runs []serviceRun) {
	for _, v := range r.Variants {
		for i := range v.Result.Services {
			if v.Result.Services[i].Name == name {
				runs = append(runs, serviceRun{v, &v.Config.Services[i], &v.Result.Services[i]})
			}
		}
	}
	return runs
}

// maxSteppedMinutes is the length in minutes of the longest run whose values are drawn as steps. A line
// through so few points would suggest detail that is not there.
const maxSteppedMinutes = 20

// buildMinuteSeries returns a series with one value for each minute of a run.
func (v Run) buildMinuteSeries(value func(minute int) float64) Series {
	n, end := len(v.Result.Minutes), v.Result.Duration.Seconds()
	isStepped := v.Config.Duration <= maxSteppedMinutes*time.Minute
	s := Series{Name: v.Config.Name, X: make([]float64, n), Y: make([]float64, n)}
	for i := range n {
		start := (time.Duration(i) * time.Minute).Seconds()
		s.X[i], s.Y[i] = (start+min(start+60, end))/2, value(i)
		if isStepped {
			s.X[i] = start
		}
	}
	if isStepped {
		s.Shape, s.X, s.Y = Steps, append(s.X, end), append(s.Y, math.NaN())
	}
	return s
}
