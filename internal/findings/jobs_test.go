package findings

import (
	"testing"
	"time"

	"github.com/ecssim/ecssim/internal/bottleneck"
)

// Nine jobs of 25 minutes in 8 hours are a load of 0.47 tasks, and 25 tasks in the minute that one arrives.
func TestWorkerIsSizedByItsLoad(t *testing.T) {
	v := &loadVariants(t, "scale-in-interrupts-jobs")[0]
	if found := runAndValidate(t, v); found[0].Code != CodeJobsInterrupted {
		t.Errorf("%s is not first:%s", CodeJobsInterrupted, formatFindings(found))
	}
	for _, m := range bottleneck.Analyze(&v.Config, runSimulation(t, v)).Services[0].Minutes {
		if m.Demand > 3*targetUtilization {
			t.Fatalf("Demand = %v in minute %d, expected a load that 3 tasks serve", m.Demand, m.Index)
		}
	}
}

func TestInterruptionsNeedALongJobAndAStop(t *testing.T) {
	const fixed, deploy = "service.copier.scaling.suspend_scale_in=true", `event=[{type="deploy", at="1h"}]`
	for name, c := range map[string]struct {
		overrides []string
		expected  int
	}{
		"scale-in":    {nil, 1},
		"no stop":     {[]string{fixed}, 0},
		"deploy":      {[]string{fixed, deploy}, 1},
		"a short job": {[]string{deploy, `service.copier.endpoint.copy={cpu="1s", io="20s"}`}, 0},
	} {
		if found := RunStaticChecks(&loadVariants(t, "scale-in-interrupts-jobs", c.overrides...)[0]); len(filterByCode(found, CodeJobsInterrupted)) != c.expected {
			t.Errorf("%s: expected %d %s:%s", name, c.expected, CodeJobsInterrupted, formatFindings(found))
		}
	}
}

// With priority, an urgent job waits at most for the first running batch job to end.
func TestPriorityBoundsTheUrgentWait(t *testing.T) {
	if urgent := runSimulation(t, &loadVariants(t, "batch-starves-urgent")[1]).Services[0].Endpoints[0]; urgent.Latency.Max >= 10*time.Minute {
		t.Errorf("the latency of %s reached %v, expected under 10m", urgent.Name, urgent.Latency.Max)
	}
}
