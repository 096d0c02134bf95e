package report

import (
	"fmt"
	"iter"

	"github.com/ecssim/ecssim/internal/document"
	"github.com/ecssim/ecssim/internal/evaluate"
	"github.com/ecssim/ecssim/internal/format"
	"github.com/ecssim/ecssim/internal/run"
	"github.com/ecssim/ecssim/plots"
	"github.com/ecssim/ecssim/scenarios"
	"github.com/ecssim/ecssim/sim"
)

// Run is the report of ecssim run.
type Run struct {
	*run.Result
	Command   string // the command line that reproduces it
	IsVerbose bool   // a terminal shows every finding, and not only one screen
}

// Page returns the verdict, followed by its evidence.
func (r Run) Page(outputFormat document.Format) document.Page {
	page := document.Page{Title: "ecssim run " + r.Scenario.Path}
	variants, command := r.Scenario.Variants, formatCommand(r.Command, r.Variants[0].Variant)
	found := listFindings(r.Variants)
	page.Add(r.buildSummary())
	switch outputFormat {
	case document.Terminal:
		page.Add(r.buildTerminalBlocks(found)...)
	case document.Markdown:
		page.Add(r.buildTotalsTable())
		page.Add(r.buildChangeList()...)
		page.Add(buildStressBlocks(r.listStressTrials(), false)...)
		page.Add(found.buildTruncatedBlocks()...)
		page.Add(document.Details{Summary: "By service", Blocks: []document.Block{r.buildResultsTable(), r.buildResultsNote()}})
		page.Add(document.Details{Summary: "Inputs", Blocks: buildInputSummary(variants)}, command)
	case document.HTML:
		page.Add(r.buildHTMLBlocks(found.buildCallouts())...)
		page.Add(command)
	}
	return page
}

// Files lists the files that run writes.
func (r Run) Files() []File {
	runs := buildPlotInput(r.Scenario.Path, r.listRuns())
	files := []File{NewHTMLFile(r.Page)}
	files = append(files, newImageFiles("overview", plots.BuildOverviewFigure(runs))...)
	files = append(files, newImageFiles("tasks", plots.BuildTasksFigure(runs))...)
	files = append(files, newImageFiles("pool_timeouts", plots.BuildPoolTimeoutsFigure(runs))...)
	return append(files, newTextFile("series.csv", r.writeSeries))
}

func (r Run) listRuns() []evaluate.Run {
	return mapSlice(r.Variants, func(variant *run.Variant) evaluate.Run { return variant.Run })
}

func buildPlotInput(path string, runs []evaluate.Run) plots.Runs {
	return plots.Runs{
		Variants: mapSlice(runs, func(run evaluate.Run) plots.Run { return plots.Run{Config: &run.Config, Result: run.Result} }),
		Title:    fmt.Sprintf("%s, seed %d", path, runs[0].Config.Seed),
		Clock:    runs[0].HasStart,
	}
}

func formatCommand(command string, variant *scenarios.Variant) document.Code {
	return document.Code(fmt.Sprintf("%s  # seed %d", format.SanitizeLine(command), variant.Config.Seed))
}

// iterateServices pairs each service's configuration with its result.
func iterateServices(variant *run.Variant) iter.Seq2[*sim.Service, *sim.ServiceResult] {
	return func(yield func(*sim.Service, *sim.ServiceResult) bool) {
		for i := range variant.Result.Services {
			if !yield(&variant.Config.Services[i], &variant.Result.Services[i]) {
				return
			}
		}
	}
}

// getUnit returns "job" if all the services are workers, else "request".
func getUnit(services ...sim.Service) string {
	for _, service := range services {
		if service.Kind == sim.Web {
			return "request"
		}
	}
	return "job"
}

func listRunNames(variants []*run.Variant) []string {
	return mapSlice(variants, func(variant *run.Variant) string { return variant.Name })
}
