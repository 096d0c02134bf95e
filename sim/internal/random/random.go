// Package random provides fast, seeded random numbers. A stream is one 64-bit word, so
// that every request can have its own.
package random

import (
	"hash/fnv"
	"math/bits"
)

// Stream is a wyrand generator. It is a math/rand/v2 Source.
type Stream uint64

// New returns the stream that a seed gives for one named purpose.
func New(seed uint64, purpose string) Stream {
	name := fnv.New64a()
	name.Write([]byte(purpose))
	return Stream(name.Sum64()).Split(seed)
}

// Split returns the n-th of s's independent streams, and leaves s as it is.
func (s Stream) Split(n uint64) Stream {
	mixed := Stream(n)
	s = Stream(s.Uint64() ^ mixed.Uint64())
	return Stream(s.Uint64())
}

const increment = 0xa0761d6478bd642f

// GetOffset returns what drawCount draws add to any stream.
func GetOffset(drawCount int) Stream { return Stream(drawCount) * increment }

// GetBits returns the bits of the draw that left the stream in state s.
func (s Stream) GetBits() uint64 {
	hi, lo := bits.Mul64(uint64(s), uint64(s)^0xe7037ed1a0b428db)
	return hi ^ lo
}

// Uint64 draws 64 random bits.
func (s *Stream) Uint64() uint64 {
	*s += increment
	return s.GetBits()
}

// Float64 draws from [0, 1).
func (s *Stream) Float64() float64 { return float64(int64(s.Uint64()>>11)) / (1 << 53) }
