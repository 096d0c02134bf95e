package scenarios

import (
	"cmp"
	"slices"

	"github.com/ecssim/ecssim/metrics"
	"github.com/ecssim/ecssim/policy"
	"github.com/ecssim/ecssim/sim"
)

var enqueuedByKey = defineArray(MaxServices, defineTable("enqueued_by",
	"For a worker: the services whose successful requests or jobs enqueue its jobs. They add to its own traffic, if it has any.",
	defineValue("service", textKind, required(`"web"`), "The service that enqueues them."),
	defineValue("endpoint", textKind, derived("every endpoint"), "The endpoint of that service that enqueues them."),
	defineValue("jobs_per_request", numberKind(0, 1e6), 1.0, "Jobs for each request. A fraction is a probability: 0.2 is one request in five."),
))

// readQueueNames returns the items of a service's or a policy's queues.
func (r reader) readQueueNames() (names []string) {
	for _, item := range r.listItems("queues") {
		switch name := item.node.value.(string); {
		case slices.Contains(names, name):
			item.reportError("", "%s is listed twice; remove one. Priority is strict, in the order of the list", quoteString(name))
		case replaceControlCharacters(name) != name || len(name) > maxNameLength:
			item.reportError("", "a name must be one line of 1 to %d bytes; rename it", maxNameLength)
		default:
			names = append(names, name)
		}
	}
	return names
}

// readWatchedQueues returns the queues that a policy's metric is restricted to.
func (r reader) readWatchedQueues(metric metrics.Name) policy.QueueSet {
	if info := metric.GetInfo(); r.has("queues") && info.Name != "" && !info.JobQueue {
		r.reportError(r.findLastOverridden("queues", "metric"), "queues applies only to a metric of a job queue, such as queue_depth, not to %s; remove queues", metric)
		return ""
	}
	return policy.NewQueueSet(r.readQueueNames()...)
}

// readJobSettings sets the keys of s that only a worker has, but for its job sources.
func (r reader) readJobSettings(s *sim.Service) {
	s.Queues = r.readQueueNames()
	s.ScaleInProtection = r.listDefaultsIf(s.Kind == sim.Worker && len(s.Policies) > 0).getBool("scale_in_protection")
	for i, endpoint := range r.listItems("endpoint") {
		if i >= len(s.Endpoints) || !r.getChild("queues").isValid() {
			return
		}
		if name, isGiven := endpoint.getGiven[string]("queue"); isGiven {
			endpoint.checkQueue("queue", s, name)
			s.Endpoints[i].Queue = name
		} else if len(s.Queues) > 1 {
			endpoint.recordDefault("queue", s.Queues[len(s.Queues)-1])
		}
	}
}

// checkQueue reports an error at key unless s has a queue of that name.
func (r reader) checkQueue(key string, s *sim.Service, name string) {
	switch {
	case s.Kind != sim.Worker:
		r.reportError(key, `service %s has no job queue; remove it, or set kind = "worker"`, quoteString(s.Name))
	case s.FindQueue(name) >= 0:
	case len(s.Queues) == 0:
		r.reportError(key, "service %s has no queue %s; list its queues, highest priority first, such as queues = [%[2]s, %q] under [%s]",
			quoteString(s.Name), quoteString(name), sim.DefaultQueue, Path("service", s.Name))
	default:
		r.reportError(key, "service %s has no queue %s; %s", quoteString(s.Name), quoteString(name), formatSuggestion(name, s.Queues))
	}
}

// linkServices reads the references to other services' endpoints and queues. Every service must be in the Config.
func (b *builder) linkServices(services []reader) {
	for i, r := range services {
		b.readJobSources(r.getChild("traffic"), i)
		s := &b.Config.Services[i]
		for _, p := range s.Policies {
			m, _ := p.GetMetric()
			if source := b.findService(cmp.Or(m.Service, s.Name)); source >= 0 {
				for _, name := range m.Queues.ListNames() {
					b.root.getChild("policy").enterNode(b.tree.getChild("policy").getChild(p.Name), policyKeys.item, p.Name).
						checkQueue("queues", &b.Config.Services[source], name)
				}
			}
		}
	}
	for i, r := range services {
		if traffic := r.getChild("traffic"); traffic.has("enqueued_by") && !traffic.has(ownTrafficKeys...) {
			b.noteIgnoredMultipliers(i)
		}
	}
}

func (b *builder) findService(name string) int {
	return slices.IndexFunc(b.Config.Services, func(s sim.Service) bool { return s.Name == name })
}

// readJobSources sets the valid job sources of the service at index, so the Config never has a cycle.
func (b *builder) readJobSources(traffic reader, index int) {
	s := &b.Config.Services[index]
	if traffic.has("enqueued_by") && s.Kind == sim.Web {
		traffic.reportError("enqueued_by", `applies only to a worker; set kind = "worker", or give this service a rate`)
		return
	}
	for _, item := range traffic.listItems("enqueued_by") {
		source := sim.JobSource{Service: item.getString("service"), Endpoint: item.getString("endpoint"), JobsPerRequest: item.getFloat("jobs_per_request")}
		sourceIndex := b.findService(source.Service)
		if source.Service == "" || !item.checkReference("service", "service", source.Service) || sourceIndex < 0 {
			continue
		}
		endpoints := b.tree.getChild("service").getChild(source.Service).getChild("endpoint").listNames()
		switch {
		case sourceIndex == index:
			item.reportError("service", "forms a cycle: a service cannot enqueue its own jobs; add them to jobs_per_request or rate instead")
		case slices.Contains(b.Config.ListSourceServices(sourceIndex), index):
			item.reportError("service", "forms a cycle: the jobs of %s are already enqueued by %s, directly or through other services; remove one direction",
				quoteString(source.Service), quoteString(s.Name))
		case source.Endpoint != "" && len(endpoints) == 0:
			item.reportError("endpoint", "service %s has no endpoint tables; remove endpoint, and give jobs_per_request over all its requests", quoteString(source.Service))
		case source.Endpoint != "" && !slices.Contains(endpoints, source.Endpoint):
			item.reportError("endpoint", "service %s has no endpoint %s; %s", quoteString(source.Service), quoteString(source.Endpoint), formatSuggestion(source.Endpoint, endpoints))
		case b.errorCount == 0 || source.Endpoint == "": // after an error, the source's endpoints may be missing
			s.Traffic.EnqueuedBy = append(s.Traffic.EnqueuedBy, source)
		}
	}
}

// noteIgnoredMultipliers notes a scale or a spike that is specific to the service at index, which has no traffic of its own.
func (b *builder) noteIgnoredMultipliers(index int) {
	s := &b.Config.Services[index]
	isScaledAlone := s.Traffic.Scale != 1 && !slices.ContainsFunc(b.Config.ListSourceServices(index), func(i int) bool { return b.Config.Services[i].Traffic.Scale != 1 })
	hasOwnSpike := slices.ContainsFunc(b.Config.Events, func(e sim.Event) bool { return e.Type == sim.TrafficSpike && e.Service == s.Name })
	if isScaledAlone || hasOwnSpike {
		b.addNote("traffic.scale and spikes of %s have no effect, because all its jobs come from enqueued_by. Apply them to the service that enqueues the jobs, or change jobs_per_request.",
			quoteString(s.Name))
	}
}
