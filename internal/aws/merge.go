package aws

import (
	"fmt"
	"slices"

	"github.com/ecssim/ecssim/internal/inputfile"
)

// mergeResources combines the plan with the other files, and keeps one description of each resource.
func (r *reader) mergeResources() error {
	others := r.Current
	r.Current = appendDistinct(r.priorResources, others, nil)
	if r.planFile != "" {
		r.Planned = appendDistinct(r.plannedResources, others, r.priorResources)
	}
	n := len(r.plannedResources)
	for _, resource := range r.Current {
		if resource.Kind != Activity {
			n++
		}
		if n > maxResources {
			return &inputfile.Error{Path: resource.File, Message: fmt.Sprintf(
				"exceeds the limit of %d resources; import fewer services at once", maxResources)}
		}
	}
	return nil
}

// appendDistinct returns first, followed by the resources of rest that are neither duplicates nor in excluded.
func appendDistinct(first, rest, excluded []*Resource) []*Resource {
	type key struct {
		kind Kind
		id   string
	}
	seen := map[key]bool{}
	for _, resource := range slices.Concat(first, excluded) {
		seen[key{resource.Kind, resource.getIdentity()}] = true
	}
	all := append([]*Resource{}, first...)
	for _, resource := range rest {
		// Templates are kept whole, since their resources refer to each other by logical ID.
		if k := (key{resource.Kind, resource.getIdentity()}); k.id == "" || !seen[k] || resource.Format == CloudFormation {
			all = append(all, resource)
			seen[k] = true
		}
	}
	return all
}
