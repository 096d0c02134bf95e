package scenarios

import (
	"slices"
	"strings"
)

// key defines one key of a scenario: a value (kind), a table of fixed keys (keys), or named tables or an array (item).
type key struct {
	name string
	help string

	kind         *valueKind
	defaultValue any // a value as kind parses it, a derived, a required, or nil

	keys     []*key
	selector string // the key whose value determines which other keys apply

	item         *key
	isNamedTable bool // the items are named tables instead of array elements
	maxItems     int

	selectorValues []string // the selector values for which the key applies; nil is all
	replaces       []string // mutually exclusive sibling keys, which an override of this key removes
	isMajor        bool     // results are often sensitive to its default
}

// derived describes a default that depends on other keys.
type derived string

// required is the default of a mandatory key. It holds an example value.
type required string

func defineValue(name string, kind *valueKind, defaultValue any, help string) *key {
	return &key{name: name, kind: kind, defaultValue: defaultValue, help: help}
}

func defineTable(name, help string, keys ...*key) *key {
	return &key{name: name, help: help, keys: keys}
}

// defineNamedTables defines a table of up to maxItems tables like item, with user-defined names.
func defineNamedTables(maxItems int, item *key) *key {
	return &key{name: item.name, help: item.help, item: item, isNamedTable: true, maxItems: maxItems}
}

// defineArray defines an array of up to maxItems values or tables like item.
func defineArray(maxItems int, item *key) *key {
	return &key{name: item.name, help: item.help, defaultValue: item.defaultValue, item: item, maxItems: maxItems}
}

func (k *key) selectedBy(name string) *key    { k.selector = name; return k }
func (k *key) onlyFor(values ...string) *key  { k.selectorValues = values; return k }
func (k *key) replacing(names ...string) *key { k.replaces = names; return k }
func (k *key) markMajor() *key                { k.isMajor = true; return k }

func (k *key) isList() bool { return k.item != nil && !k.isNamedTable }

// isValue reports whether the key is written as one value rather than as tables.
func (k *key) isValue() bool { return k.kind != nil || k.isList() && k != eventKeys }

// findKey returns the table's key with that name, or nil.
func (k *key) findKey(name string) *key {
	for _, sub := range k.keys {
		if sub.name == name {
			return sub
		}
	}
	return nil
}

func (k *key) listKeyNames() []string {
	names := make([]string, len(k.keys))
	for i, sub := range k.keys {
		names[i] = sub.name
	}
	return names
}

// getSelectorValue returns the value of the selector in n, or "" if it has no valid one.
func (k *key) getSelectorValue(n *node) string {
	if k.selector == "" {
		return ""
	}
	chosen := k.findKey(k.selector).defaultValue
	if given := n.getChild(k.selector); given != nil {
		chosen = given.value
	}
	text, _ := chosen.(string)
	return text
}

func (k *key) appliesTo(selected string) bool {
	return k.selectorValues == nil || selected == "" || slices.Contains(k.selectorValues, selected)
}

// normalizeKey converts a key or enum value to lower case, and its hyphens and spaces to underscores.
func normalizeKey(word string) string {
	return separatorReplacer.Replace(strings.ToLower(strings.TrimSpace(word)))
}

var separatorReplacer = strings.NewReplacer("-", "_", " ", "_")

// lookupKey returns the canonical spelling of name and its definition in k.
func (k *key) lookupKey(name string) (string, *key) {
	if k.item != nil {
		return name, k.item
	}
	return normalizeKey(name), k.findKey(normalizeKey(name))
}

// walkTables visits every table of fixed keys, parents first. NAME and N stand for names and indexes.
func walkTables(k *key, path string, visit func(path string, table *key)) {
	switch {
	case k.isNamedTable:
		walkTables(k.item, path+".NAME", visit)
	case k.isList():
		walkTables(k.item, path+".N", visit)
	case k.kind == nil:
		visit(path, k)
		for _, sub := range k.keys {
			walkTables(sub, joinPath(path, sub.name), visit)
		}
	}
}
