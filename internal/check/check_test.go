package check

import (
	"testing"

	"github.com/ecssim/ecssim/scenarios"
)

func TestSharedErrorCountsOnce(t *testing.T) {
	// 2 tasks x 2 workers x 5 connections exceed a limit of 9, but not of 500.
	const text = `duration = "1m"
database.max_connections = 9
service.app = { tasks = 2, workers = 2, threads = 5, traffic.rate = 1, endpoint.page.db = "5ms" }
variant.larger.service.app.tasks = 3
variant.fixed.database.max_connections = 500`
	scenario, err := scenarios.Parse("test.toml", "", []byte(text), scenarios.Options{})
	if err != nil {
		t.Fatal(err)
	}
	result := Analyze(scenario)
	if result.ErrorCount != 1 {
		t.Errorf("ErrorCount is %d, expected 1", result.ErrorCount)
	}
	for _, variant := range result.Variants {
		if expected := variant.Name != "fixed"; variant.HasError != expected {
			t.Errorf("%s: HasError is %v, expected %v", variant.Name, variant.HasError, expected)
		}
	}
}
