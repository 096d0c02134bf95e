package sim

import (
	"slices"

	"github.com/ecssim/ecssim/policy"
)

// DefaultQueue is the name of the only queue of a service whose Queues is empty.
const DefaultQueue = "default"

// ListQueues returns the service's queue names, highest priority first.
func (s *Service) ListQueues() []string {
	if len(s.Queues) == 0 {
		return []string{DefaultQueue}
	}
	return s.Queues
}

// FindQueue returns the index in ListQueues of a name, or -1. The empty name is the last queue.
func (s *Service) FindQueue(name string) int {
	if name == "" {
		return len(s.ListQueues()) - 1
	}
	return slices.Index(s.ListQueues(), name)
}

// listEndpointQueues returns the queue index of each endpoint.
func (s *Service) listEndpointQueues() []int {
	indexes := make([]int, len(s.Endpoints))
	for i := range s.Endpoints {
		indexes[i] = s.FindQueue(s.Endpoints[i].Queue)
	}
	return indexes
}

// queueSelection holds indexes of a service's queues. Nil selects all of them.
type queueSelection []int

func (q queueSelection) includes(index int) bool { return q == nil || slices.Contains(q, index) }

func (s *Service) resolveQueues(set policy.QueueSet) (indexes queueSelection) {
	names := set.ListNames()
	if len(names) == len(s.ListQueues()) {
		return nil
	}
	for _, name := range names {
		indexes = append(indexes, s.FindQueue(name))
	}
	return indexes
}

// SelectQueues returns m with the Backlog and OldestJob of the queues in set alone.
func (s *Service) SelectQueues(m *Minute, set policy.QueueSet) *Minute {
	indexes := s.resolveQueues(set)
	if indexes == nil {
		return m
	}
	selected := *m
	selected.Backlog, selected.OldestJob = 0, 0
	for _, i := range indexes {
		selected.Backlog += m.Queues[i].Backlog
		selected.OldestJob = max(selected.OldestJob, m.Queues[i].OldestJob)
	}
	return &selected
}

// ComputeQueueWeights returns, for each queue, the use that its mean job makes of the service's
// bottleneck resource, as a multiple of the use by the service's mean job. It is 1 for a queue
// whose endpoints have no share.
func (c *Config) ComputeQueueWeights(s *Service) []float64 {
	weights := slices.Repeat([]float64{1}, len(s.ListQueues()))
	mean := c.ComputeMeanWork(s)
	_, resource := s.FindBottleneck(mean)
	getUse := func(w Work) float64 {
		return [...]float64{TaskCPU: w.CPU, TaskThreads: w.Total, TaskPool: w.Connection}[resource]
	}
	if len(weights) == 1 || getUse(mean) == 0 {
		return weights
	}
	uses, shares := make([]float64, len(weights)), make([]float64, len(weights))
	for i, queue := range s.listEndpointQueues() {
		e := &s.Endpoints[i]
		uses[queue] += e.Share * getUse(c.ComputeEndpointWork(s, e))
		shares[queue] += e.Share
	}
	for i, share := range shares {
		if share > 0 {
			weights[i] = uses[i] / share / getUse(mean)
		}
	}
	return weights
}
