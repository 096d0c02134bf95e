package sim

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/ecssim/ecssim/sim/internal/puma"
)

// database limits connections, and slows queries when their concurrency exceeds its vCPUs.
type database struct {
	*puma.Database
	cfg              *Database
	contentionFactor float64 // slowdown factor from the previous tick's concurrency
	eventFactor      float64 // slowdown factor from events

	tick pooledTick // only with a pooler

	// Sums over the minute.
	cpuSum, slowdownSum          float64
	borrowedSum, poolerWaiterSum int
}

func newDatabase(cfg *Config) *database {
	c := &cfg.Database
	d := &database{cfg: c, contentionFactor: 1, eventFactor: 1}
	connections := math.MaxInt32
	if c.MaxConnections > 0 {
		connections = max(0, c.MaxConnections-c.OtherConnections)
	}
	var pooler *puma.Pooler
	if p := c.Pooler; p != nil && connections > 0 {
		pooler = &puma.Pooler{Size: c.GetPoolerSize(), WaitTimeout: timeoutToNanos(p.WaitTimeout), Pinned: p.Pinned}
		connections = cmp.Or(p.MaxClientConnections, math.MaxInt32)
	}
	slowed := slices.ContainsFunc(cfg.Events, func(e Event) bool { return e.Type == SlowDatabase })
	d.Database = puma.NewDatabase(connections, c.VCPUs > 0 || pooler != nil && !pooler.Pinned || slowed)
	d.Pooler = pooler
	return d
}

// GetPoolerSize returns the database connections that the pooler can open: its PoolSize,
// or what MaxConnections leaves if that is less, but at least 1. Pooler must not be nil.
func (d *Database) GetPoolerSize() int {
	if d.MaxConnections == 0 {
		return d.Pooler.PoolSize
	}
	return max(1, min(d.Pooler.PoolSize, d.MaxConnections-d.OtherConnections))
}

// updateContention sets the slowdown from the mean query concurrency in the second before now.
//
// With n concurrent queries, n x CPUShare / VCPUs is the slowdown at which they use
// exactly VCPUs. It does not depend on the previous slowdown, so it converges without
// oscillation.
func (d *database) updateContention(services []*service, now int) {
	d.slowdownSum += d.GetSlowdown()
	if d.Pooler != nil {
		inUse, waiters := d.Pooler.GetOccupancy()
		d.borrowedSum, d.poolerWaiterSum = d.borrowedSum+inUse, d.poolerWaiterSum+waiters
	}
	if !d.Metered {
		return
	}
	queries := float64(d.TakeQueryTime(secondsToNanos(now))) / float64(time.Second)
	if d.cfg.VCPUs > 0 {
		load := queries * d.cfg.CPUShare / d.cfg.VCPUs
		d.contentionFactor = max(1, load)
		d.cpuSum += 100 * min(1, load)
	}
	d.updateSlowdown(services, now)
}

// updateSlowdown applies the current factor to new and running queries, so that a long
// query does not keep the factor of its start.
func (d *database) updateSlowdown(services []*service, now int) {
	slowdown := d.contentionFactor * d.eventFactor
	if ratio := slowdown / d.GetSlowdown(); ratio != 1 {
		d.SetSlowdown(slowdown)
		for _, s := range services {
			for _, instance := range s.instances {
				instance.RescaleQueries(secondsToNanos(now), ratio)
			}
		}
	}
}

// closeMinute sets the database's fields of m. A pooler is assumed to open one connection
// per client, up to its size.
func (d *database) closeMinute(m *SharedMinute, seconds int) {
	connections := d.TakePeakConnections()
	if d.Pooler != nil {
		connections = min(connections, d.Pooler.Size)
	}
	m.Connections = d.cfg.OtherConnections + connections
	m.PoolerInUse, m.PoolerWaiters = float64(d.borrowedSum)/float64(seconds), float64(d.poolerWaiterSum)/float64(seconds)
	m.DatabaseCPU = d.cpuSum / float64(seconds)
	m.QuerySlowdownFactor = d.slowdownSum / float64(seconds)
	d.cpuSum, d.slowdownSum, d.borrowedSum, d.poolerWaiterSum = 0, 0, 0, 0
}
