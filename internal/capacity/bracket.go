package capacity

import (
	"math"
	"sort"
)

// precisionPercent is the largest increase from one load level to the next.
const precisionPercent = 2

// level indexes the loads that a search may try. Level 0 is a load of 1. Each load
// has 3 significant digits, so that the reported load is the one that ran.
type level int

// mantissas are the loads of one decade, from 100 to 999.
var mantissas = func() (values []int) {
	for value := 100; value < 1000; value = value * (100 + precisionPercent) / 100 {
		values = append(values, value)
	}
	return values
}()

func (l level) getLoad() float64 {
	decade := int(math.Floor(float64(l) / float64(len(mantissas))))
	mantissa := float64(mantissas[int(l)-decade*len(mantissas)])
	return mantissa * math.Pow10(max(0, decade-2)) / math.Pow10(max(0, 2-decade))
}

// findLevel returns the highest level whose load is at most load, within 1e-12 to 1e12.
func findLevel(load float64) level {
	offset := 12 * len(mantissas)
	return level(sort.Search(2*offset, func(i int) bool { return level(i-offset).getLoad() > load }) - 1 - offset)
}

// maxStep levels are a factor of about 1.5. A run's CPU time is proportional to its
// load, so a larger step would waste time far above the threshold.
const maxStep level = 22

// bracket is a level that passes and a higher one that fails. Either may be one
// beyond the limits of the search, and then has not been tried.
type bracket struct{ passing, failing level }

func (b bracket) isClosed() bool { return b.failing-b.passing <= 1 }

// clampLevel returns the nearest level strictly inside the bracket.
func (b bracket) clampLevel(l level) level { return min(max(l, b.passing+1), b.failing-1) }

// findBoundary returns adjacent levels within b. It is an exponential search from
// start, then a bisection, so it takes 2 probes if start is at the boundary.
func (b bracket) findBoundary(start, step level, probe func(level) (passed bool, err error)) (bracket, error) {
	var hasPassed, hasFailed bool
	for next, probeCount := start, 1; !b.isClosed(); probeCount++ {
		next = b.clampLevel(next)
		passed, err := probe(next)
		if err != nil {
			return b, err
		}
		if passed {
			b.passing, hasPassed, next = next, true, next+step
		} else {
			b.failing, hasFailed, next = next, true, next-step
		}
		if hasPassed && hasFailed {
			next = b.passing + (b.failing-b.passing)/2
		} else if probeCount > 1 {
			step = min(3*step, maxStep)
		}
	}
	return b, nil
}
