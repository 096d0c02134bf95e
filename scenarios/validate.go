package scenarios

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/ecssim/ecssim/internal/format"
)

// checkNode validates raw against its definition k, and returns a copy with parsed values. It validates each key
// independently, so it runs once per key however many variants share it.
func (f *validator) checkNode(raw *node, k *key, path string) *node {
	n := &node{name: raw.name, shape: raw.shape, origin: raw.origin, key: k}
	switch {
	case raw.shape == removal:
	case k.kind != nil:
		f.checkValue(n, raw, path)
	case k.isList() && (raw.shape != table || !isIndexed(raw)):
		f.checkList(n, raw, path)
	case raw.shape != table:
		f.rejectNode(n, path, "must be a table, not %s; write its keys under [%s]", truncateText(raw.formatInline()), formatHeaderPath(path, k))
	default:
		f.checkTable(n, raw, path)
	}
	return n
}

func formatHeaderPath(path string, k *key) string {
	if k.isNamedTable {
		return path + ".NAME"
	}
	return path
}

func (f *validator) rejectNode(n *node, path, format string, args ...any) {
	f.addError(n.origin, path, format, args...)
	n.shape, n.children = invalid, nil
}

func (f *validator) checkValue(n, raw *node, path string) {
	v, err := n.key.kind.parse(raw)
	if _, ok := errors.AsType[spellingError](err); ok {
		f.rejectNode(n, path, "cannot be %s; %v", truncateText(raw.formatInline()), err)
	} else if err != nil {
		f.rejectNode(n, path, "must be %v, not %s", err, truncateText(raw.formatInline()))
	} else {
		n.shape, n.value, n.text = scalar, v, FormatValue(v)
	}
}

func (f *validator) checkList(n, raw *node, path string) {
	items := raw.children
	switch {
	case raw.shape == scalar && n.key.item.kind == textKind: // a single name needs no brackets
		items = []*node{raw}
	case raw.shape != array && n.key == eventKeys:
		f.rejectNode(n, path, "must be an array; begin each event with [[event]], in double brackets")
		return
	case raw.shape != array:
		f.rejectNode(n, path, "must be an array in square brackets, not %s", truncateText(raw.formatInline()))
		return
	case len(items) > n.key.maxItems:
		f.rejectNode(n, path, "has %d items, above the limit of %d; remove some", len(items), n.key.maxItems)
		return
	}
	n.shape = array
	for i, item := range items {
		n.children = append(n.children, f.checkNode(item, n.key.item, path+"."+strconv.Itoa(i)))
	}
	n.text = n.formatInline()
}

// isIndexed reports whether a table selects array items by index, as event.0.factor does in an override.
func isIndexed(raw *node) bool {
	return (raw.layer > baseLayer || raw.file.hasParent) && len(raw.children) > 0 && !slices.ContainsFunc(raw.children, func(child *node) bool {
		i, err := strconv.Atoi(child.name)
		return err != nil || i < 0
	})
}

func (f *validator) checkTable(n, raw *node, path string) {
	for _, child := range raw.children {
		name, k := n.key.lookupKey(child.name)
		switch {
		case f.isFull():
			return
		case k == nil:
			f.addError(child.origin, joinPath(path, truncateText(child.name)), "unknown key; %s", formatUnknownKeyRemedy(n.key, child.name))
			// Add an invalid node for the intended key, so that it is not also reported as missing.
			if intendedName := findClosestMatch(child.name, n.key.listKeyNames()); intendedName != "" && raw.getChild(intendedName) == nil && n.getChild(intendedName) == nil {
				n.children = append(n.children, &node{name: intendedName, shape: invalid, origin: child.origin, key: n.key.findKey(intendedName)})
			}
		case n.key.isNamedTable && !f.checkName(child, path):
		case n.getChild(name) != nil && n.getChild(name).shape != invalid:
			f.addError(child.origin, joinPath(path, name), "is given twice, in different spellings; remove one")
		default:
			checked := f.checkNode(child, k, joinPath(path, name))
			checked.name = name
			n.children = append(n.children, checked)
		}
	}
}

// checkName checks the name of a service, endpoint, policy, dependency or variant.
func (f *validator) checkName(n *node, path string) bool {
	switch {
	case strings.TrimSpace(n.name) == "" || replaceControlCharacters(n.name) != n.name || len(n.name) > maxNameLength:
		f.addError(n.origin, joinPath(path, truncateText(n.name)), "a name must be one line of 1 to %d bytes; rename it", maxNameLength)
	case n.shape == scalar || n.shape == array:
		f.addError(n.origin, joinPath(path, n.name), "needs a name before it; write it under [%s.NAME]", path)
	default:
		return true
	}
	return false
}

// formatTableHeader returns the TOML header of the table at path.
func formatTableHeader(path string) string {
	if array, ok := strings.CutSuffix(path, ".N"); ok {
		return "[[" + array + "]]"
	}
	return "[" + path + "]"
}

// checkTables reports keys that do not apply to their table's type, mutually exclusive keys, and too many named
// tables.
func (b *builder) checkTables(n *node, path string) {
	if n.key.isNamedTable && len(n.children) > n.key.maxItems {
		b.addError(n.children[n.key.maxItems].origin, path, "has %d names, above the limit of %d; remove some", len(n.children), n.key.maxItems)
	}
	selected := n.key.getSelectorValue(n)
	for i, child := range n.children {
		if child.shape == invalid {
			continue
		}
		if !child.key.appliesTo(selected) {
			b.addError(child.origin, joinPath(path, child.name), "does not apply where %s is %q, only to %s; remove it or change %[1]s",
				n.key.selector, selected, format.Choices(child.key.selectorValues))
		}
		for _, other := range n.children[:min(i, len(n.key.keys))] { // items and named tables are never mutually exclusive
			if other.shape != invalid && (slices.Contains(child.key.replaces, other.name) || slices.Contains(other.key.replaces, child.name)) {
				b.addError(child.origin, joinPath(path, child.name), "cannot be given together with %s; %s", other.name, formatConflictRemedy(path, child, other))
			}
		}
		if child.key.kind == nil {
			b.checkTables(child, joinPath(path, n.getChildName(i)))
		}
	}
}

func formatConflictRemedy(path string, later, earlier *node) string {
	if earlier.name == "steps" && later.layer > earlier.layer {
		return fmt.Sprintf("replace steps, or change one of them by its index from 0, such as %s.steps.1.%s", path, later.name)
	}
	return "remove one"
}
