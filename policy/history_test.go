package policy

import (
	"encoding/csv"
	"math"
	"os"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/ecssim/ecssim/metrics"
)

func readHistory(t *testing.T, name string) [][]string {
	f, err := os.Open("../testdata/ecs/" + name + ".csv")
	if err != nil {
		t.Fatal(err)
	}
	defer f.Close()
	rows, err := csv.NewReader(f).ReadAll()
	if err != nil {
		t.Fatal(err)
	}
	return rows[1:]
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func parseTime(s string) time.Time { return must(time.Parse(time.RFC3339, s)) }

// replayHistory feeds a recorded metric to the policy and expects the recorded
// activities, each at its exact second.
func replayHistory(t *testing.T, name string, c fakeService) runResult {
	rows := readHistory(t, name+"_metrics")
	c.Start, c.durationSeconds = parseTime(rows[0][0]), len(rows)*60
	c.signal = func(_ Metric, start int) float64 { return must(strconv.ParseFloat(rows[start/60][2], 64)) }
	var expected []expectedDecision
	for _, row := range readHistory(t, name+"_activities") {
		expected = append(expected, expectedDecision{int(parseTime(row[0]).Sub(c.Start).Seconds()), must(strconv.Atoi(row[1]))})
	}
	o := c.runScaler(t)
	o.expectDecisions(t, expected...)
	return o
}

func TestRealCPUHistory(t *testing.T) {
	p := Policy{HighAlarmSecond: new(50), LowAlarmSecond: new(45), TargetTracking: &TargetTracking{
		Metric: Metric{Name: metrics.CPU}, Target: 60, ScaleOutCooldown: time.Minute, ScaleInCooldown: 3 * time.Minute,
	}}
	start := parseTime("2026-11-17T22:56:00Z")
	clock := func(second int) string { return start.Add(time.Duration(second) * time.Second).Format(time.TimeOnly) }
	var changes []string
	var ends []int
	var states [2]metrics.State
	var active bool
	o := replayHistory(t, "cpu", fakeService{
		Min: 1, Max: 3, Desired: 1, Policies: []Policy{p}, startupSeconds: 39,
		afterTick: func(now int, s *Scaler) {
			for i, name := range []string{"high", "low"} {
				state := s.triggers[i].alarm.GetState()
				if state != states[i] && (state == metrics.InAlarm || states[i] == metrics.InAlarm) {
					changes = append(changes, clock(now)+" "+name+" "+state.String())
				}
				states[i] = state
			}
			if active && s.activity == noActivity {
				ends = append(ends, now)
			}
			active = s.activity != noActivity
		},
	})

	if expected := []string{"23:10:50 high ALARM", "23:14:50 high OK", "23:31:45 low ALARM"}; !slices.Equal(changes, expected) {
		t.Errorf("alarm changes %v, expected %v", changes, expected)
	}
	for i, row := range readHistory(t, "cpu_activities") {
		if math.Abs(float64(ends[i])-parseTime(row[2]).Sub(start).Seconds()) > 5 {
			t.Errorf("activity %d ended at %s, recorded at %s", i, clock(ends[i]), row[2])
		}
	}
	if d := o.allDecisions[0]; clock(d.FirstBreach) != "23:05:00" || d.Lag != 3*time.Minute || math.Abs(d.Value-81.67) > 0.01 || d.Threshold != 60 {
		t.Errorf("first decision %+v", d)
	}
	if h := o.expectHold(t, InCooldown); clock(h.From) != "23:11:50" || clock(h.To) != "23:13:50" {
		t.Errorf("cooldown from %s to %s", clock(h.From), clock(h.To))
	}
	if h := o.expectHold(t, WouldFlap); clock(h.From) != "23:31:45" || clock(h.To) != "23:37:45" {
		t.Errorf("would flap from %s to %s", clock(h.From), clock(h.To))
	}
}

func TestRealRequestCountHistory(t *testing.T) {
	p := Policy{HighAlarmSecond: new(13), LowAlarmSecond: new(29), TargetTracking: &TargetTracking{
		Metric: Metric{Name: metrics.RequestsPerTarget}, Target: 30, ScaleOutCooldown: time.Minute, ScaleInCooldown: 5 * time.Minute,
	}}
	o := replayHistory(t, "requests", fakeService{Min: 2, Max: 6, Desired: 2, Policies: []Policy{p}, startupSeconds: 65})
	if actual := o.allDecisions[1].Requested; actual != 11 {
		t.Errorf("stale buckets times the new count requested %d, expected 11", actual)
	}
}
