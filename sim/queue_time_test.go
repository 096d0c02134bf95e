package sim_test

import (
	"testing"
	"time"

	"gonum.org/v1/gonum/stat"

	"github.com/ecssim/ecssim/metrics"
	"github.com/ecssim/ecssim/policy"
	"github.com/ecssim/ecssim/sim"
)

// In an M/M/1 queue at utilization 0.5, the mean wait equals the mean service time.
func TestQueueTimeMatchesQueueingTheory(t *testing.T) {
	cfg := newConfig(2*time.Hour, 5, newIOStep(100*ms))
	s := &cfg.Services[0]
	s.Threads = 1
	step := policy.NewStep(metrics.QueueTime, policy.Adjustment{Above: new(30.0), Amount: 1})
	s.Policies = []policy.Policy{{Name: "p", Step: step}}
	mean, deviation := stat.MeanStdDev(mustRun(t, cfg).Services[0].Published[0].Averages, nil)
	assertNear(t, "mean queue time", mean, 0.1, 4*stat.StdErr(deviation, 120))
}

// In that queue P(wait > t) = 0.5 exp(-t / 0.2 s), so p95 is 0.46 s: a step at 0.25 s acts on p95 and not on the mean.
func TestQueueTimePercentileScales(t *testing.T) {
	for statistic, expectedTasks := range map[metrics.Statistic]int{metrics.Average: 1, "p95": 2} {
		cfg := newConfig(15*time.Minute, 5, newIOStep(100*ms))
		s := &cfg.Services[0]
		s.Threads, s.MaxTasks = 1, 2
		step := policy.NewStep(metrics.QueueTime, policy.Adjustment{Above: new(0.25), Amount: 1})
		step.Metric.Statistic = statistic
		s.Policies = []policy.Policy{{Name: "p", Step: step}}
		getDesired := func(counts []sim.TaskCount) int { return counts[len(counts)-1].Desired }
		if actual := getDesired(mustRun(t, cfg).Services[0].Counts); actual != expectedTasks {
			t.Errorf("%s: %d tasks, expected %d", statistic, actual, expectedTasks)
		}
	}
}
