package plots

import (
	"bytes"
	"image/color"
	"image/png"
	"io"
	"math"
	"regexp"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
	"gonum.org/v1/plot/vg/vgimg"
	"gonum.org/v1/plot/vg/vgsvg"
)

// Lengths are in points.
const (
	margin      vg.Length = 16
	lineHeight  vg.Length = 17
	titleHeight vg.Length = 26 // above each panel
	swatchWidth vg.Length = 26
	dpi                   = 120
)

var (
	textColor      = color.Gray{0x20}
	mutedTextColor = color.Gray{0x60}
	gridStyle      = draw.LineStyle{Color: color.Gray{0xE8}, Width: 0.6}
	levelStyle     = draw.LineStyle{Color: color.Gray{0x40}, Width: 0.7, Dashes: []vg.Length{1.2, 2.4}}
	markStyle      = draw.LineStyle{Color: color.Gray{0x98}, Width: 0.8}
)

// WritePNG draws the figure as a PNG image.
func (f Figure) WritePNG(w io.Writer) error {
	s := newImageRenderer(f, false)
	canvas := vgimg.NewWith(vgimg.UseWH(s.width, s.height), vgimg.UseDPI(dpi))
	s.drawFigure(draw.New(canvas))
	encoder := png.Encoder{CompressionLevel: png.BestSpeed}
	return encoder.Encode(w, canvas.Image())
}

// WriteSVG draws the figure as an SVG image, whose text stays text.
func (f Figure) WriteSVG(w io.Writer) error {
	s := newImageRenderer(f, true)
	canvas := vgsvg.New(s.width, s.height)
	c := draw.New(canvas)
	c.SetColor(color.White)
	c.Fill(c.Rectangle.Path())
	s.drawFigure(c)
	var svg bytes.Buffer
	if _, err := canvas.WriteTo(&svg); err != nil {
		return err
	}
	// gonum names one font, which few viewers have. Arial has the same widths.
	family := regexp.MustCompile(`style="font-family:[^;]*`)
	_, err := w.Write(family.ReplaceAllLiteral(svg.Bytes(), []byte(`style="font-family:Liberation Sans,Arial,sans-serif`)))
	return err
}

// imageRenderer draws a figure on a PNG or SVG canvas.
type imageRenderer struct {
	Figure
	layout        Layout
	isSVG         bool
	rowCount      int
	width, height vg.Length
	headerHeight  vg.Length  // the height of the title and the legend
	legendOffsets []vg.Point // of the legend, from the top left corner
}

func newImageRenderer(f Figure, svg bool) *imageRenderer {
	s := &imageRenderer{Figure: f, isSVG: svg}
	s.Columns = max(1, f.Columns)
	s.rowCount = max(1, (len(f.Panels)+s.Columns-1)/s.Columns)
	s.width = max(780, 460*vg.Length(s.Columns))
	s.layout = f.Layout(int(s.width) / s.Columns * 3 / 4)

	s.headerHeight = margin + lineHeight
	if f.Subtitle != "" {
		s.headerHeight += lineHeight
	}
	x := s.width // forces a new line before the first legend entry
	for _, lineStyle := range s.layout.Legend {
		width := swatchWidth + 6 + s.newLegendLabel(lineStyle).getWidth()
		if x+width > s.width-margin {
			x, s.headerHeight = margin, s.headerHeight+lineHeight
		}
		s.legendOffsets = append(s.legendOffsets, vg.Point{X: x, Y: s.headerHeight})
		x += width + 18
	}
	rowHeight := max(125, min(320, 520/vg.Length(s.rowCount)))
	s.height = s.headerHeight + 8 + vg.Length(s.rowCount)*rowHeight + lineHeight + margin
	return s
}

func (s *imageRenderer) newLabel(text string, size vg.Length, isBold bool, foreground color.Color) label {
	return newLabel(text, size, isBold, foreground, s.isSVG)
}

func (s *imageRenderer) newLegendLabel(lineStyle LineStyle) label {
	return s.newLabel(lineStyle.Name, 11, false, textColor).truncateToWidth(s.width / 2)
}

// drawAt sets the baseline a little above y, and at the same height in any font.
func (l label) drawAt(c draw.Canvas, x, y vg.Length) {
	if l.text != "" {
		c.SetColor(l.Color)
		c.FillString(font.DefaultCache.Lookup(l.Font, l.Font.Size), vg.Point{X: x, Y: y + l.Font.Size/5}, l.text)
	}
}

func (s *imageRenderer) drawFigure(c draw.Canvas) {
	availableWidth := s.width - 2*margin
	s.newLabel(s.Title, 15, true, textColor).truncateToWidth(availableWidth).drawAt(c, margin, s.height-margin-13)
	s.newLabel(s.Subtitle, 10.5, false, mutedTextColor).truncateToWidth(availableWidth).drawAt(c, margin, s.height-margin-13-lineHeight)
	for i, lineStyle := range s.layout.Legend {
		x, y := s.legendOffsets[i].X, s.height-s.legendOffsets[i].Y
		if lineStyle.Shape == Line || lineStyle.Shape == Steps {
			lineStyle.Width = max(lineStyle.Width, 1.6)
			c.StrokeLine2(lineStyle.toLineStyle(), x, y+6, x+swatchWidth, y+6)
		} else {
			c.DrawGlyph(lineStyle.toGlyphStyle(), vg.Point{X: x + swatchWidth - 6, Y: y + 6})
		}
		s.newLegendLabel(lineStyle).drawAt(c, x+swatchWidth+6, y)
	}
	caption := s.newLabel(s.layout.Caption, 10, false, mutedTextColor).truncateToWidth(availableWidth)
	caption.drawAt(c, (s.width-caption.getWidth())/2, margin-4)

	grid := make([][]*plot.Plot, s.rowCount)
	for row := range grid {
		grid[row] = make([]*plot.Plot, s.Columns)
	}
	for i, panel := range s.layout.Panels {
		if len(panel.Traces) > 0 {
			grid[i/s.Columns][i%s.Columns] = s.newPlot(panel)
		}
	}
	canvases := plot.Align(grid, draw.Tiles{Rows: s.rowCount, Cols: s.Columns, PadX: margin, PadY: titleHeight,
		PadTop: s.headerHeight + 8 + titleHeight, PadBottom: margin + lineHeight, PadLeft: margin, PadRight: margin}, c)
	for row := range grid {
		for column, p := range grid[row] {
			if p != nil {
				p.Draw(canvases[row][column])
			}
		}
	}
}

// newPlot has axes from 0 to 1, since the layout is normalized.
func (s *imageRenderer) newPlot(panel PanelLayout) *plot.Plot {
	p := plot.New()
	p.BackgroundColor = nil
	for axis, ticks := range map[*plot.Axis][]Mark{&p.X: s.layout.Ticks, &p.Y: panel.Ticks} {
		var marker plot.ConstantTicks
		for _, tick := range ticks {
			marker = append(marker, plot.Tick{Value: tick.At, Label: tick.Label})
		}
		axis.Min, axis.Max, axis.Padding = 0, 1, 0
		axis.Tick.Marker, axis.Tick.Length = marker, 3
		axis.Tick.Label.Font, axis.Tick.Label.Color = font.From(defaultFont, 9.5), mutedTextColor
		axis.Color, axis.Tick.Color = markStyle.Color, markStyle.Color
	}
	p.Add(panelPlotter{s, panel})
	return p
}

// panelPlotter draws what lies between a panel's axes, and its title above them.
type panelPlotter struct {
	*imageRenderer
	panel PanelLayout
}

// Plot implements plot.Plotter.
func (p panelPlotter) Plot(c draw.Canvas, _ *plot.Plot) {
	title := p.newLabel(p.panel.Title, 11, true, textColor).truncateToWidth(c.Size().X)
	title.drawAt(c, c.Min.X, c.Max.Y+3)
	if availableWidth := c.Size().X - title.getWidth() - 14; availableWidth > 30 {
		note := p.newLabel(p.panel.Note, 9, false, mutedTextColor).truncateToWidth(availableWidth)
		note.drawAt(c, c.Max.X-note.getWidth(), c.Max.Y+3.5)
	}

	drawHorizontalLines := func(lineStyle draw.LineStyle, marks []Mark) {
		for _, m := range marks {
			c.StrokeLine2(lineStyle, c.Min.X, c.Y(m.At), c.Max.X, c.Y(m.At))
		}
	}
	drawVerticalLines := func(lineStyle draw.LineStyle, marks []Mark) {
		for _, m := range marks {
			c.StrokeLine2(lineStyle, c.X(m.At), c.Min.Y, c.X(m.At), c.Max.Y)
		}
	}
	drawHorizontalLines(gridStyle, p.panel.Ticks)
	drawVerticalLines(gridStyle, p.layout.Ticks)
	drawVerticalLines(markStyle, p.panel.Marks)
	drawHorizontalLines(levelStyle, p.panel.Levels)

	var occupiedBoxes []vg.Rectangle
	// annotate writes beside a point, unless it would overlap another label.
	annotate := func(text string, at vg.Point, foreground color.Color, prefersLeft bool) {
		l := p.newLabel(text, 9, false, foreground).truncateToWidth(c.Size().X / 2)
		box := vg.Rectangle{Min: vg.Point{X: at.X + 4, Y: at.Y}}
		if box.Min.X+l.getWidth() > c.Max.X || prefersLeft && at.X-4-l.getWidth() > c.Min.X {
			box.Min.X = at.X - 4 - l.getWidth()
		}
		box.Max = box.Min.Add(vg.Point{X: l.getWidth(), Y: 10})
		for _, other := range occupiedBoxes {
			if box.Min.X < other.Max.X && other.Min.X < box.Max.X && box.Min.Y < other.Max.Y && other.Min.Y < box.Max.Y {
				return
			}
		}
		occupiedBoxes = append(occupiedBoxes, box)
		l.drawAt(c, box.Min.X, box.Min.Y)
	}
	for _, isBackground := range []bool{true, false} { // dense traces go first, since they would hide the others
		for _, trace := range p.panel.Traces {
			if trace.isDense() == isBackground {
				trace.drawOn(c)
			}
		}
	}
	for _, m := range p.panel.Marks {
		if m.Label != "" {
			annotate(m.Label, vg.Point{X: c.X(m.At), Y: c.Max.Y - 9}, mutedTextColor, false)
		}
	}
	for _, trace := range p.panel.Traces {
		for _, dot := range trace.Dots {
			if trace.Shape == Marked && dot.Label != "" {
				annotate(dot.Label, vg.Point{X: c.X(dot.X), Y: c.Y(dot.Y) + 3}, textColor, true) // curves rise to the right
			}
		}
	}
}

// isDense reports whether the trace oscillates so often that it renders as a solid band:
// over 60 panel heights, which is one per 13 points of a 780-point panel.
func (t Trace) isDense() bool {
	var verticalDistance float64 // in panel heights
	for _, line := range t.Lines {
		for i := 1; i < len(line); i++ {
			verticalDistance += math.Abs(line[i].Y - line[i-1].Y)
		}
	}
	return verticalDistance > 60
}

func (t Trace) drawOn(c draw.Canvas) {
	isDense := t.isDense()
	stroke := func(lineStyle draw.LineStyle, lines []plotter.XYs) {
		for _, line := range lines {
			points := make([]vg.Point, len(line))
			for i, p := range line {
				points[i] = vg.Point{X: c.X(p.X), Y: c.Y(p.Y)}
			}
			// The rasterizer's time grows with the square of the crossings in one stroke.
			const maxStrokePoints = 24
			for len(points) > maxStrokePoints && isDense {
				c.StrokeLines(lineStyle, points[:maxStrokePoints])
				points = points[maxStrokePoints-1:]
			}
			c.StrokeLines(lineStyle, points)
		}
	}
	stroke(draw.LineStyle{Color: t.Color, Width: 0.8}, t.Bars)
	stroke(t.toLineStyle(), t.Lines)
	for _, dot := range t.Dots {
		c.DrawGlyphNoClip(t.toGlyphStyle(), vg.Point{X: c.X(dot.X), Y: c.Y(dot.Y)})
	}
}

func (p LineStyle) toLineStyle() draw.LineStyle {
	style := draw.LineStyle{Color: p.Color, Width: vg.Length(p.Width)}
	for _, dash := range p.Dashes {
		style.Dashes = append(style.Dashes, vg.Length(dash))
	}
	return style
}

func (p LineStyle) toGlyphStyle() draw.GlyphStyle {
	style := draw.GlyphStyle{Color: p.Color, Radius: 2.6, Shape: draw.CircleGlyph{}}
	if p.Shape == Marked {
		style.Radius = 4.5
	}
	return style
}
