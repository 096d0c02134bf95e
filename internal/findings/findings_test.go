package findings

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/ecssim/ecssim/internal/bottleneck"
	"github.com/ecssim/ecssim/internal/evaluate"
	"github.com/ecssim/ecssim/scenarios"
	"github.com/ecssim/ecssim/sim"
)

func loadVariants(t testing.TB, name string, overrides ...string) []scenarios.Variant {
	t.Helper()
	s, err := scenarios.Load("testdata/"+name+".toml", scenarios.Options{Set: overrides})
	if err != nil {
		t.Fatal(err)
	}
	return s.Variants
}

func runSimulation(t testing.TB, v *scenarios.Variant) *sim.Result {
	t.Helper()
	r, err := sim.Run(t.Context(), evaluate.ApplyDefaultSLOs(v.Config))
	if err != nil {
		t.Fatal(err)
	}
	return &r
}

var malformedTextPattern = regexp.MustCompile(`NaN|Inf\b|%!|  |\.\.`)

func runAndValidate(t *testing.T, v *scenarios.Variant) []Finding {
	t.Helper()
	return validateFindings(t, v, runSimulation(t, v))
}

// validateFindings returns the findings of a run, and verifies their invariants, including independence of check order.
func validateFindings(t *testing.T, v *scenarios.Variant, result *sim.Result) []Finding {
	t.Helper()
	found := runChecks(checkTable, v, bottleneck.Analyze(&v.Config, result))
	// All shuffles share one analysis, so a check that modified it would fail here too.
	shuffled, analysis, random := slices.Clone(checkTable), bottleneck.Analyze(&v.Config, result), rand.New(rand.NewPCG(v.Config.Seed, 3))
	for range 3 {
		random.Shuffle(len(shuffled), func(i, j int) { shuffled[i], shuffled[j] = shuffled[j], shuffled[i] })
		if actual := runChecks(shuffled, v, analysis); !reflect.DeepEqual(actual, found) {
			t.Errorf("shuffling the checks changed the findings from:%s\nto:%s", formatFindings(found), formatFindings(actual))
		}
	}
	for i, f := range found {
		if malformedTextPattern.MatchString(f.Title+" "+f.FormatMessage()) || f.Title == "" || !strings.HasSuffix(f.FormatMessage(), ".") {
			t.Errorf("%s has malformed text: %s: %s", f.Code, f.Title, f.Message)
		}
		if f.CauseCode != "" && FindCauseIndex(found[:i], f) < 0 {
			t.Errorf("%s is part of %s, which is not an earlier root cause", f.Code, f.CauseCode)
		}
		if i > 0 && f.Severity.GetRank() < found[i-1].Severity.GetRank() {
			t.Errorf("%s (%s) comes after %s (%s)", f.Code, f.Severity, found[i-1].Code, found[i-1].Severity)
		}
	}
	for _, f := range RunStaticChecks(v) {
		if len(filterByCode(found, f.Code)) == 0 {
			t.Errorf("%s is reported by RunStaticChecks but not by RunAllChecks", f.Code)
		}
	}
	screenRemedies(v, found)
	return found
}

func filterByCode(found []Finding, code Code) []Finding {
	return slices.DeleteFunc(slices.Clone(found), func(f Finding) bool { return f.Code != code })
}

func formatFindings(found []Finding) string {
	var b strings.Builder
	for _, f := range found {
		b.WriteString("\n" + string(f.Severity) + " " + string(f.Code) + " (" + string(f.CauseCode) + "): " + f.Title + "\n    " + f.FormatMessage() + "\n    " + scenarios.FormatFlags(f.SuggestedSettings...))
	}
	return b.String()
}

// expectation is a required finding, with substrings that its text must contain.
type expectation struct {
	code       Code
	severity   Severity
	substrings []string
}

func newExpectation(severity Severity, code Code, substrings ...string) expectation {
	return expectation{code, severity, substrings}
}

// assertFindings verifies the expectations, and that a remedy of each expected finding removes it or lowers its impact.
func assertFindings(t *testing.T, v *scenarios.Variant, expectations ...expectation) {
	t.Helper()
	found := runAndValidate(t, v)
	t.Log(formatFindings(found))
	for _, w := range expectations {
		actual := filterByCode(found, w.code)
		if len(actual) == 0 || actual[0].Severity != w.severity {
			t.Errorf("expected %s %s", w.severity, w.code)
			continue
		}
		if f := actual[0]; f.Code != CodeScheduleNeverLowers && !slices.ContainsFunc(f.ListRemedies(), func(r Remedy) bool {
			repaired, err := v.With(r.SuggestedSettings...)
			if err != nil {
				t.Fatalf("the advice of %s does not load: %v", f.Code, err)
			}
			after := filterByCode(runAndValidate(t, &repaired), f.Code)
			return f.CountIn(after) < f.CountIn(found) || after[0].impactScore < f.impactScore
		}) {
			t.Errorf("no remedy of %s helps", f.Code)
		}
		for _, text := range w.substrings {
			if !strings.Contains(formatFindings(actual), text) {
				t.Errorf("%s does not contain %q", w.code, text)
			}
		}
	}
}

// The scenarios follow configurations that teams have published. The expected values are derived from the rules of AWS.
func TestMisconfigurationsAndRepairedVariants(t *testing.T) {
	for name, expectations := range map[string][]expectation{
		"one-process-two-vcpus": {newExpectation(Error, "target-unreachable", "cannot exceed 50%", "60%", "service.jobs.cpu=1024"), newExpectation(Error, "scaling-blind", "still growing")},
		"latency-steps": {newExpectation(Warning, "step-unreachable", "+300% needs p95 latency of 1001 s", "-50% needs p95 latency of -24.5 s"),
			newExpectation(Warning, "period-below-resolution", "once every 60 s"), newExpectation(Note, "small-steps", "10 actions", "from 6 to 36")},
		"resting-memory":           {newExpectation(Error, "memory-blocks-scale-in", "84%", "80%", "do not lower")},
		"wrong-side":               {newExpectation(Error, "step-unreachable", "85% and up", "only below 85%", "upper bound of 0"), newExpectation(Warning, "no-scale-in")},
		"television":               {newExpectation(Error, "scaling-late", "19:5", "3 min for the metric", "for the alarm", "30 s to start", "20 s to boot", "health check")},
		"rounds":                   {newExpectation(Warning, "metric-saturated", "at most 1.25", "From 10 tasks it went to 13, 17, 22, 28")},
		"schedule-veto":            {newExpectation(Error, "memory-blocks-scale-in", "policy memory", "66%", "below 63%", "blocked scale-in for")},
		"connections":              {newExpectation(Error, "connections-exceed-max", "130 at the maximum", "230 during a deploy", "limit of 200", "17 tasks")},
		"slow-dependency":          {newExpectation(Error, "scaling-blind", "of the threads were busy", "busy_threads"), newExpectation(Error, "health-check-spiral")},
		"boot":                     {newExpectation(Warning, "boot-cpu-scale-out", "went from 1 to", "5 min boot")},
		"queue-steps":              {newExpectation(Warning, "small-steps", "9 actions and at least 40 min", "jobs queued")},
		"at-maximum":               {newExpectation(Error, "max-tasks-reached", "maximum of 4 tasks", "max_tasks=")},
		"slow-boot":                {newExpectation(Error, "boot-exceeds-health-check", "boots for 2 min 30 s", "after 47 s", "health_check_grace_period=5m")},
		"missing-data":             {newExpectation(Warning, "alarm-without-data", "AWS refuses the action")},
		"unguarded-backlog":        {newExpectation(Error, "no-scale-from-zero", "FILL", "no_data_at_zero_tasks=false")},
		"one-job-from-zero":        {newExpectation(Warning, "backlog-below-threshold", "above 1")},
		"rejected-by-aws":          {newExpectation(Error, "rejected-by-aws", "stop_timeout", "health_check_interval", "health_check_timeout", "unhealthy_threshold", "slow_start", "a and b both track cpu")},
		"scale-in-interrupts-jobs": {newExpectation(Warning, "jobs-interrupted", "times by a scale-in of policy down", "scale_in_protection=true")},
		"batch-starves-urgent":     {newExpectation(Warning, "queue-starved", "Long batch jobs", "endpoint.urgent.queue=urgent")},
		"small-pool":               {newExpectation(Error, "pool-below-threads", "30 threads", "pool timeout"), newExpectation(Error, "pool-hogged", "10 s query of report")},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			variants := loadVariants(t, name)
			assertFindings(t, &variants[0], expectations...)
			repaired := runAndValidate(t, &variants[1])
			t.Log("repaired:", formatFindings(repaired))
			for _, w := range expectations {
				if remaining := filterByCode(repaired, w.code); len(remaining) > 0 && remaining[0].Severity != Note || len(remaining) > 0 && w.severity == Note {
					t.Errorf("the repaired variant still has %s", w.code)
				}
			}
		})
	}
}

func TestPeakExample(t *testing.T) {
	t.Parallel()
	s, err := scenarios.Load("../../scenarios/peak.toml", scenarios.Options{})
	if err != nil {
		t.Fatal(err)
	}
	for _, v := range s.Variants[:2] {
		found := runAndValidate(t, &v)
		if found[0].Code != "pool-below-threads" || found[1].Code != "pool-hogged" || len(filterByCode(found, "scaling-late")) == 0 {
			t.Errorf("%s expected pool-below-threads and pool-hogged first, and scaling-late:%s", v.Name, formatFindings(found))
		}
	}
}

func TestEffectsAreLinkedToTheRootCause(t *testing.T) {
	const app = "service.app."
	for name, c := range map[string]struct {
		file      string
		overrides []string
		cause     Code
		parts     []Code
	}{
		"unreachable target":      {"one-process-two-vcpus", nil, "target-unreachable", []Code{"scaling-blind"}},
		"unreachable step":        {"wrong-side", nil, "step-unreachable", []Code{"no-scale-in"}},
		"a slow dependency":       {"slow-dependency", nil, "scaling-blind", []Code{"health-check-spiral"}},
		"workers that do not fit": {"healthy", []string{app + "workers=8"}, "memory-exceeds-task", []Code{"out-of-memory"}},
		"a slow database":         {"healthy", []string{"database.vcpus=0.5"}, "database-saturated", []Code{"health-check-spiral"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			found := runAndValidate(t, &loadVariants(t, c.file, c.overrides...)[0])
			if found[0].Code != c.cause {
				t.Errorf("%s is not first:%s", c.cause, formatFindings(found))
			}
			for _, code := range c.parts {
				if part := filterByCode(found, code); len(part) == 0 || part[0].CauseCode != c.cause {
					t.Errorf("%s is not part of %s:%s", code, c.cause, formatFindings(found))
				}
			}
		})
	}
}

// CPU breaches its threshold immediately, so later dilution by replaced tasks must not produce scaling-blind.
func TestSurgeIsAttributedToScaleOutDelay(t *testing.T) {
	for seed := range 6 {
		v := &loadVariants(t, "healthy", fmt.Sprint("seed=", seed), `event=[{type="traffic_spike", at="5m", factor=3, duration="20m"}]`)[0]
		if found := runAndValidate(t, v); len(filterByCode(found, "scaling-late")) == 0 || len(filterByCode(found, "scaling-blind")) > 0 {
			t.Errorf("seed %d:%s", seed, formatFindings(found))
		}
	}
}

// At five times the traffic CPU saturates too, so a larger pool alone is insufficient.
func TestSurgeIsNotAttributedToPoolSize(t *testing.T) {
	v := &loadVariants(t, "healthy", "service.app.pool=1", `event=[{type="traffic_spike", at="5m", factor=5, duration="10m"}]`)[0]
	if late := filterByCode(runAndValidate(t, v), "scaling-late"); len(late) == 0 || late[0].CauseCode != "" {
		t.Errorf("actual%s", formatFindings(late))
	}
}

// 300 requests per second x 20 ms saturate 6 tasks, and max_connections allows 4.
func TestAdvisedMaxTasksCoversPeakDemand(t *testing.T) {
	text := "duration = '1h'\ndatabase.max_connections = 40\nservice.app = { min_tasks = 2, max_tasks = 10, tasks = 2, endpoint.page.cpu = '20ms', traffic.rate = 300 }"
	for rate, expected := range map[string]string{"300": "service.app.threads=2", "30": "service.app.max_tasks=4"} {
		if actual := RunStaticChecks(parseVariant(t, text, "service.app.traffic.rate="+rate))[0].SuggestedSettings[0].String(); actual != expected {
			t.Errorf("at %s a second: actual %s, expected %s", rate, actual, expected)
		}
	}
}

func TestMemoryPolicyKeepsIdleServiceAtMaxTasks(t *testing.T) {
	v := &loadVariants(t, "resting-memory", "service.app.policies=cpu_out,memory_out,memory_in")[0]
	assertFindings(t, v, newExpectation(Warning, "over-provisioned", "maximum of 20", "$"))
	if found := filterByCode(runAndValidate(t, v), "max-tasks-reached"); len(found) > 0 {
		t.Errorf("an idle service needs no higher maximum:%s", formatFindings(found))
	}
}

func TestEachMisconfigurationIsDetected(t *testing.T) {
	const app, fixed, steps = "service.app.", "service.app.policies=[]", "service.app.policies=steps"
	const surge = `event=[{type="traffic_spike", at="5m", factor=3.5, duration="5m"}]`
	for name, c := range map[string]struct {
		overrides []string
		expected  expectation
	}{
		"no such memory":                {[]string{app + "memory=1024"}, newExpectation(Error, "invalid-task-size", "2048 to 8192")},
		"no such cpu":                   {[]string{app + "cpu=1500"}, newExpectation(Error, "invalid-task-size", "cpu=2048")},
		"workers do not fit":            {[]string{app + "workers=8"}, newExpectation(Error, "memory-exceeds-task", "2,528 MiB")},
		"stuck deploy":                  {[]string{app + "maximum_percent=120", `event=[{type="deploy", at="5m"}]`}, newExpectation(Error, "deploy-stuck", "never finished")},
		"scale-in disabled":             {[]string{"policy.cpu.disable_scale_in=true"}, newExpectation(Warning, "no-scale-in")},
		"only adds":                     {[]string{steps, "policy.steps.steps=[{above=70, change=2}]"}, newExpectation(Warning, "no-scale-in")},
		"only a schedule":               {[]string{app + "policies=morning", "policy.morning.schedule=at(2027-01-04T00:05:00)"}, newExpectation(Warning, "no-scale-in", "from 3 to 5")},
		"exactly zero":                  {[]string{steps, "policy.steps.steps=[{above=70, change=2}, {below=0, change=-1}]"}, newExpectation(Error, "step-unreachable", "exactly zero")},
		"steps over the GVL":            {[]string{steps, app + "cpu=4096", app + "memory=8192"}, newExpectation(Error, "step-unreachable", "cannot exceed 50%")},
		"reversed step":                 {[]string{steps, "policy.steps.steps=[{above=70, change=-1}]"}, newExpectation(Error, "step-reversed")},
		"idle over target":              {[]string{app + "idle_cpu=20", "policy.cpu.target=15"}, newExpectation(Error, "metric-ignores-tasks")},
		"total requests":                {[]string{"policy.cpu.metric=request_count", "policy.cpu.target=1000"}, newExpectation(Warning, "metric-ignores-tasks")},
		"threads saturate first":        {[]string{app + "endpoint.page.steps=[{cpu=\"5ms\"}, {io=\"500ms\"}]"}, newExpectation(Note, "saturates-before-target")},
		"idle vCPUs":                    {[]string{fixed, app + "cpu=4096", app + "memory=8192"}, newExpectation(Warning, "idle-vcpus", "of its 4 vCPUs")},
		"overlapping thresholds":        {[]string{app + "policies=steps,shrink", "policy.steps.steps=[{above=50, change=1}]", `policy.shrink={type="step", metric="cpu", steps=[{below=60, change=-1}]}`}, newExpectation(Warning, "policies-conflict", "between 50% and 60%")},
		"plan lowers the count":         {[]string{app + "previous_tasks=8"}, newExpectation(Warning, "desired-count-lowered", "from 8 to 3", "ignore_changes")},
		"event lowers the count":        {[]string{`event=[{type="set_desired_count", at="5m", tasks=1}]`}, newExpectation(Error, "desired-count-lowered", "from 3 to 1")},
		"never lowered":                 {[]string{app + "policies=cpu,morning"}, newExpectation(Note, "schedule-never-lowers")},
		"schedule over max":             {[]string{app + "policies=cpu,morning", "policy.morning.min_tasks=12"}, newExpectation(Error, "schedule-above-max")},
		"pooler too large":              {[]string{"database.max_connections=50", "database.pooler.pool_size=80"}, newExpectation(Warning, "connections-exceed-max", "pooler")},
		"pooler too small":              {[]string{"database.pooler.pool_size=1"}, newExpectation(Error, "pooler-saturated")},
		"database":                      {[]string{"database.vcpus=0.5"}, newExpectation(Error, "database-saturated")},
		"fixed count":                   {[]string{fixed, surge}, newExpectation(Error, "under-provisioned")},
		"queue grows":                   {[]string{fixed, app + "kind=worker", app + "traffic.rate=90"}, newExpectation(Error, "queue-growing")},
		"CPU from zero tasks":           {[]string{app + "kind=worker", app + "min_tasks=0", app + "tasks=0"}, newExpectation(Error, "scaling-blind", "no task was serving", "backlog_per_task")},
		"fewer threads":                 {[]string{"database.max_connections=100", app + "min_tasks=4", app + "max_tasks=4"}, newExpectation(Warning, "connections-exceed-max", "threads=6")},
		"CPU has no data at zero tasks": {[]string{app + "min_tasks=0", app + "tasks=0"}, newExpectation(Error, "no-scale-from-zero", "min_tasks=1")},
		"at max_tasks":                  {[]string{app + "max_tasks=3", app + "traffic.rate=55"}, newExpectation(Warning, "max-tasks-reached")},
		"retries":                       {[]string{fixed, surge, app + "retry.limit=3", app + "load_balancer.idle_timeout=5s", app + "load_balancer.health_checks=false"}, newExpectation(Error, "retry-storm")},
		"leak":                          {[]string{app + "memory_leak_per_hour=4000"}, newExpectation(Error, "out-of-memory", "leak")},
		"endpoint memory":               {[]string{app + "endpoint.search.memory=900"}, newExpectation(Error, "out-of-memory", "search takes 900")},
		"hung client":                   {[]string{`event=[{type="client_hang", at="5m"}]`, app + "threads=40"}, newExpectation(Error, "sick-task", "up to 40")},
		"large write":                   {[]string{`event=[{type="cache_write", at="5m", bytes=1048559}]`, app + "threads=40"}, newExpectation(Error, "sick-task", "max_object_size=1000000")},
		"zone lost":                     {[]string{`event=[{type="kill_tasks", at="5m", tasks=2}]`, app + "traffic.rate=42"}, newExpectation(Error, "tasks-lost")},
		"Spot interruption":             {[]string{`event=[{type="kill_tasks", at="5m", share=1, spot=true}]`, app + "traffic.rate=42", "price={spot_share=1, spot_base=1}"}, newExpectation(Warning, "tasks-lost", "spot_base")},
		"cluster full":                  {[]string{"cluster.instance_cpu=2048", "cluster.instance_memory=8000", "cluster.max_instances=2", app + "traffic.points=[[\"0m\", 30], [\"10m\", 90]]"}, newExpectation(Warning, "tasks-unplaced", "maximum of 2")},
		"flapping":                      {[]string{steps, "duration=90m", app + "min_tasks=2", "policy.steps.steps=[{above=50, change=1}, {below=45, change=-1}]"}, newExpectation(Warning, "flapping")},
		"flapping twice":                {[]string{steps, "duration=30m", app + "min_tasks=2", "policy.steps.steps=[{above=50, change=1}, {below=45, change=-1}]"}, newExpectation(Warning, "flapping", "2 times")},
		"earlier schedule":              {[]string{app + "policies=cpu,morning", "policy.morning.min_tasks=10"}, newExpectation(Note, "over-provisioned", "policy.morning.min_tasks=")},
		"too many tasks":                {[]string{app + "min_tasks=10"}, newExpectation(Note, "over-provisioned", "$")},
		"veto near target":              {[]string{app + "policies=cpu,memory", "policy.memory={type=\"target_tracking\", metric=\"memory\", target=36}", app + "tasks=6", "duration=1h"}, newExpectation(Note, "scale-in-vetoed")},
		"slow endpoint":                 {[]string{app + "endpoint.search.steps=[{io=\"3s\"}]", app + "request_timeout=4s"}, newExpectation(Error, "requests-failed", "request_timeout")},
		"SLO needs lower utilization":   {[]string{app + "traffic.rate=44", "slo.p99=400ms"}, newExpectation(Warning, "slo-missed")},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			assertFindings(t, &loadVariants(t, "healthy", c.overrides...)[0], c.expected)
		})
	}
}

func TestCheckNeedsNoTraffic(t *testing.T) {
	text := "[database]\nmax_connections = 100\n[service.app]\nworkers = 2\nthreads = 30\npool = 5\nmax_tasks = 20\n"
	s, err := scenarios.Parse("bare.toml", ".", []byte(text), scenarios.Options{Incomplete: true})
	if err != nil {
		t.Fatal(err)
	}
	found := RunStaticChecks(&s.Variants[0])
	if len(found) != 2 || found[0].Code != "connections-exceed-max" || found[1].Code != "pool-below-threads" {
		t.Errorf("actual%s", formatFindings(found))
	}
}

func BenchmarkCheck(b *testing.B) {
	v := &loadVariants(b, "television")[0]
	for b.Loop() {
		RunStaticChecks(v)
	}
}

func BenchmarkRunWeek(b *testing.B) {
	v := &loadVariants(b, "television", "duration=7d", "service.app.traffic.rate=1")[0]
	r := runSimulation(b, v)
	for b.Loop() {
		RunAllChecks(v, r)
	}
}

func TestEveryCodeIsDocumented(t *testing.T) {
	document, err := os.ReadFile("../../docs/findings.md")
	if err != nil {
		t.Fatal(err)
	}
	staticSection, runSection, _ := strings.Cut(string(document), "## Checks of a run")
	for isStatic, section := range map[bool]string{true: staticSection, false: runSection} {
		var documented, registered []Code
		for _, match := range regexp.MustCompile("(?m)^\\| `([a-z]+(?:-[a-z]+)+|flapping)` \\|").FindAllStringSubmatch(section, -1) {
			documented = append(documented, Code(match[1]))
		}
		for _, c := range checkTable {
			if c.isStatic == isStatic {
				registered = append(registered, c.code)
			}
		}
		slices.Sort(documented)
		if slices.Sort(registered); !slices.Equal(documented, registered) {
			t.Errorf("isStatic=%t: docs/findings.md lists %v, expected %v", isStatic, documented, registered)
		}
	}
}

// A cycle would make the root cause depend on the finding at which linkCauses starts.
func TestLinksFormNoCycle(t *testing.T) {
	remaining := map[Code][]Code{}
	for _, c := range checkTable {
		remaining[c.code] = c.causes
	}
	// A spiral is either a cause or an effect of a shortage; see listShortageCauses.
	remaining[CodeHealthCheckSpiral] = capacityCauses
	for previousCount := 0; len(remaining) != previousCount; {
		previousCount = len(remaining)
		maps.DeleteFunc(remaining, func(_ Code, causes []Code) bool {
			return !slices.ContainsFunc(causes, func(cause Code) bool { _, exists := remaining[cause]; return exists })
		})
	}
	if len(remaining) > 0 {
		t.Errorf("codes on or downstream of a cycle: %v", slices.Sorted(maps.Keys(remaining)))
	}
}

// New tasks are running 39 s after a decision. An earlier scale-in cancels all of them.
func TestCompetingStepPoliciesReportCostInEitherOrder(t *testing.T) {
	race := func(scaleInAt int) []Finding {
		return runAndValidate(t, &loadVariants(t, "resting-memory", "policy.memory_out.high_alarm_second=0",
			fmt.Sprint("policy.cpu_in.high_alarm_second=", scaleInAt))[0])
	}
	// 14 tasks x 730 h x (0.25 x $0.04048 + 0.5 x $0.004445)
	if early := formatFindings(race(20)); !strings.Contains(early, "would cost $126 a month") {
		t.Errorf("the cost of reaching the maximum is missing:%s", early)
	}
	if late := formatFindings(race(50)); !strings.Contains(late, "idle service at its maximum") || strings.Contains(late, "undid") {
		t.Errorf("expected a scale-out to the maximum:%s", late)
	}
}

func TestSpiralThatPreventsScaleOutIsTheRootCause(t *testing.T) {
	v := &loadVariants(t, "stalled")[0]
	assertFindings(t, v, newExpectation(Error, "health-check-spiral", "Draining tasks held average CPU under", "deregistration_delay=30s"))
	for _, f := range runAndValidate(t, v) {
		if f.Severity == Error && f.Code != "health-check-spiral" && f.CauseCode != "health-check-spiral" {
			t.Errorf("%s has no cause", f.Code)
		}
	}
}

func TestSlowBootIsNotReportedAsOverload(t *testing.T) {
	if found := runAndValidate(t, &loadVariants(t, "slow-boot")[0]); len(filterByCode(found, CodeHealthCheckSpiral)) > 0 {
		t.Errorf("findings:%s", formatFindings(found))
	}
}

// Two checks 5 s apart that time out after 1 s end at 13 + 5 + 1 = 19 s, before the default boot_time of 20 s.
func TestAssumedBootTimeIsNotReported(t *testing.T) {
	const lb = "service.web.load_balancer."
	v := &loadVariants(t, "slow-boot", "service.web.boot_time=", lb+"health_check_interval=5s", lb+"health_check_timeout=1s")[0]
	if found := RunStaticChecks(v); len(filterByCode(found, CodeBootExceedsHealthCheck)) > 0 {
		t.Errorf("findings:%s", formatFindings(found))
	}
}

func TestRunThatMeetsItsSLOHasNoLoadError(t *testing.T) {
	for errorRate, expected := range map[string]bool{"0.1%": true, "99%": false} {
		v := &loadVariants(t, "healthy", "service.app.policies=[]", "service.app.pool=1", "service.app.traffic.rate=90", "duration=10m", "slo={error_rate="+errorRate+"}")[0]
		if found := runAndValidate(t, v); len(found) == 0 || HasError(found) != expected {
			t.Errorf("error_rate=%s: expected HasError=%t:%s", errorRate, expected, formatFindings(found))
		}
	}
}

// 10 tasks x 30 threads would open 300 connections, and the database allows 100.
func TestRemedyThatAddsAnErrorIsReplaced(t *testing.T) {
	text := "duration = '1h'\ndatabase.max_connections = 100\nservice.app = { tasks = 10, threads = 30, pool = 5, endpoint.page.db = '20ms', traffic.rate = 30 }"
	if f := RunAllChecks(parseVariant(t, text), nil)[0]; f.Code != CodePoolBelowThreads || scenarios.FormatFlags(f.SuggestedSettings...) != "--set service.app.threads=5" {
		t.Errorf("actual%s", formatFindings([]Finding{f}))
	}
}
