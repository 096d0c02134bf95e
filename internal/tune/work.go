package tune

import (
	"sync"
	"time"

	"github.com/ecssim/ecssim/internal/parallel"
	"github.com/ecssim/ecssim/sim"
)

// Work is measured in simulated requests rather than time, so that budgets do not depend on the machine.

// tickWork is the cost of simulating one second of one idle service, in requests (measured).
const tickWork = 4

func measureWork(run *sim.Result) (work float64) {
	for i := range run.Services {
		work += float64(run.Services[i].Requests) + tickWork*run.Duration.Seconds()
	}
	return work
}

func predictWork(config *sim.Config) (work float64) {
	for i := range config.Services {
		for _, rate := range listMinuteRates(config, i) {
			work += (rate + tickWork) * min(60, config.Duration.Seconds())
		}
	}
	return work
}

// computeEstimateWork returns the work of one estimate. For each service, loading
// and checking a candidate costs about 2,000 requests, and each second a third of one (measured).
func (p *Plan) computeEstimateWork() float64 {
	return float64(len(p.Baseline.Config.Services)) * (2000 + p.Baseline.Config.Duration.Seconds()/3)
}

// listMinuteRates returns a service's expected requests a second in each minute.
func listMinuteRates(config *sim.Config, service int) (rates []float64) {
	for at := time.Duration(0); at < config.Duration; at += time.Minute {
		rates = append(rates, config.ComputeRate(service, min(at+30*time.Second, config.Duration)))
	}
	return rates
}

// progressMeter reports work as progress, in thousands of requests.
type progressMeter struct {
	mutex       sync.Mutex
	progress    parallel.Progress
	done, total float64
}

func (m *progressMeter) addExpectedWork(work float64) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	m.total += work
}

func (m *progressMeter) addCompletedWork(work float64) {
	if m.progress == nil {
		return
	}
	m.mutex.Lock()
	defer m.mutex.Unlock()
	m.done += work
	m.total = max(m.total, 1.1*m.done) // a search can exceed its expected work
	m.progress(int(m.done/1000), int(m.total/1000)+1)
}
