package proptest

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// Scenario is a small random scenario file that may use any feature. It has the
// variants base and changed, a web service named web, and a [tune] table.
type Scenario struct {
	header string
	tables []table
	random *rand.Rand
}

type table struct {
	name  string // with its brackets
	lines []string
}

// CheckScenarios runs property in a subtest for each of count random scenarios, and logs
// the file if it fails. RAPID_SEED selects other scenarios, and RAPID_CHECKS scales count by its ratio to 100.
func CheckScenarios(t *testing.T, count int, property func(*testing.T, *Scenario)) {
	seed, _ := strconv.ParseUint(flag.Lookup("rapid.seed").Value.String(), 10, 64)
	percent, _ := strconv.Atoi(flag.Lookup("rapid.checks").Value.String())
	for index := range count * percent / 100 {
		t.Run(strconv.Itoa(index), func(t *testing.T) {
			scenario := generateScenario(rand.New(rand.NewPCG(seed, uint64(index))))
			defer func() {
				if t.Failed() {
					t.Log("\n" + scenario.String())
				}
			}()
			property(t, scenario)
		})
	}
}

// String returns the scenario as TOML.
func (s *Scenario) String() string {
	lines := []string{s.header}
	for _, table := range s.tables {
		lines = append(append(lines, table.name), table.lines...)
	}
	return strings.Join(lines, "\n") + "\n"
}

// ShuffleTables returns the same scenario with its tables in another order, and its
// policies under names that sort differently.
func (s *Scenario) ShuffleTables() string {
	shuffled := Scenario{header: s.header, tables: slices.Clone(s.tables)}
	s.random.Shuffle(len(s.tables), func(i, j int) { shuffled.tables[i], shuffled.tables[j] = shuffled.tables[j], shuffled.tables[i] })
	return strings.NewReplacer(`["p1", "p2"]`, `["y", "z"]`, "p1", "z", "p2", "y", "p3", "x").Replace(shuffled.String())
}

func (s *Scenario) addTable(name string, lines ...string) {
	s.tables = append(s.tables, table{name, slices.DeleteFunc(lines, func(line string) bool { return line == "" })})
}

func (s *Scenario) drawOneOf(choices ...string) string { return choices[s.random.IntN(len(choices))] }

// drawOptional returns one of choices in a third of the draws, and otherwise "".
func (s *Scenario) drawOptional(choices ...string) string {
	return s.drawOneOf(s.drawOneOf(choices...), "", "")
}

// drawInt returns "key = value" for a value from minimum to maximum.
func (s *Scenario) drawInt(key string, minimum, maximum int) string {
	return fmt.Sprintf("%s = %d", key, minimum+s.random.IntN(maximum-minimum+1))
}

func generateScenario(random *rand.Rand) *Scenario {
	s := &Scenario{random: random}
	s.header = "start = 2027-01-04T11:00:00Z\nduration = '12m'\n" + s.drawInt("seed", 1, 1000)
	if limit := s.drawOneOf("", "p95 = '1s'", "p99 = '3s'", "error_rate = '1%'"); limit != "" {
		s.addTable("[slo]", limit, s.drawOptional("window = '2m'"))
	}
	s.addTable("[database]", s.drawOptional("max_connections = 25", "max_connections = 500"), s.drawOptional("vcpus = 1"),
		s.drawOptional("pooler.pool_size = 4", "pooler = { pool_size = 20, pinned = true, wait_timeout = '2s' }"))
	if s.drawOptional("cluster") != "" {
		s.addTable("[cluster]", "instance_cpu = 2048", "instance_memory = 8000", "min_instances = 2", s.drawInt("max_instances", 3, 8), "instance_price = 0.1")
	}
	s.addTable("[dependency.cache]", "latency = '2ms'", s.drawOptional("timeout = '50ms'"))
	s.addTable("[dependency.api]", "latency = '40ms'", s.drawOptional("timeout = '300ms'\nfail_on_timeout = true"))
	s.addPolicies()
	s.addWebService("web", s.drawOneOf(`[]`, `["p1"]`, `["p2"]`, `["p1", "p2"]`, `["p1", "p2"]`, `["p3"]`))
	if s.drawOptional("admin") != "" {
		s.addWebService("admin", `[]`)
	}
	if s.drawOneOf("", "jobs") != "" {
		s.addWorkerService()
	}
	for range random.IntN(3) {
		s.addTable("[[event]]", s.drawOneOf("at = '2m'", "at = '2m'", "at = '5m'"), s.drawOneOf(
			"type = 'deploy'", "type = 'kill_tasks'\nshare = 0.3", "type = 'traffic_spike'\nfactor = 2\nduration = '3m'",
			"type = 'slow_database'\nfactor = 3\nduration = '1m'", "type = 'slow_dependency'\ndependency = 'api'\nfactor = 4",
			"type = 'client_hang'\ndependency = 'cache'\ntasks = 1", "type = 'set_desired_count'\nservice = 'web'\ntasks = 1"))
	}
	s.addTable("[variant.changed]", s.drawOneOf("service.web.threads = 1", "service.web.threads = 12", "service.web.min_tasks = 4", "service.web.pool = 1"))
	s.addTable("[tune]", "service.web.workers = [1, 2]")
	return s
}

func (s *Scenario) addPolicies() {
	s.addTable("[policy.p1]", "type = 'target_tracking'", s.drawOneOf("metric = 'cpu'", "metric = 'busy_threads'"), s.drawInt("target", 20, 60), "lag = '1m'")
	s.addTable("[policy.p2]", "type = 'step'", "cooldown = '1m'", s.drawOneOf(
		"metric = 'cpu'\nsteps = [{ above = 40, change = 1 }, { below = 30, change = -1 }]",
		"metric = 'queue_time'\nsteps = [{ above = 0.05, change = '+50%' }]"))
	s.addTable("[policy.p3]", s.drawOneOf("type = 'scheduled'\nschedule = 'at(2027-01-04T11:03:00)'\nmin_tasks = 4", "type = 'predictive'\nforecast = [4]"))
	s.addTable("[policy.backlog]", "type = 'target_tracking'", "metric = 'backlog_per_task'", "target = 5")
}

func (s *Scenario) addWebService(name, policies string) {
	s.addTable("[service."+name+"]", "policies = "+policies, s.drawInt("min_tasks", 1, 3), s.drawInt("max_tasks", 4, 6),
		s.drawInt("workers", 1, 2), s.drawInt("threads", 2, 8), s.drawOptional("pool = 2"), s.drawOptional("cpu = 512"),
		s.drawOptional("puma_version = '6'"), s.drawOptional("rails_version = '7.1'", "rails_version = '8.1'"),
		s.drawOptional("request_timeout = '2s'", "retry.limit = 1", "memory_leak_per_hour = 9000", "extra_connections_per_worker = 1"),
		s.drawOptional("warmup_duration = '1m'\nwarmup_factor = 3", "boot_time = '40s'", "maximum_percent = 100"),
		s.drawOptional("load_balancer.algorithm = 'least_outstanding_requests'", "load_balancer.slow_start = '30s'", "load_balancer.keep_alive = false"),
		s.drawOptional("load_balancer.minimum_healthy_targets_percent = 50", "load_balancer.deregistration_delay = '20s'"),
		s.drawOneOf(s.drawInt("traffic.rate", 1, 8), fmt.Sprintf("traffic.points = [['0m', 2], ['4m', %d]]", 4+s.random.IntN(12))))
	s.addTable("[service."+name+".endpoint.list]", s.drawInt("share", 5, 20), s.drawOneOf("cpu = '40ms'", "cpu = '120ms'"), "db = '30ms'", s.drawOptional("queries = 3"))
	s.addTable("[service."+name+".endpoint.checkout]", s.drawInt("share", 1, 5), "steps = [{ cpu = '30ms' }, { call = 'cache' }, { db = '70ms' }, { call = 'api' }]")
	s.addTable("[service."+name+".endpoint.report]", "share = 0.3", s.drawOneOf("db = '300ms'", "db = '3s'", "io = '1s'"), s.drawOptional("cv = 0"))
}

func (s *Scenario) addWorkerService() {
	s.addTable("[service.jobs]", "kind = 'worker'", s.drawOneOf("tasks = 1", "policies = ['backlog']\nmin_tasks = 1\nmax_tasks = 3"),
		"queues = ['urgent', 'default']", s.drawOptional("scale_in_protection = true"),
		s.drawOneOf("traffic.rate = 2", "traffic.enqueued_by = [{ service = 'web', endpoint = 'checkout', jobs_per_request = 1.5 }]"))
	s.addTable("[service.jobs.endpoint.receipt]", "share = 9", "queue = 'urgent'", "cpu = '20ms'", "db = '20ms'", "io = '200ms'")
	s.addTable("[service.jobs.endpoint.export]", "share = 1", s.drawOneOf("io = '2s'", "io = '30s'"))
}
