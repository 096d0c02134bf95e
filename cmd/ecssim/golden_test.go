// These tests pin the text of full-size runs, which take over ten times as long under the race
// detector. The other tests of this package run the same commands on small scenarios.
//go:build !race

package main

import (
	"bytes"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/ecssim/ecssim/scenarios"
)

var update = flag.Bool("update", false, "rewrite the golden files, and the README's output and plot")

// TestGoldenOutput pins the wording and layout of each command's output. It
// does not validate the figures: the tests of each package do that.
func TestGoldenOutput(t *testing.T) {
	if runtime.GOARCH != "amd64" {
		t.Skip("the golden files hold amd64 figures; other architectures round differently")
	}
	enterFixtureDirectory(t)
	skipFileRendering(t)
	for _, example := range scenarios.ListExamples() {
		text, _ := scenarios.GetExample(example.Name)
		file := example.Name + ".toml"
		writeFile(t, file, string(text))
		compareGolden(t, "example-"+example.Name, "check "+file, "run "+file+" --runs 1 --markdown")
	}
	for _, command := range []string{
		"check peak.toml",
		"run cache-hang.toml",
		"compare slow-dependency.toml --runs 3",
		"capacity cache-hang.toml --runs 2",
		"tune tune.toml --set duration=40m --set traffic.scale=0.3 --set slo.p99=1s",
	} {
		compareGolden(t, strings.Fields(command)[0], command, command+" --markdown", command+" --json")
	}
	compareGolden(t, "import", "import aws", "import aws -o imported.toml")
	compareGolden(t, "backtest", "backtest imported.toml aws", "backtest imported.toml aws --json")
	compareGolden(t, "export", "export peak.toml --variant step --format terraform", "export peak.toml --variant step --format cloudformation")
}

// compareGolden runs the commands and compares their exit statuses and both
// output streams with testdata/golden/NAME.txt, which -update rewrites.
func compareGolden(t *testing.T, name string, commands ...string) {
	t.Helper()
	var transcript strings.Builder
	var stderr bytes.Buffer
	var status int
	var lastPipeline *pipeline
	var lastResult reporter
	original := onPrintReport
	defer func() { onPrintReport = original }()
	onPrintReport = func(p *pipeline, result reporter) { lastPipeline, lastResult = p, result }
	for _, command := range commands {
		var stdout bytes.Buffer
		// The first command in another format reuses its result, since a search takes seconds.
		if flag, _ := strings.CutPrefix(command, commands[0]+" "); lastResult != nil && (flag == "--json" || flag == "--markdown") {
			lastPipeline.isJSON, lastPipeline.isMarkdown = flag == "--json", flag == "--markdown"
			lastPipeline.cmd.SetOut(&stdout)
			if err := lastPipeline.printReport(lastResult); err != nil {
				t.Fatal(err)
			}
		} else {
			stderr.Reset()
			status = execute(t.Context(), strings.Fields(command), &stdout, &stderr)
		}
		fmt.Fprintf(&transcript, "$ ecssim %s\n%s%s[exit status %d]\n\n", command, &stdout, &stderr, status)
	}
	workingDirectory, _ := os.Getwd()
	actual := strings.ReplaceAll(transcript.String(), workingDirectory, "$PWD")
	path := filepath.Join(root, "cmd/ecssim/testdata/golden", name+".txt")
	if *update {
		writeFile(t, path, actual)
		return
	}
	expected, _ := os.ReadFile(path)
	if difference := cmp.Diff(string(expected), actual); difference != "" {
		t.Errorf("%s differs (-expected +actual); -update rewrites it:\n%s", path, difference)
	}
}

func TestREADMEShowsRealOutput(t *testing.T) {
	if runtime.GOARCH != "amd64" {
		t.Skip("the README's figures are amd64's; other processors round differently")
	}
	if !*update {
		skipFileRendering(t)
	}
	t.Chdir(root)
	out := t.TempDir()
	printed := runCommandLine(t, "run scenarios/peak.toml --out "+out)
	if lineCount := strings.Count(printed, "\n"); lineCount > 50 {
		t.Errorf("the output has %d lines, expected at most 50", lineCount)
	}
	before, rest, _ := strings.Cut(readFile(t, "README.md"), "```text\n")
	shown, after, _ := strings.Cut(rest, "```")
	// The README shows the output up to the end of the first finding.
	expected := regexp.MustCompile(`(?s)^.*?\n  Try: .*?\n\n`).FindString(printed)
	expected = strings.TrimSpace(expected) + "\n"
	if *update {
		writeFile(t, "README.md", before+"```text\n"+expected+"```"+after)
		writeFile(t, "docs/peak.png", readFile(t, out+"/overview.png"))
	} else if shown != expected {
		t.Errorf("the README is out of date: go test ./cmd/ecssim -run README -update\n%s", expected)
	}
}
