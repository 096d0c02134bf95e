package scenarios

import (
	"context"
	"maps"
	"slices"
	"sync"
)

// maxUnpinnedEntries bounds the memory that overrides add to a loaded scenario.
// An entry is one traffic file, or the work derived for one service.
const maxUnpinnedEntries = 32

// cache holds the traffic files and derived work of one loaded scenario. The entries from loading are
// pinned, so that its variants stay consistent. Of later entries, the least recently used is evicted.
type cache struct {
	mutex     sync.Mutex
	entries   map[any]*cacheEntry
	pinned    map[any]*cacheEntry // nil until loading ends
	usageList []any               // the keys of entries, least recently used first
}

type cacheEntry struct {
	lock       chan struct{} // a mutex that can be awaited together with a context
	isComputed bool
	value      any
	err        error
}

// getOrCompute returns the result of compute, which runs once for a key however many goroutines
// request it. A result is discarded if ctx was cancelled, so that another caller computes it again.
func (c *cache) getOrCompute[T any](ctx context.Context, key any, compute func() (T, error)) (value T, err error) {
	entry := c.getEntry(key)
	select {
	case entry.lock <- struct{}{}:
		defer func() { <-entry.lock }()
	case <-ctx.Done():
		return value, ctx.Err()
	}
	if !entry.isComputed {
		entry.value, entry.err = compute()
		entry.isComputed = ctx.Err() == nil
	}
	return entry.value.(T), entry.err
}

func (c *cache) getEntry(key any) *cacheEntry {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if entry := c.pinned[key]; entry != nil {
		return entry
	}
	entry := c.entries[key]
	if entry == nil {
		if c.entries == nil {
			c.entries = map[any]*cacheEntry{}
		}
		entry = &cacheEntry{lock: make(chan struct{}, 1)}
		c.entries[key] = entry
	}
	if c.pinned != nil {
		c.usageList = append(slices.DeleteFunc(c.usageList, func(other any) bool { return other == key }), key)
		if len(c.usageList) > maxUnpinnedEntries {
			delete(c.entries, c.usageList[0])
			c.usageList = slices.Delete(c.usageList, 0, 1)
		}
	}
	return entry
}

// pinEntries exempts the current entries from eviction, and enables it for later ones.
func (c *cache) pinEntries() {
	c.pinned = map[any]*cacheEntry{}
	maps.Copy(c.pinned, c.entries)
	clear(c.entries)
}
