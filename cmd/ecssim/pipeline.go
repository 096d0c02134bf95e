package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/ecssim/ecssim/internal/document"
	"github.com/ecssim/ecssim/internal/output"
	"github.com/ecssim/ecssim/internal/parallel"
	"github.com/ecssim/ecssim/internal/redact"
	"github.com/ecssim/ecssim/internal/report"
)

// reporter converts a command's result to each output format.
type reporter interface {
	JSON() any
	Page(document.Format) document.Page
}

// fileReporter is the reporter of a command that writes files.
type fileReporter interface {
	reporter
	Files() []report.File
}

// reportFileNames lists the files of each command, so that a conflict is found before the computation.
var reportFileNames = map[string][]string{
	"run":      {"report.html", "overview.png", "overview.svg", "tasks.png", "tasks.svg", "pool_timeouts.png", "pool_timeouts.svg", "series.csv"},
	"compare":  {"report.html", "compare.png", "compare.svg", "tasks.png", "tasks.svg"},
	"capacity": {"report.html", "capacity.png", "capacity.svg", "latency_curve.png", "latency_curve.svg"},
	"tune":     {"report.html", "frontier.png", "frontier.svg"},
	"backtest": {"report.html", "backtest.png", "backtest.svg"},
}

// Test hooks. They let the tests of standard output skip drawing images, and
// print one computed result in several formats.
var (
	renderFile = func(file report.File, w io.Writer, redactor *redact.Redactor) error {
		return file.Write(w, redactor.RedactText)
	}
	onPrintReport = func(*pipeline, reporter) {}
)

// pipeline holds the flags and steps that the reporting commands share: load
// scenarios, compute a result, and write its report.
type pipeline struct {
	*scenarioFlags
	isJSON, isMarkdown bool
	outputPath         string // --out
	force              bool
	listsFirstFileOnly bool
	hasPartialResult   bool // an interrupted computation returns its result so far, whose files are still written
}

// newPipeline adds the scenario flags, --json and --markdown to cmd. If cmd is
// in reportFileNames, it also adds --seed, --out and --force.
func newPipeline(cmd *cobra.Command) *pipeline {
	p, flags := &pipeline{scenarioFlags: addScenarioFlags(cmd)}, cmd.Flags()
	flags.BoolVar(&p.isJSON, "json", false, "print one JSON document")
	flags.BoolVar(&p.isMarkdown, "markdown", false, "print a comment for a pull request")
	if reportFileNames[cmd.Name()] != nil {
		flags.Uint64Var(&p.seed, "seed", 0, "use the random seed `N` in place of the file's")
		flags.StringVar(&p.outputPath, "out", "", "write files to `DIR` (default out/ plus the file's stem; none with --json or --markdown)")
		flags.BoolVar(&p.force, "force", false, "replace files in DIR that ecssim did not write")
		cmd.MarkFlagDirname("out")
	}
	cmd.PreRunE = func(*cobra.Command, []string) error {
		if p.isJSON && p.isMarkdown {
			return newUsageError(cmd, errors.New("give --json or --markdown, not both"))
		}
		return nil
	}
	return p
}

// computeReport checks the output directory, calls compute under a progress bar,
// writes the files and prints the report. The report is printed even if the files
// cannot be written.
func (p *pipeline) computeReport[R fileReporter](progressLabel string, compute func(parallel.Progress) (R, error)) (result R, err error) {
	directory := p.getOutputDirectory()
	writesFiles := p.outputPath != "" || !p.isJSON && !p.isMarkdown
	if writesFiles {
		if err := directory.Prepare(reportFileNames[p.cmd.Name()]...); err != nil {
			return result, err
		}
	}
	if result, err = runWithProgress(p.cmd, progressLabel, compute); err != nil {
		return result, err
	}
	var fileList []document.Block
	if writesFiles {
		if fileList, err = p.writeFiles(directory, result.Files()); errors.Is(err, context.Canceled) {
			return result, err
		}
	}
	return result, errors.Join(err, p.printReport(result, fileList...))
}

// getOutputDirectory returns the directory of --out, or else out/STEM for run and out/STEM/COMMAND for the others.
func (p *pipeline) getOutputDirectory() output.Directory {
	path := p.outputPath
	if path == "" {
		name := filepath.Base(p.cmd.Flags().Arg(0))
		stem := strings.TrimSuffix(name, filepath.Ext(name))
		if strings.Trim(stem, ".") == "" { // the stem of "...toml" is the parent directory
			stem = "scenario"
		}
		if path = filepath.Join("out", stem); p.cmd.Name() != "run" {
			path = filepath.Join(path, p.cmd.Name())
		}
	}
	reportNames := slices.Concat(slices.Collect(maps.Values(reportFileNames))...)
	return output.Directory{Path: path, Inputs: p.inputPaths, Force: p.force, ReportNames: reportNames}
}

// writeFiles writes the report's files, redacted, and returns the blocks that list them.
func (p *pipeline) writeFiles(directory output.Directory, files []report.File) ([]document.Block, error) {
	ctx := p.cmd.Context()
	if ctx.Err() != nil && p.hasPartialResult {
		ctx = context.WithoutCancel(ctx)
	}
	redactor := p.newRedactor()
	var outputFiles []output.File
	for _, file := range files {
		outputFiles = append(outputFiles, output.File{Name: file.Name, Write: func(w io.Writer) error { return renderFile(file, w, redactor) }})
	}
	keptNames, err := directory.WriteReport(ctx, outputFiles)
	if err != nil {
		return nil, err
	}
	for _, name := range keptNames {
		printWarning(p.cmd, "%s is from an earlier report; it was kept because it is modified or is an input", filepath.Join(directory.Path, name))
	}
	for _, file := range files {
		if file.Warning != "" {
			printWarning(p.cmd, "%s: %s", file.Name, file.Warning)
		}
	}
	if p.listsFirstFileOnly {
		return []document.Block{document.Code(fmt.Sprintf("%s (and %d more files)", filepath.Join(directory.Path, files[0].Name), len(files)-1))}, nil
	}
	return []document.Block{document.Heading("Files"), report.FormatPaths(directory.Path, files)}, nil
}

// printReport prints result in the chosen format, with terminalFooter after it
// on a terminal. Only that format is not redacted: its commands must run as printed.
func (p *pipeline) printReport(result reporter, terminalFooter ...document.Block) error {
	onPrintReport(p, result)
	stdout := p.cmd.OutOrStdout()
	switch {
	case p.isJSON:
		var encoded bytes.Buffer
		if err := report.WriteJSON(&encoded, result.JSON()); err != nil {
			return err
		}
		_, err := stdout.Write(p.newRedactor().RedactJSON(encoded.Bytes()))
		return err
	case p.isMarkdown:
		return result.Page(document.Markdown).MapText(p.newRedactor().RedactText).WriteMarkdown(stdout)
	}
	page := result.Page(document.Terminal)
	page.Add(terminalFooter...)
	return page.WriteTerminal(stdout)
}
