package scenarios

import (
	"time"

	"github.com/ecssim/ecssim/internal/series"
	"github.com/ecssim/ecssim/sim"
)

const (
	web    = string(sim.Web)
	worker = string(sim.Worker)
)

var mebibytesKind = numberKind(0, maxMemory)

var serviceKeys = defineNamedTables(MaxServices, defineTable("service", "An ECS service: its task definition, its server and its scaling.",
	defineValue("kind", enumKind(web, worker), web, "A web service has a load balancer, and a worker has job queues."),
	defineValue("cpu", cpuUnitsKind(16), 1024, "CPU units of a task; 1024 is one vCPU.").markMajor(),
	defineValue("memory", integerMiBKind, derived("the smallest Fargate size that is twice `cpu` and covers the given memory usage"), "MiB of a task: the hard limit, above which it is killed."),
	defineValue("memory_reservation", integerMiBKind, nil, "MiB of the soft limit, which placement sets aside and utilization divides by."),
	defineValue("min_tasks", integerKind(0, maxTasks), derived("1 with a policy that reads a metric, else the starting count"), "The minimum task count.").markMajor(),
	defineValue("max_tasks", integerKind(0, maxTasks), derived("the starting count; required with a policy that reads a metric"), "The maximum task count."),
	defineValue("tasks", integerKind(0, maxTasks), derived("the smallest count at which no policy would scale out"), "Tasks at the start.").markMajor(),
	defineValue("previous_tasks", integerKind(0, maxTasks), nil, "The desired count before a Terraform plan that lowers it. `import` sets it for `check`."),
	defineArray(MaxServicePolicies, defineValue("policies", textKind, nil, "Names of the policies that scale it. With none it keeps its starting count.")),
	defineValue("puma_version", versionKind, derived("8; 6 with `queueing = \"shared\"`"),
		"Sets the defaults of `queueing` and `persistent_timeout`, and how often a request releases the GVL.").markMajor(),
	defineValue("rails_version", versionKind, derived("8.1, but with `connection_hold = \"request\"`"),
		"Sets the default of `connection_hold`, and whether each checkout pings the database.").markMajor(),
	defineValue("workers", integerKind(1, maxTaskThreads), 1, "Processes in a task, as WEB_CONCURRENCY.").markMajor(),
	defineValue("threads", integerKind(1, maxTaskThreads), 5, "Threads in each worker, as RAILS_MAX_THREADS or Sidekiq's concurrency.").markMajor(),
	defineValue("pool", integerKind(1, 100_000), derived("`threads`"), "Database connections for each worker.").markMajor(),
	defineValue("checkout_timeout", durationKind(time.Millisecond, day), 5*time.Second, "How long a thread waits for a connection."),
	defineValue("extra_connections_per_worker", integerKind(0, 10_000), 0, "Connections that each worker keeps open in other pools on the same database, such as Solid Queue's."),
	defineValue("connection_hold", enumKind(string(sim.HoldRequest), string(sim.HoldQuery)), derived("`query` with a `rails_version` from 7.2; else `request`"),
		"Whether a thread keeps its connection for the whole request or for one query."),
	defineValue("gvl", booleanKind, true, "With false, a worker's threads run in parallel, as on a JVM."),
	defineValue("queueing", enumKind(string(sim.SharedQueue), string(sim.PerWorkerQueue)), derived("`per_worker`; `shared` up to Puma 6"),
		"Where a request waits for a thread: in the socket's backlog, or in a worker.").onlyFor(web),
	defineValue("backlog", integerKind(1, 65535), 1024, "The size of the socket's backlog. With `queueing = \"per_worker\"` it never fills.").onlyFor(web),
	defineValue("persistent_timeout", durationKind(time.Second, day), derived("65s; 20s up to Puma 6"), "How long Puma keeps an idle connection open.").onlyFor(web),
	defineValue("request_timeout", durationKind(0, day), nil, "The application's request timeout, as in rack-timeout."),
	defineValue("idle_cpu", newPercentKind(99), 0.0, "A task's CPU with no requests."),
	defineValue("boot_cpu", percentKind, derived("one core's share of the task"), "A task's CPU while it boots."),
	defineValue("start_time", durationKind(0, day), 30*time.Second, "From the scaling decision until the container runs.").markMajor(),
	defineValue("boot_time", durationKind(0, day), 20*time.Second, "From the container's start until the application answers, at the base's `cpu`. If it is given, health checks fail meanwhile.").markMajor(),
	defineValue("warmup_duration", durationKind(0, day), derived("no warm-up; 1m with `warmup_factor`"), "From when a new task starts serving until its CPU steps take their normal time."),
	defineValue("warmup_factor", multiplierKind(1, 1000), derived("3 with `warmup_duration`"), "Multiplies a new task's CPU steps at first, and falls linearly to 1."),
	defineValue("running_lag", durationKind(0, time.Hour), 6*time.Second, "From taking traffic until ECS counts the task as running."),
	defineValue("stop_timeout", durationKind(0, 2*day), 25*time.Second, "From SIGTERM until a worker's jobs are interrupted. The default is Sidekiq's."),
	defineArray(maxQueues, defineValue("queues", textKind, derived(`one queue, "default"`), "The job queues, in strict priority order.")).onlyFor(worker),
	defineValue("scale_in_protection", booleanKind, false, "A scale-in or a deploy does not stop a task that has a job in progress.").onlyFor(worker),
	defineValue("minimum_healthy_percent", integerPercentKind(0, 100), 100, "The minimum healthy task count during a deploy, as a percentage of the desired count."),
	defineValue("maximum_percent", integerPercentKind(100, 1000), 200, "The maximum task count during a deploy, as a percentage of the desired count."),
	defineValue("memory_per_worker", mebibytesKind, derived("so that an idle task uses 40%"), "MiB that each worker uses when idle.").markMajor(),
	defineValue("memory_per_thread", mebibytesKind, 0.0, "MiB that each thread adds, busy or not."),
	defineValue("memory_per_request", mebibytesKind, derived("0; with no memory usage keys, so that a busy task reaches 60%"), "MiB that a request holds while it has a thread."),
	defineValue("memory_leak_per_hour", mebibytesKind, 0.0, "MiB that each task leaks per hour."),
	trafficKeys, endpointKeys, observedKeys, loadBalancerKeys, retryKeys, scalingKeys,
	definePriceKeys("Fargate prices for this service. It takes the keys of `[price]` and overrides it."),
	defineSLOKeys("This service's SLO. It takes the keys of `[slo]` and overrides it."),
).selectedBy("kind"))

// fileKeys are the options for reading a traffic file.
var fileKeys = []string{"column", "unit", "timezone", "date_order", "from", "to", "target_group", "health_check_path"}

// ownTrafficKeys are the mutually exclusive sources of a service's own traffic.
var ownTrafficKeys = []string{"rate", "points", "file", "arrivals"}

var trafficKeys = defineTable("traffic", "When requests or jobs arrive. Give one of `rate`, `points`, `file` and `arrivals`. A worker can have `enqueued_by` as well, or instead.",
	defineValue("rate", rateKind, derived("the observed rate, unless there is `enqueued_by`"), "Poisson arrivals at a steady rate.").
		replacing(append([]string{"points", "file", "arrivals"}, fileKeys...)...),
	defineArray(maxPoints, defineValue("points", ratePointKind, nil, "Poisson arrivals at a rate that is linear between points, and constant outside them.")).
		replacing(append([]string{"rate", "file", "arrivals"}, fileKeys...)...),
	defineValue("file", filePathKind, nil, "A time series or a log, or a directory of them.").replacing("rate", "points", "arrivals"),
	defineValue("arrivals", filePathKind, nil, "A CSV file to replay exactly, with the columns time and endpoint.").
		replacing(append([]string{"rate", "points", "file"}, fileKeys...)...),
	enqueuedByKey,
	defineValue("scale", multiplierKind(0, 1e9), 1.0, "Multiplies the traffic, but not the jobs of `enqueued_by`."),
	defineValue("column", textKind, derived("the one series that is named like traffic"), "Which series of `file`: a CSV header or number, a CloudWatch Id or Label, a name, or labels such as `job=web`."),
	defineValue("unit", enumKind(string(series.Count), string(series.PerSecond), string(series.PerMinute)), derived("what the file says"), "What the values of `file` are. A count is the requests in each row."),
	defineValue("timezone", timeZoneKind, "UTC", "The zone of `from`, `to` and the times in `file` that state none. If it is omitted, an offset in the file applies."),
	defineValue("date_order", enumKind(series.DateOrders...), derived("what the dates show"), "How to read a date such as 03/04/2026."),
	defineValue("from", windowBoundKind, derived("the file's start"), "Where in `file` to begin."),
	defineValue("to", windowBoundKind, derived("the file's end"), "Where in `file` to end."),
	defineValue("target_group", textKind, derived("the only one, or the one named like the service"), "Whose requests to take from an ALB log: a name or an ARN."),
	defineValue("health_check_path", textKind, nil, "The target group's health check path, whose requests are excluded from a Rails log."),
)

var stepTimeKind = durationKind(0, day)

var endpointKeys = defineNamedTables(maxEndpoints, defineTable("endpoint", "One kind of request or job. Give `steps`, or the short form `cpu`, `db` and `io`.",
	defineValue("share", weightKind, weight{value: 1}, "Its weight in the request mix, relative to the other endpoints."),
	defineValue("cpu", stepTimeKind, nil, "Mean CPU time: half before `db` and `io`, and half after."),
	defineValue("db", stepTimeKind, nil, "Mean time in the database.").markMajor(),
	defineValue("io", stepTimeKind, nil, "Mean time waiting for anything else."),
	defineValue("queries", integerKind(1, (maxSteps-2)/2), 1, "Splits `db` into this many queries, with `cpu` spread between them."),
	defineArray(maxSteps, defineTable("steps", "What a request does, in order. Each step has one of `cpu`, `db`, `io` and `call`.",
		defineValue("cpu", stepTimeKind, nil, "Mean time that needs the GVL and a vCPU.").replacing("db", "io", "call"),
		defineValue("db", stepTimeKind, nil, "Mean time that needs a connection.").replacing("cpu", "io", "call"),
		defineValue("io", stepTimeKind, nil, "Mean time that only waits.").replacing("cpu", "db", "call"),
		defineValue("call", textKind, nil, "The dependency to call.").replacing("cpu", "db", "io"),
		defineValue("times", integerKind(1, maxStepExecutions), 1, "Repeats, one after another."),
	)).replacing("cpu", "db", "io", "queries"),
	defineValue("queue", textKind, derived("the last of `queues`"), "For a worker: the queue that these jobs wait in."),
	defineValue("cv", numberKind(0, 10), 1.0, "Each step's standard deviation over its mean. Times are gamma distributed: 0 is constant and 1 exponential.").markMajor(),
	defineValue("memory", mebibytesKind, derived("`memory_per_request`"), "MiB that it holds while it has a thread."),
	defineValue("gvl_handovers", booleanKind, true,
		"Whether a request queues for the GVL after every blocking call. Set it to false for times from a log or an APM, which include those waits."),
))

var observedKeys = defineTable("observed", "In place of endpoints: the service's metrics over one period of steady traffic. Give at least one percentile.",
	append([]*key{
		defineValue("rate", rateKind, required(`"6000/min"`), "Requests to the whole service."),
		defineValue("tasks", integerKind(1, maxTasks), required("6"), "Tasks that were running."),
		defineValue("cpu_percent", percentKind, required("35"), "The service's average CPUUtilization."),
		defineValue("memory_percent", percentKind, nil, "The service's average MemoryUtilization."),
		defineValue("database_cpu_percent", percentKind, nil, "The database's CPUUtilization; where several services query it, this service's part. It needs `database.vcpus`."),
		defineValue("db_share", shareKind, derived("fitted to `database_cpu_percent`; without that, the database's CPU is not judged"), "The share of a request's waiting time that is spent in queries."),
	}, definePercentileKeys("The ", " latency.")...)...)

var loadBalancerKeys = defineTable("load_balancer", "The Application Load Balancer and target group of a web service.",
	defineValue("algorithm", enumKind(string(sim.RoundRobin), string(sim.LeastOutstanding)), string(sim.RoundRobin), "The routing algorithm."),
	defineValue("idle_timeout", durationKind(time.Millisecond, day), 60*time.Second, "A client that has waited this long gets a gateway timeout."),
	defineValue("keep_alive", booleanKind, true, "Whether it reuses its connections, as an ALB does. That ties requests to workers."),
	defineValue("slow_start", durationKind(0, 900*time.Second), nil, "How long a new task's share of the requests takes to rise. Round robin only."),
	defineValue("registration_delay", durationKind(0, time.Hour), time.Duration(0), "From when the application answers until its first health check passes."),
	defineValue("deregistration_delay", durationKind(0, time.Hour), 300*time.Second, "How long a stopping task drains."),
	defineValue("health_checks", booleanKind, true, "Whether health checks wait in Puma's queue and can get a task replaced."),
	defineValue("health_check_interval", durationKind(time.Second, 300*time.Second), 30*time.Second, "The time between checks."),
	defineValue("health_check_timeout", durationKind(time.Second, 120*time.Second), 5*time.Second, "A check that takes longer fails."),
	defineValue("healthy_threshold", integerKind(1, 10), 5, "Consecutive passes that make a task healthy again."),
	defineValue("unhealthy_threshold", integerKind(1, 10), 2, "Consecutive failures that make a task unhealthy."),
	defineValue("health_check_grace_period", durationKind(0, 100*365*day), time.Duration(0), "From the container's start, how long ECS ignores failed checks."),
	defineValue("minimum_healthy_targets_count", integerKind(1, maxTasks), 1, "With fewer healthy targets, the load balancer fails open: every target gets requests."),
	defineValue("minimum_healthy_targets_percent", integerPercentKind(0, 100), 0, "The same threshold, as a share of the registered targets. 0 is off."),
).onlyFor(web)

var retryKeys = defineTable("retry", "How a client or a job queue retries a failure.",
	defineValue("limit", integerKind(0, maxRetries), 0, "The maximum number of retries."),
	defineValue("backoff", durationKind(0, day), time.Second, "The wait before the first retry."),
	defineValue("multiplier", multiplierKind(1, 100), 2.0, "Multiplies the wait for each further retry."),
	defineValue("jitter", shareKind, 0.5, "Each wait is reduced at random by up to this share."),
)
