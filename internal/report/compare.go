package report

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/ecssim/ecssim/internal/compare"
	"github.com/ecssim/ecssim/internal/document"
	"github.com/ecssim/ecssim/internal/evaluate"
	"github.com/ecssim/ecssim/internal/format"
	"github.com/ecssim/ecssim/plots"
	"github.com/ecssim/ecssim/scenarios"
)

// Comparison is the report of ecssim compare.
type Comparison struct {
	*compare.Result
	Paths   []string // of the scenario files
	Command string   // the command line that reproduces it
}

// Page returns the recommendation, followed by the differences that support it.
func (c Comparison) Page(outputFormat document.Format) document.Page {
	page := document.Page{Title: "ecssim compare " + strings.Join(c.Paths, " ")}
	variants := mapSlice(c.Variants, func(variant *compare.Variant) scenarios.Variant { return *variant.Variant })
	command := formatCommand(c.Command, &variants[0])
	var found findingList
	for _, variant := range c.Variants {
		found.addVariant(variant.Variant, variant.Findings)
	}
	page.Add(c.buildSummary())
	if outputFormat != document.Markdown || len(c.Variants) != 2 {
		page.Add(c.buildMeansTable())
	}
	page.Add(buildStressBlocks(mapSlice(c.Variants, func(variant *compare.Variant) stressTrials { return stressTrials{variant.Variant, variant.Stresses} }),
		outputFormat == document.HTML)...)
	var highlights, timeline document.Chart
	if outputFormat == document.HTML {
		highlights, timeline = buildTimeCharts(c.buildPlotInput())
		page.Add(highlights, found.buildCallouts())
	}
	for _, variant := range c.Variants[1:] {
		if !c.hasEqualSides() {
			page.Add(c.buildDifferenceBlocks(variant, outputFormat)...)
		}
	}
	robustness := []document.Block{c.buildRobustnessTable(), "The table counts the runs that met the SLO. " + describeRunSLOs(c.listFirstRuns())}
	if outputFormat == document.Markdown {
		page.Add(document.Details{Summary: "With more and less work in each request", Blocks: robustness})
		if len(found.shared) > 0 {
			page.Add(document.Details{Summary: "Findings, from the first seed", Blocks: []document.Block{found.buildCallouts()}})
		}
		page.Add(document.Details{Summary: "Method and inputs", Blocks: append([]document.Block{c.describeMethod()}, buildInputSummary(variants)...)}, command)
		return page
	}
	page.Add(c.describeMethod(), document.Heading("If the work in each request is off by "+format.Percent(compare.WorkMargin)))
	page.Add(robustness...)
	if outputFormat == document.Terminal {
		page.Add(buildInputSummary(variants)...)
		return page
	}
	page.Add(document.Chart{Figure: c.buildFigure()}, timeline)
	page.Add(buildInputDetails(variants)...)
	page.Add(document.Heading("To reproduce"), command)
	return page
}

// Files lists the files that compare writes.
func (c Comparison) Files() []File {
	return slices.Concat([]File{NewHTMLFile(c.Page)}, newImageFiles("compare", c.buildFigure()), newImageFiles("tasks", plots.BuildTasksFigure(c.buildPlotInput())))
}

func (c Comparison) listFirstRuns() []evaluate.Run {
	return mapSlice(c.Variants, func(variant *compare.Variant) evaluate.Run { return variant.FirstRun })
}

func (c Comparison) buildPlotInput() plots.Runs {
	return buildPlotInput(strings.Join(c.Paths, " "), c.listFirstRuns())
}

func (c Comparison) listBestNames() []string {
	return mapSlice(c.Recommendation.Best, func(index int) string { return c.Variants[index].Name })
}

func (c Comparison) buildHeadline() (document.Status, string) {
	recommendation, names := c.Recommendation, format.ShortList(c.listBestNames())
	preferred, other := c.Variants[recommendation.Preferred], c.Variants[recommendation.Other]
	noneMet := "No variant met the SLO on every seed"
	if len(preferred.Stresses) > 0 {
		noneMet += " and under stress"
	}
	switch kind := recommendation.Kind; {
	case kind == evaluate.Unranked:
		return document.Warning, unrankedMessage
	case !recommendation.Passed && kind == evaluate.Winner:
		return document.Failure, fmt.Sprintf("%s. The closest is %s.", noneMet, names)
	case !recommendation.Passed && c.UndecidedPair != nil:
		return document.Failure, fmt.Sprintf("%s, and the comparison of %s is inconclusive.", noneMet, names)
	case !recommendation.Passed:
		return document.Failure, fmt.Sprintf("%s. The closest are %s.", noneMet, names)
	case !recommendation.Recommendable:
		return document.Warning, "No variant is recommended: each that met the SLO has an error finding. See ecssim run."
	case kind == evaluate.Winner && c.RobustChoice == nil:
		return document.Warning, fmt.Sprintf("The best is %s, but it is marginal.", names)
	case kind == evaluate.Winner:
		return document.Success, fmt.Sprintf("Choose %s.", names)
	case kind == evaluate.TradeOff && c.Advantage.Mixed:
		return document.Warning, fmt.Sprintf("No winner: %s and %s each do better for a different service.", other.Name, preferred.Name)
	case kind == evaluate.TradeOff:
		metric := c.Advantage.QualityDifference.Metric
		label := metricFormats[metric].label
		if metric.IsLatency() {
			label = "latency"
		}
		headline := fmt.Sprintf("It is a trade-off between cost and %s.", label)
		if c.RobustChoice != nil {
			headline += fmt.Sprintf(" The cheapest that meets the SLO with %s more work is %s.", format.Percent(compare.WorkMargin), c.RobustChoice.Name)
		}
		return document.Warning, headline
	case c.UndecidedPair != nil:
		return document.Warning, fmt.Sprintf("No winner: the comparison of %s is inconclusive.", names)
	case len(recommendation.Best) == len(c.Variants):
		return document.Warning, fmt.Sprintf("No winner: %s differ too little to matter.", names)
	}
	return document.Warning, fmt.Sprintf("The best are %s, which differ too little to matter.", names)
}

func (c Comparison) buildSummary() (summary document.Summary) {
	if c.Change != nil {
		return c.buildChangeSummary()
	}
	recommendation := c.Recommendation
	summary.Status, summary.Headline = c.buildHeadline()
	addLine := func(line string) {
		if !slices.Contains(summary.Lines, line) && len(summary.Lines) < maxSummaryLines {
			summary.Lines = append(summary.Lines, line)
		}
	}
	addOutcome := func(baseline, variant *compare.Variant, outcome compare.Outcome) {
		if text := describeComparison(outcome); text != "" {
			addLine(fmt.Sprintf("Against %s, %s %s.", baseline.Name, variant.Name, text))
		}
	}
	if open := c.UndecidedPair; open != nil {
		metric := metricFormats[open.Metric]
		addLine(fmt.Sprintf("%d runs cannot tell whether %s and %s differ in %s (%s against %s); more --runs may.", len(c.Seeds),
			open.Baseline.Name, open.Variant.Name, formatMetricLabel(open.Difference), metric.write(open.Difference.Baseline), metric.write(open.Value)))
	}
	for _, variant := range c.Variants {
		if failures := filterSlice(variant.FirstRun.Verdict.Failures, isFinalStateFailure); len(failures) > 0 {
			addLine(fmt.Sprintf("In %s, %s.", variant.Name, describeFailure(variant.Variant, failures[0])))
		} else if !variant.Eligible && variant.AllPassed() && recommendation.Recommendable {
			addLine(fmt.Sprintf("%s met the SLO, but is not recommended because it has an error finding.", variant.Name))
		}
	}
	if recommendation.HasFewerWarnings {
		addLine(fmt.Sprintf("%s has a warning from ecssim check that %s does not.", c.Variants[recommendation.Other].Name, c.Variants[recommendation.Preferred].Name))
	}
	// The tables have the other pairs.
	if recommendation.Kind == evaluate.TradeOff || recommendation.Kind == evaluate.Winner {
		addOutcome(c.Variants[recommendation.Other], c.Variants[recommendation.Preferred], c.Advantage)
	}
	for i, variant := range c.Variants {
		isRepeated := len(c.Variants) == 2 && recommendation.Kind == evaluate.TradeOff
		if i > 0 && (slices.Contains(recommendation.Best, i) && !isRepeated || recommendation.Kind == evaluate.Unranked) {
			addOutcome(c.Variants[0], variant, variant.Outcome)
		}
	}
	summary.Lines = append(summary.Lines, c.describeCaveats()...)
	var variantsByRobustness nameGroups[string]
	for _, variant := range c.Variants {
		variantsByRobustness.addName(variant.Robustness.String(), variant.Name)
	}
	summary.Lines = append(summary.Lines, strings.Join(mapSlice(variantsByRobustness, func(group nameGroup[string]) string {
		return fmt.Sprintf("%s: %s.", capitalizeSentence(group.value), format.ShortList(group.names))
	}), " "))
	return summary
}

// describeCaveats names the failed stress trials, the guesses that reverse a verdict, and what the best variants still risk.
func (c Comparison) describeCaveats() (lines []string) {
	var groups nameGroups[string]
	for _, variant := range c.Variants {
		if failed := describeFailedStresses(&variant.Evidence); failed != "" {
			groups.addName(failed+".", variant.Name)
		}
		if sensitivity := describeSensitivity("it", &variant.Evidence); sensitivity != "" {
			groups.addName(describeSeeds(&variant.Evidence)+". "+sensitivity, variant.Name)
		}
	}
	for _, group := range groups {
		lines = append(lines, format.ShortList(group.names)+": "+group.value)
	}
	for _, index := range c.Recommendation.Best {
		if variant := c.Variants[index]; c.Recommendation.Passed && describeRisk(variant.Findings) != "" {
			lines = append(lines, fmt.Sprintf("%s still risks %s; see ecssim run.", variant.Name, describeRisk(variant.Findings)))
		}
	}
	return lines
}

// describeComparison returns a predicate, or "" if nothing differs.
func describeComparison(outcome compare.Outcome) string {
	cost := "at the same cost"
	if outcome.Cost != evaluate.Same {
		cost = "and costs " + formatRelativeCost(outcome.CostDifference) + " a month"
	}
	switch {
	case outcome.Mixed:
		return "improves one service and degrades another, " + cost
	case outcome.Quality != evaluate.Same:
		return describeDifference(outcome.QualityDifference) + ", " + cost
	case outcome.Cost != evaluate.Same && outcome.OpenDifference != nil:
		return "is inconclusive in errors or latency, " + cost
	case outcome.Cost != evaluate.Same:
		return "has similar errors and latency, " + cost
	}
	return ""
}

func formatRelativeCost(difference compare.Difference) string {
	if difference.Baseline == 0 {
		return format.Dollars(difference.Value)
	}
	change := format.Percent(format.RoundSignificant(math.Abs(difference.Value/difference.Baseline-1), 2))
	if difference.Value < difference.Baseline {
		return change + " less"
	}
	return change + " more"
}

// describeDifference returns a predicate, such as "cuts p99 from 2 s to 300 ms".
func describeDifference(difference compare.Difference) string {
	verb, metric := "cuts", metricFormats[difference.Metric]
	if difference.Value > difference.Baseline {
		verb = "raises"
	}
	return fmt.Sprintf("%s %s from %s to %s", verb, formatMetricLabel(difference), metric.write(difference.Baseline), metric.write(difference.Value))
}

func formatMetricLabel(difference compare.Difference) string {
	if difference.Service != "" {
		return difference.Service + "'s " + metricFormats[difference.Metric].label
	}
	return metricFormats[difference.Metric].label
}
