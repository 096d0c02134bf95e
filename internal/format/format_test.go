package format

import (
	"strings"
	"testing"
	"time"
)

func TestFormatsMatchExamples(t *testing.T) {
	for _, c := range [][2]string{
		{Integer(1234567), "1,234,567"}, {Integer(-123), "-123"}, {Plural(1, "task"), "1 task"},
		{Percent(0), "0%"}, {Percent(1e-7), "<0.001%"}, {Percent(0.00123), "0.12%"}, {Percent(1), "100%"},
		{Dollars(0.0123), "$0.012"}, {Dollars(-1.5), "-$1.50"}, {Dollars(1234.5), "$1,235"},
		{Duration(0), "0 s"}, {Duration(1234 * time.Microsecond), "1.23 ms"}, {Duration(999900 * time.Microsecond), "1 s"}, {Duration(-time.Minute), "-60 s"},
		{Duration(380 * time.Second), "6 min 20 s"}, {Duration(90 * time.Minute), "1 h 30 min"}, {Duration(168 * time.Hour), "7 days"},
		{ShortList([]string{"a", "b", "c"}), "a, b and c"}, {ShortList(strings.Split("abcdef", "")), "a, b, c, d and 2 others"},
	} {
		if c[0] != c[1] {
			t.Errorf("actual %q, expected %q", c[0], c[1])
		}
	}
}
