package evaluate

import (
	"cmp"
	"slices"
	"testing"
)

func TestRecommend(t *testing.T) {
	newCandidate := func(passed, eligible bool, errorRate, cost float64) Candidate {
		return Candidate{Passed: passed, Eligible: eligible, ErrorRate: errorRate, MonthlyCost: cost}
	}
	healthy := newCandidate(true, true, 0, 10)
	for name, test := range map[string]struct {
		candidates []Candidate
		expected   Recommendation
	}{
		"cheaper at equal quality": {[]Candidate{healthy, newCandidate(true, true, 0, 5)},
			Recommendation{Kind: Winner, Best: []int{1}, Recommendable: true}},
		"cheaper but failing": {[]Candidate{healthy, newCandidate(false, true, 0, 5)},
			Recommendation{Kind: Winner, Best: []int{0}, Recommendable: true}},
		"cheaper with an error finding": {[]Candidate{healthy, newCandidate(true, false, 0, 5)},
			Recommendation{Kind: Winner, Best: []int{0}, Recommendable: true}},
		"cheaper with more errors": {[]Candidate{healthy, newCandidate(true, true, 0.1, 5), newCandidate(true, true, 0.1, 20)},
			Recommendation{Kind: TradeOff, Best: []int{1, 0}, Recommendable: true}},
		"passing but ineligible": {[]Candidate{newCandidate(false, true, 0, 5), newCandidate(true, false, 0, 10)},
			Recommendation{Kind: Winner, Best: []int{1}}},
		"all failing": {[]Candidate{newCandidate(false, true, 0.2, 5), newCandidate(false, true, 0.1, 10), newCandidate(false, false, 0.1, 20)},
			Recommendation{Kind: Winner, Best: []int{1}}},
		"cheaper with a static warning": {[]Candidate{healthy, {Passed: true, Eligible: true, MonthlyCost: 5, StaticWarnings: []string{"no-scale-in"}}},
			Recommendation{Kind: Winner, Best: []int{0}, Recommendable: true}},
		"different traffic": {[]Candidate{healthy, {RequestCount: 1000}}, Recommendation{Kind: Unranked}},
		"different seeds":   {[]Candidate{healthy, {Seed: 2}}, Recommendation{Kind: Unranked}},
	} {
		getOrder := func(baseline, value float64) Order {
			return []Order{Better, Same, Worse}[1+cmp.Compare(value, baseline)]
		}
		actual := Recommend(test.candidates, func(baseline, index int) Outcome {
			before, after := test.candidates[baseline], test.candidates[index]
			return Outcome{Quality: getOrder(before.ErrorRate, after.ErrorRate), Cost: getOrder(before.MonthlyCost, after.MonthlyCost)}
		})
		if actual.Kind != test.expected.Kind || !slices.Equal(actual.Best, test.expected.Best) || actual.Recommendable != test.expected.Recommendable {
			t.Errorf("%s: actual %+v, expected %+v", name, actual, test.expected)
		}
	}
}
