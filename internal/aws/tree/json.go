package tree

import (
	"bytes"
	"errors"
	"io"

	"encoding/json/jsontext"
)

// ParseJSON reads every document of a text. There are several when commands
// have appended to one file.
func ParseJSON(text []byte) ([]*Node, error) {
	p := jsonParser{text: text, line: 1,
		decoder: jsontext.NewDecoder(bytes.NewBuffer(text), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))}
	var documents []*Node
	for {
		n, err := p.parseValue(0)
		switch {
		case err == io.EOF:
			return documents, nil
		case errors.Is(err, io.ErrUnexpectedEOF):
			return nil, &Error{p.getLine(int64(len(text))), "the JSON is truncated; save the complete output again"}
		case err != nil:
			if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
				err = &Error{p.getLine(syntax.ByteOffset), "not valid JSON: " + syntax.Err.Error()}
			}
			return nil, err
		}
		documents = append(documents, n)
	}
}

type jsonParser struct {
	valueCounter
	decoder      *jsontext.Decoder
	text         []byte
	offset, line int
}

// getLine returns the line of a byte offset. Offsets must not decrease between calls.
func (p *jsonParser) getLine(offset int64) int {
	if end := min(int(offset), len(p.text)); end > p.offset {
		p.line += bytes.Count(p.text[p.offset:end], []byte{'\n'})
		p.offset = end
	}
	return p.line
}

func (p *jsonParser) parseValue(depth int) (*Node, error) {
	token, err := p.decoder.ReadToken()
	if err != nil {
		return nil, err
	}
	n := &Node{Line: int32(p.getLine(p.decoder.InputOffset()))}
	if err := p.countValue(n, depth); err != nil {
		return nil, err
	}
	switch token.Kind() {
	case 'n':
	case '[':
		n.Kind = List
		err = p.parseItems(n, depth)
	case '{':
		n.Kind = Map
		err = p.parseItems(n, depth)
	default:
		n.Kind, n.Text, n.IsString = Text, token.String(), token.Kind() == '"'
	}
	return n, err
}

func (p *jsonParser) parseItems(n *Node, depth int) error {
	for next := p.decoder.PeekKind(); next != ']' && next != '}'; next = p.decoder.PeekKind() {
		key := ""
		if n.Kind == Map {
			token, err := p.decoder.ReadToken()
			if err != nil {
				return err
			}
			key = token.String()
		}
		item, err := p.parseValue(depth + 1)
		if err != nil {
			return err
		}
		item.Key = key
		n.Items = append(n.Items, item)
	}
	_, err := p.decoder.ReadToken()
	return err
}
