package puma

import "github.com/ecssim/ecssim/sim/internal/mintree"

// Task is one running Puma, or one Sidekiq. The fields that every request uses come first:
// least outstanding requests visits a large fleet in random order.
type Task struct {
	app         *App
	threads     []thread
	workers     []worker
	sockets     []socket // idle keep-alive connections, newest last
	busy        int      // threads with a request
	queued      int      // requests without a thread
	abandoned   int32    // busy threads whose client has timed out
	isCPUShared bool

	// singleSliceRange is minQuantum, or 0 during warm-up. So one comparison finds the CPU steps that are
	// one slice of their drawn duration: those from minSlice to this many nanoseconds.
	singleSliceRange uint64
	queuedCPUTime    int64        // CPU time of the slices queued since TakeCPU, or unfinished then
	memory           int64        // bytes, above the idle task's usage
	timers           mintree.Tree // by thread, up to the highest that has been used
	cpu              sharedCPU

	gvlQueues     []gvlQueue
	backlog       Queue
	tieBreakIndex int // the worker that is selected in the next tie
	waiters       int // threads waiting for a connection
	peakMemory    int64
	hung          []bool
	warmupFactor  float64

	poolerClients []poolerClient // by thread; nil without a pooler

	nextExpiry int64 // no client can time out before this

	// LastHealthy is the send time of the latest health check that got a response.
	LastHealthy int64
}

type worker struct {
	load  int   // threads that are not free, and requests in its queue
	free  int16 // the top of a stack of idle threads
	pool  pool
	queue Queue // that only this worker can serve
}

const noThread = -1

// NewTask returns an idle task with no connections open.
func (a *App) NewTask() *Task {
	t := &Task{
		app:         a,
		timers:      mintree.New(1),
		threads:     make([]thread, a.Workers*a.Threads),
		workers:     make([]worker, a.Workers),
		gvlQueues:   make([]gvlQueue, a.gvlQueueCount),
		cpu:         sharedCPU{next: mintree.None},
		hung:        make([]bool, len(a.dependencies)),
		LastHealthy: -1,
	}
	t.SetWarmupFactor(1)
	if a.sharingRates != nil {
		t.initSharedCPU()
	}
	for i := range t.workers {
		t.workers[i].pool.first = noThread
	}
	for i := range t.threads {
		t.threads[i] = thread{id: i, worker: &t.workers[i%a.Workers], gvl: &t.gvlQueues[i%a.gvlQueueCount], heldSince: notHeld}
	}
	t.sortIdleThreads()
	t.attachDatabase()
	return t
}

// sortIdleThreads makes every worker use its lowest thread indexes first, which keeps the timer tree
// shallow. It returns the highest index of a thread that is not idle, or 0.
func (t *Task) sortIdleThreads() (highestIndex int) {
	for i := range t.workers {
		t.workers[i].free = noThread
	}
	for i := len(t.threads) - 1; i >= 0; i-- {
		if th := &t.threads[i]; th.state == threadIdle {
			th.next, th.worker.free = th.worker.free, int16(i)
		} else {
			highestIndex = max(highestIndex, i)
		}
	}
	return highestIndex
}

// ShrinkTimers removes the levels that a burst has added to the timer tree, and that every later event would climb.
func (t *Task) ShrinkTimers() {
	const minSlotCount = 16 // a smaller tree would soon grow again
	if t.timers.CountSlots() > minSlotCount {
		t.timers.Resize(t.sortIdleThreads() + 1)
	}
}

func packTimer(at int64, th *thread) uint64 { return uint64(at)<<threadBits | uint64(th.id) }

// GetNextEventTime returns the time of the task's next event, or Never.
func (t *Task) GetNextEventTime() int64 { return int64(min(t.timers.Min(), t.cpu.next) >> threadBits) }

// Advance runs every event before the given time, or until it has to wait for Pooler.Now.
func (t *Task) Advance(until int64) { t.runThreads(nil, nil, 0, until) }

// Admit submits a request at now, to which the task must have been advanced. It returns
// false if the backlog is full.
func (t *Task) Admit(r *Request, now int64) bool { return t.AdmitAndAdvance(r, now, 0) }

// AdmitAndAdvance is Admit followed by Advance, in one pass of the event loop.
func (t *Task) AdmitAndAdvance(r *Request, now, until int64) bool {
	w, isBound := &t.workers[0], t.app.QueuePerWorker
	if len(t.workers) > 1 {
		if t.tieBreakIndex++; t.tieBreakIndex == len(t.workers) {
			t.tieBreakIndex = 0
		}
	}
	if len(t.sockets) > 0 && r.Endpoint != t.app.healthCheck && !t.closeExpiredSockets(now) {
		th, isWaiting := t.reuseSocket(now)
		if isWaiting {
			t.timers.Set(th.id, mintree.None)
			t.runThreads(th, t.beginRequest(th, r, now).socketEntry, now, until)
			return true
		}
		w, isBound = th.worker, true
	} else if len(t.workers) > 1 {
		w = &t.workers[t.selectLeastBusyWorker()]
	}
	if w.free == noThread {
		isQueued := t.enqueueRequest(w, r, isBound)
		t.Advance(until)
		return isQueued
	}
	th := &t.threads[w.free]
	if th.id >= t.timers.CountSlots() {
		t.timers.Resize(th.id + 1)
	}
	w.free = th.next
	w.load++
	t.runThreads(th, t.beginRequest(th, r, now).arrivalEntry, now, until)
	return true
}

// If inlined, the min calls compile to branches, which random loads mispredict.
//
//go:noinline
func (t *Task) selectLeastBusyWorker() int {
	// The load is in the high bits and the index in the low bits, so one min selects the worker.
	best := t.workers[t.tieBreakIndex].load<<(threadBits+1) | t.tieBreakIndex
	for i := range t.workers {
		best = min(best, t.workers[i].load<<(threadBits+1)|MaxThreads|i)
	}
	return best & (MaxThreads - 1)
}

// enqueueRequest queues a request for worker w if isBound, else for any worker.
func (t *Task) enqueueRequest(w *worker, r *Request, isBound bool) bool {
	switch {
	case isBound:
		w.load++
		w.queue.Push(*r)
	case t.app.Backlog > 0 && t.backlog.Len() >= t.app.Backlog:
		return false
	default:
		t.backlog.Push(*r)
	}
	t.queued++
	return true
}

// dequeueRequest removes the next request for an idle thread of w, or returns nil.
func (t *Task) dequeueRequest(w *worker) *Request {
	q := &t.backlog
	if w.queue.Len() > 0 {
		q = &w.queue
		w.load--
	} else if q.Len() == 0 {
		return nil
	}
	t.queued--
	return q.Pop()
}

// SendHealthCheck submits a health check, which waits for a thread and the GVL like any
// request. Its response updates LastHealthy.
func (t *Task) SendHealthCheck(now int64) {
	t.Admit(&Request{Sent: now, Endpoint: t.app.healthCheck}, now)
}

// HangClient blocks the task's client for a dependency until the task exits.
func (t *Task) HangClient(dependency int) { t.hung[dependency] = true }

// IsHung reports whether HangClient was called for the dependency.
func (t *Task) IsHung(dependency int) bool { return t.hung[dependency] }

// CountOutstanding returns the number of requests whose client is still waiting.
func (t *Task) CountOutstanding() int { return t.busy + t.queued - int(t.abandoned) }

// Load is a snapshot of a task's occupancy.
type Load struct {
	Busy, Queued         int   // requests with a thread, and without
	Waiters, Connections int   // threads waiting for a connection, and holding one
	Memory               int64 // bytes, above the idle task's usage
}

// GetLoad returns the task's current occupancy.
func (t *Task) GetLoad() Load {
	return Load{t.busy, t.queued, t.waiters, t.countConnections(), t.memory}
}

// TakePeakMemory returns the highest Load.Memory since its last call.
func (t *Task) TakePeakMemory() int64 {
	peak := max(t.peakMemory, t.memory)
	t.peakMemory = 0
	return peak
}
