// Package proptest runs property tests on the same cases every time, so that the
// suite fails only when the code changes. To search for new failures, give another
// seed: RAPID_SEED=7 RAPID_CHECKS=10000 go test ./sim
package proptest

import (
	"flag"
	"testing"

	"pgregory.net/rapid"
)

// Rapid takes a seed only from its flag or the environment, and draws one if that is 0.
func init() {
	if seed := flag.Lookup("rapid.seed").Value; seed.String() == "0" {
		seed.Set("1")
	}
}

// Check is [rapid.Check], with a fixed seed unless one was given.
func Check(t *testing.T, property func(*rapid.T)) {
	t.Helper()
	rapid.Check(t, property)
}
