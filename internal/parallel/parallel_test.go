package parallel

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/ecssim/ecssim/scenarios"
	"github.com/ecssim/ecssim/sim"
)

func buildConfigs(t *testing.T, count int) []sim.Config {
	const text = "duration = '150s'\nservice.app = { traffic.rate = 5, endpoint.page.cpu = '10ms' }"
	scenario, err := scenarios.Parse("test.toml", "", []byte(text), scenarios.Options{})
	if err != nil {
		t.Fatal(err)
	}
	configs := make([]sim.Config, count)
	for i := range configs {
		configs[i] = scenario.Variants[0].Config
		configs[i].Seed = uint64(i)
	}
	return configs
}

func TestConcurrentAndNestedCallsShareOneLimit(t *testing.T) {
	const callerCount, fanOut = 5, 4
	var runningCount, leafCount atomic.Int64
	var runLevel func(ctx context.Context, depth int) error
	runLevel = func(ctx context.Context, depth int) error {
		return ForEach(ctx, fanOut, func(ctx context.Context, _ int) error {
			if count := runningCount.Add(1); count > int64(cap(cores)) {
				t.Errorf("%d jobs are running, expected at most %d", count, cap(cores))
			}
			runtime.Gosched()
			runningCount.Add(-1)
			if depth == 1 {
				leafCount.Add(1)
				return nil
			}
			return runLevel(ctx, depth-1)
		})
	}
	var callers sync.WaitGroup
	for range callerCount {
		callers.Go(func() {
			if err := runLevel(t.Context(), 3); err != nil {
				t.Error(err)
			}
		})
	}
	callers.Wait()
	if expected := int64(callerCount * fanOut * fanOut * fanOut); leafCount.Load() != expected || len(cores) != 0 {
		t.Errorf("%d jobs ran and %d cores are held, expected %d and 0", leafCount.Load(), len(cores), expected)
	}
}

func TestErrorIsThatOfTheLowestIndex(t *testing.T) {
	for range 100 {
		_, err := Map(t.Context(), 20, func(_ context.Context, index int) (int, error) {
			if runtime.Gosched(); index >= 7 {
				return 0, fmt.Errorf("job %d", index)
			}
			return index, nil
		})
		if err == nil || err.Error() != "job 7" {
			t.Fatalf("actual %v, expected the error of job 7", err)
		}
	}
}

func TestResultsMatchSequentialRuns(t *testing.T) {
	configs := buildConfigs(t, 8)
	results, err := RunAll(t.Context(), configs, nil)
	if err != nil {
		t.Fatal(err)
	}
	for i, config := range configs {
		expected, _ := sim.Run(t.Context(), config)
		if !reflect.DeepEqual(results[i].Services[0].Latency, expected.Services[0].Latency) {
			t.Errorf("result %d is not that of configuration %d", i, i)
		}
	}
}

func TestProgressReachesTotalWhenARunStopsEarly(t *testing.T) {
	configs := buildConfigs(t, 3)
	configs[1].Observe = func(*sim.Result) bool { return false }
	var lastDone, lastTotal int
	results, err := RunAll(t.Context(), configs, func(done, total int) { lastDone, lastTotal = done, total })
	if err != nil {
		t.Fatal(err)
	}
	if lastDone != 9 || lastTotal != 9 || results[1].Duration != time.Minute {
		t.Errorf("actual %d of %d minutes and a stop at %v, expected 9 of 9 and 1m", lastDone, lastTotal, results[1].Duration)
	}
}

func TestCancellationStopsEveryRun(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	if _, err := RunAll(ctx, buildConfigs(t, 50), func(int, int) { cancel() }); !errors.Is(err, context.Canceled) {
		t.Errorf("actual %v, expected context.Canceled", err)
	}
}
