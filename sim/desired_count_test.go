package sim_test

import (
	"slices"
	"testing"
	"time"

	"github.com/ecssim/ecssim/metrics"
	"github.com/ecssim/ecssim/policy"
	"github.com/ecssim/ecssim/sim"
)

// The expected counts follow AWS's rules for a desired count outside the scalable target's limits, here 4 to 6.
func TestSetDesiredCount(t *testing.T) {
	scaleOut, scaleIn := policy.Adjustment{Above: new(1.0), Amount: 1}, policy.Adjustment{Below: new(99.0), Amount: -1}
	for name, c := range map[string]struct {
		step         policy.Adjustment
		tasks, count int
		expected     []int // the desired count after each activity
	}{
		"a scale-in leaves a count below the minimum":   {scaleIn, 4, 2, []int{2}},
		"a scale-out first raises it to the minimum":    {scaleOut, 6, 2, []int{2, 4, 5, 6}},
		"a scale-out leaves a count above the maximum":  {scaleOut, 6, 9, []int{9}},
		"a scale-in first lowers it to the maximum":     {scaleIn, 4, 9, []int{9, 6, 5, 4}},
		"the current count is no activity":              {scaleIn, 4, 4, nil},
		"a count of 0 stops every task, and stays at 0": {scaleIn, 4, 0, []int{0}},
	} {
		cfg := newConfig(time.Hour, 5, newCPUStep(50*ms))
		cfg.Events = []sim.Event{{Type: sim.SetDesiredCount, At: 10 * time.Minute, Tasks: c.count}}
		s := &cfg.Services[0]
		s.MinTasks, s.MaxTasks, s.Tasks, s.Price.VCPUHour = 4, 6, c.tasks, 1
		s.StartTime, s.BootTime, s.RunningLag = 0, 0, 0 // policies compute from the running count
		s.Policies = []policy.Policy{{Name: "p", Step: policy.NewStep(metrics.CPU, c.step)}}
		result := mustRun(t, cfg)
		var actual []int
		for _, activity := range result.Services[0].Activities {
			actual = append(actual, activity.To)
		}
		if !slices.Equal(actual, c.expected) {
			t.Errorf("%s: desired counts %v, expected %v", name, actual, c.expected)
		}
		assertNear(t, name+": estimated cost", mustEstimate(t, cfg).Cost, result.Cost, 0.01*result.Cost)
	}
}
