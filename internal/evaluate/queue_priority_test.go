package evaluate

import "testing"

// A burst keeps the first queue from emptying, though its wait stays short, so no job of the second
// ever starts: every percentile is within the SLO, and the backlog would drain within it too.
func TestStarvedQueueFailsTheRun(t *testing.T) {
	config, result := simulateVariant(t, parseVariants(t, workerScenario+`endpoint.job.queue = "urgent"
endpoint.job.cv = 0
endpoint.report = { io = "500ms", share = 0.005 }
queues = ["urgent", "default"]
tasks = 1
traffic.points = [["0m", 30], ["1m", 30], ["61s", 19.2]]
slo.p95 = "3m"`, "duration=10m"), 0)
	verdict := CheckRun(config, result)
	if !result.MeetsSLO() || len(verdict.Failures) != 1 || verdict.Failures[0].Reason != QueueTooLong {
		t.Errorf("MeetsSLO = %v and failures %+v, expected true and one of %v", result.MeetsSLO(), verdict.Failures, QueueTooLong)
	}
}
