package scenarios

import (
	"slices"

	"github.com/ecssim/ecssim/sim"
)

// Default memory usage, as shares of the task's size: when idle, and added when every thread is busy. Their sum is
// well below 1, so that assumed values cause no out-of-memory kill.
const (
	idleMemoryShare = 0.4
	busyMemoryShare = 0.2
)

// computeGivenMemory returns a task's peak MiB from the given memory keys alone.
func (r reader) computeGivenMemory(s *sim.Service) float64 {
	r = r.omitDefaults()
	maxRequestMemory := r.getFloat("memory_per_request")
	for _, t := range r.listItems("endpoint") {
		maxRequestMemory = max(maxRequestMemory, t.getFloat("memory"))
	}
	return float64(s.Workers) * (r.getFloat("memory_per_worker") + float64(s.Threads)*(r.getFloat("memory_per_thread")+maxRequestMemory))
}

// readMemory sets the task's memory limits and the usage of its workers, threads and requests.
func (r reader) readMemory(s *sim.Service) {
	tables := r.listItems("endpoint")
	m := &s.Memory
	m.Reservation = r.getInt("memory_reservation")
	m.Limit = r.getOrDefault("memory", max(computeDefaultMemory(s.CPU, r.computeGivenMemory(s)), m.Reservation))
	if m.Reservation > m.Limit {
		r.reportError(r.findLastOverridden("memory_reservation", "memory"),
			"memory_reservation (%d) is above memory (%d), the hard limit; change one", m.Reservation, m.Limit)
	}
	size, threadCount := float64(m.GetReserved()), float64(s.Workers*s.Threads)
	isObserved := r.getChild("observed").has("memory_percent")
	isGiven := isObserved || r.has("memory_per_worker", "memory_per_thread", "memory_per_request", "memory_leak_per_hour") ||
		slices.ContainsFunc(tables, func(t reader) bool { return t.has("memory") })

	perRequest := 0.0
	if !isGiven {
		perRequest = roundDerivedDefault(busyMemoryShare * size / threadCount)
	}
	perRequest = r.getOrDefault("memory_per_request", perRequest)
	m.PerThread = r.listDefaultsIf(isGiven).getFloat("memory_per_thread")
	m.LeakPerHour = r.omitDefaults().getFloat("memory_leak_per_hour")
	maxRequestMemory := perRequest
	for i := range s.Endpoints {
		s.Endpoints[i].Memory = perRequest
		if i < len(tables) { // observed work has no table
			s.Endpoints[i].Memory = tables[i].omitDefaults().getOrDefault("memory", perRequest)
		}
		maxRequestMemory = max(maxRequestMemory, s.Endpoints[i].Memory)
	}
	m.PerWorker = r.getFloat("memory_per_worker")
	if !isObserved && !r.has("memory_per_worker") {
		r.assumeWorkerMemory(s, maxRequestMemory)
	}
}

// assumeWorkerMemory sets a worker's idle MiB. To cause no out-of-memory kill, it is lowered until the task stays
// within 99% of its limit with maxRequestMemory on every thread and the whole run's leak.
func (r reader) assumeWorkerMemory(s *sim.Service, maxRequestMemory float64) {
	m, threadCount := &s.Memory, float64(s.Workers*s.Threads)
	defaultMemory := idleMemoryShare*float64(m.GetReserved()) - threadCount*m.PerThread
	m.Assumed = true
	availableMemory := 0.99*float64(m.Limit) - m.LeakPerHour*r.builder.Config.Duration.Hours()
	rest := min(defaultMemory, availableMemory-threadCount*(m.PerThread+maxRequestMemory))
	m.PerWorker = r.getOrDefault("memory_per_worker", roundDerivedDefault(max(0, rest)/float64(s.Workers)))
	if rest < defaultMemory {
		r.builder.addNote("%s: memory_per_worker is assumed to be only %.0f MiB, so that the assumption causes no out-of-memory kill; give it to see whether tasks run out of memory",
			r.path, m.PerWorker)
	}
}
