package scenarios

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/ecssim/ecssim/internal/proptest"
	"github.com/ecssim/ecssim/sim"
)

func getParseErrors(text string, opt Options) Errors {
	_, err := Parse("s.toml", "testdata", []byte(text), opt)
	list, _ := errors.AsType[Errors](err)
	return list
}

func TestAllErrorsAreReportedWithLines(t *testing.T) {
	actual := getParseErrors(`duration = 300
[service.app]
treads = 5
min_tasks = -1
policies = ["cpu5"]
connection_hold = "qurey"
traffic.points = [
  ["0m", 1],
  ["5m", nan],
]
[service.app.endpoint.page]
steps = [
  { cpu = "5ms" },
  { call = "cahce" },
]
[dependency.cache]
latency = "1ms"
[policy.cpu50]
type = "step"
metric = "cpu"
target = 50
steps = [{ above = 70, change = 1 }]
[[event]]
type = "traffic_spike"
at = "5m"
factor = "lots"
[[event]]
type = "slow_database"
at = "6m"
factor = 2
[variant.big]
service.app.pol = 30
`, Options{})
	expected := []string{
		`s.toml:1: duration: must be a duration with a unit, such as "300ms", "300s" or "300m", not 300`,
		`s.toml:3: service.app.treads: unknown key; did you mean "threads"?`,
		`s.toml:4: service.app.min_tasks: must be a whole number from 0 to 5000, not -1`,
		`s.toml:5: service.app.policies.0: there is no policy "cpu5"; did you mean "cpu50"?`,
		`s.toml:6: service.app.connection_hold: cannot be "qurey"; did you mean "query"?`,
		`s.toml:9: service.app.traffic.points.1: must be a pair that ends with a rate from 0 to 1000000 a second, such as 100 or "6000/min", not ["5m", nan]`,
		`s.toml:14: service.app.endpoint.page.steps.1.call: there is no dependency "cahce"; did you mean "cache"?`,
		`s.toml:21: policy.cpu50.target: does not apply where type is "step", only to target_tracking or predictive; remove it or change type`,
		`s.toml:26: event.0.factor: must be a number from 0 to 1000000, which may be written like "3x", not "lots"`,
		`s.toml:32: service.app.pol: unknown key; did you mean "pool"?`,
	}
	assertEqual(t, actual.Error(), strings.Join(expected, "\n"))
}

func TestPolicyErrorDoesNotHideAnother(t *testing.T) {
	actual := getParseErrors(minimalScenario+strings.Replace(trackingPolicy, "target = 50", "target = 0\nscale_in_cooldown = 300", 1), Options{})
	if len(actual) != 2 || actual[0].Key != "policy.cpu50.target" || actual[1].Key != "policy.cpu50.scale_in_cooldown" {
		t.Error(actual)
	}
}

func TestOneInvalidInputGivesOneError(t *testing.T) {
	var variants strings.Builder
	for i := range maxVariants + 1 {
		fmt.Fprintf(&variants, "[variant.v%d]\n", i)
	}
	copies := func(n int, format string) (text string) {
		for i := range n {
			text += fmt.Sprintf(format, i)
		}
		return text
	}
	const idle = "[service.s%d]\ntraffic.rate = 0\nendpoint.page.cpu = '1ms'\n"
	const percentiles = "policy.p={type=step,metric=latency_p99,period=1h,evaluation_periods=24,steps=[{above=1,change=1}]}"
	wide := "[service.s%d]\ntraffic.rate = 0\n" + copies(maxEndpoints, "endpoint.e%d.cpu = '1ms'\n")
	for _, c := range []struct{ text, set, expected string }{
		{"duration = “1h”", "", "has curly quotes"},
		{minimalScenario + "memory = '2GB'", "", "a whole number of MiB"},
		{minimalScenario + copies(24, idle), "duration=31d", "limit of 750 days"},
		{minimalScenario + copies(24, "[variant.v%d]\n"), "duration=31d", "limit of 750 days"},
		{minimalScenario + copies(6, idle), "duration=2d slo.window=24h", "limit of 10000 minutes"},
		{minimalScenario + copies(7, idle+"max_tasks = 1\npolicies = ['p']\n"), "duration=2d " + percentiles, "limit of 10000 minutes"},
		{minimalScenario + copies(4, wide), "", "limit of 2000 endpoints"},
		{minimalScenario + copies(1, idle), "duration=1m service.s0.traffic.rate=1e6", "for all services"},
		{minimalScenario + copies(101, "endpoint.e%d.steps = [{ db = '1ms', times = 10000 }]\n"), "", "limit of 1000000 steps"},
		{"a = 1\rb = 2", "", "carriage return alone"},
		{minimalScenario, "price.region=us-gov-west-1", "give vcpu_hour and gb_hour"},
		{"", "", "is empty"},
		{"name = \"\x90\xbf\"", "", "save it as UTF-8"},
		{"a\x00", "", "this is binary data"},
		{"\nduration = 2h", "", "s.toml:2: not valid TOML at `duration = 2h`"},
		{minimalScenario + "pool = 1\npool = 2", "", "s.toml:6: not valid TOML"},
		{minimalScenario + "pool = 1\nPOOL = 2", "", "s.toml:6: service.app.pool: is given twice"},
		{minimalScenario + "rate = 5", "", "it belongs in [service.NAME.traffic]"},
		{minimalScenario + "seed = 5", "", "it belongs in the top of the file"},
		{strings.Replace(minimalScenario, "traffic", "trafic", 1), "", `did you mean "traffic"`},
		{strings.Replace(minimalScenario, "[service", "[services", 1), "", `did you mean "service"`},
		{strings.TrimPrefix(minimalScenario, `duration = "1h"`), "", "duration: is missing"},
		{minimalScenario + "traffic.points = [[0, 1]]", "", "cannot be given together with rate"},
		{minimalScenario + "traffic.unit = 'count'", "", "cannot be given together with rate"},
		{minimalScenario + "tasks = 30\n" + trackingPolicy, "", "s.toml:5: service.app.tasks: 30 is above max_tasks (20)"},
		{minimalScenario + strings.Replace(trackingPolicy, "max_tasks = 20", "", 1), "", "has no max_tasks"},
		{minimalScenario + strings.Replace(trackingPolicy, "target = 50", "target = 0", 1), "", "s.toml:10: policy.cpu50.target: must be a number above 0"},
		{minimalScenario + strings.Replace(trackingPolicy, "target = 50", "target = '50ms'", 1), "", "is not in a unit of cpu"},
		{minimalScenario + trackingPolicy + "[variant.v]\nservice.app.min_tasks = 30", "", `s.toml:12: service.app.min_tasks: in variant "v", min_tasks (30) is above`},
		{minimalScenario + "[variant.base]", "", "has the name of the base variant"},
		{minimalScenario + "kind = 'worker'\nload_balancer.idle_timeout = '5s'", "", `does not apply where kind is "worker"`},
		{minimalScenario + "[event]\ntype = 'deploy'", "", "in double brackets"},
		{minimalScenario + "[[event]]\ntype = 'traffic_spike'\nat = '1m'", "", "s.toml:5: event.0: has no factor"},
		{"start = 2027-01-04T11:00:00Z\n" + minimalScenario + "[[event]]\ntype = 'deploy'\nat = '10:45'", "", "is before the run starts"},
		{minimalScenario + "[slo]\nwindow = '90s'", "", "must be whole minutes"},
		{minimalScenario + "[tune]\n'service.app.treads' = [1]", "", `did you mean "threads"`},
		{minimalScenario + "[tune]\n'service.ap.threads' = [1]", "", `did you mean "app"`},
		{minimalScenario + "[tune]\n'service.app.threads' = { from = 1, to = 9, step = 0 }", "", "a step above 0"},
		{minimalScenario, "service.app.pool", "--set: service.app.pool: has no value"},
		{minimalScenario, "service.app.endpoint.pgae.db=1s", `did you mean "page"`},
		{minimalScenario + trackingPolicy, "policy.cpu5.target=60", `did you mean "cpu50"`},
		{minimalScenario, "event.3.factor=2", "there is no such item"},
		{minimalScenario, "service.app.traffic.file=missing.csv", "missing.csv"},
		{minimalScenario, "service.app.traffic.points=[[5m,1],[1m,2]]", "put the points in time order"},
		{minimalScenario, "service.app.traffic.rate=inf", "must be a rate"},

		{minimalScenario, "duration=32d", `from "1s" to "31d"`},
		{minimalScenario, "service.app.tasks=5001", "from 0 to 5000"},
		{minimalScenario + "workers = 100", "service.app.threads=100", "limit of 2048 threads a task"},
		{minimalScenario + "tasks = 5000", "service.app.threads=2000", "above the limit of 1000000"},
		{minimalScenario, "service.app.traffic.scale=1e5", "the traffic peaks at 1e+07"},
		{strings.Replace(minimalScenario, "1h", "31d", 1), "service.app.traffic.rate=2000", "about 5.4 billion requests"},
		{minimalScenario, "event=[{type=traffic_spike,at=1m,factor=1000},{type=traffic_spike,at=2m,factor=1000}]", "the traffic peaks at 1e+08"},
		{minimalScenario, "service.app.endpoint.page.steps=[{db=1ms,times=9000},{db=1ms,times=9000}]", "limit of 10000 a request"},
		{minimalScenario + variants.String(), "", "limit of 100 variants"},
		{strings.Repeat("#", maxFileSize+1), "", "the file is too large"},
		{"a = " + strings.Repeat("[", 1e6), "", "nested more than"},
		{strings.Repeat("a.", 1e4) + "a = 1", "", "nested more than"},
	} {
		actual := getParseErrors(c.text, Options{Set: strings.Fields(c.set)})
		if len(actual) != 1 || !strings.Contains(actual.Error(), c.expected) {
			t.Errorf("%.200s\n--set %s\ngot  %v\nexpected one message with %s", c.text, c.set, actual, c.expected)
		}
	}
	assertEqual(t, getParseErrors(minimalScenario+"[variant.step]", Options{Variants: []string{"setp"}}).Error(), `--variant: s.toml has no variant "setp"; did you mean "step"?`)
}

// For any input, Parse returns Errors or Configs that the engine accepts.
func FuzzParse(f *testing.F) {
	f.Add(readAllKeysScenario(f), "event.0.factor=2")
	f.Add(minimalScenario+trackingPolicy, "policy.cpu50={type=step,steps=[{above=1,change=1}]}")
	f.Add(minimalScenario+"[variant.v]\nunset = ['service.app.traffic']\nevent.0 = { type = 'deploy', at = 11:00 }", "service.app.endpoint=")
	f.Fuzz(func(t *testing.T, text, set string) {
		if outside := normalizeKey(text + set); strings.Contains(outside, "observed") || strings.Contains(outside, `\`) ||
			strings.Contains(outside, "..") || strings.Contains(outside, "~") || strings.Contains(outside, `"/`) || strings.Contains(outside, "'/") || strings.Contains(set, "/") {
			t.Skip("slow, or may name a file outside testdata")
		}
		if err := checkRejectedOrRunnable(text, strings.Fields(set)); err != nil {
			t.Fatal(err)
		}
	})
}

// The property of FuzzParse, for arbitrary values at valid paths, in a variant or a setting.
func TestAnyOverrideIsRejectedOrRunnable(t *testing.T) {
	var paths []string
	names := strings.NewReplacer("service.NAME", "service.app", "endpoint.NAME", "endpoint.report", "policy.NAME", "policy.steps", "NAME", "cache", ".N", ".0")
	walkTables(rootKeys, "", func(path string, table *key) {
		for _, k := range table.keys {
			if path := names.Replace(joinPath(path, k.name)); !strings.Contains(path, "observed") {
				paths = append(paths, path)
				if k.item != nil {
					paths = append(paths, path+".0", path+".3")
				}
			}
		}
	})
	values := []string{"", "", "0", "1", "2", "-1", "0.5", "5000", "nan", "true", `""`, `"0s"`, `"1m"`, `"1d"`, `"11:30"`, "[]", "{}", "[{}]", "[[]]", "[1]",
		`"cache"`, `"push"`, `"worker"`, `"scheduled"`, `"predictive"`, `"deploy"`, `"slow_dependency"`, `"50%"`, "2027-01-04", `{ cpu = "1ms" }`, `[["1m", 1]]`}
	base := readAllKeysScenario(t)
	proptest.Check(t, func(rt *rapid.T) {
		draw := func() string {
			return rapid.SampledFrom(paths).Draw(rt, "path") + "=" + rapid.SampledFrom(values).Draw(rt, "value")
		}
		text := base
		if line := draw(); rapid.Bool().Draw(rt, "in a variant") && !strings.HasSuffix(line, "=") {
			text += "[variant.v]\n" + line
		}
		set := []string{draw(), draw()}
		if err := checkRejectedOrRunnable(text, set[:rapid.IntRange(0, 2).Draw(rt, "settings")]); err != nil {
			rt.Fatal(err)
		}
	})
}

func checkRejectedOrRunnable(text string, set []string) error {
	s, err := Parse("s.toml", "testdata", []byte(text), Options{Set: set})
	if list, ok := errors.AsType[Errors](err); ok && len(list) > 0 {
		return nil
	} else if err != nil {
		return fmt.Errorf("a malformed error: %w", err)
	}
	cancelled, cancel := context.WithCancel(context.Background())
	cancel()
	for _, v := range s.Variants {
		v.Config.Duration = time.Second
		if _, err := sim.Run(cancelled, v.Config); !errors.Is(err, context.Canceled) {
			return fmt.Errorf("the engine refuses it: %w", err)
		}
	}
	return nil
}
