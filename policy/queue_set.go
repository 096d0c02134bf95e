package policy

import (
	"slices"
	"strings"
)

// QueueSet is a set of job queue names. It is a string so that a [Metric] is comparable.
// The zero value selects every queue.
type QueueSet string

const queueSeparator = "\n"

// NewQueueSet returns the set of names, none of which may contain a newline.
func NewQueueSet(names ...string) QueueSet {
	return QueueSet(strings.Join(slices.Compact(slices.Sorted(slices.Values(names))), queueSeparator))
}

// ListNames returns the sorted names, or nil for the zero value.
func (q QueueSet) ListNames() []string {
	if q == "" {
		return nil
	}
	return strings.Split(string(q), queueSeparator)
}
