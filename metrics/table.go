package metrics

import (
	"math"
	"slices"
	"time"
)

// Name identifies a metric that a policy can scale on.
type Name string

// The metrics. Each has one row in the table below.
const (
	CPU               Name = "cpu"                 // percent of the task's CPU
	Memory            Name = "memory"              // percent of the task's memory
	RequestsPerTarget Name = "requests_per_target" // requests per minute per healthy task
	RequestCount      Name = "request_count"       // requests per minute, for the whole service
	Latency           Name = "latency"             // seconds
	BusyThreads       Name = "busy_threads"        // percent of a task's threads
	PumaBacklog       Name = "puma_backlog"        // requests waiting for a thread, per task
	QueueTime         Name = "queue_time"          // seconds that a request waited for a thread
	PoolWaiters       Name = "pool_waiters"        // threads waiting for a connection, per task
	QueueDepth        Name = "queue_depth"         // jobs waiting
	BacklogPerTask    Name = "backlog_per_task"    // jobs waiting, per running task
	QueueAge          Name = "queue_age"           // seconds that the oldest job has waited
)

// Info is the definition of a metric.
type Info struct {
	Name  Name
	Label string // for sentences and axes
	Unit  string // "%", "s", "/min", or "" for a count
	// Max is the upper bound of one sample, in Unit, or +Inf. The lower bound is
	// 0. CPU and memory exceed it only on EC2 without a task-level limit.
	Max       float64
	Statistic Statistic     // used when a policy names none
	Lag       time.Duration // from the start of a one-minute bucket until alarms can read it
	// HighResolutions lists the supported resolutions under a minute.
	HighResolutions []time.Duration
	// PerTask is true if doubling the task count at constant load should halve the value.
	PerTask bool
	// HasPercentiles is true if each request is one sample.
	HasPercentiles bool
	// Web and Worker are the kinds of service that have the metric.
	Web, Worker bool
	// Counterpart is the equivalent metric in the kind of service that does not have this one.
	Counterpart Name
	// JobQueue is true if the metric measures a job queue.
	JobQueue   bool
	CloudWatch CloudWatchMetric
}

// CloudWatchMetric identifies a metric in CloudWatch and Application Auto Scaling.
type CloudWatchMetric struct {
	Namespace, Name string
	// PredefinedType is the PredefinedMetricType in target tracking, and
	// PredefinedPairType the one in predictive scaling. Empty if AWS has none.
	PredefinedType, PredefinedPairType string
	// Aliases are other names under which applications publish the metric, in
	// lower case, without separators, and for a time without its unit.
	Aliases []string
}

// CloudWatch namespaces.
const (
	NamespaceECS    = "AWS/ECS"
	NamespaceALB    = "AWS/ApplicationELB"
	NamespaceSQS    = "AWS/SQS"
	NamespaceCustom = "Puma" // metrics that the application must publish itself
)

const (
	// awsLag is the bucket's own minute plus the 2-minute delay measured in the
	// recorded histories (testdata/ecs).
	awsLag = 3 * time.Minute
	// customLag is the bucket's own minute: a custom metric has no further delay.
	customLag = time.Minute
	// highResolutionDelay is the assumed time from the end of a bucket shorter
	// than a minute until alarms can read it.
	highResolutionDelay = 20 * time.Second
)

var (
	unbounded         = math.Inf(1)
	ecsResolutions    = []time.Duration{20 * time.Second}
	customResolutions = []time.Duration{10 * time.Second, 20 * time.Second, 30 * time.Second}
)

var definitions = []Info{
	{Name: CPU, Label: "CPU", Unit: "%", Max: 100, Statistic: Average,
		Lag: awsLag, HighResolutions: ecsResolutions, PerTask: true, Web: true, Worker: true,
		CloudWatch: CloudWatchMetric{Namespace: NamespaceECS, Name: "CPUUtilization",
			PredefinedType: "ECSServiceAverageCPUUtilization", PredefinedPairType: "ECSServiceCPUUtilization"}},
	{Name: Memory, Label: "memory", Unit: "%", Max: 100, Statistic: Average,
		Lag: awsLag, HighResolutions: ecsResolutions, PerTask: true, Web: true, Worker: true,
		CloudWatch: CloudWatchMetric{Namespace: NamespaceECS, Name: "MemoryUtilization",
			PredefinedType: "ECSServiceAverageMemoryUtilization", PredefinedPairType: "ECSServiceMemoryUtilization"}},
	{Name: RequestsPerTarget, Label: "requests per target", Unit: "/min", Max: unbounded, Statistic: Sum,
		Lag: awsLag, PerTask: true, Web: true, Worker: true,
		CloudWatch: CloudWatchMetric{Namespace: NamespaceALB, Name: "RequestCountPerTarget",
			PredefinedType: "ALBRequestCountPerTarget", PredefinedPairType: "ALBRequestCount"}},
	{Name: RequestCount, Label: "requests", Unit: "/min", Max: unbounded, Statistic: Sum,
		Lag: awsLag, Web: true, Worker: true,
		CloudWatch: CloudWatchMetric{Namespace: NamespaceALB, Name: "RequestCount"}},
	{Name: Latency, Label: "latency", Unit: "s", Max: unbounded, Statistic: Average,
		Lag: awsLag, HasPercentiles: true, Web: true, Worker: true,
		CloudWatch: CloudWatchMetric{Namespace: NamespaceALB, Name: "TargetResponseTime"}},
	{Name: BusyThreads, Label: "busy threads", Unit: "%", Max: 100, Statistic: Average,
		Lag: customLag, HighResolutions: customResolutions, PerTask: true, Web: true, Worker: true,
		CloudWatch: CloudWatchMetric{Namespace: NamespaceCustom, Name: "BusyThreadsPercent"}},
	{Name: PumaBacklog, Label: "Puma backlog", Max: unbounded, Statistic: Average,
		Lag: customLag, HighResolutions: customResolutions, PerTask: true, Web: true, Counterpart: BacklogPerTask,
		CloudWatch: CloudWatchMetric{Namespace: NamespaceCustom, Name: "PumaBacklog", Aliases: []string{"backlog"}}},
	{Name: QueueTime, Label: "queue time", Unit: "s", Max: unbounded, Statistic: Average,
		Lag: customLag, HighResolutions: customResolutions, HasPercentiles: true, Web: true, Counterpart: QueueAge,
		CloudWatch: CloudWatchMetric{Namespace: NamespaceCustom, Name: "RequestQueueTimeSeconds",
			Aliases: []string{"queuetime", "requestqueuetime", "requestqueuing", "requestqueueing", "requestqueuelatency"}}},
	{Name: PoolWaiters, Label: "pool waiters", Max: unbounded, Statistic: Average,
		Lag: customLag, HighResolutions: customResolutions, PerTask: true, Web: true, Worker: true,
		CloudWatch: CloudWatchMetric{Namespace: NamespaceCustom, Name: "PoolWaiters"}},
	{Name: QueueDepth, Label: "queue depth", Max: unbounded, Statistic: Average,
		Lag: awsLag, Web: true, Worker: true, JobQueue: true,
		CloudWatch: CloudWatchMetric{Namespace: NamespaceSQS, Name: "ApproximateNumberOfMessagesVisible",
			Aliases: []string{"queuesize", "enqueuedjobs", "queuedepth"}}},
	{Name: BacklogPerTask, Label: "backlog per task", Max: unbounded, Statistic: Average,
		Lag: awsLag, PerTask: true, Web: true, Worker: true, JobQueue: true,
		CloudWatch: CloudWatchMetric{Namespace: NamespaceCustom, Name: "BacklogPerTask",
			Aliases: []string{"backlogperinstance", "backlogperworker"}}},
	{Name: QueueAge, Label: "age of the oldest job", Unit: "s", Max: unbounded, Statistic: Maximum,
		Lag: awsLag, Worker: true, Counterpart: QueueTime, JobQueue: true,
		CloudWatch: CloudWatchMetric{Namespace: NamespaceSQS, Name: "ApproximateAgeOfOldestMessage",
			Aliases: []string{"queuelatency"}}},
}

// ListMetrics returns the definition of every metric. A package that has code
// for each metric tests it against this list.
func ListMetrics() []Info { return slices.Clone(definitions) }

// FindMetric returns the first metric for which matches is true.
func FindMetric(matches func(Info) bool) (Info, bool) {
	if i := slices.IndexFunc(definitions, matches); i >= 0 {
		return definitions[i], true
	}
	return Info{}, false
}

// GetInfo returns the metric's definition, or the zero Info for an unknown name.
func (n Name) GetInfo() Info {
	info, _ := FindMetric(func(info Info) bool { return info.Name == n })
	return info
}
