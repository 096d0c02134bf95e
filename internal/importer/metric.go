package importer

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/ecssim/ecssim/internal/aws"
	"github.com/ecssim/ecssim/internal/aws/tree"
	"github.com/ecssim/ecssim/metrics"
	"github.com/ecssim/ecssim/policy"
)

// readPredefinedMetric reads a predefined metric specification of the policy r.
func (c *converter) readPredefinedMetric(s *service, r *aws.Resource, specification *tree.Node) (policy.Metric, error) {
	// The label is app/NAME/ID/targetgroup/NAME/ID.
	label, group := specification.Get("ResourceLabel").String(), s.getTargetGroupName()
	if label != "" && group != "" && !strings.Contains(label, "targetgroup/"+group+"/") {
		c.addNote("Assumed: %s measures the requests of %s, though it names another target group.", r.Describe(), s.name)
	}
	value := specification.Get("PredefinedMetricType")
	name, isHighResolution := strings.CutSuffix(value.String(), aws.HighResolutionSuffix)
	found, ok := metrics.FindMetric(func(m metrics.Info) bool {
		return name != "" && (m.CloudWatch.PredefinedType == name || m.CloudWatch.PredefinedPairType == name)
	})
	if !ok {
		return policy.Metric{}, fmt.Errorf("ecssim has no metric for %q", value.GetPattern())
	}
	m := policy.Metric{Name: found.Name}
	if isHighResolution {
		m.Resolution = 20 * time.Second
	}
	return m, nil
}

// metricQuery is one CloudWatch metric with its statistic and period, in an alarm or a policy.
type metricQuery struct {
	id                              string
	metric, statistic, period, unit *tree.Node
}

// listQueries returns the metrics of an alarm or customized metric, and its metric math expressions.
func listQueries(n *tree.Node) (all []metricQuery, math string) {
	for _, q := range n.Get("Metrics").ListItems() {
		if stat := q.Get("MetricStat"); stat != nil {
			all = append(all, metricQuery{q.Get("Id").String(), stat.Get("Metric"), stat.Get("Stat"), stat.Get("Period"), stat.Get("Unit")})
		} else if m := q.Get("metric"); m != nil { // an alarm in Terraform
			all = append(all, metricQuery{q.Get("Id").String(), m, m.Get("stat"), m.Get("period"), m.Get("unit")})
		}
		if expression := q.Get("Expression"); expression != nil {
			math += expression.GetPattern() + "\n"
		}
	}
	if n.Get("Metrics") == nil {
		all = []metricQuery{{"", n, cmp.Or(n.Get("ExtendedStatistic"), n.Get("Statistic")), n.Get("Period"), n.Get("Unit")}}
	}
	return all, math
}

func (q metricQuery) getMetricName() string { return q.metric.Get("MetricName").GetPattern() }

// getNormalizedName returns the metric's name in lower case and without separators.
func (q metricQuery) getNormalizedName() string {
	return strings.NewReplacer("_", "", "-", "", ".", "", " ", "").Replace(strings.ToLower(q.getMetricName()))
}

// timeUnitSuffix matches the unit that ends a normalized name. The group captures a spelling of milliseconds.
var timeUnitSuffix = regexp.MustCompile(`(ms|millis|milliseconds)$|seconds$`)

// readUnitDivisor returns the number that converts a threshold on the metric in block n of r to ecssim's unit.
// It is 1 except for a time that the application publishes in a unit other than seconds.
func (c *converter) readUnitDivisor(r *aws.Resource, n *tree.Node, threshold float64) float64 {
	found, q, _ := identifyMetric(n)
	if found.Unit != "s" || strings.HasPrefix(q.metric.Get("Namespace").String(), "AWS/") {
		return 1
	}
	if divisor, ok := map[string]float64{"Seconds": 1, "Milliseconds": 1e3, "Microseconds": 1e6}[q.unit.String()]; ok {
		return divisor
	}
	// A team neither lets a request wait 5 s before it scales, nor scales at under 5 ms.
	const minMilliseconds = 5
	switch suffix := timeUnitSuffix.FindStringSubmatch(q.getNormalizedName()); {
	case suffix != nil && suffix[1] != "":
		return 1e3
	case suffix != nil || found.JobQueue:
		return 1
	case threshold >= minMilliseconds:
		c.addNote("Assumed: %s is in milliseconds. %s gives no unit, and its threshold is %v.", q.getMetricName(), r.Describe(), threshold)
		return 1e3
	}
	c.addNote("Assumed: %s is in seconds. %s gives no unit, and its threshold is %v.", q.getMetricName(), r.Describe(), threshold)
	return 1
}

// getDimension accepts both the API's list of names and values, and Terraform's map.
func (q metricQuery) getDimension(name string) *tree.Node {
	dimensions := q.metric.Get("Dimensions")
	for _, d := range dimensions.ListItems() {
		if d.Get("Name").String() == name {
			return d.Get("Value")
		}
	}
	return dimensions.Get(name)
}

// identifyMetric maps an alarm or customized metric to a simulated metric. The only supported
// metric math is a sum of queue depths, their highest age, or a depth divided by the running task count.
func identifyMetric(n *tree.Node) (metrics.Info, metricQuery, error) {
	all, math := listQueries(n)
	isTaskCount := func(q metricQuery) bool { return q.getMetricName() == aws.RunningTaskCount }
	taskCountIndex := slices.IndexFunc(all, isTaskCount)
	var taskCount *tree.Node
	if taskCountIndex >= 0 && len(all) > 1 {
		taskCount = all[taskCountIndex].metric
		all = slices.Delete(all, taskCountIndex, taskCountIndex+1)
	}
	if len(all) == 0 {
		return metrics.Info{}, metricQuery{}, errors.New("it names no metric")
	}
	q, namespace := all[0], all[0].metric.Get("Namespace").String()
	found, ok := metrics.FindMetric(func(m metrics.Info) bool {
		if strings.HasPrefix(namespace, "AWS/") {
			return m.CloudWatch.Namespace == namespace && m.CloudWatch.Name == q.getMetricName()
		}
		name := q.getNormalizedName()
		if m.Unit == "s" {
			name = timeUnitSuffix.ReplaceAllString(name, "")
		}
		return m.CloudWatch.Namespace == metrics.NamespaceCustom && strings.EqualFold(m.CloudWatch.Name, name) ||
			slices.Contains(m.CloudWatch.Aliases, name)
	})
	isOneMetric := !slices.ContainsFunc(all, func(other metricQuery) bool {
		return other.getMetricName() != q.getMetricName() || other.metric.Get("Namespace").String() != namespace
	})
	switch {
	case taskCount == nil && isOneMetric && isAggregateOfQueues(found.Name, all, math):
	case taskCount != nil && isOneMetric && found.Name == metrics.QueueDepth && strings.Contains(math, "/"):
		found = metrics.BacklogPerTask.GetInfo()
		taskCount.Get("Dimensions").MarkRead() // the task count is assumed to be the scaled service's
	case math != "":
		return found, q, errors.New("it uses metric math, of which ecssim knows only a sum of queue depths, their highest age, and a depth over the running tasks")
	case !ok:
		return found, q, fmt.Errorf("ecssim has no metric for %s %s", q.metric.Get("Namespace").GetPattern(), q.getMetricName())
	}
	return found, q, nil
}

var (
	fillCall  = regexp.MustCompile(`FILL\(\s*(\w+)\s*,\s*([\d.]+)\s*\)`)
	zeroGuard = regexp.MustCompile(`\b(IF|MAX)\s*\(|\+`)
)

// hasValueAtZeroTasks reports whether a backlog expression yields a data point while no task runs.
// ECS then publishes no RunningTaskCount, so the expression must FILL it with a constant. CloudWatch
// drops a division by zero, so a constant of 0 also needs an IF, a MAX or an addition.
func hasValueAtZeroTasks(n *tree.Node) bool {
	all, expression := listQueries(n)
	taskCount := all[slices.IndexFunc(all, func(q metricQuery) bool { return q.getMetricName() == aws.RunningTaskCount })]
	return slices.ContainsFunc(fillCall.FindAllStringSubmatch(expression, -1), func(match []string) bool {
		return match[1] == taskCount.id && (strings.Trim(match[2], "0.") != "" || zeroGuard.MatchString(expression))
	})
}

// hasQueueMetric reports whether any policy of the service reads a job queue's metric.
func (t *topology) hasQueueMetric(s *service) bool {
	for _, r := range s.scalingResources {
		metricBlocks := []*tree.Node{r.Get(aws.TargetTrackingBlock, "CustomizedMetricSpecification")}
		for _, link := range t.listTriggers(r) {
			metricBlocks = append(metricBlocks, link.alarm.Node)
		}
		for _, n := range metricBlocks {
			if m, _, err := identifyMetric(n); err == nil && m.JobQueue {
				return true
			}
		}
	}
	return false
}

// readCustomMetric reads the metric in block n of r, which is an alarm or a policy of s.
func (c *converter) readCustomMetric(s *service, r *aws.Resource, n *tree.Node) (m policy.Metric, period property, err error) {
	found, q, err := identifyMetric(n)
	if err != nil {
		return m, period, err
	}
	isAlias := !strings.HasPrefix(q.metric.Get("Namespace").String(), "AWS/") && q.getMetricName() != found.CloudWatch.Name
	queries, expression := listQueries(n)
	isBacklogExpression := expression != "" && found.Name == metrics.BacklogPerTask
	if found.JobQueue {
		m.Queues = policy.NewQueueSet(listWatchedQueues(queries)...)
	}
	if isAlias || isBacklogExpression {
		c.addNote("Assumed: the metric of %s is ecssim's %s.", r.Describe(), found.Name)
	}
	m.Name = found.Name
	if m.Statistic, err = metrics.ParseStatistic(q.statistic.GetPattern()); err != nil {
		return m, period, err
	}
	if isBacklogExpression {
		m.Statistic = metrics.Average // the statistic was the numerator's
		m.NoDataAtZeroTasks = !hasValueAtZeroTasks(n)
	}
	if !strings.HasPrefix(q.metric.Get("Namespace").String(), "AWS/") {
		q.metric.Get("Dimensions").MarkRead() // they identify the application's own series
	}
	owner, err := c.findMetricSource(s, r, found, q)
	if owner != s && err == nil {
		m.Service = owner.name
	}
	return m, property{q.period, r, "Period"}, err
}

// findServiceByDimensions returns the selected service that a metric's dimensions name, or nil. It prefers s.
func (t *topology) findServiceByDimensions(s *service, q metricQuery) *service {
	name, group, cluster := q.getDimension("ServiceName"), q.getDimension("TargetGroup"), q.getDimension("ClusterName").String()
	for _, other := range t.filter.selectServices(slices.Concat([]*service{s}, t.services)) {
		hasSameName := name.GetPattern() != "" && slices.Contains(t.servicesByName[name.GetPattern()], other)
		switch {
		case name.String() == other.name,
			hasSameName && (other == s || isSameCluster(other.cluster, cluster)),
			other.ecsService != nil && isReferenceTo(name, other.ecsService),
			other.targetGroup != nil && isReferenceTo(group, other.targetGroup),
			other.getTargetGroupName() != "" && strings.HasPrefix(group.String(), "targetgroup/"+other.getTargetGroupName()+"/"):
			return other
		}
	}
	return nil
}

// findMetricSource returns the service that publishes the metric.
func (c *converter) findMetricSource(s *service, r *aws.Resource, m metrics.Info, q metricQuery) (*service, error) {
	if owner := c.findServiceByDimensions(s, q); owner != nil {
		return owner, nil
	}
	name, group := q.getDimension("ServiceName"), q.getDimension("TargetGroup")
	workers := slices.DeleteFunc(slices.Clone(c.services), func(other *service) bool { return !other.isWorker || other == s })
	switch {
	case m.CloudWatch.Namespace == metrics.NamespaceECS && name == nil:
		return nil, errors.New("it watches a whole cluster, and a policy in ecssim watches one service")
	case m.CloudWatch.Namespace == metrics.NamespaceECS && name.IsKnown():
		return nil, fmt.Errorf("it watches %s, which is not imported", name.Text)
	case m.CloudWatch.Namespace == metrics.NamespaceALB && group == nil:
		c.addNote("Assumed: %s measures only the requests of %s, though it watches the whole load balancer.", r.Describe(), s.name)
	case m.CloudWatch.Namespace == metrics.NamespaceALB && group.IsKnown() && s.getTargetGroupName() != "":
		c.addNote("Assumed: %s measures the requests of %s, though it names another target group.", r.Describe(), s.name)
	case m.JobQueue && !s.isWorker && len(workers) == 1:
		c.addNote("Assumed: the queue that %s watches is that of %s.", r.Describe(), workers[0].name)
		return workers[0], nil
	}
	return s, nil
}
