package capacity

import (
	"slices"
	"time"

	"gonum.org/v1/gonum/stat"

	"github.com/ecssim/ecssim/internal/evaluate"
	"github.com/ecssim/ecssim/sim"
)

// estimateSaturation returns the multiple of rates (requests a second, by
// service) at which some resource reaches 100% utilization.
func estimateSaturation(config *sim.Config, rates []float64, getTaskCount func(*sim.Service) int) float64 {
	var utilization float64
	for i := range config.Services {
		utilization = max(utilization, evaluate.ComputeUtilization(config, rates, i, float64(getTaskCount(&config.Services[i]))))
	}
	return 1 / utilization
}

func hasPolicies(config *sim.Config) bool {
	return slices.ContainsFunc(config.Services, func(service sim.Service) bool { return len(service.Policies) > 0 })
}

func getMinTaskCount(service *sim.Service) int {
	if len(service.Policies) == 0 {
		return service.Tasks
	}
	return service.MinTasks
}

func getMaxTaskCount(service *sim.Service) int {
	if len(service.Policies) == 0 {
		return service.Tasks
	}
	return service.MaxTasks
}

// summarizeRates reduces each service's request rate, sampled every 10 seconds or at 20,000 points if that is fewer.
func summarizeRates(config *sim.Config, reduce func([]float64) float64) (summaries []float64) {
	step := max(10*time.Second, config.Duration/20_000)
	for service := range config.Services {
		var rates []float64
		for at := time.Duration(0); at < config.Duration; at += step {
			rates = append(rates, config.ComputeRate(service, at))
		}
		summaries = append(summaries, reduce(rates))
	}
	return summaries
}

func computeMean(values []float64) float64 { return stat.Mean(values, nil) }

// estimateRequestCount returns the expected arrivals at all services.
func estimateRequestCount(config sim.Config) (count float64) {
	for _, rate := range summarizeRates(&config, computeMean) {
		count += rate * config.Duration.Seconds()
	}
	return count
}
