package findings

import "testing"

func TestConnectionBudget(t *testing.T) {
	type totals struct {
		atMin, atMax, inDeploy, safe int
		exceeded                     bool
	}
	const app = "service.app."
	for name, c := range map[string]struct {
		overrides []string
		expected  totals
	}{
		"under the limit":                   {[]string{"database.max_connections=296"}, totals{60, 130, 230, 26, false}},
		"exactly at it":                     {[]string{"database.max_connections=230"}, totals{60, 130, 230, 20, false}},
		"one over":                          {[]string{"database.max_connections=229"}, totals{60, 130, 230, 19, true}},
		"no limit":                          {[]string{"database.max_connections="}, totals{60, 130, 230, -1, false}},
		"lower maximum_percent":             {[]string{app + "maximum_percent=150"}, totals{60, 130, 180, 23, false}},
		"a deploy only doubles":             {[]string{app + "maximum_percent=400"}, totals{60, 130, 230, 17, true}},
		"a large pool":                      {[]string{app + "pool=50"}, totals{60, 130, 230, 17, true}},
		"a small pool":                      {[]string{app + "pool=2", app + "workers=2"}, totals{54, 110, 190, 21, false}},
		"a pooler":                          {[]string{"database.pooler.pool_size=100"}, totals{30, 100, 200, -1, false}},
		"a pinning proxy":                   {[]string{`database.pooler={type="rds_proxy", pool_size=100}`}, totals{30, 100, 200, 10, true}},
		"a proxy on MySQL":                  {[]string{`database.pooler={type="rds_proxy", pool_size=100}`, "database.engine=mysql"}, totals{30, 100, 200, -1, false}},
		"extra connections":                 {[]string{app + "extra_connections_per_worker=5"}, totals{90, 230, 430, 8, true}},
		"a desired count above the maximum": {[]string{`event=[{type="set_desired_count", at="1m", tasks=30}]`}, totals{60, 180, 330, 17, true}},
		"a second service":                  {[]string{`service.mail={tasks=2, threads=10, traffic.rate=1, endpoint.send.db="1s"}`}, totals{80, 150, 270, 13, true}},
		"a scheduled maximum": {[]string{`policy.sale={type="scheduled", schedule="rate(1 day)", max_tasks=40}`, app + "policies=cpu,sale"},
			totals{60, 230, 430, 17, true}},
	} {
		b := ComputeConnectionBudget(&loadVariants(t, "connections", c.overrides...)[0].Config)
		if actual := (totals{b.AtMin, b.AtMax, b.InDeploy, b.Services[0].SafeTasks, b.isOverLimit(b.InDeploy) || b.isPoolerOverLimit()}); actual != c.expected {
			t.Errorf("%s: actual %+v, expected %+v", name, actual, c.expected)
		}
	}
}
