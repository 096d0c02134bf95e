package sim

import (
	"context"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/ecssim/ecssim/sim/internal/cache"
)

// FluidEstimator estimates runs at a small fraction of their cost, so that a search can select
// which to simulate. Tasks, metrics and policies are those of [Run]. Requests are a fluid,
// with the run's own arrivals and CPU work per second, and a task's response to load is
// measured by short exact runs.
//
// An estimate omits memory limits, health checks, connection limits, retries and hung
// clients, so it is optimistic: meeting the SLO is inconclusive, and missing it by a wide
// margin is strong evidence.
//
// It caches its measurements, and is safe for concurrent use. An estimate does not depend on earlier ones.
type FluidEstimator struct {
	// The number of requests in each measurement of a task: at saturation, and at a lower load.
	CapacitySampleSize, LoadSampleSize int

	mutex     sync.Mutex
	workloads []*workload
	responses cache.Cache[string, *loadResponse]
}

// Estimate is an estimate of a run.
type Estimate struct {
	Cost          float64 // US dollars
	MinHourlyCost float64 // US dollars an hour, in the cheapest minute
	Services      []ServiceEstimate
	TaskCounts    [][]TaskCount // as by [Result.ListTaskCounts]
}

// ServiceEstimate is the estimate for one service.
type ServiceEstimate struct {
	// SLOBurnRate is the requests of the worst window that fail or are too slow due to overload,
	// divided by the number that the SLO allows. It is 0 without an SLO.
	SLOBurnRate float64
	// PeakUtilization is the traffic of the busiest window, over the most that its tasks could serve.
	PeakUtilization float64

	Published []Published // as in ServiceResult

	service  *Service
	response *loadResponse
	busiest  []fluidMinute
}

// estimatorStepSeconds is the longest integration step. It divides every metric's period
// (10, 20, 30 and 60 s).
const estimatorStepSeconds = 10

// EstimateRun estimates the run of a Config. It fails if the Config is invalid or ctx ends.
func (estimator *FluidEstimator) EstimateRun(ctx context.Context, cfg Config) (Estimate, error) {
	return estimator.estimateRun(ctx, cfg, estimator.getWorkload)
}

// EstimateMeanRun is [FluidEstimator.EstimateRun] with the expected traffic in place of the seed's requests.
// Its cost does not grow with the request rate, but an alarm may fire in another minute than the run's.
func (estimator *FluidEstimator) EstimateMeanRun(ctx context.Context, cfg Config) (Estimate, error) {
	return estimator.estimateRun(ctx, cfg, computeMeanWorkload)
}

func (estimator *FluidEstimator) estimateRun(ctx context.Context, cfg Config, getWorkload func(context.Context, *Config, int) (*workload, error)) (Estimate, error) {
	if err := cfg.validate(); err != nil {
		return Estimate{}, err
	}
	run := &simulation{cfg: &cfg, end: cfg.getEndSecond(), cluster: newCluster(&cfg), events: newEventSchedule(&cfg)}
	hasSlowdowns := run.events.hasSlowdowns
	run.events.hasSlowdowns = false // computeTaskCapacity applies them
	run.events.pending = slices.DeleteFunc(run.events.pending, func(e Event) bool { return e.Type != Deploy && e.Type != KillTasks && e.Type != SetDesiredCount })
	run.result.Services = make([]ServiceResult, len(cfg.Services))
	if err := run.createServices(newScaledService); err != nil {
		return Estimate{}, err
	}
	var services []*fluidService
	for i, s := range run.services {
		load, err := getWorkload(ctx, &cfg, i)
		if err != nil {
			return Estimate{}, err
		}
		services = append(services, newFluidService(s, load, estimator.getLoadResponse(&cfg, i), hasSlowdowns))
	}
	run.createPublishers()

	estimate := Estimate{MinHourlyCost: math.Inf(1)}
	instanceSeconds := 0
	run.scaleServices(0)
	for now, next := 0, 0; now < run.end; now = next {
		run.applyEvents(now)
		run.cluster.Tick(now)
		for _, f := range services {
			f.updateTasks(now)
		}
		next = run.findNextDueSecond(now)
		for _, f := range services {
			f.billed.Add(f.ecs.BillSeconds(next - now))
		}
		billed, _ := run.cluster.CountInstances()
		instanceSeconds += billed * (next - now)
		if next%estimatorStepSeconds == 0 || next == run.end {
			allocateDatabase(services, next)
			for _, f := range services {
				f.advanceQueue(next)
				f.publishMetrics(next)
			}
		}
		if next%60 == 0 || next == run.end {
			cost := computeFluidCost(&cfg, services, instanceSeconds)
			estimate.MinHourlyCost = min(estimate.MinHourlyCost, (cost-estimate.Cost)*3600/float64((next-1)%60+1))
			estimate.Cost = cost
			if err := ctx.Err(); err != nil {
				return Estimate{}, err
			}
		}
		run.scaleServices(next)
	}
	estimate.TaskCounts = run.result.ListTaskCounts()
	for _, f := range services {
		s := ServiceEstimate{Published: f.result.Published, service: f.Service, response: f.response}
		s.evaluateWindows(f.minutes)
		estimate.Services = append(estimate.Services, s)
	}
	return estimate, nil
}

// findNextDueSecond returns the first second after now at which an estimate's step ends, or an event,
// a policy or a task is due. On EC2 it skips none, since the capacity provider has its own timers.
func (run *simulation) findNextDueSecond(now int) int {
	if run.cfg.Cluster != nil {
		return now + 1
	}
	next := min(run.end, now-now%estimatorStepSeconds+estimatorStepSeconds)
	if pending := run.events.pending; len(pending) > 0 {
		next = min(next, int(pending[0].At/time.Second))
	}
	for _, s := range run.services {
		next = min(next, s.scaler.GetDueSecond(), s.ecs.GetDueSecond())
	}
	return max(next, now+1)
}

// computeFluidCost returns the cost so far, in US dollars.
func computeFluidCost(cfg *Config, services []*fluidService, instanceSeconds int) (cost float64) {
	if cfg.Cluster != nil {
		return float64(instanceSeconds) / 3600 * cfg.Cluster.InstancePrice
	}
	for _, f := range services {
		cost += f.computeFargateCost(f.billed)
	}
	return cost
}
