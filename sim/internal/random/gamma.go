package random

import (
	"math"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/ecssim/ecssim/sim/internal/cache"
)

// Each half of the distribution is tabulated by tail probability, in cells whose width
// halves with every octave, down to a probability of 2^-32.
const (
	octaves  = 32
	cellBits = 4
	cells    = octaves << cellBits
)

// Gamma draws from a gamma distribution of mean 1 by interpolating gonum's
// quantiles. A draw has no branch and costs the same for every coefficient of variation.
type Gamma struct{ intercepts, slopes [2 * cells]float64 }

// A table takes about 14 ms to compute and 16 KiB to keep, and a search runs one scenario thousands of times.
var tables cache.Cache[float64, *Gamma]

// GetGamma returns the distribution with coefficient of variation cv: 0 is constant and 1
// is exponential. Callers share it, and must not modify it.
func GetGamma(cv float64) *Gamma {
	return tables.Get(cv, func() *Gamma { return newGamma(cv) })
}

func newGamma(cv float64) *Gamma {
	quantile := getQuantileFunction(cv)
	g, mean := new(Gamma), 0.0
	for half := range 2 {
		getCellBound := func(cell int) (tail, value float64) {
			tail = math.Ldexp(1+float64(cell%(1<<cellBits))/(1<<cellBits), cell>>cellBits-octaves-1)
			if half == 1 {
				return tail, quantile(1 - tail)
			}
			return tail, quantile(tail)
		}
		tail, value := getCellBound(0)
		for cell := range cells {
			nextTail, next := getCellBound(cell + 1)
			i, slope := getCellIndex(tail*tailScale, uint64(half)), (next-value)/(nextTail-tail)
			g.intercepts[i], g.slopes[i] = value-slope*tail, slope/tailScale
			mean += (nextTail - tail) * (value + next) / 2
			tail, value = nextTail, next
		}
	}
	// Linear interpolation biases the mean slightly; normalize it to 1.
	mean /= 1 - math.Ldexp(1, -octaves)
	for i := range g.slopes {
		g.intercepts[i] /= mean
		g.slopes[i] /= mean
	}
	return g
}

func getQuantileFunction(cv float64) func(p float64) float64 {
	switch {
	case cv < 0.01: // gonum's gamma quantile is slow here, and the skewness (2 cv) is negligible
		return distuv.Normal{Mu: 1, Sigma: cv}.Quantile
	case cv == 1:
		return distuv.Exponential{Rate: 1}.Quantile
	}
	shape := 1 / (cv * cv)
	return distuv.Gamma{Alpha: shape, Beta: shape}.Quantile
}

// tailScale converts a tail probability, which is below 1/2, to an integer of 52 bits.
const tailScale = 1 << 53

// Sample maps 64 random bits to a variate. Bit 0 selects the half, and the high bits the tail probability.
func (g *Gamma) Sample(u uint64) float64 {
	tail := float64(int64(u>>12 | 1<<(52-octaves)))
	i := getCellIndex(tail, u)
	return g.intercepts[i] + g.slopes[i]*tail
}

// GetMax returns the largest variate.
func (g *Gamma) GetMax() float64 { return g.Sample(1) }

// getCellIndex takes the octave from the low bits of tail's exponent, and the cell from the top of its mantissa.
func getCellIndex(tail float64, half uint64) uint64 {
	return math.Float64bits(tail)>>(52-cellBits)%cells*2 + half%2
}
