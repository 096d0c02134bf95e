package scenarios_test

import (
	"strings"
	"testing"

	"github.com/ecssim/ecssim/scenarios"
)

func TestTuneRanges(t *testing.T) {
	const scenario = `duration = "10m"
service.app = { traffic.rate = 5, endpoint.page.cpu = "5ms", max_tasks = 9, policies = ["p"] }
policy.p = { type = "target_tracking", metric = "cpu", target = 50 }
[tune]
`
	// The expected values, or part of the expected error.
	for line, expected := range map[string]string{
		`service.app.threads = { from = 2, to = 4 }`:                                      `2 3 4`,
		`service.app.idle_cpu = { from = "1%", to = "6%", step = "2%" }`:                  `1 3 5`,
		`slo.error_rate = { from = "0.1%", to = "0.3%", step = "0.1%" }`:                  `0.001 0.002 0.003`,
		`policy.p.scale_in_cooldown = { from = 0, to = "3m", step = "90s" }`:              `"0s" "90s" "3m"`,
		`service.app.endpoint.page.cpu = { from = "1ms", to = "2ms", step = "1ms" }`:      `"1ms" "2ms"`,
		`service.app.traffic.rate = { from = "60/min", to = "120/min", step = "60/min" }`: `1 2`,

		`service.app.threads = { from = 9, to = 5 }`:                        "test.toml:5: service.app.threads: in [tune], from is above to",
		`service.app.threads = { from = 1, step = 2 }`:                      "needs from, to and step",
		`service.app.threads = { from = 1, to = 1e18 }`:                     "more than the limit",
		`service.app.threads = { from = "few", to = 9 }`:                    "from must be a number",
		`policy.p.scale_in_cooldown = { from = "1m", to = "5m" }`:           "needs from, to and step",
		`policy.p.scale_in_cooldown = { from = "1m", to = "5m", step = 1 }`: "written alike",
	} {
		s, err := scenarios.Parse("test.toml", ".", []byte(scenario+line), scenarios.Options{})
		if err != nil {
			if !strings.Contains(err.Error(), expected) {
				t.Errorf("%s: actual %v, expected %s", line, err, expected)
			}
		} else if actual := strings.Join(s.Tune[0].Values, " "); actual != expected {
			t.Errorf("%s: actual %s, expected %s", line, actual, expected)
		}
	}
}
