// Package policy decides a service's desired count the way Application Auto
// Scaling does: by target tracking, step scaling, scheduled actions and
// predictive scaling, alone or together.
//
// A [Policy] is plain data that is never changed, so runs may share it. A
// [Scaler] holds the state of one service in one run. Its caller publishes the
// metrics that [Scaler.Feeds] lists and calls [Scaler.Tick] every simulated
// second. Each change of the desired count is returned as a [Decision] with its
// reason, and each interval in which an alarm fired without effect is a [Hold].
//
// In a tick each alarm that fires (trigger.go) makes a request (tracking.go,
// step.go). The rules that all policies share clamp the requests and select one
// (request.go), which starts an activity and then a cooldown (activity.go).
//
// Times inside a run are whole seconds from its start. What AWS does not
// document is a field of [Settings], [Metric] or [Policy].
package policy
