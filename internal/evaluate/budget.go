package evaluate

import "github.com/ecssim/ecssim/sim"

// Budgets limit the runs beyond the given seed. They are in simulated requests and
// not in seconds, so that output is reproducible. docs/performance.md gives the
// engine's speed, which varies severalfold with the features in use.
const (
	// TotalBudget covers repeats, verified advice and sensitivity together.
	TotalBudget = 40_000_000
	// RepeatBudget is the part that repeats may use: 4 further seeds of 6 million requests.
	RepeatBudget = 24_000_000
	// SensitivityBudget is for a command whose other runs have no budget.
	SensitivityBudget = TotalBudget - RepeatBudget
)

// MaxDefaultSeeds is the seed count of a small scenario. A configuration that fails
// on half of all seeds passes that many with a probability of 0.5^5 = 3%.
const MaxDefaultSeeds = 5

// CountSimulatedRequests returns the size of a run in the unit of budgets. Each
// attempt counts, and so does each second of each service and task, which costs
// about as much and dominates a long run with little traffic.
func CountSimulatedRequests(result *sim.Result) (count int64) {
	for i := range result.Services {
		service := &result.Services[i]
		count += service.Requests + service.Retries + int64(service.TaskHours*3600+result.Duration.Seconds())
	}
	return count
}

// CountAffordableSeeds returns the default seed count, from 1 to MaxDefaultSeeds, given
// the simulated requests of all variants on one seed.
func CountAffordableSeeds(requestsPerSeed int64) int {
	return int(min(MaxDefaultSeeds, 1+RepeatBudget/max(1, requestsPerSeed)))
}
