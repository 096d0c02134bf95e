package run

import (
	"context"

	"github.com/ecssim/ecssim/internal/advice"
	"github.com/ecssim/ecssim/internal/evaluate"
	"github.com/ecssim/ecssim/internal/parallel"
	"github.com/ecssim/ecssim/sim"
)

// adviceBudgetPercent is the share of the budget left by the repeats that verifies
// advice. Every finding needs a run, whereas most guesses need one only if a verdict is in doubt.
const adviceBudgetPercent = 60

// CountAffordableSeeds returns the seed count that the default budget allows. With 1,
// the default simulates nothing beyond the given seed.
func (r *Result) CountAffordableSeeds() int {
	return evaluate.CountAffordableSeeds(r.countSimulatedRequests())
}

// countSimulatedRequests returns the size of the given seed's runs together.
func (r *Result) countSimulatedRequests() (count int64) {
	for _, variant := range r.Variants {
		count += evaluate.CountSimulatedRequests(variant.Result)
	}
	return count
}

// collectEvidence returns a copy of r with the stress trials and, if seedCount is
// above 1, the repeats, verified advice and sensitivities.
func (r *Result) collectEvidence(ctx context.Context, seedCount int, stresses []evaluate.Stress, progress *phaseProgress) (*Result, error) {
	result := &Result{Scenario: r.Scenario, IsOverBudget: r.IsOverBudget, OmittedPeak: r.OmittedPeak}
	for _, variant := range r.Variants {
		result.Variants = append(result.Variants, new(*variant))
	}
	// The jobs set different fields. Each waits for batches of runs, and the others use the cores that it leaves idle.
	jobs := []func(context.Context) error{func(ctx context.Context) error { return result.runStresses(ctx, stresses) }}
	if seedCount > 1 {
		budget := evaluate.TotalBudget - min(evaluate.RepeatBudget, int64(seedCount-1)*r.countSimulatedRequests())
		adviceBudget := budget * adviceBudgetPercent / 100
		jobs = append(jobs, func(ctx context.Context) error {
			if err := result.runRepeats(ctx, seedCount, progress.startPhase()); err != nil {
				return err
			}
			return parallel.RunJobs(ctx, func(ctx context.Context) error { return result.findSensitivities(ctx, budget-adviceBudget) },
				func(ctx context.Context) error { return result.verifyAdvice(ctx, adviceBudget) })
		})
	}
	if err := parallel.RunJobs(ctx, jobs...); err != nil {
		return nil, err
	}
	result.rankVariants()
	return result, nil
}

func (r *Result) runStresses(ctx context.Context, stresses []evaluate.Stress) error {
	return parallel.ForEach(ctx, len(r.Variants), func(ctx context.Context, index int) (err error) {
		variant := r.Variants[index]
		variant.Stresses, err = evaluate.RunStresses(ctx, &variant.Run, variant.Config.Seed, stresses)
		return err
	})
}

// runRepeats simulates each variant on the seeds after the given one.
func (r *Result) runRepeats(ctx context.Context, seedCount int, progress parallel.Progress) error {
	var configs []sim.Config
	for _, variant := range r.Variants {
		configs = append(configs, variant.Config)
	}
	repeats, err := evaluate.RunRepeats(ctx, configs, seedCount, progress)
	for i, repeat := range repeats {
		variant := r.Variants[i/(seedCount-1)]
		variant.Seeds = append(variant.Seeds, repeat)
	}
	return err
}

// verifyAdvice simulates the findings' suggested settings, within a budget of simulated requests.
func (r *Result) verifyAdvice(ctx context.Context, budget int64) error {
	var subjects []advice.Subject
	for _, variant := range r.Variants {
		subjects = append(subjects, advice.Subject{Run: &variant.Run, PassCount: variant.CountPasses(), Findings: variant.Findings})
	}
	verified, err := advice.Verify(ctx, subjects, budget)
	for i := range verified {
		r.Variants[i].Findings = verified[i]
	}
	return err
}

func (r *Result) findSensitivities(ctx context.Context, budget int64) error {
	var subjects []evaluate.SensitivitySubject
	for _, variant := range r.Variants {
		subjects = append(subjects, evaluate.SensitivitySubject{Run: &variant.Run, Seeds: variant.Seeds})
	}
	sensitivities, err := evaluate.FindSensitivities(ctx, subjects, budget)
	for i, sensitivity := range sensitivities {
		r.Variants[i].Sensitivity = sensitivity
	}
	return err
}

// phaseProgress reports consecutive phases as one total, which grows as each starts.
type phaseProgress struct {
	report parallel.Progress
	done   int
}

// startPhase returns the next phase's Progress. The total includes one unit for later phases, so it is never reached.
func (p *phaseProgress) startPhase() parallel.Progress {
	if p.report == nil {
		return nil
	}
	offset := p.done
	return func(done, total int) {
		p.done = offset + done
		p.report(p.done, offset+total+1)
	}
}
