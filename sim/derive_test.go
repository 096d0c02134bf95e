package sim

import (
	"math"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/ecssim/ecssim/internal/proptest"
)

func TestSliceKeepsExpectedRates(t *testing.T) {
	proptest.Check(t, func(t *rapid.T) {
		rates := rapid.SliceOfN(rapid.Float64Range(0, 50), 3, 12).Draw(t, "rates")
		var points []Point
		var arrivals []Arrival
		for i, rate := range rates {
			points = append(points, Point{time.Duration(i) * 7 * time.Minute, rate})
			arrivals = append(arrivals, Arrival{At: time.Duration(i)*5*time.Minute + time.Duration(rate)*time.Second})
		}
		traffic := rapid.SampledFrom([]Traffic{
			{Points: points, Scale: 2},
			{Rates: rates, Period: 5 * time.Minute, Offset: 40 * time.Second, Scale: 2},
			{Arrivals: arrivals, Scale: 2},
		}).Draw(t, "traffic")
		config := Config{Duration: time.Hour, Services: []Service{{Traffic: traffic}}, Events: []Event{
			{Type: TrafficSpike, At: 10 * time.Minute, Factor: 3, Ramp: 5 * time.Minute, Duration: 10 * time.Minute, Decay: 5 * time.Minute},
		}}
		from := time.Duration(rapid.IntRange(0, 40).Draw(t, "from")) * time.Minute
		slice := config.Slice(from, from+15*time.Minute, [][]TaskCount{{{Desired: 2}}})
		for at := time.Duration(0); at < slice.Duration-time.Minute; at += 50 * time.Second {
			if actual, expected := slice.ComputeRate(0, at), config.ComputeRate(0, from+at); math.Abs(actual-expected) > 1e-9 {
				t.Fatalf("rate at %v of the slice is %v, expected %v", at, actual, expected)
			}
		}
	})
}
