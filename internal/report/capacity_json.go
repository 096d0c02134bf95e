package report

import (
	"github.com/ecssim/ecssim/internal/bottleneck"
	"github.com/ecssim/ecssim/internal/capacity"
	"github.com/ecssim/ecssim/internal/format"
)

type capacityJSON struct {
	Schema   int             `json:"schema"`
	Seed     uint64          `json:"seed"`
	Growth   float64         `json:"growth,omitzero"`
	Variants []thresholdJSON `json:"variants"`
}

type thresholdJSON struct {
	Name        string                      `json:"name"`
	BreaksAt    *float64                    `json:"breaks_at"` // null if no load failed
	HoldsAt     float64                     `json:"holds_at"`
	MeetsSLO    bool                        `json:"meets_slo"`
	Service     string                      `json:"service"`
	Limit       bottleneck.Resource         `json:"limit"`
	Reason      string                      `json:"reason"`
	Failures    []failureJSON               `json:"failures"`
	Runs        runsJSON                    `json:"runs"`
	Headroom    headroomJSON                `json:"headroom"`
	Stress      []stressTrialJSON           `json:"stress"`
	Budget      budgetJSON                  `json:"connections"`
	MonthlyCost float64                     `json:"monthly_usd"`
	MonthsLeft  *float64                    `json:"months_left,omitzero"`
	Trials      []trialJSON                 `json:"trials"`
	Services    map[string]taskCapacityJSON `json:"services"`
	inputsJSON
}

// headroomJSON has the range of holds_at over the seeds that were searched.
type headroomJSON struct {
	Min   float64      `json:"min"`
	Max   float64      `json:"max"`
	Seeds []searchJSON `json:"seeds"`
}

type searchJSON struct {
	Seed         uint64   `json:"seed"`
	BreaksAt     *float64 `json:"breaks_at"`
	HoldsAt      float64  `json:"holds_at"`
	RequestCount int64    `json:"simulated_requests"`
}

func newSearchJSON(search capacity.Search) searchJSON {
	output := searchJSON{Seed: search.Seed, HoldsAt: search.PassingLoad, RequestCount: search.RequestCount}
	if !search.NeverFails() {
		output.BreaksAt = new(search.FailingLoad)
	}
	if search.AlwaysFails() {
		output.BreaksAt = new(0.0)
	}
	return output
}

type trialJSON struct {
	Multiple   float64 `json:"multiple"`
	MeetsSLO   bool    `json:"meets_slo"`
	Until      int     `json:"until_s"`
	IsComplete bool    `json:"complete"`
}

type taskCapacityJSON struct {
	SLO         effectiveSLOJSON    `json:"slo"`
	PeakRate    float64             `json:"peak_rate"`
	RatePerTask float64             `json:"rate_per_task"`
	Limit       bottleneck.Resource `json:"limit"`
	Curve       []curvePointJSON    `json:"curve"`
}

type curvePointJSON struct {
	Rate      float64     `json:"rate"`
	MeetsSLO  bool        `json:"meets_slo"`
	ErrorRate float64     `json:"error_rate"`
	CPU       float64     `json:"cpu_percent"`
	Latency   latencyJSON `json:"latency_ms"`
}

// JSON returns the document of capacity --json.
func (c Capacity) JSON() any {
	return capacityJSON{Schema, c.Scenario.Variants[0].Config.Seed, c.Growth, mapSlice(c.Variants, func(variant *capacity.Variant) thresholdJSON {
		given := variant.Searches[0]
		lowest, highest := variant.GetRange()
		output := thresholdJSON{Name: variant.Name, BreaksAt: newSearchJSON(given).BreaksAt, HoldsAt: given.PassingLoad, MeetsSLO: variant.Verdict.Passed(),
			Service: given.Bottleneck.Service, Limit: given.Bottleneck.Resource, Reason: given.Bottleneck.Reason,
			Failures: newFailuresJSON(variant.Variant, variant.Verdict), Runs: newRunsJSON(&variant.Evidence),
			Headroom: headroomJSON{lowest.PassingLoad, highest.PassingLoad, mapSlice(variant.Searches, newSearchJSON)},
			Stress:   newStressTrialsJSON(getStressTrials(variant)), Budget: newBudgetJSON(variant.ConnectionBudget), MonthlyCost: variant.MonthlyCost,
			Trials: mapSlice(given.Trials, func(trial capacity.Trial) trialJSON {
				return trialJSON{trial.Load, trial.Verdict.Passed(), toWholeSeconds(trial.Until), trial.IsComplete}
			}),
			Services: map[string]taskCapacityJSON{}, inputsJSON: newInputsJSON(variant.Variant)}
		if c.Growth > 0 {
			output.MonthsLeft = new(format.RoundSignificant(given.ComputeMonthsLeft(c.Growth), 3))
		}
		for _, service := range variant.Services {
			output.Services[service.Name] = taskCapacityJSON{newEffectiveSLOJSON(service.SLO), service.PeakRate, service.Task.PassingLoad, service.Task.Bottleneck.Resource,
				mapSlice(service.Task.Trials, func(trial capacity.Trial) curvePointJSON {
					return curvePointJSON{trial.Load, trial.Verdict.Passed(), trial.ErrorRate, trial.CPU, newLatencyJSON(trial.Latency)}
				})}
		}
		return output
	})}
}
