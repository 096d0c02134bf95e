package tune

import (
	"context"
	"slices"

	"github.com/ecssim/ecssim/internal/evaluate"
	"github.com/ecssim/ecssim/scenarios"
)

const (
	// completeSeedCount is the number of seeds on which a candidate's whole run is simulated.
	completeSeedCount = 3
	// seedCount includes the seeds that only simulate the peak. A search selects candidates
	// close to failing; one that passes 80% of seeds passes all 7 with probability 0.21.
	seedCount = 7
	// maxSeedCount bounds the seeds of task_loss, whose outcome depends most on when the alarms
	// fire. A candidate that passes 80% of seeds passes all 14 with probability under 0.05.
	maxSeedCount = 14
)

// Trial identifies one simulation that a candidate must pass.
type Trial struct {
	SeedIndex int             // 0 is the scenario's seed; see [evaluate.ComputeSeed]
	Stress    evaluate.Stress // "" for none
}

// ListUnseenSeeds returns the seeds other than the scenario's on which the winner's whole run passed.
func (p *Plan) ListUnseenSeeds() (seeds []uint64) {
	for index := 1; index < completeSeedCount; index++ {
		seeds = append(seeds, evaluate.ComputeSeed(p.Baseline.Config.Seed, index))
	}
	return seeds
}

// isPeakOnly reports whether the trial simulates only the interval around the peak load.
func (t Trial) isPeakOnly() bool {
	return t.SeedIndex >= completeSeedCount || t.SeedIndex > 0 && t.Stress != ""
}

// listAllTrials returns the trials in their default order. A stress trial waits for its seed's
// run without stress, so adjacent trials have different seeds, and can run concurrently.
func listAllTrials(stresses []evaluate.Stress) []Trial {
	trials := []Trial{{}, {SeedIndex: 1}}
	for _, stress := range append(slices.Clone(stresses), "") {
		for seedIndex := range maxSeedCount {
			if trial := (Trial{seedIndex, stress}); !slices.Contains(trials, trial) && (seedIndex < seedCount || stress == evaluate.TaskLoss) {
				trials = append(trials, trial)
			}
		}
	}
	return trials
}

// listTrials returns the trials that a candidate must pass. The peak-only trials counter the selection bias
// of a search, so they do not apply to the baseline, nor to a combination of services that have each passed them.
func (p *Plan) listTrials(index int, stresses []evaluate.Stress) []Trial {
	trials := listAllTrials(stresses)
	if index == baselineIndex || p.serviceResults != nil {
		return slices.DeleteFunc(trials, Trial.isPeakOnly)
	}
	return trials
}

// selectTrials returns trials without the seeds that are too expensive for a candidate with the given peaks.
func (p *Plan) selectTrials(trials []Trial, peaks peakIntervals) []Trial {
	count := peaks.countTaskLossSeeds(p.Baseline.Config.Duration)
	return slices.DeleteFunc(slices.Clone(trials), func(trial Trial) bool { return trial.SeedIndex >= count })
}

// buildVariant returns the baseline with settings applied, and with its effective SLOs in its Config.
func (p *Plan) buildVariant(ctx context.Context, settings []scenarios.Setting) (scenarios.Variant, error) {
	variant, err := p.Baseline.WithContext(ctx, settings...)
	variant.Config = evaluate.ApplyDefaultSLOs(variant.Config)
	return variant, err
}
