package plots

import (
	"image/color"
	"math"
	"slices"
	"strings"

	"gonum.org/v1/plot/plotter"
)

// Layout is a figure in normalized coordinates, for an image or a web page.
// Positions run from 0 to 1, rightward and upward within a panel.
type Layout struct {
	Legend  []LineStyle
	Caption string // of the X axis
	Ticks   []Mark
	Panels  []PanelLayout // one for each of the figure's
}

// LineStyle is the style of the series that share a name.
type LineStyle struct {
	Name   string
	Shape  Shape
	Color  color.NRGBA
	Width  float64   // points
	Dashes []float64 // points on and off; nil is solid
}

// PanelLayout is a panel in normalized coordinates.
type PanelLayout struct {
	Title, Note          string
	Ticks, Levels, Marks []Mark
	Traces               []Trace // one for each series
}

// Trace is a series in normalized coordinates.
type Trace struct {
	LineStyle
	Lines []plotter.XYs // segments between gaps
	Bars  []plotter.XYs // intervals, of two points each
	Dots  []Dot
}

// Dot is a point in normalized coordinates.
type Dot struct {
	plotter.XY
	Label string
}

var (
	palette = []color.NRGBA{{0x00, 0x72, 0xB2, 0xFF}, {0xE6, 0x9F, 0x00, 0xFF}, {0x00, 0x9E, 0x73, 0xFF},
		{0xCC, 0x79, 0xA7, 0xFF}, {0xD5, 0x5E, 0x00, 0xFF}, {0x56, 0xB4, 0xE9, 0xFF}, {0x00, 0x00, 0x00, 0xFF}}
	unnamedColor = color.NRGBA{0x55, 0x5B, 0x66, 0xFF}

	// Later series are drawn over earlier ones, so they are thinner and have shorter dashes.
	lineWidths   = []float64{2.4, 1.9, 1.7, 1.6}
	dashPatterns = [][]float64{nil, {7, 3}, {4, 3.5}, {2, 2.5}}
)

// Layout positions the figure. It divides the X axis into bucketCount buckets,
// and keeps the extremes of each series in each.
func (f Figure) Layout(bucketCount int) Layout {
	x := f.computeXScale()
	layout := Layout{Legend: f.buildLegend(), Caption: f.X.getCaption(), Ticks: x.positionMarks(x.ticks)}
	for _, panel := range f.Panels {
		y := panel.computeYScale()
		positioned := PanelLayout{Title: panel.Title, Note: panel.formatNote(), Ticks: y.positionMarks(y.ticks), Levels: y.positionMarks(panel.Levels), Marks: x.positionMarks(panel.Marks)}
		for _, s := range panel.Series {
			lineStyle := LineStyle{Color: unnamedColor, Width: 1.3}
			y := y
			if i := slices.IndexFunc(layout.Legend, func(p LineStyle) bool { return p.Name == s.Name }); i >= 0 {
				lineStyle = layout.Legend[i]
				if panel.OffsetOverlaps {
					y.shift = computeOverlapOffset(i, len(layout.Legend), y)
				}
			}
			lineStyle.Shape = s.Shape
			positioned.Traces = append(positioned.Traces, s.buildTrace(lineStyle, x, y, bucketCount))
		}
		layout.Panels = append(layout.Panels, positioned)
	}
	return layout
}

// computeOverlapOffset returns the shift of series i of n, as a fraction of the
// panel height. The step is at most 0.016, about one line width, and all shifts
// span under 0.3 of a Y unit, so each line still rounds to its integer.
func computeOverlapOffset(i, n int, y scale) float64 {
	gap := min(0.016, 0.3/float64(n)/(y.max-y.min))
	return gap * (float64(n-1)/2 - float64(i))
}

// maxDashedPoints is the point count above which a segment, about 2 points wide, is shorter than a dash.
const maxDashedPoints = 400

func (f Figure) buildLegend() (styles []LineStyle) {
	maxPointCount := 0
	for _, panel := range f.Panels {
		for _, s := range panel.Series {
			if s.Shape == Line {
				maxPointCount = max(maxPointCount, len(s.X))
			}
			if s.Name != "" && !slices.ContainsFunc(styles, func(p LineStyle) bool { return p.Name == s.Name }) {
				i := len(styles)
				styles = append(styles, LineStyle{s.Name, s.Shape, palette[i%len(palette)], lineWidths[i%len(lineWidths)], dashPatterns[i%len(dashPatterns)]})
			}
		}
	}
	for i := range styles {
		if len(styles) == 1 {
			styles[i].Width = 1.7
		}
		if maxPointCount > maxDashedPoints {
			styles[i].Width = max(0.6, styles[i].Width-0.7)
			if len(styles) <= len(palette) { // beyond that, only dashes distinguish series
				styles[i].Dashes = nil
			}
		}
	}
	return styles
}

// formatNote returns the text beside the title. It includes the labels of the levels, which would otherwise cover data.
func (p Panel) formatNote() string {
	var labels, notes []string
	for _, level := range p.Levels {
		if level.Label != "" {
			labels = append(labels, level.Label)
		}
	}
	if len(labels) > 0 {
		notes = append(notes, "dotted: "+strings.Join(labels, ", "))
	}
	if p.Note != "" {
		notes = append(notes, p.Note)
	}
	return strings.Join(notes, "; ")
}

// extent is the range of a set of finite values.
type extent struct{ minimum, minPositive, maximum float64 }

func newExtent() extent { return extent{math.Inf(1), math.Inf(1), math.Inf(-1)} }

func (e *extent) addValues(values ...float64) {
	for _, v := range values {
		if isFinite(v) {
			e.minimum, e.maximum = min(e.minimum, v), max(e.maximum, v)
			if v > 0 {
				e.minPositive = min(e.minPositive, v)
			}
		}
	}
}

func isFinite(v float64) bool { return !math.IsNaN(v) && !math.IsInf(v, 0) }

func (f Figure) computeXScale() scale {
	if f.X.Duration > 0 {
		return newTimeScale(f.X, max(5, 13-3*max(1, f.Columns)))
	}
	e := newExtent()
	for _, panel := range f.Panels {
		for _, s := range panel.Series {
			e.addValues(s.X...)
		}
		for _, mark := range panel.Marks {
			e.addValues(mark.At)
		}
	}
	if e.minimum > e.maximum {
		e.addValues(0)
	}
	return newLinearScale(e.minimum, e.maximum, false, 8)
}

func (p Panel) computeYScale() scale {
	e := newExtent()
	for _, s := range p.Series {
		e.addValues(slices.Concat(s.Y, s.Low, s.High)...)
	}
	for _, level := range p.Levels {
		e.addValues(level.At)
	}
	if slices.ContainsFunc(p.Marks, func(m Mark) bool { return m.Label != "" }) {
		e.addValues(1.1 * e.maximum) // 10% of headroom for the labels
	}
	if p.Log && e.maximum > 0 {
		return newLogScale(e.minPositive, e.maximum)
	}
	e.addValues(0)
	return newLinearScale(e.minimum, e.maximum, p.Whole, 5)
}

// positionMarks converts marks from values to positions, and drops those outside the axis.
func (s scale) positionMarks(marks []Mark) (positioned []Mark) {
	for _, m := range marks {
		if at := s.getPosition(m.At); at >= 0 && at <= 1 {
			positioned = append(positioned, Mark{at, m.Label})
		}
	}
	return positioned
}

func (s Series) buildTrace(lineStyle LineStyle, x, y scale, bucketCount int) Trace {
	trace := Trace{LineStyle: lineStyle}
	var line plotter.XYs
	endLine := func() {
		if len(line) == 1 { // a single point between gaps needs a length to be visible
			line = plotter.XYs{{X: max(0, line[0].X-0.002), Y: line[0].Y}, {X: min(1, line[0].X+0.002), Y: line[0].Y}}
		}
		if len(line) > 0 {
			trace.Lines, line = append(trace.Lines, removeRedundantPoints(line)), nil
		}
	}
	for _, i := range s.downsampleIndices(x, bucketCount) {
		p := plotter.XY{X: x.getPosition(s.X[i]), Y: y.getPosition(s.Y[i])}
		if s.Shape == Steps && len(line) > 0 {
			line = append(line, plotter.XY{X: p.X, Y: line[len(line)-1].Y})
		}
		switch {
		case !isFinite(s.X[i]) || !isFinite(s.Y[i]):
			endLine()
			continue
		case s.Shape == Line || s.Shape == Steps:
			line = append(line, p)
		case i < len(s.Labels):
			trace.Dots = append(trace.Dots, Dot{p, s.Labels[i]})
		default:
			trace.Dots = append(trace.Dots, Dot{XY: p})
		}
		if i < min(len(s.Low), len(s.High)) && isFinite(s.Low[i]) && isFinite(s.High[i]) {
			trace.Bars = append(trace.Bars, plotter.XYs{{X: p.X, Y: y.getPosition(s.Low[i])}, {X: p.X, Y: y.getPosition(s.High[i])}})
		}
	}
	endLine()
	return trace
}

// downsampleIndices returns the indices of the points to draw: for a long line,
// each bucket's minimum and maximum. A bucket of only NaNs keeps one. Steps also
// keep each bucket's last value, which applies until the next bucket.
func (s Series) downsampleIndices(x scale, bucketCount int) (indices []int) {
	n := min(len(s.X), len(s.Y))
	getBucket := func(i int) int {
		if s.Shape == Dots || s.Shape == Marked || n <= 2*bucketCount {
			return i
		}
		return int(x.getPosition(s.X[i]) * float64(bucketCount))
	}
	for i := 0; i < n; {
		first, low, high := i, i, i
		for ; i < n && getBucket(i) == getBucket(first); i++ {
			if s.Y[i] < s.Y[low] || !isFinite(s.Y[low]) {
				low = i
			}
			if s.Y[i] > s.Y[high] || !isFinite(s.Y[high]) {
				high = i
			}
		}
		indices = append(indices, min(low, high), max(low, high))
		if s.Shape == Steps {
			indices = append(indices, i-1)
		}
	}
	return slices.Compact(indices)
}

// removeRedundantPoints drops repeated points and those inside a horizontal segment.
func removeRedundantPoints(line plotter.XYs) plotter.XYs {
	kept := line[:1]
	for i := 1; i < len(line); i++ {
		p, previous := line[i], kept[len(kept)-1]
		if i+1 == len(line) || p != previous && (p.Y != previous.Y || p.Y != line[i+1].Y) {
			kept = append(kept, p)
		}
	}
	return kept
}
