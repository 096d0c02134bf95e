package scenarios

import (
	"slices"
	"time"

	"github.com/ecssim/ecssim/sim"
)

var defaultStart = time.Date(2027, 1, 4, 0, 0, 0, 0, time.UTC)

// readTraffic sets the start of the run, and returns each service's traffic and the length of the longest.
func (b *builder) readTraffic(services []reader) (list []sim.Traffic, longest time.Duration) {
	files := make([]*recording, len(services))
	for i, s := range services {
		files[i] = s.getChild("traffic").readRecording(s.node.name)
	}
	b.setStart(files)
	for i, s := range services {
		t := b.readServiceTraffic(s, files[i], files)
		list = append(list, t)
		longest = max(longest, t.GetDuration())
	}
	return list, longest
}

// readServiceTraffic reads one service's traffic. file is its recording or nil; all holds those of every service.
func (b *builder) readServiceTraffic(s reader, file *recording, all []*recording) sim.Traffic {
	r := s.getChild("traffic")
	t := sim.Traffic{Scale: r.omitDefaults().getFloat("scale")}
	observed, hasRate := s.getChild("observed").getGiven[float64]("rate")
	switch {
	case file != nil && file.rates != nil:
		t.Period = file.rates.Period
		t.Rates, t.Offset = r.alignRates(file, b.computeFileOffset(r, file, all))
	case file != nil:
		t.Arrivals = s.alignArrivals(file, b.computeFileOffset(r, file, all))
	case r.has("points"):
		t.Points = r.readPoints()
	case r.has("file", "arrivals"): // readRecording reported the error
	case !r.has("rate") && len(r.node.getChild("enqueued_by").getChildren()) > 0: // an observed rate includes the enqueued jobs
	case r.has("rate") || hasRate:
		t.Points = []sim.Point{{Rate: r.getOrDefault("rate", observed)}}
	case r.isValid() && !s.has("observed") && s.mustBeComplete():
		s.reportMissing("traffic; add [%s] with one of rate, points, file and arrivals, such as rate = 100", r.path)
	}
	return t
}

// setStart sets Config.Start to the given start, else to that of the earliest file with dates.
func (b *builder) setStart(files []*recording) {
	start, ok := b.root.getGiven[time.Time]("start")
	start = applyDefaultZone(start, time.UTC)
	for _, f := range files {
		if !ok && f != nil && !f.start.IsZero() && (start.IsZero() || f.start.Before(start)) {
			start = f.start
		}
	}
	b.HasStart = !start.IsZero()
	if !b.HasStart {
		start = defaultStart
	}
	b.Config.Start = start.Truncate(time.Second)
	hasSchedule := slices.ContainsFunc(b.root.listItems("policy"), func(p reader) bool { return p.has("schedule", "forecast") })
	b.root.listDefaultsIf(b.HasStart || hasSchedule).recordDefault("start", b.Config.Start)
}

func (r reader) readPoints() (points []sim.Point) {
	items := r.listItems("points")
	var last time.Duration
	for _, item := range items {
		p := item.node.value.(trafficPoint)
		last = item.resolveTime("", p.at, last)
		points = append(points, sim.Point{At: last, Rate: p.rate})
	}
	if len(items) == 0 && r.isValid() {
		r.reportError("points", `is empty; give times and rates, such as [["0m", 40], ["30m", 400]]`)
	}
	return points
}
