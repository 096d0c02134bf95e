package series

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ecssim/ecssim/internal/inputfile"
)

func TestSamples(t *testing.T) {
	start := time.Date(2026, 3, 2, 12, 0, 0, 0, time.UTC)
	for _, c := range []struct {
		file    string
		format  Format
		minutes int
		total   float64
		peak    string
	}{
		{"get-metric-data.json", CloudWatchData, 60, 276_000, "150/s at 12:25"},
		{"get-metric-statistics.json", CloudWatchStatistics, 30, 51_300, "40/s at 12:20"},
		{"prometheus.json", Prometheus, 20, 49_950, "61.5/s at 12:16"},
		{"alb.log.gz", ALBLog, 3, 110, "1/s at 12:01"},
		{"lograge.log.gz", RailsLog, 3, 120, "1/s at 12:01"},
	} {
		path := "testdata/" + c.file
		if format, err := DetectFormat(inputfile.OS, path); format != c.format || err != nil {
			t.Errorf("%s is %q, %v", c.file, format, err)
		}
		actual := mustReadTraffic(t, path, Options{Service: "storefront"})
		if !actual.Start.Equal(start) || actual.Period != time.Minute || len(actual.Rates) != c.minutes || !isClose(countRequests(actual), c.total) {
			t.Errorf("%s: %s", c.file, actual.Summary)
		}
		assertSummary(t, actual.Summary, string(c.format), c.peak)
	}
}

func TestInfrastructureFilesAreNotDetected(t *testing.T) {
	for _, content := range []string{
		`{"MetricAlarms": [{"DatapointsToAlarm": 2, "Period": 60}]}`,
		"{\n \"services\": [\n  1,\n  2,\n  3\n ]\n}",
		"AWSTemplateFormatVersion: 2010-09-09\nResources:\n  Ports: [80, 443, 3000]\n  Command: puma, -w, 2\n  Cpu: 256\n",
		"resource \"aws_ecs_service\" \"web\" {\n  desired_count = 2\n}\n",
	} {
		if format, err := DetectFormat(inputfile.OS, writeFile(t, content)); format != UnknownFormat || err != nil {
			t.Errorf("%q is %q, %v", content, format, err)
		}
	}
}

// formatMetricData returns one page of get-metric-data, with one value per minute, starting from
// minutes after noon.
func formatMetricData(id, label, status string, from int, values ...float64) string {
	var times, numbers []string
	for i, v := range values {
		times, numbers = append(times, fmt.Sprint(noon.Unix()+int64(60*(from+i)))), append(numbers, fmt.Sprint(v))
	}
	return fmt.Sprintf(`{"MetricDataResults": [{"Id": %q, "Label": %q, "StatusCode": %q, "Timestamps": [%s], "Values": [%s]}]}`+"\n",
		id, label, status, strings.Join(times, ","), strings.Join(numbers, ","))
}

func formatDatapoints(label, statistic string, period int, values ...float64) string {
	var points []string
	for i, v := range values {
		points = append(points, fmt.Sprintf(`{"Timestamp": %d, %q: %v}`, noon.Unix()+int64(period*i), statistic, v))
	}
	return fmt.Sprintf(`{"Label": %q, "Datapoints": [%s]}`, label, strings.Join(points, ","))
}

func formatMatrix(metric string, values ...string) string {
	for i, v := range values {
		values[i] = fmt.Sprintf("[%d,%q]", noon.Unix()+int64(60*i), v)
	}
	return `{"status":"success","data":{"resultType":"matrix","result":[{"metric":{` + metric + `},"values":[` + strings.Join(values, ",") + `]}]}}`
}

func TestPagesAndDirectoriesAreJoined(t *testing.T) {
	late, early := formatMetricData("m1", "RequestCount", "PartialData", 1, 120, 180), formatMetricData("m1", "RequestCount", "Complete", 0, 60, 120)
	assertTraffic(t, mustReadTraffic(t, writeFile(t, late+early), Options{}), noon, time.Minute, 1, 2, 3)
	assertSummary(t, mustReadTraffic(t, writeFile(t, late), Options{}).Summary, "stops before its last page")

	actual := mustReadTraffic(t, writeDirectory(t, map[string]string{"a": late, "day/b.gz": compress(early), "README": "Exports.", ".DS_Store": "\x00"}), Options{})
	assertTraffic(t, actual, noon, time.Minute, 1, 2, 3)
	assertSummary(t, actual.Summary, "2 files", `1 file of no known format ("README")`)

	_, err := ReadTraffic(t.Context(), inputfile.OS, writeDirectory(t, map[string]string{"a": late, "b": strings.Replace(early, ",120]", ",7]", 1)}), Options{})
	assertInputError(t, err, 0, "", "2026-03-20 12:01 differs")
	_, err = ReadTraffic(t.Context(), inputfile.OS, writeDirectory(t, map[string]string{"a": late, "b": cleanCSV}), Options{})
	assertInputError(t, err, 0, "", "mixes formats")
}

func TestPrometheus(t *testing.T) {
	restarted := formatMatrix(`"__name__":"http_requests_total"`, "1000", "1060", "120", "300")
	assertTraffic(t, mustReadTraffic(t, writeFile(t, restarted), Options{}), noon, time.Minute, 1, 2, 3)
	assertTraffic(t, mustReadTraffic(t, writeFile(t, formatMatrix("", "0.5", "NaN", "2", "3")), Options{}), noon, time.Minute, 0.5, 0.5, 2, 3)
	assertTraffic(t, mustReadTraffic(t, writeFile(t, formatMatrix("", "90", "30")), Options{Unit: Count}), noon, time.Minute, 1.5, 0.5)
	if actual := mustReadTraffic(t, "testdata/prometheus.json", Options{Column: `status="500"`}); !slices.Equal(actual.Rates, []float64{0.5, 1.5, 0.5}) {
		t.Error(actual)
	}
}

func TestInvalidJSONErrors(t *testing.T) {
	for name, c := range map[string]struct {
		content    string
		line       int
		key, cause string
	}{
		"average":       {formatDatapoints("RequestCount", "Average", 60, 1, 1), 0, "", "statistic Sum"},
		"all ones":      {formatMetricData("m1", "RequestCount", "Complete", 0, 1, 1, 1), 0, "unit", "statistic Sum"},
		"per target":    {formatDatapoints("RequestCountPerTarget", "Sum", 60, 5, 6), 0, "column", "already divided"},
		"unlabelled":    {formatMetricData("m1", "web", "Complete", 0, 5, 6), 0, "unit", "counts or rates"},
		"two of a name": {formatMetricData("a", "RequestCount", "", 0, 5, 6) + formatMetricData("b", "RequestCount", "", 0, 5, 6), 0, "column", `"a", "b"`},
		"forbidden":     {formatMetricData("m1", "RequestCount", "Forbidden", 0), 0, "", "Forbidden"},
		"no points":     {formatDatapoints("RequestCount", "Sum", 60), 0, "", "no data points"},
		"uneven arrays": {`{"MetricDataResults": [{"Timestamps": [], "Values": [1]}]}`, 0, "", "0 timestamps but 1 value"},
		"whole numbers": {formatMatrix("", "600", "1200"), 0, "unit", "counts or rates"},
		"increase":      {formatMatrix("", "6001.33", "5998.67", "0", "1.33"), 0, "unit", "increase()"},
		"infinite":      {formatMatrix("", "1.5", "+Inf"), 0, "", "not a finite number"},
		"instant":       {`{"data": {"resultType": "vector", "result": []}}`, 0, "", "query_range"},
		"failed query":  {`{"status": "error", "errorType": "bad_data", "error": "parse error"}`, 0, "", "parse error"},
		"syntax":        {"{\"Datapoints\": [{\n\"Sum\": NaN}]}", 2, "", "not valid"},
		"wrong shape":   {"{\n\"MetricDataResults\": 5}", 2, "", "number"},
		"truncated":     {"{\"Datapoints\": [{\n", 2, "", "truncated"},
		"deep":          {`{"MetricDataResults": [], "x": ` + strings.Repeat("[", 20_000), 1, "", "not valid"},
		"other JSON":    {`[[1, 2], [3, 4]]`, 0, "", "--query"},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := ReadTraffic(t.Context(), inputfile.OS, writeFile(t, c.content), Options{})
			assertInputError(t, err, c.line, c.key, c.cause)
		})
	}
}

func TestReadSeries(t *testing.T) {
	var lines []string
	for _, text := range []string{
		formatMetricData("req", "RequestCount", "Complete", 2, 30) + formatMetricData("req", "RequestCount", "Complete", 0, 10, 20),
		formatDatapoints("CPUUtilization", "SampleCount", 300, 15, 20),
		formatDatapoints("CPUUtilization", "Average", 300, 40, 50),
		formatDatapoints("HealthyHostCount", "Sum", 60, 6, 6),
		"minute,Memory %,DesiredTaskCount,tasks,p95 latency,note,5xx count\n0,41%,3,2,0.25,ok,0\n1,42%,3,3,,ok,1\n",
		"time,path,duration\n2026-03-02 12:00:01,/a,5\n2026-03-02 12:00:01,/b,7\n",
		"end,start,desired\n2026-03-02 12:01,2026-03-02 12:00,2\n2026-03-02 12:09,2026-03-02 12:05,4\n",
	} {
		actual, err := ReadSeries(t.Context(), inputfile.OS, filepath.Join(writeDirectory(t, map[string]string{"a": text}), "a"), Options{})
		if err != nil {
			t.Fatal(err)
		}
		for _, s := range actual {
			lines = append(lines, fmt.Sprintf("%s|%s|%s|%v|%v", s.Name, s.Statistic, s.Role, s.Period, s.Values))
		}
	}
	expected := []string{
		"RequestCount||requests|1m0s|[10 20 30]",
		"CPUUtilization|SampleCount|tasks|5m0s|[3 4]",
		"CPUUtilization|Average|CPU|5m0s|[40 50]",
		"HealthyHostCount|Sum|other|1m0s|[6 6]",
		"Memory %||memory|1m0s|[41 42]",
		"DesiredTaskCount||desired|1m0s|[3 3]",
		"tasks||tasks|1m0s|[2 3]",
		"p95 latency|p95|latency|0s|[0.25]",
		"desired||desired|5m0s|[2 4]",
	}
	if !slices.Equal(lines, expected) {
		t.Errorf("actual\n%s", strings.Join(lines, "\n"))
	}
}
