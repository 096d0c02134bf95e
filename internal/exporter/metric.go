package exporter

import (
	"cmp"
	"time"

	"github.com/ecssim/ecssim/internal/aws"
	"github.com/ecssim/ecssim/internal/exporter/codegen"
	"github.com/ecssim/ecssim/metrics"
	"github.com/ecssim/ecssim/policy"
)

var statisticNames = map[metrics.Statistic]string{
	metrics.Average: "Average", metrics.Sum: "Sum", metrics.Minimum: "Minimum",
	metrics.Maximum: "Maximum", metrics.SampleCount: "SampleCount",
}

func getStatisticName(s metrics.Statistic) string { return cmp.Or(statisticNames[s], string(s)) }

func (e *templateBuilder) declareLoadBalancer(service string) (balancer, group *codegen.Variable) {
	return e.declareVariable(service, "load_balancer", "The end of the load balancer's ARN: app/NAME/ID"),
		e.declareVariable(service, "target_group", "The end of the target group's ARN: targetgroup/NAME/ID")
}

func (e *templateBuilder) buildPredefinedMetric(service string, m metrics.CloudWatchMetric, name string) codegen.Block {
	b := codegen.NewBlock("PredefinedMetricType", name)
	if m.Namespace == metrics.NamespaceALB {
		balancer, group := e.declareLoadBalancer(service)
		b.Add("ResourceLabel", codegen.Join{balancer, "/", group})
	}
	return b
}

// buildMetric returns the namespace, name and dimensions of one CloudWatch metric of a service.
func (e *templateBuilder) buildMetric(service, namespace, name string) codegen.Block {
	dimension := func(name string, v *codegen.Variable) codegen.Block {
		return codegen.NewBlock("Name", name).With("Value", v)
	}
	var dimensions []codegen.Block
	switch namespace {
	case metrics.NamespaceALB:
		balancer, group := e.declareLoadBalancer(service)
		dimensions = []codegen.Block{dimension("LoadBalancer", balancer), dimension("TargetGroup", group)}
	case metrics.NamespaceCustom:
		e.notes.Addf("%s must publish %s to the namespace %s, with the dimensions ClusterName and ServiceName.", service, name, namespace)
	case aws.InsightsNamespace:
		e.notes.Addf("%s needs Container Insights, for %s.", service, name)
	}
	if dimensions == nil {
		dimensions = []codegen.Block{dimension("ClusterName", e.declareClusterName()), dimension("ServiceName", e.declareServiceName(service))}
	}
	return codegen.NewBlock("Namespace", namespace).With("MetricName", name).With("Dimensions", dimensions)
}

// buildPolicyMetric returns the one CloudWatch metric that m reads. It must not need metric math.
func (e *templateBuilder) buildPolicyMetric(service string, m policy.Metric) codegen.Block {
	cloudWatch := m.Name.GetInfo().CloudWatch
	if cloudWatch.Namespace == metrics.NamespaceSQS {
		return e.buildQueueMetrics(service, m.Queues, cloudWatch.Name)[0]
	}
	return e.buildMetric(service, cloudWatch.Namespace, cloudWatch.Name)
}

// buildMetricQuery omits a period of 0, as target tracking requires.
func buildMetricQuery(id string, metric codegen.Block, statistic metrics.Statistic, period time.Duration, returnsData bool) codegen.Block {
	stat := codegen.NewBlock("Metric", metric).With("Stat", getStatisticName(statistic))
	if period > 0 {
		stat.Add("Period", roundToSeconds(period))
	}
	return codegen.NewBlock("Id", id).With("ReturnData", returnsData).With("MetricStat", stat)
}

// buildCustomizedMetric returns the metric of a target tracking policy. A percentile requires a metric query.
func (e *templateBuilder) buildCustomizedMetric(service string, m policy.Metric) codegen.Block {
	service = cmp.Or(m.Service, service)
	if b := e.buildQueueMath(service, m, 0); b != nil {
		return b
	}
	metric := e.buildPolicyMetric(service, m)
	if _, percentile := m.Statistic.ParseQuantile(); percentile {
		return codegen.NewBlock("Metrics", []codegen.Block{buildMetricQuery("latency", metric, m.Statistic, 0, true)})
	}
	return metric.With("Statistic", getStatisticName(m.Statistic))
}

// buildAlarmMetric returns the properties of an alarm that define its metric.
func (e *templateBuilder) buildAlarmMetric(service string, m policy.Metric, period time.Duration) codegen.Block {
	service = cmp.Or(m.Service, service)
	if b := e.buildQueueMath(service, m, period); b != nil {
		return b
	}
	key := "Statistic"
	if _, percentile := m.Statistic.ParseQuantile(); percentile {
		key = "ExtendedStatistic"
	}
	return e.buildPolicyMetric(service, m).
		With(key, getStatisticName(m.Statistic)).With("Period", roundToSeconds(period))
}
