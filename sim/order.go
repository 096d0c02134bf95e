package sim

import (
	"cmp"
	"slices"
)

// sortIndicesByName returns the indices 0 to count-1 in order of name. The engine
// iterates in that order wherever order affects a result; results keep the Config's order.
func sortIndicesByName(count int, getName func(index int) string) []int {
	indices := make([]int, count)
	for i := range indices {
		indices[i] = i
	}
	slices.SortStableFunc(indices, func(a, b int) int { return cmp.Compare(getName(a), getName(b)) })
	return indices
}

func (c *Config) sortServiceIndices() []int {
	return sortIndicesByName(len(c.Services), func(i int) string { return c.Services[i].Name })
}
