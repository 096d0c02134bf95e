package server

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
)

// waitForResult waits until the page is idle, and script is true.
func (b browserTab) waitForResult(description, script string) {
	b.Helper()
	b.waitUntil(description, `document.body.dataset.phase === "done" && (`+script+`)`)
}

// typeValue replaces the text of the control whose key ends with name, and presses Enter.
func (b browserTab) typeValue(name, text string) {
	b.Helper()
	b.runScript(fmt.Sprintf(`const input = query("#controls input[name$='%s']"); input.focus(); input.select()`, name))
	b.runActions(chromedp.KeyEvent(text + kb.Enter))
}

func (b browserTab) selectValue(name, value string) {
	b.Helper()
	b.runScript(fmt.Sprintf(`const menu = query("#controls select[name$='%s']"); menu.value = %q; menu.dispatchEvent(new Event("change"))`, name, value))
}

func TestLivePageInBrowser(t *testing.T) {
	s := startServer(t, spikeScenario)
	b := openTab(t, s.url+"/")
	const (
		lastRow    = `queryAll(".scorecard tbody tr").at(-1)`
		lastChange = lastRow + `.querySelector("small").textContent`
		chartTop   = `(query("figure").getBoundingClientRect().top + query("main").scrollTop)`
	)
	b.waitForResult("the file's own result", `listDrawnNames() === "base" && findPanel("</script><b>x: running tasks") && `+lastRow+`.textContent.includes("Missed")`)
	b.waitUntil("help and limits from the key's definition", `query("label[for$='.threads']").title.match(/RAILS_MAX_THREADS.*from 1 to 2048/)`)
	initialTop := b.evaluateScript[float64](chartTop)

	b.typeValue(".pool", "10")
	b.waitForResult("the what-if over the baseline", `listDrawnNames() === "base,what-if" && `+lastChange+`.endsWith("pool 1 → 10")`)
	b.waitUntil("charts that did not move", fmt.Sprintf(`Math.abs(%s - %v) < 2`, chartTop, initialTop))
	b.clickElement(`findButton("Copy TOML")`)
	b.waitUntil("the what-if as a variant", `query("#notice").textContent.includes('[variant.what-if]\nservice."</script><b>x".pool = 10')`)

	b.typeValue(".threads", "0")
	b.waitForResult("an error beside the last result", `query("#error").textContent.includes("from 1 to 2048") && query("[aria-invalid=true]").name.endsWith(".threads") && listDrawnNames() === "base,what-if"`)
	b.clickElement(`findButton("Undo")`)
	b.waitForResult("the value restored", `query("#error").hidden && query("[name$='.threads']").value === "10"`)

	b.clickElement(`findButton("Pin")`)
	b.waitForResult("a pinned variant", `listDrawnNames() === "base,pin-1"`)
	historyLength := b.evaluateScript[int](`history.length`)
	b.dragAcross(`query("input[type=range]")`, 0.2, 0.4)
	b.waitForResult("one undo step for a drag", fmt.Sprintf(`listDrawnNames() === "base,pin-1,what-if" && %s.includes("traffic.scale") && history.length === %d`, lastChange, historyLength+1))
	expectedRow := b.evaluateScript[string](lastRow + `.textContent`)
	b.runActions(chromedp.Reload())
	b.waitForResult("the same result after a reload", fmt.Sprintf(`listDrawnNames() === "base,pin-1,what-if" && %s.textContent === %q`, lastRow, expectedRow))

	b.clickElement(`findButton("Reset")`)
	b.waitForResult("the baseline's findings", `query("#pool-below-threads .apply") && !query("#changes code")`)
	b.clickElement(`query("#pool-below-threads .apply")`)
	b.waitForResult("the fix applied", `query("#changes code").textContent.includes("pool=") && !query("#pool-below-threads")`)

	b.runActions(chromedp.MouseClickXY(b.findChartPoint("running tasks", 5.5/30)))
	b.clickElement(`findButton("Deploy")`)
	b.waitForResult("a deploy at 11:05, beside the file's event", `queryAll(".event").map((label) => label.textContent).join() === "traffic spike,deploy" && queryAll("input[name=at]")[1].value === "11:05"`)

	b.selectValue("policy.cpu.type", "step")
	b.waitForResult("a step policy", `query("#error").hidden && queryAll("input[name=above]").length === 2 && !query("[name='policy.cpu.target']")`)
	b.typeValue("above", "55")
	b.waitForResult("an edited step", lastChange+`.includes("above = 55")`)
	b.selectValue(".cpu", "4096")
	b.waitForResult("a valid Fargate size", `query("#error").hidden && query("select[name$='.memory']").value === "8192"`)

	b.runScript(`query("input[type=search]").focus()`)
	b.runActions(chromedp.KeyEvent("boot time"))
	b.typeValue(".boot_time", "25s")
	b.waitForResult("a key found by search", lastChange+`.includes("boot_time")`)

	saveFile(t, s.path, "duration = ")
	b.waitForResult("the file's error beside the last result", `query("#error").textContent.includes("test.toml:1") && listDrawnNames().includes("what-if")`)
	savedText := strings.Replace(spikeScenario, `"30m"`, `"20m"`, 1)
	saveFile(t, s.path, savedText)
	b.waitForResult("the saved file's result", `query("#error").hidden && listTicks(query(".panel"), "x").at(-1) === "11:20"`)

	b.runActions(chromedp.EmulateViewport(360, 800))
	b.waitUntil("no sideways scrolling on a phone", `[document.documentElement, query("main"), query("aside")].every((element) => element.scrollWidth <= element.clientWidth)`)
	b.runActions(chromedp.Navigate(s.url + "/?set=threads%3Dmany"))
	b.waitForResult("the file's own result for a bad link", `!query("#error").hidden && listDrawnNames() === "base"`)
	if text, _ := os.ReadFile(s.path); string(text) != savedText {
		t.Errorf("the scenario file was changed to:\n%s", text)
	}
}
