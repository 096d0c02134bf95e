package scenarios

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ecssim/ecssim/sim"
)

func parseWithService(text string) (*Scenario, error) {
	const service = "duration = \"5m\"\nservice.app = { traffic.rate = 1, endpoint.page.db = \"10ms\" }\n"
	return Parse("database.toml", "", []byte(service+text), Options{})
}

func TestDatabaseDefaults(t *testing.T) {
	newDatabase := func(poolerType sim.PoolerType, size int, isPinned bool) sim.Database {
		return sim.Database{CPUShare: 0.5, Pooler: &sim.Pooler{Type: poolerType, PoolSize: size, Pinned: isPinned, WaitTimeout: 2 * time.Minute}}
	}
	sizedProxy := newDatabase(sim.RDSProxy, 90, true)
	sizedProxy.MaxConnections, sizedProxy.OtherConnections = 100, 10
	for _, c := range []struct {
		table    string
		expected sim.Database
		assumed  string
	}{
		{`engine = "aurora-mysql", instance_class = "db.r6g.xlarge"`, sim.Database{MaxConnections: 2000, VCPUs: 4, CPUShare: 0.5}, "max_connections vcpus"},
		{`instance_class = "db.r6g.4xlarge", vcpus = 3`, sim.Database{MaxConnections: 5000, VCPUs: 3, CPUShare: 0.5}, "max_connections engine"},
		{`instance_class = "db.serverless", vcpus = 3, max_connections = 7`, sim.Database{MaxConnections: 7, VCPUs: 3, CPUShare: 0.5}, ""},
		{`pooler.pool_size = 5`, newDatabase(sim.PgBouncer, 5, false), "pooler.type pooler.wait_timeout"},
		{`engine = "PostgreSQL", pooler = { type = "RDS Proxy", pool_size = 5 }`, newDatabase(sim.RDSProxy, 5, true), "pooler.pinned"},
		{`engine = "mysql", pooler = { type = "rds_proxy", pool_size = 5 }`, newDatabase(sim.RDSProxy, 5, false), "pooler.pinned"},
		{`pooler = { type = "rds_proxy", pool_size = 5, pinned = false }`, newDatabase(sim.RDSProxy, 5, false), ""},
		{`max_connections = 100, other_connections = 10, pooler.type = "rds_proxy"`, sizedProxy, "engine pooler.pool_size"},
	} {
		s, err := parseWithService("database = { " + c.table + " }")
		if err != nil {
			t.Fatal(err)
		}
		assertEqual(t, s.Variants[0].Config.Database, c.expected)
		for name := range strings.FieldsSeq(c.assumed) {
			if !slices.ContainsFunc(s.Variants[0].Assumed, func(v Value) bool { return v.Path == "database."+name }) {
				t.Errorf("%s: database.%s is not listed as assumed", c.table, name)
			}
		}
	}
}

func TestDatabaseAndDesiredCountErrors(t *testing.T) {
	for text, expected := range map[string]string{
		`database.instance_class = "db.serverless"`:               "give vcpus",
		`database.instance_class = "large"`:                       "db.m6g.large",
		`database.engine = "oracle"`:                              "aurora-mysql",
		`database.pooler.type = "rds_proxy"`:                      "pool_size",
		`event = [{ type = "set_desired_count", at = "1m" }]`:     "the new desired count",
		`event = [{ type = "kill_tasks", at = "1m", tasks = 0 }]`: "at least 1",
	} {
		if _, err := parseWithService(text); err == nil || !strings.Contains(err.Error(), expected) || !strings.Contains(err.Error(), "database.toml:3") {
			t.Errorf("%s: error %v, expected line 3 and %q", text, err, expected)
		}
	}
}
