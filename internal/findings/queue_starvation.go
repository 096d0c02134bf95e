package findings

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/ecssim/ecssim/internal/format"
	"github.com/ecssim/ecssim/sim"
)

// CodeQueueStarved is the code of the finding about long jobs that delay short or urgent ones.
const CodeQueueStarved Code = "queue-starved"

func init() {
	registerChecks(check{code: CodeQueueStarved, detect: detectStarvedQueue})
}

// longJobRatio is the ratio of mean durations from which a job counts as long beside another: an order of magnitude.
const longJobRatio = 10

// jobType is one endpoint of a worker, with its part in the run.
type jobType struct {
	*sim.EndpointResult
	queue         int // index, by priority
	duration      time.Duration
	threadSeconds float64 // that all its jobs need
}

func detectStarvedQueue(s service) []Finding {
	queued := s.measureImpact(func(m *minute) bool { return m.Wait > 0 })
	if s.Kind != sim.Worker || len(queued.minutes) == 0 || !s.isGiven("endpoint", s.Endpoints[0].Name) {
		return nil
	}
	var jobTypes []jobType
	var totalSeconds float64
	for i := range s.Endpoints {
		seconds, result := s.Config.ComputeEndpointWork(s.Service.Service, &s.Endpoints[i]).Total, &s.Result.Endpoints[i]
		jobTypes = append(jobTypes, jobType{result, s.FindQueue(s.Endpoints[i].Queue), toDuration(seconds), seconds * float64(result.Requests)})
		totalSeconds += seconds * float64(result.Requests)
	}
	slices.SortFunc(jobTypes, func(a, b jobType) int {
		return cmp.Or(cmp.Compare(b.threadSeconds, a.threadSeconds), cmp.Compare(a.Name, b.Name))
	})
	long := jobTypes[0]
	var starved []jobType
	for _, j := range jobTypes[1:] {
		if s.isStarved(j, long, jobTypes, totalSeconds) {
			starved = append(starved, j)
		}
	}
	if starved == nil {
		return nil
	}
	worst := slices.MaxFunc(starved, func(a, b jobType) int { return cmp.Compare(a.Latency.P95, b.Latency.P95) })
	// It ranks above the findings on the same minutes that attribute them to the task count.
	f := Finding{Severity: Warning, impactScore: queued.computeScore() + 1,
		Title: fmt.Sprintf("Long %s jobs held the threads that %s jobs waited for", long.Name, worst.Name),
		Message: fmt.Sprintf("%s took %s each, and %s of all thread time. The %s jobs take %s, but had a p95 latency of %s.",
			format.Plural(long.Requests, long.Name+" job"), format.Duration(long.duration), formatPercent(100*long.threadSeconds/totalSeconds),
			worst.Name, format.Duration(worst.duration), format.Duration(worst.Latency.P95))}
	if worst.queue >= long.queue {
		f.offer(newRemedy(s.setFirstQueue(starved), "Give the %s jobs a queue of higher priority, or run the %s jobs in a service of their own.", worst.Name, long.Name))
	}
	f.offer(Remedy{Advice: fmt.Sprintf("Priority does not interrupt a running job: run the %s jobs in a service of their own.", long.Name)})
	return []Finding{f}
}

// isStarved reports whether j's p95 wait was excessive, and jobs that are long beside it, or in
// a queue of lower priority, took over half of the thread time. long is the type that took the most.
func (s service) isStarved(j, long jobType, all []jobType, totalSeconds float64) bool {
	isBlocking := func(other jobType) bool { return other.duration >= longJobRatio*j.duration || other.queue > j.queue }
	var blockingSeconds float64
	for _, other := range all {
		if isBlocking(other) {
			blockingSeconds += other.threadSeconds
		}
	}
	minWait := s.ComputeMaxJobWait(j.duration.Seconds())
	if j.queue < long.queue {
		// With priority, a job waits only for a running one to end. Half of a long job's
		// duration is its mean remainder, which a p95 reaches only if every thread stays held.
		minWait = max(minWait, long.duration/2)
	}
	return isBlocking(long) && 2*blockingSeconds > totalSeconds && j.Latency.P95-j.duration > minWait
}

// setFirstQueue moves the job types to a new queue of the highest priority.
func (s service) setFirstQueue(jobTypes []jobType) settings {
	name := "urgent"
	for s.FindQueue(name) >= 0 {
		name += "_2"
	}
	changes := s.setKey(append([]string{name}, s.ListQueues()...), "queues")
	for _, j := range jobTypes {
		changes = append(changes, s.setKey(name, "endpoint", j.Name, "queue")...)
	}
	return changes
}
