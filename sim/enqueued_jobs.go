package sim

import (
	"math"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/ecssim/ecssim/sim/internal/puma"
	"github.com/ecssim/ecssim/sim/internal/random"
)

// jobSource is the state of one JobSource in a run.
type jobSource struct {
	service, endpoint int // as resolveSource returns them
	jobsPerRequest    float64
	stream            random.Stream
	successCount      int64 // of the requests whose jobs have been enqueued
}

func newJobSources(cfg *Config, service int) (sources []jobSource) {
	for _, source := range cfg.Services[service].Traffic.EnqueuedBy {
		index, endpoint := cfg.resolveSource(source)
		sources = append(sources, jobSource{service: index, endpoint: endpoint, jobsPerRequest: source.JobsPerRequest,
			stream: cfg.newStream(service, "jobs from "+source.Service+"/"+source.Endpoint)})
	}
	return sources
}

// recordEnqueuedJobs sets the number of enqueued jobs in the generator's next second, from the
// requests that succeeded since its last call. countSuccesses returns the total so far.
func (a *arrivalGenerator) recordEnqueuedJobs(countSuccesses func(service, endpoint int) int64) {
	jobCount := 0.0
	for i := range a.sources {
		source := &a.sources[i]
		total := countSuccesses(source.service, source.endpoint)
		requestCount := float64(total - source.successCount)
		source.successCount = total
		whole, fraction := math.Modf(source.jobsPerRequest)
		jobCount += whole * requestCount
		if fraction > 0 && requestCount > 0 {
			a.stream = source.stream.Split(uint64(a.second))
			jobCount += distuv.Binomial{N: requestCount, P: fraction, Src: &a.stream}.Rand()
		}
	}
	if jobCount > 0 {
		a.enqueuedCounts[a.second] = int32(min(jobCount, maxRate))
	}
}

// enqueueJobs delivers the jobs of the previous tick's successful requests. It precedes the
// tick's requests of every service, so the order of the services does not matter.
func (run *simulation) enqueueJobs() {
	for _, s := range run.services {
		s.arrivals.recordEnqueuedJobs(func(service, endpoint int) int64 { return run.services[service].countSuccesses(endpoint) })
	}
}

// countSuccesses returns the successful requests so far of the endpoint at index, or of all for -1.
// An endpoint's are its latencies less those of its failures, so the task's loop counts nothing more.
func (s *service) countSuccesses(endpoint int) int64 {
	if endpoint < 0 {
		return s.result.OK + s.app.OK
	}
	return s.meter.endpoints[endpoint].Count() + s.app.Endpoints[endpoint].Latency.Count() - s.meter.failedLatencyCounts[endpoint]
}

// newIdealGenerator returns a function that generates a service's requests, one second for each call,
// as if every request of its source services succeeded in the second of its arrival.
func newIdealGenerator(cfg *Config, service int) func() []puma.Request {
	sourceIndexes := cfg.ListSourceServices(service)
	generators := make([]*arrivalGenerator, len(cfg.Services))
	counts := make([][]int64, len(cfg.Services)) // cumulative arrivals by endpoint + 1; index 0 is all
	for _, i := range append([]int{service}, sourceIndexes...) {
		generators[i] = newArrivalGenerator(cfg, i, cfg.newStream(i, "arrivals"))
		counts[i] = make([]int64, len(cfg.Services[i].Endpoints)+1)
	}
	countArrivals := func(service, endpoint int) int64 { return counts[service][endpoint+1] }
	return func() []puma.Request {
		generators[service].recordEnqueuedJobs(countArrivals)
		for _, i := range sourceIndexes {
			generators[i].recordEnqueuedJobs(countArrivals)
		}
		for _, i := range sourceIndexes {
			for _, r := range generators[i].generateSecond() {
				counts[i][0]++
				counts[i][r.Endpoint+1]++
			}
		}
		return generators[service].generateSecond()
	}
}
