package metrics

import (
	"math"
	"time"
)

// A bin is indexed by a float's exponent and its top six mantissa bits, so its
// midpoint is within 2^-7 = 0.8% of any value in it. The range is 1 µs to 104 days.
const (
	binShift = 52 - 6
	firstBin = (1023 + 10) << 6
	binCount = 43 << 6
)

// Histogram counts latencies in constant space. Its mean and maximum are
// exact and its quantiles are within 1%. The zero value is empty.
type Histogram struct {
	count int64
	sum   float64
	max   time.Duration
	bins  [binCount]int64
}

// Record adds one latency.
func (h *Histogram) Record(d time.Duration) {
	f := float64(d)
	h.count++
	h.sum += f
	if d > h.max {
		h.max = d
	}
	h.bins[getBinIndex(f)]++
}

func getBinIndex(nanoseconds float64) int {
	return min(max(int(math.Float64bits(nanoseconds)>>binShift)-firstBin, 0), binCount-1)
}

// getUsedBins returns the prefix of the bins that can be non-zero.
func (h *Histogram) getUsedBins() []int64 { return h.bins[:getBinIndex(float64(h.max))+1] }

// Merge adds every latency of other.
func (h *Histogram) Merge(other *Histogram) {
	h.count += other.count
	h.sum += other.sum
	h.max = max(h.max, other.max)
	for i, n := range other.getUsedBins() {
		h.bins[i] += n
	}
}

// Remove subtracts a histogram that was merged earlier. Max is unchanged.
func (h *Histogram) Remove(merged *Histogram) {
	h.count -= merged.count
	h.sum -= merged.sum
	for i, n := range merged.getUsedBins() {
		h.bins[i] -= n
	}
}

// Reset empties the histogram.
func (h *Histogram) Reset() {
	clear(h.getUsedBins())
	h.count, h.sum, h.max = 0, 0, 0
}

// Count returns the number of latencies recorded.
func (h *Histogram) Count() int64 { return h.count }

// Max returns the longest latency, or 0 when there is none.
func (h *Histogram) Max() time.Duration { return h.max }

// Mean returns the average latency, or 0 when there is none.
func (h *Histogram) Mean() time.Duration {
	if h.count == 0 {
		return 0
	}
	return time.Duration(math.Round(h.sum / float64(h.count)))
}

// Quantile returns the nearest-rank quantile for q from 0 to 1, so 0.99 gives p99.
// It is 0 when there is no latency.
func (h *Histogram) Quantile(q float64) time.Duration {
	rank := max(1, int64(math.Ceil(q*float64(h.count)-1e-9)))
	// Most callers request tail quantiles, so scan from the highest bin.
	above, used := h.count-rank, h.getUsedBins()
	for i := len(used) - 1; i > 0; i-- {
		above -= used[i]
		if above < 0 {
			midpoint := math.Float64frombits(uint64(i+firstBin)<<binShift | 1<<(binShift-1))
			return min(time.Duration(midpoint), h.max)
		}
	}
	return 0
}
