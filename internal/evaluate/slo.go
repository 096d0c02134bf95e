package evaluate

import (
	"slices"
	"time"

	"github.com/ecssim/ecssim/sim"
)

// SLO is the effective SLO of a service: its own, or else the default.
type SLO struct {
	sim.SLO
	Assumed bool // the scenario gives none, so this is the default
}

// ListSLOs returns the effective SLO of each service.
func ListSLOs(config *sim.Config) []SLO {
	slos := make([]SLO, len(config.Services))
	for i := range slos {
		slos[i] = SLO{getSLO(config, &config.Services[i]), config.Services[i].SLO == nil}
	}
	return slos
}

// ApplyDefaultSLOs returns a copy of config in which every service has its effective SLO.
func ApplyDefaultSLOs(config sim.Config) sim.Config {
	config.Services = slices.Clone(config.Services)
	for i := range config.Services {
		config.Services[i].SLO = new(getSLO(&config, &config.Services[i]))
	}
	return config
}

// getSLO returns the SLO of a service, or the default if it has none.
func getSLO(config *sim.Config, service *sim.Service) sim.SLO {
	if service.SLO != nil {
		return *service.SLO
	}
	return newDefaultSLO(computeDefaultP95(config, service))
}

// Objective is a latency limit and the latency that is compared with it.
type Objective struct {
	Name          string // the percentile, such as "p95"
	Limit, Actual time.Duration
}

// IsMissed reports whether the latency exceeds the limit.
func (o Objective) IsMissed() bool { return o.Actual > o.Limit }

// ListObjectives pairs each percentile that slo limits with its value in latency. slo may be nil.
func ListObjectives(slo *sim.SLO, latency sim.Latency) []Objective {
	if slo == nil {
		return nil
	}
	objectives := []Objective{{"p50", slo.P50, latency.P50}, {"p95", slo.P95, latency.P95}, {"p99", slo.P99, latency.P99}}
	return slices.DeleteFunc(objectives, func(objective Objective) bool { return objective.Limit == 0 })
}

// ListWorstObjectives is [ListObjectives] for each percentile's worst window.
func ListWorstObjectives(slo *sim.SLO, worst sim.SLOResult) []Objective {
	return ListObjectives(slo, sim.Latency{P50: worst.P50, P95: worst.P95, P99: worst.P99})
}

// ComputeSLOUsage returns the highest ratio of a worst window's value to its
// limit, over all services and objectives. Above 1 the SLO was missed.
func ComputeSLOUsage(config *sim.Config, result *sim.Result) (usage float64) {
	const minErrorRate = 1e-6 // avoids division by zero for an SLO that allows no errors
	for i := range result.Services {
		slo, worst := getSLO(config, &config.Services[i]), result.Services[i].SLO
		usage = max(usage, worst.ErrorRate/max(slo.ErrorRate, minErrorRate))
		for _, objective := range ListWorstObjectives(&slo, worst) {
			usage = max(usage, float64(objective.Actual)/float64(objective.Limit))
		}
	}
	return usage
}
