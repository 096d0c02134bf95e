package metrics

// ServiceUtilization returns a service's CPUUtilization or MemoryUtilization, in
// percent: the CPU units or MiB that its tasks use, divided by perTask
// times tasks. It exceeds 100 when tasks may use more than
// they reserve, and is 0 when there is no task.
func ServiceUtilization(used, perTask float64, tasks int) float64 {
	return computePercent(used, perTask*float64(tasks))
}

// ComputeClusterUtilization returns a cluster's CPUUtilization or MemoryUtilization, in
// percent: the CPU units or MiB that all tasks use, divided by what the container
// instances registered. It is 0 when there is no instance.
func ComputeClusterUtilization(used, registered float64) float64 {
	return computePercent(used, registered)
}

func computePercent(part, whole float64) float64 {
	if whole <= 0 {
		return 0
	}
	return part * 100 / whole
}
