package scenarios

import (
	"cmp"
	"math"
	"slices"

	"github.com/ecssim/ecssim/sim"
)

// This file reads the cluster and the dependencies, which all services share.

func (b *builder) readCluster() *sim.Cluster {
	r := b.root.getChild("cluster")
	if r.node == nil {
		return nil
	}
	c := &sim.Cluster{
		InstanceCPU:      r.getInt("instance_cpu"),
		InstanceMemory:   r.getInt("instance_memory"),
		Instances:        r.getInt("instances"),
		TasksPerInstance: r.getInt("tasks_per_instance"),
	}
	c.MinInstances = r.getOrDefault("min_instances", cmp.Or(c.Instances, r.getInt("max_instances")))
	c.MaxInstances = r.getOrDefault("max_instances", max(c.Instances, c.MinInstances))
	switch {
	case !r.isValid():
	case c.MaxInstances == 0:
		r.reportMissing("instances; give min_instances and max_instances")
	default:
		c.Instances = r.clampCount("instances", c.Instances, c.MinInstances, c.MaxInstances)
	}

	managed := r.listDefaultsIf(c.MaxInstances > c.MinInstances)
	c.TargetCapacity = managed.getInt("target_capacity")
	c.MinStep = managed.getInt("minimum_scaling_step_size")
	c.MaxStep = managed.getInt("maximum_scaling_step_size")
	c.LaunchTime = managed.getDuration("launch_time")
	c.Warmup = managed.getDuration("instance_warmup_period")
	if c.MinStep > c.MaxStep {
		r.reportError("minimum_scaling_step_size", "%d is above maximum_scaling_step_size (%d); change one", c.MinStep, c.MaxStep)
	}
	// US dollars per hour: a linear fit, in vCPUs and GiB, to the prices of c5, m5 and r5 instances in us-east-1.
	price := 0.034*float64(c.InstanceCPU)/1024 + 0.0036*float64(c.InstanceMemory)/1024
	c.InstancePrice = r.getOrDefault("instance_price", math.Round(price*1000)/1000)
	return c
}

func (b *builder) readDependencies() (list []sim.Dependency) {
	for _, r := range b.root.listItems("dependency") {
		name := r.node.name
		called, isMemoryAssumed := false, false
		for _, s := range b.Config.Services {
			if s.HasStep(sim.Call, name) {
				called, isMemoryAssumed = true, isMemoryAssumed || s.Memory.Assumed
			}
		}
		if r.node.similarName != "" && !called {
			r.reportMisspeltName()
		}
		hasEvent := func(t sim.EventType) bool {
			return slices.ContainsFunc(b.Config.Events, func(e sim.Event) bool { return e.Type == t && e.Dependency == name })
		}
		queued := 0.1
		if isMemoryAssumed {
			queued = 0 // assumed values must not cause an out-of-memory kill
		}
		cacheKeys := r.listDefaultsIf(hasEvent(sim.CacheWrite))
		d := sim.Dependency{
			Name:             name,
			Latency:          r.getDuration("latency"),
			Timeout:          r.getDuration("timeout"),
			FailOnTimeout:    r.listDefaultsIf(called && r.has("timeout")).getBool("fail_on_timeout"),
			QueuedCallMemory: r.listDefaultsIf(hasEvent(sim.CacheWrite) || hasEvent(sim.ClientHang)).getOrDefault("queued_call_memory", queued),
			MaxObjectSize:    cacheKeys.getInt("max_object_size"),
			KeyBytes:         cacheKeys.getInt("key_bytes"),
			SafeWriteBytes:   cacheKeys.getInt("safe_write_bytes"),
		}
		if d.ComputeChunkSize() < 1 {
			r.reportError(r.findLastOverridden("key_bytes", "max_object_size"),
				"key_bytes (%d) leaves no room for a value in max_object_size (%d); change one", d.KeyBytes, d.MaxObjectSize)
		}
		list = append(list, d)
	}
	return list
}
