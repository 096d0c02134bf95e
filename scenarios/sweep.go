package scenarios

import (
	"slices"
	"strings"
)

// expandSweeps returns a variant for each value of each path=a,b,c. It is the first
// of candidates that has the path's table, with that value applied.
func (f *validator) expandSweeps(sweeps []string, candidates []Variant, baseName string) (variants []Variant) {
	at := origin{file: &sourceFile{name: "--sweep"}, layer: settingLayer + 1}
	for _, sweep := range sweeps {
		setting, _ := parseSetting(sweep)
		values := splitValues(setting.Value)
		if slices.Contains(values, "") {
			f.addError(at, truncateText(sweep), "has an empty value; write path=a,b,c, such as min_tasks=4,6,8")
			continue
		}
		if count := len(variants) + len(values); count > maxSweepValues {
			f.addError(at, truncateText(setting.Path), "%d values exceed the limit of %d for all sweeps; search more with ecssim tune", count, maxSweepValues)
			return nil
		}
		for _, value := range values {
			setting.Value = value
			errorCount := f.errorCount
			patch := f.buildSettingPatch(setting, at, candidates[0].tree)
			if f.errorCount > errorCount {
				continue
			}
			v := candidates[max(0, slices.IndexFunc(candidates, func(v Variant) bool { return isApplicable(v.tree, patch) }))]
			name := replaceControlCharacters(strings.TrimSpace(setting.Path) + "=" + value)
			if v.Name != baseName {
				name = v.Name + " " + name
			}
			v.Name, v.tree, v.layer = name, f.applyPatch(v.tree, patch, ""), at.layer
			if !containsVariant(variants, name) && !containsVariant(candidates, name) {
				variants = append(variants, v)
			}
		}
	}
	return variants
}

func containsVariant(variants []Variant, name string) bool {
	return slices.ContainsFunc(variants, func(v Variant) bool { return v.Name == name })
}

// splitValues splits text at each comma that is outside brackets and quotes.
func splitValues(text string) (values []string) {
	start, depth, openQuote := 0, 0, rune(0)
	for i, r := range text {
		switch {
		case r == openQuote:
			openQuote = 0
		case openQuote != 0:
		case r == '"' || r == '\'':
			openQuote = r
		case strings.ContainsRune("([{", r):
			depth++
		case strings.ContainsRune(")]}", r):
			depth--
		case r == ',' && depth == 0:
			values, start = append(values, strings.TrimSpace(text[start:i])), i+1
		}
	}
	return append(values, strings.TrimSpace(text[start:]))
}
