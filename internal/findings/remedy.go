package findings

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/ecssim/ecssim/scenarios"
)

// Remedy is one way to resolve a finding.
type Remedy struct {
	Advice string // whole sentences
	// SuggestedSettings is one change, to be applied as a whole. It is empty if no setting expresses the advice.
	SuggestedSettings []scenarios.Setting
}

func newRemedy(changes settings, adviceFormat string, arguments ...any) Remedy {
	return Remedy{fmt.Sprintf(adviceFormat, arguments...), changes}
}

// Effect compares a run with a run on the same seed that has a remedy's settings.
type Effect struct{ Before, After Outcome }

// Outcome summarizes a run over all its services.
type Outcome struct {
	Passed        bool
	FailedCount   int64   // requests and jobs
	MissedMinutes int     // outside the SLO, in the service with the most
	MonthlyCost   float64 // US dollars

	PassedSeedCount, SeedCount int // over every seed that ran; the other fields describe the given one
}

// offer appends remedies, in order of preference and without duplicates.
// One without settings is used only if no other has any.
func (f *Finding) offer(remedies ...Remedy) {
	for _, r := range remedies {
		isSame := func(other Remedy) bool { return slices.Equal(other.SuggestedSettings, r.SuggestedSettings) }
		switch {
		case len(f.SuggestedSettings) == 0 && (len(r.SuggestedSettings) > 0 || f.Advice == ""):
			f.Remedy = r
		case len(r.SuggestedSettings) > 0 && !slices.ContainsFunc(f.ListRemedies(), isSame):
			f.Alternatives = append(f.Alternatives, r)
		}
	}
}

// ListRemedies returns the remedies that have settings, in order of preference.
func (f Finding) ListRemedies() []Remedy {
	if len(f.SuggestedSettings) == 0 {
		return nil
	}
	return append([]Remedy{f.Remedy}, f.Alternatives...)
}

// FormatMessage returns the diagnosis followed by the advice.
func (f Finding) FormatMessage() string { return joinSentences(f.Message, f.Advice) }

// findAdded returns the index of the first finding in after that has the given severity, and whose
// code and service are not in before at that severity or a higher one. It returns -1 if there is none.
func findAdded(before, after []Finding, severity Severity) int {
	return slices.IndexFunc(after, func(f Finding) bool {
		return f.Severity == severity && f.CountIn(after) > f.CountIn(before)
	})
}

// CountIn counts the findings with f's code and service that are at least as severe as f.
func (f Finding) CountIn(found []Finding) (count int) {
	for _, other := range found {
		if other.Code == f.Code && other.Service == f.Service && other.Severity.GetRank() <= f.Severity.GetRank() {
			count++
		}
	}
	return count
}

// screenRemedies removes each remedy that does not load or that adds an error of the static
// checks, which include the limits of AWS. The advice of a remedy that adds a warning names it.
func screenRemedies(variant *scenarios.Variant, found []Finding) {
	// Loading a variant takes time in proportion to its services, as does the number of findings.
	// This bound keeps the product linear: it screens the top 20 findings of 100 services.
	const maxServiceFindings = 2000
	before := RunStaticChecks(variant)
	for i := range found[:min(len(found), maxServiceFindings/len(variant.Config.Services))] {
		f, objection := &found[i], ""
		remedies := f.ListRemedies()
		if remedies == nil {
			continue
		}
		f.Remedy, f.Alternatives = Remedy{}, nil
		for _, r := range remedies {
			changed, err := variant.With(r.SuggestedSettings...)
			if err != nil {
				continue
			}
			after := RunStaticChecks(&changed)
			if j := findAdded(before, after, Error); j >= 0 {
				objection = cmp.Or(objection, "The usual fix would add an error: "+after[j].formatClause()+".")
				continue
			}
			if j := findAdded(before, after, Warning); j >= 0 {
				r.Advice = joinSentences(r.Advice, "That adds a warning: "+after[j].formatClause()+".")
			}
			f.offer(r)
		}
		f.offer(Remedy{Advice: objection})
	}
}

// formatClause returns the title for use within a sentence. An acronym keeps its case.
func (f Finding) formatClause() string {
	if word, _, _ := strings.Cut(f.Title, " "); len(word) > 1 && word == strings.ToUpper(word) {
		return f.Title
	}
	return strings.ToLower(f.Title[:1]) + f.Title[1:]
}

// RankByEffect reorders the findings of each severity by the failures that their remedy removed. A finding is
// credited with no more than the failures attributed to it, because more tasks would mask any cause.
// Without an Effect it is credited with all of them. Effects follow their root cause, and ties keep their order.
// A finding whose simulated remedy an earlier one has too becomes an effect of that one.
func RankByEffect(found []Finding) []Finding {
	scores, order := make([]float64, len(found)), make([]int, len(found))
	for i, f := range found {
		order[i], scores[i] = i, f.impactScore
		if cause := FindCauseIndex(found[:i], f); cause >= 0 {
			scores[i] = scores[cause]
		} else if f.Effect != nil {
			scores[i] = min(scores[i], float64(max(0, f.Effect.Before.FailedCount-f.Effect.After.FailedCount)))
		} else if f.IsIneffective {
			scores[i] = 0
		}
	}
	slices.SortStableFunc(order, func(a, b int) int {
		return cmp.Or(cmp.Compare(found[a].Severity.GetRank(), found[b].Severity.GetRank()), cmp.Compare(scores[b], scores[a]))
	})
	ranked := make([]Finding, len(found))
	for i, index := range order {
		f := found[index]
		// A report would otherwise show one remedy twice.
		hasEffects := slices.ContainsFunc(found, func(other Finding) bool { return other.CauseCode == f.Code })
		for _, earlier := range ranked[:i] {
			if f.CauseCode == "" && !hasEffects && earlier.CauseCode == "" && earlier.Code != f.Code && earlier.Service == f.Service &&
				f.Effect != nil && slices.Equal(earlier.SuggestedSettings, f.SuggestedSettings) {
				f.CauseCode, f.causeService = earlier.Code, earlier.Service
			}
		}
		ranked[i] = f
	}
	return ranked
}
