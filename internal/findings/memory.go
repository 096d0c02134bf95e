package findings

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/ecssim/ecssim/internal/bottleneck"
	"github.com/ecssim/ecssim/internal/format"
	"github.com/ecssim/ecssim/sim"
)

// Codes of the findings about a task's memory limit.
const (
	CodeMemoryExceedsTask Code = "memory-exceeds-task"
	CodeOutOfMemory       Code = "out-of-memory"
)

func init() {
	registerChecks(
		check{code: CodeMemoryExceedsTask, isStatic: true, detect: detectExcessIdleMemory},
		check{code: CodeOutOfMemory, detect: detectOutOfMemory, causes: listCausesBefore(capacityCauses, CodeOutOfMemory)},
	)
}

func detectExcessIdleMemory(s service) []Finding {
	idleMiB := s.ComputeIdleMemory()
	if s.Memory.Assumed || idleMiB <= float64(s.Memory.Limit) {
		return nil
	}
	return []Finding{{Severity: Error, Title: "The workers do not fit in the task's memory",
		Message: fmt.Sprintf("With no %s at all, %s of %s MiB take %s MiB, and the task is killed above %s.",
			s.GetWorkNoun(), format.Plural(s.Workers, "worker"), format.Rounded(idleMiB/float64(s.Workers)), format.Rounded(idleMiB), format.Integer(s.Memory.Limit)),
		Remedy:      Remedy{"Give it more memory, or run fewer workers.", s.setTaskSize(s.CPU, s.computeRequiredMemory())},
		impactScore: summarizeImpact(s.Minutes).computeScore(), explainedMinutes: s.Minutes, causedMinutes: s.Minutes}}
}

// computeRequiredMemory returns a task's peak memory in MiB with a 10% margin: idle
// memory, the requests of all threads, and the leak over the whole run.
func (s service) computeRequiredMemory() int {
	threadCount := float64(s.Workers * s.Threads)
	var totalShare, likelyMiB, worstCaseMiB float64
	for _, e := range s.Endpoints {
		totalShare += e.Share
	}
	for i, e := range s.Endpoints {
		// The threads on one endpoint are approximately Poisson. The mean plus 4 standard
		// deviations, plus 3 for the skew at small means, is exceeded with probability under 1e-4.
		meanThreads := threadCount * e.Share / totalShare * s.Config.ComputeEndpointWork(s.Service.Service, &s.Endpoints[i]).Total / max(s.Work.Total, 1e-9)
		likelyMiB += e.Memory * min(threadCount, meanThreads+4*math.Sqrt(meanThreads)+3)
		worstCaseMiB = max(worstCaseMiB, e.Memory*threadCount)
	}
	return roundUp(1.1 * (s.ComputeIdleMemory() + min(likelyMiB, worstCaseMiB) + s.Memory.LeakPerHour*s.Config.Duration.Hours()))
}

func detectOutOfMemory(s service) []Finding {
	kills, taskCount := s.ListIncidents(sim.OutOfMemory)
	if taskCount == 0 {
		return nil
	}
	impact := s.measureImpact(func(m *minute) bool { return m.Resource == bottleneck.Memory })
	f := impact.newFinding()
	f.Severity, f.Title = Error, formatTasks(taskCount)+" ran out of memory"
	f.Remedy = Remedy{"Give the task more memory.", s.setTaskSize(s.CPU, max(s.computeRequiredMemory(), s.Memory.Limit+1))}
	f.attributeMinutes(s.FilterMinutes(func(m *minute) bool {
		return m.Resource == bottleneck.Memory && m.Cause == bottleneck.CauseNotTaskCount
	}))
	firstKill, freeMiB := kills[0].At, float64(s.Memory.Limit)-s.ComputeIdleMemory()
	var explanation string
	switch hang, hasHang := s.findHang(); {
	case hasHang && firstKill > hang.from:
		explanation = "The hung client's queue grew until then, and the restart cleared it."
		f.Summary = fmt.Sprintf("Its queue grew until %s ran out of memory at %s, and the restart cleared it", formatTasks(taskCount), s.formatTime(firstKill))
		f.knownCause, f.Severity, f.impactScore = CodeSickTask, hang.impact.getSeverity(), 0
		f.Remedy = Remedy{Advice: "Stop the hang: more memory only makes it last longer."}
		if s.hasEvent(sim.CacheWrite) {
			f.offer(hang.buildRemedy())
		}
	case freeMiB < 0:
		explanation = "The workers alone do not fit."
	case s.Memory.LeakPerHour*firstKill.Hours() > freeMiB/4: // a smaller leak leaves most of the free memory to the requests
		explanation = fmt.Sprintf("A leak of %s MiB an hour fills the %s MiB that a new task has free, and tasks that start together are killed together.",
			format.Rounded(s.Memory.LeakPerHour), format.Rounded(freeMiB))
		f.Advice = "Fix the leak; more memory only delays the kill."
	default:
		largest := slices.MaxFunc(s.Endpoints, func(a, b sim.Endpoint) int { return cmp.Compare(a.Memory, b.Memory) })
		explanation = fmt.Sprintf("A task has %s MiB free when idle, and each %s to %s takes %s while up to %d run at once.",
			format.Rounded(freeMiB), s.GetWorkNoun(), largest.Name, format.Rounded(largest.Memory), s.Workers*s.Threads)
	}
	f.Message = fmt.Sprintf("The limit of %s MiB killed %s, starting at %s%s. %s",
		format.Integer(s.Memory.Limit), formatTasks(taskCount), s.formatTime(firstKill), impact.formatFailureClause(), explanation)
	return []Finding{f}
}
