package report

import (
	"fmt"

	"github.com/ecssim/ecssim/internal/check"
	"github.com/ecssim/ecssim/internal/document"
	"github.com/ecssim/ecssim/internal/findings"
	"github.com/ecssim/ecssim/internal/format"
	"github.com/ecssim/ecssim/policy"
	"github.com/ecssim/ecssim/scenarios"
)

// Check is the report of ecssim check.
type Check struct {
	*check.Result
	Command string // the command line that reproduces it
}

// Page returns the findings, the connection budget and a description of each policy.
func (c Check) Page(outputFormat document.Format) document.Page {
	page := document.Page{Title: "ecssim check " + c.Scenario.Path}
	var found findingList
	for _, variant := range c.Variants {
		found.addVariant(variant.Variant, variant.Findings)
	}
	page.Add(c.buildSummary(), found.buildCallouts())
	page.Add(buildBudgetBlocks(c.Variants, func(variant check.Variant) (string, findings.Budget) { return variant.Name, variant.ConnectionBudget })...)
	page.Add(buildPolicyBlocks(c.Scenario.Variants)...)
	page.Add(buildInputSummary(c.Scenario.Variants)...)
	if outputFormat != document.Terminal {
		page.Add(document.Code(format.SanitizeLine(c.Command)))
	}
	return page
}

func (c Check) buildSummary() document.Summary {
	errors, warnings := c.ErrorCount, c.WarningCount
	if errors+warnings == 0 {
		return document.Summary{Status: document.Success, Headline: "The static checks found no problem.", Lines: []string{"ecssim run shows what happens under traffic."}}
	}
	summary := document.Summary{Status: document.Warning, Headline: fmt.Sprintf("The static checks found no error, but %s.", format.Plural(warnings, "warning"))}
	if errors > 0 {
		summary = document.Summary{Status: document.Failure, Headline: fmt.Sprintf("The static checks found %s and %s.", format.Plural(errors, "error"), format.Plural(warnings, "warning"))}
		if valid := filterSlice(c.Variants, func(variant check.Variant) bool { return !variant.HasError }); len(valid) > 0 {
			summary.Lines = []string{fmt.Sprintf("There is no error in %s.", format.ShortList(mapSlice(valid, func(variant check.Variant) string { return variant.Name })))}
		}
	}
	return summary
}

// buildPolicyBlocks describes each policy once, with the services that use it.
func buildPolicyBlocks(variants []scenarios.Variant) []document.Block {
	type describedPolicy struct{ name, description string }
	var servicesByPolicy nameGroups[describedPolicy]
	for _, variant := range variants {
		for _, service := range variant.Config.Services {
			for _, scalingPolicy := range service.Policies {
				servicesByPolicy.addName(describedPolicy{scalingPolicy.Name, describePolicy(scalingPolicy)}, service.Name)
			}
		}
	}
	if len(servicesByPolicy) == 0 {
		return nil
	}
	return []document.Block{document.Heading("Policies"), document.List(mapSlice(servicesByPolicy, func(group nameGroup[describedPolicy]) string {
		return fmt.Sprintf("%s (%s): %s", group.value.name, format.ShortList(group.names), group.value.description)
	}))}
}

// describePolicy describes the policy, and the lag of its metric.
func describePolicy(scalingPolicy policy.Policy) string {
	if metric, ok := scalingPolicy.GetMetric(); ok && scalingPolicy.Predictive == nil {
		return fmt.Sprintf("%s It sees each %s of data %s after that ends.", scalingPolicy.Describe(), format.Duration(metric.Resolution), format.Duration(max(0, metric.Lag-metric.Resolution)))
	}
	return scalingPolicy.Describe()
}

// JSON returns the document of check --json.
func (c Check) JSON() any {
	type policyJSON struct {
		Service     string `json:"service"`
		Name        string `json:"name"`
		Description string `json:"description"`
	}
	type checkedJSON struct {
		Name        string        `json:"name"`
		Findings    []findingJSON `json:"findings"`
		Connections budgetJSON    `json:"connections"`
		Policies    []policyJSON  `json:"policies"`
		inputsJSON
	}
	return struct {
		Schema   int           `json:"schema"`
		Variants []checkedJSON `json:"variants"`
	}{Schema, mapSlice(c.Variants, func(variant check.Variant) checkedJSON {
		output := checkedJSON{variant.Name, mapSlice(variant.Findings, newFindingJSON), newBudgetJSON(variant.ConnectionBudget), nil, newInputsJSON(variant.Variant)}
		for _, service := range variant.Config.Services {
			for _, scalingPolicy := range service.Policies {
				output.Policies = append(output.Policies, policyJSON{service.Name, scalingPolicy.Name, describePolicy(scalingPolicy)})
			}
		}
		return output
	})}
}
