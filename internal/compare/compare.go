// Package compare determines which of several variants is significantly better.
// It runs them all on the same seeds, and therefore on identical requests, and
// tests the paired differences. It also reruns them with more and with less work
// in each request, because inputs are less certain than seeds.
package compare

import (
	"context"

	"github.com/ecssim/ecssim/internal/evaluate"
	"github.com/ecssim/ecssim/internal/findings"
	"github.com/ecssim/ecssim/internal/parallel"
	"github.com/ecssim/ecssim/scenarios"
	"github.com/ecssim/ecssim/sim"
)

// The number of runs of each variant. A confidence interval needs at least two.
const (
	DefaultRuns = 10
	MinRuns     = 2
	MaxRuns     = 1000
)

// MaxVariants bounds the quadratic cost of comparing every pair of variants.
const MaxVariants = 200

const (
	workMarginRuns = 3 // with more work, and again with less
)

// Result is the outcome of [Run].
type Result struct {
	Seeds    []uint64   // one for each run; the first is the baseline's own
	Variants []*Variant // the first is the baseline

	Recommendation evaluate.Recommendation
	Advantage      Outcome        // of Recommendation.Preferred against Recommendation.Other
	RobustChoice   *Variant       // the first of Recommendation.Best that is recommendable and Robust, or nil
	UndecidedPair  *UndecidedPair // nil if the runs settle every difference that could change the recommendation

	Change *ChangeResult // set by [RunChange] only
}

// Variant is the outcome of one variant.
type Variant struct {
	*scenarios.Variant
	evaluate.Evidence
	FirstRun evaluate.Run       // on the first seed
	Findings []findings.Finding // of FirstRun
	Eligible bool               // no finding has severity error
	Means    Values

	LessWork, AsGiven, MoreWork evaluate.PassCount
	Robustness                  Robustness

	// Against the baseline; empty for the baseline itself.
	Differences []Difference // of the whole scenario, indexed by Metric, then of each service if there are several
	Outcome     Outcome

	samples []sample // by seed
}

// Options select the runs of a comparison.
type Options struct {
	RunCount int // seeds for each variant; at least MinRuns
	Stresses []evaluate.Stress
	Progress parallel.Progress
}

// Run compares the variants with the first.
func Run(ctx context.Context, variants []scenarios.Variant, options Options) (*Result, error) {
	result, err := runPairedSeeds(ctx, variants, options)
	if err != nil {
		return nil, err
	}
	var subjects []evaluate.SensitivitySubject
	for _, variant := range result.Variants {
		subjects = append(subjects, evaluate.SensitivitySubject{Run: &variant.FirstRun, Seeds: variant.Seeds})
	}
	sensitivities, err := evaluate.FindSensitivities(ctx, subjects, evaluate.SensitivityBudget)
	if err != nil {
		return nil, err
	}
	err = parallel.ForEach(ctx, len(variants), func(ctx context.Context, index int) (err error) {
		variant := result.Variants[index]
		variant.Sensitivity = sensitivities[index]
		variant.Stresses, err = evaluate.RunStresses(ctx, &variant.FirstRun, result.Seeds[0], options.Stresses)
		return err
	})
	if err != nil {
		return nil, err
	}
	result.analyzeSamples()
	return result, nil
}

// runPairedSeeds simulates every variant on the baseline's seeds, as given and with more and less work.
func runPairedSeeds(ctx context.Context, variants []scenarios.Variant, options Options) (*Result, error) {
	result := &Result{}
	for i := range options.RunCount {
		result.Seeds = append(result.Seeds, evaluate.ComputeSeed(variants[0].Config.Seed, i))
	}

	type job struct {
		variant   *Variant
		passCount *evaluate.PassCount
	}
	var configs []sim.Config
	var jobs []job
	for i := range variants {
		variant := &Variant{Variant: &variants[i]}
		result.Variants = append(result.Variants, variant)
		addJobs := func(config sim.Config, seeds []uint64, passCount *evaluate.PassCount) {
			for _, seed := range seeds {
				config.Seed = seed
				configs, jobs = append(configs, config), append(jobs, job{variant, passCount})
			}
		}
		config, marginSeeds := evaluate.ApplyDefaultSLOs(variant.Config), result.Seeds[:min(options.RunCount, workMarginRuns)]
		addJobs(config, result.Seeds, &variant.AsGiven)
		config.Observe = (*sim.Result).MeetsSLO // only the verdict of these runs is used
		addJobs(config.ScaleWork(1+WorkMargin), marginSeeds, &variant.MoreWork)
		addJobs(config.ScaleWork(1-WorkMargin), marginSeeds, &variant.LessWork)
	}

	samples, err := parallel.RunAndReduce(ctx, configs, options.Progress, func(i int, simulated *sim.Result) sample {
		if variant := jobs[i].variant; i == 0 || jobs[i-1].variant != variant {
			variant.FirstRun = evaluate.NewRun(variant.Variant, simulated)
			variant.Findings = findings.RunAllChecks(variant.Variant, simulated)
			variant.Eligible = !findings.HasError(variant.Findings)
		}
		return newSample(&configs[i], simulated)
	})
	if err != nil {
		return nil, err
	}
	for i, job := range jobs {
		job.passCount.Add(samples[i].Verdict)
		if variant := job.variant; job.passCount == &variant.AsGiven {
			variant.samples, variant.Seeds = append(variant.samples, samples[i]), append(variant.Seeds, samples[i].SeedResult)
		}
	}
	return result, nil
}

func (r *Result) analyzeSamples() {
	test := newPairedTest(len(r.Seeds))
	for i, variant := range r.Variants {
		for metric := range variant.Means {
			for _, sample := range variant.samples {
				variant.Means[metric] += sample.scopes[0].Values[metric]
			}
			variant.Means[metric] /= float64(len(variant.samples))
		}
		variant.Robustness = classifyRobustness(variant.LessWork, variant.AsGiven, variant.MoreWork)
		if i > 0 {
			variant.Differences = test.compareSamples(r.Variants[0].samples, variant.samples)
			variant.Outcome = summarizeDifferences(variant.Differences)
		}
	}
	r.rankVariants(test)
}

// ListFailed returns the names of the variants that failed on a seed or in a stress trial, ignoring the first exemptCount.
func (r *Result) ListFailed(exemptCount int) (names []string) {
	for _, variant := range r.Variants[exemptCount:] {
		if !variant.AllPassed() {
			names = append(names, variant.Name)
		}
	}
	return names
}
