package series

import (
	"cmp"
	"errors"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// Errors from parsing a timestamp. Each has its own remedy.
var (
	errNotTime   = errors.New("not a time")
	errDateOrder = errors.New("ambiguous day and month order")
	errZoneName  = errors.New("unknown zone name")
)

// wrapTimeError converts an error from parseTimestamp to an input error with a remedy.
func wrapTimeError(path string, line int, text string, err error) error {
	switch err {
	case errDateOrder:
		return newInputError(path, line, "date_order",
			"the order of day, month and year in %s is ambiguous; set date_order = \"dmy\", \"mdy\" or \"ymd\"",
			quoteText(text))
	case errZoneName:
		return newInputError(path, line, "timezone",
			"the zone name in %s has no offset; set timezone to the IANA zone that uses it, such as \"Asia/Tokyo\" for JST",
			quoteText(text))
	}
	return newInputError(path, line, "",
		"%s is not a time like those of the other rows, from 1970 to 2100; correct or remove the line", quoteText(text))
}

// clockPattern matches a time of day: hour, minute, second, fraction, am or pm,
// offset, and zone name.
var clockPattern = regexp.MustCompile(
	`(\d{1,2}):(\d\d)(?::(\d\d)(?:[.,](\d{1,9})\d*)?)?(?i: ?([ap])\.?m\b\.?)?(?: ?(?:UTC|GMT)? ?([-+]\d{1,2}(?::?\d\d)?)\b)?(?: ?\(?([A-Z]{3,4}|[Zz]|utc)\b\)?)?`)

// timestampParts is a timestamp split into its date, clock time and zone.
type timestampParts struct {
	date     string // with single spaces between its parts; empty if there is only a clock
	isDotted bool   // the date was written 02.03.2026
	clock    time.Duration
	hasClock bool
	offset   string
	zoneName string
}

var (
	dateSeparator = regexp.MustCompile(`(?i)\b(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\b|\bat\b|(\d)(?:st|nd|rd|th)\b|[-/.,\s年月日]`)
	dottedDate    = regexp.MustCompile(`^\d+\. ?\d+\.`)
)

func splitTimestamp(text string) (s timestampParts, ok bool) {
	// Apache's 02/Mar/2026:12:00:00 would otherwise parse as the clock time 26:12.
	if i := strings.IndexByte(text, ':'); i >= 5 && text[i-5] == '/' && isAllDigits(text[i-4:i]) {
		text = text[:i] + " " + text[i+1:]
	}
	if m := clockPattern.FindStringSubmatch(text); m != nil {
		part := func(digits string) time.Duration {
			n, _ := strconv.Atoi(digits)
			return time.Duration(n)
		}
		hour := part(m[1])
		if part(m[2]) > 59 || part(m[3]) > 60 || m[5] != "" && hour > 12 {
			return s, false
		}
		if m[5] != "" {
			hour %= 12
			if strings.EqualFold(m[5], "p") {
				hour += 12
			}
		}
		s.clock = hour*time.Hour + part(m[2])*time.Minute + part(m[3])*time.Second + part((m[4] + "000000000")[:9])
		s.hasClock, s.offset, s.zoneName = true, m[6], strings.ToUpper(m[7])
		before, after, _ := strings.Cut(text, m[0])
		text = strings.TrimRight(before, "Tt_") + " " + after
	}
	s.isDotted = dottedDate.MatchString(text)
	s.date = strings.Join(strings.Fields(dateSeparator.ReplaceAllString(text, "$1 ")), " ")
	return s, s.hasClock || s.date != ""
}

// dateLayouts maps each `date_order` to its layouts. The empty order has the unambiguous ones.
var dateLayouts = map[string][]string{
	"":    {"2006 1 2", "20060102", "Jan 2 2006", "2 Jan 2006", "January 2 2006", "2 January 2006", "2006 Jan 2", "2 Jan 06"},
	"dmy": {"2 1 2006", "2 1 06"},
	"mdy": {"1 2 2006", "1 2 06"},
	"ymd": {"06 1 2"},
}

// DateOrders are the values that [Options.DateOrder] takes.
var DateOrders = []string{"dmy", "mdy", "ymd"}

func parseDateInOrder(order, date string) (time.Time, bool) {
	for _, layout := range dateLayouts[order] {
		if t, err := time.Parse(layout, date); err == nil {
			return t, true
		}
	}
	return time.Time{}, false
}

// parseDate returns the date. If order is empty, all orders that give a valid date must give the same
// one.
func (s timestampParts) parseDate(order string) (time.Time, error) {
	if t, ok := parseDateInOrder("", s.date); ok {
		return t, nil
	}
	orders := DateOrders
	if order != "" {
		orders = []string{order}
	} else if s.isDotted {
		orders = []string{"dmy"} // no locale writes month.day.year
	}
	found, err := time.Time{}, errNotTime
	for _, order := range orders {
		if t, ok := parseDateInOrder(order, s.date); ok && err == nil && !t.Equal(found) {
			return found, errDateOrder
		} else if ok {
			found, err = t, nil
		}
	}
	return found, err
}

// parseTimestamp parses a date with an optional time. The result is in local unless text has a zone,
// which hasZone reports.
func parseTimestamp(text, order string, local *time.Location) (t time.Time, hasZone bool, err error) {
	// Fast path for the ISO 8601 forms, because a log has millions of timestamps.
	if len(text) >= 16 && text[4] == '-' {
		if length := min(len(text), len(time.DateTime)); !strings.ContainsAny(text[length:], "Z+- ") {
			if t, err := time.ParseInLocation(("2006-01-02" + text[10:11] + "15:04:05")[:length], text, local); err == nil && (length == 16 || length == 19) {
				return t, false, nil
			}
		} else if t, err := time.ParseInLocation(time.RFC3339, text, time.UTC); err == nil {
			return t, true, nil
		} else if t, err := time.ParseInLocation("2006-01-02 15:04:05 -0700", text, time.UTC); err == nil {
			return t, true, nil
		}
	}
	s, ok := splitTimestamp(text)
	if !ok || s.clock > day {
		return t, false, errNotTime
	}
	date, err := s.parseDate(order)
	if err != nil {
		return t, false, err
	}
	switch {
	case s.offset != "":
		digits := strings.Replace(s.offset[1:], ":", "", 1)
		n, _ := strconv.Atoi(digits)
		if len(digits) <= 2 {
			n *= 100
		}
		if s.offset[0] == '-' {
			n = -n
		}
		return combineDateAndClock(date, s.clock, time.FixedZone("", n/100*3600+n%100*60)), true, nil
	case s.zoneName == "Z" || s.zoneName == "UTC" || s.zoneName == "GMT":
		return combineDateAndClock(date, s.clock, time.UTC), true, nil
	case s.zoneName != "":
		t = combineDateAndClock(date, s.clock, local)
		for _, t := range []time.Time{t, findRepeatedTime(t)} {
			if name, _ := t.Zone(); name == s.zoneName {
				return t, true, nil
			}
		}
		return t, false, errZoneName
	}
	return combineDateAndClock(date, s.clock, local), false, nil
}

// combineDateAndClock returns the time in zone with the calendar day of date and the time of day
// clock.
func combineDateAndClock(date time.Time, clock time.Duration, zone *time.Location) time.Time {
	return time.Date(date.Year(), date.Month(), date.Day(), 0, 0, int(clock/time.Second), int(clock%time.Second), zone)
}

// findRepeatedTime returns the other time with t's clock reading, if t is in the hour that repeats
// when daylight saving time ends. Otherwise it returns t.
func findRepeatedTime(t time.Time) time.Time {
	for _, u := range []time.Time{t.Add(time.Hour), t.Add(-time.Hour)} {
		if u.Hour() == t.Hour() && u.Minute() == t.Minute() {
			return u
		}
	}
	return t
}

// minEpochSeconds is the lowest number that is read as Unix time. It is in 1973, and 3 years as
// elapsed seconds, which exceeds maxSpanDays.
const minEpochSeconds = 1e8

// convertEpoch converts Unix time in seconds, milliseconds, microseconds or nanoseconds.
func convertEpoch(v float64) time.Time {
	for v >= minEpochSeconds*1000 {
		v /= 1000
	}
	return time.UnixMicro(int64(math.Round(v * 1e6))).UTC()
}

// ParseTime parses a date, a date and time, or Unix time in seconds or a finer unit.
// Text with no zone is in zone, or in UTC if zone is nil. It rejects an ambiguous
// date such as 03/04/2026, and times outside 1970 to 2100.
func ParseTime(text string, zone *time.Location) (time.Time, bool) {
	t, _, err := parseTimestampOrEpoch(normalizeCell(text), "", zone)
	_, inRange := toInstant(t)
	return t, err == nil && inRange
}

// parseTimestampOrEpoch parses a timestamp or Unix time. A nil local is UTC.
func parseTimestampOrEpoch(text, order string, local *time.Location) (t time.Time, hasZone bool, err error) {
	if len(text) > 4 && text[4] != '-' {
		if v, err := strconv.ParseFloat(text, 64); err == nil && v >= minEpochSeconds && v < 1e19 {
			return convertEpoch(v), true, nil
		}
	}
	return parseTimestamp(text, order, cmp.Or(local, time.UTC))
}
