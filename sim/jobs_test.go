package sim_test

import (
	"fmt"
	"math"
	"slices"
	"testing"
	"time"

	"github.com/ecssim/ecssim/metrics"
	"github.com/ecssim/ecssim/policy"
	"github.com/ecssim/ecssim/sim"
)

// newWorkerConfig returns one worker task with one thread.
func newWorkerConfig(duration time.Duration, rate float64, steps ...sim.Step) (*sim.Config, *sim.Service) {
	cfg := newConfig(duration, rate, steps...)
	s := &cfg.Services[0]
	s.Kind, s.Threads = sim.Worker, 1
	return &cfg, s
}

// addWorker appends a worker with ample threads and no traffic but that of sources.
func addWorker(cfg *sim.Config, name string, sources ...sim.JobSource) {
	s := newConfig(0, 0, newIOStep(ms)).Services[0]
	s.Name, s.Kind, s.Traffic = name, sim.Worker, sim.Traffic{Scale: 1, EnqueuedBy: sources}
	cfg.Services = append(cfg.Services, s)
}

func newJob(name, queue string, duration time.Duration) sim.Endpoint {
	return sim.Endpoint{Name: name, Queue: queue, Share: 1, Steps: []sim.Step{newIOStep(duration)}}
}

func TestOnlySuccessfulRequestsEnqueueJobs(t *testing.T) {
	cfg := newConfig(3*time.Minute, 0)
	web := &cfg.Services[0]
	web.Traffic.Points = []sim.Point{{Rate: 50}, {At: 2 * time.Minute, Rate: 50}, {At: 2 * time.Minute}}
	web.RequestTimeout = time.Second
	web.Endpoints = []sim.Endpoint{newJob("list", "", ms), newJob("checkout", "", ms), newJob("broken", "", time.Minute)}
	addWorker(&cfg, "all", sim.JobSource{Service: "app", JobsPerRequest: 1})
	addWorker(&cfg, "receipts", sim.JobSource{Service: "app", Endpoint: "checkout", JobsPerRequest: 2}, sim.JobSource{Service: "app", Endpoint: "broken", JobsPerRequest: 1})
	addWorker(&cfg, "chained", sim.JobSource{Service: "receipts", JobsPerRequest: 1.25})
	r := mustRun(t, cfg).Services
	assertNear(t, "jobs of every endpoint", float64(r[1].Requests), float64(r[0].OK), 0)
	assertNear(t, "jobs of checkout", float64(r[2].Requests), float64(2*r[0].Endpoints[1].Requests), 0)
	receipts := float64(r[2].OK)
	assertNear(t, "jobs of jobs", float64(r[3].Requests), 1.25*receipts, 4*math.Sqrt(receipts*0.25*0.75))

	slices.Reverse(cfg.Services)
	reversed := mustRun(t, cfg).Services
	if slices.Reverse(reversed); fmt.Sprint(reversed) != fmt.Sprint(r) {
		t.Error("reversing the services changed their results")
	}
}

func TestMultipliersCountEachJobOnce(t *testing.T) {
	cfg := newConfig(5*time.Minute, 40, newIOStep(ms))
	addWorker(&cfg, "jobs", sim.JobSource{Service: "app", JobsPerRequest: 0.5})
	cfg.Services[1].Traffic.Points = []sim.Point{{Rate: 10}}
	for name, c := range map[string]struct {
		scale        float64
		spikeService string
		spikeFactor  float64
		expected     float64
	}{
		"scale": {3, "", 1, 90}, "spike of all": {1, "", 2, 60}, "spike of the source": {1, "app", 2, 50}, "spike of the worker": {1, "jobs", 2, 40},
	} {
		scaled := cfg.ScaleTraffic(c.scale)
		scaled.Events = []sim.Event{{Type: sim.TrafficSpike, Service: c.spikeService, Factor: c.spikeFactor}}
		assertNear(t, name+": expected rate", scaled.ComputeRate(1, time.Minute), c.expected, 1e-9)
		assertNear(t, name+": jobs", float64(mustRun(t, scaled).Services[1].Requests), 300*c.expected, 4*math.Sqrt(300*c.expected)+c.expected)
	}
}

func TestListUpstreamServices(t *testing.T) {
	cfg := newConfig(time.Minute, 1, newIOStep(ms))
	addWorker(&cfg, "first", sim.JobSource{Service: "app"})
	addWorker(&cfg, "watcher")
	addWorker(&cfg, "unrelated")
	tracking := policy.NewTargetTracking(metrics.QueueDepth, 1)
	tracking.Metric.Service = "first"
	cfg.Services[2].Policies = []policy.Policy{{Name: "depth", TargetTracking: tracking}}
	for service, expected := range [][]int{nil, {0}, {0, 1}, nil} {
		if actual := cfg.ListUpstreamServices(service); !slices.Equal(actual, expected) {
			t.Errorf("ListUpstreamServices(%d) = %v, expected %v", service, actual, expected)
		}
	}
}

// 6,000 jobs arrive while no task runs, so most are regenerated. Each must still have its own work.
func TestRegeneratedJobsKeepTheirWork(t *testing.T) {
	cfg := newConfig(10*time.Minute, 0, newIOStep(ms))
	traffic := []sim.Point{{Rate: 50}, {At: time.Minute, Rate: 50}, {At: time.Minute}}
	cfg.Services[0].Traffic.Points = traffic
	addWorker(&cfg, "jobs", sim.JobSource{Service: "app", JobsPerRequest: 1})
	s := &cfg.Services[1]
	s.Traffic.Points, s.Queues = traffic, []string{"high", "low"}
	s.Endpoints = []sim.Endpoint{{Name: "a", Queue: "high", Share: 1, CV: 1, Steps: []sim.Step{newDBStep(10 * ms)}}, {Name: "b", Share: 1, CV: 1, Steps: []sim.Step{newDBStep(20 * ms)}}}
	expected := mustRun(t, cfg).Services[1]
	s.StartTime = 2 * time.Minute
	cfg.Events = []sim.Event{{Type: sim.KillTasks, Service: "jobs", Tasks: 1}}
	actual := mustRun(t, cfg).Services[1]
	assertNear(t, "completed jobs", float64(actual.OK), float64(expected.Requests), 0)
	assertNear(t, "backlog", actual.Minutes[1].Backlog, float64(expected.Requests), 5)
	for i, e := range actual.Endpoints {
		assertNear(t, "connection seconds of "+e.Name, e.ConnectionSeconds, expected.Endpoints[i].ConnectionSeconds, 1e-3)
	}
}

// The only thread is busy from 0 to 10 s.
func TestPriorityIsStrictAndNotPreemptive(t *testing.T) {
	cfg, s := newWorkerConfig(time.Minute, 0)
	s.Queues = []string{"urgent", "default"}
	s.Endpoints = []sim.Endpoint{newJob("running", "", 10*time.Second), newJob("early", "", 4*time.Second), newJob("late", "urgent", time.Second)}
	s.Traffic.Arrivals = []sim.Arrival{{}, {At: time.Second, Endpoint: 1}, {At: 2 * time.Second, Endpoint: 2}}
	s.Traffic.Points = nil
	// The urgent job does not preempt the running one, but precedes the one that arrived earlier.
	for i, expected := range []float64{10, 14, 9} {
		e := mustRun(t, *cfg).Services[0].Endpoints[i]
		assertNear(t, "latency of "+e.Name, e.Latency.Max.Seconds(), expected, 1e-3)
	}
}

func TestDueRetryGoesToTheBackOfItsQueue(t *testing.T) {
	cfg, s := newWorkerConfig(time.Minute, 0)
	s.RequestTimeout, s.Retry = 5*time.Second, sim.Retry{Limit: 1, Backoff: time.Second}
	s.Endpoints = []sim.Endpoint{newJob("failing", "", time.Hour), newJob("before", "", 4*time.Second), newJob("after", "", time.Second)}
	s.Traffic = sim.Traffic{Scale: 1, Arrivals: []sim.Arrival{{}, {Endpoint: 1, At: time.Second}, {Endpoint: 1, At: time.Second}, {Endpoint: 2, At: 7 * time.Second}}}
	// The retry is due at 6 s. It runs from 13 s to 18 s: behind both earlier jobs, and ahead of the later one.
	for i, expected := range []float64{18, 12, 12} {
		e := mustRun(t, *cfg).Services[0].Endpoints[i]
		assertNear(t, "latency of "+e.Name, e.Latency.Max.Seconds(), expected, 1e-3)
	}
}

// Two queues each receive 1 job a second, which overloads the thread: the whole backlog is in the last.
func TestMetricsWatchTheNamedQueues(t *testing.T) {
	cfg, s := newWorkerConfig(10*time.Minute, 2)
	s.Queues = []string{"high", "middle", "low"}
	s.Endpoints = []sim.Endpoint{newJob("a", "high", 100*ms), newJob("b", "low", 1800*ms)}
	for i, queues := range [][]string{nil, {"high"}, {"middle", "low"}} {
		step := policy.NewStep(metrics.QueueDepth, policy.Adjustment{Above: new(1e9), Amount: 1})
		step.Metric.Queues = policy.NewQueueSet(queues...)
		s.Policies = append(s.Policies, policy.Policy{Name: fmt.Sprint("policy", i), Step: step})
	}
	estimate, err := (&sim.FluidEstimator{CapacitySampleSize: 2000, LoadSampleSize: 500}).EstimateRun(t.Context(), *cfg)
	if err != nil {
		t.Fatal(err)
	}
	result := mustRun(t, *cfg).Services[0]
	// The high queue takes 10% of the thread, so the low one grows by 1 - 0.9/1.8 = 0.5 a second for 570 s.
	for name, published := range map[string][]sim.Published{"run": result.Published, "estimate": estimate.Services[0].Published} {
		for _, p := range published {
			expected, tolerance := 285.0, 4*math.Sqrt(570)
			if p.Metric.Queues == "high" {
				expected, tolerance = 0, 2 // arrivals during one job of the low queue
			}
			assertNear(t, fmt.Sprintf("%s: depth of %q", name, p.Metric.Queues), p.Averages[9], expected, tolerance)
		}
	}
	assertNear(t, "backlog of high", s.SelectQueues(&result.Minutes[9], "high").Backlog, 0, 2)
}

func TestStopsInterruptOnlyUnprotectedJobs(t *testing.T) {
	lowerCount := policy.Policy{Name: "night", Scheduled: &policy.Scheduled{Schedule: "at(2027-01-04T00:02:00)", MinTasks: new(1), MaxTasks: new(1)}}
	for name, c := range map[string]struct {
		apply                    func(*sim.Config, *sim.Service)
		expected                 sim.Interruption
		protectedCount, endTasks int64
	}{
		"scale-in": {func(_ *sim.Config, s *sim.Service) { s.Policies = []policy.Policy{lowerCount} },
			sim.Interruption{Cause: sim.StoppedByScaleIn, Policy: "night", JobCount: 2}, 0, 1},
		"deploy": {func(cfg *sim.Config, _ *sim.Service) { cfg.Events = []sim.Event{{Type: sim.Deploy, At: time.Minute}} },
			sim.Interruption{Cause: sim.StoppedByDeploy, JobCount: 4}, 0, 2},
		"spot": {func(cfg *sim.Config, s *sim.Service) {
			s.Price.SpotShare, cfg.Events = 1, []sim.Event{{Type: sim.KillTasks, At: time.Minute, Tasks: 1, Spot: true}}
		}, sim.Interruption{Cause: sim.StoppedBySpot, JobCount: 2}, 2, 2},
	} {
		t.Run(name, func(t *testing.T) {
			// The queue is never empty, so a protected task becomes idle only if it stops taking jobs.
			cfg, s := newWorkerConfig(15*time.Minute, 0, newIOStep(10*time.Minute))
			setTaskCount(s, 2)
			setArrivals(s, make([]time.Duration, 20)...)
			s.Threads = 2
			c.apply(cfg, s)
			actual := mustRun(t, *cfg).Services[0].Interruptions
			if len(actual) != 1 {
				t.Fatalf("interruptions %+v, expected one", actual)
			}
			if c.expected.At = actual[0].At; actual[0] != c.expected {
				t.Errorf("interruption %+v, expected %+v", actual[0], c.expected)
			}
			s.ScaleInProtection = true
			r := mustRun(t, *cfg)
			protected := &r.Services[0]
			assertNear(t, "jobs interrupted with protection", float64(protected.CountInterruptedJobs()), float64(c.protectedCount), 0)
			assertNear(t, "final tasks", float64(protected.Counts[len(protected.Counts)-1].Live), float64(c.endTasks), 0)
			if i := slices.IndexFunc(r.Incidents, func(i sim.Incident) bool { return i.Type == sim.DeployEnded }); name == "deploy" {
				assertNear(t, "end of the deploy", r.Incidents[i].At.Seconds(), 600, 1)
			}
		})
	}
}

func TestScaleInStopsTheIdleTask(t *testing.T) {
	cfg, s := newWorkerConfig(5*time.Minute, 0, newIOStep(time.Hour))
	setTaskCount(s, 3)
	setArrivals(s, 0)
	s.ScaleInProtection = true
	s.Policies = []policy.Policy{{Name: "night", Scheduled: &policy.Scheduled{Schedule: "at(2027-01-04T00:02:00)", MinTasks: new(1), MaxTasks: new(1)}}}
	r := mustRun(t, *cfg).Services[0]
	if last := r.Counts[len(r.Counts)-1]; last.Live != 1 || len(r.Interruptions) > 0 {
		t.Errorf("final count %+v and interruptions %v, expected 1 task and none", last, r.Interruptions)
	}
}
