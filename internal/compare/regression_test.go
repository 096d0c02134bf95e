package compare

import (
	"slices"
	"testing"

	"github.com/ecssim/ecssim/internal/evaluate"
	"github.com/ecssim/ecssim/scenarios"
)

// A task serves 10 requests a second, so 3 tasks have enough for 22, and 2 or fewer do not.
const changeScenario = `duration = "6m"
slo.p95 = "3s"
service.app = { tasks = 3, cpu = 1024, workers = 1, threads = 5, pool = 5, start_time = "3m", traffic.rate = 22, endpoint.e.cpu = "100ms" }
`

func loadSide(t *testing.T, settings []string) *scenarios.Scenario {
	scenario, err := scenarios.Parse("test.toml", ".", []byte(changeScenario), scenarios.Options{Set: settings})
	if err != nil {
		t.Fatal(err)
	}
	return scenario
}

func TestRegressions(t *testing.T) {
	t.Parallel()
	addService := func(rate string) []string {
		return []string{"service.added={ tasks = 1, cpu = 1024, workers = 1, traffic.rate = " + rate + ", endpoint.e.cpu = '100ms' }"}
	}
	for name, test := range map[string]struct {
		base, head []string
		stresses   []evaluate.Stress
		expected   []RegressionKind
	}{
		"slower within the SLO":        {base: []string{"tasks=6"}},
		"overloaded":                   {head: []string{"tasks=2"}, expected: []RegressionKind{NewFailure}},
		"overloaded more":              {base: []string{"tasks=2"}, head: []string{"tasks=1"}, expected: []RegressionKind{WorseFailure}},
		"partly repaired":              {base: []string{"tasks=1"}, head: []string{"tasks=2"}},
		"threads past the pool":        {head: []string{"threads=8"}, expected: []RegressionKind{NewFinding}},
		"existing finding":             {base: []string{"threads=8"}, head: []string{"threads=8", "tasks=4"}},
		"invalid task size":            {head: []string{"memory=30720"}, expected: []RegressionKind{NewFinding}},
		"no spare task":                {base: []string{"tasks=6"}, stresses: []evaluate.Stress{evaluate.TaskLoss}, expected: []RegressionKind{NewStressFailure}},
		"no spare task on either side": {stresses: []evaluate.Stress{evaluate.TaskLoss}},
		"added healthy service":        {base: []string{"tasks=2"}, head: append(addService("2"), "service.app.tasks=2")},
		"added overloaded service":     {head: addService("15"), expected: []RegressionKind{NewFailure}},
	} {
		change := &scenarios.Change{Base: loadSide(t, test.base), Head: loadSide(t, test.head)}
		result, err := RunChange(t.Context(), change, Options{RunCount: 4, Stresses: test.stresses})
		if err != nil {
			t.Fatal(err)
		}
		var kinds []RegressionKind
		for _, regression := range result.Change.Regressions {
			kinds = append(kinds, regression.Kind)
		}
		if !slices.Equal(kinds, test.expected) {
			t.Errorf("%s: actual %v, expected %v", name, kinds, test.expected)
		}
	}
}

// The two sides are one marginal configuration on different seeds, so they differ only by chance.
func TestNoiseIsRarelyARegression(t *testing.T) {
	t.Parallel()
	const trialCount, maxRegressionCount = 20, 2 // at a rate of 3%, more occur with probability 2%
	var regressionCount, marginalCount int
	variants := loadSide(t, []string{"slo.p95=0.9s", "duration=1m", "slo.window=1m"}).Variants
	for trial := range uint64(trialCount) {
		var sides [2]*Variant
		for side := range sides {
			variants[0].Config.Seed = 2*trial + uint64(side)
			result, err := runPairedSeeds(t.Context(), slices.Clone(variants), Options{RunCount: DefaultRuns})
			if err != nil {
				t.Fatal(err)
			}
			sides[side] = result.Variants[0]
		}
		var change ChangeResult
		change.compareServices(sides[0], sides[1])
		regressionCount += len(change.Regressions)
		if count := sides[1].CountPasses(); count.Passed > 0 && !count.AllPassed() {
			marginalCount++
		}
	}
	t.Logf("%d regressions, %d marginal", regressionCount, marginalCount)
	if regressionCount > maxRegressionCount || marginalCount < trialCount/2 {
		t.Errorf("of %d trials, %d had a regression and %d were marginal", trialCount, regressionCount, marginalCount)
	}
}
