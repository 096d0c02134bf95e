package advice

import (
	"math"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/ecssim/ecssim/internal/evaluate"
	"github.com/ecssim/ecssim/internal/findings"
	"github.com/ecssim/ecssim/scenarios"
)

// simulateFile returns the run and the unverified findings of the first variant, loaded with the given --set values.
func simulateFile(t *testing.T, name string, overrides ...string) (evaluate.Run, []findings.Finding) {
	t.Helper()
	scenario, err := scenarios.Load("testdata/"+name+".toml", scenarios.Options{Set: overrides})
	if err != nil {
		t.Fatal(err)
	}
	run, err := evaluate.SimulateVariant(t.Context(), &scenario.Variants[0])
	if err != nil {
		t.Fatal(err)
	}
	return run, findings.RunAllChecks(run.Variant, run.Result)
}

// verifyFindings allows simulationCount simulations of the run's size.
func verifyFindings(t *testing.T, run evaluate.Run, found []findings.Finding, simulationCount int64) []findings.Finding {
	t.Helper()
	var count evaluate.PassCount
	count.Add(run.Verdict)
	verified, err := Verify(t.Context(), []Subject{{&run, count, found}}, simulationCount*evaluate.CountSimulatedRequests(run.Result))
	if err != nil {
		t.Fatal(err)
	}
	return verified[0]
}

func formatSettings(f findings.Finding) (texts []string) {
	for _, setting := range f.SuggestedSettings {
		texts = append(texts, setting.String())
	}
	return texts
}

func TestCauseIsFirstAndItsEffectIsReproducible(t *testing.T) {
	for name, expected := range map[string]struct {
		duration    string
		code        findings.Code
		title       string
		setting     string
		absentCode  findings.Code // as a root cause
		doesMeetSLO bool
	}{
		"idle-vcpus":        {"15m", findings.CodeIdleVCPUs, "1 of its 4 vCPUs", "service.web.workers=4", findings.CodeUnderProvisioned, true},
		"diluted-cpu":       {"45m", findings.CodeHealthCheckSpiral, "Draining tasks held average CPU", "service.app.load_balancer.deregistration_delay=30s", findings.CodeScalingLate, false},
		"latency-flapping":  {"100m", findings.CodeFlapping, "Policy in scaled in", `service.web.policies=["out", "web_cpu"]`, findings.CodeScalingLate, false},
		"policies-conflict": {"4h", findings.CodePoliciesConflict, "Policy cpu removes", "policy.cpu.disable_scale_in=true", findings.CodeFlapping, false},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			duration := "duration=" + expected.duration
			run, found := simulateFile(t, name, duration)
			verified := verifyFindings(t, run, found, 1)
			first := verified[0]
			if first.Code != expected.code || !strings.Contains(first.Title, expected.title) || !slices.Contains(formatSettings(first), expected.setting) || first.Effect == nil {
				t.Fatalf("the first finding is %+v, expected %+v", first, expected)
			}
			if slices.ContainsFunc(verified, func(f findings.Finding) bool { return f.Code == expected.absentCode && f.CauseCode == "" }) {
				t.Errorf("%s is a root cause", expected.absentCode)
			}
			rerun, _ := simulateFile(t, name, append(formatSettings(first), duration)...)
			if after := first.Effect.After; after.Passed != expected.doesMeetSLO || after.Passed != rerun.Verdict.Passed() ||
				after.FailedCount != rerun.SumOutcomes().Errors.Total() || after.MonthlyCost != rerun.MonthlyCost {
				t.Errorf("the effect is %+v, but a run with its settings has %d failures, costs %g and has verdict %+v", after, rerun.SumOutcomes().Errors.Total(), rerun.MonthlyCost, rerun.Verdict)
			}
		})
	}
}

// 140 requests per second x 30 ms need 4.2 cores, and each task uses one.
func simulateOverload(t *testing.T) (run evaluate.Run, overload findings.Finding) {
	run, found := simulateFile(t, "idle-vcpus", "duration=6m")
	return run, found[slices.IndexFunc(found, func(f findings.Finding) bool { return f.Code == findings.CodeUnderProvisioned })]
}

func withRemedies(f findings.Finding, settings ...scenarios.Setting) findings.Finding {
	var remedies []findings.Remedy
	for _, setting := range settings {
		remedies = append(remedies, findings.Remedy{Advice: setting.String(), SuggestedSettings: []scenarios.Setting{setting}})
	}
	f.CauseCode, f.Remedy, f.Alternatives = "", remedies[0], remedies[1:]
	return f
}

var (
	moreMemory = scenarios.Set(16384, "service", "web", "memory") // changes only the cost
	fewerTasks = scenarios.Set(2, "service", "web", "tasks")
	moreTasks  = scenarios.Set(8, "service", "web", "tasks")
	maxTasks   = scenarios.Set(20, "service", "web", "tasks")
)

func TestRemedySelection(t *testing.T) {
	t.Parallel()
	run, overload := simulateOverload(t)
	for name, c := range map[string]struct {
		remedies        []scenarios.Setting
		simulationCount int64
		expectedAdvice  string
		hasEffect       bool
	}{
		"the first that helps":     {[]scenarios.Setting{moreMemory, fewerTasks, moreTasks, maxTasks}, 9, moreTasks.String(), true},
		"none helps":               {[]scenarios.Setting{moreMemory, fewerTasks}, 9, "", false},
		"no budget":                {[]scenarios.Setting{moreMemory, moreTasks}, 0, moreMemory.String(), false},
		"no budget for the second": {[]scenarios.Setting{moreMemory, moreTasks}, 1, moreTasks.String(), false},
	} {
		f := verifyFindings(t, run, []findings.Finding{withRemedies(overload, c.remedies...)}, c.simulationCount)[0]
		if f.Advice != c.expectedAdvice || (f.Effect != nil) != c.hasEffect || f.IsIneffective != (c.expectedAdvice == "") {
			t.Errorf("%s: actual %+v, expected advice %q", name, f, c.expectedAdvice)
		}
	}
}

func TestIdenticalRemediesShareOneSimulation(t *testing.T) {
	t.Parallel()
	run, overload := simulateOverload(t)
	for _, f := range verifyFindings(t, run, []findings.Finding{withRemedies(overload, moreTasks), withRemedies(overload, moreTasks)}, 1) {
		if f.Effect == nil {
			t.Errorf("a budget of one simulation left %q without an effect", f.Advice)
		}
	}
}

func TestFindingsAreRankedByRemovedFailures(t *testing.T) {
	t.Parallel()
	run, overload := simulateOverload(t)
	verified := verifyFindings(t, run, []findings.Finding{withRemedies(overload, moreMemory), withRemedies(overload, moreTasks)}, 2)
	// 8 tasks x 730 h x (4 x $0.04048 + 8 x $0.004445)
	if effect := verified[0].Effect; effect == nil || effect.After.FailedCount != 0 || math.Abs(effect.After.MonthlyCost-1153.28) > 0.01 || !verified[1].IsIneffective {
		t.Errorf("actual %+v with effect %+v", verified, effect)
	}
}

func TestVerifyIsDeterministicAndKeepsItsInput(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	run, found := simulateFile(t, "idle-vcpus", "duration=6m")
	expected := verifyFindings(t, run, found, 2)
	runtime.GOMAXPROCS(4)
	if actual := verifyFindings(t, run, found, 2); !reflect.DeepEqual(actual, expected) {
		t.Errorf("on 4 cores: %+v\non 1 core: %+v", actual, expected)
	}
	if !reflect.DeepEqual(found, findings.RunAllChecks(run.Variant, run.Result)) {
		t.Error("Verify modified its input")
	}
}

// Up to Puma 6, kept-alive connections starve the backlog, in which health checks wait.
func TestKeepAliveAdviceOnPuma6(t *testing.T) {
	run, found := simulateFile(t, "keep-alive-spiral")
	verified := verifyFindings(t, run, found, 6)
	for code, expected := range map[findings.Code]string{
		findings.CodeHealthCheckSpiral: "service.web.load_balancer.keep_alive=false",
		findings.CodeKeepAliveTooShort: "service.web.persistent_timeout=65s", // whatever chance does to the spiral
	} {
		i := slices.IndexFunc(verified, func(f findings.Finding) bool { return f.Code == code })
		if i < 0 || !slices.Equal(formatSettings(verified[i]), []string{expected}) {
			t.Errorf("%s does not suggest %s: %+v", code, expected, verified)
		}
	}
}

func TestFindingsWithOneRemedyAreLinked(t *testing.T) {
	shared := findings.Finding{Severity: findings.Error, Service: "web", Effect: &findings.Effect{}, SuggestedSettings: []scenarios.Setting{{Path: "min_tasks", Value: "4"}}}
	first, second := shared, shared
	first.Code, second.Code = findings.CodeScalingLate, findings.CodeScalingBlind
	if ranked := findings.RankByEffect([]findings.Finding{first, second}); findings.FindCauseIndex(ranked, ranked[1]) != 0 {
		t.Errorf("the second finding is not an effect of the first: %+v", ranked)
	}
}

func TestPassingRemedyRunsOnEverySeedWithinTheBudget(t *testing.T) {
	t.Parallel()
	run, overload := simulateOverload(t)
	subject := Subject{&run, evaluate.PassCount{Total: 3}, []findings.Finding{withRemedies(overload, moreTasks)}}
	for simulationCount, expectedSeedCount := range map[int64]int{2: 1, 4: 3} {
		verified, err := Verify(t.Context(), []Subject{subject}, simulationCount*evaluate.CountSimulatedRequests(run.Result))
		if err != nil {
			t.Fatal(err)
		}
		if after := verified[0][0].Effect.After; after.SeedCount != expectedSeedCount || after.PassedSeedCount != expectedSeedCount {
			t.Errorf("a budget of %d simulations gave %+v, expected %d seeds", simulationCount, after, expectedSeedCount)
		}
	}
}

func TestRemedyThatMissesOnAnotherSeedIsOnlyAFallback(t *testing.T) {
	newOutcome := func(passedSeedCount int) *measurement {
		passed := passedSeedCount > 0
		return &measurement{Passed: passed, PassedSeedCount: passedSeedCount, SeedCount: 5, services: map[string]serviceMeasurement{"web": {passed: passed}}}
	}
	for _, c := range []struct {
		before, first, second int // passed seeds
		expectedAdvice        string
	}{
		{0, 5, 5, moreTasks.String()},
		{0, 3, 5, maxTasks.String()},
		{0, 3, 0, moreTasks.String()},
		{5, 3, 3, ""},
	} {
		f := withRemedies(findings.Finding{Code: findings.CodeUnderProvisioned, Service: "web"}, moreTasks, maxTasks)
		s := search{finding: &f, baseline: &trial{measurement: newOutcome(c.before)}, remedies: f.ListRemedies()}
		s.baseline.measurement.findings = []findings.Finding{f}
		for _, passedSeedCount := range []int{c.first, c.second} {
			if !s.isDone() {
				s.recordTrial(newOutcome(passedSeedCount))
			}
		}
		if f.Advice != c.expectedAdvice {
			t.Errorf("%+v: actual advice %q", c, f.Advice)
		}
	}
}
