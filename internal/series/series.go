// Package series reads users' time series and logs.
//
// The readers decompress gzip, detect the format from the content (detect.go), and
// report invalid input as an [*inputfile.Error] with a remedy.
//
// [ReadTraffic] reads metrics into a rawSeries (csv.go, json.go), selects the traffic
// (selection.go), resolves its unit (unit.go) and converts it to equal buckets
// (resample.go). For a log it counts requests instead (alb.go, railslog.go). A CSV
// file's structure, numbers and times are inferred from its rows (layout.go, table.go,
// timecolumn.go, longformat.go), and a series' role from its name (names.go).
package series

import (
	"time"
)

// Unit is the unit of a traffic file's values.
type Unit string

// The values of the scenario key `unit`.
const (
	Count     Unit = "count" // requests in each row's period
	PerSecond Unit = "per_second"
	PerMinute Unit = "per_minute"
)

// Options are the keys of [service.NAME.traffic] that say how to read a file.
// The zero value reads any unambiguous file.
type Options struct {
	Column          string         // `column`: a CSV header or column number, a CloudWatch Id or Label, or a Prometheus label such as status=200
	Unit            Unit           // `unit`
	Location        *time.Location // `timezone`: the zone of times that state none; nil is UTC
	DateOrder       string         // `date_order`: one of DateOrders, for dates such as 03/04/2026
	From, To        string         // `from` and `to` as typed: a date, a date and time, a clock time or an offset such as "90m"
	TargetGroup     string         // `target_group`: selects the requests of an ALB log
	HealthCheckPath string         // the target group's health check path, whose requests a Rails log excludes
	Service         string         // the service's name, which selects a target group when TargetGroup is empty
}

// Traffic is a request rate over consecutive buckets of equal duration.
type Traffic struct {
	Start   time.Time     // of the first bucket; zero if the file has only elapsed times
	Period  time.Duration // whole seconds
	Rates   []float64     // requests per second in each bucket
	Summary string        // one line on how the file was read, without its path
}

// GetDuration returns the duration that the traffic covers.
func (t *Traffic) GetDuration() time.Duration { return time.Duration(len(t.Rates)) * t.Period }

// GetOrigin returns the start of the first bucket on the time axis of [Series.Times]: the Unix epoch for
// a file of elapsed times.
func (t *Traffic) GetOrigin() time.Time {
	if t.Start.IsZero() {
		return time.Unix(0, 0)
	}
	return t.Start
}

// Arrivals are requests to replay exactly, in time order.
type Arrivals struct {
	Start    time.Time       // the origin of Times; zero if the file has only elapsed times
	Times    []time.Duration // ascending
	Endpoint []uint16        // for each of Times, an index into Names; nil if the file names no endpoints
	Names    []EndpointName  // in order of first use
}

// EndpointName is a name in an arrivals file, and the line that first uses it.
type EndpointName struct {
	Name string
	Line int
}

// Role is the quantity that a series measures, inferred from its name.
type Role string

// The roles. A series whose name matches none has the empty role.
const (
	Requests          Role = "requests"
	RequestsPerTarget Role = "requests per target"
	CPU               Role = "CPU"     // percent
	Memory            Role = "memory"  // percent
	Tasks             Role = "tasks"   // running tasks, healthy hosts, or the SampleCount of a utilization
	DesiredTasks      Role = "desired" // the desired count
	Latency           Role = "latency" // in the file's own unit: seconds from CloudWatch
)

// Series is one named series of a metrics file.
type Series struct {
	Path      string
	Name      string // the CSV header, CloudWatch Label or Prometheus labels
	ID        string // the CloudWatch Id, if any
	Statistic string // "Sum", "Average", "p95" and so on, if the file states it
	Role      Role
	Period    time.Duration // the most frequent interval; 0 for a single point
	Times     []time.Time   // ascending and distinct; a gap is a missing time. Elapsed times count from the Unix epoch
	Values    []float64     // finite
}

// EndpointProfile is the cost of the requests in Rails logs, by controller action.
type EndpointProfile struct {
	Endpoints  []Endpoint // by descending Count
	HasCPUTime bool       // the logs state CPU time, as semantic_logger does
	Summary    string     // one line on how the logs were read
}

// Endpoint is the cost of one controller action. An action's rare slow requests
// are an Endpoint of their own, with the same Name and IsSlow set.
type Endpoint struct {
	Name   string // "ProductsController#show"
	IsSlow bool
	Count  int64
	DB     DurationStats // time in ActiveRecord
	NonDB  DurationStats // duration minus DB: an upper bound on CPU time
	CPU    time.Duration // mean logged CPU time, or NonDB.Mean if the log has none
}

// DurationStats is the mean and standard deviation of a duration.
type DurationStats struct {
	Mean, StdDev time.Duration
}

// Format is a kind of file that this package reads.
type Format string

// The formats. Their values appear in messages.
const (
	UnknownFormat        Format = ""
	CSV                  Format = "CSV"
	CloudWatchData       Format = "CloudWatch get-metric-data"
	CloudWatchStatistics Format = "CloudWatch get-metric-statistics"
	Prometheus           Format = "Prometheus range query"
	Datadog              Format = "Datadog query"
	NewRelic             Format = "New Relic query"
	Mackerel             Format = "Mackerel metrics"
	ALBLog               Format = "ALB access log"
	RailsLog             Format = "Rails log"
)

// Recording is a file of metrics or logs.
type Recording struct {
	Path   string
	Root   string // the path that the user gave: Path, or a directory above it
	Format Format
}

// IsLog reports whether the format lists requests instead of series.
func (f Format) IsLog() bool { return f == ALBLog || f == RailsLog }
