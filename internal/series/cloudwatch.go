package series

import (
	"fmt"
	"maps"
	"slices"
)

func (r *jsonReader) readMetricData(doc *metricsResponse) error {
	for _, result := range doc.MetricDataResults {
		t := r.getSeries(result.Label, result.ID, "")
		t.classifyByName()
		t.applyStatusCode(result.StatusCode)
		t.isTruncated = t.isTruncated || doc.NextToken != ""
		if err := r.addPoints(t, result.Timestamps, result.Values); err != nil {
			return err
		}
	}
	return nil
}

// applyStatusCode records CloudWatch's StatusCode for the latest page of a series.
func (t *rawSeries) applyStatusCode(code string) {
	t.isTruncated = code == "PartialData"
	if code == "Forbidden" || code == "InternalError" {
		t.errorMessage = fmt.Sprintf("CloudWatch returned %s for %s; check the permissions and export it again", code, quoteText(t.getTitle()))
	}
}

func (r *jsonReader) readMetricStatistics(doc *metricsResponse) error {
	for _, p := range doc.Datapoints {
		values := map[string]scalar{"Sum": p.Sum, "Average": p.Average, "Minimum": p.Minimum, "Maximum": p.Maximum, "SampleCount": p.SampleCount}
		maps.Copy(values, p.ExtendedStatistics)
		for _, statistic := range slices.Sorted(maps.Keys(values)) {
			if values[statistic] == "" {
				continue
			}
			t := r.getSeries(doc.Label, "", statistic)
			if len(t.points) == 0 {
				t.role = matchName(roleRules, doc.Label)
				t.applyStatistic(doc.Label, statistic)
				if p.Unit == "Count/Second" {
					t.unit = PerSecond
				} else if p.Unit == "Count" && statistic == "Sum" {
					t.unit = Count
				}
			}
			if err := r.addPoint(t, p.Timestamp, values[statistic]); err != nil {
				return err
			}
		}
	}
	return nil
}
