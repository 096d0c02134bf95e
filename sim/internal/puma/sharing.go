package puma

import (
	"math/bits"

	"github.com/ecssim/ecssim/sim/internal/mintree"
)

// sharedCPU is processor sharing, for a task with more GVL queues than vCPUs. All active
// queues run at one speed, so slices are timed on a virtual clock that runs at that speed,
// and their end times stay valid when it changes.
type sharedCPU struct {
	next    uint64       // the timer of the slice that ends first
	ends    mintree.Tree // each queue's first slice, on the shared clock
	rates   []sharingRate
	running int      // active GVL queues
	clock   int64    // the shared clock
	clockAt int64    // when it was last read
	quota   cpuQuota // the clock stops while the task is throttled
}

// sharingRate is a speed and its inverse, in fixed point: every event depends on a product
// with one of them, and converting through float64 takes four times as long.
type sharingRate struct{ speed, slowdown uint64 }

// Fractional bits. The integer bits suffice for the longest run, and for a queue with a
// whole quantum from every thread.
const (
	speedBits    = 63
	slowdownBits = 40
)

// minSpeed makes a slice last at most 5 days, so that it ends before Never.
const minSpeed = 1.0 / (1 << 22)

// multiplyFixedPoint multiplies a duration by a factor that has point fractional bits.
func multiplyFixedPoint(length int64, factor uint64, point uint) int64 {
	product, _ := bits.Mul64(uint64(length)<<(64-point), factor)
	return int64(product)
}

// computeSharingRates returns the speed of each queue, indexed by the number of active queues.
func computeSharingRates(queueCount int, vcpus float64) []sharingRate {
	s := make([]sharingRate, queueCount+1)
	for running := 1; running <= queueCount; running++ {
		speed := min(1, max(vcpus/float64(running), minSpeed))
		s[running] = sharingRate{uint64(speed * (1 << speedBits)), uint64((1 << slowdownBits) / speed)}
	}
	return s
}

func (t *Task) initSharedCPU() {
	t.isCPUShared, t.cpu.rates = true, t.app.sharingRates
	t.cpu.ends, t.cpu.quota = mintree.New(len(t.gvlQueues)), t.app.quota
	for i := range t.gvlQueues {
		t.gvlQueues[i].id = i
	}
}

// queueSharedSlice blocks the thread until it has run for slice nanoseconds of the shared clock.
//
//go:noinline
func (t *Task) queueSharedSlice(th *thread, now, slice int64) {
	c, queue := &t.cpu, th.gvl
	previous := queue.last
	queue.last, th.successor = th, mintree.None
	if queue.length++; queue.length > 1 {
		queue.freeAt += slice
		previous.successor = packTimer(queue.freeAt, th)
		return
	}
	c.readClock(now)
	c.running++
	queue.freeAt = c.clock + slice
	c.setFirstSlice(queue, packTimer(queue.freeAt, th))
}

// endSharedSlice removes the slice that ends first, which is the thread's.
func (t *Task) endSharedSlice(th *thread, now int64) {
	c, queue := &t.cpu, th.gvl
	if c.quota.limit > 0 {
		c.quota.consume(c.clockAt, now, c.running)
	}
	c.clock, c.clockAt = int64(c.ends.Min()>>threadBits), now
	queue.length--
	c.running -= boolToInt(queue.length == 0)
	c.setFirstSlice(queue, th.successor)
}

// boolToInt compiles without a branch.
func boolToInt(condition bool) int {
	if condition {
		return 1
	}
	return 0
}

func (c *sharedCPU) readClock(now int64) {
	elapsed := now - c.clockAt
	if c.quota.limit > 0 {
		elapsed = c.quota.consume(c.clockAt, now, c.running)
	}
	c.clock += multiplyFixedPoint(elapsed, c.rates[c.running].speed, speedBits)
	c.clockAt = now
}

// convertToRealTime returns when the shared clock reaches the given time, at its current speed.
// Both conversions round down, so the clock is never past the end of a queued slice.
func (c *sharedCPU) convertToRealTime(shared int64) int64 {
	duration := multiplyFixedPoint(shared-c.clock, c.rates[c.running].slowdown, slowdownBits)
	if c.quota.limit > 0 {
		return min(c.quota.findEnd(c.clockAt, duration, c.running), Never)
	}
	return c.clockAt + duration
}

// setFirstSlice stores the timer of a queue's first slice, or mintree.None, and recomputes next.
//
//go:noinline
func (c *sharedCPU) setFirstSlice(queue *gvlQueue, timer uint64) {
	first := c.ends.Set(queue.id, timer)
	next := uint64(c.convertToRealTime(int64(first>>threadBits)))<<threadBits | first&(MaxThreads-1)
	if first == mintree.None {
		next = first
	}
	c.next = next
}
