package report

import (
	"github.com/ecssim/ecssim/internal/compare"
	"github.com/ecssim/ecssim/internal/evaluate"
)

type comparisonJSON struct {
	Schema             int              `json:"schema"`
	Runs               int              `json:"runs"`
	Seeds              []uint64         `json:"seeds"`
	Baseline           string           `json:"baseline"`
	Choice             choiceJSON       `json:"choice"`
	Differences        []differenceJSON `json:"differences"`
	ServiceDifferences []differenceJSON `json:"service_differences"`
	Variants           []comparedJSON   `json:"variants"`
	Change             *gateJSON        `json:"change,omitzero"`
}

type choiceJSON struct {
	Kind         evaluate.Kind `json:"kind"`
	Winner       *string       `json:"winner"`
	IsConclusive bool          `json:"conclusive"`
	Best         []string      `json:"best"`
	Summary      string        `json:"summary"`
}

type differenceJSON struct {
	Variant  string         `json:"variant"`
	Service  string         `json:"service,omitzero"`
	Metric   string         `json:"metric"`
	Baseline float64        `json:"baseline"`
	Value    float64        `json:"value"`
	Low      float64        `json:"low"`
	High     float64        `json:"high"`
	Verdict  evaluate.Order `json:"verdict"`
	Doubt    compare.Doubt  `json:"doubt,omitzero"`
}

type comparedJSON struct {
	Name       string                      `json:"name"`
	Robustness compare.Robustness          `json:"standing"`
	MeetsSLO   bool                        `json:"meets_slo"`
	Failures   []failureJSON               `json:"failures"`
	SLORuns    map[string]passCountJSON    `json:"slo_runs"`
	SLOs       map[string]effectiveSLOJSON `json:"slo"`
	Means      map[string]float64          `json:"means"`
	Findings   []findingJSON               `json:"findings"`
	Stress     []stressTrialJSON           `json:"stress"`
	guessesJSON
	inputsJSON
}

type passCountJSON struct {
	Passed int `json:"met"`
	Total  int `json:"runs"`
}

// JSON returns the document of compare --json.
func (c Comparison) JSON() any {
	output := comparisonJSON{Schema: Schema, Runs: len(c.Seeds), Seeds: c.Seeds, Baseline: c.Variants[0].Name, Change: c.newGateJSON(),
		Choice: choiceJSON{Kind: c.Recommendation.Kind, IsConclusive: c.UndecidedPair == nil, Best: c.listBestNames(), Summary: c.buildSummary().Headline}}
	if c.Recommendation.Kind == evaluate.Winner && c.Recommendation.Recommendable {
		output.Choice.Winner = &output.Choice.Best[0]
	}
	for _, variant := range c.Variants {
		for _, difference := range variant.Differences {
			if difference.Metric == compare.MonthlyCost {
				continue // it is in means
			}
			list := &output.Differences
			if difference.Service != "" {
				list = &output.ServiceDifferences
			}
			*list = append(*list, differenceJSON{variant.Name, difference.Service, difference.Metric.String(), difference.Baseline, difference.Value, difference.Low, difference.High, difference.Verdict, difference.Doubt})
		}
		compared := comparedJSON{Name: variant.Name, Robustness: variant.Robustness, MeetsSLO: variant.AsGiven.AllPassed(), Failures: newFailuresJSON(variant.Variant, variant.FirstRun.Verdict),
			SLORuns: map[string]passCountJSON{"less_work": passCountJSON(variant.LessWork), "as_given": passCountJSON(variant.AsGiven), "more_work": passCountJSON(variant.MoreWork)},
			SLOs:    map[string]effectiveSLOJSON{}, Means: map[string]float64{},
			Stress: newStressTrialsJSON(stressTrials{variant.Variant, variant.Stresses}), guessesJSON: newGuessesJSON(variant.Sensitivity),
			Findings: mapSlice(variant.Findings, newFindingJSON), inputsJSON: newInputsJSON(variant.Variant)}
		for j, slo := range variant.FirstRun.SLOs {
			compared.SLOs[variant.Config.Services[j].Name] = newEffectiveSLOJSON(slo)
		}
		for metric, mean := range variant.Means {
			compared.Means[compare.Metric(metric).String()] = mean
		}
		output.Variants = append(output.Variants, compared)
	}
	return output
}
