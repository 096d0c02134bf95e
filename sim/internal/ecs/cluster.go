package ecs

import "slices"

// Group is a set of identical EC2 instances and its capacity provider.
type Group struct {
	CPU, Memory      int // registered by each instance
	TasksPerInstance int // 0 is no limit
	Min, Max         int
	TargetCapacity   int // percent
	MinStep, MaxStep int
	LaunchTime       int
	Warmup           int
}

// Cluster places tasks: on Fargate, or on a group of instances.
type Cluster struct {
	group     *Group
	instances []*instance // oldest first
	services  []*Service
	provider  provider

	launches, spotLaunches tokenBucket
}

type instance struct {
	cpu, memory int // reserved
	tasks       int
	readyAt     int
	isReady     bool
}

// NewCluster returns a cluster of the group's instances, or Fargate if group is nil.
func NewCluster(group *Group, instances int) *Cluster {
	account := tokenBucket{size: accountLaunchBurst, refill: accountLaunchesPerSecond}
	c := &Cluster{group: group, launches: account, spotLaunches: account}
	for range instances {
		c.instances = append(c.instances, &instance{isReady: true})
	}
	return c
}

// CountInstances returns the number of billed instances, and of those that can run tasks.
func (c *Cluster) CountInstances() (billed, ready int) {
	ready = len(c.instances)
	for ready > 0 && !c.instances[ready-1].isReady {
		ready--
	}
	return len(c.instances), ready
}

func (g *Group) canFit(host *instance, task *Config) bool {
	return host.cpu+task.CPU <= g.CPU && host.memory+task.Memory <= g.Memory &&
		(g.TasksPerInstance == 0 || host.tasks < g.TasksPerInstance)
}

func (host *instance) addTasks(task *Config, n int) {
	host.cpu += n * task.CPU
	host.memory += n * task.Memory
	host.tasks += n
}

// findInstanceFor returns the index of the oldest instance with capacity for the task, or
// -1. Oldest first lets the newest become empty.
func (c *Cluster) findInstanceFor(task *Config) int {
	return slices.IndexFunc(c.instances, func(host *instance) bool { return host.isReady && c.group.canFit(host, task) })
}

// isFull reports whether the task fits no instance, and the group cannot grow.
func (c *Cluster) isFull(task *Config) bool {
	billed, ready := c.CountInstances()
	return c.group != nil && billed == ready && billed >= c.group.Max && c.findInstanceFor(task) < 0
}

func (c *Cluster) placeTask(t *Task, task *Config) bool {
	if c.group == nil {
		return true
	}
	i := c.findInstanceFor(task)
	if i >= 0 {
		t.instance = c.instances[i]
		t.instance.addTasks(task, 1)
	}
	return i >= 0
}

func (c *Cluster) removeTask(t *Task, task *Config) {
	if t.instance != nil {
		t.instance.addTasks(task, -1)
		c.rescheduleUnplaced()
	}
}

// rescheduleUnplaced marks the services with unplaced tasks for scheduling.
func (c *Cluster) rescheduleUnplaced() {
	for _, s := range c.services {
		s.dirty = s.dirty || s.Unplaced > 0
	}
}

// Demand is a number of tasks of one size.
type Demand struct {
	Task  Config
	Count int
}

// CountInstancesFor returns the number of empty instances that the tasks need, packed
// first fit. Tasks larger than an instance are ignored.
func (g *Group) CountInstancesFor(demands []Demand) int {
	var packed []instance
	for _, d := range demands {
		if !g.canFit(&instance{}, &d.Task) {
			continue
		}
		for i, remaining := 0, d.Count; remaining > 0; {
			if i == len(packed) {
				packed = append(packed, instance{})
			}
			if g.canFit(&packed[i], &d.Task) {
				packed[i].addTasks(&d.Task, 1)
				remaining--
			} else {
				i++
			}
		}
	}
	return len(packed)
}

// ComputeSize returns ceil(needed x 100 / TargetCapacity), clamped to Min and Max.
func (g *Group) ComputeSize(needed int) int {
	return min(max((needed*100+g.TargetCapacity-1)/g.TargetCapacity, g.Min), g.Max)
}
