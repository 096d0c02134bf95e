package scenarios

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ecssim/ecssim/sim"
)

func findAssumed(v Variant, path string) string {
	if i := slices.IndexFunc(v.Assumed, func(value Value) bool { return value.Path == path }); i >= 0 {
		return v.Assumed[i].Text
	}
	return ""
}

func TestVersionsSetDefaults(t *testing.T) {
	const shared, perWorker, request, query = sim.SharedQueue, sim.PerWorkerQueue, sim.HoldRequest, sim.HoldQuery
	for _, c := range []struct {
		overrides         string
		queueing          sim.Queueing
		persistentSeconds float64
		hold              sim.ConnectionHold
		pingsDatabase     bool
	}{
		{"", perWorker, 65, request, false},
		{"puma_version=7.0.4 rails_version=8.1", perWorker, 65, query, false},
		{"puma_version=v6.4.2 rails_version=7.1.5", shared, 20, request, true},
		{"puma_version=5 rails_version=6.1.7.10", shared, 20, request, true},
		{"rails_version=7", perWorker, 65, request, true},
		{"rails_version=7.2", perWorker, 65, query, false},
		{"rails_version=7.2.2.2", perWorker, 65, query, true},
		{"rails_version=7.2 puma_version=6", shared, 20, query, true},
		{"rails_version=8.1.0.rc1", perWorker, 65, query, false},
		{"queueing=shared", shared, 20, request, false},
		{"puma_version=8 queueing=shared", shared, 65, request, false},
		{"puma_version=6 queueing=per_worker persistent_timeout=75s rails_version=8.1 connection_hold=request", perWorker, 75, request, false},
	} {
		s := parseFirstService(t, minimalScenario, strings.Fields(c.overrides)...)
		assertEqual(t, []any{c.overrides, s.Queueing, s.PersistentTimeout.Seconds(), s.ConnectionHold, s.HandOverCounts.AtCheckout > 0},
			[]any{c.overrides, c.queueing, c.persistentSeconds, c.hold, c.pingsDatabase})
	}

	v := mustParse(t, minimalScenario).Variants[0]
	assertEqual(t, []string{findAssumed(v, "service.app.puma_version"), findAssumed(v, "service.app.rails_version")}, []string{`"8"`, `"8.1"`})
	assertEqual(t, v.Config.Services[0].LoadBalancer.KeepAlive, true)
	for _, version := range []string{"latest", "0", "7..2", "-7", "true"} {
		if errs := getParseErrors(minimalScenario, Options{Set: []string{"puma_version=" + version}}); len(errs) != 1 {
			t.Errorf("puma_version=%s: errors %v, expected one", version, errs)
		}
	}
}

func TestBootTimeFollowsCPU(t *testing.T) {
	const variants = `
[variant.smaller]
service.app.cpu = 256
[variant.larger]
service.app.cpu = 4096
[variant.measured]
service.app = { cpu = 256, boot_time = "33s" }
`
	base := minimalScenario + "cpu = 512\n"
	for _, c := range []struct {
		name, keys      string
		overrides       []string
		expectedSeconds []float64 // of the base and of each variant
	}{
		{"assumed", "", nil, []float64{20, 40, 10, 33}},
		{"given", `boot_time = "30s"`, nil, []float64{30, 60, 15, 33}},
		{"cpu set", `boot_time = "30s"`, []string{"cpu=1024"}, []float64{15, 15, 15, 8}},
		{"boot_time set", "", []string{"boot_time=30s"}, []float64{30, 60, 15, 60}},
		{"both set", "", []string{"cpu=256", "boot_time=30s"}, []float64{30, 30, 30, 30}},
	} {
		var actual []float64
		for _, v := range mustParse(t, base+c.keys+variants, c.overrides...).Variants {
			actual = append(actual, v.Config.Services[0].BootTime.Seconds())
		}
		assertEqual(t, []any{c.name, actual}, []any{c.name, c.expectedSeconds})
	}

	tuned, err := mustParse(t, base).Variants[0].With(Set(256, "service", "app", "cpu"))
	if s := tuned.Config.Services[0]; err != nil || s.BootTime != 40*time.Second || !s.BootTimeAssumed {
		t.Errorf("BootTime=%v, BootTimeAssumed=%v, error %v; expected an assumed 40s", s.BootTime, s.BootTimeAssumed, err)
	}
}
