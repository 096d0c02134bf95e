package validation

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"github.com/ecssim/ecssim/internal/validation/closedloop"
	"github.com/ecssim/ecssim/sim"
)

// Measurement is one recorded figure of an incident, with its value in each variant of the scenario.
type Measurement struct {
	Name      string
	Real      float64
	Simulated []float64
}

// ReplayDeploy simulates deploy.toml in directory, and returns seconds from the start of the deploy.
func ReplayDeploy(directory string) ([]Measurement, error) {
	results, err := runVariants(filepath.Join(directory, "deploy.toml"))
	if err != nil {
		return nil, err
	}
	batched, allAtOnce := results[0], results[1]
	var batchStarts []float64
	start, counts := batched.Incidents[0].At, batched.Services[0].Counts
	for i := 1; i < len(counts); i++ {
		// Running falls when a batch of old tasks is told to stop.
		if counts[i].Running < counts[i-1].Running {
			batchStarts = append(batchStarts, (counts[i].At - start).Seconds())
		}
	}
	if len(batchStarts) != 3 || len(batched.Incidents) != 2 || len(allAtOnce.Incidents) != 2 {
		return nil, fmt.Errorf("deploy.toml: expected 3 batches and completed deploys, got batches at %v s and incidents %v, %v",
			batchStarts, batched.Incidents, allAtOnce.Incidents)
	}
	return []Measurement{
		{"Second batch begins", 417, batchStarts[1:2]},
		{"Third batch begins", 822, batchStarts[2:3]},
		{"Deploy completes", 1207, []float64{(batched.Incidents[1].At - start).Seconds()}},
		{"Deploy completes, with `minimum_healthy_percent = 0`", 382, []float64{(allAtOnce.Incidents[1].At - start).Seconds()}},
	}, nil
}

// ReplaySpiral simulates spiral.toml in directory, whose run starts at 01:56.
func ReplaySpiral(directory string) ([]Measurement, error) {
	results, err := runVariants(filepath.Join(directory, "spiral.toml"))
	if err != nil {
		return nil, err
	}
	var measurements []Measurement
	add := func(name string, real float64, getValue func(*sim.ServiceResult) float64) {
		m := Measurement{Name: name, Real: real}
		for _, result := range results {
			m.Simulated = append(m.Simulated, getValue(&result.Services[0]))
		}
		measurements = append(measurements, m)
	}
	add("Failed requests, %", 69, func(s *sim.ServiceResult) float64 { return 100 * s.ErrorRate() })
	add("Desired count at 02:04:47", 3, func(s *sim.ServiceResult) float64 {
		const at = 8*time.Minute + 47*time.Second
		counts := slices.DeleteFunc(slices.Clone(s.Counts), func(c sim.TaskCount) bool { return c.At > at })
		return float64(counts[len(counts)-1].Desired)
	})
	for i, cpuPercent := range []float64{84, 75, 66, 67, 53, 59} {
		minute := 3 + i
		clock := time.Date(0, 1, 1, 1, 56+minute, 0, 0, time.UTC).Format("15:04")
		add("Average CPU at "+clock+", %", cpuPercent, func(s *sim.ServiceResult) float64 { return s.Published[0].Averages[minute] })
	}
	return measurements, nil
}

func runVariants(path string) (results []sim.Result, err error) {
	configs, err := closedloop.LoadConfigs(path)
	if err != nil {
		return nil, err
	}
	for _, cfg := range configs {
		result, err := sim.Run(context.Background(), cfg)
		if err != nil {
			return nil, err
		}
		results = append(results, result)
	}
	return results, nil
}
