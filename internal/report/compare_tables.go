package report

import (
	"fmt"
	"slices"
	"time"

	"github.com/ecssim/ecssim/internal/compare"
	"github.com/ecssim/ecssim/internal/document"
	"github.com/ecssim/ecssim/internal/evaluate"
	"github.com/ecssim/ecssim/internal/format"
	"github.com/ecssim/ecssim/plots"
)

var metricFormats = [len(compare.Values{})]struct {
	label string
	write func(float64) string
}{
	compare.ErrorRate:      {"errors", format.Percent},
	compare.PoolTimeouts:   {"pool timeouts", format.Number},
	compare.P50:            {"p50", formatMilliseconds},
	compare.P95:            {"p95", formatMilliseconds},
	compare.P99:            {"p99", formatMilliseconds},
	compare.MinutesOutside: {"minutes outside SLO", format.Number},
	compare.TaskHours:      {"task-hours", format.Number},
	compare.Cost:           {"cost", format.Dollars},
	compare.MonthlyCost:    {"cost a month", format.Dollars},
}

func formatMilliseconds(ms float64) string {
	return format.Duration(time.Duration(ms * float64(time.Millisecond)))
}

var doubtNotes = map[compare.Doubt]string{
	compare.TooSmall:       "The change is real, but too small to matter.",
	compare.NotSignificant: "Among this many metrics, chance gives such a change too often. More --runs would settle it.",
	compare.TooNoisy:       "The runs vary too much to tell. More --runs would settle it.",
	compare.MoreErrors:     "Latency fell while more requests failed, which does not count as better.",
}

func formatSigned(write func(float64) string, value float64) string {
	switch {
	case value > 0:
		return "+" + write(value)
	case value < 0:
		return "-" + write(-value)
	}
	return "0"
}

func (c Comparison) buildMeansTable() document.Table {
	table := document.Table{Header: []string{"Variant", "Robustness", "Errors", "p95", "p99", "Task-hours", "Cost"}, LabelColumns: 2}
	for _, variant := range c.Variants {
		row := []string{variant.Name, variant.Robustness.String()}
		for _, metric := range []compare.Metric{compare.ErrorRate, compare.P95, compare.P99, compare.TaskHours, compare.Cost} {
			row = append(row, metricFormats[metric].write(variant.Means[metric]))
		}
		table.AddRow(row...)
	}
	return table
}

// buildDifferenceBlocks compares one variant with the baseline, and lists its changed settings.
func (c Comparison) buildDifferenceBlocks(variant *compare.Variant, outputFormat document.Format) []document.Block {
	baseline := c.Variants[0]
	title := fmt.Sprintf("%s against %s", variant.Name, baseline.Name)
	var blocks []document.Block
	if changed := listChangedSettings(baseline.Variant, variant.Variant); len(changed) > 0 {
		const maxCount = 6
		if len(changed) > maxCount+1 {
			changed = append(changed[:maxCount], "and "+format.Plural(len(changed)-maxCount, "more change"))
		}
		blocks = append(blocks, document.List(changed))
	}
	// A service's own row is shown only where it tells more than the whole does.
	shown := filterSlice(variant.Differences, func(difference compare.Difference) bool {
		return difference.Service == "" || difference.IsDecided() && difference.Verdict != variant.Differences[difference.Metric].Verdict
	})
	table := document.Table{Header: []string{"Metric", "Verdict", "Before", "After", "Change, 95% interval"}, LabelColumns: 2}
	var doubts []compare.Doubt
	var notes document.List
	for _, difference := range shown {
		description := metricFormats[difference.Metric]
		label, summary := description.label, string(difference.Verdict)
		if difference.Service != "" {
			label = difference.Service + ": " + label
		}
		if difference.Doubt != "" {
			if !slices.Contains(doubts, difference.Doubt) {
				doubts, notes = append(doubts, difference.Doubt), append(notes, fmt.Sprintf("(%d) %s", len(doubts)+1, doubtNotes[difference.Doubt]))
			}
			summary += fmt.Sprintf(" (%d)", slices.Index(doubts, difference.Doubt)+1)
		}
		interval := formatSigned(description.write, difference.Low)
		if high := formatSigned(description.write, difference.High); high != interval {
			interval += " to " + high
		}
		table.AddRow(label, summary, description.write(difference.Baseline), description.write(difference.Value), interval)
	}
	if blocks = append(blocks, table); len(notes) > 0 {
		blocks = append(blocks, notes)
	}
	if outputFormat == document.Markdown && len(c.Variants) > 2 {
		return []document.Block{document.Details{Summary: title, Blocks: blocks}}
	}
	return append([]document.Block{document.Heading(title)}, blocks...)
}

func (c Comparison) describeMethod() document.Text {
	text := fmt.Sprintf("Figures are means of %d runs, paired by seed. Cost is for the whole run of %s, of ECS alone.", len(c.Seeds), format.Duration(c.Variants[0].Config.Duration))
	if slices.ContainsFunc(c.Variants, func(value *compare.Variant) bool { return len(value.Config.Services) > 1 }) {
		text += " Latency is that of the slowest web service."
	}
	return document.Text(text)
}

func (c Comparison) buildRobustnessTable() document.Table {
	margin := format.Percent(compare.WorkMargin)
	table := document.Table{Header: []string{"Variant", "Robustness", margin + " less", "As given", margin + " more"}, LabelColumns: 2}
	formatCount := func(count evaluate.PassCount) string { return fmt.Sprintf("%d of %d", count.Passed, count.Total) }
	for _, variant := range c.Variants {
		table.AddRow(variant.Name, variant.Robustness.String(), formatCount(variant.LessWork), formatCount(variant.AsGiven), formatCount(variant.MoreWork))
	}
	return table
}

// buildFigure plots errors and latency against cost, to show any trade-off.
func (c Comparison) buildFigure() plots.Figure {
	buildPanel := func(title, unitName string, metric compare.Metric, unit float64) plots.Panel {
		panel := plots.Panel{Title: title + ", " + unitName, Unit: unitName}
		for _, variant := range c.Variants {
			low, high := variant.ComputeMeanInterval(metric)
			series := plots.Series{Name: variant.Name, Shape: plots.Marked, X: []float64{variant.Means[compare.MonthlyCost]},
				Y: []float64{variant.Means[metric] * unit}, Low: []float64{low * unit}, High: []float64{high * unit}}
			panel.Series = append(panel.Series, series)
		}
		return panel
	}
	return plots.Figure{
		Title:    "Errors and latency against cost",
		Subtitle: fmt.Sprintf("Means of %d runs; bars are 95%% intervals of each mean", len(c.Seeds)),
		X:        plots.Axis{Label: "Cost a month, US dollars"},
		Panels:   []plots.Panel{buildPanel("Failed requests", "%", compare.ErrorRate, 100), buildPanel("p99 latency", "ms", compare.P99, 1)},
	}.OmitEmptyPanels()
}
