package observed

import (
	"math"
	"slices"
	"time"

	"github.com/ecssim/ecssim/internal/format"
	"github.com/ecssim/ecssim/sim"
)

const databaseCPUKey = "database_cpu_percent"

// minQueryTime is the duration of a query that only checks out a connection.
// At the rate limit of 1e6 requests per second it uses at most one vCPU.
const minQueryTime = time.Microsecond

// computeDatabaseCPUTime returns the database's CPU seconds per request, by the utilization law.
func (m Measurement) computeDatabaseCPUTime() float64 {
	return m.DatabaseCPU / 100 * m.Database.VCPUs / m.Rate
}

// estimateDatabaseLoad returns the approximate share of the database's vCPUs that DBShare implies.
func (m Measurement) estimateDatabaseLoad() float64 {
	if m.Database.VCPUs == 0 {
		return 0
	}
	return m.Rate * max(0, m.estimateMeanLatency()-m.computeCPUTime()) * m.DBShare * m.Database.CPUShare / m.Database.VCPUs
}

// splitWaitingTime moves part of each IO step into a query, and returns the database's CPUShare too.
// Within what m allows to be fitted, mean waiting time x DBShare x CPUShare equals computeDatabaseCPUTime.
func (m Measurement) splitWaitingTime(endpoints []sim.Endpoint) (result []sim.Endpoint, cpuShare float64) {
	dbShare, cpuShare := m.DBShare, m.Database.CPUShare
	if waitSeconds := computeMeanTime(endpoints, sim.IO); m.Database.VCPUs > 0 && waitSeconds > 0 {
		product := m.computeDatabaseCPUTime() / waitSeconds
		if m.FitDBShare && cpuShare > 0 {
			dbShare = min(dbShare, product/cpuShare)
		}
		if m.FitCPUShare && dbShare > 0 && dbShare == m.DBShare {
			cpuShare = min(1, format.RoundSignificant(product/dbShare, 3))
		}
	}
	return splitSteps(endpoints, sim.IO, func(wait time.Duration) time.Duration {
		return time.Duration(math.Round(float64(wait) * dbShare))
	}), cpuShare
}

// RemoveQueryTime converts the time of each query to IO. A request still checks out a connection.
func RemoveQueryTime(endpoints []sim.Endpoint) []sim.Endpoint {
	return splitSteps(endpoints, sim.DB, func(wait time.Duration) time.Duration { return min(wait, minQueryTime) })
}

// splitSteps returns a copy of endpoints in which each step of the given kind is a query followed by IO for the remaining time.
func splitSteps(endpoints []sim.Endpoint, kind sim.StepKind, getQueryTime func(total time.Duration) time.Duration) []sim.Endpoint {
	result := slices.Clone(endpoints)
	for i, e := range endpoints {
		var steps []sim.Step
		for _, step := range e.Steps {
			if step.Kind != kind {
				steps = append(steps, step)
				continue
			}
			queryTime := getQueryTime(step.Mean)
			if queryTime > 0 {
				steps = append(steps, sim.Step{Kind: sim.DB, Mean: queryTime})
			}
			if queryTime < step.Mean {
				steps = append(steps, sim.Step{Kind: sim.IO, Mean: step.Mean - queryTime})
			}
		}
		result[i].Steps = steps
	}
	return result
}

// computeMeanTime returns the mean seconds per request in steps of the given kind. The endpoints' shares must sum to 1.
func computeMeanTime(endpoints []sim.Endpoint, kind sim.StepKind) (seconds float64) {
	for _, e := range endpoints {
		for _, step := range e.Steps {
			if step.Kind == kind {
				seconds += e.Share * step.Mean.Seconds()
			}
		}
	}
	return seconds
}

// checkDatabaseCPU returns an InconsistencyError if the queries of w miss the observed DatabaseCPU by more than tolerance.
func (m Measurement) checkDatabaseCPU(w Work) error {
	expected, querySeconds := m.computeDatabaseCPUTime(), computeMeanTime(w.Endpoints, sim.DB)
	if expected == 0 || math.Abs(querySeconds*w.DatabaseCPUShare/expected-1) <= tolerance {
		return nil
	}
	remedy := "check database.vcpus and db_share, and subtract the load of the database's other clients"
	if expected <= querySeconds {
		remedy = "set database.cpu_share = " + format.Decimal(format.RoundSignificant(expected/querySeconds, 2)) + ", or " + remedy
	}
	return newInconsistencyError(databaseCPUKey, "%.4g%% of %g vCPUs is %.3g ms of database CPU per request, but queries take %.3g ms per request and database.cpu_share is %g; %s",
		m.DatabaseCPU, m.Database.VCPUs, 1000*expected, 1000*querySeconds, w.DatabaseCPUShare, remedy)
}
