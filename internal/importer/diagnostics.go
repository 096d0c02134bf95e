package importer

import (
	"fmt"
	"slices"

	"github.com/ecssim/ecssim/internal/aws"
	"github.com/ecssim/ecssim/internal/format"
)

// diagnostics collects the notes and the first input error of one import.
type diagnostics struct {
	notes      aws.Notes
	byTemplate map[string]*groupedNote
	err        error
	formatPath func(string) string // names a file in the output
}

func newDiagnostics(notes aws.Notes, formatPath func(string) string) *diagnostics {
	return &diagnostics{notes: notes, byTemplate: map[string]*groupedNote{}, formatPath: formatPath}
}

func (d *diagnostics) addNote(template string, args ...any) { d.notes.Addf(template, args...) }

// groupedNote is one note that applies to several services.
type groupedNote struct {
	index int // in notes.Lines
	names []string
}

// addGroupedNote adds name to the note made from template, which has one %s for the list of names.
func (d *diagnostics) addGroupedNote(name, template string) {
	note := d.byTemplate[template]
	if note == nil {
		note = &groupedNote{index: len(d.notes.Lines)}
		d.byTemplate[template] = note
		d.notes.Lines = append(d.notes.Lines, "")
	}
	if !slices.Contains(note.names, name) {
		note.names = append(note.names, name)
		d.notes.Lines[note.index] = fmt.Sprintf(template, format.Sample(note.names))
	}
}
