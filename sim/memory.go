package sim

// ComputeIdleMemory returns the MiB that an idle task uses, before any leak.
func (s *Service) ComputeIdleMemory() float64 {
	return float64(s.Workers) * (s.Memory.PerWorker + float64(s.Threads)*s.Memory.PerThread)
}

// computeMemory returns a task's MiB when its requests use heldBytes. A task that predates
// the run leaks from second 0.
func (s *service) computeMemory(instance *taskInstance, heldBytes int64, now int) float64 {
	hours := float64(max(0, now-max(instance.servingAt, 0))) * (1.0 / 3600)
	return s.meter.idleMemory + s.Memory.LeakPerHour*hours + float64(heldBytes)/bytesPerMiB
}

// enforceMemoryLimit kills a task that exceeded Memory.Limit in the second before now.
func (s *service) enforceMemoryLimit(instance *taskInstance, now int) {
	if s.computeMemory(instance, instance.TakePeakMemory(), now) > float64(s.Memory.Limit) {
		s.killTask(instance, now, OutOfMemory)
	}
}
