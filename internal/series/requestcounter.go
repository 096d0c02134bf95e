package series

import (
	"maps"
	"slices"
	"time"
)

// requestCounter counts requests per second. Its memory is proportional to the number of minutes with
// requests, not to the number of requests.
type requestCounter struct {
	timeline
	minutes map[instant]*[60]uint32
	total   int64
}

// maxMinutes bounds the size of a requestCounter, whatever the times in a file.
const maxMinutes = maxSpanDays * 24 * 60

func (t *requestCounter) getMinuteCounts(at instant) *[60]uint32 {
	m := t.minutes[at]
	if m == nil {
		if t.minutes == nil {
			t.minutes = map[instant]*[60]uint32{}
		}
		m = new([60]uint32)
		t.minutes[at] = m
	}
	return m
}

func (t *requestCounter) addRequest(path string, at instant) error {
	t.getMinuteCounts(at.Truncate(time.Minute))[at%time.Minute/time.Second]++
	t.total++
	if len(t.minutes) > maxMinutes {
		return newInputError(path, 0, "", "the requests cover more than the limit of %d days; keep only the days you need", maxSpanDays)
	}
	return nil
}

func (t *requestCounter) mergeCounts(u *requestCounter) {
	t.total += u.total
	for at, counts := range u.minutes {
		m := t.getMinuteCounts(at)
		for second, n := range counts {
			m[second] += n
		}
	}
}

func sumCounts(counts *[60]uint32) (total float64) {
	for _, n := range counts {
		total += float64(n)
	}
	return total
}

// toBuckets returns counts per second if arrivals are bursty, and per minute otherwise. Poisson
// variation between seconds carries no information, and `scale` would amplify it into false bursts.
func (t *requestCounter) toBuckets(path string, options Options) (rateBuckets, error) {
	starts := slices.Sorted(maps.Keys(t.minutes))
	w, err := window{starts[0], starts[len(starts)-1] + time.Minute}.applyBounds(path, t.timeline, options)
	if err != nil {
		return rateBuckets{}, err
	}
	starts = slices.DeleteFunc(starts, func(at instant) bool { return at+time.Minute <= w.start || at >= w.end })
	// Twice the Poisson variance is over 5 standard errors above it even for one minute: sqrt(2/59) = 0.18.
	const burstyDispersion = 2
	period := time.Minute
	if w.start%period != 0 || w.end%period != 0 || t.computeDispersion(starts) > burstyDispersion && w.end-w.start <= maxPoints*time.Second {
		period = time.Second
	}
	b, err := newRateBuckets(path, t.timeline, w, 0, period)
	if err != nil {
		return b, err
	}
	for _, at := range starts {
		if period == time.Minute {
			b.setRate(at, at+period, sumCounts(t.minutes[at])/60)
			continue
		}
		for second, n := range t.minutes[at] {
			from := at + time.Duration(second)*time.Second
			b.setRate(from, from+time.Second, float64(n))
		}
	}
	return b, nil
}

// computeDispersion returns the variance-to-mean ratio of the counts per second, averaged over the
// minutes at starts. It is 1 for Poisson arrivals.
func (t *requestCounter) computeDispersion(starts []instant) float64 {
	var chiSquared float64
	for _, at := range starts {
		mean := sumCounts(t.minutes[at]) / 60
		for _, n := range t.minutes[at] {
			chiSquared += (float64(n) - mean) * (float64(n) - mean) / mean
		}
	}
	return chiSquared / float64(59*max(len(starts), 1))
}

// exceedsMalformedLimit reports whether more than 3 lines plus 0.1% are malformed. The allowance
// covers logs that were truncated mid-line; more would be lost traffic.
func exceedsMalformedLimit(malformedCount, lines int64) bool { return malformedCount > 3+lines/1000 }
