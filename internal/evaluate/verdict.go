// Package evaluate decides whether a configuration passes, what it costs a
// month, and which of several to recommend. Every command uses it, so they
// cannot disagree. docs/slo.md states the rules for users.
//
// A caller simulates the Config that [ApplyDefaultSLOs] returns, and passes that
// Config and its result to [CheckRun]. [Evidence] combines several such runs.
package evaluate

import (
	"cmp"
	"slices"
	"time"

	"github.com/ecssim/ecssim/sim"
)

// Reason identifies the rule that a run violated. The values appear in JSON.
type Reason string

// The reasons.
const (
	SLOMissed     Reason = "slo_missed"     // a window exceeded an objective of the effective SLO
	OverCapacity  Reason = "over_capacity"  // the whole run's work exceeded the capacity of the maximum task count
	QueueTooLong  Reason = "queue_too_long" // the remaining jobs cannot finish within the latency objective
	QueueGrowing  Reason = "queue_growing"  // the queue kept growing, and scaling did not respond
	DeployStalled Reason = "deploy_stalled" // a deploy neither finished nor made progress
)

// Failure is one violation by one service.
type Failure struct {
	Reason  Reason
	Service int           // index into Config.Services
	At      time.Duration // the end of the first failing window for SLOMissed, else the end of the run

	QueuedCount int64     // queue reasons: requests or jobs waiting at the end of the run
	Utilization float64   // OverCapacity: work divided by capacity
	Latency     Objective // QueueTooLong: the limit, and the predicted latency of the slowest remaining job

	DeployStart time.Duration // DeployStalled
}

// IsQueueFailure reports whether the reason is a queue that does not keep up.
func (f Failure) IsQueueFailure() bool { return f.Reason != SLOMissed && f.Reason != DeployStalled }

// Verdict is the evaluation of one run.
type Verdict struct {
	Failures []Failure // earliest first; for each service at most one each of SLO, queue and deploy
}

// Passed reports whether the run violated no rule.
func (v Verdict) Passed() bool { return len(v.Failures) == 0 }

// CheckRun evaluates the result of simulating config. A run passes if every
// service meets its SLO in every window, its queues keep up, and every deploy
// finishes or is making progress. A run that an observer stopped early is
// checked against the SLOs only, since the other rules concern the final state.
func CheckRun(config *sim.Config, result *sim.Result) Verdict {
	var failures []Failure
	var meanRates []float64
	if result.Duration >= config.Duration {
		meanRates = computeMeanRates(config, result.Duration)
	}
	for service := range result.Services {
		if slo := result.Services[service].SLO; slo.MinutesOutside > 0 {
			failures = append(failures, Failure{Reason: SLOMissed, Service: service, At: slo.FirstMiss})
		}
		if result.Duration < config.Duration {
			continue
		}
		for _, failure := range []Failure{checkQueue(config, result, service, meanRates), checkDeploy(config, result, service)} {
			if failure.Reason != "" {
				failure.Service, failure.At = service, result.Duration
				failures = append(failures, failure)
			}
		}
	}
	slices.SortStableFunc(failures, func(a, b Failure) int { return cmp.Compare(a.At, b.At) })
	return Verdict{failures}
}

// PassCount counts the passing runs of one configuration, such as over several seeds.
type PassCount struct{ Passed, Total int }

// Add counts one run.
func (c *PassCount) Add(verdict Verdict) {
	c.Total++
	if verdict.Passed() {
		c.Passed++
	}
}

// AllPassed reports whether every run passed, which is when a variant passes.
func (c PassCount) AllPassed() bool { return c.Passed == c.Total }
