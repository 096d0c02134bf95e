package findings

import (
	"fmt"
	"slices"

	"github.com/ecssim/ecssim/internal/awslimits"
	"github.com/ecssim/ecssim/internal/format"
	"github.com/ecssim/ecssim/policy"
	"github.com/ecssim/ecssim/sim"
)

// CodeJobsInterrupted is the code of the finding about jobs that outlast the stop timeout.
const CodeJobsInterrupted Code = "jobs-interrupted"

func init() {
	registerChecks(check{code: CodeJobsInterrupted, isStatic: true, detect: detectInterruptedJobs, causes: []Code{CodePoliciesConflict}})
}

func detectInterruptedJobs(s service) []Finding {
	if s.Kind != sim.Worker || s.ScaleInProtection {
		return nil
	}
	endpoint, duration := s.findSlowestEndpoint()
	f := Finding{Severity: Warning}
	jobCount, measuredCauses := s.summarizeInterruptions(&f)
	possibleCauses := s.listStopCauses()
	switch {
	case jobCount > 0:
		f.Title = fmt.Sprintf("Running jobs were interrupted %s by %s", format.Plural(jobCount, "time"), format.List(measuredCauses))
	case duration > s.StopTimeout && len(possibleCauses) > 0:
		f.Title = "Running jobs can be interrupted by " + format.List(possibleCauses)
		if s.Run != nil {
			f.Severity, f.Title = Note, f.Title+", though none was in this run"
		}
	default:
		return nil
	}
	f.Message = fmt.Sprintf("ECS may stop a busy task, which then has %s to finish, and a %s job takes %s on average. An interrupted job starts again from the beginning.",
		format.Duration(s.StopTimeout), endpoint, format.Duration(duration))

	const minMeans = 5 // an exponentially distributed job outlasts 5 means with probability 0.7%
	if s.StopTimeout < awslimits.MaxFargateStopTimeout && minMeans*duration <= awslimits.MaxFargateStopTimeout {
		f.offer(newRemedy(s.setKey(awslimits.MaxFargateStopTimeout, "stop_timeout"), "Raise the container's stopTimeout to 120 s, and the job runner's own timeout with it."))
	}
	f.offer(newRemedy(s.setKey(true, "scale_in_protection"), "Have each task set ECS task scale-in protection while it has a job."))
	return []Finding{f}
}

// summarizeInterruptions returns the number of jobs that scale-ins and deploys interrupted, and those
// causes. It sets f's impact and evidence.
func (s service) summarizeInterruptions(f *Finding) (jobCount int64, causes []string) {
	if s.Run == nil {
		return 0, nil
	}
	for _, interruption := range s.Result.Interruptions {
		if interruption.Cause == sim.StoppedBySpot { // neither remedy applies to it
			continue
		}
		jobCount += interruption.JobCount
		if s.findRule(interruption.Policy, false).Policy != nil {
			f.knownCause = CodePoliciesConflict // if there is one, its scale-ins remove tasks that have work
		}
		if cause := FormatStopCause(interruption); !slices.Contains(causes, cause) {
			causes = append(causes, cause)
		}
		// Until the queue holds other jobs too, its age is that of the interrupted ones.
		for _, m := range s.ListMinutes(interruption.At, s.Run.Duration) {
			if m.Backlog == 0 || m.Backlog > float64(2*interruption.JobCount) {
				break
			}
			if m.IsDegraded && (len(f.causedMinutes) == 0 || m.Index > f.causedMinutes[len(f.causedMinutes)-1].Index) {
				f.causedMinutes = append(f.causedMinutes, m)
			}
		}
	}
	f.explainedMinutes, f.impactScore = f.causedMinutes, float64(jobCount) // an interrupted job counts as a failed request
	return jobCount, causes
}

// FormatStopCause returns the cause of an interruption as a noun phrase.
func FormatStopCause(interruption sim.Interruption) string {
	switch {
	case interruption.Cause == sim.StoppedByDeploy:
		return "a deploy"
	case interruption.Cause == sim.StoppedBySpot:
		return "a Spot interruption"
	case interruption.Policy == "" || interruption.Policy == string(sim.SetDesiredCount):
		return "a lower desired count"
	}
	return "a scale-in of policy " + interruption.Policy
}

// listStopCauses returns what can stop a healthy task in the scenario.
func (s service) listStopCauses() (causes []string) {
	highestMax := computeHighestMaxTasks(s.Service.Service)
	for _, p := range s.Policies {
		if s.canScaleIn(p, highestMax) {
			causes = append(causes, FormatStopCause(sim.Interruption{Policy: p.Name}))
		}
	}
	if s.hasEvent(sim.SetDesiredCount) {
		causes = append(causes, FormatStopCause(sim.Interruption{}))
	}
	if s.hasEvent(sim.Deploy) {
		causes = append(causes, FormatStopCause(sim.Interruption{Cause: sim.StoppedByDeploy}))
	}
	return causes
}

func (s service) canScaleIn(p policy.Policy, highestMax int) bool {
	if action := p.Scheduled; action != nil {
		return !s.Scaling.SuspendScheduled && action.MaxTasks != nil && *action.MaxTasks < highestMax
	}
	return !s.Scaling.SuspendScaleIn && s.MinTasks < highestMax &&
		slices.ContainsFunc(s.Rules, func(r rule) bool { return r.Policy.Name == p.Name && isReachableScaleIn(r) })
}
