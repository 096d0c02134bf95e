package sim_test

import (
	"slices"
	"testing"
	"time"

	"github.com/ecssim/ecssim/metrics"
	"github.com/ecssim/ecssim/policy"
	"github.com/ecssim/ecssim/sim"
)

// newFleetConfig returns the benchmark model of docs/performance.md.
func newFleetConfig(duration time.Duration) sim.Config {
	cfg := newConfig(duration, 2000, newCPUStep(6*ms), newDBStep(30*ms), newCPUStep(6*ms))
	s := &cfg.Services[0]
	setTaskCount(s, 40)
	s.Threads, s.Pool, s.LoadBalancer.HealthChecks = 5, 3, true
	return cfg
}

func setFleetSize(s *sim.Service, tasks int) {
	setTaskCount(s, tasks)
	s.Traffic.Points[0].Rate = 50 * float64(tasks)
}

// setDefaultStack configures Puma 8 and Rails 8.1, as internal/bench/scenarios/defaults.toml does.
func setDefaultStack(_ *sim.Config, s *sim.Service) {
	s.Pool, s.Queueing, s.LoadBalancer.KeepAlive = s.Threads, sim.PerWorkerQueue, true
	s.ConnectionHold = sim.HoldQuery
	s.HandOverCounts = sim.HandOverCounts{OnArrival: 2, BetweenRequests: 2, BeforeQuery: 0.25, BeforeResponse: 1}
	for i := range s.Endpoints {
		s.Endpoints[i].HandOvers = true
	}
}

// setManyWorkers configures four workers of 30 threads on two vCPUs, with three endpoints of two queries each.
func setManyWorkers(c *sim.Config, s *sim.Service) {
	buildSteps := func(cpu, db time.Duration) []sim.Step {
		return []sim.Step{newCPUStep(cpu / 3), newDBStep(db / 2), newCPUStep(cpu / 3), newDBStep(db / 2), newCPUStep(cpu / 3)}
	}
	s.Endpoints = []sim.Endpoint{
		{Name: "list", Share: 76, CV: 1, Steps: buildSteps(12*ms, 30*ms)},
		{Name: "show", Share: 23, CV: 0.5, Steps: append(buildSteps(8*ms, 10*ms), newIOStep(80*ms))},
		{Name: "report", Share: 1, CV: 2, Steps: buildSteps(200*ms, 2*time.Second)},
	}
	setDefaultStack(c, s)
	setTaskCount(s, 20)
	s.CPU, s.Workers, s.Threads, s.Pool = 2048, 4, 30, 10
}

type benchmarkCase struct {
	name  string
	apply func(*sim.Config, *sim.Service)
}

func runBenchmarks(b *testing.B, changes []benchmarkCase) {
	for _, c := range changes {
		b.Run(c.name, func(b *testing.B) {
			cfg := newFleetConfig(10 * time.Minute)
			c.apply(&cfg, &cfg.Services[0])
			b.ReportAllocs()
			var requests int64
			for b.Loop() {
				for _, s := range mustRun(b, cfg).Services {
					requests += s.Requests
				}
			}
			b.ReportMetric(float64(b.Elapsed())/float64(requests), "ns/request")
		})
	}
}

func BenchmarkShape(b *testing.B) {
	runBenchmarks(b, []benchmarkCase{
		{"fleet", func(*sim.Config, *sim.Service) {}},
		{"defaults", setDefaultStack},
		{"cpu_quota", func(c *sim.Config, s *sim.Service) { setDefaultStack(c, s); s.CPU = 512; setTaskCount(s, 80) }},
		{"workers", setManyWorkers},
		{"overload", func(_ *sim.Config, s *sim.Service) { setTaskCount(s, 10) }},
		{"800_tasks", func(c *sim.Config, s *sim.Service) { setFleetSize(s, 800); c.Duration = time.Minute }},
		{"idle_week", func(c *sim.Config, s *sim.Service) {
			setTaskCount(s, 3)
			c.Duration, s.Traffic.Points[0].Rate = 7*24*time.Hour, 0.1
			s.Policies = []policy.Policy{{Name: "cpu", TargetTracking: policy.NewTargetTracking(metrics.CPU, 50)}}
		}},
	})
}

// BenchmarkFeature adds one feature at a time to the fleet.
func BenchmarkFeature(b *testing.B) {
	runBenchmarks(b, []benchmarkCase{
		{"none", func(*sim.Config, *sim.Service) {}},
		{"hand_overs", func(_ *sim.Config, s *sim.Service) { s.Endpoints[0].HandOvers = true }},
		{"worker", func(_ *sim.Config, s *sim.Service) { s.Kind = sim.Worker }},
		{"worker_behind", func(_ *sim.Config, s *sim.Service) { s.Kind = sim.Worker; setTaskCount(s, 24) }},
		{"queues_behind", func(_ *sim.Config, s *sim.Service) {
			s.Kind, s.Queues, s.Endpoints = sim.Worker, []string{"a", "b", "c"}, slices.Repeat(s.Endpoints, 3)
			setTaskCount(s, 20)
			for i, name := range s.Queues {
				s.Endpoints[i].Name, s.Endpoints[i].Queue = name, name
			}
		}},
		{"scale_in_protection", func(c *sim.Config, s *sim.Service) {
			s.Kind, s.ScaleInProtection, c.Events = sim.Worker, true, []sim.Event{{Type: sim.Deploy, At: time.Minute}}
		}},
		{"enqueued_by", func(c *sim.Config, s *sim.Service) {
			setFleetSize(s, 20)
			worker := *s
			worker.Name, worker.Kind = "jobs", sim.Worker
			worker.Traffic = sim.Traffic{EnqueuedBy: []sim.JobSource{{Service: s.Name, Endpoint: "page", JobsPerRequest: 0.99}}}
			c.Services = append(c.Services, worker)
		}},
		{"least_outstanding", func(_ *sim.Config, s *sim.Service) { s.LoadBalancer.Algorithm = sim.LeastOutstanding }},
		{"round_robin_500", func(c *sim.Config, s *sim.Service) { setFleetSize(s, 500); c.Duration = time.Minute }},
		{"least_outstanding_500", func(c *sim.Config, s *sim.Service) {
			setFleetSize(s, 500)
			c.Duration, s.LoadBalancer.Algorithm = time.Minute, sim.LeastOutstanding
		}},
		{"queue_per_worker", func(_ *sim.Config, s *sim.Service) { s.Workers, s.Queueing = 2, sim.PerWorkerQueue }},
		{"no_gvl", func(_ *sim.Config, s *sim.Service) { s.GVL = false }},
		{"database", func(c *sim.Config, _ *sim.Service) { c.Database = sim.Database{VCPUs: 29, CPUShare: 0.5} }},
		{"pooler", func(c *sim.Config, _ *sim.Service) { c.Database.Pooler = &sim.Pooler{PoolSize: 100} }},
		{"pooler_saturated", func(c *sim.Config, _ *sim.Service) { c.Database.Pooler = &sim.Pooler{PoolSize: 62} }},
		{"pooler_pinned", func(c *sim.Config, _ *sim.Service) { c.Database.Pooler = &sim.Pooler{PoolSize: 120, Pinned: true} }},
		{"queue_time", func(_ *sim.Config, s *sim.Service) {
			s.Policies = []policy.Policy{{Name: "wait", TargetTracking: policy.NewTargetTracking(metrics.QueueTime, 1)}}
		}},
		{"retries", func(_ *sim.Config, s *sim.Service) {
			s.RequestTimeout, s.Retry = 80*ms, sim.Retry{Limit: 1, Backoff: time.Second, Multiplier: 2, Jitter: 0.5}
		}},
		{"request_timeout", func(_ *sim.Config, s *sim.Service) { s.RequestTimeout = 150 * ms }},
		{"deploy_slow_start", func(c *sim.Config, s *sim.Service) {
			s.MaximumPercent, s.LoadBalancer.SlowStart = 125, time.Minute
			c.Events = []sim.Event{{Type: sim.Deploy, At: time.Minute}}
		}},
		{"memory", func(_ *sim.Config, s *sim.Service) {
			s.Memory.PerWorker, s.Memory.LeakPerHour, s.Endpoints[0].Memory = 1900, 800, 10
		}},
		{"dependency", func(c *sim.Config, s *sim.Service) {
			c.Dependencies = []sim.Dependency{{Name: "cache", Latency: ms, Timeout: time.Second}}
			s.Endpoints[0].Steps = append(s.Endpoints[0].Steps, sim.Step{Kind: sim.Call, Dependency: "cache"})
		}},
		{"ec2", func(c *sim.Config, _ *sim.Service) {
			c.Cluster = &sim.Cluster{InstanceCPU: 4096, InstanceMemory: 15000, MaxInstances: 20, TargetCapacity: 90, MinStep: 1, MaxStep: 10}
		}},
		{"policies", func(_ *sim.Config, s *sim.Service) {
			for _, name := range []metrics.Name{metrics.CPU, metrics.Memory, metrics.RequestsPerTarget, metrics.BusyThreads, metrics.Latency} {
				s.Policies = append(s.Policies, policy.Policy{Name: string(name), TargetTracking: policy.NewTargetTracking(name, 70)})
			}
		}},
		{"slo", func(_ *sim.Config, s *sim.Service) { s.SLO = &sim.SLO{P99: time.Second, Window: 5 * time.Minute} }},
	})
}

// The expected values are those of internal/bench/floor, an independent simulator of this
// model. The tolerance is four standard deviations of a 600-second run.
func TestFleetMatchesTheReferenceSimulator(t *testing.T) {
	s := mustRun(t, newFleetConfig(10*time.Minute)).Services[0]
	assertNear(t, "mean", toMilliseconds(s.Latency.Mean), 53.0, 4*0.06)
	assertNear(t, "CPU", s.CPU.Mean, 60, 4*0.07)
	// Percentiles have a resolution of 1%, which is more than their sampling error.
	assertNear(t, "p50", toMilliseconds(s.Latency.P50), 45.3, 0.453)
	assertNear(t, "p99", toMilliseconds(s.Latency.P99), 168.6, 1.686)
}

func TestAllocationsDoNotGrowWithRequests(t *testing.T) {
	allocations := func(scale float64) float64 {
		cfg := newFleetConfig(time.Minute)
		cfg.Services[0].Traffic.Scale = scale
		return testing.AllocsPerRun(1, func() { mustRun(t, cfg) })
	}
	// A hundred times the requests may grow each task's backlog and timers, and no more.
	if few, many := allocations(0.01), allocations(1); many > few+5*40 {
		t.Errorf("%v allocations for 1,200 requests, but %v for 120,000", few, many)
	}
}
