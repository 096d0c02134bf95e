package puma

// callMean is the mean in nanoseconds of the draw for a Call, which is scaled to the dependency's latency when it begins.
const callMean = 1e12

// startCall executes opCall.
func (t *Task) startCall(th *thread, o *op, now int64) {
	d, next := &t.app.dependencies[o.dependency], o.next
	length := scaleDuration(th.takeDuration(o), d.Latency/callMean)
	if t.hung[o.dependency] {
		length = Never
		t.memory += d.QueuedCall
	}
	if length < d.Timeout || !d.FailOnTimeout {
		next = o.afterSkip
	}
	t.sleepUntil(th, now+min(length, d.Timeout), next)
}
