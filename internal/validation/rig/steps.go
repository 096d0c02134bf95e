package main

import (
	"math"
	"math/rand/v2"
	"strconv"
	"strings"

	"gonum.org/v1/gonum/stat/distuv"
)

// drawPath returns the path of one request to the endpoint. Unless CV is 0, its query string
// has a gamma-distributed time for each step.
func (e endpoint) drawPath(name string, random *rand.Rand) string {
	if e.CV == 0 {
		return name
	}
	shape := 1 / (e.CV * e.CV)
	var durations []string
	for _, step := range e.Steps {
		for kind, meanMS := range step {
			ms := distuv.Gamma{Alpha: shape, Beta: shape / meanMS, Src: random}.Rand()
			if kind == "db_ms" {
				ms = math.Round(ms) // pg_sleep would round up, which adds 0.5 ms to the mean
			}
			durations = append(durations, strconv.FormatFloat(ms, 'f', 3, 64))
		}
	}
	return name + "?" + strings.Join(durations, ",")
}
