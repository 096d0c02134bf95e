package scenarios

import (
	"fmt"
	"math"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/ecssim/ecssim/internal/proptest"
	"github.com/ecssim/ecssim/sim"
)

// busyTask is one task of random versions and size, with one endpoint of cpu and db microseconds.
type busyTask struct {
	serviceKeys string
	cpu, db     int
	cv          float64
}

func drawBusyTask(t *rapid.T) busyTask {
	task := busyTask{cpu: drawFrom(t, 4_000, 12_000, 200_000), db: drawFrom(t, 2_000, 30_000), cv: drawFrom(t, 0, 0.5, 1)}
	size, threads := drawFrom(t, 512, 1024), drawFrom(t, 3, 5, 16)
	// The rate is 60% of the lower of the limits of the CPU and of the threads.
	rate := 0.6e6 * min(float64(size)/1024/float64(task.cpu), float64(threads)/float64(task.cpu+task.db))
	task.serviceKeys = fmt.Sprintf("cpu = %d, threads = %d, traffic.rate = %.3f, puma_version = %d, rails_version = %s, load_balancer.keep_alive = false",
		size, threads, rate, drawFrom(t, 5, 6, 8), drawFrom(t, "6.1", "8.1"))
	return task
}

// simulate returns the latency of about requestCount requests.
func (task busyTask) simulate(t *rapid.T, endpointKeys string, requestCount int, seed uint64) sim.Latency {
	text := fmt.Sprintf("duration = '1m'\nservice.app = { tasks = 1, %s, endpoint.page = { cv = %v, %s } }", task.serviceKeys, task.cv, endpointKeys)
	scenario, err := Parse("property", "", []byte(text), Options{})
	if err != nil {
		t.Fatal(err)
	}
	cfg := scenario.Variants[0].Config
	cfg.Seed, cfg.Duration = seed, time.Duration(math.Ceil(float64(requestCount)/cfg.ComputeRate(0, 0)))*time.Second
	result, err := sim.Run(t.Context(), cfg)
	if err != nil {
		t.Fatal(err)
	}
	return result.Services[0].Latency
}

func TestEquivalentSpellingsGiveTheSameLatency(t *testing.T) {
	proptest.Check(t, func(t *rapid.T) {
		task := drawBusyTask(t)
		short := fmt.Sprintf("cpu = '%dus', db = '%dus'", task.cpu, task.db)
		half, query := fmt.Sprintf("{ cpu = '%dus' }", task.cpu/2), fmt.Sprintf("{ db = '%dus' }", task.db)
		spellings := []string{
			short + ", queries = 1",
			short + ", io = '0s', gvl_handovers = true",
			fmt.Sprintf("steps = [%s, %s, %[1]s]", half, query),
			fmt.Sprintf("steps = [{ io = '0s' }, %s, %s, { cpu = '0s' }, { io = '0s' }, %[1]s, { db = '0s' }]", half, query),
		}
		spelling := rapid.SampledFrom(spellings).Draw(t, "spelling")
		if actual, expected := task.simulate(t, spelling, 1000, 1), task.simulate(t, short, 1000, 1); actual != expected {
			t.Fatalf("%s gives %+v, and %s gives %+v", spelling, actual, short, expected)
		}
	})
}

// The changes are 0.1% more in one step and, with constant times, one CPU step written as two. The
// sampling error of a percentile is taken as its range over the seeds, and at least two histogram bins.
func TestSmallChangesMoveNoPercentile(t *testing.T) {
	const caseCount, seedCount, requestCount, minRelativeError = 12, 5, 10_000, 0.04
	remainingCount := caseCount
	proptest.Check(t, func(t *rapid.T) {
		task := drawBusyTask(t)
		if remainingCount--; remainingCount < 0 {
			return
		}
		formatSteps := func(first, query int) string {
			return fmt.Sprintf("steps = [{ cpu = '%dus' }, { db = '%dus' }, { cpu = '%dus' }]", first, query, task.cpu/2)
		}
		changes := []string{formatSteps(task.cpu/2*1001/1000, task.db), formatSteps(task.cpu/2, task.db*1001/1000)}
		if task.cv == 0 {
			changes = append(changes, fmt.Sprintf("steps = [{ cpu = '%dus', times = 2 }, { db = '%dus' }, { cpu = '%dus' }]", task.cpu/4, task.db, task.cpu/2))
		}
		measure := func(steps string, seed uint64) [3]float64 {
			latency := task.simulate(t, steps, requestCount, seed)
			return [3]float64{latency.P50.Seconds(), latency.P95.Seconds(), latency.P99.Seconds()}
		}
		expected := measure(formatSteps(task.cpu/2, task.db), 1)
		low, high := expected, expected
		for seed := uint64(2); seed <= seedCount; seed++ {
			for i, value := range measure(formatSteps(task.cpu/2, task.db), seed) {
				low[i], high[i] = min(low[i], value), max(high[i], value)
			}
		}
		for _, steps := range changes {
			for i, actual := range measure(steps, 1) {
				if math.Abs(actual-expected[i]) > max(high[i]-low[i], minRelativeError*expected[i]) {
					t.Errorf("%+v, %s: percentile %d of p50, p95, p99 is %v s, expected %v s; the seeds give %v to %v", task, steps, i, actual, expected[i], low[i], high[i])
				}
			}
		}
	})
}
