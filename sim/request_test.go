package sim_test

import (
	"math"
	"slices"
	"testing"
	"time"

	"github.com/ecssim/ecssim/sim"
)

// Each case replays a few requests of constant length, and is computed by hand.
func TestTimelines(t *testing.T) {
	const s = time.Second
	for _, c := range []struct {
		name      string
		steps     []sim.Step
		at        []time.Duration
		set       func(*sim.Config, *sim.Service)
		ok        int64
		errors    sim.Errors
		mean, max time.Duration
	}{
		{name: "the GVL runs one thread at a time", steps: []sim.Step{newCPUStep(10 * ms)}, at: []time.Duration{0, ms},
			set: func(_ *sim.Config, service *sim.Service) { service.CPU = 4096 }, ok: 2, mean: 14500 * time.Microsecond, max: 19 * ms},
		{name: "without the GVL threads run in parallel", steps: []sim.Step{newCPUStep(10 * ms)}, at: []time.Duration{0, ms},
			set: func(_ *sim.Config, service *sim.Service) { service.CPU, service.GVL = 4096, false }, ok: 2, mean: 10 * ms, max: 10 * ms},
		{name: "two workers share one vCPU", steps: []sim.Step{newCPUStep(40 * ms)}, at: []time.Duration{0, 20 * ms},
			set: func(_ *sim.Config, service *sim.Service) { service.Workers = 2 }, ok: 2, mean: 60 * ms, max: 60 * ms},
		{name: "hand-overs add no latency without contention", steps: []sim.Step{newCPUStep(5 * ms), newDBStep(20 * ms), newCPUStep(5 * ms)}, at: []time.Duration{0},
			set: func(_ *sim.Config, service *sim.Service) { service.Endpoints[0].HandOvers = true }, ok: 1, mean: 30 * ms, max: 30 * ms},
		// The thread waits on its connection until 1.2 s, and only then takes the second from the backlog.
		{name: "keep-alive holds a thread after its response", steps: []sim.Step{newIOStep(s)}, at: []time.Duration{0, 0},
			set: func(_ *sim.Config, service *sim.Service) { service.Threads, service.LoadBalancer.KeepAlive = 1, true }, ok: 2, mean: 1600 * ms, max: 2200 * ms},
		{name: "a keep-alive request bypasses the backlog", steps: []sim.Step{newIOStep(s)}, at: []time.Duration{0, 0, 1100 * ms},
			set: func(_ *sim.Config, service *sim.Service) { service.Threads, service.LoadBalancer.KeepAlive = 1, true }, ok: 3, mean: 5300 * ms / 3, max: 3300 * ms},
		{name: "the backlog is first in, first out", steps: []sim.Step{newIOStep(s)}, at: []time.Duration{0, 100 * ms, 900 * ms},
			set: func(_ *sim.Config, service *sim.Service) { service.Threads = 1 }, ok: 3, mean: 5 * s / 3, max: 2100 * ms},
		{name: "the pool is first in, first out", steps: []sim.Step{newDBStep(s)}, at: []time.Duration{0, 100 * ms, 900 * ms},
			set: func(_ *sim.Config, service *sim.Service) { service.Pool = 1 }, ok: 3, mean: 5 * s / 3, max: 2100 * ms},
		{name: "a wait of 4.9 s gets its connection", steps: []sim.Step{newDBStep(6 * s)}, at: []time.Duration{0, 1100 * ms},
			set: func(_ *sim.Config, service *sim.Service) { service.Pool = 1 }, ok: 2, mean: 8450 * ms, max: 10900 * ms},
		{name: "a wait of 5.1 s times out", steps: []sim.Step{newDBStep(6 * s)}, at: []time.Duration{0, 900 * ms},
			set: func(_ *sim.Config, service *sim.Service) { service.Pool = 1 }, ok: 1, errors: sim.Errors{sim.PoolTimeout: 1}, mean: 5500 * ms, max: 6 * s},
		{name: "the checkout timeout excludes the backlog", steps: []sim.Step{newDBStep(6 * s)}, at: []time.Duration{0, 0},
			set: func(_ *sim.Config, service *sim.Service) { service.Threads, service.Pool = 1, 1 }, ok: 2, mean: 9 * s, max: 12 * s},
		{name: "each worker has its own pool", steps: []sim.Step{newDBStep(6 * s)}, at: []time.Duration{0, 0},
			set: func(_ *sim.Config, service *sim.Service) { service.Workers, service.Pool = 2, 1 }, ok: 2, mean: 6 * s, max: 6 * s},
		{name: "a connection is kept through later steps", steps: []sim.Step{newDBStep(s), newIOStep(2 * s)}, at: []time.Duration{0, 0},
			set: func(_ *sim.Config, service *sim.Service) { service.Pool = 1 }, ok: 2, mean: 4500 * ms, max: 6 * s},
		{name: "HoldQuery releases the connection after each query", steps: []sim.Step{newDBStep(s), newIOStep(2 * s)}, at: []time.Duration{0, 0},
			set: func(_ *sim.Config, service *sim.Service) { service.Pool, service.ConnectionHold = 1, sim.HoldQuery }, ok: 2, mean: 3500 * ms, max: 4 * s},
		// The first runs on to 70 s. The second is dropped unrun at 61 s, so the third starts at 70 s.
		{name: "a client timeout frees no thread", steps: []sim.Step{newIOStep(70 * s)}, at: []time.Duration{0, s, 20 * s},
			set:    func(_ *sim.Config, service *sim.Service) { service.Threads = 1 },
			errors: sim.Errors{sim.GatewayTimeout: 3}, mean: 60 * s, max: 60 * s},
		{name: "a full backlog rejects after 10 s", steps: []sim.Step{newIOStep(s)}, at: []time.Duration{0, 0, 0},
			set: func(_ *sim.Config, service *sim.Service) { service.Threads, service.Backlog = 1, 1 }, ok: 2, errors: sim.Errors{sim.Rejected: 1}, mean: 13 * s / 3, max: 10 * s},
		{name: "a worker's own queue has no limit", steps: []sim.Step{newIOStep(s)}, at: []time.Duration{0, 0, 0},
			set: func(_ *sim.Config, service *sim.Service) {
				service.Threads, service.Backlog, service.Queueing = 1, 1, sim.PerWorkerQueue
			}, ok: 3, mean: 2 * s, max: 3 * s},
		{name: "the request timeout excludes the backlog", steps: []sim.Step{newDBStep(9 * s)}, at: []time.Duration{0, 0},
			set:    func(_ *sim.Config, service *sim.Service) { service.Threads, service.RequestTimeout = 1, 2*s },
			errors: sim.Errors{sim.RequestTimeout: 2}, mean: 3 * s, max: 4 * s},
		{name: "the database refuses a connection over its limit", steps: []sim.Step{newDBStep(s)}, at: []time.Duration{0, 0},
			set: func(c *sim.Config, _ *sim.Service) { c.Database = sim.Database{MaxConnections: 3, OtherConnections: 2} },
			ok:  1, errors: sim.Errors{sim.TooManyConnections: 1}, mean: 500 * ms, max: s},
		{name: "retries back off, and count as one request", steps: []sim.Step{newIOStep(9 * s)}, at: []time.Duration{0},
			set: func(_ *sim.Config, service *sim.Service) {
				service.RequestTimeout, service.Retry = s, sim.Retry{Limit: 2, Backoff: 2 * s, Multiplier: 2}
			}, errors: sim.Errors{sim.RequestTimeout: 1}, mean: (1 + 2 + 1 + 4 + 1) * s, max: 9 * s},
		{name: "a slow call ends at its timeout", steps: []sim.Step{{Kind: sim.Call, Dependency: "api", Times: 3}}, at: []time.Duration{0},
			set: func(c *sim.Config, _ *sim.Service) {
				c.Dependencies = []sim.Dependency{{Name: "api", Latency: 9 * s, Timeout: 2 * s}}
			}, ok: 1, mean: 6 * s, max: 6 * s},
		{name: "FailOnTimeout fails the request", steps: []sim.Step{{Kind: sim.Call, Dependency: "api", Times: 3}}, at: []time.Duration{0},
			set: func(c *sim.Config, _ *sim.Service) {
				c.Dependencies = []sim.Dependency{{Name: "api", Latency: 9 * s, Timeout: 2 * s, FailOnTimeout: true}}
			}, errors: sim.Errors{sim.DependencyTimeout: 1}, mean: 2 * s, max: 2 * s},
		{name: "a slowdown applies to a running query", steps: []sim.Step{newDBStep(4 * s)}, at: []time.Duration{0},
			set: func(c *sim.Config, _ *sim.Service) {
				c.Events = []sim.Event{{Type: sim.SlowDatabase, At: 2 * s, Duration: 3 * s, Factor: 3}}
			}, ok: 1, mean: 6 * s, max: 6 * s},
		{name: "a killed task loses its requests", steps: []sim.Step{newIOStep(9 * s)}, at: []time.Duration{0, 5 * s},
			set: func(c *sim.Config, _ *sim.Service) {
				c.Events = []sim.Event{{Type: sim.KillTasks, At: 3 * s, Tasks: 1}}
			},
			errors: sim.Errors{sim.TaskLost: 1, sim.NoTask: 1}, mean: 3 * s, max: 3 * s},
		// The new task serves at 50 s and counts as healthy at 96 s. The old one gets SIGTERM
		// 3 s later and is killed at 124 s, when the job starts again.
		{name: "an interrupted job is requeued", steps: []sim.Step{newIOStep(130 * s)}, at: []time.Duration{0},
			set: func(c *sim.Config, service *sim.Service) {
				service.Kind, c.Events = sim.Worker, []sim.Event{{Type: sim.Deploy}}
			},
			ok: 1, mean: 254 * s, max: 254 * s},
		// The new task runs the second job until 180 s, the first again until 310 s, and then the third.
		{name: "a requeued job has priority", steps: []sim.Step{newIOStep(130 * s)}, at: []time.Duration{0, s, 2 * s},
			set: func(c *sim.Config, service *sim.Service) {
				service.Kind, service.Threads, c.Duration, c.Events = sim.Worker, 1, 10*time.Minute, []sim.Event{{Type: sim.Deploy}}
			}, ok: 3, mean: (310 + 179 + 438) * s / 3, max: 438 * s},
		{name: "a killed worker loses its job", steps: []sim.Step{newIOStep(9 * s)}, at: []time.Duration{0},
			set: func(c *sim.Config, service *sim.Service) {
				service.Kind, c.Events = sim.Worker, []sim.Event{{Type: sim.KillTasks, At: 3 * s, Tasks: 1}}
			}, errors: sim.Errors{sim.TaskLost: 1}, mean: 3 * s, max: 3 * s},
		{name: "a Spot task has two minutes to drain", steps: []sim.Step{newIOStep(200 * s)}, at: []time.Duration{0},
			set: func(c *sim.Config, service *sim.Service) {
				service.Price.SpotShare, service.LoadBalancer.IdleTimeout, service.LoadBalancer.DeregistrationDelay = 1, time.Hour, time.Hour
				c.Events = []sim.Event{{Type: sim.KillTasks, At: 10 * s, Tasks: 1, Spot: true}}
			}, errors: sim.Errors{sim.TaskLost: 1}, mean: 130 * s, max: 130 * s},
		{name: "a pooler refuses a client over its limit", steps: []sim.Step{newDBStep(s)}, at: []time.Duration{0, 0},
			set: func(c *sim.Config, _ *sim.Service) {
				c.Database.Pooler = &sim.Pooler{PoolSize: 5, MaxClientConnections: 1}
			},
			ok: 1, errors: sim.Errors{sim.TooManyConnections: 1}, mean: 500 * ms, max: s},
	} {
		t.Run(c.name, func(t *testing.T) {
			cfg := newConfig(5*time.Minute, 0, c.steps...)
			setArrivals(&cfg.Services[0], c.at...)
			if c.set != nil {
				c.set(&cfg, &cfg.Services[0])
			}
			actual := mustRun(t, cfg).Services[0]
			if actual.OK != c.ok || actual.Errors != c.errors {
				t.Errorf("%d ok and errors %v, expected %d and %v", actual.OK, actual.Errors, c.ok, c.errors)
			}
			assertNear(t, "mean ms", toMilliseconds(actual.Latency.Mean), toMilliseconds(c.mean), 1e-4)
			assertNear(t, "max ms", toMilliseconds(actual.Latency.Max), toMilliseconds(c.max), 1e-4)
		})
	}
}

func TestTimeoutCountsInTheMinuteOfItsDeadline(t *testing.T) {
	cfg := newConfig(4*time.Minute, 0, newIOStep(200*time.Second))
	setArrivals(&cfg.Services[0], 10*time.Second)
	var actual []int64
	for _, m := range mustRun(t, cfg).Services[0].Minutes {
		actual = append(actual, m.Errors[sim.GatewayTimeout])
	}
	if expected := []int64{0, 1, 0, 0}; !slices.Equal(actual, expected) {
		t.Errorf("timeouts by minute %v, expected %v", actual, expected)
	}
}

// A long request occupies the first task. Round robin still sends it every other one.
func TestLeastOutstandingAvoidsABusyTask(t *testing.T) {
	for algorithm, expected := range map[sim.Algorithm]time.Duration{sim.RoundRobin: 8 * time.Second, sim.LeastOutstanding: 0} {
		cfg := newConfig(time.Minute, 0, newIOStep(10*time.Second))
		s := &cfg.Services[0]
		setTaskCount(s, 2)
		setArrivals(s, 0, time.Second, 2*time.Second)
		s.Endpoints = append(s.Endpoints, sim.Endpoint{Share: 1})
		s.Traffic.Arrivals[1].Endpoint, s.Traffic.Arrivals[2].Endpoint = 1, 1
		s.Threads, s.LoadBalancer.Algorithm = 1, algorithm
		assertNear(t, string(algorithm), toMilliseconds(mustRun(t, cfg).Services[0].Endpoints[1].Latency.Max), toMilliseconds(expected), 1e-4)
	}
}

// Two attempts of a second each, with a wait between that is uniform from 5 to 10 s.
func TestJitterShortensTheBackoff(t *testing.T) {
	cfg := newConfig(time.Hour, 2, newIOStep(time.Minute))
	s := &cfg.Services[0]
	s.Endpoints[0].CV, s.RequestTimeout = 0, time.Second
	s.Retry = sim.Retry{Limit: 1, Backoff: 10 * time.Second, Jitter: 0.5}
	actual := mustRun(t, cfg).Services[0].Latency
	assertNear(t, "mean seconds", actual.Mean.Seconds(), 9.5, 4*5/math.Sqrt(12*7200))
	assertNear(t, "longest seconds", actual.Max.Seconds(), 12, 0.01)
}
