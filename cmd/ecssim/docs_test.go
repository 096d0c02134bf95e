package main

import (
	"bytes"
	"cmp"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/ecssim/ecssim/scenarios"
)

var (
	codeBlock = regexp.MustCompile("(?ms)^```(sh|toml)\n(.*?)^```")
	localLink = regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]*))?\)`)
	root, _   = filepath.Abs("../..")
)

// TestDocs checks the links and scenarios of each page, and runs its ecssim commands in order.
func TestDocs(t *testing.T) {
	skipFileRendering(t)
	pages, _ := filepath.Glob(root + "/docs/*.md")
	for _, page := range append(pages, root+"/README.md", root+"/CHANGELOG.md") {
		t.Run(filepath.Base(page), func(t *testing.T) {
			text := readFile(t, page)
			for _, link := range localLink.FindAllStringSubmatch(text, -1) {
				target := filepath.Join(filepath.Dir(page), cmp.Or(link[1], filepath.Base(page)))
				if _, err := os.Stat(target); err != nil {
					t.Errorf("broken link: %v", err)
				} else if link[2] != "" && !slices.Contains(listAnchors(readFile(t, target)), link[2]) {
					t.Errorf("%s has no heading #%s", target, link[2])
				}
			}
			enterFixtureDirectory(t)
			if strings.Contains(text, "imported.toml") && !regexp.MustCompile(`(?m)^ecssim import .*-o imported.toml`).MatchString(text) {
				runCommandLine(t, "import aws -o imported.toml") // the page assumes an earlier import
			}
			for _, block := range codeBlock.FindAllStringSubmatch(text, -1) {
				if block[1] == "toml" {
					checkSnippet(t, block[2])
					continue
				}
				for line := range strings.Lines(strings.ReplaceAll(block[2], " && ", "\n")) {
					if command, ok := strings.CutPrefix(line, "ecssim "); ok {
						if strings.HasPrefix(command, "serve ") { // it runs until interrupted, so only its flags are checked
							command = strings.Replace(command, "serve", "serve --help", 1)
						}
						runCommandLine(t, shortenCommand(command))
					}
				}
			}
		})
	}
}

// listAnchors returns the fragment that GitHub gives each heading of a Markdown page.
func listAnchors(text string) (anchors []string) {
	for _, heading := range regexp.MustCompile(`(?m)^#+ (.*)`).FindAllStringSubmatch(text, -1) {
		anchor := regexp.MustCompile(`[^\w -]`).ReplaceAllString(strings.ToLower(heading[1]), "")
		anchors = append(anchors, strings.ReplaceAll(anchor, " ", "-"))
	}
	return anchors
}

// enterFixtureDirectory changes to a new directory with the input files that the pages assume.
func enterFixtureDirectory(t *testing.T) {
	t.Chdir(t.TempDir())
	if err := os.CopyFS("aws", os.DirFS(root+"/internal/importer/testdata/aws-cli")); err != nil {
		t.Fatal(err)
	}
	writeFile(t, "aws/metrics.json", readFile(t, root+"/internal/importer/testdata/get-metric-data.json"))
	writeFile(t, "requests.csv", "time,requests\n2026-03-02 11:00,9000\n2026-03-02 12:00,9000\n2026-03-02 13:00,9000\n")
	minimal, _ := scenarios.GetExample("minimal")
	for _, name := range []string{"before.toml", "service.toml"} {
		writeFile(t, name, string(minimal)+"[slo]\nerror_rate = 0.001\n")
	}
}

// shortenCommand adds flags that make a simulating command quick. The line's own flags follow, and so override them.
func shortenCommand(line string) string {
	name, arguments, _ := strings.Cut(line, " ")
	switch name {
	case "run", "capacity":
		return name + " --set duration=5m --runs 1 " + arguments
	case "compare", "tune":
		return name + " --set duration=5m " + arguments
	}
	return line
}

// checkSnippet loads a scenario, or a part of one. A complete one is saved as service.toml.
func checkSnippet(t *testing.T, snippet string) {
	name := "service.toml"
	if !regexp.MustCompile(`(?m)^\[service\.[\w-]+\]`).MatchString(snippet) {
		name = "snippet.toml"
		snippet += "[service.app]\nthreads = 5\n[policy.cpu]\ntype = 'target_tracking'\nmetric = 'cpu'\ntarget = 50\n"
	}
	writeFile(t, name, snippet)
	runCommandLine(t, "check "+name)
}

// runCommandLine runs what follows "ecssim" on a line, and returns what it prints.
func runCommandLine(t *testing.T, line string) string {
	t.Helper()
	line, _, _ = strings.Cut(line, " #")
	line, target, redirected := strings.Cut(line, " > ")
	var stdout, stderr bytes.Buffer
	status := execute(t.Context(), strings.Fields(line), &stdout, &stderr)
	if hasFindings := status == exitFailed && strings.HasPrefix(line, "check"); status != exitSuccess && !hasFindings {
		t.Errorf("ecssim %s: exit status %d\n%s", line, status, &stderr)
	}
	if redirected {
		writeFile(t, strings.TrimSpace(target), stdout.String())
	}
	return stdout.String()
}

func readFile(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func writeFile(t *testing.T, path, text string) {
	t.Helper()
	if err := os.WriteFile(path, []byte(text), 0o666); err != nil {
		t.Fatal(err)
	}
}
