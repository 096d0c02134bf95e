package tune

import (
	"math"
	"slices"

	"github.com/ecssim/ecssim/scenarios"
	"github.com/ecssim/ecssim/sim"
)

// shape is a task's size and server configuration, and the settings that define them.
type shape struct {
	sim.Service
	settings choice
}

func (s *shape) newSetting(value any, key string) scenarios.Setting {
	return scenarios.Set(value, "service", s.Name, key)
}

// listShapes returns the baseline's CPU, half and twice that, each with a few worker and thread counts.
func (r *serviceRanges) listShapes() (all []shape) {
	cfg := &r.Baseline.Config
	baseline := cfg.Services[r.index]
	if baseline.Memory.Assumed {
		r.addNote("Workers and memory of %s were not varied, since its memory use is assumed. Give memory_per_worker to search them.",
			baseline.Name)
	}
	for _, cpu := range []int{baseline.CPU, baseline.CPU / 2, baseline.CPU * 2} {
		for _, workers := range listWorkerCounts(&baseline, cpu) {
			sized := baseline
			sized.CPU, sized.Workers = cpu, workers
			for _, threads := range listThreadCounts(cfg, &sized) {
				s := shape{Service: sized}
				s.Threads, s.Pool = threads, threads
				if fitMemory(cfg, &s.Service) {
					s.settings = s.buildSettings(cfg)
					all = append(all, s)
				}
			}
		}
	}
	return all
}

// buildSettings returns the settings of the shape, without the keys that have no effect.
func (s *shape) buildSettings(cfg *sim.Config) choice {
	settings := choice{s.newSetting(s.CPU, "cpu"), s.newSetting(s.Memory.Limit, "memory")}
	if !s.Memory.Assumed {
		settings = append(settings, s.newSetting(s.Workers, "workers"))
	}
	settings = append(settings, s.newSetting(s.Threads, "threads"))
	if cfg.ComputeMeanWork(&s.Service).DB > 0 {
		settings = append(settings, s.newSetting(s.Pool, "pool"))
	}
	return settings
}

func listWorkerCounts(baseline *sim.Service, cpu int) []int {
	vcpuCount := max(1, cpu/1024)
	switch {
	case cpu < 256: // the smallest Fargate task
		return nil
	case baseline.Memory.Assumed && baseline.GVL && cpu > baseline.CPU && vcpuCount > baseline.Workers:
		return nil // the workers could not use the additional vCPUs
	case baseline.Memory.Assumed || !baseline.GVL:
		return []int{baseline.Workers}
	case cpu == baseline.CPU:
		return slices.Compact([]int{baseline.Workers, vcpuCount})
	}
	return []int{vcpuCount}
}

// listThreadCounts returns the baseline's, and 1.5 and 3 times the threads that saturate the CPU
// by Little's law. It omits a count within 20% of an earlier one.
func listThreadCounts(cfg *sim.Config, s *sim.Service) []int {
	const maxThreads = 64
	work := cfg.ComputeMeanWork(s)
	saturating := min(maxThreads, work.Total*s.ComputeUsableVCPUs()/max(work.CPU, 1e-9)/float64(s.Workers))
	counts := []int{s.Threads}
	for _, factor := range []float64{1.5, 3} {
		n := min(maxThreads, int(math.Ceil(factor*saturating)))
		if !slices.ContainsFunc(counts, func(other int) bool { return math.Abs(float64(n-other)) < 0.2*float64(other) }) {
			counts = append(counts, n)
		}
	}
	return counts
}

// fitMemory sets the smallest memory size that exceeds by 20% the use with every thread busy
// and a day of leaks, and reports whether one exists. It does not change memory whose use is assumed.
func fitMemory(cfg *sim.Config, s *sim.Service) bool {
	work, maxRequestMemory := cfg.ComputeMeanWork(s), 0.0
	for _, e := range s.Endpoints {
		maxRequestMemory = max(maxRequestMemory, e.Memory)
	}
	requestMemory := float64(s.Workers*s.Threads)*work.Memory/max(work.Total, 1e-9) + maxRequestMemory
	required := 1.2 * (s.ComputeIdleMemory() + requestMemory + s.Memory.LeakPerHour*max(24, cfg.Duration.Hours()))
	if c := cfg.Cluster; c != nil {
		if !s.Memory.Assumed {
			s.Memory.Limit = max(s.Memory.Reservation, 128*int(math.Ceil(required/128)))
		}
		return s.CPU <= c.InstanceCPU && s.Memory.Limit <= c.InstanceMemory
	}
	for _, size := range scenarios.ListFargateSizes() {
		if size.CPU != s.CPU {
			continue
		}
		if s.Memory.Assumed {
			return slices.Contains(size.Memory, s.Memory.Limit)
		}
		if i := slices.IndexFunc(size.Memory, func(mib int) bool { return float64(mib) >= required }); i >= 0 {
			s.Memory.Limit = size.Memory[i]
			return true
		}
	}
	return false
}
