package scenarios

import (
	"cmp"
	"slices"
)

// KeyDescription is the definition of a key, with its value in one variant.
type KeyDescription struct {
	Table   string `json:"table"` // the path of its table; empty at the top level
	Name    string `json:"name"`
	Path    string `json:"path"`
	Help    string `json:"help"`
	Accepts string `json:"accepts"` // its type and limits, in words

	Minimum   *float64 `json:"minimum,omitzero"`
	Maximum   *float64 `json:"maximum,omitzero"`
	IsInteger bool     `json:"isInteger"`
	Choices   []string `json:"choices"`
	OnlyFor   []string `json:"onlyFor"` // the types or kinds of table that have it; empty is all
	Example   string   `json:"example"` // a value of a required key, as TOML

	Value   string `json:"value"`   // as TOML; empty if it has none
	Derived string `json:"derived"` // how its value follows from other keys; empty if it is given or constant

	// For a list: the keys of an item that is a table, and each item's given values. An item that is a value has the key "".
	ItemKeys []KeyDescription    `json:"itemKeys"`
	Items    []map[string]string `json:"items"`
}

// maxDescribedItems omits the items of long lists, such as traffic points, which nobody edits one by one.
const maxDescribedItems = 250

// DescribeKeys returns every key that applies to the variant's tables, given or not, in the order of the reference.
func (v Variant) DescribeKeys() (descriptions []KeyDescription) {
	assumed := map[string]string{}
	for _, value := range v.Assumed {
		if value.Text != "none" { // a limit that was not given
			assumed[value.Path] = value.Text
		}
	}
	var describeTable func(table *key, n *node, path string)
	describeTable = func(table *key, n *node, path string) {
		for _, k := range table.keys {
			child := n.getChild(k.name)
			switch keyPath := joinPath(path, k.name); {
			case !k.appliesTo(table.getSelectorValue(n)):
			case k.isNamedTable:
				for _, item := range child.getChildren() {
					describeTable(k.item, item, joinPath(keyPath, item.name))
				}
			case k.kind == nil && !k.isList():
				describeTable(k, child, keyPath)
			default:
				description := k.describe(child)
				description.Table, description.Path = path, keyPath
				description.Value = cmp.Or(assumed[keyPath], description.Value)
				descriptions = append(descriptions, description)
			}
		}
	}
	describeTable(rootKeys, v.tree, "")
	return descriptions
}

// describe returns the description of k without its path. given is its node, or nil.
func (k *key) describe(given *node) KeyDescription {
	d := KeyDescription{Name: k.name, Help: k.help, OnlyFor: k.selectorValues}
	switch defaultValue := k.defaultValue.(type) {
	case required:
		d.Example = string(defaultValue)
	case derived:
		d.Derived = string(defaultValue)
	default:
		d.Value = FormatValue(defaultValue)
	}
	if given != nil {
		d.Value, d.Derived = given.formatInline(), ""
	}
	if k.isList() {
		d.describeList(k.item, given.getChildren())
		return d
	}
	schema := k.kind.schema
	if alternatives, ok := schema["anyOf"].([]jsonObject); ok {
		schema = alternatives[0]
	}
	d.Accepts, d.Minimum, d.Maximum = k.kind.description, convertLimit(schema["minimum"]), convertLimit(schema["maximum"])
	types, _ := schema["type"].([]string)
	d.IsInteger = schema["type"] == any("integer") || slices.Contains(types, "integer")
	if d.Choices, _ = schema["enum"].([]string); k.kind == booleanKind {
		d.Choices = []string{"true", "false"}
	}
	return d
}

func (d *KeyDescription) describeList(item *key, given []*node) {
	d.Accepts = "a list of tables"
	if item.kind != nil {
		d.Accepts = "a list; each item is " + item.kind.description
	}
	for _, k := range item.keys {
		d.ItemKeys = append(d.ItemKeys, k.describe(nil))
	}
	if len(given) > maxDescribedItems && item.kind != nil {
		return
	}
	for _, n := range given {
		values := map[string]string{}
		if n.shape != table {
			values[""] = n.formatInline()
		} else {
			for _, child := range n.children {
				values[child.name] = child.formatInline()
			}
		}
		d.Items = append(d.Items, values)
	}
}

// convertLimit returns a schema's minimum or maximum, or nil if it has none.
func convertLimit(limit any) *float64 {
	switch number := limit.(type) {
	case int:
		return new(float64(number))
	case float64:
		return &number
	}
	return nil
}

// ListTableNames returns the names of the variant's tables under a top-level key, such as "policy", whether they are used or not.
func (v Variant) ListTableNames(parent string) []string { return v.tree.getChild(parent).listNames() }
