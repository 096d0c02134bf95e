package series

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"golang.org/x/text/language"
	"golang.org/x/text/message"

	"github.com/ecssim/ecssim/internal/format"
	"github.com/ecssim/ecssim/internal/inputfile"
)

func newInputError(path string, line int, key, format string, args ...any) error {
	return &inputfile.Error{Path: path, Line: line, Key: key, Message: fmt.Sprintf(format, args...)}
}

// quoteText quotes user input, truncated to 60 characters.
func quoteText(s string) string {
	if short := fmt.Sprintf("%.60s", s); len(short) < len(s) {
		s = short + "..."
	}
	return strconv.Quote(s)
}

var englishPrinter = message.NewPrinter(language.English)

// formatNumber formats 3587.354 as 3,587.35 and 1440 as 1,440.
func formatNumber(v float64) string {
	if v != 0 && math.Abs(v) < 0.1 {
		return strconv.FormatFloat(v, 'g', 2, 64)
	}
	return strings.TrimSuffix(strings.TrimRight(englishPrinter.Sprintf("%.2f", v), "0"), ".")
}

// noteList holds the clauses of a summary that report assumptions and skipped input.
type noteList []string

func (r *noteList) addf(format string, args ...any) { *r = append(*r, fmt.Sprintf(format, args...)) }

// addSkipped adds a note that n items were skipped, if n is above 0.
func (r *noteList) addSkipped(n int64, noun, qualifier string) {
	if n > 0 {
		r.addf("skipped %s", strings.TrimSpace(format.Plural(n, noun)+" "+qualifier))
	}
}

// formatNames quotes the first few names.
func formatNames(names []string) string {
	var quoted []string
	for _, name := range names {
		quoted = append(quoted, quoteText(name))
	}
	return format.Sample(quoted)
}
