package puma

import (
	"time"

	"github.com/ecssim/ecssim/sim/internal/mintree"
)

// thread takes 128 bytes, so that it is indexed by a shift.
type thread struct {
	op           *op // that runs when its timer fires
	id           int
	duration     int64  // nanoseconds of its next step, drawn early to hide the latency of the lookup
	remainingCPU int64  // nanoseconds of a CPU step that exceeds its time slice
	successor    uint64 // the timer of the slice after its own, or mintree.None; only where vCPUs are shared
	deadline     int64  // the request timeout, or Never
	heldSince    int64  // when it got its connection
	queryEnd     int64  // may be past the deadline, unlike the timer
	endpoint     *Endpoint
	worker       *worker
	gvl          *gvlQueue

	request             Request
	next                int16 // in the stack of idle threads, or in the pool's wait queue
	consecutiveRequests int8  // on one keep-alive connection, up to maxConsecutiveRequests
	state               threadState
	abandoned           bool // its client has timed out, and been counted
}

type threadState uint8

const (
	threadIdle     threadState = iota // in its worker's stack
	threadBusy                        // it has a request
	threadOnSocket                    // it waits for the next request on a keep-alive connection
)

// beginRequest assigns the request to the thread, and returns its endpoint.
func (t *Task) beginRequest(th *thread, r *Request, now int64) *Endpoint {
	a := t.app
	endpoint := &a.Endpoints[r.Endpoint]
	th.duration = endpoint.firstDraw.getNanoseconds(endpoint.firstDraw.getBits(r))
	th.request, th.endpoint, th.state = *r, endpoint, threadBusy
	th.deadline = min(now+a.RequestTimeout, Never)
	t.busy++
	if a.hasMemory {
		t.memory += endpoint.memory
		t.peakMemory = max(t.peakMemory, t.memory)
	}
	for _, h := range a.QueueTimes {
		if r.Endpoint != a.healthCheck {
			h.Record(time.Duration(now - r.Sent))
		}
	}
	return endpoint
}

// sleepUntil blocks the running thread without the GVL. It resumes at op next.
func (t *Task) sleepUntil(th *thread, until int64, next *op) {
	th.op = next
	t.rescheduleThread(th, until)
}

// rescheduleThread changes the time at which a blocked thread resumes.
func (t *Task) rescheduleThread(th *thread, at int64) {
	t.timers.Set(th.id, packTimer(min(at, th.deadline), th))
}

// sendResponse executes opRespond, and returns what finishRequest does.
//
//go:noinline
func (t *Task) sendResponse(th *thread, now int64) *op {
	if waited := now - th.request.Sent; waited < t.app.ClientTimeout {
		t.app.OK++
		th.endpoint.Latency.Record(time.Duration(waited + th.request.PriorLatency))
	} else {
		t.discardResponse(th)
	}
	return t.finishRequest(th, now)
}

// abortRequest responds with an error, then calls finishRequest.
func (t *Task) abortRequest(th *thread, now int64, cause Cause) *op {
	if now-th.request.Sent < t.app.ClientTimeout {
		t.app.recordFailure(th.request, now, cause)
	} else {
		t.discardResponse(th)
	}
	return t.finishRequest(th, now)
}

// finishRequest releases the request's resources. It returns the first op of the thread's next
// request, or nil if it has none.
func (t *Task) finishRequest(th *thread, now int64) *op {
	t.memory -= th.endpoint.memory
	if th.heldSince != notHeld && th.checkInConnection(now) {
		t.resumePoolWaiter(th.worker, now, now)
	}
	t.busy--
	if t.app.KeepAlive && t.keepConnectionAlive(th, now) {
		return nil
	}
	if t.queued > 0 {
		return t.beginNextRequest(th, now)
	}
	t.releaseThread(th)
	return nil
}

// beginNextRequest begins the next queued request and returns its first op, or makes the thread
// idle and returns nil.
func (t *Task) beginNextRequest(th *thread, now int64) *op {
	for r := t.dequeueRequest(th.worker); r != nil; r = t.dequeueRequest(th.worker) {
		if now-r.Sent < t.app.ClientTimeout || r.Endpoint == t.app.healthCheck {
			th.consecutiveRequests = 0
			return t.beginRequest(th, r, now).queuedEntry
		}
		t.recordClientTimeout(*r)
	}
	t.releaseThread(th)
	return nil
}

// releaseThread makes the running thread idle.
func (t *Task) releaseThread(th *thread) {
	w := th.worker
	th.next, w.free = w.free, int16(th.id)
	w.load--
	th.state, th.consecutiveRequests = threadIdle, 0
	if !t.isCPUShared {
		t.timers.Set(th.id, mintree.None)
	}
}
