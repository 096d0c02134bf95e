package evaluate

import (
	"time"

	"github.com/ecssim/ecssim/sim"
)

// schedulerDelay bounds the waits in a deploy that no scenario key sets: 40 s
// until ECS relies on a new task, and 13 s until it deregisters an old one.
const schedulerDelay = time.Minute

// checkDeploy detects a deploy that is unfinished and is making no progress. It
// returns the zero Failure if there is none.
func checkDeploy(config *sim.Config, result *sim.Result, index int) Failure {
	service, counts := &config.Services[index], result.Services[index].Counts
	start, isDeploying := findActiveDeploy(result, service.Name)
	if !isDeploying {
		return Failure{}
	}

	// Progress is a task that enters or leaves service. Tasks that start and stop
	// without serving, as when they fail their health checks, are not progress.
	lastProgress, lastChange := start, max(start, counts[len(counts)-1].At)
	for i, count := range counts[1:] {
		if count.Serving != counts[i].Serving {
			lastProgress = max(lastProgress, count.At)
		}
	}
	finalCount := counts[len(counts)-1]
	isIdle := finalCount.Live == finalCount.Serving && finalCount.Unplaced == 0 &&
		result.Duration-lastChange > service.StartTime+service.RunningLag+schedulerDelay
	if isIdle || result.Duration-lastProgress > computeBatchDuration(config, service) {
		return Failure{Reason: DeployStalled, DeployStart: start}
	}
	return Failure{}
}

// findActiveDeploy returns the start of a service's last deploy, and whether it is in progress at the end of result.
func findActiveDeploy(result *sim.Result, service string) (start time.Duration, isDeploying bool) {
	for _, incident := range result.Incidents {
		if incident.Service == service && (incident.Type == sim.DeployStarted || incident.Type == sim.DeployEnded) {
			start, isDeploying = incident.At, incident.Type == sim.DeployStarted
		}
	}
	return start, isDeploying
}

// computeBatchDuration returns an upper bound on the time to drain one batch of
// old tasks and put their replacements in service.
func computeBatchDuration(config *sim.Config, service *sim.Service) time.Duration {
	duration := service.StartTime + service.BootTime + service.RunningLag + schedulerDelay + service.StopTimeout
	if service.Kind == sim.Web {
		duration += service.LoadBalancer.RegistrationDelay + service.LoadBalancer.DeregistrationDelay
	}
	if service.ScaleInProtection { // an old task first finishes its jobs
		duration += time.Duration(newWorkDistribution(config, service).computeQuantile(0.999) * float64(time.Second))
	}
	if cluster := config.Cluster; cluster != nil {
		const scaleOutAlarmDelay = 3 * time.Minute // a capacity provider reacts to one-minute datapoints
		duration += scaleOutAlarmDelay + cluster.Warmup + cluster.LaunchTime
	}
	return duration
}
