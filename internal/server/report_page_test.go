package server

import (
	"bytes"
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/ecssim/ecssim/internal/compare"
	"github.com/ecssim/ecssim/internal/document"
	"github.com/ecssim/ecssim/internal/format"
	"github.com/ecssim/ecssim/internal/report"
	"github.com/ecssim/ecssim/internal/run"
	"github.com/ecssim/ecssim/plots"
	"github.com/ecssim/ecssim/scenarios"
	"github.com/ecssim/ecssim/sim"
)

// spikeScenario scales out for a spike, during which its pool times out unless a variant widens it.
const spikeScenario = `
start = 2027-01-04T11:00:00+09:00
duration = "30m"
policy.cpu = { type = "target_tracking", metric = "cpu", target = 15 }
event = [{ at = "10m", type = "traffic_spike", factor = 3, duration = "15m" }]
variant."<i>広い".service."</script><b>x".pool = 10

[service."</script><b>x"]
threads = 10
pool = 1
min_tasks = 1
max_tasks = 4
policies = ["cpu"]
traffic.rate = 1
endpoint.slow = { cpu = "100ms", db = "250ms" }
`

func parseSpikeScenario(t *testing.T) *scenarios.Scenario {
	scenario, err := scenarios.Parse("test.toml", "", []byte(spikeScenario), scenarios.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return scenario
}

func openReport(t *testing.T, page document.Page) browserTab {
	var html bytes.Buffer
	if err := page.WriteHTML(&html); err != nil {
		t.Fatal(err)
	}
	path := filepath.Join(t.TempDir(), "report.html")
	saveFile(t, path, html.String())
	return openTab(t, "file://"+filepath.ToSlash(path))
}

func TestRunReportInBrowser(t *testing.T) {
	result, err := run.Simulate(t.Context(), parseSpikeScenario(t), run.Options{RunCount: 1})
	if err != nil {
		t.Fatal(err)
	}
	service := result.Variants[0].Result.Services[0]
	formatTime := func(at time.Duration) string { return result.Variants[0].Config.Start.Add(at).Format("15:04") }
	tab := openReport(t, report.Run{Result: result}.Page(document.HTML))
	runStep := func(name string, step func(b browserTab)) {
		t.Run(name, func(t *testing.T) { step(browserTab{t, tab.ctx}) })
	}

	runStep("the manager's view is first", func(b browserTab) {
		b.waitUntil("the verdict, the figures and the charts, in that order", `queryAll("main > *").slice(1, 4).map((block) => block.tagName).join() === "HEADER,TABLE,FIGURE"`)
		b.waitUntil("what the variant changes", `queryAll(".scorecard tbody tr")[1].textContent.includes("pool 1 → 10")`)
		b.waitUntil("tasks and timeouts in the first chart", `["running tasks", "pool timeouts"].every((title) => query("figure").contains(findPanel(title)))`)
		b.waitUntil("no panel without data", `!findPanel("gateway") && queryAll(".note").every((note) => note.textContent !== "none")`)
		b.waitUntil("names as text", `findPanel("</script><b>x: running tasks") && listLegendNames() === "base,<i>広い"`)
		b.waitUntil("codes that link to findings", `query("a[href='#pool-below-threads']") && queryAll("main a").every((link) => query(link.hash).matches(".callout"))`)
	})
	runStep("dragging zooms every panel", func(b browserTab) {
		b.dragAcross(`query(".area")`, 0, 8.5/30)
		b.waitUntil("11:00 to 11:08 in every panel", `queryAll(".panel").every((panel) => listTicks(panel, "x").at(-1) === "11:08")`)
		b.waitUntil("a Y axis that excludes the spike", `listTicks(findPanel("requests a second"), "y").at(-1) < 2`)
		b.clickElement(`findButton("Reset zoom")`)
		b.waitUntil("the whole run again", `queryAll(".panel").every((panel) => listTicks(panel, "x").at(-1) === "11:30") && listTicks(findPanel("requests a second"), "y").at(-1) >= 3`)
	})
	runStep("a change of the task count is explained", func(b browserTab) {
		service := result.Variants[1].Result.Services[0] // none of its tasks is replaced
		decision := service.Activities[0]
		findTime := func(getCount func(sim.TaskCount) int) time.Duration {
			return service.Counts[slices.IndexFunc(service.Counts, func(count sim.TaskCount) bool { return getCount(count) > decision.From })].At
		}
		x, y := b.findChartPoint("running tasks", findTime(func(count sim.TaskCount) int { return count.Running }).Minutes()/30)
		b.runActions(chromedp.MouseEvent(chromedp.MouseMoved, x, y))
		for _, text := range []string{decision.Reason, "decided at " + formatTime(time.Duration(decision.At)*time.Second),
			"began to serve at " + formatTime(findTime(func(count sim.TaskCount) int { return count.Serving }))} {
			b.waitUntil(text, fmt.Sprintf(`query(".readout").textContent.includes(%q)`, text))
		}
	})
	runStep("the keyboard moves the cursor", func(b browserTab) {
		b.runScript(`queryAll(".legend input")[1].focus()`)
		b.runActions(chromedp.KeyEvent(kb.Escape + kb.Tab))
		b.waitUntil("a focus mark", `document.activeElement.matches(".area") && getComputedStyle(document.activeElement).outlineStyle === "solid"`)
		b.runActions(chromedp.KeyEvent(kb.Home + kb.PageDown + kb.PageDown + kb.ArrowRight))
		b.waitUntil("two tenths of the run, and a minute", `query(".readout time").textContent === "11:07"`)
		b.waitUntil("that minute's CPU, with its unit", fmt.Sprintf(`findPanel("CPU").querySelector(".reading").textContent === %q`, format.Number(service.Minutes[7].CPU)+"%"))
		b.runActions(chromedp.KeyEvent("+" + kb.Escape))
		b.waitUntil("a zoom and no readout", `!findButton("Reset zoom").disabled && !query(".readout")`)
		b.runActions(chromedp.KeyEvent("0" + kb.Escape))
	})
	runStep("the legend matches the lines", func(b browserTab) {
		b.clickElement(`query(".legend input")`)
		b.waitUntil("one variant, on a refitted axis", `listDrawnNames() === "<i>広い" && listTicks(findPanel("pool timeouts"), "y").at(-1) === "1"`)
		b.emulateMedia("print", "light")
		b.waitUntil("only the drawn variant in print", `query(".legend").innerText.trim() === "<i>広い"`)
		b.emulateMedia("screen", "light")
		b.runActions(chromedp.Navigate("about:blank"))
		b.runScript(`setTimeout(() => history.back(), 50)`) // after the script has returned
		b.waitUntil("the same names in both, after Back", `document.readyState === "complete" && listDrawnNames() !== "" && listDrawnNames() === listLegendNames()`)
	})
	runStep("a dark theme gives a dark page", func(b browserTab) {
		b.emulateMedia("screen", "dark")
		b.waitUntil("light text on a dark background", `getComputedStyle(document.body).backgroundColor.match(/\d+/)[0] < 50 && getComputedStyle(document.body).color.match(/\d+/)[0] > 200`)
	})
	runStep("a tap covers no lines", func(b browserTab) {
		b.runActions(chromedp.EmulateViewport(390, 800, chromedp.EmulateMobile, chromedp.EmulateTouch))
		b.runActions(chromedp.TapXY(b.findChartPoint("running tasks", 0.5)))
		b.waitUntil("one readout, apart from every chart", `queryAll(".readout").length === 1 && queryAll(".area").every((area) => {
			const chart = area.getBoundingClientRect(), readout = query(".readout").getBoundingClientRect();
			return readout.top >= chart.bottom || readout.bottom <= chart.top })`)
		b.runActions(chromedp.TapXY(b.findPoint(`query(".readout .close")`, 0.5)))
		b.waitUntil("the readout dismissed", `!query(".readout, .pointing")`)
	})
	runStep("tables are whole or scrollable", func(b browserTab) {
		b.runActions(chromedp.EmulateViewport(360, 800))
		b.runScript(`for (const details of queryAll("details")) details.open = true`)
		b.waitUntil("a hint on each wide table, and no wide page", `document.documentElement.scrollWidth <= 360 && query(".scrollable") &&
			queryAll(".table").every((table) => table.scrollWidth <= table.clientWidth + 1 || getComputedStyle(table, "::before").content.includes("Scroll"))`)
	})
}

func TestComparePlotShowsTheIntervalOfEachMean(t *testing.T) {
	result, err := compare.Run(t.Context(), parseSpikeScenario(t).Variants, compare.Options{RunCount: 3})
	if err != nil {
		t.Fatal(err)
	}
	b := openReport(t, report.Comparison{Result: result}.Page(document.HTML))
	x, y := b.findPoint(`findPanel("Failed requests").querySelector(".dot[data-name=base]")`, 0.5)
	b.runActions(chromedp.MouseEvent(chromedp.MouseMoved, x+1, y))
	// The baseline has an interval too, which a difference from it could not give.
	low, high := result.Variants[0].ComputeMeanInterval(compare.ErrorRate)
	expected := fmt.Sprintf("%s%% to %s%%", format.Number(100*max(0, low)), format.Number(100*high))
	b.waitUntil(expected, fmt.Sprintf(`query(".readout").textContent.includes(%q) && findPanel("Failed requests").querySelector("path[data-name=base]")`, expected))
}

// The script formats times itself, so it is checked against the format of the text and the images.
func TestChartTimesMatchTheText(t *testing.T) {
	newYork, err := time.LoadLocation("America/New_York")
	if err != nil {
		t.Fatal(err)
	}
	axes := []plots.Axis{
		{Duration: 70 * time.Minute},
		{Duration: 26 * time.Hour},
		{Duration: 36 * time.Hour, Start: time.Date(2027, 3, 13, 11, 0, 0, 0, newYork)}, // daylight saving begins
	}
	var page document.Page
	for _, axis := range axes {
		series := plots.Series{Shape: plots.Steps, X: []float64{0, axis.Duration.Seconds()}, Y: []float64{1, math.NaN()}}
		page.Add(document.Chart{Figure: plots.Figure{X: axis, Panels: []plots.Panel{{Title: "tasks", Series: []plots.Series{series}}}}})
	}
	b := openReport(t, page)
	for i, axis := range axes {
		b.runScript(fmt.Sprintf(`queryAll(".area")[%d].focus()`, i))
		b.runActions(chromedp.KeyEvent("0+++" + kb.End))
		expected := axis.Format(axis.Duration - time.Minute)
		b.waitUntil(expected, fmt.Sprintf(`queryAll("figure")[%d].querySelector("time").textContent === %q`, i, expected))
	}
}
