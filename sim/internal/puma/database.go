package puma

// Database is the tasks' view of the database: a connection limit, and a slowdown factor on queries.
type Database struct {
	Limit   int     // connections
	Metered bool    // queries are counted, and can be slowed; set before NewApp
	Pooler  *Pooler // nil for direct connections; set before NewApp

	open, peak int
	slowdown   float64
	running    int64 // queries
	queryTime  int64 // sum of end times minus start times, since TakeQueryTime
}

// NewDatabase returns a database that takes limit connections.
func NewDatabase(limit int, metered bool) *Database {
	return &Database{Limit: limit, Metered: metered, slowdown: 1}
}

func (d *Database) openConnection() bool {
	if d.open >= d.Limit {
		return false
	}
	d.open++
	d.peak = max(d.peak, d.open)
	return true
}

// attachDatabase opens a new task's extra connections. Their owners retry until they succeed, so
// they count even beyond Limit, and then take the next connections that are closed.
func (t *Task) attachDatabase() {
	d, extraCount := t.app.database, t.app.Workers*t.app.ExtraConnections
	d.open += extraCount
	d.peak = max(d.peak, d.open)
	if d.Pooler != nil {
		d.Pooler.addTask(t, extraCount)
	}
}

// detachDatabase closes all connections of a task whose threads have been interrupted.
func (t *Task) detachDatabase() {
	d, extraCount := t.app.database, t.app.Workers*t.app.ExtraConnections
	d.open -= extraCount
	for i := range t.workers {
		d.open -= t.workers[i].pool.open
	}
	if d.Pooler != nil {
		d.Pooler.removeTask(t, extraCount)
	}
}

// TakePeakConnections returns the maximum of open connections since its last call.
func (d *Database) TakePeakConnections() int {
	peak := min(d.peak, d.Limit)
	d.peak = d.open
	return peak
}

// startQuery executes opQuery, and returns its opWait. The sums of times may wrap around; their differences are still exact.
func (t *Task) startQuery(th *thread, o *op, now int64) *op {
	d := t.app.database
	d.running++
	d.queryTime -= now
	if d.slowdown != 1 {
		th.duration = scaleDuration(th.duration, d.slowdown)
	}
	if o.maxJitter > 0 {
		th.duration = t.addJitter(th, o, th.duration)
	}
	th.queryEnd = now + th.duration
	return o.afterSkip
}

// endQuery executes opQueryEnd.
func (d *Database) endQuery(now int64) {
	d.running--
	d.queryTime += now
}

// TakeQueryTime returns the total query nanoseconds in a metered database since its last
// call. Every task must have been advanced to now.
func (d *Database) TakeQueryTime(now int64) int64 {
	spent := d.queryTime + d.running*now
	d.queryTime -= spent
	return spent
}

// GetSlowdown returns the factor on the duration of queries.
func (d *Database) GetSlowdown() float64 { return d.slowdown }

// SetSlowdown sets the factor for new queries. Call Task.RescaleQueries for running ones.
func (d *Database) SetSlowdown(factor float64) { d.slowdown = factor }

// RescaleQueries multiplies the remaining duration of every running query by factor.
func (t *Task) RescaleQueries(now int64, factor float64) {
	if t.busy == 0 {
		return
	}
	for i := range t.threads {
		if th := &t.threads[i]; th.state == threadBusy && th.op.kind == opQueryEnd {
			th.queryEnd = now + int64(min(float64(th.queryEnd-now)*factor, float64(Never)))
			t.rescheduleThread(th, th.queryEnd)
		}
	}
}
