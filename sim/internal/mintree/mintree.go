// Package mintree maintains the minimum of a fixed set of mutable keys.
package mintree

import (
	"math/bits"
	"slices"
)

// None is the key of an empty slot.
const None = ^uint64(0)

const (
	minSlots = 4
	topNodes = 128 // those of a tree of 64 slots
)

// Tree is a tournament tree: node i holds the minimum of nodes 2i and 2i+1. Unlike a
// heap, an update has no branch that depends on the keys, so random event times cause no
// branch mispredictions.
type Tree struct {
	slotCount uint             // a power of two, and the index of the first slot's node
	top       [topNodes]uint64 // the first nodes, which need no loop and no bounds check
	lower     []uint64         // the other nodes, at their own indexes
}

// New returns a tree of at least n empty slots.
func New(n int) Tree {
	t := Tree{slotCount: 1 << bits.Len(uint(max(n, minSlots)-1))}
	for i := range t.top {
		t.top[i] = None
	}
	if 2*t.slotCount > topNodes {
		t.lower = slices.Repeat([]uint64{None}, 2*int(t.slotCount))
	}
	return t
}

// CountSlots returns the number of slots.
func (t *Tree) CountSlots() int { return int(t.slotCount) }

// Resize changes the tree to the size of New(n). The slots that it removes must be empty.
func (t *Tree) Resize(n int) {
	resized := New(n)
	for slot := range min(t.CountSlots(), resized.CountSlots()) {
		resized.Set(slot, t.Get(slot))
	}
	*t = resized
}

// Min returns the minimum key. Callers store a slot's index in its key's low bits.
func (t *Tree) Min() uint64 { return t.top[1] }

// Get returns a slot's key.
func (t *Tree) Get(slot int) uint64 {
	i := t.slotCount + uint(slot)
	if i < topNodes {
		return t.top[i]
	}
	return t.lower[i]
}

// Set changes a slot's key, and returns the minimum. The top levels are unrolled, which halves their instructions.
//
// Use Min instead of the result for the address of a load, or the compiler replaces every
// conditional move here with a branch.
func (t *Tree) Set(slot int, key uint64) uint64 {
	i := t.slotCount + uint(slot)
	if i >= 16 {
		if i >= 32 {
			if i >= 64 {
				for lower := t.lower; i >= topNodes; i /= 2 {
					lower[i] = key
					key = min(key, lower[i^1])
				}
				i, key = t.setNode(i, key)
			}
			i, key = t.setNode(i%topNodes, key)
		}
		i, key = t.setNode(i%topNodes, key)
	} else if i < 8 {
		_, key = t.setNode(t.setNode(i, key))
		t.top[1] = key
		return key
	}
	_, key = t.setNode(t.setNode(t.setNode(i%topNodes, key)))
	t.top[1] = key
	return key
}

// setNode sets the key of node i of top, and returns the index and the new key of its parent.
func (t *Tree) setNode(i uint, key uint64) (uint, uint64) {
	t.top[i] = key
	return i / 2, min(key, t.top[i^1])
}
