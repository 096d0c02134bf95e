package plots

import (
	"bytes"
	"context"
	"encoding/xml"
	"image/png"
	"io"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/ecssim/ecssim/internal/proptest"
	"github.com/ecssim/ecssim/scenarios"
	"github.com/ecssim/ecssim/sim"
)

func joinLabels(marks []Mark) string {
	var all []string
	for _, m := range marks {
		all = append(all, m.Label)
	}
	return strings.Join(all, ", ")
}

func TestTimeTicksAreRound(t *testing.T) {
	start := time.Date(2027, 1, 4, 11, 6, 0, 0, time.FixedZone("", 5*3600+1800))
	for _, c := range []struct {
		axis     Axis
		expected string
	}{
		{Axis{Duration: 4 * time.Minute}, "0m, 1m, 2m, 3m, 4m"},
		{Axis{Duration: 2 * time.Minute, Start: start}, "11:06, 11:06:30, 11:07, 11:07:30, 11:08"},
		{Axis{Duration: 90 * time.Minute}, "0m, 15m, 30m, 45m, 1h, 1h15m, 1h30m"},
		{Axis{Duration: 90 * time.Minute, Start: start}, "11:15, 11:30, 11:45, 12:00, 12:15, 12:30"},
		{Axis{Duration: day, Start: start}, "12:00, 18:00, 00:00, 06:00"},
		{Axis{Duration: 7 * day, Start: start}, "Jan 5, Jan 6, Jan 7, Jan 8, Jan 9, Jan 10, Jan 11"},
	} {
		if actual := joinLabels(newTimeScale(c.axis, 7).ticks); actual != c.expected {
			t.Errorf("%v from %v: actual %s, expected %s", c.axis.Duration, c.axis.Start, actual, c.expected)
		}
	}
}

func TestScalesContainAllValues(t *testing.T) {
	proptest.Check(t, func(t *rapid.T) {
		value := rapid.Custom(func(t *rapid.T) float64 { return math.Pow(10, rapid.Float64Range(-6, 9).Draw(t, "power")) })
		values := rapid.SliceOfN(value, 1, 5).Draw(t, "values")
		y := Panel{Log: rapid.Bool().Draw(t, "log"), Whole: rapid.Bool().Draw(t, "whole"), Series: []Series{{Y: values}}}.computeYScale()
		for _, v := range values {
			if at := y.getPosition(v); !(at >= 0 && at < 1) {
				t.Fatalf("%v is placed at %v", v, at)
			}
		}
		if n := len(y.ticks); n < 1 || n > 8 {
			t.Fatalf("ticks: %s", joinLabels(y.ticks))
		}
	})
}

func TestDownsamplingKeepsExtremes(t *testing.T) {
	proptest.Check(t, func(t *rapid.T) {
		n := rapid.IntRange(2, 3000).Draw(t, "points")
		s := Series{X: make([]float64, n), Y: make([]float64, n)}
		for i := range n {
			s.X[i], s.Y[i] = float64(i), 5+math.Sin(float64(i))
		}
		spike := rapid.IntRange(0, n-1).Draw(t, "spike")
		s.Y[(spike+1)%n] = math.NaN()
		s.Y[spike] = rapid.SampledFrom([]float64{0, 100}).Draw(t, "height")
		const bucketCount = 50
		if indices := s.downsampleIndices(scale{max: float64(n)}, bucketCount); !slices.Contains(indices, spike) || len(indices) > 2*bucketCount {
			t.Fatalf("kept %v; expected point %d among %d at most", indices, spike, 2*bucketCount)
		}
	})
}

func TestGapsBreakALine(t *testing.T) {
	s := Series{X: []float64{0, 1, 2, 3, 4, 5}, Y: []float64{1, 2, math.NaN(), 1, math.Inf(1), 3}}
	lines := Figure{Panels: []Panel{{Series: []Series{s}}}}.Layout(100).Panels[0].Traces[0].Lines
	if len(lines) != 3 || len(lines[1]) != 2 {
		t.Errorf("expected three segments, with the single points visible; actual %v", lines)
	}
}

// extractSVGText returns the text of a figure's SVG, which must be well-formed XML.
func extractSVGText(t *testing.T, f Figure) string {
	t.Helper()
	var svg bytes.Buffer
	if err := f.WriteSVG(&svg); err != nil {
		t.Fatal(err)
	}
	var text strings.Builder
	for decoder := xml.NewDecoder(&svg); ; {
		token, err := decoder.Token()
		if err == io.EOF {
			return text.String()
		} else if err != nil {
			t.Fatal(err)
		}
		if data, ok := token.(xml.CharData); ok {
			text.Write(data)
		}
	}
}

func TestNamesStayTextInSVG(t *testing.T) {
	const name = `</text><script>"&注文`
	f := Figure{Title: "\x1b\x00", Panels: []Panel{{Series: []Series{{Name: name, Shape: Marked, X: []float64{1}, Y: []float64{1}, Low: []float64{0}, High: []float64{2}}}}}}
	if text := extractSVGText(t, f); !strings.Contains(text, name) {
		t.Errorf("the name is missing from %q", text)
	}
}

func TestNoCharacterIsDroppedSilently(t *testing.T) {
	const name = "注文API"
	l := newLabel(name, 10, true, textColor, false)
	if missing := (Figure{Title: name}).FindMissingGlyphs(); missing != "" {
		if missing != "文注" || l.text != "[U+6CE8][U+6587]API" {
			t.Errorf("with no Japanese font: reported %q and drew %q", missing, l.text)
		}
		return
	}
	face := l.Handler.Cache().Lookup(l.Font, 10).Face
	if missingRunes := findMissingGlyphs(face, []rune(name)); l.text != name || len(missingRunes) > 0 {
		t.Errorf("drew %q with a font that lacks %q", l.text, string(missingRunes))
	}
}

func TestEmptyFigureDraws(t *testing.T) {
	for _, f := range []Figure{{}, {Panels: []Panel{{Log: true, Series: []Series{{Name: "a"}}}}}, BuildOverviewFigure(Runs{})} {
		var image bytes.Buffer
		if err := f.WritePNG(&image); err != nil {
			t.Fatal(err)
		}
		if _, err := png.Decode(&image); err != nil {
			t.Error(err)
		}
	}
}

const testScenario = `
duration = "30m"
database = { max_connections = 200, vcpus = 4 }
cluster = { instance_cpu = 4096, instance_memory = 15000, min_instances = 2, max_instances = 4 }
event = [{ at = "10m", type = "kill_tasks", service = "app", tasks = 1 }]
policy.cpu = { type = "target_tracking", metric = "cpu", target = 55 }
variant.wide.service.app.pool = 10
[service.app]
threads = 10
pool = 1
tasks = 2
min_tasks = 2
max_tasks = 4
policies = ["cpu"]
traffic.rate = 10
endpoint.slow = { cpu = "5ms", db = "600ms" }
[service.mail]
kind = "worker"
threads = 1
traffic.rate = 5
endpoint.send = { io = "1s" }
`

func simulateScenario(t testing.TB) Runs {
	s, err := scenarios.Parse("test.toml", "", []byte(testScenario), scenarios.Options{})
	if err != nil {
		t.Fatal(err)
	}
	var runs Runs
	for _, v := range s.Variants {
		result, err := sim.Run(context.Background(), v.Config)
		if err != nil {
			t.Fatal(err)
		}
		runs.Variants = append(runs.Variants, Run{&v.Config, &result})
	}
	return runs
}

func TestOverviewHasEachApplicablePanel(t *testing.T) {
	text := extractSVGText(t, BuildOverviewFigure(simulateScenario(t)))
	for _, expected := range []string{"base", "wide", "app: requests a second", "app: running tasks", "killed", "kill tasks",
		"target 55", "app: memory", "app: p95 latency", "app: pool timeouts", "mail: jobs in the queue", "mail: age of the oldest job",
		"max_connections 200", "database: CPU", "cluster: instances"} {
		if !strings.Contains(text, expected) {
			t.Errorf("the overview lacks %q", expected)
		}
	}
}

func TestPlottedPoolTimeoutsSumToTheTotal(t *testing.T) {
	runs := simulateScenario(t)
	for i, s := range BuildPoolTimeoutsFigure(runs).Panels[0].Series {
		var sum float64
		for _, y := range s.Y {
			sum += y
		}
		if expected := runs.Variants[i].Result.Services[0].Errors[sim.PoolTimeout]; sum != float64(expected) || i == 0 && expected == 0 {
			t.Errorf("%s: plotted %v of %d", s.Name, sum, expected)
		}
	}
}

func BenchmarkOverviewPNG(b *testing.B) {
	figure := BuildOverviewFigure(simulateScenario(b))
	for b.Loop() {
		figure.WritePNG(io.Discard)
	}
}

func TestConstantPanelsAreOmitted(t *testing.T) {
	s, err := scenarios.Parse("t.toml", "", []byte(`duration = "10m"
service.steady = { tasks = 1, traffic.rate = 1, endpoint.e.cpu = "1ms" }
service.starved = { tasks = 1, threads = 9, pool = 1, traffic.rate = 2, endpoint.e.db = "1s" }
variant.two.service.starved.tasks = 2`), scenarios.Options{})
	if err != nil {
		t.Fatal(err)
	}
	var r Runs
	for i := range s.Variants {
		result, err := sim.Run(t.Context(), s.Variants[i].Config)
		if err != nil {
			t.Fatal(err)
		}
		r.Variants = append(r.Variants, Run{&s.Variants[i].Config, &result})
	}
	for _, f := range []Figure{BuildTasksFigure(r), BuildPoolTimeoutsFigure(r)} {
		if len(f.Panels) != 2 || !strings.HasPrefix(f.Panels[1].Title, "starved") || !strings.HasSuffix(f.Subtitle, " in steady)") {
			t.Errorf("%s has %d panels, under %q", f.Title, len(f.Panels), f.Subtitle)
		}
	}
	if cpu := BuildOverviewFigure(r).Panels[4]; cpu.Title != "steady: CPU (%)" || len(cpu.Series) != 1 {
		t.Errorf("%s has %d lines for variants that coincide", cpu.Title, len(cpu.Series))
	}
	r.Variants[1].Result = r.Variants[0].Result
	if legend := BuildOverviewFigure(r).Layout(100).Legend; len(legend) != 2 {
		t.Errorf("variants that coincide everywhere have the legend %v", legend)
	}
}

// BenchmarkJaggedWeek is the rasterizer's worst case: lines that cross every row of pixels at every slot.
func BenchmarkJaggedWeek(b *testing.B) {
	f := Figure{X: Axis{Duration: 7 * day}, Panels: make([]Panel, 4)}
	for i := range 2 * len(f.Panels) {
		s := Series{Name: string(rune('a' + i%2)), Shape: Shape(i / 2 % 2)}
		for minute := range 7 * 24 * 60 {
			s.X, s.Y = append(s.X, float64(60*minute)), append(s.Y, 1+math.Sin(float64(minute*(i+1))))
		}
		f.Panels[i/2].Series = append(f.Panels[i/2].Series, s)
	}
	for b.Loop() {
		f.WritePNG(io.Discard)
	}
}

func TestEveryErrorCauseHasATitle(t *testing.T) {
	for cause, title := range causeTitles {
		if title == "" {
			t.Errorf("causeTitles has no entry for %v", sim.Cause(cause))
		}
	}
}
