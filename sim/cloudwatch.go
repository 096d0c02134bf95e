package sim

import (
	"cmp"
	"math"

	"github.com/ecssim/ecssim/metrics"
	"github.com/ecssim/ecssim/policy"
	"github.com/ecssim/ecssim/sim/internal/ecs"
)

// metricPublisher builds the buckets of one metric that a policy reads. Other metrics are not computed.
type metricPublisher struct {
	metricModel
	series       *metrics.Series
	period       int // seconds
	sampleOffset int // by which a bucket's samples precede its time stamp

	noDataAtZeroTasks bool // see policy.Metric
	queues            queueSelection

	bucket    metrics.Bucket // of a metric that each task reports
	sum       float64        // of a metric of the whole service
	hasData   bool
	histogram *metrics.Histogram // of a metric that has percentiles
}

// taskSamples accumulates one task's samples of one metric in the current bucket.
type taskSamples struct {
	sum      float64
	count    int
	min, max float64
}

// createPublishers creates a publisher in the source service for each metric that a policy reads.
func (run *simulation) createPublishers() {
	for _, reader := range run.services {
		for _, f := range reader.scaler.Feeds() {
			source := reader
			if f.Metric.Service != "" {
				source = run.services[run.cfg.findService(f.Metric.Service)]
			}
			source.addPublisher(newMetricPublisher(f, source.resolveQueues(f.Metric.Queues)))
			source.result.Published = append(source.result.Published, Published{Metric: f.Metric})
		}
	}
}

// addPublisher connects a publisher to the source of its histogram, if it has one.
func (s *service) addPublisher(f *metricPublisher) {
	s.publishers = append(s.publishers, f)
	switch f.aggregation {
	case latencyHistogram:
		s.meter.responses = cmp.Or(s.meter.responses, new(metrics.Histogram))
		f.histogram = s.meter.responses
	case queueTimeHistogram:
		f.histogram = new(metrics.Histogram)
		if s.app != nil && s.Kind == Web { // an estimate has no app, and records the histogram itself
			s.app.QueueTimes = append(s.app.QueueTimes, f.histogram)
		}
	}
}

func newMetricPublisher(from policy.Feed, queues queueSelection) *metricPublisher {
	f := &metricPublisher{metricModel: getMetricModel(from.Metric.Name), series: from.Series, period: roundToSeconds(from.Metric.Resolution),
		noDataAtZeroTasks: from.Metric.NoDataAtZeroTasks, queues: queues}
	// In recorded histories, a one-minute ECS bucket lags the requests by one sample.
	if f.aggregation == ecsSamples && f.period > samplePeriod {
		f.sampleOffset = samplePeriod
	}
	return f
}

// addServiceObservation adds an interval, of the given seconds, to the bucket
// of a service-level metric. Other metrics ignore it.
func (f *metricPublisher) addServiceObservation(s *Service, o observation, seconds float64) {
	value := f.computeValue(s, o)
	if math.IsNaN(value) {
		return
	}
	switch f.aggregation {
	case serviceSum:
		f.sum, f.hasData = f.sum+value, true
	case serviceMean:
		f.sum, f.hasData = f.sum+value*seconds/float64(f.period), true
	case serviceMax:
		f.sum, f.hasData = max(f.sum, value), true
	}
}

// sampleTasks records ECS's CPU and memory samples of every task that has a container.
func (s *service) sampleTasks(now int) {
	for _, instance := range s.instances {
		o := s.observeTask(instance, now, s.collectCPU(instance, now), instance.GetLoad().Memory)
		for i, f := range s.publishers {
			if f.aggregation == ecsSamples {
				s.addSample(instance, i, f.computeValue(s.Service, o))
			}
		}
	}
}

// observeTask returns ECS's samples of a task that used cpu (CPU units x seconds), and whose
// requests use heldBytes. A new task's first sample covers only the time since its
// container started.
func (s *service) observeTask(instance *taskInstance, now int, cpu float64, heldBytes int64) observation {
	sampledSeconds := float64(min(max(now-instance.task.LiveAt, 1), samplePeriod))
	return observation{cpuPercent: metrics.ServiceUtilization(cpu/sampledSeconds, float64(s.CPU), 1),
		memoryPercent: s.computeMemoryPercent(s.computeMemory(instance, heldBytes, now))}
}

func (s *service) addSample(instance *taskInstance, publisherIndex int, value float64) {
	if instance.meter.samples == nil {
		instance.meter.samples = make([]taskSamples, len(s.publishers))
	}
	t := &instance.meter.samples[publisherIndex]
	if t.count == 0 || value < t.min {
		t.min = value
	}
	if t.count == 0 || value > t.max {
		t.max = value
	}
	t.sum += value
	t.count++
}

// flushSamples moves a stopping task's samples into their buckets.
func (s *service) flushSamples(instance *taskInstance) {
	for i := range instance.meter.samples {
		s.publishers[i].mergeSamples(&instance.meter.samples[i])
	}
}

// mergeSamples adds a task to the bucket with weight 1, regardless of how long it ran.
// ECS's minimum and maximum are single samples; Puma's are means over the period.
func (f *metricPublisher) mergeSamples(t *taskSamples) {
	if t.count == 0 {
		return
	}
	mean := t.sum / float64(t.count)
	if f.aggregation != ecsSamples {
		t.min, t.max = mean, mean
	}
	b := &f.bucket
	if b.Count == 0 {
		b.Min, b.Max = t.min, t.max
	}
	*b = metrics.Bucket{Count: b.Count + 1, Sum: b.Sum + mean, Min: min(b.Min, t.min), Max: max(b.Max, t.max)}
	*t = taskSamples{}
}

// publishMetrics adds the second before now to each metric, and publishes the completed buckets.
func (s *service) publishMetrics(now int) {
	for i, f := range s.publishers {
		switch f.aggregation {
		case ecsSamples, latencyHistogram, queueTimeHistogram: // collected by sampleTasks, closeMinute and the tasks
		case pumaSamples:
			s.samplePuma(i, f)
		default:
			f.addServiceObservation(s.Service, s.observeSecond(f.queues, now), 1)
		}
		s.closeBucket(i, f, now)
	}
}

// closeBucket publishes the bucket of the publisher at index i, if its period ends at now.
func (s *service) closeBucket(i int, f *metricPublisher, now int) {
	if (now+f.sampleOffset)%f.period != 0 {
		return
	}
	for _, instance := range s.instances {
		if instance.meter.samples != nil {
			f.mergeSamples(&instance.meter.samples[i])
		}
	}
	if f.hasData && (s.ecs.Running > 0 || !f.noDataAtZeroTasks) {
		f.bucket = metrics.Single(f.sum)
	}
	if h := f.histogram; h != nil {
		n := float64(h.Count())
		f.bucket = metrics.Bucket{Count: n, Sum: n * h.Mean().Seconds(),
			Min: h.Quantile(0).Seconds(), Max: h.Max().Seconds(), Latency: h}
	}
	f.series.Publish(now+f.sampleOffset-f.period, f.bucket)
	record := &s.result.Published[i]
	record.Averages = append(record.Averages, f.bucket.Sum/f.bucket.Count)
	f.bucket, f.sum, f.hasData = metrics.Bucket{}, 0, false
	if f.aggregation == queueTimeHistogram {
		f.histogram.Reset()
	}
}

// observeSecond returns the service-level observation of the second before now.
func (s *service) observeSecond(queues queueSelection, now int) observation {
	second := &s.meter.second
	o := observation{requests: float64(second.sent), targets: float64(second.targets),
		runningTasks: float64(s.ecs.Running), queueDepth: float64(second.queued)}
	if s.jobs != nil {
		depth, age := s.jobs.measureQueues(queues, now)
		o.queueDepth, o.queueAge = float64(depth), age.Seconds()
	}
	return o
}

// samplePuma adds one sample of each task that has booted to the publisher at index i.
func (s *service) samplePuma(i int, f *metricPublisher) {
	for _, instance := range s.instances {
		if instance.task.State > ecs.Booting {
			load := instance.GetLoad()
			s.addSample(instance, i, f.computeValue(s.Service, s.observeThreads(float64(load.Busy), float64(load.Queued), float64(load.Waiters))))
		}
	}
}
