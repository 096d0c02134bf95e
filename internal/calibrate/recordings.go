// Package calibrate derives from a service's metrics and logs which of them
// is its traffic, the CPU time of a request, and the endpoint mix.
//
// [Open] assigns the files to services. [Recordings.ReadTraffic] and
// [Recordings.FindMetric] return the inputs of [FitCPU].
package calibrate

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"sort"
	"strings"
	"time"

	"github.com/ecssim/ecssim/internal/inputfile"
	"github.com/ecssim/ecssim/internal/series"
)

// Recordings are the metrics and logs among a command's paths.
type Recordings struct {
	Notes []string // why a log gave no traffic

	ctx            context.Context // cancels the reads of every method
	fsys           fs.FS
	files          []series.Recording
	series         map[string][]series.Series // by service
	rolesByPath    map[string][]series.Role   // of the series that have one
	services       []string
	defaultService string // owns the recordings that name no service; may be empty
	usedPaths      map[string]bool
	selections     map[string]trafficSelection // by service
}

// Open reads the metrics among files. A series or log belongs to the one of services whose name is in
// its label or path, and otherwise to defaultService.
func Open(ctx context.Context, fsys fs.FS, files []series.Recording, services []string, defaultService string, options series.Options) (*Recordings, error) {
	r := &Recordings{ctx: ctx, fsys: inputfile.WithContext(ctx, fsys), files: files, services: services, defaultService: defaultService, usedPaths: map[string]bool{}, selections: map[string]trafficSelection{},
		series: map[string][]series.Series{}, rolesByPath: map[string][]series.Role{}}
	pointCount := 0
	for _, f := range files {
		if f.Format.IsLog() {
			continue
		}
		found, err := series.ReadSeries(ctx, fsys, f.Path, options)
		for _, s := range found {
			if s.Role != "" {
				owner := r.findOwner(s.Path, s.Name, s.ID)
				r.series[owner], r.rolesByPath[f.Path] = append(r.series[owner], s), append(r.rolesByPath[f.Path], s.Role)
				pointCount += len(s.Times)
			}
		}
		if err := cmp.Or(err, series.CheckTotalPoints(f.Path, pointCount)); err != nil {
			return nil, err
		}
	}
	return r, nil
}

var nameSeparators = strings.NewReplacer("-", "", "_", "")

// findOwner returns the service with the longest name that occurs in labels, or else in path, or else
// the default service.
func (r *Recordings) findOwner(path string, labels ...string) string {
	normalize := func(name string) string { return nameSeparators.Replace(strings.ToLower(name)) }
	for _, text := range append(labels, filepath.Base(path), filepath.Base(filepath.Dir(path))) {
		text, best := normalize(text), ""
		for _, name := range r.services {
			if len(name) > len(best) && strings.Contains(text, normalize(name)) {
				best = name
			}
		}
		if best != "" {
			return best
		}
	}
	return r.defaultService
}

// groupSeries returns the service's series with role, each as its parts from several files, sorted by
// descending point count.
func (r *Recordings) groupSeries(service string, role series.Role) [][]series.Series {
	var groups [][]series.Series
	indexByKey := map[[3]string]int{}
	for _, s := range r.series[service] {
		if s.Role != role {
			continue
		}
		key := [3]string{s.Name, s.ID, s.Statistic}
		i, exists := indexByKey[key]
		if !exists {
			i, indexByKey[key], groups = len(groups), len(groups), append(groups, nil)
		}
		groups[i] = append(groups[i], s)
	}
	points := func(g []series.Series) (n int) {
		for _, s := range g {
			n += len(s.Times)
		}
		return n
	}
	slices.SortStableFunc(groups, func(a, b []series.Series) int { return points(b) - points(a) })
	return groups
}

// FindMetric returns the service's series with role, or nil if it has none. It returns an error if several
// match.
func (r *Recordings) FindMetric(service string, role series.Role) (*Metric, error) {
	groups := r.groupSeries(service, role)
	if role == series.CPU { // only the average is proportional to the load
		groups = slices.DeleteFunc(groups, func(g []series.Series) bool { return g[0].Statistic != "" && g[0].Statistic != "Average" })
	}
	if len(groups) == 0 {
		return nil, nil
	}
	// Task count metrics are nearly equal, so any one is acceptable.
	if role == series.CPU && len(groups) > 1 {
		return nil, fmt.Errorf("both %q in %s and %q in %s could be the CPU of %s; omit one, or put the service's name in its label",
			groups[0][0].Name, groups[0][0].Path, groups[1][0].Name, groups[1][0].Path, service)
	}
	m := &Metric{Name: groups[0][0].Name, Statistic: groups[0][0].Statistic}
	type sample struct {
		path  string
		value float64
	}
	seen := map[int64]sample{}
	for _, s := range groups[0] {
		m.Period, r.usedPaths[s.Path] = max(m.Period, s.Period), true
		for i, at := range s.Times {
			if first, isDuplicate := seen[at.UnixNano()]; !isDuplicate {
				m.Points = append(m.Points, Point{at, s.Values[i]})
				seen[at.UnixNano()] = sample{s.Path, s.Values[i]}
			} else if first.value != s.Values[i] {
				return nil, fmt.Errorf("%s and %s both have %q for %s, with different values; omit one, or put each service's name in its file's name",
					first.path, s.Path, s.Name, at.Format(time.RFC3339))
			}
		}
	}
	slices.SortStableFunc(m.Points, func(a, b Point) int { return a.At.Compare(b.At) })
	m.Period = cmp.Or(m.Period, time.Minute)
	return m, nil
}

// ListUnusedFiles returns the names of the files that no method has read a result from.
func (r *Recordings) ListUnusedFiles() (names []string) {
	for _, f := range r.files {
		if r.usedPaths[f.Path] {
			continue
		}
		name := filepath.Base(f.Path)
		if slices.Contains(r.rolesByPath[f.Path], series.RequestsPerTarget) {
			name += " (its requests are divided by the task count; export RequestCount)"
		}
		names = append(names, name)
	}
	return names
}

// Metric is a recorded series. Each point covers Period from its time.
type Metric struct {
	Name, Statistic string
	Period          time.Duration
	Points          []Point // in time order
}

// Point is one value of a Metric.
type Point struct {
	At    time.Time
	Value float64
}

// ComputeMean returns the mean of the points that overlap [from, to), and false if none does.
func (m *Metric) ComputeMean(from, to time.Time) (float64, bool) {
	first := sort.Search(len(m.Points), func(i int) bool { return m.Points[i].At.Add(m.Period).After(from) })
	sum, n := 0.0, 0
	for ; first+n < len(m.Points) && m.Points[first+n].At.Before(to); n++ {
		sum += m.Points[first+n].Value
	}
	return sum / float64(max(n, 1)), n > 0
}
