package capacity

import (
	"context"
	"time"

	"github.com/ecssim/ecssim/internal/parallel"
	"github.com/ecssim/ecssim/sim"
)

// curveUtilizations are the points of a task's latency curve, as fractions of its saturation rate.
var curveUtilizations = []float64{0.1, 0.3, 0.5, 0.7, 0.8, 0.9, 0.95, 1.04}

const (
	// curveRequestCount is the size of a run at saturation. Its Poisson noise is 0.6%,
	// so 1% of overload shows as a queue, and 300 requests lie above the p99.
	curveRequestCount = 30_000

	minCurveMinutes, maxCurveMinutes = 2, 120

	// maxTaskRate bounds the curve of a service with negligible work, in requests a second.
	maxTaskRate = 20_000
)

// findTaskThreshold applies constant rates to one task of the service at index,
// with no scaling, health checks, events or other services.
func findTaskThreshold(ctx context.Context, config sim.Config, index int) (Threshold, error) {
	service := config.Services[index]
	service.MinTasks, service.MaxTasks, service.Tasks, service.Policies = 1, 1, 1, nil
	service.LoadBalancer.HealthChecks = false // replacing an overloaded task would add a second one
	config.Services, config.Events, config.Cluster = []sim.Service{service}, nil, nil
	saturation := min(estimateSaturation(&config, []float64{1}, getMinTaskCount), maxTaskRate)
	config.Duration = time.Duration(min(max(curveRequestCount/saturation/60, minCurveMinutes), maxCurveMinutes)) * time.Minute
	// The whole run is one window, because one task's share of a shorter window is too small a sample.
	service.SLO = new(*service.SLO)
	service.SLO.Window = config.Duration

	simulateLevel := func(ctx context.Context, l level) (Trial, error) {
		config, service := config, service
		service.Traffic = sim.Traffic{Points: []sim.Point{{Rate: l.getLoad()}}, Scale: 1}
		config.Services = []sim.Service{service}
		result, err := sim.Run(ctx, config)
		if err != nil {
			return Trial{}, err
		}
		return newTrial(l.getLoad(), &config, &result), nil
	}
	curve, err := parallel.Map(ctx, len(curveUtilizations), func(ctx context.Context, i int) (Trial, error) {
		return simulateLevel(ctx, findLevel(curveUtilizations[i]*saturation))
	})
	if err != nil {
		return Threshold{}, err
	}
	trials, limits := trialSet{}, bracket{findLevel(minLoadFraction*saturation) - 1, findLevel(min(2*saturation, maxTaskRate)) + 1}
	for _, trial := range curve {
		// A failure below a rate that passed is ignored, because one slow request can fail a sparse window.
		if trials[findLevel(trial.Load)] = trial; trial.Verdict.Passed() {
			limits.passing = findLevel(trial.Load)
		}
	}
	limits = trials.narrowBracket(limits)
	boundary, err := limits.findBoundary((limits.passing+limits.failing)/2, (limits.failing-limits.passing)/4+1, func(l level) (passed bool, err error) {
		trials[l], err = simulateLevel(ctx, l)
		return trials[l].Verdict.Passed(), err
	})
	return trials.buildThreshold(boundary), err
}
