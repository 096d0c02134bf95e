package tune

import (
	"cmp"
	"context"
	"math"
	"runtime"
	"slices"

	"github.com/ecssim/ecssim/internal/evaluate"
)

const (
	// minSaving is the fraction of the best monthly cost that a candidate must be estimated
	// to save to be simulated: half of the 2% by which the winner may exceed the optimum.
	minSaving = 0.01
	// costError is the typical relative error of an estimated cost, for a run of up to an hour. It
	// comes from single alarms that fire or not, so it is proportionally less in a longer run.
	costError = 0.04

	// initialBurnRateLimit rejects a candidate that is estimated to miss the SLO in some trial.
	initialBurnRateLimit = 1
	// maxDistance bounds rechecks, in units of the estimator's typical error; see computeDistance.
	maxDistance = 2.5
	// failureDistance lets a small search recheck a few similar candidates, since one can fail by chance.
	failureDistance = 0.5

	// The work of a search's rechecks is recheckRunCount runs of the baseline, or
	// minRecheckWork (about 1 CPU-second) if that is more, on at most maxRecheckCount candidates.
	recheckRunCount = 3
	minRecheckWork  = 10e6
	maxRecheckCount = 30
)

// search finds the cheapest candidate that passes under one set of stress trials.
type search struct {
	*session
	stresses []evaluate.Stress
	trials   []Trial // of a candidate other than the baseline

	best          *candidate
	evaluated     map[*candidate]bool
	failures      []failure
	failedWork    float64 // spent on the candidates that failed, other than the baseline
	burnRateLimit float64
}

// failure is a trial that a candidate failed.
type failure struct {
	*candidate
	Trial
	service int  // index
	risk    risk // that was estimated for it
}

func (s *session) newSearch(stresses []evaluate.Stress) *search {
	return &search{session: s, stresses: stresses, trials: s.listTrials(0, stresses), evaluated: map[*candidate]bool{}, burnRateLimit: initialBurnRateLimit}
}

// findBest sets s.best, unless no candidate passes.
func (s *search) findBest(ctx context.Context) error {
	if err := s.evaluateSafeCandidate(ctx); err != nil {
		return err
	}
	if err := s.evaluateByCost(ctx); err != nil || s.best != nil || len(s.candidates) == 0 {
		return err
	}
	// The rechecks may have ended before the candidate that is most likely to pass.
	lowestRisk := slices.MinFunc(s.candidates, func(a, b *candidate) int {
		return cmp.Or(cmp.Compare(max(a.BurnRate, 1), max(b.BurnRate, 1)), cmp.Compare(a.Load, b.Load), cmp.Compare(b.MonthlyCost, a.MonthlyCost))
	})
	if err := s.evaluateCandidate(ctx, lowestRisk); err != nil || s.best == nil {
		return err
	}
	return s.evaluateByCost(ctx)
}

// evaluateByCost evaluates the candidates that the estimates accept, cheapest first, then
// rechecks those that the estimates reject by the smallest distance. The baseline
// is evaluated before any candidate that costs more.
func (s *search) evaluateByCost(ctx context.Context) error {
	recheckWork, recheckCount := 0.0, 0
	for {
		next, err := s.selectCandidates(ctx)
		if err != nil {
			return err
		}
		if len(next) == 0 {
			break
		}
		c, workBefore := next[0], s.spentWork
		if s.isBaselineCheaper(c.MonthlyCost) {
			if err := s.evaluateCandidate(ctx, s.baseline); err != nil {
				return err
			}
			continue
		}
		isRecheck := s.computeDistance(c) > 0
		if isRecheck && !s.canRecheck(recheckCount, recheckWork) {
			break
		}
		var requests []trialRequest
		for _, other := range next[:min(len(next), runtime.GOMAXPROCS(0))] {
			// A recheck is likely to fail its first trial, so the other cores start on the next rechecks.
			if request := s.listRequests(other)[0]; isRecheck && (other == c || !other.Peaks.isExpensive(request.key.Trial)) {
				requests = append(requests, request)
			}
		}
		if err := cmp.Or(s.prefetchTrials(ctx, requests...), s.evaluateCandidate(ctx, c)); err != nil {
			return err
		}
		if isRecheck && c != s.best {
			recheckWork, recheckCount = recheckWork+s.spentWork-workBefore, recheckCount+1
		}
	}
	if s.isBaselineCheaper(math.Inf(1)) {
		return s.evaluateCandidate(ctx, s.baseline)
	}
	return nil
}

// canRecheck reports whether the allowance exceeds the rechecks so far. The searches of a scenario's
// services share its fixed parts, except that one without a winner has all of it.
func (s *search) canRecheck(count int, work float64) bool {
	share := 1.0
	if s.best != nil {
		share /= float64(s.searchCount)
	}
	return float64(count) < share*maxRecheckCount && work < max(recheckRunCount*s.runWork, share*minRecheckWork)
}

// isBaselineCheaper reports whether the baseline remains to be evaluated, and costs less than monthlyCost and the best.
func (s *search) isBaselineCheaper(monthlyCost float64) bool {
	if s.best != nil {
		monthlyCost = min(monthlyCost, s.best.figures.MonthlyCost)
	}
	baseline := s.baseline.figures // nil in a shard
	return baseline != nil && baseline.MeetsSLO && !s.evaluated[s.baseline] && baseline.MonthlyCost < monthlyCost
}

// evaluateSafeCandidate starts a search that has a budget with the cheapest candidate
// whose risk is safe, so that the budget seldom ends without a result. A cheaper baseline precedes it.
func (s *search) evaluateSafeCandidate(ctx context.Context) error {
	if s.Budget == 0 || s.best != nil || s.serviceResults != nil {
		return nil
	}
	for _, c := range s.candidates {
		if !s.getRisk(c).isSafe() {
			continue
		}
		if err := s.refineCandidates(ctx, s.burnRateLimit, c); err != nil {
			return err
		}
		if !s.getRisk(c).isSafe() {
			continue
		}
		if s.isBaselineCheaper(c.MonthlyCost) {
			if err := s.evaluateCandidate(ctx, s.baseline); err != nil || s.best != nil {
				return err
			}
		}
		return s.evaluateCandidate(ctx, c)
	}
	return nil
}

// computeCostDistance returns by how many typical errors the estimate of c is too expensive to beat the best.
func (s *search) computeCostDistance(c *candidate) float64 {
	if s.best == nil {
		return 0
	}
	limit := s.best.figures.MonthlyCost * (1 - minSaving)
	// costRatio covers the errors seen so far, and each estimate that has been checked makes a larger one less likely.
	relativeError := max(1-s.costRatio, costError/max(1, s.Baseline.Config.Duration.Hours())/float64(max(1, len(s.simulatedCosts))))
	return max(0, c.MonthlyCost*s.costRatio-limit+1e-9) / max(relativeError*limit, 1e-12)
}

// computeDistance returns how wrong the evidence must be for c to beat the best: its cost distance, plus maxDistance
// for a burn rate of infeasibleBurnRate times the limit, plus the distance of each failure that predicts its own.
// Candidates with equal estimated costs have the same tasks throughout, so one's result stands for the others'.
func (s *search) computeDistance(c *candidate) float64 {
	distance := s.computeCostDistance(c)
	if s.serviceResults != nil { // the combinations are few, and the services' own trials outweigh an estimate
		return distance
	}
	if distance > 0 && s.simulatedCosts[c.MonthlyCost] >= s.best.figures.MonthlyCost {
		distance += maxDistance
	}
	distance += maxDistance * math.Log(max(1, s.getRisk(c).burnRate/s.burnRateLimit)) / math.Log(infeasibleBurnRate)
	for _, failure := range s.failures {
		risks := c.risks[failure.Trial]
		// A failure that was not predicted has a cause that the estimator omits, which another shape may avoid.
		isPredicted := failure.risk.burnRate > s.burnRateLimit
		switch {
		case risks == nil, risks[failure.service].isSaferThan(failure.risk), !isPredicted && failure.shapeKey != c.shapeKey:
		case failure.MonthlyCost == c.MonthlyCost:
			distance += maxDistance
		case isPredicted || s.failedWork > s.runWork: // until then, trying costs less than confirming too expensive a winner
			distance += failureDistance
		}
	}
	return distance
}

// recordFailure records that c failed a trial, after the given work on it.
func (s *search) recordFailure(c *candidate, miss *Miss, work float64) {
	c.miss, c.runner = miss, nil
	f := failure{c, miss.Trial, miss.Service, risk{load: math.Inf(1)}} // without an estimate, it predicts nothing
	if risks := c.risks[miss.Trial]; risks != nil {
		f.risk = risks[miss.Service]
	}
	if s.failures = append(s.failures, f); c != s.baseline {
		s.failedWork += work
	}
}

// countFailures returns the number of candidates that failed a stress trial.
func (s *search) countFailures(stress evaluate.Stress) (count int) {
	for _, failure := range s.failures {
		if failure.Stress == stress {
			count++
		}
	}
	return count
}

// selectCandidates returns the cheapest candidate that the estimates accept, or else those
// to recheck, in order. Until one has passed, no distance is too large.
func (s *search) selectCandidates(ctx context.Context) ([]*candidate, error) {
	type rankedCandidate struct {
		*candidate
		distance float64
	}
	var rejected []rankedCandidate
	for i, c := range s.candidates {
		if s.computeCostDistance(c) > maxDistance || ctx.Err() != nil {
			break
		}
		if s.evaluated[c] {
			continue
		}
		distance := s.computeDistance(c)
		if distance == 0 {
			if err := s.refineCandidates(ctx, s.burnRateLimit, s.candidates[i:]...); err != nil {
				return nil, err
			}
			distance = s.computeDistance(c)
		}
		if distance == 0 {
			return []*candidate{c}, nil
		}
		rejected = append(rejected, rankedCandidate{c, distance})
	}
	compare := func(a, b rankedCandidate) int {
		return cmp.Or(cmp.Compare(a.distance, b.distance), cmp.Compare(a.MonthlyCost, b.MonthlyCost), cmp.Compare(a.Load, b.Load), cmp.Compare(a.index, b.index))
	}
	slices.SortFunc(rejected, compare)
	// A distance only grows with refinement, so the order is known once the first is refined.
	for len(rejected) > 0 && (rejected[0].distance <= maxDistance || s.best == nil) {
		var batch []*candidate
		for _, c := range rejected[:min(len(rejected), refinementBatchSize)] {
			batch = append(batch, c.candidate)
		}
		if s.isRefined(batch[0], infeasibleBurnRate) {
			return batch, ctx.Err()
		}
		if err := s.refineCandidates(ctx, infeasibleBurnRate, batch...); err != nil {
			return nil, err
		}
		rejected = rejected[len(batch):]
		for _, c := range batch {
			ranked := rankedCandidate{c, s.computeDistance(c)}
			i, _ := slices.BinarySearchFunc(rejected, ranked, compare)
			rejected = slices.Insert(rejected, i, ranked)
		}
	}
	return nil, ctx.Err()
}

// sortTrials returns the trials of c, the cheap ones first.
func (s *search) sortTrials(c *candidate) []Trial {
	if c == s.baseline {
		return s.listTrials(c.index, s.stresses)
	}
	trials := s.selectTrials(s.trials, c.Peaks)
	cheap := slices.DeleteFunc(slices.Clone(trials), c.Peaks.isExpensive)
	return append(cheap, slices.DeleteFunc(trials, func(trial Trial) bool { return !c.Peaks.isExpensive(trial) })...)
}

// listRequests returns the trials of c, with those most likely to reject it first: the one that measures its
// cost if that is in doubt, the one with the highest estimated burn rate, and the last that any candidate failed.
func (s *search) listRequests(c *candidate) (requests []trialRequest) {
	trials := s.sortTrials(c)
	moveToFront := func(trial Trial) {
		if i := slices.Index(trials, trial); i > 0 {
			trials = slices.Insert(slices.Delete(trials, i, i+1), 0, trial)
		}
	}
	if n := len(s.failures); n > 0 && !c.Peaks.isExpensive(s.failures[n-1].Trial) {
		moveToFront(s.failures[n-1].Trial)
	}
	getBurnRate := func(trial Trial) float64 { return risk{}.max(c.risks[trial]...).burnRate }
	if riskiest := slices.MaxFunc(trials, func(a, b Trial) int { return cmp.Compare(getBurnRate(a), getBurnRate(b)) }); getBurnRate(riskiest) > s.burnRateLimit/2 {
		moveToFront(riskiest)
	}
	if s.computeCostDistance(c) > 0 {
		moveToFront(Trial{})
	}
	for _, trial := range trials {
		requests = append(requests, trialRequest{c, trialKey{Candidate: c.index, Trial: trial}})
	}
	return requests
}

// evaluateCandidate runs the trials of c until it fails one or costs no less than the best.
func (s *search) evaluateCandidate(ctx context.Context, c *candidate) error {
	if c != s.baseline {
		if err := s.refineCandidates(ctx, infeasibleBurnRate, c); err != nil {
			return err
		}
	}
	requests, workBefore := s.listRequests(c), s.spentWork
	for i := range requests {
		result, err := s.getOutcome(ctx, requests[i:]...)
		if err != nil {
			return err
		}
		s.evaluated[c] = true
		if result.Miss != nil {
			s.recordFailure(c, result.Miss, s.spentWork-workBefore)
			return nil
		}
		if result.Figures != nil && c.MonthlyCost > 0 {
			s.costRatio = min(s.costRatio, result.Figures.MonthlyCost/c.MonthlyCost)
			s.simulatedCosts[c.MonthlyCost] = result.Figures.MonthlyCost
		}
		if result.Figures != nil && s.best != nil && result.Figures.MonthlyCost >= s.best.figures.MonthlyCost {
			return nil
		}
	}
	// If the estimates rejected it, they may have rejected others wrongly too.
	s.best, s.burnRateLimit = c, max(s.burnRateLimit, min(s.getRisk(c).burnRate, infeasibleBurnRate))
	return nil
}
