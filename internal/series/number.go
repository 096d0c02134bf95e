package series

import (
	"math"
	"regexp"
	"strconv"
	"strings"

	"golang.org/x/text/unicode/norm"
)

// normalizeCell trims cell, and converts full-width digits and non-ASCII spaces to ASCII.
func normalizeCell(cell string) string { return strings.TrimSpace(norm.NFKC.String(cell)) }

// isGap reports whether cell denotes a missing value.
func isGap(cell string) bool {
	return cell == "" || cell == "-" || strings.EqualFold(cell, "null") || strings.EqualFold(cell, "n/a")
}

// ambiguousMark is the result of detectDecimalMark for 1,234 and 1.234.
const ambiguousMark = '?'

// detectDecimalMark returns the decimal mark of s: '.', ',', ambiguousMark, or 0 if s has no
// separator.
func detectDecimalMark(s string) byte {
	last := strings.LastIndexAny(s, ".,")
	if last < 0 {
		return 0
	}
	mark, whole, rest := s[last], strings.TrimLeft(s[:last], "+-"), s[last+1:]
	switch {
	case strings.IndexByte(whole, mark) >= 0: // only a thousands separator repeats
		if mark == '.' {
			return ','
		}
		return '.'
	case len(rest) == 3 && isAllDigits(rest) && len(whole) <= 3 && isAllDigits(whole) && whole[0] != '0':
		return ambiguousMark
	}
	return mark
}

func isAllDigits(s string) bool {
	for i := range len(s) {
		if s[i] < '0' || s[i] > '9' {
			return false
		}
	}
	return s != ""
}

func hasLeadingDigit(s string) bool { return s != "" && isAllDigits(s[:1]) }

var (
	groupedDigits  = regexp.MustCompile(`^[-+]?\d{1,3}([., '’]\d{2,3})*[., '’]\d{3}$`)
	thousandsMarks = strings.NewReplacer(".", "", ",", "", " ", "", "'", "", "’", "")
)

// parseNumber parses a finite number. The decimal mark is ',' if mark is, and '.' otherwise.
func parseNumber(s string, mark byte) (float64, bool) {
	s = strings.TrimSpace(strings.TrimSuffix(s, "%"))
	if mark == ',' || strings.ContainsAny(s, ", '’") {
		if mark != ',' {
			mark = '.'
		}
		whole, fraction, _ := strings.Cut(s, string(mark))
		if groupedDigits.MatchString(whole) {
			whole = thousandsMarks.Replace(whole)
		}
		s = whole + "." + fraction
	}
	v, err := strconv.ParseFloat(s, 64)
	return v, err == nil && !math.IsNaN(v) && !math.IsInf(v, 0)
}
