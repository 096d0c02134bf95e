package sim_test

import (
	"math"
	"testing"
	"time"

	"gonum.org/v1/gonum/stat"

	"github.com/ecssim/ecssim/sim"
)

func TestArrivalsFollowTheIntegralOfTheRate(t *testing.T) {
	spike := sim.Event{Type: sim.TrafficSpike, At: 2 * time.Minute, Factor: 3, Ramp: time.Minute, Duration: time.Minute, Decay: 2 * time.Minute}
	even := make([]sim.Arrival, 600*100)
	for i := range even {
		even[i].At = time.Duration(i) * 10 * ms
	}
	// At 100 a second, the spike adds 200 x (30 + 60 + 60) requests.
	for name, c := range map[string]struct {
		traffic  sim.Traffic
		events   []sim.Event
		expected float64
	}{
		"ramp": {traffic: sim.Traffic{Points: []sim.Point{{At: time.Minute, Rate: 10}, {At: 3 * time.Minute, Rate: 110}}, Scale: 2},
			expected: 2 * (600 + 7200 + 46200)},
		"spike on a rate":   {sim.Traffic{Points: []sim.Point{{Rate: 100}}, Scale: 1}, []sim.Event{spike}, 90000},
		"spike on a series": {sim.Traffic{Rates: []float64{100}, Period: 5 * time.Minute, Scale: 1}, []sim.Event{spike}, 90000},
		"spike on a replay": {sim.Traffic{Arrivals: even, Scale: 1}, []sim.Event{spike}, 90000},
		"thinned replay":    {traffic: sim.Traffic{Arrivals: even, Scale: 0.25}, expected: 15000},
	} {
		cfg := newConfig(10*time.Minute, 0)
		cfg.Services[0].Traffic, cfg.Events = c.traffic, c.events
		assertNear(t, name, float64(mustRun(t, cfg).Services[0].Requests), c.expected, 4*math.Sqrt(c.expected))
	}
}

func TestMeasuredCountsAreKeptExactly(t *testing.T) {
	counts := []float64{7, 0, 12345, 1, 61}
	cfg := newConfig(5*time.Minute, 0)
	cfg.Services[0].Traffic = sim.Traffic{Period: time.Minute, Scale: 1}
	for _, n := range counts {
		cfg.Services[0].Traffic.Rates = append(cfg.Services[0].Traffic.Rates, n/60)
	}
	for i, m := range mustRun(t, cfg).Services[0].Minutes {
		assertNear(t, "requests", float64(m.Requests), counts[i], 0)
	}
}

// A Poisson count's variance equals its mean.
func TestCountsVaryAsPoisson(t *testing.T) {
	for _, rate := range []float64{0.5, 15} {
		var counts []float64
		for _, m := range mustRun(t, newConfig(1000*time.Minute, rate)).Services[0].Minutes {
			counts = append(counts, float64(m.Requests))
		}
		assertNear(t, "variance over mean", stat.Variance(counts, nil)/(60*rate), 1, 4*math.Sqrt(2.0/1000))
	}
}

func TestEndpointsGetTheirShares(t *testing.T) {
	cfg := newConfig(10*time.Minute, 300)
	shares := []float64{0, 600, 0.5, 0, 399.5, 0}
	cfg.Services[0].Endpoints = nil
	for _, share := range shares {
		cfg.Services[0].Endpoints = append(cfg.Services[0].Endpoints, sim.Endpoint{Share: share})
	}
	s := mustRun(t, cfg).Services[0]
	for i, share := range shares {
		expected := float64(s.Requests) * share / 1000
		assertNear(t, "requests", float64(s.Endpoints[i].Requests), expected, 4*math.Sqrt(expected))
	}
}
