package sim

import (
	"sort"
	"time"
)

// ComputeRate returns the expected requests per second of a service at a time of the run,
// including its scale, its spikes, and the jobs that its sources enqueue if all their requests
// succeed. For replayed arrivals it is the mean of the next minute.
func (c *Config) ComputeRate(service int, at time.Duration) float64 {
	getOwnRate := func(service, endpoint int) float64 { return c.computeOwnRate(service, endpoint, at) }
	return getOwnRate(service, -1) + c.sumEnqueuedJobs(service, map[int]float64{}, getOwnRate)
}

// GetDuration returns the duration of the traffic, or 0 for a constant rate.
func (t *Traffic) GetDuration() time.Duration {
	switch {
	case len(t.Arrivals) > 0:
		return t.Arrivals[len(t.Arrivals)-1].At.Truncate(time.Second) + time.Second
	case len(t.Points) > 0:
		return t.Points[len(t.Points)-1].At
	}
	return time.Duration(len(t.Rates))*t.Period - t.Offset
}

// demand is a service's traffic with the spikes that multiply it.
type demand struct {
	*Traffic
	spikes []Event
}

func (c *Config) getDemand(service int) demand {
	s := &c.Services[service]
	d := demand{Traffic: &s.Traffic}
	for _, e := range c.Events {
		if e.Type == TrafficSpike && e.IsTargeting(s.Name) {
			d.spikes = append(d.spikes, e)
		}
	}
	return d
}

// computeMeanCount returns the expected number of arrivals in one second.
func (d *demand) computeMeanCount(second int) float64 {
	middle := secondsToDuration(second) + time.Second/2
	return d.computeBaseRate(middle) * d.computeFactor(middle)
}

func (d *demand) computeFactor(at time.Duration) float64 {
	f := d.Scale
	for i := range d.spikes {
		f *= d.spikes[i].ComputeFactor(at)
	}
	return f
}

func (d *demand) computeBaseRate(at time.Duration) float64 {
	switch {
	case len(d.Points) > 0:
		next := sort.Search(len(d.Points), func(i int) bool { return d.Points[i].At > at })
		if next == 0 || next == len(d.Points) {
			return d.Points[max(next-1, 0)].Rate
		}
		a, b := d.Points[next-1], d.Points[next]
		return a.Rate + (b.Rate-a.Rate)*float64(at-a.At)/float64(b.At-a.At)
	case len(d.Rates) > 0:
		return d.Rates[min(int((at+d.Offset)/d.Period), len(d.Rates)-1)]
	}
	return float64(d.findArrival(at+time.Minute)-d.findArrival(at)) / 60
}

// findArrival returns the index of the first replayed arrival at or after a time.
func (d *demand) findArrival(at time.Duration) int {
	return sort.Search(len(d.Arrivals), func(i int) bool { return d.Arrivals[i].At >= at })
}
