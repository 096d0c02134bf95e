package main

import (
	"math/rand/v2"
	"time"

	"gonum.org/v1/gonum/interp"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/ecssim/ecssim/sim"
)

// request is one arrival of a closed-loop run.
type request struct {
	at   time.Duration // simulated
	path string
}

// compressEndpoint returns the endpoint with its steps in real milliseconds.
func compressEndpoint(e sim.Endpoint) endpoint {
	compressed := endpoint{CV: e.CV}
	for _, step := range e.Steps {
		for range max(1, step.Times) {
			compressed.Steps = append(compressed.Steps, map[string]float64{string(step.Kind) + "_ms": compressTime(step.Mean).Seconds() * 1000})
		}
	}
	return compressed
}

// drawRequests returns Poisson arrivals at the rate of the service's traffic points, by thinning.
func drawRequests(service *sim.Service, duration time.Duration, seed uint64) (requests []request) {
	var seconds, rates, shares []float64
	var maxRate float64
	for _, point := range service.Traffic.Points {
		rate := point.Rate * service.Traffic.Scale
		seconds, rates, maxRate = append(seconds, point.At.Seconds()), append(rates, rate), max(maxRate, rate)
	}
	var rateCurve interp.PiecewiseLinear
	exitOnError(rateCurve.Fit(seconds, rates))
	for _, e := range service.Endpoints {
		shares = append(shares, e.Share)
	}
	random := rand.New(rand.NewPCG(seed, 0))
	endpointIndex := distuv.NewCategorical(shares, random)
	for at := random.ExpFloat64() / maxRate; at < duration.Seconds(); at += random.ExpFloat64() / maxRate {
		if random.Float64()*maxRate < rateCurve.Predict(at) {
			e := service.Endpoints[int(endpointIndex.Rand())]
			requests = append(requests, request{time.Duration(at * float64(time.Second)), compressEndpoint(e).drawPath(e.Name, random)})
		}
	}
	return requests
}
