package capacity

import (
	"cmp"
	"context"
	"math"
	"slices"
	"time"

	"gonum.org/v1/gonum/floats"

	"github.com/ecssim/ecssim/sim"
)

// With scaling, failure is not monotonic in load: a load that triggers an alarm a minute
// earlier can pass where a lower one fails. So the forecast covers every load, not only the boundary.
const (
	// countStep is the distance between the levels whose task counts are estimated: about 4%. Noise in a
	// metric can delay a scale-out or advance a scale-in, so each estimate is assumed to hold up to the next.
	countStep level = 2

	// forecastStep is the integration step: the period of ECS's CPU samples.
	forecastStep = 20 * time.Second

	// saturatedUtilization is that from which an interval includes the earlier minutes. A queue
	// forgets its past in about 2 / (1 - utilization)² service times, which is then over 2,000.
	saturatedUtilization = 0.97
)

// forecast finds the interval of a run in which requests wait longest, without simulating requests.
type forecast struct {
	config    sim.Config
	estimator *sim.FluidEstimator
	demands   [][]demand // by service and forecastStep, at a load of 1
	rates     []float64  // of all services together, by forecastStep
	peakTime  time.Duration

	counts    map[level][][]sim.TaskCount
	intervals map[[2]level]interval // by load and countLevel
}

// demand is the load on one service during one forecastStep.
type demand struct {
	taskCount           float64 // that the load would saturate
	secondsPerRequest   float64 // of one saturated task
	databaseUtilization float64 // 0 for a service that makes no query
}

func newForecast(config sim.Config) *forecast {
	// A measurement of a task is about 1% of a run. The bounds keep its sampling error between 2% and 0.3%.
	sampleSize := int(min(max(estimateRequestCount(config)/100, 3000), 100_000))
	f := &forecast{config: config, estimator: &sim.FluidEstimator{CapacitySampleSize: sampleSize, LoadSampleSize: sampleSize},
		demands: make([][]demand, len(config.Services)), counts: map[level][][]sim.TaskCount{}, intervals: map[[2]level]interval{}}
	var slowdown sim.Slowdown
	works := make([]sim.Work, len(config.Services))
	for start := time.Duration(0); start < config.Duration; start += forecastStep {
		at, previous := min(start+forecastStep/2, config.Duration-1), slowdown
		slowdown = config.ComputeSlowdown(func(event *sim.Event) float64 { return event.ComputeFactor(at) })
		var totalRate, concurrentQueries, heldConnections float64
		for i := range works {
			service, rate := &config.Services[i], config.ComputeRate(i, at)
			if start == 0 || slowdown.Database != previous.Database || !slices.Equal(slowdown.Dependencies, previous.Dependencies) {
				works[i] = config.ComputeSlowedWork(service, slowdown)
			}
			totalRate, concurrentQueries, heldConnections = totalRate+rate, concurrentQueries+rate*works[i].DB, heldConnections+rate*works[i].Connection
			throughput := service.ComputeThroughput(works[i])
			f.demands[i] = append(f.demands[i], demand{taskCount: rate / throughput, secondsPerRequest: 1 / throughput})
		}
		for i, demands := range f.demands {
			if works[i].DB > 0 {
				demands[len(demands)-1].databaseUtilization = config.Database.ComputeUtilization(concurrentQueries, heldConnections)
			}
		}
		f.rates = append(f.rates, totalRate)
	}
	f.peakTime = time.Duration(floats.MaxIdx(f.rates)) * forecastStep
	return f
}

// includesPeakRate reports whether the traffic in an interval comes within one level of its peak.
func (f *forecast) includesPeakRate(i interval) bool {
	rates := f.rates[i.from/forecastStep : min(len(f.rates), int(i.to/forecastStep)+1)]
	return slices.Max(rates)*level(1).getLoad() >= slices.Max(f.rates)
}

// countPeakIntervals returns the number of 5-minute intervals at the peak rate in which a miss by chance is as likely as in the run.
func (f *forecast) countPeakIntervals() (count float64) {
	peakRate := slices.Max(f.rates)
	for _, rate := range f.rates {
		count += math.Pow(rate/peakRate, chanceExponent) * forecastStep.Minutes() / 5
	}
	return count
}

// getCountLevel returns the highest level at or below l whose task counts are estimated.
func (f *forecast) getCountLevel(l level) level {
	if !hasPolicies(&f.config) {
		return 0
	}
	return l - (l%countStep+countStep)%countStep
}

// estimateCounts returns each service's task counts at a level that getCountLevel returned.
func (f *forecast) estimateCounts(ctx context.Context, countLevel level) ([][]sim.TaskCount, error) {
	if _, ok := f.counts[countLevel]; !ok {
		estimate, err := f.estimator.EstimateMeanRun(ctx, f.config.ScaleTraffic(countLevel.getLoad()))
		if err != nil {
			return nil, err
		}
		f.counts[countLevel] = estimate.TaskCounts
	}
	return f.counts[countLevel], nil
}

// findLikelyInterval returns the interval at level l with the better of the two nearest
// estimates of task counts. If they disagree, only the policies can tell what the run does.
func (f *forecast) findLikelyInterval(ctx context.Context, l level) (interval, error) {
	below, err := f.findInterval(ctx, l, f.getCountLevel(l))
	if err != nil {
		return below, err
	}
	above, err := f.findInterval(ctx, l, f.getCountLevel(l+countStep))
	likely := slices.MinFunc([]interval{below, above}, compareWaits)
	const maxWaitRatio = 1.05 // equal counts differ by less, through the backlog of earlier minutes
	likely.runsPolicies = max(below.relativeWait, above.relativeWait) > maxWaitRatio*likely.relativeWait
	return likely, err
}

// findWorstInterval returns the interval with the longest wait at any level from
// lowest to l, on the task counts of up to countStep less. The wait does not decrease with l.
func (f *forecast) findWorstInterval(ctx context.Context, lowest, l level) (interval, error) {
	if !hasPolicies(&f.config) {
		return f.findInterval(ctx, l, 0)
	}
	var candidates []interval
	for countLevel := f.getCountLevel(l); countLevel >= min(lowest, l)-countStep; countLevel -= countStep {
		candidate, err := f.findInterval(ctx, min(l, countLevel+countStep), countLevel)
		if err != nil {
			return candidate, err
		}
		candidates = append(candidates, candidate)
	}
	return slices.MaxFunc(candidates, compareWaits), nil
}

func compareWaits(a, b interval) int { return cmp.Compare(a.relativeWait, b.relativeWait) }

// findInterval returns the interval around the longest wait of the load at l, on the task counts of countLevel.
func (f *forecast) findInterval(ctx context.Context, l, countLevel level) (interval, error) {
	worst, ok := f.intervals[[2]level{l, countLevel}]
	if ok {
		return worst, nil
	}
	counts, err := f.estimateCounts(ctx, countLevel)
	if err != nil {
		return worst, err
	}
	worst = interval{level: l, countLevel: countLevel, relativeWait: -1}
	load := l.getLoad()
	for i, demands := range f.demands {
		slo, remainingCounts := f.config.Services[i].SLO, counts[i]
		allowedWait := computeAllowedWait(&f.config.Services[i])
		var backlog, excess float64 // in task-seconds: all waiting work, and that above saturatedUtilization
		var overloadStart time.Duration
		for step, demand := range demands {
			at := time.Duration(step) * forecastStep
			for len(remainingCounts) > 1 && remainingCounts[1].At <= at+forecastStep/2 {
				remainingCounts = remainingCounts[1:]
			}
			capacity := float64(remainingCounts[0].Serving)
			if demand.databaseUtilization > 0 && demand.taskCount > 0 {
				capacity = min(capacity, demand.taskCount/demand.databaseUtilization)
			}
			if excess == 0 {
				overloadStart = at
			}
			excess = max(0, excess+(load*demand.taskCount-saturatedUtilization*capacity)*forecastStep.Seconds())
			backlog = advanceBacklog(backlog, load*demand.taskCount, capacity, demand.secondsPerRequest)
			if wait := backlog / cmp.Or(capacity, 1); wait/allowedWait > worst.relativeWait {
				// A request counts in the window in which it ends.
				worst.relativeWait, worst.window = wait/allowedWait, slo.Window
				worst.from, worst.to = overloadStart, at+time.Duration(min(wait, f.config.Duration.Seconds())*float64(time.Second))
			}
		}
	}
	f.intervals[[2]level{l, countLevel}] = worst
	return worst, nil
}

// advanceBacklog returns the task-seconds of work in a service after one forecastStep. Demand and
// capacity are in tasks. Each task is an M/M/1 queue, which with q requests is busy for q / (1 + q)
// of the time, so that a queue forms below saturation too. The implicit Euler step is a quadratic.
func advanceBacklog(backlog, demand, capacity, secondsPerRequest float64) float64 {
	offered, oneRequestEach := backlog+demand*forecastStep.Seconds(), capacity*secondsPerRequest
	b := oneRequestEach + capacity*forecastStep.Seconds() - offered
	return (math.Sqrt(b*b+4*offered*oneRequestEach) - b) / 2
}

// computeAllowedWait returns the seconds of waiting at which a service fails: its
// highest latency objective, else the load balancer's timeout, else any wait of a job.
func computeAllowedWait(service *sim.Service) float64 {
	var timeout time.Duration
	if service.Kind == sim.Web {
		timeout = service.LoadBalancer.IdleTimeout
	}
	const longerThanAnyRun = 1000 * 24 * time.Hour
	return cmp.Or(max(service.SLO.P50, service.SLO.P95, service.SLO.P99), timeout, longerThanAnyRun).Seconds()
}
