package sim

// fluidQueue is one first-in, first-out queue of an estimate: a web service's requests, or one
// of a worker's job queues.
type fluidQueue struct {
	*queueWorkload
	weight float64 // the capacity that one of its requests uses, in mean requests of the service

	queued, cpu         float64 // requests waiting, and their CPU seconds
	oldestArrivalSecond int     // the second in which the oldest of them arrived
	age                 float64 // seconds that it has waited
}

// fluidStep is the outcome of one integration step.
type fluidStep struct {
	arrived, served, dropped float64 // requests
	cpuSeconds               float64 // of the served requests
	wait                     float64 // seconds: a lower bound for the served requests
}

// advance integrates the seconds from from to now. It serves up to capacity mean requests,
// and drops the requests that then remain above maxLength.
func (q *fluidQueue) advance(from, now int, capacity, maxLength float64) (step fluidStep) {
	step.arrived = q.arrivals[now] - q.arrivals[from]
	q.queued += step.arrived
	q.cpu += q.cpuSeconds[now] - q.cpuSeconds[from]
	if step.served = q.queued; q.queued*q.weight > capacity {
		step.served = capacity / q.weight
	}
	step.dropped = max(0, q.queued-step.served-maxLength)
	cpuPerRequest := q.cpu / max(q.queued, 1e-9)
	q.queued = max(0, q.queued-step.served-step.dropped)
	q.cpu, step.cpuSeconds = q.queued*cpuPerRequest, step.served*cpuPerRequest
	previousAge := q.age
	q.updateAge(now)
	step.wait = min(previousAge, q.age)
	return step
}

// updateAge computes how long the oldest queued request has waited.
func (q *fluidQueue) updateAge(now int) {
	if q.queued < 1 {
		q.oldestArrivalSecond, q.age = now, 0
		return
	}
	arrived := q.arrivals
	departed := arrived[now] - q.queued
	for arrived[q.oldestArrivalSecond+1] <= departed {
		q.oldestArrivalSecond++
	}
	q.age = float64(now-q.oldestArrivalSecond) - (departed-arrived[q.oldestArrivalSecond])/max(1, arrived[q.oldestArrivalSecond+1]-arrived[q.oldestArrivalSecond])
}

// measureQueues returns the total length of the queues in selection, and their highest age in seconds.
func (f *fluidService) measureQueues(selection queueSelection) (queued, age float64) {
	for i := range f.queues {
		if selection.includes(i) {
			queued, age = queued+f.queues[i].queued, max(age, f.queues[i].age)
		}
	}
	return queued, age
}
