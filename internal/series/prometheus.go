package series

import (
	"maps"
	"regexp"
	"slices"
	"strings"
)

// rateRuleName matches the conventional name of a recording rule for rate(), such as job:requests:rate5m.
var rateRuleName = regexp.MustCompile(`:(sum_)?i?rate\d*[smh]?$`)

func (r *jsonReader) readPrometheus(doc *metricsResponse) error {
	if doc.Status == "error" {
		return newInputError(r.path, 0, "", "Prometheus returned the error %s; correct the query and export it again", quoteText(doc.Error))
	}
	if kind := doc.Data.ResultType; kind != "" && kind != "matrix" {
		return newInputError(r.path, 0, "", "this Prometheus result is one instant (%s); export it from /api/v1/query_range", quoteText(kind))
	}
	for _, result := range doc.Data.Result {
		var labels []string
		for _, label := range slices.Sorted(maps.Keys(result.Metric)) {
			if label != "__name__" {
				labels = append(labels, label+"="+result.Metric[label])
			}
		}
		metric := result.Metric["__name__"]
		t := r.getSeries(metric+"{"+strings.Join(labels, ",")+"}", metric, "")
		t.labels = result.Metric
		t.role = matchName(roleRules, metric)
		if rateRuleName.MatchString(metric) {
			t.unit = PerSecond
		}
		for _, pair := range result.Values {
			if err := r.addPoint(t, pair[0], pair[1]); err != nil {
				return err
			}
		}
	}
	return nil
}

// isRateResult reports whether the unnamed series of a response, which omits its query,
// must be from rate(). The alternatives, a counter and its increase(), are never between
// 0 and 1 request, because extrapolation only enlarges an increase. The margin of
// 0.01 is for rounding errors.
func isRateResult(allSeries []*rawSeries) bool {
	return slices.ContainsFunc(allSeries, func(t *rawSeries) bool {
		return t.id == "" && slices.ContainsFunc(t.points, func(p point) bool { return p.value > 0.01 && p.value < 0.99 })
	})
}

// convertCounterToRate converts a Prometheus counter, identified by its name, to the rate per second
// between its samples. A decrease is a restart from zero.
func (t *rawSeries) convertCounterToRate() {
	metric := t.labels["__name__"]
	isCounter := strings.HasSuffix(metric, "_total") || t.role == Requests && strings.HasSuffix(metric, "_count")
	// A name with a colon is a recording rule's, which may hold anything.
	if !isCounter || len(t.points) < 2 || strings.Contains(metric, ":") {
		return
	}
	for i, next := range t.points[1:] {
		p := &t.points[i]
		increase := next.value - p.value
		if increase < 0 {
			increase = next.value
		}
		p.value = increase / max((next.at-p.at).Seconds(), 1e-3)
	}
	t.points = t.points[:len(t.points)-1]
	t.unit = PerSecond
	t.isCounter = true
}
