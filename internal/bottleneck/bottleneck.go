package bottleneck

import (
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/ecssim/ecssim/internal/format"
	"github.com/ecssim/ecssim/sim"
)

// Bottleneck is the first resource that was saturated in a run.
type Bottleneck struct {
	Service           string
	Resource          Resource
	Reason            string // one clause with the measurements, such as "CPU was at 99% on 4 tasks"
	IsLoadIndependent bool   // less traffic would not have helped, so Resource is only the one closest to saturation
}

// FindFirstSaturated returns the bottleneck at the first SLO violation, else at the first degraded minute,
// else at the highest utilization. It accepts a run that an observer stopped early.
func FindFirstSaturated(config *sim.Config, run *sim.Result) Bottleneck {
	var service *Service
	var minute *Minute
	var bestRank time.Duration
	for _, s := range Analyze(config, run).Services {
		m, rank := s.findRankedBottleneckMinute()
		if m != nil && (service == nil || rank < bestRank || rank == bestRank && s.scoreSaturation(m) > service.scoreSaturation(minute)) {
			service, minute, bestRank = s, m, rank
		}
	}
	if service == nil {
		return Bottleneck{}
	}
	b := Bottleneck{Service: service.Name, Resource: minute.Resource, Reason: service.DescribeSaturation(minute)}
	if slices.Contains(service.ListWarmupMinutes(), minute) {
		b.Reason = "new tasks were still warming up, although " + b.Reason
		return b
	}
	if reason := service.describeNonLoadCause(minute); reason != "" {
		b.Reason, b.IsLoadIndependent = reason, true
		return b
	}
	maxTasksSuffice := !minute.IsAtMaxTasks() && minute.Demand < SaturatedUtilization*float64(minute.Count.Max)
	isScalingOut := minute.Cause == CauseScaleOutDelay || minute.Cause == CauseDilutedCPU || minute.Cause == CausePrematureScaleIn ||
		minute.Cause == CauseTasksUnplaced && config.Cluster != nil && minute.Shared.Instances < float64(config.Cluster.MaxInstances)
	// An undersized pool or database remains the bottleneck however early the tasks start.
	if (b.Resource == CPU || b.Resource == Threads) && minute.IsDegraded && isScalingOut && maxTasksSuffice {
		b.Resource = Scaling
		b.Reason = fmt.Sprintf("%s, before scaling reached the %d allowed", b.Reason, minute.Count.Max)
	}
	return b
}

// describeNonLoadCause returns a clause on why the service missed its SLO, or "" if load was the cause.
func (s *Service) describeNonLoadCause(m *Minute) string {
	const maxLatencyRatio = 1.1 // mean latency / work per request: queueing added under 10%
	switch {
	case m.Cause == CauseHungClient:
		return "a task's client for a dependency had hung"
	case m.ServingTasks < 0.5 && m.Count.Desired == 0 && m.Cause != CauseScaleOutDelay:
		return "no task was running"
	case s.SLO == nil || s.Result.SLO.MinutesOutside == 0 || m.IsDegraded || m.Resource == Memory || s.computePeakUtilization(m) >= HighUtilization:
	case s.Result.SLO.ErrorRate > s.SLO.ErrorRate:
		return s.GetWorkNoun() + "s failed while the tasks had spare capacity"
	case m.Latency.Mean.Seconds() < maxLatencyRatio*m.Work.Total:
		return s.GetWorkNoun() + "s were too slow even with almost no queueing"
	}
	return ""
}

// FindBottleneckMinute returns the minute that best shows the service's bottleneck, or nil if there is no minute.
func (s *Service) FindBottleneckMinute() *Minute {
	m, _ := s.findRankedBottleneckMinute()
	return m
}

// findRankedBottleneckMinute also returns a rank that orders services: those that missed their
// SLO by the time of the first violation, then degraded ones by time, then the rest.
func (s *Service) findRankedBottleneckMinute() (worst *Minute, rank time.Duration) {
	const rankOffset = time.Duration(1) << 60 // longer than any run
	candidates, rank := s.Minutes, 2*rankOffset
	if slo := s.Result.SLO; s.SLO != nil && slo.MinutesOutside > 0 {
		candidates, rank = s.ListMinutes(slo.FirstMiss-s.SLO.Window, slo.FirstMiss-1), slo.FirstMiss
	} else if i := slices.IndexFunc(s.Minutes, func(m *Minute) bool { return m.IsDegraded || m.Resource == Memory }); i >= 0 {
		at := s.Minutes[i].At
		candidates, rank = s.ListMinutes(at, at+time.Minute), rankOffset+at
	}
	for _, m := range candidates {
		if worst == nil || s.scoreSaturation(m) > s.scoreSaturation(worst) {
			worst = m
		}
	}
	return worst, rank
}

// scoreSaturation orders minutes lexicographically: by an out-of-memory kill or a refused
// connection, then by degradation, then by utilization. Each weight exceeds the sum of the later ones.
func (s *Service) scoreSaturation(m *Minute) float64 {
	score := min(s.computePeakUtilization(m), 100)
	if m.IsDegraded {
		score += 1000
	}
	if m.Resource == Memory || m.HasRefusedConnections {
		score += 2000
	}
	return score
}

// DescribeSaturation returns a clause on the utilization of the minute's resource.
func (s *Service) DescribeSaturation(m *Minute) string {
	tasks := format.Plural(int(math.Round(m.ServingTasks)), "task")
	switch {
	case m.Resource == Memory:
		return fmt.Sprintf("tasks were killed at their limit of %s MiB", format.Rounded(s.Memory.Limit))
	case m.Resource == Database:
		return fmt.Sprintf("the database's %s vCPUs were %s%% busy", format.Rounded(s.Config.Database.VCPUs), format.Rounded(m.Shared.DatabaseCPU))
	case m.Resource == Connections && !m.HasRefusedConnections:
		return fmt.Sprintf("%s threads waited for the pooler's %s", format.Rounded(m.Shared.PoolerWaiters), format.Plural(s.Config.Database.GetPoolerSize(), "connection"))
	case m.Resource == Connections:
		return fmt.Sprintf("all %s database connections were in use", format.Rounded(m.Shared.Connections))
	case m.ServingTasks < 0.5 || math.IsNaN(m.CPU):
		return "no task was serving"
	case m.Resource == Pool:
		utilization := min(1, m.Connections/m.ServingTasks/float64(s.Workers*s.Pool))
		if utilization < SaturatedUtilization && m.PoolWaiters > 0 { // each worker has its own pool
			return fmt.Sprintf("some workers' pools were exhausted, with %s%% of the connections in use on %s", format.Rounded(100*utilization), tasks)
		}
		return fmt.Sprintf("%s%% of the pools' connections were in use on %s", format.Rounded(100*utilization), tasks)
	case m.Resource == Threads:
		return fmt.Sprintf("%s%% of the threads were busy on %s", format.Rounded(m.BusyThreads), tasks)
	case s.IsCPUDiluted(m):
		return fmt.Sprintf("CPU was at %s%% on %s, which tasks out of service diluted to %s%%", format.Rounded(s.estimateServingCPU(m)), tasks, format.Rounded(m.CPU))
	case s.hasUnusableCPU():
		return fmt.Sprintf("CPU was at %s%% on %s whose workers can reach only %s%%", format.Rounded(m.CPU), tasks, format.Rounded(s.ComputeMaxCPU()))
	}
	return fmt.Sprintf("CPU was at %s%% on %s", format.Rounded(m.CPU), tasks)
}
