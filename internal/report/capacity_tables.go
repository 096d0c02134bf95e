package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/ecssim/ecssim/internal/capacity"
	"github.com/ecssim/ecssim/internal/document"
	"github.com/ecssim/ecssim/internal/evaluate"
	"github.com/ecssim/ecssim/internal/format"
)

// omitSingleVariant removes a table's first column if there is one variant.
func (c Capacity) omitSingleVariant(table document.Table) document.Table {
	if len(c.Variants) == 1 {
		return table.WithoutColumn(0)
	}
	return table
}

// formatRange formats a value of the lowest and the highest threshold, or one value if they are equal.
func formatRange(variant *capacity.Variant, formatValue func(capacity.Search) string) string {
	lowest, highest := variant.GetRange()
	return strings.Join(slices.Compact([]string{formatValue(lowest), formatValue(highest)}), " to ")
}

func formatPassingLoad(search capacity.Search) string {
	if search.NeverFails() {
		return "over " + formatMultiple(search.PassingLoad)
	}
	return formatMultiple(search.PassingLoad)
}

func (c Capacity) formatMonthsLeft(variant *capacity.Variant) string {
	return formatRange(variant, func(search capacity.Search) string {
		months := format.Number(math.Round(10*search.ComputeMonthsLeft(c.Growth)) / 10)
		if search.NeverFails() {
			return "over " + months
		}
		return months
	})
}

// formatBottleneckCell is "-" where load is not the cause of a miss, or nothing missed.
func formatBottleneckCell(threshold capacity.Threshold) string {
	if threshold.Bottleneck.IsLoadIndependent {
		return "-"
	}
	return cmp.Or(string(threshold.Bottleneck.Resource), "-")
}

func (c Capacity) buildThresholdTable() document.Table {
	table := document.Table{Header: []string{"Variant", "Bottleneck", "Met at 1x", "Meets SLO up to", "A month"}, LabelColumns: 2}
	if c.Growth > 0 {
		table.Header = append(table.Header, "Months at "+format.Percent(c.Growth))
	}
	for _, variant := range c.Variants {
		count := variant.CountPasses()
		row := []string{variant.Name, formatBottleneckCell(variant.GetLowest().Threshold), fmt.Sprintf("%d of %d", count.Passed, count.Total),
			formatRange(variant, formatPassingLoad), format.Dollars(variant.MonthlyCost)}
		if c.Growth > 0 {
			row = append(row, c.formatMonthsLeft(variant))
		}
		table.AddRow(row...)
	}
	return c.omitSingleVariant(table)
}

func getStressTrials(variant *capacity.Variant) stressTrials {
	return stressTrials{variant.Variant, variant.Stresses}
}

// buildStressSummary has one row for each variant. It returns nothing if no trial ran.
func (c Capacity) buildStressSummary() []document.Block {
	if len(c.Highest.Stresses) == 0 {
		return nil
	}
	table := document.Table{Header: append([]string{"Variant"}, mapSlice(c.Highest.Stresses, func(trial evaluate.StressResult) string { return string(trial.Stress) })...)}
	table.LabelColumns = len(table.Header)
	for _, variant := range c.Variants {
		table.AddRow(append([]string{variant.Name}, mapSlice(variant.Stresses, func(trial evaluate.StressResult) string {
			if trial.Passed() {
				return "met"
			}
			return "missed"
		})...)...)
	}
	return []document.Block{document.Heading("The SLO in stress trials"), c.omitSingleVariant(table)}
}

// buildBudgetSummary has one row for each variant. It returns nothing if no service uses the database.
func (c Capacity) buildBudgetSummary() []document.Block {
	table := document.Table{Header: []string{"Variant", "At maximum", "In a deploy", "Limit", "Spare"}, LabelColumns: 1}
	for _, variant := range c.Variants {
		budget, limit, spare := variant.ConnectionBudget, "not given", "-"
		if budget.Limit > 0 {
			limit, spare = format.Integer(budget.Limit), format.Integer(budget.Limit-budget.InDeploy)
			if budget.InDeploy > budget.Limit {
				spare = format.Integer(budget.InDeploy-budget.Limit) + " too few"
			}
		}
		if len(budget.Services) > 0 {
			table.AddRow(variant.Name, format.Integer(budget.AtMax), format.Integer(budget.InDeploy), limit, spare)
		}
	}
	if len(table.Rows) == 0 {
		return nil
	}
	return []document.Block{document.Heading("Connection budget"), c.omitSingleVariant(table)}
}

func (c Capacity) buildTaskTable() document.Table {
	table := document.Table{Header: []string{"Variant", "Service", "Bottleneck", "One task", "Peak traffic", "Tasks at peak"}, LabelColumns: 3}
	for _, variant := range c.Variants {
		name := variant.Name
		for _, service := range variant.Services {
			rate, needed := format.Number(service.Task.PassingLoad), "-"
			if service.Task.NeverFails() {
				rate = "over " + rate
			}
			if !service.Task.AlwaysFails() {
				needed = format.Number(math.Ceil(service.PeakRate / service.Task.PassingLoad))
			}
			table.AddRow(name, service.Name, formatBottleneckCell(service.Task), rate, format.Number(service.PeakRate), needed)
			name = ""
		}
	}
	return c.omitSingleVariant(table)
}

func (c Capacity) buildCurveDetails(variant *capacity.Variant, service *capacity.Service) document.Details {
	table := document.Table{Header: []string{"Requests/s", "p50", "p95", "p99", "Failed", "CPU", "Met SLO"}}
	for _, trial := range service.Task.Trials {
		latency := formatLatencyCells(trial.Latency)
		table.AddRow(format.Number(trial.Load), latency[0], latency[1], latency[2], format.Percent(trial.ErrorRate), formatUtilization(trial.CPU), formatYesNo(trial.Verdict.Passed()))
	}
	return document.Details{Summary: "One task of " + service.Name + c.formatVariantSuffix(variant), Blocks: []document.Block{table}}
}

// buildTrialDetails lists the runs of every seed. One that was stopped early has no figures.
func (c Capacity) buildTrialDetails(variant *capacity.Variant) document.Details {
	table := document.Table{Header: []string{"Seed", "Traffic", "Result", "Service", "Most tasks", "Failed", "p95", "p99"}, LabelColumns: 4}
	for _, search := range variant.Searches {
		seed := fmt.Sprint(search.Seed)
		for _, trial := range search.Trials {
			outcome, latency := "met the SLO", formatLatencyCells(trial.Latency)
			if !trial.Verdict.Passed() {
				outcome = describeFailure(variant.Variant, trial.Verdict.Failures[0])
			}
			figures := []string{format.Integer(trial.MaxTaskCount), format.Percent(trial.ErrorRate), latency[1], latency[2]}
			if !trial.IsComplete {
				outcome, figures = outcome+"; stopped there", []string{"-", "-", "-", "-"}
			}
			table.AddRow(append([]string{seed, formatMultiple(trial.Load), outcome, trial.Service}, figures...)...)
			seed = ""
		}
	}
	return document.Details{Summary: "The whole scenario" + c.formatVariantSuffix(variant), Blocks: []document.Block{table}}
}

// formatVariantSuffix names a variant, if there is more than one.
func (c Capacity) formatVariantSuffix(variant *capacity.Variant) string {
	if len(c.Variants) == 1 {
		return ""
	}
	return ", in " + variant.Name
}
