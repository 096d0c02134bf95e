package sim

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/ecssim/ecssim/sim/internal/ecs"
	"github.com/ecssim/ecssim/sim/internal/random"
)

// spotWarningSeconds is the time from a Spot interruption warning until the task is
// killed, as AWS documents.
const spotWarningSeconds = 120

// eventSchedule holds the Config's instantaneous events. Traffic spikes are applied by
// arrivalGenerator, and slowdowns by applySlowdowns.
type eventSchedule struct {
	pending      []Event // not yet applied, in time order
	hasSlowdowns bool
	targetStream random.Stream
}

func newEventSchedule(cfg *Config) eventSchedule {
	schedule := eventSchedule{targetStream: random.New(cfg.Seed, "events")}
	for _, e := range cfg.Events {
		switch e.Type {
		case TrafficSpike:
		case SlowDatabase, SlowDependency:
			schedule.hasSlowdowns = true
		default:
			schedule.pending = append(schedule.pending, e)
		}
	}
	slices.SortStableFunc(schedule.pending, func(a, b Event) int {
		if a.At != b.At {
			return cmp.Compare(a.At, b.At)
		}
		return cmp.Compare(fmt.Sprint(a), fmt.Sprint(b)) // simultaneous events are ordered by content
	})
	return schedule
}

// IsTargeting reports whether the event applies to the named service.
func (e *Event) IsTargeting(service string) bool { return e.Service == "" || e.Service == service }

// ComputeFactor is the event's factor at a time: 1 before and after, and linear
// during its ramp and decay.
func (e *Event) ComputeFactor(at time.Duration) float64 {
	intensity := 1.0
	switch elapsed, decayElapsed := at-e.At, at-e.At-e.Ramp-e.Duration; {
	case elapsed < 0:
		return 1
	case elapsed < e.Ramp:
		intensity = float64(elapsed) / float64(e.Ramp)
	case e.Duration == 0 && e.Decay == 0 || decayElapsed < 0:
	case decayElapsed < e.Decay:
		intensity = 1 - float64(decayElapsed)/float64(e.Decay)
	default:
		return 1
	}
	return 1 + (e.Factor-1)*intensity
}

func (run *simulation) applyEvents(now int) {
	schedule := &run.events
	for ; len(schedule.pending) > 0 && schedule.pending[0].At <= secondsToDuration(now); schedule.pending = schedule.pending[1:] {
		for _, s := range run.servicesByName {
			if e := &schedule.pending[0]; e.IsTargeting(s.Name) {
				run.applyEvent(e, s, now)
			}
		}
	}
	if schedule.hasSlowdowns {
		run.applySlowdowns(now)
	}
}

func (run *simulation) applySlowdowns(now int) {
	slowdown := run.cfg.computeSlowdownAt(now)
	run.database.eventFactor = slowdown.Database
	for i := range run.dependencies {
		run.dependencies[i].Latency = slowdown.computeLatency(run.cfg, i)
	}
	run.database.updateSlowdown(run.services, now)
}

func (run *simulation) applyEvent(e *Event, s *service, now int) {
	switch e.Type {
	case Deploy:
		s.ecs.Deploy()
		s.recordDeployIncident(now, DeployStarted)
	case SetDesiredCount:
		s.result.Activities = append(s.result.Activities, s.scaler.OverrideDesiredCount(now, e.Tasks, string(e.Type))...)
	case KillTasks:
		for _, instance := range run.selectTargetTasks(e, s, func(instance *taskInstance) bool { return instance.task.Spot || !e.Spot }) {
			instance.isExempt = e.ExemptFromSLO
			if e.Spot {
				s.ecs.Interrupt(instance.task, now, spotWarningSeconds)
				s.recordIncident(now, Killed)
			} else {
				s.killTask(instance, now, Killed)
			}
		}
	case ClientHang, CacheWrite:
		i := run.cfg.findDependency(e.Dependency)
		d := run.cfg.Dependencies[i]
		if !s.HasStep(Call, d.Name) || e.Type == CacheWrite && d.ComputeLargestWrite(e.Bytes) <= d.SafeWriteBytes {
			return
		}
		for _, instance := range run.selectTargetTasks(e, s, func(instance *taskInstance) bool { return !instance.IsHung(i) }) {
			instance.HangClient(i)
			s.recordIncident(now, Hung)
		}
	}
}

// selectTargetTasks selects an event's tasks at random, from the serving tasks that are eligible.
func (run *simulation) selectTargetTasks(e *Event, s *service, isEligible func(*taskInstance) bool) []*taskInstance {
	all := slices.DeleteFunc(slices.Clone(s.instances), func(instance *taskInstance) bool {
		return !instance.task.State.IsServing() || instance.task.State == ecs.Deregistering || !isEligible(instance)
	})
	n := e.Tasks
	if n == 0 {
		n = int(math.Ceil(e.Share*float64(len(all)) - 1e-9))
	}
	rand.New(&run.events.targetStream).Shuffle(len(all), func(i, j int) { all[i], all[j] = all[j], all[i] })
	return all[:min(max(n, 0), len(all))]
}
