package series

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/ecssim/ecssim/internal/format"
)

// rateBuckets is a request rate, per second, in consecutive buckets of equal duration.
type rateBuckets struct {
	timeline
	start  instant
	period time.Duration
	rates  []float64
}

// newRateBuckets allocates buckets for w. Their duration is the longest that aligns with both w and
// the periods that start at origin.
func newRateBuckets(path string, line timeline, w window, origin instant, period time.Duration) (rateBuckets, error) {
	step := computeGCD(period, computeGCD((w.start-origin).Round(time.Second), (w.end-w.start).Round(time.Second)))
	n := int64((w.end - w.start + step/2) / step)
	if n > maxPoints {
		return rateBuckets{}, newInputError(path, 0, "from", "%s in steps of %s is more than the limit of %s steps; set from and to",
			format.ShortDuration(w.end-w.start), format.ShortDuration(step), formatNumber(maxPoints))
	}
	return rateBuckets{line, w.start, step, make([]float64, max(n, 1))}, nil
}

func (b *rateBuckets) getDuration() time.Duration { return time.Duration(len(b.rates)) * b.period }

// setRate sets the rate of the buckets within [from, to), and returns their total duration.
func (b *rateBuckets) setRate(from, to instant, rate float64) time.Duration {
	index := func(at instant) int {
		return int(min(max(int64((at-b.start+b.period/2)/b.period), 0), int64(len(b.rates))))
	}
	part := b.rates[index(from):index(max(from, to))]
	for i := range part {
		part[i] = rate
	}
	return time.Duration(len(part)) * b.period
}

// resampleSeries converts a sorted series to equal buckets. A count covers one period, so a missing row is
// zero traffic, as in CloudWatch. A rate is a sample, so it applies until the next row.
func resampleSeries(t *rawSeries, options Options, notes *noteList) (rateBuckets, error) {
	all := sortAndDeduplicate(append(t.points, t.blanks...))
	if len(all) < 2 {
		return rateBuckets{}, newInputError(t.path, all[0].line, "",
			"the file has one value, so its period is unknown; give two rows or more, or use rate in place of a file")
	}
	period, _ := computeModalSpacing(all)
	period = cmp.Or(t.period, period)
	whole := window{all[0].at, all[len(all)-1].at + max(period, time.Second)}
	w, err := whole.applyBounds(t.path, t.timeline, options)
	if err != nil {
		return rateBuckets{}, err
	}
	first, _ := searchPoints(all, w.start+1)
	last, _ := searchPoints(all, w.end)
	points := all[max(first-1, 0):last]
	if len(points) > 10 && t.period == 0 { // enough points to infer the window's own period
		period, _ = computeModalSpacing(points)
	}
	step, err := t.findStep(points, period)
	if err != nil {
		return rateBuckets{}, err
	}
	if t.unit == Count {
		period = step
	}
	g := grid{origin: points[0].at, step: step, period: period}
	if last == len(all) { // the traffic ends with its last row, on the grid
		end := g.snapTime(all[last-1].at) + period
		if end > w.start && (options.To == "" || end < w.end) {
			w.end = end
		}
	}
	b, err := newRateBuckets(t.path, t.timeline, w, g.origin, step)
	if err != nil {
		return rateBuckets{}, err
	}
	err = b.fillRates(t, points, g, w.end, notes)
	return b, err
}

// grid is the nominal times of a series' rows, without collection jitter.
type grid struct {
	origin instant
	step   time.Duration // between possible row times
	period time.Duration // that one row covers
}

func (g grid) snapTime(at instant) instant { return g.origin + (at - g.origin).Round(g.step) }

// fillRates sets the rates from points up to end, and notes the gaps.
func (b *rateBuckets) fillRates(t *rawSeries, points []point, g grid, end instant, notes *noteList) error {
	seconds := map[Unit]float64{Count: g.period.Seconds(), PerSecond: 1, PerMinute: 60, perHour: 3600}[t.unit]
	var (
		gaps    int
		missing time.Duration
		inGap   bool
		gapRate float64
	)
	for i, p := range points {
		rate := p.value / seconds
		switch {
		case rate < 0:
			return newNegativeValueError(t, p)
		case rate > maxRate:
			return newInputError(t.path, p.line, "unit",
				"the traffic at %s is %.3g requests a second, above the limit of %s; check the value, column and unit",
				t.formatInstant(p.at), rate, formatNumber(maxRate))
		}
		from, next := g.snapTime(p.at), end
		if i+1 < len(points) {
			next = g.snapTime(points[i+1].at)
		}
		if !math.IsNaN(rate) {
			b.setRate(from, min(from+g.period, next), rate)
			from += g.period
			inGap = false
			if t.unit != Count {
				gapRate = rate
			}
		}
		if gap := b.setRate(from, next, gapRate); gap > 0 {
			if !inGap {
				gaps++
			}
			missing += gap
			inGap = true
		}
	}
	switch {
	case gaps == 0:
	case t.unit == Count:
		notes.addf("%s (%s in all) taken as no traffic", format.Plural(gaps, "gap"), format.ShortDuration(missing))
	default:
		notes.addf("%s (%s in all) filled with the rate before", format.Plural(gaps, "gap"), format.ShortDuration(missing))
	}
	return nil
}

// findStep returns the spacing of a grid that contains every point: period if they all fit it within
// the allowed jitter, or else a finer one.
func (t *rawSeries) findStep(points []point, period time.Duration) (step time.Duration, err error) {
	step = period
	if outlier := findOffGridPoint(points, period); outlier >= 0 || period == 0 {
		if step, err = t.findFinerStep(points, points[max(outlier, 0)], period); err != nil {
			return 0, err
		}
	}
	if t.unit == Count && t.period == 0 {
		return step, t.checkConstantPeriod(points, step)
	}
	return step, nil
}

// A row may be off its grid time by step/maxJitterDivisor: 7.5 s at a step of 60 s.
const maxJitterDivisor = 8

// findOffGridPoint returns the index of the first point that is off the grid or shares a grid time
// with the previous one, or -1.
func findOffGridPoint(points []point, step time.Duration) int {
	for i := 1; i < len(points); i++ {
		since, before := points[i].at-points[0].at, points[i-1].at-points[0].at
		jitter := (since - since.Round(step)).Abs()
		if step == 0 || jitter > step/maxJitterDivisor || since.Round(step) == before.Round(step) {
			return i
		}
	}
	return -1
}

// findFinerStep returns the grid spacing of points, given that outlier does not fit period.
func (t *rawSeries) findFinerStep(points []point, outlier point, period time.Duration) (time.Duration, error) {
	step := computeCommonStep(points)
	// Sparse counts have a finer period only if some rows are one step apart.
	adjacent := false
	for i := 1; i < len(points); i++ {
		distance := (points[i].at - points[i-1].at).Round(time.Second)
		if distance == 0 {
			return 0, newInputError(t.path, points[i].line, "",
				"the rows at %s are less than a second apart; add them up into rows of a second or more or, if each is one request, keep only the time column",
				t.formatInstant(points[i].at))
		}
		adjacent = adjacent || distance == step
	}
	if step == 0 || t.unit == Count && !adjacent {
		return 0, newInputError(t.path, outlier.line, "",
			"the row at %s is not aligned with the others, which are %s apart, so its count covers an unknown time; correct or remove it",
			t.formatInstant(outlier.at), format.ShortDuration(period))
	}
	return step, nil
}

// checkConstantPeriod rejects counts whose period changes, as CloudWatch's does with the data's age:
// five-minute sums would be read as spikes between gaps. An idle service also has evenly spaced gaps,
// but low counts. So it requires minRunLength consecutive rows with at least half the median count,
// and at least 10.
func (t *rawSeries) checkConstantPeriod(points []point, period time.Duration) error {
	const minRunLength = 5
	spacing := func(i int) time.Duration { return (points[i+1].at - points[i].at).Round(period) }
	var typical []float64
	for i := range len(points) - 1 {
		if spacing(i) == period && !math.IsNaN(points[i].value) {
			typical = append(typical, points[i].value)
		}
	}
	if len(typical) == 0 {
		return nil
	}
	slices.Sort(typical)
	minBusyCount, run := max(typical[len(typical)/2]/2, 10), 0
	for i := range len(points) - 1 {
		switch {
		case spacing(i) == period, points[i].value < minBusyCount, math.IsNaN(points[i].value):
			run = 0
		case i > 0 && spacing(i) != spacing(i-1):
			run = 1
		default:
			run++
		}
		if run == minRunLength {
			p := points[i+1-minRunLength]
			return newInputError(t.path, p.line, "from",
				"the rows from %s are %s apart and others %s, so their counts cover different times; export one period, or choose one part with from and to",
				t.formatInstant(p.at), format.ShortDuration(spacing(i)), format.ShortDuration(period))
		}
	}
	return nil
}
