package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/ecssim/ecssim/internal/document"
	"github.com/ecssim/ecssim/internal/findings"
	"github.com/ecssim/ecssim/internal/format"
	"github.com/ecssim/ecssim/scenarios"
)

// findingList lists each finding once, however many variants have it.
type findingList struct {
	variantCount    int
	maxServiceCount int // the most in any variant
	shared          []sharedFinding
}

// sharedFinding has the text of the first variant that has it.
type sharedFinding struct {
	findings.Finding
	variants          []string
	source            string
	hasVaryingMessage bool            // the message is not the same in all variants
	effects           []sharedFinding // the findings that it causes
}

// addVariant adds one variant's findings, which are sorted by severity and impact.
func (f *findingList) addVariant(variant *scenarios.Variant, found []findings.Finding) {
	f.variantCount++
	f.maxServiceCount = max(f.maxServiceCount, len(variant.Config.Services))
	indices := make([]int, len(found)) // in f.shared
	for i, finding := range found {
		if cause := findings.FindCauseIndex(found[:i], finding); cause >= 0 {
			mergeFinding(&f.shared[indices[cause]].effects, finding, variant.Name)
		} else {
			indices[i] = mergeFinding(&f.shared, finding, variant.Name)
		}
	}
	slices.SortStableFunc(f.shared, func(a, b sharedFinding) int {
		return cmp.Compare(a.Severity.GetRank(), b.Severity.GetRank())
	})
}

// mergeFinding adds a variant to the matching finding in list, or appends one, and returns its index.
func mergeFinding(list *[]sharedFinding, finding findings.Finding, variant string) int {
	// One variant can have a code twice, as for two policies of a service.
	i := slices.IndexFunc(*list, func(shared sharedFinding) bool {
		return shared.Code == finding.Code && shared.Service == finding.Service && shared.Severity == finding.Severity && !slices.Contains(shared.variants, variant)
	})
	if i < 0 {
		i, *list = len(*list), append(*list, sharedFinding{Finding: finding, source: variant})
	}
	shared := &(*list)[i]
	shared.variants = append(shared.variants, variant)
	shared.hasVaryingMessage = shared.hasVaryingMessage || formatFindingMessage(shared.Finding) != formatFindingMessage(finding)
	return i
}

// buildTruncatedBlocks limits the list to what fits a terminal or a comment.
func (f findingList) buildTruncatedBlocks() []document.Block {
	const maxCount = 12
	omittedCount := len(f.shared) - maxCount
	if omittedCount <= 1 {
		return []document.Block{f.buildCallouts()}
	}
	f.shared = f.shared[:maxCount]
	return []document.Block{f.buildCallouts(), document.Text(format.Plural(omittedCount, "more finding") + " are in report.html and --json.")}
}

var severityStatuses = map[findings.Severity]document.Status{findings.Error: document.Failure, findings.Warning: document.Warning, findings.Note: document.Info}

// buildCallouts converts the findings to a block. A title is explained once, however many services have it.
func (f findingList) buildCallouts() document.Callouts {
	isExplained := map[string]bool{}
	items := mapSlice(f.shared, func(shared sharedFinding) document.Callout {
		callout := document.Callout{
			Status: severityStatuses[shared.Severity], Label: string(shared.Severity), Title: shared.Title, Code: string(shared.Code), Message: formatFindingMessage(shared.Finding),
			IsRepeated: isExplained[shared.Title] && len(shared.SuggestedSettings) > 0 && shared.Effect == nil,
			Flags:      mapSlice(shared.SuggestedSettings, func(setting scenarios.Setting) string { return scenarios.FormatFlags(setting) }),
			Settings:   mapSlice(shared.SuggestedSettings, scenarios.Setting.String),
		}
		isExplained[shared.Title] = true
		if shared.Service != "" && f.maxServiceCount > 1 {
			callout.Title = shared.Service + ": " + shared.Title
		}
		switch {
		case f.variantCount == 1:
		case len(shared.variants) == f.variantCount:
			callout.Scope = "in every variant"
		default:
			callout.Scope = "in " + format.ShortList(shared.variants)
		}
		if shared.hasVaryingMessage {
			callout.Scope += "; figures from " + shared.source
		}
		for _, consequence := range shared.effects {
			line := cmp.Or(consequence.Summary, consequence.Title)
			if consequence.Service != shared.Service && f.maxServiceCount > 1 {
				line = consequence.Service + ": " + line
			}
			if len(consequence.variants) < len(shared.variants) {
				line += ", in " + format.ShortList(consequence.variants)
			}
			callout.Related = append(callout.Related, line+" ["+string(consequence.Code)+"]")
		}
		return callout
	})
	return document.Callouts{Heading: "Findings", RelatedLabel: "Part of the same fault:", Items: items}
}

// formatFindingMessage returns the diagnosis, the advice, and what simulating the advice showed.
func formatFindingMessage(finding findings.Finding) string {
	switch {
	case finding.Effect != nil:
		return finding.FormatMessage() + " " + formatEffect(finding)
	case finding.IsIneffective:
		return finding.FormatMessage() + " The usual fixes did not help when simulated."
	case len(finding.SuggestedSettings) > 0 && !finding.IsOutsideModel:
		return finding.FormatMessage() + " (Not simulated.)"
	}
	return finding.FormatMessage()
}

func formatEffect(finding findings.Finding) string {
	before, after := finding.Effect.Before, finding.Effect.After
	verdict := "still misses the SLO"
	switch {
	case after.Passed && before.Passed:
		verdict = "still meets the SLO"
	case after.Passed:
		verdict = "meets the SLO"
	case after.FailedCount == 0 && after.MissedMinutes != before.MissedMinutes:
		verdict = fmt.Sprintf("misses the SLO for %d min (was %d)", after.MissedMinutes, before.MissedMinutes)
	}
	if after.Passed && after.PassedSeedCount < max(after.SeedCount, before.SeedCount) {
		verdict += " on this seed"
	}
	if after.FailedCount != before.FailedCount {
		verdict += fmt.Sprintf(", %s (was %s)", format.Plural(after.FailedCount, "failure"), format.Integer(before.FailedCount))
	} else if after.FailedCount > 0 {
		verdict += ", the same failures"
	}
	formatDollars := func(dollars float64) string { return "$" + format.Integer(int64(math.Round(dollars))) }
	cost := formatDollars(after.MonthlyCost) + " a month"
	if previous := formatDollars(before.MonthlyCost); previous != formatDollars(after.MonthlyCost) {
		cost += " (was " + previous + ")"
	} else {
		cost = "the same " + cost
	}
	if slices.ContainsFunc(finding.SuggestedSettings, func(setting scenarios.Setting) bool { return strings.HasPrefix(setting.Path, "database.") }) {
		cost += " for ECS alone"
	}
	text := fmt.Sprintf("Simulated: %s, %s.", verdict, cost)
	if missCount := after.SeedCount - after.PassedSeedCount; after.Passed && missCount > 0 {
		text += fmt.Sprintf(" It misses the SLO on %d of %d seeds.", missCount, after.SeedCount)
	}
	return text
}

type findingJSON struct {
	Code     string            `json:"code"`
	Severity findings.Severity `json:"severity"`
	Service  string            `json:"service"`
	Title    string            `json:"title"`
	Message  string            `json:"message"`
	Set      []string          `json:"set"`
	Effect   *effectJSON       `json:"effect,omitzero"`
	PartOf   string            `json:"part_of,omitzero"`
}

// effectJSON is the outcome of the given seed with a finding's settings applied.
type effectJSON struct {
	FailedRequests int64   `json:"failed_requests"`
	MeetsSLO       bool    `json:"meets_slo"`
	MonthlyUSD     float64 `json:"monthly_usd"`
	Runs           struct {
		Count  int `json:"count"`
		Passed int `json:"passed"`
	} `json:"runs"`
}

// newFindingJSON ends the message with the flags, so that it is self-contained.
func newFindingJSON(finding findings.Finding) findingJSON {
	output := findingJSON{Code: string(finding.Code), Severity: finding.Severity, Service: finding.Service, Title: finding.Title, Message: formatFindingMessage(finding),
		Set: mapSlice(finding.SuggestedSettings, scenarios.Setting.String), PartOf: string(finding.CauseCode)}
	if len(finding.SuggestedSettings) > 0 {
		output.Message += " Try: " + scenarios.FormatFlags(finding.SuggestedSettings...)
	}
	if finding.Effect != nil {
		after := finding.Effect.After
		output.Effect = &effectJSON{FailedRequests: after.FailedCount, MeetsSLO: after.Passed, MonthlyUSD: after.MonthlyCost}
		output.Effect.Runs.Count, output.Effect.Runs.Passed = after.SeedCount, after.PassedSeedCount
	}
	return output
}
