package ecs

import (
	"testing"

	"pgregory.net/rapid"

	"github.com/ecssim/ecssim/internal/proptest"
)

func newConfig(minimum, maximum int) Config {
	return Config{CPU: 1024, Memory: 2048, MinimumHealthyPercent: minimum, MaximumPercent: maximum,
		Stages: Stages{Provisioning: 15, Pulling: 15, Booting: 20, Activating: 6, Deregistering: 13, Draining: 30}}
}

func newFargateService(c Config, tasks int) *Service {
	s := NewService(c, NewCluster(nil, 0), tasks)
	s.Tick(0, tasks)
	return s
}

func countTransitions(changes []Change, state State) (n int) {
	for _, c := range changes {
		if c.State == state {
			n++
		}
	}
	return n
}

// The cases are those of the ECS developer guide, "deployment-type-ecs".
func TestDeployKeepsToItsLimits(t *testing.T) {
	for _, c := range []struct{ desired, minimum, maximum, stops, starts int }{
		{desired: 4, minimum: 50, maximum: 100, stops: 2},
		{desired: 2, minimum: 75, maximum: 100},
		{desired: 4, minimum: 100, maximum: 200, starts: 4},
		{desired: 3, minimum: 100, maximum: 125},
	} {
		s := newFargateService(newConfig(c.minimum, c.maximum), c.desired)
		s.Deploy()
		changes := s.Tick(1, c.desired)
		if stops, starts := countTransitions(changes, Deregistering), countTransitions(changes, Provisioning); stops != c.stops || starts != c.starts {
			t.Errorf("%+v: %d stopped and %d started first", c, stops, starts)
		}
	}
}

func TestDeployEndsWithinItsLimits(t *testing.T) {
	proptest.Check(t, func(t *rapid.T) {
		desired := rapid.IntRange(1, 12).Draw(t, "desired")
		c := newConfig(rapid.IntRange(0, 100).Draw(t, "minimum"), rapid.IntRange(100, 200).Draw(t, "maximum"))
		minTasks, maxTasks := c.computeLimits(desired)
		s := newFargateService(c, desired)
		s.Deploy()
		for now := 1; now < 3000; now++ {
			s.Tick(now, desired)
			if s.Running < minTasks || s.Live > maxTasks {
				t.Fatalf("second %d: %+v is outside %d to %d", now, s.Counts, minTasks, maxTasks)
			}
		}
		if stuck := minTasks == maxTasks; s.IsDeploying() != stuck || s.Running != desired {
			t.Fatalf("deploying %v, with %+v", s.IsDeploying(), s.Counts)
		}
	})
}

func TestUnhealthyTaskStopsOnceItsReplacementRuns(t *testing.T) {
	s := newFargateService(newConfig(100, 200), 2)
	unhealthy := s.tasks[1]
	s.SetUnhealthy(unhealthy, true)
	now := 1
	for ; unhealthy.State == Running; now++ {
		s.Tick(now, 2)
	}
	if elapsed := now - 2; elapsed != 15+15+20+6 || s.Running != 2 {
		t.Errorf("stopped after %d s, with %+v", elapsed, s.Counts)
	}
}

func TestUnhealthyTasksStopOneAtATimeAtMaximumPercent(t *testing.T) {
	s := newFargateService(newConfig(50, 100), 3)
	for _, task := range s.tasks {
		s.SetUnhealthy(task, true)
	}
	if stops := countTransitions(s.Tick(1, 3), Deregistering); stops != 1 {
		t.Errorf("%d stopped at once", stops)
	}
}

func TestScaleInStopsStartingTasksThenTheOldest(t *testing.T) {
	s := newFargateService(newConfig(100, 200), 2)
	s.Tick(1, 3)
	oldest, starting := s.tasks[0], s.tasks[2]
	s.Tick(2, 1)
	if starting.State != Stopped || oldest.State != Deregistering || s.Running != 1 {
		t.Errorf("starting task %v, oldest %v, %+v", starting.State, oldest.State, s.Counts)
	}
}

// AWS's bucket holds 100 launches and gains 20 a second.
func TestLaunchesAreThrottled(t *testing.T) {
	s := newFargateService(newConfig(100, 200), 0)
	for now := 1; now <= 11; now++ {
		s.Tick(now, 300)
		if expected := 200 - 20*(now-1); s.Unplaced != expected {
			t.Fatalf("second %d: %d waiting, expected %d", now, s.Unplaced, expected)
		}
	}
}

func TestSpotFollowsBaseAndWeights(t *testing.T) {
	for _, c := range []struct{ base, tasks, spot int }{{0, 5, 4}, {2, 2, 0}, {2, 7, 4}} {
		cfg := newConfig(100, 200)
		cfg.SpotBase, cfg.SpotShare = c.base, 0.8 // weights 1 and 4
		if actual := newFargateService(cfg, c.tasks).Spot; actual != c.spot {
			t.Errorf("%+v: %d on Spot", c, actual)
		}
	}
}

func TestShortTaskIsBilledAMinute(t *testing.T) {
	s, seconds := newFargateService(newConfig(100, 200), 0), 0
	for now := 1; now < 100; now++ {
		desired := 0
		if now < 26 { // ten seconds into its image pull
			desired = 1
		}
		s.Tick(now, desired)
		seconds += s.BillSeconds(1).Seconds
	}
	if seconds != 60 {
		t.Errorf("billed %d s", seconds)
	}
}

func newGroup(minTasks, maxTasks int) *Group {
	return &Group{CPU: 4096, Memory: 7000, Min: minTasks, Max: maxTasks, TargetCapacity: 100,
		MinStep: 1, MaxStep: 10000, LaunchTime: 90, Warmup: 300}
}

func TestTasksWaitForCapacity(t *testing.T) {
	// Memory is the tighter limit: three tasks to an instance.
	s := NewService(newConfig(100, 200), NewCluster(newGroup(2, 2), 2), 8)
	s.Tick(0, 8)
	if s.Running != 6 || s.Unplaced != 2 {
		t.Errorf("%+v", s.Counts)
	}
}

func TestProviderScalesFromZeroByTwoThenScalesIn(t *testing.T) {
	c := NewCluster(newGroup(0, 10), 0)
	s := NewService(newConfig(100, 200), c, 1)
	sizes := map[int]int{89: 0, 90: 2, 900: 2, 1200: 1}
	for now := range 1201 {
		c.Tick(now)
		s.Tick(now, 1)
		if expected, ok := sizes[now]; ok && len(c.instances) != expected {
			t.Errorf("second %d: %d instances, expected %d", now, len(c.instances), expected)
		}
	}
	if s.Running != 1 {
		t.Errorf("%+v", s.Counts)
	}
}

// A real group of 3 at target 90 published 120 for the minutes 19:31 and 19:32,
// and 67.5 from 20:17. It grew at 19:32:36 and shrank at 20:32:30.
func TestProviderFollowsARealHistory(t *testing.T) {
	g := newGroup(2, 4)
	var p provider
	size, changes := 3, map[int]int{}
	for minute := 19*60 + 20; minute < 20*60+40; minute++ {
		reservation := 90.0
		if stamp := minute - 1; stamp == 19*60+31 || stamp == 19*60+32 {
			reservation = 120
		} else if stamp >= 20*60+17 && stamp <= 20*60+31 {
			reservation = 67.5
		}
		p.recordMinute(min(int(reservation/90*float64(size)+0.5), g.Max), size)
		if next := p.computeGroupSize(g, minute*60+providerSecond, size); next != size {
			size, changes[minute] = next, next
		}
	}
	if len(changes) != 2 || changes[19*60+32] != 4 || changes[20*60+32] != 3 {
		t.Errorf("sizes by minute of the day: %v", changes)
	}
}

func TestDeployCountsNewlyServingOldTasksAsHealthy(t *testing.T) {
	c := newConfig(100, 200)
	c.Stages[Stabilizing] = 40
	for _, deployAt := range []int{53, 70} { // while they are activating, and settling
		s := newFargateService(c, 0)
		for now := 1; now < 400; now++ {
			if now == deployAt {
				s.Deploy()
			}
			if s.Tick(now, 4); now >= deployAt && s.Serving < 4 {
				t.Fatalf("deploy at %d, second %d: %+v", deployAt, now, s.Counts)
			}
		}
		if s.IsDeploying() {
			t.Errorf("the deploy at %d never ends", deployAt)
		}
	}
}

func TestDrainingTasksDoNotBlockAScaleOut(t *testing.T) {
	s := newFargateService(newConfig(100, 200), 10)
	s.Tick(1, 1)
	if started := countTransitions(s.Tick(2, 3), Provisioning); started != 2 {
		t.Errorf("%d started", started)
	}
}

func TestProviderEndsOnlyEmptyInstances(t *testing.T) {
	c := NewCluster(newGroup(1, 2), 2)
	s := NewService(newConfig(100, 200), c, 4)
	for now := range 1800 { // the three oldest tasks stop, which empties the older instance
		c.Tick(now)
		s.Tick(now, 1)
	}
	if len(c.instances) != 1 || c.instances[0] != s.tasks[0].instance {
		t.Errorf("%d instances, the first with %d tasks", len(c.instances), c.instances[0].tasks)
	}
}
