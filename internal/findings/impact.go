package findings

import (
	"fmt"
	"time"

	"github.com/ecssim/ecssim/internal/evaluate"
	"github.com/ecssim/ecssim/internal/format"
	"github.com/ecssim/ecssim/scenarios"
	"github.com/ecssim/ecssim/sim"
)

// impact summarizes the failures and the queueing in a set of minutes.
type impact struct {
	minutes                               []*minute
	queuedMinuteCount, failingMinuteCount int
	from, to                              time.Duration
	errors                                sim.Errors
	failedCount                           int64

	// Maxima over the minutes.
	errorRate, demand, backlog float64
	wait                       time.Duration

	worstMinute   *minute // has the most failures, then the longest wait
	busiestMinute *minute // has the highest CPU and thread utilization, so the least dilution by tasks out of service
}

func summarizeImpact(minutes []*minute) impact {
	if len(minutes) == 0 {
		return impact{}
	}
	sumUtilization := func(m *minute) float64 { return m.GetCPUOrZero() - m.BootCPU + m.BusyThreads }
	sum := impact{minutes: minutes, from: minutes[0].At, worstMinute: minutes[0], busiestMinute: minutes[0]}
	for _, m := range minutes {
		failedCount, worstCount := m.Errors.Total(), sum.worstMinute.Errors.Total()
		if failedCount > worstCount || failedCount == worstCount && m.Wait > sum.wait {
			sum.worstMinute = m
		}
		if sumUtilization(m) > sumUtilization(sum.busiestMinute) {
			sum.busiestMinute = m
		}
		if m.Wait > 0 {
			sum.queuedMinuteCount++
		}
		if failedCount > 0 {
			sum.failingMinuteCount++
		}
		for cause, count := range m.Errors {
			sum.errors[cause] += count
		}
		sum.failedCount += failedCount
		sum.from, sum.to = min(sum.from, m.At), max(sum.to, m.GetEnd())
		sum.errorRate, sum.wait = max(sum.errorRate, m.ErrorRate()), max(sum.wait, m.Wait)
		sum.demand, sum.backlog = max(sum.demand, m.Demand), max(sum.backlog, m.Backlog)
	}
	return sum
}

// measureImpact summarizes the service's minutes for which matches is true.
func (s service) measureImpact(matches func(*minute) bool) impact {
	return summarizeImpact(s.FilterMinutes(matches))
}

// computeScore ranks findings of one severity. Its unit is failed requests; a minute of queueing counts as one.
func (i impact) computeScore() float64 { return float64(i.failedCount) + float64(i.queuedMinuteCount) }

// Thresholds below which an impact is treated as noise.
const (
	minFailedCount      = 3               // requests; by the rule of three, fewer are compatible with a run that saw none
	minSustainedMinutes = 3               // the data points that target tracking's high alarm needs
	minSignificantWait  = 2 * time.Second // a convention: the mean wait at which a single minute is reported
)

func (i impact) hasSignificantFailures() bool {
	return i.failedCount >= minFailedCount && i.errorRate > evaluate.DefaultErrorRate
}

func (i impact) isSignificant() bool {
	return i.failedCount >= minFailedCount || i.queuedMinuteCount >= minSustainedMinutes || i.wait >= minSignificantWait
}

func (i impact) getSeverity() Severity {
	if i.hasSignificantFailures() {
		return Error
	}
	return Warning
}

// newFinding returns a finding that accounts for the impact, with its severity and score.
func (i impact) newFinding() Finding {
	return Finding{Severity: i.getSeverity(), impactScore: i.computeScore(), explainedMinutes: i.minutes}
}

func (i impact) formatPeriod(variant *scenarios.Variant) string {
	if i.to-i.from <= time.Minute {
		return "at " + FormatRunTime(variant, i.from)
	}
	return fmt.Sprintf("between %s and %s", FormatRunTime(variant, i.from), FormatRunTime(variant, i.to))
}

// formatFailureClause returns "; N requests failed", or "" if none did.
func (i impact) formatFailureClause() string {
	if i.failedCount == 0 {
		return ""
	}
	return "; " + format.Plural(i.failedCount, "request") + " failed"
}

// describeImpact returns a sentence, without a final period, on what failed or queued and when.
func (s service) describeImpact(i impact) string {
	wait := "a mean wait of " + format.Duration(i.wait) + " in the worst minute"
	if s.Kind == sim.Worker {
		wait = "the oldest for " + format.Duration(i.wait)
	}
	failed, period := format.Plural(i.failedCount, s.GetWorkNoun()), i.formatPeriod(s.variant)
	// Under 100 failures, or failures in under two thirds of the minutes, do not describe the whole period.
	hasSparseFailures := i.failedCount < 100 || 3*i.failingMinuteCount < 2*len(i.minutes)
	switch {
	case i.failedCount > 0 && i.wait > 0 && hasSparseFailures:
		return fmt.Sprintf("%s failed and others queued %s (%s)", failed, period, wait)
	case i.failedCount > 0:
		return fmt.Sprintf("%s failed %s", failed, period)
	case s.Kind == sim.Worker:
		return fmt.Sprintf("Up to %s jobs queued, %s, %s", format.Rounded(i.backlog), wait, period)
	}
	return fmt.Sprintf("Requests queued %s (%s)", period, wait)
}
