package terraform

import (
	"encoding/json/jsontext"
	"strconv"

	"github.com/zclconf/go-cty/cty"

	"github.com/ecssim/ecssim/internal/aws/tree"
)

// encodeJSON implements jsonencode. The result keeps v, so that decoding it loses no position.
func (e *evaluator) encodeJSON(at position, v *value) *value {
	result := e.newText(at, string(e.appendJSON(nil, v)))
	result.encoded = v
	return result
}

func (e *evaluator) appendJSON(out []byte, v *value) []byte {
	appendString := func(text string) { out, _ = jsontext.AppendQuote(out, text) } // the error is for invalid UTF-8, which it replaces
	switch {
	case v.kind == nullKind:
		return append(out, "null"...)
	case v.kind == instanceKind:
		return e.appendJSON(out, e.rejectIteration(v.position, v))
	case v.kind == scalarKind || v.kind == unknownKind:
		text, _ := e.getText(v)
		if v.text != "" || v.kind == scalarKind && v.scalar.Type() == cty.String {
			appendString(text)
			return out
		}
		return append(out, text...)
	}
	brackets := "[]"
	if v.kind == mapKind {
		brackets = "{}"
	}
	out = append(out, brackets[0])
	keys, members := v.listEntries()
	if v.remainder != nil {
		unknown := e.deriveUnknown(v.position, v.remainder)
		keys, members = append(keys, unknown), append(members, unknown)
	}
	for i, member := range members {
		if i > 0 {
			out = append(out, ',')
		}
		if v.kind == mapKind {
			key, _ := e.getText(keys[i])
			appendString(key)
			out = append(out, ':')
		}
		out = e.appendJSON(out, member)
	}
	return append(out, brackets[1])
}

// decodeJSON implements jsondecode. A placeholder may stand in a string or in place of a whole value.
func (e *evaluator) decodeJSON(at position, v *value) *value {
	if v.encoded != nil {
		return v.encoded
	}
	return e.decodeDocument(at, v, "JSON", func(text []byte) ([]*tree.Node, error) { return tree.ParseJSON(e.quotePlaceholders(text)) })
}

// quotePlaceholders makes a JSON string of each placeholder that is not in one.
func (e *evaluator) quotePlaceholders(text []byte) (quoted []byte) {
	isInString, isEscaped := false, false
	for _, character := range string(text) {
		if !isInString && e.findPlaceholder(character) != nil {
			quoted = append(quoted, `"`+string(character)+`"`...)
			continue
		}
		quoted = append(quoted, string(character)...)
		isInString = isInString != (character == '"' && !isEscaped)
		isEscaped = character == '\\' && !isEscaped
	}
	return quoted
}

func (e *evaluator) decodeDocument(at position, v *value, format string, parse func([]byte) ([]*tree.Node, error)) *value {
	text, ok := e.getText(v)
	if ok && (v.kind != unknownKind || v.text != "") {
		if documents, err := parse([]byte(text)); err == nil && len(documents) == 1 {
			return e.convertFromTree(documents[0], func(line int) position { return v.getLinePosition(line - 1) })
		}
	}
	return e.rejectValue(at, v, "valid "+format)
}

// convertFromTree converts a parsed document. Locate returns the position of one of its lines.
func (e *evaluator) convertFromTree(n *tree.Node, locate func(line int) position) *value {
	at := locate(int(n.Line))
	if !e.countSteps(at, 1+len(n.Text)/sizePerStep) {
		return newNull(at)
	}
	switch n.Kind {
	case tree.Text:
		if b, err := strconv.ParseBool(n.Text); err == nil && len(n.Text) > 1 && !n.IsString {
			return newBool(at, b)
		} else if number, err := cty.ParseNumberVal(n.Text); err == nil && !n.IsString {
			return e.convertFromCty(at, number)
		}
		return e.newText(at, n.Text)
	case tree.List:
		items := make([]*value, len(n.Items))
		for i, item := range n.Items {
			items[i] = e.convertFromTree(item, locate)
		}
		return newList(at, items, nil)
	case tree.Map:
		fields := map[string]*value{}
		var remainder *value
		for _, item := range n.Items {
			if key := e.newText(at, item.Key); key.kind == unknownKind {
				remainder = key
			} else {
				fields[item.Key] = e.convertFromTree(item, locate)
			}
		}
		return newMap(at, fields, remainder)
	}
	return newNull(at)
}

// convertToTree converts a value to the form that a plan has. A collection's remainder becomes its last member.
func (e *evaluator) convertToTree(v *value) *tree.Node {
	n := &tree.Node{File: v.file, Line: int32(v.line)}
	if !e.countSteps(v.position, 1) {
		return n
	}
	switch v.kind {
	case scalarKind:
		n.Kind = tree.Text
		n.Text, _ = v.getString()
	case unknownKind:
		n.Kind, n.Text, n.Unknown = tree.Text, e.formatPattern(v), &tree.Unknown{Reason: v.reason, References: v.references}
	case instanceKind:
		return e.convertToTree(e.rejectIteration(v.position, v))
	case listKind, setKind:
		n.Kind = tree.List
		for _, item := range v.items {
			n.Items = append(n.Items, e.convertToTree(item))
		}
	case mapKind:
		n.Kind = tree.Map
		for _, key := range v.listKeys() {
			n.Items = append(n.Items, e.convertToTree(v.fields[key]).CopyWithKey(key))
		}
	}
	e.countSteps(v.position, len(n.Text)/sizePerStep)
	if v.remainder != nil {
		remainder := e.convertToTree(e.deriveUnknown(v.position, v.remainder))
		if len(n.Items) == 0 {
			return remainder
		}
		if v.kind == mapKind {
			remainder.Key = "(unknown keys)"
		}
		n.Items = append(n.Items, remainder)
	}
	return n
}
