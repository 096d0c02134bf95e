package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/ecssim/ecssim/internal/document"
	"github.com/ecssim/ecssim/internal/evaluate"
	"github.com/ecssim/ecssim/internal/findings"
	"github.com/ecssim/ecssim/internal/format"
	"github.com/ecssim/ecssim/internal/run"
	"github.com/ecssim/ecssim/scenarios"
	"github.com/ecssim/ecssim/sim"
)

// maxSummaryLines keeps the findings on a terminal's first screen.
const maxSummaryLines = 4

const unrankedMessage = "The variants get different traffic, so they are not ranked."

func (r Run) buildSummary() document.Summary {
	passed := filterSlice(r.Variants, func(variant *run.Variant) bool { return variant.AllPassed() })
	slo := "the default SLO"
	if slices.ContainsFunc(r.Variants, func(variant *run.Variant) bool { return hasOwnSLO(variant.SLOs) }) {
		slo = "the SLO"
	}
	first := r.Variants[0]
	metSLO := slo // what a passing variant met
	// On the live page, variants can have different seed counts.
	if len(first.Seeds) > 1 && !slices.ContainsFunc(r.Variants, func(variant *run.Variant) bool { return len(variant.Seeds) != len(first.Seeds) }) {
		metSLO += fmt.Sprintf(" on all %d seeds", len(first.Seeds))
	}
	if len(first.Stresses) > 0 {
		metSLO += " and under stress"
		if len(first.Seeds) == 1 {
			metSLO = slo + " as given and under stress"
		}
	}
	allPassed, nonePassed := fmt.Sprintf("All %d variants met %s", len(r.Variants), metSLO), fmt.Sprintf("None of the %d variants met %s", len(r.Variants), metSLO)
	switch len(r.Variants) {
	case 1:
		allPassed, nonePassed = "The scenario met "+metSLO, "The scenario missed "+slo
		if count := first.CountPasses(); count.AllPassed() {
			nonePassed = "The scenario met " + slo + ", but " + describeFailedStresses(&first.Evidence)
		} else if count.Total > 1 {
			nonePassed += " " + formatSeedCount(&first.Evidence)
		}
	case 2:
		allPassed, nonePassed = "Both variants met "+metSLO, "Neither variant met "+metSLO
	}

	summary := document.Summary{Status: document.Warning}
	switch ineligible := filterSlice(passed, func(variant *run.Variant) bool { return !variant.Eligible }); {
	case len(passed) == 0:
		summary.Status, summary.Headline = document.Failure, nonePassed+"."
	case len(passed) < len(r.Variants):
		summary.Headline = fmt.Sprintf("%d of %d variants met %s: %s.", len(passed), len(r.Variants), metSLO, format.ShortList(listRunNames(passed)))
	case len(ineligible) > 0:
		summary.Headline = allPassed + ", but " + r.formatSubject(ineligible) + " an error finding."
	default:
		summary.Status, summary.Headline = document.Success, allPassed+"."
	}
	summary.Lines = r.describeOutcomes()
	if len(r.Variants) > 1 {
		summary.Lines = append(summary.Lines, r.describeRecommendation())
	}
	if r.IsOverBudget {
		summary.Lines = append(summary.Lines, "The scenario is too large to repeat by default, so it ran on one seed, and no advice or assumption was simulated. --runs 3 adds those.")
	}
	if peak := r.OmittedPeak; peak != nil {
		summary.Lines = append(summary.Lines, fmt.Sprintf("The run ends before the peak of %s's traffic file (%s a second, against %s). For all of it add %s; to resize it, set %s.",
			peak.Service, format.Number(peak.PeakRate), format.Number(peak.SimulatedRate),
			scenarios.FormatFlags(scenarios.Set(peak.FileDuration, "duration")), scenarios.Path("service", peak.Service, "traffic", "scale")))
	}
	return summary
}

// formatSubject returns the variants as the subject of "to have", with the verb.
func (r Run) formatSubject(variants []*run.Variant) string {
	switch {
	case len(r.Variants) == 1:
		return "it has"
	case len(variants) == len(r.Variants):
		return "each has"
	case len(variants) == 1:
		return variants[0].Name + " has"
	}
	return format.ShortList(listRunNames(variants)) + " have"
}

func (r Run) listBestNames() []string {
	return mapSlice(r.Recommendation.Best, func(index int) string { return r.Variants[index].Name })
}

var advantagePhrases = map[run.Criterion]string{
	run.ByErrors:   "has far fewer errors than",
	run.ByLatency:  "is clearly faster than",
	run.ByWarnings: "has fewer warnings from the static checks than",
	run.ByCost:     "costs over 10% less a month than",
}

func (r Run) describeRecommendation() string {
	recommendation, bestNames := r.Recommendation, r.listBestNames()
	preferred, other := r.Variants[recommendation.Preferred], r.Variants[recommendation.Other]
	verb := "The closest is"
	if recommendation.Recommendable {
		verb = "Choose"
	} else if recommendation.Passed {
		verb = "The best, once its errors are fixed, is"
	}
	seeds, basis, risks := "one seed", "on this seed it", ""
	if count := len(preferred.Seeds); count > 1 {
		seeds, basis = "these seeds", "it"
	}
	if recommendation.Passed {
		risks = describeRisks(bestNames, mapSlice(recommendation.Best, func(index int) []findings.Finding { return r.Variants[index].Findings }))
	}
	switch {
	case recommendation.Kind == evaluate.Unranked:
		return unrankedMessage
	case recommendation.Kind == evaluate.Tie && len(bestNames) == len(r.Variants):
		return fmt.Sprintf("%s cannot separate %s; ecssim compare may.%s", capitalizeSentence(seeds), format.ShortList(bestNames), risks)
	case recommendation.Kind == evaluate.Tie:
		return fmt.Sprintf("%s %s; ecssim compare may separate them.%s", verb, format.Alternatives(bestNames), risks)
	case recommendation.Kind == evaluate.TradeOff && r.Advantage == run.NoCriterion:
		return fmt.Sprintf("%s and %s are each faster in a different service.", other.Name, preferred.Name)
	case recommendation.Kind == evaluate.TradeOff:
		return fmt.Sprintf("It is a trade-off: %s %s %s, and costs %s a month against %s.%s", preferred.Name, advantagePhrases[r.Advantage], other.Name,
			format.Dollars(preferred.MonthlyCost), format.Dollars(other.MonthlyCost), risks)
	case len(r.NearMisses) > 0:
		return fmt.Sprintf("Only %s met the SLO, but %s came close enough for that to be chance; ecssim compare runs more seeds.%s",
			preferred.Name, format.ShortList(listRunNames(r.NearMisses)), risks)
	}
	reason := advantagePhrases[r.Advantage] + " " + other.Name
	switch r.Advantage {
	case run.ByVerdict:
		reason = "is the only one that met the SLO"
	case run.ByFindings:
		reason = "is the only one that met the SLO with no error finding"
	case run.NoCriterion:
		reason = "is the only one that no other beats"
	}
	return fmt.Sprintf("%s %s: %s %s.%s", verb, preferred.Name, basis, reason, risks)
}

func capitalizeSentence(text string) string { return strings.ToUpper(text[:1]) + text[1:] }

// describeOutcomes returns a line for each distinct outcome.
func (r Run) describeOutcomes() (lines []string) {
	if len(r.Variants) == 1 {
		return []string{capitalizeSentence(r.describeEvidence(r.Variants[0]))}
	}
	var outcomes nameGroups[string]
	for _, variant := range r.Variants {
		outcomes.addName(r.describeEvidence(variant), variant.Name)
	}
	for i, outcome := range outcomes {
		if i == maxSummaryLines && len(outcomes) > i+1 {
			return append(lines, "The table has the other variants.")
		}
		lines = append(lines, fmt.Sprintf("%s: %s", format.ShortList(outcome.names), outcome.value))
	}
	return lines
}

// describeEvidence returns sentences on all the runs of a variant, the first in lower case.
func (r Run) describeEvidence(variant *run.Variant) string {
	text := describeOutcome(variant)
	onSeed := fmt.Sprintf("on seed %d, %s", variant.Config.Seed, text)
	switch failures := formatFailureRange(&variant.Evidence); {
	case len(variant.Seeds) == 1 || failures == "" && variant.CountPasses().AllPassed():
	case len(r.Variants) > 1:
		text = describeSeeds(&variant.Evidence) + ". " + capitalizeSentence(onSeed)
	case failures != "": // the headline has the seed count
		text = fmt.Sprintf("%s. The %d seeds had %s", onSeed, len(variant.Seeds), failures)
	default:
		text = onSeed
	}
	text = strings.TrimSpace(text + ". " + describeSensitivity("it", &variant.Evidence))
	if failed := describeFailedStresses(&variant.Evidence); failed != "" {
		text += " It " + failed + "."
	}
	return text
}

// describeOutcome says what failed on the given seed, and when.
func describeOutcome(variant *run.Variant) string {
	total, unit := variant.SumOutcomes(), getUnit(variant.Config.Services...)
	text, conjunction := "no "+unit+" failed", ", but "
	if errorCount := total.Errors.Total(); total.Requests == 0 {
		text = "no " + unit + " arrived"
	} else if errorCount > 0 {
		period := fmt.Sprintf("from %s to %s", findings.FormatRunTime(variant.Variant, variant.ErrorPeriod.From), findings.FormatRunTime(variant.Variant, variant.ErrorPeriod.To))
		if !variant.ErrorPeriod.HasAllErrors {
			period = "mostly " + period
		}
		text, conjunction = fmt.Sprintf("%s failed%s, %s: %s", format.Plural(errorCount, unit), describeErrorRate(variant), period, describeErrorCauses(total.Errors)), "; "
	}
	var details []string
	if latency := describeLatency(variant); latency != "" && total.ErrorRate() <= 0.01 { // above 1% of errors, latency is secondary
		details = append(details, latency)
	}
	if index := slices.IndexFunc(variant.Verdict.Failures, isFinalStateFailure); index >= 0 {
		details = append(details, describeFailure(variant.Variant, variant.Verdict.Failures[index]))
	}
	if len(details) == 0 {
		return text
	}
	return text + conjunction + strings.Join(details, ", and ")
}

// describeErrorRate names the services that had errors, with their error rate. A
// long run dilutes that rate, so it adds the worst window's if that is much higher.
func describeErrorRate(variant *run.Variant) string {
	var names []string
	var outcomes sim.Outcomes
	var worstRate float64
	var window string
	for i, service := range variant.Result.Services {
		if service.Errors.Total() > 0 {
			names = append(names, service.Name)
			outcomes.Add(service.Outcomes)
		}
		if service.SLO.ErrorRate > worstRate {
			worstRate, window = service.SLO.ErrorRate, formatWindow(&variant.SLOs[i].SLO)
		}
	}
	rate := format.Percent(outcomes.ErrorRate())
	if worstRate > 1.5*outcomes.ErrorRate() && !variant.Verdict.Passed() {
		rate += "; " + format.Percent(worstRate) + " in the worst " + window
	}
	if len(variant.SLOs) == 1 {
		return " (" + rate + ")"
	}
	if len(names) > 2 {
		names = []string{format.Plural(len(names), "service")}
	}
	return fmt.Sprintf(" in %s (%s)", format.List(names), rate)
}

// describeErrorCauses counts the two most frequent causes.
func describeErrorCauses(errors sim.Errors) string {
	var parts []string
	for errors.Total() > 0 && len(parts) < 2 {
		cause := slices.Index(errors[:], slices.Max(errors[:]))
		label := causeLabels[cause]
		if errors[cause] == 1 {
			label = strings.TrimSuffix(label, "s")
		} else if len(parts) == 0 && errors[cause] == errors.Total() {
			return "all " + label
		}
		parts, errors[cause] = append(parts, format.Integer(errors[cause])+" "+label), 0
	}
	if otherCount := errors.Total(); otherCount > 0 {
		parts = append(parts, format.Plural(otherCount, "other"))
	}
	return strings.Join(parts, ", ")
}

var causeLabels = [len(sim.Errors{})]string{
	sim.PoolTimeout:        "pool timeouts",
	sim.GatewayTimeout:     "gateway timeouts",
	sim.Rejected:           "rejected by a full backlog",
	sim.NoTask:             "with no task in service",
	sim.TaskLost:           "lost with a task",
	sim.PoolerTimeout:      "pooler timeouts",
	sim.TooManyConnections: "refused by the database",
	sim.RequestTimeout:     "request timeouts",
	sim.DependencyTimeout:  "dependency timeouts",
}

// describeLatency reports the first missed latency objective, else any latency spike, else "".
func describeLatency(variant *run.Variant) string {
	formatScope := func(service int) string {
		if len(variant.SLOs) == 1 {
			return ""
		}
		return " in " + variant.Config.Services[service].Name
	}
	for i, slo := range variant.SLOs {
		label := "SLO"
		if slo.Assumed {
			label = "default SLO"
		}
		for _, objective := range evaluate.ListWorstObjectives(&slo.SLO, variant.Result.Services[i].SLO) {
			if objective.IsMissed() {
				return fmt.Sprintf("%s%s reached %s (%s %s)", objective.Name, formatScope(i), format.Duration(objective.Actual), label, format.Duration(objective.Limit))
			}
		}
	}
	if spike := variant.LatencySpike; spike != nil {
		return fmt.Sprintf("p95%s reached %s at %s", formatScope(spike.Service), format.Duration(spike.P95), findings.FormatRunTime(variant.Variant, spike.At))
	}
	return ""
}
