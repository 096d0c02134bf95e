package sim_test

import (
	"slices"
	"testing"
	"time"

	"gonum.org/v1/gonum/stat"

	"github.com/ecssim/ecssim/sim"
)

// newPooledConfig returns two tasks behind a pooler of one connection. Each request is one query of constant duration.
func newPooledConfig(query time.Duration, arrivals ...time.Duration) sim.Config {
	cfg := newConfig(3*time.Minute, 0, newDBStep(query))
	cfg.Database.Pooler = &sim.Pooler{PoolSize: 1}
	setTaskCount(&cfg.Services[0], 2)
	setArrivals(&cfg.Services[0], arrivals...)
	return cfg
}

func TestPoolerOutcomes(t *testing.T) {
	const s = time.Second
	pin := func(c *sim.Config) { c.Database.Pooler.Pinned, c.Database.Pooler.WaitTimeout = true, 10*s }
	for _, c := range []struct {
		name       string
		query      time.Duration
		arrivals   []time.Duration
		set        func(*sim.Config)
		ok         int64
		errors     sim.Errors
		maxLatency time.Duration
	}{
		{name: "queries of different tasks run in turn", query: 300 * ms, arrivals: []time.Duration{0, 100 * ms, 200 * ms},
			ok: 3, maxLatency: 700 * ms},
		{name: "a wait ends at the timeout", query: 5 * s, arrivals: []time.Duration{0, s, 4 * s},
			set: func(c *sim.Config) { c.Database.Pooler.WaitTimeout = 3 * s }, ok: 2, errors: sim.Errors{sim.PoolerTimeout: 1}, maxLatency: 6 * s},
		{name: "a request timeout returns the connection and cancels a wait", query: 5 * s, arrivals: []time.Duration{0, 0, 10 * s},
			set: func(c *sim.Config) { c.Services[0].RequestTimeout = 2 * s }, errors: sim.Errors{sim.RequestTimeout: 3}, maxLatency: 2 * s},
		{name: "max_connections limits the pool", query: s, arrivals: []time.Duration{0, 0},
			set: func(c *sim.Config) {
				c.Database.Pooler.PoolSize, c.Database.MaxConnections, c.Database.OtherConnections = 9, 3, 2
			}, ok: 2, maxLatency: 2 * s},
		{name: "an idle pinned connection is not shared", query: s, arrivals: []time.Duration{0, 5 * s, 20 * s, 40 * s},
			set: pin, ok: 2, errors: sim.Errors{sim.PoolerTimeout: 2}, maxLatency: 10 * s},
		{name: "extra connections are pinned too", query: s, arrivals: []time.Duration{0},
			set: func(c *sim.Config) {
				pin(c)
				c.Database.Pooler.PoolSize, c.Services[0].ExtraConnectionsPerWorker = 2, 1
			}, errors: sim.Errors{sim.PoolerTimeout: 1}, maxLatency: 10 * s},
		{name: "idle extra connections borrow nothing", query: s, arrivals: []time.Duration{0},
			set: func(c *sim.Config) { c.Services[0].ExtraConnectionsPerWorker = 5 }, ok: 1, maxLatency: s},
		{name: "extra connections count without a pooler", query: s, arrivals: []time.Duration{0, 0},
			set: func(c *sim.Config) {
				c.Database, c.Services[0].ExtraConnectionsPerWorker = sim.Database{MaxConnections: 5}, 2
			}, ok: 1, errors: sim.Errors{sim.TooManyConnections: 1}, maxLatency: s},
		{name: "an exit returns pinned connections", query: s, arrivals: []time.Duration{0, 2 * time.Minute},
			set: func(c *sim.Config) {
				pin(c)
				c.Events = []sim.Event{{Type: sim.KillTasks, At: 5 * s, Share: 1}}
			}, ok: 2, maxLatency: s},
		{name: "an exit returns borrowed connections", query: 10 * s, arrivals: []time.Duration{0, 0, 0, 2 * time.Minute},
			set: func(c *sim.Config) { c.Events = []sim.Event{{Type: sim.KillTasks, At: 5 * s, Share: 1}} },
			ok:  1, errors: sim.Errors{sim.TaskLost: 3}, maxLatency: 10 * s},
	} {
		t.Run(c.name, func(t *testing.T) {
			cfg := newPooledConfig(c.query, c.arrivals...)
			if c.set != nil {
				c.set(&cfg)
			}
			r := mustRun(t, cfg).Services[0]
			if r.OK != c.ok || r.Errors != c.errors || (r.Latency.Max-c.maxLatency).Abs() > ms {
				t.Errorf("%d ok, errors %v, maximum latency %v; expected %d, %v, %v", r.OK, r.Errors, r.Latency.Max, c.ok, c.errors, c.maxLatency)
			}
		})
	}
}

// newThreeServiceConfig returns a round-robin service, a least-outstanding service and a worker,
// each with three tasks and 8 queries a second of 100 ms.
func newThreeServiceConfig(duration time.Duration, poolSize int) sim.Config {
	cfg := newConfig(duration, 8, newDBStep(100*ms))
	cfg.Database.Pooler = &sim.Pooler{PoolSize: poolSize}
	setTaskCount(&cfg.Services[0], 3)
	cfg.Services = slices.Repeat(cfg.Services, 3)
	cfg.Services[1].Name, cfg.Services[1].LoadBalancer.Algorithm = "api", sim.LeastOutstanding
	cfg.Services[2].Name, cfg.Services[2].Kind = "jobs", sim.Worker
	return cfg
}

// The services' Poisson arrivals merge into one M/M/3 queue with an offered load of 2.4. Erlang C gives
// a probability of waiting of 11.52 / 17.8 = 0.6472, so the mean wait is 0.6472 x 100 ms / (3 - 2.4).
func TestPoolerIsOneMMCQueueAcrossServices(t *testing.T) {
	t.Parallel()
	const (
		meanWait = 0.6472 * 0.1 / 0.6 // seconds
		seeds    = 10
		tValue   = 4.78 // 99.9%, two-sided, at 9 degrees of freedom
	)
	latencies, waiters := make([][]float64, 3), []float64{}
	for seed := range uint64(seeds) {
		cfg := newThreeServiceConfig(2*time.Hour, 3)
		cfg.Seed = seed
		r := mustRun(t, cfg)
		for i, s := range r.Services {
			latencies[i] = append(latencies[i], s.Latency.Mean.Seconds())
		}
		mean := 0.0
		for _, m := range r.Minutes {
			mean += m.PoolerWaiters / float64(len(r.Minutes))
		}
		waiters = append(waiters, mean)
	}
	assertMean := func(label string, samples []float64, expected float64) {
		mean, deviation := stat.MeanStdDev(samples, nil)
		t.Logf("%s = %.4f, theory %.4f", label, mean, expected)
		assertNear(t, label, mean, expected, tValue*stat.StdErr(deviation, seeds))
	}
	for _, samples := range latencies {
		assertMean("mean latency", samples, 0.1+meanWait)
	}
	assertMean("waiters, by Little's law", waiters, 24*meanWait)
}

func TestPoolerIgnoresTheOrderOfServices(t *testing.T) {
	for _, isPinned := range []bool{false, true} {
		cfg := newThreeServiceConfig(5*time.Minute, 2)
		cfg.Database.Pooler.Pinned, cfg.Database.Pooler.WaitTimeout = isPinned, time.Second
		for i := range cfg.Services { // simultaneous arrivals
			setArrivals(&cfg.Services[i], 0, 0, time.Second, time.Second, 2*time.Second)
		}
		expected := mustRun(t, cfg).Services
		slices.Reverse(cfg.Services)
		actual := mustRun(t, cfg).Services
		slices.Reverse(actual)
		for i := range actual {
			if actual[i].Outcomes != expected[i].Outcomes || actual[i].Latency != expected[i].Latency {
				t.Errorf("pinned = %v: reversing the services changed %s from %+v to %+v", isPinned, actual[i].Name, expected[i].Latency, actual[i].Latency)
			}
		}
	}
}

// The time-ordered loop and the task-by-task loop must agree where nothing waits for the pooler.
func TestAmplePoolerChangesNothing(t *testing.T) {
	cfg := newThreeServiceConfig(5*time.Minute, 1000)
	for i := range cfg.Services {
		cfg.Services[i].Threads = 1
	}
	pooled := mustRun(t, cfg).Services
	cfg.Database.Pooler = nil
	for i, direct := range mustRun(t, cfg).Services {
		if pooled[i].Latency != direct.Latency {
			t.Errorf("%s: latency %+v with a pooler, %+v without", direct.Name, pooled[i].Latency, direct.Latency)
		}
	}
}
