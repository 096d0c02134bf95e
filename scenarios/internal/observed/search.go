package observed

import (
	"cmp"
	"context"
	"math"
	"time"

	"gonum.org/v1/gonum/optimize"

	"github.com/ecssim/ecssim/sim"
)

const (
	searchRequestCount = 60_000
	searchSeed         = 1
	maxEvaluations     = 50   // simulations per workModel
	maxSearchTasks     = 16   // more tasks barely change the arrivals at each one
	convergenceError   = 0.02 // relative; about the sampling error of one run
	acceptableError    = 0.04 // relative; below it, no further workModel is tried
	slowShare          = 0.1  // so that p95 is the median of the slow requests
)

// workModel is a family of endpoints with a few positive parameters.
type workModel struct {
	initialParameters []float64
	buildEndpoints    func(x []float64) []sim.Endpoint
}

// listModels returns the models in the order to try them. All have the mean CPU time of m.
func (m Measurement) listModels() []workModel {
	cpu := m.computeCPUTime()
	running := m.Service.ComputeRunningTime(cpu)
	p50, p95 := m.estimateP50AndP95()
	wait := func(latency float64) float64 { return max(latency-running, latency/10) }

	gamma := workModel{[]float64{wait(m.estimateMeanLatency())}, func(x []float64) []sim.Endpoint {
		cv := 1.0
		if len(x) > 1 {
			cv = x[1]
		}
		return []sim.Endpoint{m.newEndpoint("request", 1, cpu, x[0], cv)}
	}}
	// A heavy tail is modelled as slowShare of the requests with more waiting time, and with slowCompute more CPU time
	// too.
	mixture := func(slowCompute bool) workModel {
		f := workModel{[]float64{wait(p50), wait(p95)}, func(x []float64) []sim.Endpoint {
			typical, slow, cv := cpu, cpu, 0.5
			if slowCompute {
				typical = cpu * x[0] / (x[0] + p50)
				slow = (cpu - (1-slowShare)*typical) / slowShare
			}
			if len(x) > 2 {
				cv = x[2]
			}
			return []sim.Endpoint{m.newEndpoint("typical", 1-slowShare, typical, x[0], 0.5), m.newEndpoint("slow", slowShare, slow, x[1], cv)}
		}}
		if m.countPercentiles() == 3 {
			f.initialParameters = append(f.initialParameters, 0.7)
		}
		return f
	}
	if m.countPercentiles() == 1 {
		spread := workModel{[]float64{gamma.initialParameters[0], 1}, gamma.buildEndpoints}
		return []workModel{gamma, spread}
	}
	gamma.initialParameters = append(gamma.initialParameters, max(0.05, math.Log(p95/p50)/math.Log(exponentialP95)))
	if p95 > 10*p50 { // a gamma distribution this wide has much of its mass near 0
		return []workModel{mixture(false), mixture(true), gamma}
	}
	return []workModel{gamma, mixture(false), mixture(true)}
}

// The ratios of an exponential distribution's p95 and p99 to its median: ln 20 / ln 2 and ln 100 / ln 2.
const exponentialP95, exponentialP99 = 4.32, 6.64

// estimateP50AndP95 returns p50 and p95 in seconds. A missing one is estimated as for an exponential distribution.
func (m Measurement) estimateP50AndP95() (p50, p95 float64) {
	p95 = cmp.Or(m.P95.Seconds(), m.P99.Seconds()*exponentialP95/exponentialP99, m.P50.Seconds()*exponentialP95)
	return cmp.Or(m.P50.Seconds(), p95/exponentialP95), p95
}

// estimateMeanLatency returns seconds. It interpolates between constant and exponential latency, and is exact for
// both.
func (m Measurement) estimateMeanLatency() float64 {
	p50, p95 := m.estimateP50AndP95()
	return p50 + (p95-p50)*(1/math.Ln2-1)/(exponentialP95-1)
}

func (m Measurement) newEndpoint(name string, share, cpu, wait, cv float64) sim.Endpoint {
	e := sim.Endpoint{Name: name, Share: share, CV: min(cv, 10)}
	add := func(kind sim.StepKind, seconds float64) {
		if seconds > 0 {
			e.Steps = append(e.Steps, sim.Step{Kind: kind, Mean: time.Duration(min(seconds, maxRunDuration.Seconds()) * 1e9)})
		}
	}
	add(sim.CPU, cpu/2)
	add(sim.IO, wait) // splitWaitingTime moves part of it to the database
	add(sim.CPU, cpu/2)
	return e
}

// searchEndpoints returns the best fit of the first model that reaches acceptableError, or else of all models.
func (m Measurement) searchEndpoints(ctx context.Context) (best []sim.Endpoint, err error) {
	minError := math.Inf(1)
	for _, f := range m.listModels() {
		problem := optimize.Problem{
			Func: func(logParameters []float64) float64 {
				x := make([]float64, len(logParameters))
				for i := range x {
					x[i] = f.initialParameters[i] * math.Exp(logParameters[i])
				}
				endpoints := f.buildEndpoints(x)
				var result *sim.Result
				if result, err = m.simulate(ctx, endpoints, min(m.Tasks, maxSearchTasks), searchRequestCount, searchSeed); err != nil {
					return math.Inf(1)
				}
				fitError := m.computeFitError(result)
				if fitError < minError {
					best, minError = endpoints, fitError
				}
				return fitError
			},
			Status: func() (optimize.Status, error) {
				if err != nil || minError < convergenceError {
					return optimize.Success, nil
				}
				return optimize.NotTerminated, nil
			},
		}
		// Func records the best fit, so the result and the termination status are unused.
		_, _ = optimize.Minimize(problem, make([]float64, len(f.initialParameters)),
			&optimize.Settings{FuncEvaluations: maxEvaluations}, &optimize.NelderMead{SimplexSize: -0.4})
		if err != nil || minError < acceptableError {
			break
		}
	}
	return best, err
}

// computeFitError returns the Euclidean norm of the log ratios of simulated to observed percentiles, plus 10 times the
// error rate.
func (m Measurement) computeFitError(result *sim.Result) float64 {
	simulated, sum := extractMetrics(result).listPercentiles(), 0.0
	for i, expected := range m.listPercentiles() {
		if expected > 0 {
			logRatio := math.Log(float64(max(simulated[i], 1)) / float64(expected))
			if i == 2 && m.P95 > 0 {
				logRatio /= 3 // p99 has fewer samples, so it has a lower weight
			}
			sum += logRatio * logRatio
		}
	}
	return math.Sqrt(sum) + 10*result.Services[0].ErrorRate()
}
