package evaluate

import (
	"cmp"
	"math"
	"slices"
	"time"
)

// Order says how one variant compares with another. The values appear in JSON.
type Order string

// The orders.
const (
	Better Order = "better"
	Worse  Order = "worse"
	Same   Order = "same"

	// Inconclusive is for one metric whose difference may or may not be negligible. An [Outcome] counts it as Same.
	Inconclusive Order = "inconclusive"
)

// Outcome compares a variant with a baseline, counting only significant
// differences. The caller's statistical test decides what is significant.
type Outcome struct {
	Quality Order // of service: errors decide, and where they are the same, latency
	Mixed   bool  // one service improves and another degrades, so Quality is Same
	Cost    Order // by the month
}

// isTradeOff reports whether the variant is better in one respect and worse in another.
func (o Outcome) isTradeOff() bool {
	return o.Mixed || o.Quality != Same && o.Cost != Same && o.Quality != o.Cost
}

func (o Outcome) isImprovement() bool {
	return !o.isTradeOff() && (o.Quality == Better || o.Cost == Better)
}

// Candidate is what [Recommend] needs to know of a variant.
type Candidate struct {
	Passed   bool // on every seed and stress trial that ran
	Eligible bool // it has no finding of severity error

	StaticWarnings []string // identifies each warning of the static checks

	Seed         uint64
	RequestCount int64 // on Seed

	// These order candidates that the comparison does not separate.
	ErrorRate   float64
	P99         time.Duration
	MonthlyCost float64
}

// IsRecommendable reports whether the candidate may be recommended for deployment.
func (c Candidate) IsRecommendable() bool { return c.Passed && c.Eligible }

// HasFewerWarnings reports whether c's static warnings are a proper subset of other's.
func (c Candidate) HasFewerWarnings(other Candidate) bool {
	hasExtra := func(a, b []string) bool {
		return slices.ContainsFunc(a, func(warning string) bool { return !slices.Contains(b, warning) })
	}
	return hasExtra(other.StaticWarnings, c.StaticWarnings) && !hasExtra(c.StaticWarnings, other.StaticWarnings)
}

// getTier returns 0 for a recommendable candidate, 1 for another that passed, and 2 for one that failed.
func (c Candidate) getTier() int {
	return slices.Index([]bool{c.IsRecommendable(), c.Passed, true}, true)
}

// Kind classifies a recommendation. The values appear in JSON.
type Kind string

// The kinds.
const (
	Winner   Kind = "winner"   // one candidate is undominated
	Tie      Kind = "tie"      // the undominated candidates do not differ significantly
	TradeOff Kind = "trade"    // among the undominated candidates, better service costs more
	Unranked Kind = "unranked" // the candidates received different traffic
)

// Recommendation is the result of ranking candidates. Its integers are indices into them.
type Recommendation struct {
	Kind Kind
	Best []int // the undominated candidates: by cost for a TradeOff, else in the given order

	Passed        bool // Best passed; otherwise no candidate did, and Best came closest
	Recommendable bool // Best passed and are eligible

	// For a Winner among several, Preferred is the winner and Other the runner-up.
	// For a TradeOff, Preferred serves better and Other is cheaper.
	Preferred, Other int

	HasFewerWarnings bool // Preferred passed, and lacks a static warning that Other has
}

// Recommend ranks one or more candidates. Only those in the best tier compete:
// recommendable, else passing, else all. One beats another if it is better in
// quality or cost and worse in neither. If none passed, cost only
// separates candidates with identical results.
// compare returns the outcome of the candidate at index against that at baseline.
func Recommend(candidates []Candidate, compare func(baseline, index int) Outcome) Recommendation {
	if !haveSameTraffic(candidates) {
		return Recommendation{Kind: Unranked}
	}
	ranking := ranking{candidates, compare}
	indices := make([]int, len(candidates))
	for i := range indices {
		indices[i] = i
	}
	best := ranking.selectBest(indices)
	recommendation := Recommendation{Kind: Tie, Best: best,
		Passed: candidates[best[0]].Passed, Recommendable: candidates[best[0]].IsRecommendable()}
	if len(best) == 1 {
		recommendation.Kind, recommendation.Preferred = Winner, best[0]
		if others := slices.Delete(indices, best[0], best[0]+1); len(others) > 0 {
			recommendation.Other = slices.MinFunc(ranking.selectBest(others), ranking.compareQuality)
			recommendation.HasFewerWarnings = recommendation.Passed && candidates[best[0]].HasFewerWarnings(candidates[recommendation.Other])
		}
		return recommendation
	}

	byCost := slices.SortedStableFunc(slices.Values(best), func(a, b int) int {
		return cmp.Compare(candidates[a].MonthlyCost, candidates[b].MonthlyCost)
	})
	for i, cheaper := range byCost {
		tradeOffs := slices.DeleteFunc(slices.Clone(byCost[i+1:]), func(index int) bool { return !ranking.getOutcome(cheaper, index).isTradeOff() })
		if len(tradeOffs) > 0 {
			recommendation.Kind, recommendation.Best = TradeOff, byCost
			recommendation.Preferred, recommendation.Other = slices.MinFunc(tradeOffs, ranking.compareQuality), cheaper
			break
		}
	}
	return recommendation
}

// haveSameTraffic reports whether the candidates share a seed, and their request
// counts are within 6 standard deviations of a Poisson count. A renamed service
// draws other arrivals, so the counts need not be equal.
func haveSameTraffic(candidates []Candidate) bool {
	lowest, highest := math.Inf(1), 0.0
	for _, candidate := range candidates {
		if candidate.Seed != candidates[0].Seed {
			return false
		}
		lowest, highest = min(lowest, float64(candidate.RequestCount)), max(highest, float64(candidate.RequestCount))
	}
	return highest-lowest <= 6*math.Sqrt(highest)
}

type ranking struct {
	candidates []Candidate
	compare    func(baseline, index int) Outcome
}

func (r ranking) getOutcome(baseline, index int) Outcome {
	outcome := r.compare(baseline, index)
	if before, after := r.candidates[baseline], r.candidates[index]; after.Passed && outcome.Quality == Same && !outcome.Mixed {
		// A static warning is a risk that this traffic did not expose, so it precedes cost.
		if after.HasFewerWarnings(before) {
			return Outcome{Quality: Better, Cost: Same}
		} else if before.HasFewerWarnings(after) {
			return Outcome{Quality: Worse, Cost: Same}
		}
	}
	if !r.candidates[index].Passed && r.compareQuality(baseline, index) != 0 {
		outcome.Cost = Same
	}
	return outcome
}

// selectBest returns the undominated candidates of the best tier among indices.
func (r ranking) selectBest(indices []int) []int {
	bestTier := math.MaxInt
	for _, index := range indices {
		bestTier = min(bestTier, r.candidates[index].getTier())
	}
	topTier := slices.DeleteFunc(slices.Clone(indices), func(index int) bool { return r.candidates[index].getTier() != bestTier })
	undominated := slices.DeleteFunc(slices.Clone(topTier), func(index int) bool {
		return slices.ContainsFunc(topTier, func(other int) bool { return other != index && r.getOutcome(index, other).isImprovement() })
	})
	if len(undominated) == 0 { // significance is not transitive, so the relation can have a cycle
		return topTier
	}
	return undominated
}

func (r ranking) compareQuality(a, b int) int {
	return cmp.Or(cmp.Compare(r.candidates[a].ErrorRate, r.candidates[b].ErrorRate), cmp.Compare(r.candidates[a].P99, r.candidates[b].P99))
}
