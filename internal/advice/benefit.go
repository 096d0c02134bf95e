package advice

import (
	"slices"
	"time"

	"github.com/ecssim/ecssim/internal/evaluate"
	"github.com/ecssim/ecssim/internal/findings"
)

// measurement is what a comparison needs from a run, which is too large to keep.
type measurement struct {
	findings.Outcome
	services     map[string]serviceMeasurement
	findings     []findings.Finding
	requestCount int64 // in the unit of the budget
}

type serviceMeasurement struct {
	passed        bool
	failedCount   int64
	missedMinutes int
	meanLatency   time.Duration
}

func newMeasurement(run *evaluate.Run, found []findings.Finding) *measurement {
	m := &measurement{Passed: run.Verdict.Passed(), MonthlyCost: run.MonthlyCost,
		services: map[string]serviceMeasurement{}, findings: found, requestCount: evaluate.CountSimulatedRequests(run.Result)}
	var count evaluate.PassCount
	count.Add(run.Verdict)
	m.setSeedCounts(count)
	for i, result := range run.Result.Services {
		hasFailed := slices.ContainsFunc(run.Verdict.Failures, func(failure evaluate.Failure) bool { return failure.Service == i })
		m.services[result.Name] = serviceMeasurement{!hasFailed, result.Errors.Total(), result.SLO.MinutesOutside, result.Latency.Mean}
		m.FailedCount += result.Errors.Total()
		m.MissedMinutes = max(m.MissedMinutes, result.SLO.MinutesOutside)
	}
	return m
}

func (m *measurement) setSeedCounts(count evaluate.PassCount) {
	m.PassedSeedCount, m.SeedCount = count.Passed, count.Total
}

// isPassByChance reports whether the given seed passed and another did not.
func (m *measurement) isPassByChance() bool { return m.Passed && m.PassedSeedCount < m.SeedCount }

// One seed gives no confidence interval, so a difference counts only beyond these margins.
const (
	partialRatio = 0.8 // of the figure before: an improvement
	fullRatio    = 0.5 // of what the finding accounts for: most of it is gone
	worseRatio   = 1.2 // of the figure before: a regression
	minCount     = 5   // failures or minutes; one default SLO window
)

type benefit int

const (
	noBenefit benefit = iota
	partialBenefit
	fullBenefit
)

// computeBenefit rates a remedy for f by the runs without it and with it.
func computeBenefit(f *findings.Finding, before, after *measurement) benefit {
	// An error of the configuration must be fixed even if chance adds some failures.
	isRequired := f.Severity == findings.Error && f.Code.IsStatic() || after.Passed && !before.Passed
	if isWorse(before, after) || addsError(before, after) || after.FailedCount > before.FailedCount && !isRequired {
		return noBenefit
	}
	// A defect of the configuration, or a finding without failures or queueing, need only disappear.
	isResolved := f.CountIn(after.findings) < f.CountIn(before.findings)
	hasImpact := f.GetImpactScore() >= 1
	if isResolved && (f.Code.IsStatic() || !hasImpact || before.Passed) || !hasImpact && after.MonthlyCost < partialRatio*before.MonthlyCost {
		return fullBenefit
	}
	result := noBenefit
	for name, old := range before.services {
		if f.Service != "" && f.Service != name {
			continue
		}
		changed := after.services[name]
		removedCount := old.failedCount - changed.failedCount
		switch {
		case changed.passed && !old.passed, removedCount >= minCount && float64(removedCount) >= fullRatio*f.GetImpactScore() && isLower(changed.failedCount, old.failedCount):
			return fullBenefit
		case removedCount >= minCount && isLower(changed.failedCount, old.failedCount),
			isLower(changed.missedMinutes, old.missedMinutes), isLower(changed.meanLatency, old.meanLatency):
			result = partialBenefit
		}
	}
	if isResolved && result == partialBenefit {
		return fullBenefit // what remains has another cause
	}
	return result
}

func isLower[N ~int | ~int64](value, reference N) bool {
	return float64(value) < partialRatio*float64(reference)
}

// isWorse reports whether a service that fails with the remedy passed without it, or failed by much less.
func isWorse(before, after *measurement) bool {
	for name, changed := range after.services {
		old := before.services[name]
		hasMoreFailures := float64(changed.failedCount) > worseRatio*float64(old.failedCount)+minCount
		// An SLO is missed for longer by requests that are slow where they used to fail.
		missesLonger := float64(changed.missedMinutes) > worseRatio*float64(old.missedMinutes)+minCount && changed.failedCount >= old.failedCount
		if !changed.passed && (old.passed || hasMoreFailures || missesLonger) {
			return true
		}
	}
	return false
}

// addsError reports whether the remedy caused an error finding. A root cause of failures does not count
// if the remedy removed most failures: it was a smaller cause all along, or an effect of the one removed.
func addsError(before, after *measurement) bool {
	hasRemovedMost := float64(after.FailedCount) < fullRatio*float64(before.FailedCount)
	return slices.ContainsFunc(after.findings, func(f findings.Finding) bool {
		return f.Severity == findings.Error && f.CountIn(before.findings) == 0 && (f.Code.IsStatic() || !hasRemovedMost)
	})
}
