package policy

import "time"

// Decision is one change of the desired count.
type Decision struct {
	At        int // second of the run
	Policy    string
	From, To  int // the desired count before and after
	Requested int // the count that the policy computed, before clamping to the bounds

	// The next four describe the alarm behind the decision. Lag is 0 when there
	// was none, as for a schedule or a forecast.
	Value, Threshold float64
	// FirstBreach is the start of the oldest breaching bucket that the alarm
	// evaluated. It became visible Lag later; the remaining time until At was spent
	// accumulating the other data points.
	FirstBreach int
	Lag         time.Duration

	Reason string // for users, with the arithmetic
}

// Hold is an interval in which a policy's alarm was firing and the
// desired count did not change, for one cause.
type Hold struct {
	// From is the first attempt. To is when the next was due after the last, so
	// it can lie up to a minute past the end of the run.
	From, To       int
	Policy         string
	ScaleOut       bool // the policy was trying to add tasks
	Cause          Cause
	BlockingPolicy string // the other policy, when Cause is Vetoed
	Reason         string // for users, with the values at From
}

// Cause is why a firing alarm changed nothing.
type Cause string

// The causes of a hold.
const (
	InCooldown       Cause = "cooldown"
	AtMaximum        Cause = "at_maximum"
	AtMinimum        Cause = "at_minimum"
	AlreadyAtDesired Cause = "already_enough" // the desired count already covers the request
	WouldFlap        Cause = "would_flap"     // one task fewer would put the metric over its target
	Vetoed           Cause = "vetoed"
	NoStepMatched    Cause = "no_step_matched"
	NoDatapoint      Cause = "no_datapoint" // the alarm fired on missing data alone
	Deploying        Cause = "deploying"
	Suspended        Cause = "suspended"
)
