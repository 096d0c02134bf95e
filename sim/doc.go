// Package sim runs ECS services, request by request, under their scaling
// policies. [Run] takes a [Config] and returns a [Result]. It reads no file,
// prints nothing and keeps no state, so any number of runs can go on at once.
//
// # Time
//
// The clock ticks once per simulated second. A tick applies events, starts and stops
// tasks, serves that second's requests, records metrics, and evaluates alarms and
// policies. Within a tick, requests run in continuous time with nanosecond resolution,
// because a wait of 4.9 s for a connection succeeds and one of 5.1 s times out.
//
// Each task has its own event queue and is advanced independently, which makes the engine
// fast. Interactions between tasks are resolved at the end of a tick: a retry is sent no
// earlier than the next tick, and the database's slowdown is computed from the previous
// one. Least outstanding requests and job queues order events across one service's tasks,
// and a pooler across all tasks.
//
// # Seeds
//
// The same Config gives the same Result. Arrival times, endpoints and the work of each
// request depend only on the seed, the service's name and its traffic, so two
// configurations can be compared on identical requests. Retries, health checks, events and
// alarm phases each have their own random stream.
//
// # Accounting
//
// Every request ends in exactly one way: ok, one [Cause], or unfinished when the
// run stops. Latency runs from the first attempt until the client has its last
// answer, a timeout included. A request that found no task has none.
//
// # Reading the code
//
// simulation.runTick in run.go lists the phases. Each has a file: events.go, tasks.go,
// balancer.go or jobs.go, then measure.go and cloudwatch.go. metric_model.go defines every
// metric; work.go and steady_state.go are the closed-form model. A [FluidEstimator] runs
// the same tasks and policies with requests as a fluid, in the files named estimator.
//
// docs/model.md gives the rules, and what they leave out.
package sim
