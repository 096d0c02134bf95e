package importer

import (
	"slices"
	"strings"

	"github.com/ecssim/ecssim/internal/aws"
	"github.com/ecssim/ecssim/internal/aws/tree"
)

// trigger is an alarm that invokes a step policy, and the property that lists the policy.
type trigger struct {
	alarm   *aws.Resource
	actions string
}

// indexTriggers returns the triggers of alarms, by the ID or the ARN of the policy that each invokes.
func indexTriggers(alarms []*aws.Resource) map[string][]trigger {
	byPolicy := map[string][]trigger{}
	for _, alarm := range alarms {
		for _, actions := range []string{"AlarmActions", "OKActions", "InsufficientDataActions"} {
			for _, action := range alarm.Get(actions).ListItems() {
				for _, reference := range listLinks(action) {
					byPolicy[reference] = append(byPolicy[reference], trigger{alarm, actions})
				}
			}
		}
	}
	return byPolicy
}

func (t *topology) listTriggers(r *aws.Resource) []trigger {
	if r.Get(aws.StepBlock) == nil {
		return nil
	} else if inferred, ok := t.inferredTriggers[r]; ok {
		return []trigger{inferred}
	}
	return slices.Compact(append(slices.Clip(t.triggers[r.ID]), t.triggers[r.GetARN()]...))
}

// inferTriggers links new step policies and alarms that a plan connects only through a local
// value or a computed key. It links them if exactly one unlinked policy and one unlinked
// alarm of the service have the same direction.
func (t *topology) inferTriggers(s *service) {
	// The key of both maps is true for scale-in.
	policies, alarms := map[bool][]*aws.Resource{}, map[bool][]*aws.Resource{}
	for _, r := range s.scalingResources {
		if steps := r.Get(aws.StepBlock, "StepAdjustments").ListItems(); steps != nil && r.GetARN() == "" && t.listTriggers(r) == nil {
			negative := func(n *tree.Node) bool { return strings.HasPrefix(n.Get("ScalingAdjustment").String(), "-") }
			isScaleIn := slices.ContainsFunc(steps, negative)
			policies[isScaleIn] = append(policies[isScaleIn], r)
		}
	}
	if len(policies) == 0 {
		return
	}
	for _, alarm := range t.byKind[aws.Alarm] {
		isUntraced := func(n *tree.Node) bool { return !n.IsKnown() && n.IsUntraced && n.References == nil }
		isUntracedAction := slices.ContainsFunc(alarm.Get("AlarmActions").ListItems(), isUntraced)
		if _, q, err := identifyMetric(alarm.Node); isUntracedAction && err == nil {
			if owner := t.findServiceByDimensions(s, q); owner == s || owner == nil && len(t.services) == 1 {
				isLessThan := strings.HasPrefix(alarm.Get("ComparisonOperator").String(), "LessThan")
				alarms[isLessThan] = append(alarms[isLessThan], alarm)
			}
		}
	}
	for _, isScaleIn := range []bool{false, true} {
		if len(policies[isScaleIn]) == 1 && len(alarms[isScaleIn]) == 1 {
			t.inferredTriggers[policies[isScaleIn][0]] = trigger{alarms[isScaleIn][0], "AlarmActions"}
			t.addNote("Assumed: %s runs the policy %q. The plan omits the link, but no other alarm or policy of %s matches.",
				alarms[isScaleIn][0].Describe(), policies[isScaleIn][0].GetName(), s.name)
		}
	}
}
