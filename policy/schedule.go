package policy

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	_ "time/tzdata" // fallback for machines without a time zone database

	cron "github.com/netresearch/go-cron"
)

// Schedule is a parsed at, rate or cron expression.
type Schedule struct {
	once     time.Time
	interval time.Duration
	cron     cron.Schedule // operates on local wall-clock times labelled as UTC
	zone     *time.Location
}

const firstYear, lastYear = 1970, 2199

var (
	expressionPattern = regexp.MustCompile(`^(AT|RATE|CRON) *\(([^()]*)\)$`)
	ratePattern       = regexp.MustCompile(`^([1-9]\d{0,4}) *(MINUTE|HOUR|DAY)S?$`)
	cronFieldPattern  = regexp.MustCompile(`^[0-9A-Z*?/#-]+(,[0-9A-Z*?/#-]+)*$`)
	stepRangePattern  = regexp.MustCompile(`^(\*|\d\d?)(?:-(\d\d?))?/(\d\d?)$`)
	yearRangePattern  = regexp.MustCompile(`^(\*|\d{4})(?:-(\d{4}))?(/\d{1,3})?$`)
	weekdays          = []string{"SUN", "MON", "TUE", "WED", "THU", "FRI", "SAT"}
	cronParser        = cron.MustNewParser(cron.Second | cron.Minute | cron.Hour | cron.Dom | cron.Month | cron.Dow | cron.Year | cron.Extended).
				WithMaxSearchYears(lastYear - firstYear)
)

func loadZone(name string) (*time.Location, error) {
	if name == "Local" {
		return nil, errors.New("time zone \"Local\" would make results differ between machines")
	}
	return time.LoadLocation(name)
}

// ParseSchedule reads "at(2027-01-04T08:00:00)", "rate(2 hours)" or
// "cron(0 8 ? * MON-FRI *)" as AWS does, with times in the given zone.
func ParseSchedule(expression string, zone *time.Location) (*Schedule, error) {
	parts := expressionPattern.FindStringSubmatch(strings.ToUpper(strings.TrimSpace(expression)))
	if parts == nil {
		return nil, fmt.Errorf("%q is not a schedule: write cron(0 8 ? * MON-FRI *), rate(2 hours) or at(2027-01-04T08:00:00)", expression)
	}
	s, body := &Schedule{zone: zone}, strings.TrimSpace(parts[2])
	switch parts[1] {
	case "AT":
		clock, err := time.Parse("2006-01-02T15:04:05", body)
		if err != nil || clock.Year() < firstYear || clock.Year() > lastYear {
			return nil, fmt.Errorf("%q needs a real date and time with no zone, such as at(2027-01-04T08:00:00)", expression)
		}
		s.once = resolveWallClock(clock, zone)
	case "RATE":
		rateParts := ratePattern.FindStringSubmatch(body)
		if rateParts == nil {
			return nil, fmt.Errorf("%q needs 1 to 99999 minutes, hours or days, such as rate(2 hours)", expression)
		}
		n, _ := strconv.Atoi(rateParts[1])
		s.interval = time.Duration(n) * map[string]time.Duration{"MINUTE": time.Minute, "HOUR": time.Hour, "DAY": day}[rateParts[2]]
	default:
		var err error
		if s.cron, err = parseCron(strings.Fields(body)); err != nil {
			return nil, fmt.Errorf("%q: %w", expression, err)
		}
	}
	return s, nil
}

// parseCron translates AWS's dialect into the library's.
func parseCron(fields []string) (cron.Schedule, error) {
	if len(fields) == 6 {
		fields = slices.Insert(fields, 0, "0")
	}
	if len(fields) != 7 {
		return nil, fmt.Errorf("has %d fields, but AWS needs six: minute hour day-of-month month day-of-week year", len(fields))
	}
	const dayOfMonth, dayOfWeek, year = 3, 5, 6
	if (fields[dayOfMonth] == "?") == (fields[dayOfWeek] == "?") {
		return nil, errors.New("exactly one of day-of-month and day-of-week must be ?, as in cron(0 8 * * ? *)")
	}
	for i, field := range fields {
		isDay := i == dayOfMonth || i == dayOfWeek
		if !cronFieldPattern.MatchString(field) || strings.Contains(field, "?") && (!isDay || field != "?") {
			return nil, fmt.Errorf("cannot read the field %q", field)
		}
	}
	for i, limits := range [][2]int{{0, 59}, {0, 59}, {0, 23}, {1, 31}, {1, 12}} {
		fields[i] = simplifyOversizedSteps(fields[i], limits[0], limits[1])
	}
	var err error
	if fields[dayOfWeek], err = convertWeekdaysToNames(fields[dayOfWeek]); err != nil {
		return nil, err
	}
	if fields[year], err = closeYearRanges(fields[year]); err != nil {
		return nil, err
	}
	return cronParser.Parse("CRON_TZ=UTC " + strings.Join(fields, " "))
}

// simplifyOversizedSteps rewrites a step that exceeds its range, such as minute 45/15
// or 0/60, as the one value that it gives. The library rejects such steps.
func simplifyOversizedSteps(field string, low, high int) string {
	items := strings.Split(field, ",")
	for i, item := range items {
		parts := stepRangePattern.FindStringSubmatch(item)
		if parts == nil {
			continue
		}
		from, to, step := parseIntOrDefault(parts[1], low), parseIntOrDefault(parts[2], high), parseIntOrDefault(parts[3], 0)
		if from <= to && to <= high && from+step > to {
			items[i] = strconv.Itoa(from)
		}
	}
	return strings.Join(items, ",")
}

func parseIntOrDefault(s string, fallback int) int {
	if n, err := strconv.Atoi(s); err == nil {
		return n
	}
	return fallback
}

// convertWeekdaysToNames rewrites a day-of-week field with names, because AWS counts
// Sunday as 1 and the library as 0.
func convertWeekdaysToNames(field string) (string, error) {
	if field == "*" || field == "?" {
		return field, nil
	}
	invalidWeekdayError := fmt.Errorf("cannot read the day-of-week %q: use SUN to SAT or 1 to 7, as in MON-FRI or 2,4, or a single 6L or 3#2", field)
	if field == "L" {
		return "SAT", nil
	}
	if name, ok := strings.CutSuffix(field, "L"); ok && parseWeekday(name) >= 0 {
		return weekdays[parseWeekday(name)] + "#L", nil
	}
	if name, nth, ok := strings.Cut(field, "#"); ok {
		if parseWeekday(name) < 0 || len(nth) != 1 || nth < "1" || nth > "5" {
			return "", invalidWeekdayError
		}
		return weekdays[parseWeekday(name)] + "#" + nth, nil
	}
	var names []string
	for item := range strings.SplitSeq(field, ",") {
		from, to, isRange := strings.Cut(item, "-")
		if !isRange {
			to = from
		}
		first, last := parseWeekday(from), parseWeekday(to)
		if first < 0 || last < 0 {
			return "", invalidWeekdayError
		}
		for i := range (last-first+7)%7 + 1 {
			names = append(names, weekdays[(first+i)%7])
		}
	}
	return strings.Join(names, ","), nil
}

// parseWeekday returns 0 for "SUN" or "1", and -1 for an invalid weekday.
func parseWeekday(s string) int {
	if len(s) == 1 && s >= "1" && s <= "7" {
		return int(s[0] - '1')
	}
	return slices.Index(weekdays, s)
}

// closeYearRanges closes open ranges of years at AWS's limits. The library enumerates
// every year of a range, and has no such limit.
func closeYearRanges(field string) (string, error) {
	if field == "*" {
		return field, nil
	}
	first, last := strconv.Itoa(firstYear), strconv.Itoa(lastYear)
	items := strings.Split(field, ",")
	for i, item := range items {
		var from, to, step string
		if parts := yearRangePattern.FindStringSubmatch(item); parts != nil {
			from, to, step = parts[1], parts[2], parts[3]
		}
		switch {
		case from == "*" && to == "":
			from, to = first, last
		case to == "" && step != "":
			to = last
		case to == "":
			to = from
		}
		if from < first || to < from || to > last {
			return "", fmt.Errorf("cannot read the year %q: use * or years from %s to %s", field, first, last)
		}
		items[i] = from + "-" + to + step
	}
	return strings.Join(items, ","), nil
}

// Next returns the first firing strictly after the given time, or the zero time if
// there is none. A rate counts from the given time.
func (s *Schedule) Next(after time.Time) time.Time {
	switch {
	case s.interval > 0:
		return after.Add(s.interval)
	case s.once.After(after):
		return s.once
	case s.cron == nil:
		return time.Time{}
	}
	clock := after.UTC().Add(getUTCOffset(after, s.zone))
	for {
		clock = s.cron.Next(clock)
		if clock.IsZero() {
			return clock
		}
		if t := resolveWallClock(clock, s.zone); t.After(after) {
			return t
		}
	}
}

// resolveWallClock returns the first instant at which the wall-clock time in zone is clock
// or later. A time that daylight saving repeats therefore fires once, and one
// that it skips fires at the transition.
func resolveWallClock(clock time.Time, zone *time.Location) time.Time {
	before, after := getUTCOffset(clock.Add(-day), zone), getUTCOffset(clock.Add(day), zone)
	for _, o := range []time.Duration{before, after} {
		if t := clock.Add(-o); getUTCOffset(t, zone) == o {
			return t
		}
	}
	transition, _ := clock.Add(-before).In(zone).ZoneBounds()
	return transition.UTC()
}

func getUTCOffset(t time.Time, zone *time.Location) time.Duration {
	_, offsetSeconds := t.In(zone).Zone()
	return time.Duration(offsetSeconds) * time.Second
}
