package scenarios

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
	_ "time/tzdata" // for machines without a time zone database

	"github.com/ecssim/ecssim/internal/duration"
	"github.com/ecssim/ecssim/internal/format"
)

// parseDuration reads "90s", "1h30m" or "1d12h". Only zero needs no unit.
func parseDuration(raw any) (time.Duration, bool) {
	if f, ok := parseNumber(raw, ""); ok {
		return 0, f == 0
	}
	s, _ := raw.(string)
	return duration.Parse(s)
}

// durationKind accepts a duration from low to high.
func durationKind(low, high time.Duration) *valueKind {
	description := "a duration from " + FormatValue(low) + " to " + FormatValue(high)
	return &valueKind{description, jsonObject{"type": "string"}, func(n *node) (any, error) {
		d, ok := parseDuration(n.value)
		if ok && d >= low && d <= high {
			return d, nil
		}
		if f, bare := parseNumber(n.value, ""); bare && f > 0 {
			return nil, fmt.Errorf(`a duration with a unit, such as "%[1]sms", "%[1]ss" or "%[1]sm"`, format.Decimal(f))
		}
		if !ok {
			return nil, errors.New(description + `, written like "12ms", "90s", "1h30m" or "1d"`)
		}
		return nil, errors.New(description)
	}}
}

// timeSpec is an unresolved time: an offset from the start of the run, a clock time or a date.
type timeSpec struct {
	offset      time.Duration // from the start, or from midnight for a clock time
	isClockTime bool
	date        time.Time // an absolute time, unless zero
}

var clockTimePattern = regexp.MustCompile(`^([01]?\d|2[0-4]):([0-5]\d)(?::([0-5]\d))?$`)

func parseTimeSpec(raw any) (timeSpec, bool) {
	if t, ok := raw.(time.Time); ok && t.Year() == 0 {
		raw = t.Format(time.TimeOnly)
	}
	s, _ := raw.(string)
	if m := clockTimePattern.FindStringSubmatch(strings.TrimSpace(s)); m != nil {
		d, err := time.ParseDuration(m[1] + "h" + m[2] + "m0" + m[3] + "s")
		return timeSpec{offset: d, isClockTime: true}, err == nil
	}
	if d, ok := parseDuration(raw); ok {
		return timeSpec{offset: d}, true
	}
	t, ok := parseDate(raw)
	return timeSpec{date: t}, ok
}

func (m timeSpec) formatTOML() string {
	switch {
	case m.isClockTime:
		s := int(m.offset.Seconds())
		return quoteString(strings.TrimSuffix(fmt.Sprintf("%02d:%02d:%02d", s/3600, s/60%60, s%60), ":00"))
	case !m.date.IsZero():
		return FormatValue(m.date)
	}
	return FormatValue(m.offset)
}

// getOffset returns the offset of m from start. A clock time resolves to its first occurrence at or after the offset
// after; wrapped reports that this is on the next day.
func (m timeSpec) getOffset(start time.Time, after time.Duration) (at time.Duration, wrapped bool) {
	switch {
	case m.isClockTime:
		earliest := start.Add(after)
		y, month, d := earliest.Date()
		t := time.Date(y, month, d, 0, 0, int(m.offset.Seconds()), 0, start.Location())
		wrapped = t.Before(earliest)
		if wrapped {
			t = t.AddDate(0, 0, 1)
		}
		return t.Sub(start), wrapped
	case !m.date.IsZero():
		return applyDefaultZone(m.date, start.Location()).Sub(start), false
	}
	return m.offset, false
}

// unspecifiedZone marks a date that was written without an offset.
var unspecifiedZone = time.FixedZone("none", 0)

// applyDefaultZone interprets t in zone if it was written without a UTC offset.
func applyDefaultZone(t time.Time, zone *time.Location) time.Time {
	if t.Location() != unspecifiedZone {
		return t
	}
	return replaceZone(t, zone)
}

func replaceZone(t time.Time, zone *time.Location) time.Time {
	return time.Date(t.Year(), t.Month(), t.Day(), t.Hour(), t.Minute(), t.Second(), 0, zone)
}

// parseDate parses a date or a date and time, quoted or not. The decoder puts local dates in the machine's time zone,
// on which a result must not depend.
func parseDate(raw any) (time.Time, bool) {
	if s, ok := raw.(string); ok {
		if n := parseValue(strings.ReplaceAll(s, "/", "-")); n != nil {
			raw = n.value
		}
	}
	t, ok := raw.(time.Time)
	zone := unspecifiedZone
	if _, offset := t.Zone(); !strings.HasSuffix(t.Location().String(), "-local") {
		zone = time.UTC
		if offset != 0 {
			zone = time.FixedZone("", offset)
		}
	}
	return replaceZone(t, zone), ok && t.Year() >= 1970 && t.Year() < 2200
}

// trafficPoint is a rate per second at a time.
type trafficPoint struct {
	at   timeSpec
	rate float64
}

func (p trafficPoint) formatTOML() string {
	return "[" + p.at.formatTOML() + ", " + format.Decimal(p.rate) + "]"
}

const timeSpecDescription = `a time from the start ("45m"), a clock time ("11:45") or a date and time`

var (
	timeSpecKind = newSimpleKind(timeSpecDescription, jsonObject{"type": "string"}, parseTimeSpec)

	dateKind = newSimpleKind("a date and time from 1970 to 2199, such as 2027-01-04T11:00:00+09:00", jsonObject{"type": "string"}, parseDate)

	ratePointKind = &valueKind{`a time and a rate, such as ["30m", 400]`,
		jsonObject{"type": "array", "minItems": 2, "maxItems": 2, "items": newTypeSchema("number", "string")},
		func(n *node) (any, error) {
			if n.shape != array || len(n.children) != 2 {
				return nil, errors.New(`a time and a rate, such as ["30m", 400]`)
			}
			at, ok := parseTimeSpec(n.children[0].value)
			if !ok {
				return nil, errors.New("a pair that begins with " + timeSpecDescription)
			}
			r, ok := parseRate(n.children[1].value)
			if !ok {
				return nil, errors.New("a pair that ends with " + rateKind.description)
			}
			return trafficPoint{at, r}, nil
		}}

	// windowBoundKind parses to text, because a clock time is resolved against the traffic file's dates.
	windowBoundKind = newSimpleKind(`a date, a date and time, a clock time, or a time from the file's start ("90m")`,
		jsonObject{"type": "string"}, func(raw any) (string, bool) {
			if _, ok := raw.(time.Time); !ok {
				return parseText(raw)
			}
			m, ok := parseTimeSpec(raw)
			if !m.isClockTime && raw.(time.Time).Location().String() == "date-local" {
				return m.date.Format(time.DateOnly), ok
			}
			if clock, err := strconv.Unquote(m.formatTOML()); err == nil {
				return clock, ok
			}
			return m.formatTOML(), ok
		})

	timeZoneKind = newSimpleKind(`an IANA time zone, such as "Asia/Tokyo"`, jsonObject{"type": "string"}, func(raw any) (string, bool) {
		name, _ := raw.(string)
		_, err := time.LoadLocation(name)
		return name, err == nil && name != "" && name != "Local"
	})
)
