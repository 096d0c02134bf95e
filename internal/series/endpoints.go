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

const (
	maxActions = 5000 // bounds memory; further actions are merged into otherActions
	// A request is slow if it takes slowFactor times its action's median, and
	// minSlowMilliseconds. An exponential distribution exceeds 10 medians with probability 2^-10.
	slowFactor          = 10
	minSlowMilliseconds = 500
)

// moments are the sums for a mean and a standard deviation, in milliseconds.
type moments struct{ count, db, dbSquares, rest, restSquares, cpu float64 }

func (m *moments) addMoments(o moments) {
	*m = moments{m.count + o.count, m.db + o.db, m.dbSquares + o.dbSquares, m.rest + o.rest, m.restSquares + o.restSquares, m.cpu + o.cpu}
}

func (m moments) toEndpoint(name string, slow bool) Endpoint {
	spread := func(sum, squares float64) DurationStats {
		mean := sum / m.count
		deviation := math.Sqrt(max(squares/m.count-mean*mean, 0))
		return DurationStats{time.Duration(math.Round(mean * 1e6)), time.Duration(math.Round(deviation * 1e6))}
	}
	return Endpoint{name, slow, int64(m.count), spread(m.db, m.dbSquares), spread(m.rest, m.restSquares), spread(m.cpu, 0).Mean}
}

// costHistogram groups an action's requests by duration, with two bins for each doubling, so that slow
// requests can be separated afterwards. 48 bins reach 2^24 ms, or 4.7 hours.
type costHistogram [48]moments

func computeCostBin(ms float64) int { return min(int(2*math.Log2(1+ms)), len(costHistogram{})-1) }

func (c *costHistogram) splitEndpoints(name string) []Endpoint {
	var all, typical, slow moments
	for _, m := range c {
		all.addMoments(m)
	}
	firstSlow := len(c)
	for i, m := range c {
		if i >= firstSlow {
			slow.addMoments(m)
			continue
		}
		typical.addMoments(m)
		if firstSlow == len(c) && typical.count*2 >= all.count {
			median := (m.db + m.rest) / m.count
			firstSlow = computeCostBin(max(slowFactor*median, minSlowMilliseconds)) + 1
		}
	}
	if slow.count == 0 {
		return []Endpoint{typical.toEndpoint(name, false)}
	}
	return []Endpoint{typical.toEndpoint(name, false), slow.toEndpoint(name, true)}
}

// profiler accumulates the cost of requests by action.
type profiler struct {
	actions                        map[string]*costHistogram
	requestCount, healthCheckCount int64
	hasCPUTime                     bool
}

// ReadEndpoints reads the cost of each controller action from Rails logs, given
// as files or directories. If options has From or To, it reads only the requests
// within traffic, which is the result of [ReadTraffic] with those options and may be nil.
func ReadEndpoints(ctx context.Context, fsys fs.FS, paths []string, options Options, traffic *Traffic) (EndpointProfile, error) {
	sources, fileNotes, err := listSources(inputfile.WithContext(ctx, fsys), paths...)
	if err != nil {
		return EndpointProfile{}, err
	}
	hasWindow := options.From != "" || options.To != ""
	var selected window
	if hasWindow && traffic != nil && !traffic.Start.IsZero() {
		selected.start, _ = toInstant(traffic.Start)
		selected.end = selected.start + traffic.GetDuration()
	}
	all, inWindow := profiler{actions: map[string]*costHistogram{}}, profiler{actions: map[string]*costHistogram{}}
	scanner := railsScanner{options: options, ignoresTimes: !hasWindow, onCompletion: func(request loggedRequest) {
		all.addRequest(request)
		if request.hasTime && request.at >= selected.start && request.at < selected.end {
			inWindow.addRequest(request)
		}
	}}
	for _, file := range sources {
		if file.format != RailsLog {
			return EndpointProfile{}, newInputError(file.path, 0, "", "the format is %s, and a Rails log is required", file.format)
		}
		if err := scanner.scanFile(file); err != nil {
			return EndpointProfile{}, err
		}
	}
	if all.requestCount == 0 {
		return EndpointProfile{}, newInputError(strings.Join(paths, ", "), 0, "", "%s", noRequestsMessage)
	}
	var notes noteList
	p := all
	if inWindow.requestCount > 0 {
		p = inWindow
		notes.addSkipped(all.requestCount-p.requestCount, "request", "outside from and to")
	} else if hasWindow {
		notes.addf("no request has a time within from and to, so the whole log was used")
	}
	if p.actions[interleavedActions] != nil {
		notes.addf("requests whose lines overlap are under %s; config.log_tags = [:request_id] separates them", interleavedActions)
	}
	if p.actions[routingErrors] != nil {
		notes.addf("routing errors assumed to take %g ms", routingErrorCost.duration)
	}
	notes.addSkipped(p.healthCheckCount, "health check", "")
	notes.addSkipped(scanner.otherLineCount, "other line", "")
	headline := fmt.Sprintf("%s: %s to %s", RailsLog, format.Plural(p.requestCount, "request"), format.Plural(len(p.actions), "action"))
	profile := EndpointProfile{HasCPUTime: p.hasCPUTime, Summary: strings.Join(slices.Concat(noteList{headline}, notes, fileNotes), "; ")}
	for name, c := range p.actions {
		profile.Endpoints = append(profile.Endpoints, c.splitEndpoints(name)...)
	}
	slices.SortStableFunc(profile.Endpoints, func(a, b Endpoint) int {
		return cmp.Or(cmp.Compare(b.Count, a.Count), cmp.Compare(a.Name, b.Name))
	})
	return profile, nil
}

func (p *profiler) addRequest(request loggedRequest) {
	if request.isHealthCheck {
		p.healthCheckCount++
		return
	}
	name := request.action
	if p.actions[name] == nil && len(p.actions) >= maxActions {
		name = otherActions
	}
	if p.actions[name] == nil {
		p.actions[name] = &costHistogram{}
	}
	// The logged parts can exceed the duration: queries run in parallel, and db includes ActiveRecord's CPU time.
	cpu := min(request.cpu, request.duration)
	db := min(request.db, request.duration-cpu)
	rest := request.duration - db
	if !request.hasCPU {
		cpu = rest
	}
	p.actions[name][computeCostBin(request.duration)].addMoments(moments{1, db, db * db, rest, rest * rest, cpu})
	p.requestCount++
	p.hasCPUTime = p.hasCPUTime || request.hasCPU
}
