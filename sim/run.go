package sim

import (
	"context"
	"fmt"
	"math"
	"time"

	"github.com/ecssim/ecssim/sim/internal/ecs"
	"github.com/ecssim/ecssim/sim/internal/puma"
)

// MaxWaitingRequests is the limit on requests that wait in backlogs or for a retry, which bounds
// their memory to 32 bytes x 6e6 = 192 MB. Queued jobs that have not been attempted use no
// memory, and do not count.
const MaxWaitingRequests = 6_000_000

// Run simulates the Config. It fails only if the Config cannot be run, more
// than 6 million requests wait, or the context ends.
func Run(ctx context.Context, cfg Config) (Result, error) {
	if err := cfg.validate(); err != nil {
		return Result{}, err
	}
	run, err := newSimulation(&cfg)
	if err != nil {
		return Result{}, err
	}
	return run.runTicks(ctx)
}

// simulation is the state of one run.
type simulation struct {
	cfg            *Config
	end            int        // second
	services       []*service // indexed as Config.Services
	servicesByName []*service // the order of each tick, so that results do not depend on that of Config.Services
	cluster        *ecs.Cluster
	database       *database
	dependencies   []puma.Dependency
	events         eventSchedule
	usage          clusterUsage
	storedRequests int64 // waiting requests that are held in memory
	result         Result
}

func newSimulation(cfg *Config) (*simulation, error) {
	run := &simulation{
		cfg:          cfg,
		end:          cfg.getEndSecond(),
		cluster:      newCluster(cfg),
		database:     newDatabase(cfg),
		dependencies: newDependencies(cfg),
		events:       newEventSchedule(cfg),
	}
	run.result.Services = make([]ServiceResult, len(cfg.Services))
	if err := run.createServices(newService); err != nil {
		return nil, err
	}
	run.createPublishers()
	return run, nil
}

// createServices calls create for the index of each service, in order of name.
func (run *simulation) createServices(create func(run *simulation, index int) (*service, error)) error {
	run.services = make([]*service, len(run.cfg.Services))
	for _, index := range run.cfg.sortServiceIndices() {
		s, err := create(run, index)
		if err != nil {
			return err
		}
		run.services[index], run.servicesByName = s, append(run.servicesByName, s)
	}
	return nil
}

func (run *simulation) runTicks(ctx context.Context) (Result, error) {
	run.scaleServices(0)
	now := 0
	for shouldContinue := true; shouldContinue && now < run.end; now++ {
		if err := ctx.Err(); err != nil {
			return Result{}, err
		}
		shouldContinue = run.runTick(now)
		if run.storedRequests > MaxWaitingRequests {
			return Result{}, fmt.Errorf("%v into the run, more than the limit of %d requests wait in backlogs or to be retried; "+
				"add tasks, or lower the traffic, idle_timeout, backlog or the retries' backoff", secondsToDuration(now+1), MaxWaitingRequests)
		}
	}
	run.summarizeRun(now)
	return run.result, nil
}

// runTick simulates the second that begins at now, and reports whether to continue.
func (run *simulation) runTick(now int) bool {
	run.applyEvents(now)
	run.startAndStopTasks(now)
	run.enqueueJobs()
	run.serveSecond(now)
	shouldContinue := run.recordMetrics(now + 1)
	if shouldContinue && now+1 < run.end {
		run.scaleServices(now + 1)
	}
	return shouldContinue
}

func (run *simulation) startAndStopTasks(now int) {
	run.cluster.Tick(now)
	for _, s := range run.servicesByName {
		s.updateProtection()
		s.updateTasks(now)
	}
}

func (run *simulation) serveSecond(now int) {
	hasPooler := run.database.Pooler != nil
	if hasPooler {
		run.servePooledSecond(now)
	}
	for _, s := range run.servicesByName {
		switch {
		case hasPooler:
		case s.jobs != nil:
			s.serveJobs(now)
		default:
			s.runHealthChecks(now)
			s.serveRequests(now)
		}
		s.finishSecond(now + 1)
	}
	run.database.updateContention(run.services, now+1)
}

func (run *simulation) scaleServices(now int) {
	for _, s := range run.servicesByName {
		if s.scaler.IsDue(now) {
			s.evaluatePolicies(now)
		}
	}
}

// The simulation's clock is in seconds, and a task's in nanoseconds.

func (c *Config) getEndSecond() int { return int((c.Duration + time.Second - 1) / time.Second) }

func secondsToNanos(second int) int64 { return int64(second) * int64(time.Second) }

func secondsToDuration(second int) time.Duration { return time.Duration(secondsToNanos(second)) }

func roundToSeconds(d time.Duration) int { return int(math.Round(d.Seconds())) }

// timeoutToNanos converts a timeout, where 0 means none, to nanoseconds.
func timeoutToNanos(d time.Duration) int64 {
	if d <= 0 {
		return puma.Never
	}
	return min(int64(d), puma.Never)
}
