package scenarios

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// Error is one validation error in a scenario, a setting or a traffic file.
type Error struct {
	File    string // "--set" for a setting
	Line    int    // 0 if the error applies to the whole file
	Key     string // a dotted path; may be empty
	Message string // the cause, then the remedy
}

func (e Error) Error() string {
	location := e.File
	if e.Line > 0 {
		location += fmt.Sprintf(":%d", e.Line)
	}
	if e.Key != "" {
		location += ": " + e.Key
	}
	return location + ": " + e.Message
}

// Errors lists all errors, sorted by file and line. It formats as one error per line.
type Errors []Error

func (errs Errors) Error() string {
	lines := make([]string, len(errs))
	for i, e := range errs {
		lines[i] = e.Error()
	}
	return strings.Join(lines, "\n")
}

// validator checks nodes, applies overrides, and collects the errors of one scenario.
type validator struct {
	files       []*sourceFile // in the order that their errors are listed
	variantName string        // prefixed to an error that the base variant does not have
	errors      Errors
	seenErrors  map[Error]bool
	errorCount  int // including duplicates

	stepCount   int     // in all variants built so far
	serviceDays float64 // services x days, in all variants built so far
	isAborted   bool    // a limit was exceeded, so further errors would be redundant
}

// maxErrors is the maximum number of errors listed.
const maxErrors = 100

func (f *validator) addError(at origin, path, format string, args ...any) {
	e := Error{File: at.file.name, Line: at.line, Key: path, Message: fmt.Sprintf(format, args...)}
	f.recordError(e)
}

func (f *validator) recordError(e Error) {
	f.errorCount++
	if f.seenErrors[e] || f.isFull() {
		return
	}
	if f.seenErrors == nil {
		f.seenErrors = map[Error]bool{}
	}
	f.seenErrors[e] = true
	if f.variantName != "" {
		e.Message = "in variant " + quoteString(f.variantName) + ", " + e.Message
	}
	f.errors = append(f.errors, e)
}

func (f *validator) isFull() bool { return f.isAborted || len(f.errors) >= maxErrors }

// getError returns nil, or the errors sorted by file and line. Those of flags and traffic files come last.
func (f *validator) getError() error {
	if len(f.errors) == 0 {
		return nil
	}
	getFileIndex := func(e Error) uint { // -1 converts to the largest value
		return uint(slices.IndexFunc(f.files, func(file *sourceFile) bool { return file.name == e.File }))
	}
	slices.SortStableFunc(f.errors, func(a, b Error) int {
		return cmp.Or(cmp.Compare(getFileIndex(a), getFileIndex(b)), cmp.Compare(a.Line, b.Line))
	})
	if len(f.errors) >= maxErrors {
		f.errors = append(f.errors, Error{File: f.files[0].name, Message: fmt.Sprintf("stopped after %d errors; fix these first", maxErrors)})
	}
	return f.errors
}

// truncateText limits text to 60 characters for a message.
func truncateText(text string) string {
	if short := fmt.Sprintf("%.60s", text); short != text {
		return short + "..."
	}
	return text
}
