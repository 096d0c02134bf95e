// Package format converts numbers, durations, lists and users' text to the
// strings that messages and reports display.
package format

import (
	"fmt"
	"math"
	"strconv"
	"strings"
)

// Integer formats an integer with thousands separators.
func Integer[N int | int64](n N) string {
	text := strconv.FormatInt(int64(n), 10)
	for i := len(text) - 3; i > 0 && text[i-1] != '-'; i -= 3 {
		text = text[:i] + "," + text[i:]
	}
	return text
}

// Plural formats a count with its noun: "1 task", "2 tasks".
func Plural[N int | int64](n N, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return Integer(n) + " " + noun
}

// Number formats about three significant digits, and never an exponent.
func Number(v float64) string {
	if math.Abs(v) >= 100 {
		return Integer(int64(math.Round(v)))
	}
	return strconv.FormatFloat(RoundSignificant(v, 3), 'f', -1, 64)
}

// RoundSignificant rounds v to the given number of significant digits.
func RoundSignificant(v float64, digits int) float64 {
	v, _ = strconv.ParseFloat(strconv.FormatFloat(v, 'g', digits, 64), 64)
	return v
}

// Percent formats a share, where 1 is 100%. Only zero is formatted as 0%.
func Percent(share float64) string {
	switch {
	case share > 0 && share < 0.00001:
		return "<0.001%"
	case math.Abs(share) < 0.1:
		return Number(RoundSignificant(100*share, 2)) + "%"
	}
	return Number(100*share) + "%"
}

// Dollars formats a cost to the cent, or to the dollar from $1,000.
func Dollars(usd float64) string {
	switch {
	case usd < 0:
		return "-" + Dollars(-usd)
	case usd >= 1000:
		return "$" + Number(usd)
	case usd > 0 && usd < 0.0995: // the rest rounds to $0.10 or more
		return "$" + Number(RoundSignificant(usd, 2))
	}
	return fmt.Sprintf("$%.2f", usd)
}

// Decimal formats v with 12 significant digits, so that 0.1+0.2 is "0.3". The
// result is a valid TOML number.
func Decimal(v float64) string {
	if math.IsNaN(v) || math.IsInf(v, 0) {
		return strings.ToLower(fmt.Sprint(v))
	}
	if magnitude := math.Abs(v); magnitude < 1e-9 || magnitude > 1e15 {
		return strconv.FormatFloat(v, 'g', 12, 64)
	}
	return strconv.FormatFloat(RoundSignificant(v, 12), 'f', -1, 64)
}
