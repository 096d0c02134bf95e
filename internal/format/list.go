package format

import (
	"fmt"
	"strings"
)

// List joins items as "a, b and c".
func List(items []string) string { return joinItems(items, " and ") }

// ShortList is List with the items after the fourth replaced by their count.
func ShortList(items []string) string { return List(truncateList(items)) }

// Choices joins items as "a, b or c".
func Choices(items []string) string { return joinItems(items, " or ") }

// Alternatives is Choices with the items after the fourth replaced by their count.
func Alternatives(items []string) string { return Choices(truncateList(items)) }

// Sample joins the first eight items with commas, and appends the count of the rest.
func Sample(items []string) string {
	const maxItems = 8
	if len(items) > maxItems {
		return fmt.Sprintf("%s and %d more", strings.Join(items[:maxItems], ", "), len(items)-maxItems)
	}
	return strings.Join(items, ", ")
}

func joinItems(items []string, conjunction string) string {
	if n := len(items) - 1; n > 0 {
		return strings.Join(items[:n], ", ") + conjunction + items[n]
	}
	return strings.Join(items, "")
}

func truncateList(items []string) []string {
	const maxItems = 4
	if len(items) > maxItems+1 {
		return append(items[:maxItems:maxItems], Plural(len(items)-maxItems, "other"))
	}
	return items
}
