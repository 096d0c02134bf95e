package report

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/ecssim/ecssim/internal/backtest"
	"github.com/ecssim/ecssim/internal/document"
	"github.com/ecssim/ecssim/internal/findings"
	"github.com/ecssim/ecssim/internal/format"
	"github.com/ecssim/ecssim/plots"
)

// Backtest is the report of ecssim backtest.
type Backtest struct {
	*backtest.Result
	Command string // the command line that reproduces it
}

func (b Backtest) buildSummary() document.Summary {
	name := b.Simulated.Name
	summary := map[backtest.Agreement]document.Summary{
		backtest.Close:       {Status: document.Success, Headline: "The simulation of " + name + " is close to what happened."},
		backtest.Approximate: {Status: document.Warning, Headline: "The simulation of " + name + " follows what happened only roughly."},
		backtest.Far:         {Status: document.Failure, Headline: "The simulation of " + name + " is far from what happened."},
	}[b.ClassifyAgreement()]
	add := func(template string, args ...any) {
		summary.Lines = append(summary.Lines, fmt.Sprintf(template, args...))
	}
	if series := b.Tasks; series != nil {
		add("The count of %s tasks is off by %.2f on average%s. It comes to %s task-hours, against %s in reality.",
			b.TaskCountKind, series.MeanError, b.describeWorstError(series, ""), format.Number(computeTaskHours(series, series.SimulatedMean)), format.Number(computeTaskHours(series, series.RealMean)))
	}
	if series := b.CPU; series != nil {
		add("CPU is off by %.1f points on average%s. Its mean is %.1f%%, against %.1f%% in reality.", series.MeanError, b.describeWorstError(series, " points"), series.SimulatedMean, series.RealMean)
	}
	switch activities := b.Activities; {
	case activities == nil:
	case activities.Matched == 0:
		add("AWS changed the desired count %s and the simulation %s, with none in common.", format.Plural(activities.Real, "time"), format.Plural(activities.Simulated, "time"))
	default:
		extra := ""
		if activities.Simulated > activities.Matched {
			extra = fmt.Sprintf(" It has %d more that did not happen.", activities.Simulated-activities.Matched)
		}
		add("AWS changed the desired count %s. The simulation has %d of those changes, within %s, and %d to the same count.%s",
			format.Plural(activities.Real, "time"), activities.Matched, format.Duration(max(time.Second, activities.MaxOffset.Round(time.Second))), activities.SameCount, extra)
	}
	if advice := b.describeAdvice(); advice != "" {
		add("%s", advice)
	}
	return summary
}

func (b Backtest) describeWorstError(change *backtest.Comparison, unit string) string {
	if change.MaxError < 0.05 {
		return ""
	}
	return fmt.Sprintf(", and at most by %.1f%s (at %s)", change.MaxError, unit, findings.FormatRunTime(&b.Variant, change.MaxErrorAt))
}

func computeTaskHours(change *backtest.Comparison, mean float64) float64 {
	return mean * float64(len(change.At)) * change.Period.Hours()
}

// describeAdvice distinguishes miscalibrated work from different scaling.
func (b Backtest) describeAdvice() string {
	if b.ClassifyAgreement() == backtest.Close {
		return ""
	}
	if b.CPU == nil || b.Tasks == nil {
		return "With both CPU and task counts, a backtest can tell a wrong cost of a request from wrong scaling."
	}
	if ratio, isMiscalibrated := b.ComputeWorkRatio(); isMiscalibrated {
		return fmt.Sprintf("The simulated tasks use %s times the CPU that the real ones did. Correct what a request costs first: ecssim import fits it, given requests, CPU and a task count.", format.Number(ratio))
	}
	return "Look for a policy or limit that differs from that day's, and for deploys or changes made by hand."
}

// Page returns the verdict, the activities side by side, and how the files were read.
func (b Backtest) Page(outputFormat document.Format) document.Page {
	page := document.Page{Title: "Backtest of " + b.Simulated.Name}
	page.Add(b.buildSummary(), document.Chart{Figure: b.buildFigure()})
	if activities := b.Activities; activities != nil && len(activities.Pairs) > 0 {
		table := document.Table{Header: []string{"Real", "Tasks", "Simulated", "Tasks", "Simulated is"}, LabelColumns: 5}
		shown := activities.Pairs
		if outputFormat != document.HTML {
			shown = shown[:min(len(shown), 20)]
		}
		for _, pair := range shown {
			table.AddRow(append(append(b.formatChangeCells(pair.Real), b.formatChangeCells(pair.Simulated)...), formatOffset(pair))...)
		}
		page.Add(document.Heading("Scaling activities"), table)
		if omittedCount := len(activities.Pairs) - len(shown); omittedCount > 0 {
			page.Add(document.Text(fmt.Sprintf("%d more are in report.html and in --json.", omittedCount)))
		}
	}
	page.Add(document.Heading("What was replayed"), document.List(b.Notes))
	if outputFormat != document.Terminal {
		page.Add(document.Code(b.Command))
	}
	return page
}

func (b Backtest) formatChangeCells(change *backtest.Change) []string {
	if change == nil {
		return []string{"-", ""}
	}
	return []string{findings.FormatRunTime(&b.Variant, change.At), fmt.Sprintf("%d to %d", change.From, change.To)}
}

func formatOffset(pair backtest.Pair) string {
	if pair.Real == nil {
		return "extra"
	} else if pair.Simulated == nil {
		return "missing"
	}
	switch offset := (pair.Simulated.At - pair.Real.At).Round(time.Second); {
	case offset > 0:
		return format.Duration(offset) + " late"
	case offset < 0:
		return format.Duration(-offset) + " early"
	}
	return "on time"
}

func (b Backtest) buildFigure() plots.Figure {
	config := &b.Variant.Config
	figure := plots.Figure{Title: "Real and simulated: " + b.Simulated.Name, X: plots.Axis{Duration: config.Duration}}
	if b.Variant.HasStart {
		figure.X.Start = config.Start
	}
	traffic := plots.Series{Shape: plots.Steps}
	for _, minute := range b.Simulated.Minutes {
		traffic.X, traffic.Y = append(traffic.X, minute.At.Seconds()), append(traffic.Y, float64(minute.Requests)/float64(minute.Seconds))
	}
	figure.Panels = []plots.Panel{{Title: "Requests a second", Unit: "requests/s", Series: []plots.Series{traffic}}}
	buildOverlay := func(comparison *backtest.Comparison, shape plots.Shape) []plots.Series {
		return []plots.Series{{Name: "real", Shape: shape, X: comparison.At, Y: comparison.Real}, {Name: "simulated", Shape: shape, X: comparison.At, Y: comparison.Simulated}}
	}
	if b.CPU != nil {
		figure.Panels = append(figure.Panels, plots.Panel{Title: "CPU (%)", Unit: "%", Series: buildOverlay(b.CPU, plots.Line)})
	}
	if b.Tasks != nil && b.TaskCountKind != "desired" {
		figure.Panels = append(figure.Panels, plots.Panel{Title: "Tasks (" + b.TaskCountKind + ")", Unit: "tasks", Whole: true, Series: buildOverlay(b.Tasks, plots.Steps)})
	}
	if b.Activities != nil {
		figure.Panels = append(figure.Panels, plots.Panel{Title: "Desired count", Unit: "tasks", Note: "each step is a scaling activity", Whole: true, Series: []plots.Series{
			b.buildDesiredSeries("real", func(pair backtest.Pair) *backtest.Change { return pair.Real }),
			b.buildDesiredSeries("simulated", func(pair backtest.Pair) *backtest.Change { return pair.Simulated })}})
	}
	return figure
}

func (b Backtest) buildDesiredSeries(name string, getSide func(backtest.Pair) *backtest.Change) plots.Series {
	config := &b.Variant.Config
	var changes []*backtest.Change
	for _, pair := range b.Activities.Pairs {
		if change := getSide(pair); change != nil {
			changes = append(changes, change)
		}
	}
	slices.SortFunc(changes, func(x, y *backtest.Change) int { return cmp.Compare(x.At, y.At) })
	series := plots.Series{Name: name, Shape: plots.Steps, X: []float64{0}, Y: []float64{float64(config.Services[b.Service].Tasks)}}
	for _, change := range changes {
		series.X, series.Y = append(series.X, change.At.Seconds()), append(series.Y, float64(change.To))
	}
	series.X, series.Y = append(series.X, config.Duration.Seconds()), append(series.Y, series.Y[len(series.Y)-1])
	return series
}

// Files lists the files that backtest writes.
func (b Backtest) Files() []File {
	return append(newImageFiles("backtest", b.buildFigure()), NewHTMLFile(b.Page))
}
