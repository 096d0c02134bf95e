package capacity

import (
	"context"
	"math"
	"slices"
	"time"

	"github.com/ecssim/ecssim/internal/evaluate"
	"github.com/ecssim/ecssim/sim"
)

const (
	// clearMissUsage is the SLO usage from which an interval predicts that the complete
	// run fails. The two have the same requests but not the same routing, which moves a percentile by up to 10%.
	clearMissUsage = 1.1

	// The seeds of one interval get a share of a complete run's requests, and at least minSampleBudget, which takes about 50 ms.
	sampleBudgetShare, minSampleBudget = 0.12, 250_000

	// maxIntervalShare is the largest fraction of a run's requests at which the 3 or
	// so probes of an interval cost less than the 1 complete run that they save.
	maxIntervalShare = 1.0 / 3

	// scalingLeadTime precedes an interval that runs the policies. It exceeds the 15 datapoints
	// of target tracking's scale-in alarm, so that every default alarm has its history.
	scalingLeadTime = 16 * time.Minute

	// maxSettlingTime bounds the search for a start at which no task is starting or draining.
	maxSettlingTime = 5 * time.Minute
)

// interval is a part of a run that may fail. Simulating it alone predicts the complete run.
type interval struct {
	level        level // of the traffic
	countLevel   level // of the estimate that gives the task counts
	runsPolicies bool  // the estimate gives only the starting counts
	from, to     time.Duration
	window       time.Duration // of the SLO at risk
	relativeWait float64       // the longest estimated wait, over that at which the service fails
}

// buildSlice returns the Config of an interval, with half an SLO window on either side. Unless it runs
// the policies, the estimated desired counts replace them, so that no alarm needs the minutes before it.
func (s *search) buildSlice(ctx context.Context, i interval) (sim.Config, error) {
	counts, err := s.forecast.estimateCounts(ctx, i.countLevel)
	if err != nil {
		return sim.Config{}, err
	}
	to := min(s.config.Duration, (i.to + i.window/2 + time.Minute).Round(time.Minute))
	from := max(0, min(i.from-i.window/2, to-i.window)).Truncate(time.Minute)
	if i.runsPolicies {
		from = max(0, from-scalingLeadTime)
	}
	isUnsettled := func(counts []sim.TaskCount) bool {
		count := sim.GetCountAt(counts, from)
		return count.Serving < count.Desired
	}
	for earliest := max(0, from-maxSettlingTime); from > earliest && slices.ContainsFunc(counts, isUnsettled); {
		from -= time.Minute
	}
	if slices.ContainsFunc(s.config.Services, i.dependsOnHistory) {
		from = 0
	}

	config := s.config.ScaleTraffic(i.level.getLoad()).Slice(from, to, counts)
	if i.runsPolicies {
		return config, nil
	}
	config.Events = slices.DeleteFunc(slices.Clone(config.Events), func(event sim.Event) bool { return event.Type == sim.SetDesiredCount })
	for index := range config.Services {
		service := &config.Services[index]
		service.Policies, service.Tasks = nil, sim.GetCountAt(counts[index], from).Desired
		service.MinTasks, service.MaxTasks = service.Tasks, service.Tasks
		for j, count := range counts[index][1:] {
			if count.At > from && count.At < to && count.Desired != counts[index][j].Desired {
				config.Events = append(config.Events, sim.Event{Type: sim.SetDesiredCount, At: count.At - from, Service: service.Name, Tasks: count.Desired})
			}
		}
	}
	return config, nil
}

// dependsOnHistory reports whether a service has state that [sim.Config.Slice] does not carry over.
func (i interval) dependsOnHistory(service sim.Service) bool {
	if !i.runsPolicies {
		service.Policies = nil
	}
	return service.DependsOnHistory()
}

// measureUsages simulates an interval on one seed after another, starting with the search's own, until isDecided
// accepts an SLO usage, or maxCount or the budget is reached.
// It returns the usages so far, and simulates each seed once.
func (s *search) measureUsages(ctx context.Context, i interval, maxCount int, isDecided func(usage float64) bool) ([]float64, error) {
	config, err := s.buildSlice(ctx, i)
	if err != nil {
		return nil, err
	}
	runSize, sliceSize := s.givenSize*i.level.getLoad(), estimateRequestCount(config)
	sampleCount := min(maxCount, max(1, int(max(sampleBudgetShare*runSize, minSampleBudget)/max(1, sliceSize))))
	usages := s.usages[i]
	if len(usages) == 0 && sliceSize > maxIntervalShare*runSize && !hasPolicies(&s.config) {
		passed, err := s.runTrial(ctx, i.level)
		if err != nil {
			return nil, err
		}
		if usages = []float64{math.Inf(1)}; passed {
			usages[0] = s.trials[i.level].SLOUsage
		}
	}
	config.Observe = func(partial *sim.Result) bool { return evaluate.ComputeSLOUsage(&config, partial) < clearMissUsage }
	for len(usages) < sampleCount && !slices.ContainsFunc(usages, isDecided) {
		config.Seed = s.config.Seed + uint64(len(usages))
		result, err := sim.Run(ctx, config)
		if err != nil {
			return nil, err
		}
		s.countRun(evaluate.CountSimulatedRequests(&result))
		usages = append(usages, evaluate.ComputeSLOUsage(&config, &result))
	}
	s.usages[i] = usages
	return usages, nil
}
