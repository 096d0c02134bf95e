package scenarios

import (
	"cmp"
	"slices"
	"time"

	"github.com/ecssim/ecssim/policy"
	"github.com/ecssim/ecssim/sim"
)

// Input limits. They exceed what real services need, and bound memory and CPU time when a value is mistyped.
const (
	maxFileSize   = 2 << 20
	maxNesting    = 16
	maxTableKeys  = 1000
	maxValues     = 200_000
	maxNameLength = 255

	maxDuration = 31 * day
	maxRate     = 1e6 // requests per second, over all services
	maxRequests = 5e9 // in one run
	maxPoints   = 50_000

	maxServiceDays    = 750    // services x days over all variants; results use memory per minute
	maxLatencyMinutes = 10_000 // minutes of latency histograms retained for SLO windows and percentile alarms

	maxTasks       = policy.ServiceQuota
	maxTaskThreads = 2048
	maxThreads     = 1_000_000 // over all services, at their maximum task counts
	maxCPU         = 1024 * 1024
	maxMemory      = 32 << 20 // MiB

	maxEndpoints      = 500
	maxTotalEndpoints = 2000 // over all services
	maxSteps          = 1000
	maxStepExecutions = 10_000    // per request, including repetitions
	maxTotalSteps     = 1_000_000 // over all variants
	stepsPerEndpoint  = 20        // an endpoint's memory, as a multiple of a step's
	maxQueues         = 100
	maxRetries        = 100
	maxPolicies       = 500
	maxPolicySteps    = 40 // AWS allows 20 for each alarm
	maxDependencies   = 100
	maxEvents         = 1000
	maxVariants       = 100
	maxSweepValues    = 50
	maxExtendsDepth   = 8
	maxRangeValues    = 1000
)

// The limits that a writer of scenarios can check before its work grows with them.
const (
	MaxServices        = 100
	MaxServicePolicies = 250  // of one service, scheduled actions included
	MaxInstances       = 5000 // of the cluster
)

// checkSize validates the limits that involve several keys.
func (b *builder) checkSize(services []reader) {
	b.serviceDays += float64(len(services)) * float64(b.Config.Duration) / float64(day)
	if b.serviceDays > maxServiceDays {
		b.root.reportError("duration",
			"the services of all variants together run for more than the limit of %d days; shorten duration, or pick variants with --variant",
			maxServiceDays)
		b.isAborted = true
		return
	}
	var threads, endpoints int
	var requests, rate float64
	var latencies time.Duration
	ownCounts, ownPeaks := make([]float64, len(services)), make([]float64, len(services))
	for i, s := range b.Config.Services {
		count, peak := computeTrafficVolume(s.Traffic, b.Config.Duration)
		extra, factor := b.computeSpikeBounds(s.Name)
		ownCounts[i], ownPeaks[i] = count+peak*extra, peak*factor
	}
	for i, s := range b.Config.Services {
		r, tasks := services[i], s.MaxTasks
		for _, p := range s.Policies {
			if p.Scheduled != nil {
				tasks = max(tasks, getMaxScheduledTasks(p))
			}
		}
		threads += tasks * min(s.Workers*s.Threads, maxTaskThreads)
		if threads > maxThreads {
			r.reportError(r.findLastOverridden("max_tasks", "tasks", "threads", "workers"),
				"the services have %d threads at their maximum task counts, above the limit of %d; lower max_tasks, workers or threads",
				threads, maxThreads)
			return
		}
		endpoints += len(s.Endpoints)
		if endpoints > maxTotalEndpoints {
			r.reportError("endpoint", "the services have more than the limit of %d endpoints; merge those with similar work",
				maxTotalEndpoints)
			return
		}
		latencies += computeHistogramRetention(s, b.Config.Duration)
		if latencies > maxLatencyMinutes*time.Minute {
			r.reportError("",
				"the SLO windows and the alarms on percentiles of all services span more than the limit of %d minutes; shorten slo.window, or period and evaluation_periods",
				maxLatencyMinutes)
			return
		}

		traffic := r.getChild("traffic")
		reportedKey := traffic.findLastOverridden("scale", "rate", "points", "file", "arrivals", "enqueued_by")
		rate += ownPeaks[i] + b.Config.SumEnqueuedJobs(i, func(source int) float64 { return ownPeaks[source] })
		if rate > maxRate {
			traffic.reportError(reportedKey,
				"the traffic peaks at %.4g requests a second, above the limit of %.0f for all services; lower its rate, its scale or a spike's factor",
				rate, maxRate)
			return
		}
		requests += ownCounts[i] + b.Config.SumEnqueuedJobs(i, func(source int) float64 { return ownCounts[source] })
		if b.EstimatedRequestCount = requests; requests > maxRequests {
			traffic.reportError(reportedKey,
				"the run has about %.1f billion requests, above the limit of %g billion; shorten duration or lower the traffic",
				requests/1e9, maxRequests/1e9)
			return
		}
	}
}

// computeHistogramRetention returns the sum of the windows over which the SLO and policies of s read latency
// percentiles.
func computeHistogramRetention(s sim.Service, duration time.Duration) (span time.Duration) {
	if s.SLO != nil {
		span = min(s.SLO.Window, duration)
	}
	for _, p := range s.Policies {
		m, _ := p.GetMetric()
		if _, percentile := m.Statistic.ParseQuantile(); !percentile {
			continue
		}
		window := m.Lag
		if step := p.Step; step != nil {
			window += step.Period * time.Duration(step.EvaluationPeriods+s.Scaling.MissingDataLookback)
		} else if t := p.TargetTracking; t != nil {
			high, low := t.BuildAlarms()
			window += high.Period * time.Duration(max(high.EvaluationPeriods, low.EvaluationPeriods))
		}
		span += min(window, duration)
	}
	return span
}

// computeTrafficVolume returns the expected request count within duration, and the peak rate per second.
func computeTrafficVolume(t sim.Traffic, duration time.Duration) (count, peak float64) {
	var last sim.Point
	for i, p := range t.Points {
		if i == 0 {
			last.Rate, peak = p.Rate, p.Rate
		}
		if p.At > duration {
			p = sim.Point{At: duration, Rate: last.Rate + (p.Rate-last.Rate)*float64(duration-last.At)/float64(p.At-last.At)}
		}
		count += (last.Rate + p.Rate) / 2 * (p.At - last.At).Seconds()
		last, peak = p, max(peak, p.Rate)
	}
	for _, rate := range t.Rates {
		if last.At >= duration {
			break
		}
		count += rate * t.Period.Seconds()
		last = sim.Point{At: last.At + t.Period, Rate: rate}
		peak = max(peak, rate)
	}
	count += last.Rate * (duration - last.At).Seconds()
	if n := len(t.Arrivals); n > 0 {
		count = float64(n)
		peak = float64(n) / max(1, t.Arrivals[n-1].At.Seconds())
	}
	return count * t.Scale, peak * t.Scale
}

// computeSpikeBounds returns upper bounds for the traffic spikes of service: the added traffic, in seconds at the
// normal rate, and the largest product of overlapping factors.
func (b *builder) computeSpikeBounds(service string) (extra, largest float64) {
	type edge struct {
		at     time.Duration
		factor float64
	}
	var edges []edge
	end := b.Config.Duration
	for _, e := range b.Config.Events {
		if e.Type == sim.TrafficSpike && e.Factor > 1 && e.At < end && e.IsTargeting(service) {
			edges = append(edges, edge{e.At, e.Factor}, edge{min(end, e.At+e.Ramp+cmp.Or(e.Duration, end)+e.Decay), 1 / e.Factor})
		}
	}
	slices.SortFunc(edges, func(a, b edge) int { return cmp.Or(cmp.Compare(a.at, b.at), cmp.Compare(a.factor, b.factor)) })
	last, largest := edge{factor: 1}, 1.0
	for _, e := range edges {
		extra += (last.factor - 1) * (e.at - last.at).Seconds()
		last = edge{e.at, last.factor * e.factor}
		largest = max(largest, last.factor)
	}
	return extra, largest
}
