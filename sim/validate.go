package sim

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/ecssim/ecssim/sim/internal/puma"
)

// Limits of the engine's clock (puma.Never is 52 days) and memory. Package scenarios
// enforces lower limits on users' input.
const (
	maxDuration = 45 * 24 * time.Hour
	maxRate     = 5e6 // requests per second, for one service
)

// validate rejects a Config that would crash or hang the engine.
func (c *Config) validate() error {
	var errs []error
	require := func(ok bool, format string, args ...any) {
		if !ok {
			errs = append(errs, fmt.Errorf(format, args...))
		}
	}
	require(c.Duration > 0 && c.Duration <= maxDuration, "Duration must be above 0 and at most %v, got %v", maxDuration, c.Duration)
	require(len(c.Services) > 0, "Services must not be empty")
	if p := c.Database.Pooler; p != nil {
		require(p.PoolSize > 0, "Pooler.PoolSize must be at least 1, got %d", p.PoolSize)
	}
	if g := c.Cluster; g != nil {
		require(g.InstanceCPU > 0 && g.InstanceMemory > 0 && g.TargetCapacity > 0 && g.MinStep > 0 && g.MaxStep > 0,
			"Cluster: InstanceCPU, InstanceMemory, TargetCapacity, MinStep and MaxStep must be at least 1, got %+v", *g)
	}
	for i := range c.Services {
		s := &c.Services[i]
		c.validateService(i, func(ok bool, format string, args ...any) {
			if !ok {
				require(false, "service %q: %s", s.Name, fmt.Sprintf(format, args...))
			}
		})
	}
	for _, e := range c.Events {
		require(e.Service == "" || c.findService(e.Service) >= 0, "event %s: Service %q is not in Services", e.Type, e.Service)
		if e.Type == SlowDependency || e.Type == ClientHang || e.Type == CacheWrite {
			require(c.findDependency(e.Dependency) >= 0, "event %s: Dependency %q is not in Dependencies", e.Type, e.Dependency)
		}
		if e.Type == SlowDependency || e.Type == SlowDatabase {
			require(e.Factor > 0 && isFiniteNonNegative(e.Factor), "event %s: Factor must be finite and above 0, got %v", e.Type, e.Factor)
		}
	}
	return errors.Join(errs...)
}

func (c *Config) validateService(i int, require func(ok bool, format string, args ...any)) {
	s := &c.Services[i]
	require(s.Kind == Web || s.Kind == Worker, "Kind must be web or worker, got %q", s.Kind)
	require(s.CPU > 0 && s.Memory.Limit > 0, "CPU and Memory.Limit must be at least 1, got CPU=%d, Memory.Limit=%d", s.CPU, s.Memory.Limit)
	require(s.Workers > 0 && s.Threads > 0 && s.Pool > 0,
		"Workers, Threads and Pool must be at least 1, got Workers=%d, Threads=%d, Pool=%d", s.Workers, s.Threads, s.Pool)
	require(s.Workers <= puma.MaxThreads/max(s.Threads, 1),
		"Workers x Threads must be at most %d, got %d x %d", puma.MaxThreads, s.Workers, s.Threads)
	require(s.IdleCPU >= 0 && s.IdleCPU < 100, "IdleCPU must be at least 0 and below 100, got %v", s.IdleCPU)
	require(s.WarmupDuration <= 0 || s.WarmupFactor >= 1 && isFiniteNonNegative(s.WarmupFactor),
		"WarmupFactor must be finite and at least 1 with a WarmupDuration, got %v", s.WarmupFactor)
	require(s.Tasks >= 0, "Tasks must not be negative, got %d", s.Tasks)
	if s.SLO != nil {
		require(s.SLO.Window >= time.Minute, "SLO.Window must be at least 1m, got %v", s.SLO.Window)
	}
	if lb := s.LoadBalancer; s.Kind == Web && lb.HealthChecks {
		require(lb.HealthCheckInterval >= time.Second && lb.HealthCheckTimeout >= time.Second,
			"HealthCheckInterval and HealthCheckTimeout must be at least 1s, got %v and %v", lb.HealthCheckInterval, lb.HealthCheckTimeout)
	}

	shares := 0.0
	for _, e := range s.Endpoints {
		shares += e.Share
		require(isFiniteNonNegative(e.Share) && isFiniteNonNegative(e.CV) && e.CV <= 30,
			"endpoint %q: Share must be at least 0 and CV from 0 to 30, got Share=%v, CV=%v", e.Name, e.Share, e.CV)
		for _, step := range e.Steps {
			require(step.Mean >= 0, "endpoint %q: a step's Mean must not be negative, got %v", e.Name, step.Mean)
			require(slices.Contains([]StepKind{CPU, DB, IO, Call}, step.Kind), "endpoint %q: a step's Kind must be cpu, db, io or call, got %q", e.Name, step.Kind)
			require(step.Kind != Call || c.findDependency(step.Dependency) >= 0,
				"endpoint %q: Dependency %q is not in Dependencies", e.Name, step.Dependency)
		}
	}
	require(shares > 0, "the Share of Endpoints must sum to more than 0, got %v", shares)
	for _, p := range s.Policies {
		if m, ok := p.GetMetric(); ok && m.Service != "" {
			require(c.findService(m.Service) >= 0, "policy %q: Metric.Service %q is not in Services", p.Name, m.Service)
		}
	}
	validateTraffic(s, require)
	c.validateJobs(i, require)
}

func validateTraffic(s *Service, require func(ok bool, format string, args ...any)) {
	t := &s.Traffic
	require(len(t.Rates) == 0 || t.Period >= time.Second && t.Offset >= 0,
		"Traffic.Rates needs a Period of at least 1s and an Offset of at least 0, got %v and %v", t.Period, t.Offset)
	require(slices.IsSortedFunc(t.Points, func(a, b Point) int { return cmp.Compare(a.At, b.At) }), "Traffic.Points must be in time order")
	last, isValid := time.Duration(0), true
	for _, a := range t.Arrivals {
		isValid = isValid && a.At >= last && a.Endpoint < len(s.Endpoints)
		last = a.At
	}
	require(isValid, "Traffic.Arrivals must be in time order, each with an Endpoint below %d", len(s.Endpoints))
	rates := slices.Clone(t.Rates)
	for _, p := range t.Points {
		rates = append(rates, p.Rate)
	}
	if i := slices.IndexFunc(rates, func(r float64) bool { return !isFiniteNonNegative(r) }); i >= 0 {
		require(false, "each rate of Traffic must be finite and at least 0, got %v", rates[i])
	}
	require(isFiniteNonNegative(t.Scale), "Traffic.Scale must be finite and at least 0, got %v", t.Scale)
}

// isFiniteNonNegative reports whether 0 <= x < +Inf.
func isFiniteNonNegative(x float64) bool { return x >= 0 && !math.IsInf(x, 1) }

func (c *Config) findService(name string) int {
	return slices.IndexFunc(c.Services, func(s Service) bool { return s.Name == name })
}

func (c *Config) findDependency(name string) int {
	return slices.IndexFunc(c.Dependencies, func(d Dependency) bool { return d.Name == name })
}
