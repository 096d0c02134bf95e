// Package duration parses human-written durations, in a scenario or
// in a column of a CSV file.
package duration

import (
	"regexp"
	"strings"
	"time"
)

// maxDuration is low enough that the sum of two durations does not overflow.
const maxDuration = 100 * 365 * 24 * time.Hour

var unitWord = regexp.MustCompile(`[a-z]+`)

// unitSymbols maps whole words only: "mins" must not become "ms".
var unitSymbols = map[string]string{
	"sec": "s", "secs": "s", "second": "s", "seconds": "s",
	"min": "m", "mins": "m", "minute": "m", "minutes": "m",
	"hr": "h", "hrs": "h", "hour": "h", "hours": "h",
	"day": "d", "days": "d",
}

// Parse accepts the syntax of [time.ParseDuration], plus days, spaces and full unit names: "90s",
// "1d12h", "5 Mins". The result must be from 0 to 100 years.
func Parse(text string) (time.Duration, bool) {
	text = strings.ToLower(strings.ReplaceAll(text, " ", ""))
	text = unitWord.ReplaceAllStringFunc(text, func(unit string) string {
		if symbol, ok := unitSymbols[unit]; ok {
			return symbol
		}
		return unit
	})
	var days time.Duration
	if count, rest, ok := strings.Cut(text, "d"); ok {
		hours, err := time.ParseDuration(count + "h")
		if err != nil || hours < 0 || hours > maxDuration/24 || unitWord.MatchString(count) {
			return 0, false
		}
		days, text = 24*hours, "0s"+rest
	}
	d, err := time.ParseDuration(text)
	if err != nil || d < 0 || d > maxDuration-days {
		return 0, false
	}
	return days + d, true
}
