package evaluate

import (
	"cmp"
	"context"
	"reflect"
	"slices"

	"github.com/ecssim/ecssim/internal/parallel"
	"github.com/ecssim/ecssim/scenarios"
	"github.com/ecssim/ecssim/sim"
)

// minSLOMargin is the distance of the worst window from its limit, as a fraction of the
// limit, under which a verdict is in doubt.
const minSLOMargin = 0.2

// Sensitivity says on which guesses a variant's verdict depends.
type Sensitivity struct {
	SensitiveTo     []scenarios.Setting // each one reverses the verdict by itself
	UntestedGuesses []scenarios.Setting // in play, but the budget did not cover them
}

// SensitivitySubject is a variant whose verdict is to be tested.
type SensitivitySubject struct {
	Run   *Run         // on the first of Seeds
	Seeds []SeedResult // those that decided the verdict
}

// sensitivityTrial reruns one subject with another value of one guess.
type sensitivityTrial struct {
	subject      int // index
	setting      scenarios.Setting
	config       sim.Config
	hasPassed    bool     // the subject passed on every seed
	requestCount int64    // of one complete run
	pendingSeeds []uint64 // empty once the trial is decided
	runCount     int
	isReversed   bool

	screen *sensitivityTrial // if not nil, this trial runs only after that one is reversed
}

// minScreenedCount is the number of guesses from which a clear pass is first tried with all of them at once.
// Each service has its own, so that one run for each guess would be quadratic in the services.
const minScreenedCount = 5

// FindSensitivities reruns each subject with the other plausible value of each guess
// that came into play, within a budget of simulated requests. A pass is reversed by
// one failing seed, and a failure if every seed passes. Versions are always tried;
// the other guesses only if the verdict is in doubt.
func FindSensitivities(ctx context.Context, subjects []SensitivitySubject, budget int64) ([]Sensitivity, error) {
	trials, err := planSensitivityTrials(ctx, subjects)
	if err != nil {
		return nil, err
	}
	// Each batch reserves complete runs and is charged for what it used, since a failing run ends early.
	for batch := selectBatch(trials, budget); len(batch) > 0; batch = selectBatch(trials, budget) {
		requestCounts, err := parallel.Map(ctx, len(batch), func(ctx context.Context, index int) (int64, error) { return batch[index].runNextSeed(ctx) })
		if err != nil {
			return nil, err
		}
		for _, count := range requestCounts {
			budget -= count
		}
	}
	sensitivities := make([]Sensitivity, len(subjects))
	for _, trial := range trials {
		switch sensitivity := &sensitivities[trial.subject]; {
		case trial.setting == scenarios.Setting{}: // a screen
		case trial.screen != nil && trial.screen.runCount > 0 && !trial.screen.isReversed:
		case trial.isReversed:
			sensitivity.SensitiveTo = append(sensitivity.SensitiveTo, trial.setting)
		case len(trial.pendingSeeds) > 0 && (trial.runCount == 0 || !trial.hasPassed):
			sensitivity.UntestedGuesses = append(sensitivity.UntestedGuesses, trial.setting)
		}
	}
	return sensitivities, nil
}

// planSensitivityTrials returns the trials in order of priority: each subject's first
// guess, then each one's second, and so on.
func planSensitivityTrials(ctx context.Context, subjects []SensitivitySubject) (trials []*sensitivityTrial, err error) {
	ranks := map[*sensitivityTrial]int{}
	for index, subject := range subjects {
		variant := subject.Run.Variant
		hasPassed, isMarginal := classifySeeds(subject.Seeds)
		newTrial := func(setting scenarios.Setting, changed *scenarios.Variant) *sensitivityTrial {
			return &sensitivityTrial{subject: index, setting: setting, config: ApplyDefaultSLOs(changed.Config), hasPassed: hasPassed,
				requestCount: CountSimulatedRequests(subject.Run.Result), pendingSeeds: selectTrialSeeds(subject.Seeds, hasPassed, isMarginal)}
		}
		var settings []scenarios.Setting
		for _, setting := range listAlternatives(subject.Run, hasPassed, isMarginal) {
			changed, err := variant.WithContext(ctx, setting)
			if ctx.Err() != nil {
				return nil, ctx.Err()
			}
			if err != nil || reflect.DeepEqual(changed.Config.Services, variant.Config.Services) {
				continue // given keys exclude or override the alternative
			}
			trial := newTrial(setting, &changed)
			trials, ranks[trial], settings = append(trials, trial), len(settings), append(settings, setting)
		}
		if !hasPassed || isMarginal || len(settings) < minScreenedCount {
			continue
		}
		if changed, err := variant.WithContext(ctx, settings...); err == nil {
			screen := newTrial(scenarios.Setting{}, &changed)
			for _, trial := range trials[len(trials)-len(settings):] {
				trial.screen = screen
			}
			trials = append(trials, screen)
		}
	}
	slices.SortStableFunc(trials, func(a, b *sensitivityTrial) int {
		return cmp.Or(cmp.Compare(ranks[a], ranks[b]), cmp.Compare(subjects[a.subject].Run.Name, subjects[b.subject].Run.Name))
	})
	return trials, nil
}

// classifySeeds reports whether every seed passed, and whether that verdict is in
// doubt: the seeds disagree, or one of them is within minSLOMargin of the SLO.
func classifySeeds(seeds []SeedResult) (hasPassed, isMarginal bool) {
	var count PassCount
	for _, seed := range seeds {
		count.Add(seed.Verdict)
		isMarginal = isMarginal || seed.SLOUsage > 1-minSLOMargin && seed.SLOUsage < 1+minSLOMargin
	}
	return count.AllPassed(), isMarginal || count.Passed > 0 && !count.AllPassed()
}

// listAlternatives returns the settings that could reverse the verdict, for the keys that the user did not give.
func listAlternatives(run *Run, hasPassed, isMarginal bool) (settings []scenarios.Setting) {
	var versions, others []guess
	for _, service := range slices.SortedFunc(slices.Values(run.Config.Services), func(a, b sim.Service) int { return cmp.Compare(a.Name, b.Name) }) {
		index := slices.IndexFunc(run.Result.Services, func(result sim.ServiceResult) bool { return result.Name == service.Name })
		versions = append(versions, listVersionGuesses(&service)...)
		if result := &run.Result.Services[index]; isMarginal {
			others = slices.Concat(others, listStartupGuesses(&service, result), listScalingGuesses(&service, result))
		}
	}
	for _, candidate := range slices.Concat(versions, others) {
		value := candidate.optimistic
		if hasPassed {
			value = candidate.pessimistic
		}
		if setting := scenarios.Set(value, candidate.path...); value != nil && run.IsAssumed(setting.Path) && !slices.Contains(settings, setting) {
			settings = append(settings, setting)
		}
	}
	return settings
}

// selectTrialSeeds orders seeds so that a trial is decided early: those that failed come first.
// A pass that is not in doubt is retried on the given seed only.
func selectTrialSeeds(results []SeedResult, hasPassed, isMarginal bool) []uint64 {
	var failed, passed []uint64
	for _, result := range results {
		if result.Passed() {
			passed = append(passed, result.Seed)
		} else {
			failed = append(failed, result.Seed)
		}
	}
	if hasPassed && !isMarginal {
		return passed[:1]
	}
	return append(failed, passed...)
}

// selectBatch returns the undecided trials that budget covers. Those that have so far
// reversed a failure come first, because only their remaining seeds can confirm it.
func selectBatch(trials []*sensitivityTrial, budget int64) (batch []*sensitivityTrial) {
	getPriority := func(trial *sensitivityTrial) int {
		if trial.hasPassed {
			return trial.runCount
		}
		return -trial.runCount
	}
	pending := slices.DeleteFunc(slices.Clone(trials), func(trial *sensitivityTrial) bool {
		return len(trial.pendingSeeds) == 0 || trial.screen != nil && !trial.screen.isReversed
	})
	slices.SortStableFunc(pending, func(a, b *sensitivityTrial) int { return cmp.Compare(getPriority(a), getPriority(b)) })
	for _, trial := range pending {
		if trial.requestCount <= budget {
			batch, budget = append(batch, trial), budget-trial.requestCount
		}
	}
	return batch
}

// runNextSeed simulates the next seed until it misses the SLO, and returns the simulated requests.
func (t *sensitivityTrial) runNextSeed(ctx context.Context) (int64, error) {
	config := t.config
	config.Seed, config.Observe = t.pendingSeeds[0], (*sim.Result).MeetsSLO
	result, err := sim.Run(ctx, config)
	if err != nil {
		return 0, err
	}
	t.pendingSeeds, t.runCount = t.pendingSeeds[1:], t.runCount+1
	if !CheckRun(&config, &result).Passed() {
		t.isReversed, t.pendingSeeds = t.hasPassed, nil
	} else if len(t.pendingSeeds) == 0 {
		t.isReversed = !t.hasPassed
	}
	return CountSimulatedRequests(&result), nil
}
