package evaluate

import (
	"context"
	"strconv"

	"github.com/ecssim/ecssim/internal/parallel"
	"github.com/ecssim/ecssim/scenarios"
	"github.com/ecssim/ecssim/sim"
)

// RunStresses runs each stress trial of run's variant, on run's seed and with DefaultHeadroom.
func RunStresses(ctx context.Context, run *Run, seed uint64, stresses []Stress) ([]StressResult, error) {
	config := ApplyDefaultSLOs(run.Config)
	config.Seed, config.Observe = seed, nil
	return parallel.Map(ctx, len(stresses), func(ctx context.Context, index int) (StressResult, error) {
		return RunStress(ctx, config, run.Result, stresses[index], DefaultHeadroom)
	})
}

// ListSettings returns the settings that reproduce the trial from the unstressed configuration.
func (r *StressResult) ListSettings(unstressed *sim.Config) (settings []scenarios.Setting) {
	for i, service := range r.Config.Services {
		if service.Traffic.Scale != unstressed.Services[i].Traffic.Scale {
			settings = append(settings, scenarios.Set(service.Traffic.Scale, "service", service.Name, "traffic", "scale"))
		}
	}
	for i, event := range r.Events {
		fields := scenarios.InlineTable{{Key: "type", Value: event.Type}, {Key: "at", Value: event.At}, {Key: "service", Value: event.Service}}
		switch event.Type {
		case sim.KillTasks:
			fields = append(fields, scenarios.Field{Key: "share", Value: event.Share}, scenarios.Field{Key: "exempt_from_slo", Value: event.ExemptFromSLO})
		case sim.TrafficSpike:
			fields = append(fields, scenarios.Field{Key: "factor", Value: event.Factor}, scenarios.Field{Key: "duration", Value: event.Duration})
		}
		settings = append(settings, scenarios.Set(fields, "event", strconv.Itoa(len(unstressed.Events)+i)))
	}
	return settings
}
