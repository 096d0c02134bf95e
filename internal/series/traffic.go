package series

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/ecssim/ecssim/internal/format"
	"github.com/ecssim/ecssim/internal/inputfile"
)

// ReadTraffic reads a file, or every file under a directory, as a request rate.
func ReadTraffic(ctx context.Context, fsys fs.FS, path string, options Options) (Traffic, error) {
	return inputfile.RunCancellable(ctx, func() (Traffic, error) { return readTraffic(inputfile.WithContext(ctx, fsys), path, options) })
}

func readTraffic(fsys fs.FS, path string, options Options) (Traffic, error) {
	options.DateOrder = strings.ToLower(options.DateOrder)
	if err := options.validateKeys(path); err != nil {
		return Traffic{}, err
	}
	sources, fileNotes, err := listSources(fsys, path)
	if err != nil {
		return Traffic{}, err
	}
	for _, s := range sources {
		if s.format != sources[0].format {
			return Traffic{}, newInputError(path, 0, "",
				"the directory mixes formats: %s (%s) and %s (%s); name one file, or a directory of one kind",
				quoteText(sources[0].path), sources[0].format, quoteText(s.path), s.format)
		}
	}
	r := &trafficReader{path: path, options: options, description: string(sources[0].format)}
	if len(sources) > 1 {
		r.description += ", " + format.Plural(len(sources), "file")
	}
	switch sources[0].format {
	case ALBLog:
		err = r.readALBLogs(sources)
	case RailsLog:
		err = r.readRailsLogs(sources)
	default:
		err = r.readMetrics(sources)
	}
	if err != nil {
		return Traffic{}, err
	}
	var b rateBuckets
	if r.series != nil {
		b, err = resampleSeries(r.series, r.options, &r.notes)
	} else {
		b, err = r.requests.toBuckets(path, r.options)
	}
	if err != nil {
		return Traffic{}, err
	}
	r.notes = append(r.notes, fileNotes...)
	return r.buildTraffic(b)
}

func (options Options) validateKeys(path string) error {
	if !slices.Contains([]Unit{"", Count, PerSecond, PerMinute}, options.Unit) {
		return newInputError(path, 0, "unit", "%s is not a unit; set unit = \"count\", \"per_second\" or \"per_minute\"", quoteText(string(options.Unit)))
	}
	if dateLayouts[options.DateOrder] == nil {
		return newInputError(path, 0, "date_order", "%s is not an order; set date_order = \"dmy\", \"mdy\" or \"ymd\"", quoteText(options.DateOrder))
	}
	return nil
}

// trafficReader is the state of one ReadTraffic call. It produces either series or requests.
type trafficReader struct {
	path            string
	options         Options
	description     string // the summary's first clause
	notes           noteList
	series          *rawSeries
	requests        requestCounter
	skippedRowCount int64
}

// readMetrics reads files that are parts of one series, or CSV lists of requests.
func (r *trafficReader) readMetrics(sources []source) (err error) {
	var parts []*rawSeries
	pointCount := 0
	for _, s := range sources {
		var found []*rawSeries
		if s.format == CSV {
			found, err = r.readTable(s)
		} else {
			found, err = readJSON(s, r.options.Location)
		}
		for _, part := range found {
			parts, pointCount = append(parts, part), pointCount+len(part.points)+len(part.blanks)
		}
		if err := cmp.Or(err, CheckTotalPoints(s.path, pointCount)); err != nil {
			return err
		}
	}
	r.notes.addSkipped(r.skippedRowCount, "row", "of totals or notes")
	if sources[0].format != CSV {
		err = r.selectJSONSeries(sources[0].format, parts)
	} else if parts != nil {
		r.series, err = joinParts(parts)
	}
	switch {
	case err != nil:
		return err
	case r.series != nil && r.requests.total > 0:
		return newInputError(r.path, 0, "", "the directory mixes time series with lists of requests; name one file, or a directory of one kind")
	case r.requests.total > 0:
		r.description += ", one row a request"
		return nil
	case r.series == nil || len(r.series.points) == 0:
		return newInputError(r.path, 0, "", "%s", noPointsMessage)
	}
	return r.resolveUnit()
}

// readTable returns the one series of a CSV file that is the traffic, or counts the rows of a list of requests and returns none.
func (r *trafficReader) readTable(s source) ([]*rawSeries, error) {
	t, err := openTable(s, r.options)
	if err != nil {
		return nil, err
	}
	// The date order inferred from one file applies to the others, and to From and To.
	defer func() {
		r.options.DateOrder, r.skippedRowCount = t.options.DateOrder, r.skippedRowCount+t.skippedRowCount
	}()
	candidates := t.listSeries()
	if isList, err := t.isRequestList(candidates); err != nil {
		return nil, err
	} else if isList {
		return nil, r.countRows(t)
	}
	if candidates, err = t.splitLongFormat(candidates); err != nil {
		return nil, err
	}
	parts, err := selectParts(t.path, candidates, r.options.Column)
	if err != nil {
		return nil, err
	}
	if err := t.readValues(parts); err != nil || len(parts) == 1 {
		return parts, err
	}
	total, err := sumSeries(parts[0].header, parts, &r.notes)
	if err != nil {
		return nil, err
	}
	return []*rawSeries{total}, nil
}

// countRows counts each row of a table as one request.
func (r *trafficReader) countRows(t *table) error {
	err := t.forEachRow(func(row row) error {
		at, err := t.parseRowTime(row)
		if err != nil {
			return err
		}
		return r.requests.addRequest(t.path, at)
	})
	r.requests.timeline = t.timeline // inferred while reading the rows
	return err
}

// selectJSONSeries joins the parts of each series from JSON files, and selects the traffic.
func (r *trafficReader) selectJSONSeries(format Format, parts []*rawSeries) (err error) {
	var candidates []*rawSeries
	partsByKey := map[[3]string][]*rawSeries{}
	getKey := func(t *rawSeries) [3]string { return [3]string{t.name, t.id, t.statistic} }
	for _, t := range parts {
		if partsByKey[getKey(t)] == nil {
			candidates = append(candidates, t)
		}
		partsByKey[getKey(t)] = append(partsByKey[getKey(t)], t)
	}
	for i, t := range candidates {
		if candidates[i], err = joinParts(partsByKey[getKey(t)]); err != nil {
			return err
		}
	}
	if format == CloudWatchData || format == CloudWatchStatistics {
		r.series, err = selectTraffic(r.path, candidates, r.options.Column)
		return err
	}
	if r.series, err = sumMetric(r.path, candidates, r.options.Column, &r.notes); err != nil {
		return err
	}
	if format == Prometheus && r.series.name == "" && r.options.Unit == "" {
		if !isRateResult(candidates) {
			return newInputError(r.path, 0, "unit",
				"a Prometheus response omits its query, so the values may be counts or rates; set unit = \"per_second\" for rate(), or \"per_minute\" for increase() over 1m")
		}
		r.series.unit = PerSecond
	}
	return nil
}

// joinParts returns the series of which each file has one part. It joins them in time order, so that each is sorted once.
func joinParts(parts []*rawSeries) (*rawSeries, error) {
	slices.SortStableFunc(parts, func(a, b *rawSeries) int { return cmp.Compare(a.getStart(), b.getStart()) })
	t := parts[0]
	for _, u := range parts[1:] {
		if at, hasConflict := t.findConflict(u); hasConflict {
			return nil, newInputError(u.path, 0, "",
				"the value at %s differs from that in %s; the files of a directory must be parts of one series, so remove one of them",
				t.formatInstant(at), quoteText(t.path))
		}
		if t.unit != u.unit && t.name != u.name || t.isElapsed != u.isElapsed {
			return nil, newInputError(u.path, 0, "",
				"its times or unit differ in kind from those of %s; give the files of a directory the same columns", quoteText(t.path))
		}
		t.mergePoints(u)
	}
	return t, nil
}

func (r *trafficReader) buildTraffic(b rateBuckets) (Traffic, error) {
	var total float64
	for _, rate := range b.rates {
		total += rate * b.period.Seconds()
	}
	span := b.getDuration()
	if total == 0 {
		return Traffic{}, newInputError(r.path, 0, "",
			"the traffic is zero from %s to %s; check the export, and column, from and to",
			b.formatInstant(b.start), b.formatInstant(b.start+span))
	}
	traffic := Traffic{Period: b.period, Rates: b.rates}
	extent := format.ShortDuration(span)
	if !b.isElapsed {
		traffic.Start = b.toTime(b.start)
		extent += " from " + b.formatInstant(b.start) + traffic.Start.Format(" MST")
	}
	peak := b.formatPeak(1)
	if r.series == nil && b.period == time.Second {
		peak = fmt.Sprintf("%s over a minute, %s in one second", b.formatPeak(60), formatNumber(slices.Max(b.rates)))
	}
	notes := noteList{fmt.Sprintf("%s: %s in steps of %s, %s, peak %s", r.description, extent, format.ShortDuration(b.period), format.Plural(int64(math.Round(total)), "request"), peak)}
	if b.assumption != "" {
		notes.addf("%s", b.assumption)
	}
	traffic.Summary = strings.Join(append(notes, r.notes...), "; ")
	return traffic, nil
}

// formatPeak returns the highest mean rate over consecutive groups of n buckets, and its time.
func (b *rateBuckets) formatPeak(n int) string {
	var best float64
	var at instant
	for i := 0; i < len(b.rates); i += n {
		run := b.rates[i:min(i+n, len(b.rates))]
		var total float64
		for _, rate := range run {
			total += rate
		}
		if mean := total / float64(len(run)); mean > best {
			best, at = mean, b.start+time.Duration(i)*b.period
		}
	}
	timestamp := b.formatInstant(at)
	if !b.isElapsed && b.getDuration() <= day {
		_, timestamp, _ = strings.Cut(timestamp, " ")
	}
	return formatNumber(best) + "/s at " + timestamp
}
