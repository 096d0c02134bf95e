package findings

import (
	"fmt"
	"time"

	"github.com/ecssim/ecssim/internal/awslimits"
	"github.com/ecssim/ecssim/internal/format"
	"github.com/ecssim/ecssim/sim"
)

// CodeSlowWarmup reports failures, queueing or a missed SLO that began when new tasks started to serve.
const CodeSlowWarmup Code = "slow-warmup"

func init() { registerChecks(check{code: CodeSlowWarmup, detect: detectSlowWarmup}) }

func detectSlowWarmup(s service) []Finding {
	impact := summarizeImpact(s.ListWarmupMinutes())
	var measurement string
	switch {
	case impact.isSignificant():
		measurement = s.describeImpact(impact)
	case len(impact.minutes) > 0 && s.hasMissedLatencySLO():
		measurement = "Latency exceeded the SLO " + impact.formatPeriod(s.variant)
	default:
		return nil
	}
	f := impact.newFinding()
	f.impactScore, f.causedMinutes = max(f.impactScore, float64(len(impact.minutes))), impact.minutes
	f.Title = "New tasks took their full load while they were still warming up"
	f.Message = fmt.Sprintf("A new task's first %ss take %s in place of %s, and it needs %s to reach full speed. %s.", s.GetWorkNoun(),
		formatSeconds(s.Work.Total+(s.WarmupFactor-1)*s.Work.CPU), formatSeconds(s.Work.Total), format.Duration(s.WarmupDuration), measurement)
	if lb := &s.LoadBalancer; s.Kind == sim.Web && impact.isSignificant() && lb.Algorithm == sim.RoundRobin {
		if slowStart := min(max(s.WarmupDuration.Round(time.Second), awslimits.MinSlowStart), awslimits.MaxSlowStart); slowStart > lb.SlowStart {
			f.offer(newRemedy(s.setKey(slowStart, "load_balancer", "slow_start"), "Raise a new task's share over %s with the target group's slow start.", format.Duration(slowStart)))
		}
		f.offer(newRemedy(s.setKey(string(sim.LeastOutstanding), "load_balancer", "algorithm"), "Route by least outstanding requests."))
	}
	f.offer(newRemedy(s.setKey(1, "warmup_factor"), "Fill the caches during the boot, and add the time that this takes to boot_time."))
	return []Finding{f}
}
