// Package terraform evaluates Terraform source, without a provider, a state, the network or a subprocess.
//
// [Read] selects the root modules (roots.go, environments.go), parses their files (config.go) and
// instantiates their modules and resources (module.go, resource.go). Expressions are evaluated on demand,
// so only the resources that the caller asks for, and what they depend on, cost time or cause errors.
//
// hcl's own evaluator makes a whole string or collection unknown if one part is, and reports neither why
// nor where a value is written. So expression.go walks hcl's syntax tree with the values of value.go, and
// leaves operators, conversions and most functions to go-cty.
package terraform

import (
	"context"
	"fmt"
	"io/fs"
	"path/filepath"

	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/ecssim/ecssim/internal/inputfile"
	"github.com/ecssim/ecssim/internal/repository"
)

// Limits on one import. docs/import.md lists them.
const (
	maxFileSize    = 4 << 20   // bytes
	maxHCLSize     = 1 << 20   // bytes; parsing takes up to 250 bytes of memory for each
	maxNesting     = 200       // brackets within each other, in a file
	maxModuleDepth = 20        // module calls within each other
	maxInstances   = 10_000    // of modules, resources and dynamic blocks together
	maxValueSize   = 4 << 20   // of one value; see value.size
	maxSteps       = 5_000_000 // expressions parsed and evaluated, plus the sizes of the values copied over sizePerStep
	maxDepth       = 5_000     // expressions being evaluated within each other, through references too
	maxReferences  = 32        // kept for one value; a link needs one or two

	// sizePerStep is the value size that takes about as long to process as one expression takes to evaluate.
	sizePerStep = 16
	// stepsPerNewValue makes maxSteps bound memory too: a value takes about 200 bytes, so all take at most 250 MB.
	stepsPerNewValue = 4
)

// evaluator holds the state that all the modules of an import share.
type evaluator struct {
	ctx         context.Context
	fsys        fs.FS
	options     Options
	files       []repository.File
	isRequested func(resourceType string) bool
	Result

	configs                  map[string]*config // by cleaned directory
	entriesByDirectory       map[string][]fs.DirEntry
	variableFiles            map[string]*hclsyntax.Body // by path
	relevance                map[[2]string]relevance    // by the directories of a root module and of a module under it
	placeholders             []*value                   // the unknown value that each placeholder stands for
	fileValues               map[string]*value          // by path
	missingModules           map[string]bool            // their descriptions, from every trial
	placeholderByValue       map[*value]rune
	stepCount, instanceCount int
	depth, derivedCount      int
	err                      error  // the first exceeded limit or unreadable module; it ends the evaluation
	rootDirectory            string // of the root module being evaluated
	workspace                *value
	choices                  map[string]map[string]bool // by cause.selector, the strings that its unknown value was compared with
	omitted                  map[string][]string        // by reason, the blocks whose count or for_each is unknown
}

// failf ends the evaluation with an error at a position.
func (e *evaluator) failf(at position, format string, args ...any) {
	if e.err == nil {
		e.err = &inputfile.Error{Path: at.file, Line: at.line, Message: fmt.Sprintf(format, args...)}
	}
}

// countSteps charges steps against maxSteps, and reports whether the evaluation may continue.
func (e *evaluator) countSteps(at position, steps int) bool {
	if e.err == nil {
		e.err = e.ctx.Err()
	}
	if e.stepCount += steps; e.stepCount > maxSteps {
		e.failf(at, "evaluation exceeds the limit of %d steps; simplify the expression, give a narrower directory, or import a plan (terraform show -json)", maxSteps)
	}
	return e.err == nil
}

// checkSize reports whether a value of the given size may be built.
func (e *evaluator) checkSize(at position, size int) bool {
	if size > maxValueSize {
		e.failf(at, "the value exceeds the limit of %d MiB; simplify the expression, or import a plan (terraform show -json)", maxValueSize>>20)
	}
	return e.err == nil
}

// countInstances charges count against maxInstances, and reports whether the evaluation may continue.
func (e *evaluator) countInstances(at position, count int) bool {
	if e.instanceCount += min(count, maxInstances+1); e.instanceCount > maxInstances {
		e.failf(at, "modules, count, for_each and dynamic exceed the limit of %d instances; import a smaller root module", maxInstances)
	}
	return e.err == nil
}

func (e *evaluator) addNote(format string, args ...any) {
	e.Notes = append(e.Notes, fmt.Sprintf(format, args...))
}

// formatPosition returns FILE:LINE, relative to the root module as in Terraform's messages.
func (e *evaluator) formatPosition(at position) string {
	if at.line == 0 {
		return at.file
	}
	file := at.file
	if relative, err := filepath.Rel(e.rootDirectory, file); err == nil {
		file = relative
	}
	return fmt.Sprintf("%s:%d", filepath.ToSlash(file), at.line)
}

// newInvalid returns the value of an expression that Terraform rejects. The message must not quote a value.
func (e *evaluator) newInvalid(at position, format string, args ...any) *value {
	reason := fmt.Sprintf("invalid at %s: %s", e.formatPosition(at), fmt.Sprintf(format, args...))
	return newUnknown(at, cause{pattern: "invalid", reason: reason, isError: true})
}

// deriveUnknown returns an unknown value that is computed from the unknown value source.
func (e *evaluator) deriveUnknown(at position, source *value) *value {
	e.derivedCount++
	pattern := fmt.Sprintf("unknown.%d", e.derivedCount)
	return newUnknown(at, cause{pattern: pattern, reason: source.reason, isError: source.isError, isDeferred: source.isDeferred})
}

// rejectValue returns the result of using v where expected is required: unknown if v is, else invalid.
func (e *evaluator) rejectValue(at position, v *value, expected string) *value {
	if unknown := v.getShapeUnknown(); unknown != nil {
		return e.deriveUnknown(at, unknown).withReferences(v.references...)
	}
	return e.newInvalid(at, "expected %s", expected)
}

// computeOnce returns the value that cache holds under key, and calls compute if it holds none.
func (e *evaluator) computeOnce(cache map[string]*value, key string, at position, compute func() *value) *value {
	result, isStarted := cache[key]
	if !isStarted {
		cache[key] = nil
		result = compute()
		cache[key] = result
	} else if result == nil {
		return e.newInvalid(at, "%s depends on itself", key)
	}
	return result
}
