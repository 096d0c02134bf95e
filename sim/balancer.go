package sim

import "github.com/ecssim/ecssim/sim/internal/puma"

// balancer selects the task for each request.
type balancer struct {
	targets         []*taskInstance // that receive new requests
	isStale         bool            // a task was added or removed, or its health changed
	roundRobinIndex int
	hasSlowStart    bool // some target is in slow start
	index           loadIndex
}

// target is the balancer's state for one task.
type target struct {
	inService   bool
	slowStartAt int     // the second at which its slow start began
	weight      float64 // below 1 during slow start
	credit      float64
	selectedAt  uint64 // sequence number of its last selection, which breaks ties
}

// refreshTargets updates the target list and the slow-start weights.
func (s *service) refreshTargets(now int) {
	if s.balancer.isStale {
		s.listTargets(now)
	}
	if s.balancer.hasSlowStart {
		s.updateSlowStart(now)
	}
}

// listTargets lists the healthy tasks, or all that are registered if the load balancer fails open.
func (s *service) listTargets(now int) {
	b := &s.balancer
	b.isStale, b.targets = false, b.targets[:0]
	hasFullWeightTarget := false
	for _, instance := range s.instances {
		if instance.task.State.IsServing() && !instance.check.isUnhealthy {
			b.targets = append(b.targets, instance)
			hasFullWeightTarget = hasFullWeightTarget || instance.target.inService && instance.target.weight == 1
		} else {
			instance.target.inService = false
		}
	}
	for _, instance := range b.targets {
		if !instance.target.inService {
			s.activateTarget(instance, now, hasFullWeightTarget)
		}
	}
	if !s.LoadBalancer.isFailingOpen(len(b.targets), s.ecs.Serving) {
		return
	}
	b.targets = b.targets[:0]
	for _, instance := range s.instances {
		if instance.task.State.IsServing() {
			b.targets = append(b.targets, instance)
			if instance.check.isUnhealthy {
				instance.target.weight = 1
			}
		}
	}
}

// isFailingOpen reports whether too few of the registered targets are healthy.
func (lb *LoadBalancer) isFailingOpen(healthy, registered int) bool {
	return healthy < max(1, lb.MinimumHealthyTargetsCount) || 100*healthy < lb.MinimumHealthyTargetsPercent*registered
}

// activateTarget begins a slow start if another target is at full weight.
func (s *service) activateTarget(instance *taskInstance, now int, hasFullWeightTarget bool) {
	instance.target = target{inService: true, slowStartAt: now, weight: 1}
	if lb := &s.LoadBalancer; hasFullWeightTarget && s.jobs == nil && lb.SlowStart > 0 && lb.Algorithm != LeastOutstanding {
		instance.target.weight, s.balancer.hasSlowStart = 0, true
	}
}

func (s *service) updateSlowStart(now int) {
	s.balancer.hasSlowStart = false
	for _, instance := range s.balancer.targets {
		if t := &instance.target; t.weight < 1 {
			t.weight = min(1, (float64(now-t.slowStartAt)+0.5)/s.LoadBalancer.SlowStart.Seconds())
			s.balancer.hasSlowStart = true
		}
	}
}

// selectRoundRobin returns the index of the next target. One in slow start is selected in proportion to its weight.
func (b *balancer) selectRoundRobin() int {
	for {
		if b.roundRobinIndex++; b.roundRobinIndex >= len(b.targets) {
			b.roundRobinIndex = 0
		}
		if !b.hasSlowStart {
			return b.roundRobinIndex
		}
		target := &b.targets[b.roundRobinIndex].target
		if target.credit += target.weight; target.credit >= 1 {
			target.credit--
			return b.roundRobinIndex
		}
	}
}

// collectRequests returns the second's arrivals and retries in time order. If there is no
// target, it fails them and returns none.
func (s *service) collectRequests(now int) []puma.Request {
	s.refreshTargets(now)
	b, requests := &s.balancer, s.mergeRetries(s.generateArrivals(), now)
	s.meter.second.sent, s.meter.second.targets = len(requests), len(b.targets)
	if len(b.targets) > 0 {
		return requests
	}
	for _, r := range requests {
		s.failAttempt(r, r.Sent, NoTask, now+1)
	}
	return nil
}

// serveRequests routes the second's requests.
func (s *service) serveRequests(now int) {
	b, requests := &s.balancer, s.collectRequests(now)
	switch {
	case len(requests) == 0:
	case s.LoadBalancer.Algorithm == LeastOutstanding:
		b.index.reset(b.targets, secondsToNanos(now))
		for i := range requests {
			r := &requests[i]
			b.index.advanceTasks(r.Sent)
			if !b.index.admitRequest(r, r.Sent) {
				s.clients.blocked.Push(*r)
			}
		}
	case b.hasSlowStart:
		for i := range requests {
			s.sendRequests(b.targets[b.selectRoundRobin()].Task, requests[i:i+1], 1)
		}
	default:
		// Unweighted round robin gives a task every n-th request. Processing those together keeps
		// the task's state in the CPU cache.
		n := len(b.targets)
		for first := range min(n, len(requests)) {
			s.sendRequests(b.targets[b.selectRoundRobin()].Task, requests[first:], n)
		}
		if len(requests) > n {
			b.roundRobinIndex = (b.roundRobinIndex + len(requests)) % n
		}
	}
}

// sendRequests submits requests[0], requests[n], requests[2n], ... to the task.
func (s *service) sendRequests(task *puma.Task, requests []puma.Request, n int) {
	task.Advance(requests[0].Sent)
	for i := 0; i < len(requests); i += n {
		r, until := &requests[i], int64(0)
		if i+n < len(requests) {
			until = requests[i+n].Sent
		}
		if !task.AdmitAndAdvance(r, r.Sent, until) {
			s.clients.blocked.Push(*r)
		}
	}
}

// generateArrivals generates and counts the second's new requests.
func (s *service) generateArrivals() []puma.Request {
	batch := s.arrivals.generateSecond()
	s.meter.minute.Requests += int64(len(batch))
	endpoints := s.result.Endpoints
	if len(endpoints) == 1 {
		endpoints[0].Requests += int64(len(batch))
		return batch
	}
	for i := range batch {
		endpoints[batch[i].Endpoint].Requests++
	}
	return batch
}
