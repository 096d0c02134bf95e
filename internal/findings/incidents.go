package findings

import (
	"fmt"
	"slices"
	"time"

	"github.com/ecssim/ecssim/internal/bottleneck"
	"github.com/ecssim/ecssim/internal/format"
	"github.com/ecssim/ecssim/scenarios"
	"github.com/ecssim/ecssim/sim"
)

// Codes of the findings about tasks that were hung, killed or not placed.
const (
	CodeSickTask      Code = "sick-task"
	CodeTasksLost     Code = "tasks-lost"
	CodeTasksUnplaced Code = "tasks-unplaced"
)

func init() {
	registerChecks(
		check{code: CodeSickTask, detect: detectHungClient, causes: resourceCauses},
		check{code: CodeTasksLost, detect: detectLostTasks, causes: listCausesBefore(capacityCauses, CodeTasksLost)},
		check{code: CodeTasksUnplaced, detect: detectUnplacedTasks, causes: listCausesBefore(capacityCauses, CodeTasksUnplaced)},
	)
}

// hang is the interval during which a service had a hung client.
type hang struct {
	from, to   time.Duration
	impact     impact
	event      sim.Event // the latest that can have caused it
	dependency sim.Dependency
}

func (s service) findHang() (h hang, found bool) {
	if h.from, h.to, found = s.FindHangInterval(); !found {
		return h, false
	}
	h.impact = summarizeImpact(s.ListMinutes(h.from, h.to))
	for _, e := range s.Config.Events {
		if (e.Type == sim.ClientHang || e.Type == sim.CacheWrite) && e.At <= h.from+time.Second && e.At >= h.event.At && e.IsTargeting(s.Name) {
			h.event = e
		}
	}
	dependencies := s.Config.Dependencies
	h.dependency = dependencies[max(0, slices.IndexFunc(dependencies, func(d sim.Dependency) bool { return d.Name == h.event.Dependency }))]
	return h, true
}

func (h hang) buildRemedy() Remedy {
	d := h.dependency
	if h.event.Type == sim.CacheWrite {
		const maxObjectBytes = 1_000_000 // the round number below memcached's item limit of 1 MiB
		return newRemedy(settings{scenarios.Set(min(maxObjectBytes, d.SafeWriteBytes), "dependency", d.Name, "max_object_size")},
			"A write of %s bytes triggered it, so keep writes smaller.", format.Integer(d.ComputeLargestWrite(h.event.Bytes)))
	}
	// A twentieth of the timeout, but at least 10 mean latencies, which an exponential call exceeds with probability 5e-5.
	return newRemedy(settings{scenarios.Set(max(10*d.Latency, d.Timeout/20), "dependency", d.Name, "timeout")},
		"Scaling does not replace it: shorten that timeout, and alarm on the slowest task.")
}

func detectHungClient(s service) []Finding {
	h, found := s.findHang()
	if !found {
		return nil
	}
	_, taskCount := s.ListIncidents(sim.Hung)
	worst, maxLatency := h.impact.worstMinute, time.Duration(0)
	for _, m := range h.impact.minutes {
		if maxLatency = max(maxLatency, m.Latency.Max); m.BusiestTask > worst.BusiestTask {
			worst = m
		}
	}
	f := h.impact.newFinding()
	f.impactScore = max(f.impactScore, float64(len(h.impact.minutes)))
	f.attributeMinutes(s.FilterMinutes(bottleneck.CauseHungClient.Matches))
	f.Title = fmt.Sprintf("%s hung on %s for %s, and the averages hide it", formatTasks(taskCount), h.dependency.Name, format.Duration(h.to-h.from))
	f.offer(h.buildRemedy())
	f.Message = fmt.Sprintf("From %s to %s every call to %s on %s ran until its timeout, and %ss took up to %s%s. "+
		"The worst task held %s at a time against %s on each of the others, while the service's CPU read %s.",
		s.formatTime(h.from), s.formatTime(h.to), h.dependency.Name, formatTasks(taskCount), s.GetWorkNoun(), format.Duration(maxLatency), h.impact.formatFailureClause(),
		format.Rounded(worst.BusiestTask), format.Rounded(worst.OtherTasks), formatPercent(worst.GetCPUOrZero()))
	return []Finding{f}
}

func detectLostTasks(s service) []Finding {
	const minSurvivingShare = 0.25 // caps the advice at 4 times the demand when nearly all tasks were lost
	if !s.measureImpact(func(m *minute) bool { return m.Cause == bottleneck.CauseTasksLost && m.IsDegraded }).isSignificant() {
		return nil // the remaining tasks sufficed; requests-failed reports the interrupted requests
	}
	impact := s.measureImpact(bottleneck.CauseTasksLost.Matches)
	kills, taskCount := s.ListIncidents(sim.Killed)
	survivingShare := 1.0
	for _, count := range s.Result.Counts {
		if count.At >= impact.from && count.At < impact.to && count.Desired > 0 {
			survivingShare = min(survivingShare, float64(count.Serving)/float64(count.Desired))
		}
	}
	f := impact.newFinding()
	f.attributeMinutes(impact.minutes)
	required := max(roundUp(impact.demand/bottleneck.SaturatedUtilization/max(survivingShare, minSurvivingShare)), impact.worstMinute.Count.Desired+1)
	if slices.ContainsFunc(s.Config.Events, func(e sim.Event) bool { return e.Type == sim.KillTasks && e.Spot }) && s.Price.SpotShare > 0 {
		onDemand := max(roundUp(impact.demand/bottleneck.HighUtilization), s.Price.SpotBase+1)
		f.offer(newRemedy(s.setKey(onDemand, "price", "spot_base"), "More Spot tasks would be interrupted too: keep %d on demand.", onDemand))
	}
	f.offer(s.listMinTasksRemedies(impact.busiestMinute, required)...)
	f.Title = "The service was overloaded after losing " + formatTasks(taskCount)
	f.Message = fmt.Sprintf("It lost %s from %s, and a replacement takes %s to serve. %s.",
		formatTasks(taskCount), s.formatTime(kills[0].At), format.Duration(s.ComputeStartupTime()), s.describeImpact(impact))
	return []Finding{f}
}

func detectUnplacedTasks(s service) []Finding {
	cluster := s.Config.Cluster
	pendingMinutes := s.FilterMinutes(func(m *minute) bool { return m.Count.Unplaced > 0 })
	if cluster == nil || len(pendingMinutes) == 0 || s.exceedsInstanceSize() {
		return nil
	}
	maxUnplaced, maxInstances, minutesAtMax := 0, 0.0, 0
	for _, m := range pendingMinutes {
		maxUnplaced, maxInstances = max(maxUnplaced, m.Count.Unplaced), max(maxInstances, m.Shared.Instances)
		if m.Shared.Instances >= float64(cluster.MaxInstances) {
			minutesAtMax++
		}
	}
	tasksPerInstance := min(cluster.InstanceCPU/s.CPU, cluster.InstanceMemory/s.Memory.GetReserved())
	if cluster.TasksPerInstance > 0 {
		tasksPerInstance = min(tasksPerInstance, cluster.TasksPerInstance)
	}
	required := roundUp(maxInstances) + roundUp(float64(maxUnplaced)/float64(tasksPerInstance))
	f, reason := Finding{Severity: Note, Title: "Tasks waited for instance capacity"}, "while instances launched"
	higherMax, higherMin := settings{scenarios.Set(required, "cluster", "max_instances")}, settings{scenarios.Set(required, "cluster", "min_instances")}
	if required > cluster.MaxInstances {
		higherMin = append(higherMin, higherMax...)
	}
	const targetCapacity = 60 // percent: the spare instances take two thirds more tasks
	if minutesAtMax >= minSustainedMinutes {
		f.Severity, reason = Warning, "with the cluster at its maximum of "+format.Plural(cluster.MaxInstances, "instance")
		f.offer(newRemedy(higherMax, "Allow %d.", required))
	} else if cluster.TargetCapacity > targetCapacity {
		f.offer(newRemedy(settings{scenarios.Set(targetCapacity, "cluster", "target_capacity")}, "Keep spare instances, with a target capacity of %d%%.", targetCapacity))
	}
	f.offer(newRemedy(higherMin, "Keep %d instances ready.", required))
	effect := ""
	if impact, isReportable := s.measureShortage(bottleneck.CauseTasksUnplaced); isReportable {
		f.Severity, f.impactScore, f.explainedMinutes = impact.getSeverity(), impact.computeScore(), impact.minutes
		f.attributeMinutes(impact.minutes)
		effect = s.describeImpact(impact) + "."
	}
	f.Message = joinSentences(fmt.Sprintf("Up to %s could not be placed for %s in all, from %s, %s.",
		formatTasks(maxUnplaced), formatMinutes(len(pendingMinutes)), s.formatTime(pendingMinutes[0].At), reason), effect)
	return []Finding{f}
}
