package puma

// pool is one worker's ActiveRecord connection pool.
type pool struct {
	open, idle  int
	pinnedCount int   // the connections that are pinned at a pooler, or are waiting to be
	first, last int16 // the FIFO queue of waiting threads
}

const notHeld = -1

// countConnections returns the connections that are checked out.
func (t *Task) countConnections() (count int) {
	for i := range t.workers {
		count += t.workers[i].pool.open - t.workers[i].pool.idle
	}
	return count
}

// checkOutConnection assigns an idle connection to the thread.
func (th *thread) checkOutConnection(now int64) {
	th.worker.pool.idle--
	th.heldSince = now
}

// openOrAwaitConnection executes opCheckout when no connection is idle. It returns the thread's next op, or nil.
func (t *Task) openOrAwaitConnection(th *thread, o *op, now int64) *op {
	p := &th.worker.pool
	if p.open < t.app.Pool {
		if !t.app.database.openConnection() {
			return t.abortRequest(th, now, TooManyConnections)
		}
		p.open++
		p.idle++
		return o
	}
	if p.first == noThread {
		p.first = int16(th.id)
	} else {
		t.threads[p.last].next = int16(th.id)
	}
	p.last, th.next = int16(th.id), noThread
	t.waiters++
	t.sleepUntil(th, now+t.app.CheckoutTimeout, o.next)
	return nil
}

// removePoolWaiter removes a thread from the pool's wait queue. It is nearly always the first.
func (t *Task) removePoolWaiter(th *thread) {
	p := &th.worker.pool
	link, before := &p.first, int16(noThread)
	for *link != int16(th.id) {
		before = *link
		link = &t.threads[before].next
	}
	if *link = th.next; th.next == noThread {
		p.last = before
	}
	t.waiters--
}

// resumePoolWaiter gives the first waiter of w's pool the connection that is checked in at the given
// time, which is not before now.
func (t *Task) resumePoolWaiter(w *worker, now, at int64) {
	waiter := &t.threads[w.pool.first]
	t.removePoolWaiter(waiter)
	waiter.checkOutConnection(at)
	waiter.op = waiter.op.next // past opPoolTimeout
	if waiter.op.kind == opYield {
		t.rescheduleThread(waiter, at+1) // it queues for the GVL after the running thread's next op
	} else {
		t.runThreads(waiter, waiter.op, now, 0)
	}
}

// checkInConnection returns the thread's connection to its pool, and reports whether another thread waits for one.
func (th *thread) checkInConnection(now int64) (hasWaiter bool) {
	th.endpoint.ConnectionTime += float64(now - th.heldSince)
	th.heldSince = notHeld
	th.worker.pool.idle++
	return th.worker.pool.first != noThread
}
