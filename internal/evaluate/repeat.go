package evaluate

import (
	"context"
	"slices"

	"github.com/ecssim/ecssim/internal/parallel"
	"github.com/ecssim/ecssim/sim"
)

// SeedResult is what is kept of a configuration's run on one seed.
type SeedResult struct {
	Seed uint64
	Verdict
	FailedCount int64   // requests, over all services
	SLOUsage    float64 // see [ComputeSLOUsage]
}

// NewSeedResult evaluates the result of simulating config.
func NewSeedResult(config *sim.Config, result *sim.Result) SeedResult {
	return SeedResult{config.Seed, CheckRun(config, result), CountFailedRequests(result), ComputeSLOUsage(config, result)}
}

// CountFailedRequests returns the failed requests of all services.
func CountFailedRequests(result *sim.Result) (count int64) {
	for i := range result.Services {
		count += result.Services[i].Errors.Total()
	}
	return count
}

// Evidence is what is known of a variant beyond one run.
type Evidence struct {
	Seeds    []SeedResult   // the given seed first; never empty
	Stresses []StressResult // the trials that were named, on the given seed
	Sensitivity
}

// CountPasses counts the seeds that passed.
func (e *Evidence) CountPasses() (count PassCount) {
	for _, seed := range e.Seeds {
		count.Add(seed.Verdict)
	}
	return count
}

// ListFailedStresses returns the stress trials that did not pass.
func (e *Evidence) ListFailedStresses() (failed []Stress) {
	for i := range e.Stresses {
		if !e.Stresses[i].Passed() {
			failed = append(failed, e.Stresses[i].Stress)
		}
	}
	return failed
}

// AllPassed reports whether every seed and every stress trial passed. Gates and recommendations use it.
func (e *Evidence) AllPassed() bool {
	return e.CountPasses().AllPassed() && len(e.ListFailedStresses()) == 0
}

// SummarizeFailedCounts returns the minimum, median and maximum of the seeds' failed requests.
func (e *Evidence) SummarizeFailedCounts() (minimum, median, maximum int64) {
	counts := make([]int64, len(e.Seeds))
	for i, seed := range e.Seeds {
		counts[i] = seed.FailedCount
	}
	slices.Sort(counts)
	last := len(counts) - 1
	return counts[0], (counts[last/2] + counts[(last+1)/2]) / 2, counts[last]
}

// RunRepeats simulates each configuration on the seedCount-1 seeds after its own, and returns the results in that order.
func RunRepeats(ctx context.Context, configs []sim.Config, seedCount int, progress parallel.Progress) ([]SeedResult, error) {
	var repeats []sim.Config
	for _, given := range configs {
		config := ApplyDefaultSLOs(given)
		for index := 1; index < seedCount; index++ {
			config.Seed, config.Observe = ComputeSeed(given.Seed, index), nil
			repeats = append(repeats, config)
		}
	}
	return parallel.RunAndReduce(ctx, repeats, progress, func(i int, result *sim.Result) SeedResult { return NewSeedResult(&repeats[i], result) })
}
