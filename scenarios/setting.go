package scenarios

import (
	"errors"
	"regexp"
	"strconv"
	"strings"

	"github.com/ecssim/ecssim/internal/format"
)

// Setting is one --set: a dotted path, and a value as TOML with optional quotes and brackets (30, 2h, "2h", a,b or
// ["a", "b"]). An empty Value removes the key or table. An index selects an array item, as in event.0.factor. The path
// may omit service.NAME if there is one service.
type Setting struct {
	Path, Value string
}

// Set returns the setting that assigns value, of any type that [FormatValue] accepts, to the key at names.
func Set(value any, names ...string) Setting {
	return Setting{Path(names...), FormatValue(value)}
}

// Validate checks the value against the definition of its key: type, range and
// spelling. It does not apply the rules that involve several keys. An error is an [Errors].
func (s Setting) Validate() error {
	var f validator
	f.buildSettingPatch(s, settingOrigin, nil)
	return f.getError()
}

// String returns path=value, the syntax of [Options.Set].
func (s Setting) String() string {
	value := s.Value
	if plainStringPattern.MatchString(value) {
		value = value[1 : len(value)-1]
	}
	return s.Path + "=" + value
}

// plainStringPattern matches a quoted word or duration, which parses the same without quotes.
var plainStringPattern = regexp.MustCompile(`^"([a-z][a-z0-9_]*|([0-9.]+(d|h|m|s|ms|us))+)"$`)

// FormatFlags returns settings as --set flags, quoted for a POSIX shell.
func FormatFlags(settings ...Setting) string {
	flags := make([]string, len(settings))
	for i, s := range settings {
		flags[i] = "--set " + format.ShellQuote(s.String())
	}
	return strings.Join(flags, " ")
}

// Path joins names into a dotted path, quoting those that TOML would.
func Path(names ...string) string {
	path := ""
	for _, name := range names {
		path = joinPath(path, name)
	}
	return path
}

// joinPath adds one name to a dotted path.
func joinPath(path, name string) string {
	if !isBareKey(name) {
		name = quoteString(name)
	}
	if path == "" {
		return name
	}
	return path + "." + name
}

func isBareKey(name string) bool {
	return name != "" && !strings.ContainsFunc(name, func(r rune) bool {
		return !(r >= 'a' && r <= 'z' || r >= 'A' && r <= 'Z' || r >= '0' && r <= '9' || r == '_' || r == '-')
	})
}

// hasPathPrefix reports whether path is parent or one of its descendants.
func hasPathPrefix(path, parent string) bool {
	rest, ok := strings.CutPrefix(path, parent)
	return ok && (rest == "" || rest[0] == '.')
}

// pathSegmentPattern matches one name of a dotted path: single-quoted, double-quoted, or bare up to the next dot.
var pathSegmentPattern = regexp.MustCompile(`^\s*("(?:[^"\\]|\\.)*"|'[^']*'|[^."'\s][^.]*?)\s*(\.|$)`)

// bracketIndexPattern matches event[0], which is equivalent to event.0.
var bracketIndexPattern = regexp.MustCompile(`^(event|steps|points)\[(\d+)\]$`)

// splitPath is the inverse of Path. It also accepts bare names that TOML would quote.
func splitPath(path string) ([]string, error) {
	var names []string
	for more := true; more; {
		m := pathSegmentPattern.FindStringSubmatch(path)
		if m == nil || len(names) == maxNesting {
			return nil, errInvalidPath
		}
		name := m[1]
		switch name[0] {
		case '\'':
			name = name[1 : len(name)-1]
		case '"':
			var err error
			if name, err = strconv.Unquote(name); err != nil {
				return nil, errInvalidPath
			}
		default:
			if indexed := bracketIndexPattern.FindStringSubmatch(name); indexed != nil {
				names = append(names, indexed[1])
				name = indexed[2]
			}
		}
		names = append(names, name)
		path = path[len(m[0]):]
		more = m[2] == "."
	}
	return names, nil
}

var errInvalidPath = errors.New(`not a dotted path; write one like service.app.threads, with quotes around a name that has a dot: service."api.v2".threads`)
