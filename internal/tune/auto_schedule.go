package tune

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/ecssim/ecssim/policy"
)

const (
	// scheduleLeadTime precedes a peak, in addition to a task's start and boot time. It covers
	// the delay of a scheduled action, and a peak that comes a little early.
	scheduleLeadTime = 3 * time.Minute
	// maxScheduleDuration is the longest daily peak. Beyond it, a higher minimum costs about the same.
	maxScheduleDuration = 20 * time.Hour
)

// listSchedules returns no schedule, then daily minimums for the service's peak. It proposes
// those only if the traffic has clock times, and the run shows both ends of the peak.
func (r *serviceRanges) listSchedules(s *shape, minTasks, maxTasks int) []policySet {
	sets, config := []policySet{{}}, r.Baseline.Config
	config.Events = nil // a spike cannot be scheduled
	rates := listMinuteRates(&config, r.index)
	from, to, hasPeak := findDailyPeak(rates)
	from -= (scheduleLeadTime + s.StartTime + s.BootTime).Truncate(time.Minute)
	hasSchedule := slices.ContainsFunc(s.Policies, func(p policy.Policy) bool { return p.Scheduled != nil })
	if !r.Baseline.HasStart || !hasPeak || hasSchedule || from <= 0 || to >= config.Duration || to-from > maxScheduleDuration {
		return sets
	}
	zone, start := getZoneName(config.Start)
	defineAction := func(role string, at time.Duration, tasks int) policySet {
		clock := start.Add(at)
		schedule := fmt.Sprintf("cron(%d %d * * ? *)", clock.Minute(), clock.Hour())
		return r.definePolicy(s, role, policy.Policy{Scheduled: &policy.Scheduled{Schedule: schedule, Timezone: zone, MinTasks: &tasks}})
	}
	previous := minTasks
	for _, peakUtilization := range []float64{1.5, 0.85, 0.65} {
		if tasks := min(r.computeTaskCount(s, slices.Max(rates)*(1+r.Headroom), peakUtilization), maxTasks); tasks > previous {
			raise, lower := defineAction("before-peak", from, tasks), defineAction("after-peak", to, minTasks)
			sets = append(sets, policySet{slices.Concat(raise.names, lower.names), slices.Concat(raise.settings, lower.settings)})
			previous = tasks
		}
	}
	return sets
}

// findDailyPeak returns the interval around the highest rate in which the rate has risen by over
// a quarter of its range. There is a peak if the highest rate is over 1.5 times the lowest.
func findDailyPeak(rates []float64) (from, to time.Duration, hasPeak bool) {
	low, high := slices.Min(rates), slices.Max(rates)
	first := slices.Index(rates, high)
	last, threshold := first, low+(high-low)/4
	for first > 0 && rates[first-1] > threshold {
		first--
	}
	for last < len(rates) && rates[last] > threshold {
		last++
	}
	return time.Duration(first) * time.Minute, time.Duration(last) * time.Minute, high > 1.5*low
}

// getZoneName returns an IANA zone with the offset of start, so that a schedule shows
// the same clock times as the reports, and start in that zone.
func getZoneName(start time.Time) (string, time.Time) {
	if name := start.Location().String(); strings.Contains(name, "/") {
		return name, start
	}
	if _, offset := start.Zone(); offset != 0 && offset%3600 == 0 {
		return fmt.Sprintf("Etc/GMT%+d", -offset/3600), start // IANA reverses the sign
	}
	return "UTC", start.UTC()
}
