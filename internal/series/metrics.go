package series

import (
	"context"
	"io/fs"
	"slices"
	"strings"

	"github.com/ecssim/ecssim/internal/inputfile"
)

// ReadSeries reads the series of a JSON metrics file, or the columns of a CSV file that have a role. A
// Prometheus counter becomes a rate, and a request list has no series. It uses only options.Location
// and options.DateOrder.
func ReadSeries(ctx context.Context, fsys fs.FS, path string, options Options) ([]Series, error) {
	s, err := inspectFile(inputfile.WithContext(ctx, fsys), path)
	if err != nil {
		return nil, err
	}
	candidates, err := readRawSeries(s, Options{Location: options.Location, DateOrder: strings.ToLower(options.DateOrder)})
	if err != nil {
		return nil, err
	}
	var all []Series
	for _, t := range candidates {
		if t.errorMessage != "" {
			return nil, newInputError(path, 0, "", "%s", t.errorMessage)
		} else if len(t.points) > 0 {
			all = append(all, t.toSeries())
		}
	}
	if all == nil && s.format != CSV {
		return nil, newInputError(path, 0, "", "%s", noPointsMessage)
	}
	return all, nil
}

const noPointsMessage = "the file holds no data points; check the time range, period and dimensions of the export"

func readRawSeries(s source, options Options) ([]*rawSeries, error) {
	switch {
	case s.format == UnknownFormat:
		return nil, newInputError(s.path, 0, "", "%s", s.unsupportedReason)
	case s.format.IsLog():
		return nil, newInputError(s.path, 0, "", "this is a log, and a metrics file is needed: CSV or JSON")
	case s.format != CSV:
		return readJSON(s, options.Location)
	}
	if err := options.validateKeys(s.path); err != nil {
		return nil, err
	}
	t, err := openTable(s, options)
	if err != nil {
		return nil, err
	}
	candidates := t.listSeries()
	hasServiceMetric := slices.ContainsFunc(candidates, func(u *rawSeries) bool { return u.role == CPU || u.role == Tasks || u.role == DesiredTasks })
	isList, _ := t.isRequestList(candidates) // errors that affect only traffic are irrelevant here
	if isList && !hasServiceMetric {
		return nil, nil
	}
	if split, err := t.splitLongFormat(candidates); err == nil { // readValues reports an invalid row
		candidates = split
	} else if split == nil {
		return nil, err
	}
	candidates = filterSeries(candidates, func(u *rawSeries) bool { return u.role != "" && u.role != otherRole })
	if len(candidates) == 0 {
		return nil, nil
	}
	return candidates, t.readValues(candidates)
}

func (t *rawSeries) toSeries() Series {
	s := Series{Path: t.path, Name: t.getTitle(), ID: t.id, Statistic: t.statistic, Role: t.role}
	s.Period, _ = computeModalSpacing(t.points)
	scale := 1.0
	switch {
	case t.role == otherRole:
		s.Role = ""
	case t.statistic == "SampleCount" && (t.role == CPU || t.role == Memory):
		// Each task reports its utilization once a minute.
		s.Role, scale = Tasks, 1/max(s.Period.Minutes(), 1)
	case t.role == Tasks && (t.statistic == "SampleCount" || t.statistic == "Sum") && t.hasStatedStatistic():
		s.Role = otherRole // CloudWatch adds up a count's samples over the period and the load balancer's nodes
	}
	for _, p := range t.points {
		s.Times = append(s.Times, t.toTime(p.at))
		s.Values = append(s.Values, p.value*scale)
	}
	return s
}
