package sim_test

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/ecssim/ecssim/metrics"
	"github.com/ecssim/ecssim/policy"
	"github.com/ecssim/ecssim/sim"
)

// newConstantLoadConfig returns four tasks of half a vCPU at exactly 40 requests per second.
func newConstantLoadConfig() sim.Config {
	cfg := newConfig(time.Hour, 0, newCPUStep(20*ms), newDBStep(480*ms))
	s := &cfg.Services[0]
	setTaskCount(s, 4)
	s.CPU, s.Workers, s.Threads, s.Pool = 512, 2, 10, 10
	s.Traffic.Points, s.Traffic.Rates, s.Traffic.Period = nil, []float64{40}, time.Minute
	s.Memory = sim.Memory{Limit: 2048, PerWorker: 300, PerThread: 2}
	s.Endpoints[0].CV, s.Endpoints[0].Memory = 0, 10
	return cfg
}

func TestUtilizationFormulas(t *testing.T) {
	cfg := newConstantLoadConfig()
	cfg.Services[0].IdleCPU = 5
	fargate := mustRun(t, cfg)
	s := fargate.Services[0]
	// 40 x 20 ms is 0.8 of 2 vCPUs. By Little's law, each task has 10 x latency busy threads.
	mebibytes := 2*(300+10*2) + 10*10*s.Latency.Mean.Seconds()
	assertNear(t, "service CPU", s.CPU.Mean, 5+40, 0.01)
	assertNear(t, "service memory", s.Memory.Mean, 100*mebibytes/2048, 0.02)
	assertNear(t, "Fargate's cluster CPU", fargate.ClusterCPU.Mean, 45, 0.01)

	cfg.Cluster = &sim.Cluster{InstanceCPU: 2048, InstanceMemory: 4000, MinInstances: 3, MaxInstances: 3,
		TargetCapacity: 100, MinStep: 1, MaxStep: 1, InstancePrice: 0.1}
	cfg.Services[0].Memory.Reservation = 1024
	ec2 := mustRun(t, cfg)
	assertNear(t, "cluster CPU", ec2.ClusterCPU.Mean, 45.0*4*512/(3*2048), 0.01)
	assertNear(t, "cluster memory", ec2.ClusterMemory.Mean, 100*4*mebibytes/(3*4000), 0.02)
	assertNear(t, "service memory over the soft limit", ec2.Services[0].Memory.Mean, 100*mebibytes/1024, 0.04)
	assertNear(t, "cost of the instances", ec2.Cost, 0.3, 1e-9)
}

// One vCPU and 2 GB for an hour cost $0.04937 in us-east-1.
func TestFargateCost(t *testing.T) {
	cfg := newConfig(time.Hour, 0)
	s := &cfg.Services[0]
	s.Price = sim.Price{VCPUHour: 0.04048, GBHour: 0.004445}
	assertNear(t, "one task", mustRun(t, cfg).Cost, 0.04937, 1e-9)
	setTaskCount(s, 5)
	s.Price.SpotShare, s.Price.SpotDiscount = 0.8, 0.7
	r := mustRun(t, cfg)
	assertNear(t, "one on demand and four on Spot", r.Cost, 0.04937*(1+4*0.3), 1e-9)
	assertNear(t, "task-hours", r.Services[0].TaskHours, 5, 1e-9)
}

func TestStartingTasksIsTheMinimumStableCount(t *testing.T) {
	for _, c := range []struct {
		metric   metrics.Name
		target   float64
		expected int
	}{
		{metrics.CPU, 40, 4}, // 160% of one task
		{metrics.CPU, 39, 5},
		{metrics.RequestsPerTarget, 300, 8},
		{metrics.BusyThreads, 49, 3}, // 20 busy threads, 20 to a task
		{metrics.Memory, 20, 1},      // over its target at rest, whatever the count
	} {
		cfg := newConstantLoadConfig()
		s := &cfg.Services[0]
		s.MinTasks, s.MaxTasks = 1, 20
		s.Policies = []policy.Policy{{Name: "p", TargetTracking: policy.NewTargetTracking(c.metric, c.target)}}
		if actual := sim.ComputeStartingTasks(&cfg, 0); actual != c.expected {
			t.Errorf("%s at %v: %d tasks, expected %d", c.metric, c.target, actual, c.expected)
		}
	}
}

func TestStartingTasksAllowForASumOverThePeriod(t *testing.T) {
	cfg := newConstantLoadConfig()
	s := &cfg.Services[0]
	step := policy.NewStep(metrics.RequestsPerTarget, policy.Adjustment{Above: new(3500.0), Amount: 1})
	step.Period = 5 * time.Minute // 12,000 requests
	s.MinTasks, s.MaxTasks, s.Policies = 1, 20, []policy.Policy{{Name: "p", Step: step}}
	assertNear(t, "tasks", float64(sim.ComputeStartingTasks(&cfg, 0)), 4, 0)
}

func TestWebServiceWithTrafficStartsWithATask(t *testing.T) {
	cfg := newConstantLoadConfig()
	s := &cfg.Services[0]
	s.MinTasks, s.Policies = 0, []policy.Policy{{Name: "p", TargetTracking: policy.NewTargetTracking(metrics.Memory, 90)}}
	assertNear(t, "tasks", float64(sim.ComputeStartingTasks(&cfg, 0)), 1, 0)
	s.Traffic.Scale = 0
	assertNear(t, "tasks with no traffic", float64(sim.ComputeStartingTasks(&cfg, 0)), 0, 0)
}

func TestSLOUsesTheWorstWindow(t *testing.T) {
	cfg := newConstantLoadConfig()
	cfg.Services[0].SLO = &sim.SLO{ErrorRate: 0.05, Window: 5 * time.Minute}
	// No task answers for the 50 s that the new ones take: 1.4% of the hour, but a sixth of a window.
	cfg.Events = []sim.Event{{Type: sim.KillTasks, At: 30 * time.Minute, Share: 1}}
	r := mustRun(t, cfg)
	slo := r.Services[0].SLO
	assertNear(t, "worst error rate", slo.ErrorRate, 50.0/300, 0.01)
	if r.MeetsSLO() || slo.MinutesOutside != 5 || slo.FirstMiss != 31*time.Minute {
		t.Errorf("%+v", slo)
	}
}

// For one minute in thirty, queries take 1 s and not 100 ms: a fifth of five windows.
func TestEachSLOPercentileIsEvaluatedPerWindow(t *testing.T) {
	for slo, outside := range map[sim.SLO]int{{P50: 500 * ms}: 0, {P50: 50 * ms}: 26, {P95: 500 * ms}: 5, {P99: 500 * ms}: 5} {
		cfg := newConfig(30*time.Minute, 5, newDBStep(100*ms))
		slo.Window = 5 * time.Minute
		cfg.Services[0].SLO, cfg.Services[0].Endpoints[0].CV = &slo, 0
		cfg.Events = []sim.Event{{Type: sim.SlowDatabase, At: 10 * time.Minute, Duration: 58 * time.Second, Factor: 10}}
		if actual := mustRun(t, cfg).Services[0].SLO.MinutesOutside; actual != outside {
			t.Errorf("%+v: %d minutes outside, expected %d", slo, actual, outside)
		}
	}
}

func TestQueueWithoutTasksFailsItsSLO(t *testing.T) {
	cfg := newConstantLoadConfig()
	s := &cfg.Services[0]
	setTaskCount(s, 0)
	s.Kind, s.SLO = sim.Worker, &sim.SLO{P95: time.Minute, Window: 5 * time.Minute}
	if r := mustRun(t, cfg); r.MeetsSLO() || r.Services[0].Unfinished != 40*3600 {
		t.Errorf("%+v, with %d unfinished", r.Services[0].SLO, r.Services[0].Unfinished)
	}
}

// Over a slow start a new task averages half a share, so beside one old task it
// gets the integral of w/(1+w), or 1 - ln 2, of the requests.
func TestSlowStartRampsANewTask(t *testing.T) {
	cfg := newConfig(3*time.Minute, 0, newIOStep(ms))
	s := &cfg.Services[0]
	setTaskCount(s, 2)
	s.Traffic = sim.Traffic{Rates: []float64{500}, Period: time.Minute, Scale: 1}
	s.Endpoints[0].Steps, s.Endpoints[0].CV, s.Threads = []sim.Step{newIOStep(200 * ms)}, 0, 200
	s.LoadBalancer.SlowStart = time.Minute
	cfg.Events = []sim.Event{{Type: sim.KillTasks, At: 10 * time.Second, Tasks: 1}}
	m := mustRun(t, cfg).Services[0].Minutes
	assertNear(t, "share during slow start", m[1].OtherTasks/(m[1].OtherTasks+m[1].BusiestTask), 0.3069, 0.01)
	assertNear(t, "share afterwards", m[2].OtherTasks/(m[2].OtherTasks+m[2].BusiestTask), 0.5, 0.01)
}

func TestUnhealthyTakesTwoFailedChecksAfterTheGracePeriod(t *testing.T) {
	cfg := newConfig(10*time.Minute, 5, newIOStep(time.Hour))
	s := &cfg.Services[0]
	s.Threads, s.LoadBalancer.HealthChecks, s.LoadBalancer.GracePeriod = 1, true, 0
	// A replacement serves after 50 s and blocks immediately. Its checks at 30 s and 60 s
	// time out 5 s later, and ECS acts in the next second.
	for grace, expected := range map[time.Duration]time.Duration{0: 116 * time.Second, 100 * time.Second: 146 * time.Second} {
		s.LoadBalancer.GracePeriod = grace
		incidents := mustRun(t, cfg).Incidents
		if actual := incidents[2].At - incidents[1].At; incidents[2].Type != sim.Unhealthy || actual != expected {
			t.Errorf("grace %v: replaced every %v, expected %v", grace, actual, expected)
		}
	}
}

func TestObserverCanStopTheRun(t *testing.T) {
	cfg := newConstantLoadConfig()
	cfg.Observe = func(r *sim.Result) bool { return len(r.Minutes) < 3 }
	if r := mustRun(t, cfg); r.Duration != 3*time.Minute || r.Services[0].Requests != 3*60*40 {
		t.Errorf("ran %v, with %d requests", r.Duration, r.Services[0].Requests)
	}
}

func TestRunRejectsInvalidConfigAndCancellation(t *testing.T) {
	if _, err := sim.Run(t.Context(), sim.Config{Services: []sim.Service{{Name: "app"}}}); err == nil || !strings.Contains(err.Error(), `"app": Workers, Threads and Pool must be at least 1, got Workers=0`) {
		t.Errorf("an empty service gave %v", err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := sim.Run(ctx, newConstantLoadConfig()); !errors.Is(err, context.Canceled) {
		t.Errorf("a cancelled run gave %v", err)
	}
}

func TestRunStopsAtMaxWaiting(t *testing.T) {
	cfg := newConfig(time.Hour, 1e6, newIOStep(time.Second))
	if _, err := sim.Run(t.Context(), cfg); err == nil || !strings.Contains(err.Error(), "7s into the run") {
		t.Errorf("a million a second should pass %d in the seventh; actual %v", sim.MaxWaitingRequests, err)
	}
}
