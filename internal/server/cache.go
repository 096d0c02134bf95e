package server

import (
	"slices"
	"sync"

	"github.com/ecssim/ecssim/internal/run"
)

// The limits of a resultCache. A minute of one service takes about 300 bytes, so it holds at most 150 MB.
const (
	maxCachedResults        = 24
	maxCachedServiceMinutes = 500_000
)

// resultCache keeps recent results, so that a change simulates neither the baseline nor the pinned variants again.
type resultCache struct {
	mutex   sync.Mutex
	entries []cacheEntry // least recently used first
}

type cacheEntry struct {
	command string // identifies the result
	result  *run.Result
	isFinal bool // it includes the runs after the first seed
}

// findEntry returns an entry with a nil result if there is none.
func (c *resultCache) findEntry(command string) cacheEntry {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	index := slices.IndexFunc(c.entries, func(entry cacheEntry) bool { return entry.command == command })
	if index < 0 {
		return cacheEntry{}
	}
	entry := c.entries[index]
	c.entries = append(slices.Delete(c.entries, index, index+1), entry)
	return entry
}

func (c *resultCache) storeEntry(entry cacheEntry) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.entries = append(slices.DeleteFunc(c.entries, func(other cacheEntry) bool { return other.command == entry.command }), entry)
	serviceMinutes := 0
	for index, cached := range slices.Backward(c.entries) {
		result := cached.result.Variants[0].Result
		if serviceMinutes += len(result.Services) * len(result.Minutes); serviceMinutes > maxCachedServiceMinutes || len(c.entries)-index > maxCachedResults {
			c.entries = slices.Delete(c.entries, 0, index+1)
			return
		}
	}
}
