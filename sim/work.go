package sim

import (
	"math"
	"slices"
	"time"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/ecssim/ecssim/sim/internal/puma"
)

// Work is the mean resource use of one request that does not queue, in seconds.
type Work struct {
	CPU, DB    float64
	Total      float64 // holding a thread
	Connection float64 // holding a connection
	Memory     float64 // MiB times seconds
}

// Slowdown is the combined effect of slow_database and slow_dependency events.
type Slowdown struct {
	Database     float64   // multiplies the duration of each query
	Dependencies []float64 // multiply the latency of Config.Dependencies, by index; nil is no change
}

// ComputeSlowdown multiplies the factors that getFactor returns for the
// slowdown events: 1 for an inactive event, else [Event.ComputeFactor] or Event.Factor.
func (c *Config) ComputeSlowdown(getFactor func(*Event) float64) Slowdown {
	slowdown := Slowdown{Database: 1}
	for i := range c.Events {
		switch e := &c.Events[i]; e.Type {
		case SlowDatabase:
			slowdown.Database *= getFactor(e)
		case SlowDependency:
			if slowdown.Dependencies == nil {
				slowdown.Dependencies = slices.Repeat([]float64{1}, len(c.Dependencies))
			}
			slowdown.Dependencies[c.findDependency(e.Dependency)] *= getFactor(e)
		}
	}
	return slowdown
}

// computeSlowdownAt returns the slowdown at the given second of the run.
func (c *Config) computeSlowdownAt(second int) Slowdown {
	return c.ComputeSlowdown(func(e *Event) float64 { return e.ComputeFactor(secondsToDuration(second)) })
}

// computeLatency returns the mean latency, in nanoseconds, of the dependency at index.
func (s Slowdown) computeLatency(c *Config, index int) float64 {
	if s.Dependencies == nil {
		return float64(c.Dependencies[index].Latency)
	}
	return float64(c.Dependencies[index].Latency) * s.Dependencies[index]
}

// HasStep reports whether any endpoint has a step of the kind. dependency is the name for
// a Call, and empty for other kinds.
func (s *Service) HasStep(kind StepKind, dependency string) bool {
	matches := func(step Step) bool { return step.Kind == kind && step.Dependency == dependency }
	return slices.ContainsFunc(s.Endpoints, func(e Endpoint) bool { return slices.ContainsFunc(e.Steps, matches) })
}

// ComputeEndpointWork returns the mean work of one request to endpoint e of the service.
func (c *Config) ComputeEndpointWork(s *Service, e *Endpoint) Work {
	return c.computeSlowedEndpointWork(s, e, Slowdown{Database: 1})
}

// ComputeMeanWork returns the mean work of a request to the service, weighted by endpoint share.
func (c *Config) ComputeMeanWork(s *Service) Work {
	return c.ComputeSlowedWork(s, Slowdown{Database: 1})
}

// ComputeSlowedWork returns the mean work of a request to the service under a slowdown.
func (c *Config) ComputeSlowedWork(s *Service, slowdown Slowdown) (mean Work) {
	var totalShare float64
	for _, e := range s.Endpoints {
		totalShare += e.Share
	}
	for i := range s.Endpoints {
		w := c.computeSlowedEndpointWork(s, &s.Endpoints[i], slowdown)
		p := s.Endpoints[i].Share / max(totalShare, math.SmallestNonzeroFloat64)
		mean = Work{mean.CPU + p*w.CPU, mean.DB + p*w.DB, mean.Total + p*w.Total,
			mean.Connection + p*w.Connection, mean.Memory + p*w.Memory}
	}
	return mean
}

func (c *Config) computeSlowedEndpointWork(s *Service, e *Endpoint, slowdown Slowdown) (w Work) {
	survival := 1.0 // the probability that no earlier call has failed the request
	for _, step := range e.Steps {
		if step.isEmpty() {
			continue
		}
		repeats := max(step.Times, 1)
		duration := survival * step.Mean.Seconds() * float64(repeats)
		switch index := c.findDependency(step.Dependency); {
		case step.Kind == CPU:
			cpuBefore := w.CPU
			w.CPU += duration
			duration = s.ComputeRunningTime(w.CPU) - s.ComputeRunningTime(cpuBefore)
		case step.Kind == DB:
			duration *= slowdown.Database
			w.DB += duration
		case step.Kind == Call && index >= 0:
			dependency := &c.Dependencies[index]
			mean, success := truncateGamma(slowdown.computeLatency(c, index)/float64(time.Second), e.CV, dependency.Timeout)
			duration = 0
			for range repeats {
				duration += survival * mean
				if dependency.FailOnTimeout {
					survival *= success
				}
			}
		}
		w.Total += duration
		if step.Kind == DB || w.DB > 0 && s.ConnectionHold != HoldQuery {
			w.Connection += duration
		}
	}
	w.Memory = e.Memory * w.Total
	return w
}

// isEmpty reports whether the step takes no time. It is then equivalent to no step.
func (s Step) isEmpty() bool { return s.Mean == 0 && s.Kind != Call }

// ComputeRunningTime returns the approximate mean seconds in which an otherwise idle task does cpuSeconds of
// work. Below one vCPU, the quota of one period runs at full speed, and the rest at the task's size.
func (s *Service) ComputeRunningTime(cpuSeconds float64) float64 {
	vcpus := min(1, s.GetVCPUs())
	burst := min(cpuSeconds, vcpus*time.Duration(puma.QuotaPeriod).Seconds())
	return burst + (cpuSeconds-burst)/vcpus
}

// constantCV is the coefficient of variation below which a step counts as constant.
const constantCV = 0.01

// truncateGamma returns E[min(X, timeout)] in seconds, and P(X < timeout), for a
// gamma variable X with the given mean in seconds and coefficient of variation.
// With F(k) the CDF at timeout for shape k, E = mean F(k+1) + timeout (1 - F(k)).
// A timeout of 0 is none.
func truncateGamma(mean, cv float64, timeout time.Duration) (truncatedMean, success float64) {
	limit, isConstant := timeout.Seconds(), cv < constantCV || mean == 0
	switch {
	case timeout <= 0, isConstant && mean < limit:
		return mean, 1
	case isConstant:
		return limit, 0
	}
	shape := 1 / (cv * cv)
	success = distuv.Gamma{Alpha: shape, Beta: shape / mean}.CDF(limit)
	return mean*distuv.Gamma{Alpha: shape + 1, Beta: shape / mean}.CDF(limit) + limit*(1-success), success
}

// ScaleWork returns a copy in which the duration of every step and call is multiplied by factor.
func (c Config) ScaleWork(factor float64) Config {
	scale := func(d *time.Duration) { *d = time.Duration(float64(*d) * factor) }
	c.Services = slices.Clone(c.Services)
	c.Dependencies = slices.Clone(c.Dependencies)
	for i := range c.Services {
		s := &c.Services[i]
		s.Endpoints = slices.Clone(s.Endpoints)
		for j := range s.Endpoints {
			e := &s.Endpoints[j]
			e.Steps = slices.Clone(e.Steps)
			for k := range e.Steps {
				scale(&e.Steps[k].Mean)
			}
		}
	}
	for i := range c.Dependencies {
		scale(&c.Dependencies[i].Latency)
	}
	return c
}
