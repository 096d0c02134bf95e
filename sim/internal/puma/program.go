package puma

import "github.com/ecssim/ecssim/sim/internal/random"

// Program is the sequence of steps of an endpoint's requests.
type Program struct {
	Steps        []Step
	Distribution *random.Gamma
	IsConstant   bool  // the Distribution has next to no variance
	Memory       int64 // bytes
	HandOvers    bool  // reacquire the GVL wherever a real request releases it
}

// StepKind is the resource that a step uses.
type StepKind uint8

const (
	Compute StepKind = iota
	Query
	Wait
	Call
)

// Step is one part of a request.
type Step struct {
	Kind       StepKind
	Mean       float64
	Dependency int // for a Call
}

type opKind uint8

// A blocked thread's op is the one that runs when its timer fires, so it also
// identifies what the thread is waiting for.
const (
	opCompute        opKind = iota // continues at its opSlices if it may be preempted, or during warm-up
	opWait                         // also a query, if the database is not metered
	opSlices                       // repeats until remainingCPU is 0, then skips to the op after its opCompute
	opYield                        // waits for the threads that are queued for the GVL; if there are none, skips the yields that follow
	opRandomYield                  // an opYield that has a probability
	opExtendCompute                // a CPU step before another, which holds the GVL for both
	opJitteredWait                 // of constant duration, with hand-overs; continues at its opWait
	opCall                         // skips the next op, unless the call fails the request
	opCallFailed                   //
	opCheckout                     // skips the ops that follow a wait, unless it has to wait
	opPoolTimeout                  // skipped when a released connection is passed to the waiter
	opQuery                        // in a metered database; continues at its opWait
	opQueryEnd                     // needs no GVL
	opBorrow                       // from the pooler; needs no GVL, and runs again if its wait times out
	opRelease                      //
	opReleaseWithGVL               // before a CPU step; takes effect when that step acquires the GVL
	opRespond                      //
	opRequestTimeout               //
	opKeepAliveEnd                 // ends the wait for the connection's next request
	opHealthy                      //
)

type op struct {
	kind       opKind
	drawsNext  bool // it is a step, and not the last
	dependency int32
	skipCount  int32 // the number of ops between it and afterSkip
	next       *op
	afterSkip  *op // the alternative to next
	// nextDraw is the latest draw once the op has run: a step draws the duration of the step after it.
	nextDraw durationDraw

	peekOffset     random.Stream // see peekBits
	yieldThreshold uint64        // an opRandomYield's probability, out of 2^64
	maxJitter      float64       // nanoseconds
}

// These ops belong to no endpoint, and are never modified.
var (
	requestTimeoutOp = op{kind: opRequestTimeout}
	keepAliveEndOp   = op{kind: opKeepAliveEnd}
)

// compiler builds one endpoint's ops.
type compiler struct {
	*App
	ops        []op
	latestDraw durationDraw
}

func (a *App) compilePrograms(programs []Program) {
	a.healthCheck = int32(len(programs))
	a.Endpoints = make([]Endpoint, len(programs)+1)
	for i, p := range programs {
		a.Endpoints[i].memory = p.Memory
		a.hasMemory = a.hasMemory || p.Memory != 0
		(&compiler{App: a}).compileSteps(p, &a.Endpoints[i])
	}
	check, ops := &a.Endpoints[a.healthCheck], []op{{kind: opYield}, {kind: opHealthy}}
	linkOps(ops, 0)
	check.arrivalEntry, check.queuedEntry = &ops[0], &ops[0]
	check.firstDraw = newDurationDraw(random.GetGamma(1), 0, 0) // a health check has no step
}

// linkOps sets the successors and the peekOffset of each op but the last, which ends the request.
func linkOps(ops []op, arrivalIndex int) {
	for i := range len(ops) - 1 {
		o := &ops[i]
		o.next, o.afterSkip = &ops[i+1], &ops[i+1+int(o.skipCount)]
		o.peekOffset = random.GetOffset(1) - o.nextDraw.offset + random.Stream(i-arrivalIndex) // distinct for each op
		switch o.kind {
		case opCompute:
			o.afterSkip = &op{kind: opSlices, afterSkip: o.next, nextDraw: o.nextDraw}
			o.afterSkip.next = o.afterSkip
		case opJitteredWait, opQuery:
			o.afterSkip = &op{kind: opWait, drawsNext: o.drawsNext, next: o.next, nextDraw: o.nextDraw}
		}
	}
}

func (c *compiler) emitOps(kinds ...opKind) {
	for _, kind := range kinds {
		c.emitOp(op{kind: kind})
	}
}

func (c *compiler) emitOp(o op) {
	o.nextDraw = c.latestDraw
	c.ops = append(c.ops, o)
}

// advanceDraw makes the draw for step i the latest, if the program has such a step.
func (c *compiler) advanceDraw(p Program, i int) {
	if i >= len(p.Steps) {
		return
	}
	mean := p.Steps[i].Mean
	switch p.Steps[i].Kind {
	case Compute:
		mean *= c.cpuSlowdown
	case Call:
		mean = callMean
	}
	c.latestDraw = newDurationDraw(p.Distribution, i, mean)
}

func (c *compiler) compileSteps(p Program, e *Endpoint) {
	gvl, counts := gvlTracker{compiler: c, isEnabled: p.HandOvers && c.GVL}, c.HandOverCounts
	isCompute := func(i int) bool { return i < len(p.Steps) && p.Steps[i].Kind == Compute }

	c.latestDraw.distribution = p.Distribution
	c.advanceDraw(p, 0)
	e.firstDraw = c.latestDraw

	// The entries share one run of yields, and each skips those that it does not need. A thread
	// that waits on a connection releases the GVL once more, to read the request.
	maxCount := max(counts.OnArrival, counts.BetweenRequests, 1)
	gvl.release(float64(1 + maxCount))
	getEntry := func(count int) int { return min(maxCount-count, int(gvl.pending)) }
	arrivalIndex, queuedIndex, socketIndex := getEntry(counts.OnArrival), getEntry(counts.BetweenRequests), getEntry(1)

	isHolding := false
	for i, step := range p.Steps {
		emitTimedOp := func(kind opKind) {
			o := op{kind: kind, drawsNext: i+1 < len(p.Steps), dependency: int32(step.Dependency)}
			if gvl.isEnabled && p.IsConstant {
				o.maxJitter = min(jitterShare*step.Mean, maxJitter)
			}
			if kind == opWait && o.maxJitter > 0 {
				o.kind = opJitteredWait
			}
			c.advanceDraw(p, i+1)
			c.emitOp(o)
		}
		if step.Kind == Compute {
			gvl.acquireAllButLast()
			if isHolding && c.HoldPerQuery {
				c.emitOps(opReleaseWithGVL)
				isHolding = false
			}
			if isCompute(i + 1) {
				emitTimedOp(opExtendCompute)
			} else {
				emitTimedOp(opCompute)
			}
			continue
		}
		gvl.acquire()
		switch step.Kind {
		case Wait:
			emitTimedOp(opWait)
		case Call:
			emitTimedOp(opCall)
			c.ops[len(c.ops)-1].skipCount = 1
			c.emitOps(opCallFailed)
		case Query:
			if !isHolding {
				checkout := len(c.ops)
				c.emitOps(opCheckout, opPoolTimeout)
				gvl.release(1)
				gvl.acquire()
				c.ops[checkout].skipCount = int32(len(c.ops) - checkout - 1)
				c.emitBorrow(true)
				gvl.release(counts.AtCheckout)
			}
			gvl.release(counts.BeforeQuery)
			gvl.acquire()
			c.emitBorrow(false)
			if c.database.Metered {
				emitTimedOp(opQuery)
				c.emitOps(opQueryEnd)
			} else {
				emitTimedOp(opWait)
			}
			gvl.release(counts.AfterQuery)
			isHolding = true
		}
		gvl.release(1)
		if isHolding && c.HoldPerQuery && !(gvl.isEnabled && isCompute(i+1)) {
			gvl.acquire()
			c.emitOps(opRelease)
			isHolding = false
		}
	}
	gvl.acquire()
	if gvl.release(counts.BeforeResponse); gvl.pending > 0 && isHolding {
		c.emitOps(opRelease)
	}
	gvl.acquire()
	c.emitOps(opRespond)
	linkOps(c.ops, arrivalIndex)
	e.arrivalEntry, e.queuedEntry, e.socketEntry = &c.ops[arrivalIndex], &c.ops[queuedIndex], &c.ops[socketIndex]
}
