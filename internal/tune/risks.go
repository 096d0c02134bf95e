package tune

import (
	"github.com/ecssim/ecssim/sim"
)

// Risk is a change to a service that relies on a limit which the scenario omits.
type Risk struct {
	Service                        string
	QueryCount, BaselineQueryCount int  // concurrent queries of one task
	IsDatabaseUntested             bool // QueryCount rose, and the database has no vCPU limit
	IsMemoryUntested               bool // there are more workers or less memory, and memory use is assumed
}

// ListRisks returns one Risk for each service of BestVariant, or none if Best is nil.
func (r *Result) ListRisks() (risks []Risk) {
	countQueries := func(service *sim.Service) int { return service.Workers * min(service.Threads, service.Pool) }
	config := &r.BestVariant.Config
	for i := range config.Services {
		service, baseline := &config.Services[i], &r.Baseline.Config.Services[i]
		risk := Risk{Service: service.Name, QueryCount: countQueries(service), BaselineQueryCount: countQueries(baseline)}
		risk.IsDatabaseUntested = risk.QueryCount > risk.BaselineQueryCount && config.ComputeMeanWork(service).DB > 0 && config.Database.VCPUs == 0
		risk.IsMemoryUntested = service.Memory.Assumed && (service.Workers > baseline.Workers || service.Memory.Limit < baseline.Memory.Limit)
		risks = append(risks, risk)
	}
	return risks
}
