package sim

import (
	"math"

	"github.com/ecssim/ecssim/metrics"
	"github.com/ecssim/ecssim/sim/internal/ecs"
)

func newCluster(cfg *Config) *ecs.Cluster {
	c := cfg.Cluster
	if c == nil {
		return ecs.NewCluster(nil, 0)
	}
	group := &ecs.Group{CPU: c.InstanceCPU, Memory: c.InstanceMemory, TasksPerInstance: c.TasksPerInstance,
		Min: c.MinInstances, Max: c.MaxInstances, TargetCapacity: c.TargetCapacity,
		MinStep: c.MinStep, MaxStep: c.MaxStep, LaunchTime: roundToSeconds(c.LaunchTime), Warmup: roundToSeconds(c.Warmup)}
	if c.Instances > 0 {
		return ecs.NewCluster(group, c.Instances)
	}
	var tasks []ecs.Demand
	for _, i := range cfg.sortServiceIndices() {
		tasks = append(tasks, ecs.Demand{Task: cfg.Services[i].buildECSConfig(), Count: cfg.Services[i].Tasks})
	}
	return ecs.NewCluster(group, group.ComputeSize(group.CountInstancesFor(tasks)))
}

// usage is the CPU and memory used, and their capacity, in CPU units x seconds and MiB x seconds.
type usage struct{ cpu, cpuCapacity, memory, memoryCapacity float64 }

func (u *usage) add(other usage) {
	*u = usage{u.cpu + other.cpu, u.cpuCapacity + other.cpuCapacity, u.memory + other.memory, u.memoryCapacity + other.memoryCapacity}
}

// clusterUsage accumulates the services' usage of the cluster.
type clusterUsage struct {
	minute, total usage
	billed, ready int // instance-seconds in the minute
}

func (run *simulation) measureCluster() {
	billed, ready := run.cluster.CountInstances()
	run.usage.billed += billed
	run.usage.ready += ready
}

// closeClusterMinute sets the cluster's fields of m. The services' minutes must be closed first.
func (run *simulation) closeClusterMinute(m *SharedMinute, seconds int) {
	u := &run.usage
	if c := run.cfg.Cluster; c != nil {
		u.minute.cpuCapacity = float64(u.ready * c.InstanceCPU)
		u.minute.memoryCapacity = float64(u.ready * c.InstanceMemory)
		run.result.InstanceHours += float64(u.billed) / 3600
		run.result.Cost += float64(u.billed) / 3600 * c.InstancePrice
	}
	m.Instances = float64(u.billed) / float64(seconds)
	m.ClusterCPU = math.NaN()
	m.ClusterMemory = math.NaN()
	if u.minute.cpuCapacity > 0 {
		m.ClusterCPU = metrics.ComputeClusterUtilization(u.minute.cpu, u.minute.cpuCapacity)
		m.ClusterMemory = metrics.ComputeClusterUtilization(u.minute.memory, u.minute.memoryCapacity)
	}
	u.total.add(u.minute)
	*u = clusterUsage{total: u.total}
}

// computeTaskHourPrice returns the hourly price of one on-demand Fargate task, in US dollars.
func (s *Service) computeTaskHourPrice() float64 {
	return s.GetVCPUs()*s.Price.VCPUHour + float64(s.Memory.Limit)/1024*s.Price.GBHour
}

// computeFargateCost returns the price of the usage, in US dollars.
func (s *Service) computeFargateCost(u ecs.Usage) float64 {
	return (float64(u.Seconds) - float64(u.Spot)*s.Price.SpotDiscount) / 3600 * s.computeTaskHourPrice()
}
