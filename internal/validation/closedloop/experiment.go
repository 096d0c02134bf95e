package closedloop

import (
	"math"
	"path/filepath"
	"slices"

	"github.com/ecssim/ecssim/scenarios"
	"github.com/ecssim/ecssim/sim"
)

// Experiment is one variant of a scenario file, with its real and simulated runs.
type Experiment struct {
	Name      string
	Real      []Run
	Predicted Ensemble // simulated and stored before the recordings were made
	Current   Ensemble // simulated now
}

// Ensemble is the simulated runs of one experiment, one for each seed.
type Ensemble []Run

// loadExperimentConfigs returns the variants of every scenario file in directory.
func loadExperimentConfigs(directory string) ([]sim.Config, error) {
	paths, err := filepath.Glob(filepath.Join(directory, "*.toml"))
	if err != nil {
		return nil, err
	}
	return LoadConfigs(paths...)
}

// LoadConfigs returns the Config of each variant of the scenarios at paths.
func LoadConfigs(paths ...string) (configs []sim.Config, err error) {
	for _, path := range paths {
		scenario, err := scenarios.Load(path, scenarios.Options{})
		if err != nil {
			return nil, err
		}
		for _, variant := range scenario.Variants {
			configs = append(configs, variant.Config)
		}
	}
	return configs, nil
}

func getPredictionPath(directory, experimentName string) string {
	return filepath.Join(directory, experimentName, "predicted.csv")
}

// ReplayExperiments simulates every experiment in directory, and reads its prediction and its recordings.
func ReplayExperiments(directory string) ([]Experiment, error) {
	configs, err := loadExperimentConfigs(directory)
	if err != nil {
		return nil, err
	}
	experiments := make([]Experiment, len(configs))
	for i, cfg := range configs {
		experiment := &experiments[i]
		experiment.Name = cfg.Name
		if experiment.Current, err = simulateSeeds(cfg); err != nil {
			return nil, err
		}
		if experiment.Predicted, err = readRuns(getPredictionPath(directory, cfg.Name)); err != nil {
			return nil, err
		}
		paths, err := filepath.Glob(filepath.Join(directory, cfg.Name, "*", "minutes.csv"))
		if err != nil {
			return nil, err
		}
		for _, path := range paths {
			runs, err := readRuns(path)
			if err != nil {
				return nil, err
			}
			experiment.Real = append(experiment.Real, runs...)
		}
	}
	return experiments, nil
}

// Spread is the distribution of one measure over the seeds.
type Spread struct{ Min, Median, Max float64 }

func (e Ensemble) computeSpread(measure func(Run) float64) Spread {
	values := make([]float64, len(e))
	for i, run := range e {
		values[i] = measure(run)
	}
	slices.Sort(values)
	last := len(values) - 1
	return Spread{values[0], (values[last/2] + values[(last+1)/2]) / 2, values[last]}
}

// Comparison is one real run against an ensemble.
type Comparison struct {
	MinuteCount          int
	MinutesWithinOneTask int // in which the mean running count is within 1 of the seeds' median
	RealFailures         int
	SimulatedFailures    Spread
}

// CompareRun compares a real run with the ensemble.
func (e Ensemble) CompareRun(real Run) Comparison {
	c := Comparison{MinuteCount: len(real.Minutes), RealFailures: real.CountFailures(),
		SimulatedFailures: e.computeSpread(func(r Run) float64 { return float64(r.CountFailures()) })}
	for i, minute := range real.Minutes {
		median := e.computeSpread(func(r Run) float64 { return r.Minutes[i].Tasks }).Median
		if math.Abs(minute.Tasks-median) <= 1+1e-9 { // the margin is for floating-point error
			c.MinutesWithinOneTask++
		}
	}
	return c
}

// HasFailuresInRange reports whether the real failure count lies within the range of the seeds.
func (c Comparison) HasFailuresInRange() bool {
	return c.SimulatedFailures.Min <= float64(c.RealFailures) && float64(c.RealFailures) <= c.SimulatedFailures.Max
}

// Score sums the comparisons of several runs.
type Score struct {
	MinuteCount, MinutesWithinOneTask int
	RunCount, RunsInRange             int
}

func (s *Score) addComparison(c Comparison) {
	s.MinuteCount += c.MinuteCount
	s.MinutesWithinOneTask += c.MinutesWithinOneTask
	s.RunCount++
	if c.HasFailuresInRange() {
		s.RunsInRange++
	}
}

// ComputePercentWithinOneTask returns MinutesWithinOneTask as a percentage of MinuteCount.
func (s Score) ComputePercentWithinOneTask() float64 {
	return 100 * float64(s.MinutesWithinOneTask) / float64(s.MinuteCount)
}

// Scores has the real runs of all experiments against each ensemble. Control scores each predicted
// seed against the other seeds, which is what an exact model would achieve.
type Scores struct{ Predicted, Current, Control Score }

// ComputeScores returns the scores of the experiments.
func ComputeScores(experiments []Experiment) (scores Scores) {
	for _, experiment := range experiments {
		for _, real := range experiment.Real {
			scores.Predicted.addComparison(experiment.Predicted.CompareRun(real))
			scores.Current.addComparison(experiment.Current.CompareRun(real))
		}
		for i, run := range experiment.Predicted {
			scores.Control.addComparison(slices.Delete(slices.Clone(experiment.Predicted), i, i+1).CompareRun(run))
		}
	}
	return scores
}
