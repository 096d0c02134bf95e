package evaluate

// seedStride keeps the repeats of adjacent scenario seeds from sharing runs.
const seedStride = 1_000_000

// ComputeSeed returns the seed of a configuration's repeat at index. Index 0 is the scenario's own seed.
func ComputeSeed(scenarioSeed uint64, index int) uint64 {
	return scenarioSeed + uint64(index)*seedStride
}
