package metrics

import (
	"math/bits"
	"time"
)

// Bucket is one data point of a metric: a summary of the samples taken in one
// interval. A metric that is a single number has Count 1 and that number
// as Sum, Min and Max.
type Bucket struct {
	Count, Sum, Min, Max float64
	// Latency holds the samples of the latency metric, for percentiles.
	Latency *Histogram
}

// Single returns the bucket of a metric that is a single number.
func Single(value float64) Bucket {
	return Bucket{Count: 1, Sum: value, Min: value, Max: value}
}

// Series holds the recent buckets of one metric in a ring buffer, which is as
// long as the alarms on it need. A bucket that was never published is missing.
type Series struct {
	resolution, lag int         // seconds
	ring            []ringEntry // its length is a power of two
	merged          *Histogram  // scratch space; nil unless an alarm uses a percentile
}

type ringEntry struct {
	Bucket
	index int // start / resolution
	// Cache of the last quantile computed, which a sliding window reads repeatedly.
	cachedQuantile, cachedValue float64
}

// NewSeries returns an empty series of buckets that are resolution long, a
// second at least. Alarms see a bucket from lag after its start, and never
// before its end.
func NewSeries(resolution, lag time.Duration) *Series {
	s := &Series{resolution: max(1, int(resolution/time.Second))}
	s.lag = max(s.resolution, int(lag/time.Second))
	s.ensureRetention(s.resolution)
	return s
}

// ensureRetention grows the ring to retain span seconds before the newest
// visible bucket.
func (s *Series) ensureRetention(spanSeconds int) {
	n := 1 << bits.Len(uint((spanSeconds+s.lag)/s.resolution+2))
	if n <= len(s.ring) {
		return
	}
	old := s.ring
	s.ring = make([]ringEntry, n)
	for _, e := range old {
		if e.Count > 0 {
			s.ring[e.index&(n-1)] = e
		}
	}
}

// Publish stores the bucket that starts at the given second, a multiple of the
// resolution. Call it once the bucket is complete, and before the alarms are
// evaluated at the second of its end. A bucket with no samples stays missing.
// The caller may reuse b.Latency afterwards.
func (s *Series) Publish(start int, b Bucket) {
	if start < 0 || b.Count <= 0 {
		return
	}
	index := start / s.resolution
	e := &s.ring[index&(len(s.ring)-1)]
	if s.merged == nil || b.Latency == nil {
		b.Latency = nil
	} else {
		if e.Latency == nil {
			e.Latency = new(Histogram)
		}
		*e.Latency, b.Latency = *b.Latency, e.Latency
	}
	*e = ringEntry{Bucket: b, index: index, cachedQuantile: -1}
}

// GetAverage returns the mean of the bucket that starts at the given second, whether
// or not alarms see it yet. It is false if the bucket is missing or evicted.
func (s *Series) GetAverage(start int) (float64, bool) {
	e := s.getBucket(start / s.resolution)
	if start < 0 || e == nil {
		return 0, false
	}
	return e.Sum / e.Count, true
}

func (s *Series) getBucket(index int) *ringEntry {
	if e := &s.ring[index&(len(s.ring)-1)]; e.index == index && e.Count > 0 {
		return e
	}
	return nil
}

// getIndexRange returns the indexes of the buckets that start in [from, to), as a half-open range.
func (s *Series) getIndexRange(from, to int) (first, end int) {
	return (from + s.resolution - 1) / s.resolution, (to + s.resolution - 1) / s.resolution
}

// computeStatistic applies a statistic other than a percentile to buckets [first, end).
func (s *Series) computeStatistic(first, end int, statistic Statistic) (float64, bool) {
	var count, sum, low, high float64
	for n := first; n < end; n++ {
		e := s.getBucket(n)
		if e == nil {
			continue
		}
		if count == 0 || e.Min < low {
			low = e.Min
		}
		if count == 0 || e.Max > high {
			high = e.Max
		}
		count += e.Count
		sum += e.Sum
	}
	if count == 0 {
		return 0, false
	}
	switch statistic {
	case Sum:
		return sum, true
	case Minimum:
		return low, true
	case Maximum:
		return high, true
	case SampleCount:
		return count, true
	}
	return sum / count, true
}

// computeQuantile returns a latency quantile, in seconds, over buckets [first, end).
func (s *Series) computeQuantile(first, end int, q float64) (float64, bool) {
	if end-first == 1 {
		e := s.getBucket(first)
		if e == nil || e.Latency == nil {
			return 0, false
		}
		if e.cachedQuantile != q {
			e.cachedQuantile, e.cachedValue = q, e.Latency.Quantile(q).Seconds()
		}
		return e.cachedValue, e.Latency.Count() > 0
	}
	s.merged.Reset()
	for n := first; n < end; n++ {
		if e := s.getBucket(n); e != nil && e.Latency != nil {
			s.merged.Merge(e.Latency)
		}
	}
	return s.merged.Quantile(q).Seconds(), s.merged.Count() > 0
}
