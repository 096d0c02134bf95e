package findings

import (
	"fmt"
	"strconv"
	"time"

	"github.com/ecssim/ecssim/internal/bottleneck"
	"github.com/ecssim/ecssim/internal/format"
	"github.com/ecssim/ecssim/sim"
)

// Codes of the findings about a worker's connection pool.
const (
	CodePoolBelowThreads Code = "pool-below-threads"
	CodePoolHogged       Code = "pool-hogged"
)

func init() {
	registerChecks(
		check{code: CodePoolBelowThreads, isStatic: true, detect: detectPoolBelowThreads, causes: []Code{CodeConnectionsExceedMax}},
		check{code: CodePoolHogged, detect: detectDominantEndpoint},
	)
}

func detectPoolBelowThreads(s service) []Finding {
	if s.Pool >= s.Threads {
		return nil
	}
	impact := s.measureImpact(func(m *minute) bool {
		return m.Errors[sim.PoolTimeout] > 0 || m.IsDegraded && m.Resource == bottleneck.Pool
	})
	f := Finding{Severity: Warning, isDueToLoad: true, impactScore: impact.computeScore(), explainedMinutes: impact.minutes,
		Title: fmt.Sprintf("The pool (%d) is smaller than the threads (%d)", s.Pool, s.Threads)}
	timeout := format.Duration(s.CheckoutTimeout)
	effect := fmt.Sprintf("A thread that waits %s for one fails with a pool timeout.", timeout)
	switch endpoint, holdSeconds := s.findLongestEndpoint(func(w sim.Work) float64 { return w.Connection }); {
	case impact.errors[sim.PoolTimeout] > 0:
		f.Severity = Error
		effect = fmt.Sprintf("%s hit the pool timeout of %s %s.", format.Plural(impact.errors[sim.PoolTimeout], s.GetWorkNoun()), timeout, impact.formatPeriod(s.variant))
	case impact.isSignificant():
		effect = s.describeImpact(impact) + "."
	case holdSeconds >= s.CheckoutTimeout.Seconds() && holdSeconds > 0:
		effect = fmt.Sprintf("A thread times out after waiting %s for one, and %s holds one for %s.", timeout, endpoint, formatSeconds(holdSeconds))
		if s.Run == nil {
			f.Severity = Error
		}
	}
	repairedService := *s.Service.Service
	repairedService.Pool = s.Threads
	// If the load exceeds the capacity with a full pool too, the pool only determines the type of failure.
	f.attributeMinutes(s.FilterMinutes(func(m *minute) bool {
		return m.IsDegraded && m.Resource == bottleneck.Pool &&
			m.ComputeRate() < bottleneck.SaturatedUtilization*repairedService.ComputeThroughput(m.Work)*m.ServingTasks
	}))
	f.offer(newRemedy(s.setKey(s.Threads, "pool"), "Set pool equal to threads."), newRemedy(s.setKey(s.Pool, "threads"), "Lower threads to the size of the pool."))
	f.Message = joinSentences(fmt.Sprintf("Each worker has %d threads but only %s.", s.Threads, format.Plural(s.Pool, "database connection")), effect)
	return []Finding{f}
}

// findLongestEndpoint returns the first endpoint with the largest value of one component of its work.
func (s service) findLongestEndpoint(getSeconds func(sim.Work) float64) (name string, maxSeconds float64) {
	for i := range s.Endpoints {
		if seconds := getSeconds(s.Config.ComputeEndpointWork(s.Service.Service, &s.Endpoints[i])); i == 0 || seconds > maxSeconds {
			name, maxSeconds = s.Endpoints[i].Name, seconds
		}
	}
	return name, maxSeconds
}

// detectDominantEndpoint reports an endpoint with a small share of the requests and most of the connection time.
func detectDominantEndpoint(s service) []Finding {
	const (
		minConnectionShare = 0.5 // a majority, so that at most one endpoint qualifies
		minShareRatio      = 3   // connection share / request share: it holds a connection 3 times as long as the mean
		querySpeedup       = 20  // a factor; an illustration of adding a missing index
	)
	index, totalSeconds := 0, 0.0
	for i, e := range s.Result.Endpoints {
		if totalSeconds += e.ConnectionSeconds; e.ConnectionSeconds > s.Result.Endpoints[index].ConnectionSeconds {
			index = i
		}
	}
	impact := s.measureImpact(func(m *minute) bool {
		return m.Errors[sim.PoolTimeout] > 0 ||
			m.IsDegraded && (m.Resource == bottleneck.Pool || m.Resource == bottleneck.Threads && m.Cause != bottleneck.CauseHungClient)
	})
	if totalSeconds == 0 || !impact.isSignificant() && impact.errors[sim.PoolTimeout] == 0 {
		return nil
	}
	endpoint, measured := &s.Endpoints[index], s.Result.Endpoints[index]
	work, requestShare := s.Config.ComputeEndpointWork(s.Service.Service, endpoint), float64(measured.Requests)/float64(s.Result.Requests)
	// Overload lengthens every endpoint's hold, so take the larger of the measured and the configured share.
	connectionShare := max(measured.ConnectionSeconds/totalSeconds, min(1, requestShare*work.Connection/s.Work.Connection))
	if connectionShare < minConnectionShare || requestShare > connectionShare/minShareRatio {
		return nil
	}
	f := Finding{Severity: impact.getSeverity(), impactScore: impact.computeScore(), SuggestedSettings: s.setFasterQueries(endpoint, querySpeedup),
		Title: fmt.Sprintf("The %s query of %s holds most of the pool", formatSeconds(work.DB), endpoint.Name)}
	if impact.errors[sim.PoolTimeout] > 0 {
		f.Severity = Error
	}
	f.Advice = "Fix that query, or move it to a job: a larger pool only lets more of them run at once."
	if work.DB < work.Connection/2 {
		f.Title = fmt.Sprintf("Endpoint %s holds most of the pool while it does other work", endpoint.Name)
		f.Advice, f.SuggestedSettings = "Most of that time is not a query, so return the connection after each one.", s.setKey(sim.HoldQuery, "connection_hold")
	}
	f.Message = fmt.Sprintf("Endpoint %s is %s of the %ss but %s of the time that connections are held, at %s each.",
		endpoint.Name, formatPercent(100*requestShare), s.GetWorkNoun(), formatPercent(100*connectionShare), formatSeconds(work.Connection))
	return []Finding{f}
}

// setFasterQueries divides the time of an endpoint's queries by divisor.
func (s service) setFasterQueries(endpoint *sim.Endpoint, divisor time.Duration) (changes settings) {
	if s.isGiven("endpoint", endpoint.Name, "db") {
		queryTime := toDuration(s.Config.ComputeEndpointWork(s.Service.Service, endpoint).DB).Round(time.Microsecond)
		return s.setKey(queryTime/divisor, "endpoint", endpoint.Name, "db")
	}
	if !s.isGiven("endpoint", endpoint.Name, "steps") {
		return nil // the endpoint was derived from observed values
	}
	for i, step := range endpoint.Steps {
		if step.Kind == sim.DB {
			changes = append(changes, s.setKey(step.Mean/divisor, "endpoint", endpoint.Name, "steps", strconv.Itoa(i), "db")...)
		}
	}
	return changes
}
