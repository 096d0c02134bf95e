package sim

import (
	"context"
	"reflect"
	"sync"
	"time"

	"github.com/ecssim/ecssim/sim/internal/random"
)

// workload is a service's requests in a run. It uses the run's own random draws, so that an
// estimate's alarms fire when the run's would. Enqueued jobs are those of sources that never fail or queue.
type workload struct {
	sources []workloadSource // the service's own, then those of the services that enqueue its jobs
	mutex   sync.Mutex       // held while the totals are generated
	queues  []queueWorkload
}

// queueWorkload is one queue's cumulative requests and CPU seconds, by second.
type queueWorkload struct{ arrivals, cpuSeconds []float64 }

// workloadSource is every input of one service that determines its requests.
type workloadSource struct {
	seed      uint64
	name      string
	duration  time.Duration
	demand    demand
	endpoints []Endpoint
	queues    []string
}

// maxCachedWorkloads bounds memory when a search varies the traffic: a day's workload takes 1.4 MB.
// Proportionally more of a shorter run are kept, since a search has one for each service and seed.
const maxCachedWorkloads = 256

// getWorkload returns the cached workload of a service.
func (estimator *FluidEstimator) getWorkload(ctx context.Context, cfg *Config, service int) (*workload, error) {
	var sources []workloadSource
	for _, i := range append([]int{service}, cfg.ListSourceServices(service)...) {
		s := &cfg.Services[i]
		sources = append(sources, workloadSource{cfg.Seed, s.Name, cfg.Duration, cfg.getDemand(i), s.Endpoints, s.Queues})
	}
	var load *workload
	estimator.mutex.Lock()
	for _, cached := range estimator.workloads {
		if own := &cached.sources[0]; own.seed == cfg.Seed && own.name == sources[0].name && own.demand.Scale == sources[0].demand.Scale && reflect.DeepEqual(cached.sources, sources) {
			load = cached
			break
		}
	}
	if load == nil {
		load = &workload{sources: sources}
		limit := maxCachedWorkloads * max(1, int(24*time.Hour/max(cfg.Duration, time.Hour)))
		estimator.workloads = append(estimator.workloads[max(0, len(estimator.workloads)+1-limit):], load)
	}
	estimator.mutex.Unlock()
	load.mutex.Lock()
	defer load.mutex.Unlock()
	if load.queues != nil {
		return load, nil
	}
	return load, load.generateTotals(ctx, cfg, service)
}

func (l *workload) generateTotals(ctx context.Context, cfg *Config, service int) error {
	s, generateSecond := &cfg.Services[service], newIdealGenerator(cfg, service)
	programs, endpointQueues := buildPrograms(cfg, s), s.listEndpointQueues()
	queues, byEndpoint := newQueueWorkloads(cfg, s), make([][]random.Stream, len(programs))
	for second := range cfg.getEndSecond() {
		if err := ctx.Err(); err != nil {
			return err
		}
		for _, q := range queues {
			q.arrivals[second+1], q.cpuSeconds[second+1] = q.arrivals[second], q.cpuSeconds[second]
		}
		batch := generateSecond()
		for i := range batch {
			byEndpoint[batch[i].Endpoint] = append(byEndpoint[batch[i].Endpoint], batch[i].Work)
		}
		for i := range batch { // not over the endpoints, most of which may have no request
			endpoint := batch[i].Endpoint
			if streams := byEndpoint[endpoint]; len(streams) > 0 {
				q := &queues[endpointQueues[endpoint]]
				q.arrivals[second+1] += float64(len(streams))
				q.cpuSeconds[second+1] += programs[endpoint].SumCPUTime(streams) / float64(time.Second)
				byEndpoint[endpoint] = streams[:0]
			}
		}
	}
	l.queues = queues
	return nil
}

func newQueueWorkloads(cfg *Config, s *Service) []queueWorkload {
	queues := make([]queueWorkload, len(s.ListQueues()))
	for i := range queues {
		queues[i] = queueWorkload{make([]float64, cfg.getEndSecond()+1), make([]float64, cfg.getEndSecond()+1)}
	}
	return queues
}

// computeMeanWorkload returns the expected value of a service's workload, at a rate that is constant within each integration step.
func computeMeanWorkload(ctx context.Context, cfg *Config, service int) (*workload, error) {
	s, totalShare := &cfg.Services[service], 0.0
	queues := newQueueWorkloads(cfg, s)
	shares, cpuSeconds := make([]float64, len(queues)), make([]float64, len(queues))
	for i, queue := range s.listEndpointQueues() {
		endpoint := &s.Endpoints[i]
		totalShare += endpoint.Share
		shares[queue] += endpoint.Share
		cpuSeconds[queue] += endpoint.Share * cfg.ComputeEndpointWork(s, endpoint).CPU
	}
	var ratePerShare float64
	for second := range cfg.getEndSecond() {
		if second%estimatorStepSeconds == 0 {
			ratePerShare = cfg.ComputeRate(service, secondsToDuration(second+estimatorStepSeconds/2)) / totalShare
		}
		for i, q := range queues {
			q.arrivals[second+1], q.cpuSeconds[second+1] = q.arrivals[second]+ratePerShare*shares[i], q.cpuSeconds[second]+ratePerShare*cpuSeconds[i]
		}
	}
	return &workload{queues: queues}, ctx.Err()
}
