package report

import (
	"cmp"
	"maps"
	"slices"

	"github.com/ecssim/ecssim/internal/evaluate"
	"github.com/ecssim/ecssim/internal/format"
	"github.com/ecssim/ecssim/internal/tune"
	"github.com/ecssim/ecssim/scenarios"
)

type tuneJSON struct {
	Schema     int         `json:"schema"`
	Candidates int         `json:"candidates"`
	Best       *bestJSON   `json:"best"`
	Frontier   []pointJSON `json:"frontier"`
	Runs       []pointJSON `json:"runs"`

	TodayVariant string            `json:"today_variant"`
	Today        pointJSON         `json:"today"`
	Saving       *savingJSON       `json:"saving"`
	VariantTOML  string            `json:"variant_toml"`
	Findings     []findingJSON     `json:"findings"`
	Matters      []sensitivityJSON `json:"matters"`

	Headroom       float64           `json:"headroom"`
	UnseenSeeds    []uint64          `json:"unseen_seeds"`
	AssumedSLO     map[string]any    `json:"assumed_slo"`
	DroppedStress  []evaluate.Stress `json:"dropped_stress"`
	ResilienceCost float64           `json:"resilience_monthly_usd"`
	Extrapolated   bool              `json:"month_extrapolated"`
	Complete       bool              `json:"complete"`
	Screened       int               `json:"screened"`
	Skipped        int               `json:"skipped"`
	Simulated      int               `json:"simulated"`
	Effort         float64           `json:"effort_runs"`
	Notes          []string          `json:"notes"`
}

type pointJSON struct {
	Settings       map[string]any `json:"settings"`
	Cost           float64        `json:"cost_usd"`
	ErrorRate      float64        `json:"error_rate"`
	P99            float64        `json:"p99_ms"`
	MeetsSLO       bool           `json:"meets_slo"`
	Holds          bool           `json:"holds"`
	Monthly        float64        `json:"monthly_usd"`
	WorstErrorRate float64        `json:"worst_error_rate"`
	WorstP99       float64        `json:"worst_p99_ms"`
	Miss           *tuneMissJSON  `json:"miss"`
	Set            []string       `json:"set"`
}

type bestJSON struct {
	pointJSON
	guessesJSON
	Changes []changeJSON      `json:"changes"`
	Stress  []stressTrialJSON `json:"stress"`
}

type changeJSON struct {
	Path  string `json:"path"`
	Today any    `json:"today"`
	Value any    `json:"value"`
}

type tuneMissJSON struct {
	Seed    uint64          `json:"seed"`
	Traffic float64         `json:"traffic"`
	Stress  evaluate.Stress `json:"stress,omitzero"`
	At      int             `json:"at_s"`
	Service string          `json:"service"`
	Limit   string          `json:"limit"`
	Reason  string          `json:"reason"`
}

type savingJSON struct {
	Cost    float64 `json:"cost_usd"`
	Monthly float64 `json:"monthly_usd"`
}

type sensitivityJSON struct {
	Path    string      `json:"path"`
	Effect  tune.Effect `json:"effect"`
	Failing []any       `json:"failing"`
}

// JSON returns the document of tune --json. docs/json.md describes its keys.
func (t *Tune) JSON() any {
	output := tuneJSON{Schema: Schema, Candidates: t.CandidateCount, Runs: mapSlice(t.Points, t.newPointJSON),
		Frontier:     mapSlice(slices.DeleteFunc(slices.Clone(t.Points), func(point tune.Point) bool { return !point.OnFrontier }), t.newPointJSON),
		TodayVariant: t.Baseline.Name, Today: t.newPointJSON(t.Current), Headroom: t.Headroom, UnseenSeeds: t.ListUnseenSeeds(),
		AssumedSLO: map[string]any{}, Complete: t.Stopped == nil, Extrapolated: t.isMonthExtrapolated(), DroppedStress: t.Dropped,
		Screened: t.ScreenedCount, Simulated: t.SimulatedCount, Effort: format.RoundSignificant(t.Effort, 3), Notes: t.listNotes()}
	for i, slo := range t.SLOs {
		if name := t.Baseline.Config.Services[i].Name; slo.Assumed {
			maps.Copy(output.AssumedSLO, newSettingsJSON([]scenarios.Setting{
				scenarios.Set(slo.ErrorRate, "service", name, "slo", "error_rate"), scenarios.Set(slo.P95, "service", name, "slo", "p95")}))
		}
	}
	for _, skip := range t.Skipped {
		output.Skipped += skip.Count
	}
	output.Matters = mapSlice(t.Sensitivities, func(sensitivity tune.Sensitivity) sensitivityJSON {
		return sensitivityJSON{sensitivity.Path, sensitivity.Effect, mapSlice(sensitivity.Failing, func(text string) any { return decodeValue(sensitivity.Path, text) })}
	})
	if t.Best != nil {
		output.Best = &bestJSON{pointJSON: t.newPointJSON(*t.Best), guessesJSON: newGuessesJSON(t.Evidence.Sensitivity)}
		output.Best.MeetsSLO = t.HasWinner() // a script must not deploy one that failed a trial
		output.Best.Changes = mapSlice(t.Changes, func(change tune.Change) changeJSON {
			return changeJSON{change.Path, decodeValue(change.Path, change.BaselineValue), decodeValue(change.Path, change.Value)}
		})
		output.Best.Stress = newStressTrialsJSON(stressTrials{&t.BestVariant,
			mapSlice(t.StressOutcomes, func(outcome tune.StressOutcome) evaluate.StressResult { return outcome.StressResult })})
		output.VariantTOML, output.Findings = t.FormatVariant(t.Scenario), mapSlice(t.Findings, newFindingJSON)
	}
	if t.HasWinner() {
		output.Saving = &savingJSON{t.Current.Cost - t.Best.Cost, t.Current.MonthlyCost - t.Best.MonthlyCost}
		output.ResilienceCost = t.ResilienceCost
	}
	return output
}

func (t *Tune) newPointJSON(point tune.Point) pointJSON {
	output := pointJSON{Settings: newSettingsJSON(point.Settings), Set: mapSlice(point.Settings, scenarios.Setting.String),
		Cost: point.Cost, ErrorRate: point.ErrorRate, P99: toMilliseconds(point.P99), MeetsSLO: point.MeetsSLO, Holds: point.Passed,
		Monthly: point.MonthlyCost, WorstErrorRate: point.Worst.ErrorRate, WorstP99: toMilliseconds(point.Worst.P99)}
	if miss := point.Miss; miss != nil {
		output.Miss = &tuneMissJSON{evaluate.ComputeSeed(t.Baseline.Config.Seed, miss.SeedIndex), 1, miss.Stress, toWholeSeconds(miss.At),
			miss.Bottleneck.Service, string(miss.Bottleneck.Resource), cmp.Or(string(miss.Finding), miss.Bottleneck.Reason)}
		if miss.Stress == evaluate.Headroom {
			output.Miss.Traffic += t.Headroom
		}
	}
	return output
}

// decodeValue converts a TOML value to its JSON form, and "" to null.
func decodeValue(path, text string) any {
	if text == "" {
		return nil
	}
	return scenarios.Setting{Path: path, Value: text}.DecodeValue()
}

func newSettingsJSON(settings []scenarios.Setting) map[string]any {
	values := map[string]any{}
	for _, setting := range settings {
		values[setting.Path] = setting.DecodeValue()
	}
	return values
}
