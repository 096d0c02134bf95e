package scenarios

import (
	"fmt"
	"reflect"
	"strings"
	"time"
	"unicode"

	"github.com/ecssim/ecssim/internal/format"
)

// InlineTable is an inline table, such as one step, whose keys keep their order.
type InlineTable []Field

// Field is one key of an [InlineTable].
type Field struct {
	Key   string
	Value any
}

// FormatValue returns value as one line of TOML. It accepts strings, bools, numbers, time.Duration, time.Time, [InlineTable],
// and slices of those. Nil gives "".
func FormatValue(value any) string {
	switch v := value.(type) {
	case nil:
		return ""
	case literal:
		return string(v)
	case time.Duration:
		return `"` + format.ShortDuration(v) + `"`
	case interface{ formatTOML() string }:
		return v.formatTOML()
	case time.Time:
		if v.Location() == unspecifiedZone {
			return v.Format("2006-01-02T15:04:05")
		}
		return v.Format(time.RFC3339Nano)
	case InlineTable:
		parts := make([]string, len(v))
		for i, f := range v {
			parts[i] = Path(f.Key) + " = " + FormatValue(f.Value)
		}
		if len(parts) == 0 {
			return "{}"
		}
		return "{ " + strings.Join(parts, ", ") + " }"
	}
	switch v := reflect.ValueOf(value); {
	case v.Kind() == reflect.String:
		return quoteString(v.String())
	case v.CanFloat():
		return format.Decimal(v.Float())
	case v.Kind() == reflect.Slice:
		return "[" + strings.Join(formatItems(v), ", ") + "]"
	case v.Kind() == reflect.Bool, v.CanInt(), v.CanUint():
		return fmt.Sprint(value)
	}
	return quoteString(fmt.Sprint(value))
}

// literal is text that is already a TOML value.
type literal string

func formatItems(slice reflect.Value) []string {
	items := make([]string, slice.Len())
	for i := range items {
		items[i] = FormatValue(slice.Index(i).Interface())
	}
	return items
}

const day = 24 * time.Hour

// quoteString returns a TOML basic string. strconv.Quote would write escapes, such as \a, that TOML lacks.
func quoteString(s string) string {
	var b strings.Builder
	b.WriteByte('"')
	for _, r := range s {
		switch {
		case r == '"' || r == '\\':
			b.WriteByte('\\')
			b.WriteRune(r)
		case unicode.IsControl(r):
			fmt.Fprintf(&b, `\u%04X`, r)
		default:
			b.WriteRune(r)
		}
	}
	b.WriteByte('"')
	return b.String()
}
