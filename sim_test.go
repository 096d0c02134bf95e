// These tests run the example scenarios, and check the behaviour that each one demonstrates.
package ecssim_test

import (
	"math"
	"slices"
	"testing"
	"time"

	"github.com/ecssim/ecssim/policy"
	"github.com/ecssim/ecssim/scenarios"
	"github.com/ecssim/ecssim/sim"
)

// variantResult is one variant's result, with its first service embedded.
type variantResult struct {
	*sim.ServiceResult
	result sim.Result
}

// runExample runs every variant of a scenario, with the given --set values.
func runExample(t *testing.T, name string, set ...string) map[string]variantResult {
	t.Helper()
	s, err := scenarios.Load("scenarios/"+name+".toml", scenarios.Options{Set: set})
	if err != nil {
		t.Fatal(err)
	}
	outcomes := map[string]variantResult{}
	for _, variant := range s.Variants {
		r, err := sim.Run(t.Context(), variant.Config)
		if err != nil {
			t.Fatal(err)
		}
		outcomes[variant.Name] = variantResult{&r.Services[0], r}
	}
	return outcomes
}

// sumOutcomes sums the outcomes of the minutes in [from, to).
func (o variantResult) sumOutcomes(from, to int) (sum sim.Outcomes) {
	for _, m := range o.Minutes[from:to] {
		sum.Add(m.Outcomes)
	}
	return sum
}

func (o variantResult) listIncidents(incidentType sim.IncidentType) []sim.Incident {
	return slices.DeleteFunc(slices.Clone(o.result.Incidents), func(i sim.Incident) bool { return i.Type != incidentType })
}

// findTimeServing returns when the service first had n tasks serving.
func (o variantResult) findTimeServing(n int) time.Duration {
	for _, c := range o.Counts {
		if c.Serving >= n {
			return c.At
		}
	}
	return math.MaxInt64
}

func (o variantResult) listScaleIns() []policy.Decision {
	return slices.DeleteFunc(slices.Clone(o.Activities), func(d policy.Decision) bool { return d.To > d.From })
}

func assertTrue(t *testing.T, condition bool, expectation string, values ...any) {
	t.Helper()
	if !condition {
		t.Errorf("expected: %s\nactual: %+v", expectation, values)
	}
}

func isWithin(actual, expected, tolerance float64) bool {
	return math.Abs(actual-expected) <= tolerance*expected
}

// In each example, the faulty variant fails the SLO and the corrected ones meet it.
func TestOnlyCorrectedVariantsMeetTheSLO(t *testing.T) {
	t.Parallel()
	for name, passingVariants := range map[string][]string{
		"cache-hang":      {"smaller-chunks"},
		"ec2":             {"spare-room"},
		"health-checks":   {"long-timeout"},
		"load-balancer":   {"least-outstanding"},
		"memory":          {"leak-fixed", "more-memory"},
		"observed":        {"min-8"},
		"predictive":      {"predictive"},
		"retry-storm":     {"no-retries", "shed-load"},
		"slow-dependency": {"busy-threads"},
		"workers":         {"backlog-per-task"},
	} {
		for variant, o := range runExample(t, name) {
			assertTrue(t, o.result.MeetsSLO() == slices.Contains(passingVariants, variant), "only the corrected variants of "+name+" meet its SLO", variant, o.SLO)
		}
	}
}

func TestPeakTimesOutUntilThePoolMatchesTheThreads(t *testing.T) {
	t.Parallel()
	variants := runExample(t, "peak")
	for _, name := range []string{"target-tracking", "step"} {
		small, matched := variants[name], variants[name+"-pool30"]
		assertTrue(t, small.Errors[sim.PoolTimeout] > 100 && !small.result.MeetsSLO(), name+" times out", small.Errors)
		assertTrue(t, matched.Errors[sim.PoolTimeout] == 0, name+" with pool = threads does not", matched.Errors)
		assertTrue(t, small.Requests == matched.Requests, "both get the same requests")
		assertTrue(t, isWithin(small.Memory.Min, 40, 0.02) && small.Memory.Max > 50 && small.Memory.Max < 60,
			"memory rests near 40% and rises towards 60%", small.Memory)
	}
	// The traffic falls from 65m. Target tracking waits for 15 low datapoints, and then 5 minutes between
	// scale-ins; the steps wait for 1 datapoint, and then 2 minutes. Timeouts would add noise to both.
	tracking, steps := variants["target-tracking-pool30"].listScaleIns(), variants["step-pool30"].listScaleIns()
	lastTracking, lastStep := tracking[len(tracking)-1], steps[len(steps)-1]
	assertTrue(t, lastTracking.To == 3 && lastStep.To == 3 && lastTracking.At >= (65+15)*60 && lastStep.At < lastTracking.At,
		"both return to the minimum, the steps first", lastTracking, lastStep)
}

func TestWorkersScaleFromZeroAndBack(t *testing.T) {
	t.Parallel()
	variants := runExample(t, "workers")
	tracking, steps := variants["backlog-per-task"], variants["queue-depth-steps"]
	for name, o := range variants {
		assertTrue(t, o.OK == o.Requests, name+" runs every job", o.Outcomes)
		assertTrue(t, o.Counts[0].Running == 0 && o.Counts[len(o.Counts)-1].Running == 0, name+" begins and ends at zero")
	}
	for _, d := range steps.Activities {
		assertTrue(t, d.To-d.From <= 1, "a step adds one task", d)
	}
	assertTrue(t, tracking.Latency.P95 < steps.Latency.P95/2, "tracking clears the queue sooner", tracking.Latency, steps.Latency)
}

func TestWorkersCanFollowAnotherServicesMetric(t *testing.T) {
	t.Parallel()
	o := runExample(t, "peak", "policy.follow={type=step,metric=request_count,service=app,steps=[{above=6000,exact=4}]}",
		"service.push.policies=follow", "duration=30m")["step"]
	// app passes 100 a second at 11:21, and the alarm sees that minute about three minutes later.
	actual := o.result.Services[1].Activities
	assertTrue(t, len(actual) == 1 && actual[0].At/60 >= 23 && actual[0].At/60 <= 25, "push scales on app's requests", actual)
}

func TestSaturatedDatabaseCapsThroughput(t *testing.T) {
	t.Parallel()
	variants := runExample(t, "database")
	const maxPerMinute = 4 / (0.5 * 0.020) * 60 // vcpus / (cpu_share x query time), a minute
	for _, name := range []string{"10-tasks", "20-tasks", "20-tasks-pooler"} {
		for _, m := range variants[name].Minutes[2:] {
			assertTrue(t, isWithin(float64(m.OK), maxPerMinute, 0.03), name+" serves the database's limit every minute", m.At, m.OK)
		}
		assertTrue(t, variants[name].result.DatabaseCPU.Max > 99, name+" saturates the database")
	}
	assertTrue(t, isWithin(float64(variants["20-tasks"].OK), float64(variants["10-tasks"].OK), 0.03), "twice the tasks change nothing")
	assertTrue(t, variants["20-tasks"].result.Connections.Max == 20*2*5+20, "every thread opens a connection", variants["20-tasks"].result.Connections)
	assertTrue(t, variants["20-tasks-pooler"].result.Connections.Max == 40+20, "a pooler opens its pool", variants["20-tasks-pooler"].result.Connections)
	big := variants["bigger-database"]
	assertTrue(t, big.Errors.Total() == 0 && isWithin(big.result.DatabaseCPU.Mean, 100*500*0.010/8, 0.02), "a larger database is not saturated", big.result.DatabaseCPU)
}

func TestLeastOutstandingShortensTheTail(t *testing.T) {
	t.Parallel()
	variants := runExample(t, "load-balancer")
	p99 := func(name string) time.Duration { return variants[name].Endpoints[0].Latency.P99 }
	assertTrue(t, p99("least-outstanding") < p99("round-robin")/2, "pages avoid a busy task", p99("least-outstanding"), p99("round-robin"))
	assertTrue(t, p99("puma7") > p99("round-robin"), "a page cannot leave a busy worker's queue", p99("puma7"), p99("round-robin"))
}

func TestHealthCheckSpiral(t *testing.T) {
	t.Parallel()
	variants := runExample(t, "health-checks")
	strict, lenient := variants["strict-checks"], variants["long-timeout"]
	assertTrue(t, len(strict.listIncidents(sim.Unhealthy)) > 12 && strict.sumOutcomes(20, 30).ErrorRate() > 0.01,
		"tasks are still being replaced long after the spike", len(strict.result.Incidents), strict.Errors)
	assertTrue(t, len(lenient.result.Incidents) == 0 && lenient.Errors.Total() == 0, "a longer timeout replaces no task", lenient.Errors)
}

func TestRetryStorm(t *testing.T) {
	t.Parallel()
	variants := runExample(t, "retry-storm")
	late := variants["eager-retries"].sumOutcomes(25, 30)
	assertTrue(t, late.ErrorRate() > 0.5 && late.Retries > 2*late.Requests, "the overload persists after the slowdown", late)
	for _, name := range []string{"no-retries", "shed-load"} {
		after := variants[name].sumOutcomes(13, 30)
		assertTrue(t, after.ErrorRate() < 0.001, name+" recovers within two minutes", after)
	}
}

func TestLeakAndRequestMemoryKillTasks(t *testing.T) {
	t.Parallel()
	variants := runExample(t, "memory")
	kills := variants["leaking"].listIncidents(sim.OutOfMemory)
	// Two exports at once need (2048 - 1000 - 600) / 200 hours of leak. The leak alone would take 5.2.
	assertTrue(t, len(kills) >= 3 && kills[0].At > 2*time.Hour, "every task is killed within four hours", kills)
	assertTrue(t, len(variants["leak-fixed"].result.Incidents) == 0 && len(variants["more-memory"].result.Incidents) == 0, "either change prevents it")
}

func TestDeployAtPeakRunsOutOfConnections(t *testing.T) {
	t.Parallel()
	variants := runExample(t, "deploy")
	deploy, peak, slow := variants["deploy-at-peak"], variants["no-deploy"], variants["quarter-at-a-time"]
	assertTrue(t, peak.result.Connections.Max == 80 && peak.Errors.Total() == 0, "the peak alone fits", peak.result.Connections)
	assertTrue(t, deploy.result.Connections.Max == 120 && deploy.Errors[sim.TooManyConnections] > 0, "the deploy does not", deploy.Errors)
	assertTrue(t, slow.result.Connections.Max == 100 && slow.Errors.Total() == 0, "a quarter at a time does", slow.result.Connections)
	assertTrue(t, deploy.Tasks.Max == 16 && slow.Tasks.Max == 10, "old and new tasks overlap", deploy.Tasks, slow.Tasks)
	assertTrue(t, deploy.CPU.Max > peak.CPU.Max+10, "booting shows in the CPU", deploy.CPU, peak.CPU)
}

func TestDeploySuspendsScaleIn(t *testing.T) {
	t.Parallel()
	o := runExample(t, "deploy", "service.app.min_tasks=2", "service.app.max_tasks=8", "service.app.traffic.rate=10",
		"service.app.policies=down", "policy.down={type=step,metric=cpu,steps=[{below=90,change=-1}]}", "event.0.at=1m")["quarter-at-a-time"]
	ended := o.listIncidents(sim.DeployEnded)[0].At
	first := time.Duration(o.listScaleIns()[0].At) * time.Second
	assertTrue(t, ended > 10*time.Minute && first >= ended && first <= ended+time.Minute, "scale-in waits for the deploy", ended, first)
}

func TestTasksWaitForInstances(t *testing.T) {
	t.Parallel()
	variants := runExample(t, "ec2")
	full, spare := variants["full-cluster"], variants["spare-room"]
	assertTrue(t, full.findTimeServing(5)-spare.findTimeServing(5) >= 2*time.Minute, "a full cluster adds minutes", full.findTimeServing(5), spare.findTimeServing(5))
	assertTrue(t, spare.result.Cost > full.result.Cost, "spare room costs more")
	assertTrue(t, isWithin(full.result.Cost, 0.192*full.result.InstanceHours, 1e-9), "instances are what is paid for")
	last := full.result.Minutes[len(full.result.Minutes)-1]
	assertTrue(t, last.Instances < 3 && full.result.Minutes[45].Instances > 1, "instances come with the load", last)
}

func TestSpotIsCheaperAndCanBeLost(t *testing.T) {
	t.Parallel()
	variants := runExample(t, "spot")
	assertTrue(t, isWithin(variants["on-demand"].result.Cost, 8*0.06162, 1e-9), "Tokyo's x86 price", variants["on-demand"].result.Cost)
	assertTrue(t, isWithin(variants["arm"].result.Cost, 8*(0.04045+2*0.00442), 1e-9), "Tokyo's ARM price", variants["arm"].result.Cost)
	spot := variants["spot"]
	assertTrue(t, spot.result.Cost < variants["on-demand"].result.Cost/2+0.01, "Spot halves the bill", spot.result.Cost)
	assertTrue(t, spot.Tasks.Min == 2 && spot.Errors.Total() > 0 && spot.Errors[sim.TaskLost] == 0, "its tasks drain, and the rest overload", spot.Errors)
}

func TestOnlyAScheduleScalesBeforeASpike(t *testing.T) {
	t.Parallel()
	variants := runExample(t, "spike")
	const spike = 30 * 60
	standard, fine := variants["target-tracking"].Activities[0].At-spike, variants["high-resolution"].Activities[0].At-spike
	assertTrue(t, standard >= 300 && standard < 420, "target tracking decides after five to seven minutes", standard)
	assertTrue(t, fine >= 60 && fine < 120, "high resolution in under two", fine)
	assertTrue(t, variants["high-resolution"].Errors.Total() > 0, "and requests still fail")
	scheduled := variants["scheduled"]
	assertTrue(t, scheduled.Errors.Total() == 0 && scheduled.findTimeServing(12) < 27*time.Minute, "the schedule scales out before the spike", scheduled.Errors)

	kept := runExample(t, "spike", "policy.cpu50.disable_scale_in=true")["target-tracking"]
	assertTrue(t, len(kept.listScaleIns()) == 0 && len(variants["target-tracking"].listScaleIns()) > 0, "disable_scale_in keeps the tasks")
}

func TestPredictiveLearnsFromTheFirstDay(t *testing.T) {
	t.Parallel()
	variants := runExample(t, "predictive")
	failed := func(name string, day int) int64 {
		return variants[name].sumOutcomes(day*1440+540, day*1440+660).Errors.Total()
	}
	first := func(name string) []policy.Decision {
		return slices.DeleteFunc(slices.Clone(variants[name].Activities), func(d policy.Decision) bool { return d.At >= 24*3600 })
	}
	assertTrue(t, len(first("reactive")) > 0 && slices.Equal(first("predictive"), first("reactive")), "the first day has no forecast", first("predictive"))
	assertTrue(t, failed("predictive", 1) == 0 && failed("reactive", 1) > 0, "only the forecast prevents errors on the second day")
}

func TestStepsByPercentExactAndOnOK(t *testing.T) {
	t.Parallel()
	variants := runExample(t, "alarms")
	steps := variants["latency-steps"]
	assertTrue(t, len(steps.listScaleIns()) > 10 && steps.Tasks.Min == 4, "the OK action shrinks it until it overloads", steps.Tasks)
	for _, d := range steps.Activities {
		assertTrue(t, (d.Policy == "slow") == (d.To > d.From), "ALARM adds and OK removes", d)
	}
	exact := variants["exact-steps"].Activities
	assertTrue(t, len(exact) == 1 && exact[0].To == 7, "12,000 a minute sets 7 tasks, once", exact)
}

func TestBusyThreadsScaleOnASlowDependency(t *testing.T) {
	t.Parallel()
	variants := runExample(t, "slow-dependency")
	cpu, threads := variants["cpu"], variants["busy-threads"]
	before, during := cpu.Minutes[10], cpu.Minutes[30]
	assertTrue(t, during.BusyThreads > 99 && during.CPU < before.CPU && len(cpu.Activities) == 0, "threads fill as CPU falls", before, during)
	assertTrue(t, threads.sumOutcomes(25, 60).ErrorRate() < 0.001 && cpu.sumOutcomes(25, 45).ErrorRate() > 0.3, "the thread policy recovers")
}

func TestCacheHang(t *testing.T) {
	t.Parallel()
	variants := runExample(t, "cache-hang")
	o := variants["hang"]
	kills := o.listIncidents(sim.OutOfMemory)
	if len(kills) != 1 {
		t.Fatalf("out-of-memory kills: %+v", kills)
	}
	partitioned, unpartitioned := o.Endpoints[0].Latency, o.Endpoints[1].Latency
	assertTrue(t, isWithin(partitioned.P99.Seconds(), 40, 0.02) && isWithin(unpartitioned.P99.Seconds(), 2.1, 0.05),
		"20 lookups take 40 s, and one takes 2 s", partitioned, unpartitioned)
	// One task in four is hung, and half of its queries are partitioned.
	var mean float64
	for _, m := range o.Minutes[22:52] {
		mean += m.Latency.Mean.Seconds() / 30
	}
	assertTrue(t, isWithin(mean, (40+2)/8.0+0.15, 0.1), "the other tasks keep their latency", mean)
	assertTrue(t, len(o.Activities) == 0, "CPU scaling does nothing", o.Activities)
	for _, m := range o.Minutes[kills[0].At/time.Minute+1:] {
		assertTrue(t, m.Latency.Max < time.Second, "the restart restores the latency", m.At, m.Latency)
	}
	fixed := variants["smaller-chunks"]
	assertTrue(t, len(fixed.result.Incidents) == 0 && fixed.Latency.Max < time.Second, "smaller chunks never hang", fixed.Latency)
}
