package aws

import (
	"strconv"

	"github.com/ecssim/ecssim/policy"
)

// The configuration property of each policy type.
const (
	TargetTrackingBlock = "TargetTrackingScalingPolicyConfiguration"
	StepBlock           = "StepScalingPolicyConfiguration"
	PredictiveBlock     = "PredictiveScalingPolicyConfiguration"
)

// RunningTaskCount is the Container Insights metric that divides a queue's depth in a backlog expression.
const (
	InsightsNamespace = "ECS/ContainerInsights"
	RunningTaskCount  = "RunningTaskCount"
)

// HighResolutionSuffix ends the name of a predefined metric that is published every 20 s.
const HighResolutionSuffix = "HighResolution"

// A step policy with two alarms is two policies in AWS. The exporter appends
// these suffixes to their names, and the importer merges them again.
const (
	AboveSuffix = "-above"
	BelowSuffix = "-below"
)

// AdjustmentTypes are the values of AdjustmentType, indexed by [policy.Kind].
var AdjustmentTypes = []string{policy.Change: "ChangeInCapacity", policy.Percent: "PercentChangeInCapacity", policy.Exact: "ExactCapacity"}

// SuspendedStates maps each property of SuspendedState to its key under [service.NAME.scaling].
var SuspendedStates = []struct{ Property, Key string }{
	{"DynamicScalingInSuspended", "suspend_scale_in"},
	{"DynamicScalingOutSuspended", "suspend_scale_out"},
	{"ScheduledScalingSuspended", "suspend_scheduled"},
}

// RoundStepBound rounds a step bound to 9 decimal places, which removes the
// floating-point error of adding or subtracting a threshold: 1.3 - 0.8 is 0.5.
func RoundStepBound(bound float64) float64 {
	bound, _ = strconv.ParseFloat(strconv.FormatFloat(bound, 'f', 9, 64), 64)
	return bound + 0 // converts -0 to 0
}
