package scenarios

import (
	"fmt"
	"testing"
)

// A new task's first request takes 15 x 300 ms of CPU and 500 ms of query, which is the limit of 5 s. Once the old
// tasks have left, a minute later, each new one is at 0.25/s x 12 x 300 ms = 90% utilization, so requests queue beyond it.
// The variant fills its caches before it listens.
func TestWarmingBeforeListeningMeetsTheSLO(t *testing.T) {
	const text = `duration = "20m"
slo.p99 = "5s"
event = [{ type = "deploy", at = "10m" }]
[service.web]
tasks = 2
traffic.rate = 0.5
warmup_factor = 15
warmup_duration = "5m"
endpoint.list = { cpu = "300ms", db = "500ms", cv = 0.1 }
[variant.warm-before-listening]
service.web = { boot_time = "56s", warmup_factor = 1 }
`
	for seed := range 5 {
		variants := mustParse(t, fmt.Sprintf("seed = %d\n%s", seed, text)).Variants
		cold, warm := runVariant(t, variants[0]), runVariant(t, variants[1])
		assertEqual(t, []bool{cold.MeetsSLO(), warm.MeetsSLO()}, []bool{false, true})
	}
}
