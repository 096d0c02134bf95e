package series

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"
)

// datadogResponse is the response of /api/v1/query or of /api/v2/query/timeseries.
type datadogResponse struct {
	Series []struct {
		Metric, Scope, Expression string
		Interval                  scalar // seconds
		Pointlist                 [][2]scalar
	}
	Data struct {
		Attributes struct {
			Series []struct {
				GroupTags  []string `json:"group_tags"`
				QueryIndex int      `json:"query_index"`
			}
			Times  []scalar
			Values [][]scalar // for each of Series, a value for each of Times
		}
	}
}

// getLabeledSeries returns the part of metric that has tags such as "host:a".
func (r *jsonReader) getLabeledSeries(metric string, tags []string) *rawSeries {
	tags = slices.DeleteFunc(slices.Clone(tags), func(tag string) bool { return tag == "" || tag == "*" })
	name := metric
	if len(tags) > 0 {
		name += "{" + strings.Join(tags, ",") + "}"
	}
	t := r.getSeries(name, metric, "")
	if t.labels == nil {
		t.role, t.labels = matchName(roleRules, metric), map[string]string{}
		for _, tag := range tags {
			key, value, _ := strings.Cut(tag, ":")
			t.labels[key] = value
		}
	}
	return t
}

func (r *jsonReader) readDatadog(response *datadogResponse) error {
	for _, series := range response.Series {
		t := r.getLabeledSeries(series.Metric, strings.Split(series.Scope, ","))
		if seconds, err := strconv.ParseUint(string(series.Interval), 10, 20); err == nil {
			t.period = time.Duration(seconds) * time.Second
		}
		t.unit = parseQueryUnit(series.Expression)
		for _, pair := range series.Pointlist {
			if err := r.addPoint(t, pair[0], pair[1]); err != nil {
				return err
			}
		}
	}
	attributes := response.Data.Attributes
	for i, series := range attributes.Series {
		t := r.getLabeledSeries(fmt.Sprint("query", series.QueryIndex+1), series.GroupTags)
		var values []scalar
		if i < len(attributes.Values) {
			values = attributes.Values[i]
		}
		if err := r.addPoints(t, attributes.Times, values); err != nil {
			return err
		}
	}
	return nil
}

// newRelicSummaryKeys hold totals over the whole time range, or another time range.
var newRelicSummaryKeys = []string{"total", "totalResult", "otherResult", "unknownGroup", "metadata", "previous", "previousResults"}

// readNewRelic finds the time buckets in node, at any depth. The envelope differs
// among NerdGraph, the CLI, the Insights query API and the REST API.
func (r *jsonReader) readNewRelic(node any, facet string) error {
	children, _ := node.([]any)
	if object, ok := node.(map[string]any); ok {
		facet = cmp.Or(string(toScalar(object["facet"])), string(toScalar(object["name"])), facet)
		switch {
		case object["comparison"] == "previous":
			return nil
		case object["beginTimeSeconds"] != nil && object["timeSeries"] == nil:
			return r.readNewRelicBucket(object, object["beginTimeSeconds"], facet)
		case object["from"] != nil && object["values"] != nil:
			return r.readNewRelicBucket(object["values"], object["from"], facet)
		}
		for _, key := range slices.Sorted(maps.Keys(object)) {
			if !slices.Contains(newRelicSummaryKeys, key) {
				children = append(children, object[key])
			}
		}
	}
	for _, child := range children {
		if err := r.readNewRelic(child, facet); err != nil {
			return err
		}
	}
	return nil
}

// readNewRelicBucket adds a point for each numeric field of bucket and of its "results".
func (r *jsonReader) readNewRelicBucket(bucket, start any, facet string) error {
	fields, _ := bucket.(map[string]any)
	results, _ := fields["results"].([]any)
	for _, result := range results {
		if err := r.readNewRelicBucket(result, start, facet); err != nil {
			return err
		}
	}
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		if _, isNumber := fields[name].(float64); !isNumber || strings.HasSuffix(name, "TimeSeconds") || name == "inspectedCount" || name == "facet" {
			continue
		}
		var tags []string
		if facet != "" {
			tags = []string{"facet:" + facet}
		}
		t := r.getLabeledSeries(name, tags)
		if len(t.points) == 0 && name != "rate" && name != "sum" { // NRQL functions, with any interval or argument
			t.unit = parseUnit(name)
		}
		if err := r.addPoint(t, toScalar(start), toScalar(fields[name])); err != nil {
			return err
		}
	}
	return nil
}

// readMackerel reads the metrics API's {"metrics": [...]}, or the array that `mkr metrics` prints.
func (r *jsonReader) readMackerel(document any) error {
	if object, ok := document.(map[string]any); ok {
		document = object["metrics"]
	}
	points, _ := document.([]any)
	for _, element := range points {
		fields, _ := element.(map[string]any)
		t := r.getLabeledSeries(string(toScalar(fields["name"])), nil)
		if err := r.addPoint(t, toScalar(fields["time"]), toScalar(fields["value"])); err != nil {
			return err
		}
	}
	return nil
}

func toScalar(value any) scalar {
	switch value := value.(type) {
	case nil:
		return ""
	case float64:
		return scalar(strconv.FormatFloat(value, 'f', -1, 64))
	}
	return scalar(fmt.Sprint(value))
}
