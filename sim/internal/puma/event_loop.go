package puma

import "github.com/ecssim/ecssim/sim/internal/mintree"

// runThreads executes th from op o at now, unless o is nil, and then runs every event before until.
// It returns earlier if a thread has to wait for the other tasks: see Pooler.Now.
//
// A run spends most of its time here, on instructions and on mispredicted branches. So the frequent
// ops are tested in order, which is faster than a jump table, and share one copy of the code that blocks a
// thread. Profile-guided optimization inlines one level of calls; the noinline marks in this package
// make it inline a function's callees instead of the function.
//
//go:noinline
func (t *Task) runThreads(th *thread, o *op, now, until int64) {
	for {
		for o != nil {
			// A case continues with the thread's next op, or ends in a slice, or sets the timer of a wait.
			var timer uint64
			slice := int64(minSlice)
			switch {
			case o.kind == opCompute:
				if slice = th.duration; uint64(slice-minSlice) >= t.singleSliceRange {
					th.remainingCPU = max(scaleDuration(th.takeDuration(o), t.warmupFactor), minSlice)
					o = o.afterSkip
					continue
				}
				t.queuedCPUTime += slice
			case o.kind == opWait:
				timer = packTimer(min(now+th.duration, th.deadline), th)
				goto setTimer
			case o.kind == opYield:
				if !th.gvl.isBusy(now) {
					o = o.afterSkip
					continue
				}
			case o.kind == opCheckout:
				if th.worker.pool.idle == 0 {
					o = t.openOrAwaitConnection(th, o, now)
					continue
				}
				th.checkOutConnection(now)
				o = o.afterSkip
				continue
			case o.kind == opRespond:
				o = t.sendResponse(th, now)
				continue
			case o.kind == opRandomYield:
				// One branch that is seldom taken is mispredicted less often than two.
				if boolToInt(th.gvl.isBusy(now))&boolToInt(th.peekBits(o) < o.yieldThreshold) == 0 {
					o = o.afterSkip
					continue
				}
			case o.kind == opReleaseWithGVL:
				at := t.getGVLFreeTime(th.gvl, now)
				if o = o.next; th.checkInConnection(at) {
					t.resumePoolWaiter(th.worker, now, at)
				}
				continue
			case o.kind == opSlices:
				if th.remainingCPU == 0 {
					o = o.afterSkip
					continue
				}
				slice = th.takeSlice(o)
				t.queuedCPUTime += slice
			case o.kind == opBorrow && t.app.database.Pooler.isAhead(th, now):
				t.sleepUntil(th, now, o)
				return
			default:
				o = t.executeOp(th, o, now)
				continue
			}
			if t.isCPUShared {
				t.queueSharedSlice(th, now, slice)
				goto drawNext
			}
			th.gvl.freeAt = max(th.gvl.freeAt, now) + slice
			timer = packTimer(th.gvl.freeAt, th)
		setTimer:
			t.timers.Set(th.id, timer)
		drawNext: // last, so that it overlaps the latency of the timer tree
			th.op = o.next
			if o.drawsNext {
				th.duration = o.nextDraw.getNanoseconds(o.nextDraw.getBits(&th.request))
			}
			break
		}
		if timer := t.timers.Min(); timer <= t.cpu.next {
			if now = int64(timer >> threadBits); now >= until {
				return
			}
			th = &t.threads[timer&(MaxThreads-1)]
			if t.isCPUShared {
				t.timers.Set(th.id, mintree.None)
			}
		} else {
			if now = int64(t.cpu.next >> threadBits); now >= until {
				return
			}
			th = &t.threads[t.cpu.next&(MaxThreads-1)]
			t.endSharedSlice(th, now)
		}
		if o = th.op; now >= th.deadline {
			o = &requestTimeoutOp
		}
	}
}

// executeOp executes an op that runThreads does not. It returns the thread's next op, or nil if the
// thread has blocked or become idle.
func (t *Task) executeOp(th *thread, o *op, now int64) *op {
	switch o.kind {
	case opExtendCompute:
		earlier := th.takeDuration(o)
		th.duration = min(earlier+th.duration, Never)
	case opJitteredWait:
		th.duration = t.addJitter(th, o, th.duration)
		return o.afterSkip
	case opQuery:
		return t.startQuery(th, o, now)
	case opCall:
		t.startCall(th, o, now)
		return nil
	case opRequestTimeout:
		t.interruptThread(th, now)
		return t.abortRequest(th, now, RequestTimeout)
	case opCallFailed:
		return t.abortRequest(th, now, DependencyTimeout)
	case opPoolTimeout:
		t.removePoolWaiter(th)
		return t.abortRequest(th, now, PoolTimeout)
	case opQueryEnd:
		t.app.database.endQuery(now)
	case opBorrow:
		return t.borrowConnection(th, o, now)
	case opRelease:
		if th.checkInConnection(now) {
			t.resumePoolWaiter(th.worker, now, now)
		}
	case opKeepAliveEnd:
		return t.beginNextRequest(th, now)
	case opHealthy:
		t.LastHealthy = max(t.LastHealthy, th.request.Sent)
		t.discardResponse(th)
		return t.finishRequest(th, now)
	}
	return o.next
}
