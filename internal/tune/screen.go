package tune

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/ecssim/ecssim/internal/evaluate"
	"github.com/ecssim/ecssim/internal/findings"
	"github.com/ecssim/ecssim/internal/parallel"
	"github.com/ecssim/ecssim/scenarios"
	"github.com/ecssim/ecssim/sim"
)

const (
	// screenBudgetShare is the fraction of the remaining budget that the screen may use, leaving most for simulations.
	screenBudgetShare = 0.4
	// expectedRunCount is the work of a typical search in runs of the baseline, for the progress bar.
	expectedRunCount = 18
)

// estimate is the result of screening one candidate.
type estimate struct {
	MonthlyCost    float64
	BurnRate, Load float64       // the highest of any service; see [sim.ServiceEstimate]
	Peaks          peakIntervals `json:",omitempty"`
	Skip           *Skip         `json:",omitempty"` // set if the candidate is not to be simulated
}

// newEstimator sizes the estimator's measurements so that for all shapes together they cost about one
// run. A shape takes 1 capacity measurement and about 12 of load; each kind gets half of the work.
// The bounds keep the sampling error between 2% and 0.5%.
func (p *Plan) newEstimator(shapeCount int) *sim.FluidEstimator {
	computeSampleSize := func(divisor float64) int {
		return int(min(max(p.runWork/(divisor*float64(shapeCount)), 3000), 50_000))
	}
	return &sim.FluidEstimator{CapacitySampleSize: computeSampleSize(2), LoadSampleSize: computeSampleSize(24)}
}

// screenCandidates estimates the candidates of a share that have no estimate yet, and sorts all that have one.
func (s *session) screenCandidates(ctx context.Context, share Share) error {
	var pending []int
	count := s.space.countCandidates()
	for i := range count {
		// Multiplying by a large prime permutes the indexes, so that a screen that the budget ends has sampled the whole space.
		index := int(int64(i) * 15_485_863 % int64(count))
		if _, ok := s.estimates[index]; !ok && index%share.Count == share.getIndex() {
			pending = append(pending, index)
		}
	}
	s.progress.addExpectedWork(float64(len(pending))*s.computeEstimateWork() + expectedRunCount*s.runWork)
	screenContext, cancel := s.withBudgetShare(ctx, screenBudgetShare)
	defer cancel()
	var mutex sync.Mutex
	_ = parallel.ForEach(screenContext, len(pending), func(ctx context.Context, i int) error { // the only error is the context's
		result := s.estimateCandidate(ctx, s.space.getSettings(pending[i]))
		s.progress.addCompletedWork(s.computeEstimateWork())
		if ctx.Err() == nil {
			mutex.Lock()
			defer mutex.Unlock()
			s.estimates[pending[i]] = result
		}
		return nil
	})

	for index, result := range s.estimates {
		if result.Skip == nil {
			s.candidates = append(s.candidates, &candidate{estimate: result, index: index})
		}
	}
	s.sortCandidates()
	return ctx.Err()
}

func (s *session) sortCandidates() {
	slices.SortFunc(s.candidates, func(a, b *candidate) int {
		return cmp.Or(cmp.Compare(a.MonthlyCost, b.MonthlyCost), cmp.Compare(a.BurnRate, b.BurnRate), cmp.Compare(a.Load, b.Load), cmp.Compare(a.index, b.index))
	})
}

// estimateCandidate estimates the scenario's seed without stress, unless the settings are invalid or have an error finding.
func (p *Plan) estimateCandidate(ctx context.Context, settings []scenarios.Setting) estimate {
	variant, err := p.buildVariant(ctx, settings)
	if errs, ok := errors.AsType[scenarios.Errors](err); ok {
		return estimate{Skip: &Skip{Reason: errs[0].Key + " is not valid with the other settings", Example: errs[0].Message}}
	}
	if len(variant.Config.Services) != len(p.Baseline.Config.Services) {
		return estimate{Skip: &Skip{Reason: "tune cannot add a service"}}
	}
	for _, finding := range findings.RunStaticChecks(&variant) {
		if finding.Severity == findings.Error {
			return estimate{Skip: &Skip{Reason: "check finds " + string(finding.Code), Example: finding.Message}}
		}
	}
	run, err := p.estimator.EstimateRun(ctx, variant.Config)
	if err != nil {
		return estimate{Skip: &Skip{Reason: err.Error()}}
	}
	result := estimate{MonthlyCost: evaluate.ExtrapolateMonthlyCost(run.Cost, run.MinHourlyCost, variant.Config.Duration),
		Peaks: findPeakIntervals(&variant.Config, run.TaskCounts)}
	for _, service := range run.Services {
		result.BurnRate, result.Load = max(result.BurnRate, service.SLOBurnRate), max(result.Load, service.PeakUtilization)
	}
	return result
}
