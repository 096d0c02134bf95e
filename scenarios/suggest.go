package scenarios

import (
	"fmt"
	"slices"
	"strings"

	"github.com/agext/levenshtein"

	"github.com/ecssim/ecssim/internal/format"
)

// findClosestMatch returns the candidate with the smallest edit distance to name, up to a third of its length; else
// one that contains name or is its prefix; else "".
func findClosestMatch(name string, candidates []string) string {
	if len(name) > maxNameLength {
		return ""
	}
	name = strings.ToLower(name)
	best, minimum := "", max(2, len([]rune(name))/3)+1 // a transposition has distance 2
	for _, c := range candidates {
		if d := levenshtein.Distance(name, strings.ToLower(c), nil); d < minimum && d < len([]rune(c)) {
			best, minimum = c, d
		}
	}
	for _, c := range candidates {
		lower := strings.ToLower(c)
		if best == "" && min(len(name), len(c)) >= 3 && (strings.Contains(lower, name) || strings.HasPrefix(name, lower)) {
			best = c
		}
	}
	return best
}

// formatSuggestion returns the remedy for a name that is not among candidates.
func formatSuggestion(name string, candidates []string) string {
	if best := findClosestMatch(name, candidates); best != "" {
		return "did you mean " + quoteString(best) + "?"
	}
	if len(candidates) == 0 {
		return "there are none"
	}
	return "use " + format.Choices(candidates)
}

// formatUnknownKeyRemedy returns the remedy for a name that is not a key of k.
func formatUnknownKeyRemedy(k *key, name string) string {
	switch folded := normalizeKey(name); {
	case folded == "unset":
		return "it belongs in [variant.NAME], or at the top of a file that has extends"
	case folded == "extends":
		return "it belongs at the top of the file, before any [table]"
	case k == rootKeys && slices.Contains(fileOnlyKeys, folded):
		return fmt.Sprintf("[%s] belongs at the top level of the file", folded)
	}
	names := k.listKeyNames()
	if k == rootKeys {
		names = append(names, fileOnlyKeys...)
	}
	var parentTables []string
	walkTables(rootKeys, "", func(path string, table *key) {
		if sub := table.findKey(normalizeKey(name)); sub != nil && path == "" {
			parentTables = append(parentTables, "the top of the file")
		} else if sub != nil && !strings.Contains(path, "steps") {
			parentTables = append(parentTables, formatTableHeader(path))
		}
	})
	if parentTables == nil {
		return formatSuggestion(name, names)
	}
	remedy := "it belongs in " + format.Choices(parentTables)
	if best := findClosestMatch(name, names); best != "" {
		remedy += fmt.Sprintf(", or did you mean %q?", best)
	}
	return remedy
}
