package sim

import (
	"slices"
	"time"

	"github.com/ecssim/ecssim/policy"
)

// ScaleTraffic returns a copy of c with factor times the traffic. An assumed starting count follows it.
func (c Config) ScaleTraffic(factor float64) Config {
	c.Services = slices.Clone(c.Services)
	for i := range c.Services {
		c.Services[i].Traffic.Scale *= factor
	}
	for i := range c.Services {
		if c.Services[i].TasksAssumed {
			c.Services[i].Tasks = ComputeStartingTasks(&c, i)
		}
	}
	return c
}

// Slice returns a Config for the interval [from, to) of c, in which from is
// second 0. From must be whole minutes. Each service starts with empty queues and
// the desired count that counts[service] has at from. The requests are those of the
// complete run, but the state of alarms, forecasts and memory leaks is
// not carried over, so the result approximates that interval of a complete run.
func (c Config) Slice(from, to time.Duration, counts [][]TaskCount) Config {
	c.Duration = min(to, c.Duration) - from
	if from == 0 {
		return c
	}
	c.Start = c.Start.Add(from)
	c.Services = slices.Clone(c.Services)
	for i := range c.Services {
		service := &c.Services[i]
		service.Tasks, service.TasksAssumed = GetCountAt(counts[i], from).Desired, false
		service.Traffic = service.Traffic.slice(from, to)
	}
	if c.Cluster != nil {
		c.Cluster = new(*c.Cluster)
		c.Cluster.Instances = 0
	}
	events := c.Events
	c.Events = nil
	for _, event := range events {
		// An event with a factor may still be in effect; the others are instantaneous.
		if event.At -= from; event.At >= 0 || event.ComputeFactor(0) != 1 && event.Factor != 0 {
			c.Events = append(c.Events, event)
		}
	}
	return c
}

// DependsOnHistory reports whether the service has a memory leak or a forecast, whose state
// builds up over hours, and which [Config.Slice] does not carry over.
func (s Service) DependsOnHistory() bool {
	return s.Memory.LeakPerHour > 0 || slices.ContainsFunc(s.Policies, func(p policy.Policy) bool { return p.Predictive != nil })
}

// slice returns the traffic of [from, to), with from as time 0.
func (t Traffic) slice(from, to time.Duration) Traffic {
	t.FirstSecond += roundToSeconds(from)
	switch {
	case len(t.Points) > 0:
		points := []Point{{Rate: (&demand{Traffic: &t}).computeBaseRate(from)}}
		for _, point := range t.Points {
			if point.At > from {
				points = append(points, Point{point.At - from, point.Rate})
			}
		}
		t.Points = points
	case len(t.Rates) > 0:
		t.Rates = t.Rates[min(int((t.Offset+from)/t.Period), len(t.Rates)-1):]
		t.Offset = (t.Offset + from) % t.Period
	default:
		source := demand{Traffic: &t}
		t.Arrivals = slices.Clone(t.Arrivals[source.findArrival(from):source.findArrival(to)])
		for i := range t.Arrivals {
			t.Arrivals[i].At -= from
		}
	}
	return t
}
