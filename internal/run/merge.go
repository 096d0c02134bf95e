package run

// Merge ranks variants that were simulated separately, under the given names. Each
// result has one variant. The results are not modified.
func Merge(names []string, results []*Result) *Result {
	merged := &Result{Scenario: new(*results[0].Scenario), OmittedPeak: results[0].OmittedPeak}
	merged.Scenario.Variants = nil
	for i, result := range results {
		variant := new(*result.Variants[0])
		variant.Variant = new(*variant.Variant)
		variant.Name, variant.Config.Name = names[i], names[i]
		merged.Variants = append(merged.Variants, variant)
		merged.Scenario.Variants = append(merged.Scenario.Variants, *variant.Variant)
		merged.IsOverBudget = merged.IsOverBudget || result.IsOverBudget
	}
	merged.rankVariants()
	return merged
}
