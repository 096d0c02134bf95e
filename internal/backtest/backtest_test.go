package backtest

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/ecssim/ecssim/scenarios"
)

// The service of the real history in testdata/ecs, whose README has these figures.
const realService = `
[service.api]
cpu = 256
memory = 512
min_tasks = 1
max_tasks = 3
tasks = 1
idle_cpu = 2.55
start_time = "30s"
boot_time = "3s"
policies = ["cpu"]
endpoint.request = { cpu = "160.5ms", cv = 0 }

[policy.cpu]
type = "target_tracking"
metric = "cpu"
target = 60
scale_out_cooldown = "60s"
scale_in_cooldown = "180s"
high_alarm_second = 50
low_alarm_second = 45

[policy.night]
type = "scheduled"
schedule = "cron(0 20 * * ? *)"
min_tasks = 2
`

const (
	realMetrics    = "../../testdata/ecs/cpu_metrics.csv"
	realActivities = "../../testdata/ecs/cpu_activities.csv"
)

func runBacktest(t *testing.T, set []string, paths ...string) (*Result, error) {
	t.Helper()
	scenario, err := scenarios.Parse("api.toml", "", []byte(realService), scenarios.Options{Incomplete: true, Set: set})
	if err != nil {
		t.Fatal(err)
	}
	return Run(t.Context(), scenario.Variants[0], paths, Options{})
}

func writeFile(t *testing.T, name, text string) string {
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(text), 0o666); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestRealHistory(t *testing.T) {
	var items []string
	for at, desired := range map[string]int{"20:10:50": 2, "20:13:50": 3, "20:37:45": 2, "20:41:45": 1} {
		items = append(items, fmt.Sprintf(`{"ActivityId": %[1]q, "ResourceId": "service/c/other-name",
			"Description": "Setting desired count to %d.", "StartTime": "2026-11-17T%[1]s.49-03:00"}`, at, desired))
	}
	list := "[" + strings.Join(items, ",") + "]"
	for _, activities := range []string{realActivities, writeFile(t, "a.json", `{"ScalingActivities": `+list+"}"), writeFile(t, "a.json", list)} {
		r, err := runBacktest(t, nil, realMetrics, activities)
		if err != nil {
			t.Fatal(err)
		}
		if a := r.Activities; a.Real != 4 || a.Simulated != 4 || a.SameCount != 4 || a.MaxOffset > time.Minute {
			t.Errorf("activities %+v", *a)
		}
		if r.CPU.MeanError > 4 || len(r.CPU.At) != 54 || r.Tasks.MeanError > 0.1 {
			t.Errorf("CPU is off by %v over %d minutes, tasks by %v", r.CPU.MeanError, len(r.CPU.At), r.Tasks.MeanError)
		}
	}
}

func TestAlarmSecondsAreInferredFromActivities(t *testing.T) {
	activities := writeFile(t, "a.json", `{"ScalingActivities": [
		{"ActivityId": "1", "Description": "Setting desired count to 2.", "Cause": "triggered policy x", "StartTime": "2026-11-17T23:10:50.49Z"},
		{"ActivityId": "2", "Description": "Setting desired count to 1.", "Cause": "triggered policy x", "StartTime": "2026-11-17T23:41:45.49Z"}]}`)
	r, err := runBacktest(t, []string{"policy.cpu.high_alarm_second=", "policy.cpu.low_alarm_second="}, realMetrics, activities)
	if err != nil {
		t.Fatal(err)
	}
	if len(r.Simulated.Activities) != 4 {
		t.Fatalf("activities %+v", r.Simulated.Activities)
	}
	for i, expected := range []int{50, 50, 45, 45} {
		if actual := r.Simulated.Activities[i].At % 60; actual != expected {
			t.Errorf("activity %d came at second %d, expected %d", i, actual, expected)
		}
	}
}

func TestWrongCPUTimeIncreasesError(t *testing.T) {
	r, err := runBacktest(t, []string{"service.api.endpoint.request.cpu=40ms"}, realMetrics, realActivities)
	if err != nil || r.Activities.Matched != 0 || r.Activities.Real != 4 || r.Tasks.MeanError < 1 {
		t.Errorf("actual %+v, %v", r, err)
	}
}

func TestEarlierScheduledActionSetsStartingLimits(t *testing.T) {
	r, err := runBacktest(t, []string{"service.api.policies=cpu,night"}, realMetrics)
	if err != nil || r.Simulated.Tasks.Min != 2 {
		t.Errorf("actual %+v, %v", r, err)
	}
}

func TestErrorsAreMeansOfAbsoluteDifferences(t *testing.T) {
	metrics := writeFile(t, "m.csv", "time,requests,tasks\n2026-03-02 12:00,5,2\n2026-03-02 12:05,5,1\n2026-03-02 12:10,5,5\n")
	r, err := runBacktest(t, []string{"service.api.policies="}, metrics)
	if err != nil {
		t.Fatal(err)
	}
	if c := r.Tasks; c.SimulatedMean != 2 || c.MeanError != 4.0/3 || c.MaxError != 3 || c.MaxErrorAt != 10*time.Minute || r.CPU != nil {
		t.Errorf("actual %+v", c)
	}
}

func TestRecordingsThatCannotBeCompared(t *testing.T) {
	requests := writeFile(t, "r.csv", "time,requests\n2026-03-02 12:00,60\n2026-03-02 12:01,60\n")
	cpu := writeFile(t, "c.csv", "time,cpu\n2026-03-09 12:00,60\n2026-03-09 12:01,60\n")
	for expected, paths := range map[string][]string{"nothing to compare": {requests}, "same hours": {requests, cpu}, "no requests": {cpu}} {
		if _, err := runBacktest(t, nil, paths...); err == nil || !strings.Contains(err.Error(), expected) {
			t.Errorf("actual %v, expected %q", err, expected)
		}
	}
}

func TestMatchKeepsOrderDirectionAndWindow(t *testing.T) {
	change := func(minute, from, to int) Change {
		return Change{At: time.Duration(minute) * time.Minute, From: from, To: to}
	}
	a := matchActivities([]Change{change(10, 2, 4), change(30, 4, 3), change(60, 3, 2)},
		[]Change{change(8, 2, 3), change(12, 3, 4), change(30, 4, 5), change(71, 5, 4)})
	if a.Matched != 1 || a.SameCount != 1 || a.MaxOffset != 2*time.Minute || len(a.Pairs) != 6 {
		t.Errorf("actual %+v", *a)
	}
}

func TestScenarioTimezoneAppliesToRecordings(t *testing.T) {
	metrics := writeFile(t, "m.csv", "time,requests,tasks\n2026-03-02 09:00,5,2\n2026-03-02 09:05,5,2\n")
	r, err := runBacktest(t, []string{"service.api.traffic.file=" + metrics, "service.api.traffic.timezone=Asia/Tokyo"}, metrics)
	if err != nil || !r.Variant.Config.Start.Equal(time.Date(2026, 3, 2, 0, 0, 0, 0, time.UTC)) || len(r.Tasks.At) != 2 {
		t.Errorf("actual %+v, %v", r, err)
	}
}
