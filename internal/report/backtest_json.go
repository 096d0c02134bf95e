package report

import (
	"time"

	"github.com/ecssim/ecssim/internal/backtest"
)

type backtestJSON struct {
	Schema     int                     `json:"schema"`
	Variant    string                  `json:"variant"`
	Service    string                  `json:"service"`
	Start      time.Time               `json:"start"`
	Seconds    float64                 `json:"duration_s"`
	Agreement  backtest.Agreement      `json:"agreement"`
	Summary    []string                `json:"summary"`
	Counted    string                  `json:"tasks_counted,omitzero"`
	Tasks      *backtestSeriesJSON     `json:"tasks"`
	CPU        *backtestSeriesJSON     `json:"cpu_percent"`
	Activities *backtestActivitiesJSON `json:"activities"`
	Notes      []string                `json:"notes"`
}

type backtestSeriesJSON struct {
	Points        int     `json:"points"`
	RealMean      float64 `json:"real_mean"`
	SimulatedMean float64 `json:"simulated_mean"`
	MeanError     float64 `json:"mean_absolute_error"`
	WorstError    float64 `json:"max_absolute_error"`
	WorstAt       float64 `json:"max_error_at_s"`
}

type backtestActivitiesJSON struct {
	Real        int                `json:"real"`
	Simulated   int                `json:"simulated"`
	Matched     int                `json:"matched"`
	SameCount   int                `json:"same_count"`
	WorstOffset float64            `json:"max_offset_s"`
	Pairs       []backtestPairJSON `json:"pairs"`
}

type backtestPairJSON struct {
	Real      *backtestChangeJSON `json:"real"`
	Simulated *backtestChangeJSON `json:"simulated"`
}

type backtestChangeJSON struct {
	At     float64 `json:"at_s"`
	From   int     `json:"from"`
	To     int     `json:"to"`
	Policy string  `json:"policy,omitzero"`
}

// JSON returns the document of backtest --json. docs/json.md describes its keys.
func (b Backtest) JSON() any {
	convertSeries := func(comparison *backtest.Comparison) *backtestSeriesJSON {
		if comparison == nil {
			return nil
		}
		return &backtestSeriesJSON{len(comparison.At), comparison.RealMean, comparison.SimulatedMean, comparison.MeanError, comparison.MaxError, comparison.MaxErrorAt.Seconds()}
	}
	convertChange := func(change *backtest.Change) *backtestChangeJSON {
		if change == nil {
			return nil
		}
		return &backtestChangeJSON{change.At.Seconds(), change.From, change.To, change.Policy}
	}
	summary, config := b.buildSummary(), b.Variant.Config
	output := backtestJSON{Schema: Schema, Variant: b.Variant.Name, Service: b.Simulated.Name, Start: config.Start, Seconds: config.Duration.Seconds(),
		Agreement: b.ClassifyAgreement(), Summary: append([]string{summary.Headline}, summary.Lines...), Tasks: convertSeries(b.Tasks), CPU: convertSeries(b.CPU), Notes: b.Notes}
	if b.Tasks != nil {
		output.Counted = b.TaskCountKind
	}
	if activities := b.Activities; activities != nil {
		output.Activities = &backtestActivitiesJSON{activities.Real, activities.Simulated, activities.Matched, activities.SameCount, activities.MaxOffset.Seconds(), nil}
		for _, pair := range activities.Pairs {
			output.Activities.Pairs = append(output.Activities.Pairs, backtestPairJSON{convertChange(pair.Real), convertChange(pair.Simulated)})
		}
	}
	return output
}
