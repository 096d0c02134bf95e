package importer

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/ecssim/ecssim/internal/aws"
	"github.com/ecssim/ecssim/internal/format"
	"github.com/ecssim/ecssim/metrics"
	"github.com/ecssim/ecssim/policy"
)

var (
	zeroFill     = regexp.MustCompile(`FILL\((\w+),0\)`)
	sumOfQueues  = regexp.MustCompile(`^(\w+(\+\w+)+|\(\w+(\+\w+)+\)|SUM\((\[\w+(,\w+)+\]|METRICS\(\))\))$`)
	maxOfQueues  = regexp.MustCompile(`^MAX\((\[\w+(,\w+)+\]|METRICS\(\))\)$`)
	queryID      = regexp.MustCompile(`\b[a-z]\w*`)
	referenceTag = regexp.MustCompile(`\$\{|\}|\.(QueueName|name)\b|aws_sqs_queue\.`)
)

// isAggregateOfQueues reports whether the expression is the sum of the queries' depths, or the highest of their ages.
func isAggregateOfQueues(metric metrics.Name, queries []metricQuery, expression string) bool {
	expression = zeroFill.ReplaceAllString(strings.Join(strings.Fields(expression), ""), "$1")
	var ids []string
	for _, q := range queries {
		ids = append(ids, q.id)
	}
	operands := queryID.FindAllString(expression, -1)
	hasEachOnce := operands == nil || slices.Equal(slices.Sorted(slices.Values(operands)), slices.Sorted(slices.Values(ids)))
	return hasEachOnce && (metric == metrics.QueueDepth && sumOfQueues.MatchString(expression) || metric == metrics.QueueAge && maxOfQueues.MatchString(expression))
}

// listWatchedQueues returns the names of the queues in the queries' dimensions. A name
// that is known only at deployment is that of the resource or variable that gives it.
func listWatchedQueues(queries []metricQuery) (names []string) {
	for _, q := range queries {
		if name := cmp.Or(q.getDimension("QueueName"), q.getDimension("Queue"), q.getDimension("queue_name"), q.getDimension("queue")); name != nil && q.getMetricName() != aws.RunningTaskCount {
			names = append(names, makeUniqueName(referenceTag.ReplaceAllString(name.GetPattern(), ""), func(string) bool { return false }))
		}
	}
	return names
}

// setQueues sets the queues of each worker: its job runner's, if they include all that policies watch, and else those.
func (c *converter) setQueues(services []*service) {
	watchers := map[string][]*policy.Metric{} // by the name of the service whose queues they watch
	for _, s := range services {
		for _, p := range s.policies {
			var m *policy.Metric
			if p.Step != nil {
				m = &p.Step.Metric
			} else if p.TargetTracking != nil {
				m = &p.TargetTracking.Metric
			}
			if m != nil && m.Queues != "" {
				watchers[cmp.Or(m.Service, s.name)] = append(watchers[cmp.Or(m.Service, s.name)], m)
			}
		}
	}
	for _, s := range services {
		var watched []string
		for _, m := range watchers[s.name] {
			for _, name := range m.Queues.ListNames() {
				if !slices.Contains(watched, name) {
					watched = append(watched, name)
				}
			}
		}
		if isUnlisted := func(name string) bool { return !slices.Contains(s.queues, name) }; slices.ContainsFunc(watched, isUnlisted) {
			if s.queues, s.queuesOrigin = watched, "assumed: those that its policies watch; put them in order of priority"; len(watched) == 1 || !s.isWorker {
				s.queues = nil
			}
		}
		if s.queues == nil || !c.setKey(s, "queues", s.queues, s.queuesOrigin) {
			for _, m := range watchers[s.name] {
				m.Queues = ""
			}
		} else if len(s.queues) > 1 && watched != nil {
			s.placeholderQueue = watched[0]
			c.addNote("Assumed: all the jobs of %s are in the queue %s, though its policies watch %s. Give each endpoint its queue.", s.name, watched[0], format.Sample(watched))
		}
	}
}
