package scenarios

import (
	"strings"
	"sync"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/ecssim/ecssim/internal/proptest"
	"github.com/ecssim/ecssim/sim"
)

func TestSettingsAcceptShellSyntax(t *testing.T) {
	base := minimalScenario + trackingPolicy + "[[event]]\ntype = 'traffic_spike'\nat = '5m'\nfactor = 2\n"
	for _, c := range []struct{ set, path, expected string }{
		{"service.app.pool=30", "service.app.pool", "30"},
		{"Service.app.Pool = 30", "service.app.pool", "30"},
		{"duration=2h", "duration", `"2h"`},
		{"name=2027", "name", `"2027"`},
		{"start=2027-01-04T11:00:00+09:00", "start", "2027-01-04T11:00:00+09:00"},
		{"slo.error_rate=0.1%", "slo.error_rate", "0.001"},
		{"service.app.policies=cpu50", "service.app.policies", `["cpu50"]`},
		{"service.app.policies=[cpu50]", "service.app.policies", `["cpu50"]`},
		{"service.app.policies=[]", "service.app.policies", `[]`},
		{"service.app.traffic.rate=6000/min", "service.app.traffic.rate", "100"},
		{"service.app.traffic.points=[[0m,1],[00:30,120/min]]", "service.app.traffic.points", `[["0s", 1], ["00:30", 2]]`},
		{"service.app.traffic.file=testdata/requests.csv", "service.app.traffic.rate", ""},
		{`service.app.endpoint.page.steps=[{cpu=5ms},{db="1s",times=2}]`, "service.app.endpoint.page.steps", `[{ cpu = "5ms" }, { db = "1s", times = 2 }]`},
		{`service.app.endpoint.page.steps=[{cpu=5ms}]`, "service.app.endpoint.page.db", ""},
		{`service.app.endpoint."a.b=c".cpu=1ms`, `service.app.endpoint."a.b=c".cpu`, `"1ms"`},
		{`service.app.endpoint.一覧.cpu=1ms`, `service.app.endpoint."一覧".cpu`, `"1ms"`},
		{"event.0.factor=3", "event.0.factor", "3"},
		{"event[0].at=00:45", "event.0.at", `"00:45"`},
		{"event.0.type=deploy", "event.0.factor", ""},
		{"event.1={type=deploy,at=10m}", "event.1.type", `"deploy"`},
		{"event.0=", "event.0.at", ""},
		{"service.app.endpoint.page.db=", "service.app.endpoint.page.db", ""},
		{"policy.cpu50={type=step,steps=[{above=70,change=+30%}]}", "policy.cpu50.steps", `[{ above = 70, change = "+30%" }]`},
		{"policy.m={type=scheduled,schedule=cron(0 8 ? * MON-FRI *),min_tasks=3}", "policy.m.schedule", `"cron(0 8 ? * MON-FRI *)"`},
	} {
		if actual := mustParse(t, base, c.set).Variants[0].GetValueText(c.path); actual != c.expected {
			t.Errorf("--set %s: %s is %s, expected %s", c.set, c.path, actual, c.expected)
		}
	}
}

func TestSettingsOverrideOrderedVariants(t *testing.T) {
	text := minimalScenario + trackingPolicy + `
[variant.z]
service.app.pool = 2
"service.app.threads" = 9
[variant.a.policy.cpu50]
type = "step"
steps = [{ above = 70, change = 1 }]
`
	s := mustParse(t, text, "service.app.pool=4", "policy.cpu50.target=60", "policy.cpu50.steps.0.change=3")
	var actual []any
	for _, v := range s.Variants {
		actual = append(actual, v.Name, v.Config.Services[0].Pool, v.Config.Services[0].Threads, v.GetValueText("policy.cpu50.target"))
	}
	assertEqual(t, actual, []any{"base", 4, 5, "60", "z", 4, 9, "60", "a", 4, 5, ""})
	assertEqual(t, s.Variants[2].Config.Services[0].Policies[0].Step.Steps[0].Amount, 3)

	s, err := Parse("s.toml", "", []byte(text), Options{Variants: []string{"a"}, Seed: new(uint64(1 << 63))})
	assertEqual(t, err, nil)
	assertEqual(t, []any{len(s.Variants), s.Variants[0].Name, s.Variants[0].Config.Seed}, []any{1, "a", uint64(1 << 63)})
}

func TestWithDoesNotMutateReceiver(t *testing.T) {
	base := mustParse(t, minimalScenario+trackingPolicy).Variants[0]
	var wg sync.WaitGroup
	for threads := 1; threads <= 8; threads++ {
		wg.Go(func() {
			v, err := base.With(Set(threads, "service", "app", "threads"), Set(time.Minute, "policy", "cpu50", "scale_in_cooldown"))
			if err != nil || v.Config.Services[0].Pool != threads {
				t.Errorf("with %d threads: %v", threads, err)
			}
		})
	}
	wg.Wait()
	rebuilt, _ := base.With()
	assertEqual(t, rebuilt.Config, base.Config)
}

// Arbitrary names round-trip through a Document, a [variant] table and --set.
func TestNamesAreEscaped(t *testing.T) {
	names := rapid.OneOf(rapid.SampledFrom([]string{"</script><b>x", "決済", "a.b", `a"b\`, "it's", "0", "x=y", "${x}", "type"}),
		rapid.StringMatching(`[^\pC\pZ]\PC{0,8}`))
	proptest.Check(t, func(rt *rapid.T) {
		name, comment := names.Draw(rt, "name"), rapid.String().Draw(rt, "comment")
		pool := Set(3, "service", name, "pool")
		var d Document
		d.Comment(comment)
		d.Set(Path("service", name, "traffic", "rate"), 0.1+0.2, comment)
		d.Set(Path("service", name, "endpoint", name, "steps"), []InlineTable{{{"cpu", 1500 * time.Microsecond}}}, "")
		d.Set("duration", 90*time.Minute, "")
		d.Set("name", name+"!", "")
		d.Set("event.0.type", sim.Deploy, "")
		d.Set("event.0.service", name, "")
		d.Set("event.0.at", time.Minute, "")
		d.Variant(name, pool, Setting{"event.0.at", "2m"}, Setting{"slo", "{p99=1s}"})

		s := mustParse(t, d.String())
		service := s.Variants[1].Config.Services[0]
		assertEqual(t, []any{s.Variants[1].Name, service.Name, service.Endpoints[0].Name, service.Pool, service.Traffic.Points[0].Rate}, []any{name, name, name, 3, 0.3})
		assertEqual(t, s.Variants[1].Config.Events, []sim.Event{{Type: sim.Deploy, Service: name, At: 2 * time.Minute}})
		assertEqual(t, parseFirstService(t, d.String(), pool.String()).Pool, 3)
	})
}

func TestGivenValuesRoundTrip(t *testing.T) {
	v := mustParse(t, readAllKeysScenario(t)).Variants[0]
	var d Document
	for _, g := range v.Given {
		d.Set(g.Path, literal(g.Text), "")
	}
	assertEqual(t, mustParse(t, d.String()).Variants[0].Config, v.Config)
}

func TestFlags(t *testing.T) {
	assertEqual(t, FormatFlags(Set(30, "service", "app", "pool"), Set(time.Minute, "duration"), Set([]string{"a"}, "service", "it's", "policies")),
		`--set service.app.pool=30 --set duration=60s --set 'service."it'\''s".policies=["a"]'`)
	assertEqual(t, []any{Setting{"service.app.pool", "30"}.DecodeValue(), Setting{"duration", "2h"}.DecodeValue(), Setting{"service.app.policies", "a,b"}.DecodeValue()},
		[]any{int64(30), "2h", []any{"a", "b"}})
}

func TestDurationsRoundTrip(t *testing.T) {
	proptest.Check(t, func(rt *rapid.T) {
		d := time.Duration(rapid.IntRange(0, 2000).Draw(rt, "n")) * rapid.SampledFrom([]time.Duration{time.Microsecond, ms, time.Second, time.Minute, time.Hour}).Draw(rt, "unit")
		if actual, ok := parseDuration(strings.Trim(FormatValue(d), `"`)); !ok || actual != d {
			rt.Fatalf("%v is written %s and read as %v", d, FormatValue(d), actual)
		}
	})
}

func BenchmarkWith(b *testing.B) {
	v := mustParse(b, minimalScenario+trackingPolicy).Variants[0]
	for b.Loop() {
		if _, err := v.With(Setting{"service.app.threads", "8"}, Setting{"policy.cpu50.target", "60"}); err != nil {
			b.Fatal(err)
		}
	}
}
