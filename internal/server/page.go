package server

import (
	"bytes"
	"context"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/ecssim/ecssim/internal/document"
	"github.com/ecssim/ecssim/internal/report"
	"github.com/ecssim/ecssim/internal/run"
	"github.com/ecssim/ecssim/plots"
	"github.com/ecssim/ecssim/scenarios"
	"github.com/ecssim/ecssim/sim"
)

// Partial charts would flash if the result followed at once. They are therefore sent from the start only
// for a run of over minStreamedCost, which takes about a second, and otherwise after minStreamDelay.
const (
	minStreamedCost = 3e6
	minStreamDelay  = time.Second
)

// pageMessage is one line of the answer to POST /api/page. web/client.js documents its keys.
type pageMessage struct {
	Error    string    `json:"error,omitzero"`
	Form     *formJSON `json:"form,omitzero"`
	Chart    string    `json:"chart,omitzero"`
	Progress float64   `json:"progress,omitzero"`
	Result   string    `json:"result,omitzero"`
	IsFinal  bool      `json:"isFinal,omitzero"`
}

// handlePage streams the controls, partial charts, the first seed's result and the final one. An error
// is a message too, because a broken file is followed by the result of its last valid version.
func (s *Server) handlePage(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "application/x-ndjson")
	send := func(message pageMessage) {
		encoder := jsontext.NewEncoder(w, jsontext.AllowInvalidUTF8(true))
		if json.MarshalEncode(encoder, message) == nil { // otherwise the client has left, which cancels the request
			http.NewResponseController(w).Flush()
		}
	}
	request, err := decodeRequest[pageRequest](w, r)
	if err == nil {
		err = s.clients.runExclusively(r.Context(), "page "+request.Client, func(ctx context.Context) error { return s.streamPage(ctx, request, send) })
	}
	if err != nil {
		send(pageMessage{Error: err.Error()})
	}
}

func (s *Server) streamPage(ctx context.Context, request pageRequest, send func(pageMessage)) error {
	snapshot, loadErr := s.source.getSnapshot()
	if loadErr != nil {
		send(pageMessage{Error: loadErr.Error()})
	}
	c, err := newComparison(ctx, snapshot, request)
	if err != nil {
		return err
	}
	send(pageMessage{Form: c.buildForm()})

	sendPage := func(page document.Page, newMessage func(html string) pageMessage) {
		var html strings.Builder
		if err := page.WriteHTMLFragment(&html); err != nil {
			send(pageMessage{Error: err.Error()})
			return
		}
		send(newMessage(html.String()))
	}
	startTime, isLarge := time.Now(), estimateCost(c.alternatives[c.currentIndex].scenario.Variants) > minStreamedCost
	results, err := c.simulateAlternatives(ctx, observers{
		onPartial: func(partials []*sim.Result) {
			if isLarge || time.Since(startTime) > minStreamDelay {
				chart, progress := c.buildPartialChart(partials)
				sendPage(document.Page{Blocks: []document.Block{chart}}, func(html string) pageMessage { return pageMessage{Chart: html, Progress: progress} })
			}
		},
		onFirstSeed: func(results []*run.Result) {
			sendPage(c.mergeResults(results).BuildLivePage(), func(html string) pageMessage { return pageMessage{Result: html} })
		},
	})
	if err == nil {
		sendPage(c.mergeResults(results).BuildLivePage(), func(html string) pageMessage { return pageMessage{Result: html, IsFinal: true} })
	}
	return err
}

// buildPartialChart draws runs in progress. It also returns the completed share of the slowest.
func (c *comparison) buildPartialChart(partials []*sim.Result) (chart document.Chart, progress float64) {
	runs := plots.Runs{Clock: c.alternatives[0].getVariant().HasStart}
	progress = 1
	for i, a := range c.alternatives {
		config := a.getVariant().Config
		config.Name = a.name
		partial := partials[i]
		if partial == nil { // an empty run keeps its colour in the legend
			partial = &sim.Result{}
			for _, service := range config.Services {
				partial.Services = append(partial.Services, sim.ServiceResult{Name: service.Name, Counts: []sim.TaskCount{{Running: service.Tasks}}})
			}
		}
		progress = min(progress, partial.Duration.Seconds()/config.Duration.Seconds())
		runs.Variants = append(runs.Variants, plots.Run{Config: &config, Result: partial})
	}
	return document.Chart{Figure: plots.BuildHighlightsFigure(runs)}, progress
}

// handleReport answers with the page's comparison as a redacted report.html.
func (s *Server) handleReport(w http.ResponseWriter, r *http.Request) {
	var html bytes.Buffer
	request, err := decodeRequest[pageRequest](w, r)
	if err == nil {
		err = s.clients.runExclusively(r.Context(), "report "+request.Client, func(ctx context.Context) error { return s.writeReport(ctx, request, &html) })
	}
	if err != nil {
		writeError(w, err)
		return
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.Header().Set("Content-Disposition", `attachment; filename="report.html"`)
	w.Write(html.Bytes())
}

func (s *Server) writeReport(ctx context.Context, request pageRequest, html *bytes.Buffer) error {
	snapshot, _ := s.source.getSnapshot() // like the page, it shows the last valid version
	c, err := newComparison(ctx, snapshot, request)
	if err != nil {
		return err
	}
	results, err := c.simulateAlternatives(ctx, observers{func([]*sim.Result) {}, func([]*run.Result) {}})
	if err != nil {
		return err
	}
	merged := c.mergeResults(results)
	loaded, settings := []*scenarios.Scenario{merged.Scenario}, []string(nil)
	for _, a := range c.alternatives {
		loaded, settings = append(loaded, a.scenario), slices.Concat(settings, a.settings)
	}
	return report.NewHTMLFile(merged.Page).Write(html, s.newRedactor(loaded, settings).RedactText)
}
