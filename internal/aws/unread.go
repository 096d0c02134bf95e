package aws

import (
	_ "embed"
	"slices"
	"strings"

	"github.com/ecssim/ecssim/internal/aws/tree"
)

//go:embed irrelevant.txt
var irrelevantText string

// irrelevantProperties is the set of normalized entries of irrelevant.txt, by kind.
var irrelevantProperties = parseIrrelevantProperties(irrelevantText)

func parseIrrelevantProperties(text string) map[Kind]map[string]bool {
	byKind := map[Kind]map[string]bool{}
	var entries map[string]bool
	for line := range strings.Lines(text) {
		line, _, _ = strings.Cut(line, "#")
		if header, ok := strings.CutPrefix(line, "["); ok {
			entries = map[string]bool{}
			for kind := range strings.SplitSeq(strings.TrimRight(header, "] \r\n"), ", ") {
				byKind[Kind(kind)] = entries
			}
			continue
		}
		for entry := range strings.FieldsSeq(line) {
			entries[normalizeProperty(entry)] = true
		}
	}
	return byKind
}

// normalizeProperty makes the PascalCase, camelCase and snake_case spellings of a path equal.
func normalizeProperty(path string) string { return strings.ToLower(strings.ReplaceAll(path, "_", "")) }

// ListUnreadProperties returns the dotted paths of the properties that have a value,
// were never returned by [tree.Node.Get], and are not in irrelevant.txt. So a property
// that AWS adds later is reported, too. A block that was never read is listed once.
func (r *Resource) ListUnreadProperties() []string {
	var paths []string
	for _, property := range r.ListFields() {
		paths = append(paths, listUnread(irrelevantProperties[r.Kind], property, property.Key, property.IsRead())...)
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}

// listUnread returns the unread paths at or under n, whose own path is path.
func listUnread(irrelevant map[string]bool, n *tree.Node, path string, isRead bool) (paths []string) {
	if n.IsAbsent() || isIrrelevant(irrelevant, path, n.Text) {
		return nil
	}
	for _, child := range n.Items {
		key, value := splitPair(child)
		switch {
		case n.Kind == tree.Map:
			paths = append(paths, listUnread(irrelevant, child, path+"."+child.Key, child.IsRead())...)
		case key != nil && value != nil:
			paths = append(paths, listUnread(irrelevant, value, path+"."+key.Text, value.IsRead())...)
		default:
			paths = append(paths, listUnread(irrelevant, child, path, isRead)...)
		}
	}
	if !isRead && (paths != nil || len(n.Items) == 0) {
		return []string{path}
	}
	return paths
}

// isIrrelevant matches path, and each of its suffixes as "*.suffix", with and without "=value".
func isIrrelevant(irrelevant map[string]bool, path, value string) bool {
	pattern, assignment := normalizeProperty(path), "="+normalizeProperty(value)
	for suffix, found := pattern, true; found; pattern = "*." + suffix {
		if irrelevant[pattern] || irrelevant[pattern+assignment] {
			return true
		}
		_, suffix, found = strings.Cut(suffix, ".")
	}
	return false
}

// splitPair returns the members of a list item of the form {Key, Value} or {Name, Value}, without marking them read.
func splitPair(item *tree.Node) (key, value *tree.Node) {
	for _, field := range item.ListFields() {
		switch normalizeProperty(field.Key) {
		case "key", "name":
			key = field
		case "value":
			value = field
		}
	}
	return key, value
}
