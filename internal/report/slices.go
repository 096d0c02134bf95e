package report

import "slices"

// mapSlice converts a slice.
func mapSlice[T, U any](items []T, convert func(T) U) []U {
	converted := make([]U, len(items))
	for i, item := range items {
		converted[i] = convert(item)
	}
	return converted
}

func filterSlice[T any](items []T, keep func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(items), func(item T) bool { return !keep(item) })
}

// nameGroups groups the names that share a value, in order of first appearance.
type nameGroups[T comparable] []nameGroup[T]

type nameGroup[T comparable] struct {
	value T
	names []string
}

func (g *nameGroups[T]) addName(value T, name string) {
	i := slices.IndexFunc(*g, func(other nameGroup[T]) bool { return other.value == value })
	if i < 0 {
		i, *g = len(*g), append(*g, nameGroup[T]{value: value})
	}
	if !slices.Contains((*g)[i].names, name) {
		(*g)[i].names = append((*g)[i].names, name)
	}
}
