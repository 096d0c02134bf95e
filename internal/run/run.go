// Package run simulates each variant of a scenario, diagnoses what happened, and
// ranks the variants.
package run

import (
	"cmp"
	"context"

	"github.com/ecssim/ecssim/internal/evaluate"
	"github.com/ecssim/ecssim/internal/findings"
	"github.com/ecssim/ecssim/internal/parallel"
	"github.com/ecssim/ecssim/scenarios"
	"github.com/ecssim/ecssim/sim"
)

// MaxRuns is the limit of [Options.RunCount].
const MaxRuns = 1000

// Options select the runs beyond the given seed, and observe them. The zero value is the command's default.
type Options struct {
	// RunCount is the seeds for each variant; 0 is as many as the budget allows.
	// With 1, advice is not verified and no guess is tested.
	RunCount int
	Stresses []evaluate.Stress

	Progress parallel.Progress
	// Observe is called concurrently, after each minute of the given seed; see [sim.Config.Observe].
	Observe func(variantIndex int, partial *sim.Result)
	// OnFirstSeed receives the result of the given seed alone, if further runs follow. They do not modify it.
	OnFirstSeed func(*Result)
}

// Result is the outcome of simulating a scenario.
type Result struct {
	Scenario *scenarios.Scenario
	Variants []*Variant

	Recommendation evaluate.Recommendation
	Advantage      Criterion  // in which Recommendation.Preferred is better than Recommendation.Other
	NearMisses     []*Variant // failed, but are not significantly worse than the only variant that passed

	IsOverBudget bool         // the scenario was too large to repeat by default
	OmittedPeak  *OmittedPeak // of the first variant; nil if there is none
}

// Variant is the outcome of one variant. Evidence covers every run; the rest describes the given seed.
type Variant struct {
	evaluate.Run
	evaluate.Evidence
	Findings     []findings.Finding // most severe first
	Eligible     bool               // no finding has severity error
	ErrorPeriod  ErrorPeriod
	LatencySpike *LatencySpike // nil if there is none

	ConnectionBudget findings.Budget
}

// Simulate runs every variant of the scenario on the same requests, and then
// gathers the evidence that options and the budget allow.
func Simulate(ctx context.Context, scenario *scenarios.Scenario, options Options) (*Result, error) {
	configs := make([]sim.Config, len(scenario.Variants))
	for i := range configs {
		configs[i] = evaluate.ApplyDefaultSLOs(scenario.Variants[i].Config)
		if options.Observe != nil {
			configs[i].Observe = func(partial *sim.Result) bool {
				options.Observe(i, partial)
				return true
			}
		}
	}
	progress := &phaseProgress{report: options.Progress}
	variants, err := parallel.RunAndReduce(ctx, configs, progress.startPhase(), func(i int, result *sim.Result) *Variant {
		variant := analyzeRun(evaluate.NewRun(&scenario.Variants[i], result))
		variant.Seeds = []evaluate.SeedResult{evaluate.NewSeedResult(&configs[i], result)}
		return variant
	})
	if err != nil {
		return nil, err
	}
	result := &Result{Scenario: scenario, Variants: variants, OmittedPeak: findOmittedPeak(&configs[0])}
	seedCount := cmp.Or(options.RunCount, result.CountAffordableSeeds())
	result.IsOverBudget = options.RunCount == 0 && seedCount == 1
	result.rankVariants()
	if seedCount == 1 && len(options.Stresses) == 0 {
		return result, nil
	}
	if options.OnFirstSeed != nil {
		options.OnFirstSeed(result)
	}
	return result.collectEvidence(ctx, seedCount, options.Stresses, progress)
}

func analyzeRun(run evaluate.Run) *Variant {
	variant := &Variant{Run: run, Findings: findings.RunAllChecks(run.Variant, run.Result),
		ErrorPeriod: findErrorPeriod(&run), LatencySpike: findLatencySpike(&run), ConnectionBudget: findings.ComputeConnectionBudget(&run.Config)}
	variant.Eligible = !findings.HasError(variant.Findings)
	return variant
}

// ListFailed returns the names of the variants that failed on a seed or in a stress trial.
func (r *Result) ListFailed() (names []string) {
	for _, variant := range r.Variants {
		if !variant.AllPassed() {
			names = append(names, variant.Name)
		}
	}
	return names
}
