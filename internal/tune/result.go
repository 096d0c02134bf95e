package tune

import (
	"cmp"
	"context"
	"maps"
	"math"
	"slices"

	"github.com/ecssim/ecssim/internal/evaluate"
	"github.com/ecssim/ecssim/internal/findings"
	"github.com/ecssim/ecssim/scenarios"
)

// Result is the outcome of a search.
type Result struct {
	*Plan
	Current Point   // the baseline
	Best    *Point  // the winner if it Passed, else the closest to passing; nil if no run was completed
	Points  []Point // the candidates whose runs were completed, lowest monthly cost first

	Changes     []Change           // the settings of Best that make a difference to the baseline
	BestVariant scenarios.Variant  // the baseline with the settings of Best
	Findings    []findings.Finding // the static warnings about BestVariant

	// The following are set for a winner, and may be incomplete if the search was stopped.
	StressOutcomes []StressOutcome   // of the required and the reported trials
	Dropped        []evaluate.Stress // required trials that no candidate survived
	NarrowMiss     *Miss             // for a winning baseline, a peak-only trial that it failed
	ResilienceCost float64           // US dollars a month above the cheapest candidate that passes without stress trials
	Sensitivities  []Sensitivity     // highest first
	Evidence       evaluate.Evidence // the scenario's seed, and the assumptions on which its verdict depends
	Statistics

	Stopped error               // why the search ended early, if it did
	Next    []scenarios.Setting // the candidate that it would have simulated next

	search *search
}

// HasWinner reports whether a candidate passed every trial that was not dropped.
func (r *Result) HasWinner() bool { return r.Best != nil && r.Best.Passed }

// StressOutcome is the winner's result in one stress trial on the scenario's seed.
type StressOutcome struct {
	evaluate.StressResult       // without its Result
	Miss                  *Miss // nil if it passed
}

// Statistics count the candidates, and the work spent on them.
type Statistics struct {
	CandidateCount, ScreenedCount int
	SimulatedCount                int     // at least in part
	Skipped                       []Skip  // most frequent first
	Effort                        float64 // simulated work, in runs of the baseline
}

// Skip is one reason for which candidates were not simulated.
type Skip struct {
	Reason  string
	Example string `json:",omitempty"` // the message for the first such candidate
	Count   int    `json:",omitempty"`
}

// Point is a candidate, with the figures of its complete run on the scenario's seed.
type Point struct {
	Settings    []scenarios.Setting
	Differences []scenarios.Setting // the values in which it differs from the best
	Figures
	Passed     bool  // every trial
	Miss       *Miss // a trial that it is known to fail
	OnFrontier bool  // no cheaper point has as few errors and as low a p99, or meets an SLO that this one misses
}

// buildResult returns the result of the final search, which err stopped unless it is nil.
func (s *search) buildResult(err error) *Result {
	result := &Result{Plan: s.Plan, Stopped: err, search: s}
	for _, stress := range s.Stresses {
		if !slices.Contains(s.stresses, stress) {
			result.Dropped = append(result.Dropped, stress)
		}
	}
	if i := slices.IndexFunc(s.candidates, func(c *candidate) bool { return !c.isSimulated && c.BurnRate <= s.burnRateLimit }); err != nil && i >= 0 {
		result.Next = s.space.getSettings(s.candidates[i].index)
	}
	return result
}

// addDetails runs what only the report needs.
func (s *search) addDetails(ctx context.Context, result *Result) error {
	if s.best == nil {
		return s.completeRuns(ctx, s.selectClosest())
	}
	if err := cmp.Or(s.completeRuns(ctx, s.selectRunnersUp()), s.addResilienceCost(ctx, result), s.evaluateRunnersUp(ctx, result)); err != nil {
		return err
	}
	for _, stress := range slices.Concat(s.Stresses, s.ReportedStresses) {
		if _, err := s.getOutcome(ctx, trialRequest{s.best, trialKey{Candidate: s.best.index, Trial: Trial{Stress: stress}}}); err != nil {
			return err
		}
	}
	result.Sensitivities = s.rankSensitivities(ctx)
	return cmp.Or(s.findNarrowMiss(ctx, result), s.testAssumptions(ctx, result), ctx.Err())
}

// evaluateRunnersUp runs the trials of the candidates next below the winner in cost that met the SLO
// and that only an estimate rejected. Each either replaces the winner, or gets the reason why it does not.
func (s *search) evaluateRunnersUp(ctx context.Context, result *Result) error {
	const maxFailureCount = 2 // the cheaper runners-up in the terminal
	runnersUp := slices.DeleteFunc(slices.Clone(s.candidates), func(c *candidate) bool { return c.figures == nil || !c.figures.MeetsSLO || s.evaluated[c] })
	slices.SortStableFunc(runnersUp, func(a, b *candidate) int { return cmp.Compare(b.figures.MonthlyCost, a.figures.MonthlyCost) })
	lastCost, failureCount := s.best.figures.MonthlyCost, 0
	for _, c := range runnersUp {
		if failureCount == maxFailureCount || c.figures.MonthlyCost > lastCost*(1-minSaving) {
			continue
		}
		previous := s.best
		if err := s.evaluateCandidate(ctx, c); err != nil {
			return err
		}
		if lastCost = c.figures.MonthlyCost; s.best == previous {
			failureCount++
		}
		result.ResilienceCost = max(0, result.ResilienceCost-(previous.figures.MonthlyCost-s.best.figures.MonthlyCost))
	}
	return nil
}

// findNarrowMiss runs the trials from which a winning baseline is exempt, so that the report can warn of a small margin.
func (s *search) findNarrowMiss(ctx context.Context, result *Result) error {
	if s.best != s.baseline {
		return nil
	}
	s.baseline.Peaks = s.estimateCandidate(ctx, nil).Peaks
	var requests []trialRequest
	for _, trial := range s.selectTrials(listAllTrials(s.stresses), s.baseline.Peaks) {
		requests = append(requests, trialRequest{s.baseline, trialKey{Candidate: baselineIndex, Trial: trial}})
	}
	for i := 0; i < len(requests) && result.NarrowMiss == nil; i++ {
		outcome, err := s.getOutcome(ctx, requests[i:]...)
		if err != nil {
			return err
		}
		result.NarrowMiss = outcome.Miss
	}
	return nil
}

// testAssumptions finds the assumed values on which the winner's verdict depends, if the budget covers a run.
func (s *search) testAssumptions(ctx context.Context, result *Result) error {
	if s.runWork > evaluate.SensitivityBudget {
		return nil
	}
	runner, err := s.getRunner(ctx, s.best)
	if err != nil {
		return err
	}
	simulated, err := runner.getUnstressedRun(ctx, trialPart{config: runner.variant.Config})
	if err != nil {
		return err
	}
	run := evaluate.NewRun(&runner.variant, simulated)
	result.Evidence.Seeds = []evaluate.SeedResult{evaluate.NewSeedResult(&run.Config, simulated)}
	// Each service adds assumptions, and each assumption takes a run of every service, so the runs are limited too.
	const maxRunCount, minBudget = 4, 2_000_000
	budget := min(evaluate.SensitivityBudget, max(maxRunCount*evaluate.CountSimulatedRequests(simulated), minBudget))
	sensitivities, err := evaluate.FindSensitivities(ctx, []evaluate.SensitivitySubject{{Run: &run, Seeds: result.Evidence.Seeds}}, budget)
	if err == nil {
		result.Evidence.Sensitivity = sensitivities[0]
	}
	return err
}

func (s *search) addResilienceCost(ctx context.Context, result *Result) error {
	for _, service := range s.serviceResults {
		result.ResilienceCost += service.ResilienceCost
	}
	if s.serviceResults != nil || len(s.stresses) == 0 {
		return nil
	}
	unstressed := s.newSearch(nil)
	unstressed.best, unstressed.evaluated[s.best] = s.best, true
	// It is not recommended, so of a long run only the peak is repeated.
	unstressed.trials = slices.DeleteFunc(unstressed.trials, func(trial Trial) bool { return trial.SeedIndex > 0 && s.best.Peaks.isExpensive(trial) })
	err := unstressed.findBest(ctx)
	result.ResilienceCost = s.best.figures.MonthlyCost - unstressed.best.figures.MonthlyCost
	return err
}

// selectClosest returns the three simulated candidates that failed latest in their runs.
func (s *search) selectClosest() []*candidate {
	closest := slices.DeleteFunc(slices.Clone(s.candidates), func(c *candidate) bool { return c.miss == nil })
	slices.SortStableFunc(closest, func(a, b *candidate) int {
		return cmp.Or(cmp.Compare(b.miss.At, a.miss.At), cmp.Compare(a.BurnRate, b.BurnRate), cmp.Compare(a.Load, b.Load))
	})
	closest = slices.CompactFunc(closest, func(a, b *candidate) bool { return a.MonthlyCost == b.MonthlyCost && a.Load == b.Load })
	return closest[:min(len(closest), 3)]
}

// selectRunnersUp returns the safest candidate at each of several costs around the
// winner's, which show the effect of a higher or lower cost. It omits a cost that a completed run is near.
func (s *search) selectRunnersUp() (selected []*candidate) {
	if len(s.candidates) == 0 {
		return nil
	}
	factors := []float64{1.15, 0.9, 1.4, 0.75}
	if float64(len(factors))*s.runWork > minRecheckWork {
		factors = factors[:2]
	}
	for _, factor := range factors {
		computeGap := func(c *candidate) float64 { return math.Abs(c.MonthlyCost - factor*s.best.figures.MonthlyCost) }
		const maxGap = 0.05 // of the winner's cost: half of the smallest step
		if slices.ContainsFunc(s.candidates, func(c *candidate) bool { return c.figures != nil && computeGap(c) < maxGap*s.best.figures.MonthlyCost }) {
			continue
		}
		nearest := slices.MinFunc(s.candidates, func(a, b *candidate) int { return cmp.Compare(computeGap(a), computeGap(b)) })
		for _, c := range s.candidates {
			isSimilarCost := computeGap(c) <= computeGap(nearest)+minSaving*nearest.MonthlyCost
			if isSimilarCost && cmp.Or(cmp.Compare(c.BurnRate, nearest.BurnRate), cmp.Compare(c.Load, nearest.Load)) < 0 {
				nearest = c
			}
		}
		selected = append(selected, nearest)
	}
	return selected
}

func (s *search) completeRuns(ctx context.Context, candidates []*candidate) error {
	var requests []trialRequest
	for _, c := range candidates {
		if request := (trialRequest{c, trialKey{Candidate: c.index, Complete: true}}); c.figures == nil && !slices.Contains(requests, request) {
			requests = append(requests, request)
		}
	}
	err := s.prefetchTrials(ctx, requests...)
	for _, c := range candidates {
		err = cmp.Or(err, s.completeRun(ctx, c))
	}
	return err
}

// addPoints adds the completed runs to the result, and selects the best.
func (s *search) addPoints(ctx context.Context, result *Result) {
	newPoint := func(c *candidate) Point {
		point := Point{Settings: s.space.getSettings(c.index), Figures: *c.figures, Miss: c.miss, Passed: c == s.best}
		if point.Passed {
			point.Miss = nil // it may have failed a dropped trial
		}
		return point
	}
	result.Current = newPoint(s.baseline)
	for _, stress := range evaluate.ListStresses() {
		if s.best == nil || !slices.Contains(s.Stresses, stress) && !slices.Contains(s.ReportedStresses, stress) {
			continue
		}
		if outcome, ok := s.outcomes[trialKey{Candidate: s.best.index, Trial: Trial{Stress: stress}}]; ok && outcome.stressed != nil {
			result.StressOutcomes = append(result.StressOutcomes, StressOutcome{*outcome.stressed, outcome.Miss})
		}
	}
	if s.best == s.baseline {
		result.Points = append(result.Points, result.Current)
	}
	for _, c := range s.candidates {
		if c.figures != nil {
			result.Points = append(result.Points, newPoint(c))
		}
	}
	if len(result.Points) == 0 {
		return
	}
	slices.SortStableFunc(result.Points, func(a, b Point) int { return cmp.Compare(a.MonthlyCost, b.MonthlyCost) })
	for i := range result.Points {
		if point := &result.Points[i]; result.Best == nil || isCloserToPassing(point, result.Best) {
			result.Best = point
		}
	}
	result.markFrontier()
	result.BestVariant, _ = s.buildVariant(ctx, result.Best.Settings) // it was simulated, so it is valid
	result.Changes = s.listChanges(ctx, result.Best.Settings)
	for i := range result.Points {
		result.Points[i].Differences = s.listDifferences(ctx, result.Points[i].Settings, result.Best.Settings, &result.BestVariant)
	}
	result.Findings = slices.DeleteFunc(findings.RunAllChecks(&result.BestVariant, nil), func(f findings.Finding) bool { return f.Severity == findings.Note })
}

func isCloserToPassing(a, b *Point) bool {
	if a.Passed || b.Passed || a.MeetsSLO != b.MeetsSLO {
		return !b.Passed && a.MeetsSLO
	}
	x, y := a.Worst, b.Worst
	return cmp.Or(cmp.Compare(x.MinutesOutside, y.MinutesOutside), cmp.Compare(x.ErrorRate, y.ErrorRate), cmp.Compare(x.P99, y.P99)) < 0
}

// markFrontier excludes points that are cheaper than the winner and met the SLO only in this run.
func (r *Result) markFrontier() {
	var frontier []*Point
	for i := range r.Points {
		point := &r.Points[i]
		isUnconfirmed := r.Best.Passed && point.MeetsSLO && !point.Passed && point.MonthlyCost <= r.Best.MonthlyCost
		isDominated := slices.ContainsFunc(frontier, func(cheaper *Point) bool {
			return cheaper.ErrorRate <= point.ErrorRate && cheaper.P99 <= point.P99
		}) || !point.MeetsSLO && slices.ContainsFunc(r.Points[:i], func(cheaper Point) bool { return cheaper.MeetsSLO })
		if point.OnFrontier = point == r.Best || !isUnconfirmed && !isDominated; point.OnFrontier {
			frontier = append(frontier, point)
		}
	}
}

func (s *session) computeStatistics() Statistics {
	total := Statistics{CandidateCount: s.space.countCandidates(), ScreenedCount: len(s.estimates), Effort: s.spentWork / s.runWork}
	addSkip := func(skip Skip) {
		if i := slices.IndexFunc(total.Skipped, func(other Skip) bool { return other.Reason == skip.Reason }); i >= 0 {
			total.Skipped[i].Count += skip.Count
		} else {
			total.Skipped = append(total.Skipped, skip)
		}
	}
	for _, index := range slices.Sorted(maps.Keys(s.estimates)) {
		if skip := s.estimates[index].Skip; skip != nil {
			addSkip(Skip{skip.Reason, skip.Example, 1})
		}
	}
	for _, c := range s.candidates {
		if c.isSimulated {
			total.SimulatedCount++
		}
	}
	for _, service := range s.serviceResults {
		total.CandidateCount += service.CandidateCount
		total.ScreenedCount += service.ScreenedCount
		total.SimulatedCount += service.SimulatedCount
		total.Effort += service.Effort * service.runWork / s.runWork
		for _, skip := range service.Skipped {
			addSkip(skip)
		}
	}
	slices.SortStableFunc(total.Skipped, func(a, b Skip) int { return cmp.Compare(b.Count, a.Count) })
	return total
}
