package findings

import (
	"cmp"
	"fmt"

	"github.com/ecssim/ecssim/policy"
)

// Codes of the findings about scheduled actions.
const (
	CodeScheduleAboveMax    Code = "schedule-above-max"
	CodeScheduleNeverLowers Code = "schedule-never-lowers"
)

func init() {
	registerChecks(
		check{code: CodeScheduleAboveMax, isStatic: true, detect: detectSchedulesAboveMax},
		check{code: CodeScheduleNeverLowers, isStatic: true, detect: detectPermanentMinimum},
	)
}

func detectSchedulesAboveMax(s service) (findings []Finding) {
	maxTasks := computeHighestMaxTasks(s.Service.Service)
	for _, p := range s.Policies {
		if action := p.Scheduled; action != nil && action.MinTasks != nil && *action.MinTasks > maxTasks {
			findings = append(findings, Finding{Severity: Error, Remedy: Remedy{"Set the maximum in the same action.", setPolicyKey(p.Name, "max_tasks", *action.MinTasks)},
				Title: fmt.Sprintf("Schedule %s will be rejected", p.Name),
				Message: fmt.Sprintf("It sets the minimum to %d while the maximum is %d, so the action fails and adds nothing.",
					*action.MinTasks, maxTasks)})
		}
	}
	return findings
}

// detectPermanentMinimum reports schedules that all set the same minimum, above the service's own.
func detectPermanentMinimum(s service) []Finding {
	raisedMin := computeHighestMinTasks(s.Service.Service)
	var first *policy.Policy
	for i, p := range s.Policies {
		if action := p.Scheduled; action != nil && action.MinTasks != nil {
			if *action.MinTasks < raisedMin {
				return nil
			}
			first = cmp.Or(first, &s.Policies[i])
		}
	}
	if raisedMin == s.MinTasks || raisedMin > computeHighestMaxTasks(s.Service.Service) {
		return nil
	}
	return []Finding{{Severity: Note, Advice: "Add an action that sets it back when your peak ends.",
		Title: fmt.Sprintf("Schedule %s raises the minimum permanently", first.Name),
		Message: fmt.Sprintf("It takes the minimum from %d to %d, and a minimum stays until another action changes it.",
			s.MinTasks, raisedMin)}}
}
