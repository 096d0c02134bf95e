package ecs

import "slices"

const (
	providerSecond       = 30 // of each minute, at which it acts on the previous one; recorded at 30 and 36
	lowMinutesToScaleIn  = 15 // consecutive, before a scale-in, as AWS documents
	initialInstanceCount = 2  // launched into an empty group, as AWS documents
)

// provider is the state of managed scaling.
type provider struct {
	desired      int // instances, as of the last complete minute
	lowMinutes   int // consecutive minutes with fewer instances desired than exist
	warmupEndsAt int // no scale-out before this
}

// Tick registers the instances that have finished launching, and runs the capacity provider.
func (c *Cluster) Tick(now int) {
	if c.group == nil {
		return
	}
	for _, host := range slices.Backward(c.instances) {
		if host.isReady {
			break
		}
		if host.readyAt <= now {
			host.isReady = true
			c.rescheduleUnplaced()
		}
	}
	switch {
	case now < 60:
	case now%60 == 0:
		c.provider.recordMinute(c.group.ComputeSize(c.countNeededInstances()), len(c.instances))
	case now%60 == providerSecond:
		c.resizeGroup(c.provider.computeGroupSize(c.group, now, len(c.instances)), now)
	}
}

// countNeededInstances returns the number of instances that placed and unplaced tasks need.
func (c *Cluster) countNeededInstances() int {
	var waiting []Demand
	for _, s := range c.services {
		waiting = append(waiting, Demand{s.config, s.Unplaced})
	}
	if additional := c.group.CountInstancesFor(waiting); additional > 0 {
		_, ready := c.CountInstances()
		return ready + min(max(additional, c.group.MinStep), c.group.MaxStep)
	}
	used := 0
	for _, host := range c.instances {
		used += min(host.tasks, 1)
	}
	return used
}

func (p *provider) recordMinute(desired, instances int) {
	p.desired = desired
	p.lowMinutes++
	if desired >= instances {
		p.lowMinutes = 0
	}
}

// computeGroupSize returns the new size of the group.
func (p *provider) computeGroupSize(g *Group, now, instances int) int {
	switch {
	case p.desired > instances && now >= p.warmupEndsAt:
		p.warmupEndsAt = now + g.Warmup
		if instances == 0 {
			return min(initialInstanceCount, g.Max)
		}
		return p.desired
	case p.lowMinutes >= lowMinutesToScaleIn:
		return max(p.desired, instances-max(1, (instances-1)/2)) // under half at a time
	}
	return instances
}

// resizeGroup launches instances, or terminates empty ones: those with tasks have termination protection.
func (c *Cluster) resizeGroup(size, now int) {
	for len(c.instances) < size {
		c.instances = append(c.instances, &instance{readyAt: now + c.group.LaunchTime})
	}
	for i := len(c.instances) - 1; i >= 0 && len(c.instances) > size; i-- {
		if c.instances[i].tasks == 0 {
			c.instances = slices.Delete(c.instances, i, i+1)
		}
	}
}
