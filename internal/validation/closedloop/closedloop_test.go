package closedloop

import (
	"errors"
	"flag"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/google/go-cmp/cmp"
)

const experimentDirectory = "../../../testdata/fleet"

var predict = flag.Bool("predict", false, "store the prediction of each experiment that has none")

// TestEveryScenarioHasAPrediction never replaces a prediction, which must predate the recordings.
func TestEveryScenarioHasAPrediction(t *testing.T) {
	configs, err := loadExperimentConfigs(experimentDirectory)
	if err != nil {
		t.Fatal(err)
	}
	for _, cfg := range configs {
		path := getPredictionPath(experimentDirectory, cfg.Name)
		if _, err := os.Stat(path); *predict && errors.Is(err, fs.ErrNotExist) {
			runs, err := simulateSeeds(cfg)
			if err != nil {
				t.Fatal(err)
			}
			if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), WriteRuns(path, runs)); err != nil {
				t.Fatal(err)
			}
		}
		if runs, err := readRuns(path); err != nil || len(runs) != seedCount {
			t.Errorf("%s has %d seeds, expected %d: %v", path, len(runs), seedCount, err)
		}
	}
}

func TestCompareRun(t *testing.T) {
	newRun := func(tasks float64, failures int) Run {
		return Run{Minutes: []Minute{{Tasks: 3}, {Tasks: tasks, Failures: failures}}}
	}
	ensemble := Ensemble{newRun(9, 40), newRun(4, 10), newRun(6, 30), newRun(4, 20)} // the median is 5 tasks
	for _, c := range []struct {
		real            Run
		expectedMinutes int
		isInRange       bool
	}{
		{newRun(6, 40), 2, true}, {newRun(4, 10), 2, true},
		{newRun(6.1, 41), 1, false}, {newRun(3.9, 9), 1, false},
	} {
		actual := ensemble.CompareRun(c.real)
		if actual.MinutesWithinOneTask != c.expectedMinutes || actual.HasFailuresInRange() != c.isInRange {
			t.Errorf("%+v: %+v, expected %d minutes and in range %v", c.real, actual, c.expectedMinutes, c.isInRange)
		}
	}
}

func TestRunsRoundTrip(t *testing.T) {
	expected := []Run{{1, []Minute{{4, 3.5, 61.2, 900, 7, 4, 2}, {}}}, {2, []Minute{{Tasks: 12}}}}
	path := filepath.Join(t.TempDir(), "minutes.csv")
	if err := WriteRuns(path, expected); err != nil {
		t.Fatal(err)
	}
	actual, err := readRuns(path)
	if diff := cmp.Diff(expected, actual); err != nil || diff != "" {
		t.Errorf("error %v, difference:\n%s", err, diff)
	}
}

func TestRealFleet(t *testing.T) {
	experiments, err := ReplayExperiments(experimentDirectory)
	if err != nil {
		t.Fatal(err)
	}
	scores := ComputeScores(experiments)
	for name, score := range map[string]Score{"stored predictions": scores.Predicted, "current simulator": scores.Current} {
		if score.RunCount < 6 || score.ComputePercentWithinOneTask() < 90 || 6*score.RunsInRange < 5*score.RunCount {
			t.Errorf("against the %s: %+v, expected 90%% of the minutes within one task and five of six runs in range", name, score)
		}
	}
}
