package ecssim_test

import (
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"
	"testing"
)

const modulePath = "github.com/ecssim/ecssim/"

// packageLayers lists the packages from the lowest layer up. A package may import
// only lower layers, and its own subdirectories, which belong to it.
var packageLayers = [][]string{
	{"internal/format", "internal/duration", "internal/inputfile", "internal/redact"},
	{"metrics", "internal/repository", "internal/output"},
	{"policy"},
	{"sim", "internal/series"},
	{"scenarios", "plots", "internal/parallel", "internal/aws"},
	{"internal/evaluate", "internal/awslimits", "internal/calibrate", "internal/document", "internal/rails", "internal/ecspresso"},
	{"internal/bottleneck", "internal/importer", "internal/exporter"},
	{"internal/findings"},
	{"internal/advice"},
	{"internal/run", "internal/check", "internal/compare", "internal/capacity", "internal/tune", "internal/backtest"},
	{"internal/report"},
	{"internal/server"},
	{"cmd/ecssim", "internal/validation", "internal/bench", "internal/proptest"},
}

// findLayer returns the listed package that contains directory, and its layer or -1.
func findLayer(directory string) (owner string, layer int) {
	for layer, packages := range packageLayers {
		for _, owner := range packages {
			if directory == owner || strings.HasPrefix(directory, owner+"/") {
				return owner, layer
			}
		}
	}
	return "", -1
}

// forEachSourceFile calls visit with the path and text of each Go file that is not a test.
func forEachSourceFile(t *testing.T, visit func(file string, text []byte)) {
	err := fs.WalkDir(os.DirFS("."), ".", func(file string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && slices.Contains([]string{"testdata", "node_modules", ".git"}, entry.Name()) {
			return fs.SkipDir
		}
		if err != nil || path.Ext(file) != ".go" || strings.HasSuffix(file, "_test.go") {
			return err
		}
		text, err := os.ReadFile(file)
		visit(file, text)
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
}

func TestPackagesImportOnlyLowerLayers(t *testing.T) {
	forEachSourceFile(t, func(file string, text []byte) {
		owner, layer := findLayer(path.Dir(file))
		parsed, err := parser.ParseFile(token.NewFileSet(), file, text, parser.ImportsOnly)
		if layer < 0 || err != nil {
			t.Fatalf("%s: layer %d, error %v; add its package to packageLayers", file, layer, err)
		}
		for _, spec := range parsed.Imports {
			importPath, _ := strconv.Unquote(spec.Path.Value)
			if imported, isLocal := strings.CutPrefix(importPath, modulePath); isLocal {
				if importedOwner, importedLayer := findLayer(imported); importedOwner != owner && importedLayer >= layer {
					t.Errorf("%s is in layer %d, and imports %s from layer %d", file, layer, imported, importedLayer)
				}
			}
		}
	})
}

func TestReportMakesNoDecision(t *testing.T) {
	forbiddenCalls := []string{"sim.Run(", "findings.Run", "findings.Compute", "evaluate.CheckRun(", "evaluate.Recommend(", "evaluate.Simulate", "evaluate.RunStress", "bottleneck.Analyze(", "bottleneck.Find"}
	forEachSourceFile(t, func(file string, text []byte) {
		for _, call := range forbiddenCalls {
			if path.Dir(file) == "internal/report" && strings.Contains(string(text), call) {
				t.Errorf("%s calls %s; move that decision to the command's package", file, call)
			}
		}
	})
}
