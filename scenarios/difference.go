package scenarios

import "slices"

// Difference is a key in which one variant differs from another.
type Difference struct {
	Path              string
	Before, After     string // as by [Variant.GetValueText]
	WasGiven, IsGiven bool
}

// ListDifferences returns the keys, other than name, whose value changes from base to v, or that only one
// of them gives. Those that v gives come first, then those that it unsets, then its defaults.
func (v Variant) ListDifferences(base *Variant) (differences []Difference) {
	isListed := map[string]bool{"name": true}
	for _, value := range slices.Concat(v.Given, base.Given, v.Assumed) {
		path := value.Path
		d := Difference{path, base.GetValueText(path), v.GetValueText(path), base.IsGiven(path), v.IsGiven(path)}
		if !isListed[path] && (d.Before != d.After || d.WasGiven != d.IsGiven) {
			differences = append(differences, d)
		}
		isListed[path] = true
	}
	return differences
}
