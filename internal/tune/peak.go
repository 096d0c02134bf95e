package tune

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/ecssim/ecssim/internal/evaluate"
	"github.com/ecssim/ecssim/policy"
	"github.com/ecssim/ecssim/sim"
)

const (
	// peakLeadTime precedes the peak load: two scale-outs, each with its alarm, metric lag and task start.
	// It is also the 15 datapoints without which target tracking cannot scale in.
	peakLeadTime = 15 * time.Minute
	// peakFollowTime lets another seed's peak come 10 minutes later, and still be observed for two default SLO windows.
	peakFollowTime = 20 * time.Minute
	// minSlicedDuration is the shortest run of which a peak-only trial simulates a part.
	minSlicedDuration = 2 * time.Hour
)

// peakInterval is a part of a run that holds the peak load of one or more services.
type peakInterval struct {
	From, To time.Duration
	Counts   [][]sim.TaskCount // by service: the count at From, then the scale-ins to replay
}

// peakIntervals hold every service's peak load, in time order. None means the whole run.
type peakIntervals []peakInterval

// findPeakIntervals returns the intervals for a run with the task counts given. It returns none
// if they would be over half of the run, or if a service depends on its history.
func findPeakIntervals(config *sim.Config, counts [][]sim.TaskCount) (merged peakIntervals) {
	var intervals peakIntervals
	for i, service := range config.Services {
		if config.Duration < minSlicedDuration || service.DependsOnHistory() {
			return nil
		}
		peakTime := evaluate.FindPeakLoadTime(config, i, counts[i])
		intervals = append(intervals, peakInterval{From: max(0, peakTime-peakLeadTime), To: peakTime + max(peakFollowTime, service.SLO.Window)})
	}
	slices.SortFunc(intervals, func(a, b peakInterval) int { return cmp.Compare(a.From, b.From) })
	for _, interval := range intervals {
		if n := len(merged); n > 0 && interval.From <= merged[n-1].To {
			merged[n-1].To = max(merged[n-1].To, interval.To)
		} else {
			merged = append(merged, interval)
		}
	}
	for i, interval := range merged {
		for service := range config.Services {
			merged[i].Counts = append(merged[i].Counts, listReplayedCounts(&config.Services[service], counts[service], interval.From))
		}
	}
	if merged.sumDurations() > config.Duration/2 {
		return nil
	}
	return merged
}

// listReplayedCounts returns the count at from, and the scale-ins that follow it within peakLeadTime. The peak
// load often comes after a scale-in, for which target tracking's alarm would have no history in the interval.
func listReplayedCounts(service *sim.Service, counts []sim.TaskCount, from time.Duration) []sim.TaskCount {
	replayed := []sim.TaskCount{sim.GetCountAt(counts, from)}
	if from == 0 || !slices.ContainsFunc(service.Policies, func(p policy.Policy) bool { return p.TargetTracking != nil }) {
		return replayed
	}
	for _, count := range counts {
		if change := count.Desired - replayed[len(replayed)-1].Desired; count.At > from && change != 0 {
			if change > 0 || count.At > from+peakLeadTime {
				break
			}
			replayed = append(replayed, count)
		}
	}
	return replayed
}

func (p peakIntervals) sumDurations() (total time.Duration) {
	for _, interval := range p {
		total += interval.To - interval.From
	}
	return total
}

// countTaskLossSeeds returns the seeds of task_loss in a run of the given duration: seedCount, and
// as many more as fit in the time of one run. Each simulates the intervals with and without the stress.
func (p peakIntervals) countTaskLossSeeds(duration time.Duration) int {
	if len(p) == 0 {
		return seedCount
	}
	return min(maxSeedCount, seedCount+int(duration/(2*p.sumDurations())))
}

// isPartial reports whether trial simulates less than the whole run.
func (p peakIntervals) isPartial(trial Trial) bool { return len(p) > 0 && trial.isPeakOnly() }

// isExpensive reports whether trial simulates the whole run, while others do not.
func (p peakIntervals) isExpensive(trial Trial) bool { return len(p) > 0 && !trial.isPeakOnly() }

// isValid reports whether intervals from a shard's file can be applied to config.
func (p peakIntervals) isValid(config *sim.Config) bool {
	return !slices.ContainsFunc(p, func(interval peakInterval) bool {
		return interval.From < 0 || interval.From >= min(interval.To, config.Duration) || len(interval.Counts) != len(config.Services) ||
			slices.ContainsFunc(interval.Counts, func(counts []sim.TaskCount) bool { return len(counts) == 0 })
	})
}

// trialPart is one simulation of a trial, without its stress.
type trialPart struct {
	unstressedKey
	config sim.Config
}

// unstressedKey identifies a run without stress, which the trials of one seed share.
type unstressedKey struct {
	seedIndex int
	isPartial bool
	offset    time.Duration // the start of the interval
}

// listTrialParts applies trial to config, whose peaks on the scenario's seed are given. Seed 1 repeats those
// peaks. Each later seed has its own, since a day has many times at which a policy may fall behind.
func (p *Plan) listTrialParts(ctx context.Context, config sim.Config, peaks peakIntervals, trial Trial) (parts []trialPart) {
	config.Seed = evaluate.ComputeSeed(config.Seed, trial.SeedIndex)
	if !peaks.isPartial(trial) {
		return []trialPart{{unstressedKey{seedIndex: trial.SeedIndex}, config}}
	}
	if trial.SeedIndex > 1 {
		// The screen estimated this Config, so only ctx can fail, and that ends the trial too.
		if run, err := p.estimator.EstimateRun(ctx, config); err == nil {
			if own := findPeakIntervals(&config, run.TaskCounts); own != nil {
				peaks = own
			}
		}
	}
	for _, peak := range peaks {
		sliced := config.Slice(peak.From, peak.To, peak.Counts)
		for i, counts := range peak.Counts {
			for _, count := range counts[1:] {
				sliced.Events = append(sliced.Events, sim.Event{Type: sim.SetDesiredCount, Service: config.Services[i].Name, At: count.At - peak.From, Tasks: count.Desired})
			}
		}
		parts = append(parts, trialPart{unstressedKey{trial.SeedIndex, true, peak.From}, sliced})
	}
	return parts
}
