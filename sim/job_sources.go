package sim

import (
	"slices"
	"time"
)

// ListUpstreamServices returns the indexes, ascending, of the other services whose behaviour
// changes that of the given one: those that enqueue its jobs or whose metrics its policies
// read, directly or through further services. It ignores the shared database and cluster.
func (c *Config) ListUpstreamServices(service int) []int {
	upstream := c.listReachableServices(service, func(s *Service) []string {
		names := s.listSourceNames()
		for _, p := range s.Policies {
			if m, ok := p.GetMetric(); ok && m.Service != "" {
				names = append(names, m.Service)
			}
		}
		return names
	})
	return slices.DeleteFunc(upstream, func(i int) bool { return i == service })
}

// ListSourceServices returns the indexes, ascending, of the services that enqueue the given
// one's jobs, directly or through further services. It includes that service only in a cycle.
func (c *Config) ListSourceServices(service int) []int {
	return c.listReachableServices(service, (*Service).listSourceNames)
}

func (s *Service) listSourceNames() (names []string) {
	for _, source := range s.Traffic.EnqueuedBy {
		names = append(names, source.Service)
	}
	return names
}

// listReachableServices searches the graph whose edges listNames gives. It skips unknown names.
func (c *Config) listReachableServices(start int, listNames func(*Service) []string) (reached []int) {
	for pending := []int{start}; len(pending) > 0; pending = pending[1:] {
		for _, name := range listNames(&c.Services[pending[0]]) {
			if i := c.findService(name); i >= 0 && !slices.Contains(reached, i) {
				reached, pending = append(reached, i), append(pending, i)
			}
		}
	}
	slices.Sort(reached)
	return reached
}

func (s *Service) findEndpoint(name string) int {
	return slices.IndexFunc(s.Endpoints, func(e Endpoint) bool { return e.Name == name })
}

// computeShare returns the fraction of the request mix that the endpoint at index has. Index -1 is all endpoints.
func (s *Service) computeShare(index int) float64 {
	if index < 0 {
		return 1
	}
	total := 0.0
	for i := range s.Endpoints {
		total += s.Endpoints[i].Share
	}
	return s.Endpoints[index].Share / total
}

// resolveSource returns the indexes of a source's service and endpoint. The endpoint is -1 for every request.
func (c *Config) resolveSource(source JobSource) (service, endpoint int) {
	service = c.findService(source.Service)
	if source.Endpoint == "" {
		return service, -1
	}
	return service, c.Services[service].findEndpoint(source.Endpoint)
}

// SumEnqueuedJobs returns the jobs that the service's sources enqueue if all their requests succeed.
// getOwnTraffic returns a service's rate or count without enqueued jobs, and the result has its unit.
func (c *Config) SumEnqueuedJobs(service int, getOwnTraffic func(service int) float64) float64 {
	return c.sumEnqueuedJobs(service, map[int]float64{}, func(service, endpoint int) float64 {
		return getOwnTraffic(service) * c.Services[service].computeShare(endpoint)
	})
}

// sumEnqueuedJobs memoizes each service's sum in totals, because the number of paths can be exponential.
func (c *Config) sumEnqueuedJobs(service int, totals map[int]float64, getOwnTraffic func(service, endpoint int) float64) float64 {
	total, isKnown := totals[service]
	if isKnown {
		return total
	}
	for _, source := range c.Services[service].Traffic.EnqueuedBy {
		i, endpoint := c.resolveSource(source)
		enqueued := c.sumEnqueuedJobs(i, totals, getOwnTraffic) * c.Services[i].computeShare(endpoint)
		total += source.JobsPerRequest * (getOwnTraffic(i, endpoint) + enqueued)
	}
	totals[service] = total
	return total
}

// computeOwnRate returns the expected requests per second of one endpoint, or of all for -1, without enqueued jobs.
func (c *Config) computeOwnRate(service, endpoint int, at time.Duration) float64 {
	d, share := c.getDemand(service), c.Services[service].computeShare(endpoint)
	if endpoint < 0 || len(d.Arrivals) == 0 {
		return share * d.computeBaseRate(at) * d.computeFactor(at)
	}
	count := 0.0 // a replay has its own endpoint mix
	for _, arrival := range d.Arrivals[d.findArrival(at):d.findArrival(at+time.Minute)] {
		if arrival.Endpoint == endpoint {
			count++
		} else if arrival.Endpoint < 0 {
			count += share
		}
	}
	return count / 60 * d.computeFactor(at)
}

// validateJobs checks the queues and job sources of the service at index.
func (c *Config) validateJobs(index int, require func(ok bool, format string, args ...any)) {
	s := &c.Services[index]
	require(s.Kind == Worker || len(s.Queues)+len(s.Traffic.EnqueuedBy) == 0 && !s.ScaleInProtection,
		"Queues, Traffic.EnqueuedBy and ScaleInProtection need Kind worker, got %q", s.Kind)
	for _, e := range s.Endpoints {
		require(s.FindQueue(e.Queue) >= 0, "endpoint %q: Queue %q is not in Queues", e.Name, e.Queue)
	}
	for _, source := range s.Traffic.EnqueuedBy {
		i := c.findService(source.Service)
		require(i >= 0, "Traffic.EnqueuedBy: Service %q is not in Services", source.Service)
		require(i < 0 || source.Endpoint == "" || c.Services[i].findEndpoint(source.Endpoint) >= 0,
			"Traffic.EnqueuedBy: Endpoint %q is not in the Endpoints of %q", source.Endpoint, source.Service)
		require(isFiniteNonNegative(source.JobsPerRequest), "Traffic.EnqueuedBy: JobsPerRequest must be finite and at least 0, got %v", source.JobsPerRequest)
	}
	require(!slices.Contains(c.ListSourceServices(index), index), "Traffic.EnqueuedBy forms a cycle")
	for _, p := range s.Policies {
		m, _ := p.GetMetric()
		source := s
		if i := c.findService(m.Service); i >= 0 {
			source = &c.Services[i]
		}
		for _, name := range m.Queues.ListNames() {
			require(source.Kind == Worker && source.FindQueue(name) >= 0, "policy %q: Metric.Queues has %q, which is not in the Queues of %q", p.Name, name, source.Name)
		}
	}
}
