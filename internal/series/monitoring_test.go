package series

import (
	"testing"
	"time"

	"github.com/ecssim/ecssim/internal/inputfile"
)

// Each export has 10 requests a second at 12:00 and 20 at 12:01. The unit is what the user must give.
var monitoringExports = []struct {
	name    string
	unit    Unit
	content string
}{
	{"Datadog as_count by host", "", `{"status":"ok","series":[
		{"metric":"trace.rack.request.hits","scope":"host:a","expression":"sum:trace.rack.request.hits{host:a}.as_count()","interval":60,"pointlist":[[1774008000000.0,400.0],[1774008060000.0,1200.0]]},
		{"metric":"trace.rack.request.hits","scope":"host:b","expression":"sum:trace.rack.request.hits{host:b}.as_count()","interval":60,"pointlist":[[1774008000000.0,200.0],[1774008060000.0,null]]},
		{"metric":"trace.rack.request.errors","scope":"*","pointlist":[[1774008000000.0,5.0]]}]}`},
	{"Datadog as_rate", "", `{"series":[{"metric":"web","expression":"sum:web{*}.as_rate()","pointlist":[[1774008000000,10],[1774008060000,20]]}]}`},
	{"Datadog formula", PerMinute, `{"series":[{"metric":"web","expression":"sum:web{*}.as_rate() * 60","pointlist":[[1774008000000,600],[1774008060000,1200]]}]}`},
	{"Datadog v2", Count, `{"data":{"type":"timeseries_response","attributes":{"series":[{"group_tags":["a:1"],"query_index":0},{"group_tags":["a:2"],"query_index":0}],
		"times":[1774008000000,1774008060000],"values":[[500,1200],[100,null]]}}}`},
	{"NerdGraph facets", "", `{"data":{"actor":{"account":{"nrql":{"results":[
		{"facet":"a","host":"a","beginTimeSeconds":1774008000,"endTimeSeconds":1774008060,"count":300},
		{"facet":"b","host":"b","beginTimeSeconds":1774008000,"endTimeSeconds":1774008060,"count":300},
		{"facet":"a","host":"a","beginTimeSeconds":1774008060,"endTimeSeconds":1774008120,"count":1200}]}}}}}`},
	{"New Relic CLI", PerMinute, `[{"beginTimeSeconds":1774008000,"rate":600,"average.duration":0.1},{"beginTimeSeconds":1774008060,"rate":1200,"average.duration":0.2}]`},
	{"Insights API", "", `{"total":{"results":[{"count":1800}],"beginTimeSeconds":1774008000},"timeSeries":[
		{"results":[{"count":600}],"beginTimeSeconds":1774008000,"inspectedCount":600},{"results":[{"count":1200}],"beginTimeSeconds":1774008060,"inspectedCount":1200}]}`},
	{"New Relic REST API", "", `{"metric_data":{"from":"2026-03-20T12:00:00+00:00","metrics":[{"name":"HttpDispatcher","timeslices":[
		{"from":"2026-03-20T12:00:00+00:00","values":{"requests_per_minute":600}},{"from":"2026-03-20T12:01:00+00:00","values":{"requests_per_minute":1200}}]}]}}`},
	{"Mackerel API", Count, `{"metrics":[{"time":1774008000,"value":600},{"time":1774008060,"value":1200}]}`},
	{"mkr metrics", PerSecond, "[\n {\n  \"value\": 10,\n  \"time\": 1774008000\n },\n {\"time\": 1774008060, \"value\": 20}\n]"},
}

func TestMonitoringExports(t *testing.T) {
	for _, export := range monitoringExports {
		t.Run(export.name, func(t *testing.T) {
			path := writeFile(t, export.content)
			assertTraffic(t, mustReadTraffic(t, path, Options{Unit: export.unit}), noon, time.Minute, 10, 20)
			if export.unit != "" {
				_, err := ReadTraffic(t.Context(), inputfile.OS, path, Options{})
				assertInputError(t, err, 0, "unit", "counts or rates")
			}
		})
	}
}

func TestPrometheusLabelSelection(t *testing.T) {
	var content string
	for labels, rate := range map[string]string{
		`"job":"web","status":"200"`: "1", `"job":"web","status":"500"`: "2", `"job":"admin","status":"200"`: "4",
	} {
		content += formatMatrix(labels, rate, rate)
	}
	path := writeFile(t, content)
	for column, expected := range map[string]float64{
		"": 7, "job=web": 3, `status="200"`: 5, `{job="web", status="200"}`: 1, "admin": 4, "{job=web,status=500}": 2,
	} {
		assertTraffic(t, mustReadTraffic(t, path, Options{Column: column, Unit: PerSecond}), noon, time.Minute, expected, expected)
	}
	for _, column := range []string{"job=we", "status=web", "job=admin,status=500"} {
		_, err := ReadTraffic(t.Context(), inputfile.OS, path, Options{Column: column, Unit: PerSecond})
		assertInputError(t, err, 0, "column", "no series")
	}

	histogram := formatMatrix(`"le":"0.1"`, "1", "1") + formatMatrix(`"le":"+Inf"`, "3", "3")
	assertTraffic(t, mustReadTraffic(t, writeFile(t, histogram), Options{Unit: PerSecond}), noon, time.Minute, 3, 3)
}
