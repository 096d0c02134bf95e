package awslimits

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/ecssim/ecssim/scenarios"
)

func loadVariant(t *testing.T, name string, overrides ...string) *scenarios.Variant {
	t.Helper()
	scenario, err := scenarios.Load("testdata/"+name+".toml", scenarios.Options{Set: overrides})
	if err != nil {
		t.Fatal(err)
	}
	return &scenario.Variants[0]
}

// assertViolations compares each violation's last key and accepted value, and checks that the accepted values remove all violations.
func assertViolations(t *testing.T, variant *scenarios.Variant, expected ...string) {
	t.Helper()
	var actual []string
	var repairs []scenarios.Setting
	for _, v := range FindViolations(variant) {
		actual = append(actual, v.Path[strings.LastIndex(v.Path, ".")+1:]+"="+strings.ReplaceAll(v.Accepted, `"`, ""))
		if v.Accepted != "" {
			repairs = append(repairs, scenarios.Setting{Path: v.Path, Value: v.Accepted})
		}
	}
	if !slices.Equal(actual, expected) {
		t.Fatalf("violations = %q, expected %q", actual, expected)
	}
	repaired, err := variant.With(repairs...)
	if err != nil {
		t.Fatal(err)
	}
	if remaining := FindViolations(&repaired); len(remaining) != len(actual)-len(repairs) {
		t.Errorf("violations after %v: %v", repairs, remaining)
	}
}

func TestEveryRejectedSettingIsReported(t *testing.T) {
	assertViolations(t, loadVariant(t, "rejected-by-aws"), "stop_timeout=2m", "health_check_interval=5s", "health_check_timeout=4s",
		"unhealthy_threshold=2", "slow_start=30s", "policies=[a]")
}

func TestLimitsAreInclusive(t *testing.T) {
	const app, lb = "service.app.", "service.app.load_balancer."
	var steps, policyNames, policies []string
	for i := range 26 {
		steps, policyNames = append(steps, fmt.Sprintf("{above=%d, change=1}", 50+i)), append(policyNames, fmt.Sprint("p", i))
		policies = append(policies, fmt.Sprintf(`policy.p%d={type="step", metric="cpu", steps=[{above=70, change=1}, {below=20, change=-1}]}`, i))
	}
	stepPolicy := func(count int) string {
		return `policy.a={type="step", metric="cpu", steps=[` + strings.Join(steps[:count], ",") + "]}"
	}
	for name, c := range map[string]struct{ overrides, expected []string }{
		"defaults":                   {nil, nil},
		"lower limits":               {[]string{lb + "health_check_interval=5s", lb + "health_check_timeout=2s", lb + "slow_start=30s", lb + "idle_timeout=1s"}, nil},
		"upper limits":               {[]string{lb + "health_check_interval=300s", lb + "health_check_timeout=120s", lb + "idle_timeout=4000s", app + "stop_timeout=120s"}, nil},
		"timeout equals interval":    {[]string{lb + "health_check_interval=10s", lb + "health_check_timeout=10s"}, []string{"health_check_timeout=9s"}},
		"assumed timeout":            {[]string{lb + "health_check_interval=5s"}, nil},
		"default interval":           {[]string{lb + "health_check_timeout=60s"}, []string{"health_check_timeout=29s"}},
		"short timeout":              {[]string{lb + "health_check_timeout=1s"}, []string{"health_check_timeout=2s"}},
		"healthy threshold":          {[]string{lb + "healthy_threshold=1"}, []string{"healthy_threshold=2"}},
		"short idle timeout":         {[]string{lb + "idle_timeout=500ms"}, []string{"idle_timeout=1s"}},
		"fractional cooldown":        {[]string{"policy.a.scale_in_cooldown=1500ms"}, []string{"scale_in_cooldown=2s"}},
		"stop timeout on EC2":        {[]string{app + "stop_timeout=10m", "cluster={instance_cpu=4096, instance_memory=16000, instances=5}"}, nil},
		"no room to deploy":          {[]string{app + "minimum_healthy_percent=100", app + "maximum_percent=100"}, []string{"maximum_percent=200"}},
		"different metrics":          {[]string{`policy.b={type="target_tracking", metric="memory", target=70}`, app + "policies=a,b"}, nil},
		"same metric, different lag": {[]string{`policy.b={type="target_tracking", metric="cpu", target=70, lag="2m"}`, app + "policies=a,b"}, []string{"policies=[a]"}},
		"20 steps":                   {[]string{stepPolicy(20)}, nil},
		"21 steps":                   {[]string{stepPolicy(21)}, []string{"steps="}},
		"50 alarms":                  {append(slices.Clone(policies), app+"policies="+strings.Join(policyNames[:25], ",")), nil},
		"52 alarms":                  {append(slices.Clone(policies), app+"policies="+strings.Join(policyNames, ",")), []string{"policies="}},
	} {
		t.Run(name, func(t *testing.T) { assertViolations(t, loadVariant(t, "accepted", c.overrides...), c.expected...) })
	}
}
