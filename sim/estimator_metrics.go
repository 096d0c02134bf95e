package sim

import (
	"slices"
	"time"

	"github.com/ecssim/ecssim/metrics"
	"github.com/ecssim/ecssim/sim/internal/ecs"
)

// estimateOccupancy returns, for one serving task, the busy threads, the requests without
// a thread, and the threads without a connection.
func (f *fluidService) estimateOccupancy() (busy, queued, waiters float64) {
	sample, threads := f.response.interpolateOccupancy(f.rate/f.response.getCapacity()), float64(f.Workers*f.Threads)
	excess := f.queued / float64(max(f.serving, 1))
	busy = min(threads, f.rate*sample.threadTime+excess)
	waiters = max(sample.waiters, busy-float64(f.Workers*f.Pool))
	return busy, min(f.maxBacklog, sample.queued+max(0, f.rate*sample.threadTime+excess-threads)), waiters
}

// observeStep adds a step of span seconds to every metric but ECS's samples.
func (f *fluidService) observeStep(arrived, dropped, span, wait float64) {
	for i, publisher := range f.publishers {
		switch publisher.aggregation {
		case ecsSamples: // collected by publishMetrics
		case latencyHistogram:
			f.recordLatencies(dropped/span, wait)
		case queueTimeHistogram:
			f.recordQueueTimes(publisher.histogram, dropped/span, wait)
		case pumaSamples:
			value := publisher.computeValue(f.Service, f.observeThreads(f.estimateOccupancy()))
			for _, t := range f.tasks {
				if t.task.State > ecs.Booting {
					f.addSample(&t.taskInstance, i, value*boolToFloat(t.isServing))
				}
			}
		default:
			queued, age := f.measureQueues(publisher.queues)
			o := observation{requests: arrived, targets: float64(f.serving), runningTasks: float64(f.ecs.Running), queueDepth: queued}
			if f.Kind == Worker {
				o.queueAge = age
			}
			// Random queueing is attributed to the last queue. Counters do not need that measurement, which costs exact runs.
			if publisher.aggregation != serviceSum && publisher.queues.includes(len(f.queues)-1) {
				o.queueDepth += f.response.interpolateOccupancy(f.rate/f.response.getCapacity()).queued * float64(f.serving)
			}
			if f.Kind == Web {
				o.queueDepth = min(o.queueDepth, f.maxBacklog*float64(f.serving))
			}
			publisher.addServiceObservation(f.Service, o, span)
		}
	}
}

// recordLatencies adds one step's latency distribution to the histogram. dropRate
// is in requests per second, and wait is the seconds spent in the fluid queue.
func (f *fluidService) recordLatencies(dropRate, wait float64) {
	if f.rate == 0 {
		return
	}
	for _, latency := range f.response.getSampleAt(f.rate / f.response.getCapacity()).latencies {
		if dropRate > 0 { // the queue is full, so Little's law gives the latency of every request that gets a response
			latency, wait = 0, f.queued/float64(f.serving)/f.rate
		}
		f.meter.responses.Record(latency + time.Duration(wait*float64(time.Second)))
	}
}

// recordQueueTimes is recordLatencies for the wait for a thread. A dropped request never gets one, so it is not recorded.
func (f *fluidService) recordQueueTimes(h *metrics.Histogram, dropRate, wait float64) {
	if f.rate == 0 || f.Kind != Web {
		return
	}
	for _, queueTime := range f.response.getSampleAt(f.rate / f.response.getCapacity()).queueTimes {
		if dropRate > 0 { // the queue is full, so Little's law gives every request's wait
			queueTime, wait = 0, min(f.queued/float64(f.serving), f.maxBacklog)/f.rate
		}
		h.Record(queueTime + time.Duration(wait*float64(time.Second)))
	}
}

// publishMetrics records ECS's samples, and publishes the completed buckets.
func (f *fluidService) publishMetrics(now int) {
	if now%samplePeriod == 0 {
		f.sampleTasks(now)
	}
	for i, publisher := range f.publishers {
		f.closeBucket(i, publisher, now)
	}
	if now%60 == 0 && f.meter.responses != nil {
		f.meter.responses.Reset()
	}
}

// sampleTasks records ECS's samples, if a policy reads them. Each run of adjacent tasks in the same state is observed once.
func (f *fluidService) sampleTasks(now int) {
	if !slices.ContainsFunc(f.publishers, func(p *metricPublisher) bool { return p.aggregation == ecsSamples }) {
		return
	}
	heldMiB, isMemory := 0.0, func(p Published) bool { return p.Metric.Name == metrics.Memory }
	if work := &f.response.work; work.Memory > 0 && slices.ContainsFunc(f.result.Published, isMemory) {
		busy, _, _ := f.estimateOccupancy()
		heldMiB = busy * work.Memory / max(work.Total, 1e-9)
	}
	for tasks := f.tasks; len(tasks) > 0; {
		first, count := tasks[0], 1
		// Tasks are oldest first, and age matters only while booting or leaking memory.
		for count < len(tasks) && tasks[count].cpuSeconds == first.cpuSeconds && tasks[count].isServing == first.isServing &&
			tasks[count].task.LiveAt+f.meter.bootSeconds <= now-samplePeriod && f.Memory.LeakPerHour == 0 {
			count++
		}
		cpu := f.accountCPU(&first.taskInstance, now, first.cpuSeconds)
		o := f.observeTask(&first.taskInstance, now, cpu, mebibytesToBytes(heldMiB*boolToFloat(first.isServing)))
		for i, publisher := range f.publishers {
			if publisher.aggregation == ecsSamples {
				value := publisher.computeValue(f.Service, o)
				for _, t := range tasks[:count] {
					f.addSample(&t.taskInstance, i, value)
					t.cpuSeconds, t.meter.cpuAt = 0, now
				}
			}
		}
		tasks = tasks[count:]
	}
}
