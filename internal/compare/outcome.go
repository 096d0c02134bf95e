package compare

import (
	"math"
	"slices"
	"time"

	"github.com/ecssim/ecssim/internal/evaluate"
	"github.com/ecssim/ecssim/internal/findings"
)

// Outcome summarizes a variant against a baseline, by its noticeable differences.
type Outcome struct {
	evaluate.Outcome
	QualityDifference Difference // the one that decided Quality, unless that is Same
	CostDifference    Difference // of MonthlyCost

	// OpenDifference is set if Quality is Same only because the runs cannot tell. It is the
	// inconclusive difference, of those that may be noticeable, whose means are furthest apart.
	OpenDifference *Difference
}

// UndecidedPair is a pair of variants whose quality the runs could not compare.
type UndecidedPair struct {
	Baseline, Variant *Variant
	Difference
}

// qualityMetrics decide quality, in order of precedence.
var qualityMetrics = []Metric{ErrorRate, MinutesOutside, P99, P95, P50}

func findOpenDifference(differences []Difference) (open *Difference) {
	getRelativeChange := func(difference *Difference) float64 {
		return math.Abs(difference.Value-difference.Baseline) / max(difference.Value, difference.Baseline)
	}
	for i := range differences {
		difference := &differences[i]
		if difference.Verdict == evaluate.Inconclusive && slices.Contains(qualityMetrics, difference.Metric) && difference.isNoticeable(difference.getLargestChange()) &&
			(open == nil || getRelativeChange(difference) > getRelativeChange(open)) {
			open = difference
		}
	}
	return open
}

// summarizeDifferences decides quality by the first metric that differs: errors,
// then minutes outside the SLO, then latency.
func summarizeDifferences(differences []Difference) Outcome {
	outcome := Outcome{Quality: evaluate.Same, Cost: evaluate.Same, CostDifference: differences[MonthlyCost]}
	if outcome.CostDifference.canDecideRanking() {
		outcome.Cost = outcome.CostDifference.Verdict
	}
	for _, metric := range qualityMetrics {
		for _, difference := range differences {
			if difference.Metric != metric || !difference.canDecideRanking() {
				continue
			}
			if outcome.Quality != evaluate.Same && outcome.Quality != difference.Verdict {
				outcome.Quality, outcome.Mixed, outcome.QualityDifference = evaluate.Same, true, Difference{}
				return outcome
			}
			outcome.Quality, outcome.QualityDifference = difference.Verdict, difference
			if difference.Service == "" {
				break // the whole scenario is listed first, and takes precedence over its services
			}
		}
		if outcome.Quality != evaluate.Same {
			return outcome
		}
	}
	outcome.OpenDifference = findOpenDifference(differences)
	return outcome
}

func (r *Result) rankVariants(test pairedTest) {
	getOutcome := func(baseline, index int) Outcome {
		return summarizeDifferences(test.compareSamples(r.Variants[baseline].samples, r.Variants[index].samples))
	}
	candidates := make([]evaluate.Candidate, len(r.Variants))
	for i, variant := range r.Variants {
		candidates[i] = evaluate.Candidate{Passed: variant.AllPassed(), Eligible: variant.Eligible, StaticWarnings: findings.ListStaticWarnings(variant.Variant),
			Seed: variant.Config.Seed, RequestCount: variant.FirstRun.SumOutcomes().Requests,
			ErrorRate: variant.Means[ErrorRate], P99: time.Duration(variant.Means[P99] * float64(time.Millisecond)), MonthlyCost: variant.Means[MonthlyCost]}
	}
	r.Recommendation = evaluate.Recommend(candidates, func(baseline, index int) evaluate.Outcome { return getOutcome(baseline, index).Outcome })
	r.Advantage = getOutcome(r.Recommendation.Other, r.Recommendation.Preferred)
	for _, index := range r.Recommendation.Best {
		variant := r.Variants[index]
		if r.Recommendation.Recommendable && r.RobustChoice == nil && variant.Robustness == Robust {
			r.RobustChoice = variant
		}
		if first := r.Recommendation.Best[0]; index != first && r.UndecidedPair == nil {
			r.setUndecidedPair(first, index, getOutcome(first, index))
		}
	}
	// A win by cost presumes equal quality. One by the verdict or by eligibility does not.
	if winner, other := r.Recommendation.Preferred, r.Recommendation.Other; r.Recommendation.Kind == evaluate.Winner &&
		candidates[winner].Passed == candidates[other].Passed && candidates[winner].IsRecommendable() == candidates[other].IsRecommendable() {
		r.setUndecidedPair(other, winner, r.Advantage)
	}
}

func (r *Result) setUndecidedPair(baseline, index int, outcome Outcome) {
	if outcome.OpenDifference != nil {
		r.UndecidedPair = &UndecidedPair{r.Variants[baseline], r.Variants[index], *outcome.OpenDifference}
	}
}
