package puma

// QuotaPeriod is the period of Linux's CFS bandwidth control as ECS configures it, 100 ms, in nanoseconds.
const QuotaPeriod = 100_000_000

// cpuQuota limits a task on a fraction of a vCPU. The task runs at full speed until it has used
// its CPU time for the period, and is then throttled until the next period. In its methods, running is
// the number of active GVL queues, each of which keeps a core busy while the task is not throttled.
type cpuQuota struct {
	coreCount int
	limit     int64 // CPU nanoseconds per period; 0 is no quota
	remaining int64 // of limit, in the period that ends at periodEnd
	periodEnd int64
}

// consume charges the interval from start to end, and returns its unthrottled nanoseconds.
func (q *cpuQuota) consume(start, end int64, running int) (unthrottled int64) {
	cores := int64(min(running, q.coreCount))
	if cores > 0 {
		unthrottled = min(min(end, q.periodEnd)-start, q.remaining/cores)
		q.remaining -= unthrottled * cores
	}
	if end < q.periodEnd {
		return unthrottled
	}
	wholePeriods, intoPeriod := (end-q.periodEnd)/QuotaPeriod, (end-q.periodEnd)%QuotaPeriod
	q.periodEnd, q.remaining = end-intoPeriod+QuotaPeriod, q.limit
	if cores == 0 {
		return 0
	}
	perPeriod := min(q.limit/cores, QuotaPeriod)
	last := min(intoPeriod, perPeriod)
	q.remaining -= last * cores
	return unthrottled + wholePeriods*perPeriod + last
}

// findEnd returns when the task has been unthrottled for duration since start, the end of the last call of consume.
func (q *cpuQuota) findEnd(start, duration int64, running int) int64 {
	cores := int64(min(running, q.coreCount))
	if cores == 0 {
		return start
	}
	first := min(q.periodEnd-start, q.remaining/cores)
	if duration <= first {
		return start + duration
	}
	duration -= first
	perPeriod := min(q.limit/cores, QuotaPeriod)
	wholePeriods := min((duration-1)/perPeriod, Never/QuotaPeriod)
	return q.periodEnd + wholePeriods*(QuotaPeriod-perPeriod) + duration
}
