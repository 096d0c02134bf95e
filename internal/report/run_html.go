package report

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/ecssim/ecssim/internal/document"
	"github.com/ecssim/ecssim/internal/findings"
	"github.com/ecssim/ecssim/internal/format"
	"github.com/ecssim/ecssim/internal/run"
	"github.com/ecssim/ecssim/plots"
	"github.com/ecssim/ecssim/sim"
)

// buildHTMLBlocks returns what follows the summary: the figures and main charts
// that a manager reads, then the given diagnosis, then every detail.
func (r Run) buildHTMLBlocks(diagnosis ...document.Block) []document.Block {
	highlights, timeline := buildTimeCharts(buildPlotInput(r.Scenario.Path, r.listRuns()))
	budgetBlocks := buildBudgetBlocks(r.Variants, func(variant *run.Variant) (string, findings.Budget) { return variant.Name, variant.ConnectionBudget })
	return slices.Concat(
		[]document.Block{r.buildScorecard(), highlights},
		diagnosis,
		buildStressBlocks(r.listStressTrials(), true),
		[]document.Block{document.Heading("Results"), r.buildResultsTable(), r.buildResultsNote()},
		r.buildDetailTables(),
		[]document.Block{timeline},
		r.buildScalingDetails(), budgetBlocks, buildInputDetails(r.Scenario.Variants), r.buildUntestedGuesses(),
		[]document.Block{document.Heading("To reproduce")})
}

// buildTimeCharts returns the chart that leads a page, and one with the remaining panels.
func buildTimeCharts(runs plots.Runs) (highlights, timeline document.Chart) {
	leading, rest := plots.BuildHighlightsFigure(runs), plots.BuildTimelineFigure(runs)
	rest.Title, rest.Panels = "More charts", slices.DeleteFunc(rest.Panels, func(panel plots.Panel) bool {
		return slices.ContainsFunc(leading.Panels, func(shown plots.Panel) bool { return shown.Title == panel.Title })
	})
	return document.Chart{Figure: leading}, document.Chart{Figure: rest}
}

// buildScorecard has a row for each variant, with what it changes and its figures against the first's.
func (r Run) buildScorecard() document.Scorecard {
	scorecard := document.Scorecard{Header: []string{"Variant", "SLO", "Failed", "p95", "Peak tasks", "Cost a month"}}
	first := r.Variants[0]
	for _, variant := range r.Variants {
		total := variant.SumOutcomes()
		slowest := findSlowestService(variant)
		failed := document.Score{Value: format.Integer(total.Errors.Total()), Note: format.Percent(total.ErrorRate()) + " of " + getUnit(variant.Config.Services...) + "s"}
		latency := document.Score{Value: format.Duration(slowest.Latency.P95)}
		tasks := document.Score{Value: format.Integer(countPeakTasks(variant))}
		cost := document.Score{Value: format.Dollars(variant.MonthlyCost)}
		if len(variant.Result.Services) > 1 {
			latency.Note, tasks.Note = "in "+slowest.Name, "all services"
		}
		row := document.ScoreRow{Name: variant.Name, Verdict: newVerdictScore(variant)}
		if variant != first {
			row.Changes = strings.Join(listChangedSettings(first.Variant, variant.Variant), "; ")
			cost.Note = formatCostDifference(first.MonthlyCost, variant.MonthlyCost)
		} else if len(r.Variants) > 1 {
			row.Changes = "the baseline"
		}
		row.Figures = []document.Score{failed, latency, tasks, cost}
		scorecard.Rows = append(scorecard.Rows, row)
	}
	return scorecard
}

func newVerdictScore(variant *run.Variant) document.Score {
	count := variant.CountPasses()
	formatSeeds := func(seedCount int) string {
		if count.Total == 1 {
			return "on one seed"
		}
		return fmt.Sprintf("on %d of %d seeds", seedCount, count.Total)
	}
	switch {
	case !count.AllPassed():
		return document.Score{Value: "✕ Missed", Note: formatSeeds(count.Total - count.Passed), Status: document.Failure}
	case !variant.AllPassed():
		return document.Score{Value: "✕ Missed", Note: "under stress", Status: document.Failure}
	case !variant.Eligible:
		return document.Score{Value: "✓ Met", Note: "with an error finding", Status: document.Warning}
	}
	return document.Score{Value: "✓ Met", Note: formatSeeds(count.Passed), Status: document.Success}
}

// findSlowestService returns the service with the highest p95 over the whole run.
// Workers count only where there is no web service, because users do not wait for jobs.
func findSlowestService(variant *run.Variant) (slowest *sim.ServiceResult) {
	hasWebService := slices.ContainsFunc(variant.Config.Services, func(spec sim.Service) bool { return spec.Kind == sim.Web })
	for spec, service := range iterateServices(variant) {
		if (spec.Kind == sim.Web || !hasWebService) && (slowest == nil || service.Latency.P95 > slowest.Latency.P95) {
			slowest = service
		}
	}
	return slowest
}

// countPeakTasks returns the sum of each service's highest running count.
func countPeakTasks(variant *run.Variant) (count int) {
	for _, service := range iterateServices(variant) {
		count += int(service.Tasks.Max)
	}
	return count
}

func formatCostDifference(before, after float64) string {
	difference := format.Dollars(math.Abs(after - before))
	switch {
	case difference == format.Dollars(0):
		return "the same"
	case after < before:
		return difference + " less"
	}
	return difference + " more"
}

// WhatIf is the report of ecssim serve, whose variants were each simulated by a command of their own.
type WhatIf struct {
	*run.Result
	Commands     []string // by variant
	CurrentIndex int      // of the variant that is being edited
}

// Page returns the page to download. It has the same blocks as that of ecssim run.
func (w WhatIf) Page(document.Format) document.Page {
	report := Run{Result: w.Result}
	page := document.Page{Title: "ecssim serve " + w.Scenario.Path, Blocks: []document.Block{report.buildSummary()}}
	page.Add(report.buildHTMLBlocks(listFindings(w.Variants).buildCallouts())...)
	page.Add(w.buildCommandBlocks()...)
	return page
}

// BuildLivePage returns the blocks of the live page. The summary's lines follow the charts, which therefore
// do not move, and the findings are only the current variant's, since their fixes apply to it.
func (w WhatIf) BuildLivePage() (page document.Page) {
	report := Run{Result: w.Result}
	summary, current := report.buildSummary(), w.Variants[w.CurrentIndex]
	callouts := listFindings([]*run.Variant{current}).buildCallouts()
	callouts.Heading += " in " + current.Name
	page.Add(document.Summary{Status: summary.Status, Headline: summary.Headline})
	page.Add(report.buildHTMLBlocks(document.List(summary.Lines), callouts)...)
	page.Add(w.buildCommandBlocks()...)
	return page
}

func (w WhatIf) buildCommandBlocks() (blocks []document.Block) {
	for i, command := range w.Commands {
		blocks = append(blocks, formatCommand(command, w.Variants[i].Variant))
	}
	return blocks
}

func listFindings(variants []*run.Variant) (found findingList) {
	for _, variant := range variants {
		found.addVariant(variant.Variant, variant.Findings)
	}
	return found
}
