package series

import (
	"cmp"
	"slices"
	"time"
)

// point is one value of a series.
type point struct {
	at    instant
	value float64
	line  int // 0 in JSON
}

// rawSeries is a series as read from a file, before its unit is resolved and it is resampled.
type rawSeries struct {
	path, name, id string
	column         int               // from 1, in a CSV file
	header         string            // of that column
	seriesName     string            // the label cells of a long-format CSV file
	labels         map[string]string // of a series that is one part of a metric
	period         time.Duration     // that the format states for each value, or 0
	statistic      string
	role           Role
	unit           Unit
	errorMessage   string // set if the export reports an error for the series
	isTruncated    bool   // the export stopped before its last page
	isCounter      bool   // the values were a running total, and are now its rate
	duplicateCount int64  // duplicate rows that were removed
	timeline
	points []point
	blanks []point // rows with no value, which determine the period and the extent; their value is NaN
}

// classifyByName sets the role, statistic and unit from the series' name and ID.
func (t *rawSeries) classifyByName() {
	t.role = cmp.Or(matchName(roleRules, t.name), matchName(roleRules, t.id))
	t.statistic = cmp.Or(matchName(statisticRules, t.name), matchName(statisticRules, t.id))
	t.unit = parseUnit(t.getTitle())
	if idUnit := parseUnit(t.id); idUnit != "" && idUnit != Count && idUnit != t.unit {
		t.unit = "" // Id "rps" contradicts Label "RequestCount"
	}
}

// getTitle returns the name by which `column` selects the series.
func (t *rawSeries) getTitle() string { return cmp.Or(t.name, t.id) }

// hasStatedStatistic reports whether the statistic comes from an export's own fields, not from a
// free-text CSV header.
func (t *rawSeries) hasStatedStatistic() bool { return t.column == 0 || t.id != "" }

// sortPoints sorts the points by time and removes duplicates.
func (t *rawSeries) sortPoints() error {
	slices.SortStableFunc(t.points, comparePoints)
	kept := t.points[:0]
	var repeat point
	for _, p := range t.points {
		if len(kept) == 0 || p.at != kept[len(kept)-1].at {
			kept = append(kept, p)
			continue
		}
		if before := kept[len(kept)-1]; before.value != p.value {
			return newInputError(t.path, p.line, "",
				"%s has two values, %s and %s; keep one row for each time (if the clocks went back then, set timezone)",
				t.formatInstant(p.at), formatNumber(before.value), formatNumber(p.value))
		}
		repeat = p
		t.duplicateCount++
	}
	// If over a third of a table's rows are duplicates, they are separate counts, and removing them would lose requests.
	if repeat.line > 0 && t.duplicateCount*3 > int64(len(t.points)) {
		return newInputError(t.path, repeat.line, "",
			"%s is repeated, as are over a third of the times; add the values up into one row for each time", t.formatInstant(repeat.at))
	}
	t.points = kept
	return nil
}

// findConflict returns the first time at which two sorted series have different values.
func (t *rawSeries) findConflict(u *rawSeries) (instant, bool) {
	for _, p := range u.points {
		if i, found := searchPoints(t.points, p.at); found && t.points[i].value != p.value {
			return p.at, true
		}
	}
	return 0, false
}

func searchPoints(points []point, at instant) (int, bool) {
	return slices.BinarySearchFunc(points, at, func(p point, at instant) int { return cmp.Compare(p.at, at) })
}

// mergePoints adds the points of u, another export of the same series with no conflict.
func (t *rawSeries) mergePoints(u *rawSeries) {
	overlapIndex, _ := searchPoints(t.points, u.getStart())
	merged := sortAndDeduplicate(slices.Concat(t.points[overlapIndex:], u.points))
	t.duplicateCount += int64(len(t.points) - overlapIndex + len(u.points) - len(merged))
	t.points = append(t.points[:overlapIndex], merged...)
	t.zone = cmp.Or(t.zone, u.zone)
	if t.period != u.period {
		t.period = 0
	}
	t.isTruncated = t.isTruncated && u.isTruncated
	t.errorMessage = cmp.Or(t.errorMessage, u.errorMessage)
	t.duplicateCount += u.duplicateCount
	t.blanks = append(t.blanks, u.blanks...)
}

// getStart returns the time of the first point, or maxInstant if there is none.
func (t *rawSeries) getStart() instant {
	if len(t.points) == 0 {
		return maxInstant
	}
	return t.points[0].at
}

func comparePoints(a, b point) int { return cmp.Compare(a.at, b.at) }

func sortAndDeduplicate(points []point) []point {
	slices.SortStableFunc(points, comparePoints)
	return slices.CompactFunc(points, func(a, b point) bool { return a.at == b.at })
}

// computeModalSpacing returns the most frequent interval between sorted points, in whole seconds, and
// its share of the intervals. Of equally frequent ones it returns the shortest.
func computeModalSpacing(points []point) (period time.Duration, share float64) {
	seen := map[time.Duration]int{}
	for i := 1; i < len(points); i++ {
		d := (points[i].at - points[i-1].at).Round(time.Second)
		seen[d]++
		if seen[d] > seen[period] || seen[d] == seen[period] && d < period {
			period = d
		}
	}
	return period, float64(seen[period]) / float64(max(len(points)-1, 1))
}

// computeCommonStep returns the greatest common divisor of the intervals between points, in whole
// seconds.
func computeCommonStep(points []point) (step time.Duration) {
	for _, p := range points {
		step = computeGCD(step, (p.at - points[0].at).Round(time.Second))
	}
	return step
}

func computeGCD(a, b time.Duration) time.Duration {
	for b != 0 {
		a, b = b, a%b
	}
	return a.Abs()
}
