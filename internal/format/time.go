package format

import (
	"fmt"
	"strings"
	"time"
)

const day = 24 * time.Hour

var timeUnits = [...]struct {
	length time.Duration
	name   string
}{{day, "day"}, {time.Hour, "hour"}, {time.Minute, "minute"}, {time.Second, "second"}}

// Duration formats a measured duration, rounded for display: "124 ms",
// "4.33 s", "6 min 20 s", "2 h".
func Duration(d time.Duration) string {
	formatTwoUnits := func(major time.Duration, majorUnit string, minor time.Duration, minorUnit string) string {
		if d = d.Round(minor); d%major == 0 {
			return fmt.Sprintf("%d %s", d/major, majorUnit)
		}
		return fmt.Sprintf("%d %s %d %s", d/major, majorUnit, d%major/minor, minorUnit)
	}
	switch {
	case d < 0:
		return "-" + Duration(-d)
	case d > 0 && d < 999500*time.Microsecond:
		return Number(1000*d.Seconds()) + " ms"
	case d < 90*time.Second:
		return Number(d.Seconds()) + " s"
	case d < time.Hour:
		return formatTwoUnits(time.Minute, "min", time.Second, "s")
	case d < 3*day:
		return formatTwoUnits(time.Hour, "h", time.Minute, "min")
	}
	return Number(d.Hours()/24) + " days"
}

// ShortDuration formats d exactly, in a scenario's syntax: 12ms, 90s, 5m, 1h30m, 31d.
func ShortDuration(d time.Duration) string {
	switch {
	case d < 0:
		return d.String()
	case d > 0 && d < time.Second:
		return Decimal(float64(d)/float64(time.Millisecond)) + "ms"
	case d < 2*time.Minute || d < 10*time.Minute && d%time.Minute != 0:
		return Decimal(d.Seconds()) + "s"
	case d > day && d%day == 0:
		return fmt.Sprintf("%dd", d/day)
	case d%time.Hour == 0:
		return strings.TrimSuffix(d.String(), "0m0s")
	case d%time.Minute == 0:
		return strings.TrimSuffix(d.String(), "0s")
	}
	return d.String()
}

// DurationInWords formats d in the largest unit that divides it, as
// CloudWatch describes an alarm: "3 minutes".
func DurationInWords(d time.Duration) string {
	for _, unit := range timeUnits {
		if d != 0 && d%unit.length == 0 {
			return Plural(int(d/unit.length), unit.name)
		}
	}
	return d.String()
}

// formatElapsed formats an offset from the start of a run, in whole seconds: 45m, 1h05m, 2d3h.
func formatElapsed(offset time.Duration) string {
	text := ""
	for _, unit := range timeUnits {
		if n := offset / unit.length; n > 0 {
			if text != "" && unit.length < time.Hour && n < 10 {
				text += "0"
			}
			text += fmt.Sprintf("%d%c", n, unit.name[0])
			offset %= unit.length
		}
	}
	if text == "" {
		return "0m"
	}
	return text
}

// RunTime formats the instant at offset into a run of the given start and
// duration: "11:45", "Jan 5 11:45" if the run exceeds a day, or "1h05m" if start
// is zero. Only runs of at most 15 minutes show seconds.
func RunTime(start time.Time, duration, offset time.Duration) string {
	showSeconds := offset%time.Minute != 0 && duration <= 15*time.Minute
	if start.IsZero() {
		if !showSeconds {
			offset = offset.Truncate(time.Minute)
		}
		return formatElapsed(offset)
	}
	layout := "15:04"
	switch {
	case showSeconds:
		layout = "15:04:05"
	case duration > day:
		layout = "Jan 2 15:04"
	}
	return start.Add(offset).Format(layout)
}
