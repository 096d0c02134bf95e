package scenarios

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/ecssim/ecssim/internal/format"
)

// builder converts one variant's tree to its Config. It applies defaults and validates the rules that involve several
// keys.
type builder struct {
	Variant
	*validator
	ctx     context.Context
	root    reader
	assumed map[string]bool
}

func newBuilder(ctx context.Context, v Variant, f *validator) *builder {
	b := &builder{validator: f, ctx: ctx, assumed: map[string]bool{}}
	b.Variant = Variant{Name: v.Name, source: v.source, tree: v.tree, treeWithoutSettings: v.treeWithoutSettings, layer: v.layer}
	b.root = reader{builder: b, node: v.tree, key: rootKeys, origin: origin{file: v.source.files[0]}}
	return b
}

func (v Variant) build(ctx context.Context, f *validator) Variant {
	b := newBuilder(ctx, v, f)
	b.Notes = slices.Clone(v.source.notes)
	r, cfg := b.root, &b.Config
	b.checkTables(b.tree, "")
	cfg.Name, cfg.Seed = v.Name, r.getValue[uint64]("seed")

	services := r.listItems("service")
	if len(services) == 0 && r.getChild("service").isValid() {
		r.reportMissing("service; add [service.app] with its traffic and an endpoint, as `ecssim example minimal` shows")
	}
	traffic, length := b.readTraffic(services)
	b.setDuration(length)
	cfg.Events = b.readEvents()
	policies := b.readPolicies()
	for i, s := range services {
		cfg.Services = append(cfg.Services, b.readService(s, traffic[i], policies))
	}
	b.linkServices(services)
	cfg.Database = b.readDatabase()
	cfg.Cluster = b.readCluster()
	cfg.Dependencies = b.readDependencies()
	b.checkSize(services)

	// The remaining steps call the engine, which requires a valid Config.
	if f.errorCount > 0 || ctx.Err() != nil {
		return b.Variant
	}
	b.deriveObservedWork(services)
	for i, s := range services {
		if f.errorCount == 0 {
			b.setStartingTasks(s, i)
		}
	}
	walkValues(b.tree, "", func(path string, n *node) {
		b.Given = append(b.Given, Value{Path: path, Text: n.formatInline()})
		if n.isMarkedAssumed() && !b.assumed[path] { // setStartingTasks may have listed the value that replaces it
			b.Assumed = append(b.Assumed, Value{path, n.formatInline(), n.key.isMajor})
		}
	})
	b.notePlaceholders()
	return b.Variant
}

// notePlaceholders names the services whose traffic or CPU time is marked as assumed. Every result of a run depends on those.
func (b *builder) notePlaceholders() {
	var trafficNames, workNames, clauses []string
	for _, service := range b.tree.getChild("service").getChildren() {
		if traffic := service.getChild("traffic"); traffic.getChild("points").isMarkedAssumed() || traffic.getChild("rate").isMarkedAssumed() {
			trafficNames = append(trafficNames, service.name)
		}
		if hasPlaceholderWork(service) {
			workNames = append(workNames, service.name)
		}
	}
	if trafficNames != nil {
		clauses = append(clauses, "the traffic of "+format.ShortList(trafficNames))
	}
	if workNames != nil {
		clauses = append(clauses, "the work per request of "+format.ShortList(workNames))
	}
	if clauses != nil && !b.source.isIncomplete {
		b.addNote("These results rest on placeholders, marked as assumed: %s. Give your own in a file that extends the import; docs/tutorial.md has an example.", strings.Join(clauses, ", and "))
	}
}

func (b *builder) addNote(format string, args ...any) {
	b.Notes = append(b.Notes, fmt.Sprintf(format, args...))
}

func (b *builder) removeAssumed(path string) {
	delete(b.assumed, path)
	b.Assumed = slices.DeleteFunc(b.Assumed, func(v Value) bool { return v.Path == path })
}

func (b *builder) setDuration(traffic time.Duration) {
	r := b.root
	d := r.listDefaultsIf(traffic > 0).getOrDefault("duration", traffic)
	switch {
	case r.has("duration"):
	case d > maxDuration:
		r.reportError("duration", "the traffic lasts %s, above the limit of %s; give a duration, or traffic.from and traffic.to",
			format.ShortDuration(d), format.ShortDuration(maxDuration))
	case d == 0 && !b.source.isIncomplete && b.errorCount == 0:
		r.reportError("duration", `is missing, and steady traffic has no length; add it at the top of the file, such as duration = "1h"`)
	}
	b.Config.Duration = (min(d, maxDuration) + time.Second - 1).Truncate(time.Second)
}
