package sim

import (
	"time"

	"github.com/ecssim/ecssim/policy"
)

// Config is one complete configuration to simulate. It has no defaults: package scenarios
// supplies them. Run never modifies a Config, so goroutines can share one.
type Config struct {
	Name     string
	Start    time.Time // the wall clock at second 0, for schedules and reports
	Duration time.Duration
	Seed     uint64

	Services     []Service
	Database     Database
	Cluster      *Cluster // nil: Fargate
	Dependencies []Dependency
	Events       []Event

	// Observe, if set, is called after every simulated minute. It may read the partial
	// result's Duration, Cost and minutes, and each service's outcomes and SLO. Returning
	// false stops the run.
	Observe func(partial *Result) bool
}

// Kind is the way in which a service receives work.
type Kind string

// The kinds of service.
const (
	Web    Kind = "web"    // through a load balancer
	Worker Kind = "worker" // from one shared job queue
)

// ConnectionHold is the scope for which a request holds its database connection.
type ConnectionHold string

// The connection scopes.
const (
	HoldRequest ConnectionHold = "request" // to the end of the request, as Rails up to 7.1
	HoldQuery   ConnectionHold = "query"   // for one query
)

// Queueing is the queue in which a request waits for a thread.
type Queueing string

// The queueing modes.
const (
	SharedQueue    Queueing = "shared"     // in the socket's backlog, as Puma 5 and 6
	PerWorkerQueue Queueing = "per_worker" // in the worker that accepted it, as Puma 7 and later
)

// Service is an ECS service: its task definition, its server and its scaling.
type Service struct {
	Name string
	Kind Kind

	CPU    int // units; 1024 is one vCPU, and a fraction of one is a CPU quota
	Memory Memory
	Price  Price // on Fargate

	MinTasks, MaxTasks int
	Tasks              int  // at the start of the run
	TasksAssumed       bool // Tasks is from [ComputeStartingTasks], so it follows the traffic
	MinStartingTasks   int  // a lower bound on [ComputeStartingTasks]
	Policies           []policy.Policy
	Scaling            policy.Settings

	Workers, Threads int
	Pool             int // connections for each worker
	CheckoutTimeout  time.Duration
	ConnectionHold   ConnectionHold
	GVL              bool // false: a worker's threads run in parallel
	Queueing         Queueing
	Backlog          int           // capacity of the socket's backlog
	RequestTimeout   time.Duration // as rack-timeout; 0 is none
	IdleCPU          float64       // percent of a task, with no requests
	BootCPU          float64       // percent of a task, while it boots

	PersistentTimeout time.Duration  // after which Puma closes an idle keep-alive connection; 0 is none
	HandOverCounts    HandOverCounts // for the endpoints with HandOvers

	// A new task's CPU steps take WarmupFactor times as long when it starts serving. The
	// factor falls linearly to 1 over WarmupDuration; 0 is no warm-up.
	WarmupDuration time.Duration
	WarmupFactor   float64

	StartTime   time.Duration // from the decision until the container runs
	BootTime    time.Duration // from then until the application answers
	RunningLag  time.Duration // from taking traffic until the task counts as running; policies count a slow boot sooner
	StopTimeout time.Duration // from SIGTERM until a worker's jobs are interrupted

	// ExtraConnectionsPerWorker are other pools' connections to the database, open while the task runs.
	ExtraConnectionsPerWorker int

	// BootTimeAssumed marks BootTime as a default. Such a boot never fails a health check.
	BootTimeAssumed bool

	MinimumHealthyPercent, MaximumPercent int // of the desired count, during deploys and replacements

	// Queues are a worker's job queues, in strict priority order. Empty is one queue.
	Queues []string
	// ScaleInProtection keeps scale-ins and deploys from stopping a worker's task while it has a job.
	ScaleInProtection bool

	LoadBalancer LoadBalancer // web only
	Retry        Retry
	Traffic      Traffic
	Endpoints    []Endpoint
	SLO          *SLO // nil: none
}

// HandOverCounts is how often a request releases the GVL and queues for it again, in
// addition to once for each step that blocks. The counts depend on the versions of Ruby,
// Puma, Rails and the database driver. A fraction is the probability of one more.
type HandOverCounts struct {
	OnArrival       int     // before the first step, of a request that finds an idle thread
	BetweenRequests int     // before the first step, of a request that waited for its thread
	AtCheckout      float64 // to verify a connection
	BeforeQuery     float64
	AfterQuery      float64
	BeforeResponse  float64
}

// Memory is a task's memory limits and usage, in MiB.
type Memory struct {
	Limit       int // hard: above it the task is killed
	Reservation int // soft, on EC2; 0 is none
	PerWorker   float64
	PerThread   float64
	LeakPerHour float64 // for each task, from when it starts serving
	Assumed     bool    // the usage figures are defaults, so advice must not depend on them
}

// GetReserved returns the MiB that placement reserves, and the denominator of utilization.
func (m Memory) GetReserved() int {
	if m.Reservation > 0 {
		return m.Reservation
	}
	return m.Limit
}

// Price is Fargate's pricing, in US dollars.
type Price struct {
	VCPUHour, GBHour float64
	SpotShare        float64 // of the tasks beyond SpotBase, from 0 to 1
	SpotBase         int     // tasks that are always on demand
	SpotDiscount     float64 // from 0 to 1
}

// Algorithm is a load balancer's routing algorithm.
type Algorithm string

// The algorithms.
const (
	RoundRobin       Algorithm = "round_robin"
	LeastOutstanding Algorithm = "least_outstanding_requests"
)

// LoadBalancer is an Application Load Balancer and its target group.
type LoadBalancer struct {
	Algorithm           Algorithm
	IdleTimeout         time.Duration
	KeepAlive           bool          // connections are reused, which binds requests to workers
	SlowStart           time.Duration // round robin only; 0 is off
	RegistrationDelay   time.Duration // from when the application answers until its first check passes
	DeregistrationDelay time.Duration

	HealthChecks        bool
	HealthCheckInterval time.Duration
	HealthCheckTimeout  time.Duration
	HealthyThreshold    int
	UnhealthyThreshold  int
	GracePeriod         time.Duration // from the container's start, while ECS ignores failed checks

	// With fewer healthy targets than either minimum, or with none, the load
	// balancer fails open: every registered target receives requests.
	MinimumHealthyTargetsCount   int
	MinimumHealthyTargetsPercent int // of the registered targets; 0 is off
}

// Retry is the retry policy of a client or a job queue.
type Retry struct {
	Limit      int           // further attempts; 0 is none
	Backoff    time.Duration // before the first retry
	Multiplier float64       // of the back-off, for each further retry
	Jitter     float64       // each back-off is reduced by up to this fraction, from 0 to 1
}

// Traffic defines request arrivals. At most one of Points, Rates and Arrivals is set.
type Traffic struct {
	// Points give Poisson arrivals at a rate that is linear between points,
	// and constant before the first and after the last.
	Points []Point

	// Rates are requests per second in consecutive buckets of Period, as measured.
	// Each bucket gets exactly its count, at random times. The last rate continues.
	Rates  []float64
	Period time.Duration // whole seconds
	Offset time.Duration // whole seconds of the first bucket that lie before the run

	// Arrivals are replayed exactly. They are in time order.
	Arrivals []Arrival

	Scale float64 // multiplies any of them

	// FirstSecond selects the random stream of second 0, so that a [Config.Slice] has the requests of the complete run.
	FirstSecond int

	// EnqueuedBy adds jobs to a worker's traffic. Neither its Scale nor its spikes multiply them.
	EnqueuedBy []JobSource
}

// JobSource is a service whose successful requests enqueue jobs, which arrive in the next second.
type JobSource struct {
	Service        string
	Endpoint       string  // "": every endpoint
	JobsPerRequest float64 // the fractional part is the probability of one more job
}

// Point is a rate in requests per second, at a time from the start of the run.
type Point struct {
	At   time.Duration
	Rate float64
}

// Arrival is one replayed request.
type Arrival struct {
	At       time.Duration
	Endpoint int // index into Service.Endpoints; -1 draws one by share
}

// Endpoint is one kind of request or job.
type Endpoint struct {
	Name   string
	Share  float64 // relative weight
	Steps  []Step
	CV     float64 // each step is gamma distributed: 0 is constant, 1 exponential
	Memory float64 // MiB while it has a thread
	Queue  string  // one of Service.Queues; "" is the last

	// HandOvers makes a request queue for the GVL after every blocking step, and as Service.HandOverCounts
	// says. Leave it false for times from a log or an APM, which already include those waits.
	HandOvers bool
}

// StepKind is the resource that a step uses.
type StepKind string

// The kinds of step.
const (
	CPU  StepKind = "cpu"  // the GVL and a vCPU
	DB   StepKind = "db"   // a connection
	IO   StepKind = "io"   // no resource
	Call StepKind = "call" // a dependency
)

// Step is one part of a request.
type Step struct {
	Kind       StepKind
	Mean       time.Duration // of one repeat; a call takes its dependency's latency instead
	Dependency string        // for a call
	Times      int           // repeats, one after another; 0 is the same as 1
}

// Database is the one database that all services share.
type Database struct {
	MaxConnections   int     // 0: no limit
	OtherConnections int     // held by clients outside the scenario
	VCPUs            float64 // 0: unlimited
	CPUShare         float64 // part of a query's time that is database CPU
	Pooler           *Pooler // nil: tasks connect directly
}

// PoolerType is a kind of pooler. It affects advice only: Pooler.Pinned decides the behaviour.
type PoolerType string

// The kinds of pooler.
const (
	PgBouncer PoolerType = "pgbouncer"
	RDSProxy  PoolerType = "rds_proxy"
)

// Pooler is a pool of database connections with one FIFO queue, which all tasks share.
type Pooler struct {
	Type     PoolerType
	PoolSize int
	// Pinned makes each client connection keep a database connection until its task
	// exits. Otherwise a query borrows one for its own duration.
	Pinned               bool
	WaitTimeout          time.Duration // for a database connection; 0 is none
	MaxClientConnections int           // 0: no limit
}

// Cluster is a group of identical EC2 instances. Where MaxInstances exceeds
// MinInstances, a capacity provider adds and removes them.
type Cluster struct {
	InstanceCPU, InstanceMemory int // registered by each
	MinInstances, MaxInstances  int
	Instances                   int // at the start; 0: what the starting tasks need, within the limits
	TasksPerInstance            int // as network interfaces allow; 0: no limit
	TargetCapacity              int // percent
	MinStep, MaxStep            int // instances added at once
	LaunchTime                  time.Duration
	Warmup                      time.Duration
	InstancePrice               float64 // US dollars an hour
}

// Dependency is a service outside the scenario, such as a cache or an API.
type Dependency struct {
	Name          string
	Latency       time.Duration
	Timeout       time.Duration // 0 is none
	FailOnTimeout bool          // false: the request continues, as after a cache miss

	// QueuedCallMemory is the MiB that each call leaves in a hung client's queue.
	QueuedCallMemory float64

	// A cache client splits values into chunks. These are for the CacheWrite event.
	MaxObjectSize  int // bytes: the most that the client writes at once
	KeyBytes       int
	SafeWriteBytes int // a larger write hangs the client
}

// EventType is a kind of event in a running system.
type EventType string

// The types of event, each with the fields of [Event] that it uses.
const (
	TrafficSpike    EventType = "traffic_spike"     // Factor, Ramp, Duration, Decay
	Deploy          EventType = "deploy"            // none
	KillTasks       EventType = "kill_tasks"        // Tasks or Share; Spot, ExemptFromSLO
	SlowDatabase    EventType = "slow_database"     // Factor, Duration
	SlowDependency  EventType = "slow_dependency"   // Dependency, Factor, Duration
	ClientHang      EventType = "client_hang"       // Dependency, Tasks or Share
	CacheWrite      EventType = "cache_write"       // Dependency, Bytes, Tasks or Share
	SetDesiredCount EventType = "set_desired_count" // Tasks
)

// Event happens once. Each type uses the fields listed beside it.
type Event struct {
	Type          EventType
	At            time.Duration
	Service       string // "": every service
	Dependency    string
	Factor        float64
	Ramp          time.Duration // from At until the full factor
	Duration      time.Duration // at the full factor; 0 with no Decay: to the end of the run
	Decay         time.Duration // from then back to normal
	Tasks         int
	Share         float64 // of the eligible tasks, rounded up; used when Tasks is 0
	Spot          bool    // only Spot tasks are eligible, and they drain for up to two minutes
	ExemptFromSLO bool    // requests in progress on the killed tasks do not count against the SLO
	Bytes         int
}

// SLO is the objective that a service must meet in every window. A zero latency is not checked.
type SLO struct {
	ErrorRate     float64 // 1 allows anything
	P50, P95, P99 time.Duration
	Window        time.Duration // whole minutes
}
