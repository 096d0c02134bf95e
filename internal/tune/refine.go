package tune

import (
	"context"
	"slices"

	"github.com/ecssim/ecssim/internal/evaluate"
	"github.com/ecssim/ecssim/internal/parallel"
	"github.com/ecssim/ecssim/sim"
)

const (
	// infeasibleBurnRate ends a candidate's refinement. The estimator is optimistic, so a trial
	// that passes in spite of such an estimate is one in which other alarms fired.
	infeasibleBurnRate = 3
	// refinementBatchSize is the number of candidates that are refined concurrently. It is not
	// the core count, because the search reads whatever has been estimated.
	refinementBatchSize = 16
)

// risk is the estimated burn rate and load of one trial.
type risk struct{ burnRate, load float64 }

func (r risk) max(others ...risk) risk {
	for _, other := range others {
		r = risk{max(r.burnRate, other.burnRate), max(r.load, other.load)}
	}
	return r
}

// isSafe reports whether the trial uses under half of the SLO and three quarters of the capacity.
func (r risk) isSafe() bool { return r.burnRate < 0.5 && r.load < 0.75 }

// isSaferThan reports whether the burn rate or the load is lower by more than the estimator's resolution.
func (r risk) isSaferThan(other risk) bool {
	return r.burnRate < 0.85*other.burnRate || r.load < 0.97*other.load
}

// getRisk returns the highest risk estimated so far for c in the search's trials.
func (s *search) getRisk(c *candidate) risk {
	highest := risk{c.BurnRate, c.Load}
	for trial, risks := range c.risks {
		if trial.Stress == "" || slices.Contains(s.stresses, trial.Stress) {
			highest = highest.max(risks...)
		}
	}
	return highest
}

// isRefined reports whether every trial of c has been estimated, or one that exceeds burnRateLimit.
func (s *search) isRefined(c *candidate, burnRateLimit float64) bool {
	return s.getRisk(c).burnRate > burnRateLimit || !slices.ContainsFunc(s.selectTrials(s.trials, c.Peaks), func(trial Trial) bool { _, ok := c.risks[trial]; return !ok })
}

// refineCandidates refines the first batch of candidates, unless the first, which the search needs next, is refined.
func (s *search) refineCandidates(ctx context.Context, burnRateLimit float64, candidates ...*candidate) error {
	if s.isRefined(candidates[0], burnRateLimit) {
		return nil
	}
	return parallel.ForEach(ctx, min(len(candidates), refinementBatchSize), func(ctx context.Context, i int) error {
		return s.refineCandidate(ctx, candidates[i], burnRateLimit)
	})
}

// refineCandidate estimates the trials of c until one exceeds burnRateLimit. Each is estimated on its own seed,
// which decides when the alarms are evaluated, and so whether a scale-out precedes a stress event or follows it.
func (s *search) refineCandidate(ctx context.Context, c *candidate, burnRateLimit float64) error {
	if s.isRefined(c, burnRateLimit) {
		return nil
	}
	settings := s.space.getSettings(c.index)
	variant, err := s.buildVariant(ctx, settings)
	if err != nil {
		return err
	}
	if c.risks == nil {
		c.risks, c.shapeKey = map[Trial][]risk{}, getShapeKey(&s.Baseline.Config, settings)
	}
	type estimatedPart struct {
		config sim.Config
		run    sim.Estimate
	}
	unstressedParts := map[unstressedKey][]estimatedPart{}
	for _, trial := range s.sortTrials(c) {
		if _, ok := c.risks[trial]; ok || s.getRisk(c).burnRate > burnRateLimit {
			continue
		}
		risks := make([]risk, len(variant.Config.Services))
		// Drawing requests costs half of a simulation, so intervals have the mean traffic, and the
		// whole of a long run is estimated only with the requests of the screen.
		key, estimateRun := unstressedKey{seedIndex: trial.SeedIndex, isPartial: c.Peaks.isPartial(trial)}, s.estimator.EstimateRun
		if key.isPartial {
			estimateRun = s.estimator.EstimateMeanRun
		} else if c.Peaks.isExpensive(trial) && (trial.SeedIndex > 0 || trial.Stress == evaluate.Headroom) {
			c.risks[trial] = slices.Repeat([]risk{{load: c.Load}}, len(risks))
			continue
		}
		if unstressedParts[key] == nil {
			for _, part := range s.listTrialParts(ctx, variant.Config, c.Peaks, trial) {
				run, err := estimateRun(ctx, part.config)
				if err != nil {
					return err
				}
				unstressedParts[key] = append(unstressedParts[key], estimatedPart{part.config, run})
			}
		}
		for _, part := range unstressedParts[key] {
			run := part.run
			if trial.Stress != "" { // an error means that the stress exceeds an input limit, which the simulation will report
				run, _ = estimateRun(ctx, evaluate.ApplyStress(part.config, trial.Stress, s.Headroom, run.TaskCounts))
			}
			for i := range run.Services {
				risks[i] = risks[i].max(measureRisk(&run.Services[i]))
			}
		}
		if ctx.Err() != nil {
			break
		}
		c.risks[trial] = risks
	}
	return ctx.Err()
}

// measureRisk adds what is too expensive to compute for every candidate: the measured response of its tasks to load.
func measureRisk(service *sim.ServiceEstimate) risk {
	if service.SLOBurnRate > infeasibleBurnRate {
		return risk{service.SLOBurnRate, service.PeakUtilization}
	}
	return risk{service.MeasureSLOBurnRate(), service.PeakUtilization}
}
