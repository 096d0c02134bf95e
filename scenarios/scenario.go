// Package scenarios converts scenario files to the [sim.Config] of each variant,
// and writes scenario files.
//
// Every key is defined once, with its type, default, range and help text. Loading,
// overrides, the list of assumed values, the reference page and the JSON Schema
// all use those definitions. The same dotted paths, such as service.app.threads,
// name a key in variants, in [tune] and in a [Setting].
//
// # Structure
//
// [LoadContext] parses a file into a tree of nodes with source positions (toml.go,
// tree.go), and validates each node against its definition (validate.go, keys.go,
// value_kinds.go). Extending files, variants and settings are patches to that tree
// (extends.go, variant.go, overlay.go). A builder then reads each variant's tree into
// its Config, applying defaults and the rules that involve several keys (build.go,
// and a file for each table).
package scenarios

import (
	"io/fs"
	"slices"
	"strconv"
	"time"

	"github.com/ecssim/ecssim/sim"
)

// Options modify a scenario as it is loaded.
type Options struct {
	Set      []string // path=value; each applies to every variant, and overrides it
	Sweep    []string // path=a,b,c; each value adds a variant
	Variants []string // the names to keep; empty keeps all
	Seed     *uint64  // overrides the file's

	// Incomplete accepts a scenario without duration, traffic or endpoints.
	// Its Configs are valid for static checks, but cannot be run.
	Incomplete bool

	// FS opens every file. Nil is the operating system's, with paths relative to the working directory.
	FS fs.FS

	// Extends is the path of a file to read in place of the last file of the extends chain.
	Extends string

	// ObservedOn is the scenario whose base has the task size and server that observed values were
	// measured on. Nil is this one. With Extends, it keeps the work per request equal for two imports.
	ObservedOn *Scenario

	editFiles func([]*sourceFile) // modifies the unchecked files of the extends chain before they are merged
}

// Scenario is a loaded file.
type Scenario struct {
	Path     string
	Variants []Variant // the base first, then in file order; never empty
	Tune     []Range   // in file order; empty without [tune]

	// Files lists the paths of the inputs: the scenario file unless it was parsed from memory, the files that
	// it extends, and the traffic files and directories that any variant or range names, selected or not.
	Files []string

	source *source
}

// Range is a key that tune may vary, and its candidate values in the syntax of [Setting].
type Range struct {
	Path   string
	Values []string
}

// Variant is one complete configuration. Variants share their traffic, so the slices of Config are read-only.
type Variant struct {
	Name     string
	Config   sim.Config
	HasStart bool // the scenario or its traffic gave Config.Start, so clock times are real

	EstimatedRequestCount float64 // in one run, without retries; a spike is counted at the peak rate

	Given    []Value       // by the file, the variant or a setting
	Assumed  []Value       // the defaults that affect this variant, and the given values that a file marks with "# assumed"
	Notes    []string      // such as how each traffic file was read
	Observed []Observation // one for each service whose work comes from [service.NAME.observed]

	source              *source
	tree                *node // the base with every override applied
	treeWithoutSettings *node // the base with only the variant's overrides
	layer               int   // of the latest override
}

// Value is a key's value.
type Value struct {
	Path    string
	Text    string // as TOML, so a string has its quotes; "none" for a limit that was not given
	IsMajor bool   // an assumed value to which results are often sensitive; summaries show only these
}

// Observation compares a service's observed metrics with a simulation of the same load.
type Observation struct {
	Service             string
	Rate                float64 // requests per second
	Tasks               int
	Observed, Simulated Metrics
	WorkDescription     string // a description of the derived endpoints
}

// Metrics are the metrics of a steady state. An observed value that was not given is 0.
type Metrics struct {
	CPU, Memory   float64 // percent
	P50, P95, P99 time.Duration
	DatabaseCPU   float64 // percent
}

// IsGiven reports whether the user gave the key at path, or any key under it.
func (v Variant) IsGiven(path string) bool {
	return slices.ContainsFunc(v.Given, func(g Value) bool { return hasPathPrefix(g.Path, path) })
}

// IsAssumed reports whether the key at path is not given, or is marked with "# assumed" in its file.
func (v Variant) IsAssumed(path string) bool {
	return !v.IsGiven(path) || slices.ContainsFunc(v.Assumed, func(assumed Value) bool { return assumed.Path == path })
}

// GetValueText returns the given or assumed value at path as TOML, or "" if there is none.
func (v Variant) GetValueText(path string) string {
	for _, values := range [][]Value{v.Given, v.Assumed} {
		for _, value := range values {
			if value.Path == path {
				return value.Text
			}
		}
	}
	names, err := splitPath(path) // it may lead into a list, which is one Value
	if err != nil {
		return ""
	}
	n := v.tree
	for _, name := range names {
		if index, err := strconv.ParseUint(name, 10, 16); err == nil && int(index) < len(n.getChildren()) && n.shape == array {
			n = n.children[index]
		} else {
			n = n.getChild(name)
		}
	}
	return formatOptional(n)
}
