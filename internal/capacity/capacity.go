// Package capacity is a simulated load test. It multiplies a scenario's traffic
// until a run fails, identifies the bottleneck, runs the stress trials, and measures
// the request rate that one task of each service sustains.
package capacity

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/ecssim/ecssim/internal/evaluate"
	"github.com/ecssim/ecssim/internal/findings"
	"github.com/ecssim/ecssim/internal/parallel"
	"github.com/ecssim/ecssim/scenarios"
	"github.com/ecssim/ecssim/sim"
)

const (
	// MaxRuns limits Options.RunCount.
	MaxRuns = 100

	// searchBudgetFactor is the budget of the further seeds' searches, in units of evaluate.RepeatBudget.
	searchBudgetFactor = 2

	// typicalRunCount is the length of a search, for progress reports.
	typicalRunCount = 24

	// safeMultiple is the lowest threshold that counts as headroom: inputs are rarely accurate to within 20%.
	safeMultiple = 1.2
)

// Options configure [Find].
type Options struct {
	RunCount int // seeds for each variant; 0 is as many as the budgets allow
	Stresses []evaluate.Stress
	Progress parallel.Progress

	// CountsFailedRequests runs every seed at the given traffic to its end. Otherwise a
	// seed after the given one stops at its first SLO miss, and its FailedCount is partial.
	CountsFailedRequests bool
}

// Result is the outcome of [Find]. Variants are ranked by their lowest threshold.
type Result struct {
	Variants    []*Variant
	Highest     *Variant   // the first with the highest threshold
	Best        []*Variant // those whose threshold the search cannot distinguish from Highest's
	HasHeadroom bool       // every variant's threshold is at least safeMultiple
}

// Variant is the capacity of one variant.
type Variant struct {
	evaluate.Run      // at the given traffic, on the given seed
	evaluate.Evidence // at the given traffic

	Searches         []Search // the given seed first; a subset of Evidence.Seeds
	Services         []Service
	ConnectionBudget findings.Budget

	givenTrials []Trial // indexed as Evidence.Seeds
}

// Search is the threshold of one seed, in multiples of the scenario's traffic.
type Search struct {
	Seed uint64
	Threshold
	RequestCount int64 // see [evaluate.CountSimulatedRequests]; includes the run at the given traffic
}

// Service is the capacity of one task of a service.
type Service struct {
	Name     string
	SLO      evaluate.SLO
	PeakRate float64   // requests a second, in the scenario as given
	Task     Threshold // in requests a second
}

// Find measures each variant's capacity. The loads that it tries depend only on
// earlier results, so the result is the same on any number of cores.
func Find(ctx context.Context, variants []scenarios.Variant, options Options) (*Result, error) {
	result := &Result{}
	for i := range variants {
		variant := &Variant{ConnectionBudget: findings.ComputeConnectionBudget(&variants[i].Config)}
		variant.Variant = &variants[i]
		result.Variants = append(result.Variants, variant)
	}
	// Progress reserves the most seeds possible, since their count is known only after the first.
	meter := &parallel.Meter{Progress: options.Progress, Total: len(variants) * cmp.Or(options.RunCount, evaluate.MaxDefaultSeeds) * typicalRunCount}
	if err := result.runForEachVariant(ctx, func(ctx context.Context, variant *Variant) error { return variant.runGivenSeed(ctx) }); err != nil {
		return nil, err
	}

	// The given traffic runs on the same seeds as in ecssim run, so that the two gates agree.
	var runRequestCount, searchRequestCount int64
	for _, variant := range result.Variants {
		runRequestCount += variant.givenTrials[0].requestCount
	}
	seedCount := cmp.Or(options.RunCount, evaluate.CountAffordableSeeds(runRequestCount))
	if err := result.runForEachVariant(ctx, func(ctx context.Context, variant *Variant) error {
		return variant.collectEvidence(ctx, seedCount, options, meter)
	}); err != nil {
		return nil, err
	}

	for _, variant := range result.Variants {
		searchRequestCount += variant.Searches[0].RequestCount
	}
	searchCount := cmp.Or(options.RunCount, min(seedCount, evaluate.CountAffordableSeeds(searchRequestCount/searchBudgetFactor)))
	if err := result.runForEachVariant(ctx, func(ctx context.Context, variant *Variant) error {
		return variant.searchFurtherSeeds(ctx, searchCount-1, meter)
	}); err != nil {
		return nil, err
	}
	result.rankVariants()
	return result, nil
}

func (r *Result) runForEachVariant(ctx context.Context, job func(context.Context, *Variant) error) error {
	return parallel.ForEach(ctx, len(r.Variants), func(ctx context.Context, i int) error {
		name := r.Variants[i].Name
		if err := job(ctx, r.Variants[i]); err != nil {
			return fmt.Errorf("variant %q: %w", name, err)
		}
		return nil
	})
}

// runGivenSeed runs the given traffic to its end, since the report shows its cost, and each service's latency curve.
func (v *Variant) runGivenSeed(ctx context.Context) error {
	config, variant := v.buildSeedConfig(0), v.Variant
	jobs := []func(context.Context) error{func(ctx context.Context) (err error) {
		if v.Run, err = evaluate.SimulateVariant(ctx, variant); err == nil {
			v.Seeds, v.givenTrials = []evaluate.SeedResult{evaluate.NewSeedResult(&config, v.Result)}, []Trial{newTrial(1, &config, v.Result)}
		}
		return err
	}}
	slos := evaluate.ListSLOs(&variant.Config)
	for i, peakRate := range summarizeRates(&config, slices.Max) {
		v.Services = append(v.Services, Service{Name: config.Services[i].Name, SLO: slos[i], PeakRate: peakRate})
		jobs = append(jobs, func(ctx context.Context) (err error) {
			v.Services[i].Task, err = findTaskThreshold(ctx, config, i)
			return err
		})
	}
	return parallel.RunJobs(ctx, jobs...)
}

// collectEvidence searches the given seed, and runs the stress trials and the given traffic on the other seeds.
func (v *Variant) collectEvidence(ctx context.Context, seedCount int, options Options, meter *parallel.Meter) error {
	v.Seeds, v.givenTrials = append(v.Seeds, make([]evaluate.SeedResult, seedCount-1)...), append(v.givenTrials, make([]Trial, seedCount-1)...)
	v.Searches, v.Stresses = make([]Search, 1), make([]evaluate.StressResult, len(options.Stresses))
	jobs := []func(context.Context) error{func(ctx context.Context) (err error) {
		v.Searches[0], err = v.searchSeed(ctx, 0, meter)
		return err
	}}
	for i, stress := range options.Stresses {
		jobs = append(jobs, func(ctx context.Context) (err error) {
			config := v.buildSeedConfig(0)
			config.Observe = (*sim.Result).MeetsSLO
			v.Stresses[i], err = evaluate.RunStress(ctx, config, v.Result, stress, evaluate.DefaultHeadroom)
			return err
		})
	}
	for i := 1; i < seedCount; i++ {
		jobs = append(jobs, func(ctx context.Context) error {
			config := v.buildSeedConfig(i)
			if !options.CountsFailedRequests {
				config.Observe = (*sim.Result).MeetsSLO
			}
			result, err := sim.Run(ctx, config)
			if err == nil {
				v.Seeds[i], v.givenTrials[i] = evaluate.NewSeedResult(&config, &result), newTrial(1, &config, &result)
			}
			return err
		})
	}
	return parallel.RunJobs(ctx, jobs...)
}

// searchFurtherSeeds searches searchCount of the seeds after the given one.
func (v *Variant) searchFurtherSeeds(ctx context.Context, searchCount int, meter *parallel.Meter) error {
	// A seed that fails at the given traffic has the lowest threshold, so the range must include it.
	var failed, passed []int
	for index := 1; index < len(v.Seeds); index++ {
		if v.Seeds[index].Passed() {
			passed = append(passed, index)
		} else {
			failed = append(failed, index)
		}
	}
	indices := append(failed, passed...)[:searchCount]
	slices.Sort(indices)
	searches, err := parallel.Map(ctx, searchCount, func(ctx context.Context, i int) (Search, error) { return v.searchSeed(ctx, indices[i], meter) })
	v.Searches = append(v.Searches, searches...)
	return err
}

func (v *Variant) buildSeedConfig(seedIndex int) sim.Config {
	config := evaluate.ApplyDefaultSLOs(v.Config)
	config.Seed = evaluate.ComputeSeed(config.Seed, seedIndex)
	return config
}

func (v *Variant) searchSeed(ctx context.Context, seedIndex int, meter *parallel.Meter) (Search, error) {
	given, remainingCount := v.givenTrials[seedIndex], typicalRunCount
	s := search{config: v.buildSeedConfig(seedIndex), requestCount: given.requestCount, onRun: func() {
		if remainingCount > 1 {
			remainingCount--
			meter.Add(1)
		}
	}}
	threshold, err := s.findThreshold(ctx, given)
	meter.Add(remainingCount)
	return Search{s.config.Seed, threshold, s.requestCount}, err
}

// GetRange returns the searches with the lowest and the highest threshold.
func (v *Variant) GetRange() (lowest, highest Search) {
	compareLoads := func(a, b Search) int {
		return cmp.Or(cmp.Compare(a.PassingLoad, b.PassingLoad), cmp.Compare(a.FailingLoad, b.FailingLoad))
	}
	return slices.MinFunc(v.Searches, compareLoads), slices.MaxFunc(v.Searches, compareLoads)
}

// GetLowest returns the search with the lowest threshold.
func (v *Variant) GetLowest() Search {
	lowest, _ := v.GetRange()
	return lowest
}

func (r *Result) rankVariants() {
	// A variant that fails on any seed has at most the given traffic as its threshold, even if that seed was not searched.
	getLoad := func(variant *Variant) float64 {
		if variant.CountPasses().AllPassed() {
			return variant.GetLowest().PassingLoad
		}
		return min(1, variant.GetLowest().PassingLoad)
	}
	r.Highest = slices.MaxFunc(r.Variants, func(a, b *Variant) int { return cmp.Compare(getLoad(a), getLoad(b)) })
	r.HasHeadroom = !slices.ContainsFunc(r.Variants, func(variant *Variant) bool { return getLoad(variant) < safeMultiple })
	r.Best = slices.DeleteFunc(slices.Clone(r.Variants), func(variant *Variant) bool {
		return getLoad(variant)*countStep.getLoad() < getLoad(r.Highest) || variant.CountPasses().AllPassed() != r.Highest.CountPasses().AllPassed()
	})
}

// ListFailed returns the names of the variants that fail at the given traffic on
// some seed or, if includesStresses, in a stress trial.
func (r *Result) ListFailed(includesStresses bool) (names []string) {
	for _, variant := range r.Variants {
		if !variant.CountPasses().AllPassed() || includesStresses && !variant.AllPassed() {
			names = append(names, variant.Name)
		}
	}
	return names
}
