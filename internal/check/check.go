// Package check runs the static checks on each variant of a scenario.
package check

import (
	"github.com/ecssim/ecssim/internal/findings"
	"github.com/ecssim/ecssim/scenarios"
)

// Result is the outcome of the static checks.
type Result struct {
	Scenario *scenarios.Scenario
	Variants []Variant

	// A finding that several variants share counts once, and one that is the effect of another does not count.
	ErrorCount, WarningCount int
}

// Variant is the outcome of one variant.
type Variant struct {
	*scenarios.Variant
	Findings []findings.Finding // most severe first
	HasError bool

	ConnectionBudget findings.Budget
}

// Analyze checks every variant of the scenario, without simulating.
func Analyze(scenario *scenarios.Scenario) *Result {
	type findingKey struct {
		code, service string
		severity      findings.Severity
	}
	result := &Result{Scenario: scenario}
	maxCounts, totals := map[findingKey]int{}, map[findings.Severity]int{}
	for i := range scenario.Variants {
		found := findings.RunAllChecks(&scenario.Variants[i], nil)
		result.Variants = append(result.Variants, Variant{&scenario.Variants[i], found, findings.HasError(found), findings.ComputeConnectionBudget(&scenario.Variants[i].Config)})
		counts := map[findingKey]int{} // a code can occur twice, as for two policies of a service
		for j, finding := range found {
			if findings.FindCauseIndex(found[:j], finding) >= 0 {
				continue
			}
			key := findingKey{string(finding.Code), finding.Service, finding.Severity}
			if counts[key]++; counts[key] > maxCounts[key] {
				maxCounts[key]++
				totals[key.severity]++
			}
		}
	}
	result.ErrorCount, result.WarningCount = totals[findings.Error], totals[findings.Warning]
	return result
}
