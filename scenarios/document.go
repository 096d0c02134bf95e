package scenarios

import (
	"reflect"
	"slices"
	"strings"
	"unicode"
)

// Document builds a scenario file with comments. Keys are grouped by table, and both keep their insertion order. The
// zero value is empty. Names, values and comments are escaped.
type Document struct {
	tables          []*section
	pendingComments []string // comment lines for the next entry or table
}

// section is one [table] of a Document.
type section struct {
	path    string
	comment []string
	entries []entry
}

type entry struct {
	key, value, comment string
	leadingComments     []string
}

// Comment adds a comment of one or more lines above the next entry, or above its table's header if the table is new.
// If no entry follows, it ends the document.
func (d *Document) Comment(text string) {
	for line := range strings.SplitSeq(text, "\n") {
		d.pendingComments = append(d.pendingComments, strings.TrimSpace("# "+replaceControlCharacters(line)))
	}
}

// Set assigns value, of any type that [FormatValue] accepts, to the key at path (see [Path]), with an optional trailing
// comment. It replaces an earlier value. Events are event.0.at, event.1.at and so on. The keys under variant.NAME
// share one table.
func (d *Document) Set(path string, value any, comment string) {
	names, err := splitPath(path)
	if err != nil {
		names = []string{path}
	}
	split := len(names) - 1
	switch {
	case names[0] == "variant" && len(names) > 2:
		split = 2
	case names[0] == "tune" && len(names) > 1:
		split = 1
	}
	table := d.getSection(Path(names[:split]...))
	e := entry{Path(names[split:]...), formatMultiline(value), replaceControlCharacters(comment), d.pendingComments}
	d.pendingComments = nil
	if i := slices.IndexFunc(table.entries, func(old entry) bool { return old.key == e.key }); i >= 0 {
		e.leadingComments = append(table.entries[i].leadingComments, e.leadingComments...)
		table.entries[i] = e
		return
	}
	table.entries = append(table.entries, e)
}

// Variant adds a [variant.NAME] table that is equivalent to settings.
func (d *Document) Variant(name string, settings ...Setting) {
	table := Path("variant", name)
	t := d.getSection(table)
	var unset []string
	for _, s := range settings {
		if s.Value == "" {
			unset = append(unset, s.Path)
			t.entries = slices.DeleteFunc(t.entries, func(e entry) bool { return hasPathPrefix(e.key, s.Path) })
			continue
		}
		s.walkValues(func(path, value string) { d.Set(table+"."+path, literal(value), "") })
	}
	if unset != nil {
		d.Set(table+".unset", unset, "")
	}
}

func (d *Document) getSection(path string) *section {
	for _, t := range d.tables {
		if t.path == path {
			return t
		}
	}
	t := &section{path: path, comment: d.pendingComments}
	d.pendingComments = nil
	if path == "" { // top-level keys must come before any header
		d.tables = slices.Insert(d.tables, 0, t)
		if len(d.tables) > 1 && t.comment == nil {
			t.comment, d.tables[1].comment = d.tables[1].comment, nil
		}
	} else {
		d.tables = append(d.tables, t)
	}
	return t
}

// String returns the document as TOML.
func (d *Document) String() string {
	var blocks []string
	for _, t := range d.tables {
		blocks = append(blocks, strings.Join(t.formatLines(), "\n")+"\n")
	}
	if d.pendingComments != nil {
		blocks = append(blocks, strings.Join(d.pendingComments, "\n")+"\n")
	}
	return strings.Join(blocks, "\n")
}

func (t *section) formatLines() []string {
	lines := slices.Clone(t.comment)
	switch {
	case hasPathPrefix(t.path, "event"):
		lines = append(lines, "[[event]]")
	case t.path != "":
		lines = append(lines, "["+t.path+"]")
	}
	const column = 36 // of trailing comments
	for _, e := range t.entries {
		line, rest, more := strings.Cut(e.key+" = "+e.value, "\n")
		if e.comment != "" {
			line += strings.Repeat(" ", max(1, column-len([]rune(line)))) + "# " + e.comment
		}
		lines = append(append(lines, e.leadingComments...), line)
		if more {
			lines = append(lines, rest)
		}
	}
	return lines
}

// formatMultiline is FormatValue, with one item per line for an array of more than 72 bytes.
func formatMultiline(value any) string {
	text := FormatValue(value)
	if len(text) <= 72 || text[0] != '[' || reflect.ValueOf(value).Kind() != reflect.Slice {
		return text
	}
	return "[\n  " + strings.Join(formatItems(reflect.ValueOf(value)), ",\n  ") + ",\n]"
}

// replaceControlCharacters replaces with spaces the characters that end a TOML comment or are invalid in one.
func replaceControlCharacters(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return ' '
		}
		return r
	}, text)
}
