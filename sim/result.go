package sim

import (
	"sort"
	"time"

	"github.com/ecssim/ecssim/policy"
)

// Result is the outcome of one run. Its size is proportional to the duration, not to the request count.
type Result struct {
	Duration  time.Duration // less than the Config's if an observer stopped the run
	Services  []ServiceResult
	Minutes   []SharedMinute
	Incidents []Incident

	// On Fargate the cluster figures are used over provisioned.
	ClusterCPU, ClusterMemory Range // percent
	Connections               Range // open at the database, other clients' included
	DatabaseCPU               Range // percent; 0 unless the database has vCPUs
	InstanceHours             float64
	Cost                      float64 // US dollars
}

// ListTaskCounts returns each service's Counts.
func (r *Result) ListTaskCounts() (counts [][]TaskCount) {
	for i := range r.Services {
		counts = append(counts, r.Services[i].Counts)
	}
	return counts
}

// MeetsSLO reports whether every service that has an SLO met it in every window.
func (r *Result) MeetsSLO() bool {
	for i := range r.Services {
		if r.Services[i].SLO.MinutesOutside > 0 {
			return false
		}
	}
	return true
}

// Range summarizes a series. The extremes of a utilization are those of its one-minute averages.
type Range struct{ Min, Mean, Max float64 }

// Cause is why a request failed.
type Cause int

// The causeCount.
const (
	PoolTimeout        Cause = iota // no connection within the checkout timeout
	GatewayTimeout                  // no answer within the load balancer's idle timeout
	Rejected                        // the backlog was full
	NoTask                          // no task was registered
	TaskLost                        // its task was killed, or stopped before it finished
	TooManyConnections              // the database refused a new connection
	RequestTimeout                  // the application's request timeout elapsed
	DependencyTimeout               // a call to a dependency with FailOnTimeout timed out
	PoolerTimeout                   // no database connection within the pooler's wait timeout
	causeCount
)

// String returns the cause's name in JSON and CSV.
func (c Cause) String() string {
	return [causeCount]string{"pool_timeout", "gateway_timeout", "rejected", "no_task",
		"task_lost", "too_many_connections", "request_timeout", "dependency_timeout", "pooler_timeout"}[c]
}

// Errors counts failed requests, indexed by Cause.
type Errors [causeCount]int64

// Total returns the number of failures of any cause.
func (e Errors) Total() (n int64) {
	for _, count := range e {
		n += count
	}
	return n
}

// Outcomes counts original arrivals by how they finally ended.
type Outcomes struct {
	Requests int64 // arrived
	OK       int64
	Errors   Errors
	Retries  int64 // further attempts, which Requests does not count
}

// ErrorRate returns failed requests as a fraction of completed requests.
func (o Outcomes) ErrorRate() float64 {
	failed := o.Errors.Total()
	return float64(failed) / float64(max(1, o.OK+failed))
}

// Add adds other's counts.
func (o *Outcomes) Add(other Outcomes) {
	o.Requests += other.Requests
	o.OK += other.OK
	o.Retries += other.Retries
	for cause, n := range other.Errors {
		o.Errors[cause] += n
	}
}

// Latency summarizes response times as clients see them, including failures.
type Latency struct {
	Count                    int64 // if 0, the other fields are undefined
	Mean, P50, P95, P99, Max time.Duration
}

// ServiceResult is the outcome for one service. Requests = OK + Errors.Total() + Unfinished.
type ServiceResult struct {
	Name string
	Outcomes
	Unfinished int64
	Latency    Latency
	Endpoints  []EndpointResult

	CPU, Memory Range   // percent
	Tasks       Range   // running
	TaskHours   float64 // billed, so starting and draining tasks count
	Cost        float64 // US dollars; on EC2, its share of the instances by reserved CPU

	Interruptions []Interruption // of a worker's jobs, in time order

	SLO        SLOResult
	Minutes    []Minute
	Counts     []TaskCount       // at second 0, and whenever one changes
	Published  []Published       // its metrics that some policy reads
	Activities []policy.Decision // changes of the desired count
	Holds      []policy.Hold     // reasons for not scaling while an alarm was firing
}

// Published is a metric as CloudWatch stores it: the average of each bucket from second 0,
// or NaN if it is missing. It can differ from Minutes, because a CPU bucket lags the
// requests and weights all tasks equally.
type Published struct {
	Metric   policy.Metric
	Averages []float64
}

// EndpointResult is the outcome for one endpoint's requests.
type EndpointResult struct {
	Name              string
	Requests          int64
	Latency           Latency
	ConnectionSeconds float64 // for which its requests held a connection
}

// SLOResult has each measure's worst window. It is zero for a service with no SLO.
type SLOResult struct {
	ErrorRate      float64
	P50, P95, P99  time.Duration
	MinutesOutside int           // that end a window which missed the SLO
	FirstMiss      time.Duration // the end of the first such window
}

// Minute is one minute of one service; the last of a run may be shorter.
// Requests count in the minute that they arrive, outcomes in the one they end.
type Minute struct {
	At      time.Duration // its start
	Seconds int
	Outcomes
	Latency      Latency
	Responses    Latency // without the requests that got no response; zero unless a policy reads the latency metric
	ExemptErrors int64   // the errors that the SLO ignores; see Event.ExemptFromSLO
	OutsideSLO   bool    // the window that ends with this minute missed the SLO

	// Means over the minute. Utilization counts booting and draining tasks, and
	// is NaN while there is no task.
	Tasks       float64 // running
	CPU, Memory float64 // percent
	BootCPU     float64 // percentage points of CPU that are due to booting
	BusyThreads float64 // percent of the threads of the tasks in service
	Backlog     float64 // requests waiting for a thread; for a worker, queued jobs
	PoolWaiters float64 // threads waiting for a connection
	Connections float64 // checked out

	// Requests inside the most loaded task, and the mean of the others.
	BusiestTask, OtherTasks float64

	OldestJob time.Duration // the age of the oldest queued job, at its highest
	Queues    []QueueMinute // by index in Service.Queues; nil with one queue
	TaskHours float64
	Cost      float64 // US dollars; 0 on EC2, where instances are paid for
}

// QueueMinute holds the Backlog and OldestJob of a [Minute] for one job queue.
type QueueMinute struct {
	Backlog   float64
	OldestJob time.Duration
}

// StopCause is why a task was told to stop.
type StopCause string

// The causes of a graceful stop.
const (
	StoppedByScaleIn StopCause = "scale_in"
	StoppedByDeploy  StopCause = "deploy"
	StoppedBySpot    StopCause = "spot"
)

// Interruption counts the jobs that were still running at the stop timeout, in one second
// and for one cause. They return to the front of their queue, and start again.
type Interruption struct {
	At       time.Duration
	Cause    StopCause
	Policy   string // the policy or scheduled action that lowered the desired count, if any
	JobCount int64
}

// CountInterruptedJobs returns the sum of the Interruptions. A job counts each time that it is interrupted.
func (r *ServiceResult) CountInterruptedJobs() (count int64) {
	for _, interruption := range r.Interruptions {
		count += interruption.JobCount
	}
	return count
}

// SharedMinute is one minute of the cluster and the database.
type SharedMinute struct {
	At                        time.Duration
	ClusterCPU, ClusterMemory float64 // percent; NaN with no capacity
	Instances                 float64
	Connections               int     // open at the database, at their highest
	DatabaseCPU               float64 // percent
	QuerySlowdownFactor       float64 // mean factor on the duration of a query
	PoolerInUse               float64 // mean of the pooler's database connections that are borrowed or pinned
	PoolerWaiters             float64 // mean of the clients that wait for one
}

// TaskCount is valid from At until the next TaskCount.
type TaskCount struct {
	At       time.Duration
	Min, Max int // the scalable target's limits, which schedules move
	Desired  int
	Running  int // as ECS counts them: up, and not told to stop
	Serving  int // taking new work
	Live     int // with a container: booting and draining ones too
	Unplaced int // waiting for capacity on an instance
}

// GetCountAt returns the counts in effect at a time. Counts are in time order, and not empty.
func GetCountAt(counts []TaskCount, at time.Duration) TaskCount { return counts[findCount(counts, at)] }

func findCount(counts []TaskCount, at time.Duration) int {
	return max(0, sort.Search(len(counts), func(i int) bool { return counts[i].At > at })-1)
}

// ComputeMeanCount returns the time-weighted mean of getCount between from and to. counts must be in time order.
func ComputeMeanCount(counts []TaskCount, getCount func(TaskCount) int, from, to time.Duration) (mean float64) {
	if to <= from {
		return 0
	}
	for i := findCount(counts, from); i < len(counts) && counts[i].At < to; i++ {
		start, end := max(from, counts[i].At), to
		if i+1 < len(counts) {
			end = min(to, counts[i+1].At)
		}
		mean += float64(getCount(counts[i])) * float64(end-start) / float64(to-from)
	}
	return mean
}

// IncidentType is a kind of state change, caused by the system or by an event.
type IncidentType string

// The types of incident.
const (
	OutOfMemory   IncidentType = "out_of_memory"
	Unhealthy     IncidentType = "unhealthy" // failed its health checks, so ECS began to replace it
	Killed        IncidentType = "killed"    // by an event
	Hung          IncidentType = "hung"      // its client for a dependency hung
	DeployStarted IncidentType = "deploy_started"
	DeployEnded   IncidentType = "deploy_ended"
)

// Incident is a state change of some of a service's tasks in one second.
type Incident struct {
	At      time.Duration
	Type    IncidentType
	Service string
	Tasks   int
}
