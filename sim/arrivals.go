package sim

import (
	"cmp"
	"math"
	"slices"
	"time"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/ecssim/ecssim/sim/internal/puma"
	"github.com/ecssim/ecssim/sim/internal/random"
)

// arrivalGenerator generates a service's requests, second by second. Each second has its
// own random stream, so a clone can regenerate the same requests later.
type arrivalGenerator struct {
	demand
	seed      random.Stream
	gaps      *random.Gamma
	endpoints endpointSampler

	sources        []jobSource
	enqueuedCounts []int32 // by second, shared with clones; nil without sources

	generatorPosition
	stream        random.Stream
	batch, merged []puma.Request
}

// generatorPosition is the state that determines a generator's next second.
type generatorPosition struct {
	second int // the next to generate

	// The remaining count, and remaining expected count, of the current bucket of measured rates.
	bucketCount, bucketMean float64
}

func newArrivalGenerator(cfg *Config, service int, seed random.Stream) *arrivalGenerator {
	a := &arrivalGenerator{demand: cfg.getDemand(service), seed: seed, gaps: random.GetGamma(1),
		endpoints: newEndpointSampler(cfg.Services[service].Endpoints), sources: newJobSources(cfg, service)}
	if a.sources != nil {
		a.enqueuedCounts = make([]int32, cfg.getEndSecond())
	}
	return a
}

// clone returns a copy that generates the same requests.
func (a *arrivalGenerator) clone() *arrivalGenerator {
	cloned := *a
	cloned.batch, cloned.merged = nil, nil
	return &cloned
}

// generateSecond returns the next second's requests in time order. The slice is valid until the next call.
func (a *arrivalGenerator) generateSecond() []puma.Request {
	a.stream, a.batch = a.seed.Split(uint64(a.FirstSecond+a.second)), a.batch[:0]
	switch {
	case len(a.Points) > 0:
		a.generateUniform(distuv.Poisson{Lambda: a.computeMeanCount(a.second), Src: &a.stream}.Rand())
	case len(a.Rates) > 0:
		a.generateUniform(a.drawBucketShare())
	default:
		a.replayArrivals()
	}
	requests := a.batch
	if a.enqueuedCounts != nil {
		// A stream of their own leaves the service's own traffic as it is without them.
		ownCount := len(a.batch)
		a.stream = a.seed.Split(^uint64(a.FirstSecond + a.second))
		a.generateUniform(float64(a.enqueuedCounts[a.second]))
		a.merged = mergeBySent(a.merged[:0], a.batch[:ownCount], a.batch[ownCount:])
		requests = a.merged
	}
	a.second++
	return requests
}

// drawBucketShare draws one second's share of a measured bucket, binomially. A measured
// count already contains Poisson noise, so the bucket's total is preserved.
func (a *arrivalGenerator) drawBucketShare() float64 {
	period := roundToSeconds(a.Period)
	elapsed := (a.second + roundToSeconds(a.Offset)) % period
	if elapsed == 0 || a.second == 0 {
		a.bucketMean = 0
		for s := range period - elapsed {
			a.bucketMean += a.computeMeanCount(a.second + s)
		}
		a.bucketCount = math.Floor(a.bucketMean + a.stream.Float64())
	}
	mean, n := a.computeMeanCount(a.second), a.bucketCount
	if p := mean / a.bucketMean; n > 0 && p < 1 && elapsed < period-1 {
		n = 0
		if p > 0 {
			n = distuv.Binomial{N: a.bucketCount, P: p, Src: &a.stream}.Rand()
		}
	}
	a.bucketCount -= n
	a.bucketMean -= mean
	return n
}

// generateUniform appends count requests at uniform times in the second. Normalized sums
// of exponential gaps are uniform order statistics, so no sort is needed.
func (a *arrivalGenerator) generateUniform(count float64) {
	n := int(min(count, maxRate))
	if n <= 0 {
		return
	}
	first := len(a.batch)
	a.batch = slices.Grow(a.batch, n)[:first+n]
	batch := a.batch[first:]
	sum, last := drawGaps(batch, a.stream, a.gaps)
	start, scale := secondsToNanos(a.second), float64(time.Second-1)/(float64(sum)+last+1)
	for i := range batch {
		batch[i].Sent = start + int64(float64(batch[i].Sent)*scale)
	}
	if len(a.endpoints.intervals) > 1 {
		for i := range batch {
			batch[i].Endpoint = a.endpoints.drawEndpoint(uint64(batch[i].Work))
		}
	}
}

// drawGaps fills batch with requests whose Sent is the running sum of exponential gaps. It returns
// the sum of those gaps, and one more gap.
func drawGaps(batch []puma.Request, stream random.Stream, gaps *random.Gamma) (sum int64, last float64) {
	const unit = 1 << 30
	for i := range batch {
		stream += random.GetOffset(1)
		sum += int64(gaps.Sample(stream.GetBits()) * unit)
		stream += random.GetOffset(1)
		batch[i] = puma.Request{Sent: sum, Work: random.Stream(stream.GetBits())}
	}
	return sum, gaps.Sample((stream + random.GetOffset(1)).GetBits()) * unit
}

// replayArrivals generates the second's recorded arrivals. A scale below 1 drops some at
// random, and one above 1 adds copies at random times in the same second.
func (a *arrivalGenerator) replayArrivals() {
	start := secondsToDuration(a.second)
	recorded := a.Arrivals[a.findArrival(start):a.findArrival(start+time.Second)]
	for _, arrival := range recorded {
		copies := int(min(a.computeFactor(arrival.At)+a.stream.Float64(), maxRate/float64(len(recorded))+1))
		for i := range copies {
			work := a.stream.Uint64()
			r := puma.Request{Sent: int64(arrival.At), Work: random.Stream(work), Endpoint: int32(arrival.Endpoint)}
			if i > 0 {
				r.Sent = int64(start) + int64(a.stream.Float64()*float64(time.Second))
			}
			if r.Endpoint < 0 {
				r.Endpoint = a.endpoints.drawEndpoint(work)
			}
			a.batch = append(a.batch, r)
		}
	}
	sortBySent(a.batch)
}

func sortBySent(requests []puma.Request) {
	slices.SortFunc(requests, func(a, b puma.Request) int { return cmp.Compare(a.Sent, b.Sent) })
}

// mergeBySent appends the requests of two sorted slices to merged, in time order. Those of first win ties.
func mergeBySent(merged, first, second []puma.Request) []puma.Request {
	for len(first) > 0 && len(second) > 0 {
		if first[0].Sent <= second[0].Sent {
			merged, first = append(merged, first[0]), first[1:]
		} else {
			merged, second = append(merged, second[0]), second[1:]
		}
	}
	return append(append(merged, first...), second...)
}

// endpointSampler draws endpoints by share, in order of name, so that a request's
// endpoint does not depend on the order of Service.Endpoints.
type endpointSampler struct {
	intervals []shareInterval
	guide     [256]int32 // maps the top 8 random bits to the first candidate interval
}

type shareInterval struct {
	end      uint64 // cumulative share, out of 2^32
	endpoint int32  // index into Service.Endpoints
}

func newEndpointSampler(endpoints []Endpoint) (m endpointSampler) {
	indices := sortIndicesByName(len(endpoints), func(i int) string { return endpoints[i].Name })
	var total, sum float64
	for _, i := range indices {
		total += endpoints[i].Share
	}
	for _, i := range indices {
		sum += endpoints[i].Share
		m.intervals = append(m.intervals, shareInterval{uint64(sum / total * (1 << 32)), int32(i)})
	}
	for top := range m.guide {
		first, _ := slices.BinarySearchFunc(m.intervals, uint64(top)<<24+1, func(interval shareInterval, bits uint64) int { return cmp.Compare(interval.end, bits) })
		m.guide[top] = int32(first)
	}
	return m
}

func (m *endpointSampler) drawEndpoint(bits uint64) int32 {
	i := m.guide[bits>>56]
	for bits>>32 >= m.intervals[i].end {
		i++
	}
	return m.intervals[i].endpoint
}
