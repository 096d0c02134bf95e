package capacity

import (
	"maps"
	"math"
	"slices"
	"time"

	"github.com/ecssim/ecssim/internal/bottleneck"
	"github.com/ecssim/ecssim/internal/evaluate"
	"github.com/ecssim/ecssim/sim"
)

// Threshold brackets the load at which runs start to fail.
type Threshold struct {
	PassingLoad float64        // passed, and no lower load is expected to fail; 0 if none passed
	FailingLoad float64        // the lowest load that failed; 0 if none did
	RiskTime    *time.Duration // when a queue could miss the SLO from just above PassingLoad; nil if none could
	Bottleneck  bottleneck.Bottleneck
	Trials      []Trial // by ascending load
}

// NeverFails reports whether every load that was tried passed.
func (t Threshold) NeverFails() bool { return t.FailingLoad == 0 }

// AlwaysFails reports whether the lowest load failed too, so that load is not the cause.
func (t Threshold) AlwaysFails() bool { return t.PassingLoad == 0 }

// ComputeMonthsLeft returns the time until a load of 1 that grows by the fraction
// growth each month reaches PassingLoad.
func (t Threshold) ComputeMonthsLeft(growth float64) float64 {
	return math.Log(max(1, t.PassingLoad)) / math.Log1p(growth)
}

// GetFailingTrial returns the trial at FailingLoad. It panics if NeverFails is true.
func (t Threshold) GetFailingTrial() Trial {
	return t.Trials[slices.IndexFunc(t.Trials, func(trial Trial) bool { return trial.Load == t.FailingLoad })]
}

// Trial is one run at one load.
type Trial struct {
	Load    float64
	Verdict evaluate.Verdict
	Until   time.Duration // the time of the first failure, else the end of the run

	// IsComplete is false for a run that was stopped at its first SLO miss. The fields
	// below then describe only the part up to Until, and must not be reported as the run's.
	IsComplete bool
	SLOUsage   float64 // see evaluate.ComputeSLOUsage

	// These describe the first service that failed, else the first service.
	Service      string
	ErrorRate    float64
	Latency      sim.Latency
	CPU          float64 // mean, in percent
	MaxTaskCount int

	bottleneck   bottleneck.Bottleneck
	requestCount int64 // see evaluate.CountSimulatedRequests
}

func newTrial(load float64, config *sim.Config, result *sim.Result) Trial {
	trial := Trial{Load: load, Verdict: evaluate.CheckRun(config, result), Until: result.Duration, SLOUsage: evaluate.ComputeSLOUsage(config, result)}
	trial.IsComplete, trial.requestCount = result.Duration >= config.Duration, evaluate.CountSimulatedRequests(result)
	service := &result.Services[0]
	if !trial.Verdict.Passed() {
		failure := trial.Verdict.Failures[0]
		service, trial.Until, trial.bottleneck = &result.Services[failure.Service], failure.At, bottleneck.FindFirstSaturated(config, result)
	}
	trial.Service, trial.ErrorRate, trial.Latency = service.Name, service.ErrorRate(), service.Latency
	trial.CPU, trial.MaxTaskCount = service.CPU.Mean, int(service.Tasks.Max)
	return trial
}

// trialSet holds the trials of one search.
type trialSet map[level]Trial

// narrowBracket returns the lowest level within limits that failed, and the highest below it that passed.
func (t trialSet) narrowBracket(limits bracket) bracket {
	for _, l := range slices.Sorted(maps.Keys(t)) {
		if l > limits.passing && l < limits.failing {
			if t[l].Verdict.Passed() {
				limits.passing = l
			} else {
				limits.failing = l
			}
		}
	}
	return limits
}

// buildThreshold converts a bracket. A level beyond the limits has no trial, and so a load of 0.
func (t trialSet) buildThreshold(boundary bracket) Threshold {
	threshold := Threshold{PassingLoad: t[boundary.passing].Load, FailingLoad: t[boundary.failing].Load, Bottleneck: t[boundary.failing].bottleneck}
	threshold.Bottleneck.IsLoadIndependent = threshold.Bottleneck.IsLoadIndependent || threshold.AlwaysFails()
	for _, l := range slices.Sorted(maps.Keys(t)) {
		threshold.Trials = append(threshold.Trials, t[l])
	}
	return threshold
}
