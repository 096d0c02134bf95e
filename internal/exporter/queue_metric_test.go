package exporter

import (
	"strings"
	"testing"
)

func TestPoliciesWatchTheirOwnQueues(t *testing.T) {
	for keys, c := range map[string]struct{ expected, unexpected string }{
		`metric = "queue_depth", queues = ["high"]`:             {"var.jobs_high_queue_name", "low_queue_name"},
		`metric = "queue_depth"`:                                {"queue1 + queue2 + queue3", "tasks"},
		`metric = "queue_age", queues = ["high", "low"]`:        {"MAX([queue1, queue2])", "middle_queue_name"},
		`metric = "backlog_per_task", queues = ["high", "low"]`: {`"queue1 + queue2"`, "middle_queue_name"},
	} {
		template, _, err := Export(loadVariant(t, `duration = "1h"
service.jobs = { kind = "worker", queues = ["high", "middle", "low"], max_tasks = 5, policies = ["p"], traffic.rate = 1, endpoint.job.io = "1s" }
policy.p = { type = "target_tracking", target = 10, `+keys+" }"))
		if err != nil {
			t.Fatal(err)
		}
		if text := string(template.FormatTerraform()); !strings.Contains(text, c.expected) || strings.Contains(text, c.unexpected) {
			t.Errorf("%s: expected %q and no %q in:\n%s", keys, c.expected, c.unexpected, text)
		}
	}
}
