package tree

import (
	"bytes"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// maxYAMLBytes is twice CloudFormation's limit of 1 MB for a template.
const maxYAMLBytes = 2 << 20

var yamlErrorPrefix = regexp.MustCompile(`^yaml: (?:line (\d+): )?`)

// ParseYAML reads every document of a text. Aliases and merge keys are expanded,
// and a CloudFormation tag such as !Sub becomes its long form, {"Fn::Sub": ...}.
func ParseYAML(text []byte) ([]*Node, error) {
	if len(text) > maxYAMLBytes {
		return nil, &Error{Message: fmt.Sprintf("is larger than the limit of %d MiB for YAML; save it as JSON", maxYAMLBytes>>20)}
	}
	var documents []*Node
	var b valueCounter
	for decoder := yaml.NewDecoder(bytes.NewReader(text)); ; {
		var document yaml.Node
		if err := decoder.Decode(&document); err == io.EOF {
			return documents, nil
		} else if err != nil {
			return nil, convertYAMLError(err.Error())
		}
		for _, root := range document.Content {
			n, err := b.convertYAML(root, 0)
			if err != nil {
				return nil, err
			}
			documents = append(documents, n)
		}
	}
}

func convertYAMLError(message string) *Error {
	e := &Error{}
	if m := yamlErrorPrefix.FindStringSubmatch(message); m != nil {
		e.Line, _ = strconv.Atoi(m[1])
		message = message[len(m[0]):]
	}
	if strings.HasPrefix(message, "unknown anchor") { // the library's message would quote a password that starts with *
		message = "an alias has no anchor; quote a value that starts with *"
	}
	e.Message = "not valid YAML: " + message
	return e
}

func (b *valueCounter) convertYAML(y *yaml.Node, depth int) (*Node, error) {
	n := &Node{Line: int32(y.Line)}
	if err := b.countValue(n, depth); err != nil {
		return nil, err
	}
	var err error
	switch y.Kind {
	case yaml.AliasNode:
		return b.convertYAML(y.Alias, depth+1)
	case yaml.SequenceNode:
		n.Kind, n.Items = List, make([]*Node, len(y.Content))
		for i := 0; i < len(y.Content) && err == nil; i++ {
			n.Items[i], err = b.convertYAML(y.Content[i], depth+1)
		}
	case yaml.MappingNode:
		n.Kind = Map
		err = b.convertFields(n, y.Content, depth+1)
	case yaml.ScalarNode:
		if y.Tag != "!!null" {
			n.Kind, n.Text, n.IsString = Text, y.Value, y.Tag == "!!str"
		}
	}
	if name, tagged := strings.CutPrefix(y.Tag, "!"); tagged && name != "" && name[0] != '!' {
		n.Key = "Fn::" + name
		if name == "Ref" || name == "Condition" {
			n.Key = name
		}
		n = &Node{Kind: Map, Line: n.Line, Items: []*Node{n}}
	}
	return n, err
}

// convertFields fills the map n. Its own keys override those of a merge key.
func (b *valueCounter) convertFields(n *Node, pairs []*yaml.Node, depth int) error {
	var merged []*Node
	for i := 0; i+1 < len(pairs); i += 2 {
		value, err := b.convertYAML(pairs[i+1], depth)
		if err != nil {
			return err
		}
		value.Key = pairs[i].Value
		if pairs[i].Tag != "!!merge" {
			n.Items = append(n.Items, value)
			continue
		}
		for _, from := range value.ListItems() {
			merged = append(merged, from.ListFields()...)
		}
	}
	if merged == nil {
		return nil
	}
	existing := n.IndexFields()
	for _, item := range merged {
		if existing[item.Key] == nil {
			n.Items = append(n.Items, item)
			existing[item.Key] = item
		}
	}
	return nil
}
