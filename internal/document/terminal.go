package document

import (
	"io"
	"os"
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"
	"golang.org/x/term"

	"github.com/ecssim/ecssim/internal/format"
)

const (
	terminalWidth = 80
	columnGap     = "  "
)

var (
	bold   = ansi.Style{}.Bold()
	faint  = ansi.Style{}.Faint()
	red    = ansi.Style{}.Bold().ForegroundColor(ansi.Red)
	yellow = ansi.Style{}.Bold().ForegroundColor(ansi.Yellow)
	green  = ansi.Style{}.Bold().ForegroundColor(ansi.Green)

	statusStyles = map[Status]ansi.Style{Success: green, Warning: yellow, Failure: red, Info: bold}
)

// WriteTerminal writes the page within 80 columns. It uses colour only on a
// terminal, and not if NO_COLOR is set.
func (p Page) WriteTerminal(w io.Writer) error {
	file, isFile := w.(*os.File)
	t := terminalWriter{usesColor: isFile && term.IsTerminal(int(file.Fd())) && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"}
	t.writeBlocks(p.Blocks)
	_, err := io.WriteString(w, t.String())
	return err
}

type terminalWriter struct {
	strings.Builder
	usesColor   bool
	skipNextGap bool // the next block follows without an empty line
}

func (t *terminalWriter) writeBlocks(blocks []Block) {
	for _, block := range blocks {
		switch b := block.(type) {
		case Summary:
			t.writeGap()
			t.writeParagraph(statusStyles[b.Status], "", "", b.Headline)
			t.writeList(b.Lines)
		case Heading:
			t.writeHeading(string(b))
		case Text:
			t.writeGap()
			t.writeParagraph(nil, "", "", string(b))
			t.skipNextGap = strings.HasSuffix(string(b), ":")
		case Code:
			t.writeGap()
			for line := range strings.SplitSeq(strings.TrimRight(string(b), "\n"), "\n") {
				t.writeLine(nil, "  "+format.SanitizeLine(line))
			}
		case List:
			t.writeGap()
			t.writeList(b)
		case Table:
			t.writeGap()
			t.writeTable(b)
		case Details:
			t.writeHeading(b.Summary)
			t.writeBlocks(b.Blocks)
		case Callouts:
			t.writeCallouts(b)
		}
	}
}

func (t *terminalWriter) writeGap() {
	if t.Len() > 0 && !t.skipNextGap {
		t.WriteByte('\n')
	}
	t.skipNextGap = false
}

func (t *terminalWriter) writeHeading(text string) {
	t.writeGap()
	t.writeParagraph(bold, "", "", text)
	t.skipNextGap = true
}

func (t *terminalWriter) writeLine(style ansi.Style, text string) {
	text = strings.TrimRight(text, " ")
	if t.usesColor && style != nil {
		text = style.Styled(text)
	}
	t.WriteString(text + "\n")
}

// writeParagraph wraps text, with the indent first on its first line and nextIndent, of equal width, on the others.
func (t *terminalWriter) writeParagraph(style ansi.Style, first, nextIndent, text string) {
	for _, line := range format.Wrap(text, terminalWidth-len(first)) {
		t.writeLine(style, first+line)
		first = nextIndent
	}
}

func (t *terminalWriter) writeList(items []string) {
	for _, item := range items {
		t.writeParagraph(nil, "- ", "  ", item)
	}
}

func (t *terminalWriter) writeCallouts(callouts Callouts) {
	for _, item := range callouts.Items {
		t.writeGap()
		for i, line := range format.Wrap(strings.ToUpper(item.Label)+" "+item.Title, terminalWidth-2) {
			t.writeLine(statusStyles[item.Status], strings.Repeat("  ", min(i, 1))+line)
		}
		t.writeParagraph(faint, "  ", "  ", strings.TrimSpace("["+item.Code+"] "+item.Scope))
		if !item.IsRepeated {
			t.writeParagraph(nil, "  ", "  ", item.Message)
		}
		t.writeFlags(item.Flags)
		if len(item.Related) > 0 {
			t.writeLine(faint, "  "+callouts.RelatedLabel)
		}
		for _, related := range item.Related {
			t.writeParagraph(nil, "  - ", "    ", related)
		}
	}
}

// writeFlags breaks only between flags, with a backslash, so that they paste into a shell as they are.
func (t *terminalWriter) writeFlags(flags []string) {
	line := "  Try:"
	for i, flag := range flags {
		flag = format.SanitizeLine(flag)
		if i > 0 && ansi.StringWidth(line+" "+flag) > terminalWidth-2 {
			t.writeLine(nil, line+` \`)
			line = "      "
		}
		line += " " + flag
	}
	if len(flags) > 0 {
		t.writeLine(nil, line)
	}
}

// writeTable narrows its widest columns until it fits, and wraps their cells.
func (t *terminalWriter) writeTable(table Table) {
	rows := append([][]string{table.Header}, table.Rows...)
	widths := make([]int, len(table.Header))
	total := len(columnGap) * (len(widths) - 1)
	for i := range widths {
		for _, row := range rows {
			widths[i] = max(widths[i], ansi.StringWidth(format.SanitizeLine(row[i])))
		}
		widths[i] = min(widths[i], terminalWidth)
		total += widths[i]
	}
	for ; total > terminalWidth && slices.Max(widths) > 2; total-- {
		widths[slices.Index(widths, slices.Max(widths))]--
	}
	style := faint
	for _, row := range rows {
		cells, height := make([][]string, len(widths)), 1
		for i, width := range widths {
			cells[i] = format.Wrap(row[i], width)
			height = max(height, len(cells[i]))
		}
		for n := range height {
			line := make([]string, len(widths))
			for i, width := range widths {
				if n < len(cells[i]) {
					line[i] = cells[i][n]
				}
				if padding := strings.Repeat(" ", max(0, width-ansi.StringWidth(line[i]))); i < table.LabelColumns {
					line[i] += padding
				} else {
					line[i] = padding + line[i]
				}
			}
			t.writeLine(style, strings.Join(line, columnGap))
		}
		style = nil
	}
}
