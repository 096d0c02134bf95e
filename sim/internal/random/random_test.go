package random

import (
	"math"
	"testing"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"
)

func TestGammaMatchesTheory(t *testing.T) {
	const n = 400_000
	for _, cv := range []float64{0.005, 0.02, 0.1, 0.5, 1, 2, 4} {
		g, s := GetGamma(cv), New(1, "test")
		draws := make([]float64, n)
		for i := range draws {
			draws[i] = g.Sample(s.Uint64())
		}
		mean, sd := stat.MeanStdDev(draws, nil)
		if math.Abs(mean-1) > 4*cv/math.Sqrt(n) {
			t.Errorf("cv %v: mean %v, expected 1", cv, mean)
		}
		// The standard error of a deviation follows from the kurtosis, 3 + 6 cv².
		if math.Abs(sd/cv-1) > 4*math.Sqrt((2+6*cv*cv)/(4*n)) {
			t.Errorf("cv %v: deviation %v", cv, sd)
		}
		theory := distuv.Gamma{Alpha: 1 / (cv * cv), Beta: 1 / (cv * cv)}
		for _, limit := range []float64{max(0.01, 1-cv), 1, 1 + cv, 1 + 3*cv} {
			p, below := theory.CDF(limit), 0.0
			for _, x := range draws {
				if x <= limit {
					below++
				}
			}
			if math.Abs(below/n-p) > 4*math.Sqrt(p*(1-p)/n) {
				t.Errorf("cv %v: %v of the draws lie below %v, expected %v", cv, below/n, limit, p)
			}
		}
	}
}

func TestGammaWithZeroCVIsConstant(t *testing.T) {
	g := GetGamma(0)
	for _, u := range []uint64{0, 1, 1 << 40, math.MaxUint64} {
		if actual := g.Sample(u); math.Abs(actual-1) > 1e-12 {
			t.Errorf("At(%d) = %v, expected 1", u, actual)
		}
	}
}

func TestNeighbouringStreamsAreUncorrelated(t *testing.T) {
	const n = 100_000
	root := New(1, "test")
	first := make([]float64, n+1)
	for i := range first {
		s := root.Split(uint64(i))
		first[i] = s.Float64()
	}
	if r := stat.Correlation(first[:n], first[1:], nil); math.Abs(r) > 4/math.Sqrt(n) {
		t.Errorf("correlation %v", r)
	}
}

func TestGammaIsFiniteForEveryCV(t *testing.T) {
	stream := New(1, "test")
	for cv := 0.003; cv < 30; cv *= 1.3 {
		g := GetGamma(cv)
		for i := range 4096 {
			u := stream.Uint64()>>(i%64)&^1 | uint64(i/64%2) // every octave of both halves
			if variate := g.Sample(u); !(variate > -1e-12 && variate <= g.GetMax() && variate < 1e5) {
				t.Fatalf("cv %v: Sample(%#x) = %v, and GetMax is %v", cv, u, variate, g.GetMax())
			}
		}
	}
}

func TestGetOffsetSkipsDraws(t *testing.T) {
	start := New(1, "test")
	stream := start
	for drawCount := 1; drawCount < 100; drawCount++ {
		if actual, expected := (start + GetOffset(drawCount)).GetBits(), stream.Uint64(); actual != expected {
			t.Fatalf("draw %d: actual %#x, expected %#x", drawCount, actual, expected)
		}
	}
}
