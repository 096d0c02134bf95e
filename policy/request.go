package policy

import "time"

// request is the desired count that one firing alarm requests, and the outcome.
type request struct {
	trigger        *trigger
	isScaleOut     bool
	value          float64 // metric value that it was computed from
	baseCount      int     // task count that it was computed from
	requestedCount int     // before the minimum and maximum
	requiredCount  int     // target tracking: the task count that would keep the metric at its target
	interval       Interval
	cooldown       time.Duration

	clampedCount   int    // after the minimum and maximum
	cause          Cause  // empty unless the request is blocked
	blockingPolicy string // another policy that blocked or reduced the request
}

// applyLimits applies the rules that all policies share: bounds, suspension,
// deployments and the scale-in cooldown.
func (s *Scaler) applyLimits(r request) request {
	floor, forecaster := s.getEffectiveMinimum()
	r.clampedCount = min(max(r.requestedCount, floor), s.max)
	if r.isScaleOut {
		switch {
		case s.desired >= s.max:
			r.cause = AtMaximum
		case r.clampedCount <= s.desired && s.now < r.trigger.cooldowns.scaleOutEnd:
			r.cause = InCooldown
		case r.clampedCount <= s.desired:
			r.cause = AlreadyAtDesired
		case s.settings.SuspendScaleOut:
			r.cause = Suspended
		}
		return r
	}
	tracking := r.trigger.tracking != nil
	switch {
	case s.desired <= s.min:
		r.cause = AtMinimum
	case s.desired <= floor:
		r.cause, r.blockingPolicy = Vetoed, forecaster
	case tracking && r.requiredCount >= r.baseCount && r.baseCount > 0:
		r.cause = WouldFlap
	case s.settings.SuspendScaleIn:
		r.cause = Suspended
	case s.state.Deploying && !s.settings.ScaleInDuringDeploys:
		r.cause = Deploying
	case s.now < r.trigger.cooldowns.scaleInEnd:
		r.cause = InCooldown
	case r.clampedCount >= s.desired, tracking && r.clampedCount >= r.baseCount:
		r.cause = AlreadyAtDesired
	}
	return r
}

// resolveRequests applies the largest unblocked request of this tick, and records a
// Hold for each of the others.
func (s *Scaler) resolveRequests() {
	var selected *request
	for i := range s.requests {
		if r := &s.requests[i]; r.cause == "" && (selected == nil || r.clampedCount > selected.clampedCount) {
			selected = r
		}
	}
	if selected != nil {
		s.applyRequest(selected)
	}
	for i := range s.requests {
		r := &s.requests[i]
		switch {
		case r == selected:
			continue
		case r.cause != "":
		case r.isScaleOut || r.clampedCount == selected.clampedCount:
			r.cause = AlreadyAtDesired
		default:
			r.cause, r.blockingPolicy = Vetoed, selected.trigger.policy
		}
		s.recordHold(r)
	}
}

func (s *Scaler) applyRequest(r *request) {
	t := r.trigger
	s.closeHold(t)
	s.setDesiredCount(Decision{
		Policy: t.policy, To: r.clampedCount, Requested: r.requestedCount,
		Value: r.value, Threshold: t.condition.Threshold, FirstBreach: t.findFirstBreach(s.now), Lag: t.metric.Lag,
		Reason: s.formatDecisionReason(r),
	})
	s.startCooldown(r)
}

// recordHold extends the trigger's latest hold if it is adjacent and has the same
// cause, which allocates nothing, and otherwise appends a new one.
func (s *Scaler) recordHold(r *request) {
	t := r.trigger
	if t.holdIndex >= 0 {
		if h := &s.holds[t.holdIndex]; h.To >= s.now && h.Cause == r.cause && h.BlockingPolicy == r.blockingPolicy && h.ScaleOut == r.isScaleOut {
			h.To = s.now + actionRepeatSeconds
			return
		}
	}
	s.closeHold(t)
	t.holdIndex = len(s.holds)
	s.holds = append(s.holds, Hold{
		From: s.now, To: s.now + actionRepeatSeconds, Policy: t.policy, ScaleOut: r.isScaleOut,
		Cause: r.cause, BlockingPolicy: r.blockingPolicy, Reason: s.formatHoldReason(r),
	})
}

func (s *Scaler) closeHold(t *trigger) {
	if t.holdIndex >= 0 {
		s.holds[t.holdIndex].To = min(s.holds[t.holdIndex].To, s.now)
		t.holdIndex = -1
	}
}
