package findings

import (
	"fmt"
	"math"
	"slices"

	"github.com/ecssim/ecssim/internal/bottleneck"
	"github.com/ecssim/ecssim/internal/evaluate"
	"github.com/ecssim/ecssim/internal/format"
	"github.com/ecssim/ecssim/metrics"
)

// CodeOverProvisioned reports task-hours that the load did not require.
const CodeOverProvisioned Code = "over-provisioned"

func init() {
	registerChecks(check{code: CodeOverProvisioned, detect: detectOverProvisioning, causes: slices.Concat(policyCauses, []Code{CodeFlapping})})
}

// nearMaxFraction is the fraction of max_tasks from which a count is treated as at the maximum.
// It allows for a competing policy that removes a few tasks at a time.
const nearMaxFraction = 0.8

// computeSufficientTasks returns the count that serves a demand at conservative utilization, and at least two for redundancy.
func computeSufficientTasks(demand float64) int {
	return max(2, roundUp(demand/conservativeUtilization))
}

func computeHours(m *minute) float64 { return float64(m.Seconds) / 3600 }

func detectOverProvisioning(s service) []Finding {
	if r, idleMinutes := s.findIdleMinutesAtMax(); len(idleMinutes) > 0 {
		return []Finding{s.newIdleAtMaxFinding(r, idleMinutes)}
	}
	if s.measureImpact(func(m *minute) bool { return m.IsDegraded }).isSignificant() || s.Result.SLO.MinutesOutside > 0 {
		return nil
	}
	startingMin, _ := s.Config.ComputeStartingLimits(s.Index)
	var spareHours, spareHoursAtMin, totalHours, demandHours float64 // task-hours
	for _, m := range s.Minutes {
		spare := computeHours(m) * max(0, m.Tasks-float64(computeSufficientTasks(m.Demand)))
		spareHours, totalHours, demandHours = spareHours+spare, totalHours+computeHours(m)*m.Tasks, demandHours+computeHours(m)*m.Demand
		if m.Count.Desired <= startingMin || !s.CanScaleOut() {
			spareHoursAtMin += spare
		}
	}
	if spareHours == 0 || spareHours < totalHours/2 {
		return nil
	}
	sufficient := computeSufficientTasks(summarizeImpact(s.Minutes).demand)
	f := Finding{Severity: Note, Title: fmt.Sprintf("About %s of the task-hours were not needed", formatPercent(100*spareHours/totalHours))}
	f.Advice = "Unless they are kept for a surge, let the policies scale in further."
	if spareHoursAtMin > spareHours/2 && sufficient < max(startingMin, s.Tasks) {
		f.Advice = fmt.Sprintf("Unless they are kept for a surge, run %d.", sufficient)
		if sufficient < s.MinTasks {
			f.SuggestedSettings = s.setKey(sufficient, "min_tasks")
		}
		if s.isGiven("tasks") || !s.CanScaleOut() {
			f.SuggestedSettings = append(f.SuggestedSettings, s.setKey(sufficient, "tasks")...)
		}
		// A minimum that a schedule set before the run overrides min_tasks.
		for _, p := range s.Policies {
			if action := p.Scheduled; startingMin > sufficient && action != nil && action.MinTasks != nil && *action.MinTasks == startingMin {
				f.SuggestedSettings = append(f.SuggestedSettings, setPolicyKey(p.Name, "min_tasks", sufficient)...)
			}
		}
	}
	f.Message = fmt.Sprintf("On average %s tasks ran at %s of what they can serve, and %d would serve the busiest minute at 50%% utilization. %s",
		format.Rounded(s.Result.Tasks.Mean), formatPercent(100*demandHours/totalHours), sufficient, s.describeSpareCost(spareHours))
	return []Finding{f}
}

// findIdleMinutesAtMax returns the first rule that kept an idle service near max_tasks, and the minutes in which it did.
func (s service) findIdleMinutesAtMax() (rule, []*minute) {
	const (
		minCount      = 10 // minutes: two default cooldowns, so that an overshoot is not reported
		minCountAtEnd = 5  // minutes: one cooldown, if the run ended in that state
	)
	for _, r := range s.Rules {
		minutes := s.FilterMinutes(func(m *minute) bool {
			isNearMax := m.Count.Desired > m.Count.Min && float64(m.Count.Desired) >= nearMaxFraction*float64(m.Count.Max)
			isIdle := m.Utilization < bottleneck.LowUtilization && m.BusyThreads < 100*conservativeUtilization && !m.IsDegraded && m.Cause == bottleneck.CauseNone
			if !isNearMax || !isIdle {
				return false
			}
			if r.IsScaleOut {
				return r.Comparison.IsUpward() && r.AppliesAt(r.EstimateValue(m.Index))
			}
			return r.Policy.TargetTracking != nil && r.Metric.Name == metrics.Memory && !r.Source.Memory.Assumed && !r.AppliesAt(r.EstimateValue(m.Index))
		})
		if n := len(minutes); n >= minCount || n >= minCountAtEnd && minutes[n-1].GetEnd() >= s.Run.Duration {
			return r, minutes
		}
	}
	return rule{}, nil
}

func (s service) newIdleAtMaxFinding(r rule, minutes []*minute) Finding {
	var spareHours, maxUtilization float64
	for _, m := range minutes {
		spareHours += computeHours(m) * max(0, m.Tasks-float64(max(m.Count.Min, roundUp(m.Demand/conservativeUtilization))))
		maxUtilization = max(maxUtilization, m.Utilization)
	}
	remedy := s.replaceWithTracking(s.selectTarget(), r.Policy.Name)
	if r.Metric.Name == metrics.Memory {
		remedy = s.dropMemoryPolicies()
	}
	first := minutes[0]
	return Finding{Severity: Warning, Remedy: remedy, Title: fmt.Sprintf("Policy %s keeps an idle service at its maximum", r.Policy.Name),
		Message: fmt.Sprintf("For %s from %s, %s at %s kept the service at or near its maximum of %d tasks, which had at most %s of the load that they can serve. %s",
			formatMinutes(len(minutes)), s.formatTime(first.At), r.Metric.FormatLabel(), r.FormatValue(r.EstimateValue(first.Index)), first.Count.Max,
			formatPercent(100*maxUtilization), s.describeSpareCost(spareHours))}
}

func (s service) describeSpareCost(taskHours float64) string {
	return fmt.Sprintf("The spare %s task-hours cost $%.2f, or $%s a month at that rate.",
		format.Rounded(taskHours), taskHours*s.computeTaskHourPrice(), s.formatMonthlyCost(taskHours/s.Run.Duration.Hours()))
}

// computeTaskHourPrice returns the run's mean price of a task-hour in US dollars.
func (s service) computeTaskHourPrice() float64 { return s.Result.Cost / max(s.Result.TaskHours, 1e-9) }

// formatMonthlyCost formats the cost of running taskCount tasks for a month, in whole US dollars.
func (s service) formatMonthlyCost(taskCount float64) string {
	return format.Rounded(math.Round(taskCount * s.computeTaskHourPrice() * evaluate.HoursPerMonth))
}
