package sim_test

import (
	"slices"
	"testing"
	"time"

	"github.com/ecssim/ecssim/metrics"
	"github.com/ecssim/ecssim/policy"
	"github.com/ecssim/ecssim/sim"
)

// newScheduledConfig returns an idle service whose desired count is 2 from 90 s, and 1 from 330 s.
func newScheduledConfig() sim.Config {
	cfg := newConfig(10*time.Minute, 0, newCPUStep(ms))
	cfg.Services[0].Policies = []policy.Policy{
		{Name: "out", Scheduled: &policy.Scheduled{Schedule: "at(2027-01-04T00:01:00)", MinTasks: new(2), MaxTasks: new(2)}},
		{Name: "in", Scheduled: &policy.Scheduled{Schedule: "at(2027-01-04T00:05:00)", MinTasks: new(1), MaxTasks: new(1)}},
	}
	return cfg
}

func TestTaskLifeCycle(t *testing.T) {
	type moment struct{ second, live, serving, running int }
	for _, c := range []struct {
		kind     sim.Kind
		expected []moment
	}{
		{sim.Web, []moment{
			{0, 1, 1, 1}, {90, 1, 1, 1},
			{120, 2, 1, 1}, // its start time later
			{150, 2, 2, 1}, // booted in 20 s, and registered in 10
			{156, 2, 2, 2},
			{330, 2, 2, 1}, {343, 2, 1, 1},
			{373, 1, 1, 1}, // drained for the whole delay, although idle
		}},
		{sim.Worker, []moment{
			{0, 1, 1, 1}, {90, 1, 1, 1}, {120, 2, 1, 1}, {140, 2, 2, 1}, {146, 2, 2, 2},
			{330, 2, 2, 1}, {333, 2, 1, 1},
			{334, 1, 1, 1}, // with no job to finish, it exits at once
		}},
	} {
		cfg := newScheduledConfig()
		s := &cfg.Services[0]
		if s.Kind = c.kind; c.kind == sim.Web {
			s.LoadBalancer.RegistrationDelay = 10 * time.Second
		}
		r := mustRun(t, cfg).Services[0]
		var actual []moment
		for _, n := range r.Counts {
			actual = append(actual, moment{int(n.At.Seconds()), n.Live, n.Serving, n.Running})
		}
		if !slices.Equal(actual, c.expected) {
			t.Errorf("%s:\ngot  %v\nwant %v", c.kind, actual, c.expected)
		}
		// The old task is paid for until it exits, and the new one from its image pull, 15 s after the decision.
		// The second in which a task exits by itself is free.
		assertNear(t, "seconds billed", r.TaskHours*3600, float64(c.expected[len(c.expected)-1].second+600-105), 1.01)
	}
}

// The new task is RUNNING after 39 s, the activity ends at the check of 68 s, and the alarm's next turn is at 120 s.
func TestScalingDoesNotWaitForASlowBoot(t *testing.T) {
	cfg := newConfig(8*time.Minute, 0, newCPUStep(ms))
	s := &cfg.Services[0]
	s.MaxTasks, s.IdleCPU, s.BootTime = 3, 80, 10*time.Minute
	step := policy.NewStep(metrics.CPU, policy.Adjustment{Above: new(50.0), Amount: 1})
	step.Cooldown, s.Policies = 0, []policy.Policy{{Name: "p", Step: step}}
	if actual := mustRun(t, cfg).Services[0].Activities; len(actual) != 2 || actual[1].At-actual[0].At != 120 {
		t.Errorf("%+v", actual)
	}
}

// The spare 1,024 MiB lasts 900 s, and a replacement serves 50 s after the kill.
func TestMemoryLeakResetsInEachTask(t *testing.T) {
	cfg := newConfig(40*time.Minute, 0, newCPUStep(ms))
	cfg.Services[0].Memory = sim.Memory{Limit: 2048, PerWorker: 1024, LeakPerHour: 4096}
	kills := mustRun(t, cfg).Incidents
	if len(kills) != 2 {
		t.Fatalf("%+v", kills)
	}
	assertNear(t, "first kill", kills[0].At.Seconds(), 900, 1)
	assertNear(t, "second kill", (kills[1].At - kills[0].At).Seconds(), 50+900, 1)
}

func TestShareOfTasksIsRoundedUp(t *testing.T) {
	cfg := newConfig(time.Minute, 0, newCPUStep(ms))
	setTaskCount(&cfg.Services[0], 10)
	for share, expected := range map[float64]float64{0.01: 1, 0.3: 3, 0.34: 4} {
		cfg.Events = []sim.Event{{Type: sim.KillTasks, At: time.Second, Share: share}}
		assertNear(t, "tasks killed", float64(mustRun(t, cfg).Incidents[0].Tasks), expected, 0)
	}
}
