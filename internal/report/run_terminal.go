package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/ecssim/ecssim/internal/document"
	"github.com/ecssim/ecssim/internal/format"
	"github.com/ecssim/ecssim/internal/run"
	"github.com/ecssim/ecssim/scenarios"
)

const (
	// maxBriefLines is a screen of 50 lines, less the 2 that name the report file.
	maxBriefLines = 48

	// The row counts, one for each service of each variant, above which a terminal shows totals.
	maxBriefRows, maxVerboseRows = 8, 30
)

// buildTerminalBlocks returns what follows the summary. Without IsVerbose that is the results
// and as many findings as fit a screen, but at least one. Stress trials were asked for, and do not count.
func (r Run) buildTerminalBlocks(found findingList) []document.Block {
	variants, stressBlocks := r.Scenario.Variants, buildStressBlocks(r.listStressTrials(), r.IsVerbose)
	if r.IsVerbose {
		return slices.Concat([]document.Block{r.selectResultsTable(maxVerboseRows), r.buildResultsNote()}, stressBlocks,
			[]document.Block{found.buildCallouts()}, r.buildScalingSummary(), r.buildUntestedGuesses(), buildInputSummary(variants))
	}
	results := []document.Block{r.selectResultsTable(maxBriefRows), r.buildResultsNote()}
	inputs := append(buildInputNotes(variants), buildAssumedLine(variants)...)
	callouts := found.buildCallouts()
	otherLineCount := countTerminalLines(slices.Concat([]document.Block{r.buildSummary()}, results, inputs))
	shownCount := min(1, len(callouts.Items))
	for shownCount < len(callouts.Items) && otherLineCount+1+countTerminalLines(buildTopCallouts(callouts, shownCount+1)) <= maxBriefLines {
		shownCount++
	}
	return slices.Concat(results, stressBlocks, buildTopCallouts(callouts, shownCount), inputs)
}

func (r Run) selectResultsTable(maxRowCount int) document.Table {
	if table := r.buildResultsTable(); len(table.Rows) <= maxRowCount || len(r.Variants) == 1 || len(table.Rows) == len(r.Variants) {
		return table
	}
	return r.buildTotalsTable().WithoutColumn(3)
}

func (r Run) listStressTrials() []stressTrials {
	return mapSlice(r.Variants, func(variant *run.Variant) stressTrials { return stressTrials{variant.Variant, variant.Stresses} })
}

func countTerminalLines(blocks []document.Block) int {
	var text strings.Builder
	document.Page{Blocks: blocks}.WriteTerminal(&text) // a Builder cannot fail
	return strings.Count(text.String(), "\n")
}

// buildTopCallouts returns the first count callouts without their effects, and the codes of the rest.
func buildTopCallouts(callouts document.Callouts, count int) []document.Block {
	var codes []string // of the shown callouts first
	for _, item := range callouts.Items {
		codes = append(codes, "["+item.Code+"]")
	}
	for _, item := range callouts.Items {
		for _, related := range item.Related {
			codes = append(codes, related[strings.LastIndex(related, "["):]) // each ends with its code
		}
	}
	callouts.Items = slices.Clone(callouts.Items[:count])
	for i := range callouts.Items {
		callouts.Items[i].Related = nil
	}
	if len(codes) == count {
		return []document.Block{callouts}
	}
	var newCodes []string
	for i, code := range codes {
		if i >= count && slices.Index(codes, code) == i {
			newCodes = append(newCodes, code)
		}
	}
	text := "--verbose shows " + format.Plural(len(codes)-count, "more finding")
	if len(newCodes) == len(codes)-count {
		text += ": " + format.List(newCodes)
	} else if len(newCodes) > 0 {
		text += ", including " + format.List(newCodes)
	}
	return []document.Block{callouts, document.Text(text + ".")}
}

// buildAssumedLine names the first of the default values with the most influence on results.
func buildAssumedLine(variants []scenarios.Variant) []document.Block {
	const maxLength = 110 // characters, so that the sentence fits two lines
	var shown []string
	omittedCount, length := 0, 0
	for _, group := range listMajorAssumptions(variants) {
		if length += len(group.value) + len(", "); length <= maxLength {
			shown = append(shown, group.value)
		} else {
			omittedCount++
		}
	}
	if omittedCount > 0 {
		shown = append(shown, fmt.Sprintf("%d more (see --verbose)", omittedCount))
	}
	if len(shown) == 0 {
		return nil
	}
	return []document.Block{document.Text("Assumed: " + format.List(shown) + ".")}
}

// buildUntestedGuesses lists the guesses that were in play, but beyond the budget.
func (r Run) buildUntestedGuesses() []document.Block {
	var lines document.List
	for _, variant := range r.Variants {
		if len(variant.UntestedGuesses) > 0 {
			lines = append(lines, variant.Name+": "+strings.Join(mapSlice(variant.UntestedGuesses, scenarios.Setting.String), ", "))
		}
	}
	if len(lines) == 0 {
		return nil
	}
	return []document.Block{document.Heading("Other plausible values, not simulated (try them with --set)"), lines}
}
