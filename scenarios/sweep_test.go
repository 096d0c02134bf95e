package scenarios

import (
	"strings"
	"testing"
)

func TestShortPathsAndMultipliers(t *testing.T) {
	const text = minimalScenario + trackingPolicy + "[[event]]\ntype = 'traffic_spike'\nat = '5m'\nfactor = '2x'\n"
	for short, full := range map[string]string{
		"min_tasks=10": "service.app.min_tasks=10", "Traffic.scale=1.5X": "service.app.traffic.scale=1.5",
		"endpoint.page.db=": "service.app.endpoint.page.db=", "event.0.factor=3x": "event.0.factor=3",
	} {
		assertEqual(t, mustParse(t, text, short).Variants[0].Config, mustParse(t, text, full).Variants[0].Config)
	}
	v := mustParse(t, text, "slo.p95=1s").Variants[0]
	assertEqual(t, []bool{v.IsGiven("slo.p95"), v.IsGiven("service.app.slo")}, []bool{true, false})
}

func TestSweepAddsVariants(t *testing.T) {
	const text = minimalScenario + trackingPolicy + "[variant.big]\nservice.app.threads = 9\npolicy.extra = { type = 'target_tracking', metric = 'cpu', target = 1 }"
	for _, c := range []struct {
		opt            Options
		path, expected string
	}{
		{Options{Sweep: []string{"pool=4, 6,4"}, Set: []string{"pool=2"}}, "service.app.pool", "base:2 big:2 pool=4:4 pool=6:6"},
		{Options{Sweep: []string{"pool=4"}, Variants: []string{"big"}}, "service.app.threads", "big:9 big pool=4:9"},
		{Options{Sweep: []string{"pool=4,6"}, Variants: []string{"pool=6"}}, "service.app.pool", "pool=6:6"},
		{Options{Sweep: []string{"policy.extra.target=2"}}, "policy.extra.target", "base: big:1 big policy.extra.target=2:2"},
		{Options{Sweep: []string{"policies=[],[cpu50,extra]"}, Variants: []string{"big"}}, "service.app.policies",
			`big:["cpu50"] big policies=[]:[] big policies=[cpu50,extra]:["cpu50", "extra"]`},
	} {
		s, err := Parse("s.toml", "", []byte(text), c.opt)
		if err != nil {
			t.Fatal(err)
		}
		var actual []string
		for _, v := range s.Variants {
			actual = append(actual, v.Name+":"+v.GetValueText(c.path))
		}
		assertEqual(t, strings.Join(actual, " "), c.expected)
	}
}

func TestSweepAndShortPathErrors(t *testing.T) {
	for expected, opt := range map[string]Options{
		"--sweep: pool=4,,6: has an empty value":                          {Sweep: []string{"pool=4,,6"}},
		"--sweep: pool: has an empty value":                               {Sweep: []string{"pool"}},
		"--sweep: service.app.pool: must be a whole number":               {Sweep: []string{"pool=4,many"}},
		"--sweep: pool: 51 values exceed the limit of 50":                 {Sweep: []string{"pool=1" + strings.Repeat(",1", maxSweepValues)}},
		`--set: service.app.min_task: unknown key; did you mean "min_tas`: {Set: []string{"min_task=3"}},
		"--set: pool: is ambiguous":                                       {Set: []string{"service.other={traffic.rate=1,endpoint.e.cpu=1ms}", "pool=3"}},
	} {
		if errs := getParseErrors(minimalScenario, opt); len(errs) != 1 || !strings.HasPrefix(errs.Error(), expected) {
			t.Errorf("actual %v, expected %s", errs, expected)
		}
	}
}
