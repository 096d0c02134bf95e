package report

import (
	"encoding/csv"
	"io"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/ecssim/ecssim/internal/format"
	"github.com/ecssim/ecssim/sim"
)

// csvMinute holds the data of one CSV row.
type csvMinute struct {
	*sim.Minute
	count  sim.TaskCount // at the end of the minute
	shared *sim.SharedMinute
}

type csvColumn struct {
	name  string
	value func(csvMinute) float64 // NaN leaves the cell empty
}

func listCSVColumns() []csvColumn {
	convertLatency := func(minute csvMinute, duration time.Duration) float64 {
		if minute.Latency.Count == 0 {
			return math.NaN()
		}
		return toMilliseconds(duration)
	}
	columns := []csvColumn{
		{"at_s", func(minute csvMinute) float64 { return minute.At.Seconds() }},
		{"seconds", func(minute csvMinute) float64 { return float64(minute.Seconds) }},
		{"requests", func(minute csvMinute) float64 { return float64(minute.Requests) }},
		{"ok", func(minute csvMinute) float64 { return float64(minute.OK) }},
		{"retries", func(minute csvMinute) float64 { return float64(minute.Retries) }},
	}
	for cause := range sim.Cause(len(sim.Errors{})) {
		columns = append(columns, csvColumn{cause.String(), func(minute csvMinute) float64 { return float64(minute.Errors[cause]) }})
	}
	return append(columns, []csvColumn{
		{"mean_ms", func(minute csvMinute) float64 { return convertLatency(minute, minute.Latency.Mean) }},
		{"p50_ms", func(minute csvMinute) float64 { return convertLatency(minute, minute.Latency.P50) }},
		{"p95_ms", func(minute csvMinute) float64 { return convertLatency(minute, minute.Latency.P95) }},
		{"p99_ms", func(minute csvMinute) float64 { return convertLatency(minute, minute.Latency.P99) }},
		{"max_ms", func(minute csvMinute) float64 { return convertLatency(minute, minute.Latency.Max) }},
		{"tasks", func(minute csvMinute) float64 { return minute.Tasks }},
		{"desired_tasks", func(minute csvMinute) float64 { return float64(minute.count.Desired) }},
		{"cpu_percent", func(minute csvMinute) float64 { return minute.CPU }},
		{"memory_percent", func(minute csvMinute) float64 { return minute.Memory }},
		{"busy_threads_percent", func(minute csvMinute) float64 { return minute.BusyThreads }},
		{"backlog", func(minute csvMinute) float64 { return minute.Backlog }},
		{"oldest_job_s", func(minute csvMinute) float64 { return minute.OldestJob.Seconds() }},
		{"pool_waiters", func(minute csvMinute) float64 { return minute.PoolWaiters }},
		{"connections_in_use", func(minute csvMinute) float64 { return minute.Connections }},
		{"database_connections", func(minute csvMinute) float64 { return float64(minute.shared.Connections) }},
		{"database_cpu_percent", func(minute csvMinute) float64 { return minute.shared.DatabaseCPU }},
		{"cluster_cpu_percent", func(minute csvMinute) float64 { return minute.shared.ClusterCPU }},
		{"cluster_memory_percent", func(minute csvMinute) float64 { return minute.shared.ClusterMemory }},
		{"instances", func(minute csvMinute) float64 { return minute.shared.Instances }},
	}...)
}

// writeSeries writes a row for each minute of each service of each variant.
func (r Run) writeSeries(w io.Writer) error {
	columns, writer := listCSVColumns(), csv.NewWriter(w)
	row := append([]string{"variant", "service", "time"}, mapSlice(columns, func(column csvColumn) string { return column.name })...)
	writer.Write(row)
	for _, variant := range r.Variants {
		for _, service := range iterateServices(variant) {
			row[0], row[1] = escapeCSVFormula(variant.Name), escapeCSVFormula(service.Name)
			counts := service.Counts
			for i := range service.Minutes {
				minute := &service.Minutes[i]
				for len(counts) > 1 && counts[1].At < minute.At+secondsToDuration(minute.Seconds) {
					counts = counts[1:]
				}
				row[2] = variant.Config.Start.Add(minute.At).Format(time.RFC3339)
				for j, column := range columns {
					row[3+j] = formatCSVNumber(column.value(csvMinute{minute, counts[0], &variant.Result.Minutes[i]}))
				}
				writer.Write(row)
			}
		}
	}
	writer.Flush()
	return writer.Error()
}

func formatCSVNumber(value float64) string {
	if math.IsNaN(value) {
		return ""
	}
	return strconv.FormatFloat(math.Round(value*1000)/1000, 'f', -1, 64)
}

// escapeCSVFormula prevents a spreadsheet from evaluating name as a formula.
func escapeCSVFormula(name string) string {
	name = format.SanitizeLine(name)
	if strings.IndexAny(strings.TrimSpace(name), "=+-@＝＋－＠") == 0 {
		return "'" + name
	}
	return name
}
