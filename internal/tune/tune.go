// Package tune finds the configuration with the lowest monthly cost that passes
// on several seeds and survives the stress trials.
//
// Every candidate is first estimated (see [sim.FluidEstimator]), which gives its
// approximate cost. Cheapest first, each of its trials is then estimated, and those
// that are expected to pass are simulated, until one passes every trial. Only the
// figures of complete simulations are reported.
//
// The search requests trials in a fixed order, and each trial is deterministic.
// Additional cores and shards only compute trials in advance, so they cannot
// change the result.
//
// Start at [Plan.Run]. The candidates are defined in space.go, or in auto*.go and
// services.go for a scenario without ranges. screen.go and refine.go estimate them,
// search.go orders the trials of trial.go and peak.go, and result.go builds the result.
package tune

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/ecssim/ecssim/internal/evaluate"
	"github.com/ecssim/ecssim/internal/parallel"
	"github.com/ecssim/ecssim/scenarios"
	"github.com/ecssim/ecssim/sim"
)

// Options configure a search.
type Options struct {
	Stresses         []evaluate.Stress // the stress trials that the winner must survive
	ReportedStresses []evaluate.Stress // further trials that are run on the winner
	Headroom         float64           // fraction of traffic that the headroom trial adds
	Budget           time.Duration     // wall-clock limit; 0 is none
	StartTime        time.Time         // from which Budget counts, so that it can include loading; zero is now
	Progress         parallel.Progress
}

// Plan is the definition of a search.
type Plan struct {
	Options
	Baseline  scenarios.Variant
	SLOs      []evaluate.SLO // the baseline's effective SLOs
	Automatic bool           // the scenario has no [tune]
	Notes     []string       // the assumptions behind the choice of candidates

	space          space
	serviceResults []*Result        // the searches of single services, if the space combines their winners
	serviceChoices []serviceChoices // in the same order
	estimator      *sim.FluidEstimator
	runWork        float64 // of one simulation of the baseline; see measureWork
	searchCount    int     // of single services, if this plan is one of them; else 1
	progress       *progressMeter
}

// NewPlan defines the candidates: the baseline with every combination of the
// ranges, or with automatic ranges if there are none. For automatic ranges over
// several services, it also runs a search of each service.
func NewPlan(ctx context.Context, baseline scenarios.Variant, ranges []scenarios.Range, options Options) (*Plan, error) {
	p := newPlan(baseline, options, &progressMeter{progress: options.Progress})
	p.Automatic = len(ranges) == 0
	switch {
	case !p.Automatic:
		s := newSpace(ranges)
		p.setSpace(s, s.countShapes(&baseline.Config))
	case len(baseline.Config.Services) == 1:
		p.setSpace(p.buildServiceSpace(ctx, 0, 1))
	default:
		if err := p.searchEachService(ctx); err != nil {
			return nil, explainDeadline(err)
		}
	}
	return p, p.space.checkSize()
}

func newPlan(baseline scenarios.Variant, options Options, progress *progressMeter) *Plan {
	options.StartTime = cmp.Or(options.StartTime, time.Now())
	if options.Headroom == 0 {
		options.Stresses = removeStress(options.Stresses, evaluate.Headroom)
	}
	return &Plan{Options: options, Baseline: baseline, SLOs: evaluate.ListSLOs(&baseline.Config),
		runWork: predictWork(&baseline.Config), searchCount: 1, progress: progress}
}

func (p *Plan) setSpace(s space, shapeCount int) {
	p.space, p.estimator = s, p.newEstimator(shapeCount)
}

func (p *Plan) addNote(template string, args ...any) {
	if text := fmt.Sprintf(template, args...); !slices.Contains(p.Notes, text) {
		p.Notes = append(p.Notes, text)
	}
}

// Run searches the candidates. If ctx or the budget ends after the baseline's run
// is complete, the Result has the best candidate so far. Shards may be nil;
// otherwise they must come from [Plan.ReadShards].
func (p *Plan) Run(ctx context.Context, shards []Shard) (*Result, error) {
	s := newSession(p)
	for _, shard := range shards {
		s.mergeShard(shard)
	}
	result, err := s.run(ctx)
	if err != nil {
		return nil, explainDeadline(err)
	}
	if result.Stopped == nil {
		budgetContext, cancel := p.withBudgetShare(ctx, 1)
		defer cancel()
		if result.Stopped = result.search.addDetails(budgetContext, result); result.Stopped != nil && budgetContext.Err() == nil {
			return nil, result.Stopped
		}
	}
	for _, service := range p.serviceResults {
		result.Stopped = cmp.Or(result.Stopped, service.Stopped)
	}
	result.search.addPoints(context.WithoutCancel(ctx), result)
	result.Statistics = s.computeStatistics()
	return result, nil
}

func explainDeadline(err error) error {
	if errors.Is(err, context.DeadlineExceeded) {
		return errors.New("the budget ended before one run of today's configuration did; give a longer --budget")
	}
	return err
}

// withBudgetShare returns a context that ends after the given fraction of the remaining budget.
func (p *Plan) withBudgetShare(ctx context.Context, share float64) (context.Context, context.CancelFunc) {
	if p.Budget == 0 {
		return context.WithCancel(ctx)
	}
	return context.WithTimeout(ctx, time.Duration(share*float64(p.Budget-time.Since(p.StartTime))))
}

func removeStress(stresses []evaluate.Stress, stress evaluate.Stress) []evaluate.Stress {
	return slices.DeleteFunc(slices.Clone(stresses), func(other evaluate.Stress) bool { return other == stress })
}
