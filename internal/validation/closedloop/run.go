// Package closedloop compares the simulator with recordings of a real fleet of Pumas under a
// scaling policy. The rig in internal/validation/rig makes the recordings.
package closedloop

import (
	"context"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/ecssim/ecssim/internal/parallel"
	"github.com/ecssim/ecssim/sim"
)

// Compression is the number of simulated seconds in one real second of a recording.
const Compression = 8

// seedCount is the number of simulated runs of each experiment.
const seedCount = 20

// Run is one real or simulated run.
type Run struct {
	Seed    uint64
	Minutes []Minute
}

// Minute is one simulated minute of a run.
type Minute struct {
	Desired, Tasks float64 // means of the desired and the running count
	CPU            float64 // percent, as the policy reads it

	Requests                                int
	Failures, PoolTimeouts, GatewayTimeouts int // Failures includes the other two
}

// CountFailures returns the number of failed requests of the run.
func (r Run) CountFailures() (count int) {
	for _, minute := range r.Minutes {
		count += minute.Failures
	}
	return count
}

const csvHeader = "seed,minute,desired,tasks,cpu,requests,failures,pool_timeouts,gateway_timeouts\n"

// WriteRuns writes runs to a CSV file, with one row for each minute.
func WriteRuns(path string, runs []Run) error {
	out := []byte(csvHeader)
	for _, run := range runs {
		for index, m := range run.Minutes {
			out = fmt.Appendf(out, "%d,%d,%.4g,%.4g,%.1f,%d,%d,%d,%d\n",
				run.Seed, index, m.Desired, m.Tasks, m.CPU, m.Requests, m.Failures, m.PoolTimeouts, m.GatewayTimeouts)
		}
	}
	return os.WriteFile(path, out, 0o644)
}

// readRuns reads a file that WriteRuns wrote.
func readRuns(path string) (runs []Run, err error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	for line := range strings.Lines(strings.TrimPrefix(string(text), csvHeader)) {
		var seed uint64
		var index int
		var m Minute
		if _, err := fmt.Sscanf(line, "%d,%d,%g,%g,%g,%d,%d,%d,%d",
			&seed, &index, &m.Desired, &m.Tasks, &m.CPU, &m.Requests, &m.Failures, &m.PoolTimeouts, &m.GatewayTimeouts); err != nil {
			return nil, fmt.Errorf("%s: row %q: %w", path, line, err)
		}
		if index == 0 || len(runs) == 0 {
			runs = append(runs, Run{Seed: seed})
		}
		last := &runs[len(runs)-1]
		last.Minutes = append(last.Minutes, m)
	}
	return runs, nil
}

// simulateSeeds simulates cfg on the seeds from 1 to seedCount. Its one service must have a policy on CPU.
func simulateSeeds(cfg sim.Config) ([]Run, error) {
	return parallel.Map(context.Background(), seedCount, func(ctx context.Context, index int) (Run, error) {
		seeded := cfg
		seeded.Seed = uint64(index + 1)
		result, err := sim.Run(ctx, seeded)
		if err != nil {
			return Run{}, err
		}
		run, service := Run{Seed: seeded.Seed}, &result.Services[0]
		for i, m := range service.Minutes {
			run.Minutes = append(run.Minutes, Minute{
				Desired: sim.ComputeMeanCount(service.Counts, func(c sim.TaskCount) int { return c.Desired }, m.At, m.At+time.Minute),
				Tasks:   m.Tasks, CPU: service.Published[0].Averages[i],
				Requests: int(m.Requests), Failures: int(m.Errors.Total()),
				PoolTimeouts: int(m.Errors[sim.PoolTimeout]), GatewayTimeouts: int(m.Errors[sim.GatewayTimeout])})
		}
		return run, nil
	})
}
