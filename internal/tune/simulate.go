package tune

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/ecssim/ecssim/internal/bottleneck"
	"github.com/ecssim/ecssim/internal/evaluate"
	"github.com/ecssim/ecssim/internal/findings"
	"github.com/ecssim/ecssim/scenarios"
	"github.com/ecssim/ecssim/sim"
)

// Figures summarize a complete run. With several services, errors are pooled and
// latencies are the highest of any service.
type Figures struct {
	Cost, MonthlyCost float64 // US dollars
	ErrorRate         float64
	P99               time.Duration
	MeetsSLO          bool
	Worst             sim.SLOResult // of any window of any service, without FirstMiss
}

// Miss is the first failure of a trial.
type Miss struct {
	Trial
	evaluate.Failure
	Bottleneck bottleneck.Bottleneck
	Finding    findings.Code // if set, the run passed but has this error finding, and Failure is zero

	FailedServices []int `json:",omitempty"` // the index of each service that failed before the run ended
}

// outcome is the part of a trial's result that the search keeps.
type outcome struct {
	Figures *Figures `json:",omitempty"` // set if the trial completed the scenario's seed without stress
	Miss    *Miss    `json:",omitempty"`

	// The trials of one interval and seed share their run without stress, so its work is separate.
	Work, UnstressedWork float64

	stressed *evaluate.StressResult // set for a stress trial of the scenario's seed, without its Result
}

// trialRunner simulates the trials of one candidate. It is safe for concurrent use.
type trialRunner struct {
	plan    *Plan
	variant scenarios.Variant
	peaks   *peakIntervals

	unstressedRuns sync.Map // unstressedKey to *sharedRun
}

// sharedRun is a run without stress, which concurrent trials wait for.
type sharedRun struct {
	mutex  sync.Mutex
	result *sim.Result // nil until it has ended without an error
}

// getUnstressedRun returns the run of part, up to its first miss of the SLO.
func (r *trialRunner) getUnstressedRun(ctx context.Context, part trialPart) (*sim.Result, error) {
	entry, _ := r.unstressedRuns.LoadOrStore(part.unstressedKey, &sharedRun{})
	shared := entry.(*sharedRun)
	shared.mutex.Lock()
	defer shared.mutex.Unlock()
	if shared.result == nil {
		part.config.Observe = r.plan.newObserver(true)
		run, err := sim.Run(ctx, part.config)
		if err != nil {
			return nil, err
		}
		shared.result = &run
	}
	return shared.result, nil
}

// runTrial simulates a trial until it misses the SLO.
func (r *trialRunner) runTrial(ctx context.Context, trial Trial) (result outcome, _ error) {
	for _, part := range r.plan.listTrialParts(ctx, r.variant.Config, *r.peaks, trial) {
		if err := r.runPart(ctx, trial, part, &result); err != nil || result.Miss != nil {
			return result, err
		}
	}
	return result, nil
}

// runPart adds one part of a trial to its outcome.
func (r *trialRunner) runPart(ctx context.Context, trial Trial, part trialPart, result *outcome) (err error) {
	config, unstressed := part.config, &sim.Result{}
	if trial.Stress != evaluate.Headroom {
		if unstressed, err = r.getUnstressedRun(ctx, part); err != nil {
			return err
		}
		result.UnstressedWork += measureWork(unstressed)
		result.Miss = r.findMiss(trial, part, unstressed)
	}
	if trial.SeedIndex == 0 && unstressed.Duration >= config.Duration {
		result.Figures = summarizeRun(&config, unstressed)
	}
	if result.Miss != nil {
		result.Miss.Stress = ""
	}
	if trial.Stress == "" || result.Miss != nil {
		return nil
	}
	config.Observe = r.plan.newObserver(true)
	stressed, err := evaluate.RunStress(ctx, config, unstressed, trial.Stress, r.plan.Headroom)
	if err != nil {
		return err
	}
	result.Work += measureWork(&stressed.Result)
	result.Miss = r.findMiss(trial, trialPart{part.unstressedKey, stressed.Config}, &stressed.Result)
	if stressed.Result = (sim.Result{}); trial.SeedIndex == 0 {
		result.stressed = &stressed
	}
	return nil
}

// findMiss returns the first failure of a trial's run, or nil. The zero Trial also fails on an error finding.
func (r *trialRunner) findMiss(trial Trial, part trialPart, run *sim.Result) *Miss {
	failures := evaluate.CheckRun(&part.config, run).Failures
	if len(failures) == 0 && trial == (Trial{}) {
		return findErrorFinding(&r.variant, run)
	}
	// The rules other than the SLO concern the end of the whole run, which an interval lacks.
	if len(failures) == 0 || part.isPartial && failures[0].Reason != evaluate.SLOMissed {
		return nil
	}
	failures[0].At += part.offset
	miss := &Miss{Trial: trial, Failure: failures[0], Bottleneck: bottleneck.FindFirstSaturated(&part.config, run)}
	for _, failure := range failures {
		miss.FailedServices = append(miss.FailedServices, failure.Service)
	}
	return miss
}

// runComplete simulates the scenario's seed without stress to its end, even if it misses the SLO.
func (r *trialRunner) runComplete(ctx context.Context) (outcome, error) {
	config := r.variant.Config
	config.Observe = r.plan.newObserver(false)
	run, err := sim.Run(ctx, config)
	if err != nil {
		return outcome{}, err
	}
	if run.MeetsSLO() { // the zero Trial's run would be the same
		r.unstressedRuns.Store(unstressedKey{}, &sharedRun{result: &run})
	}
	return outcome{Figures: summarizeRun(&config, &run), Miss: r.findMiss(Trial{}, trialPart{config: config}, &run), UnstressedWork: measureWork(&run)}, nil
}

// newObserver returns the Config.Observe of one run, which reports its progress.
// A combination of services continues after a miss, so that one run finds every service that fails.
func (p *Plan) newObserver(stopsAtMiss bool) func(*sim.Result) bool {
	reportedWork := 0.0
	return func(partial *sim.Result) bool {
		work := measureWork(partial)
		p.progress.addCompletedWork(work - reportedWork)
		reportedWork = work
		return !stopsAtMiss || p.serviceResults != nil || partial.MeetsSLO()
	}
}

func findErrorFinding(variant *scenarios.Variant, run *sim.Result) *Miss {
	all := findings.RunAllChecks(variant, run)
	if i := slices.IndexFunc(all, func(finding findings.Finding) bool { return finding.Severity == findings.Error }); i >= 0 {
		return &Miss{Finding: all[i].Code}
	}
	return nil
}

func summarizeRun(config *sim.Config, run *sim.Result) *Figures {
	figures := &Figures{Cost: run.Cost, MonthlyCost: evaluate.ComputeMonthlyCost(config, run), MeetsSLO: evaluate.CheckRun(config, run).Passed()}
	var total sim.Outcomes
	for i := range run.Services {
		service, worst := &run.Services[i], &figures.Worst
		total.Add(service.Outcomes)
		figures.P99 = max(figures.P99, service.Latency.P99)
		worst.ErrorRate = max(worst.ErrorRate, service.SLO.ErrorRate)
		worst.MinutesOutside = max(worst.MinutesOutside, service.SLO.MinutesOutside)
		worst.P50, worst.P95, worst.P99 = max(worst.P50, service.SLO.P50), max(worst.P95, service.SLO.P95), max(worst.P99, service.SLO.P99)
	}
	figures.ErrorRate = total.ErrorRate()
	return figures
}
