package sim

import (
	"context"
	"fmt"
	"math"
	"slices"
	"sort"
	"sync"
	"time"

	"github.com/ecssim/ecssim/metrics"
	"github.com/ecssim/ecssim/policy"
)

const (
	loadLevels = 25 // at which a loadResponse is measured, in steps of 4% of saturation

	// Round robin over n tasks gives each Erlang-n arrivals, so a single task would queue more
	// than a real fleet. At 8, the variance of its arrival gaps is an eighth of Poisson's.
	measuredTasks = 8
)

// loadResponse is one task configuration's response to constant load. Each level is
// measured by the exact engine on first use.
type loadResponse struct {
	config      Config // the service in isolation, without scaling or events
	sampleSize  int    // requests, at each level
	work        Work
	getCapacity func() float64 // requests per second, at saturation
	levels      [loadLevels]struct {
		sync.Once
		loadSample
	}
}

// loadSample is a task's measured behaviour at one constant load.
type loadSample struct {
	errorRate  float64
	latencies  []time.Duration // evenly spaced quantiles
	queueTimes []time.Duration // the same, of the wait for a thread
	occupancy
}

// occupancy is a task's mean thread time and queue lengths.
type occupancy struct {
	threadTime      float64 // seconds, of a request
	queued, waiters float64
}

func (s *loadSample) computeShareSlowerThan(limit time.Duration) float64 {
	within := sort.Search(len(s.latencies), func(i int) bool { return s.latencies[i] > limit })
	return float64(len(s.latencies)-within) / float64(len(s.latencies))
}

// getLoadResponse returns the cached loadResponse of a service's tasks.
func (estimator *FluidEstimator) getLoadResponse(cfg *Config, service int) *loadResponse {
	s := &cfg.Services[service]
	isolated := isolateTask(*s)
	return estimator.responses.Get(fmt.Sprint(isolated, cfg.Dependencies), func() *loadResponse {
		r := &loadResponse{config: Config{Services: []Service{isolated}, Dependencies: cfg.Dependencies}, sampleSize: estimator.LoadSampleSize, work: cfg.ComputeMeanWork(s)}
		r.getCapacity = sync.OnceValue(func() float64 { return r.measureCapacity(estimator.CapacitySampleSize) })
		return r
	})
}

// isolateTask removes from a service what adds, removes or retries load and
// tasks, so that candidates that differ only there share one measurement. Every
// other field, a new one included, takes part in the measurement.
func isolateTask(s Service) Service {
	s.MinTasks, s.MaxTasks, s.Tasks, s.Policies, s.Scaling = 0, 0, 0, nil, policy.Settings{}
	s.Traffic, s.Retry, s.SLO, s.Price = Traffic{}, Retry{}, nil, Price{}
	s.Memory, s.LoadBalancer.HealthChecks = Memory{Limit: math.MaxInt32}, false
	s.BootTime, s.WarmupDuration, s.WarmupFactor = 0, 0, 0 // the measured tasks predate the run
	s.Pool = min(s.Pool, s.Threads)                        // further connections are never used
	return s
}

// measureCapacity returns one task's throughput from a queue that is never empty: the
// offered load is 1.25 times the steady-state bound. It is biased upwards, by the requests
// in progress and by two standard errors.
func (r *loadResponse) measureCapacity(sample int) float64 {
	s := r.config.Services[0]
	bound := s.ComputeThroughput(r.work)
	s.Kind, s.CheckoutTimeout = Worker, maxDuration
	run := r.runConstantLoad(s, 1, 1.25*bound, sample).result
	served := float64(run.OK + run.Errors.Total() + int64(s.Workers*s.Threads))
	return min(bound, (served+2*math.Sqrt(served))/float64(run.countSeconds()))
}

// getSampleAt returns the sample of the highest level at or below load, a fraction of capacity.
func (r *loadResponse) getSampleAt(load float64) *loadSample {
	return r.getLevel(int(loadToLevel(load)))
}

func loadToLevel(load float64) float64 { return min(max(load*loadLevels, 1), loadLevels-1) }

// occupancyLevels are the levels at which occupancy is measured. They are few, because a
// scaling service visits all of them, and denser near saturation.
var occupancyLevels = []float64{1, 8, 13, 17, 20, 22, loadLevels - 1}

// interpolateOccupancy returns the occupancy at load, a fraction of capacity.
func (r *loadResponse) interpolateOccupancy(load float64) occupancy {
	i, _ := slices.BinarySearch(occupancyLevels[1:], loadToLevel(load))
	low, high := occupancyLevels[i], occupancyLevels[i+1]
	a, b := r.getLevel(int(low)), r.getLevel(int(high))
	interpolate := func(a, b float64) float64 { return a + (b-a)*(loadToLevel(load)-low)/(high-low) }
	return occupancy{interpolate(a.threadTime, b.threadTime), interpolate(a.queued, b.queued), interpolate(a.waiters, b.waiters)}
}

func (r *loadResponse) getLevel(n int) *loadSample {
	level := &r.levels[n]
	level.Do(func() {
		rate := r.getCapacity() * float64(n) / loadLevels
		s := r.runConstantLoad(r.config.Services[0], measuredTasks, rate, r.sampleSize)
		level.errorRate = s.result.ErrorRate()
		for _, m := range s.result.Minutes {
			part := float64(m.Seconds) / float64(s.result.countSeconds())
			level.threadTime += part * m.BusyThreads / 100 * float64(s.Workers*s.Threads) / rate
			level.queued += part * m.Backlog / measuredTasks
			level.waiters += part * m.PoolWaiters / measuredTasks
		}
		level.latencies, level.queueTimes = listQuantiles(s.meter.mergeLatencies()), listQuantiles(s.app.QueueTimes[0])
	})
	return &level.loadSample
}

// listQuantiles returns the midpoints of 200 equal shares of the histogram.
func listQuantiles(h *metrics.Histogram) []time.Duration {
	quantiles := make([]time.Duration, 200)
	for i := range quantiles {
		quantiles[i] = h.Quantile((float64(i) + 0.5) / float64(len(quantiles)))
	}
	return quantiles
}

// runConstantLoad simulates tasks at a constant rate each, for about sample requests: at
// least 2 s, and at most sample / 5 s.
func (r *loadResponse) runConstantLoad(s Service, tasks int, rate float64, sample int) *service {
	s.MinTasks, s.MaxTasks, s.Tasks = tasks, tasks, tasks
	rate *= float64(tasks)
	s.Traffic = Traffic{Points: []Point{{Rate: rate}}, Scale: 1}
	cfg := r.config
	cfg.Services = []Service{s}
	cfg.Duration = secondsToDuration(int(min(max(float64(sample)/rate, 2), float64(sample)/5)))
	// With no policy and no deadline, neither call can fail.
	run, _ := newSimulation(&cfg)
	run.services[0].app.QueueTimes = []*metrics.Histogram{{}}
	run.runTicks(context.Background())
	return run.services[0]
}

func (r *ServiceResult) countSeconds() int {
	last := &r.Minutes[len(r.Minutes)-1]
	return roundToSeconds(last.At) + last.Seconds
}
