package tune

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/ecssim/ecssim/scenarios"
)

// Sensitivity is the effect of one key on the cost. It is based on estimates, so it is only a rank.
type Sensitivity struct {
	Path    string
	Effect  Effect   // of its most expensive feasible value
	Failing []string // values with which no candidate is estimated to pass

	score float64 // the relative range of the cost, plus the fraction of values that fail
}

// Effect is the size of a difference in cost.
type Effect string

// The effects.
const (
	Large    Effect = "large"    // over 15%
	Moderate Effect = "moderate" // over 3%, which is about the error of an estimate
	Small    Effect = "small"
)

// derivedKeys are the keys that automatic ranges compute from other keys.
var derivedKeys = []string{"memory", "workers", "pool", "max_tasks", "maximum_percent", "tasks", "metric", "scale_in_cooldown", "1.above", "2.below"}

// maxRefinementsPerValue bounds the search for the cheapest feasible candidate with one value of a key.
const maxRefinementsPerValue = 8

// rankSensitivities returns the sensitivity of each of the winner's keys that varies, highest first.
func (s *search) rankSensitivities(ctx context.Context) (sensitivities []Sensitivity) {
	for _, service := range s.serviceResults {
		sensitivities = append(sensitivities, service.Sensitivities...)
	}
	// A rank needs only the cheapest estimates.
	s = new(*s)
	s.trials = slices.DeleteFunc(slices.Clone(s.trials), func(trial Trial) bool { return trial.SeedIndex != 1 })
	for _, setting := range s.space.getSettings(s.best.index) {
		isDerived := s.Automatic && slices.ContainsFunc(derivedKeys, func(key string) bool { return strings.HasSuffix(setting.Path, "."+key) })
		if isDerived || s.serviceResults != nil {
			continue
		}
		if sensitivity, varies := s.computeSensitivity(ctx, setting); varies {
			sensitivities = append(sensitivities, sensitivity)
		}
	}
	slices.SortStableFunc(sensitivities, func(a, b Sensitivity) int { return cmp.Compare(b.score, a.score) })
	return sensitivities
}

// computeSensitivity finds, for each value of one of the winner's keys, the cheapest
// candidate that is estimated to pass, with every other key free.
func (s *search) computeSensitivity(ctx context.Context, winner scenarios.Setting) (_ Sensitivity, varies bool) {
	var values []string
	costByValue, lastLoads, refinementCounts := map[string]float64{winner.Value: s.best.MonthlyCost}, map[string]float64{}, map[string]int{}
	for _, c := range s.candidates {
		if ctx.Err() != nil {
			return Sensitivity{}, false
		}
		settings := s.space.getSettings(c.index)
		i := slices.IndexFunc(settings, func(setting scenarios.Setting) bool { return setting.Path == winner.Path })
		if i < 0 {
			continue
		}
		value := settings[i].Value
		if !slices.Contains(values, value) {
			values = append(values, value)
		}
		// The search rejected every candidate that is clearly cheaper than the winner.
		if _, ok := costByValue[value]; ok || c.miss != nil || c.BurnRate > s.burnRateLimit || c.MonthlyCost < s.best.MonthlyCost*(1-minSaving) {
			continue
		}
		// After several rejections, only a candidate with a clearly lower load is worth refining.
		if refinementCounts[value] >= maxRefinementsPerValue && c.Load > fallbackLoadRatio*lastLoads[value] {
			continue
		}
		refinementCounts[value]++
		if s.refineCandidates(ctx, s.burnRateLimit, c) != nil {
			return Sensitivity{}, false
		}
		if lastLoads[value] = c.Load; s.getRisk(c).burnRate <= s.burnRateLimit {
			costByValue[value] = c.MonthlyCost
		}
	}

	sensitivity := Sensitivity{Path: winner.Path, Effect: Small}
	if costs := slices.Sorted(maps.Values(costByValue)); s.best.MonthlyCost > 0 {
		sensitivity.score = (costs[len(costs)-1] - costs[0]) / s.best.MonthlyCost
	}
	if sensitivity.score > 0.15 {
		sensitivity.Effect = Large
	} else if sensitivity.score > 0.03 {
		sensitivity.Effect = Moderate
	}
	slices.SortStableFunc(values, func(a, b string) int { // numbers ascend; any other value parses as 0
		left, _ := strconv.ParseFloat(a, 64)
		right, _ := strconv.ParseFloat(b, 64)
		return cmp.Compare(left, right)
	})
	for _, value := range values {
		if _, ok := costByValue[value]; !ok {
			sensitivity.Failing = append(sensitivity.Failing, value)
			sensitivity.score += 1 / float64(len(values))
		}
	}
	return sensitivity, len(values) > 1
}
