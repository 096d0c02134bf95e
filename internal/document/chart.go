package document

import (
	"cmp"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"
	"html/template"
	"math"
	"slices"
	"strings"

	"github.com/ecssim/ecssim/internal/format"
	"github.com/ecssim/ecssim/plots"
)

// Limits on one chart, which keep a report under about 3 MB.
const (
	// maxChartValues is 1 MB at 5 bytes each. It keeps every minute of 36 hours for 90 series.
	maxChartValues = 200_000

	// maxChartAnnotations is 0.5 MB at 250 bytes each.
	maxChartAnnotations = 2000
)

// chartJSON is the data that html/chart.js draws. html/view.js documents its keys.
type chartJSON struct {
	Caption    string          `json:"caption"`
	Duration   float64         `json:"duration"`
	Resolution float64         `json:"resolution"`
	Clock      []clockJSON     `json:"clock"`
	Legend     []lineStyleJSON `json:"legend"`
	XArrays    [][]float64     `json:"xArrays"`
	Panels     []panelJSON     `json:"panels"`
}

type clockJSON struct {
	From  float64 `json:"from"`
	Epoch int64   `json:"epoch"`
}

type lineStyleJSON struct {
	Name      string  `json:"name"`
	Color     string  `json:"color"`
	Width     float64 `json:"width"`
	Dashes    string  `json:"dashes"`
	IsScatter bool    `json:"isScatter"`
}

type panelJSON struct {
	Title           string       `json:"title"`
	Note            string       `json:"note"`
	Unit            string       `json:"unit"`
	IsLog           bool         `json:"isLog"`
	IsInteger       bool         `json:"isInteger"`
	OffsetsOverlaps bool         `json:"offsetsOverlaps"`
	Levels          []markJSON   `json:"levels"`
	Marks           []markJSON   `json:"marks"`
	Series          []seriesJSON `json:"series"`
}

type markJSON struct {
	At    float64 `json:"at"`
	Label string  `json:"label"`
}

type seriesJSON struct {
	Name        string           `json:"name"`
	Shape       string           `json:"shape"`
	XIndex      int              `json:"xIndex"`
	Y           []chartValue     `json:"y"`
	Low         []chartValue     `json:"low"`
	High        []chartValue     `json:"high"`
	Labels      []string         `json:"labels"`
	Annotations []annotationJSON `json:"annotations"`
}

type annotationJSON struct {
	From float64 `json:"from"`
	To   float64 `json:"to"`
	Text string  `json:"text"`
}

// chartValue is encoded with the digits that a reading shows, or as null if it is not finite.
type chartValue float64

func (v chartValue) MarshalJSONTo(encoder *jsontext.Encoder) error {
	switch value := float64(v); {
	case math.IsNaN(value) || math.IsInf(value, 0):
		return encoder.WriteToken(jsontext.Null)
	case math.Abs(value) >= 100:
		return encoder.WriteToken(jsontext.Float(math.Round(value)))
	default:
		return encoder.WriteToken(jsontext.Float(format.RoundSignificant(value, 3)))
	}
}

var shapeNames = map[plots.Shape]string{plots.Line: "line", plots.Steps: "steps", plots.Dots: "dots", plots.Marked: "marked"}

// encodeChart returns a chart's data as JSON that is safe inside a script element.
func encodeChart(c Chart) (template.JS, error) {
	var valueCount, annotationCount int
	for _, panel := range c.Panels {
		for _, series := range panel.Series {
			valueCount, annotationCount = valueCount+len(series.Y), annotationCount+len(series.Annotations)
		}
	}
	minutesPerValue := 1 + valueCount/maxChartValues
	layout := c.Layout(1)
	chart := chartJSON{Caption: layout.Caption, Duration: c.X.Duration.Seconds(), Resolution: 60 * float64(minutesPerValue),
		Clock: listClockOffsets(c.X), Legend: mapSlice(layout.Legend, newLineStyleJSON)}
	convertMark := func(mark plots.Mark) markJSON { return markJSON(mark) }
	convertValues := func(values []float64) []chartValue {
		return mapSlice(values, func(value float64) chartValue { return chartValue(value) })
	}
	for i, panel := range c.Panels {
		encoded := panelJSON{panel.Title, layout.Panels[i].Note, panel.Unit, panel.Log, panel.Whole, panel.OffsetOverlaps,
			mapSlice(panel.Levels, convertMark), mapSlice(panel.Marks, convertMark), nil}
		for _, series := range panel.Series {
			if minutesPerValue > 1 && c.X.Duration > 0 && series.Shape == plots.Line {
				series = aggregateMaxima(series, chart.Resolution)
			}
			if annotationCount > maxChartAnnotations && len(series.Annotations) > 0 {
				series.Annotations = truncateAnnotations(series.Annotations, len(series.Annotations)*maxChartAnnotations/annotationCount, chart.Duration)
			}
			xIndex := slices.IndexFunc(chart.XArrays, func(x []float64) bool { return slices.Equal(x, series.X) })
			if xIndex < 0 {
				xIndex, chart.XArrays = len(chart.XArrays), append(chart.XArrays, series.X)
			}
			encoded.Series = append(encoded.Series, seriesJSON{series.Name, shapeNames[series.Shape], xIndex,
				convertValues(series.Y), convertValues(series.Low), convertValues(series.High), series.Labels,
				mapSlice(series.Annotations, func(annotation plots.Annotation) annotationJSON { return annotationJSON(annotation) })})
		}
		if len(encoded.Series) > 0 {
			chart.Panels = append(chart.Panels, encoded)
		}
	}
	text, err := encodeJSON(chart)
	return template.JS(text), err
}

func encodeJSON(value any) (string, error) {
	text, err := json.Marshal(value, jsontext.EscapeForHTML(true), jsontext.AllowInvalidUTF8(true))
	return string(text), err
}

func newLineStyleJSON(style plots.LineStyle) lineStyleJSON {
	return lineStyleJSON{style.Name, fmt.Sprintf("#%02x%02x%02x", style.Color.R, style.Color.G, style.Color.B), style.Width,
		strings.Join(mapSlice(style.Dashes, format.Number), " "), style.Shape == plots.Dots || style.Shape == plots.Marked}
}

// listClockOffsets has an element for each UTC offset that applies on the axis.
func listClockOffsets(axis plots.Axis) (clock []clockJSON) {
	for at := axis.Start; !at.IsZero() && at.Sub(axis.Start) <= axis.Duration; _, at = at.ZoneBounds() {
		_, offset := at.Zone()
		clock = append(clock, clockJSON{at.Sub(axis.Start).Seconds(), axis.Start.Unix() + int64(offset)})
	}
	return clock
}

// aggregateMaxima replaces the values of each interval with their maximum, at its middle, so that no spike is lost.
func aggregateMaxima(series plots.Series, intervalSeconds float64) plots.Series {
	result := series
	result.X, result.Y = nil, nil
	for i, y := range series.Y {
		x, last := (math.Floor(series.X[i]/intervalSeconds)+0.5)*intervalSeconds, len(result.X)-1
		if last < 0 || result.X[last] != x {
			result.X, result.Y = append(result.X, x), append(result.Y, y)
		} else if y > result.Y[last] || math.IsNaN(result.Y[last]) {
			result.Y[last] = y
		}
	}
	return result
}

// truncateAnnotations keeps the earliest keptCount annotations, and marks the rest of the axis as omitted.
func truncateAnnotations(annotations []plots.Annotation, keptCount int, end float64) []plots.Annotation {
	sorted := slices.SortedStableFunc(slices.Values(annotations), func(a, b plots.Annotation) int { return cmp.Compare(a.From, b.From) })
	return append(sorted[:keptCount], plots.Annotation{From: sorted[keptCount].From, To: end, Text: "The reasons for later changes are omitted; --json has them all."})
}
