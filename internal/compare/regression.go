package compare

import (
	"context"
	"slices"

	"github.com/ecssim/ecssim/internal/evaluate"
	"github.com/ecssim/ecssim/internal/findings"
	"github.com/ecssim/ecssim/internal/parallel"
	"github.com/ecssim/ecssim/scenarios"
	"github.com/ecssim/ecssim/sim"
)

// RegressionKind is the rule by which the head is worse than the base. The values appear in JSON.
type RegressionKind string

// The kinds of regression.
const (
	NewFailure       RegressionKind = "new_failure"        // a service passed on every seed, or is new, and now fails
	WorseFailure     RegressionKind = "worse_failure"      // a service failed already, and is significantly worse
	NewStressFailure RegressionKind = "new_stress_failure" // a service passed a stress trial, and now fails it
	NewFinding       RegressionKind = "new_finding"        // a static check has a new blocking finding
)

// ServiceChange is how often one of the head's services failed on each side.
type ServiceChange struct {
	Service                    string
	IsNew                      bool // the base does not have it
	BaseFailures, HeadFailures int  // seeds

	Difference *Difference // the first metric of quality that is significantly worse, or nil
}

// Regression is one way in which the head is worse than the base.
type Regression struct {
	Kind RegressionKind
	ServiceChange
	Stress  evaluate.Stress  // of NewStressFailure, whose failures are those of the trial
	Finding findings.Finding // of NewFinding, which has no failures
}

// ChangeResult is the outcome of [RunChange].
type ChangeResult struct {
	*scenarios.Change
	Regressions []Regression
	Tolerated   []ServiceChange // the services that fail on either side, and have no regression of the SLO
	NewWarnings []findings.Finding
}

// RunChange compares the head of a change with its base, and lists the regressions. The last of the
// result's Variants is the head. Without a base it is the only one, and each of its services is new.
func RunChange(ctx context.Context, change *scenarios.Change, options Options) (*Result, error) {
	variants := change.Head.Variants
	if change.Base != nil {
		variants = slices.Concat(change.Base.Variants, variants)
	}
	result, err := Run(ctx, variants, options)
	if err != nil {
		return nil, err
	}
	base, head := &Variant{Variant: &scenarios.Variant{}}, result.Variants[len(variants)-1]
	var baseFindings []findings.Finding
	if change.Base != nil {
		base = result.Variants[0]
		baseFindings = findings.RunStaticChecks(base.Variant)
	}
	result.Change = &ChangeResult{Change: change}
	result.Change.compareFindings(baseFindings, findings.RunAllChecks(head.Variant, nil))
	result.Change.compareServices(base, head)
	return result, result.Change.compareStresses(ctx, base, head, result.Seeds)
}

// compareFindings takes the findings of the static checks only. Those of a run depend on the seed,
// and a partial repair changes their codes; compareServices covers the failures that they explain.
func (c *ChangeResult) compareFindings(base, head []findings.Finding) {
	for _, finding := range head {
		switch {
		case finding.CountIn(head) <= finding.CountIn(base):
		// A pool below the threads is only a warning until requests time out, which takes just one slow query.
		case finding.Severity == findings.Error || finding.Code == findings.CodePoolBelowThreads:
			c.Regressions = append(c.Regressions, Regression{Kind: NewFinding, Service: finding.Service, Finding: finding})
		case finding.Severity == findings.Warning:
			c.NewWarnings = append(c.NewWarnings, finding)
		}
	}
}

func (c *ChangeResult) compareServices(base, head *Variant) {
	listVerdicts := func(variant *Variant) (verdicts []evaluate.Verdict) {
		for _, seed := range variant.Seeds {
			verdicts = append(verdicts, seed.Verdict)
		}
		return verdicts
	}
	runCount := len(head.Seeds)
	for _, service := range countFailures(base, head, listVerdicts(base), listVerdicts(head)) {
		if !service.IsNew {
			outcome := summarizeDifferences(newPairedTest(runCount).compareSamples(base.selectSamples(service.Service), head.selectSamples(service.Service)))
			if outcome.Quality == evaluate.Worse {
				service.Difference = &outcome.QualityDifference
			}
		}
		isWorse := service.HeadFailures > 0 && (service.Difference != nil || service.hasMoreFailures(runCount))
		switch {
		case isWorse && service.BaseFailures == 0:
			c.Regressions = append(c.Regressions, Regression{Kind: NewFailure, ServiceChange: service})
		case isWorse:
			c.Regressions = append(c.Regressions, Regression{Kind: WorseFailure, ServiceChange: service})
		case service.BaseFailures+service.HeadFailures > 0:
			c.Tolerated = append(c.Tolerated, service)
		}
	}
}

// compareStresses repeats on every seed each trial that the head newly fails on the first, to exclude chance.
func (c *ChangeResult) compareStresses(ctx context.Context, base, head *Variant, seeds []uint64) error {
	for index, trial := range head.Stresses {
		var verdicts [2][]evaluate.Verdict // of the base and the head, by seed
		for side, variant := range []*Variant{base, head} {
			if variant.Stresses != nil {
				verdicts[side] = []evaluate.Verdict{variant.Stresses[index].Verdict}
			}
		}
		if !slices.ContainsFunc(countFailures(base, head, verdicts[0], verdicts[1]), func(s ServiceChange) bool { return s.HeadFailures > s.BaseFailures }) {
			continue
		}
		for side, variant := range []*Variant{base, head} {
			if variant.Stresses == nil {
				continue
			}
			repeats, err := parallel.Map(ctx, len(seeds)-1, func(ctx context.Context, run int) (evaluate.Verdict, error) {
				config := evaluate.ApplyDefaultSLOs(variant.Config)
				config.Seed = seeds[run+1]
				repeat, err := evaluate.RunStress(ctx, config, variant.FirstRun.Result, trial.Stress, evaluate.DefaultHeadroom)
				return repeat.Verdict, err
			})
			if err != nil {
				return err
			}
			verdicts[side] = append(verdicts[side], repeats...)
		}
		for _, service := range countFailures(base, head, verdicts[0], verdicts[1]) {
			if service.hasMoreFailures(len(seeds)) && !c.isWorseWithoutStress(service.Service) {
				c.Regressions = append(c.Regressions, Regression{Kind: NewStressFailure, ServiceChange: service, Stress: trial.Stress})
			}
		}
	}
	return nil
}

func (c *ChangeResult) isWorseWithoutStress(service string) bool {
	return slices.ContainsFunc(c.Regressions, func(r Regression) bool {
		return r.Service == service && (r.Kind == NewFailure || r.Kind == WorseFailure)
	})
}

// countFailures counts, for each of the head's services, the verdicts of each side in which it failed.
func countFailures(base, head *Variant, baseVerdicts, headVerdicts []evaluate.Verdict) (services []ServiceChange) {
	count := func(verdicts []evaluate.Verdict, serviceIndex int) (failedCount int) {
		for _, verdict := range verdicts {
			if slices.ContainsFunc(verdict.Failures, func(failure evaluate.Failure) bool { return failure.Service == serviceIndex }) {
				failedCount++
			}
		}
		return failedCount
	}
	for headIndex, service := range head.Config.Services {
		baseIndex := base.findServiceIndex(service.Name)
		services = append(services, ServiceChange{Service: service.Name, IsNew: baseIndex < 0,
			BaseFailures: count(baseVerdicts, baseIndex), HeadFailures: count(headVerdicts, headIndex)})
	}
	return services
}

// hasMoreFailures reports whether the head fails on more seeds than chance explains: on half of all
// seeds more, and at least 2 more. For two equal sides and 10 seeds the probability of that is
// highest when each seed fails with probability 0.5: P(Binomial(20, 0.5) >= 15) = 2.1%.
// A new service has no baseline, so it must pass on every seed.
func (s ServiceChange) hasMoreFailures(runCount int) bool {
	increase := s.HeadFailures - s.BaseFailures
	return s.IsNew && increase > 0 || increase >= 2 && 2*increase >= runCount
}

func (v *Variant) findServiceIndex(name string) int {
	return slices.IndexFunc(v.Config.Services, func(service sim.Service) bool { return service.Name == name })
}

// selectSamples returns the variant's samples as if the named service were the whole scenario.
func (v *Variant) selectSamples(name string) []sample {
	index, selected := v.findServiceIndex(name), make([]sample, len(v.samples))
	for i, run := range v.samples {
		serviceScope := run.scopes[min(index+1, len(run.scopes)-1)] // a lone service has only the scenario's scope
		serviceScope.service = ""
		selected[i].scopes = []scope{serviceScope}
	}
	return selected
}
