package series

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/ecssim/ecssim/internal/duration"
)

// numericTimeFormat is the interpretation of plain numbers in the time column.
type numericTimeFormat struct {
	unit         time.Duration // of elapsed times
	isSerialDate bool          // days since 1899-12-30, as in a spreadsheet
	isEpoch      bool
}

// defaultDate is the date of a file that has only clock times: the Monday on which a scenario starts
// by default.
var defaultDate = time.Date(2027, 1, 4, 0, 0, 0, 0, time.UTC)

// inferNumericTimeFormat infers from the header and the first rows whether a numeric time column has
// Unix times, spreadsheet serial dates or elapsed times.
func (t *table) inferNumericTimeFormat() error {
	name := t.getHeader(t.timeColumn)
	if !isTimeHeader(name) && matchName(roleRules, name) != "" {
		return newInputError(t.path, 0, "", "found no time column, only %s; add one, with timestamps or elapsed seconds", formatNames(t.header))
	}
	low, high, fractions, n := math.Inf(1), math.Inf(-1), false, 0
	err := t.forEachRow(func(r row) error {
		if v, err := t.parseValue(r, t.timeColumn); err == nil {
			low = min(low, v)
			high = max(high, v)
			fractions = fractions || v != math.Trunc(v)
		}
		n++
		if n == sampleRows {
			return errStopIteration
		}
		return nil
	})
	unit := matchName(timeUnitRules, name)
	hasValues := len(t.findValueColumns()) > 0
	switch {
	case low >= minEpochSeconds:
		t.numericTime.isEpoch = true
	case unit == 0 && low > 30_000 && high < 70_000 && (fractions && hasValues || strings.Contains(normalizeName(name), "date")):
		t.numericTime.isSerialDate = true // 1982 to 2091
	case unit == 0 && hasValues && n > 1 && high-low == float64(n-1) && !genericTimeWord.MatchString(normalizeName(name)):
		return newInputError(t.path, t.firstLine, "",
			"the rows are numbered, but not in any unit of time; name the time column \"seconds\", \"minutes\" or \"hours\" in a header")
	default:
		t.isElapsed, t.numericTime.unit = true, cmp.Or(unit, time.Second)
		if unit == 0 {
			t.assumption = "times taken as seconds"
		}
	}
	return err
}

var genericTimeWord = compileWordPattern(`t|time|timestamp|elapsed|offset`)

// inferMidnightWrap sets wrapsAtMidnight, unless a clock time decreases by less than 12 hours, which
// shows that the rows are unordered.
func (t *table) inferMidnightWrap() error {
	t.zone, t.wrapsAtMidnight = cmp.Or(t.options.Location, time.UTC), true
	t.assumption = "times have no date, taken as hours and minutes of a Monday"
	var last time.Duration
	return t.forEachRow(func(r row) error {
		s, _ := splitTimestamp(r.getCell(t.timeColumn))
		if s.clock < last && last-s.clock < day/2 {
			t.wrapsAtMidnight = false
			return errStopIteration
		}
		last = s.clock
		return nil
	})
}

// inferDateOrder sets options.DateOrder if exactly one order is valid for every row.
func (t *table) inferDateOrder() error {
	orders := slices.Clone(DateOrders)
	return t.forEachRow(func(r row) error {
		s, _ := splitTimestamp(r.getCell(t.timeColumn))
		validOrders := slices.DeleteFunc(slices.Clone(orders), func(order string) bool {
			_, ok := parseDateInOrder(order, s.date)
			return !ok
		})
		if len(validOrders) == 1 {
			t.options.DateOrder = validOrders[0]
			return errStopIteration
		} else if len(validOrders) > 0 {
			orders = validOrders
		}
		return nil
	})
}

// parseRowTime returns the time of r. Call it for rows in the file's order.
func (t *table) parseRowTime(r row) (instant, error) {
	cell := r.getCell(t.timeColumn)
	at, ok := instant(0), false
	switch t.kinds[t.timeColumn] {
	case kindNumber:
		if v, err := t.parseValue(r, t.timeColumn); err == nil {
			at, ok = t.convertNumericTime(cell, v)
		} else if detectDecimalMark(cell) == ambiguousMark {
			return 0, err
		}
	case kindElapsed:
		at, ok = duration.Parse(cell)
	case kindClock:
		if s, isTimestamp := splitTimestamp(cell); isTimestamp && s.date == "" {
			at, ok = toInstant(combineDateAndClock(defaultDate, s.clock, t.zone))
			if t.wrapsAtMidnight && at < t.previousTime {
				at += (t.previousTime - at + day - 1) / day * day
			}
		}
	default:
		if t.clockColumn >= 0 {
			cell += " " + r.getCell(t.clockColumn)
		}
		parsed, hasZone, err := parseTimestamp(cell, t.options.DateOrder, t.getDefaultZone())
		if err == errDateOrder {
			if err := t.inferDateOrder(); err != nil {
				return 0, err
			}
			parsed, hasZone, err = parseTimestamp(cell, t.options.DateOrder, t.getDefaultZone())
		}
		if err != nil {
			return 0, wrapTimeError(t.path, r.line, cell, err)
		}
		at, ok = t.resolveRepeatedHour(parsed, hasZone)
	}
	if !ok || at >= maxInstant {
		return 0, wrapTimeError(t.path, r.line, cell, errNotTime)
	}
	t.previousTime = at
	return at, nil
}

func (t *table) convertNumericTime(cell string, v float64) (instant, bool) {
	switch {
	case t.numericTime.isEpoch:
		// As Unix time, 202603021200 would be in 1976.
		if (len(cell) == 12 || len(cell) == 14) && (cell[:2] == "19" || cell[:2] == "20") {
			if parsed, err := time.ParseInLocation("20060102150405"[:len(cell)], cell, t.getDefaultZone()); err == nil {
				return t.resolveRepeatedHour(parsed, false)
			}
		}
		at, ok := t.resolveRepeatedHour(convertEpoch(v), true)
		return at, ok && v >= minEpochSeconds
	case t.numericTime.isSerialDate:
		if v < 0 || v > 1e5 {
			return 0, false
		}
		date := time.Date(1899, 12, 30, 0, 0, 0, 0, time.UTC).AddDate(0, 0, int(v))
		clock := time.Duration(math.Round((v-math.Floor(v))*86400)) * time.Second
		return t.resolveRepeatedHour(combineDateAndClock(date, clock, t.getDefaultZone()), false)
	}
	v *= float64(t.numericTime.unit)
	return instant(math.Round(v)), v >= 0 && v < float64(maxInstant)
}

// getDefaultZone returns the zone for times that have none.
func (t *table) getDefaultZone() *time.Location {
	if t.options.Location == nil || t.hasUTCHeader() {
		return time.UTC
	}
	return t.options.Location
}

func (t *table) hasUTCHeader() bool {
	name := t.getHeader(t.timeColumn)
	return (strings.Contains(name, "UTC") || strings.Contains(name, "utc")) && !strings.ContainsAny(name, "+-")
}

// resolveRepeatedHour converts parsed to an instant. In the hour that repeats when daylight saving
// time ends, it chooses the instant nearer to the previous row's.
func (t *table) resolveRepeatedHour(parsed time.Time, hasZone bool) (instant, bool) {
	t.inferZone(parsed, hasZone || t.hasUTCHeader(), t.options.Location)
	at, ok := toInstant(parsed)
	if hasZone || parsed.Location() == time.UTC {
		return at, ok
	}
	other, _ := toInstant(findRepeatedTime(parsed))
	nearest, farthest := max(at, other), min(at, other)
	if (farthest - t.previousTime).Abs() < (nearest - t.previousTime).Abs() {
		nearest, farthest = farthest, nearest
	}
	if nearest == t.previousTime && nearest%time.Hour == 0 {
		return farthest, ok // two consecutive hourly rows have the same clock time
	}
	return nearest, ok
}
