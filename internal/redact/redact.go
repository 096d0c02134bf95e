// Package redact removes AWS account numbers and absolute paths from output
// that is made for sharing.
package redact

import (
	"encoding/json/jsontext"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

var (
	jsonString = regexp.MustCompile(`"(?:[^"\\]|\\.)*"`)

	// A 12-digit run between these is a figure: a fraction, a seed, or the numeric value of a key.
	figurePrefix = regexp.MustCompile(`((^|[^\w.])\d+\.|\bseeds?( \d+ (to|and))? |=|[=:] )$`)
	figureSuffix = regexp.MustCompile(`^(\.\d+)?(ms|s)?($|[\s,;)\]}'%]|\.($|\s))`)
)

// Redactor rewrites text. It is safe for concurrent use.
type Redactor struct {
	placeholders map[string]string // by account number
	shortPaths   map[string]string // by absolute path
	pathLengths  []int             // of the keys of shortPaths, descending
}

// New returns a Redactor for a command that read the files or directories at
// paths. Names are the user's other strings, such as those of services: two
// that differ only in their account numbers stay distinct.
//
// Only these paths and their parent directories are shortened, since other text
// that starts with a slash is usually the path of a URL.
func New(paths, names []string) *Redactor {
	r := &Redactor{placeholders: map[string]string{}, shortPaths: map[string]string{}}
	for _, text := range slices.Concat(names, paths) {
		for _, digits := range digitRun.FindAllString(text, -1) {
			if len(digits) == accountDigits && r.placeholders[digits] == "" {
				r.placeholders[digits] = accountPlaceholder
				if count := len(r.placeholders); count > 1 {
					r.placeholders[digits] += strconv.Itoa(count)
				}
			}
		}
	}
	workingDirectory, _ := os.Getwd()
	home, _ := os.UserHomeDir()
	owners := map[string]string{} // absolute paths, by short path
	for _, path := range paths {
		absolute, _ := filepath.Abs(path)
		short := shortenPath(absolute, workingDirectory, home)
		if owner := owners[short]; owner != "" && owner != absolute { // the same name in another directory
			short = filepath.Join(shortenPath(filepath.Dir(absolute), workingDirectory, home), short)
		}
		owners[short] = absolute
		r.addPath(absolute, short)
		if filepath.IsAbs(path) && filepath.Dir(absolute) != absolute {
			r.addPath(strings.TrimSuffix(path, string(filepath.Separator)), short) // as typed, which may not be clean
		}
		// A top-level directory such as /app names no user, and may be the start of a URL's path.
		for parent := filepath.Dir(absolute); strings.Count(parent, string(filepath.Separator)) > 1; parent = filepath.Dir(parent) {
			if r.shortPaths[parent] == "" {
				r.addPath(parent, shortenPath(parent, workingDirectory, home))
			}
		}
	}
	for path := range r.shortPaths {
		r.pathLengths = append(r.pathLengths, len(path))
	}
	slices.Sort(r.pathLengths)
	r.pathLengths = slices.Compact(r.pathLengths)
	slices.Reverse(r.pathLengths)
	return r
}

// shortenPath makes path relative if it is below workingDirectory, and otherwise keeps its last element.
func shortenPath(path, workingDirectory, home string) string {
	if path == home {
		return "~"
	}
	// Relative to an ancestor of home, a path would still hold the user's name.
	isAboveHome := strings.HasPrefix(home, strings.TrimSuffix(workingDirectory, string(filepath.Separator))+string(filepath.Separator))
	if relative, err := filepath.Rel(workingDirectory, path); err == nil && filepath.IsLocal(relative) && !isAboveHome {
		return relative
	}
	return filepath.Base(path)
}

// addPath also registers the spellings that path has within shell and TOML quotes.
func (r *Redactor) addPath(path, short string) {
	for _, escaper := range pathEscapers {
		r.shortPaths[escaper.Replace(path)] = escaper.Replace(short)
	}
}

var pathEscapers = []*strings.Replacer{strings.NewReplacer(`'`, `'\''`), strings.NewReplacer(`\`, `\\`, `"`, `\"`), strings.NewReplacer()}

// RedactText shortens absolute paths and replaces account numbers with ACCOUNT.
func (r *Redactor) RedactText(text string) string { return r.replaceAccounts(r.replacePaths(text)) }

// RedactJSON applies RedactText to each string and key of a JSON document, and keeps its numbers and layout.
func (r *Redactor) RedactJSON(document []byte) []byte {
	return jsonString.ReplaceAllFunc(document, func(quoted []byte) []byte {
		text, _ := jsontext.AppendUnquote(nil, quoted)
		if redacted := r.RedactText(string(text)); redacted != string(text) {
			quoted, _ = jsontext.AppendQuote(nil, redacted)
		}
		return quoted
	})
}

func (r *Redactor) replacePaths(text string) string {
	var result strings.Builder
	copied := 0
	for i := 0; i < len(text); i++ {
		if !filepath.IsAbs(text[i:]) || i > 0 && isPathByte(text[i-1]) {
			continue
		}
		for _, length := range r.pathLengths {
			if short, ok := r.shortPaths[text[i:min(i+length, len(text))]]; ok && i+length <= len(text) {
				result.WriteString(text[copied:i] + short)
				copied, i = i+length, i+length-1
				break
			}
		}
	}
	return result.String() + text[copied:]
}

// isPathByte reports whether a slash after b continues a relative path.
func isPathByte(b byte) bool {
	return 'a' <= b && b <= 'z' || 'A' <= b && b <= 'Z' || '0' <= b && b <= '9' || b == '.' || b == '_' || b == '-'
}

func (r *Redactor) replaceAccounts(text string) string {
	const contextBytes = 40 // more than the longest match of figurePrefix
	var result strings.Builder
	copied := 0
	for _, match := range digitRun.FindAllStringIndex(text, -1) {
		start, end := match[0], match[1]
		placeholder, isKnown := r.placeholders[text[start:end]]
		if !isKnown {
			isFigure := figurePrefix.MatchString(text[max(0, start-contextBytes):start]) && figureSuffix.MatchString(text[end:])
			if end-start != accountDigits || isFigure {
				continue
			}
			placeholder = accountPlaceholder
		}
		result.WriteString(text[copied:start] + placeholder)
		copied = end
	}
	return result.String() + text[copied:]
}
