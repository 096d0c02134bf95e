package sim

import (
	"math"
	"time"

	"github.com/ecssim/ecssim/metrics"
	"github.com/ecssim/ecssim/sim/internal/puma"
	"github.com/ecssim/ecssim/sim/internal/random"
)

// connectTimeout is the load balancer's connection timeout, as AWS documents. It applies
// when a target's backlog is full.
const connectTimeout = 10 * time.Second

// clients holds the unfinished requests that are in no task.
type clients struct {
	blocked         puma.Queue             // blocked by a full backlog, until connectTimeout
	retries         map[int][]puma.Request // by the second in which they are sent
	retryCount      int64                  // the number of requests in retries
	retriesAfterEnd int64                  // retries scheduled after the run's end, which are not stored
	jitter          random.Stream
	merged          []puma.Request
}

var taskCauses = [...]Cause{
	puma.PoolTimeout:        PoolTimeout,
	puma.ClientTimeout:      GatewayTimeout,
	puma.TooManyConnections: TooManyConnections,
	puma.RequestTimeout:     RequestTimeout,
	puma.DependencyTimeout:  DependencyTimeout,
	puma.PoolerTimeout:      PoolerTimeout,
}

// processFailures retries or counts the attempts that failed in the second before now.
func (s *service) processFailures(now int) {
	for _, f := range s.app.Failures {
		s.failAttempt(f.Request, f.At, taskCauses[f.Cause], now)
	}
	s.app.Failures = s.app.Failures[:0]

	wait := min(int64(connectTimeout), s.app.ClientTimeout)
	for q := &s.clients.blocked; q.Len() > 0 && q.Front().Sent+wait < secondsToNanos(now); {
		r := q.Pop()
		s.failAttempt(*r, r.Sent+wait, Rejected, now)
	}
}

// failAttempt schedules a retry, no earlier than nextSecond, or counts the request as
// failed once Retry.Limit is reached.
func (s *service) failAttempt(r puma.Request, at int64, cause Cause, nextSecond int) {
	if int(r.Attempt) < s.Retry.Limit {
		s.scheduleRetry(r, at, nextSecond)
		return
	}
	s.meter.minute.Errors[cause]++
	switch latency := time.Duration(r.PriorLatency + at - r.Sent); cause {
	case NoTask:
	case GatewayTimeout, Rejected, TaskLost:
		if s.meter.unanswered == nil {
			s.meter.unanswered = make([]metrics.Histogram, len(s.Endpoints))
		}
		s.meter.unanswered[r.Endpoint].Record(latency)
	default:
		s.app.Endpoints[r.Endpoint].Latency.Record(latency)
		s.meter.failedLatencyCounts[r.Endpoint]++
	}
}

func (s *service) scheduleRetry(r puma.Request, failedAt int64, nextSecond int) {
	c := &s.clients
	backoff := float64(s.Retry.Backoff) * math.Pow(max(s.Retry.Multiplier, 1), float64(r.Attempt))
	at := failedAt + int64(min(backoff*(1-s.Retry.Jitter*c.jitter.Float64()), float64(puma.Never)))
	for at < secondsToNanos(nextSecond) {
		at += int64(time.Second) // keeps the sub-second offset, so that retries do not cluster at the tick
	}
	second := int(at / int64(time.Second))
	if second >= s.simulation.end {
		c.retriesAfterEnd++
		return
	}
	c.retryCount++
	r.Sent, r.PriorLatency, r.Attempt = at, r.PriorLatency+at-r.Sent, r.Attempt+1
	c.retries[second] = append(c.retries[second], r)
}

// takeDueRetries removes and returns the second's retries, in time order.
func (s *service) takeDueRetries(now int) []puma.Request {
	c := &s.clients
	if c.retryCount == 0 {
		return nil
	}
	due, ok := c.retries[now]
	if ok {
		delete(c.retries, now)
		c.retryCount -= int64(len(due))
		s.meter.minute.Retries += int64(len(due))
		sortBySent(due)
	}
	return due
}

// mergeRetries merges the second's retries into its new requests.
func (s *service) mergeRetries(newRequests []puma.Request, now int) []puma.Request {
	due := s.takeDueRetries(now)
	if len(due) == 0 {
		return newRequests
	}
	s.clients.merged = mergeBySent(s.clients.merged[:0], newRequests, due)
	return s.clients.merged
}
