package report

import (
	"fmt"
	"slices"
	"time"

	"github.com/ecssim/ecssim/internal/bottleneck"
	"github.com/ecssim/ecssim/internal/capacity"
	"github.com/ecssim/ecssim/internal/document"
	"github.com/ecssim/ecssim/internal/evaluate"
	"github.com/ecssim/ecssim/internal/findings"
	"github.com/ecssim/ecssim/internal/format"
	"github.com/ecssim/ecssim/scenarios"
)

// Capacity is the report of ecssim capacity.
type Capacity struct {
	*capacity.Result
	Scenario  *scenarios.Scenario
	Growth    float64 // the fraction by which traffic grows in a month, or 0 if not given
	Command   string  // the command line that reproduces it
	IsVerbose bool    // the terminal and Markdown get the HTML page's stress trials, budget and curves
}

// Page returns each variant's headroom, stress trials and connection budget, then what one task sustains.
func (c Capacity) Page(outputFormat document.Format) document.Page {
	page := document.Page{Title: "ecssim capacity " + c.Scenario.Path}
	variants, command := c.Scenario.Variants, formatCommand(c.Command, &c.Scenario.Variants[0])
	isDetailed := c.IsVerbose || outputFormat == document.HTML
	page.Add(c.buildSummary(), c.buildThresholdTable(), c.describeCriteria())
	if outputFormat == document.HTML {
		page.Add(document.Chart{Figure: c.buildTrafficFigure()})
	}
	if isDetailed {
		page.Add(buildStressBlocks(mapSlice(c.Variants, getStressTrials), false)...)
		page.Add(buildBudgetBlocks(c.Variants, func(variant *capacity.Variant) (string, findings.Budget) {
			return variant.Name, variant.ConnectionBudget
		})...)
	} else {
		page.Add(c.buildStressSummary()...)
		page.Add(c.buildBudgetSummary()...)
	}
	// In a terminal, more rows than these would scroll the summary off the screen.
	const maxTaskRowCount = 4
	if table := c.buildTaskTable(); isDetailed || outputFormat != document.Terminal || len(table.Rows) <= maxTaskRowCount {
		page.Add(document.Heading("What one task sustains, in requests a second"), table)
	}
	if outputFormat == document.HTML {
		for _, name := range c.listPlottedServices() {
			page.Add(document.Chart{Figure: c.buildTaskFigure(name)})
		}
		page.Add(document.Heading("Every load that was tried"))
	}
	if isDetailed {
		for _, variant := range c.Variants {
			if outputFormat == document.HTML {
				page.Add(c.buildTrialDetails(variant))
			}
			for i := range variant.Services {
				page.Add(c.buildCurveDetails(variant, &variant.Services[i]))
			}
		}
	}
	switch outputFormat {
	case document.Terminal:
		page.Add(buildInputSummary(variants)...)
	case document.Markdown:
		page.Add(document.Details{Summary: "Inputs", Blocks: buildInputSummary(variants)}, command)
	case document.HTML:
		page.Add(buildInputDetails(variants)...)
		page.Add(document.Heading("To reproduce"), command)
	}
	return page
}

func formatMultiple(multiple float64) string { return format.Number(multiple) + "x" }

func (c Capacity) buildSummary() document.Summary {
	summary := document.Summary{Status: document.Warning, Headline: c.buildHeadline()}
	failedNames := c.ListFailed(false)
	if len(failedNames) == len(c.Variants) {
		summary.Status = document.Failure
	} else if len(failedNames) > 0 {
		summary.Lines = append(summary.Lines, "Today's traffic already misses the SLO in "+format.ShortList(failedNames)+".")
	} else if c.HasHeadroom && len(c.ListFailed(true)) == 0 {
		summary.Status = document.Success
	}
	var causes nameGroups[string]
	for _, variant := range slices.Concat(c.Best, filterSlice(c.Variants, func(variant *capacity.Variant) bool { return !slices.Contains(c.Best, variant) })) {
		if lowest := variant.GetLowest(); !lowest.NeverFails() {
			causes.addName(describeBottleneck(variant, lowest), variant.Name)
		}
	}
	const maxCauseCount = 2 // the table has every variant's bottleneck
	for _, cause := range causes[:min(len(causes), maxCauseCount)] {
		if len(c.Variants) > 1 {
			cause.value = format.ShortList(cause.names) + ": " + cause.value
		}
		summary.Lines = append(summary.Lines, cause.value+".")
	}
	if failedStresses := describeFailedStresses(&c.Highest.Evidence); failedStresses != "" && len(c.Variants) == 1 {
		summary.Lines = append(summary.Lines, "It "+failedStresses+".")
	}
	if c.Growth > 0 && len(c.Variants) == 1 {
		summary.Lines = append(summary.Lines, fmt.Sprintf("Months left at %s growth a month: %s.", format.Percent(c.Growth), c.formatMonthsLeft(c.Highest)))
	}
	return summary
}

func (c Capacity) buildHeadline() string {
	threshold := describeThreshold(c.Highest)
	switch {
	case len(c.Variants) == 1:
		return "The scenario " + threshold + "."
	case len(c.ListFailed(false)) == len(c.Variants):
		return "Every variant already misses the SLO at today's traffic."
	case len(c.Best) == len(c.Variants):
		return "Every variant " + threshold + "."
	case len(c.Best) > 1:
		return fmt.Sprintf("The most headroom is in %s: each %s.", format.ShortList(mapSlice(c.Best, func(variant *capacity.Variant) string { return variant.Name })), threshold)
	}
	return fmt.Sprintf("The most headroom is in %s, which %s.", c.Highest.Name, threshold)
}

// describeThreshold returns a predicate for the variant's lowest threshold.
func describeThreshold(variant *capacity.Variant) string {
	lowest, count := variant.GetLowest(), variant.CountPasses()
	limit := formatMultiple(lowest.PassingLoad)
	switch {
	case count.AllPassed() && lowest.NeverFails():
		return fmt.Sprintf("still meets the SLO at %s its traffic, and missed it in no run", limit)
	case count.AllPassed() && lowest.PassingLoad == 1:
		return "meets the SLO at today's traffic, but has no safe headroom"
	case count.AllPassed():
		return fmt.Sprintf("meets the SLO up to %s its traffic", limit)
	case count.Passed > 0:
		return fmt.Sprintf("already misses the SLO at today's traffic, on %d of %d seeds", count.Total-count.Passed, count.Total)
	case lowest.AlwaysFails():
		return fmt.Sprintf("already misses the SLO at today's traffic, and even at %s", formatMultiple(lowest.FailingLoad))
	}
	return fmt.Sprintf("already misses the SLO: it meets it up to %s today's traffic", limit)
}

func describeBottleneck(variant *capacity.Variant, search capacity.Search) string {
	miss, cause := search.GetFailingTrial(), search.Bottleneck
	failure := miss.Verdict.Failures[0]
	if failure.Reason == evaluate.DeployStalled {
		return "Load is not the cause: " + describeFailure(variant.Variant, failure)
	}
	when := "by " + findings.FormatRunTime(variant.Variant, miss.Until)
	if cause.IsLoadIndependent {
		return fmt.Sprintf("%s misses it %s. %s", miss.Service, when, describeOtherCause(cause))
	}
	if failure.IsQueueFailure() {
		when = "with a queue that does not keep up"
	}
	multiple := formatMultiple(search.FailingLoad)
	if search.Seed != variant.Config.Seed {
		multiple += fmt.Sprintf(" with --seed %d", search.Seed)
	}
	text := fmt.Sprintf("The bottleneck is %s in %s: at %s, %s, %s", cause.Resource, cause.Service, multiple, when, cause.Reason)
	const maxUnexplainedRatio = 1.1 // a narrower gap is the precision of the search
	if search.FailingLoad <= maxUnexplainedRatio*search.PassingLoad {
		return text
	}
	text += fmt.Sprintf(". Between %s and %s a run can pass or miss", formatMultiple(search.PassingLoad), formatMultiple(search.FailingLoad))
	if search.RiskTime == nil {
		return text + " by chance"
	}
	return text + ", depending on whether there are enough tasks by " + findings.FormatRunTime(variant.Variant, *search.RiskTime)
}

// describeOtherCause replaces the bottleneck if load did not cause the failure.
func describeOtherCause(cause bottleneck.Bottleneck) string {
	return fmt.Sprintf("Load is not the cause: %s. See the findings of ecssim run", cause.Reason)
}

func (c Capacity) describeCriteria() document.Text {
	text := fmt.Sprintf("The range is over %s.", format.Plural(len(c.Highest.Searches), "seed"))
	if len(c.Highest.Searches) == 1 {
		text = "The limit is that of one seed; --runs 3 gives a range."
	}
	text += " Cost is of ECS alone, at 1x"
	if duration := c.Highest.Config.Duration; duration < 24*time.Hour {
		text += ", extrapolated from " + format.Duration(duration)
	}
	return document.Text(text+". ") + describeRunSLOs(mapSlice(c.Variants, func(variant *capacity.Variant) evaluate.Run { return variant.Run }))
}
