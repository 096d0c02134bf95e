package calibrate

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/ecssim/ecssim/internal/inputfile"
	"github.com/ecssim/ecssim/internal/redact"
	"github.com/ecssim/ecssim/internal/series"
	"github.com/ecssim/ecssim/scenarios"
)

// Traffic is a service's recorded traffic, with the path and options that a scenario needs to read it.
type Traffic struct {
	series.Traffic
	Path      string // a file or a directory
	Options   series.Options
	IsPartial bool // from a Rails log, which may cover only some of the tasks
}

// trafficSelection is what [Recordings.ReadEndpoints] needs to cover the same requests as the traffic.
type trafficSelection struct {
	options series.Options
	traffic *series.Traffic // nil if the service has none
}

// ReadTraffic finds and reads the service's traffic: from metrics, else from an ALB
// log, else from a Rails log. It is nil if none of the files has any. The
// service's target group, if known, selects its requests from an ALB log.
func (r *Recordings) ReadTraffic(service, targetGroup string, options series.Options) (traffic *Traffic, err error) {
	options.Service = service
	defer func() {
		selection := trafficSelection{options: options}
		if traffic != nil {
			selection.traffic = &traffic.Traffic
		}
		r.selections[service] = selection
	}()
	if t, err := r.readMetricsTraffic(options); t != nil || err != nil {
		return t, err
	}
	options.Column, options.Unit = "", ""
	if t, err := r.readALBTraffic(targetGroup, options); t != nil || err != nil {
		return t, err
	}
	return r.readRailsTraffic(options)
}

// readMetricsTraffic reads traffic from metrics. It sets Column only if the files require it, so that
// the scenario has no redundant key.
func (r *Recordings) readMetricsTraffic(options series.Options) (*Traffic, error) {
	files, column := r.findRequestFiles(options.Service, options.Column)
	t, err := r.readFiles(files, options)
	if inputError, ok := errors.AsType[*inputfile.Error](err); ok && inputError.Key == "column" && options.Column == "" && column != "" {
		options.Column = column
		return r.readFiles(files, options)
	}
	return t, err
}

// readALBTraffic reads traffic from ALB logs. options.TargetGroup, if set, applies to the default
// service.
func (r *Recordings) readALBTraffic(targetGroup string, options series.Options) (*Traffic, error) {
	files := r.filterFiles(func(f series.Recording) bool { return f.Format == series.ALBLog })
	if options.TargetGroup == "" && targetGroup != "" {
		serviceOptions := options
		serviceOptions.TargetGroup = targetGroup
		// The target group may have another name in the log.
		t, err := r.readFiles(files, serviceOptions)
		if inputError, ok := errors.AsType[*inputfile.Error](err); !ok || inputError.Key != "target_group" {
			return t, err
		}
	}
	if options.Service != r.defaultService {
		return nil, nil
	}
	return r.readFiles(files, options)
}

func (r *Recordings) readRailsTraffic(options series.Options) (*Traffic, error) {
	t, err := r.readFiles(r.findRailsLogs(options.Service), options)
	if inputError, ok := errors.AsType[*inputfile.Error](err); ok && inputError.Key == "" {
		// A Rails log without valid times still gives the endpoint mix.
		inputError.Path = filepath.Base(inputError.Path)
		r.Notes = append(r.Notes, fmt.Sprintf("Not used as traffic: %v.", inputError))
		return nil, nil
	}
	if t != nil {
		t.IsPartial = true
	}
	return t, err
}

// findRequestFiles returns the metrics files with the service's requests, and the series' name if no
// other in its file is a candidate.
func (r *Recordings) findRequestFiles(service, column string) ([]series.Recording, string) {
	groups := r.groupSeries(service, series.Requests)
	isSelected := func(g []series.Series) bool { return g[0].Name == column || g[0].ID == column }
	if i := slices.IndexFunc(groups, isSelected); i > 0 && column != "" {
		groups = groups[i:]
	}
	if len(groups) > 0 {
		first := groups[0][0]
		name := cmp.Or(first.ID, first.Name)
		if slices.ContainsFunc(groups[1:], func(g []series.Series) bool { return g[0].Path == first.Path }) {
			name = ""
		}
		hasPart := map[string]bool{}
		for _, part := range groups[0] {
			hasPart[part.Path] = true
		}
		return r.filterFiles(func(f series.Recording) bool { return hasPart[f.Path] }), name
	}
	// A file with no recognized series is treated as traffic.
	return r.filterFiles(func(f series.Recording) bool {
		return !f.Format.IsLog() && (r.rolesByPath[f.Path] == nil || column != "") && r.findOwner(f.Path) == service
	}), ""
}

func (r *Recordings) findRailsLogs(service string) []series.Recording {
	return r.filterFiles(func(f series.Recording) bool { return f.Format == series.RailsLog && r.findOwner(f.Path) == service })
}

func (r *Recordings) filterFiles(keep func(series.Recording) bool) (files []series.Recording) {
	for _, f := range r.files {
		if keep(f) {
			files = append(files, f)
		}
	}
	return files
}

// readFiles reads files as one recording. It returns nil if files is empty.
func (r *Recordings) readFiles(files []series.Recording, options series.Options) (*Traffic, error) {
	if files == nil {
		return nil, nil
	}
	t := &Traffic{Path: files[0].Path, Options: options}
	if len(files) > 1 {
		t.Path = findCommonDirectory(files)
		sameFormat := r.filterFiles(func(f series.Recording) bool { return f.Format == files[0].Format })
		if !r.containsOnly(t.Path, sameFormat) {
			return nil, fmt.Errorf("%s and %s are parts of one recording; move its files into a directory of their own, and give that",
				files[0].Path, files[1].Path)
		}
	}
	t.Path = r.trimAccountPath(t.Path, files)
	var err error
	if t.Traffic, err = series.ReadTraffic(r.ctx, r.fsys, t.Path, options); err != nil {
		return nil, err
	}
	for _, f := range files {
		r.usedPaths[f.Path] = true
	}
	return t, nil
}

func findCommonDirectory(files []series.Recording) string {
	dir := filepath.Dir(files[0].Path)
	for _, f := range files {
		for filepath.Dir(dir) != dir && !inputfile.IsWithin(dir, f.Path) {
			dir = filepath.Dir(dir)
		}
	}
	return dir
}

// trimAccountPath returns the ancestor of path that omits the account number, under which S3 stores
// ALB logs. It stays within the path that the user gave, and includes no other recordings.
func (r *Recordings) trimAccountPath(path string, files []series.Recording) string {
	for strings.Contains(filepath.ToSlash(path), "AWSLogs/") || strings.Contains(path, "_elasticloadbalancing_") {
		parent := filepath.Dir(path)
		if !inputfile.IsWithin(files[0].Root, parent) || !r.containsOnly(parent, files) {
			break
		}
		path = parent
	}
	return path
}

// containsOnly reports whether files are the only recordings under dir.
func (r *Recordings) containsOnly(dir string, files []series.Recording) bool {
	isGiven := map[string]bool{}
	for _, f := range files {
		isGiven[filepath.Clean(f.Path)] = true
	}
	paths, _, err := series.ListFiles(r.fsys, dir)
	return err == nil && !slices.ContainsFunc(paths, func(path string) bool {
		if isGiven[filepath.Clean(path)] {
			return false
		}
		format, _ := series.DetectFormat(r.fsys, path)
		return format != series.UnknownFormat
	})
}

// computeMeanRate returns the mean requests per second over [from, to), and false unless the traffic covers that
// interval.
func (t *Traffic) computeMeanRate(from, to time.Time) (float64, bool) {
	a, b := from.Sub(t.GetOrigin()), to.Sub(t.GetOrigin())
	if a < 0 || b > t.GetDuration() {
		return 0, false
	}
	requests := 0.0
	for i := a / t.Period; i*t.Period < b; i++ {
		requests += t.Rates[i] * (min(b, (i+1)*t.Period) - max(a, i*t.Period)).Seconds()
	}
	return requests / (b - a).Seconds(), true
}

// ListScenarioKeys returns the options that are set, as keys of [service.NAME.traffic].
func (t *Traffic) ListScenarioKeys() []scenarios.Field {
	options, zone := t.Options, ""
	if options.Location != nil {
		zone = options.Location.String()
	}
	if !t.IsPartial {
		options.HealthCheckPath = "" // only a Rails log holds health checks
	}
	keys := []scenarios.Field{
		{Key: "column", Value: options.Column},
		{Key: "unit", Value: string(options.Unit)},
		{Key: "timezone", Value: zone},
		{Key: "date_order", Value: options.DateOrder},
		{Key: "from", Value: options.From},
		{Key: "to", Value: options.To},
		{Key: "target_group", Value: redact.MaskAccounts(options.TargetGroup)}, // of an ARN, only the name is read
		{Key: "health_check_path", Value: options.HealthCheckPath},
	}
	return slices.DeleteFunc(keys, func(f scenarios.Field) bool { return f.Value == "" })
}
