package run

import (
	"math"
	"slices"
	"time"

	"github.com/ecssim/ecssim/internal/evaluate"
	"github.com/ecssim/ecssim/internal/findings"
	"github.com/ecssim/ecssim/sim"
)

// Criterion is the respect in which one variant is better than another.
type Criterion int

// The criteria, in order of precedence. Errors precede latency, so that no
// variant wins by failing fast.
const (
	NoCriterion Criterion = iota
	ByVerdict             // it passed, and the other failed
	ByFindings            // it is eligible, and the other is not
	ByErrors
	ByLatency
	ByWarnings // of the static checks
	ByCost
)

// A few seeds give no useful confidence interval, so each test requires a wide margin and
// leaves smaller differences to the compare command.
const (
	errorBurstSize   = 10   // failed requests that one cause, such as a slow query, produces together
	minSampleCount   = 1000 // requests, so that 10 lie above the p99
	meanLatencyRatio = 0.8
	tailLatencyRatio = 0.67
	costRatio        = 0.9
)

func (r *Result) rankVariants() {
	candidates := make([]evaluate.Candidate, len(r.Variants))
	for i, variant := range r.Variants {
		outcomes := variant.SumOutcomes()
		candidates[i] = evaluate.Candidate{Passed: variant.AllPassed(), Eligible: variant.Eligible, StaticWarnings: findings.ListStaticWarnings(variant.Variant),
			Seed: variant.Config.Seed, RequestCount: outcomes.Requests, ErrorRate: outcomes.ErrorRate(), MonthlyCost: variant.MonthlyCost}
		for _, service := range variant.Result.Services {
			candidates[i].P99 = max(candidates[i].P99, service.Latency.P99)
		}
	}
	r.Recommendation = evaluate.Recommend(candidates, func(baseline, index int) evaluate.Outcome {
		return compareVariants(r.Variants[baseline], r.Variants[index])
	})
	preferred := r.Variants[r.Recommendation.Preferred]
	r.Advantage = findAdvantage(preferred, r.Variants[r.Recommendation.Other])
	if r.Recommendation.HasFewerWarnings && (r.Advantage == ByCost || r.Advantage == NoCriterion) {
		r.Advantage = ByWarnings
	}
	if r.Advantage != ByVerdict {
		return
	}
	for _, variant := range r.Variants {
		// A stalled deploy or an overloaded queue is not a matter of chance.
		isNarrowMiss := !slices.ContainsFunc(variant.Verdict.Failures, func(failure evaluate.Failure) bool { return failure.Reason != evaluate.SLOMissed })
		// Neither is a failed stress trial, or a miss on each of several seeds.
		isNarrowMiss = isNarrowMiss && len(variant.ListFailedStresses()) == 0 && (len(variant.Seeds) == 1 || variant.CountPasses().Passed > 0)
		if variant != preferred && isNarrowMiss && compareVariants(variant, preferred).Quality != evaluate.Better {
			r.NearMisses = append(r.NearMisses, variant)
		}
	}
}

func findAdvantage(variant, other *Variant) Criterion {
	outcome := compareVariants(other, variant)
	switch {
	case variant.AllPassed() && !other.AllPassed():
		return ByVerdict
	case variant.AllPassed() && variant.Eligible && !other.Eligible:
		return ByFindings
	case hasFewerErrors(variant, other):
		return ByErrors
	case outcome.Quality == evaluate.Better:
		return ByLatency
	case outcome.Cost == evaluate.Better && !outcome.Mixed:
		return ByCost
	}
	return NoCriterion
}

// compareVariants returns the outcome of variant against baseline.
func compareVariants(baseline, variant *Variant) evaluate.Outcome {
	getOrder := func(isBetter func(a, b *Variant) bool) evaluate.Order {
		switch better, worse := isBetter(variant, baseline), isBetter(baseline, variant); {
		case better == worse:
			return evaluate.Same
		case better:
			return evaluate.Better
		}
		return evaluate.Worse
	}
	outcome := evaluate.Outcome{Quality: getOrder(hasFewerErrors)}
	if outcome.Quality == evaluate.Same {
		outcome.Mixed = isFasterInAnyService(variant, baseline) && isFasterInAnyService(baseline, variant)
		outcome.Quality = getOrder(func(a, b *Variant) bool { return !outcome.Mixed && !hasMoreErrors(a, b) && isFasterInAnyService(a, b) })
	}
	outcome.Cost = getOrder(func(a, b *Variant) bool {
		return a.MonthlyCost < costRatio*b.MonthlyCost && (outcome.Quality != evaluate.Same || !hasMoreErrors(a, b))
	})
	return outcome
}

// countErrors returns the median over the seeds, because one outage can dominate a mean.
func countErrors(variant *Variant) float64 {
	_, median, _ := variant.SummarizeFailedCounts()
	return float64(median)
}

// hasFewerErrors requires under half as many errors, and a gap of 3 standard
// deviations if errors came in independent bursts of errorBurstSize.
func hasFewerErrors(a, b *Variant) bool {
	countA, countB := countErrors(a), countErrors(b)
	return countA < countB/2 && countB-countA > 3*math.Sqrt(errorBurstSize*(countA+countB))
}

// hasMoreErrors tolerates 10% and 5 errors. Beyond that, a cannot win on latency
// or cost even if the excess may be noise.
func hasMoreErrors(a, b *Variant) bool { return countErrors(a) > 1.1*countErrors(b)+5 }

// isFasterInAnyService requires the mean and a tail percentile to agree, because
// a percentile alone jumps when a slow endpoint's share of requests is near it.
func isFasterInAnyService(a, b *Variant) bool {
	isBelow := func(latency, reference time.Duration, ratio float64) bool {
		return float64(latency) < ratio*float64(reference)
	}
	for _, service := range a.Result.Services {
		index := slices.IndexFunc(b.Result.Services, func(other sim.ServiceResult) bool { return other.Name == service.Name })
		if index < 0 {
			continue
		}
		latency, reference := service.Latency, b.Result.Services[index].Latency
		if min(latency.Count, reference.Count) >= minSampleCount && isBelow(latency.Mean, reference.Mean, meanLatencyRatio) &&
			(isBelow(latency.P95, reference.P95, tailLatencyRatio) || isBelow(latency.P99, reference.P99, tailLatencyRatio)) {
			return true
		}
	}
	return false
}
