package capacity

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"
)

const (
	// minRiskUtilization of the minimum task count is the lowest peak at which late scaling can matter.
	minRiskUtilization = 0.5

	// An interval is safe if its mean SLO usage over sampleCount seeds is this many standard deviations below 1.
	safeDeviationCount, sampleCount = 3, 6

	// chanceSampleCount seeds all pass with a probability of 1% where an interval misses 1 time in 6.
	chanceSampleCount = 25

	// minQueueWait is the fraction of the allowed wait below which a queue does not explain a miss.
	minQueueWait = 0.2

	// A miss by chance is a coincidence of requests, such as 5 slow queries in the default pool of 5. Its
	// probability is proportional to that power of the load, so it falls 2.7 times in chanceStep, about 20%.
	chanceExponent       = 5
	chanceStep     level = 11
)

// intervalFinder returns the interval to simulate for a level.
type intervalFinder func(level) (interval, error)

// predictBoundary tests the intervals with the longest waits from the level lowest upwards, and then the peak of the traffic.
func (s *search) predictBoundary(ctx context.Context, lowest level) (bracket, error) {
	// Intervals show only misses of the SLO. Above this load no queue can keep up.
	meanSaturation := estimateSaturation(&s.config, summarizeRates(&s.config, computeMean), getMaxTaskCount)
	failing := max(s.limits.passing+1, min(s.limits.failing, findLevel(meanSaturation)+1))
	getLikely := func(l level) (interval, error) { return s.forecast.findLikelyInterval(ctx, l) }
	getWorst := func(l level) (interval, error) { return s.forecast.findWorstInterval(ctx, lowest, l) }
	start, step := lowest, chanceStep
	for ; start < failing-1; start++ {
		next, err := getLikely(start + 1)
		if err != nil {
			return bracket{}, err
		}
		if next.relativeWait >= minQueueWait {
			step = 1 // the queue shows that the boundary is near
		}
		if next.relativeWait >= 1 {
			break
		}
	}
	predicted, err := s.narrowPrediction(ctx, bracket{failing - 1, failing}, start, step, getWorst, getLikely)
	if err != nil {
		return predicted, err
	}
	// A gain that is this small beside the uncertainty is not worth a run.
	if predicted.passing > 0 && 10*predicted.passing < predicted.failing {
		predicted.passing = 0
	}
	// Limits that depend on the total load, such as max_connections, are reached at the peak.
	tested, err := getLikely(predicted.failing - 1)
	if peak := s.forecast.peakTime; err == nil && !s.forecast.includesPeakRate(tested) {
		return s.narrowPredictionAt(ctx, predicted, chanceStep, interval{from: peak, to: peak, window: tested.window})
	}
	return predicted, err
}

// narrowPredictionAt is [search.narrowPrediction] for the same interval at every level.
func (s *search) narrowPredictionAt(ctx context.Context, predicted bracket, step level, fixed interval) (bracket, error) {
	getInterval := func(l level) (interval, error) {
		fixed.level, fixed.countLevel = l, s.forecast.getCountLevel(l)
		return fixed, nil
	}
	return s.narrowPrediction(ctx, predicted, predicted.failing-1, step, getInterval, getInterval)
}

// narrowPrediction lowers both levels of a prediction to where the intervals allow. The failing
// level must clearly miss in getLikely's interval, and the passing one must be safe in getWorst's.
func (s *search) narrowPrediction(ctx context.Context, predicted bracket, start, step level, getWorst, getLikely intervalFinder) (bracket, error) {
	miss, err := bracket{s.limits.passing, predicted.failing}.findBoundary(start, step, func(l level) (bool, error) {
		likely, err := getLikely(l)
		if err != nil {
			return false, err
		}
		usages, err := s.measureUsages(ctx, likely, 1, func(float64) bool { return true })
		return err == nil && usages[0] < clearMissUsage, err
	})
	if err != nil {
		return predicted, err
	}
	highest, hasMissed := predicted.passing, miss.failing < predicted.failing
	if hasMissed {
		highest = miss.passing
	}
	passing, err := s.findSafeLevel(ctx, highest, hasMissed, getWorst)
	return bracket{min(passing, predicted.passing), miss.failing}, err
}

// findSafeLevel descends from highest to a level that is safe in getWorst's interval. hasMissed is true if the level above highest missed.
func (s *search) findSafeLevel(ctx context.Context, highest level, hasMissed bool, getWorst intervalFinder) (_ level, err error) {
	isChance, maxCount := false, sampleCount
	isSafe := func(l level) (bool, error) {
		worst, err := getWorst(l)
		if err != nil {
			return false, err
		}
		usages, err := s.measureUsages(ctx, worst, maxCount, func(usage float64) bool { return usage > 1 })
		if err != nil || isSafeSample(usages) {
			return true, err
		}
		if s.atRisk == nil || worst.level < s.atRisk.level {
			s.atRisk = &worst
		}
		return false, nil
	}
	for unsafe, step := highest+1, level(1); unsafe > s.limits.passing+1; step = min(2*step, chanceStep) {
		if !isChance && (hasMissed || unsafe <= highest) {
			if isChance, err = s.isMissByChance(ctx, getWorst, unsafe); err != nil {
				return 0, err
			}
		}
		if isChance {
			step, maxCount = chanceStep, chanceSampleCount
		}
		l := max(unsafe-step, s.limits.passing+1)
		switch passed, err := isSafe(l); {
		case err != nil:
			return 0, err
		case !passed:
			unsafe = l
		case isChance:
			// Every seed can pass where an interval still misses now and then, and a run has several such intervals.
			margin := max(maxStep, findLevel(math.Pow(s.forecast.countPeakIntervals(), 1.0/chanceExponent)))
			return max(l-margin, s.limits.passing), nil
		default:
			safe, err := bracket{l, unsafe}.findBoundary((l+unsafe)/2, (unsafe-l)/4+1, isSafe)
			return safe.passing, err
		}
	}
	return s.limits.passing, nil
}

// isSafeSample reports whether further seeds are unlikely to miss an SLO of which some seeds had these usages.
func isSafeSample(usages []float64) bool {
	mean, deviation := stat.MeanStdDev(usages, nil)
	return slices.Max(usages) <= 1 && (len(usages) == 1 || mean+safeDeviationCount*deviation <= 1)
}

// isMissByChance reports whether no queue explains the miss at level l, and another seed meets the SLO easily with more load.
func (s *search) isMissByChance(ctx context.Context, getWorst intervalFinder, l level) (bool, error) {
	missed, err := getWorst(l)
	if err != nil || missed.relativeWait >= minQueueWait {
		return false, err
	}
	const maxEasyUsage = 0.8
	isEasy := func(usage float64) bool { return usage < maxEasyUsage }
	missed.level += countStep
	usages, err := s.measureUsages(ctx, missed, sampleCount, isEasy)
	return slices.ContainsFunc(usages, isEasy), err
}
