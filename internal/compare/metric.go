package compare

import (
	"slices"
	"time"

	"github.com/ecssim/ecssim/internal/evaluate"
	"github.com/ecssim/ecssim/sim"
)

// Metric is a measurement of a run. For every metric, lower is better.
type Metric int

// The metrics.
const (
	ErrorRate Metric = iota
	PoolTimeouts
	P50
	P95
	P99
	MinutesOutside
	TaskHours
	Cost
	MonthlyCost // of the whole scenario only
	metricCount
)

// Values holds a value for each Metric. Latencies are in milliseconds, and costs in US dollars.
type Values [metricCount]float64

// String returns the metric's name in JSON.
func (m Metric) String() string {
	return [metricCount]string{"error_rate", "pool_timeouts", "p50_ms", "p95_ms", "p99_ms",
		"minutes_outside_slo", "task_hours", "cost_usd", "monthly_usd"}[m]
}

// IsLatency reports whether the metric is a percentile of latency.
func (m Metric) IsLatency() bool { return m >= P50 && m <= P99 }

func (m Metric) isCost() bool { return m == Cost || m == MonthlyCost }

// getMargin returns the relative change below which a difference is negligible.
// For a latency it exceeds the widest histogram bin.
func (m Metric) getMargin() float64 {
	if m.IsLatency() {
		return 0.02
	}
	return 0.005
}

// sample is what a comparison keeps of one run.
type sample struct {
	evaluate.SeedResult
	scopes []scope // the whole scenario, then each service if there are several
}

// scope holds the metrics of one service, or of the whole scenario.
type scope struct {
	service string // "" for the whole scenario
	Values
	meanLatency time.Duration // exact, unlike the percentiles: if two are equal, so were the latencies
}

func newSample(config *sim.Config, result *sim.Result) sample {
	hasWebService := slices.ContainsFunc(config.Services, func(service sim.Service) bool { return service.Kind == sim.Web })
	var total scope
	var outcomes sim.Outcomes
	var services []scope
	minutesOutside := map[time.Duration]bool{}
	for i := range result.Services {
		service := &result.Services[i]
		values := Values{
			ErrorRate: service.ErrorRate(), PoolTimeouts: float64(service.Errors[sim.PoolTimeout]),
			P50: toMilliseconds(service.Latency.P50), P95: toMilliseconds(service.Latency.P95), P99: toMilliseconds(service.Latency.P99),
			MinutesOutside: float64(service.SLO.MinutesOutside), TaskHours: service.TaskHours, Cost: service.Cost,
		}
		services = append(services, scope{service.Name, values, service.Latency.Mean})

		outcomes.Add(service.Outcomes)
		total.Values[TaskHours] += service.TaskHours
		// The scenario's latency is its slowest web service's, because job latency would mask it.
		if !hasWebService || config.Services[i].Kind == sim.Web {
			total.meanLatency += service.Latency.Mean
			for metric := P50; metric <= P99; metric++ {
				total.Values[metric] = max(total.Values[metric], values[metric])
			}
		}
		for _, minute := range service.Minutes {
			if minute.OutsideSLO {
				minutesOutside[minute.At] = true
			}
		}
	}
	total.Values[ErrorRate], total.Values[PoolTimeouts] = outcomes.ErrorRate(), float64(outcomes.Errors[sim.PoolTimeout])
	total.Values[MinutesOutside] = float64(len(minutesOutside))
	total.Values[Cost], total.Values[MonthlyCost] = result.Cost, evaluate.ComputeMonthlyCost(config, result)
	if len(services) == 1 {
		services = nil
	}
	return sample{evaluate.NewSeedResult(config, result), append([]scope{total}, services...)}
}

func toMilliseconds(duration time.Duration) float64 {
	return float64(duration) / float64(time.Millisecond)
}
