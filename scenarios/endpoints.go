package scenarios

import (
	"slices"
	"time"

	"github.com/ecssim/ecssim/internal/format"
	"github.com/ecssim/ecssim/sim"
)

func (r reader) readEndpoints() (list []sim.Endpoint) {
	tables := r.listItems("endpoint")
	total := 0.0
	for _, t := range tables {
		e := sim.Endpoint{
			Name:  t.node.name,
			Share: t.listDefaultsIf(len(tables) > 1).getValue[weight]("share").value,
			Steps: t.readSteps(),
			CV:    t.getFloat("cv"),
		}
		e.HandOvers = t.getBool("gvl_handovers")
		r.builder.stepCount += countStepExecutions(e.Steps) + stepsPerEndpoint
		if r.builder.stepCount > maxTotalSteps {
			t.reportError("",
				"the endpoints of all variants together pass the limit of %d steps, where an endpoint counts as %d more; use fewer variants, endpoints, queries or times",
				maxTotalSteps, stepsPerEndpoint)
			r.builder.isAborted = true
			return nil
		}
		if t.node.similarName != "" && !t.has("share") {
			t.reportMisspeltName()
		}
		list = append(list, e)
		total += e.Share
	}
	checkPercentShares(tables)
	switch {
	case len(list) > 0 && r.has("observed"):
		r.reportError(r.findLastOverridden("observed", "endpoint"), "observed and endpoint are mutually exclusive; remove one")
	case r.has("observed"):
		// A provisional endpoint, which deriveObservedWork replaces after validation.
		stepKind := sim.DB
		if values := r.getChild("observed"); values.has("db_share") && values.getFloat("db_share") == 0 {
			stepKind = sim.IO
		}
		return []sim.Endpoint{{Steps: []sim.Step{{Kind: stepKind}}}}
	case len(list) > 0 && total == 0:
		r.reportError("endpoint", "every share is 0; give one endpoint a share above 0")
	case len(list) == 0 && r.getChild("endpoint").isValid() && r.mustBeComplete():
		r.reportMissing(`endpoint; add [%s.endpoint.NAME] with a cost such as cpu = "12ms", or [%[1]s.observed]`, r.path)
	}
	return list
}

// checkPercentShares rejects a missing or fractional share where another is a percentage. As weights, "1%" and the
// default of 1 would each get half of the requests.
func checkPercentShares(endpoints []reader) {
	i := slices.IndexFunc(endpoints, func(t reader) bool {
		w, _ := t.getGiven[weight]("share")
		return w.isPercent && w.value > 0
	})
	if i < 0 {
		return
	}
	other := quoteString(endpoints[i].node.name)
	for _, t := range endpoints {
		switch w, _ := t.getGiven[weight]("share"); {
		case !t.has("share"):
			t.reportMissing(`share, though that of %s is a percentage; give every endpoint one, such as share = "90%%"`, other)
		case !w.isPercent && w.value > 0 && w.value < 1:
			t.reportError("share", `is a fraction, and that of %s a percentage; write both alike, such as "%s%%"`, other, format.Decimal(100*w.value))
		}
	}
}

// mustBeComplete reports whether a service requires traffic and endpoints. A service that an override may have added
// under a misspelt name always does.
func (r reader) mustBeComplete() bool {
	return !r.builder.source.isIncomplete || r.node.similarName != ""
}

func (r reader) readSteps() (steps []sim.Step) {
	if r.has("steps") {
		steps = r.readStepList()
	} else {
		steps = expandShortForm(r.getDuration("cpu"), r.getDuration("db"), r.getDuration("io"), r.omitDefaults().getInt("queries"))
		if r.has("queries") && !r.has("db") {
			r.reportError("queries", "splits db, which is not given; add db, the time of all the queries together")
		}
	}
	if !r.has("cpu", "db", "io") && len(steps) == 0 && r.isValid() {
		r.reportMissing(`work; give cpu, db or io, such as cpu = "12ms", or steps`)
	}
	if len(steps) == 0 {
		return []sim.Step{{Kind: sim.IO}} // cpu, db and io are all zero
	}
	return steps
}

func (r reader) readStepList() (steps []sim.Step) {
	for _, t := range r.listItems("steps") {
		step := sim.Step{Times: t.getGivenInt("times")}
		for _, kind := range []sim.StepKind{sim.CPU, sim.DB, sim.IO} {
			if t.has(string(kind)) {
				step.Kind, step.Mean = kind, t.getDuration(string(kind))
			}
		}
		if name, ok := t.getGiven[string]("call"); ok {
			step.Kind, step.Dependency = sim.Call, name
			t.checkReference("call", "dependency", name)
		}
		if step.Kind == "" && t.isValid() {
			t.reportMissing(`cpu, db, io or call; write a step such as { db = "30ms" }`)
		}
		steps = append(steps, step)
	}
	if n := countStepExecutions(steps); n > maxStepExecutions {
		r.reportError("steps", "has %d steps with their times, above the limit of %d a request; merge repetitions into longer steps", n, maxStepExecutions)
	}
	return steps
}

// countStepExecutions returns the number of steps that a request executes, including repetitions.
func countStepExecutions(steps []sim.Step) (n int) {
	for _, step := range steps {
		n += max(1, step.Times)
	}
	return n
}

// expandShortForm converts a request's totals to steps: the queries, then io, with cpu divided equally before, between
// and after. With cpu alone there is one step, as in an M/G/1 queue.
func expandShortForm(cpu, db, io time.Duration, queries int) (steps []sim.Step) {
	add := func(kind sim.StepKind, total time.Duration, parts int) {
		if total > 0 {
			steps = append(steps, sim.Step{Kind: kind, Mean: total / time.Duration(parts)})
		}
	}
	if db == 0 && io == 0 {
		add(sim.CPU, cpu, 1)
		return steps
	}
	for range queries {
		add(sim.CPU, cpu, queries+1)
		add(sim.DB, db, queries)
	}
	add(sim.IO, io, 1)
	add(sim.CPU, cpu, queries+1)
	return steps
}
