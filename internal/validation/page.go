// Package validation measures the simulator against a real Puma, real ECS
// histories and queueing theory, and writes docs/validation.md from the results.
package validation

import (
	"bytes"
	_ "embed"
	"fmt"
	"math"
	"text/template"

	"github.com/ecssim/ecssim/internal/validation/closedloop"
	"github.com/ecssim/ecssim/plots"
)

// knownMisses are the recordings that are outside the tolerances, with the known cause of each.
var knownMisses = map[string]string{
	"blind_pool_two_workers_keep_alive": "Three 3-second queries exhaust one worker's pool, so the result depends on which " +
		"worker owns each connection. Three repeats on a busy machine, which are not kept, had means of 356, 504 and 671 ms, " +
		"and 20 simulated seeds 319 to 438 ms. Real connections are probably spread less evenly than ecssim spreads them.",
	"pool90": "Constant steps in a pool that is 90% busy. Threads lock into one of several repeating patterns, each with " +
		"its own throughput, and microseconds decide which. The simulation is in a faster one than the real server was.",
	"puma6_health_backlog32": "The rig's client retries a connection to a full backlog for 120 s, so none failed. " +
		"ecssim models a load balancer, which gives up after 10 s.",
	"starved_1.5x_repeat": "Pool timeouts only. It has the inputs of `starved_1.5x`, and the real server timed out 47 " +
		"times instead of 28: waits near `checkout_timeout` turn on milliseconds of jitter.",
}

//go:embed page.md.tmpl
var pageTemplate string

// RenderPage returns docs/validation.md.
func RenderPage(recordings []Recording, experiments []closedloop.Experiment, histories []History, deploy, spiral []Measurement, checks []TheoryCheck) ([]byte, error) {
	page, err := template.New("").Funcs(template.FuncMap{
		"percent":    func(f Comparison) string { return fmt.Sprintf("%+d%%", int(math.Round(100*f.ComputeError()))) },
		"difference": func(simulated, real float64) string { return fmt.Sprintf("%+d", int(math.Round(simulated-real))) },
	}).Parse(pageTemplate)
	if err != nil {
		return nil, err
	}
	closedLoop, err := closedloop.RenderSection(experiments)
	if err != nil {
		return nil, err
	}
	var out bytes.Buffer
	err = page.Execute(&out, map[string]any{"Recordings": recordings, "Misses": knownMisses,
		"Fitted": summarizeRecordings(recordings, false), "Blind": summarizeRecordings(recordings, true),
		"ClosedLoop": closedLoop, "Histories": histories, "Deploy": deploy, "Spiral": spiral, "Checks": checks})
	return out.Bytes(), err
}

// RenderPlot returns docs/validation.png: each recording's error against its real latency.
func RenderPlot(recordings []Recording) ([]byte, error) {
	mean, p95 := plots.Series{Name: "mean", Shape: plots.Dots}, plots.Series{Name: "p95", Shape: plots.Dots}
	missed := plots.Series{Name: "missed", Shape: plots.Marked}
	add := func(s *plots.Series, f Comparison) {
		s.X = append(s.X, math.Log10(f.Real))
		s.Y = append(s.Y, 100*f.ComputeError())
	}
	for _, r := range recordings {
		add(&mean, r.Mean)
		add(&p95, r.P95)
		if r.ClassifyError() == classMissed {
			add(&missed, r.P95)
			missed.Labels = append(missed.Labels, r.Name)
		}
	}
	figure := plots.Figure{Title: "Simulated against real Puma", Subtitle: fmt.Sprint(len(recordings), " recordings"),
		X: plots.Axis{Label: "Real latency, as a power of ten of milliseconds (2 is 100 ms, 4 is 10 s)"},
		Panels: []plots.Panel{{Title: "Error of the simulated latency (%)", Series: []plots.Series{mean, p95, missed},
			Levels: []plots.Mark{{At: 100 * latencyTolerance, Label: "limits of +25%"}, {At: -100 * latencyTolerance, Label: "-25%"}}}}}
	var out bytes.Buffer
	err := figure.WritePNG(&out)
	return out.Bytes(), err
}
