package puma

// Ruby preempts a thread after a time slice of 100 ms, which it checks on a timer tick every 10 ms.
// So a slice lasts minQuantum plus up to timerTick, in nanoseconds.
const (
	minQuantum = 95_000_000
	timerTick  = 10_000_000
)

// minSlice is the nanoseconds of a slice without work, which preserves FIFO order.
const minSlice = 1

// gvlQueue is the run queue of one GVL. It is FIFO, and a slice's duration is known when
// it is queued, so a slice ends that duration after its predecessor.
type gvlQueue struct {
	freeAt int64 // when its last slice ends; on the shared clock, if there is one

	// Only where vCPUs are shared.
	length int64   // slices
	last   *thread // the thread of the last slice
	id     int
}

// isBusy reports whether a thread that requests the GVL at now has to wait. The shared
// clock is never ahead of now, so only length decides where vCPUs are shared.
func (queue *gvlQueue) isBusy(now int64) bool { return max(queue.freeAt-now, queue.length) > 0 }

// getGVLFreeTime returns when the queue's last slice ends, or now if it is empty.
func (t *Task) getGVLFreeTime(queue *gvlQueue, now int64) int64 {
	if queue.length > 0 {
		return max(t.cpu.convertToRealTime(queue.freeAt), now)
	}
	return max(queue.freeAt, now)
}

// takeSlice removes from remainingCPU the nanoseconds that the thread runs before it is preempted, and returns them.
func (th *thread) takeSlice(o *op) int64 {
	slice := th.remainingCPU
	if slice > minQuantum {
		phase := (th.request.Work + o.nextDraw.offset).Split(uint64(slice))
		slice = min(slice, minQuantum+int64(phase.Float64()*timerTick))
	}
	th.remainingCPU -= slice
	return slice
}

// SetWarmupFactor sets the factor on the duration of the CPU steps that begin from now on.
func (t *Task) SetWarmupFactor(factor float64) {
	t.warmupFactor, t.singleSliceRange = factor, 0
	if factor == 1 {
		t.singleSliceRange = minQuantum
	}
}

// TakeCPU returns the vCPU nanoseconds used since its last call. The task must have been advanced to now.
func (t *Task) TakeCPU(now int64) float64 {
	if t.isCPUShared {
		t.cpu.readClock(now)
		now = t.cpu.clock
	}
	var unfinished int64
	if t.busy > 0 {
		for i := range t.gvlQueues {
			unfinished += max(t.gvlQueues[i].freeAt-now, 0)
		}
	}
	used := max(t.queuedCPUTime-unfinished, 0)
	t.queuedCPUTime -= used
	return float64(used) / t.app.cpuSlowdown
}
