package sim_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/ecssim/ecssim/sim"
)

// Clients time out after 2 s, which bounds the queueing delay; a health check's timeout is 5 s.
func TestHealthChecksIgnoreTheIdleTimeout(t *testing.T) {
	for _, work := range []time.Duration{10 * ms, 2500 * ms} {
		cfg := newConfig(20*time.Minute, 200, newIOStep(work))
		s := &cfg.Services[0]
		s.Threads, s.Endpoints[0].CV = 1, 0
		s.LoadBalancer.HealthChecks, s.LoadBalancer.IdleTimeout = true, 2*time.Second
		if r := mustRun(t, cfg); len(r.Incidents) > 0 {
			t.Errorf("requests of %v: %+v", work, r.Incidents[0])
		}
	}
}

func TestBalancerFailsOpenWhenEveryTaskIsUnhealthy(t *testing.T) {
	cfg := newConfig(10*time.Minute, 5, newIOStep(time.Hour))
	s := &cfg.Services[0]
	s.Threads, s.LoadBalancer.HealthChecks = 1, true
	r := mustRun(t, cfg)
	if refused := r.Services[0].Errors[sim.NoTask]; len(r.Incidents) == 0 || refused > 0 {
		t.Errorf("%d requests found no task, after %+v", refused, r.Incidents)
	}
}

// One of four tasks is unhealthy from a hung client, and its replacement does not
// start within the run. Round robin over all four would send it a quarter of the requests.
func TestFailOpenThresholds(t *testing.T) {
	for _, c := range []struct {
		count, percent    int
		expectedErrorRate float64
	}{{1, 0, 0}, {3, 0, 0}, {4, 0, 0.25}, {1, 75, 0}, {1, 76, 0.25}} {
		cfg := newConfig(6*time.Minute, 20, sim.Step{Kind: sim.Call, Dependency: "cache"})
		cfg.Dependencies = []sim.Dependency{{Name: "cache", Latency: ms}}
		cfg.Events = []sim.Event{{Type: sim.ClientHang, Dependency: "cache", Tasks: 1}}
		s := &cfg.Services[0]
		setTaskCount(s, 4)
		lb := &s.LoadBalancer
		s.Threads, lb.HealthChecks, s.StartTime = 1, true, time.Hour
		lb.MinimumHealthyTargetsCount, lb.MinimumHealthyTargetsPercent = c.count, c.percent
		assertNear(t, fmt.Sprintf("error rate with %+v", c), mustRun(t, cfg).Services[0].Minutes[5].ErrorRate(), c.expectedErrorRate, 0.03)
	}
}

// Checks are sent 13 s and 23 s after the container starts, and the second times out at 28 s.
// ECS reacts 19 s later.
func TestBootingTaskFailsHealthChecks(t *testing.T) {
	const second = time.Second
	for _, c := range []struct {
		name              string
		boot, grace       time.Duration
		isAssumed         bool
		expectedFirstStop time.Duration // from the container's start; 0 is none
	}{
		{name: "slow boot", boot: 150 * second, expectedFirstStop: 47 * second},
		{name: "1 s over the deadline", boot: 48 * second, expectedFirstStop: 47 * second},
		{name: "at the deadline", boot: 47 * second},
		{name: "grace period too short", boot: 150 * second, grace: 149 * second, expectedFirstStop: 149 * second},
		{name: "grace period covers the boot", boot: 150 * second, grace: 150 * second},
		{name: "assumed boot time", boot: 150 * second, isAssumed: true},
	} {
		t.Run(c.name, func(t *testing.T) {
			cfg := newConfig(20*time.Minute, 4, newCPUStep(30*ms))
			cfg.Events = []sim.Event{{Type: sim.Deploy}}
			s := &cfg.Services[0]
			setTaskCount(s, 4)
			s.BootTime, s.BootTimeAssumed = c.boot, c.isAssumed
			s.LoadBalancer.HealthChecks, s.LoadBalancer.HealthCheckInterval, s.LoadBalancer.GracePeriod = true, 10*second, c.grace
			result := mustRun(t, cfg)
			incidents, isStopped := result.Incidents[1:], c.expectedFirstStop > 0
			hasEnded := slices.ContainsFunc(incidents, func(i sim.Incident) bool { return i.Type == sim.DeployEnded })
			if s.IsStoppedWhileBooting() != isStopped || hasEnded == isStopped || result.Services[0].Errors.Total() > 0 {
				t.Fatalf("IsStoppedWhileBooting = %v, incidents %+v, errors %v", s.IsStoppedWhileBooting(), incidents, result.Services[0].Errors)
			}
			expected := sim.Incident{At: s.StartTime + c.expectedFirstStop, Type: sim.Unhealthy, Service: "app", Tasks: 4}
			if isStopped && (len(incidents) < 4 || incidents[0] != expected) {
				t.Errorf("incidents %+v, expected repeated replacements from %+v", incidents, expected)
			}
		})
	}
}
