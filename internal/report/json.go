package report

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"io"
	"math"
	"time"

	"github.com/ecssim/ecssim/scenarios"
	"github.com/ecssim/ecssim/sim"
)

// Schema is the version of the JSON documents. Adding a key does not change it.
const Schema = 1

// WriteJSON writes one indented document, with 0 for each NaN or infinity.
func WriteJSON(w io.Writer, document any) error {
	encodeFloat := json.MarshalToFunc(func(encoder *jsontext.Encoder, value float64) error {
		return encoder.WriteToken(jsontext.Float(replaceNonFinite(value)))
	})
	encoder := jsontext.NewEncoder(w, jsontext.WithIndent("  "), jsontext.AllowInvalidUTF8(true))
	return json.MarshalEncode(encoder, document, json.Deterministic(true), json.WithMarshalers(encodeFloat))
}

// replaceNonFinite returns 0 for an undefined value, such as the CPU of zero tasks.
func replaceNonFinite(value float64) float64 {
	if math.IsNaN(value) || math.IsInf(value, 0) {
		return 0
	}
	return value
}

type rangeJSON struct {
	Min  float64 `json:"min"`
	Mean float64 `json:"mean"`
	Max  float64 `json:"max"`
}

type latencyJSON struct {
	Mean float64 `json:"mean"`
	P50  float64 `json:"p50"`
	P95  float64 `json:"p95"`
	P99  float64 `json:"p99"`
	Max  float64 `json:"max"`
}

func newLatencyJSON(latency sim.Latency) latencyJSON {
	ms := toMilliseconds
	return latencyJSON{ms(latency.Mean), ms(latency.P50), ms(latency.P95), ms(latency.P99), ms(latency.Max)}
}

// inputsJSON lists a variant's default values and input notes.
type inputsJSON struct {
	Assumed map[string]any `json:"assumed"`
	Notes   []string       `json:"notes"`
}

func newInputsJSON(variant *scenarios.Variant) inputsJSON {
	inputs := inputsJSON{Assumed: map[string]any{}, Notes: variant.Notes}
	for _, value := range variant.Assumed {
		inputs.Assumed[value.Path] = scenarios.Setting{Path: value.Path, Value: value.Text}.DecodeValue()
	}
	return inputs
}

type observationJSON struct {
	Service   string      `json:"service"`
	Rate      float64     `json:"rate_per_s"`
	Tasks     int         `json:"tasks"`
	Observed  figuresJSON `json:"observed"`
	Simulated figuresJSON `json:"simulated"`
	Work      string      `json:"work"`
}

type figuresJSON struct {
	CPU    float64 `json:"cpu_percent,omitzero"`
	Memory float64 `json:"memory_percent,omitzero"`
	P50    float64 `json:"p50_ms,omitzero"`
	P95    float64 `json:"p95_ms,omitzero"`
	P99    float64 `json:"p99_ms,omitzero"`

	DatabaseCPU float64 `json:"database_cpu_percent,omitzero"`
}

func newObservationJSON(observation scenarios.Observation) observationJSON {
	convertFigures := func(figures scenarios.Metrics) figuresJSON {
		return figuresJSON{replaceNonFinite(figures.CPU), replaceNonFinite(figures.Memory), toMilliseconds(figures.P50), toMilliseconds(figures.P95), toMilliseconds(figures.P99), replaceNonFinite(figures.DatabaseCPU)}
	}
	return observationJSON{observation.Service, observation.Rate, observation.Tasks, convertFigures(observation.Observed), convertFigures(observation.Simulated), observation.WorkDescription}
}

func toMilliseconds(duration time.Duration) float64 {
	return float64(duration) / float64(time.Millisecond)
}

func secondsToDuration(seconds int) time.Duration { return time.Duration(seconds) * time.Second }

func toWholeSeconds(duration time.Duration) int { return int(duration / time.Second) }
