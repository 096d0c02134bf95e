package findings

import "slices"

// Lists of causes that several checks share, each in order of precedence.
var (
	// configurationCauses are settings that limit capacity at any task count.
	configurationCauses = []Code{CodeConnectionsExceedMax, CodeProxyPinned, CodePoolBelowThreads, CodeMemoryExceedsTask, CodeBootExceedsHealthCheck}
	// resourceCauses add the policies that cannot scale out, and the shared resources.
	resourceCauses = slices.Concat(configurationCauses,
		[]Code{CodeMetricUnavailable, CodeNoScaleFromZero, CodeTargetUnreachable, CodeStepUnreachable, CodeDatabaseSaturated, CodePoolerSaturated})
	// capacityCauses add the incidents that remove capacity.
	capacityCauses = slices.Concat(resourceCauses, []Code{CodeSickTask, CodeOutOfMemory, CodeTasksLost, CodeTasksUnplaced, CodeJobsInterrupted, CodeDesiredCountLowered, CodeSlowWarmup})
	// policyCauses are the defects of a policy that a static check detects.
	policyCauses = []Code{CodeTargetUnreachable, CodeStepUnreachable, CodeStepReversed, CodeSaturatesBeforeTarget,
		CodeMetricIgnoresTasks, CodeSmallSteps, CodeMemoryBlocksScaleIn}
	// shortageCauses are the reasons why scaling supplied too few tasks.
	shortageCauses = []Code{CodeUnderProvisioned, CodeQueueGrowing, CodeMaxTasksReached, CodeScalingBlind, CodeScalingLate}
)

// listCausesBefore returns the causes that precede code, so that the members of one list form no cycle.
func listCausesBefore(causes []Code, code Code) []Code {
	return slices.Clip(causes[:slices.Index(causes, code)])
}

// FindCauseIndex returns the index in findings of f's root cause, or -1.
func FindCauseIndex(findings []Finding, f Finding) int {
	return slices.IndexFunc(findings, func(root Finding) bool {
		return root.Code == f.CauseCode && root.Service == f.causeService && root.CauseCode == ""
	})
}

// linkCauses sets each effect's CauseCode to its root cause, provided that the root is at least
// as severe. It raises the root's impact score to its effects', so that the root sorts first.
func linkCauses(detections []*detection) {
	roots := make(map[*detection]*detection, len(detections))
	var findRoot func(d *detection) *detection
	findRoot = func(d *detection) *detection {
		if roots[d] == nil {
			roots[d] = d
			if cause := findDirectCause(d, detections); cause != nil {
				if root := findRoot(cause); root.Severity.GetRank() <= d.Severity.GetRank() {
					roots[d] = root
				}
			}
		}
		return roots[d]
	}
	for _, d := range detections {
		findRoot(d)
	}
	for d, root := range roots {
		if d != root {
			d.CauseCode, d.causeService = root.Code, root.Service
			root.impactScore = max(root.impactScore, d.impactScore)
		}
	}
}

// findDirectCause returns the first of the effect's declared causes for which there is
// evidence, or nil. Shared minutes are stronger evidence than identical advice.
func findDirectCause(effect *detection, detections []*detection) *detection {
	for _, hasEvidence := range []func(cause, effect *Finding) bool{isKnownCause, hasCausedMostImpact, hasSameRemedy} {
		for _, code := range effect.check.causes {
			for _, cause := range detections {
				isInScope := cause.serviceIndex == effect.serviceIndex || cause.serviceIndex == sharedIndex
				if cause.Code == code && isInScope && !slices.Contains(effect.excludedCauses, code) && hasEvidence(&cause.Finding, &effect.Finding) {
					return cause
				}
			}
		}
	}
	return nil
}

func isKnownCause(cause, effect *Finding) bool { return effect.knownCause == cause.Code }

// hasCausedMostImpact reports whether the cause's minutes hold over half of the effect's impact score.
func hasCausedMostImpact(cause, effect *Finding) bool {
	isCaused := make(map[*minute]bool, len(cause.causedMinutes))
	for _, m := range cause.causedMinutes {
		isCaused[m] = true
	}
	common := slices.DeleteFunc(slices.Clone(effect.symptomMinutes), func(m *minute) bool { return !isCaused[m] })
	return 2*summarizeImpact(common).computeScore() > summarizeImpact(effect.symptomMinutes).computeScore()
}

// hasSameRemedy reports whether both suggest one change, and the cause has no measured impact or the larger one.
func hasSameRemedy(cause, effect *Finding) bool {
	return len(effect.SuggestedSettings) > 0 && slices.Equal(cause.SuggestedSettings, effect.SuggestedSettings) && (cause.impactScore == 0 || cause.impactScore >= effect.impactScore)
}
