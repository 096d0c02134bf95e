package findings

import (
	"fmt"
	"math"

	"github.com/ecssim/ecssim/internal/bottleneck"
	"github.com/ecssim/ecssim/internal/format"
	"github.com/ecssim/ecssim/scenarios"
)

// Codes of the findings about the shared database.
const (
	CodeDatabaseSaturated Code = "database-saturated"
	CodePoolerSaturated   Code = "pooler-saturated"
)

func init() {
	registerChecks(
		check{code: CodeDatabaseSaturated, detectShared: detectSaturatedDatabase},
		check{code: CodePoolerSaturated, detectShared: detectSaturatedPooler},
	)
}

func detectSaturatedDatabase(variant *scenarios.Variant, analysis *bottleneck.Analysis) []Finding {
	impact := measureDatabaseImpact(analysis, func(m *minute) bool {
		return m.Shared.DatabaseCPU >= 100*bottleneck.SaturatedDatabaseUtilization ||
			m.IsDegraded && m.Resource == bottleneck.Database && m.Shared.DatabaseCPU >= 100*bottleneck.HighUtilization
	})
	if len(impact.minutes) == 0 {
		return nil
	}
	slowdown := 0.0
	for _, m := range impact.minutes {
		slowdown = max(slowdown, m.Shared.QuerySlowdownFactor)
	}
	db := &analysis.Config.Database
	demandVCPUs := computePeakConcurrentQueries(analysis) * db.CPUShare
	// RDS instance sizes double, so round up to a power of two, and at least to the next size.
	vcpus := math.Exp2(math.Ceil(math.Log2(max(demandVCPUs/targetUtilization, 1.5*db.VCPUs))))
	f := newDatabaseFinding(analysis, impact)
	f.Title = "The database is the bottleneck: more tasks would not help"
	f.Message = fmt.Sprintf("Its %s vCPUs were saturated %s, when the traffic needed %s, and queries took up to %s times as long%s.",
		format.Rounded(db.VCPUs), impact.formatPeriod(variant), format.Rounded(demandVCPUs), format.Rounded(slowdown), impact.formatFailureClause())
	f.offer(Remedy{"More tasks only add waiting queries: optimize the queries or use a larger instance.", settings{scenarios.Set(vcpus, "database", "vcpus")}})
	return []Finding{f}
}

func detectSaturatedPooler(variant *scenarios.Variant, analysis *bottleneck.Analysis) []Finding {
	db := &analysis.Config.Database
	impact := measureDatabaseImpact(analysis, func(m *minute) bool {
		return m.Resource == bottleneck.Connections && !m.HasRefusedConnections
	})
	if len(impact.minutes) == 0 || db.Pooler.Pinned { // proxy-pinned covers a pooler that pins
		return nil
	}
	waiterCount := 0.0
	for _, m := range impact.minutes {
		waiterCount = max(waiterCount, m.Shared.PoolerWaiters)
	}
	f := newDatabaseFinding(analysis, impact)
	f.Title = "Queries waited for the pooler: more tasks would not help"
	f.Message = fmt.Sprintf("Its pool of %s was full %s, with a mean of %s queries waiting in the worst minute%s.",
		format.Plural(db.GetPoolerSize(), "database connection"), impact.formatPeriod(variant), format.Rounded(waiterCount), impact.formatFailureClause())
	// Long queries hold whole connections, so the pool is exhausted at random well below its mean capacity.
	size := max(roundUp(computePeakConcurrentQueries(analysis)/conservativeUtilization), db.GetPoolerSize()+1)
	f.offer(buildLargerPoolerRemedy(db, size))
	return []Finding{f}
}

// measureDatabaseImpact summarizes the matching minutes of each service that makes queries and on
// which the impact is significant or sustained.
func measureDatabaseImpact(analysis *bottleneck.Analysis, matches func(*minute) bool) impact {
	var minutes []*minute
	for _, s := range analysis.Services {
		if own := summarizeImpact(s.FilterMinutes(matches)); s.Work.DB > 0 && (own.isSignificant() || len(own.minutes) >= minSustainedMinutes) {
			minutes = append(minutes, own.minutes...)
		}
	}
	return summarizeImpact(minutes)
}

// newDatabaseFinding returns a finding on the service that requested the most query time.
func newDatabaseFinding(analysis *bottleneck.Analysis, impact impact) Finding {
	f := impact.newFinding()
	f.causedMinutes = impact.minutes
	maxQuerySeconds := 0.0
	for _, s := range analysis.Services {
		if querySeconds := float64(s.Result.Requests) * s.Work.DB; querySeconds > maxQuerySeconds {
			f.Service, maxQuerySeconds = s.Name, querySeconds
		}
	}
	return f
}

// computePeakConcurrentQueries returns the highest mean number of queries in progress in a
// minute, were the database not saturated: by Little's law, arrival rate x query time.
func computePeakConcurrentQueries(analysis *bottleneck.Analysis) (peak float64) {
	for i := range analysis.Services[0].Minutes {
		var queries float64
		for _, s := range analysis.Services {
			queries += s.Minutes[i].ComputeRate() * s.Minutes[i].Work.DB
		}
		peak = max(peak, queries)
	}
	return peak
}
