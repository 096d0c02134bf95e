package evaluate

import (
	"slices"
	"testing"
	"time"

	"github.com/ecssim/ecssim/sim"
)

// fleetScenario has a capacity of 10 requests a second for each task.
const fleetScenario = `duration = "90m"
slo = { error_rate = 0, p95 = "2s" }
[service.app]
tasks = 6
start_time = "3m"
endpoint.page = { cpu = "100ms", cv = 0 }
`

func TestStressTrialsFollowUtilization(t *testing.T) {
	for rate, expected := range map[string][]Stress{
		"30": nil,                         // 75% on 4 of 6 tasks, and at 1.5 times the traffic
		"48": {TaskLoss, Spike},           // 120% in both
		"55": {TaskLoss, Headroom, Spike}, // 101% with 10% more
	} {
		config, unstressed := simulateVariant(t, parseVariants(t, fleetScenario, "service.app.traffic.rate="+rate, "duration=45m"), 0)
		var failed []Stress
		for _, stress := range ListStresses() {
			trial, err := RunStress(t.Context(), *config, unstressed, stress, DefaultHeadroom)
			if err != nil {
				t.Fatal(err)
			}
			if !trial.Passed() {
				failed = append(failed, stress)
			}
		}
		if !slices.Equal(failed, expected) {
			t.Errorf("at %s requests a second, %v failed; expected %v", rate, failed, expected)
		}
	}
}

func TestTaskLossOccursAtPeakLoadAndEndsAfterRecovery(t *testing.T) {
	config, unstressed := simulateVariant(t, parseVariants(t, fleetScenario+"traffic.points = [['0m', 5], ['1230s', 32], ['25m', 5]]", "service.app.endpoint.page.io=500ms", "service.app.threads=10"), 0)
	trial, err := RunStress(t.Context(), *config, unstressed, TaskLoss, 0)
	if err != nil {
		t.Fatal(err)
	}
	expected := sim.Incident{At: 20 * time.Minute, Type: sim.Killed, Service: "app", Tasks: 2}
	if !slices.Equal(trial.Result.Incidents, []sim.Incident{expected}) || trial.Result.Duration != expected.At+RecoveryTime {
		t.Errorf("incidents are %v in a run of %v; expected %v", trial.Result.Incidents, trial.Result.Duration, expected)
	}
	if lost := trial.Result.Services[0].Errors[sim.TaskLost]; lost == 0 || !trial.Passed() {
		t.Errorf("%d requests were lost, with failures %v; expected some, exempt from the SLO", lost, trial.Failures)
	}
}

func TestParseStresses(t *testing.T) {
	for text, expected := range map[string][]Stress{"none": nil, "all": ListStresses(), "Spike, task-loss,spike": {TaskLoss, Spike}} {
		if actual, err := ParseStresses(text); err != nil || !slices.Equal(actual, expected) {
			t.Errorf("ParseStresses(%q) = %v, %v; expected %v", text, actual, err, expected)
		}
	}
	for _, text := range []string{"", "none,deploy", "zone"} {
		if _, err := ParseStresses(text); err == nil {
			t.Errorf("ParseStresses(%q) returned no error", text)
		}
	}
}
