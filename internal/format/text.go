package format

import (
	"regexp"
	"strconv"
	"strings"
	"unicode"

	"github.com/charmbracelet/x/ansi"
)

var shellSafeWord = regexp.MustCompile(`^[\w./=,:%+@-]+$`)

// SanitizeLine converts a user's text to one line without control characters,
// escape sequences or changes of writing direction.
func SanitizeLine(text string) string {
	return strings.Map(func(r rune) rune {
		switch {
		case unicode.IsSpace(r) && r != '\u3000':
			return ' '
		case unicode.IsControl(r), unicode.Is(unicode.Bidi_Control, r):
			return -1
		}
		return r
	}, text)
}

// Wrap sanitizes text and breaks it into lines of at most width terminal columns.
func Wrap(text string, width int) (lines []string) {
	for word := range strings.FieldsSeq(SanitizeLine(text)) {
		if last := len(lines) - 1; last >= 0 && ansi.StringWidth(lines[last]+" "+word) <= width {
			lines[last] += " " + word
		} else {
			lines = append(lines, strings.Split(ansi.Wrap(word, width, "."), "\n")...)
		}
	}
	return lines
}

// ShellQuote quotes word as one argument of a POSIX shell command.
func ShellQuote(word string) string {
	if shellSafeWord.MatchString(word) {
		return word
	}
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}

// ShellCommand joins words into a POSIX shell command.
func ShellCommand(words ...string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		quoted[i] = ShellQuote(word)
	}
	return strings.Join(quoted, " ")
}

// UniqueName returns name or, if that is taken, name with separator and the lowest free number from 2.
func UniqueName(name, separator string, isTaken func(string) bool) string {
	candidate := name
	for number := 2; isTaken(candidate); number++ {
		candidate = name + separator + strconv.Itoa(number)
	}
	return candidate
}
