package evaluate

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/ecssim/ecssim/sim"
)

// checkQueue detects a queue that does not keep up. Such a run can meet its SLO
// only because it ended, or because jobs never time out. It returns the zero
// Failure if the queue keeps up.
func checkQueue(config *sim.Config, result *sim.Result, index int, meanRates []float64) Failure {
	service, serviceResult := &config.Services[index], &result.Services[index]
	finalCount := serviceResult.Counts[len(serviceResult.Counts)-1]
	queuedCount := serviceResult.Unfinished - int64(finalCount.Live*service.Workers*service.Threads)
	if service.Kind == sim.Web {
		queuedCount = serviceResult.Unfinished // requests also queue inside a task, as for the database
	} else if queuedCount < 0 || serviceResult.Minutes[len(serviceResult.Minutes)-1].Backlog == 0 {
		queuedCount = 0 // the unfinished jobs are in progress, or in a retry backoff
	}
	slo := getSLO(config, service)

	getLimit := func(count sim.TaskCount) int { return getTaskLimit(service, count) }
	meanTaskLimit := sim.ComputeMeanCount(serviceResult.Counts, getLimit, 0, result.Duration)
	utilization := ComputeUtilization(config, meanRates, index, meanTaskLimit)
	requiredShare := 1.0
	if service.Kind == sim.Web {
		requiredShare -= slo.ErrorRate // a web service may shed the share that its SLO allows to fail
	}
	// The measured queue must hold at least half of the predicted excess, unless the
	// mean work is exact and the final rate also exceeds the capacity.
	excessCount := float64(serviceResult.Requests) * (requiredShare - 1/utilization)
	finalRates := make([]float64, len(config.Services))
	for i := range finalRates {
		finalRates[i] = config.ComputeRate(i, result.Duration-time.Second/2)
	}
	isSustained := isMeanWorkExact(config, service) && ComputeUtilization(config, finalRates, index, float64(getTaskLimit(service, finalCount))) > 1
	if excessCount > 0 && (isSustained || float64(queuedCount) >= excessCount/2) {
		return Failure{Reason: OverCapacity, QueuedCount: queuedCount, Utilization: utilization}
	}

	if queuedCount == 0 {
		return Failure{}
	}
	if service.Kind == sim.Worker {
		latency := Objective{
			Limit:  cmp.Or(max(slo.P50, slo.P95, slo.P99), computeDefaultP95(config, service)),
			Actual: predictRemainingLatency(config, serviceResult, index, queuedCount),
		}
		if latency.IsMissed() {
			return Failure{Reason: QueueTooLong, QueuedCount: queuedCount, Latency: latency}
		}
	}
	if isQueueGrowing(service, serviceResult) {
		return Failure{Reason: QueueGrowing, QueuedCount: queuedCount}
	}
	return Failure{}
}

// isMeanWorkExact reports whether requests do all the work of the endpoints' means. A
// replay has its own endpoint mix, a timeout truncates work, an event can reduce it, and
// a failed request enqueues no job.
func isMeanWorkExact(config *sim.Config, service *sim.Service) bool {
	return len(service.Traffic.Arrivals)+len(service.Traffic.EnqueuedBy) == 0 && service.RequestTimeout == 0 && len(config.Dependencies) == 0 &&
		!slices.ContainsFunc(config.Events, func(event sim.Event) bool { return event.Type == sim.SlowDatabase && event.Factor < 1 })
}

// getTaskLimit returns the highest task count allowed at the time of count.
func getTaskLimit(service *sim.Service, count sim.TaskCount) int {
	if len(service.Policies) == 0 {
		return count.Desired
	}
	return max(count.Desired, count.Max)
}

// computeMeanRates returns each service's expected requests a second over the first duration of the run.
// It uses the traffic's rate and not the sampled arrivals, so that it does not depend on the seed.
func computeMeanRates(config *sim.Config, duration time.Duration) []float64 {
	rates := make([]float64, len(config.Services))
	const maxSampleCount = 5000 // bounds the cost of the midpoint rule
	sampleCount := min(max(1, duration/time.Second), maxSampleCount)
	step := duration / sampleCount
	for i := range rates {
		for sample := range sampleCount {
			rates[i] += config.ComputeRate(i, sample*step+step/2) / float64(sampleCount)
		}
	}
	return rates
}

// ComputeUtilization returns the load of the service at index as a fraction of
// the capacity of taskCount tasks (at least 1), or of the database or pooler if
// that is higher. Rates are each service's requests a second. By the utilization
// law (rate x service time / servers), a queue must grow above 1.
func ComputeUtilization(config *sim.Config, rates []float64, index int, taskCount float64) float64 {
	service := &config.Services[index]
	work := config.ComputeMeanWork(service)
	utilization := rates[index] / (service.ComputeThroughput(work) * max(1, taskCount))
	if rates[index] == 0 || work.DB == 0 {
		return utilization
	}
	var concurrentQueries, heldConnections float64
	for i := range config.Services {
		other := config.ComputeMeanWork(&config.Services[i])
		concurrentQueries += rates[i] * other.DB
		heldConnections += rates[i] * other.Connection
	}
	return max(utilization, config.Database.ComputeUtilization(concurrentQueries, heldConnections))
}

// predictRemainingLatency returns a lower bound on the latency of the slowest
// queued job, on the highest task count that the run allowed. In a FIFO queue the
// queued jobs are the latest arrivals, and each one's latency is its age plus its
// position divided by the throughput. With priorities they can be older, and have another mean work.
func predictRemainingLatency(config *sim.Config, result *sim.ServiceResult, index int, queuedCount int64) time.Duration {
	taskLimit := 0
	for _, count := range result.Counts {
		taskLimit = max(taskLimit, getTaskLimit(&config.Services[index], count))
	}
	rates := make([]float64, len(config.Services))
	rates[index] = 1
	secondsPerJob := ComputeUtilization(config, rates, index, float64(taskLimit))

	var worstSeconds, ageSeconds float64
	last := &result.Minutes[len(result.Minutes)-1]
	position, oldestAge := queuedCount, last.OldestJob.Seconds()
	if last.Queues != nil && last.Backlog > 0 {
		meanWeight := 0.0
		for i, weight := range config.ComputeQueueWeights(&config.Services[index]) {
			meanWeight += weight * last.Queues[i].Backlog / last.Backlog
		}
		// A starved queue completes no job, so its wait is in no percentile of the run.
		secondsPerJob, worstSeconds = secondsPerJob*meanWeight, oldestAge
	}
	for _, minute := range slices.Backward(result.Minutes) {
		if position <= 0 {
			break
		}
		if minute.Requests > 0 {
			worstSeconds = max(worstSeconds, min(ageSeconds, oldestAge)+float64(position)*secondsPerJob)
		}
		position -= minute.Requests
		ageSeconds += float64(minute.Seconds)
	}
	const maxSeconds = 1e9 // keeps the conversion within time.Duration
	return time.Duration(min(worstSeconds, maxSeconds) * float64(time.Second))
}

// isQueueGrowing detects overload that mean work does not predict, such as a
// policy that never adds the tasks that it may. The queue must grow in each third
// of the run, with no scale-out in the last. Below the task limit the last two
// thirds suffice; at the limit that pattern can be a batch that will finish in time.
func isQueueGrowing(service *sim.Service, result *sim.ServiceResult) bool {
	minutes, finalCount := result.Minutes, result.Counts[len(result.Counts)-1]
	length := (len(minutes) - 1) / 3
	if length == 0 {
		return false
	}
	for i, count := range result.Counts[1:] {
		if count.At >= minutes[len(minutes)-length].At && count.Desired > result.Counts[i].Desired {
			return false
		}
	}
	periodCount := 3
	if finalCount.Desired < getTaskLimit(service, finalCount) {
		periodCount = 2
	}
	for period := range periodCount {
		end := len(minutes) - 1 - period*length
		var arrivalCount float64
		for _, minute := range minutes[end-length+1 : end+1] {
			arrivalCount += float64(minute.Requests)
		}
		// Growth must exceed 1% of the arrivals, and 2 standard deviations of their Poisson count.
		if minutes[end].Backlog-minutes[end-length].Backlog <= max(0.01*arrivalCount, 2*math.Sqrt(arrivalCount)) {
			return false
		}
	}
	return true
}
