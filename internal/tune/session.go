package tune

import (
	"cmp"
	"context"
	"slices"

	"github.com/ecssim/ecssim/internal/evaluate"
	"github.com/ecssim/ecssim/internal/parallel"
)

// baselineIndex is the candidate index of the baseline, which competes even if the ranges exclude it.
const baselineIndex = -1

// session holds the estimates and trial outcomes that a plan's searches share.
type session struct {
	*Plan
	estimates  map[int]estimate     // by candidate index
	outcomes   map[trialKey]outcome // including prefetched ones
	baseline   *candidate
	candidates []*candidate // those not skipped, lowest estimated cost first

	simulatedCosts map[float64]float64 // monthly, by estimated cost
	costRatio      float64             // the lowest simulated monthly cost divided by its estimate, at most 1

	// spentWork counts only the requested trials, so it does not depend on prefetching.
	spentWork   float64
	chargedRuns map[runKey]bool
}

// candidate is one configuration that passed the screen.
type candidate struct {
	estimate
	index    int
	shapeKey string           // set with risks; see getShapeKey
	risks    map[Trial][]risk // of the trials estimated so far, by service
	runner   *trialRunner     // nil before its first trial, and after a miss

	isSimulated bool
	figures     *Figures
	miss        *Miss
}

// trialKey identifies one trial of one candidate.
type trialKey struct {
	Candidate int
	Trial
	Complete bool `json:",omitempty"` // the zero Trial, continued after a miss
}

// runKey identifies one simulation.
type runKey struct {
	trialKey
	isPartial bool
}

func newSession(p *Plan) *session {
	return &session{Plan: p, estimates: map[int]estimate{}, outcomes: map[trialKey]outcome{}, simulatedCosts: map[float64]float64{}, costRatio: 1,
		baseline: &candidate{index: baselineIndex, shapeKey: "baseline"}, chargedRuns: map[runKey]bool{}}
}

// run simulates the baseline and screens the candidates, then finds the winner. It
// fails if ctx or the budget ends before the baseline's run is complete.
func (s *session) run(ctx context.Context) (*Result, error) {
	ctx, cancel := s.withBudgetShare(ctx, 1)
	defer cancel()
	err := parallel.ForEach(ctx, 2, func(ctx context.Context, job int) error {
		if job == 0 {
			return s.completeRun(ctx, s.baseline)
		}
		return s.screenCandidates(ctx, Share{Number: 1, Count: 1})
	})
	if s.baseline.figures == nil {
		return nil, err
	}
	final := s.newSearch(s.Stresses)
	if err == nil && s.serviceResults != nil {
		err = s.addPartialFallbacks(ctx)
	}
	if err == nil {
		final, err = s.findWinner(ctx)
	}
	if err != nil && ctx.Err() == nil {
		return nil, err
	}
	if err == nil && len(s.estimates) < s.space.countCandidates() {
		err = context.DeadlineExceeded
	}
	return final.buildResult(err), nil
}

// findWinner searches under every required stress trial. While no candidate
// passes, it drops the stress trial that rejected the most and searches again.
func (s *session) findWinner(ctx context.Context) (*search, error) {
	first := s.newSearch(s.Stresses)
	var dropped []evaluate.Stress
	for current := first; ; {
		if err := current.findBest(ctx); err != nil {
			return current, err
		}
		if current.best != nil {
			// A candidate is rejected by the first trial that it fails, so only the last one dropped is known to be necessary.
			return current.restoreStresses(ctx, dropped[:max(0, len(dropped)-1)])
		}
		if len(current.stresses) == 0 {
			return first, nil
		}
		stress := slices.MaxFunc(current.stresses, func(a, b evaluate.Stress) int { return cmp.Compare(current.countFailures(a), current.countFailures(b)) })
		if current.countFailures(stress) == 0 {
			return first, nil
		}
		current, dropped = s.newSearch(removeStress(current.stresses, stress)), append(dropped, stress)
	}
}

// restoreStresses returns the search that also requires each of stresses that some candidate survives.
func (s *search) restoreStresses(ctx context.Context, stresses []evaluate.Stress) (*search, error) {
	for _, stress := range stresses {
		stricter := s.newSearch(append(slices.Clone(s.stresses), stress))
		err := stricter.findBest(ctx)
		if stricter.best != nil {
			s = stricter
		}
		if err != nil {
			return s, err
		}
	}
	return s, nil
}

// getOutcome returns the outcome of the first request. If it must be simulated, the others are prefetched with it.
func (s *session) getOutcome(ctx context.Context, requests ...trialRequest) (outcome, error) {
	if err := s.prefetchTrials(ctx, requests...); err != nil {
		return outcome{}, err
	}
	c, key := requests[0].candidate, requests[0].key
	result := s.outcomes[key]
	unstressed := key
	unstressed.Stress, unstressed.Complete = "", key.Complete && result.Miss != nil
	s.chargeRun(runKey{key, c.Peaks.isPartial(key.Trial)}, result.Work)
	s.chargeRun(runKey{unstressed, c.Peaks.isPartial(key.Trial)}, result.UnstressedWork)
	c.isSimulated, c.figures = true, cmp.Or(result.Figures, c.figures)
	return result, nil
}

func (s *session) chargeRun(key runKey, work float64) {
	if work > 0 && !s.chargedRuns[key] {
		s.spentWork += work
		s.chargedRuns[key] = true
	}
}

// completeRun ensures that c has the figures of a complete run.
func (s *session) completeRun(ctx context.Context, c *candidate) error {
	if c.figures != nil {
		return nil
	}
	result, err := s.getOutcome(ctx, trialRequest{c, trialKey{Candidate: c.index, Complete: true}})
	c.miss = cmp.Or(result.Miss, c.miss)
	return err
}

type trialRequest struct {
	candidate *candidate
	key       trialKey
}

// prefetchTrials simulates the requests concurrently and in order, unless the first, which the
// search needs next, is known. A miss cancels the later requests of the same candidate.
func (s *session) prefetchTrials(ctx context.Context, requests ...trialRequest) error {
	var pending []trialRequest
	for i, request := range requests {
		if result, ok := s.outcomes[request.key]; !ok {
			pending = append(pending, request)
		} else if i == 0 || result.Miss != nil {
			break
		}
	}
	// Each request's context is the parent of the next one of its candidate.
	contexts, cancels := make([]context.Context, len(pending)), make([]context.CancelFunc, len(pending))
	for i, request := range pending {
		parent := ctx
		if i > 0 && pending[i-1].candidate == request.candidate {
			parent = contexts[i-1]
		}
		contexts[i], cancels[i] = context.WithCancel(parent)
		defer cancels[i]()
		if _, err := s.getRunner(ctx, request.candidate); err != nil {
			return err
		}
	}
	outcomes := make([]*outcome, len(pending))
	err := parallel.ForEach(ctx, len(pending), func(_ context.Context, i int) error {
		result, err := pending[i].simulate(contexts[i])
		if err != nil && contexts[i].Err() != nil {
			return ctx.Err() // nil if an earlier miss cancelled it
		}
		if err == nil {
			outcomes[i] = &result
		}
		if result.Miss != nil {
			cancels[i]()
		}
		return err
	})
	for i, result := range outcomes {
		if result != nil {
			s.outcomes[pending[i].key] = *result
		}
	}
	return err
}

func (r trialRequest) simulate(ctx context.Context) (outcome, error) {
	if r.key.Complete {
		return r.candidate.runner.runComplete(ctx)
	}
	return r.candidate.runner.runTrial(ctx, r.key.Trial)
}

func (s *session) getRunner(ctx context.Context, c *candidate) (*trialRunner, error) {
	if c.runner == nil {
		variant, err := s.buildVariant(ctx, s.space.getSettings(c.index))
		if err != nil {
			return nil, err
		}
		c.runner = &trialRunner{plan: s.Plan, variant: variant, peaks: &c.Peaks}
	}
	return c.runner, nil
}
