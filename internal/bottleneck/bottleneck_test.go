package bottleneck

import (
	"testing"

	"github.com/ecssim/ecssim/scenarios"
	"github.com/ecssim/ecssim/sim"
)

func loadVariant(t *testing.T, overrides ...string) *scenarios.Variant {
	t.Helper()
	scenario, err := scenarios.Load("../findings/testdata/healthy.toml", scenarios.Options{Set: overrides})
	if err != nil {
		t.Fatal(err)
	}
	return &scenario.Variants[0]
}

func runSimulation(t *testing.T, config sim.Config) *sim.Result {
	t.Helper()
	result, err := sim.Run(t.Context(), config)
	if err != nil {
		t.Fatal(err)
	}
	return &result
}

// In each case one resource is at or near saturation, and the others are well below it.
func TestFindIdentifiesTheSaturatedResource(t *testing.T) {
	const app = "service.app."
	slowQueries := app + `endpoint.page.steps=[{cpu="2ms"}, {db="400ms"}]`
	for _, c := range []struct {
		expected  Resource
		overrides []string
	}{
		{CPU, []string{app + "traffic.rate=85"}},
		{CPU, []string{app + "traffic.rate=20"}},
		{CPU, []string{app + "traffic.rate=85", app + "pool=3"}},
		{CPU, []string{app + "traffic.rate=85", app + "kind=worker"}},
		{Threads, []string{slowQueries, app + "traffic.rate=135"}},
		{Threads, []string{slowQueries, app + "traffic.rate=100"}},
		{Pool, []string{slowQueries, app + "pool=2", app + "traffic.rate=33"}},
		{Database, []string{"database.vcpus=0.5"}},
		{Database, []string{"database.vcpus=0.7", "slo.p99=300ms"}},
		{Connections, []string{"database.max_connections=6"}},
		{Memory, []string{app + "endpoint.search.memory=900"}},
		{Scaling, []string{app + "policies=cpu", app + `traffic.points=[["0m", 30], ["2m", 30], ["3m", 110]]`}},
		{Scaling, []string{app + "policies=cpu", app + `traffic.points=[["0m", 30], ["2m", 30], ["3m", 110]]`,
			"cluster={instance_cpu=4096, instance_memory=15000, min_instances=1, max_instances=4}"}},
	} {
		cfg := loadVariant(t, append([]string{"duration=10m", "slo.p99=2s", app + "policies=[]"}, c.overrides...)...).Config
		for _, stopEarly := range []bool{false, true} {
			cfg.Observe = func(partial *sim.Result) bool { return !stopEarly || partial.MeetsSLO() }
			if actual := FindFirstSaturated(&cfg, runSimulation(t, cfg)); actual.Resource != c.expected || actual.Service != "app" || actual.Reason == "" {
				t.Errorf("%v: actual %+v, expected %s", c.overrides, actual, c.expected)
			}
		}
	}
}

func TestFindSelectsTheFirstSaturatedService(t *testing.T) {
	v := loadVariant(t, "duration=10m", "slo.p99=2s",
		`service.mail={kind="worker", tasks=1, threads=2, traffic.rate=3, endpoint.send.io="1s"}`)
	if actual := FindFirstSaturated(&v.Config, runSimulation(t, v.Config)); actual.Service != "mail" || actual.Resource != Threads {
		t.Errorf("actual %+v", actual)
	}
}

func TestFindDistinguishesCausesOtherThanLoad(t *testing.T) {
	const cache, call = `dependency.cache={latency="1ms", timeout="2s"}`, `service.app.endpoint.page.steps=[{cpu="1ms"}, {call="cache"}]`
	for name, c := range map[string]struct {
		overrides       []string
		expectedNotLoad bool
	}{
		"hung client":   {[]string{cache, call, "service.app.threads=100", `event=[{type="client_hang", at="1m", dependency="cache", tasks=1}]`}, true},
		"slow endpoint": {[]string{`service.app.endpoint.page.steps=[{io="1s"}]`, "service.app.threads=100"}, true},
		"timeouts":      {[]string{"service.app.request_timeout=100ms", "slo.error_rate=0.001"}, true},
		"no task":       {[]string{"service.app.min_tasks=0", "service.app.tasks=0", "slo.error_rate=0.001"}, true},
		"overload":      {[]string{"service.app.traffic.rate=85"}, false},
	} {
		v := loadVariant(t, append([]string{"duration=10m", "slo.p99=1s", "service.app.policies=[]"}, c.overrides...)...)
		if actual := FindFirstSaturated(&v.Config, runSimulation(t, v.Config)); actual.IsLoadIndependent != c.expectedNotLoad {
			t.Errorf("%s: actual %+v", name, actual)
		}
	}
}

func TestDegradedMinutesHaveTheExpectedCause(t *testing.T) {
	const app, surge = "service.app.", `event=[{type="traffic_spike", at="2m", factor=4}]`
	for expected, overrides := range map[ShortageCause][]string{
		CauseNoScaleOutPolicy: {surge, app + "policies=[]"},
		CauseScaleOutDelay:    {surge},
		CauseMaxTasks:         {surge, app + "max_tasks=3"},
		CauseNoAlarmBreach:    {surge, "policy.cpu.target=100"},
		CauseNotTaskCount:     {"database.vcpus=0.5"},
		CauseTasksLost:        {`event=[{type="kill_tasks", at="2m", tasks=2}]`, app + "traffic.rate=42"},
	} {
		config := loadVariant(t, append(overrides, "duration=5m", app+"load_balancer.health_checks=false")...).Config
		degraded := Analyze(&config, runSimulation(t, config)).Services[0].FilterMinutes(func(m *Minute) bool { return m.IsDegraded })
		if len(degraded) == 0 {
			t.Errorf("%v: no minute is degraded", overrides)
		}
		for _, m := range degraded {
			if m.Cause != expected {
				t.Errorf("%v: Cause of minute %d = %d, expected %d", overrides, m.Index, m.Cause, expected)
			}
		}
	}
}
