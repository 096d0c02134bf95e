package policy

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/ecssim/ecssim/metrics"
)

// never is a second that no run reaches.
const never = math.MaxInt

// Config is a scalable target with its policies.
type Config struct {
	Min, Max int // before any scheduled action; see ComputeStartingBounds
	// Desired is the count at second 0. It may lie outside Min and Max, as in AWS,
	// but is clamped to bounds that earlier scheduled actions have changed.
	Desired  int
	Policies []Policy
	Settings Settings
	Start    time.Time // the wall clock at second 0
	Seed     uint64    // fixes the second at which each alarm is evaluated
}

// Feed is a metric that the caller must publish to Series, one bucket for each
// Metric.Resolution from second 0. Policies that read the same buckets share a
// feed.
type Feed struct {
	Metric Metric // with Resolution and Lag filled in, and no Statistic
	Series *metrics.Series
}

// State is the state of the service that the scaler reads.
type State struct {
	Running   int // tasks in RUNNING whose desired status is RUNNING
	Deploying bool
}

// Scaler is Application Auto Scaling for one service in one run.
type Scaler struct {
	due int // the next second at which an alarm, timer, forecast or activity is due

	min, max, desired int
	settings          Settings
	feeds             []Feed
	triggers          []*trigger
	timers            []*timer
	forecasters       []*forecaster
	activity          activity
	holds             []Hold

	// Valid for one tick.
	now       int
	state     State
	requests  []request
	decisions []Decision
}

// NewScaler checks the configuration and returns a scaler at second 0.
func NewScaler(c Config) (*Scaler, error) {
	if c.Min < 0 || c.Min > c.Max || c.Desired < 0 {
		return nil, fmt.Errorf("scaler requires 0 <= Min <= Max and Desired >= 0, got Min=%d, Max=%d, Desired=%d", c.Min, c.Max, c.Desired)
	}
	if err := c.Settings.Validate(); err != nil {
		return nil, err
	}
	s := &Scaler{min: c.Min, max: c.Max, desired: c.Desired, settings: c.Settings.ApplyDefaults(), activity: noActivity}
	for _, p := range c.Policies {
		if err := p.Validate(); err != nil {
			return nil, fmt.Errorf("policy %q: %w", p.Name, err)
		}
	}
	for _, p := range sortPolicies(c.Policies) {
		switch {
		case p.TargetTracking != nil:
			s.addTrackingTriggers(p, c)
		case p.Step != nil:
			s.addStepTriggers(p, c)
		case p.Predictive != nil:
			s.addForecaster(p, c.Start)
		case !s.settings.SuspendScheduled:
			t, err := newTimer(p, c.Start, s.settings.ScheduleDelay)
			if err != nil {
				return nil, fmt.Errorf("policy %q: %w", p.Name, err)
			}
			s.timers = append(s.timers, t)
		}
	}
	if s.min, s.max = c.ComputeStartingBounds(); s.min != c.Min || s.max != c.Max {
		s.desired = min(max(s.desired, s.min), s.max)
	}
	if s.settings.SharedCooldowns {
		for _, t := range s.triggers {
			t.cooldowns = s.triggers[0].cooldowns
		}
	}
	return s, nil
}

// sortPolicies returns valid policies in order of their descriptions. Simultaneous
// actions are resolved in that order, so neither names nor list order affect a count.
func sortPolicies(policies []Policy) []Policy {
	return slices.SortedFunc(slices.Values(policies), func(a, b Policy) int {
		return cmp.Or(cmp.Compare(a.Describe(), b.Describe()), cmp.Compare(a.Name, b.Name))
	})
}

// getOrCreateSeries finds or adds the feed of a metric whose defaults are applied.
func (s *Scaler) getOrCreateSeries(m Metric) *metrics.Series {
	m.Statistic = ""
	for _, f := range s.feeds {
		if f.Metric == m {
			return f.Series
		}
	}
	series := metrics.NewSeries(m.Resolution, m.Lag)
	s.feeds = append(s.feeds, Feed{m, series})
	return series
}

// Feeds lists the metrics that the policies read.
func (s *Scaler) Feeds() []Feed { return s.feeds }

// Desired returns the service's desired count.
func (s *Scaler) Desired() int { return s.desired }

// GetBounds returns the minimum and maximum now in force, which scheduled actions and
// forecasts can move.
func (s *Scaler) GetBounds() (min, max int) { return s.min, s.max }

// Holds returns the intervals in which a firing alarm had no effect, in order of From.
func (s *Scaler) Holds() []Hold { return slices.Clone(s.holds) }

// Tick runs what is due at the given second and returns the decisions made,
// which is nearly always none. Call it for every second in turn, after
// publishing the buckets that have ended by then.
func (s *Scaler) Tick(now int, state State) []Decision {
	if !s.IsDue(now) {
		return nil
	}
	return s.runDueEvents(now, state)
}

// IsDue reports whether Tick has any work at second now. If not, the call can be omitted.
func (s *Scaler) IsDue(now int) bool { return now >= s.due }

// GetDueSecond returns the first second at which IsDue is true.
func (s *Scaler) GetDueSecond() int { return s.due }

func (s *Scaler) runDueEvents(now int, state State) []Decision {
	s.now, s.state, s.decisions = now, state, nil
	due := never

	if now >= s.activity.nextPoll {
		s.pollActivity()
	}
	for _, t := range s.timers {
		if now >= t.due {
			s.runTimer(t)
		}
		due = min(due, t.due)
	}
	for _, f := range s.forecasters {
		if now >= f.due {
			s.runForecaster(f)
		}
		due = min(due, f.due)
	}
	// Every alarm is evaluated before any acts, because a scale-in reads the other policies' alarm states.
	for _, t := range s.triggers {
		t.isActionDue = now >= t.due && s.evaluateTrigger(t)
		due = min(due, t.due)
	}
	s.requests = s.requests[:0]
	for _, t := range s.triggers {
		switch {
		case !t.isActionDue:
		case t.step != nil:
			s.requests = append(s.requests, s.buildStepRequest(t))
		case t.condition.Comparison.IsUpward():
			s.requests = append(s.requests, s.buildScaleOutRequest(t))
		default:
			s.requests = append(s.requests, s.buildScaleInRequest(t))
		}
	}
	s.resolveRequests()

	s.due = min(due, s.activity.nextPoll)
	return s.decisions
}
