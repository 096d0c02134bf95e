package scenarios

import (
	"slices"
	"strconv"
)

// node is a TOML value with its source position. It is immutable after validation, so variants share unchanged
// subtrees.
type node struct {
	name     string // its key in a table
	shape    shape
	value    any     // of a scalar: as decoded, or after validation as its kind parses it
	children []*node // in file order
	origin

	key         *key   // its definition, after validation
	text        string // as TOML, after validation; empty for a table
	similarName string // for a table that an override added: the closest existing name
}

type shape int

const (
	scalar shape = iota
	table
	array
	invalid // its error has been reported
	removal // in a patch: removes the key
)

// origin is where a value was written.
type origin struct {
	file  *sourceFile
	layer int // a higher layer overrides a lower one
	line  int
}

// The layers. Each extended file is one lower than the file that extends it, and each call of [Variant.With] is one higher.
const (
	baseLayer = iota
	variantLayer
	settingLayer
)

// getChild returns the child with that name, or nil. A nil node has no children.
func (n *node) getChild(name string) *node {
	for _, child := range n.getChildren() {
		if child.name == name {
			return child
		}
	}
	return nil
}

func (n *node) getChildren() []*node {
	if n == nil {
		return nil
	}
	return n.children
}

func (n *node) listNames() []string {
	var names []string
	for _, child := range n.getChildren() {
		names = append(names, child.name)
	}
	return names
}

// getChildName returns the path segment of child i.
func (n *node) getChildName(i int) string {
	if n.shape == array {
		return strconv.Itoa(i)
	}
	return n.children[i].name
}

// formatInline returns the node as one line of TOML.
func (n *node) formatInline() string {
	switch {
	case n.text != "":
		return n.text
	case n.shape == table:
		fields := make(InlineTable, len(n.children))
		for i, child := range n.children {
			fields[i] = Field{child.name, literal(child.formatInline())}
		}
		return FormatValue(fields)
	case n.shape == array:
		items := make([]literal, len(n.children))
		for i, child := range n.children {
			items[i] = literal(child.formatInline())
		}
		return FormatValue(items)
	}
	return FormatValue(n.value)
}

// findNormalizedIndex returns the index of the child whose normalized key is name, or -1.
func (n *node) findNormalizedIndex(name string) int {
	return slices.IndexFunc(n.children, func(child *node) bool { return normalizeKey(child.name) == name })
}

// copyWithout returns a copy of the tree that lacks the key at names. Unchanged subtrees are shared.
func (n *node) copyWithout(names ...string) *node {
	target := n.getChild(names[0])
	if target == nil {
		return n
	}
	result, i := *n, slices.Index(n.children, target)
	result.children = slices.Clone(n.children)
	if len(names) == 1 {
		result.children = slices.Delete(result.children, i, i+1)
	} else {
		result.children[i] = target.copyWithout(names[1:]...)
	}
	return &result
}

// removeChild removes the child whose normalized key is name, and returns it or nil.
func (n *node) removeChild(name string) *node {
	i := n.findNormalizedIndex(name)
	if i < 0 {
		return nil
	}
	taken := n.children[i]
	n.children = slices.Delete(n.children, i, i+1)
	return taken
}

func (n *node) setOrigin(at origin) {
	n.origin = at
	for _, child := range n.children {
		child.setOrigin(at)
	}
}

func (n *node) setLayer(layer int) {
	n.layer = layer
	for _, child := range n.children {
		child.setLayer(layer)
	}
}

// isMarkedAssumed reports whether the value's line has the comment "# assumed". A nil node has none.
func (n *node) isMarkedAssumed() bool { return n != nil && n.file.assumedLines[n.line] }

func (n *node) isValid() bool {
	return n == nil || n.shape != invalid && !slices.ContainsFunc(n.children, func(child *node) bool { return !child.isValid() })
}
