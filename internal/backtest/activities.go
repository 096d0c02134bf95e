package backtest

import (
	"cmp"
	"slices"
	"time"

	"github.com/ecssim/ecssim/internal/aws"
)

// matchWindow is the maximum offset between a real activity and its simulated match. It
// covers one default cooldown (5 minutes) plus an alarm's reaction time (5 minutes).
const matchWindow = 10 * time.Minute

// Activities are the real and simulated changes of the desired count.
type Activities struct {
	Pairs           []Pair // in time order
	Real, Simulated int
	Matched         int           // real ones with a simulated one in the same direction, within matchWindow
	SameCount       int           // those of them that also set the same count
	MaxOffset       time.Duration // absolute, of the matched
}

// Pair is an activity and its counterpart. One of them is nil if it has none.
type Pair struct{ Real, Simulated *Change }

// getStart returns the start of the real activity, or else of the simulated one.
func (p Pair) getStart() time.Duration {
	if p.Real != nil {
		return p.Real.At
	}
	return p.Simulated.At
}

// Change is one change of the desired count.
type Change struct {
	At       time.Duration
	From, To int
	Policy   string // may be empty
}

func (r *Result) listSimulatedChanges() (changes []Change) {
	for _, d := range r.Simulated.Activities {
		changes = append(changes, Change{time.Duration(d.At) * time.Second, d.From, d.To, d.Policy})
	}
	return changes
}

// listRealChanges returns the activities that changed the desired count, at offsets from origin below until.
func (r *Result) listRealChanges(activities []aws.ScalingActivity, origin time.Time, until time.Duration) (changes []Change) {
	count := r.getService().Tasks
	for _, a := range activities {
		if at := a.At.Sub(origin); at > 0 && at < until && a.DesiredCount != count {
			changes = append(changes, Change{at, count, a.DesiredCount, a.PolicyName})
			count = a.DesiredCount
		}
	}
	return changes
}

// matchActivities pairs activities in order.
func matchActivities(real, simulated []Change) *Activities {
	a := &Activities{Real: len(real), Simulated: len(simulated)}
	appendUnmatched := func(changes []Change) {
		for i := range changes {
			a.Pairs = append(a.Pairs, Pair{Simulated: &changes[i]})
		}
	}
	for i := range real {
		c := &real[i]
		for len(simulated) > 0 && simulated[0].At < c.At-matchWindow {
			appendUnmatched(simulated[:1])
			simulated = simulated[1:]
		}
		found := findMatchIndex(c, simulated)
		if found < 0 {
			a.Pairs = append(a.Pairs, Pair{Real: c})
			continue
		}
		s := &simulated[found]
		appendUnmatched(simulated[:found])
		simulated = simulated[found+1:]
		a.Pairs = append(a.Pairs, Pair{c, s})
		a.Matched++
		a.MaxOffset = max(a.MaxOffset, (s.At - c.At).Abs())
		if s.To == c.To {
			a.SameCount++
		}
	}
	appendUnmatched(simulated)
	slices.SortStableFunc(a.Pairs, func(x, y Pair) int { return cmp.Compare(x.getStart(), y.getStart()) })
	return a
}

// findMatchIndex searches the simulated changes in the same direction as real, up to
// the end of its matchWindow. It returns the index of the first with the same
// count, else of the first, else -1.
func findMatchIndex(real *Change, simulated []Change) int {
	first := -1
	for i, s := range simulated {
		switch {
		case s.At > real.At+matchWindow:
			return first
		case (s.To > s.From) != (real.To > real.From):
		case s.To == real.To:
			return i
		case first < 0:
			first = i
		}
	}
	return first
}
