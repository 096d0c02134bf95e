package scenarios

import (
	"fmt"
	"strings"
	"testing"

	"github.com/ecssim/ecssim/sim"
)

const jobsScenario = `duration = "10m"
[service.jobs]
kind = "worker"
queues = ["urgent", "default"]
max_tasks = 50
policies = ["cpu"]
endpoint.receipt.cpu = "100ms"
traffic.enqueued_by = [{ service = "web", endpoint = "checkout", jobs_per_request = 2 }]
[service.web]
traffic.rate = 100
endpoint.list = { share = 9, cpu = "1ms" }
endpoint.checkout = { share = 1, cpu = "1ms" }
[policy.cpu]
type = "target_tracking"
metric = "cpu"
target = 45
`

// 100 requests a second x 10% x 2 jobs x 100 ms is 2 vCPUs, which is below 45% of 5 tasks.
func TestEnqueuedJobsSizeTheWorker(t *testing.T) {
	assertEqual(t, parseFirstService(t, jobsScenario).Tasks, 5)
	assertEqual(t, parseFirstService(t, jobsScenario, "service.web.traffic.scale=3").Tasks, 14)
	assertEqual(t, parseFirstService(t, jobsScenario, "service.jobs.traffic.rate=10").Tasks, 7)
	if notes := mustParse(t, jobsScenario, "service.jobs.traffic.scale=3").Variants[0].Notes; !strings.Contains(fmt.Sprint(notes), "have no effect") {
		t.Errorf("notes %q, expected one on the ignored scale", notes)
	}
}

func TestJobKeyErrorsHaveLineAndRemedy(t *testing.T) {
	for _, c := range []struct {
		old, new string
		line     int
		expected string
	}{
		{`service = "web"`, `service = "wbe"`, 8, `did you mean "web"?`},
		{`service = "web", `, ``, 8, `add it, such as service = "web"`},
		{`endpoint = "checkout"`, `endpoint = "chekout"`, 8, `did you mean "checkout"?`},
		{`service = "web", endpoint = "checkout"`, `service = "jobs"`, 8, "cannot enqueue its own jobs"},
		{"jobs_per_request = 2", "jobs_per_request = 1e6", 8, "above the limit"},
		{"traffic.rate = 100", "kind = 'worker'\ntraffic.enqueued_by = [{ service = 'jobs' }]", 11, "forms a cycle"},
		{"traffic.rate = 100", "traffic.enqueued_by = [{ service = 'jobs' }]", 10, "only to a worker"},
		{`"urgent", "default"`, `"urgent", "urgent"`, 4, "listed twice"},
		{`cpu = "100ms"`, "cpu = '1s'\nendpoint.receipt.queue = 'urgnet'", 8, `did you mean "urgent"?`},
		{"share = 9,", "queue = 'urgent',", 11, "has no job queue"},
		{"target = 45", "target = 45\nqueues = 'urgent'", 17, "only to a metric of a job queue"},
		{`metric = "cpu"`, "metric = 'queue_depth'\nqueues = ['low']", 16, "use urgent or default"},
	} {
		errs := getParseErrors(strings.Replace(jobsScenario, c.old, c.new, 1), Options{})
		if len(errs) != 1 || errs[0].Line != c.line || !strings.Contains(errs[0].Message, c.expected) {
			t.Errorf("%s: actual %v, expected one error on line %d with %q", c.new, errs, c.line, c.expected)
		}
	}
}

func TestEnqueuedByReplacesInheritedTraffic(t *testing.T) {
	const enqueuedBy = "traffic.enqueued_by = [{ service = \"web\", endpoint = \"checkout\", jobs_per_request = 2 }]"
	s := mustLoad(t, "user.toml", Options{FS: newFS(map[string]string{
		"imported.toml": strings.Replace(jobsScenario, enqueuedBy, "traffic.rate = 5", 1),
		"user.toml":     "extends = 'imported.toml'\n[service.jobs]\n" + enqueuedBy,
	})})
	assertEqual(t, s.Variants[0].Config.Services[0].Traffic, sim.Traffic{Scale: 1, EnqueuedBy: []sim.JobSource{{Service: "web", Endpoint: "checkout", JobsPerRequest: 2}}})
}
