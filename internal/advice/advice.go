// Package advice simulates the remedies that findings offer. It keeps the first
// that helps, records its effect, and ranks the findings by it.
package advice

import (
	"cmp"
	"context"
	"reflect"
	"slices"

	"github.com/ecssim/ecssim/internal/evaluate"
	"github.com/ecssim/ecssim/internal/findings"
	"github.com/ecssim/ecssim/internal/parallel"
	"github.com/ecssim/ecssim/scenarios"
	"github.com/ecssim/ecssim/sim"
)

// batchSize is the number of findings whose next remedy is simulated concurrently. It is a
// constant, and not the core count, because it determines where the budget runs out.
const batchSize = 4

// Subject is a variant's run on the given seed, with its findings and its passes over every seed.
type Subject struct {
	*evaluate.Run
	PassCount evaluate.PassCount
	Findings  []findings.Finding
}

// Verify returns a copy of each subject's findings, with their remedies simulated on the given seed and, if they pass
// there, on the subject's other seeds. budget is in simulated requests; a remedy beyond it gets no Effect.
func Verify(ctx context.Context, subjects []Subject, budget int64) ([][]findings.Finding, error) {
	v := verifier{budget: budget}
	verified := make([][]findings.Finding, len(subjects))
	for i, subject := range subjects {
		verified[i] = slices.Clone(subject.Findings)
		v.trials = append(v.trials, &trial{variant: subject.Variant, measurement: newMeasurement(subject.Run, subject.Findings)})
		v.trials[i].measurement.setSeedCounts(subject.PassCount)
	}
	for pending := listSearches(v.trials, verified); len(pending) > 0; pending = slices.DeleteFunc(pending, (*search).isDone) {
		// A batch has one priority, so that a lower one gets only the budget that the higher ones leave.
		peers := slices.DeleteFunc(slices.Clone(pending), func(s *search) bool { return s.priority != pending[0].priority })
		batch := peers[:min(batchSize, len(peers))]
		if err := v.advanceSearches(ctx, batch, peers[len(batch):]); err != nil {
			return nil, err
		}
	}
	for i := range verified {
		if subjects[i].SumOutcomes().Errors.Total() > 0 {
			verified[i] = findings.RankByEffect(verified[i])
		}
	}
	return verified, nil
}

// The priorities follow what a report displays.
const (
	priorityDisplayed = iota // a root cause, in the first variant that has it
	priorityRepeated         // a root cause that an earlier variant has too
	priorityEffect           // the effect of another finding; only JSON has its remedy
)

// listSearches returns a search for each finding that has a remedy, by priority, severity and rank.
func listSearches(baselines []*trial, found [][]findings.Finding) (searches []*search) {
	for i := range found {
		rank := 0
		for j := range found[i] {
			f := &found[i][j]
			s := &search{finding: f, baseline: baselines[i], remedies: f.ListRemedies(), rank: rank, priority: priorityEffect}
			if f.CauseCode == "" {
				s.priority, rank = priorityDisplayed, rank+1
				if slices.ContainsFunc(searches, func(other *search) bool {
					return other.priority == priorityDisplayed && other.baseline != s.baseline &&
						other.finding.Code == f.Code && other.finding.Service == f.Service && other.finding.Severity == f.Severity
				}) {
					s.priority = priorityRepeated
				}
			}
			if !s.isDone() && !f.IsOutsideModel {
				searches = append(searches, s)
			}
		}
	}
	slices.SortStableFunc(searches, func(a, b *search) int {
		return cmp.Or(cmp.Compare(a.priority, b.priority), cmp.Compare(a.finding.Severity.GetRank(), b.finding.Severity.GetRank()), cmp.Compare(a.rank, b.rank))
	})
	return searches
}

// trial is one configuration and its run.
type trial struct {
	variant     *scenarios.Variant
	measurement *measurement // nil until it is simulated
}

type verifier struct {
	budget int64    // the simulated requests that remain
	trials []*trial // the variants as given, then each distinct remedy
}

// advanceSearches simulates the next remedy of each search. Further seeds leave the budget of one run for each waiting search.
func (v *verifier) advanceSearches(ctx context.Context, searches, waiting []*search) error {
	trials, firstNew := make([]*trial, len(searches)), len(v.trials)
	for i, s := range searches {
		changed, err := s.baseline.variant.WithContext(ctx, s.remedies[0].SuggestedSettings...)
		if err == nil {
			trials[i] = v.findOrAddTrial(&changed, s.baseline.measurement.requestCount)
		}
	}
	added := v.trials[firstNew:]
	err := parallel.ForEach(ctx, len(added), func(ctx context.Context, index int) error {
		run, err := evaluate.SimulateVariant(ctx, added[index].variant)
		if err == nil {
			added[index].measurement = newMeasurement(&run, findings.RunAllChecks(run.Variant, run.Result))
		}
		return err
	})
	if err := cmp.Or(err, ctx.Err()); err != nil {
		return err
	}
	var reservedBudget int64
	for _, s := range waiting {
		reservedBudget += s.baseline.measurement.requestCount
	}
	for i, s := range searches {
		if trials[i] == nil {
			s.remedies = nil
			continue
		}
		before, after := s.baseline.measurement, trials[i].measurement
		cost := int64(before.SeedCount-after.SeedCount) * after.requestCount
		if after.Passed && s.priority != priorityEffect && cost > 0 && cost <= v.budget-reservedBudget && computeBenefit(s.finding, before, after) != noBenefit {
			v.budget -= cost
			if err := trials[i].runRepeats(ctx, before.SeedCount); err != nil {
				return err
			}
		}
		s.recordTrial(after)
	}
	return nil
}

// runRepeats extends a trial that passed on the given seed to seedCount seeds.
func (t *trial) runRepeats(ctx context.Context, seedCount int) error {
	repeats, err := evaluate.RunRepeats(ctx, []sim.Config{t.variant.Config}, seedCount, nil)
	count := evaluate.PassCount{Passed: 1, Total: 1}
	for _, repeat := range repeats {
		count.Add(repeat.Verdict)
	}
	t.measurement.setSeedCounts(count)
	return err
}

// findOrAddTrial returns the trial with the variant's configuration, or nil if a new one exceeds the budget.
func (v *verifier) findOrAddTrial(variant *scenarios.Variant, requestCount int64) *trial {
	config := variant.Config
	for _, t := range v.trials {
		if config.Name = t.variant.Config.Name; reflect.DeepEqual(&t.variant.Config, &config) {
			return t
		}
	}
	if requestCount > v.budget {
		return nil
	}
	v.budget -= requestCount
	v.trials = append(v.trials, &trial{variant: variant})
	return v.trials[len(v.trials)-1]
}

// search selects one finding's remedy. After each trial the finding holds the best result so far.
type search struct {
	finding        *findings.Finding
	baseline       *trial
	remedies       []findings.Remedy // those left to simulate
	priority, rank int
}

func (s *search) isDone() bool { return len(s.remedies) == 0 }

// recordTrial consumes the next remedy. The first that resolves the finding ends the
// search. If none does, the finding keeps the first that helps in part.
func (s *search) recordTrial(after *measurement) {
	f, before, remedy := s.finding, s.baseline.measurement, s.remedies[0]
	s.remedies, f.Alternatives = s.remedies[1:], nil
	benefit := computeBenefit(f, before, after)
	switch {
	case after.isPassByChance() && before.PassedSeedCount == before.SeedCount:
		benefit = noBenefit
	case after.isPassByChance(), f.Effect != nil && f.Effect.After.Passed && !after.Passed:
		benefit = min(benefit, partialBenefit) // a later remedy may pass on every seed, or an earlier one came closer
	}
	switch {
	case benefit == fullBenefit:
		s.remedies = nil
		fallthrough
	case benefit == partialBenefit && f.Effect == nil:
		f.Remedy, f.Effect = remedy, &findings.Effect{Before: before.Outcome, After: after.Outcome}
	case f.Effect != nil:
	case s.isDone():
		f.Remedy, f.IsIneffective = findings.Remedy{}, true
	default:
		f.Remedy = s.remedies[0]
	}
}
