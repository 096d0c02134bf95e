package validation

import (
	"context"
	"fmt"
	"math"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/ecssim/ecssim/scenarios"
	"github.com/ecssim/ecssim/sim"
)

// TheoryCheck compares a result of queueing theory with the simulation of its model.
type TheoryCheck struct {
	Model, Measure    string
	Theory, Simulated float64
	Margin            float64 // of sampling error, at 99.9%
}

const replications = 12

// computeErlangC returns the probability of waiting at c servers with an offered load of a erlangs.
func computeErlangC(c int, a float64) float64 {
	b := 1.0 // Erlang B, by its recurrence
	for n := 1; n <= c; n++ {
		b = a * b / (float64(n) + a*b)
	}
	return b / (1 - a/float64(c)*(1-b))
}

// computeMMCLatency returns the mean time in an M/M/c queue, in seconds.
func computeMMCLatency(c int, rate, service float64) float64 {
	return service + computeErlangC(c, rate*service)*service/(float64(c)-rate*service)
}

// computeMG1Latency returns the mean time in an M/G/1 queue, in seconds, by the
// Pollaczek-Khinchine formula.
func computeMG1Latency(rate, service, cv float64) float64 {
	load := rate * service
	return service + load*service*(1+cv*cv)/(2*(1-load))
}

// computeTimeoutShare returns the fraction of arrivals that leaves an M/M/c queue after
// waiting timeout seconds (Barrer, 1957). An arrival that finds every server busy has a
// wait w with density proportional to exp(-(capacity - rate) w), up to timeout.
func computeTimeoutShare(c int, rate, service, timeout float64) float64 {
	a, capacity := rate*service, float64(c)/service
	term, free := 1.0, 0.0
	for n := range c {
		if n > 0 {
			term *= a / float64(n)
		}
		free += term
	}
	decay := math.Exp(-(capacity - rate) * timeout)
	served, lost := rate*term*(1-decay)/(capacity-rate), rate*term*decay/capacity
	return lost / (free + served + lost)
}

// computePriorityLatency returns the mean time of class k in an M/M/1 queue with non-preemptive priorities,
// in seconds, by Cobham's formula (1954). The wait is W0 / ((1 - load above k) (1 - load above and of k)),
// where W0 is the sum over all classes of rate x E[S^2] / 2. Class 0 has the highest priority.
func computePriorityLatency(k int, rates, services []float64) float64 {
	var residual, loadAbove float64
	for i, rate := range rates {
		residual += rate * services[i] * services[i]
		if i < k {
			loadAbove += rate * services[i]
		}
	}
	return services[k] + residual/((1-loadAbove)*(1-loadAbove-rates[k]*services[k]))
}

// runPriorityChecks simulates three queues on one thread, at 75% load.
func runPriorityChecks() (checks []TheoryCheck, err error) {
	const scenario = `duration = "2h"
[service.jobs]
kind = "worker"
threads = 1
queues = ["first", "second", "third"]
traffic.rate = 10
endpoint.a = { share = 5, io = "30ms", queue = "first" }
endpoint.b = { share = 3, io = "100ms", queue = "second" }
endpoint.c = { share = 2, io = "150ms", queue = "third" }`
	for k, name := range []string{"first", "second", "third"} {
		mean, margin, err := runReplications(scenario, func(s *sim.ServiceResult) float64 { return toMilliseconds(s.Endpoints[k].Latency.Mean) })
		if err != nil {
			return nil, err
		}
		theory := 1000 * computePriorityLatency(k, []float64{5, 3, 2}, []float64{0.03, 0.1, 0.15})
		checks = append(checks, TheoryCheck{"M/M/1 with priorities (Cobham): " + name + " of three queues", meanLatency.name, theory, mean, margin})
	}
	return checks, nil
}

type measure struct {
	name     string
	getValue func(*sim.ServiceResult) float64
}

var (
	meanLatency   = measure{"mean latency, ms", func(s *sim.ServiceResult) float64 { return toMilliseconds(s.Latency.Mean) }}
	cpuPercent    = measure{"CPU, %", func(s *sim.ServiceResult) float64 { return s.CPU.Mean }}
	timeouts      = measure{"pool timeouts, %", func(s *sim.ServiceResult) float64 { return 100 * s.ErrorRate() }}
	backlogLength = measure{"requests in the backlog", func(s *sim.ServiceResult) (mean float64) {
		for _, m := range s.Minutes {
			mean += m.Backlog / float64(len(s.Minutes))
		}
		return mean
	}}
)

// RunTheoryChecks simulates each model over several seeds.
func RunTheoryChecks() ([]TheoryCheck, error) {
	checks, err := runPriorityChecks()
	if err != nil {
		return nil, err
	}
	for _, c := range []struct {
		model             string
		service, endpoint string
		rate              float64
		measure
		theory float64
	}{
		{"M/M/c: 4 threads, 80% busy", "threads = 4", `io = "100ms"`, 32, meanLatency, 1000 * computeMMCLatency(4, 32, 0.1)},
		{"Little's law, on the same", "threads = 4", `io = "100ms"`, 32, backlogLength, 32 * (computeMMCLatency(4, 32, 0.1) - 0.1)},
		{"M/M/c: 3 connections", "pool = 3, threads = 200", `db = "100ms"`, 21, meanLatency, 1000 * computeMMCLatency(3, 21, 0.1)},
		{"M/D/1: the GVL", "threads = 50", `cpu = "10ms", cv = 0`, 70, meanLatency, 1000 * computeMG1Latency(70, 0.01, 0)},
		{"M/G/1: the GVL, cv 0.5", "threads = 50", `cpu = "10ms", cv = 0.5`, 70, meanLatency, 1000 * computeMG1Latency(70, 0.01, 0.5)},
		{"M/G/1: the GVL, cv 2", "threads = 50", `cpu = "2ms", cv = 2`, 200, meanLatency, 1000 * computeMG1Latency(200, 0.002, 2)},
		{"M/M/c with a fixed timeout: pool of 5, 90% load", "pool = 5, threads = 200", `db = "2s"`, 2.25, timeouts, 100 * computeTimeoutShare(5, 2.25, 2, 5)},
		{"The same at 150% load", "pool = 5, threads = 200", `db = "1s"`, 7.5, timeouts, 100 * computeTimeoutShare(5, 7.5, 1, 5)},
		{"The utilization law, on a quarter of a vCPU", "cpu = 256, threads = 50", `cpu = "10ms", cv = 0`, 15, cpuPercent, 60},
		// Under processor sharing the mean does not depend on the variance.
		{"M/G/1 processor sharing: no GVL, cv 2", "gvl = false, threads = 200", `cpu = "10ms", cv = 2`, 60, meanLatency, 10 / (1 - 0.6)},
		{"M/M/2: two workers of one thread", "cpu = 2048, workers = 2, threads = 1", `cpu = "10ms"`, 140, meanLatency, 1000 * computeMMCLatency(2, 140, 0.01)},
	} {
		const requests = 100_000
		text := fmt.Sprintf("duration = \"%.0fm\"\nservice.app = { tasks = 1, %s, traffic.rate = %v, endpoint.only = { %s, gvl_handovers = false }, "+
			"queueing = 'shared', load_balancer = { health_checks = false, keep_alive = false } }",
			math.Ceil(requests/c.rate/60), c.service, c.rate, c.endpoint)
		mean, margin, err := runReplications(text, c.getValue)
		if err != nil {
			return nil, err
		}
		checks = append(checks, TheoryCheck{c.model, c.name, c.theory, mean, margin})
	}
	pooler, err := runPoolerCheck()
	return append(checks, pooler), err
}

// runPoolerCheck simulates four tasks that share a pooler. Their arrivals merge into the original Poisson stream.
func runPoolerCheck() (TheoryCheck, error) {
	mean, margin, err := runReplications(`duration = "80m"
database.pooler.pool_size = 3
service.app = { tasks = 4, threads = 100, traffic.rate = 21, endpoint.only = { db = "100ms", gvl_handovers = false } }`, meanLatency.getValue)
	return TheoryCheck{"M/M/c: 4 tasks share a pooler of 3", meanLatency.name, 1000 * computeMMCLatency(3, 21, 0.1), mean, margin}, err
}

func runReplications(scenario string, getValue func(*sim.ServiceResult) float64) (mean, margin float64, err error) {
	s, err := scenarios.Parse("theory", "", []byte(scenario), scenarios.Options{})
	if err != nil {
		return 0, 0, err
	}
	cfg, values := s.Variants[0].Config, make([]float64, replications)
	for i := range values {
		cfg.Seed = uint64(i + 1)
		r, err := sim.Run(context.Background(), cfg)
		if err != nil {
			return 0, 0, err
		}
		values[i] = getValue(&r.Services[0])
	}
	mean, deviation := stat.MeanStdDev(values, nil)
	t := distuv.StudentsT{Sigma: 1, Nu: replications - 1}.Quantile(0.9995)
	return mean, t * stat.StdErr(deviation, replications), nil
}
