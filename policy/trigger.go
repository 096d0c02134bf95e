package policy

import (
	"fmt"
	"hash/fnv"
	"math/rand/v2"

	"github.com/ecssim/ecssim/metrics"
)

// actionRepeatSeconds is the interval, in seconds, at which CloudWatch repeats the scaling
// action of an alarm that stays in its state.
const actionRepeatSeconds = 60

// trigger is an alarm with the scaling action that it invokes.
type trigger struct {
	policy    string
	metric    Metric
	isHigh    bool // the alarm is on high values
	condition metrics.Condition
	alarm     *metrics.Alarm
	cooldowns *cooldowns

	// A trigger belongs to a target tracking policy or to a step policy.
	tracking  *TargetTracking
	step      *Step
	stepAlarm StepAlarm

	due         int  // second of the next evaluation
	nextAction  int  // earliest second at which it acts again without a change of state
	isActionDue bool // it acts in this tick
	holdIndex   int  // index of its latest hold, or -1
}

func (s *Scaler) addTrigger(p Policy, c Config, condition metrics.Condition, high bool, shared *cooldowns) *trigger {
	condition.Lookback = s.settings.MissingDataLookback
	m, _ := p.GetMetric()
	ordinal := 0
	for _, other := range s.triggers {
		if other.metric.Name == m.Name && other.isHigh == high {
			ordinal++
		}
	}
	t := &trigger{
		policy: p.Name, metric: m, isHigh: high, condition: condition, alarm: metrics.NewAlarm(condition, s.getOrCreateSeries(m)),
		cooldowns: shared, tracking: p.TargetTracking, step: p.Step, holdIndex: -1,
		due: (p.selectAlarmSecond(c.Seed, m.Name, ordinal, high) - c.Start.Second() + 60) % condition.GetEvaluationSeconds(),
	}
	s.triggers = append(s.triggers, t)
	return t
}

// selectAlarmSecond returns the second of the minute at which one of the policy's alarms
// is evaluated. ordinal counts the service's earlier alarms on that metric and side. The
// policy's name and thresholds have no effect, so variants of a policy keep the same timing.
func (p Policy) selectAlarmSecond(seed uint64, metric metrics.Name, ordinal int, high bool) int {
	hash := fnv.New64a()
	fmt.Fprint(hash, metric, ordinal)
	random := rand.New(rand.NewPCG(seed, hash.Sum64()))
	second, fixed := random.IntN(60), p.HighAlarmSecond
	if !high {
		second = (second + 1 + random.IntN(59)) % 60
		fixed = p.LowAlarmSecond
	}
	if fixed != nil {
		return *fixed
	}
	return second
}

// evaluateTrigger runs the alarm and reports whether its action is due: on entering
// the state that it acts in, and every minute while that lasts.
func (s *Scaler) evaluateTrigger(t *trigger) bool {
	t.due += t.condition.GetEvaluationSeconds()
	state := t.alarm.Evaluate(s.now)
	firing := state == metrics.InAlarm
	if t.stepAlarm.OnOK {
		firing = state == metrics.OK
	}
	if !firing && !s.hasDemandAtZeroTasks(t) {
		t.nextAction = 0
		return false
	}
	if s.now < t.nextAction {
		return false
	}
	t.nextAction = s.now + actionRepeatSeconds
	return true
}

// findFirstBreach returns the start of the oldest data point on the side where the
// trigger acts. Without one, it returns the latest second visible to the alarm.
func (t *trigger) findFirstBreach(now int) int {
	first := max(0, now-ceilToSeconds(t.metric.Lag))
	for i, p := range t.alarm.GetDatapoints() {
		if i == 0 || t.condition.Comparison.IsSatisfied(p.Value, t.condition.Threshold) != t.stepAlarm.OnOK {
			first = p.Start
		}
	}
	return first
}
