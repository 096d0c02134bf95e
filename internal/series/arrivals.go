package series

import (
	"context"
	"io/fs"
	"math"
	"slices"
	"sort"
	"strings"
	"time"

	"github.com/ecssim/ecssim/internal/format"
	"github.com/ecssim/ecssim/internal/inputfile"
)

// ReadArrivals reads a CSV file of one row a request, with the columns time
// (seconds or a timestamp) and, optionally, endpoint. Elapsed times are kept as
// they are; timestamps count from the second of the first one, and are in UTC
// if they state no zone.
func ReadArrivals(ctx context.Context, fsys fs.FS, path string) (Arrivals, error) {
	return inputfile.RunCancellable(ctx, func() (Arrivals, error) { return readArrivals(inputfile.WithContext(ctx, fsys), path) })
}

func readArrivals(fsys fs.FS, path string) (Arrivals, error) {
	s, err := inspectFile(fsys, path)
	if err != nil {
		return Arrivals{}, err
	}
	if s.format == UnknownFormat {
		return Arrivals{}, newInputError(path, 0, "", "%s", s.unsupportedReason)
	}
	if s.format != CSV {
		return Arrivals{}, newInputError(path, 0, "file", "this is %s, not a CSV list of arrivals; give it as file in place of arrivals", s.format)
	}
	column := s.findEndpointColumn()
	if column >= 0 {
		s.kinds[column] = kindText // even if the endpoints are called 1 and 2
	}
	t, err := openTable(s, Options{})
	if err != nil {
		return Arrivals{}, err
	}
	if counts := filterSeries(t.listSeries(), func(u *rawSeries) bool { return u.role == Requests }); len(counts) > 0 {
		return Arrivals{}, newInputError(path, 0, "file",
			"the column %s makes this a time series, not one row for each request; give it as file in place of arrivals",
			quoteText(counts[0].name))
	}
	rowCount := int(t.lineCount) + 1 - t.firstLine
	if rowCount > maxArrivals {
		return Arrivals{}, newInputError(path, 0, "file", "the file has more than the limit of %s rows of arrivals; give it as file in place of arrivals", formatNumber(maxArrivals))
	}
	a := Arrivals{Times: make([]time.Duration, 0, max(rowCount, 0)+1)}
	index := map[string]uint16{}
	err = t.forEachRow(func(r row) error {
		at, err := t.parseRowTime(r)
		if err != nil {
			return err
		}
		a.Times = append(a.Times, at)
		if column < 0 {
			return nil
		}
		name := r.getCell(column)
		i, seen := index[name]
		switch {
		case name == "":
			return newInputError(path, r.line, "", "the row names no endpoint; name one in every row, or remove the column")
		case !seen && len(a.Names) == math.MaxUint16:
			return newInputError(path, r.line, "",
				"the file names more than the limit of %s endpoints; use the names of the scenario's endpoints",
				formatNumber(math.MaxUint16))
		case !seen:
			i, name = uint16(len(a.Names)), strings.Clone(name)
			index[name] = i
			a.Names = append(a.Names, EndpointName{name, r.line})
		}
		a.Endpoint = append(a.Endpoint, i)
		return nil
	})
	if err != nil {
		return Arrivals{}, err
	}
	if len(a.Times) == 0 {
		return Arrivals{}, newInputError(path, 0, "", "the file holds no arrivals; add rows such as `0.25,list`")
	}
	a.sortByTime()
	if !t.isElapsed {
		start := a.Times[0].Truncate(time.Second)
		a.Start = t.toTime(start)
		for i := range a.Times {
			a.Times[i] -= start
		}
	}
	if last := a.Times[len(a.Times)-1]; last > maxSpanDays*day {
		return Arrivals{}, newInputError(path, 0, "",
			"the last arrival comes after %s, more than the limit of %d days; correct any outlying time",
			format.ShortDuration(last), maxSpanDays)
	}
	return a, nil
}

// findEndpointColumn returns the index of the column named endpoint, or else of the only text column,
// or -1.
func (l *layout) findEndpointColumn() int {
	named := slices.IndexFunc(l.header, func(name string) bool { return strings.Contains(normalizeName(name), "endpoint") })
	if named >= 0 && named < len(l.kinds) && named != l.timeColumn {
		return named
	}
	var remaining []int
	for i, kind := range l.kinds {
		if i != l.timeColumn && i != l.clockColumn && (kind == kindText || kind != kindBlank && l.header == nil) {
			remaining = append(remaining, i)
		}
	}
	if len(remaining) == 1 || len(remaining) > 1 && l.header == nil {
		return remaining[0]
	}
	return -1
}

// sortByTime sorts by time. Arrivals with equal times keep the file's order.
func (a *Arrivals) sortByTime() {
	switch {
	case slices.IsSorted(a.Times):
	case a.Endpoint == nil:
		slices.Sort(a.Times)
	default:
		rows := make([]int32, len(a.Times))
		for i := range rows {
			rows[i] = int32(i)
		}
		sort.Sort(arrivalSorter{a, rows})
	}
}

// arrivalSorter sorts the parallel slices of Arrivals in place.
type arrivalSorter struct {
	*Arrivals
	rows []int32
}

func (b arrivalSorter) Len() int { return len(b.rows) }

func (b arrivalSorter) Less(i, j int) bool {
	return b.Times[i] < b.Times[j] || b.Times[i] == b.Times[j] && b.rows[i] < b.rows[j]
}

func (b arrivalSorter) Swap(i, j int) {
	b.Times[i], b.Times[j] = b.Times[j], b.Times[i]
	b.Endpoint[i], b.Endpoint[j] = b.Endpoint[j], b.Endpoint[i]
	b.rows[i], b.rows[j] = b.rows[j], b.rows[i]
}
