package aws

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/ecssim/ecssim/internal/aws/tree"
)

// maxExpandedBytes limits the output of intrinsic functions, which can grow exponentially with nesting.
// bytesPerNode approximates the size of a tree.Node.
const (
	maxExpandedBytes = 64 << 20
	bytesPerNode     = 80
)

func (t *template) countBytes(at *tree.Node, bytes int) bool {
	t.expandedBytes += bytes
	if t.expandedBytes > maxExpandedBytes {
		t.reportError(at, "the templates expand to more than the limit of %d MiB", maxExpandedBytes>>20)
	}
	return t.err == nil
}

// evaluate resolves a value's intrinsic functions. It returns nil for AWS::NoValue.
func (t *template) evaluate(n *tree.Node, depth int) *tree.Node {
	switch {
	case n == nil:
		return nil
	case depth > tree.MaxDepth:
		return t.reportError(n, "functions and conditions are nested deeper than the limit of %d levels", tree.MaxDepth)
	case !t.countBytes(n, bytesPerNode+len(n.Text)):
		return newUnknown(n, "", "invalid")
	case n.Kind == tree.Map && len(n.Items) == 1:
		if f := n.Items[0]; f.Key == "Ref" || f.Key == "Condition" && f.Kind == tree.Text || strings.HasPrefix(f.Key, "Fn::") {
			return t.callFunction(f, depth+1)
		}
	case len(n.Items) == 0:
		return maskDynamicReference(n)
	}
	result := &tree.Node{Kind: n.Kind, Line: n.Line}
	for _, item := range n.Items {
		if value := t.evaluate(item, depth+1); value != nil {
			result.Items = append(result.Items, value.CopyWithKey(item.Key))
		}
	}
	return result
}

// minArgumentCounts is the minimum argument count of each function that takes a list.
var minArgumentCounts = map[string]int{"Fn::If": 3, "Fn::FindInMap": 3, "Fn::Join": 2, "Fn::Select": 2, "Fn::Split": 2, "Fn::Equals": 2,
	"Fn::Sub": 1, "Fn::Not": 1, "Fn::And": 1, "Fn::Or": 1, "Fn::GetAtt": 1}

func (t *template) callFunction(f *tree.Node, depth int) *tree.Node {
	raw := f.ListItems()
	if len(raw) < minArgumentCounts[f.Key] {
		return t.reportError(f, "%s needs %d arguments, not %d", f.Key, minArgumentCounts[f.Key], len(raw))
	}
	switch f.Key {
	case "Ref":
		return t.resolveRef(f.Text, f)
	case "Condition":
		return t.evaluateCondition(f, depth)
	case "Fn::If":
		return t.evaluateIf(raw, depth)
	}
	args := make([]*tree.Node, len(raw))
	for i := range raw {
		args[i] = t.evaluate(raw[i], depth)
		if args[i] == nil {
			args[i] = newTextAt(f, "")
		}
	}
	switch f.Key {
	case "Fn::GetAtt":
		return t.resolveRef(t.joinValues(f, ".", args).Text, f)
	case "Fn::Sub":
		return t.evaluateSub(args)
	case "Fn::Join":
		return t.joinValues(f, args[0].Text, args[1].ListItems())
	case "Fn::And", "Fn::Or": // short-circuits, even if other arguments are unknown
		shortCircuitValue := f.Key == "Fn::Or"
		if slices.ContainsFunc(args, func(n *tree.Node) bool { return n.IsBool(shortCircuitValue) }) {
			return newTextAt(f, strconv.FormatBool(shortCircuitValue))
		}
	case "Fn::ImportValue":
		return t.importValue(t.joinValues(f, "", args).Text, f)
	}
	if all := t.joinValues(f, ",", args); !all.IsKnown() {
		return all
	}
	return t.applyFunction(f, args)
}

// applyFunction evaluates a function whose arguments are all known.
func (t *template) applyFunction(f *tree.Node, args []*tree.Node) *tree.Node {
	switch f.Key {
	case "Fn::And", "Fn::Or":
		return newTextAt(f, strconv.FormatBool(f.Key == "Fn::And"))
	case "Fn::Not":
		return newTextAt(f, strconv.FormatBool(args[0].IsBool(false)))
	case "Fn::Equals":
		return newTextAt(f, strconv.FormatBool(args[0].Text == args[1].Text))
	case "Fn::Split":
		return t.splitText(f, args[1].Text, args[0].Text, func(s string) string { return s })
	case "Fn::Select":
		if i, err := strconv.Atoi(args[0].Text); err == nil && i >= 0 && i < len(args[1].Items) {
			return args[1].Items[i]
		}
		return newUnknown(f, f.Key, "selected from beyond the end of a list")
	case "Fn::FindInMap":
		if value := t.mappings[args[0].Text].GetField(args[1].Text).GetField(args[2].Text); value != nil {
			return maskDynamicReference(value)
		} else if len(args) > 3 {
			return args[3].Get("DefaultValue")
		}
		return newUnknown(f, f.Key, "missing from the mapping "+args[0].Text)
	}
	return newUnknown(f, f.Key, "made by "+f.Key)
}

func (t *template) evaluateIf(args []*tree.Node, depth int) *tree.Node {
	conditionValue := t.evaluateCondition(args[0], depth)
	switch {
	case conditionValue.IsBool(true):
		return t.evaluate(args[1], depth)
	case conditionValue.IsKnown():
		return t.evaluate(args[2], depth)
	}
	refs := slices.Concat(t.evaluate(args[1], depth).ListReferences(), t.evaluate(args[2], depth).ListReferences())
	return newUnknown(args[0], args[0].Text, conditionValue.Reason, refs...)
}

// joinValues concatenates parts. If any is unknown, so is the result, which has all their references.
func (t *template) joinValues(at *tree.Node, separator string, parts []*tree.Node) *tree.Node {
	joined, texts := newTextAt(at, ""), make([]string, len(parts))
	for i, part := range parts {
		if !t.countBytes(at, len(separator)+len(part.Text)+bytesPerNode*len(part.ListReferences())) {
			return newUnknown(at, "", "invalid")
		}
		texts[i] = part.Text
		if part.IsKnown() {
			continue
		}
		if joined.Unknown == nil {
			joined.Unknown = &tree.Unknown{Reason: part.Reason}
		}
		joined.References = append(joined.References, part.References...)
	}
	joined.Text = strings.Join(texts, separator)
	return maskDynamicReference(joined)
}

func (t *template) splitText(at *tree.Node, s, separator string, clean func(string) string) *tree.Node {
	list := &tree.Node{Kind: tree.List, Line: at.Line}
	for part := range strings.SplitSeq(s, separator) {
		if !t.countBytes(at, bytesPerNode) {
			break
		}
		list.Items = append(list.Items, newTextAt(at, clean(part)))
	}
	return list
}

var substitutionPattern = regexp.MustCompile(`\$\{([^}]*)\}`)

func (t *template) evaluateSub(args []*tree.Node) *tree.Node {
	format, variables := args[0], args[len(args)-1].IndexFields()
	if !format.IsKnown() {
		return format
	}
	var parts []*tree.Node
	end := 0
	for _, m := range substitutionPattern.FindAllStringSubmatchIndex(format.Text, -1) {
		name := strings.TrimSpace(format.Text[m[2]:m[3]])
		value := variables[name]
		if escaped, ok := strings.CutPrefix(name, "!"); ok {
			value = newTextAt(format, "${"+escaped+"}")
		} else if value == nil {
			value = t.resolveRef(name, format)
		}
		parts = append(parts, newTextAt(format, format.Text[end:m[0]]))
		if value != nil {
			parts = append(parts, value)
		}
		end = m[1]
		if !t.countBytes(format, 2*bytesPerNode) {
			break
		}
	}
	return t.joinValues(format, "", append(parts, newTextAt(format, format.Text[end:])))
}
