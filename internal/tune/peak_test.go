package tune

import (
	"fmt"
	"reflect"
	"testing"
	"time"

	"github.com/ecssim/ecssim/internal/evaluate"
	"github.com/ecssim/ecssim/sim"
)

// longScenario has one ramp, after an hour.
const longScenario = `duration = "2h"
slo.p95 = "20s"
policy.cpu = { type = "target_tracking", metric = "cpu", target = 50 }
[service.app]
min_tasks = 2
max_tasks = 12
policies = ["cpu"]
traffic.points = [["0m", 0.2], ["1h", 0.2], ["80m", 1.5], ["90m", 1.5], ["100m", 0.2]]
endpoint.page = { cpu = "2s", cv = 0.3 }
[tune]
"policy.cpu.target" = [30, 70]
"service.app.min_tasks" = [2, 7]
`

func TestPeakIntervalReplaysTheScaleInsBeforeThePeak(t *testing.T) {
	p := newTestPlan(t, parseScenario(t, longScenario, "duration=3h", "service.app.traffic={rate=0.5}"), Options{})
	config := evaluate.ApplyDefaultSLOs(p.Baseline.Config)
	var counts []sim.TaskCount
	for _, change := range [][2]int{{0, 6}, {92, 5}, {100, 4}, {110, 6}} { // minute, tasks
		counts = append(counts, sim.TaskCount{At: time.Duration(change[0]) * time.Minute, Desired: change[1], Running: change[1]})
	}
	// At a constant rate, the load per task is highest from minute 100.
	peaks := findPeakIntervals(&config, [][]sim.TaskCount{counts})
	peak := peaks[0]
	if peak.From != 85*time.Minute || peak.To != 120*time.Minute {
		t.Fatalf("the interval is %v to %v, expected 85m to 120m", peak.From, peak.To)
	}
	run, err := sim.Run(t.Context(), p.listTrialParts(t.Context(), config, peaks, Trial{1, evaluate.TaskLoss})[0].config)
	if err != nil {
		t.Fatal(err)
	}
	for _, at := range []time.Duration{85 * time.Minute, 93 * time.Minute, 100 * time.Minute} {
		if actual, expected := sim.GetCountAt(run.Services[0].Counts, at-peak.From).Desired, sim.GetCountAt(counts, at).Desired; actual != expected {
			t.Errorf("the desired count at %v is %d, expected %d", at, actual, expected)
		}
	}
}

func TestOnlyOverlappingPeaksShareAnInterval(t *testing.T) {
	text := `duration = "10h"` + "\n"
	for name, minute := range map[string]int{"a": 60, "b": 80, "c": 400} {
		text += fmt.Sprintf("service.%s = { tasks = 1, endpoint.page.cpu = '1ms', traffic.points = [['0m', 1], ['%dm30s', 9], ['10h', 1]] }\n", name, minute)
	}
	config, counts := evaluate.ApplyDefaultSLOs(parseScenario(t, text).Variants[0].Config), []sim.TaskCount{{Desired: 1, Running: 1}}
	var actual []float64
	for _, peak := range findPeakIntervals(&config, [][]sim.TaskCount{counts, counts, counts}) {
		actual = append(actual, peak.From.Minutes(), peak.To.Minutes())
	}
	if expected := []float64{60 - 15, 80 + 20, 400 - 15, 400 + 20}; !reflect.DeepEqual(actual, expected) {
		t.Errorf("the intervals begin and end at minutes %v, expected %v", actual, expected)
	}
}

func TestLongRunMatchesEnumerationAndShards(t *testing.T) {
	newPlan := func() *Plan { return newTestPlan(t, parseScenario(t, longScenario), defaultOptions) }
	expected := runSearch(t, newPlan())
	if optimum := findOptimumByEnumeration(t, expected.Plan); !expected.HasWinner() || expected.Dropped != nil || expected.Best.MonthlyCost > 1.02*optimum {
		t.Errorf("the best is %+v with %v dropped, and the optimum costs %v", expected.Best, expected.Dropped, optimum)
	}
	shards, err := newPlan().ReadShards(writeShards(t, newPlan(), 1, 1), "v1")
	if err != nil {
		t.Fatal(err)
	}
	actual := runSearch(t, newPlan(), shards...)
	if !reflect.DeepEqual(actual.Points, expected.Points) || len(actual.StressOutcomes) != len(defaultOptions.Stresses) {
		t.Errorf("the merged search has %+v and %d stress trials, expected %+v and every trial", actual.Points, len(actual.StressOutcomes), expected.Points)
	}
}

func TestWinningBaselineIsSimulatedOnceForEachSeed(t *testing.T) {
	scenario := parseScenario(t, steadyScenario+`tune."service.app.tasks" = [1]`, "service.app.tasks=5")
	var work int
	result := runSearch(t, newTestPlan(t, scenario, Options{Progress: func(done, _ int) { work = done }}))
	// Every seed of the baseline, one run of the candidate, and its estimate, which counts for under one more.
	if runCount := 1000 * float64(work) / result.runWork; !result.HasWinner() || runCount < seedCount || runCount > seedCount+2 {
		t.Errorf("the search took %.1f runs, expected %d to %d", runCount, seedCount, seedCount+2)
	}
}

func TestTaskLossSeedCountFollowsTheCostOfThePeak(t *testing.T) {
	for _, test := range []struct {
		override          string
		expectedSeedCount int
	}{
		{"duration=1h", 7},     // no interval
		{"duration=4h", 7 + 3}, // 240 minutes / (2 x 35)
		{"duration=24h", 14},
		{"service.app.memory_leak_per_hour=10", 7}, // no interval, which would omit the leak before it
	} {
		p := newTestPlan(t, parseScenario(t, longScenario, "duration=4h", test.override), Options{})
		trials := p.selectTrials(listAllTrials([]evaluate.Stress{evaluate.TaskLoss}), p.estimateCandidate(t.Context(), nil).Peaks)
		if actual := len(trials) - seedCount; actual != test.expectedSeedCount {
			t.Errorf("with %s, task_loss has %d seeds, expected %d", test.override, actual, test.expectedSeedCount)
		}
	}
}
