package server

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/ecssim/ecssim/internal/run"
	"github.com/ecssim/ecssim/sim"
)

// Partial results are first reported after firstPartialDelay, and then at intervals that
// double up to maxPartialInterval, so that drawing them takes little from the simulation.
const (
	firstPartialDelay  = 40 * time.Millisecond
	maxPartialInterval = 400 * time.Millisecond
)

// observers receive the intermediate results of a comparison, one element for each
// alternative. They are called on the goroutine of comparison.simulateAlternatives.
type observers struct {
	onPartial   func([]*sim.Result) // an element is nil if that run has not begun
	onFirstSeed func([]*run.Result) // called only if further runs follow
}

// simulateAlternatives returns each alternative's final result. No alternative's repeats begin until every first seed is reported.
func (c *comparison) simulateAlternatives(ctx context.Context, observe observers) ([]*run.Result, error) {
	count := len(c.alternatives)
	firstEntries, finalResults := make([]cacheEntry, count), make([]*run.Result, count)
	partials := make([]atomic.Pointer[sim.Result], count)
	var pendingFirstSeeds sync.WaitGroup
	repeatsAllowed := make(chan struct{})
	group, ctx := errgroup.WithContext(ctx)

	for i, a := range c.alternatives {
		cached := c.snapshot.results.findEntry(a.command)
		pendingFirstSeeds.Add(1)
		var once sync.Once
		setFirstEntry := func(entry cacheEntry) {
			once.Do(func() {
				if firstEntries[i] = entry; entry.result != nil {
					partials[i].Store(entry.result.Variants[0].Result)
				}
				pendingFirstSeeds.Done()
			})
		}
		awaitRepeats := func(entry cacheEntry) {
			setFirstEntry(entry)
			<-repeatsAllowed
		}
		group.Go(func() (err error) {
			defer func() { setFirstEntry(cacheEntry{a.command, finalResults[i], true}) }()
			var options run.Options
			switch {
			case cached.isFinal:
				finalResults[i] = cached.result
				return nil
			case cached.result != nil: // its repeats were cancelled
				awaitRepeats(cached)
			default:
				options.Observe = newPartialRecorder(&partials[i])
				options.OnFirstSeed = func(result *run.Result) {
					entry := cacheEntry{a.command, result, false}
					c.snapshot.results.storeEntry(entry)
					awaitRepeats(entry)
				}
			}
			if finalResults[i], err = run.Simulate(ctx, a.scenario, options); err == nil {
				c.snapshot.results.storeEntry(cacheEntry{a.command, finalResults[i], true})
			}
			return err
		})
	}

	reportPartials(&pendingFirstSeeds, partials, observe.onPartial)
	var firstResults []*run.Result
	for _, entry := range firstEntries {
		firstResults = append(firstResults, entry.result)
	}
	if !slices.Contains(firstResults, nil) && slices.ContainsFunc(firstEntries, func(entry cacheEntry) bool { return !entry.isFinal }) {
		observe.onFirstSeed(firstResults)
	}
	close(repeatsAllowed)
	return finalResults, group.Wait()
}

// reportPartials calls onPartial periodically until pending is done.
func reportPartials(pending *sync.WaitGroup, partials []atomic.Pointer[sim.Result], onPartial func([]*sim.Result)) {
	done := make(chan struct{})
	go func() {
		pending.Wait()
		close(done)
	}()
	for interval := firstPartialDelay; ; interval = min(2*interval, maxPartialInterval) {
		select {
		case <-done:
			return
		case <-time.After(interval):
		}
		results := make([]*sim.Result, len(partials))
		for i := range partials {
			results[i] = partials[i].Load()
		}
		onPartial(results)
	}
}

// newPartialRecorder returns an observer that stores copies of a run in progress, which another goroutine may read.
func newPartialRecorder(latest *atomic.Pointer[sim.Result]) func(int, *sim.Result) {
	var storedAt time.Time
	return func(_ int, partial *sim.Result) {
		if time.Since(storedAt) < firstPartialDelay/2 {
			return
		}
		storedAt = time.Now()
		// The engine only appends to the other slices that a chart reads.
		result := *partial
		result.Services, result.Incidents = slices.Clone(partial.Services), slices.Clone(partial.Incidents)
		for i := range result.Services {
			result.Services[i].Counts = slices.Clone(result.Services[i].Counts)
		}
		latest.Store(&result)
	}
}
