package scenarios

import (
	"context"
	"slices"
	"time"

	"github.com/ecssim/ecssim/sim"
)

// SelectServices returns the variant with only the named services, over the same period. It
// omits the events and policies that refer to the others. If an omitted service enqueues a selected
// one's jobs, their expected rate replaces that service's traffic, spikes included.
// Errors are as for [Variant.WithContext].
func (v Variant) SelectServices(ctx context.Context, names []string) (Variant, error) {
	refersToOther := func(item *node) bool {
		service := item.getChild("service")
		return service != nil && !slices.Contains(names, service.value.(string))
	}
	settings := []Setting{Set(v.Config.Duration, "duration")}
	if v.HasStart && !v.IsGiven("start") {
		settings = append(settings, Set(v.Config.Start, "start"))
	}
	hasExpectedRates := false
	for i, service := range v.Config.Services {
		isOmitted := func(upstream int) bool { return !slices.Contains(names, v.Config.Services[upstream].Name) }
		if slices.Contains(names, service.Name) && slices.ContainsFunc(v.Config.ListUpstreamServices(i), isOmitted) {
			hasExpectedRates = true
			settings = append(settings, Setting{Path: Path("service", service.Name, "traffic")}, Set(listRatePoints(&v.Config, i), "service", service.Name, "traffic", "points"))
		}
	}
	tree := *v.tree
	tree.children = slices.Clone(tree.children)
	for i, table := range tree.children {
		filtered := *table
		switch table.name {
		case "service":
			filtered.children = slices.DeleteFunc(slices.Clone(table.children), func(service *node) bool { return !slices.Contains(names, service.name) })
		case "policy":
			filtered.children = slices.DeleteFunc(slices.Clone(table.children), refersToOther)
		case "event":
			filtered.children = slices.DeleteFunc(slices.Clone(table.children), func(event *node) bool {
				return refersToOther(event) || hasExpectedRates && event.getChild("type").value == string(sim.TrafficSpike)
			})
		}
		tree.children[i] = &filtered
	}
	v.tree = &tree
	return v.WithContext(ctx, settings...)
}

// listRatePoints returns a service's expected rate as traffic.points, at most 1,440 of them and a minute or more apart.
func listRatePoints(config *sim.Config, service int) (points [][]any) {
	step := max(time.Minute, (config.Duration / 1440).Round(time.Minute))
	for at := time.Duration(0); at <= config.Duration; at += step {
		points = append(points, []any{at, config.ComputeRate(service, at)})
	}
	return points
}
