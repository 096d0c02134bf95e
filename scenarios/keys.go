package scenarios

import (
	"slices"
	"time"

	"github.com/ecssim/ecssim/sim"
)

// rootKeys defines every key of a scenario, apart from [variant] and [tune], which reuse them.
var rootKeys = defineTable("", "The run as a whole.",
	defineValue("name", textKind, "base", "The name of the base variant."),
	defineValue("start", dateKind, derived("the traffic file's first time, else Monday 2027-01-04 00:00 UTC"),
		"The date and time at second 0. Without an offset it is UTC."),
	defineValue("duration", durationKind(time.Second, maxDuration), derived("the length of the traffic"), "How long to simulate."),
	defineValue("seed", seedKind, uint64(1), "The random seed."),
	serviceKeys, policyKeys, databaseKeys, clusterKeys,
	definePriceKeys("Fargate prices for every service."),
	dependencyKeys, eventKeys,
	defineSLOKeys("The SLO that every service must meet in every window."),
)

var clusterKeys = defineTable("cluster", "Identical EC2 container instances. Without this table, tasks run on Fargate.",
	defineValue("instance_cpu", cpuUnitsKind(1), required("4096"), "CPU units that each instance registers."),
	defineValue("instance_memory", integerMiBKind, required("15000"), "MiB that each instance registers."),
	defineValue("min_instances", integerKind(0, MaxInstances), derived("`instances`, else `max_instances`"), "The minimum instance count."),
	defineValue("max_instances", integerKind(1, MaxInstances), derived("`instances`, else `min_instances`"),
		"The maximum instance count. Above the minimum, a capacity provider adds and removes them."),
	defineValue("instances", integerKind(1, MaxInstances), derived("what the starting tasks need"), "Instances at the start."),
	defineValue("tasks_per_instance", integerKind(1, maxTasks), nil, "The task limit of an instance, from its network interfaces."),
	defineValue("target_capacity", integerPercentKind(1, 100), 100, "The capacity provider's target utilization."),
	defineValue("minimum_scaling_step_size", integerKind(1, 10000), 1, "The minimum number of instances added at once."),
	defineValue("maximum_scaling_step_size", integerKind(1, 10000), 10000, "The maximum number of instances added at once."),
	defineValue("launch_time", durationKind(0, time.Hour), 90*time.Second, "From the launch of an instance until it accepts tasks. AWS does not document it.").markMajor(),
	defineValue("instance_warmup_period", durationKind(0, 10000*time.Second), 300*time.Second, "How long a new instance blocks further scale-out."),
	defineValue("instance_price", numberKind(0, 1e4), derived("from its size, near the m5 family's in us-east-1"), "US dollars per instance-hour.").markMajor(),
)

func definePriceKeys(help string) *key {
	return defineTable("price", help,
		defineValue("region", regionKind, "us-east-1", "The region whose on-demand list prices of 2026-09-11 apply.").markMajor(),
		defineValue("architecture", enumKind("x86", "arm"), "x86", "The CPU architecture. It changes the price, not the speed."),
		defineValue("vcpu_hour", numberKind(0, 1e4), derived("the list price"), "US dollars per vCPU-hour."),
		defineValue("gb_hour", numberKind(0, 1e4), derived("the list price"), "US dollars per GB-hour."),
		defineValue("spot_share", shareKind, 0.0, "The share of the tasks beyond `spot_base` that runs on Fargate Spot."),
		defineValue("spot_base", integerKind(0, maxTasks), 0, "Tasks that are always on demand."),
		defineValue("spot_discount", shareKind, 0.7, "Spot's discount on the on-demand price."),
	)
}

var dependencyKeys = defineNamedTables(maxDependencies, defineTable("dependency", "A cache or an API outside the scenario, which a `call` step uses.",
	defineValue("latency", durationKind(0, day), required(`"1ms"`), "The mean time of one call."),
	defineValue("timeout", durationKind(0, day), nil, "The client's timeout for a call."),
	defineValue("fail_on_timeout", booleanKind, false, "Whether a timeout fails the request. Otherwise it continues, as after a cache miss."),
	defineValue("queued_call_memory", numberKind(0, maxMemory), derived("0.1, or 0 where a caller's memory is assumed"), "MiB that each call leaves in a hung client's queue."),
	defineValue("max_object_size", integerKind(13, 1<<30), 1048576, "The maximum bytes in one write of a cache client."),
	defineValue("key_bytes", integerKind(0, 1<<20), 0, "Bytes of each write that the key takes."),
	defineValue("safe_write_bytes", integerKind(1, 1<<30), 1048000, "A larger write hangs the client."),
))

const (
	trafficSpike    = string(sim.TrafficSpike)
	deploy          = string(sim.Deploy)
	killTasks       = string(sim.KillTasks)
	slowDatabase    = string(sim.SlowDatabase)
	slowDependency  = string(sim.SlowDependency)
	clientHang      = string(sim.ClientHang)
	cacheWrite      = string(sim.CacheWrite)
	setDesiredCount = string(sim.SetDesiredCount)
)

var eventKeys = defineArray(maxEvents, defineTable("event", "A one-time event.",
	defineValue("type", enumKind(trafficSpike, deploy, killTasks, slowDatabase, slowDependency, clientHang, cacheWrite, setDesiredCount), required(`"deploy"`), "The type of event."),
	defineValue("at", timeSpecKind, required(`"45m"`), "When it begins."),
	defineValue("service", textKind, derived("every service"), "The service that it affects. A slow database or dependency affects every service."),
	defineValue("dependency", textKind, derived("the only one"), "The dependency that it concerns.").onlyFor(slowDependency, clientHang, cacheWrite),
	defineValue("factor", multiplierKind(0, 1e6), required("3"), "Multiplies the traffic, or the time of a query or call.").onlyFor(trafficSpike, slowDatabase, slowDependency),
	defineValue("ramp", durationKind(0, maxDuration), time.Duration(0), "From `at` until the full factor.").onlyFor(trafficSpike),
	defineValue("duration", durationKind(0, maxDuration), derived("to the end of the run, or none before a `decay`"), "How long the full factor lasts.").onlyFor(trafficSpike, slowDatabase, slowDependency),
	defineValue("decay", durationKind(0, maxDuration), time.Duration(0), "From the full factor back to normal.").onlyFor(trafficSpike),
	defineValue("tasks", integerKind(0, maxTasks), 1, "The number of tasks that it affects, or the new desired count, which is required.").
		onlyFor(killTasks, clientHang, cacheWrite, setDesiredCount).replacing("share"),
	defineValue("share", shareKind, nil, "The share of the tasks that it affects, rounded up.").onlyFor(killTasks, clientHang, cacheWrite).replacing("tasks"),
	defineValue("spot", booleanKind, false, "Affect only Spot tasks, which get two minutes to drain.").onlyFor(killTasks),
	defineValue("exempt_from_slo", booleanKind, false, "Requests in progress on the killed tasks do not count against the SLO.").onlyFor(killTasks),
	defineValue("bytes", integerKind(1, 1<<31-1), required("52361473"), "The size of the cached value.").onlyFor(cacheWrite),
).selectedBy("type"))

func defineSLOKeys(help string) *key {
	return defineTable("slo", help, slices.Concat(
		[]*key{defineValue("error_rate", shareKind, 0.001, "The maximum share of failed requests.").markMajor()},
		definePercentileKeys("The maximum ", " latency."),
		[]*key{defineValue("window", durationKind(time.Minute, day), 5*time.Minute, "The evaluation window, in whole minutes.")},
	)...)
}

func definePercentileKeys(before, after string) (keys []*key) {
	for _, name := range []string{"p50", "p95", "p99"} {
		keys = append(keys, defineValue(name, durationKind(time.Microsecond, maxDuration), nil, before+name+after))
	}
	return keys
}

// The keys that only a file has. They are removed before the rest is checked against rootKeys.
var (
	fileOnlyKeys = []string{"extends", "unset", "variant", "tune"}

	extendsKey = defineValue("extends", filePathKind, nil, "Another scenario file. Its keys apply, with this file's on top.")
	unsetKey   = defineArray(maxTableKeys, defineValue("unset", textKind, nil, "In a variant, or beside `extends`: the paths of inherited keys or tables to remove."))
)
