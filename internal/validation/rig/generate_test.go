package main

import (
	"bytes"
	"flag"
	"os"
	"path/filepath"
	"testing"
)

var update = flag.Bool("update", false, "rewrite each recording's scenario.toml")

const recordings = "../../../testdata/puma"

// A recording's inputs must equal the rig's output, which prevents adjusting a scenario to
// fit the simulator. A recording without a case in cases.json is checked against its config.json.
func TestRecordedInputsAreGenerated(t *testing.T) {
	measured := must(filepath.Glob(filepath.Join(recordings, "*", "measured.json")))
	if len(measured) == 0 {
		t.Fatal("no recordings")
	}
	var file struct{ Cases map[string]any }
	readJSON("cases.json", &file)
	overheadsPath := filepath.Join(recordings, "overheads.json")
	for _, path := range measured {
		recorded := filepath.Dir(path)
		name := filepath.Base(recorded)
		t.Run(name, func(t *testing.T) {
			generated := map[string][]byte{"scenario.toml": renderScenario(recorded, overheadsPath)}
			if *update {
				exitOnError(os.WriteFile(filepath.Join(recorded, "scenario.toml"), generated["scenario.toml"], 0o644))
			}
			if file.Cases[name] != nil {
				directory := t.TempDir()
				exitOnError(os.WriteFile(filepath.Join(directory, "versions.txt"), must(os.ReadFile(filepath.Join(recorded, "versions.txt"))), 0o644))
				generateInputs("cases.json", overheadsPath, name, directory)
				for _, fileName := range []string{"config.json", "arrivals.csv"} {
					generated[fileName] = must(os.ReadFile(filepath.Join(directory, fileName)))
				}
			}
			for fileName, expected := range generated {
				if !bytes.Equal(must(os.ReadFile(filepath.Join(recorded, fileName))), expected) {
					t.Errorf("%s differs from what the rig writes", fileName)
				}
			}
		})
	}
}
