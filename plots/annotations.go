package plots

import (
	"fmt"
	"slices"
	"sort"
	"time"

	"github.com/ecssim/ecssim/internal/format"
	"github.com/ecssim/ecssim/policy"
	"github.com/ecssim/ecssim/sim"
)

// annotateTaskCount explains the changes of a service's running count. Each annotation
// spans from its cause to its effect on that count, which can be minutes later.
func (s serviceRun) annotateTaskCount(axis Axis) (annotations []Annotation) {
	for _, decision := range s.result.Activities {
		annotations = append(annotations, s.annotateDecision(axis, decision))
	}
	for i, incident := range s.Result.Incidents {
		if incident.Service == s.result.Name && incident.Type != sim.DeployEnded {
			annotations = append(annotations, s.annotateIncident(axis, incident, s.Result.Incidents[i+1:]))
		}
	}
	return annotations
}

func (s serviceRun) annotateDecision(axis Axis, decision policy.Decision) Annotation {
	at := time.Duration(decision.At) * time.Second
	text := fmt.Sprintf("%d → %d tasks, decided at %s by %s: %s.\n", decision.From, decision.To, axis.Format(at), decision.Policy, decision.Reason)
	if decision.To < decision.From {
		stopped, _ := s.findCount(at, func(count sim.TaskCount) bool { return count.Running <= decision.To || count.Desired > decision.To })
		return Annotation{at.Seconds(), max(at, stopped.At).Seconds(), text + "The removed tasks drain, and take no new work."}
	}

	isReversed := func(count sim.TaskCount) bool { return count.Desired <= decision.From }
	// Any earlier rise is due to other tasks, such as those of a deploy.
	earliest := at + s.spec.StartTime + s.spec.BootTime
	serving, found := s.findCount(earliest, func(count sim.TaskCount) bool { return count.Serving > decision.From || isReversed(count) })
	if !found || isReversed(serving) || earliest > s.Result.Duration {
		return Annotation{at.Seconds(), at.Seconds(), text + "The new tasks did not begin to serve."}
	}
	serving.At = max(serving.At, earliest)
	text += "The new tasks began to serve at " + formatDelayedTime(axis, at, serving.At) + "."
	running, _ := s.findCount(serving.At, func(count sim.TaskCount) bool { return count.Running >= min(decision.To, count.Desired) })
	return Annotation{at.Seconds(), max(serving.At, running.At).Seconds(), text}
}

func (s serviceRun) annotateIncident(axis Axis, incident sim.Incident, later []sim.Incident) Annotation {
	end := incident.At
	text := fmt.Sprintf("%s %s at %s.", format.Plural(incident.Tasks, "task"), replaceUnderscores(string(incident.Type)), axis.Format(incident.At))
	switch incident.Type {
	case sim.DeployStarted:
		text, end = "A deploy started at "+axis.Format(incident.At)+".", s.Result.Duration
		if i := slices.IndexFunc(later, func(other sim.Incident) bool {
			return other.Service == incident.Service && other.Type == sim.DeployEnded
		}); i >= 0 {
			end = later[i].At
			text += " It ended at " + formatDelayedTime(axis, incident.At, end) + "."
		}
	case sim.Killed, sim.OutOfMemory, sim.Unhealthy:
		// The count in effect at the incident may predate its effect, so the search starts a second later.
		if count, found := s.findCount(incident.At+time.Second, func(count sim.TaskCount) bool { return count.Serving >= count.Desired }); found && count.At > incident.At {
			end = count.At
			text += " The desired count was serving again at " + formatDelayedTime(axis, incident.At, end) + "."
		}
	}
	return Annotation{incident.At.Seconds(), end.Seconds(), text}
}

// findCount returns the first count that is in effect at or after a time, and satisfies isMatch.
func (s serviceRun) findCount(at time.Duration, isMatch func(sim.TaskCount) bool) (sim.TaskCount, bool) {
	counts := s.result.Counts
	counts = counts[max(0, sort.Search(len(counts), func(i int) bool { return counts[i].At > at })-1):]
	if i := slices.IndexFunc(counts, isMatch); i >= 0 {
		return counts[i], true
	}
	return sim.TaskCount{}, false
}

// formatDelayedTime formats effect with its delay after cause: "11:26, 50 s later".
func formatDelayedTime(axis Axis, cause, effect time.Duration) string {
	return fmt.Sprintf("%s, %s later", axis.Format(effect), format.Duration(effect-cause))
}
