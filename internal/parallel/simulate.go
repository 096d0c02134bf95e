package parallel

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/ecssim/ecssim/sim"
)

// Progress receives the completed and total amounts of work, in the same unit.
// Calls never overlap. A nil Progress is valid.
type Progress func(done, total int)

// RunAll simulates every configuration and returns the results.
func RunAll(ctx context.Context, configs []sim.Config, progress Progress) ([]sim.Result, error) {
	return RunAndReduce(ctx, configs, progress, func(_ int, result *sim.Result) sim.Result { return *result })
}

// RunAndReduce simulates every configuration and returns reduce's value for each
// result, so that the results need not all be in memory. It calls reduce
// concurrently, honours each Config.Observe, and reports progress in simulated minutes.
func RunAndReduce[T any](ctx context.Context, configs []sim.Config, progress Progress, reduce func(index int, result *sim.Result) T) ([]T, error) {
	meter := Meter{Progress: progress}
	for _, config := range configs {
		meter.Total += countMinutes(config)
	}
	return Map(ctx, len(configs), func(ctx context.Context, index int) (value T, err error) {
		result, err := meter.runSimulation(ctx, configs[index])
		if err != nil {
			return value, fmt.Errorf("variant %q: %w", configs[index].Name, err)
		}
		return reduce(index, &result), nil
	})
}

func countMinutes(config sim.Config) int {
	return int((config.Duration + time.Minute - 1) / time.Minute)
}

// Meter sums the progress of concurrent jobs.
type Meter struct {
	Progress Progress
	Total    int

	mutex sync.Mutex
	done  int
}

// Add reports amount more units as completed.
func (m *Meter) Add(amount int) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	m.done += amount
	if m.Progress != nil {
		m.Progress(m.done, m.Total)
	}
}

func (m *Meter) runSimulation(ctx context.Context, config sim.Config) (sim.Result, error) {
	if m.Progress == nil {
		return sim.Run(ctx, config)
	}
	remainingMinutes, observe := countMinutes(config), config.Observe
	config.Observe = func(partial *sim.Result) bool {
		remainingMinutes--
		m.Add(1)
		return observe == nil || observe(partial)
	}
	result, err := sim.Run(ctx, config)
	if err == nil && remainingMinutes > 0 {
		m.Add(remainingMinutes) // the observer stopped the run early
	}
	return result, err
}
