package tune

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/ecssim/ecssim/internal/evaluate"
	"github.com/ecssim/ecssim/policy"
	"github.com/ecssim/ecssim/sim"
)

const (
	// Services share only the database, so their winners usually pass together. In case they
	// do not, each has up to fallbackCount fallbacks, with fallbackLoadRatio times the load of the last.
	fallbackCount     = 3
	fallbackLoadRatio = 0.85

	// servicesBudgetShare is the fraction of a budget for the searches of single services. The
	// rest confirms their combination, which takes 7 runs of all services however many they are.
	servicesBudgetShare = 2.0 / 3
)

// serviceChoices are the winner of one service's search, followed by its fallbacks.
type serviceChoices struct {
	service int // index
	choices dimension
}

// searchEachService searches the services one at a time, so that the work is linear
// in their number, and sets the space to the combination of their winners and its fallbacks.
func (p *Plan) searchEachService(ctx context.Context) error {
	config := &p.Baseline.Config
	order, peakRates := make([]int, len(config.Services)), make([]float64, len(config.Services))
	for i := range order {
		order[i], peakRates[i] = i, slices.Max(listMinuteRates(config, i))
	}
	// A service comes after those that it depends on, whose winners it is simulated with.
	// Otherwise the busiest comes last, so that it gets the budget that the others leave.
	slices.SortStableFunc(order, func(a, b int) int {
		return cmp.Or(cmp.Compare(len(listRequiredServices(config, a)), len(listRequiredServices(config, b))),
			cmp.Compare(peakRates[a], peakRates[b]), cmp.Compare(config.Services[a].Name, config.Services[b].Name))
	})
	winners := map[string]choice{}
	for n, service := range order {
		name, required := config.Services[service].Name, listRequiredServices(config, service)
		variant, err := p.Baseline.SelectServices(ctx, required)
		for _, other := range required {
			if err == nil {
				variant, err = variant.WithContext(ctx, winners[other]...)
			}
		}
		if err != nil {
			return err
		}
		options := Options{Stresses: p.Stresses, Headroom: p.Headroom}
		if p.Budget > 0 {
			remaining := time.Duration(servicesBudgetShare*float64(p.Budget)) - time.Since(p.StartTime)
			options.Budget = max(time.Nanosecond, remaining/time.Duration(len(order)-n))
		}
		plan := newPlan(variant, options, p.progress)
		plan.Automatic, plan.searchCount = true, len(order)
		index := slices.IndexFunc(variant.Config.Services, func(s sim.Service) bool { return s.Name == name })
		plan.setSpace(plan.buildServiceSpace(ctx, index, computeConnectionShare(config, peakRates, service)))
		result, choices, err := plan.searchService(ctx)
		if err != nil {
			return err
		}
		p.serviceResults, winners[name] = append(p.serviceResults, result), choices[0]
		p.Notes = append(p.Notes, plan.Notes...)
		p.serviceChoices = append(p.serviceChoices, serviceChoices{service, choices})
	}
	p.setCombinedSpace()
	p.addNote("Each service was searched alone, and the winners were then simulated together.")
	return ctx.Err()
}

// setCombinedSpace sets the space to the combination of the winners, and those in which every service has a fallback.
func (p *Plan) setCombinedSpace() {
	var combinations dimension
	for i := range 1 + fallbackCount {
		combinations = append(combinations, p.combineChoices(slices.Repeat([]int{i}, len(p.serviceChoices))))
	}
	combinations = slices.CompactFunc(combinations, slices.Equal)
	p.setSpace(space{combinations}, len(combinations)*len(p.serviceChoices))
}

// combineChoices returns the settings of each service's choice at choiceIndexes[service], or of its last choice.
func (p *Plan) combineChoices(choiceIndexes []int) (combination choice) {
	for _, s := range p.serviceChoices {
		combination = append(combination, s.choices[min(choiceIndexes[s.service], len(s.choices)-1)]...)
	}
	return combination
}

// addPartialFallbacks simulates the combination of the winners, and adds a candidate in which only the services
// that failed have their next fallback. It repeats that at most fallbackCount times, however many services fail.
func (s *session) addPartialFallbacks(ctx context.Context) error {
	stresses := slices.DeleteFunc(slices.Clone(s.Stresses), func(stress evaluate.Stress) bool {
		return slices.ContainsFunc(s.serviceResults, func(result *Result) bool { return slices.Contains(result.Dropped, stress) })
	})
	index, choiceIndexes := 0, make([]int, len(s.serviceChoices))
	for range fallbackCount {
		i := slices.IndexFunc(s.candidates, func(c *candidate) bool { return c.index == index })
		if i < 0 { // the screen skipped it
			break
		}
		requests, failedServices := s.newSearch(stresses).listRequests(s.candidates[i]), []int{}
		for j, request := range requests {
			result, err := s.getOutcome(ctx, requests[j:]...)
			if err != nil {
				return err
			}
			if result.Miss != nil {
				failedServices = append(failedServices, result.Miss.FailedServices...)
				request.candidate.miss = result.Miss
			}
		}
		for service := range choiceIndexes {
			if slices.Contains(failedServices, service) {
				choiceIndexes[service]++
			}
		}
		combination := s.combineChoices(choiceIndexes)
		if slices.ContainsFunc(s.space[0], func(other choice) bool { return slices.Equal(other, combination) }) {
			break
		}
		index, s.space[0] = len(s.space[0]), append(s.space[0], combination)
		if s.estimates[index] = s.estimateCandidate(ctx, combination); s.estimates[index].Skip == nil {
			s.candidates = append(s.candidates, &candidate{estimate: s.estimates[index], index: index})
			s.sortCandidates()
		}
	}
	return ctx.Err()
}

// searchService returns the result of one service's search, and its winner followed by the fallbacks.
// If the budget ended first, a candidate that is estimated to be safe replaces the winner, since the
// combination is simulated anyway. If nothing passes, the only choice is the baseline.
func (p *Plan) searchService(ctx context.Context) (*Result, dimension, error) {
	result, err := newSession(p).run(ctx)
	if errors.Is(err, context.DeadlineExceeded) { // only this service's share of the budget has ended
		return &Result{Plan: p, Stopped: err}, dimension{nil}, ctx.Err()
	} else if err != nil {
		return nil, nil, err
	}
	s, choices := result.search, dimension{nil}
	first := s.best
	isUntriedAndSafe := func(c *candidate) bool { return c.miss == nil && s.getRisk(c).isSafe() }
	if i := slices.IndexFunc(s.candidates, isUntriedAndSafe); first == nil && result.Stopped != nil && i >= 0 {
		first = s.candidates[i]
	}
	if first != nil {
		choices[0] = p.space.getSettings(first.index)
		if first == s.baseline { // it is not screened
			first.estimate = s.estimateCandidate(ctx, nil)
		}
		load := first.Load
		for _, c := range s.candidates {
			if len(choices) > fallbackCount || c.MonthlyCost <= first.MonthlyCost || c.Load >= fallbackLoadRatio*load || c.miss != nil {
				continue
			}
			// A lower load does not imply surviving the stress trials, and one service that fails rejects the combination.
			if result.Stopped != nil || s.refineCandidates(ctx, s.burnRateLimit, c) == nil && s.getRisk(c).isSafe() {
				choices, load = append(choices, p.space.getSettings(c.index)), c.Load
			}
		}
	}
	if s.best != nil && result.Stopped == nil {
		budgetContext, cancel := p.withBudgetShare(ctx, 1)
		defer cancel()
		result.Stopped = s.addResilienceCost(budgetContext, result)
		result.Sensitivities = s.rankSensitivities(budgetContext)
	}
	result.Statistics, result.search = s.computeStatistics(), nil
	return result, choices, ctx.Err()
}

// listRequiredServices returns the names of the services to simulate in the search of one: itself, and
// its upstream services if a policy reads another's metric. For enqueued jobs, their expected rate suffices.
func listRequiredServices(config *sim.Config, service int) []string {
	names := []string{config.Services[service].Name}
	readsOtherService := func(p policy.Policy) bool {
		metric, _ := p.GetMetric()
		return metric.Service != "" && metric.Service != names[0]
	}
	if slices.ContainsFunc(config.Services[service].Policies, readsOtherService) {
		for _, upstream := range config.ListUpstreamServices(service) {
			names = append(names, config.Services[upstream].Name)
		}
	}
	return names
}

// computeConnectionShare returns a service's fraction of the database's connections: the
// mean of an equal share and its share of the connections in use at each service's peak.
func computeConnectionShare(config *sim.Config, peakRates []float64, service int) float64 {
	computeInUse := func(i int) float64 {
		return peakRates[i]*config.ComputeMeanWork(&config.Services[i]).Connection + 1
	}
	total := 0.0
	for i := range config.Services {
		total += computeInUse(i)
	}
	return (computeInUse(service)/total + 1/float64(len(config.Services))) / 2
}
