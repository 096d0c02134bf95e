package tune

import (
	"context"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/ecssim/ecssim/scenarios"
)

// Change is a setting of a candidate, with the baseline's value.
type Change struct {
	scenarios.Setting
	BaselineValue string // as TOML; "" if the baseline lacks the key
}

// listChanges returns the settings without those that repeat the baseline. A setting that
// equals the baseline's value stays if its default follows a changed key, as pool follows threads.
func (p *Plan) listChanges(ctx context.Context, settings []scenarios.Setting) (changes []Change) {
	expected, _ := p.Baseline.WithContext(ctx, settings...)
	// A key is tested in every service at once, so that the loads do not grow with the services.
	repeatedByKey := map[string][]scenarios.Setting{}
	for _, setting := range settings {
		if key := setting.Path[strings.LastIndex(setting.Path, ".")+1:]; p.Baseline.GetValueText(setting.Path) == setting.Value {
			repeatedByKey[key] = append(repeatedByKey[key], setting)
		}
	}
	for _, key := range slices.Sorted(maps.Keys(repeatedByKey)) {
		others := slices.DeleteFunc(slices.Clone(settings), func(setting scenarios.Setting) bool { return slices.Contains(repeatedByKey[key], setting) })
		if actual, err := p.Baseline.WithContext(ctx, others...); err == nil && reflect.DeepEqual(actual.Config, expected.Config) {
			settings = others
		}
	}
	for _, setting := range settings {
		changes = append(changes, Change{setting, p.Baseline.GetValueText(setting.Path)})
	}
	return changes
}

// listDifferences returns the values, given or assumed, in which a candidate differs from the best.
func (p *Plan) listDifferences(ctx context.Context, settings, bestSettings []scenarios.Setting, best *scenarios.Variant) (differences []scenarios.Setting) {
	variant, _ := p.Baseline.WithContext(ctx, settings...)
	for _, setting := range slices.Concat(settings, bestSettings) {
		setting.Path = p.getDisplayPath(setting.Path)
		actual := scenarios.Setting{Path: setting.Path, Value: variant.GetValueText(setting.Path)}
		if actual.Value != "" && actual.Value != best.GetValueText(setting.Path) && !slices.Contains(differences, actual) {
			differences = append(differences, actual)
		}
	}
	return differences
}

// getDisplayPath returns the path of the whole list for a key of an automatic policy's step, since its steps vary together.
func (p *Plan) getDisplayPath(path string) string {
	if policyPath, _, isStep := strings.Cut(path, ".steps."); isStep && p.Automatic {
		return policyPath + ".steps"
	}
	return path
}
