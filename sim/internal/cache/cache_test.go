package cache

import "testing"

func TestGetComputesOnceAndStaysBounded(t *testing.T) {
	var squares Cache[int, int]
	const keyCount = 3 * maxEntries
	callCount := 0
	for key := range keyCount {
		for range 2 {
			if actual := squares.Get(key, func() int { callCount++; return key * key }); actual != key*key {
				t.Fatalf("Get(%d) = %d, expected %d", key, actual, key*key)
			}
		}
	}
	if callCount != keyCount || len(squares.entries) != maxEntries {
		t.Errorf("%d calls and %d entries, expected %d and %d", callCount, len(squares.entries), keyCount, maxEntries)
	}
}
