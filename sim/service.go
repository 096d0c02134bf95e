package sim

import (
	"fmt"
	"math"

	"github.com/ecssim/ecssim/policy"
	"github.com/ecssim/ecssim/sim/internal/ecs"
	"github.com/ecssim/ecssim/sim/internal/puma"
	"github.com/ecssim/ecssim/sim/internal/random"
)

// service is the state of one service in a run.
type service struct {
	*Service
	simulation *simulation
	result     *ServiceResult

	ecs       *ecs.Service
	app       *puma.App
	scaler    *policy.Scaler
	instances []*taskInstance // every task with a container, oldest first

	arrivals          *arrivalGenerator
	balancer          balancer
	jobs              *jobQueues // nil for a web service
	clients           clients
	healthCheckStream random.Stream

	meter      meter
	publishers []*metricPublisher
	slo        *sloWindow
}

// newStream returns a service's random stream for one purpose.
func (c *Config) newStream(service int, purpose string) random.Stream {
	return random.New(c.Seed, purpose+" of "+c.Services[service].Name)
}

// newScaledService returns a service with tasks and scaling, but no request handling.
func newScaledService(run *simulation, index int) (*service, error) {
	cfg, alarms := &run.cfg.Services[index], run.cfg.newStream(index, "alarms")
	scaler, err := policy.NewScaler(policy.Config{Min: cfg.MinTasks, Max: cfg.MaxTasks, Desired: cfg.Tasks,
		Policies: cfg.Policies, Settings: cfg.Scaling, Start: run.cfg.Start, Seed: alarms.Uint64()})
	if err != nil {
		return nil, fmt.Errorf("service %q: %w", cfg.Name, err)
	}
	return &service{Service: cfg, simulation: run, result: &run.result.Services[index], scaler: scaler,
		ecs: ecs.NewService(cfg.buildECSConfig(), run.cluster, scaler.Desired())}, nil
}

func newService(run *simulation, index int) (*service, error) {
	s, err := newScaledService(run, index)
	if err != nil {
		return nil, err
	}
	cfg := s.Service
	s.app = puma.NewApp(cfg.buildPumaConfig(), buildPrograms(run.cfg, cfg), run.database.Database, run.dependencies)
	s.arrivals = newArrivalGenerator(run.cfg, index, run.cfg.newStream(index, "arrivals"))
	s.clients = clients{jitter: run.cfg.newStream(index, "retries"), retries: map[int][]puma.Request{}}
	s.healthCheckStream = run.cfg.newStream(index, "health checks")
	s.meter, s.slo = newMeter(cfg, len(cfg.Endpoints)), newSLOWindow(cfg.SLO)
	if cfg.Kind == Worker {
		s.jobs = newJobQueues(cfg, s.arrivals)
	}
	s.result.Name = cfg.Name
	s.result.Minutes = make([]Minute, 0, (run.end+59)/60)
	for _, e := range cfg.Endpoints {
		s.result.Endpoints = append(s.result.Endpoints, EndpointResult{Name: e.Name})
	}
	s.updateTasks(0)
	return s, nil
}

// GetVCPUs returns the size of a task in vCPUs.
func (s *Service) GetVCPUs() float64 { return float64(s.CPU) / 1024 }

// hasCPUQuota reports whether the task's size includes a fraction of a vCPU, which Linux enforces by throttling.
func (s *Service) hasCPUQuota() bool { return s.CPU%1024 != 0 }

func (s *Service) buildPumaConfig() puma.Config {
	c := puma.Config{
		VCPUs:          s.GetVCPUs() * (1 - s.IdleCPU/100),
		Workers:        s.Workers,
		Threads:        s.Threads,
		GVL:            s.GVL,
		Backlog:        s.Backlog,
		QueuePerWorker: s.Queueing == PerWorkerQueue,
		HasQuota:       s.hasCPUQuota(),
		// One worker with its own queue serves a request the same way on any connection.
		KeepAlive:        s.LoadBalancer.KeepAlive && s.Kind == Web && (s.Workers > 1 || s.Queueing != PerWorkerQueue),
		SocketTimeout:    min(timeoutToNanos(s.PersistentTimeout), timeoutToNanos(s.LoadBalancer.IdleTimeout)),
		HandOverCounts:   puma.HandOverCounts(s.HandOverCounts),
		Pool:             s.Pool,
		CheckoutTimeout:  min(int64(s.CheckoutTimeout), puma.Never),
		ExtraConnections: s.ExtraConnectionsPerWorker,
		HoldPerQuery:     s.ConnectionHold == HoldQuery,
		ClientTimeout:    timeoutToNanos(s.LoadBalancer.IdleTimeout),
		RequestTimeout:   timeoutToNanos(s.RequestTimeout),
	}
	if s.Kind == Worker {
		c.ClientTimeout = puma.Never
	}
	return c
}

var stepKinds = map[StepKind]puma.StepKind{CPU: puma.Compute, DB: puma.Query, IO: puma.Wait, Call: puma.Call}

func buildPrograms(cfg *Config, s *Service) []puma.Program {
	programs := make([]puma.Program, len(s.Endpoints))
	for i, e := range s.Endpoints {
		p := puma.Program{Distribution: random.GetGamma(e.CV), IsConstant: e.CV < constantCV, Memory: mebibytesToBytes(e.Memory), HandOvers: e.HandOvers}
		for _, step := range e.Steps {
			if step.isEmpty() {
				continue
			}
			for range max(step.Times, 1) {
				p.Steps = append(p.Steps, puma.Step{Kind: stepKinds[step.Kind], Mean: float64(step.Mean),
					Dependency: max(0, cfg.findDependency(step.Dependency))})
			}
		}
		programs[i] = p
	}
	return programs
}

// finishSecond advances every task to now, and processes the failures of that second.
func (s *service) finishSecond(now int) {
	for _, instance := range s.instances {
		instance.Advance(secondsToNanos(now))
		instance.ExpireRequests(secondsToNanos(now))
		s.enforceMemoryLimit(instance, now)
		if s.jobs != nil && instance.task.State == ecs.Draining && instance.CountOutstanding() == 0 {
			s.ecs.Exit(instance.task, now)
		}
	}
	s.processFailures(now)
}

func (s *service) evaluatePolicies(now int) {
	decisions := s.scaler.Tick(now, policy.State{Running: s.countRunningForScaling(now), Deploying: s.ecs.IsDeploying()})
	s.result.Activities = append(s.result.Activities, decisions...)
}

// recordIncident counts one more task in the incident of this second and type.
func (s *service) recordIncident(now int, incidentType IncidentType) {
	all := &s.simulation.result.Incidents
	for i := len(*all) - 1; i >= 0 && (*all)[i].At == secondsToDuration(now); i-- {
		if existing := &(*all)[i]; existing.Type == incidentType && existing.Service == s.Name {
			existing.Tasks++
			return
		}
	}
	*all = append(*all, Incident{At: secondsToDuration(now), Type: incidentType, Service: s.Name, Tasks: 1})
}

const bytesPerMiB = 1 << 20

func mebibytesToBytes(mebibytes float64) int64 { return int64(math.Round(mebibytes * bytesPerMiB)) }
