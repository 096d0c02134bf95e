package scenarios

import (
	"bytes"
	"errors"
	"fmt"
	"strings"

	"github.com/BurntSushi/toml"
	"github.com/pelletier/go-toml/v2/unstable"
)

// parseTOML parses a document. BurntSushi/toml returns neither the order nor the lines of values, so a first pass
// builds the structure, and rejects nesting and sizes that would make decoding slow. Only this file imports
// pelletier's unstable package.
func parseTOML(text []byte, start origin) (*node, *Error) {
	o := structureParser{text: text, origin: start}
	root := o.parseDocument()
	if o.err != nil {
		return nil, o.err
	}
	var values map[string]any
	if err := toml.Unmarshal(text, &values); err != nil {
		parseErr := &Error{Message: "not valid TOML: " + err.Error()}
		if syntax, ok := errors.AsType[toml.ParseError](err); ok {
			parseErr.Line = syntax.Position.Line
			parseErr.Message = "not valid TOML: " + syntax.Message
		}
		return nil, parseErr
	}
	root.fillValues(values)
	return root, nil
}

// fillValues copies decoded values into the nodes that structureParser built.
func (n *node) fillValues(value any) {
	switch v := value.(type) {
	case map[string]any:
		for _, child := range n.children {
			child.fillValues(v[child.name])
		}
	case []map[string]any:
		for i := range min(len(v), len(n.children)) {
			n.children[i].fillValues(v[i])
		}
	case []any:
		for i := range min(len(v), len(n.children)) {
			n.children[i].fillValues(v[i])
		}
	default:
		n.value = v
	}
}

// structureParser builds the nodes of a document, without their values.
type structureParser struct {
	text   []byte
	offset int // in bytes, of the last token, which is on origin's line
	origin
	nodeCount int
	err       *Error
}

func (o *structureParser) parseDocument() *node {
	root := &node{shape: table, file: o.file, layer: o.layer}
	current, depth := root, 0
	var p unstable.Parser
	for p.Reset(o.text); o.err == nil && p.NextExpression(); {
		switch e := p.Expression(); e.Kind {
		case unstable.KeyValue:
			n, d := o.resolveKey(current, depth, e.Key())
			o.parseValue(n, d, e.Value())
		case unstable.Table:
			current, depth = o.resolveKey(root, 0, e.Key())
		case unstable.ArrayTable:
			current, depth = o.resolveKey(root, 0, e.Key())
			current.shape = array
			current = o.addNode(current, "", depth)
		}
	}
	if syntax, ok := errors.AsType[*unstable.ParserError](p.Error()); ok && o.err == nil {
		o.advanceTo(p.Range(syntax.Highlight))
		o.setSyntaxError(syntax.Message)
	}
	return root
}

// setSyntaxError quotes the current line, and names any typographic space or quote in it as the cause.
func (o *structureParser) setSyntaxError(message string) {
	line := strings.TrimSpace(string(bytes.Split(o.text, []byte("\n"))[o.line-1]))
	cause := message + "; " + syntaxRemedy
	switch code, _, _ := strings.Cut(line, "#"); {
	case strings.ContainsAny(code, "\u00a0\u3000"):
		cause = "the line has a no-break or full-width space; type plain spaces"
	case strings.Contains(line, "\r"):
		cause = "its lines end with a carriage return alone; save it with LF or CRLF line endings"
	case strings.ContainsAny(code, "“”‘’"):
		cause = `the line has curly quotes; type straight ones, as in "90s"`
	}
	o.setError("not valid TOML at `%s`: %s", replaceControlCharacters(truncateText(line)), cause)
}

const syntaxRemedy = `write key = value, with straight double quotes around text, durations and percentages, as in "90s"`

// resolveKey returns the node that a dotted key names, creating it if necessary, and its depth.
func (o *structureParser) resolveKey(n *node, depth int, key unstable.Iterator) (*node, int) {
	for o.err == nil && key.Next() {
		o.advanceTo(key.Node().Raw)
		if n.shape == array && len(n.children) > 0 {
			n = n.children[len(n.children)-1]
		}
		depth++
		name := string(key.Node().Data)
		child := n.getChild(name)
		if child == nil {
			child = o.addNode(n, name, depth)
		}
		n = child
	}
	return n, depth
}

func (o *structureParser) parseValue(n *node, depth int, v *unstable.Node) {
	n.shape = scalar
	switch v.Kind {
	case unstable.InlineTable:
		n.shape = table
		for it := v.Children(); o.err == nil && it.Next(); {
			child, d := o.resolveKey(n, depth, it.Node().Key())
			o.parseValue(child, d, it.Node().Value())
		}
	case unstable.Array:
		n.shape = array
		for it := v.Children(); o.err == nil && it.Next(); {
			item := it.Node()
			if item.Kind == unstable.Array && item.Child() != nil { // an array has no position of its own
				o.advanceTo(item.Child().Raw)
			}
			o.advanceTo(item.Raw)
			o.parseValue(o.addNode(n, "", depth+1), depth+1, item)
		}
	}
}

func (o *structureParser) addNode(parent *node, name string, depth int) *node {
	n := &node{name: name, shape: table, origin: o.origin}
	parent.children = append(parent.children, n)
	switch o.nodeCount++; {
	case depth > maxNesting:
		o.setError("nested more than the limit of %d levels deep; no scenario key is that deep", maxNesting)
	case parent.shape == table && len(parent.children) > maxTableKeys:
		o.setError("a table has more than the limit of %d keys; remove some", maxTableKeys)
	case o.nodeCount > maxValues:
		o.setError("more than the limit of %d values; put long traffic in a traffic file", maxValues)
	}
	return n
}

func (o *structureParser) advanceTo(r unstable.Range) {
	if at := int(r.Offset); at > o.offset {
		o.line += bytes.Count(o.text[o.offset:at], []byte("\n"))
		o.offset = at
	}
}

func (o *structureParser) setError(format string, args ...any) {
	o.err = &Error{Line: o.line, Message: fmt.Sprintf(format, args...)}
}
