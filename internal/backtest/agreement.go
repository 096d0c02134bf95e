package backtest

import "math"

// Agreement classifies how well the simulation matches the recording. The values appear in JSON.
type Agreement string

// The levels of agreement.
const (
	Close       Agreement = "close" // both mean errors are within their tolerances, and at least half of the activities match
	Approximate Agreement = "rough" // within twice the tolerances
	Far         Agreement = "far"
)

// Tolerances on the mean absolute error.
const (
	taskTolerance = 0.10 // fraction of the recorded mean task count
	cpuTolerance  = 5.0  // percentage points
)

// ClassifyAgreement returns the worst agreement of the recorded series.
func (r *Result) ClassifyAgreement() Agreement {
	var worstRatio float64 // of an error to its tolerance
	if r.Tasks != nil {
		worstRatio = r.Tasks.MeanError / max(r.Tasks.RealMean, 1) / taskTolerance
	}
	if r.CPU != nil {
		worstRatio = max(worstRatio, r.CPU.MeanError/cpuTolerance)
	}
	switch activities := r.Activities; {
	case worstRatio > 2:
		return Far
	case worstRatio > 1 || activities != nil && 2*activities.Matched < max(activities.Real, activities.Simulated):
		return Approximate
	}
	return Close
}

// ComputeWorkRatio returns the simulated work divided by the recorded work, and
// whether they differ by more than taskTolerance. Work is CPU x tasks, which does
// not depend on scaling. r.CPU and r.Tasks must not be nil.
func (r *Result) ComputeWorkRatio() (ratio float64, isMiscalibrated bool) {
	taskIndexByTime := map[float64]int{}
	for i, at := range r.Tasks.At {
		taskIndexByTime[at] = i
	}
	var recordedWork, simulatedWork float64
	for i, at := range r.CPU.At {
		if j, ok := taskIndexByTime[at]; ok {
			recordedWork += r.CPU.Real[i] * r.Tasks.Real[j]
			simulatedWork += r.CPU.Simulated[i] * r.Tasks.Simulated[j]
		}
	}
	ratio = simulatedWork / recordedWork
	return ratio, recordedWork > 0 && math.Abs(ratio-1) > taskTolerance
}
