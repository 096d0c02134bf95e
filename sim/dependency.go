package sim

import "github.com/ecssim/ecssim/sim/internal/puma"

func newDependencies(cfg *Config) []puma.Dependency {
	all := make([]puma.Dependency, len(cfg.Dependencies))
	for i, d := range cfg.Dependencies {
		all[i] = puma.Dependency{Latency: float64(d.Latency), Timeout: timeoutToNanos(d.Timeout),
			FailOnTimeout: d.FailOnTimeout, QueuedCall: mebibytesToBytes(d.QueuedCallMemory)}
	}
	return all
}

// chunkHeaderBytes is the size of a chunk's write, excluding its key and data.
const chunkHeaderBytes = 12

// ComputeChunkSize returns the bytes of a value that fit in one write, after its key and header.
func (d Dependency) ComputeChunkSize() int { return d.MaxObjectSize - chunkHeaderBytes - d.KeyBytes }

// ComputeLargestWrite returns the bytes of the largest write needed to store a value. The client
// splits the value into the fewest chunks that fit MaxObjectSize, of nearly equal size.
func (d Dependency) ComputeLargestWrite(valueBytes int) int {
	size := max(1, d.ComputeChunkSize())
	chunks := (valueBytes-1)/size + 1
	return (valueBytes-1)/chunks + 1 + chunkHeaderBytes + d.KeyBytes
}
