package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/ecssim/ecssim/internal/compare"
	"github.com/ecssim/ecssim/internal/document"
	"github.com/ecssim/ecssim/internal/findings"
	"github.com/ecssim/ecssim/internal/format"
)

// buildChangeSummary says whether the head is worse than the base, and what the comparison could not cover.
func (c Comparison) buildChangeSummary() document.Summary {
	change := c.Change
	summary := document.Summary{Status: document.Warning, Headline: "Passed: this change makes nothing significantly worse."}
	switch {
	case change.Base == nil && len(change.Regressions) > 0:
		summary.Status, summary.Headline = document.Failure, "Failed: there is no base to compare with, and the head does not pass by itself."
	case change.Base == nil:
		summary.Headline = "Passed: there is no base to compare with, and the head passes by itself."
	case len(change.Regressions) > 0:
		summary.Status, summary.Headline = document.Failure, "Failed: this change makes things worse."
	case len(change.HiddenPaths) > 0:
		summary.Headline = "Passed, but the scenario hides part of this change."
	case c.getHead().AllPassed() && len(change.NewWarnings) == 0:
		summary.Status = document.Success
	}
	addLine := func(template string, args ...any) {
		summary.Lines = append(summary.Lines, fmt.Sprintf(template, args...))
	}
	summary.Lines = slices.Concat(mapSlice(change.Regressions, c.describeRegression), mapSlice(change.Tolerated, c.describeTolerated))
	if len(change.HiddenPaths) > 0 {
		addLine("Not tested: %s overrides %s, which this change edits. Remove the override to test the change.", change.Head.Path, format.ShortList(change.HiddenPaths))
	}
	for _, finding := range change.NewWarnings {
		addLine("%s", describeNewFinding("New warning", finding))
	}
	if c.hasEqualSides() {
		addLine("The base and the head have the same settings.")
	}
	if len(change.PlaceholderServices) > 0 {
		addLine("The traffic of %s is the importer's placeholder. Give the real traffic in %s.", format.ShortList(change.PlaceholderServices), change.Head.Path)
	}
	if change.BaseError != nil {
		reason, _, _ := strings.Cut(change.BaseError.Error(), "\n")
		addLine("The scenario does not load on top of the base: %s", reason)
	}
	if change.RenamedFrom != "" {
		addLine("%s is compared with %s, which it replaces.", change.RenamedTo, change.RenamedFrom)
	}
	if len(change.AddedServices) > 0 {
		addLine("Added: %s.", format.ShortList(change.AddedServices))
	}
	if len(change.RemovedServices) > 0 {
		addLine("Removed: %s.", format.ShortList(change.RemovedServices))
	}
	if head := c.getHead(); head.CountPasses().AllPassed() {
		addLine("With this change, every service meets its SLO on all %d seeds.", len(c.Seeds))
	}
	if cost := c.getHead().Outcome.CostDifference; cost.IsDecided() {
		addLine("ECS costs %s a month, against %s before.", format.Dollars(cost.Value), format.Dollars(cost.Baseline))
	}
	return summary
}

func (c Comparison) getHead() *compare.Variant { return c.Variants[len(c.Variants)-1] }

// hasEqualSides reports whether the comparison is of a change that leaves every given value as it was.
func (c Comparison) hasEqualSides() bool {
	return c.Change != nil && c.Change.Base != nil && slices.Equal(c.Variants[0].Given, c.getHead().Given)
}

func (c Comparison) describeRegression(regression compare.Regression) string {
	if regression.Kind == compare.NewFinding {
		return describeNewFinding("New finding", regression.Finding)
	}
	text := c.describeFailureCounts(regression.ServiceChange)
	if regression.Kind == compare.NewStressFailure {
		text = fmt.Sprintf("In the stress trial %s, %s", regression.Stress, text)
	}
	if regression.Difference != nil {
		text += " The change " + describeDifference(*regression.Difference) + "."
	}
	return text
}

func (c Comparison) describeTolerated(service compare.ServiceChange) string {
	text := c.describeFailureCounts(service)
	switch {
	case service.HeadFailures == 0:
		return fmt.Sprintf("Repaired: %s missed its SLO on %d of %d seeds, and now meets it.", service.Service, service.BaseFailures, len(c.Seeds))
	case service.HeadFailures > service.BaseFailures:
		return text + " That may be chance; more runs would tell."
	}
	return text + " It is not significantly worse."
}

func (c Comparison) describeFailureCounts(service compare.ServiceChange) string {
	text := fmt.Sprintf("%s misses its SLO on %d of %d seeds", service.Service, service.HeadFailures, len(c.Seeds))
	if service.IsNew {
		return text + "."
	}
	return fmt.Sprintf("%s, against %d before.", text, service.BaseFailures)
}

func describeNewFinding(label string, finding findings.Finding) string {
	if finding.Service != "" {
		label += " in " + finding.Service
	}
	return strings.TrimSpace(fmt.Sprintf("%s: %s [%s]. %s", label, finding.Title, finding.Code, finding.Advice))
}

type gateJSON struct {
	HasBase     bool             `json:"has_base"`
	Regressions []regressionJSON `json:"regressions"`
	HiddenPaths []string         `json:"hidden"`
}

type regressionJSON struct {
	Kind    compare.RegressionKind `json:"kind"`
	Service string                 `json:"service"`
	Stress  string                 `json:"stress,omitzero"`
	Code    string                 `json:"code,omitzero"`
	Message string                 `json:"message"`
}

func (c Comparison) newGateJSON() *gateJSON {
	if c.Change == nil {
		return nil
	}
	return &gateJSON{HasBase: c.Change.Base != nil, HiddenPaths: c.Change.HiddenPaths,
		Regressions: mapSlice(c.Change.Regressions, func(regression compare.Regression) regressionJSON {
			return regressionJSON{regression.Kind, regression.Service, string(regression.Stress), string(regression.Finding.Code), c.describeRegression(regression)}
		})}
}
