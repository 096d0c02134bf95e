// Package cache memoizes pure functions in bounded memory.
package cache

import "sync"

// maxEntries bounds a Cache. Its users keep tens of KiB for each entry.
const maxEntries = 1024

// Cache is safe for concurrent use. The zero value is empty.
type Cache[K comparable, V any] struct {
	mutex   sync.Mutex
	entries map[K]func() V
}

// Get returns the value for key, and calls compute if it is not cached.
// Concurrent callers with one key share one call. A full cache evicts an arbitrary entry.
func (c *Cache[K, V]) Get(key K, compute func() V) V {
	c.mutex.Lock()
	entry, ok := c.entries[key]
	if !ok {
		if c.entries == nil {
			c.entries = map[K]func() V{}
		}
		for evicted := range c.entries {
			if len(c.entries) < maxEntries {
				break
			}
			delete(c.entries, evicted)
		}
		entry = sync.OnceValue(compute)
		c.entries[key] = entry
	}
	c.mutex.Unlock()
	return entry()
}
