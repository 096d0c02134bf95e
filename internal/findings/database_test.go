package findings

import "testing"

func TestDatabaseAndMetricFindings(t *testing.T) {
	const (
		app   = "service.app."
		proxy = `database.pooler={type="rds_proxy", pool_size=20}`
	)
	for name, c := range map[string]struct {
		scenario  string
		overrides []string
		expected  expectation
	}{
		"pinned at the minimum": {"connections", []string{proxy, "duration=5m"}, newExpectation(Error, CodeProxyPinned, "RDS Proxy can pin only 20", "failed")},
		"pinned in a deploy": {"connections", []string{proxy, "database.pooler.pool_size=150", "event="},
			newExpectation(Warning, CodeProxyPinned, "A deploy at full size can open 200")},
		"no larger pool is possible": {"connections", []string{proxy, "database.max_connections=50", "duration=5m"}, newExpectation(Error, CodeProxyPinned, "PgBouncer in transaction mode")},
		"session mode":               {"connections", []string{"database.pooler={pinned=true, pool_size=20}", "duration=5m"}, newExpectation(Error, CodeProxyPinned, "session mode")},
		"no pooler on PostgreSQL":    {"connections", []string{"database.max_connections=80"}, newExpectation(Error, CodeConnectionsExceedMax, "PgBouncer in transaction mode")},
		"no pooler on MySQL":         {"connections", []string{"database.max_connections=80", "database.engine=trilogy"}, newExpectation(Error, CodeConnectionsExceedMax, "through RDS Proxy")},
		"long queries fill the pooler": {"healthy", []string{"database.pooler.pool_size=4", app + `endpoint.report={share=0.008, db="10s", cv=0}`, app + "load_balancer.health_checks=false"},
			newExpectation(Warning, CodePoolerSaturated, "4 database connections")},
		"queue_age on a web service": {"healthy", []string{"policy.cpu.metric=queue_age", "policy.cpu.target=0.1"}, newExpectation(Error, CodeMetricUnavailable, "metric=queue_time")},
		"queue_time on a worker":     {"healthy", []string{app + "kind=worker", "policy.cpu.metric=queue_time"}, newExpectation(Error, CodeMetricUnavailable, "metric=queue_age")},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			assertFindings(t, &loadVariants(t, c.scenario, c.overrides...)[0], c.expected)
		})
	}
}
