package closedloop

import (
	_ "embed"
	"fmt"
	"slices"
	"strings"
	"text/template"
	"time"

	"github.com/ecssim/ecssim/internal/format"
	"github.com/ecssim/ecssim/plots"
)

//go:embed section.md.tmpl
var sectionTemplate string

// RenderSection returns the closed-loop section of docs/validation.md.
func RenderSection(experiments []Experiment) (string, error) {
	section, err := template.New("").Funcs(template.FuncMap{
		"integer": format.Integer[int],
		"rounded": func(v float64) string { return format.Integer(int(v + 0.5)) },
	}).Parse(sectionTemplate)
	if err != nil {
		return "", err
	}
	var out strings.Builder
	err = section.Execute(&out, map[string]any{"Experiments": experiments, "Scores": ComputeScores(experiments),
		"Compression": Compression, "SeedCount": seedCount})
	return out.String(), err
}

// BuildFigure returns the plot of the real runs against the prediction, with a column for each experiment.
func BuildFigure(experiments []Experiment) plots.Figure {
	figure := plots.Figure{Title: "A real fleet against the prediction", Columns: len(experiments),
		Subtitle: fmt.Sprintf("Bars span the %d predicted seeds", seedCount),
		X:        plots.Axis{Duration: time.Duration(len(experiments[0].Predicted[0].Minutes)) * time.Minute}}
	for _, experiment := range experiments {
		panel := experiment.buildPanel("running tasks", func(m Minute) float64 { return m.Tasks })
		panel.Whole = true
		figure.Panels = append(figure.Panels, panel)
	}
	for _, experiment := range experiments {
		title, getValue := "failures a minute", func(m Minute) float64 { return float64(m.Failures) }
		if slices.ContainsFunc(experiment.Predicted[0].Minutes, func(m Minute) bool { return m.PoolTimeouts > 0 }) {
			title, getValue = "pool timeouts a minute", func(m Minute) float64 { return float64(m.PoolTimeouts) }
		}
		figure.Panels = append(figure.Panels, experiment.buildPanel(title, getValue))
	}
	return figure
}

func (s Experiment) buildPanel(title string, getValue func(Minute) float64) plots.Panel {
	predicted := plots.Series{Name: "predicted median"}
	for i := range s.Predicted[0].Minutes {
		spread := s.Predicted.computeSpread(func(r Run) float64 { return getValue(r.Minutes[i]) })
		predicted.X, predicted.Y = append(predicted.X, float64(60*i+30)), append(predicted.Y, spread.Median)
		predicted.Low, predicted.High = append(predicted.Low, spread.Min), append(predicted.High, spread.Max)
	}
	panel := plots.Panel{Title: s.Name + ": " + title, Series: []plots.Series{predicted}}
	for i, run := range s.Real {
		series := plots.Series{Name: fmt.Sprint("real run ", i+1), X: predicted.X}
		for _, minute := range run.Minutes {
			series.Y = append(series.Y, getValue(minute))
		}
		panel.Series = append(panel.Series, series)
	}
	return panel
}
