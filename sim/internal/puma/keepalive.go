package puma

// A keep-alive connection is bound to the worker that accepted it. Up to Puma 6 it also
// holds the thread after each response, waiting for another request, which starves the
// backlog under load. The values are Puma 5's defaults; times are in nanoseconds.
const (
	keepAliveWait          = 200_000_000
	maxConsecutiveRequests = 10 // on one connection, while other requests wait (max_fast_inline)
)

// socket is an idle keep-alive connection.
type socket struct {
	thread      int16 // that served its last request
	holdsThread bool  // the thread waits on it for up to keepAliveWait
	idleSince   int64
}

// keepConnectionAlive keeps a finished request's connection open, and reports whether the
// thread waits on it.
func (t *Task) keepConnectionAlive(th *thread, now int64) bool {
	if th.request.Endpoint == t.app.healthCheck || now-th.request.Sent >= t.app.ClientTimeout {
		return false
	}
	w := th.worker
	th.consecutiveRequests = min(th.consecutiveRequests+1, maxConsecutiveRequests)
	isAtLimit := th.consecutiveRequests >= maxConsecutiveRequests
	if isAtLimit && w.free == noThread && t.backlog.Len() > 0 {
		return false // Puma closes the connection, to accept one from the backlog
	}
	holdsThread := !t.app.QueuePerWorker && !(isAtLimit && w.queue.Len() > 0)
	t.sockets = append(t.sockets, socket{int16(th.id), holdsThread, now})
	if !holdsThread {
		return false
	}
	th.state, th.deadline = threadOnSocket, Never
	t.sleepUntil(th, now+keepAliveWait, &keepAliveEndOp)
	return true
}

// closeExpiredSockets closes every idle connection if the newest has timed out, and reports whether it did.
func (t *Task) closeExpiredSockets(now int64) bool {
	if now-t.sockets[len(t.sockets)-1].idleSince < t.app.SocketTimeout {
		return false
	}
	t.sockets = t.sockets[:0]
	return true
}

// reuseSocket removes the newest idle connection. It returns the thread that last used it,
// and whether that thread is still waiting on it.
func (t *Task) reuseSocket(now int64) (last *thread, isWaiting bool) {
	s := t.sockets[len(t.sockets)-1]
	t.sockets = t.sockets[:len(t.sockets)-1]
	return &t.threads[s.thread], s.holdsThread && now-s.idleSince <= keepAliveWait
}
