package scenarios

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/ecssim/ecssim/scenarios/internal/observed"
	"github.com/ecssim/ecssim/sim"
)

// deriveObservedWork replaces the provisional endpoint of each service that has an observed table.
func (b *builder) deriveObservedWork(services []reader) {
	var unmeasured []int // the services whose load on the database's CPU is unknown
	queryingCount := 0
	for i, r := range services {
		if b.Config.Services[i].HasStep(sim.DB, "") {
			queryingCount++
		}
		if r.has("observed") && !r.getChild("observed").has("db_share", "database_cpu_percent") {
			unmeasured = append(unmeasured, i)
		}
	}
	for i, r := range services {
		if r.has("observed") {
			b.applyObservedWork(r, &b.Config.Services[i], queryingCount == 1)
		}
	}
	remedy := "database_cpu_percent"
	if b.Config.Database.VCPUs == 0 {
		remedy += " and database.vcpus"
	}
	for _, i := range unmeasured {
		s := &b.Config.Services[i]
		scope := "The database was not judged"
		if len(unmeasured) == queryingCount {
			b.Config.Database.VCPUs = 0
			b.removeAssumed("database.vcpus")
			b.removeAssumed("database.cpu_share")
		} else if b.Config.Database.VCPUs > 0 {
			s.Endpoints = observed.RemoveQueryTime(s.Endpoints)
			scope += " for " + s.Name
		}
		b.addNote("%s: %s has neither database_cpu_percent nor db_share, so its queries use no database CPU. Give %s.",
			scope, services[i].getChild("observed").path, remedy)
	}
}

// applyObservedWork gives a service the work that reproduces its observed values.
// Only the database's sole client may change database.cpu_share, which applies to all services.
func (b *builder) applyObservedWork(r reader, s *sim.Service, isSoleClient bool) {
	m := b.readMeasurement(r)
	m.FitCPUShare = m.FitCPUShare && isSoleClient
	work, err := b.source.cache.getOrCompute(b.ctx, fmt.Sprint(m), func() (observed.Work, error) { return observed.DeriveWork(b.ctx, m) })
	if c, ok := errors.AsType[*observed.InconsistencyError](err); ok {
		r.getChild("observed").reportError(c.Key, "%s", c.Message)
		return
	} else if err != nil {
		r.reportError("observed", "%v", err)
		return
	}
	if database := b.root.getChild("database"); work.DatabaseCPUShare != m.Database.CPUShare {
		b.removeAssumed("database.cpu_share")
		b.Config.Database.CPUShare = database.getOrDefault("cpu_share", work.DatabaseCPUShare)
	}
	perRequest := s.Endpoints[0].Memory
	s.Endpoints = slices.Clone(work.Endpoints)
	for i := range s.Endpoints {
		s.Endpoints[i].Memory = perRequest
	}
	if r.getChild("observed").has("memory_percent") && !r.has("memory_per_worker") {
		s.Memory.PerWorker = work.PerWorker
	}
	b.Observed = append(b.Observed, Observation{
		Service: s.Name, Rate: m.Rate, Tasks: m.Tasks,
		Observed: Metrics(m.Metrics), Simulated: Metrics(work.Simulated), WorkDescription: work.Summary,
	})
}

// readMeasurement returns the observed values with the service configuration that they were measured on: the base's,
// or that of a variant with its own observed keys. Overrides of threads or task size therefore do not change the work
// per request.
func (b *builder) readMeasurement(r reader) observed.Measurement {
	name, observedValues := r.node.name, r.node.getChild("observed")
	tree := b.source.observedBase
	isFromVariant := slices.ContainsFunc(observedValues.children, func(n *node) bool { return n.layer == variantLayer })
	if isFromVariant || tree.getChild("service").getChild(name) == nil {
		tree = b.treeWithoutSettings
	}
	if tree.getChild("service").getChild(name) == nil {
		tree = b.tree
	}
	serviceNode := *tree.getChild("service").getChild(name)
	serviceNode.children = slices.DeleteFunc(slices.Clone(serviceNode.children), func(n *node) bool { return n.name == "observed" || n.name == "endpoint" })
	serviceNode.children = append(serviceNode.children, observedValues)

	scratch := newBuilder(b.ctx, Variant{source: b.source, tree: tree}, &validator{})
	service := scratch.root.getChild("service").enterNode(&serviceNode, serviceKeys.item, name)
	values := service.getChild("observed")
	m := observed.Measurement{
		Rate: values.getFloat("rate"), Tasks: values.getInt("tasks"), DBShare: values.getOrDefault("db_share", 1.0),
		CPU: values.getFloat("cpu_percent"), Memory: values.getFloat("memory_percent"), DatabaseCPU: values.getFloat("database_cpu_percent"),
		P50: values.getDuration("p50"), P95: values.getDuration("p95"), P99: values.getDuration("p99"),
	}
	m.Service = service.readTaskDefinition()
	m.Service.LoadBalancer.Algorithm = sim.Algorithm(service.getChild("load_balancer").getString("algorithm"))
	m.Service.LoadBalancer.IdleTimeout = time.Hour
	m.RequestMemory = m.Service.Endpoints[0].Memory
	m.FitMemory = service.getChild("observed").has("memory_percent") && !service.has("memory_per_worker")
	if !values.has("db_share", "database_cpu_percent") {
		return m
	}
	db := scratch.readDatabase()
	if db.VCPUs == 0 && values.has("database_cpu_percent") { // only an override gives the size
		db.VCPUs = b.Config.Database.VCPUs
	}
	m.Database = sim.Database{VCPUs: db.VCPUs, CPUShare: db.CPUShare}
	m.FitDBShare = !values.has("db_share")
	m.FitCPUShare = values.has("database_cpu_percent") && !scratch.root.getChild("database").has("cpu_share")
	return m
}
