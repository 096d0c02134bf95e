package compare

import (
	"slices"

	"github.com/ecssim/ecssim/internal/evaluate"
)

// WorkMargin is the fraction by which the work in each request is raised and lowered.
const WorkMargin = 0.1

// Robustness says whether a variant's verdict survives an error of WorkMargin in
// its inputs. The values appear in JSON, as "standing".
type Robustness string

// The levels of robustness.
const (
	Robust   Robustness = "holding"  // every run passed, including those with more work
	Marginal Robustness = "marginal" // the verdict depends on the work or the seed
	Failing  Robustness = "failing"  // most runs failed, even with less work
)

// String returns the word that reports use.
func (r Robustness) String() string {
	if r == Robust {
		return "robust"
	}
	return string(r)
}

func classifyRobustness(counts ...evaluate.PassCount) Robustness {
	switch {
	case !slices.ContainsFunc(counts, func(count evaluate.PassCount) bool { return !count.AllPassed() }):
		return Robust
	case !slices.ContainsFunc(counts, func(count evaluate.PassCount) bool { return 2*count.Passed >= count.Total }):
		return Failing
	}
	return Marginal
}
