package validation

import (
	"context"
	"encoding/json"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/ecssim/ecssim/internal/validation/closedloop"
	"github.com/ecssim/ecssim/sim"
)

// Tolerances: relative on latency; on pool timeouts, the larger of a relative one and a count.
const (
	latencyGoal           = 0.10
	latencyTolerance      = 0.25
	timeoutTolerance      = 0.10
	timeoutCountTolerance = 5
)

// outsideLatency is the milliseconds of each recorded latency that are spent outside Puma, and so in no
// step. In overheads.json it is send_lag_ms plus per_request's wall_ms minus its cpu_ms: 0.6 + 0.77 - 0.5.
const outsideLatency = 0.87

// variableStepSeedCount is the number of seeds averaged for a recording whose step times are random.
const variableStepSeedCount = 20

// Recording compares a run of a real Puma with its simulation.
type Recording struct {
	Name                string
	Mean, P95, Timeouts Comparison // milliseconds, and requests
}

// Comparison is one measure, real and simulated.
type Comparison struct{ Real, Simulated float64 }

// ComputeError returns Simulated / Real - 1.
func (f Comparison) ComputeError() float64 { return f.Simulated/f.Real - 1 }

// ReplayRecordings replays every recording in the subdirectories of directory.
func ReplayRecordings(directory string) ([]Recording, error) {
	paths, err := filepath.Glob(filepath.Join(directory, "*", "scenario.toml"))
	if err != nil {
		return nil, err
	}
	all := make([]Recording, len(paths))
	for i, path := range paths {
		if all[i], err = replayRecording(filepath.Dir(path)); err != nil {
			return nil, err
		}
	}
	return all, nil
}

func replayRecording(directory string) (Recording, error) {
	var real struct {
		PoolTimeouts float64                     `json:"pool_timeouts"`
		Latency      struct{ Mean, P95 float64 } `json:"latency_ms"`
	}
	text, err := os.ReadFile(filepath.Join(directory, "measured.json"))
	if err != nil {
		return Recording{}, err
	}
	if err := json.Unmarshal(text, &real); err != nil {
		return Recording{}, err
	}
	configs, err := closedloop.LoadConfigs(filepath.Join(directory, "scenario.toml"))
	if err != nil {
		return Recording{}, err
	}
	cfg, seedCount := configs[0], 1.0
	if slices.ContainsFunc(cfg.Services[0].Endpoints, func(e sim.Endpoint) bool { return e.CV > 0 }) {
		seedCount = variableStepSeedCount
	}
	r := Recording{Name: filepath.Base(directory), Mean: Comparison{real.Latency.Mean, outsideLatency},
		P95: Comparison{real.Latency.P95, outsideLatency}, Timeouts: Comparison{Real: real.PoolTimeouts}}
	for range int(seedCount) {
		result, err := sim.Run(context.Background(), cfg)
		if err != nil {
			return Recording{}, err
		}
		s := &result.Services[0]
		r.Mean.Simulated += toMilliseconds(s.Latency.Mean) / seedCount
		r.P95.Simulated += toMilliseconds(s.Latency.P95) / seedCount
		r.Timeouts.Simulated += float64(s.Errors[sim.PoolTimeout]) / seedCount
		cfg.Seed++
	}
	return r, nil
}

func toMilliseconds(d time.Duration) float64 { return d.Seconds() * 1000 }

// The classes of a recording's latency error.
const (
	classWithinGoal      = "within 10%"
	classWithinTolerance = "within 25%"
	classMissed          = "missed"
)

// ClassifyError returns the class of the larger of the errors of mean and p95 latency.
func (r Recording) ClassifyError() string {
	switch largest := max(math.Abs(r.Mean.ComputeError()), math.Abs(r.P95.ComputeError())); {
	case largest <= latencyGoal:
		return classWithinGoal
	case largest <= latencyTolerance:
		return classWithinTolerance
	}
	return classMissed
}

// IsMissed reports whether the latency or the pool timeouts are outside their tolerance.
func (r Recording) IsMissed() bool {
	return r.ClassifyError() == classMissed ||
		math.Abs(r.Timeouts.Simulated-r.Timeouts.Real) > max(timeoutTolerance*r.Timeouts.Real, timeoutCountTolerance)
}

// IsBlind reports whether the run was recorded after the model's rules were fixed.
func (r Recording) IsBlind() bool { return strings.HasPrefix(r.Name, "blind_") }

// RecordingSummary counts recordings by their latency error. WithinTolerance includes WithinGoal.
type RecordingSummary struct{ Total, WithinTolerance, WithinGoal int }

// summarizeRecordings counts the recordings that are blind, or those that are not.
func summarizeRecordings(recordings []Recording, isBlind bool) (summary RecordingSummary) {
	for _, r := range recordings {
		if r.IsBlind() != isBlind {
			continue
		}
		summary.Total++
		switch r.ClassifyError() {
		case classWithinGoal:
			summary.WithinGoal++
			fallthrough
		case classWithinTolerance:
			summary.WithinTolerance++
		}
	}
	return summary
}
