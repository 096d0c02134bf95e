package tune

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/ecssim/ecssim/scenarios"
)

// conditionPath matches the keys that define the test rather than the service under test.
var conditionPath = regexp.MustCompile(`^(seed|duration|start|slo|event|service\.("[^"]*"|[^.]*)\.(traffic|slo))(\.|$)`)

// FormatVariant returns the best candidate as a TOML variant to paste into file, which is the
// scenario without flags. A variant overrides the base, so it also repeats the overrides of a
// baseline that is another variant, and those of --set that change the service.
func (r *Result) FormatVariant(file *scenarios.Scenario) string {
	findVariant := func(name string) int {
		return slices.IndexFunc(file.Variants, func(variant scenarios.Variant) bool { return variant.Name == name })
	}
	name := "tuned"
	for n := 2; findVariant(name) >= 0; n++ {
		name = fmt.Sprint("tuned-", n)
	}
	base, baseline := &file.Variants[0], &file.Variants[max(0, findVariant(r.Baseline.Name))]
	fromFlags := slices.DeleteFunc(listOverrides(baseline, &r.Baseline), func(s scenarios.Setting) bool { return conditionPath.MatchString(s.Path) })
	settings := slices.Concat(listOverrides(base, baseline), fromFlags)
	for _, change := range r.Changes {
		if path := r.getDisplayPath(change.Path); path != change.Path {
			change.Setting = scenarios.Setting{Path: path, Value: r.BestVariant.GetValueText(path)}
		}
		settings = append(settings, change.Setting)
	}
	settings = slices.Compact(settings)
	// boot_time holds at the cpu that the same variant gives, whereas the search rescaled it.
	for _, service := range r.BestVariant.Config.Services {
		bootTime := scenarios.Set(service.BootTime, "service", service.Name, "boot_time")
		for i := range settings {
			if settings[i].Path == bootTime.Path && settings[i].Value != "" {
				settings[i] = bootTime
			}
		}
	}
	var document scenarios.Document
	document.Variant(name, settings...)
	return strings.TrimSpace(document.String())
}

// listOverrides returns the settings that turn from into to: those that unset a key, then the others.
func listOverrides(from, to *scenarios.Variant) []scenarios.Setting {
	var unset, set []scenarios.Setting
	for _, d := range to.ListDifferences(from) {
		if d.IsGiven {
			set = append(set, scenarios.Setting{Path: d.Path, Value: d.After})
		} else if d.WasGiven {
			unset = append(unset, scenarios.Setting{Path: d.Path})
		}
	}
	return append(unset, set...)
}
