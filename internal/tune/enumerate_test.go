package tune

import (
	"cmp"
	"context"
	"math"
	"path/filepath"
	"slices"
	"testing"

	"github.com/ecssim/ecssim/internal/parallel"
	"github.com/ecssim/ecssim/scenarios"
)

// findOptimumByEnumeration simulates every candidate, and returns the lowest monthly cost of those that pass every trial.
func findOptimumByEnumeration(t testing.TB, p *Plan) float64 {
	type pricedCandidate struct {
		runner *trialRunner
		cost   float64
	}
	candidates, err := parallel.Map(t.Context(), p.space.countCandidates(), func(ctx context.Context, i int) (pricedCandidate, error) {
		c := pricedCandidate{cost: math.Inf(1)}
		if estimate := p.estimateCandidate(ctx, p.space.getSettings(i)); estimate.Skip == nil {
			c.runner, _ = newSession(p).getRunner(ctx, &candidate{estimate: estimate, index: i})
			if result, err := c.runner.runTrial(ctx, Trial{}); err != nil || result.Miss != nil {
				return c, err
			} else {
				c.cost = result.Figures.MonthlyCost
			}
		}
		return c, nil
	})
	if err != nil {
		t.Fatal(err)
	}
	slices.SortFunc(candidates, func(a, b pricedCandidate) int { return cmp.Compare(a.cost, b.cost) })
	for _, c := range candidates {
		if math.IsInf(c.cost, 1) || !slices.ContainsFunc(p.selectTrials(p.listTrials(0, p.Stresses), *c.runner.peaks), func(trial Trial) bool {
			result, _ := c.runner.runTrial(t.Context(), trial)
			return result.Miss != nil
		}) {
			return c.cost
		}
	}
	return math.Inf(1)
}

// BenchmarkAgainstEnumeration takes minutes. It reports how far the winner's monthly cost is above the optimum.
func BenchmarkAgainstEnumeration(b *testing.B) {
	paths, _ := filepath.Glob("testdata/*.toml")
	for _, path := range append(paths, "../../scenarios/tune.toml") {
		b.Run(filepath.Base(path), func(b *testing.B) {
			scenario, err := scenarios.Load(path, scenarios.Options{})
			if err != nil {
				b.Fatal(err)
			}
			var result *Result
			for b.Loop() {
				result = runSearch(b, newTestPlan(b, scenario, defaultOptions))
			}
			plan := *result.Plan
			for _, stress := range result.Dropped {
				plan.Stresses = removeStress(plan.Stresses, stress)
			}
			optimum := findOptimumByEnumeration(b, &plan)
			if !result.HasWinner() || result.Best.MonthlyCost > 1.02*optimum {
				b.Errorf("the best costs %.2f (passed: %v), and the optimum %.2f", result.Best.MonthlyCost, result.HasWinner(), optimum)
			}
			b.ReportMetric(float64(result.CandidateCount), "candidates")
			b.ReportMetric(float64(len(result.Dropped)), "dropped-trials")
			b.ReportMetric(100*(result.Best.MonthlyCost/optimum-1), "%-above-optimum")
			b.ReportMetric(result.Effort, "exact-runs")
		})
	}
}
