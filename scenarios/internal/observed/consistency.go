package observed

import (
	"fmt"
	"math"
	"time"

	"github.com/ecssim/ecssim/internal/format"
	"github.com/ecssim/ecssim/sim"
)

// InconsistencyError reports observed values that contradict each other.
type InconsistencyError struct {
	Key     string // the key that is most likely wrong
	Message string
}

func (c *InconsistencyError) Error() string { return c.Key + ": " + c.Message }

func newInconsistencyError(key, format string, args ...any) error {
	return &InconsistencyError{key, fmt.Sprintf(format, args...)}
}

// tolerance is the maximum relative error of a fitted value.
const tolerance = 0.1

func (m Measurement) checkConsistency() error {
	s := &m.Service
	ceiling := s.IdleCPU + 100*s.ComputeUsableVCPUs()/s.GetVCPUs()
	switch {
	case m.Rate < minRate:
		return newInconsistencyError("rate", "is too low to derive the work per request; use a period with at least one request per minute")
	case m.DatabaseCPU > 0 && m.Database.VCPUs == 0:
		return newInconsistencyError(databaseCPUKey, "is a percentage of the database's vCPUs, which are not given; add vcpus under [database]")
	case m.DatabaseCPU >= 100:
		return newInconsistencyError(databaseCPUKey, "a database at 100%% is not in a steady state; use a period with less traffic")
	case m.CPU <= s.IdleCPU:
		return newInconsistencyError("cpu_percent",
			"%.4g%% is not above idle_cpu (%.4g%%), which leaves nothing for the requests; correct one of them",
			m.CPU, s.IdleCPU)
	case m.CPU >= ceiling && ceiling < 100:
		return newInconsistencyError("cpu_percent", "%.4g%% is unreachable: with workers = %d and cpu = %d a task stops at %.4g%%, as each worker can use one vCPU; give the service's real workers and cpu",
			m.CPU, s.Workers, s.CPU, ceiling)
	case m.CPU >= ceiling:
		return newInconsistencyError("cpu_percent", "a service at 100%% is not in a steady state, since its queue grows; use a period with less traffic")
	}
	values, last := m.listPercentiles(), -1
	for i, value := range values {
		if value == 0 {
			continue
		}
		if last >= 0 && value < values[last] {
			return newInconsistencyError(percentileKeys[i],
				"%v is below %s (%v), which no set of requests can give; correct one of them",
				value, percentileKeys[last], values[last])
		}
		last = i
	}
	if last < 0 {
		return newInconsistencyError("", "has no latency; add p50 and p95, such as p50 = \"90ms\"")
	}
	// Half the requests take at least p50, so by Little's law at least this many are in progress. Above 4 per thread,
	// queueing cannot explain it.
	threads := m.Tasks * s.Workers * s.Threads
	if busy := m.Rate * m.P50.Seconds() / 2; busy > 4*float64(threads) {
		return m.newThreadShortageError(m.Rate * m.P50.Seconds())
	}
	return nil
}

func (m Measurement) newThreadShortageError(busy float64) error {
	s := &m.Service
	resource, countPerWorker := "threads", s.Threads
	if s.Pool < s.Threads && m.DBShare > 0 {
		resource, countPerWorker = "connections", s.Pool
	}
	return newInconsistencyError("rate", "%.4g requests a second at this latency keep about %.0f %s busy, and tasks x workers x %[3]s is %d x %d x %d; give the service's real workers, threads and pool, or check the unit of rate",
		m.Rate, busy, resource, m.Tasks, s.Workers, countPerWorker)
}

// checkFit returns an InconsistencyError if the best fit does not reproduce m.
func (m Measurement) checkFit(simulated Metrics, result *sim.ServiceResult) error {
	s := &m.Service
	expected, actual, failedIndex := m.listPercentiles(), simulated.listPercentiles(), -1
	for i := range expected {
		isChecked := i < 2 || m.P95 == 0 // p99 has few samples, so it is checked only without p95
		if isChecked && expected[i] > 0 && math.Abs(float64(actual[i])/float64(expected[i])-1) > tolerance {
			failedIndex = i
		}
	}
	isSteady := result.ErrorRate() < 0.01 && math.Abs(simulated.CPU-m.CPU) <= max(1, m.CPU/20)
	if failedIndex < 0 && isSteady {
		return nil
	}
	if load := m.estimateDatabaseLoad(); load > 0.8 && m.DatabaseCPU == 0 {
		return newInconsistencyError("db_share", "with this much of the latency in the database, the rate needs about %.1f of its %g vCPUs; lower db_share or database.cpu_share, or correct database.vcpus",
			load*m.Database.VCPUs, m.Database.VCPUs)
	}
	mean := m.estimateMeanLatency()
	busy, threadCount := m.Rate*mean, float64(m.Tasks*s.Workers*min(s.Threads, s.Pool))
	isIOBound := mean > 2*m.computeCPUTime()
	if failedIndex < 0 || busy > 0.7*threadCount && isIOBound {
		return m.newThreadShortageError(busy)
	}
	closest := fmt.Sprintf("the closest simulation has p50 %v and p95 %v", format.Duration(simulated.P50), format.Duration(simulated.P95))
	tooFast := actual[failedIndex] < expected[failedIndex] && actual[0] < expected[0]+expected[0]/20
	if wideTail := m.P95 == 0 || m.P95 > 2*m.P50; tooFast && wideTail {
		return newInconsistencyError(percentileKeys[failedIndex],
			"%v does not fit the other percentiles at this rate and task count: %s; take all values from one period of steady traffic",
			expected[failedIndex], closest)
	}
	return newInconsistencyError(percentileKeys[failedIndex], "%v contradicts cpu_percent, rate and tasks: they give each request %v of CPU, and with the queueing at %.4g%% %s; check the unit of rate and the service's cpu and workers, or give idle_cpu",
		expected[failedIndex], format.Duration(time.Duration(m.computeCPUTime()*float64(time.Second))), m.CPU, closest)
}
