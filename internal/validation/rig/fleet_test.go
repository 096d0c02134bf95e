package main

import (
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"gonum.org/v1/gonum/stat"

	"github.com/ecssim/ecssim/sim"
)

func TestDrawRequestsFollowsThePoints(t *testing.T) {
	service := &sim.Service{Endpoints: []sim.Endpoint{{Name: "page", Share: 1}},
		Traffic: sim.Traffic{Scale: 1, Points: []sim.Point{{At: 0, Rate: 0}, {At: 100 * time.Second, Rate: 100}}}}
	const expected = 100*100/2 + 50*100 // the ramp, then 50 s at its last rate
	if count := len(drawRequests(service, 150*time.Second, 1)); math.Abs(float64(count)-expected) > 4*math.Sqrt(expected) {
		t.Errorf("%d requests, expected %d within 4 standard deviations", count, expected)
	}
}

func TestDrawPathHasTheMeanAndCV(t *testing.T) {
	e, random := endpoint{CV: 0.5, Steps: []map[string]float64{{"db_ms": 20}}}, rand.New(rand.NewPCG(1, 0))
	durations := make([]float64, 20000) // the standard error of the mean is 0.07 ms
	for i := range durations {
		durations[i] = must(strconv.ParseFloat(strings.TrimPrefix(e.drawPath("page", random), "page?"), 64))
	}
	if mean, deviation := stat.MeanStdDev(durations, nil); math.Abs(mean-20) > 0.3 || math.Abs(deviation-10) > 0.3 {
		t.Errorf("mean %v and standard deviation %v, expected 20 and 10", mean, deviation)
	}
}

func TestSchedulerReplacesUnhealthyTasks(t *testing.T) {
	for _, c := range []struct {
		maximumPercent, expectedStopTime int
	}{
		{200, 50}, // the replacement runs after 30 s of start_time and 20 s of boot_time
		{100, 0},  // no replacement can launch until the unhealthy task is told to stop
	} {
		s := &scheduler{launcher: &launcher{input: must(os.OpenFile(os.DevNull, os.O_WRONLY, 0))},
			service: &sim.Service{StartTime: 30 * time.Second, BootTime: 20 * time.Second, MaximumPercent: c.maximumPercent}}
		s.launchTask(-never)
		s.launchTask(-never)
		s.tasks[0].isUnhealthy = true
		for now := range 100 {
			s.scheduleTasks(now, 2)
		}
		exitOnError(s.launcher.input.Close())
		if len(s.tasks) != 3 || s.tasks[0].stoppedAt != c.expectedStopTime ||
			slices.ContainsFunc(s.tasks[1:], func(t *task) bool { return !t.isActive() }) {
			t.Errorf("%+v: %d launches of an expected 3, and the unhealthy task stopped at %d", c, len(s.tasks), s.tasks[0].stoppedAt)
		}
	}
}
