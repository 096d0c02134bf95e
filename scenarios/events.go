package scenarios

import (
	"slices"
	"time"

	"github.com/ecssim/ecssim/internal/format"
	"github.com/ecssim/ecssim/sim"
)

func (b *builder) readEvents() (events []sim.Event) {
	for _, r := range b.root.listItems("event") {
		e := sim.Event{Type: sim.EventType(r.getString("type")), Service: r.getString("service")}
		e.At = r.resolveTime("at", r.getValue[timeSpec]("at"), 0)
		if e.Type == "" {
			continue
		}
		if e.Service != "" {
			r.checkReference("service", "service", e.Service)
		}
		shared := e.Type == sim.SlowDatabase || e.Type == sim.SlowDependency
		if shared && e.Service != "" && len(b.tree.getChild("service").getChildren()) > 1 {
			b.addNote("%s (%s) slows every service that uses it, and not %s alone", r.path, e.Type, quoteString(e.Service))
		}
		uses := func(name string) bool { return r.key.findKey(name).appliesTo(string(e.Type)) }
		if uses("dependency") {
			e.Dependency = r.readEventDependency()
		}
		if uses("factor") {
			r.readEventFactor(&e)
		}
		if uses("tasks") {
			r.readEventTasks(&e)
		}
		if uses("bytes") {
			e.Bytes = r.getInt("bytes")
		}
		e.Spot = r.omitDefaults().getBool("spot")
		e.ExemptFromSLO = r.omitDefaults().getBool("exempt_from_slo")
		if end := b.Config.Duration; end > 0 && e.At >= end {
			b.addNote("%s (%s) never happens: it is at %s and the run ends at %s", r.path, e.Type, format.ShortDuration(e.At), format.ShortDuration(end))
		}
		events = append(events, e)
	}
	return events
}

func (r reader) readEventDependency() string {
	names := r.builder.tree.getChild("dependency").listNames()
	name, ok := r.getGiven[string]("dependency")
	switch {
	case ok:
		r.checkReference("dependency", "dependency", name)
	case r.has("dependency"):
	case len(names) == 1:
		return r.getOrDefault("dependency", names[0])
	case len(names) == 0:
		r.reportMissing("dependency; define one under [dependency.NAME] and name it here")
	default:
		r.reportMissing("dependency; name %s", format.Choices(names))
	}
	return name
}

func (r reader) readEventTasks(e *sim.Event) {
	count, isGiven := r.getGiven[int]("tasks")
	switch {
	case e.Type == sim.SetDesiredCount && !r.has("tasks"):
		r.reportMissing("tasks, the new desired count; add it, such as tasks = 3")
	case e.Type != sim.SetDesiredCount && isGiven && count == 0:
		r.reportError("tasks", "must be at least 1 for %s, not 0", e.Type)
	case r.has("share"):
		e.Share = r.getFloat("share")
	default:
		e.Tasks = r.getInt("tasks")
	}
}

func (r reader) readEventFactor(e *sim.Event) {
	e.Factor, e.Duration = r.getFloat("factor"), r.getDuration("duration")
	if e.Type == sim.TrafficSpike {
		e.Ramp = r.getDuration("ramp")
		e.Decay = r.listDefaultsIf(r.has("duration")).getDuration("decay")
	} else if factor, ok := r.getGiven[float64]("factor"); ok && factor == 0 {
		r.reportError("factor", "must be above 0; 3 makes it three times as slow")
	}
	if e.Duration == 0 && e.Decay == 0 && r.has("duration") {
		e.Duration = time.Nanosecond // the engine reads 0 as until the end of the run
	}
}

// hasEventFor reports whether an event of one of types applies to service.
func (b *builder) hasEventFor(service string, types ...sim.EventType) bool {
	return slices.ContainsFunc(b.Config.Events, func(e sim.Event) bool {
		return slices.Contains(types, e.Type) && e.IsTargeting(service)
	})
}
