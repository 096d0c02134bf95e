package document

import (
	"fmt"
	"html"
	"io"
	"strings"

	"github.com/ecssim/ecssim/internal/format"
)

// WriteMarkdown writes the page as GitHub-flavoured Markdown.
func (p Page) WriteMarkdown(w io.Writer) error {
	var m markdownWriter
	m.writeParagraph("### " + escapeMarkdown(p.Title))
	m.writeBlocks(p.Blocks)
	_, err := io.WriteString(w, strings.TrimSuffix(m.String(), "\n"))
	return err
}

type markdownWriter struct{ strings.Builder }

func (m *markdownWriter) writeParagraph(lines ...string) {
	if len(lines) > 0 {
		m.WriteString(strings.Join(lines, "\n") + "\n\n")
	}
}

func (m *markdownWriter) writeBlocks(blocks []Block) {
	for _, block := range blocks {
		switch b := block.(type) {
		case Summary:
			m.writeParagraph("**" + escapeMarkdown(b.Headline) + "**")
			m.writeList(b.Lines)
		case Heading:
			m.writeParagraph("#### " + escapeMarkdown(string(b)))
		case Text:
			m.writeParagraph(escapeMarkdown(string(b)))
		case Code:
			m.writeCode(string(b))
		case List:
			m.writeList(b)
		case Table:
			m.writeTable(b)
		case Details:
			if len(b.Blocks) > 0 {
				m.writeParagraph("<details><summary>" + html.EscapeString(format.SanitizeLine(b.Summary)) + "</summary>")
				m.writeBlocks(b.Blocks)
				m.writeParagraph("</details>")
			}
		case Callouts:
			for _, item := range b.Items {
				m.writeParagraph(strings.TrimSpace(fmt.Sprintf("**%s: %s** `%s` %s", item.Label, escapeMarkdown(item.Title), item.Code, escapeMarkdown(item.Scope))))
				m.writeParagraph(escapeMarkdown(item.Message))
				if len(item.Flags) > 0 {
					m.writeCode(strings.Join(item.Flags, " "))
				}
				if len(item.Related) > 0 {
					m.writeParagraph(b.RelatedLabel)
					m.writeList(item.Related)
				}
			}
		}
	}
}

func (m *markdownWriter) writeList(items []string) {
	m.writeParagraph(mapSlice(items, func(item string) string { return "- " + escapeMarkdown(item) })...)
}

func (m *markdownWriter) writeCode(text string) {
	lines := mapSlice(strings.Split(strings.TrimRight(text, "\n"), "\n"), format.SanitizeLine)
	text, fence := strings.Join(lines, "\n"), "```"
	for strings.Contains(text, fence) {
		fence += "`"
	}
	m.writeParagraph(fence, text, fence)
}

func (m *markdownWriter) writeTable(t Table) {
	row := func(cells []string) string { return "| " + strings.Join(mapSlice(cells, escapeMarkdown), " | ") + " |" }
	labels := min(t.LabelColumns, len(t.Header))
	delimiterRow := "|" + strings.Repeat("---|", labels) + strings.Repeat("--:|", len(t.Header)-labels)
	m.writeParagraph(append([]string{row(t.Header), delimiterRow}, mapSlice(t.Rows, row)...)...)
}

// A zero-width space keeps GitHub from making a mention, a reference or a link.
var markdownEscapes = strings.NewReplacer(
	`\`, `\\`, "`", "\\`", "*", `\*`, "_", `\_`, "[", `\[`, "]", `\]`, "|", `\|`, "~", `\~`, "$", `\$`,
	"<", "&lt;", ">", "&gt;", "&", "&amp;", "#", `\#&#8203;`, "@", "@&#8203;", "://", ":&#8203;//", "www.", "www&#8203;.")

func escapeMarkdown(text string) string {
	text = markdownEscapes.Replace(strings.TrimSpace(format.SanitizeLine(text)))
	// At the start of a line these would begin a list.
	digits := len(text) - len(strings.TrimLeft(text, "0123456789"))
	for _, marker := range []string{"- ", "+ ", ". ", ") "} {
		if strings.HasPrefix(text[digits:], marker) {
			return text[:digits] + `\` + text[digits:]
		}
	}
	return text
}

func mapSlice[T, U any](items []T, convert func(T) U) []U {
	converted := make([]U, len(items))
	for i, item := range items {
		converted[i] = convert(item)
	}
	return converted
}
