package server

import (
	"context"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"net/http"
	"sync"

	"github.com/ecssim/ecssim/internal/format"
	"github.com/ecssim/ecssim/scenarios"
)

// Limits on requests. docs/serve.md states them.
const (
	maxBodyBytes   = 256 << 10
	maxRunCount    = 20
	maxClientCount = 32 // with a request in progress

	// A request may cost maxCostRatio times as much as the file itself, or minCostLimit, which
	// is about a minute of one core. The unit is one simulated request of a few steps.
	maxCostRatio = 10
	minCostLimit = 2e8
)

// statusError is an error with its HTTP status. Any other error is bad input.
type statusError struct {
	status  int
	message string
}

func (e statusError) Error() string { return e.message }

var errSuperseded = statusError{http.StatusConflict, `cancelled by a newer request; give concurrent requests different values of "client"`}

func writeError(w http.ResponseWriter, err error) {
	status := http.StatusBadRequest
	if typed, ok := errors.AsType[statusError](err); ok {
		status = typed.status
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	json.MarshalWrite(w, map[string]string{"error": err.Error()}, jsontext.AllowInvalidUTF8(true))
}

// decodeRequest reads a JSON object that has only the keys of T.
func decodeRequest[T any](w http.ResponseWriter, r *http.Request) (request T, err error) {
	err = json.UnmarshalRead(http.MaxBytesReader(w, r.Body, maxBodyBytes), &request, json.RejectUnknownMembers(true))
	if _, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return request, statusError{http.StatusRequestEntityTooLarge, fmt.Sprintf("the request exceeds the limit of %d KiB; put long values in the scenario file", maxBodyBytes>>10)}
	} else if err != nil {
		return request, fmt.Errorf(`the request must be JSON such as {"set": ["path=value"]}: %w`, err)
	}
	return request, nil
}

// clientRegistry allows each client one request in progress.
type clientRegistry struct {
	mutex    sync.Mutex
	requests map[string]*activeRequest
}

type activeRequest struct {
	cancel context.CancelCauseFunc
	done   chan struct{}
}

// runExclusively cancels the client's previous request, waits until that has stopped, and then calls handle.
func (c *clientRegistry) runExclusively(ctx context.Context, client string, handle func(context.Context) error) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	request := &activeRequest{cancel, make(chan struct{})}

	c.mutex.Lock()
	previous := c.requests[client]
	if previous == nil && len(c.requests) == maxClientCount {
		c.mutex.Unlock()
		return statusError{http.StatusTooManyRequests, fmt.Sprintf("%d clients have requests in progress, which is the limit; retry when one ends", maxClientCount)}
	}
	if c.requests == nil {
		c.requests = map[string]*activeRequest{}
	}
	c.requests[client] = request
	c.mutex.Unlock()
	defer func() {
		c.mutex.Lock()
		defer c.mutex.Unlock()
		if c.requests[client] == request {
			delete(c.requests, client)
		}
		close(request.done)
	}()

	if previous != nil {
		previous.cancel(errSuperseded)
		<-previous.done
	}
	err := handle(ctx)
	if err != nil && ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}

// checkCost refuses runCount runs of the requested variants if they cost far more than one run of those in the file.
func checkCost(requested, inFile []scenarios.Variant, runCount int) error {
	cost, limit := float64(runCount)*estimateCost(requested), max(minCostLimit, maxCostRatio*estimateCost(inFile))
	if cost > limit {
		return fmt.Errorf("this is as much work as %s million requests, above the server's limit of %s million; lower the traffic, the duration or the task count, or use ecssim run",
			format.Number(cost/1e6), format.Number(limit/1e6))
	}
	return nil
}

// estimateCost returns the work of simulating variants, in requests. One second of an idle task costs about as much as one.
func estimateCost(variants []scenarios.Variant) (cost float64) {
	const stepsPerRequest = 4 // the short form: cpu, db, io, cpu
	for _, variant := range variants {
		meanStepCount := float64(stepsPerRequest) // of the service with the most
		for _, service := range variant.Config.Services {
			var weightedStepCount, totalShare float64
			for _, endpoint := range service.Endpoints {
				totalShare += endpoint.Share
				for _, step := range endpoint.Steps {
					weightedStepCount += endpoint.Share * float64(max(1, step.Times))
				}
			}
			if totalShare > 0 {
				meanStepCount = max(meanStepCount, weightedStepCount/totalShare)
			}
			cost += float64(service.Tasks) * variant.Config.Duration.Seconds()
		}
		cost += variant.EstimatedRequestCount * meanStepCount / stepsPerRequest
	}
	return cost
}
