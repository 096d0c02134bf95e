package scenarios

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"time"

	"github.com/ecssim/ecssim/internal/format"
	"github.com/ecssim/ecssim/internal/inputfile"
	"github.com/ecssim/ecssim/internal/redact"
	"github.com/ecssim/ecssim/internal/series"
	"github.com/ecssim/ecssim/sim"
)

// recording is a parsed traffic or arrivals file.
type recording struct {
	path     string
	start    time.Time // zero if it has only elapsed times
	length   time.Duration
	rates    *series.Traffic
	arrivals *series.Arrivals
}

// readRecording reads the table's file. It returns nil if there is none, or on an error.
func (r reader) readRecording(service string) *recording {
	name := "file"
	if !r.has(name) {
		name = "arrivals"
	}
	path, ok := r.getGiven[string](name)
	if !ok || !r.isValid() {
		return nil
	}
	src := r.builder.source
	path = redact.UnmaskPath(src.fsys, r.node.getChild(name).file.resolvePath(path))
	type request struct {
		name, path, zone string
		series.Options
	}
	req := request{name, path, r.omitDefaults().getString("timezone"), series.Options{
		Column: r.getString("column"), Unit: series.Unit(r.getString("unit")), DateOrder: r.getString("date_order"),
		From: r.getString("from"), To: r.getString("to"), TargetGroup: r.getString("target_group"), Service: service,
		HealthCheckPath: r.getString("health_check_path"),
	}}
	file, err := src.cache.getOrCompute(r.builder.ctx, req, func() (*recording, error) {
		if name == "arrivals" {
			return readArrivals(r.builder.ctx, src.fsys, path)
		}
		opt := req.Options
		if r.has("timezone") {
			opt.Location, _ = time.LoadLocation(req.zone) // validated by timeZoneKind
		}
		t, err := series.ReadTraffic(r.builder.ctx, src.fsys, path, opt)
		return &recording{path: path, start: t.Start, length: t.GetDuration(), rates: &t}, err
	})
	if err == nil {
		return file
	}
	if parseErr, ok := errors.AsType[*inputfile.Error](err); ok && r.has(parseErr.Key) {
		name = parseErr.Key
	}
	r.reportError(name, "%v", err)
	return nil
}

func readArrivals(ctx context.Context, fsys fs.FS, path string) (*recording, error) {
	a, err := series.ReadArrivals(ctx, fsys, path)
	file := &recording{path: path, start: a.Start, arrivals: &a}
	if len(a.Times) > 0 {
		file.length = a.Times[len(a.Times)-1]
	}
	return file, err
}

// computeFileOffset returns the offset of the file's start from the run's, and adds a note on how the file was read.
// It is negative if the run starts inside the file, and 0 if their dates do not overlap.
func (b *builder) computeFileOffset(r reader, file *recording, all []*recording) time.Duration {
	var summary string
	if file.rates != nil {
		summary = file.rates.Summary
	} else {
		summary = format.Plural(len(file.arrivals.Times), "request") + " over " + format.ShortDuration(file.length.Round(time.Second))
	}
	shift := file.start.Sub(b.Config.Start)
	overlaps := slices.ContainsFunc(all, func(first *recording) bool {
		return first != nil && first.start.Truncate(time.Second).Equal(b.Config.Start) && shift < first.length
	})
	switch {
	case file.start.IsZero() || shift.Abs() < time.Second:
		shift = 0
	case shift < 0 && -shift < file.length:
		summary += "; replayed from start, " + format.ShortDuration(-shift) + " into it"
	case shift > 0 && overlaps && !b.root.has("start"):
		summary += "; it begins " + format.ShortDuration(shift) + " into the run"
	default:
		summary += "; the run starts outside its dates, so it begins at second 0"
		shift = 0
	}
	if scale, ok := r.getGiven[float64]("scale"); ok && scale != 1 {
		summary += "; scaled by " + format.Decimal(scale)
	}
	b.addNote("%s: %s: %s", r.path, file.path, summary)
	return shift
}

// alignRates returns the file's rates from the bucket in which the run starts, and the offset into that bucket. The
// first rate is repeated for the time before the file begins.
func (r reader) alignRates(file *recording, shift time.Duration) ([]float64, time.Duration) {
	rates, period := file.rates.Rates, file.rates.Period
	shift = shift.Truncate(time.Second)
	if shift <= 0 {
		return rates[-shift/period:], -shift % period
	}
	before := (shift + period - 1) / period
	type request struct {
		*recording
		time.Duration
	}
	padded, _ := r.builder.source.cache.getOrCompute(r.builder.ctx, request{file, shift}, func() ([]float64, error) {
		return append(slices.Repeat(rates[:1], int(before)), rates...), nil
	})
	return padded, before*period - shift
}

// alignArrivals returns the file's requests from the start of the run, with endpoint names resolved to indexes.
func (r reader) alignArrivals(file *recording, shift time.Duration) []sim.Arrival {
	names := r.node.getChild("endpoint").listNames()
	indexes := make([]int, len(file.arrivals.Names))
	for i, used := range file.arrivals.Names {
		indexes[i] = slices.Index(names, used.Name)
		if indexes[i] < 0 && len(names) > 0 && used.Name != "" {
			r.builder.recordError(Error{File: file.path, Line: used.Line,
				Message: fmt.Sprintf("%s has no endpoint %s; %s", r.path, quoteString(truncateText(used.Name)), formatSuggestion(used.Name, names))})
		}
	}
	type request struct {
		*recording
		time.Duration
		endpoints string
	}
	list, _ := r.builder.source.cache.getOrCompute(r.builder.ctx, request{file, shift, strings.Join(names, "\n")}, func() ([]sim.Arrival, error) {
		list := make([]sim.Arrival, 0, len(file.arrivals.Times))
		for i, at := range file.arrivals.Times {
			a := sim.Arrival{At: at + shift, Endpoint: -1}
			if file.arrivals.Endpoint != nil {
				a.Endpoint = indexes[file.arrivals.Endpoint[i]]
			}
			if a.At >= 0 {
				list = append(list, a)
			}
		}
		return list, nil
	})
	return list
}
