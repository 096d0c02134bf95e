package findings

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/ecssim/ecssim/internal/awslimits"
	"github.com/ecssim/ecssim/internal/bottleneck"
	"github.com/ecssim/ecssim/scenarios"
)

var caseCount = flag.Int("cases", 40, "random scenarios for each property")

func chooseRandom[T any](r *rand.Rand, from ...T) T { return from[r.IntN(len(from))] }

// generateScenario returns a scenario whose traffic starts at the given utilization of min_tasks, and peaks at up to 1.5 times that.
func generateScenario(r *rand.Rand, utilization float64) string {
	vcpus, threads, tasks := chooseRandom(r, 1, 2), chooseRandom(r, 3, 5, 8, 16), 2+r.IntN(4)
	cpu := chooseRandom(r, 30, 60, 120)
	db, io := cpu*chooseRandom(r, 0, 1, 2)/2, cpu*chooseRandom(r, 0, 1)/2
	rate := utilization * float64(tasks*vcpus) * 1000 / float64(cpu)
	kind, policies := chooseRandom(r, "web", "web", "worker"), []string{`"cpu"`, `"steps"`, `"cpu", "memory"`, `"cpu", "up", "down"`, ""}
	if kind == "web" {
		policies = append(policies, `"requests"`, `"cpu", "requests"`, `"latency", "cpu"`)
	} else {
		policies = append(policies, `"backlog"`)
	}
	return fmt.Sprintf(`duration = "45m"
seed = %d
database = { max_connections = 5000, vcpus = 64 }
dependency.cache = { latency = "1ms", timeout = "2s" }
[service.app]
kind = %q
cpu = %d
workers = %d
threads = %d
min_tasks = %d
max_tasks = %d
policies = [%s]
traffic.points = [["5m", %g], ["25m", %g], ["45m", %g]]
endpoint.main = { share = 50, cpu = "%dms", db = "%dms", io = "%dms", cv = %g }
endpoint.lookup.steps = [{ cpu = "5ms" }, { call = "cache", times = 5 }]
[policy]
cpu = { type = "target_tracking", metric = "cpu", target = %d }
memory = { type = "target_tracking", metric = "memory", target = 80 }
requests = { type = "target_tracking", metric = "requests_per_target", target = %d }
backlog = { type = "target_tracking", metric = "backlog_per_task", target = 100 }
latency = { type = "step", metric = "latency_p95", steps = [{ above = 3, change = 2 }] }
steps = { type = "step", metric = "cpu", steps = [{ above = 60, change = 1 }, { above = 80, change = "+50%%" }, { below = 20, change = -1 }] }
up = { type = "scheduled", schedule = "cron(10 0 * * ? *)", min_tasks = %d }
down = { type = "scheduled", schedule = "cron(30 0 * * ? *)", min_tasks = %d }
`, r.IntN(1000), kind, 1024*vcpus, vcpus, threads, tasks, 4*tasks, chooseRandom(r, policies...), rate, rate*chooseRandom(r, 1, 1.3, 1.5), rate,
		cpu, db, io, chooseRandom(r, 0, 0.5, 1), chooseRandom(r, 40, 50, 60), 30_000*vcpus/cpu, tasks+2, tasks)
}

func parseVariant(t *testing.T, text string, overrides ...string) *scenarios.Variant {
	t.Helper()
	s, err := scenarios.Parse("random.toml", ".", []byte(text), scenarios.Options{Set: overrides})
	if err != nil {
		t.Fatalf("%v\n%v\n%s", err, overrides, text)
	}
	return &s.Variants[0]
}

func TestHealthyScenariosGetOnlyNotes(t *testing.T) {
	t.Parallel()
	for seed := range uint64(*caseCount) {
		r := rand.New(rand.NewPCG(seed, 1))
		text := generateScenario(r, 0.05+0.35*r.Float64()) + chooseRandom(r, "", "[[event]]\ntype = \"deploy\"\nat = \"20m\"\n", "[slo]\np99 = \"5s\"\n")
		if found := runAndValidate(t, parseVariant(t, text)); len(found) > 0 && found[0].Severity != Note {
			t.Errorf("seed %d:%s\n%s", seed, formatFindings(found), text)
		}
	}
}

func TestFailuresAreReportedWithValidAdvice(t *testing.T) {
	t.Parallel()
	misconfigurations := []string{"service.app.pool=1", "service.app.retry.limit=2", "service.app.memory_leak_per_hour=9000", "service.app.request_timeout=1s",
		"service.app.min_tasks=0", "service.app.boot_time=4m", "service.app.gvl=false", "service.app.workers=1", "service.app.idle_cpu=45",
		"service.app.maximum_percent=100", "service.app.memory_per_worker=900", "service.app.scaling.suspend_scale_in=true",
		"service.app.scaling.suspend_scale_out=true", "database.vcpus=0.2", "database.max_connections=10", "database.pooler.pool_size=2",
		"cluster={instance_cpu=4096, instance_memory=16000, min_instances=1, max_instances=3}", "slo.p95=200ms", "duration=130s",
		"dependency.cache.fail_on_timeout=true", "policy.cpu.target=100", "policy.steps.steps=[{above=100, exact=9}, {below=0, exact=2}]"}
	events := []string{`type="traffic_spike", factor=4, duration="6m"`, `type="kill_tasks", share=1`, `type="deploy"`, `type="client_hang"`,
		`type="slow_database", factor=20`, `type="slow_dependency", factor=3000`}
	for seed := range uint64(*caseCount) {
		r := rand.New(rand.NewPCG(seed, 2))
		overrides := []string{"duration=20m", chooseRandom(r, misconfigurations...), chooseRandom(r, misconfigurations...), chooseRandom(r, misconfigurations...), `event=[{at="1m", ` + chooseRandom(r, events...) + "}]"}
		v := parseVariant(t, generateScenario(r, r.Float64()), overrides...)
		result := runSimulation(t, v)
		found := validateFindings(t, v, result)
		if s := result.Services[0]; s.ErrorRate() > 0.002 && s.Errors.Total() > 3 && (len(found) == 0 || found[0].Severity != Error) {
			t.Errorf("seed %d %s: %d requests failed, and no finding has severity error:%s", seed, strings.Join(overrides, " "), s.Errors.Total(), formatFindings(found))
		}
		if bottleneck.FindFirstSaturated(&v.Config, result).Reason == "" {
			t.Errorf("seed %d: Bottleneck.Reason is empty", seed)
		}
		for _, f := range found {
			if repaired, err := v.With(f.SuggestedSettings...); err != nil {
				t.Errorf("seed %d %s: the advice of %s does not load: %v", seed, strings.Join(overrides, " "), f.Code, err)
			} else if violations := awslimits.FindViolations(&repaired); len(violations) > 0 {
				t.Errorf("seed %d %s: AWS rejects the advice of %s: %v", seed, strings.Join(overrides, " "), f.Code, violations)
			}
		}
	}
}
