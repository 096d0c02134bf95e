package evaluate

import (
	"context"

	"github.com/ecssim/ecssim/scenarios"
	"github.com/ecssim/ecssim/sim"
)

// Run is one simulation of a variant, with its evaluation.
type Run struct {
	*scenarios.Variant
	SLOs        []SLO // by service
	Result      *sim.Result
	Verdict     Verdict
	MonthlyCost float64 // US dollars
}

// NewRun evaluates the result of simulating ApplyDefaultSLOs(variant.Config).
func NewRun(variant *scenarios.Variant, result *sim.Result) Run {
	return Run{variant, ListSLOs(&variant.Config), result, CheckRun(&variant.Config, result), ComputeMonthlyCost(&variant.Config, result)}
}

// SimulateVariant simulates and evaluates the variant on its own seed.
func SimulateVariant(ctx context.Context, variant *scenarios.Variant) (Run, error) {
	result, err := sim.Run(ctx, ApplyDefaultSLOs(variant.Config))
	if err != nil {
		return Run{}, err
	}
	return NewRun(variant, &result), nil
}

// SumOutcomes returns the outcomes of all services together.
func (r *Run) SumOutcomes() (total sim.Outcomes) {
	for i := range r.Result.Services {
		total.Add(r.Result.Services[i].Outcomes)
	}
	return total
}
