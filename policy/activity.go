package policy

import "fmt"

// cooldowns is the cooldown state of one AWS scaling policy. An end time is in
// seconds of the run, and is the constant never while the activity is in progress.
type cooldowns struct {
	scaleOutEnd, scaleInEnd int
	baseCount               int // running count when the initiating scale-out began
}

// activity is a change of the desired count that ECS has yet to fulfil.
type activity struct {
	start           int  // second of the run
	nextPoll        int  // second of the next check
	cooldownEnd     *int // end time of the cooldown that follows it; nil if none does
	cooldownSeconds int  // seconds
}

var noActivity = activity{nextPoll: never}

func (s *Scaler) pollActivity() {
	if s.state.Running == s.desired || s.now-s.activity.start >= ceilToSeconds(s.settings.ActivityTimeout) {
		s.endActivity()
		return
	}
	s.activity.nextPoll += ceilToSeconds(s.settings.FulfilmentPoll)
}

// endActivity starts the cooldown, whether the activity was fulfilled,
// overridden or timed out.
func (s *Scaler) endActivity() {
	if a := s.activity; a.cooldownEnd != nil {
		*a.cooldownEnd = s.now + a.cooldownSeconds
	}
	s.activity = noActivity
}

// setDesiredCount sets the desired count to d.To and starts an activity without a cooldown.
func (s *Scaler) setDesiredCount(d Decision) {
	s.endActivity()
	// A change cancels the cooldowns of the other direction. AWS documents this
	// for scale-in cooldowns. For scale-out cooldowns it is assumed, because a
	// scale-in invalidates their base count.
	for _, t := range s.triggers {
		if d.To > s.desired {
			t.cooldowns.scaleInEnd = 0
		} else {
			t.cooldowns.scaleOutEnd = 0
		}
	}
	d.At, d.From = s.now, s.desired
	s.decisions = append(s.decisions, d)
	s.desired = d.To
	s.activity = activity{start: s.now, nextPoll: s.now + ceilToSeconds(s.settings.FulfilmentPoll)}
}

// OverrideDesiredCount sets the desired count at the given second, as ECS's UpdateService does, and
// returns the change, if any, with source as its Policy. Application Auto Scaling does not see
// the call: the count is not clamped to the bounds, and no cooldown starts or ends.
func (s *Scaler) OverrideDesiredCount(now, count int, source string) []Decision {
	if count == s.desired {
		return nil
	}
	d := Decision{At: now, Policy: source, From: s.desired, To: count, Requested: count,
		Reason: fmt.Sprintf("the desired count was set to %d outside auto scaling", count)}
	s.desired = count
	return []Decision{d}
}

// startCooldown attaches the requesting policy's cooldown to the activity that
// has just begun.
func (s *Scaler) startCooldown(r *request) {
	c := r.trigger.cooldowns
	cooldownEnd := &c.scaleInEnd
	if r.isScaleOut {
		isTopUp := s.now < c.scaleOutEnd
		if isTopUp && !s.settings.TopUpRestartsCooldown {
			return
		}
		if !isTopUp {
			c.baseCount = s.state.Running
		}
		if r.trigger.tracking != nil {
			// From zero, target tracking uses the task that it starts as the base.
			c.baseCount = max(1, c.baseCount)
		}
		cooldownEnd = &c.scaleOutEnd
	}
	*cooldownEnd = never
	s.activity.cooldownEnd, s.activity.cooldownSeconds = cooldownEnd, ceilToSeconds(r.cooldown)
}

// getScaleOutBase returns the count that a scale-out is computed from. It is frozen
// during the cooldown, so tasks already added count towards the next request and
// only a larger request changes the desired count.
func (s *Scaler) getScaleOutBase(t *trigger) int {
	if s.now < t.cooldowns.scaleOutEnd {
		return t.cooldowns.baseCount
	}
	return s.state.Running
}
