// Package bottleneck determines, for each minute of a run, which resource was
// saturated and why capacity was insufficient.
//
// [Analyze] computes everything at once. Its result is read-only: no method
// modifies it, and callers must not either. [Find] reduces it to the one
// bottleneck that a capacity search reports.
package bottleneck

import (
	"slices"
	"time"

	"github.com/ecssim/ecssim/metrics"
	"github.com/ecssim/ecssim/policy"
	"github.com/ecssim/ecssim/sim"
)

// Resource is something that limits a service's throughput.
type Resource string

// The resources. The values appear in JSON.
const (
	CPU         Resource = "cpu"
	Threads     Resource = "threads"
	Pool        Resource = "pool"
	Database    Resource = "database"
	Connections Resource = "connections"
	Memory      Resource = "memory"
	Scaling     Resource = "scaling" // more tasks were allowed and would have sufficed, but started too late
)

// Utilization thresholds, as fractions of a resource's capacity. In an M/M/1
// queue at utilization u, the mean wait is u/(1-u) service times.
const (
	LowUtilization       = 0.25 // a third of a service time
	HighUtilization      = 0.8  // 4 service times
	SaturatedUtilization = 0.9  // 9 service times
)

// epsilon absorbs floating-point error in comparisons, and replaces a zero divisor.
const epsilon = 1e-9

// Analysis is the analysis of one configuration and, optionally, one run of it.
type Analysis struct {
	Config   *sim.Config
	Run      *sim.Result // nil without a run
	Services []*Service  // in the Config's order
}

// Service is the analysis of one service.
type Service struct {
	*sim.Service
	*Analysis
	Index int      // in Config.Services
	Work  sim.Work // mean per request, without slowdowns
	Rules []Rule

	Result  *sim.ServiceResult // nil without a run
	Minutes []*Minute          // empty without a run
}

// Analyze analyzes a run of config. With a nil run, only the static fields are set.
func Analyze(config *sim.Config, run *sim.Result) *Analysis {
	analysis := &Analysis{Config: config, Run: run}
	for i := range config.Services {
		s := &config.Services[i]
		analysis.Services = append(analysis.Services, &Service{Service: s, Analysis: analysis, Index: i, Work: config.ComputeMeanWork(s)})
	}
	for _, s := range analysis.Services {
		s.Rules = s.buildRules()
	}
	if run == nil {
		return analysis
	}
	for _, s := range analysis.Services {
		s.Result = &run.Services[s.Index]
		s.buildMinutes()
	}
	// A rule can read another service's minutes, so all of them must exist first.
	for _, s := range analysis.Services {
		s.assignCauses()
	}
	return analysis
}

var taskResources = map[sim.TaskResource]Resource{sim.TaskCPU: CPU, sim.TaskThreads: Threads, sim.TaskPool: Pool}

// ComputeTaskCapacity returns the maximum throughput of one task in requests
// per second, and the resource that limits it.
func (s *Service) ComputeTaskCapacity(work sim.Work) (throughput float64, limit Resource) {
	throughput, resource := s.FindBottleneck(work)
	return throughput, taskResources[resource]
}

// ComputeMaxCPU returns the highest CPU utilization that requests can cause in a task, in percent.
func (s *Service) ComputeMaxCPU() float64 {
	_, upper := s.ComputeMetricRange(metrics.CPU)
	return upper
}

// hasUnusableCPU reports whether the workers cannot use 1% or more of the task's CPU.
func (s *Service) hasUnusableCPU() bool { return s.ComputeMaxCPU() < 99 }

// ComputeStartupTime returns the time from a scaling decision until the new task accepts work.
func (s *Service) ComputeStartupTime() time.Duration {
	if s.Kind == sim.Worker {
		return s.StartTime + s.BootTime
	}
	return s.StartTime + s.BootTime + s.LoadBalancer.RegistrationDelay
}

// GetWorkNoun returns "job" for a worker, and otherwise "request".
func (s *Service) GetWorkNoun() string {
	if s.Kind == sim.Worker {
		return "job"
	}
	return "request"
}

// ListIncidents returns the service's incidents of one type, and the number of tasks that they affected.
func (s *Service) ListIncidents(incidentType sim.IncidentType) (incidents []sim.Incident, taskCount int) {
	if s.Run == nil {
		return nil, 0
	}
	for _, incident := range s.Run.Incidents {
		if incident.Type == incidentType && incident.Service == s.Name {
			incidents, taskCount = append(incidents, incident), taskCount+incident.Tasks
		}
	}
	return incidents, taskCount
}

// ListScaleOuts returns the scale-outs that alarms triggered between two times, inclusive.
func (s *Service) ListScaleOuts(from, to time.Duration) (scaleOuts []policy.Decision) {
	for _, d := range s.Result.Activities {
		if at := ToDuration(d.At); d.To > d.From && d.Lag > 0 && at >= from && at <= to {
			scaleOuts = append(scaleOuts, d)
		}
	}
	return scaleOuts
}

// ListMinutes returns the minutes that overlap the interval from from to to, inclusive.
func (s *Service) ListMinutes(from, to time.Duration) []*Minute {
	if to < 0 {
		return nil
	}
	end := min(int(to/time.Minute)+1, len(s.Minutes))
	return slices.Clip(s.Minutes[min(max(0, int(from/time.Minute)), end):end])
}

// FilterMinutes returns the minutes for which matches is true.
func (s *Service) FilterMinutes(matches func(*Minute) bool) (minutes []*Minute) {
	for _, m := range s.Minutes {
		if matches(m) {
			minutes = append(minutes, m)
		}
	}
	return minutes
}

// ToDuration converts seconds to a duration.
func ToDuration[N int | float64](seconds N) time.Duration {
	return time.Duration(float64(seconds) * float64(time.Second))
}
