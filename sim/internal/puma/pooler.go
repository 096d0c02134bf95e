package puma

import (
	"time"

	"github.com/ecssim/ecssim/sim/internal/mintree"
)

// Pooler is a pool of database connections with one FIFO queue, which all tasks share.
//
// The end of a query is known when it begins, until the next tick changes the database's slowdown or
// stops a task. So a client's wait is known when it asks, if it ends within the tick; the other
// clients are served by a later BeginTick. No task ever has to resume another's thread.
type Pooler struct {
	Size        int   // database connections
	WaitTimeout int64 // Never for none
	// Pinned makes each client connection keep its database connection until its task exits.
	// Otherwise a database connection is borrowed for one query.
	Pinned bool
	// Now is the time up to which all tasks have asked for their connections. A task that
	// would ask later stops there, and that time is then its GetNextEventTime.
	Now int64

	pinnedCount int // above Size only through extra connections, which never wait
	waiterCount int
	first, last *poolerClient

	// The connections that have had a query in this tick. A key is the nanoseconds from tickStart
	// until the connection is free, then its slot; or mintree.None if the query outlasts the tick.
	connections mintree.Tree
	usedSlots   int
	holders     []*poolerClient // whose query outlasts the tick
	tickStart   int64
}

// slotBits is the width of a slot in a key of connections. A time within a tick takes 30 bits.
const slotBits = 32

// poolerClient is a thread's state at the pooler.
type poolerClient struct {
	state          clientState
	task           *Task
	thread         *thread
	timeoutAt      int64         // of its wait, or of its request if that is earlier
	previous, next *poolerClient // in the queue
}

type clientState uint8

const (
	clientIdle    clientState = iota
	clientWaiting             // in the queue
	clientHolding             // in holders
)

// emitBorrow emits opBorrow if the pooler's Pinned equals isPinned. A pinned
// connection is borrowed directly after a checkout, and any other directly before a query.
func (c *compiler) emitBorrow(isPinned bool) {
	if p := c.database.Pooler; p != nil && p.Pinned == isPinned {
		c.emitOps(opBorrow)
	}
}

// isAhead reports whether a thread at an opBorrow must stop, because another task may still ask before now.
func (p *Pooler) isAhead(th *thread, now int64) bool { return now > p.Now && !p.isPinnedFor(th) }

// isPinnedFor reports whether the connection that the thread has checked out is pinned.
// ActiveRecord's pool is LIFO, so a checkout gets a pinned connection if one is idle.
func (p *Pooler) isPinnedFor(th *thread) bool {
	pool := &th.worker.pool
	return p.Pinned && pool.open-pool.idle <= pool.pinnedCount
}

// borrowConnection executes opBorrow, which runs again if the wait times out. It returns the
// thread's next op, or nil if it is blocked, or idle after a timeout.
func (t *Task) borrowConnection(th *thread, o *op, now int64) *op {
	p, client := t.app.database.Pooler, &t.poolerClients[th.id]
	if client.state == clientWaiting {
		t.leavePooler(th)
		return t.abortRequest(th, now, PoolerTimeout)
	}
	if p.isPinnedFor(th) {
		return o.next
	}
	if p.Pinned {
		th.worker.pool.pinnedCount++
	}
	th.op, client.timeoutAt = o, min(now+p.WaitTimeout, th.deadline)
	if start := p.findFreeTime(now); start < client.timeoutAt {
		p.serveClient(client, start)
	} else {
		p.enqueueClient(client)
		t.rescheduleThread(th, client.timeoutAt)
	}
	return nil
}

// findFreeTime returns when a connection is free, from now on, or Never if none is within the tick.
func (p *Pooler) findFreeTime(now int64) int64 {
	switch key := p.connections.Min(); {
	case p.usedSlots+p.pinnedCount < p.Size:
		return now
	case key == mintree.None:
		return Never
	default:
		return max(now, p.tickStart+int64(key>>slotBits))
	}
}

// serveClient gives a connection to a thread that is at its opBorrow. start is a result of findFreeTime.
func (p *Pooler) serveClient(client *poolerClient, start int64) {
	t, th := client.task, client.thread
	if p.Pinned {
		p.pinnedCount++
		t.sleepUntil(th, start, th.op.next)
		return
	}
	wait := t.startQuery(th, th.op.next, start)
	t.sleepUntil(th, start+th.takeDuration(wait), wait.next)
	key := p.connections.Min()
	if key>>slotBits > uint64(start-p.tickStart) {
		key = p.addSlot()
	}
	p.holdConnection(client, key%(1<<slotBits))
}

func (p *Pooler) addSlot() uint64 {
	if p.usedSlots++; p.usedSlots > p.connections.CountSlots() {
		p.connections.Resize(p.usedSlots)
	}
	return uint64(p.usedSlots - 1)
}

// holdConnection occupies a slot until the client's query ends or is interrupted.
func (p *Pooler) holdConnection(client *poolerClient, slot uint64) {
	end := min(client.thread.queryEnd, client.thread.deadline) - p.tickStart
	key := uint64(end)<<slotBits | slot
	if end >= int64(time.Second) {
		key, client.state, p.holders = mintree.None, clientHolding, append(p.holders, client)
	}
	p.connections.Set(int(slot), key)
}

// BeginTick begins the second at start, to which every task must have been advanced. It
// serves the waiters that get a connection within that second.
func (p *Pooler) BeginTick(start int64) {
	if p.connections.CountSlots() == 0 {
		p.connections = mintree.New(1)
	}
	for slot := range p.usedSlots {
		p.connections.Set(slot, mintree.None)
	}
	holders := p.holders
	p.Now, p.tickStart, p.usedSlots, p.holders = start, start, 0, holders[:0]
	for _, client := range holders {
		if client.state == clientHolding {
			client.state = clientIdle
			p.holdConnection(client, p.addSlot())
		}
	}
	for client := p.first; client != nil; client = client.next {
		freeAt := p.findFreeTime(start)
		if freeAt == Never {
			return
		}
		if freeAt < client.timeoutAt {
			p.removeClient(client)
			p.serveClient(client, freeAt)
		}
	}
}

// leavePooler cancels a thread's wait, or frees the connection of a query that outlasts the tick.
func (t *Task) leavePooler(th *thread) {
	p, client := t.app.database.Pooler, &t.poolerClients[th.id]
	if client.state == clientWaiting {
		p.removeClient(client)
		if p.Pinned {
			th.worker.pool.pinnedCount--
		}
	}
	client.state = clientIdle
}

func (p *Pooler) enqueueClient(client *poolerClient) {
	client.state, client.previous, client.next = clientWaiting, p.last, nil
	if p.last == nil {
		p.first = client
	} else {
		p.last.next = client
	}
	p.last = client
	p.waiterCount++
}

// removeClient leaves client.next as it is.
func (p *Pooler) removeClient(client *poolerClient) {
	if client.previous == nil {
		p.first = client.next
	} else {
		client.previous.next = client.next
	}
	if client.next == nil {
		p.last = client.previous
	} else {
		client.next.previous = client.previous
	}
	client.state = clientIdle
	p.waiterCount--
}

// addTask creates a new task's state at the pooler, and pins its extra connections.
func (p *Pooler) addTask(t *Task, extraCount int) {
	t.poolerClients = make([]poolerClient, len(t.threads))
	for i := range t.threads {
		t.poolerClients[i] = poolerClient{task: t, thread: &t.threads[i]}
	}
	if p.Pinned {
		p.pinnedCount += extraCount
	}
}

// removeTask frees the pinned connections of a task that has no waiting thread.
func (p *Pooler) removeTask(t *Task, extraCount int) {
	if !p.Pinned {
		return
	}
	p.pinnedCount -= extraCount
	for i := range t.workers {
		p.pinnedCount -= t.workers[i].pool.pinnedCount
	}
}

// GetOccupancy returns the database connections that are in use at the end of the tick, and the clients that wait for one.
func (p *Pooler) GetOccupancy() (inUse, waiters int) {
	return min(p.pinnedCount+len(p.holders), p.Size), p.waiterCount
}
