package series

import (
	"errors"
	"maps"
	"math"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/ecssim/ecssim/internal/inputfile"
)

// fuzzReaders checks that every reader returns a valid result or an *inputfile.Error.
func fuzzReaders(f *testing.F, seeds ...string) {
	for _, seed := range seeds {
		f.Add(seed, "", "")
		f.Add(seed, "1m", "12:02")
	}
	const path = "input"
	f.Fuzz(func(t *testing.T, content, from, to string) {
		fsys := fstest.MapFS{path: {Data: []byte(content)}}
		succeeded := func(err error) bool {
			if e := new(*inputfile.Error); err != nil && !errors.As(err, e) {
				t.Fatalf("%T: %v", err, err)
			}
			return err == nil
		}
		for _, unit := range []Unit{"", Count} {
			actual, err := ReadTraffic(t.Context(), fsys, path, Options{Unit: unit, From: from, To: to})
			if succeeded(err) && (actual.Period < time.Second || actual.Period%time.Second != 0 || !(countRequests(actual) > 0) ||
				math.IsInf(countRequests(actual), 0) || slices.Min(actual.Rates) < 0 || strings.Contains(actual.Summary, "\n")) {
				t.Fatal(actual)
			}
		}
		if actual, err := ReadArrivals(t.Context(), fsys, path); succeeded(err) && (!slices.IsSorted(actual.Times) || actual.Times[0] < 0) {
			t.Fatal(actual)
		}
		if all, err := ReadSeries(t.Context(), fsys, path, Options{}); succeeded(err) {
			for _, s := range all {
				if !slices.IsSortedFunc(s.Times, time.Time.Compare) || math.IsNaN(slices.Max(s.Values)) || math.IsInf(slices.Max(s.Values), 0) {
					t.Fatal(s)
				}
			}
		}
		if actual, err := ReadEndpoints(t.Context(), fsys, []string{path}, Options{}, nil); succeeded(err) {
			for _, e := range actual.Endpoints {
				if e.Count < 1 || min(e.DB.Mean, e.DB.StdDev, e.NonDB.Mean, e.NonDB.StdDev) < 0 {
					t.Fatal(e)
				}
			}
		}
	})
}

func FuzzCSV(f *testing.F) {
	fuzzReaders(f, cleanCSV, longFormatCSV, "t,web\n0,1.2K req/s\n60,9 req/s\n", formatCSVWithLayout("1/2/2006 3:04 PM -0700"), "t;rps\n0;1.200,5\n5m;2\n", "time,endpoint\n0.5,a\n1,b\n",
		"Id,m1\nLabel,x_total\n23:59,1\n0:00,2\n0:01,5\n", "date,time,count\n2026-03-20,12:00,1\n2026-03-20,12:01,1\n", "1774008000,1\n1774008060,2\n")
}

func FuzzJSON(f *testing.F) {
	fuzzReaders(f, formatMetricData("a", "RequestCount", "Complete", 0, 5, 6, 7), formatDatapoints("RequestCount", "Sum", 60, 5, 6, 7),
		formatMatrix(`"__name__":"a_total"`, "1", "2", "4"), formatMatrix("", "1.5", "NaN", "2"))
}

func FuzzMonitoringJSON(f *testing.F) {
	var seeds []string
	for _, export := range monitoringExports {
		seeds = append(seeds, export.content)
	}
	fuzzReaders(f, seeds...)
}

func FuzzLogs(f *testing.F) {
	seeds := []string{strings.Join(strings.SplitAfter(readSample(f, "alb.log.gz"), "\n")[:2], "")}
	seeds = slices.AppendSeq(slices.AppendSeq(seeds, maps.Values(railsStyles)), maps.Values(logExports))
	slices.Sort(seeds)
	fuzzReaders(f, seeds...)
}
