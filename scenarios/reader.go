package scenarios

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/ecssim/ecssim/internal/format"
)

// reader reads the values of one table, and records each default that it uses.
type reader struct {
	builder       *builder
	node          *node // nil if the table was not given
	key           *key
	path          string
	origin        origin // of the table, or of its nearest given ancestor
	omitsDefaults bool   // its defaults do not affect this variant, so they are not recorded
}

func (r reader) getChild(name string) reader {
	return r.enterNode(r.node.getChild(name), r.key.findKey(name), name)
}

func (r reader) enterNode(n *node, k *key, name string) reader {
	r.node, r.key, r.path = n, k, joinPath(r.path, name)
	if n != nil {
		r.origin = n.origin
	}
	return r
}

// listItems returns a reader for each valid item of an array or of named tables.
func (r reader) listItems(name string) []reader {
	parent := r.getChild(name)
	items := make([]reader, 0, len(parent.node.getChildren()))
	for i, child := range parent.node.getChildren() {
		if child.shape != invalid {
			items = append(items, parent.enterNode(child, parent.key.item, parent.node.getChildName(i)))
		}
	}
	return items
}

// listDefaultsIf returns a reader that records defaults as assumed only if isRelevant.
func (r reader) listDefaultsIf(isRelevant bool) reader {
	r.omitsDefaults = r.omitsDefaults || !isRelevant
	return r
}

// omitDefaults returns a reader that records no defaults: for those that disable a feature or follow from other keys.
func (r reader) omitDefaults() reader { return r.listDefaultsIf(false) }

// has reports whether any of names was given, valid or not.
func (r reader) has(names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool { return r.node.getChild(name) != nil })
}

// isValid reports whether every key given in the table passed checkNode.
func (r reader) isValid() bool { return r.node.isValid() }

// getGiven returns a key's value, and whether a valid one was given.
func (r reader) getGiven[T any](name string) (T, bool) {
	var v T
	n := r.node.getChild(name)
	if n == nil || n.shape != scalar {
		return v, false
	}
	return n.value.(T), true
}

// getValue returns a key's value, or the default in its definition.
func (r reader) getValue[T any](name string) T {
	switch def := r.key.findKey(name).defaultValue.(type) {
	case required:
		if !r.has(name) {
			r.reportMissing("%[1]s; add it, such as %[1]s = %[2]s", name, def)
		}
	case T:
		return r.getOrDefault(name, def)
	}
	v, _ := r.getGiven[T](name)
	return v
}

// getOrDefault returns a key's value, or else records and returns defaultValue.
func (r reader) getOrDefault[T any](name string, defaultValue T) T {
	if v, ok := r.getGiven[T](name); ok {
		return v
	}
	r.recordDefault(name, defaultValue)
	return defaultValue
}

// roundDerivedDefault rounds a default that is a quotient, so that reports can list the value that is used.
func roundDerivedDefault(value float64) float64 { return format.RoundSignificant(value, 4) }

// getOptional returns a key's value, or nil.
func (r reader) getOptional[T any](name string) *T {
	if v, ok := r.getGiven[T](name); ok {
		return &v
	}
	return nil
}

func (r reader) getInt(name string) int                { return r.getValue[int](name) }
func (r reader) getFloat(name string) float64          { return r.getValue[float64](name) }
func (r reader) getBool(name string) bool              { return r.getValue[bool](name) }
func (r reader) getString(name string) string          { return r.getValue[string](name) }
func (r reader) getDuration(name string) time.Duration { return r.getValue[time.Duration](name) }

func (r reader) recordDefault(name string, v any) {
	if !r.omitsDefaults && !r.has(name) {
		r.recordAssumed(name, v)
	}
}

// recordAssumed lists v as the assumed value of a key, unless one is listed.
func (r reader) recordAssumed(name string, v any) {
	if path := joinPath(r.path, name); !r.builder.assumed[path] {
		r.builder.assumed[path] = true
		r.builder.Assumed = append(r.builder.Assumed, Value{path, FormatValue(v), r.key.findKey(name).isMajor})
	}
}

// reportError reports an error at a key, or at the table if name is "".
func (r reader) reportError(name, template string, args ...any) {
	if name != "" {
		r = r.enterNode(r.node.getChild(name), nil, name)
	}
	r.builder.addError(r.origin, r.path, template, args...)
}

// reportMissing reports a missing key. If an override added the table under a name similar to an existing one, it
// reports a misspelt name instead.
func (r reader) reportMissing(template string, args ...any) {
	switch {
	case r.node != nil && r.node.shape == invalid:
	case r.node != nil && r.node.similarName != "":
		r.reportMisspeltName()
	default:
		r.reportError("", "has no "+template, args...)
	}
}

func (r reader) reportMisspeltName() {
	r.reportError("", "there is no such %s, and too little is given to add one; did you mean %s?", r.key.name, quoteString(r.node.similarName))
}

// findLastOverridden returns the one of names with the highest layer, where a conflict between them is reported.
func (r reader) findLastOverridden(names ...string) string {
	return slices.MaxFunc(names, func(a, b string) int { return cmp.Compare(r.getLayer(a), r.getLayer(b)) })
}

// getLayer returns the layer that gave a key, or math.MinInt.
func (r reader) getLayer(name string) int {
	if n := r.node.getChild(name); n != nil {
		return n.layer
	}
	return math.MinInt
}

// checkReference checks that target, the value of key name or of the item if name is "", is defined under the
// top-level table kind.
func (r reader) checkReference(name, kind, target string) bool {
	tables := r.builder.tree.getChild(kind)
	switch {
	case tables.getChild(target) != nil:
		return true
	case tables == nil:
		r.reportError(name, "there is no %s %s; define it under [%s]", kind, quoteString(target), Path(kind, target))
	case tables.shape != invalid:
		r.reportError(name, "there is no %s %s; %s", kind, quoteString(target), formatSuggestion(target, tables.listNames()))
	}
	return false
}

// resolveTime returns the offset of m from the start of the run. It reports an offset before after.
func (r reader) resolveTime(name string, m timeSpec, after time.Duration) time.Duration {
	start := r.builder.Config.Start
	at, wrapped := m.getOffset(start, after)
	// A clock time that wraps by over 12 hours, past the end of the run, is more likely a typing error than a time on the
	// next day.
	duration, _ := r.builder.root.getGiven[time.Duration]("duration")
	if at < after || wrapped && at-after > 12*time.Hour && at > duration {
		if after == 0 {
			r.reportError(name, "%s is before the run starts, at %s; change it or start", m.formatTOML(), start.Format("2006-01-02 15:04 -07:00"))
		} else {
			r.reportError(name, "%s is earlier than the point before it; put the points in time order", m.formatTOML())
		}
		return after
	}
	return at
}

// clampCount validates a starting count against min_NAME and max_NAME. It clamps the count instead if the violated
// limit comes from a higher layer.
func (r reader) clampCount(name string, count, low, high int) int {
	lowKey, highKey := "min_"+name, "max_"+name
	switch {
	case low > high:
		r.reportError(r.findLastOverridden(lowKey, highKey), "%s (%d) is above %s (%d); change one", lowKey, low, highKey, high)
	case !r.has(name):
	case count < low && r.getLayer(lowKey) <= r.getLayer(name):
		r.reportError(name, "%d is below %s (%d); change one", count, lowKey, low)
	case count > high && r.getLayer(highKey) <= r.getLayer(name):
		r.reportError(name, "%d is above %s (%d); change one", count, highKey, high)
	default:
		return min(max(count, low), high)
	}
	return count
}

// getGivenInt returns a key's value, or 0 without an error if it is missing.
func (r reader) getGivenInt(name string) int {
	n, _ := r.getGiven[int](name)
	return n
}
