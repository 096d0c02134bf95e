package mintree

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func TestMinFollowsEveryChange(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	for n := 1; n < 600; n += 1 + n/4 {
		tree, keys := New(1), slices.Repeat([]uint64{None}, n)
		for range 200 {
			slot := rng.IntN(n)
			if rng.IntN(20) == 0 { // empty the slots after it, so that the tree can shrink
				for i := slot + 1; i < min(n, tree.CountSlots()); i++ {
					keys[i] = None
					tree.Set(i, None)
				}
				tree.Resize(slot + 1)
			} else if slot >= tree.CountSlots() {
				tree.Resize(slot + 1)
			}
			keys[slot] = rng.Uint64N(5000)
			if minimum := tree.Set(slot, keys[slot]); minimum != slices.Min(keys) || tree.Min() != minimum || tree.Get(slot) != keys[slot] {
				t.Fatalf("keys %v: minimum %d, slot %d holds %d", keys, tree.Min(), slot, tree.Get(slot))
			}
		}
	}
}
