package plots

import (
	"slices"
	"time"
)

// Figure is a grid of panels that share an X axis and a legend.
type Figure struct {
	Title, Subtitle string
	X               Axis
	Columns         int     // 0 is 1
	Panels          []Panel // row by row; one with no series is an empty cell
}

// Axis is the X axis of a figure. It is time when Duration is set, and X values
// are then seconds from the start of the run. Otherwise it fits the data.
type Axis struct {
	Label    string // with its unit; unused for time
	Duration time.Duration
	Start    time.Time // the time at X = 0; if zero, labels show elapsed time
}

// Panel is one chart of a figure. Its Y axis starts at zero unless it is
// logarithmic or the data go below.
type Panel struct {
	Title          string // what the Y axis shows, with its unit
	Unit           string // follows each value that a web page's cursor shows, such as "ms" or "tasks"
	Note           string // beside the title, such as what its dots mean
	Log            bool   // values that are not positive are drawn at the bottom
	Whole          bool   // ticks are integers
	OffsetOverlaps bool   // shift series slightly apart, for integers that are often equal
	Series         []Series
	Levels         []Mark // horizontal lines, such as a threshold
	Marks          []Mark // vertical lines, such as an event
}

// Mark is a labelled line across a panel.
type Mark struct {
	At    float64
	Label string // may be empty
}

// Shape is how a series is drawn.
type Shape int

// The shapes.
const (
	Line   Shape = iota // straight from point to point
	Steps               // each value applies until the next X
	Dots                // a scatter
	Marked              // large dots, to highlight a few points
)

// Series is one line or one set of dots. Series of the same name have one style in
// every panel; an unnamed one is grey and is omitted from the legend.
type Series struct {
	Name      string
	Shape     Shape
	X, Y      []float64 // a NaN leaves a gap; X ascends, except for dots
	Low, High []float64 // optional: an interval around each Y
	Labels    []string  // optional: written beside marked dots, and a tooltip for others

	Annotations []Annotation // optional: shown by a web page's cursor
}

// Annotation explains what a series did between two X values.
type Annotation struct {
	From, To float64
	Text     string
}

// OmitEmptyPanels returns a copy of a one-column figure without the panels that have no positive value.
func (f Figure) OmitEmptyPanels() Figure {
	f.Panels = slices.DeleteFunc(slices.Clone(f.Panels), Panel.isAllZero)
	return f
}

// MapText returns a copy of the figure with transform applied to all of its text.
func (f Figure) MapText(transform func(string) string) Figure {
	f.Title, f.Subtitle, f.X.Label = transform(f.Title), transform(f.Subtitle), transform(f.X.Label)
	f.Panels = slices.Clone(f.Panels)
	for i := range f.Panels {
		panel := &f.Panels[i]
		panel.Title, panel.Note = transform(panel.Title), transform(panel.Note)
		panel.Levels, panel.Marks, panel.Series = slices.Clone(panel.Levels), slices.Clone(panel.Marks), slices.Clone(panel.Series)
		for _, marks := range [][]Mark{panel.Levels, panel.Marks} {
			for j := range marks {
				marks[j].Label = transform(marks[j].Label)
			}
		}
		for j := range panel.Series {
			series := &panel.Series[j]
			series.Name, series.Labels = transform(series.Name), slices.Clone(series.Labels)
			for k, label := range series.Labels {
				series.Labels[k] = transform(label)
			}
			series.Annotations = slices.Clone(series.Annotations)
			for k, annotation := range series.Annotations {
				series.Annotations[k].Text = transform(annotation.Text)
			}
		}
	}
	return f
}
