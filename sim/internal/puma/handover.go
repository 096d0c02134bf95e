package puma

import "math"

// HandOverCounts is sim.HandOverCounts.
type HandOverCounts struct {
	OnArrival, BetweenRequests                          int
	AtCheckout, BeforeQuery, AfterQuery, BeforeResponse float64
}

// gvlTracker follows a thread's possession of the GVL while its program is compiled, and
// emits an opYield for each time that the thread queues for it.
//
// A thread releases the GVL in every blocking call, however short, and rejoins the back of the
// FIFO queue. The hand-overs themselves take no time, so an uncontended request takes exactly
// its steps.
type gvlTracker struct {
	*compiler
	isEnabled bool
	pending   float64 // acquisitions before the thread can run Ruby code again; a fraction is a probability
}

// release records that the thread releases the GVL count times.
func (g *gvlTracker) release(count float64) {
	if g.isEnabled {
		g.pending += count
	}
}

// acquire emits the pending acquisitions, before an op that runs Ruby code for no time.
func (g *gvlTracker) acquire() {
	for ; g.pending > 0; g.pending = max(g.pending-1, 0) {
		o := op{kind: opYield, skipCount: int32(math.Ceil(g.pending)) - 1}
		if g.pending < 1 {
			o.kind, o.yieldThreshold = opRandomYield, uint64(math.Ldexp(g.pending, 64))
		}
		g.emitOp(o)
	}
}

// acquireAllButLast is acquire before a CPU step, whose own slice is the last acquisition.
func (g *gvlTracker) acquireAllButLast() {
	g.pending = max(g.pending-1, 0)
	g.acquire()
}

// peekBits returns 64 random bits for one of the request's ops, which are independent of its durations.
func (th *thread) peekBits(o *op) uint64 { return (o.peekOffset - th.request.Work).GetBits() }

// A real wait ends a little early or late, so threads whose steps are multiples of each other have no
// fixed order. Without that, a change of 0.1% to a constant step could reverse every tie, and move a
// percentile by over 10%. The jitter is up to jitterShare of the step, and maxJitter nanoseconds.
const (
	jitterShare = 0.005
	maxJitter   = 1_000_000
)

// addJitter returns the duration of a wait with its jitter, which is on average 0, and 0 for a lone request.
func (t *Task) addJitter(th *thread, o *op, duration int64) int64 {
	if t.busy < 2 {
		return duration
	}
	return max(0, duration+int64((float64(th.peekBits(o))/(1<<63)-1)*o.maxJitter))
}
