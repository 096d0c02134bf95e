package backtest

import (
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/ecssim/ecssim/policy"
)

// setStartingState sets the starting task count to the recorded one, clamped to the starting limits.
func (r *Result) setStartingState(h history, origin time.Time) {
	s := r.getService()
	count, from := s.Tasks, "as the scenario does, since the files do not say"
	if h.tasks != nil {
		if n, ok := h.tasks.ComputeMean(origin, origin.Add(time.Minute)); ok {
			count, from = int(math.Round(min(n, math.MaxInt32))), "as recorded"
		}
	}
	for _, c := range h.changes {
		// A recorded count overrides an activity older than matchWindow: the count may have been set manually since.
		if !c.At.After(origin) && (h.tasks == nil || origin.Sub(c.At) < matchWindow) {
			count, from = c.DesiredCount, "as recorded"
		}
	}
	minTasks, maxTasks := r.Variant.Config.ComputeStartingLimits(r.Service)
	s.Tasks = min(max(count, minTasks), maxTasks)
	if s.Tasks != count {
		from = fmt.Sprintf("since its limits do not allow %d", count)
	}
	r.addNote("The count starts at %d, %s.", s.Tasks, from)
}

// setAlarmSeconds evaluates each alarm at the second of the minute at which it
// first acted. AWS fixes that second, and no description of the alarm gives it.
func (r *Result) setAlarmSeconds(changes []Change) {
	s := r.getService()
	s.Policies = slices.Clone(s.Policies)
	found := false
	for _, c := range changes {
		p := findTriggeringPolicy(c, s.Policies)
		if p == nil {
			continue
		}
		alarm, onOK := &p.LowAlarmSecond, p.Step != nil && p.Step.OnOK
		if isScaleOut := c.To > c.From; isScaleOut != onOK {
			alarm = &p.HighAlarmSecond
		}
		if *alarm == nil {
			*alarm, found = new(int(c.At/time.Second%60)), true
		}
	}
	if found {
		r.addNote("Alarms are evaluated at the second of the minute at which they really acted.")
	}
}

// findTriggeringPolicy returns the policy that an activity names, or else the only one that has alarms.
func findTriggeringPolicy(c Change, policies []policy.Policy) *policy.Policy {
	var policiesWithAlarms []*policy.Policy
	for i := range policies {
		if p := &policies[i]; p.TargetTracking != nil || p.Step != nil {
			policiesWithAlarms = append(policiesWithAlarms, p)
			if p.Name == c.Policy {
				return p
			}
		}
	}
	if c.Policy == "" || len(policiesWithAlarms) != 1 {
		return nil
	}
	return policiesWithAlarms[0]
}
