package capacity

import (
	"context"
	"slices"
	"time"

	"github.com/ecssim/ecssim/internal/evaluate"
	"github.com/ecssim/ecssim/internal/parallel"
	"github.com/ecssim/ecssim/sim"
)

// Limits of the search, which bound its CPU time. It always allows twice the given traffic.
const (
	maxMultiple     = 1000
	maxRequestCount = 5e8 // in one run
	maxRate         = 1e6 // requests a second

	// minLoadFraction of the saturation load ends a descent: load is not the cause of a failure there.
	minLoadFraction = 0.01
)

// search finds a multiple of the traffic up to which one seed is safe, and one at which it fails.
// Simulations of short intervals predict both. Trials, which are exact runs from second 0, must confirm them.
type search struct {
	config    sim.Config // with the seed and the effective SLOs
	onRun     func()
	forecast  *forecast
	givenSize float64 // the expected requests at a load of 1

	limits       bracket
	trials       trialSet
	usages       map[interval][]float64 // by seed
	atRisk       *interval              // the one with the lowest load that was not safe
	requestCount int64                  // see [evaluate.CountSimulatedRequests]
}

// findThreshold searches upwards from given, the trial at a multiple of 1, if that passed, and otherwise downwards.
func (s *search) findThreshold(ctx context.Context, given Trial) (Threshold, error) {
	s.trials, s.usages, s.forecast, s.givenSize = trialSet{0: given}, map[interval][]float64{}, newForecast(s.config), estimateRequestCount(s.config)
	peakRates := summarizeRates(&s.config, slices.Max)
	minSaturation := estimateSaturation(&s.config, peakRates, getMinTaskCount)
	if given.Verdict.Passed() {
		s.limits = bracket{0, findLevel(max(2, min(maxMultiple, maxRate/slices.Max(peakRates), maxRequestCount/s.givenSize))) + 1}
	} else {
		s.limits = bracket{findLevel(minLoadFraction*min(1, minSaturation)) - 1, 1}
	}
	boundary, err := s.predictBoundary(ctx, s.limits.clampLevel(findLevel(minRiskUtilization*minSaturation)))
	if err == nil {
		boundary, err = s.confirmPassingLevel(ctx, boundary)
	}
	if err == nil {
		boundary.failing, err = s.confirmFailingLevel(ctx, boundary.failing)
	}
	threshold := s.trials.buildThreshold(boundary)
	if risk := s.atRisk; risk != nil && risk.relativeWait >= minQueueWait {
		threshold.RiskTime = new(risk.to.Round(time.Minute))
	}
	return threshold, err
}

// confirmPassingLevel runs a prediction, and lowers it until its passing level passes and no lower one has failed.
func (s *search) confirmPassingLevel(ctx context.Context, predicted bracket) (_ bracket, err error) {
	for margin := level(1); ; margin = min(3*margin, maxStep) {
		if err := s.runTrials(ctx, predicted.passing, predicted.failing); err != nil {
			return predicted, err
		}
		known := s.trials.narrowBracket(s.limits)
		trial, hasFailed := s.trials[known.failing]
		if _, hasRun := s.trials[predicted.passing]; hasRun && predicted.passing < known.failing {
			return predicted, nil
		}
		if predicted.passing <= s.limits.passing && s.limits.passing < 0 || !hasFailed || trial.Verdict.Failures[0].Reason != evaluate.SLOMissed {
			// No level is safe, or the rule that failed concerns the end of the run. Only trials can bracket that.
			return known.findBoundary(min(predicted.failing, known.failing-1), 1, func(l level) (bool, error) { return s.runTrial(ctx, l) })
		}
		// The cause can precede the first window that missed, and at a lower load the next one can be worse.
		failure := trial.Verdict.Failures[0]
		window := s.config.Services[failure.Service].SLO.Window
		missed := interval{from: failure.At - scalingLeadTime, to: failure.At + window/2, window: window}
		// A miss far below any predicted one has another cause. If its interval does not repeat it, that is chance.
		step, unexplainedMargin := chanceStep, maxStep
		if predicted.failing < s.limits.failing && predicted.failing-known.failing <= 2*countStep {
			step, unexplainedMargin = 1, countStep
		}
		if predicted, err = s.narrowPredictionAt(ctx, bracket{known.failing, known.failing + 1}, step, missed); err != nil {
			return predicted, err
		}
		if predicted.passing == known.failing {
			margin = max(margin, unexplainedMargin)
		}
		predicted = bracket{max(s.limits.passing, min(predicted.passing, known.failing-margin)), min(predicted.failing, known.failing)}
	}
}

// confirmFailingLevel runs levels from predicted upwards until one fails, and returns the lowest that has.
func (s *search) confirmFailingLevel(ctx context.Context, predicted level) (level, error) {
	for step := level(1); ; step = min(3*step, maxStep) {
		if passed, err := s.runTrial(ctx, min(predicted, s.limits.failing-1)); err != nil || !passed || predicted >= s.limits.failing-1 {
			return s.trials.narrowBracket(s.limits).failing, err
		}
		predicted += step
	}
}

// runTrials runs in parallel those levels that are within the limits, have not run, and are below every failure.
func (s *search) runTrials(ctx context.Context, levels ...level) error {
	failing := s.trials.narrowBracket(s.limits).failing
	levels = slices.DeleteFunc(levels, func(l level) bool {
		_, hasRun := s.trials[l]
		return hasRun || l <= s.limits.passing || l >= failing
	})
	trials, err := parallel.Map(ctx, len(levels), func(ctx context.Context, i int) (Trial, error) {
		return simulateTrial(ctx, s.config, levels[i].getLoad())
	})
	for i, trial := range trials {
		s.trials[levels[i]] = trial
		s.countRun(trial.requestCount)
	}
	return err
}

// runTrial reports whether the whole run passes at a level. One above a failure is not run, and counts as failed.
func (s *search) runTrial(ctx context.Context, l level) (bool, error) {
	err := s.runTrials(ctx, l)
	trial, hasRun := s.trials[l]
	return hasRun && trial.Verdict.Passed(), err
}

func (s *search) countRun(requestCount int64) {
	s.requestCount += requestCount
	s.onRun()
}

// simulateTrial runs config at a multiple of its traffic, up to the end of the first window that misses an SLO.
func simulateTrial(ctx context.Context, config sim.Config, load float64) (Trial, error) {
	config = config.ScaleTraffic(load)
	config.Observe = (*sim.Result).MeetsSLO
	result, err := sim.Run(ctx, config)
	if err != nil {
		return Trial{}, err
	}
	return newTrial(load, &config, &result), nil
}
