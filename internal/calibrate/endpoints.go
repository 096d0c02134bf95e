package calibrate

import (
	"cmp"
	"math"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/ecssim/ecssim/internal/series"
)

// maxEndpoints keeps a scenario readable. Further actions are merged into "other" and "other_slow".
const maxEndpoints = 20

// Endpoint is one kind of request, with the keys of a scenario's short form.
type Endpoint struct {
	Name        string
	Count       int64
	CPU, DB, IO time.Duration
	CV          float64 // of each step
	IsCPULogged bool    // the log states CPU time, so CPU is not an upper bound
}

// ReadEndpoints derives the service's endpoints from its Rails logs, with a summary of
// how they were read; none if it has no log. Call [Recordings.ReadTraffic] first: its
// window and health check path apply here too. CPU time is the log's, or else all
// the time outside the database. A meanCPU above 0 scales it to that mean.
func (r *Recordings) ReadEndpoints(service string, meanCPU time.Duration) ([]Endpoint, string, error) {
	var paths []string
	for _, f := range r.findRailsLogs(service) {
		paths = append(paths, f.Path)
		r.usedPaths[f.Path] = true
	}
	if paths == nil {
		return nil, "", nil
	}
	profile, err := series.ReadEndpoints(r.ctx, r.fsys, paths, r.selections[service].options, r.selections[service].traffic)
	if err != nil || len(profile.Endpoints) == 0 {
		return nil, "", err
	}
	endpoints := buildEndpoints(profile.Endpoints, meanCPU)
	for i := range endpoints {
		endpoints[i].IsCPULogged = profile.HasCPUTime
	}
	return endpoints, profile.Summary, nil
}

func buildEndpoints(actions []series.Endpoint, meanCPU time.Duration) (endpoints []Endpoint) {
	share := 1.0
	if loggedCPU := mergeActions(actions).CPU; meanCPU > 0 && loggedCPU > 0 {
		share = float64(meanCPU) / float64(loggedCPU) // above 1 where middleware and sidecars use CPU that Rails does not log
	}
	usedNames := map[string]bool{}
	for _, a := range keepLargestActions(actions) {
		e := Endpoint{Name: formatEndpointName(a), Count: a.Count, DB: a.DB.Mean, CPU: time.Duration(share * float64(a.CPU))}
		for usedNames[e.Name] {
			e.Name += "_"
		}
		usedNames[e.Name], e.IO = true, max(0, a.NonDB.Mean-e.CPU)
		// The steps are half the CPU, db, io and the other half, each with the same cv.
		if squares := squareDuration(a.NonDB.Mean-e.IO)/2 + squareDuration(e.DB) + squareDuration(e.IO); squares > 0 {
			e.CV = min(10, math.Sqrt((squareDuration(a.NonDB.StdDev)+squareDuration(a.DB.StdDev))/squares))
		}
		endpoints = append(endpoints, e)
	}
	return endpoints
}

func squareDuration(d time.Duration) float64 { return float64(d) * float64(d) }

// keepLargestActions keeps the actions with the most total time, which a rare slow one can have, and
// merges the others.
func keepLargestActions(actions []series.Endpoint) []series.Endpoint {
	if len(actions) <= maxEndpoints {
		return actions
	}
	total := func(a series.Endpoint) float64 { return float64(a.Count) * float64(a.DB.Mean+a.NonDB.Mean) }
	actions = slices.SortedStableFunc(slices.Values(actions), func(a, b series.Endpoint) int { return cmp.Compare(total(b), total(a)) })
	all, rest := mergeActions(actions), map[bool][]series.Endpoint{}
	kept := slices.Clone(actions[:maxEndpoints-2])
	for _, a := range actions[len(kept):] {
		// An action over 10 times the mean duration would dominate the variance of "other".
		slow := a.IsSlow || a.DB.Mean+a.NonDB.Mean > 10*(all.DB.Mean+all.NonDB.Mean)
		rest[slow] = append(rest[slow], a)
	}
	for _, slow := range []bool{false, true} {
		if other := mergeActions(rest[slow]); other.Count > 0 {
			other.Name, other.IsSlow = "other", slow
			kept = append(kept, other)
		}
	}
	return kept
}

// mergeActions returns the count, means and deviations of all the requests of actions.
func mergeActions(actions []series.Endpoint) (all series.Endpoint) {
	for _, a := range actions {
		all.Count += a.Count
	}
	spread := func(getSpread func(series.Endpoint) series.DurationStats) series.DurationStats {
		var mean, meanSquare float64
		for _, a := range actions {
			weight, s := float64(a.Count)/float64(all.Count), getSpread(a)
			mean += weight * float64(s.Mean)
			meanSquare += weight * (squareDuration(s.Mean) + squareDuration(s.StdDev))
		}
		return series.DurationStats{Mean: time.Duration(mean), StdDev: time.Duration(math.Sqrt(max(0, meanSquare-mean*mean)))}
	}
	all.DB = spread(func(a series.Endpoint) series.DurationStats { return a.DB })
	all.NonDB = spread(func(a series.Endpoint) series.DurationStats { return a.NonDB })
	all.CPU = spread(func(a series.Endpoint) series.DurationStats { return series.DurationStats{Mean: a.CPU} }).Mean
	return all
}

var (
	camelCaseBoundary = regexp.MustCompile(`([a-z0-9])([A-Z])`)
	nonWord           = regexp.MustCompile(`[^\pL\pN]+`)
)

// formatEndpointName converts Admin::ProductsController#show to admin_products_show.
func formatEndpointName(a series.Endpoint) string {
	name := camelCaseBoundary.ReplaceAllString(strings.Replace(a.Name, "Controller#", "#", 1), "${1}_$2")
	name = strings.Trim(nonWord.ReplaceAllString(strings.ToLower(name), "_"), "_")
	name = cmp.Or(strings.ToValidUTF8(name[:min(len(name), 100)], ""), "request")
	if a.IsSlow {
		name += "_slow"
	}
	return name
}
