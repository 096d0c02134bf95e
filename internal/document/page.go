// Package document defines a page of headings, tables and charts, and writes it
// for a terminal, as Markdown or as HTML.
//
// Blocks hold plain text. Each writer escapes it, so users' names stay text.
package document

import (
	"slices"

	"github.com/ecssim/ecssim/plots"
)

// Format is an output format. It determines how much detail a page should have.
type Format int

// The formats.
const (
	Terminal Format = iota // a summary, within 80 columns
	Markdown               // a comment on a pull request
	HTML                   // every detail
)

// Page is a sequence of blocks, the most important first.
type Page struct {
	Title  string // omitted on a terminal
	Blocks []Block
}

// Add appends blocks.
func (p *Page) Add(blocks ...Block) { p.Blocks = append(p.Blocks, blocks...) }

// Block is one of the types below.
type Block interface {
	getKind() string // the name of its HTML template
	mapText(transform func(string) string) Block
}

// Status selects the colour of a Summary or Callout.
type Status string

// The statuses.
const (
	Success Status = "success"
	Warning Status = "warning"
	Failure Status = "failure"
	Info    Status = "info"
)

// Summary is a one-sentence result with supporting lines.
type Summary struct {
	Status   Status
	Headline string
	Lines    []string
}

// Heading starts a section.
type Heading string

// Text is a paragraph.
type Text string

// Code is lines to paste. They are never wrapped.
type Code string

// List is a few short items.
type List []string

// Table has labels on the left and right-aligned figures after them.
type Table struct {
	Header       []string
	Rows         [][]string
	LabelColumns int // how many leading columns are text
}

// AddRow appends a row.
func (t *Table) AddRow(cells ...string) { t.Rows = append(t.Rows, cells) }

// WithoutColumn returns a copy of the table that lacks the column at index.
func (t Table) WithoutColumn(index int) Table {
	if index < t.LabelColumns {
		t.LabelColumns--
	}
	deleteCell := func(row []string) []string { return slices.Delete(slices.Clone(row), index, index+1) }
	return Table{deleteCell(t.Header), mapSlice(t.Rows, deleteCell), t.LabelColumns}
}

// Details is collapsed in Markdown and HTML, and a section in a terminal.
type Details struct {
	Summary string
	Blocks  []Block
}

// Callouts is a list of titled messages, such as errors and warnings.
type Callouts struct {
	Heading      string // shown only in HTML
	RelatedLabel string // introduces each item's Related
	Items        []Callout
}

// Callout is one titled message.
type Callout struct {
	Status     Status
	Label      string // precedes Title, such as "error"
	Title      string
	Code       string // a stable identifier
	Scope      string // what the message applies to
	Message    string
	IsRepeated bool     // an earlier item has a similar Message, so a terminal omits this one
	Flags      []string // suggested command-line flags, each quoted for a shell
	Settings   []string // the same suggestion as path=value, which the live page applies
	Related    []string
}

// Scorecard shows only in HTML. It has a row of large figures for each alternative.
type Scorecard struct {
	Header []string // of the name, the verdict and each figure
	Rows   []ScoreRow
}

// ScoreRow is one alternative of a Scorecard.
type ScoreRow struct {
	Name    string
	Changes string // what distinguishes it from the first row
	Verdict Score
	Figures []Score
}

// Score is a value above a smaller note.
type Score struct {
	Value, Note string
	Status      Status // may be empty
}

// Chart shows only in HTML. Charts whose X axis is time share one cursor, and
// a name in any legend hides that series in all of them.
type Chart struct{ plots.Figure }

func (Summary) getKind() string   { return "summary" }
func (Heading) getKind() string   { return "heading" }
func (Text) getKind() string      { return "text" }
func (Code) getKind() string      { return "code" }
func (List) getKind() string      { return "list" }
func (Table) getKind() string     { return "table" }
func (Details) getKind() string   { return "details" }
func (Chart) getKind() string     { return "chart" }
func (Scorecard) getKind() string { return "scorecard" }
func (Callouts) getKind() string  { return "callouts" }
