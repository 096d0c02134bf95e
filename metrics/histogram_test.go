package metrics

import (
	"math"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/ecssim/ecssim/internal/proptest"
)

func TestEmptyHistogramReadsZero(t *testing.T) {
	var h Histogram
	if h.Count() != 0 || h.Mean() != 0 || h.Max() != 0 || h.Quantile(0.99) != 0 {
		t.Errorf("count %d, mean %v, max %v, p99 %v", h.Count(), h.Mean(), h.Max(), h.Quantile(0.99))
	}
}

func TestHistogramAgreesWithSorting(t *testing.T) {
	latency := rapid.Int64Range(int64(2*time.Microsecond), int64(24*time.Hour))
	proptest.Check(t, func(t *rapid.T) {
		values := rapid.SliceOfN(latency, 1, 300).Draw(t, "values")
		var h Histogram
		var sum float64
		for _, v := range values {
			h.Record(time.Duration(v))
			sum += float64(v)
		}
		slices.Sort(values)
		n := len(values)
		if h.Count() != int64(n) || int64(h.Max()) != values[n-1] || math.Abs(float64(h.Mean())-sum/float64(n)) > 1 {
			t.Fatalf("count %d, max %v, mean %v", h.Count(), h.Max(), h.Mean())
		}
		for _, percent := range []int{0, 1, 50, 95, 99, 100} {
			exact := float64(values[max(1, (percent*n+99)/100)-1])
			if actual := float64(h.Quantile(float64(percent) / 100)); math.Abs(actual-exact) > exact/100 {
				t.Fatalf("p%d = %v, exactly %v", percent, actual, exact)
			}
		}
	})
}

func TestMergeEqualsRecordingTogether(t *testing.T) {
	proptest.Check(t, func(t *rapid.T) {
		var whole Histogram
		var parts [2]Histogram
		for i, v := range rapid.SliceOf(rapid.Int64Range(0, 1e12)).Draw(t, "values") {
			whole.Record(time.Duration(v))
			parts[i%2].Record(time.Duration(v))
		}
		if parts[0].Merge(&parts[1]); parts[0] != whole {
			t.Fatal("the merged histogram differs")
		}
		if whole.Reset(); whole != (Histogram{}) {
			t.Fatal("histogram is not zero after Reset")
		}
	})
}

func TestLatenciesOutsideTheRangeAreCounted(t *testing.T) {
	var h Histogram
	h.Record(0)
	h.Record(math.MaxInt64)
	if h.Count() != 2 || h.Quantile(0.5) != 0 || h.Quantile(1) < 100*24*time.Hour || h.Max() != math.MaxInt64 {
		t.Errorf("count %d, p50 %v, p100 %v", h.Count(), h.Quantile(0.5), h.Quantile(1))
	}
}
