// Package tree holds a JSON or YAML document as one kind of value, so that the
// same code can read AWS's three spellings of a resource: the API's, which
// CloudFormation shares, ECS's camelCase and Terraform's snake_case.
package tree

import (
	"errors"
	"fmt"
	"strconv"

	"github.com/ecssim/ecssim/internal/inputfile"
)

// Limits on one file, counted after YAML's aliases are expanded.
const (
	MaxDepth  = 100
	MaxValues = 3_000_000
)

// Kind is the type of a Node.
type Kind uint8

// The kinds. Numbers and booleans are Text, because templates may quote them.
const (
	Null Kind = iota
	Text
	List
	Map
)

// Node is one value. A nil *Node is an absent value, which every accessor accepts.
type Node struct {
	Kind     Kind
	isRead   bool // Get returned it, or passed through it
	IsString bool // the Text is a string, not a number or a boolean
	Line     int32
	File     string  // that Line is in; empty if it is the document's own
	Key      string  // in the parent Map
	Text     string  // where Unknown, with ${...} for each missing part
	Items    []*Node // of a List or Map, in file order
	*Unknown
}

// Unknown marks a value that is resolved only at deployment, such as a new resource's ARN.
type Unknown struct {
	Reason     string   // completes "it is ..."
	References []string // the IDs of the resources that it depends on
	Candidates []string // possible references, if the file has no expression
	IsUntraced bool     // it also depends on something that a plan omits, such as a local value
}

// Error is an error at a line of a document.
type Error struct {
	Line    int // 0 if the error has no line
	Message string
}

func (e *Error) Error() string { return e.Message }

// WrapError converts an [*Error] to an error of the file at path, and returns any other error unchanged.
func WrapError(path string, err error) error {
	if located, ok := errors.AsType[*Error](err); ok {
		return &inputfile.Error{Path: path, Line: located.Line, Message: located.Message}
	}
	return err
}

// ErrEmpty is the error for a file without a document.
var ErrEmpty = &Error{Message: "is empty; did the command that wrote it fail?"}

// Errorf returns an error at the node's line.
func (n *Node) Errorf(format string, args ...any) *Error {
	e := &Error{Message: fmt.Sprintf(format, args...)}
	if n != nil {
		e.Line = int(n.Line)
	}
	return e
}

// Get follows keys through maps, ignoring case and underscores. As in Terraform's output, a
// list of one block is that block, and null, "" and [] are absent. A key under an unknown
// value returns that value. Get marks the path as read, so it is not safe for concurrent use.
func (n *Node) Get(keys ...string) *Node {
	for _, key := range keys {
		if n != nil && n.Kind == List && len(n.Items) == 1 {
			n = n.Items[0]
		}
		if n == nil || n.Unknown != nil {
			return n
		}
		if n = n.findField(key, isSameKey); n != nil {
			n.isRead = true
		}
	}
	if n.IsAbsent() {
		return nil
	}
	return n
}

// IsAbsent reports whether the node is nil, null, "" or [].
func (n *Node) IsAbsent() bool {
	return n == nil || n.Unknown == nil && n.Kind != Map && n.Text == "" && len(n.Items) == 0
}

// IsRead reports whether [Node.Get] has returned the node or one under it.
func (n *Node) IsRead() bool { return n.isRead }

// MarkRead marks the node and all under it as read, for a block that the caller accounts for as a whole.
func (n *Node) MarkRead() {
	n.Walk(func(n *Node) { n.isRead = true })
}

// Walk calls visit for the node, and then for each node under it.
func (n *Node) Walk(visit func(*Node)) {
	if n != nil {
		visit(n)
		for _, item := range n.Items {
			item.Walk(visit)
		}
	}
}

// GetField returns the value under exactly key, even if it is empty.
func (n *Node) GetField(key string) *Node {
	return n.findField(key, func(a, b string) bool { return a == b })
}

func (n *Node) findField(key string, isEqual func(a, b string) bool) *Node {
	for _, item := range n.ListFields() {
		if isEqual(item.Key, key) {
			return item
		}
	}
	return nil
}

// isSameKey compares keys, ignoring underscores and ASCII case, without allocating.
func isSameKey(a, b string) bool {
	for i, j := 0, 0; ; i, j = i+1, j+1 {
		for i < len(a) && a[i] == '_' {
			i++
		}
		for j < len(b) && b[j] == '_' {
			j++
		}
		if i == len(a) || j == len(b) {
			return i == len(a) && j == len(b)
		}
		if a[i]|0x20 != b[j]|0x20 {
			return false
		}
	}
}

// ListFields returns the entries of a map.
func (n *Node) ListFields() []*Node {
	if n == nil || n.Kind != Map {
		return nil
	}
	return n.Items
}

// IndexFields returns a map's entries by exact key, for constant-time lookup.
func (n *Node) IndexFields() map[string]*Node {
	index := map[string]*Node{}
	for _, item := range n.ListFields() {
		index[item.Key] = item
	}
	return index
}

// ListItems returns the items of a list. Any other value is a list of one item.
func (n *Node) ListItems() []*Node {
	switch {
	case n == nil || n.Kind == Null:
		return nil
	case n.Kind == List:
		return n.Items
	}
	return []*Node{n}
}

// IsKnown reports whether the value is present and resolved.
func (n *Node) IsKnown() bool { return n != nil && n.Unknown == nil }

// String returns the text of a known value, else "".
func (n *Node) String() string {
	if !n.IsKnown() {
		return ""
	}
	return n.Text
}

// GetPattern returns the text of a value, with ${...} for each unknown part. Unknown values
// with the same expression have the same pattern.
func (n *Node) GetPattern() string {
	if n == nil {
		return ""
	}
	return n.Text
}

// IsBool reports whether the value is the given boolean, in any spelling.
func (n *Node) IsBool(expected bool) bool {
	actual, err := strconv.ParseBool(n.String())
	return err == nil && actual == expected
}

// ListReferences returns the IDs of the resources that an unknown value depends on.
func (n *Node) ListReferences() []string {
	if n == nil || n.Unknown == nil {
		return nil
	}
	return n.References
}

// Put sets a map's entry for key to a copy of value, and returns the map. A nil value is ignored.
func (n *Node) Put(key string, value *Node) *Node {
	if value == nil {
		return n
	}
	for i, item := range n.Items {
		if item.Key == key {
			n.Items[i] = value.CopyWithKey(key)
			return n
		}
	}
	n.Items = append(n.Items, value.CopyWithKey(key))
	return n
}

// CopyWithKey returns an unread copy of the node under another key.
func (n *Node) CopyWithKey(key string) *Node {
	c := *n
	c.Key, c.isRead = key, false
	return &c
}

// NewMap returns an empty map.
func NewMap() *Node { return &Node{Kind: Map} }

// NewText returns a known scalar.
func NewText(text string) *Node { return &Node{Kind: Text, Text: text} }

// NewUnknown returns a value that cannot be resolved. Reason completes "it is ...", and includes the remedy.
func NewUnknown(file string, line int, reason string) *Node {
	return &Node{Kind: Text, File: file, Line: int32(line), Text: "${unknown}", Unknown: &Unknown{Reason: reason}}
}

// valueCounter checks a file's values against MaxValues and MaxDepth.
type valueCounter struct{ values int }

func (b *valueCounter) countValue(n *Node, depth int) error {
	b.values++
	if b.values > MaxValues {
		return n.Errorf("holds more than the limit of %d values; give only the part that describes the service", MaxValues)
	}
	if depth > MaxDepth {
		return n.Errorf("is nested deeper than the limit of %d levels", MaxDepth)
	}
	return nil
}
