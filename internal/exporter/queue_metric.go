package exporter

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/ecssim/ecssim/internal/aws"
	"github.com/ecssim/ecssim/internal/exporter/codegen"
	"github.com/ecssim/ecssim/metrics"
	"github.com/ecssim/ecssim/policy"
	"github.com/ecssim/ecssim/sim"
)

// Metric math for backlog_per_task. ECS publishes no task count at zero tasks,
// so only the expression with FILL has a value then, and can start a task.
const (
	filledBacklogExpression = "queue / IF(FILL(tasks, 0) > 0, FILL(tasks, 0), 1)"
	plainBacklogExpression  = "queue / tasks"
)

// buildQueueMetrics returns the SQS metric of that name for each of the service's queues in the set.
func (e *templateBuilder) buildQueueMetrics(service string, set policy.QueueSet, name string) (blocks []codegen.Block) {
	e.notes.Addf("The queue of %s is assumed to be in SQS. For another queue, publish the same metric and change the namespace.", service)
	all := e.services[slices.IndexFunc(e.services, func(s sim.Service) bool { return s.Name == service })].ListQueues()
	for _, queue := range all {
		if set != "" && !slices.Contains(set.ListNames(), queue) {
			continue
		}
		suffix := "queue_name"
		if len(all) > 1 {
			suffix = queue + "_" + suffix
		}
		dimension := codegen.NewBlock("Name", "QueueName").With("Value", e.declareVariable(service, suffix, "The name of the SQS queue"))
		blocks = append(blocks, codegen.NewBlock("Namespace", metrics.NamespaceSQS).With("MetricName", name).With("Dimensions", []codegen.Block{dimension}))
	}
	return blocks
}

// buildQueueMath returns the metric math for the average backlog_per_task, or for the depth
// or age of several queues. It returns nil for any other metric.
func (e *templateBuilder) buildQueueMath(service string, m policy.Metric, period time.Duration) codegen.Block {
	isBacklog, cloudWatch := m.Name == metrics.BacklogPerTask && m.Statistic == metrics.Average, m.Name.GetInfo().CloudWatch
	if isBacklog {
		cloudWatch = metrics.QueueDepth.GetInfo().CloudWatch
	}
	if cloudWatch.Namespace != metrics.NamespaceSQS {
		return nil
	}
	queueMetrics := e.buildQueueMetrics(service, m.Queues, cloudWatch.Name)
	var queries []codegen.Block
	addExpression := func(id, expression string, returnsData bool) {
		queries = append(queries, codegen.NewBlock("Id", id).With("ReturnData", returnsData).With("Expression", expression))
	}
	switch {
	case len(queueMetrics) > 1:
		var ids []string
		for i, metric := range queueMetrics {
			ids = append(ids, fmt.Sprint("queue", i+1))
			queries = append(queries, buildMetricQuery(ids[i], metric, m.Statistic, period, false))
		}
		expression := strings.Join(ids, " + ")
		if m.Name == metrics.QueueAge {
			expression = "MAX([" + strings.Join(ids, ", ") + "])"
		}
		addExpression("queue", expression, !isBacklog)
	case isBacklog:
		queries = append(queries, buildMetricQuery("queue", queueMetrics[0], m.Statistic, period, false))
	default:
		return nil
	}
	if isBacklog {
		queries = append(queries, buildMetricQuery("tasks", e.buildMetric(service, aws.InsightsNamespace, aws.RunningTaskCount), metrics.Average, period, false))
		expression := filledBacklogExpression
		if m.NoDataAtZeroTasks {
			expression = plainBacklogExpression
		}
		addExpression("backlog", expression, true)
	}
	return codegen.NewBlock("Metrics", queries)
}
