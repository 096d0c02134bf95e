package policy

import (
	"cmp"
	"fmt"
	"slices"
	"time"
)

// timer is the state of one scheduled action in one run.
type timer struct {
	policy     string
	action     *Scheduled
	schedule   *Schedule
	runStart   time.Time
	nextFiring time.Time // zero if there is none
	due        int       // second of the run at which nextFiring takes effect
}

// newTimer returns a timer whose nextFiring is the first at or after runStart.
func newTimer(p Policy, runStart time.Time, delay time.Duration) (*timer, error) {
	zone, err := loadZone(p.Scheduled.Timezone)
	if err != nil {
		return nil, err
	}
	schedule, err := ParseSchedule(p.Scheduled.Schedule, zone)
	if err != nil {
		return nil, err
	}
	t := &timer{policy: p.Name, action: p.Scheduled, schedule: schedule, runStart: runStart, nextFiring: runStart.Add(-time.Nanosecond)}
	t.advanceFiring(delay)
	return t, nil
}

// FindFirstFiring returns the first time at or after runStart at which the
// policy's scheduled action fires. It is false if there is none, or if the
// policy is not a valid scheduled action.
func (p Policy) FindFirstFiring(runStart time.Time) (time.Time, bool) {
	if p.Scheduled == nil {
		return time.Time{}, false
	}
	t, err := newTimer(p, runStart, 0)
	if err != nil {
		return time.Time{}, false
	}
	return t.nextFiring, !t.nextFiring.IsZero()
}

// findFiringAfter returns the first firing strictly after the given time,
// within the action's StartTime and EndTime, or the zero time.
func (t *timer) findFiringAfter(after time.Time) time.Time {
	var firing time.Time
	switch startTime := t.action.StartTime; {
	case t.schedule.once.IsZero() && startTime.After(after):
		firing = startTime
	case t.schedule.interval > 0:
		// A rate fires at whole intervals from StartTime, else from runStart. In
		// the latter case runStart itself is not a firing.
		origin, interval := cmp.Or(startTime, t.runStart).Unix(), int64(t.schedule.interval/time.Second)
		remainder := ((after.Unix()-origin)%interval + interval) % interval
		next := after.Unix() - remainder + interval
		if next == origin {
			next += interval
		}
		firing = time.Unix(next, 0)
	default:
		firing = t.schedule.Next(after)
	}
	if endTime := t.action.EndTime; !endTime.IsZero() && firing.After(endTime) {
		return time.Time{}
	}
	return firing
}

// findFiringBefore returns the last firing strictly before limit, or the zero
// time. A schedule can only be iterated forwards, so the search widens its
// window until that contains a firing and then bisects it.
func (t *timer) findFiringBefore(limit time.Time) time.Time {
	isInRange := func(firing time.Time) bool { return !firing.IsZero() && firing.Before(limit) }
	var last time.Time
	for days := 1; !isInRange(last); days *= 8 {
		if days > 8*366*(lastYear-firstYear) {
			return time.Time{}
		}
		last = t.findFiringAfter(limit.AddDate(0, 0, -days))
	}
	for {
		next := t.findFiringAfter(last)
		if !isInRange(next) {
			return last
		}
		last = next
		middle := last.Add(limit.Sub(last) / 2)
		if next = t.findFiringAfter(middle); isInRange(next) {
			last = next
		} else {
			limit = middle.Add(time.Nanosecond)
		}
	}
}

// advanceFiring moves to the next firing, which takes effect after delay.
func (t *timer) advanceFiring(delay time.Duration) {
	t.nextFiring, t.due = t.findFiringAfter(t.nextFiring), never
	if !t.nextFiring.IsZero() {
		t.due = int(t.nextFiring.Unix()-t.runStart.Unix()) + ceilToSeconds(delay)
	}
}

// applyToBounds returns the bounds after the action. It is false if the minimum
// would exceed the maximum, which AWS refuses.
func (s *Scheduled) applyToBounds(minTasks, maxTasks int) (newMin, newMax int, ok bool) {
	newMin, newMax = *cmp.Or(s.MinTasks, &minTasks), *cmp.Or(s.MaxTasks, &maxTasks)
	return newMin, newMax, newMin <= newMax
}

// ComputeStartingBounds returns the minimum and maximum in force at Start: Min
// and Max as changed by the scheduled actions that fired before it, however long
// before. Invalid actions are skipped; NewScaler reports them.
func (c Config) ComputeStartingBounds() (minTasks, maxTasks int) {
	// An action's last firing decides its effect. The one before it is replayed
	// too, because it can decide whether AWS refuses another action's last firing.
	const firingsPerAction = 2
	type firing struct {
		at     time.Time
		action *Scheduled
	}
	var firings []firing
	for _, p := range sortPolicies(c.Policies) {
		if p.Scheduled == nil || c.Settings.SuspendScheduled {
			continue
		}
		t, err := newTimer(p, c.Start, 0)
		if err != nil {
			continue
		}
		at := c.Start
		for range firingsPerAction {
			if at = t.findFiringBefore(at); at.IsZero() {
				break
			}
			firings = append(firings, firing{at, p.Scheduled})
		}
	}
	slices.SortStableFunc(firings, func(a, b firing) int { return a.at.Compare(b.at) })
	minTasks, maxTasks = c.Min, c.Max
	for _, f := range firings {
		if newMin, newMax, ok := f.action.applyToBounds(minTasks, maxTasks); ok {
			minTasks, maxTasks = newMin, newMax
		}
	}
	return minTasks, maxTasks
}

// runTimer sets the bounds and clamps the desired count to them, regardless of
// cooldowns and deployments. An action that AWS refuses is recorded as a Hold.
func (s *Scaler) runTimer(t *timer) {
	t.advanceFiring(s.settings.ScheduleDelay)
	action := t.action
	newMin, newMax, ok := action.applyToBounds(s.min, s.max)
	if !ok {
		hold := Hold{From: s.now, To: s.now + actionRepeatSeconds, Policy: t.policy, Cause: AtMinimum}
		if action.MinTasks != nil {
			hold.ScaleOut, hold.Cause = true, AtMaximum
		}
		hold.Reason = fmt.Sprintf("%s failed: the minimum (%d) would be above the maximum (%d); set both in the action",
			action.describeSchedule(), newMin, newMax)
		s.holds = append(s.holds, hold)
		return
	}
	s.min, s.max = newMin, newMax
	if desired := min(max(s.desired, newMin), newMax); desired != s.desired {
		s.setDesiredCount(Decision{Policy: t.policy, To: desired, Requested: desired, Reason: action.describeSchedule() + " " + action.describeEffect()})
	}
}
