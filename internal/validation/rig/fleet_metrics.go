package main

import (
	"slices"
	"time"

	"gonum.org/v1/gonum/stat"

	"github.com/ecssim/ecssim/metrics"
)

// ECS samples each task every samplePeriod seconds, and a one-minute bucket lags the
// requests by one sample (docs/model.md, "Utilization").
const samplePeriod = 20

// sampleCPU adds one CPU sample to each task that has a container. A boot is not real, so its
// CPU is the scenario's boot_cpu.
func (s *scheduler) sampleCPU(now int) {
	for _, t := range s.filterTasks(func(t *task) bool { return t.startsAt < now && now <= t.exitsAt }) {
		from := max(now-samplePeriod, t.startsAt)
		bootSeconds := max(0, min(now, t.startsAt+toSeconds(s.service.BootTime))-from)
		used := readTaskCPU(t.id)
		available := compressTime(time.Duration(now-from)*time.Second) * time.Duration(s.service.Workers)
		t.cpuSamples = append(t.cpuSamples,
			100*float64(used-t.sampledCPU)/float64(available)+s.service.BootCPU*float64(bootSeconds)/float64(now-from))
		t.sampledCPU = used
	}
}

// closeCPUBucket returns the bucket of the samples since the last call. Each task has weight 1.
func (s *scheduler) closeCPUBucket() (bucket metrics.Bucket) {
	var samples []float64
	for _, t := range s.filterTasks(func(t *task) bool { return len(t.cpuSamples) > 0 }) {
		bucket.Count++
		bucket.Sum += stat.Mean(t.cpuSamples, nil)
		samples, t.cpuSamples = append(samples, t.cpuSamples...), nil
	}
	if len(samples) > 0 {
		bucket.Min, bucket.Max = slices.Min(samples), slices.Max(samples)
	}
	return bucket
}
