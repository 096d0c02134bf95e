package policy

import (
	"cmp"
	"time"

	"github.com/ecssim/ecssim/metrics"
)

// Defaults for what AWS does not document.
const (
	// DefaultFulfilmentPoll is inferred from the recorded activities in
	// testdata/ecs, which lasted 33, 34, 67 and 68 s.
	DefaultFulfilmentPoll = 34 * time.Second
	// DefaultActivityTimeout is assumed; it exceeds any normal task start time.
	DefaultActivityTimeout = 30 * time.Minute
	// DefaultScheduleDelay is the midpoint of the minute within which real actions take effect.
	DefaultScheduleDelay = 30 * time.Second
	// DefaultScaleInFraction is assumed. It equals the margin between the target
	// and the low alarm's threshold, and gives the recorded step of one task below 20 tasks.
	DefaultScaleInFraction = 0.1
)

// Settings are a service's flags, and the assumptions about what AWS does not
// document. The zero value of each field means its default.
type Settings struct {
	// SuspendScaleOut, SuspendScaleIn and SuspendScheduled are the scalable
	// target's SuspendedState.
	SuspendScaleOut, SuspendScaleIn, SuspendScheduled bool
	// ScaleInDuringDeploys is true of the external deployment controller only.
	ScaleInDuringDeploys bool

	// FulfilmentPoll is how often AWS checks whether an activity is complete.
	FulfilmentPoll time.Duration
	// ActivityTimeout ends an activity that is never fulfilled.
	ActivityTimeout time.Duration
	// ScheduleDelay runs from a scheduled time until its action takes effect.
	ScheduleDelay time.Duration
	// ScaleInFraction is the largest fraction of the running tasks that target
	// tracking removes at once. It may always remove one.
	ScaleInFraction float64
	// ScaleOutValue is the reading of the high alarm that sizes a target
	// tracking scale-out.
	ScaleOutValue DatapointReducer
	// MissingDataLookback is how many extra periods an alarm searches for data.
	MissingDataLookback int
	// StepOnNewest selects a step by the newest data point alone, instead of all
	// those that the alarm evaluated.
	StepOnNewest bool
	// TopUpRestartsCooldown makes a larger scale-out during a cooldown restart
	// it. The base count then stays frozen for as long as load keeps rising.
	TopUpRestartsCooldown bool
	// SharedCooldowns makes every policy obey the cooldown of whichever acted,
	// instead of only its own.
	SharedCooldowns bool
	// VetoByAlarmOnly lets one target tracking policy scale in once the others'
	// low alarms fire, even if their own metrics allow no scale-in.
	VetoByAlarmOnly bool
}

// DatapointReducer is a function that reduces the data points of an alarm to one value.
type DatapointReducer string

// The readings. Empty is Mean.
const (
	Mean    DatapointReducer = "mean"
	Newest  DatapointReducer = "newest"
	Largest DatapointReducer = "largest"

	smallest DatapointReducer = "smallest"
)

// ApplyDefaults returns the settings with their defaults applied.
func (s Settings) ApplyDefaults() Settings {
	s.FulfilmentPoll = cmp.Or(s.FulfilmentPoll, DefaultFulfilmentPoll)
	s.ActivityTimeout = cmp.Or(s.ActivityTimeout, DefaultActivityTimeout)
	s.ScheduleDelay = cmp.Or(s.ScheduleDelay, DefaultScheduleDelay)
	s.ScaleInFraction = cmp.Or(s.ScaleInFraction, DefaultScaleInFraction)
	s.ScaleOutValue = cmp.Or(s.ScaleOutValue, Mean)
	s.MissingDataLookback = cmp.Or(s.MissingDataLookback, metrics.DefaultLookback)
	return s
}

// reduceDatapoints reduces points, which are ordered newest first and must not be empty.
func (r DatapointReducer) reduceDatapoints(points []metrics.Datapoint) float64 {
	v, deviationSum := points[0].Value, 0.0
	for _, p := range points[1:] {
		switch r {
		case Mean:
			// Summing the readings themselves would turn three of 0.7 into a
			// mean of 0.6999..., which misses a step that starts at 0.7.
			deviationSum += p.Value - v
		case Largest:
			v = max(v, p.Value)
		case smallest:
			v = min(v, p.Value)
		}
	}
	return v + deviationSum/float64(len(points))
}

// ceilToSeconds rounds d up to whole seconds.
func ceilToSeconds(d time.Duration) int { return int((d + time.Second - 1) / time.Second) }
