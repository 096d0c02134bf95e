package run

import (
	"slices"
	"time"

	"github.com/ecssim/ecssim/internal/evaluate"
	"github.com/ecssim/ecssim/sim"
)

// ErrorPeriod is the interval in which requests failed, without the first and
// last 1% of the errors, so that one stray timeout does not extend an outage.
type ErrorPeriod struct {
	From, To     time.Duration
	HasAllErrors bool
}

func findErrorPeriod(run *evaluate.Run) ErrorPeriod {
	totalCount := run.SumOutcomes().Errors.Total()
	var earlierCount, includedCount int64
	period := ErrorPeriod{From: run.Result.Duration}
	for i, minute := range run.Result.Minutes {
		var count int64
		for j := range run.Result.Services {
			count += run.Result.Services[j].Minutes[i].Errors.Total()
		}
		if earlierCount+count > totalCount/100 && earlierCount < totalCount-totalCount/100 {
			period.From, period.To = min(period.From, minute.At), min(minute.At+time.Minute, run.Result.Duration)
			includedCount += count
		}
		earlierCount += count
	}
	period.HasAllErrors = includedCount == totalCount
	return period
}

// LatencySpike is a minute of high latency in a service with the default SLO,
// which is too loose to detect it.
type LatencySpike struct {
	Service int // index
	At, P95 time.Duration
}

// findLatencySpike returns the worst minute of the first service whose p95
// exceeded both a second and 10 times its normal value.
func findLatencySpike(run *evaluate.Run) *LatencySpike {
	const (
		minMinuteCount = 100 // requests, so that 5 lie above the p95
		p95PerMean     = 3   // ln 20, for exponential work
	)
	for index, slo := range run.SLOs {
		if !slo.Assumed {
			continue
		}
		// The normal p95 is the lowest minute's, unless that minute was queueing too.
		var normalP95 time.Duration
		service := &run.Config.Services[index]
		for i := range service.Endpoints {
			normalP95 = max(normalP95, time.Duration(p95PerMean*run.Config.ComputeEndpointWork(service, &service.Endpoints[i]).Total*float64(time.Second)))
		}
		spike := LatencySpike{Service: index}
		for _, minute := range run.Result.Services[index].Minutes {
			if minute.Latency.Count >= minMinuteCount {
				normalP95 = min(normalP95, minute.Latency.P95)
				if minute.Latency.P95 > spike.P95 {
					spike.At, spike.P95 = minute.At, minute.Latency.P95
				}
			}
		}
		if spike.P95 > max(time.Second, 10*normalP95) {
			return &spike
		}
	}
	return nil
}

// OmittedPeak warns that the peak of a traffic file comes after the end of the run.
type OmittedPeak struct {
	Service                 string
	PeakRate, SimulatedRate float64 // the highest requests a second in the file, and in the run
	FileDuration            time.Duration
}

func findOmittedPeak(config *sim.Config) *OmittedPeak {
	const minPeakRatio = 1.2 // a smaller excess is within the uncertainty of the inputs
	for _, service := range config.Services {
		traffic := service.Traffic
		if len(traffic.Rates) == 0 {
			continue
		}
		bucketCount := min(len(traffic.Rates), int((traffic.Offset+config.Duration+traffic.Period-1)/traffic.Period))
		if simulated, peak := slices.Max(traffic.Rates[:bucketCount]), slices.Max(traffic.Rates); peak > minPeakRatio*simulated {
			return &OmittedPeak{service.Name, peak * traffic.Scale, simulated * traffic.Scale, traffic.GetDuration()}
		}
	}
	return nil
}
