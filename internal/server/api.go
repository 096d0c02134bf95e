package server

import (
	"bytes"
	"context"
	"fmt"
	"net/http"

	"github.com/ecssim/ecssim/internal/report"
	"github.com/ecssim/ecssim/internal/run"
	"github.com/ecssim/ecssim/scenarios"
)

// runRequest is the body of POST /api/run.
type runRequest struct {
	Set      []string `json:"set"`
	Variants []string `json:"variants"`
	Runs     *int     `json:"runs"`
	Client   string   `json:"client"`
}

// handleRun answers with the document of ecssim run --json.
func (s *Server) handleRun(w http.ResponseWriter, r *http.Request) {
	var document []byte
	request, err := decodeRequest[runRequest](w, r)
	if err == nil {
		err = s.clients.runExclusively(r.Context(), "run "+request.Client, func(ctx context.Context) (err error) {
			document, err = s.computeRunDocument(ctx, request)
			return err
		})
	}
	if err != nil {
		writeError(w, err)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	w.Write(document)
}

func (s *Server) computeRunDocument(ctx context.Context, request runRequest) ([]byte, error) {
	var options run.Options
	if request.Runs != nil {
		if options.RunCount = *request.Runs; options.RunCount < 1 || options.RunCount > maxRunCount {
			return nil, fmt.Errorf("runs must be from 1 to %d, got %d", maxRunCount, options.RunCount)
		}
	}
	snapshot, err := s.source.getSnapshot()
	if err != nil {
		return nil, err
	}
	scenario, err := snapshot.scenario.WithOptions(ctx, scenarios.Options{Set: request.Set, Variants: request.Variants})
	if err != nil {
		return nil, err
	}
	if err := checkCost(scenario.Variants, snapshot.scenario.Variants, max(1, options.RunCount)); err != nil {
		return nil, err
	}
	result, err := run.Simulate(ctx, scenario, options)
	if err != nil {
		return nil, err
	}
	var encoded bytes.Buffer
	if err := report.WriteJSON(&encoded, report.Run{Result: result}.JSON()); err != nil {
		return nil, err
	}
	return s.newRedactor([]*scenarios.Scenario{scenario}, request.Set).RedactJSON(encoded.Bytes()), nil
}
