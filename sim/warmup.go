package sim

import "github.com/ecssim/ecssim/sim/internal/ecs"

// computeWarmupFactor returns the factor on a task's CPU steps at the given second of the run.
// A task that predates the run is warm.
func (s *Service) computeWarmupFactor(task *ecs.Task, second float64) float64 {
	if s.WarmupDuration <= 0 || task.LiveAt < 0 {
		return 1
	}
	servingAt := task.LiveAt + roundToSeconds(s.BootTime+s.LoadBalancer.RegistrationDelay)
	progress := (second - float64(servingAt)) / s.WarmupDuration.Seconds()
	return 1 + (s.WarmupFactor-1)*(1-min(max(progress, 0), 1))
}

// updateWarmup gives each task its factor at the middle of the second that begins at now.
func (s *service) updateWarmup(now int) {
	if s.WarmupDuration <= 0 {
		return
	}
	for _, instance := range s.instances {
		instance.SetWarmupFactor(s.computeWarmupFactor(instance.task, float64(now)+0.5))
	}
}

// computeFleetCapacity returns the maximum requests per second of the serving tasks at the given
// second, where a warm task serves taskCapacity.
func (f *fluidService) computeFleetCapacity(taskCapacity, second float64) float64 {
	capacity := float64(f.serving) * taskCapacity
	if f.WarmupDuration <= 0 {
		return capacity
	}
	for _, t := range f.tasks {
		if factor := f.computeWarmupFactor(t.task, second); t.isServing && factor > 1 {
			work := f.response.work
			work.Total += (factor - 1) * work.CPU
			work.CPU *= factor
			capacity -= max(0, taskCapacity-f.ComputeThroughput(work))
		}
	}
	return capacity
}

// applyWarmup returns the CPU seconds that a task uses, in span seconds around the given one, for
// work that takes a warm task cpuSeconds.
func (f *fluidService) applyWarmup(t *fluidTask, cpuSeconds, span, second float64) float64 {
	if factor := f.computeWarmupFactor(t.task, second); factor > 1 {
		return max(cpuSeconds, min(factor*cpuSeconds, span*f.ComputeUsableVCPUs()))
	}
	return cpuSeconds
}
