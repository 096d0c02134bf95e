package findings

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/ecssim/ecssim/internal/bottleneck"
	"github.com/ecssim/ecssim/internal/format"
	"github.com/ecssim/ecssim/scenarios"
	"github.com/ecssim/ecssim/sim"
)

func setPoolerKey(key string, value any) scenarios.Setting {
	return scenarios.Set(value, "database", "pooler", key)
}

// listBudgetRemedies returns the changes that bring a budget within its limit, the least disruptive first.
func listBudgetRemedies(variant *scenarios.Variant, analysis *bottleneck.Analysis, b Budget) (remedies []Remedy) {
	db := &analysis.Config.Database
	raise := buildHigherLimitRemedy(db, b)
	isOnlyPoolSize := b.Pooler != nil && len(raise.SuggestedSettings) == 1 // the database needs no change
	if isOnlyPoolSize {
		remedies = append(remedies, raise)
	}
	largestFirst := slices.SortedStableFunc(slices.Values(analysis.Services), func(x, y *bottleneck.Service) int {
		return cmp.Compare(b.Services[y.Index].InDeploy, b.Services[x.Index].InDeploy)
	})
	for _, find := range []func(service, Budget) (Remedy, bool){service.findLowerMaxTasks, service.findFewerThreads, service.findLowerMaximumPercent} {
		for _, candidate := range largestFirst {
			if remedy, ok := find(service{candidate, variant}, b); ok && b.isOverLimit(b.InDeploy) {
				remedies = append(remedies, remedy)
				break
			}
		}
	}
	if remedy, ok := findSharingPooler(variant); ok {
		remedies = append(remedies, remedy)
	}
	if !isOnlyPoolSize {
		remedies = append(remedies, raise)
	}
	return remedies
}

func (s service) findLowerMaxTasks(b Budget) (Remedy, bool) {
	safeCount := b.Services[s.Index].SafeTasks
	return Remedy{fmt.Sprintf("The largest safe count for %s is %s: set max_tasks to that.", s.Name, formatTasks(safeCount)), s.setMaxTasks(safeCount)},
		safeCount >= s.computeRequiredMaxTasks()
}

// findFewerThreads returns the most threads that fit the budget, provided that the peak
// demand then keeps them under the conservative utilization at the maximum task count.
func (s service) findFewerThreads(b Budget) (Remedy, bool) {
	row := b.Services[s.Index]
	threads := (b.Limit-(b.InDeploy-row.InDeploy))/max(1, row.DeployTasks*row.Workers) - s.ExtraConnectionsPerWorker
	throughput, _ := s.ComputeTaskCapacity(s.Work)
	busyThreads := min(s.computePeakDemand(), float64(row.MaxTasks)) * throughput * s.Work.Total // by Little's law
	return Remedy{fmt.Sprintf("With %s a worker, %s stays within the limit.", format.Plural(threads, "thread"), s.Name), s.setKey(threads, "threads")},
		threads >= 1 && s.Work.Total > 0 && busyThreads <= conservativeUtilization*float64(row.MaxTasks*row.Workers*threads)
}

func (s service) findLowerMaximumPercent(b Budget) (Remedy, bool) {
	row := b.Services[s.Index]
	for _, percent := range []int{150, 125} { // a deploy in two batches, and in four
		if !b.isOverLimit(b.InDeploy-row.InDeploy+countDeployTasks(row.MaxTasks, percent)*row.PerTask) && countDeployTasks(s.MinTasks, percent) > s.MinTasks {
			return Remedy{fmt.Sprintf("Lower maximum_percent of %s, so that a deploy starts fewer tasks at once.", s.Name), s.setKey(percent, "maximum_percent")}, true
		}
	}
	return Remedy{}, false
}

// findSharingPooler returns the pooler that shares connections on the database's engine, unless one is in use.
func findSharingPooler(variant *scenarios.Variant) (Remedy, bool) {
	db := &variant.Config.Database
	isMySQL := strings.Contains(variant.GetValueText("database.engine"), "mysql")
	switch {
	case db.Pooler == nil:
		// A tenth of the connections remains for migrations, consoles and monitoring.
		size := (db.MaxConnections - db.OtherConnections) * 9 / 10
		if isMySQL {
			return Remedy{"Share the connections through RDS Proxy, and check that its DatabaseConnectionsCurrentlySessionPinned stays low.",
				settings{setPoolerKey("type", string(sim.RDSProxy)), setPoolerKey("pool_size", size)}}, size > 0
		}
		return Remedy{"Share the connections through PgBouncer in transaction mode; RDS Proxy would pin them.",
			settings{setPoolerKey("type", string(sim.PgBouncer)), setPoolerKey("pool_size", size)}}, size > 0
	case !db.Pooler.Pinned || isMySQL:
		return Remedy{}, false
	}
	changes := settings{setPoolerKey("type", string(sim.PgBouncer)), setPoolerKey("pinned", false)}
	if !variant.IsGiven("database.pooler.pool_size") {
		changes = append(changes, setPoolerKey("pool_size", db.Pooler.PoolSize))
	}
	return Remedy{"Use PgBouncer in transaction mode, which shares the connections.", changes}, true
}

func buildHigherLimitRemedy(db *sim.Database, b Budget) Remedy {
	switch {
	case b.Pooler == nil:
		return Remedy{"Raise max_connections, on a larger instance if its memory requires that.", settings{scenarios.Set(b.InDeploy, "database", "max_connections")}}
	case !b.IsLimitedByPinning():
		return Remedy{"Raise the pooler's client limit.", settings{setPoolerKey("max_client_connections", b.InDeploy)}}
	case b.isOverLimit(b.InDeploy):
		return buildLargerPoolerRemedy(db, b.InDeploy)
	}
	return buildLargerPoolerRemedy(db, b.Limit+b.AtMax) // a further generation of stopping tasks
}

// buildLargerPoolerRemedy raises the pooler's size, and max_connections if that is too low for it.
func buildLargerPoolerRemedy(db *sim.Database, size int) Remedy {
	changes := settings{setPoolerKey("pool_size", size)}
	if total := size + db.OtherConnections; db.MaxConnections > 0 && total > db.MaxConnections {
		return Remedy{fmt.Sprintf("Raise pool_size to %d and max_connections to %d.", size, total), append(changes, scenarios.Set(total, "database", "max_connections"))}
	}
	return Remedy{fmt.Sprintf("Raise pool_size to %d.", size), changes}
}

// computeRequiredMaxTasks returns the lowest max_tasks that serves the peak at the target utilization.
func (s service) computeRequiredMaxTasks() int {
	return max(s.MinTasks, roundUp(s.computePeakDemand()/targetUtilization), 1)
}
