package scenarios

import (
	"slices"
	"strconv"
)

// applyPatch returns old with patch applied, and modifies neither. Tables are merged by key; values and arrays are
// replaced.
func (f *validator) applyPatch(old, patch *node, path string) *node {
	if patch.shape != table {
		return patch
	}
	if old != nil && old.shape == invalid {
		return old
	}
	n := &node{name: patch.name, shape: table, origin: patch.origin, key: patch.key}
	if old != nil {
		n.similarName, n.children = old.similarName, slices.Clone(old.children)
	}
	// An error about a table belongs in the last file of the base that has the table: that is the one to edit.
	if old != nil && patch.layer > baseLayer {
		n.origin = old.origin
	}
	if n.key.isList() {
		f.applyItemPatch(n, patch, path)
		return n
	}
	for _, child := range patch.children {
		at, prior := joinPath(path, child.name), n.getChild(child.name)
		if prior == nil && n.key.isNamedTable && child.isRemoval() {
			f.addError(child.origin, at, "there is no such %s; %s", n.key.name, formatSuggestion(child.name, n.listNames()))
		}
		if prior == nil && child.isRemoval() {
			continue
		}
		merged := f.applyPatch(prior, child, at)
		if prior != nil {
			n.children[slices.Index(n.children, prior)] = merged
			continue
		}
		if n.key.isNamedTable && merged.shape == table {
			merged.similarName = findClosestMatch(child.name, old.listNames())
		}
		n.children = append(n.children, merged)
	}
	selected := n.key.getSelectorValue(n)
	isTypeChanged := patch.getChild(n.key.selector) != nil
	n.children = slices.DeleteFunc(n.children, func(child *node) bool {
		replaced := slices.ContainsFunc(patch.children, func(p *node) bool {
			return !p.isRemoval() && slices.Contains(p.key.replaces, child.name)
		})
		isSuperseded := replaced || isTypeChanged && !child.key.appliesTo(selected)
		return child.shape == removal || isSuperseded && child.layer < patch.layer
	})
	return n
}

// isRemoval reports whether a patch only removes a key.
func (n *node) isRemoval() bool {
	return n.shape == removal || n.shape == table && len(n.children) == 1 && n.children[0].isRemoval()
}

// applyItemPatch applies patch to the items of array n by index. An index equal to the length appends.
func (f *validator) applyItemPatch(n, patch *node, path string) {
	n.shape = array
	for _, child := range patch.children {
		i, _ := strconv.Atoi(child.name) // validated by isIndexed
		at := joinPath(path, child.name)
		switch {
		case i < len(n.children):
			n.children[i] = f.applyPatch(n.children[i], child, at)
		case i == len(n.children) && i < n.key.maxItems && !child.isRemoval():
			n.children = append(n.children, f.applyPatch(nil, child, at))
		default:
			f.addError(child.origin, at, "there is no such item; %s has %d, counted from 0", path, len(n.children))
		}
	}
	n.children = slices.DeleteFunc(n.children, func(child *node) bool { return child.shape == removal })
	n.text = n.formatInline()
}

// isApplicable reports whether the named tables and items on the path of patch exist in old, and its key applies to
// their type.
func isApplicable(old, patch *node) bool {
	if patch.shape != table || len(patch.children) != 1 {
		return true
	}
	child := patch.children[0]
	next := old.getChild(child.name)
	if i, _ := strconv.Atoi(child.name); patch.key.isList() && i < len(old.getChildren()) {
		next = old.children[i]
	}
	if patch.key.item != nil && next == nil {
		isDefinition := len(child.children) > 1 || child.getChild("type") != nil
		return isDefinition
	}
	return child.key.appliesTo(patch.key.getSelectorValue(old)) && isApplicable(next, child)
}
