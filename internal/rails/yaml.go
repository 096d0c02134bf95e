package rails

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/ecssim/ecssim/internal/rails/ruby"
)

// yamlDocument is a YAML file after ERB. It does not use package tree, because Ruby's
// parser lets the last of duplicate keys win, and a merge key override the keys before it.
type yamlDocument struct {
	lines      []ruby.Value
	fields     map[*yaml.Node]map[string]yamlField
	fieldCount int
}

type yamlField struct {
	node  *yaml.Node
	index int // increases in the order of the file
}

// maxFields bounds the keys of a document after its merge keys are expanded.
const maxFields = 100_000

// yamlValue is a node of a document. Without a node it is absent, or unknown if origin is.
type yamlValue struct {
	document *yamlDocument
	node     *yaml.Node
	origin   ruby.Value // what applies to every value under it
}

var yamlErrorLine = regexp.MustCompile(`line (\d+)`)

// readYAML renders and parses a file. Missing is the value of every key if file is nil.
func (r *resolver) readYAML(file *sourceFile, missing ruby.Value) yamlValue {
	if file == nil {
		return yamlValue{origin: missing}
	}
	rendering := ruby.RenderTemplate(file.text, r.newRubyContext(file))
	if rendering.Lines == nil {
		return yamlValue{origin: ruby.NewUnknown(rendering.Reason)}
	}
	d := &yamlDocument{lines: rendering.Lines, fields: map[*yaml.Node]map[string]yamlField{}}
	var root yaml.Node
	if err := yaml.Unmarshal([]byte(rendering.Text), &root); err != nil { // its message could quote a password
		location := file.name
		if match := yamlErrorLine.FindStringSubmatch(err.Error()); match != nil {
			line, _ := strconv.Atoi(match[1])
			location = slices.Concat(d.getLine(line).Sources, []string{location})[0]
		}
		return yamlValue{origin: ruby.NewUnknown(location + " is not valid YAML once its ERB is replaced")}
	}
	top := yamlValue{document: d, origin: ruby.Value{Reason: missing.Reason}.Assume(rendering.Reason)}
	if len(root.Content) > 0 {
		top.node = root.Content[0]
	}
	return top
}

func (d *yamlDocument) getLine(line int) ruby.Value {
	return d.lines[min(max(line, 1), len(d.lines))-1]
}

func resolveAlias(n *yaml.Node) *yaml.Node {
	if n != nil && n.Kind == yaml.AliasNode {
		return n.Alias
	}
	return n
}

// indexFields returns the entries of a mapping. The keys `:name` and `name` are the same.
func (d *yamlDocument) indexFields(n *yaml.Node) map[string]yamlField {
	if n = resolveAlias(n); n == nil || n.Kind != yaml.MappingNode || d.fields[n] != nil {
		return d.fields[n]
	}
	fields := map[string]yamlField{}
	d.fields[n] = fields
	set := func(key string, value *yaml.Node) {
		d.fieldCount++
		field, exists := fields[key]
		if field.node = value; !exists {
			field.index = len(fields)
		}
		fields[key] = field
	}
	for i := 0; i+1 < len(n.Content); i += 2 {
		key, value := n.Content[i], n.Content[i+1]
		if key.Tag != "!!merge" {
			set(strings.TrimPrefix(key.Value, ":"), value)
			continue
		}
		sources := []*yaml.Node{value}
		if value.Kind == yaml.SequenceNode {
			sources = value.Content
		}
		for _, source := range slices.Backward(sources) {
			if merged := d.indexFields(source); d.fieldCount <= maxFields {
				for _, key := range sortKeys(merged) {
					set(key, merged[key].node)
				}
			}
		}
	}
	return fields
}

func sortKeys(fields map[string]yamlField) []string {
	return slices.SortedFunc(maps.Keys(fields), func(a, b string) int { return fields[a].index - fields[b].index })
}

// listKeys returns the keys of a mapping in the order of the file.
func (v yamlValue) listKeys() []string {
	if v.node == nil {
		return nil
	}
	return sortKeys(v.document.indexFields(v.node))
}

func (v yamlValue) isMapping() bool {
	return v.node != nil && resolveAlias(v.node).Kind == yaml.MappingNode
}

func (v yamlValue) getChild(key string) yamlValue {
	if v.node == nil {
		return v
	}
	if line := v.document.getLine(v.node.Line); !v.isMapping() && line.Kind == ruby.Unknown { // ERB outputs the whole block
		return yamlValue{origin: ruby.NewUnknown(line.Reason)}
	}
	if v.node = v.document.indexFields(v.node)[key].node; v.document.fieldCount > maxFields {
		return yamlValue{origin: ruby.NewUnknown(fmt.Sprintf("a YAML file exceeds the limit of %d merged keys", maxFields))}
	}
	return v
}

// getSection returns the section for a Rails environment.
func (v yamlValue) getSection(environment ruby.Value) yamlValue {
	// An uncertain environment is production, unless the file has another that could be deployed.
	undeployed := []string{"production", "development", "test", "default", "shared", "scheduler", "schedule"}
	if slices.ContainsFunc(v.listKeys(), func(key string) bool { return !slices.Contains(undeployed, key) && v.getChild(key).isMapping() }) {
		v.origin = v.origin.Assume(environment.Reason)
	}
	return v.getChild(environment.Text)
}

// listItems returns the items of a sequence. Any other value that is present is one item.
func (v yamlValue) listItems() (items []yamlValue) {
	if n := resolveAlias(v.node); n == nil || n.Tag == "!!null" {
		return nil
	} else if n.Kind != yaml.SequenceNode || len(n.Content) == 0 {
		return []yamlValue{v}
	}
	for _, item := range resolveAlias(v.node).Content {
		items = append(items, yamlValue{v.document, item, v.origin})
	}
	return items
}

// getValue returns the scalar at a path of keys, as a String. An unknown one has its placeholder as text.
func (v yamlValue) getValue(keys ...string) ruby.Value {
	for _, key := range keys {
		v = v.getChild(key)
	}
	n := resolveAlias(v.node)
	if n == nil {
		return v.origin
	}
	value := v.document.getLine(n.Line).Assume(v.origin.Reason)
	if value.Text = n.Value; value.Kind != ruby.Unknown && n.Tag != "!!null" {
		value.Kind = ruby.String
	}
	return value
}
