package validation

import (
	"bytes"
	"flag"
	"math"
	"os"
	"runtime"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/ecssim/ecssim/internal/validation/closedloop"
)

var update = flag.Bool("update", false, "rewrite docs/validation.md and its plots")

var (
	recordings  = sync.OnceValues(func() ([]Recording, error) { return ReplayRecordings("../../testdata/puma") })
	experiments = sync.OnceValues(func() ([]closedloop.Experiment, error) { return closedloop.ReplayExperiments("../../testdata/fleet") })
	histories   = sync.OnceValues(func() ([]History, error) { return ReplayHistories("../../testdata/ecs") })
	deploy      = sync.OnceValues(func() ([]Measurement, error) { return ReplayDeploy("../../testdata/ecs") })
	spiral      = sync.OnceValues(func() ([]Measurement, error) { return ReplaySpiral("../../testdata/ecs") })
	theory      = sync.OnceValues(RunTheoryChecks)
)

func mustGet[T any](t *testing.T, results func() ([]T, error)) []T {
	t.Helper()
	all, err := results()
	if err != nil || len(all) == 0 {
		t.Fatalf("%d results: %v", len(all), err)
	}
	return all
}

func TestRealPuma(t *testing.T) {
	for _, r := range mustGet(t, recordings) {
		if _, listed := knownMisses[r.Name]; listed != r.IsMissed() {
			t.Errorf("%s is %s, and listed as a miss: %v\n%+v", r.Name, r.ClassifyError(), listed, r)
		}
	}
	if s := summarizeRecordings(mustGet(t, recordings), false); 10*s.WithinTolerance < 9*s.Total || 3*s.WithinGoal < 2*s.Total {
		t.Errorf("%+v, expected nine in ten within 25%% and two thirds within 10%%", s)
	}
}

func TestRealECS(t *testing.T) {
	all := mustGet(t, histories)
	cpu, requests := all[0], all[1]
	// The CPU history has a minute only half a point under its target.
	for i, tolerance := range []time.Duration{time.Minute, time.Second} {
		h := all[i]
		if len(h.Simulated) != len(h.Real) {
			t.Fatalf("%s: activities %v, expected %v", h.Name, h.Simulated, h.Real)
		}
		for j, real := range h.Real {
			if actual := h.Simulated[j]; actual.Desired != real.Desired || actual.At.Sub(real.At).Abs() > tolerance {
				t.Errorf("%s: %v, expected %v", h.Name, actual, real)
			}
		}
	}
	for _, c := range []struct {
		history   History
		from, to  string
		tolerance float64
	}{
		{cpu, "23:06", "23:09", 4}, {cpu, "23:16", "23:18", 4}, {cpu, "23:22", "23:36", 4},
		{cpu, "23:38", "23:38", 2}, {cpu, "23:42", "23:42", 2}, // only if a draining task counts
		{requests, "19:18", "20:36", 2},
	} {
		if actual := c.history.ComputeMetricError(c.from, c.to); !(actual <= c.tolerance) {
			t.Errorf("%s from %s to %s: the metric is off by %.2f, over %v", c.history.Name, c.from, c.to, actual, c.tolerance)
		}
	}
}

// The two recorded batch periods, 417 s and 405 s, differ by 3%. The tolerance is 5%.
func TestRealDeploy(t *testing.T) {
	for _, m := range mustGet(t, deploy) {
		if math.Abs(m.Simulated[0]-m.Real) > 0.05*m.Real {
			t.Errorf("%s: %v s, expected %v s", m.Name, m.Simulated[0], m.Real)
		}
	}
}

// The spiral's work is assumed, so only its outcome is asserted: most requests
// fail while average CPU stays under saturation. The page pins the errors.
func TestRealSpiral(t *testing.T) {
	measurements := mustGet(t, spiral)
	if failed := measurements[0]; failed.Simulated[0] < 50 {
		t.Errorf("%s: %v, expected over 50", failed.Name, failed.Simulated[0])
	}
	if !slices.ContainsFunc(measurements[2:], func(m Measurement) bool { return m.Simulated[0] < 90 }) {
		t.Errorf("average CPU %+v, expected a minute under 90%%", measurements[2:])
	}
}

func TestTheory(t *testing.T) {
	for _, c := range mustGet(t, theory) {
		if !(math.Abs(c.Simulated-c.Theory) <= c.Margin) || c.Margin > 0.1*c.Theory {
			t.Errorf("%+v", c)
		}
	}
}

func TestPageIsCurrent(t *testing.T) {
	if runtime.GOARCH != "amd64" {
		t.Skip("the page's figures are amd64's; other processors round differently")
	}
	const path = "../../docs/validation.md"
	page, err := RenderPage(mustGet(t, recordings), mustGet(t, experiments), mustGet(t, histories), mustGet(t, deploy), mustGet(t, spiral), mustGet(t, theory))
	if err != nil {
		t.Fatal(err)
	}
	if *update {
		plot, err := RenderPlot(mustGet(t, recordings))
		if err != nil {
			t.Fatal(err)
		}
		var fleetPlot bytes.Buffer
		if err := closedloop.BuildFigure(mustGet(t, experiments)).WritePNG(&fleetPlot); err != nil {
			t.Fatal(err)
		}
		for path, content := range map[string][]byte{path: page, "../../docs/validation.png": plot, "../../docs/validation-fleet.png": fleetPlot.Bytes()} {
			if err := os.WriteFile(path, content, 0o644); err != nil {
				t.Fatal(err)
			}
		}
	}
	if stored, _ := os.ReadFile(path); string(stored) != string(page) {
		t.Error("docs/validation.md is out of date: go test ./internal/validation -update")
	}
}
