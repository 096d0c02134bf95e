package scenarios

import (
	"cmp"

	"github.com/ecssim/ecssim/internal/format"
)

// applyEarlierSchedules clamps a service's starting task count to the limits that
// scheduled actions set before the run. It notes those limits, and each action
// that does not fire during the run.
func (b *builder) applyEarlierSchedules(service int) {
	const layout = "Mon 2006-01-02 15:04 -07:00"
	config := &b.Config
	s := &config.Services[service]
	if minTasks, maxTasks := config.ComputeStartingLimits(service); minTasks != s.MinTasks || maxTasks != s.MaxTasks {
		s.Tasks = min(max(s.Tasks, minTasks), maxTasks)
		b.addNote("%s starts with limits of %d to %s, set by scheduled actions that fired before the run",
			Path("service", s.Name), minTasks, format.Plural(maxTasks, "task"))
	}
	if s.Scaling.SuspendScheduled || config.Duration == 0 {
		return
	}
	for _, p := range s.Policies {
		firing, fires := p.FindFirstFiring(config.Start)
		if p.Scheduled == nil || fires && firing.Sub(config.Start) < config.Duration {
			continue
		}
		nextFiring := "has no later firing"
		if fires {
			nextFiring = "next fires on " + firing.In(config.Start.Location()).Format(layout)
		}
		b.addNote("%s never fires for %s in this run, which starts on %s and lasts %s: %s in time zone %s %s",
			Path("policy", p.Name), s.Name, config.Start.Format(layout), format.Duration(config.Duration),
			p.Scheduled.Schedule, cmp.Or(p.Scheduled.Timezone, "UTC"), nextFiring)
	}
}
