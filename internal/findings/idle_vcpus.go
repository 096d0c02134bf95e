package findings

import (
	"fmt"
	"slices"

	"github.com/ecssim/ecssim/internal/bottleneck"
	"github.com/ecssim/ecssim/internal/format"
	"github.com/ecssim/ecssim/scenarios"
)

// CodeIdleVCPUs reports a task with more vCPUs than its workers can use.
const CodeIdleVCPUs Code = "idle-vcpus"

func init() {
	registerChecks(check{code: CodeIdleVCPUs, isStatic: true, detect: detectIdleVCPUs, causes: []Code{CodeTargetUnreachable, CodeStepUnreachable}})
}

// hasIdleVCPU reports whether the workers leave at least one whole vCPU unused under any load.
func (s service) hasIdleVCPU() bool { return s.GetVCPUs()-s.ComputeUsableVCPUs() >= 1 }

func detectIdleVCPUs(s service) []Finding {
	if !s.hasIdleVCPU() {
		return nil
	}
	usable := roundUp(s.ComputeUsableVCPUs())
	f := Finding{Severity: Warning, Title: fmt.Sprintf("Each task can use only %d of its %s vCPUs", usable, format.Rounded(s.GetVCPUs()))}
	if s.variant.IsAssumed(scenarios.Path("service", s.Name, "workers")) {
		f.Severity = Note
	}
	if i := slices.IndexFunc(s.Rules, func(r rule) bool { return r.IsScaleOut && r.IsCPU() && r.IsUnreachable() }); i >= 0 {
		if f.knownCause = CodeTargetUnreachable; s.Rules[i].Policy.Step != nil {
			f.knownCause = CodeStepUnreachable
		}
	}
	// Where scaling could still add tasks, the shortage is due to the policy.
	impact := s.measureImpact(func(m *minute) bool {
		return m.Resource == bottleneck.CPU && (m.Cause == bottleneck.CauseNoScaleOutPolicy || m.Cause == bottleneck.CauseMaxTasks)
	})
	measurement := ""
	if impact.isSignificant() {
		f.Severity, f.impactScore, f.causedMinutes, f.isDueToLoad = impact.getSeverity(), impact.computeScore(), impact.minutes, true
		if s.isQueueGrowing(impact.worstMinute.Cause) {
			f.Severity = Error
		}
		measurement = s.describeImpact(impact) + "."
	}
	f.Message = joinSentences(fmt.Sprintf("CPU is underused: %s.", s.explainMaxCPU()), measurement)
	smallerTask := newRemedy(s.setTaskSize(1024*usable, s.Memory.Limit), "Give each task %s.", format.Plural(usable, "vCPU"))
	if s.Run != nil && !slices.ContainsFunc(s.Minutes, func(m *minute) bool { return m.IsDegraded }) {
		f.offer(smallerTask) // the load did not need the vCPUs
	}
	f.offer(s.listWorkerRemedies()...)
	f.offer(smallerTask)
	return []Finding{f}
}

// explainMaxCPU returns a clause on why the service's CPU utilization cannot reach 100%.
func (s service) explainMaxCPU() string {
	limit := fmt.Sprintf("on %s vCPUs cannot exceed %s", format.Rounded(s.GetVCPUs()), formatPercent(s.ComputeMaxCPU()))
	if s.GVL {
		return fmt.Sprintf("a Ruby process uses one core however many threads it has, so %s %s", format.Plural(s.Workers, "worker"), limit)
	}
	return format.Plural(s.Workers*s.Threads, "thread") + " " + limit
}
