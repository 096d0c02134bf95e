// Package observed derives the work per request from a service's metrics in a steady state.
//
// CPU time follows from the utilization law. The mean and variance of the waiting time have no closed form, because
// latency includes queueing, so they are fitted with short seeded simulations.
package observed

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/ecssim/ecssim/internal/format"
	"github.com/ecssim/ecssim/sim"
)

// Measurement is a service's configuration and metrics under a steady load.
type Measurement struct {
	Service  sim.Service // its task size, server and memory
	Database sim.Database
	Rate     float64 // requests per second
	Tasks    int
	DBShare  float64 // of a request's waiting time; the upper bound if FitDBShare
	Metrics

	RequestMemory float64 // MiB that a request holds
	FitMemory     bool    // derive Service.Memory.PerWorker from Metrics.Memory
	FitDBShare    bool    // lower DBShare to match Metrics.DatabaseCPU
	FitCPUShare   bool    // derive Database.CPUShare from Metrics.DatabaseCPU, where DBShare alone cannot match it
}

// Metrics are a service's averages and latency percentiles. A value of 0 was not observed.
type Metrics struct {
	CPU, Memory   float64 // percent
	P50, P95, P99 time.Duration
	DatabaseCPU   float64 // percent
}

func (f Metrics) listPercentiles() [3]time.Duration { return [3]time.Duration{f.P50, f.P95, f.P99} }

func (f Metrics) countPercentiles() (n int) {
	for _, p := range f.listPercentiles() {
		if p > 0 {
			n++
		}
	}
	return n
}

var percentileKeys = [3]string{"p50", "p95", "p99"}

// Work holds the fitted parameters that reproduce a Measurement.
type Work struct {
	Endpoints        []sim.Endpoint
	PerWorker        float64 // MiB
	DatabaseCPUShare float64 // sim.Database.CPUShare
	Simulated        Metrics // from a validation run on another seed
	Summary          string
}

// DeriveWork fits the work to m. It is deterministic.
func DeriveWork(ctx context.Context, m Measurement) (Work, error) {
	if err := m.checkConsistency(); err != nil {
		return Work{}, err
	}
	endpoints, err := m.searchEndpoints(ctx)
	if err != nil {
		return Work{}, err
	}
	for i := range endpoints {
		endpoints[i].Memory = m.RequestMemory
	}
	result, err := m.simulate(ctx, endpoints, m.Tasks, 4*searchRequestCount, searchSeed+1)
	if err != nil {
		return Work{}, err
	}
	w := Work{PerWorker: m.Service.Memory.PerWorker, Simulated: extractMetrics(result), Summary: describeEndpoints(endpoints)}
	w.Endpoints, w.DatabaseCPUShare = m.splitWaitingTime(endpoints)
	if err := cmp.Or(m.checkDatabaseCPU(w), m.checkFit(w.Simulated, &result.Services[0])); err != nil {
		return Work{}, err
	}

	// Memory is additive: the workers' idle memory is the observed total minus what the run used without it.
	size, workers := float64(m.Service.Memory.GetReserved()), float64(m.Service.Workers)
	w.Simulated.Memory *= unlimitedMemory / size
	if m.FitMemory {
		if w.Simulated.Memory > m.Memory {
			return Work{}, newInconsistencyError("memory_percent",
				"%.4g%% is less than the %.0f%% that memory_per_thread and memory_per_request use alone; correct one of them",
				m.Memory, w.Simulated.Memory)
		}
		w.PerWorker = (m.Memory - w.Simulated.Memory) / 100 * size / workers
	}
	w.Simulated.Memory += 100 * w.PerWorker * workers / size
	return w, nil
}

// computeCPUTime returns the mean CPU seconds per request: utilization above idle x vCPUs x tasks / rate.
func (m Measurement) computeCPUTime() float64 {
	return (m.CPU - m.Service.IdleCPU) / 100 * m.Service.GetVCPUs() * float64(m.Tasks) / m.Rate
}

const (
	minRate         = 1.0 / 61
	unlimitedMemory = 1 << 30 // MiB, so that no task is killed
)

// simulate runs about the given number of requests on tasks tasks, with the rate and the database scaled in
// proportion.
func (m Measurement) simulate(ctx context.Context, endpoints []sim.Endpoint, tasks int, requests float64, seed uint64) (*sim.Result, error) {
	taskShare := float64(tasks) / float64(m.Tasks)
	rate := m.Rate * taskShare
	// Each simulated second has a fixed cost, so a low rate gets down to a fifth of the requests. To make the initial
	// transient negligible, the run lasts 200 mean latencies, up to 10 times the requests.
	seconds := min(requests/rate, max(requests/2, requests/5/rate), maxRunDuration.Seconds())
	seconds = max(seconds, min(200*m.estimateMeanLatency(), 10*requests/rate, maxRunDuration.Seconds()), 10)

	s, db := m.Service, m.Database
	s.Endpoints, db.CPUShare = m.splitWaitingTime(endpoints)
	s.Traffic = sim.Traffic{Points: []sim.Point{{Rate: rate}}, Scale: 1}
	s.Tasks, s.MinTasks, s.MaxTasks = tasks, tasks, tasks
	s.Memory = sim.Memory{Limit: unlimitedMemory, PerThread: s.Memory.PerThread}
	db.VCPUs *= taskShare
	result, err := sim.Run(ctx, sim.Config{
		Duration: time.Duration(seconds) * time.Second, Seed: seed, Services: []sim.Service{s}, Database: db,
	})
	return &result, err
}

const maxRunDuration = 14 * 24 * time.Hour

func extractMetrics(result *sim.Result) Metrics {
	r := &result.Services[0]
	return Metrics{r.CPU.Mean, r.Memory.Mean, r.Latency.P50, r.Latency.P95, r.Latency.P99, result.DatabaseCPU.Mean}
}

func describeEndpoints(endpoints []sim.Endpoint) string {
	describeEndpoint := func(e sim.Endpoint) string {
		var cpu, wait time.Duration
		for _, step := range e.Steps {
			if step.Kind == sim.CPU {
				cpu += step.Mean
			} else {
				wait += step.Mean
			}
		}
		return fmt.Sprintf("%v of CPU and %v of waiting, with cv %.2g", format.Duration(cpu), format.Duration(wait), e.CV)
	}
	if len(endpoints) == 1 {
		return "a request takes " + describeEndpoint(endpoints[0])
	}
	return fmt.Sprintf("a typical request takes %s; %.0f in 100 take %s", describeEndpoint(endpoints[0]), 100*slowShare, describeEndpoint(endpoints[1]))
}
