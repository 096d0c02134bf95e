package policy_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/ecssim/ecssim/policy"
	"github.com/ecssim/ecssim/scenarios"
	"github.com/ecssim/ecssim/sim"
)

// These tests run policies in closed loop with the engine.

// simulateScenario runs a scenario with overrides, and returns its first service's result and its notes.
func simulateScenario(t *testing.T, text string, overrides ...string) (sim.ServiceResult, []string) {
	t.Helper()
	scenario, err := scenarios.Parse("test.toml", "", []byte(text), scenarios.Options{Set: overrides})
	if err != nil {
		t.Fatal(err)
	}
	variant := scenario.Variants[0]
	result, err := sim.Run(t.Context(), variant.Config)
	if err != nil {
		t.Fatal(err)
	}
	return result.Services[0], variant.Notes
}

func expectNote(t *testing.T, notes []string, expected string) {
	t.Helper()
	if !slices.ContainsFunc(notes, func(note string) bool { return strings.Contains(note, expected) }) {
		t.Errorf("notes %q, expected one containing %q", notes, expected)
	}
}

// Load grows by at most 3% a minute. A 70% target leaves 43% of headroom, which
// that consumes in 12 minutes: about one metric delay plus one cooldown.
func TestTargetTrackingFollowsRamp(t *testing.T) {
	const scenario = `
[service.app]
min_tasks = 2
max_tasks = 200
policies = ["cpu"]
traffic.points = [["0m", 25], ["10m", 28], ["20m", 33], ["30m", 42], ["40m", 56], ["50m", 76], ["60m", 100], ["70m", 110]]
endpoint.page = { cpu = "600ms", io = "100ms" }
[policy.cpu]
type = "target_tracking"
metric = "cpu"
target = 70`
	if result, _ := simulateScenario(t, scenario); result.Errors.Total() > 0 {
		t.Errorf("%d failed requests, expected 0", result.Errors.Total())
	}
	// Whether the restarted cooldown causes an outage depends on the alarm's second.
	if !slices.ContainsFunc([]string{"seed=1", "seed=2", "seed=3", "seed=4", "seed=5"}, func(seed string) bool {
		result, _ := simulateScenario(t, scenario, seed, "service.app.scaling.top_up_keeps_cooldown=false")
		return result.Errors.Total() > 0
	}) {
		t.Error("no failed requests with a restarted cooldown on 5 seeds, expected the frozen base count to cause some")
	}
}

func TestRunStartsWithinEarlierScheduledLimits(t *testing.T) {
	const scenario = `
start = 2027-01-04T11:00:00Z
duration = "10m"
[service.app]
min_tasks = 2
max_tasks = 20
policies = ["up", "down"]
traffic.rate = 1
endpoint.page.cpu = "15ms"
[policy.up]
type = "scheduled"
schedule = "cron(0 8 * * ? *)"
min_tasks = 10
[policy.down]
type = "scheduled"
schedule = "cron(0 20 * * ? *)"
min_tasks = 2`
	for override, expected := range map[string]float64{"seed=1": 10, "service.app.tasks=3": 10, "service.app.tasks=12": 12, "start=2027-01-04T21:00:00Z": 2} {
		if result, _ := simulateScenario(t, scenario, override); result.Tasks.Min != expected || result.Tasks.Max != expected {
			t.Errorf("%s: tasks %+v, expected %v throughout", override, result.Tasks, expected)
		}
	}
	_, notes := simulateScenario(t, scenario, "start=2027-01-04T19:55:00+09:00")
	expectNote(t, notes, "limits of 10 to 20 tasks")
	expectNote(t, notes, "policy.down never fires")
	expectNote(t, notes, "in time zone UTC next fires on Tue 2027-01-05 05:00 +09:00")
	if _, notes := simulateScenario(t, scenario, "start=2027-01-04T07:00:00Z", "duration=14h"); len(notes) > 0 {
		t.Errorf("notes %q, expected none when both actions fire", notes)
	}
}

func TestMissingLatencyDataRemovesNoTask(t *testing.T) {
	result, _ := simulateScenario(t, `
duration = "60m"
[service.app]
tasks = 4
min_tasks = 1
max_tasks = 4
policies = ["in"]
traffic.points = [["0m", 2], ["10m", 2], ["10m1s", 0]]
endpoint.page = { io = "2s", cv = 0 }
[policy.in]
type = "step"
metric = "latency_p95"
evaluation_periods = 15
treat_missing_data = "breaching"
steps = [{ below = 1, change = -1 }]`)
	if result.Tasks.Min != 4 || len(result.Holds) != 1 || result.Holds[0].Cause != policy.NoDatapoint {
		t.Errorf("tasks %+v and holds %+v, expected 4 tasks and one %s hold", result.Tasks, result.Holds, policy.NoDatapoint)
	}
}

func TestBacklogWithoutFillHasNoDataAtZeroTasks(t *testing.T) {
	const scenario = `
duration = "20m"
[service.jobs]
kind = "worker"
threads = 1
tasks = 0
min_tasks = 0
max_tasks = 5
policies = ["backlog"]
traffic.rate = 1
endpoint.work.io = "10s"
[policy.backlog]
type = "target_tracking"
metric = "backlog_per_task"
target = 2
no_data_at_zero_tasks = true`
	for override, expected := range map[string]float64{"seed=1": 0, "service.jobs.tasks=1": 5, "policy.backlog.no_data_at_zero_tasks=false": 5} {
		if result, _ := simulateScenario(t, scenario, override); result.Tasks.Max != expected {
			t.Errorf("%s: at most %v tasks, expected %v", override, result.Tasks.Max, expected)
		}
	}
}
