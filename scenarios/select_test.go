package scenarios

import (
	"math"
	"testing"
	"time"
)

func TestSelectServicesKeepsExpectedRates(t *testing.T) {
	variant := mustParse(t, `
event = [{ at = "10m", type = "traffic_spike", factor = 2, duration = "5m" }, { at = "1m", type = "deploy", service = "web" }]
service.web = { traffic.points = [["0m", 10], ["30m", 40]], endpoint.page.cpu = "5ms" }
service.jobs = { kind = "worker", traffic = { rate = 1, enqueued_by = [{ service = "web", jobs_per_request = 2 }] }, endpoint.job.cpu = "5ms" }
`).Variants[0]
	for index, expectedEventCount := range []int{2, 0} {
		name := variant.Config.Services[index].Name
		selected, err := variant.SelectServices(t.Context(), []string{name})
		if err != nil {
			t.Fatal(err)
		}
		if config := &selected.Config; len(config.Services) != 1 || len(config.Events) != expectedEventCount || config.Duration != 30*time.Minute {
			t.Errorf("%s: %d services and %d events in %v", name, len(config.Services), len(config.Events), config.Duration)
		}
		for _, at := range []time.Duration{0, 12 * time.Minute, 25 * time.Minute} {
			if actual, expected := selected.Config.ComputeRate(0, at), variant.Config.ComputeRate(index, at); math.Abs(actual-expected) > 1e-6 {
				t.Errorf("%s: the rate at %v is %v, expected %v", name, at, actual, expected)
			}
		}
	}
}
