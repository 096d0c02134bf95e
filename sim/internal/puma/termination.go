package puma

// This file terminates requests early: on a client timeout, a request timeout or the task's exit.

// ExpireRequests fails the requests whose client has timed out by now. Those that have a
// thread continue to run.
func (t *Task) ExpireRequests(now int64) {
	if now >= t.nextExpiry {
		t.scanForTimeouts(now)
	}
}

func (t *Task) scanForTimeouts(now int64) {
	expiredBefore := now - t.app.ClientTimeout
	oldest := now
	dropExpired := func(q *Queue) (dropped int) {
		check := Request{Endpoint: noThread}
		for ; q.Len() > 0 && q.Front().Sent <= expiredBefore; dropped++ {
			if r := *q.Pop(); r.Endpoint == t.app.healthCheck {
				check = r
			} else {
				t.recordClientTimeout(r)
			}
		}
		if q.Len() > 0 {
			oldest = min(oldest, q.Front().Sent)
		}
		// A health check has its own timeout, so the newest one stays in the queue.
		if check.Endpoint != noThread {
			q.head--
			*q.Front() = check
			dropped--
		}
		t.queued -= dropped
		return dropped
	}
	dropExpired(&t.backlog)
	for i := range t.workers {
		w := &t.workers[i]
		w.load -= dropExpired(&w.queue)
	}
	for i := range t.threads {
		switch th := &t.threads[i]; {
		case th.state != threadBusy || th.abandoned:
		case th.request.Sent <= expiredBefore:
			t.recordClientTimeout(th.request)
			th.abandoned = true
			t.abandoned++
		default:
			oldest = min(oldest, th.request.Sent)
		}
	}
	t.nextExpiry = oldest + t.app.ClientTimeout
}

func (t *Task) recordClientTimeout(r Request) {
	t.app.recordFailure(r, r.Sent+t.app.ClientTimeout, ClientTimeout)
}

// discardResponse ends a request whose client has timed out, and counts it unless ExpireRequests has.
func (t *Task) discardResponse(th *thread) {
	if th.abandoned {
		th.abandoned = false
		t.abandoned--
	} else {
		t.recordClientTimeout(th.request)
	}
}

// interruptThread cancels a blocked thread's wait.
func (t *Task) interruptThread(th *thread, now int64) {
	switch th.op.kind {
	case opPoolTimeout:
		t.removePoolWaiter(th)
	case opQueryEnd:
		t.app.database.endQuery(now)
	}
	if t.poolerClients != nil {
		t.leavePooler(th)
	}
}

// Close terminates the task at now, to which it must have been advanced. It closes its
// connections, and calls onLost for each request whose client was still waiting. The task
// must not be used again.
func (t *Task) Close(now int64, onLost func(Request)) {
	reportLost := func(r Request) {
		if r.Endpoint != t.app.healthCheck {
			onLost(r)
		}
	}
	for i := range t.threads {
		th := &t.threads[i]
		if th.state != threadBusy {
			continue
		}
		t.interruptThread(th, now)
		if th.heldSince != notHeld {
			th.checkInConnection(now)
		}
		if !th.abandoned {
			reportLost(th.request)
		}
	}
	t.detachDatabase()
	for i := range t.workers {
		w := &t.workers[i]
		for r := t.dequeueRequest(w); r != nil; r = t.dequeueRequest(w) {
			reportLost(*r)
		}
	}
}
