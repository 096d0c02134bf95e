package findings

import (
	"slices"

	"github.com/ecssim/ecssim/scenarios"
)

// ListStaticWarnings returns "SERVICE CODE" for each warning of the static checks.
func ListStaticWarnings(variant *scenarios.Variant) (warnings []string) {
	for _, finding := range RunStaticChecks(variant) {
		if finding.Severity == Warning {
			warnings = append(warnings, finding.Service+" "+string(finding.Code))
		}
	}
	return warnings
}

// HasError reports whether any finding has severity Error, which makes a variant
// ineligible for recommendation.
func HasError(found []Finding) bool {
	return slices.ContainsFunc(found, func(finding Finding) bool { return finding.Severity == Error })
}
