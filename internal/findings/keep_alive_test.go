package findings

import (
	"fmt"
	"slices"
	"testing"

	"github.com/ecssim/ecssim/scenarios"
)

// Puma's persistent_timeout is 20 s up to version 6 and 65 s from 7. An ALB's idle timeout is 60 s.
func TestKeepAliveTooShort(t *testing.T) {
	const text = `duration = "1h"
service.web = { tasks = 2, traffic.rate = 2, endpoint.page = { cpu = "30ms", db = "30ms" } }`
	for _, c := range []struct {
		overrides []string
		expected  string // the suggested settings; "" is no finding
	}{
		{nil, ""},
		{[]string{"puma_version=6"}, "[service.web.persistent_timeout=65s]"},
		{[]string{"puma_version=6", "persistent_timeout=60s"}, "[service.web.persistent_timeout=65s]"},
		{[]string{"puma_version=6", "persistent_timeout=61s"}, ""},
		{[]string{"puma_version=6", "load_balancer.keep_alive=false"}, ""},
		{[]string{"load_balancer.idle_timeout=115s"}, "[service.web.persistent_timeout=2m]"},
	} {
		scenario, err := scenarios.Parse("keep-alive", "", []byte(text), scenarios.Options{Set: c.overrides})
		if err != nil {
			t.Fatal(err)
		}
		found, actual := RunStaticChecks(&scenario.Variants[0]), ""
		if i := slices.IndexFunc(found, func(f Finding) bool { return f.Code == CodeKeepAliveTooShort }); i >= 0 {
			actual = fmt.Sprint(found[i].SuggestedSettings)
		}
		if actual != c.expected {
			t.Errorf("with %v: suggested %q, expected %q", c.overrides, actual, c.expected)
		}
	}
}
