package report

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/ecssim/ecssim/internal/document"
	"github.com/ecssim/ecssim/internal/evaluate"
	"github.com/ecssim/ecssim/internal/findings"
	"github.com/ecssim/ecssim/internal/format"
	"github.com/ecssim/ecssim/internal/tune"
)

func (t *Tune) buildSummary() document.Summary {
	summary := document.Summary{Status: document.Failure, Headline: "No candidate meets the SLO."}
	addLine := func(template string, args ...any) {
		summary.Lines = append(summary.Lines, fmt.Sprintf(template, args...))
	}
	switch {
	case t.HasWinner():
		summary = t.buildWinnerSummary()
	case t.Stopped != nil:
		summary = document.Summary{Status: document.Warning, Headline: "No candidate had been confirmed when the search stopped."}
	case t.Best == nil && len(t.Skipped) > 0:
		summary.Headline = "No candidate can be run."
		summary.Lines = []string{describeSkip(t.Skipped[0]), "Correct the key at fault, or give it other values in [tune]."}
	case t.Best != nil && t.Best.MeetsSLO:
		summary.Headline = "No candidate meets the SLO on every seed and without an error finding."
	}
	if t.Best != nil && t.Best.Miss != nil {
		addLine("The closest costs %s a month and %s", format.Dollars(t.Best.MonthlyCost), t.describeMiss(t.Best.Miss))
	}
	if miss := t.Current.Miss; miss != nil {
		addLine("Today is the variant %s. It %s", t.Baseline.Name, t.describeMiss(miss))
	} else {
		addLine("Today is the variant %s. It meets the SLO as written.", t.Baseline.Name)
	}
	if t.isMonthExtrapolated() {
		addLine("The month is extrapolated from a run of %s: that run once a day, and the rest of the day at the cost of its cheapest minute. Simulate a whole day for a firmer figure.",
			format.Duration(t.Baseline.Config.Duration))
	}
	for i, slo := range t.SLOs {
		if slo.Assumed {
			addLine("Assumed, since it has no [slo]: %s", t.describeServiceSLO(i))
		}
	}
	if errors.Is(t.Stopped, context.DeadlineExceeded) {
		addLine("The budget ran out, so a longer search may find better.")
	} else if t.Stopped != nil {
		addLine("The search was interrupted, so this is the best so far.")
	}
	return summary
}

func (t *Tune) isMonthExtrapolated() bool { return t.Baseline.Config.Duration < 24*time.Hour }

func (t *Tune) describeServiceSLO(service int) string {
	return fmt.Sprintf("%s must keep %s.", t.Baseline.Config.Services[service].Name, describeSLO(&t.SLOs[service].SLO))
}

func (t *Tune) buildWinnerSummary() document.Summary {
	subject := "The cheapest configuration that passes"
	if t.Stopped != nil {
		subject = "The cheapest so far that passes"
	}
	cost, baselineCost := t.Best.MonthlyCost, t.Current.MonthlyCost
	summary := document.Summary{Status: document.Success,
		Headline: fmt.Sprintf("%s costs %s a month: %s.", subject, format.Dollars(cost), formatCostChange(cost, baselineCost))}
	if len(t.Changes) == 0 && t.Stopped != nil {
		summary.Headline = fmt.Sprintf("Today's configuration passes, at %s a month. Nothing cheaper had been confirmed when the search stopped.", format.Dollars(cost))
	} else if len(t.Changes) == 0 {
		summary.Headline = fmt.Sprintf("Keep today's configuration, at %s a month: nothing cheaper passed.", format.Dollars(cost))
	}
	if cost > baselineCost || len(t.Dropped) > 0 {
		summary.Status = document.Warning
	}

	var survived []string
	for _, stress := range t.Stresses {
		if !slices.Contains(t.Dropped, stress) {
			survived = append(survived, t.describeStress(stress))
		}
	}
	var failures []string
	for _, stress := range t.Dropped {
		line := fmt.Sprintf("No candidate survived %s on every seed, so it was not required.", stress)
		if i := slices.IndexFunc(t.StressOutcomes, func(outcome tune.StressOutcome) bool { return outcome.Stress == stress && outcome.Miss != nil }); i >= 0 {
			line = fmt.Sprintf("No candidate survived %s, so it was not required. This one %s", stress, t.describeMiss(t.StressOutcomes[i].Miss))
		}
		failures = append(failures, line)
	}
	for _, outcome := range t.StressOutcomes {
		switch {
		case slices.Contains(t.Stresses, outcome.Stress):
		case outcome.Miss != nil:
			failures = append(failures, fmt.Sprintf("It %s Add %s to --stress to require it.", t.describeMiss(outcome.Miss), outcome.Stress))
		default:
			survived = append(survived, t.describeStress(outcome.Stress))
		}
	}
	line := fmt.Sprintf("It met the SLO on %d seeds", 1+len(t.ListUnseenSeeds()))
	if len(survived) > 0 {
		line += ", and survived " + format.List(survived)
	}
	summary.Lines = append([]string{line + "."}, failures...)
	if line := describeSensitivity("it", &t.Evidence); line != "" {
		summary.Lines = slices.Insert(summary.Lines, 1, line)
	}
	if miss := t.NarrowMiss; miss != nil {
		summary.Status = document.Warning
		summary.Lines = append(summary.Lines, "Its margin is small: on a further seed it "+t.describeMiss(miss))
	}
	if t.ResilienceCost > 0 {
		summary.Lines = append(summary.Lines, fmt.Sprintf("Surviving the stress trials costs %s a month of that; --stress none finds the cheapest without them.", format.Dollars(t.ResilienceCost)))
	} else if len(t.Stresses) > len(t.Dropped) && t.Stopped == nil {
		summary.Lines = append(summary.Lines, "Surviving the stress trials costs nothing extra.")
	}
	summary.Lines = append(summary.Lines, t.describeRisks()...)
	return summary
}

func formatCostChange(cost, baselineCost float64) string {
	switch {
	case format.Dollars(cost) == format.Dollars(baselineCost):
		return "the same as today"
	case baselineCost == 0:
		return "today costs " + format.Dollars(baselineCost)
	case cost < baselineCost:
		return fmt.Sprintf("%s (%s) less than today", format.Dollars(baselineCost-cost), format.Percent(1-cost/baselineCost))
	}
	return fmt.Sprintf("%s (%s) more than today", format.Dollars(cost-baselineCost), format.Percent(cost/baselineCost-1))
}

// describeMiss returns a predicate that describes the failed trial.
func (t *Tune) describeMiss(miss *tune.Miss) string {
	if miss.Finding != "" {
		return fmt.Sprintf("has the error %s; see ecssim run.", miss.Finding)
	}
	trial := "as written"
	if miss.Stress != "" {
		trial = "with " + t.describeStress(miss.Stress)
	} else if miss.SeedIndex > 0 {
		trial = fmt.Sprint("on seed ", evaluate.ComputeSeed(t.Baseline.Config.Seed, miss.SeedIndex))
	}
	if isFinalStateFailure(miss.Failure) {
		return fmt.Sprintf("fails %s: %s.", trial, describeFailure(&t.Baseline, miss.Failure))
	}
	text, cause := fmt.Sprintf("misses the SLO %s, at %s", trial, findings.FormatRunTime(&t.Baseline, miss.At)), miss.Bottleneck
	if cause.IsLoadIndependent {
		return fmt.Sprintf("%s, in %s. %s.", text, cause.Service, describeOtherCause(cause))
	}
	return fmt.Sprintf("%s. The bottleneck is %s in %s: %s.", text, cause.Resource, cause.Service, cause.Reason)
}

func (t *Tune) describeStress(stress evaluate.Stress) string {
	return map[evaluate.Stress]string{
		evaluate.TaskLoss: "the loss of a third of its tasks",
		evaluate.Deploy:   "a deploy at the peak",
		evaluate.Headroom: format.Percent(t.Headroom) + " more traffic",
		evaluate.Spike:    fmt.Sprintf("a %vx spike for %s", evaluate.SpikeFactor, format.Duration(evaluate.SpikeDuration)),
	}[stress]
}

// describeRisks lists the untested limits that the winner relies on.
func (t *Tune) describeRisks() (lines []string) {
	var databaseKeys []string
	if !t.Baseline.IsGiven("database.vcpus") && !t.Baseline.IsGiven("database.instance_class") {
		databaseKeys = append(databaseKeys, "database.vcpus")
	}
	if len(t.Baseline.Observed) > 0 {
		databaseKeys = append(databaseKeys, "observed.database_cpu_percent")
	}
	for _, risk := range t.ListRisks() {
		if risk.IsDatabaseUntested {
			lines = append(lines, fmt.Sprintf("A task of %s can now run %d queries at once, up from %d. That assumes a database without limit: testing it needs %s.",
				risk.Service, risk.QueryCount, risk.BaselineQueryCount, strings.Join(databaseKeys, " and ")))
		}
		if risk.IsMemoryUntested {
			lines = append(lines, fmt.Sprintf("Nothing shows that the workers of %s fit its memory: give memory_per_worker to test it.", risk.Service))
		}
	}
	return lines
}
