// Package puma simulates the inside of a task, request by request: the backlog,
// the workers, their threads, the GVL and the connection pools.
//
// This is the hot loop. Each task has its own clock and one timer per thread, so it can be
// advanced independently. Times are nanoseconds from the start of the run; simultaneous
// events run in order of thread index.
package puma

import (
	"math"

	"github.com/ecssim/ecssim/metrics"
	"github.com/ecssim/ecssim/sim/internal/random"
)

// A timer is one word: the time in the high bits, and the thread's index in the low threadBits.
const (
	threadBits = 12

	// MaxThreads is the limit on a task's threads, over all its workers.
	MaxThreads = 1 << threadBits
	// Never is later than the end of any run: 52 days.
	Never int64 = 1<<(64-threadBits) - 1
)

// Config is the configuration of every task of a service.
type Config struct {
	VCPUs            float64 // that requests can use
	HasQuota         bool    // VCPUs is a CPU quota on the next whole number of cores, not their speed
	Workers, Threads int
	GVL              bool
	Backlog          int   // capacity; 0 is no limit
	QueuePerWorker   bool  // instead of one backlog
	KeepAlive        bool  // clients reuse their connections
	SocketTimeout    int64 // for an idle keep-alive connection; Never for none
	HandOverCounts   HandOverCounts

	Pool             int
	CheckoutTimeout  int64
	HoldPerQuery     bool
	ExtraConnections int // for each worker, open while the task runs

	ClientTimeout  int64 // Never for none
	RequestTimeout int64 // Never for none
}

// Request is one attempt at a request or a job.
type Request struct {
	Sent         int64         // when this attempt left the client
	PriorLatency int64         // time spent on earlier attempts, and between them
	Work         random.Stream // determines its step durations, on any task
	Endpoint     int32
	Attempt      int32
}

// Cause is why a task failed a request.
type Cause uint8

const (
	PoolTimeout Cause = iota
	ClientTimeout
	TooManyConnections
	RequestTimeout
	DependencyTimeout
	PoolerTimeout
)

// Failure is a failed request and the time at which its client saw the failure.
type Failure struct {
	Request
	At    int64
	Cause Cause
}

// Endpoint is one kind of request, with its accumulated statistics.
type Endpoint struct {
	arrivalEntry *op   // its first op, if the request finds an idle thread
	queuedEntry  *op   // if it has waited for its thread
	socketEntry  *op   // if the thread was waiting on its connection
	memory       int64 // bytes
	firstDraw    durationDraw

	ConnectionTime float64
	Latency        metrics.Histogram // of successes, until the caller resets it
}

// Dependency is a service that requests call. Latency may change between ticks.
type Dependency struct {
	Latency       float64
	Timeout       int64 // Never for none
	FailOnTimeout bool
	QueuedCall    int64 // bytes that each call leaves in a hung client
}

// App is the state that a service's tasks share: the compiled endpoints and the outcome counters.
type App struct {
	Config
	Endpoints []Endpoint
	OK        int64     // until the caller resets it
	Failures  []Failure // until the caller empties it
	// QueueTimes each record how long every request waited for a thread.
	QueueTimes []*metrics.Histogram

	database     *Database
	dependencies []Dependency
	hasMemory    bool  // some endpoint's requests use memory
	healthCheck  int32 // the index of the endpoint that only health checks use

	// A run queue executes one thread at a time: there is one per worker with the GVL, and one
	// per thread without.
	gvlQueueCount int
	// With more run queues than vCPUs, speed depends on how many are active, and on the quota.
	// Otherwise it is constant, and CPU steps are scaled by cpuSlowdown at compile time.
	sharingRates []sharingRate
	quota        cpuQuota // of a new task
	cpuSlowdown  float64
}

// NewApp compiles the endpoints. The App keeps database and dependencies, and
// sees later changes to them.
func NewApp(cfg Config, programs []Program, database *Database, dependencies []Dependency) *App {
	a := &App{Config: cfg, database: database, dependencies: dependencies, gvlQueueCount: cfg.Workers, cpuSlowdown: 1}
	if !cfg.GVL {
		a.gvlQueueCount *= cfg.Threads
	}
	switch isOversubscribed := float64(a.gvlQueueCount) > cfg.VCPUs; {
	case isOversubscribed && cfg.HasQuota:
		cores := math.Ceil(cfg.VCPUs)
		a.sharingRates = computeSharingRates(a.gvlQueueCount, cores)
		limit := max(int64(cfg.VCPUs*QuotaPeriod), int64(cores))
		a.quota = cpuQuota{coreCount: int(cores), limit: limit, remaining: limit, periodEnd: QuotaPeriod}
	case isOversubscribed && a.gvlQueueCount > 1:
		a.sharingRates = computeSharingRates(a.gvlQueueCount, cfg.VCPUs)
	default:
		a.cpuSlowdown = max(1, 1/cfg.VCPUs)
	}
	a.compilePrograms(programs)
	return a
}

func (a *App) recordFailure(r Request, at int64, cause Cause) {
	if r.Endpoint != a.healthCheck {
		a.Failures = append(a.Failures, Failure{r, at, cause})
	}
}
