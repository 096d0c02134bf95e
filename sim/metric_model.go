package sim

import (
	"cmp"
	"math"
	"time"

	"github.com/ecssim/ecssim/metrics"
)

// observation is the state from which every metric is computed. The engine fills
// one in for each second, the estimator for each step, ComputeMinuteMetric for a
// minute of a result, and EstimateMetric for a constant rate.
type observation struct {
	// Of one task.
	cpuPercent, memoryPercent float64
	busyPercent               float64 // of its threads
	backlog                   float64 // requests without a thread
	poolWaiters               float64 // threads without a connection

	// Of the service.
	requests     float64 // attempts sent during the interval
	targets      float64 // tasks that receive requests
	runningTasks float64
	queueDepth   float64 // queued jobs, or requests in all backlogs
	queueAge     float64 // seconds that the oldest queued job has waited
	latency      float64 // seconds
	queueTime    float64 // seconds that a request waited for a thread
}

// aggregation is how observations are combined into a CloudWatch bucket.
type aggregation int

const (
	ecsSamples         aggregation = iota + 1 // of each task, every samplePeriod
	pumaSamples                               // of each task that has booted, every second
	serviceSum                                // over the period
	serviceMean                               // weighted by time
	serviceMax                                // over the period
	latencyHistogram                          // of the requests that ended in the period
	queueTimeHistogram                        // of the requests that got a thread in the period
)

// metricModel defines how a metric is simulated.
type metricModel struct {
	aggregation aggregation
	// computeValue returns NaN where CloudWatch has no data.
	computeValue func(s *Service, o observation) float64
	// computeRange returns the bounds of one sample. If nil, they are 0 and Info.Max.
	computeRange func(s *Service) (lower, upper float64)
}

// metricModels has one entry for each metric in metrics.ListMetrics.
var metricModels = map[metrics.Name]metricModel{
	metrics.CPU: {
		aggregation:  ecsSamples,
		computeValue: func(_ *Service, o observation) float64 { return o.cpuPercent },
		computeRange: func(s *Service) (float64, float64) {
			return s.IdleCPU, s.IdleCPU + 100*s.ComputeUsableVCPUs()/s.GetVCPUs()
		},
	},
	metrics.Memory: {
		aggregation:  ecsSamples,
		computeValue: func(_ *Service, o observation) float64 { return o.memoryPercent },
		computeRange: func(s *Service) (float64, float64) { return 0, s.computeMemoryPercent(float64(s.Memory.Limit)) },
	},
	metrics.RequestsPerTarget: {
		aggregation: serviceSum,
		computeValue: func(_ *Service, o observation) float64 {
			if o.targets == 0 {
				return math.NaN()
			}
			return o.requests / o.targets
		},
	},
	metrics.RequestCount: {
		aggregation: serviceSum,
		computeValue: func(s *Service, o observation) float64 {
			if o.targets == 0 && s.Kind == Web {
				return math.NaN() // a load balancer counts only requests for which it selected a target
			}
			return o.requests
		},
	},
	metrics.Latency: {
		aggregation:  latencyHistogram,
		computeValue: func(_ *Service, o observation) float64 { return o.latency },
		computeRange: computeWaitRange,
	},
	metrics.QueueTime: {
		aggregation:  queueTimeHistogram,
		computeValue: func(_ *Service, o observation) float64 { return o.queueTime },
		computeRange: computeWaitRange,
	},
	metrics.BusyThreads: {
		aggregation:  pumaSamples,
		computeValue: func(_ *Service, o observation) float64 { return o.busyPercent },
	},
	metrics.PumaBacklog: {
		aggregation:  pumaSamples,
		computeValue: func(_ *Service, o observation) float64 { return o.backlog },
		computeRange: func(s *Service) (float64, float64) {
			switch {
			case s.Kind == Worker:
				return 0, 0
			case s.Queueing == PerWorkerQueue || s.Backlog == 0:
				return 0, math.Inf(1)
			}
			return 0, float64(s.Backlog)
		},
	},
	metrics.PoolWaiters: {
		aggregation:  pumaSamples,
		computeValue: func(_ *Service, o observation) float64 { return o.poolWaiters },
		computeRange: func(s *Service) (float64, float64) { return 0, float64(s.Workers * max(0, s.Threads-s.Pool)) },
	},
	metrics.QueueDepth: {
		aggregation:  serviceMean,
		computeValue: func(_ *Service, o observation) float64 { return o.queueDepth },
	},
	metrics.BacklogPerTask: {
		aggregation: serviceMean,
		// At zero tasks it is the whole backlog, as an expression guarded by FILL gives.
		computeValue: func(_ *Service, o observation) float64 { return o.queueDepth / max(o.runningTasks, 1) },
	},
	metrics.QueueAge: {
		aggregation:  serviceMax,
		computeValue: func(_ *Service, o observation) float64 { return o.queueAge },
	},
}

// computeWaitRange returns the bounds, in seconds, of a time during which a client waits.
func computeWaitRange(s *Service) (lower, upper float64) {
	if s.Kind == Web && s.LoadBalancer.IdleTimeout > 0 {
		return 0, s.LoadBalancer.IdleTimeout.Seconds()
	}
	return 0, math.Inf(1)
}

// getMetricModel panics on a metric without a model: that is a programming error.
func getMetricModel(name metrics.Name) metricModel {
	model, ok := metricModels[name]
	if !ok {
		panic("sim: metricModels has no entry for metric " + string(name))
	}
	return model
}

// ComputeMetricRange returns the lowest and highest value that one sample of
// the metric can have in the service, at any load. The highest may be +Inf.
func (s *Service) ComputeMetricRange(name metrics.Name) (lower, upper float64) {
	if model := getMetricModel(name); model.computeRange != nil {
		return model.computeRange(s)
	}
	return 0, name.GetInfo().Max
}

// ComputeMinuteMetric approximates what an alarm with the statistic and period
// reads, without lag, for one minute of a result. servingTasks is the mean of
// TaskCount.Serving over that minute; a value below 1 counts as 1.
func (s *Service) ComputeMinuteMetric(name metrics.Name, statistic metrics.Statistic, period time.Duration, m *Minute, servingTasks float64) float64 {
	tasks := max(servingTasks, 1)
	return getMetricModel(name).computeValue(s, observation{
		cpuPercent: m.CPU, memoryPercent: m.Memory, busyPercent: m.BusyThreads,
		backlog: m.Backlog / tasks, poolWaiters: m.PoolWaiters / tasks,
		requests: float64(m.Requests+m.Retries) / float64(m.Seconds) * max(period, time.Minute).Seconds(),
		targets:  tasks, runningTasks: tasks,
		queueDepth: m.Backlog, queueAge: m.OldestJob.Seconds(), latency: cmp.Or(m.Responses, m.Latency).getStatistic(statistic).Seconds(),
		queueTime: m.estimateQueueTime(statistic),
	})
}

// estimateQueueTime returns a statistic of the wait for a thread, in seconds. The mean is backlog /
// throughput, by Little's law. Other statistics assume that its distribution has the latency's shape.
func (m *Minute) estimateQueueTime(statistic metrics.Statistic) float64 {
	if m.Latency.Mean == 0 {
		return 0
	}
	queuedCount := m.Latency.Count - m.Errors[Rejected] // a rejected request never enters the backlog
	meanSeconds := m.Backlog * float64(m.Seconds) / float64(max(1, queuedCount))
	return min(1, meanSeconds/m.Latency.Mean.Seconds()) * m.Latency.getStatistic(statistic).Seconds()
}

// getStatistic returns the summary's value that is nearest to the statistic.
func (l Latency) getStatistic(statistic metrics.Statistic) time.Duration {
	switch quantile, isQuantile := statistic.ParseQuantile(); {
	case statistic == metrics.Maximum:
		return l.Max
	case !isQuantile:
		return l.Mean
	case quantile > 0.97: // midway between p95 and p99
		return l.P99
	case quantile > 0.75: // about midway between p50 and p95
		return l.P95
	}
	return l.P50
}

// observeThreads returns the observation of a task with the given numbers of
// busy threads, requests without a thread, and threads without a connection.
func (s *Service) observeThreads(busy, queued, waiters float64) observation {
	return observation{busyPercent: 100 * busy / float64(s.Workers*s.Threads), backlog: queued, poolWaiters: waiters}
}

// computeMemoryPercent converts one task's MiB to ECS's MemoryUtilization.
func (s *Service) computeMemoryPercent(mebibytes float64) float64 {
	return metrics.ServiceUtilization(mebibytes, float64(s.Memory.GetReserved()), 1)
}
