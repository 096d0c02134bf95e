package findings

import (
	"slices"
	"testing"

	"github.com/ecssim/ecssim/internal/evaluate"
	"github.com/ecssim/ecssim/scenarios"
)

func TestSlowWarmupIsNamedOnlyWhereItActed(t *testing.T) {
	const text = `duration = "20m"
slo.p99 = "3s"
event = [{ type = "deploy", at = "8m" }]
service.web = { tasks = 2, warmup_duration = "2m", warmup_factor = 15, traffic.rate = 0.5, endpoint.list = { cpu = "300ms", db = "500ms", cv = 0.1 } }`
	for _, c := range []struct {
		overrides  []string
		isExpected bool
	}{
		{nil, true}, // the first requests take 15 x 0.3 + 0.5 = 5 s
		{[]string{"traffic.rate=3", "warmup_factor=5"}, true},  // a new task's utilization is 1.5 x 0.3 x 5 = 2.25
		{[]string{"warmup_factor=2"}, false},                   // 1.1 s meets the SLO
		{[]string{"slo.p99=500ms"}, false},                     // warm requests miss the SLO too
		{[]string{"traffic.rate=8", "warmup_factor=2"}, false}, // warm tasks are at 120% too
	} {
		scenario, err := scenarios.Parse("warmup", "", []byte(text), scenarios.Options{Set: c.overrides})
		if err != nil {
			t.Fatal(err)
		}
		run, err := evaluate.SimulateVariant(t.Context(), &scenario.Variants[0])
		if err != nil {
			t.Fatal(err)
		}
		found := RunAllChecks(run.Variant, run.Result)
		index := slices.IndexFunc(found, func(f Finding) bool { return f.Code == CodeSlowWarmup })
		if c.isExpected && index != 0 || !c.isExpected && index >= 0 {
			t.Errorf("with %v: %s is at index %d of %+v", c.overrides, CodeSlowWarmup, index, found)
		}
	}
}
