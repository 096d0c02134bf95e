package evaluate

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/ecssim/ecssim/sim"
)

// Stress names a stress trial. The values appear in --stress and in JSON.
type Stress string

// The stress trials.
const (
	TaskLoss Stress = "task_loss" // a third of the tasks are killed, as when one of three zones fails
	Deploy   Stress = "deploy"    // a rolling deploy
	Headroom Stress = "headroom"  // more traffic throughout the run
	Spike    Stress = "spike"     // SpikeFactor times the traffic for SpikeDuration
)

// The sizes of the stress trials.
const (
	DefaultHeadroom = 0.1 // fraction of the traffic
	SpikeFactor     = 1.5
	SpikeDuration   = 10 * time.Minute

	// RecoveryTime is how long a trial runs after its event at least: twice the 15
	// datapoints of target tracking's scale-in alarm, the slowest default reaction.
	RecoveryTime = 30 * time.Minute

	// minObservationTime is the least time between an event and the end of the run:
	// two default SLO windows, enough for a scale-out or a replacement to take effect.
	minObservationTime = 10 * time.Minute
)

// ListStresses returns every stress trial, in the order of reports.
func ListStresses() []Stress { return []Stress{TaskLoss, Deploy, Headroom, Spike} }

// ParseStresses parses the value of --stress: "none", "all", or names separated by commas.
func ParseStresses(text string) ([]Stress, error) {
	names := strings.Fields(strings.NewReplacer(",", " ", "-", "_").Replace(strings.ToLower(text)))
	switch strings.Join(names, ",") {
	case "none":
		return nil, nil
	case "all":
		return ListStresses(), nil
	}
	if len(names) == 0 || slices.ContainsFunc(names, func(name string) bool { return !slices.Contains(ListStresses(), Stress(name)) }) {
		return nil, fmt.Errorf("--stress must be none, all, or a list of task_loss, deploy, headroom and spike, got %q", text)
	}
	return slices.DeleteFunc(ListStresses(), func(stress Stress) bool { return !slices.Contains(names, string(stress)) }), nil
}

// FindPeakLoadTime returns the start of the minute in which a service has the most
// expected traffic per running task, and the first such minute if several are equal.
// It excludes the last minObservationTime of the run, or the second half of a short run.
func FindPeakLoadTime(config *sim.Config, service int, counts []sim.TaskCount) (peakTime time.Duration) {
	peakLoad := 0.0
	for at := time.Duration(0); at <= max(config.Duration-minObservationTime, config.Duration/2); at += time.Minute {
		if running := sim.GetCountAt(counts, at).Running; running > 0 {
			if load := config.ComputeRate(service, at+time.Minute/2) / float64(running); load > peakLoad {
				peakTime, peakLoad = at, load
			}
		}
	}
	return peakTime
}

// ApplyStress returns config with a stress trial applied. Counts are each service's
// task counts without the stress; each service's event is at its [FindPeakLoadTime].
// Headroom is the fraction of traffic that the Headroom trial adds.
func ApplyStress(config sim.Config, stress Stress, headroom float64, counts [][]sim.TaskCount) sim.Config {
	if stress == Headroom {
		return config.ScaleTraffic(1 + headroom)
	}
	event := map[Stress]sim.Event{
		TaskLoss: {Type: sim.KillTasks, Share: 1.0 / 3, ExemptFromSLO: true},
		Deploy:   {Type: sim.Deploy},
		Spike:    {Type: sim.TrafficSpike, Factor: SpikeFactor, Duration: SpikeDuration},
	}[stress]
	events := slices.Clone(config.Events)
	for i := range config.Services {
		event.Service, event.At = config.Services[i].Name, FindPeakLoadTime(&config, i, counts[i])
		events = append(events, event)
	}
	config.Events = events
	return config
}

// StressResult is the outcome of one stress trial.
type StressResult struct {
	Stress Stress
	Events []sim.Event // one for each service; none for Headroom
	Verdict

	Config sim.Config // with the stress applied
	Result sim.Result // ends early if the services recovered from the events
}

// RunStress simulates a stress trial of config, whose complete run is unstressed.
// Headroom does not read it. Up to the first event the two runs are identical.
// If unstressed passed, the trial
// ends once RecoveryTime has elapsed and every service has recovered.
func RunStress(ctx context.Context, config sim.Config, unstressed *sim.Result, stress Stress, headroom float64) (StressResult, error) {
	trial := StressResult{Stress: stress, Config: ApplyStress(config, stress, headroom, unstressed.ListTaskCounts())}
	trial.Events = trial.Config.Events[len(config.Events):]
	stopTime := time.Duration(math.MaxInt64)
	if len(trial.Events) > 0 && CheckRun(&config, unstressed).Passed() {
		stopTime = 0
		for _, event := range trial.Events {
			stopTime = max(stopTime, event.At+event.Duration+RecoveryTime)
		}
	}
	observed := trial.Config
	observed.Observe = func(partial *sim.Result) bool {
		return (config.Observe == nil || config.Observe(partial)) && !(partial.Duration >= stopTime && hasRecovered(&config, partial, unstressed))
	}
	var err error
	if trial.Result, err = sim.Run(ctx, observed); err != nil {
		return StressResult{}, fmt.Errorf("stress trial %s: %w", stress, err)
	}
	trial.Verdict = CheckRun(&trial.Config, &trial.Result)
	return trial, nil
}

// hasRecovered reports whether, in the last minute of partial, every service is within its
// SLO, has no deploy in progress, and has at most one task's threads more backlog than in unstressed.
func hasRecovered(config *sim.Config, partial, unstressed *sim.Result) bool {
	minute := len(partial.Minutes) - 1
	for i := range config.Services {
		service, last := &config.Services[i], &partial.Services[i].Minutes[minute]
		_, isDeploying := findActiveDeploy(partial, service.Name)
		if isDeploying || last.OutsideSLO || last.Backlog > unstressed.Services[i].Minutes[minute].Backlog+float64(service.Workers*service.Threads) {
			return false
		}
	}
	return true
}
