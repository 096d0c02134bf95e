package terraform

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"

	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/ecssim/ecssim/internal/inputfile"
	"github.com/ecssim/ecssim/internal/repository"
)

// callFileFunction implements the functions that read files or render templates. It returns nil
// for another function, or another number of arguments.
func (s scope) callFileFunction(at position, name string, args []*value) *value {
	switch {
	case name == "file" && len(args) == 1:
		return s.readFileValue(at, args[0])
	case name == "templatefile" && len(args) == 2:
		return s.renderTemplate(at, s.readFileValue(at, args[0]), args[1])
	case name == "templatestring" && len(args) == 2:
		return s.renderTemplate(at, args[0], args[1])
	case name == "abspath" && len(args) == 1:
		return s.makeAbsolute(at, args[0])
	case name == "fileexists" && len(args) == 1:
		path, unknown := s.resolveFilePath(at, args[0])
		if unknown != nil {
			return unknown
		}
		_, err := fs.Stat(s.fsys, path)
		return newBool(at, err == nil)
	}
	return nil
}

// makeAbsolute implements abspath, for which the working directory is the root module.
func (e *evaluator) makeAbsolute(at position, argument *value) *value {
	path, ok := argument.getString()
	if !filepath.IsAbs(path) {
		path = filepath.Join(e.rootDirectory, path)
	}
	if absolute, err := filepath.Abs(path); ok && err == nil {
		return newString(at, filepath.ToSlash(absolute))
	}
	return e.rejectValue(at, argument, "a path")
}

// resolveFilePath returns the path of a file function's argument, which is relative to the root module.
// It returns an unknown value instead if the argument is unknown or outside the repository.
func (e *evaluator) resolveFilePath(at position, argument *value) (string, *value) {
	path, ok := argument.getString()
	if !ok {
		return "", e.rejectValue(at, argument, "a path")
	} else if !filepath.IsAbs(path) {
		path = filepath.Join(e.rootDirectory, path)
	}
	if _, err := fs.Stat(e.fsys, path); errors.Is(err, repository.ErrOutside) {
		reason := fmt.Sprintf("made from a file outside the repository at %s, which ecssim does not read", e.formatPosition(at))
		return "", e.deriveUnknown(at, newUnknown(at, cause{reason: reason}))
	}
	return path, nil
}

func (e *evaluator) readFileValue(at position, argument *value) *value {
	path, unknown := e.resolveFilePath(at, argument)
	if unknown != nil {
		return unknown
	}
	return e.computeOnce(e.fileValues, path, at, func() *value {
		text, err := inputfile.ReadText(e.fsys, path, maxFileSize)
		if info, _ := fs.Stat(e.fsys, path); info != nil && info.Size() > maxFileSize {
			e.err = cmp.Or(e.err, err) // try must not catch a limit that Terraform does not have
		}
		if err != nil || !e.countSteps(at, len(text)/sizePerStep) {
			return e.newInvalid(at, "the file is missing or is not text")
		}
		e.ReferencedFiles = append(e.ReferencedFiles, path)
		v := newString(position{path, 1}, string(text))
		for line := range strings.Count(string(text), "\n") + 1 {
			v.lines = append(v.lines, position{path, line + 1})
		}
		return v
	})
}

// renderTemplate evaluates the string source as a template with the given variables.
func (s scope) renderTemplate(at position, source, variables *value) *value {
	text, ok := source.getString()
	if !ok {
		return s.rejectValue(at, source, "a template")
	} else if variables.kind != mapKind && variables.kind != unknownKind && variables.kind != nullKind {
		return s.rejectIteration(at, variables)
	}
	// Parsing a byte takes about as long as evaluating an expression.
	if !s.countSteps(at, len(text)/2) {
		return source
	}
	start := source.getLinePosition(0)
	if err := checkNesting([]byte(text), start, hclsyntax.LexTemplate); err != nil { // unlike a syntax error, try must not catch it
		s.failf(position{err.Path, err.Line}, "%s", err.Message)
		return source
	}
	expression, err := parseTemplate(text, start)
	if err != nil {
		return s.newInvalid(position{err.Path, err.Line}, "%s", err.Message)
	}
	return scope{module: s.module, templateVariables: variables}.evaluate(expression)
}
