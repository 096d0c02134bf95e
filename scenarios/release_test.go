package scenarios

import (
	"path"
	"testing"
	"time"

	"golang.org/x/tools/txtar"

	"github.com/ecssim/ecssim/sim"
)

func TestReleasedScenariosLoadAndRun(t *testing.T) {
	archive, err := txtar.ParseFile("testdata/release-0.1.0.txtar")
	if err != nil {
		t.Fatal(err)
	}
	fsys, err := txtar.FS(archive)
	if err != nil {
		t.Fatal(err)
	}
	for _, file := range archive.Files {
		if path.Ext(file.Name) != ".toml" {
			continue
		}
		scenario, err := LoadContext(t.Context(), file.Name, Options{FS: fsys})
		if err != nil {
			t.Errorf("%s does not load: %v", file.Name, err)
			continue
		}
		for _, variant := range scenario.Variants {
			config := variant.Config
			config.Duration = min(config.Duration, time.Minute)
			if result, err := sim.Run(t.Context(), config); err != nil || result.Duration != config.Duration {
				t.Errorf("%s: variant %s ran for %v, with error %v", file.Name, variant.Name, result.Duration, err)
			}
		}
	}
}
