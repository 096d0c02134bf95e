package findings

import (
	"math"
	"slices"

	"github.com/ecssim/ecssim/internal/bottleneck"
	"github.com/ecssim/ecssim/internal/format"
	"github.com/ecssim/ecssim/sim"
)

// computeRequiredTasks returns the task count that serves the demand in the impact's period.
// It is at least one more than served in the worst minute.
func (s service) computeRequiredTasks(i impact) int {
	utilization := targetUtilization
	if i.busiestMinute.Resource == bottleneck.Pool {
		utilization = conservativeUtilization // a small pool is exhausted at random well below its mean capacity
	} else if s.Kind == sim.Worker {
		utilization = bottleneck.SaturatedUtilization // jobs can wait, and the demand is the mean over an acceptable wait
	}
	return max(roundUp(i.demand/utilization), int(math.Round(i.worstMinute.ServingTasks))+1)
}

// listCapacityRemedies returns the remedies for a shortage in minute m: workers for idle vCPUs, which cost
// nothing; then the task count that buildRemedy sets; then more threads; then half as many tasks again.
func (s service) listCapacityRemedies(m *minute, taskCount int, buildRemedy func(taskCount int) Remedy) (remedies []Remedy) {
	if m.Resource == bottleneck.CPU && s.hasIdleVCPU() {
		remedies = s.listWorkerRemedies()
	}
	// Nobody runs three times the tasks all month for a slowdown, and they would only load the slow dependency further.
	const maxSlowdownRatio = 3
	areTasksPractical := !s.isSlowedDown(m) || taskCount <= maxSlowdownRatio*m.Count.Desired
	if areTasksPractical {
		remedies = append(remedies, buildRemedy(taskCount))
	}
	if m.Resource == bottleneck.Threads {
		changes := s.setKey(2*s.Threads, "threads")
		if s.isGiven("pool") && s.Pool < 2*s.Threads {
			changes = append(changes, s.setKey(2*s.Threads, "pool")...)
		}
		remedies = append(remedies, newRemedy(changes, "Run %d threads, since the %ss mostly wait.", 2*s.Threads, s.GetWorkNoun()))
	}
	if !areTasksPractical {
		return append(remedies, Remedy{Advice: "Shorten the timeout of the slow calls."})
	}
	return append(remedies, buildRemedy(roundUp(1.5*float64(taskCount))))
}

// listMinTasksRemedies is listCapacityRemedies with a higher minimum.
func (s service) listMinTasksRemedies(m *minute, taskCount int) []Remedy {
	return s.listCapacityRemedies(m, max(taskCount, s.MinTasks+1), func(taskCount int) Remedy {
		return newRemedy(s.setMinTasks(taskCount), "Keep %s running.", formatTasks(taskCount))
	})
}

// listWorkerRemedies runs one worker for each whole vCPU, with the memory that they need: first with
// the same threads in each worker, then with the same threads in each task, which opens no more connections.
func (s service) listWorkerRemedies() []Remedy {
	resized := *s.Service.Service
	resized.Workers = max(s.Workers+1, int(s.GetVCPUs()))
	changes := s.setKey(resized.Workers, "workers")
	// A tenth of the memory is left for requests.
	if requiredMiB := roundUp(resized.ComputeIdleMemory() / 0.9); !s.Memory.Assumed && requiredMiB > s.Memory.Limit {
		changes = append(changes, s.setTaskSize(s.CPU, requiredMiB)...)
	}
	noun := "workers (WEB_CONCURRENCY)"
	if s.Kind == sim.Worker {
		noun = "processes"
	}
	remedies := []Remedy{newRemedy(changes, "Run %d %s in each task, one for each vCPU.", resized.Workers, noun)}
	if threads := s.Workers * s.Threads / resized.Workers; threads >= 1 {
		remedies = append(remedies, newRemedy(slices.Concat(changes, s.setKey(threads, "threads")),
			"Run %d %s of %s in each task.", resized.Workers, noun, format.Plural(threads, "thread")))
	}
	return remedies
}
