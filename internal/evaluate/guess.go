package evaluate

import (
	"slices"
	"time"

	"github.com/ecssim/ecssim/policy"
	"github.com/ecssim/ecssim/sim"
)

// guess is an assumed value that came into play in a run, with its other plausible
// values. Where the direction of its effect is unknown, both are the same.
type guess struct {
	path                    []string
	pessimistic, optimistic any // tried on a variant that passed, and on one that failed; nil is none
}

func getServicePath(service *sim.Service, names ...string) []string {
	return append([]string{"service", service.Name}, names...)
}

// listVersionGuesses returns the versions whose behaviour a service depends on.
// Puma 7 changed how requests queue, and Rails 7.2 how they check out and hold a connection.
func listVersionGuesses(service *sim.Service) (guesses []guess) {
	if service.Kind == sim.Web {
		guesses = append(guesses, guess{getServicePath(service, "puma_version"), "6", "6"})
	}
	if service.HasStep(sim.DB, "") {
		guesses = append(guesses, guess{getServicePath(service, "rails_version"), "7.1", "7.2"})
	}
	return guesses
}

// listStartupGuesses doubles and halves the default start and boot times, if a task started.
func listStartupGuesses(service *sim.Service, result *sim.ServiceResult) []guess {
	for i, count := range result.Counts[1:] {
		if count.Live > result.Counts[i].Live {
			return []guess{
				{getServicePath(service, "boot_time"), 2 * service.BootTime, service.BootTime / 2},
				{getServicePath(service, "start_time"), 2 * service.StartTime, service.StartTime / 2},
			}
		}
	}
	return nil
}

// listScalingGuesses returns the rules that AWS does not document and that affected
// a decision, with the alternatives of docs/scaling.md, the most influential first.
func listScalingGuesses(service *sim.Service, result *sim.ServiceResult) (guesses []guess) {
	var lags []guess
	var alarmPolicyCount, scaleOutCount, largestScaleInBase int
	var hasTrackingScaleOut, hasMultiPointStep, hasSchedule bool
	for _, scalingPolicy := range service.Policies {
		decisions := slices.DeleteFunc(slices.Clone(result.Activities), func(decision policy.Decision) bool { return decision.Policy != scalingPolicy.Name })
		isTracking := scalingPolicy.TargetTracking != nil
		if isTracking || scalingPolicy.Step != nil {
			alarmPolicyCount++
		}
		for _, decision := range decisions {
			hasSchedule = hasSchedule || scalingPolicy.Scheduled != nil
			hasMultiPointStep = hasMultiPointStep || scalingPolicy.Step != nil && scalingPolicy.Step.EvaluationPeriods > 1
			if decision.Lag > 0 && decision.To > decision.From {
				scaleOutCount, hasTrackingScaleOut = scaleOutCount+1, hasTrackingScaleOut || isTracking
			} else if isTracking {
				largestScaleInBase = max(largestScaleInBase, decision.From)
			}
		}
		if metric, hasMetric := scalingPolicy.GetMetric(); hasMetric && len(decisions) > 0 {
			lag := guess{[]string{"policy", scalingPolicy.Name, "lag"}, metric.Lag + time.Minute, nil}
			if metric.Lag-time.Minute >= metric.Resolution {
				lag.optimistic = metric.Lag - time.Minute
			}
			lags = append(lags, lag)
		}
	}
	addGuess := func(isRelevant bool, key string, pessimistic, optimistic any) {
		if isRelevant {
			guesses = append(guesses, guess{getServicePath(service, "scaling", key), pessimistic, optimistic})
		}
	}
	isVetoed := slices.ContainsFunc(result.Holds, func(hold policy.Hold) bool { return hold.Cause == policy.Vetoed })
	isUnplaced := slices.ContainsFunc(result.Counts, func(count sim.TaskCount) bool { return count.Unplaced > 0 })
	addGuess(scaleOutCount > 1, "top_up_keeps_cooldown", false, false)
	addGuess(largestScaleInBase > 2, "scale_in_fraction", 1, nil)
	addGuess(float64(largestScaleInBase)*policy.DefaultScaleInFraction >= 2, "scale_in_fraction", nil, 0)
	addGuess(hasTrackingScaleOut, "scale_out_value", policy.Newest, policy.Newest)
	guesses = append(guesses, lags...)
	addGuess(hasMultiPointStep, "step_on_newest", true, true)
	addGuess(hasSchedule, "schedule_delay", time.Minute, time.Second)
	addGuess(len(result.Activities) > 1, "fulfilment_poll", 2*policy.DefaultFulfilmentPoll, time.Second)
	addGuess(len(result.Activities) > 0 && alarmPolicyCount > 1, "shared_cooldowns", true, true)
	addGuess(isVetoed, "veto_by_alarm_only", true, true)
	addGuess(len(result.Activities) > 0 && isUnplaced, "activity_timeout", time.Minute, time.Minute)
	addGuess(alarmPolicyCount > 0 && result.Tasks.Min == 0, "missing_data_lookback", 1, 1)
	return guesses
}
