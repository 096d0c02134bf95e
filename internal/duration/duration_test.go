package duration

import (
	"testing"
	"time"
)

func TestParse(t *testing.T) {
	for text, expected := range map[string]time.Duration{
		"0":                 0,
		"12ms":              12 * time.Millisecond,
		"30 secs":           30 * time.Second,
		"5 mins":            5 * time.Minute,
		"5 Min":             5 * time.Minute,
		"1 hour 30 minutes": 90 * time.Minute,
		"2 hrs":             2 * time.Hour,
		"1.5d":              36 * time.Hour,
		"1 day 12h":         36 * time.Hour,
		"2147483647s":       2147483647 * time.Second, // the longest grace period that ECS accepts
	} {
		if actual, ok := Parse(text); !ok || actual != expected {
			t.Errorf("%q: actual %v, %v; expected %v", text, actual, ok, expected)
		}
	}
}

func TestParseRejectsInvalidText(t *testing.T) {
	for _, text := range []string{"", "5", "d", "-5m", "-1d", "1d-1h", "1h2d", "1d5", "5 months", "36501d", "36500d1s", "2000000d"} {
		if actual, ok := Parse(text); ok {
			t.Errorf("%q: actual %v", text, actual)
		}
	}
}

// Every parsed duration is in range, and its String form parses to the same value.
func FuzzParse(f *testing.F) {
	f.Add("1 day 12h 5 Mins")
	f.Add("0.5ms")
	f.Fuzz(func(t *testing.T, text string) {
		d, ok := Parse(text)
		if reparsed, _ := Parse(d.String()); ok && (d < 0 || d > maxDuration || reparsed != d) {
			t.Errorf("%q gave %v, and that gave %v", text, d, reparsed)
		}
	})
}
