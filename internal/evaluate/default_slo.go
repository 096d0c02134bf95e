package evaluate

import (
	"time"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/ecssim/ecssim/sim"
)

// The default SLO is loose: a service misses it only near saturation.
const (
	// DefaultErrorRate is the fraction of a window's requests that may fail (99.9% availability).
	DefaultErrorRate = 0.001
	defaultWindow    = 5 * time.Minute

	// The p95 wait in an M/M/1 queue is about ln 20 = 3 service times / (1 - utilization),
	// which is 100 service times at 97% utilization.
	waitInServiceTimes = 100

	// The service time is that of one worker process with the default threads, on one vCPU.
	referenceCPU     = 1024
	referenceThreads = 5

	minRequestWaitSeconds = 1.0
	maxRequestWaitSeconds = 30.0 // half of a load balancer's default idle timeout
	jobWaitSeconds        = 300.0
)

func newDefaultSLO(p95 time.Duration) sim.SLO {
	return sim.SLO{ErrorRate: DefaultErrorRate, P95: p95, Window: defaultWindow}
}

// computeDefaultP95 returns the unloaded latency of a slow request, plus a wait that
// indicates saturation. It depends on the endpoints' work alone, so that no size,
// thread count or pool loosens the SLO that it is tested against.
func computeDefaultP95(config *sim.Config, service *sim.Service) time.Duration {
	reference := &sim.Service{CPU: referenceCPU, Endpoints: service.Endpoints}
	distribution := newWorkDistribution(config, reference)
	waitSeconds, precision := jobWaitSeconds, time.Minute
	if service.Kind == sim.Web {
		work := config.ComputeMeanWork(reference)
		serviceTime := max(work.CPU, work.Total/referenceThreads)
		waitSeconds = waitInServiceTimes * serviceTime * distribution.computeVariabilityFactor()
		waitSeconds, precision = min(max(waitSeconds, minRequestWaitSeconds), maxRequestWaitSeconds), time.Second
	}
	// The p99 is used because a window can hold more than its share of slow requests.
	return time.Duration((distribution.computeQuantile(0.99) + waitSeconds) * float64(time.Second)).Round(precision)
}

// workDistribution is the unloaded latency of a service's requests: a mixture of
// one gamma distribution for each endpoint. mean is in seconds; cv is the
// coefficient of variation.
type workDistribution []struct{ weight, mean, cv float64 }

func newWorkDistribution(config *sim.Config, service *sim.Service) workDistribution {
	var totalShare float64
	for _, endpoint := range service.Endpoints {
		totalShare += endpoint.Share
	}
	distribution := make(workDistribution, len(service.Endpoints))
	for i := range distribution {
		endpoint, component := &service.Endpoints[i], &distribution[i]
		component.weight = endpoint.Share / totalShare
		// The lower bounds keep the gamma parameters finite.
		component.mean, component.cv = max(config.ComputeEndpointWork(service, endpoint).Total, 1e-9), max(endpoint.CV, 0.01)
	}
	return distribution
}

// computeVariabilityFactor returns the Pollaczek-Khinchine factor (1 + cv²) / 2 by
// which waits exceed those of exponential work, and at least 1.
func (d workDistribution) computeVariabilityFactor() float64 {
	var mean, secondMoment float64
	for _, component := range d {
		mean += component.weight * component.mean
		secondMoment += component.weight * component.mean * component.mean * (1 + component.cv*component.cv)
	}
	return max(1, secondMoment/(2*mean*mean))
}

// computeQuantile returns the quantile in seconds, at most 10% too high and within 10 ms to 1e7 s.
func (d workDistribution) computeQuantile(probability float64) float64 {
	for seconds := 0.01; ; seconds *= 1.1 {
		var cumulative float64
		for _, component := range d {
			shape := 1 / (component.cv * component.cv)
			cumulative += component.weight * distuv.Gamma{Alpha: shape, Beta: shape / component.mean}.CDF(seconds)
		}
		if !(cumulative < probability) || seconds > 1e7 {
			return seconds
		}
	}
}
