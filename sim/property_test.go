package sim_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/ecssim/ecssim/internal/proptest"
	"github.com/ecssim/ecssim/metrics"
	"github.com/ecssim/ecssim/policy"
	"github.com/ecssim/ecssim/sim"
)

// generator draws the parts of a random Config.
type generator struct{ *rapid.T }

func (d generator) drawInt(minimum, maximum int) int {
	return rapid.IntRange(minimum, maximum).Draw(d.T, "int")
}
func (d generator) drawBool() bool { return rapid.Bool().Draw(d.T, "bool") }

func (d generator) drawDuration(minimum, maximum int, unit time.Duration) time.Duration {
	return time.Duration(d.drawInt(minimum, maximum)) * unit
}

func drawOneOf[T any](d generator, values ...T) T { return values[d.drawInt(0, len(values)-1)] }

// drawConfig enables each feature at random.
func (d generator) drawConfig() sim.Config {
	cfg := newConfig(d.drawDuration(30, 900, time.Second), 0)
	cfg.Seed = rapid.Uint64().Draw(d.T, "seed")
	cfg.Dependencies = []sim.Dependency{{Name: "cache", Latency: d.drawDuration(1, 300, ms), Timeout: d.drawDuration(0, 2, time.Second),
		FailOnTimeout: d.drawBool(), QueuedCallMemory: drawOneOf(d, 0, 20.0)}}
	cfg.Database = sim.Database{MaxConnections: drawOneOf(d, 0, 4, 30), OtherConnections: d.drawInt(0, 3), VCPUs: drawOneOf(d, 0, 1.0), CPUShare: 0.5}
	if d.drawBool() {
		cfg.Database.Pooler = &sim.Pooler{PoolSize: d.drawInt(1, 10), MaxClientConnections: drawOneOf(d, 0, 8),
			Pinned: d.drawBool(), WaitTimeout: d.drawDuration(0, 3, time.Second)}
	}
	if d.drawBool() {
		cfg.Cluster = &sim.Cluster{InstanceCPU: 2048, InstanceMemory: 8000, MinInstances: d.drawInt(0, 2), MaxInstances: d.drawInt(2, 6),
			TargetCapacity: drawOneOf(d, 80, 100), MinStep: 1, MaxStep: 2, LaunchTime: time.Minute, Warmup: time.Minute}
	}
	base := cfg.Services[0]
	cfg.Services = nil
	for i := range d.drawInt(1, 2) {
		s := base
		s.Name = fmt.Sprint("service", i)
		d.drawService(&s)
		d.drawJobs(&s, cfg.Services)
		cfg.Services = append(cfg.Services, s)
	}
	for range d.drawInt(0, 3) {
		cfg.Events = append(cfg.Events, sim.Event{
			Type:       drawOneOf(d, sim.TrafficSpike, sim.Deploy, sim.KillTasks, sim.SlowDatabase, sim.SlowDependency, sim.ClientHang),
			At:         d.drawDuration(0, 300, time.Second),
			Dependency: "cache", Factor: float64(d.drawInt(1, 4)), Tasks: d.drawInt(0, 2), Share: 0.5, Spot: d.drawBool(),
			Ramp: d.drawDuration(0, 60, time.Second), Duration: d.drawDuration(0, 120, time.Second), Decay: d.drawDuration(0, 60, time.Second)})
	}
	return cfg
}

func (d generator) drawService(s *sim.Service) {
	s.Kind, s.CPU = drawOneOf(d, sim.Web, sim.Worker), drawOneOf(d, 256, 1024, 2048)
	s.Workers, s.Threads, s.Pool, s.GVL = d.drawInt(1, 3), d.drawInt(1, 8), d.drawInt(1, 8), d.drawBool()
	s.ConnectionHold, s.Queueing = drawOneOf(d, sim.HoldRequest, sim.HoldQuery), drawOneOf(d, sim.SharedQueue, sim.PerWorkerQueue)
	s.ExtraConnectionsPerWorker = d.drawInt(0, 1)
	s.Backlog, s.RequestTimeout = drawOneOf(d, 5, 1024), d.drawDuration(0, 3, time.Second)
	s.IdleCPU, s.BootCPU, s.StartTime, s.BootTime = float64(d.drawInt(0, 10)), 50, d.drawDuration(0, 40, time.Second), d.drawDuration(0, 30, time.Second)
	s.Memory = sim.Memory{Limit: 2048, PerWorker: 500, LeakPerHour: drawOneOf(d, 0, 9000.0)}
	s.MinTasks = d.drawInt(0, 3)
	s.MaxTasks = s.MinTasks + d.drawInt(1, 5)
	s.Tasks = d.drawInt(s.MinTasks, s.MaxTasks)
	s.MinimumHealthyPercent, s.MaximumPercent = drawOneOf(d, 0, 50, 100), drawOneOf(d, 100, 150, 200)
	s.Price = sim.Price{VCPUHour: 0.04, SpotShare: drawOneOf(d, 0, 0.5), SpotDiscount: 0.7}
	s.Retry = sim.Retry{Limit: d.drawInt(0, 2), Backoff: d.drawDuration(0, 3000, ms), Multiplier: 2, Jitter: 0.5}
	s.SLO = &sim.SLO{P99: time.Second, Window: d.drawDuration(1, 5, time.Minute)}
	lb := &s.LoadBalancer
	lb.Algorithm, lb.HealthChecks = drawOneOf(d, sim.RoundRobin, sim.LeastOutstanding), d.drawBool()
	lb.KeepAlive, lb.MinimumHealthyTargetsCount, lb.MinimumHealthyTargetsPercent = d.drawBool(), d.drawInt(0, 3), drawOneOf(d, 0, 50, 100)
	lb.IdleTimeout, lb.SlowStart = d.drawDuration(1, 60, time.Second), drawOneOf(d, 0, time.Minute)
	lb.DeregistrationDelay, lb.HealthCheckInterval = d.drawDuration(0, 60, time.Second), d.drawDuration(5, 30, time.Second)

	low, high := float64(d.drawInt(0, 5)), float64(d.drawInt(0, 30))
	s.Traffic = drawOneOf(d,
		sim.Traffic{Points: []sim.Point{{Rate: low}, {At: 2 * time.Minute, Rate: high}}},
		sim.Traffic{Rates: []float64{low, high, 0, high}, Period: time.Minute},
		sim.Traffic{Arrivals: []sim.Arrival{{}, {At: time.Second, Endpoint: -1}, {At: time.Second}, {At: 70 * time.Second}}})
	s.Traffic.Scale = drawOneOf(d, 0.5, 1, 3)
	s.Endpoints = nil
	for range d.drawInt(1, 3) {
		e := sim.Endpoint{Share: float64(d.drawInt(1, 9)), CV: drawOneOf(d, 0, 1.0), Memory: drawOneOf(d, 0, 100.0), HandOvers: d.drawBool()}
		for range d.drawInt(0, 4) {
			e.Steps = append(e.Steps, sim.Step{Kind: drawOneOf(d, sim.CPU, sim.DB, sim.IO, sim.Call),
				Mean: drawOneOf(d, 0, 5*ms, 150*ms, 4*time.Second), Dependency: "cache", Times: d.drawInt(0, 2)})
		}
		s.Endpoints = append(s.Endpoints, e)
	}
	s.Policies = d.drawPolicies()
}

// drawJobs gives a worker queues, protection and jobs from the earlier services.
func (d generator) drawJobs(s *sim.Service, earlier []sim.Service) {
	for i := range s.Endpoints {
		s.Endpoints[i].Name = fmt.Sprint("endpoint", i)
	}
	if s.Kind != sim.Worker {
		return
	}
	s.ScaleInProtection, s.Queues = d.drawBool(), []string{"high", "middle", "low"}[:d.drawInt(0, 3)]
	for i := range s.Endpoints {
		s.Endpoints[i].Queue = drawOneOf(d, s.ListQueues()...)
	}
	for _, p := range s.Policies {
		if p.Step != nil && p.Step.Metric.Name.GetInfo().JobQueue {
			p.Step.Metric.Queues = policy.NewQueueSet(drawOneOf(d, s.ListQueues()...))
		}
	}
	for _, source := range earlier {
		if d.drawBool() {
			s.Traffic.EnqueuedBy = append(s.Traffic.EnqueuedBy,
				sim.JobSource{Service: source.Name, Endpoint: drawOneOf(d, "", "endpoint0"), JobsPerRequest: drawOneOf(d, 0.3, 1, 2.5)})
		}
	}
}

func (d generator) drawPolicies() (all []policy.Policy) {
	for i := range d.drawInt(0, 2) {
		name := drawOneOf(d, metrics.ListMetrics()...).Name
		p, level := policy.Policy{Name: fmt.Sprint("policy", i)}, float64(d.drawInt(2, 60))
		if d.drawBool() {
			p.TargetTracking = policy.NewTargetTracking(name, level)
		} else {
			p.Step = policy.NewStep(name, policy.Adjustment{Above: &level, Amount: 3}, policy.Adjustment{Below: new(level / 2), Amount: -1})
			p.Step.Cooldown = d.drawDuration(0, 60, time.Second)
		}
		all = append(all, p)
	}
	return all
}

func TestRequestCountsAreConserved(t *testing.T) {
	proptest.Check(t, func(t *rapid.T) {
		cfg := generator{t}.drawConfig()
		r := mustRun(t, cfg)
		if maximum := cfg.Database.MaxConnections; maximum > 0 && int(r.Connections.Max) > maximum {
			t.Errorf("%v connections, over the limit of %d", r.Connections.Max, maximum)
		}
		deploys := slices.ContainsFunc(cfg.Events, func(e sim.Event) bool { return e.Type == sim.Deploy })
		for i, s := range r.Services {
			checkInvariants(t, &cfg.Services[i], &s, deploys)
		}
	})
}

func checkInvariants(t *rapid.T, cfg *sim.Service, s *sim.ServiceResult, deploys bool) {
	if s.Requests != s.OK+s.Errors.Total()+s.Unfinished {
		t.Errorf("%+v and %d unfinished do not sum to Requests", s.Outcomes, s.Unfinished)
	}
	if expected := s.OK + s.Errors.Total() - s.Errors[sim.NoTask]; s.Latency.Count != expected {
		t.Errorf("%d latencies for %d answers", s.Latency.Count, expected)
	}
	var byEndpoint int64
	for _, e := range s.Endpoints {
		byEndpoint += e.Requests
	}
	if byEndpoint != s.Requests {
		t.Errorf("endpoints have %d requests of %d", byEndpoint, s.Requests)
	}
	if cfg.Pool >= cfg.Threads && s.Errors[sim.PoolTimeout] > 0 {
		t.Errorf("%d pool timeouts with a connection for every thread", s.Errors[sim.PoolTimeout])
	}
	if s.Retries > s.Requests*int64(cfg.Retry.Limit) {
		t.Errorf("%d retries of %d requests", s.Retries, s.Requests)
	}
	for _, interruption := range s.Interruptions {
		if cfg.ScaleInProtection && interruption.Cause != sim.StoppedBySpot {
			t.Errorf("%+v despite scale-in protection", interruption)
		}
	}
	if s.CPU.Max > 100.001 {
		t.Errorf("CPU %v", s.CPU.Max)
	}
	for _, c := range s.Counts {
		if c.Desired < cfg.MinTasks || c.Desired > cfg.MaxTasks || c.Running > cfg.MaxTasks && !deploys {
			t.Errorf("%+v is outside %d to %d", c, cfg.MinTasks, cfg.MaxTasks)
		}
	}
}

func TestConcurrentRunsAreDeterministic(t *testing.T) {
	proptest.Check(t, func(rt *rapid.T) {
		cfg := generator{rt}.drawConfig()
		other := make(chan string)
		go func() {
			r, _ := sim.Run(t.Context(), cfg)
			other <- fmt.Sprint(r)
		}()
		if fmt.Sprint(mustRun(rt, cfg)) != <-other {
			rt.Fatal("two runs of one Config differ")
		}
	})
}

func TestConfigsShareTheSameArrivals(t *testing.T) {
	proptest.Check(t, func(t *rapid.T) {
		a, b := generator{t}.drawConfig(), generator{t}.drawConfig()
		b.Seed, b.Duration, b.Events = a.Seed, a.Duration, a.Events
		b.Services[0].Traffic, b.Services[0].Endpoints = a.Services[0].Traffic, slices.Clone(a.Services[0].Endpoints)
		for i := range b.Services[0].Endpoints {
			b.Services[0].Endpoints[i].Queue = ""
		}
		arrivals := func(cfg sim.Config) (counts []int64) {
			s := mustRun(t, cfg).Services[0]
			for _, m := range s.Minutes {
				counts = append(counts, m.Requests)
			}
			for _, e := range s.Endpoints {
				counts = append(counts, e.Requests)
			}
			return counts
		}
		if x, y := arrivals(a), arrivals(b); fmt.Sprint(x) != fmt.Sprint(y) {
			t.Fatalf("arrivals by minute and endpoint: %v, but %v", x, y)
		}
	})
}

// With nothing to wait for, a latency is the request's own work.
func TestWorkIsIndependentOfTheServingTask(t *testing.T) {
	cfg := newConfig(5*time.Minute, 20, newIOStep(30*ms), newDBStep(10*ms))
	expected := mustRun(t, cfg).Services[0].Latency
	s := &cfg.Services[0]
	setTaskCount(s, 7)
	s.Workers, s.Kind = 3, sim.Worker
	if actual := mustRun(t, cfg).Services[0].Latency; actual != expected {
		t.Errorf("latency %+v, but %+v on one task", actual, expected)
	}
}
