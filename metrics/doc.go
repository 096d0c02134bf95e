// Package metrics measures a service the way ECS and CloudWatch do.
//
// One row of the table in table.go defines each metric; see [Info].
//
// A [Series] holds the buckets of one metric and hides each until its lag has
// passed. An [Alarm] reads a series and applies CloudWatch's rules: M of N
// periods, a sliding window, and a treatment for missing data. The package
// also has the ECS utilization formulas and a latency [Histogram].
//
// Times inside a run are whole seconds from its start and are always passed
// in. Nothing here reads a clock, and nothing is safe for concurrent use.
package metrics
