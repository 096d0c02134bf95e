package scenarios

import (
	"math"
	"slices"

	"github.com/ecssim/ecssim/internal/format"
)

// readTuneRanges reads [tune] of each file. A range replaces that of an extended file for the same path.
func (f *validator) readTuneRanges(variants []Variant) (ranges []Range) {
	for _, file := range slices.Backward(f.files) {
		for _, r := range f.readTuneTable(file.tune, variants) {
			ranges = append(slices.DeleteFunc(ranges, func(inherited Range) bool { return inherited.Path == r.Path }), r)
		}
	}
	return ranges
}

// readTuneTable reads the ranges of [tune]. A path may be one quoted key, or plain dotted keys.
func (f *validator) readTuneTable(t *node, variants []Variant) (ranges []Range) {
	if t != nil && t.shape != table {
		f.addError(t.origin, "tune", `must be a table; write "service.app.threads" = [3, 5, 8] under [tune]`)
		return nil
	}
	var visit func(names []string, n *node)
	visit = func(names []string, n *node) {
		if k := findKeyAt(names); n.shape == table && k != nil && k.kind == nil {
			for _, child := range n.children {
				visit(append(slices.Clip(names), child.name), child)
			}
			return
		}
		r := f.readTuneRange(names, n, variants)
		if slices.ContainsFunc(ranges, func(other Range) bool { return other.Path == r.Path }) {
			f.addError(n.origin, r.Path, "has two ranges in [tune]; remove one")
		} else if len(r.Values) > 0 {
			ranges = append(ranges, r)
		}
	}
	for _, child := range t.getChildren() {
		if names, err := splitPath(child.name); err != nil {
			f.addError(child.origin, joinPath("tune", truncateText(child.name)), "%v", err)
		} else {
			visit(names, child)
		}
	}
	return ranges
}

func (f *validator) readTuneRange(names []string, n *node, variants []Variant) (r Range) {
	r.Path = Path(names...)
	candidates := n.children
	switch {
	case findKeyAt(names) == nil:
		candidates = []*node{n} // buildPatch reports the unknown key
	case n.shape == table:
		candidates = f.expandRange(n, r.Path)
	case len(candidates) == 0 || len(candidates) > maxRangeValues:
		f.addError(n.origin, r.Path,
			"in [tune], must be 1 to %d values such as [3, 5, 8], or a range such as { from = 30, to = 80, step = 5 }",
			maxRangeValues)
		return r
	}
	for _, candidate := range candidates {
		before := f.errorCount
		candidate.setLayer(variantLayer)
		leaf := f.buildPatch(names, candidate)
		if f.errorCount > before {
			return r
		}
		if !slices.ContainsFunc(variants, func(v Variant) bool { return isApplicable(v.tree, leaf) }) {
			f.addError(n.origin, r.Path, "in [tune], %s", explainInapplicablePath(variants[0].tree, names))
			return r
		}
		r.Path = ""
		for range names {
			leaf = leaf.children[0]
			r.Path = joinPath(r.Path, leaf.name)
		}
		text := leaf.formatInline()
		if leaf.key.kind == filePathKind { // a setting's path is relative to the working directory
			text = quoteString(leaf.file.resolvePath(leaf.value.(string)))
		}
		if !slices.Contains(r.Values, text) {
			r.Values = append(r.Values, text)
		}
	}
	return r
}

// explainInapplicablePath returns the error message for a path for which isApplicable is false.
func explainInapplicablePath(n *node, names []string) string {
	k := rootKeys
	for _, name := range names {
		name, next := k.lookupKey(name)
		if k.isNamedTable && n.getChild(name) == nil {
			return "there is no " + k.name + " " + quoteString(name) + "; " + formatSuggestion(name, n.listNames())
		}
		k, n = next, n.getChild(name)
	}
	return "there is no such item, or the key does not apply to its type; remove the range"
}

// rangeBound is one of a range's from, to and step.
type rangeBound struct {
	value float64
	unit  string // secondsUnit, a suffix such as "%", or "" for a bare number
}

const secondsUnit = "s"

func parseRangeBound(raw any) (rangeBound, bool) {
	for _, unit := range []string{"", "%", "/min", "x"} {
		if v, ok := parseNumber(raw, unit); ok {
			return rangeBound{v, unit}, true
		}
	}
	d, ok := parseDuration(raw)
	return rangeBound{d.Seconds(), secondsUnit}, ok
}

// expandRange lists the values of { from, to, step }, which are numbers, percentages, rates or durations.
func (f *validator) expandRange(n *node, path string) (values []*node) {
	reportError := func(format string, args ...any) []*node {
		f.addError(n.origin, path, "in [tune], "+format, args...)
		return nil
	}
	names, bounds := []string{"from", "to", "step"}, map[string]rangeBound{}
	for _, child := range n.children {
		if !slices.Contains(names, normalizeKey(child.name)) {
			f.addError(child.origin, joinPath(path, truncateText(child.name)), "unknown key; %s", formatSuggestion(child.name, names))
			return nil
		}
		b, ok := parseRangeBound(child.value)
		if !ok {
			return reportError("%s must be a number, a percentage or a duration; for other values write a list", child.name)
		}
		bounds[normalizeKey(child.name)] = b
	}
	from, hasFrom := bounds["from"]
	to, hasTo := bounds["to"]
	step, hasStep := bounds["step"]
	if !hasStep && to.unit == "" {
		step, hasStep = rangeBound{value: 1}, true
	}
	steps := math.Floor((to.value-from.value)/step.value + 1e-9)
	switch {
	case !hasFrom || !hasTo || !hasStep:
		return reportError("a range needs from, to and step, such as { from = 30, to = 80, step = 5 }")
	case step.value <= 0:
		return reportError("a range needs a step above 0")
	case step.unit != to.unit || from.unit != to.unit && from.value != 0:
		return reportError(`from, to and step must be written alike, such as { from = "1m", to = "5m", step = "30s" }`)
	case steps < 0:
		return reportError("from is above to; swap them")
	case steps >= maxRangeValues:
		return reportError("the range has more than the limit of %d values; use a larger step", maxRangeValues)
	}
	for i := range int(steps) + 1 {
		values = append(values, &node{origin: n.origin, value: format.Decimal(from.value+float64(i)*step.value) + to.unit})
	}
	return values
}
