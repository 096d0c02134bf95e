// Package parallel runs jobs concurrently under one process-wide limit on cores.
// Results are returned in index order, so they do not depend on the core count.
package parallel

import (
	"cmp"
	"context"
	"runtime"
	"sync"
	"sync/atomic"
)

// cores is a semaphore with one token for each running job in the process.
var cores = make(chan struct{}, runtime.GOMAXPROCS(0))

// holdsCoreKey marks the context of a job, which holds a token of cores.
type holdsCoreKey struct{}

// ForEach calls job for each index from 0 to count-1, and waits for all calls.
// After a job fails or ctx ends, no further job starts. The error is that of the
// lowest index that failed.
//
// A job may call this package again, on its own goroutine and with the context
// that it was given: it releases its core until the nested call returns.
func ForEach(ctx context.Context, count int, job func(ctx context.Context, index int) error) error {
	if ctx.Value(holdsCoreKey{}) != nil {
		<-cores
		defer func() { cores <- struct{}{} }()
	}
	jobContext := context.WithValue(ctx, holdsCoreKey{}, true)
	errs := make([]error, count)
	var nextIndex atomic.Int64
	var failed atomic.Bool
	var workers sync.WaitGroup
	for range min(count, runtime.GOMAXPROCS(0)) {
		workers.Go(func() {
			for !failed.Load() {
				index := int(nextIndex.Add(1)) - 1
				if index >= count {
					return
				}
				if errs[index] = runOnCore(jobContext, index, job); errs[index] != nil {
					failed.Store(true)
				}
			}
		})
	}
	workers.Wait()
	return cmp.Or(errs...)
}

func runOnCore(ctx context.Context, index int, job func(context.Context, int) error) error {
	select {
	case cores <- struct{}{}:
		defer func() { <-cores }()
	case <-ctx.Done():
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	return job(ctx, index)
}

// RunJobs is [ForEach] for jobs that differ. They start in order.
func RunJobs(ctx context.Context, jobs ...func(context.Context) error) error {
	return ForEach(ctx, len(jobs), func(ctx context.Context, index int) error { return jobs[index](ctx) })
}

// Map is [ForEach] for jobs that return a value.
func Map[T any](ctx context.Context, count int, job func(ctx context.Context, index int) (T, error)) ([]T, error) {
	values := make([]T, count)
	err := ForEach(ctx, count, func(ctx context.Context, index int) (err error) {
		values[index], err = job(ctx, index)
		return err
	})
	if err != nil {
		return nil, err
	}
	return values, nil
}
