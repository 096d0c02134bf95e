package server

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"
)

// The tests of the live page and of report.html are in one package, so that they share one browser.
var (
	stopBrowser  = func() {}
	startBrowser = sync.OnceValues(func() (context.Context, error) {
		path, _ := exec.LookPath("chromium")
		options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(path))
		for _, name := range []string{"disable-gpu", "disable-quic", "no-first-run", "disable-background-networking", "disable-component-update", "disable-sync"} {
			options = append(options, chromedp.Flag(name, true))
		}
		ctx, cancelAllocator := chromedp.NewExecAllocator(context.Background(), options...)
		ctx, cancelBrowser := chromedp.NewContext(ctx)
		stopBrowser = func() { cancelBrowser(); cancelAllocator() }
		return ctx, chromedp.Do(ctx, chromedp.Navigate("about:blank"))
	})
)

func TestMain(m *testing.M) {
	status := m.Run()
	stopBrowser()
	os.Exit(status)
}

// scriptHelpers are defined in every page that a test loads.
const scriptHelpers = `
	const queryAll = (selector, root = document) => [...root.querySelectorAll(selector)];
	const query = (selector) => document.querySelector(selector);
	const findPanel = (title) => queryAll(".panel").find((panel) => panel.querySelector("b").textContent.includes(title));
	const findButton = (label) => queryAll("button").find((button) => button.textContent === label);
	const listTicks = (panel, axis) => queryAll("." + axis + "-tick", panel).map((tick) => tick.textContent);
	const listDrawnNames = () => [...new Set(queryAll(".plot [data-name]").map((line) => line.dataset.name))].join();
	const listLegendNames = () => queryAll("label", query(".legend")).filter((label) => label.checkVisibility() && label.control.checked).map((label) => label.textContent).join();`

// browserTab fails its test at any console message, exception, or request to another address.
type browserTab struct {
	*testing.T
	ctx context.Context
}

func openTab(t *testing.T, url string) browserTab {
	if _, err := exec.LookPath("chromium"); err != nil {
		t.Skip("the pages are tested in a real browser, and there is no chromium on the PATH")
	}
	ctx, err := startBrowser()
	if err != nil {
		t.Fatal(err)
	}
	var mutex sync.Mutex
	var problems []string
	ctx, closeTab := chromedp.NewContext(ctx, chromedp.WithListener(func(event any) {
		mutex.Lock()
		defer mutex.Unlock()
		switch e := event.(type) {
		case *runtime.EventExceptionThrown:
			problems = append(problems, fmt.Sprintf("exception %+v", e.ExceptionDetails.Exception))
		case *runtime.EventConsoleAPICalled:
			problems = append(problems, fmt.Sprint("console ", e.Type))
		case *log.EventEntryAdded:
			problems = append(problems, "log "+e.Entry.Text)
		case *network.EventRequestWillBeSent:
			if !strings.HasPrefix(e.Request.URL, url) {
				problems = append(problems, "request "+e.Request.URL)
			}
		}
	}))
	ctx, cancel := context.WithTimeout(ctx, 2*time.Minute)
	t.Cleanup(func() {
		cancel()
		closeTab()
		mutex.Lock()
		defer mutex.Unlock()
		if len(problems) > 0 {
			t.Errorf("the page had problems: %q", problems)
		}
	})
	tab := browserTab{t, ctx}
	tab.runActions(chromedp.EmulateViewport(1200, 900))
	if _, err := chromedp.Call(ctx, page.AddScriptToEvaluateOnNewDocument, page.AddScriptToEvaluateOnNewDocumentParams{Source: scriptHelpers}); err != nil {
		t.Fatal(err)
	}
	tab.runActions(chromedp.Navigate(url))
	return tab
}

func (b browserTab) runActions(steps ...chromedp.Action[chromedp.Void]) {
	b.Helper()
	if err := chromedp.Do(b.ctx, steps...); err != nil {
		b.Fatal(err)
	}
}

func (b browserTab) evaluateScript[T any](script string) T {
	b.Helper()
	value, err := chromedp.Run(b.ctx, chromedp.Evaluate[T](script))
	if err != nil {
		b.Fatal(script, err)
	}
	return value
}

func (b browserTab) runScript(script string) {
	b.Helper()
	b.evaluateScript[bool]("{" + script + "}; true")
}

// waitUntil polls a script until it is true, also across a navigation.
func (b browserTab) waitUntil(description, script string) {
	b.Helper()
	for deadline := time.Now().Add(15 * time.Second); ; time.Sleep(25 * time.Millisecond) {
		isTrue, err := chromedp.Run(b.ctx, chromedp.Evaluate[bool]("Boolean("+script+")"))
		if isTrue {
			return
		}
		if time.Now().After(deadline) {
			b.Fatalf("expected %s (%v); the page shows:\n%.600q", description, err, b.evaluateScript[string](`queryAll(".readout, .messages, #changes, main").map((element) => element.innerText).reverse().join("\n")`))
		}
	}
}

// findPoint scrolls to the element that script returns, and returns the point at a fraction of its width.
func (b browserTab) findPoint(script string, fraction float64) (x, y float64) {
	b.Helper()
	point := b.evaluateScript[[]float64](fmt.Sprintf(`{ const element = %s; element.scrollIntoView({ block: "center" });
		const box = element.getBoundingClientRect(); [box.left + box.width * %v, box.top + box.height / 2] }`, script, fraction))
	return point[0], point[1]
}

func (b browserTab) findChartPoint(panelTitle string, fraction float64) (x, y float64) {
	b.Helper()
	return b.findPoint(fmt.Sprintf(`findPanel(%q).querySelector(".area")`, panelTitle), fraction)
}

func (b browserTab) clickElement(script string) {
	b.Helper()
	b.runActions(chromedp.MouseClickXY(b.findPoint(script, 0.5)))
}

// dragAcross drags the mouse between two fractions of an element's width.
func (b browserTab) dragAcross(script string, from, to float64) {
	b.Helper()
	fromX, y := b.findPoint(script, from)
	toX, _ := b.findPoint(script, to)
	b.runActions(chromedp.DragAndDropXY(fromX, y, toX, y, 5))
}

func (b browserTab) emulateMedia(media, colorScheme string) {
	b.Helper()
	parameters := emulation.SetEmulatedMediaParams{Media: media, Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: colorScheme}}}
	if _, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia, parameters); err != nil {
		b.Fatal(err)
	}
}
