package sim_test

import (
	"math"
	"testing"
	"time"

	"github.com/ecssim/ecssim/metrics"
	"github.com/ecssim/ecssim/policy"
	"github.com/ecssim/ecssim/sim"
)

// getPublished returns a metric's buckets, as read by a policy that never acts.
func getPublished(t *testing.T, cfg sim.Config, name metrics.Name) []float64 {
	t.Helper()
	observer := policy.NewStep(name, policy.Adjustment{Above: new(1e12), Amount: 1})
	cfg.Services[0].Policies = []policy.Policy{{Name: "watch", Step: observer}}
	return mustRun(t, cfg).Services[0].Published[0].Averages
}

func TestReadingExactlyOnABoundTakesItsStep(t *testing.T) {
	for _, level := range []float64{7, 29, 57, 58, 84.9} {
		for _, step := range []policy.Adjustment{{Above: &level, Amount: 1}, {Below: &level, Amount: -1}} {
			cfg := newConfig(5*time.Minute, 0, newCPUStep(ms))
			s := &cfg.Services[0]
			s.Tasks, s.MaxTasks, s.IdleCPU = 7, 8, level
			s.Policies = []policy.Policy{{Name: "p", Step: policy.NewStep(metrics.CPU, step)}}
			if actual := mustRun(t, cfg).Services[0].Activities; len(actual) != 1 {
				t.Errorf("CPU at %v%%, a step of %+d from there: %+v", level, step.Amount, actual)
			}
		}
	}
}

func TestRequestsThatFindNoTargetAreNotCounted(t *testing.T) {
	for _, name := range []metrics.Name{metrics.RequestCount, metrics.RequestsPerTarget} {
		cfg := newConstantLoadConfig()
		setTaskCount(&cfg.Services[0], 0)
		if actual := getPublished(t, cfg, name)[1]; !math.IsNaN(actual) {
			t.Errorf("%s is %v, expected no data", name, actual)
		}
	}
}

// TargetResponseTime ends when the target starts its response, so a request that timed out has none.
func TestLatencyMetricOmitsUnansweredRequests(t *testing.T) {
	cfg := newConfig(3*time.Minute, 20, newIOStep(100*ms))
	s := &cfg.Services[0]
	s.LoadBalancer.IdleTimeout, s.Endpoints[0].CV = 5*time.Second, 0
	s.Endpoints = append(s.Endpoints, sim.Endpoint{Name: "export", Share: 0.1, Steps: []sim.Step{newIOStep(10 * time.Second)}})
	assertNear(t, "latency metric, seconds", getPublished(t, cfg, metrics.Latency)[1], 0.1, 0.001)
	assertNear(t, "clients' p99, seconds", mustRun(t, cfg).Services[0].Latency.P99.Seconds(), 5, 0.05)
}

// The new task's container starts at 95 s, five seconds before the bucket of
// minute 1 takes its last sample. The old task has no sample in that bucket.
func TestNewTaskReportsItsCPUOverTheTimeThatItRan(t *testing.T) {
	cfg := newConfig(3*time.Minute, 0, newCPUStep(ms))
	s := &cfg.Services[0]
	s.BootCPU, s.StartTime = 80, 45*time.Second
	cfg.Events = []sim.Event{{Type: sim.KillTasks, At: 50 * time.Second, Tasks: 1}}
	assertNear(t, "CPU", getPublished(t, cfg, metrics.CPU)[1], 80, 1e-9)
}

func TestStoppedTaskKeepsItsShareOfTheBucket(t *testing.T) {
	cfg := newConfig(3*time.Minute, 0, newCPUStep(ms))
	cfg.Services[0].IdleCPU = 30
	cfg.Events = []sim.Event{{Type: sim.KillTasks, At: 75 * time.Second, Tasks: 1}}
	assertNear(t, "CPU", getPublished(t, cfg, metrics.CPU)[1], 30, 1e-9)
}

// Eighteen requests reach two tasks of five threads and two connections, and take longer than the run.
func TestEachMetricOfABlockedService(t *testing.T) {
	for _, c := range []struct {
		kind     sim.Kind
		metric   metrics.Name
		minute   int
		expected float64
	}{
		{sim.Web, metrics.RequestCount, 0, 18},
		{sim.Web, metrics.RequestsPerTarget, 0, 9},
		{sim.Web, metrics.BusyThreads, 1, 100},
		{sim.Web, metrics.PoolWaiters, 1, 3},
		{sim.Web, metrics.PumaBacklog, 1, 4},
		{sim.Web, metrics.Memory, 1, 150}, // of the soft limit, which kills nothing
		{sim.Worker, metrics.QueueDepth, 1, 8},
		{sim.Worker, metrics.BacklogPerTask, 1, 4},
		{sim.Worker, metrics.QueueAge, 1, 120},
	} {
		cfg := newConfig(3*time.Minute, 0, newDBStep(time.Hour))
		s := &cfg.Services[0]
		setTaskCount(s, 2)
		setArrivals(s, make([]time.Duration, 18)...)
		s.Kind, s.Threads, s.Pool, s.CheckoutTimeout, s.LoadBalancer.IdleTimeout = c.kind, 5, 2, time.Hour, time.Hour
		s.Memory.Reservation, s.Memory.PerWorker, s.Endpoints[0].Memory = 1000, 1000, 100
		assertNear(t, string(c.metric), getPublished(t, cfg, c.metric)[c.minute], c.expected, 1e-9)
	}
}

func TestQueueAgeIsTheHighestOfItsMinute(t *testing.T) {
	cfg := newConfig(3*time.Minute, 0, newIOStep(89500*ms))
	s := &cfg.Services[0]
	setArrivals(s, 0, 0)
	s.Kind, s.Threads = sim.Worker, 1
	assertNear(t, "seconds", getPublished(t, cfg, metrics.QueueAge)[1], 89, 0)
}
