package findings

import (
	"fmt"
	"strconv"
	"time"

	"github.com/ecssim/ecssim/internal/bottleneck"
	"github.com/ecssim/ecssim/internal/format"
	"github.com/ecssim/ecssim/scenarios"
	"github.com/ecssim/ecssim/sim"
)

// CodeDesiredCountLowered reports an apply that lowers the desired count of a service that scales itself.
const CodeDesiredCountLowered Code = "desired-count-lowered"

func init() {
	registerChecks(check{code: CodeDesiredCountLowered, isStatic: true, detect: detectLoweredDesiredCount})
}

// countOverride is a change of the desired count that bypasses auto scaling.
type countOverride struct {
	at       time.Duration
	from, to int
	revert   settings // leaves the count unchanged
}

// findLoweringOverride returns the plan that previous_tasks records, else the first set_desired_count event that lowers the count.
func (s service) findLoweringOverride() (countOverride, bool) {
	if previous, _ := strconv.Atoi(s.variant.GetValueText(scenarios.Path("service", s.Name, "previous_tasks"))); previous > s.Tasks && s.MaxTasks > s.Tasks {
		return countOverride{from: previous, to: s.Tasks, revert: s.setKey(min(previous, s.MaxTasks), "tasks")}, true
	}
	for i, e := range s.Config.Events {
		if e.Type != sim.SetDesiredCount || !e.IsTargeting(s.Name) {
			continue
		}
		// Without a run, the count at that time is the starting count, or what the traffic then needs.
		throughput, _ := s.ComputeTaskCapacity(s.Work)
		from := max(s.Tasks, min(s.MaxTasks, roundUp(s.Config.ComputeRate(s.Index, e.At)/throughput)))
		if s.Run != nil {
			for _, count := range s.Result.Counts {
				if count.At < e.At {
					from = count.Desired
				}
			}
		}
		if e.Tasks < from {
			return countOverride{e.At, from, e.Tasks, settings{scenarios.Set(from, "event", strconv.Itoa(i), "tasks")}}, true
		}
	}
	return countOverride{}, false
}

func detectLoweredDesiredCount(s service) []Finding {
	override, found := s.findLoweringOverride()
	if !found || len(s.Policies) == 0 {
		return nil
	}
	f := Finding{Severity: Warning, isDueToLoad: true, Title: fmt.Sprintf("An apply lowers the desired count from %d to %d", override.from, override.to),
		Message: "ECS stops the other tasks at once, whatever the load, and scaling takes minutes to bring them back.",
		Remedy:  Remedy{"Leave the count to auto scaling: in Terraform, add desired_count to lifecycle ignore_changes.", override.revert}}
	// The shortage is the degraded interval that begins before a policy can have reacted.
	var minutes []*minute
	for _, m := range s.ListMinutes(override.at, s.Config.Duration) {
		if m.IsDegraded && m.Demand < float64(override.from) {
			minutes = append(minutes, m)
		} else if len(minutes) > 0 || m.At > override.at+bottleneck.MaxReactionTime {
			break
		}
	}
	if impact := summarizeImpact(minutes); impact.isSignificant() {
		f.Severity, f.impactScore, f.causedMinutes = impact.getSeverity(), impact.computeScore(), minutes
		f.Message = fmt.Sprintf("ECS stopped %s, whatever the load. %s.", format.Plural(override.from-override.to, "task"), s.describeImpact(impact))
	}
	return []Finding{f}
}
