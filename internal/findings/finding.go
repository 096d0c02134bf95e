// Package findings diagnoses a scenario and its run: what is wrong, in the
// scenario's own numbers, and which settings to change.
//
// Each finding code has one [check], which the file that implements it
// registers. A check is a pure function of the variant and of the analysis from
// package bottleneck, so the order of the checks does not matter. links.go then
// links each effect to its cause. docs/findings.md lists the codes.
//
// A check offers remedies and does not predict what they do. remedy.go removes
// those that the static checks reject, and package advice simulates the rest.
package findings

import (
	"cmp"
	"slices"

	"github.com/ecssim/ecssim/internal/bottleneck"
	"github.com/ecssim/ecssim/internal/evaluate"
	"github.com/ecssim/ecssim/scenarios"
	"github.com/ecssim/ecssim/sim"
)

// Code identifies a kind of finding. Its value appears in reports and JSON.
type Code string

// Severity is the importance of a finding.
type Severity string

// The severities.
const (
	Error   Severity = "error"   // requests fail, or a setting cannot work
	Warning Severity = "warning" // a risk, or queueing without failures
	Note    Severity = "note"
)

// GetRank is 0 for the highest severity.
func (s Severity) GetRank() int { return slices.Index([]Severity{Error, Warning, Note}, s) }

// Finding is one diagnosed problem.
type Finding struct {
	Code     Code
	Severity Severity
	Service  string // "" if it concerns a resource that several services share
	Title    string // one line, without a final period
	Message  string // the diagnosis, in one to three sentences

	// CauseCode is the code of the finding that is this one's root cause, or "".
	// Reports show an effect as one line under its cause: its Summary, else its Title.
	CauseCode    Code
	causeService string
	Summary      string

	Remedy                // the preferred one
	Alternatives []Remedy // in order of preference

	// IsOutsideModel is set if the simulation omits the problem, so that a run cannot show whether a remedy helps.
	IsOutsideModel bool

	// Package advice sets these two.
	Effect        *Effect // of SuggestedSettings; nil if they were not simulated
	IsIneffective bool    // every remedy was simulated, and none helped

	impactScore float64 // see impact.computeScore
	// isDueToLoad marks an error of a static check that depends on the traffic. It is a
	// warning in a run that met its SLO, as are the errors of all other checks.
	isDueToLoad bool

	// The evidence by which links.go links findings.
	explainedMinutes []*minute // it accounts for their failures, so no fallback check reports them
	causedMinutes    []*minute // it can be the cause of other findings about these minutes
	symptomMinutes   []*minute // it is an effect of a finding that caused most of their impact
	knownCause       Code      // a cause that needs no other evidence
	excludedCauses   []Code    // causes that this finding outweighs
}

// GetImpactScore returns the failed requests plus the minutes of queueing that the finding and its effects account for.
func (f Finding) GetImpactScore() float64 { return f.impactScore }

// IsStatic reports whether the code's check needs no run.
func (c Code) IsStatic() bool {
	return slices.ContainsFunc(checkTable, func(other check) bool { return other.code == c && other.isStatic })
}

// attributeMinutes makes the finding both a possible cause and a possible effect in the minutes.
func (f *Finding) attributeMinutes(minutes []*minute) {
	f.causedMinutes, f.symptomMinutes = minutes, minutes
}

// check is the definition of one finding code. It has one of the three detect functions.
type check struct {
	code     Code
	isStatic bool   // it needs no run, although it cites one if there is one
	causes   []Code // the findings that it can be an effect of, in order of precedence

	detect       func(service) []Finding                                  // called for each service
	detectShared func(*scenarios.Variant, *bottleneck.Analysis) []Finding // called once
	// detectFallback reports what no other kind of check accounts for. It is
	// called for each service, with the union of those checks' explained minutes.
	detectFallback func(s service, isExplained map[*minute]bool) []Finding
}

// checkTable has one check for each code, in no meaningful order. It is constant after initialization.
var checkTable []check

func registerChecks(checks ...check) { checkTable = append(checkTable, checks...) }

// RunStaticChecks returns the findings of the static checks, the most severe first. It needs no traffic
// or endpoints. It does not screen the remedies: to display those, call RunAllChecks with a nil run.
func RunStaticChecks(variant *scenarios.Variant) []Finding {
	return runChecks(checkTable, variant, bottleneck.Analyze(&variant.Config, nil))
}

// RunAllChecks returns the findings of all checks on a variant and its run, the most severe
// first, without the remedies that add an error of the static checks. run may be nil.
func RunAllChecks(variant *scenarios.Variant, run *sim.Result) []Finding {
	found := runChecks(checkTable, variant, bottleneck.Analyze(&variant.Config, run))
	screenRemedies(variant, found)
	return found
}

// detection is a finding with its origin.
type detection struct {
	Finding
	check        *check
	serviceIndex int // sharedIndex for a finding of detectShared
}

const sharedIndex = -1

func runChecks(checks []check, variant *scenarios.Variant, analysis *bottleneck.Analysis) []Finding {
	var detections []*detection
	collect := func(c *check, serviceIndex int, findings []Finding) {
		for _, f := range findings {
			if f.Code = c.code; serviceIndex != sharedIndex {
				f.Service = analysis.Services[serviceIndex].Name
			}
			detections = append(detections, &detection{f, c, serviceIndex})
		}
	}
	var fallbacks []*check
	for i := range checks {
		switch c := &checks[i]; {
		case !c.isStatic && analysis.Run == nil:
		case c.detectFallback != nil:
			fallbacks = append(fallbacks, c)
		case c.detectShared != nil:
			collect(c, sharedIndex, c.detectShared(variant, analysis))
		default:
			for _, s := range analysis.Services {
				collect(c, s.Index, c.detect(service{s, variant}))
			}
		}
	}
	isExplained := map[*minute]bool{}
	for _, d := range detections {
		for _, m := range d.explainedMinutes {
			isExplained[m] = true
		}
	}
	for _, c := range fallbacks {
		for _, s := range analysis.Services {
			collect(c, s.Index, c.detectFallback(service{s, variant}, isExplained))
		}
	}
	if analysis.Run != nil {
		downgradeLoadErrors(detections, evaluate.CheckRun(analysis.Config, analysis.Run))
	}
	linkCauses(detections)
	slices.SortStableFunc(detections, compareDetections)
	var findings []Finding
	for _, d := range detections {
		// The minutes would keep the whole analysis in memory.
		d.explainedMinutes, d.causedMinutes, d.symptomMinutes = nil, nil, nil
		findings = append(findings, d.Finding)
	}
	return findings
}

// downgradeLoadErrors turns the errors about load into warnings in each service that passed.
func downgradeLoadErrors(detections []*detection, verdict evaluate.Verdict) {
	for _, d := range detections {
		hasFailed := slices.ContainsFunc(verdict.Failures, func(failure evaluate.Failure) bool {
			return failure.Service == d.serviceIndex || d.serviceIndex == sharedIndex
		})
		if d.Severity == Error && !hasFailed && (d.isDueToLoad || !d.check.isStatic) {
			d.Severity = Warning
		}
	}
}

// compareDetections orders by severity and impact. Ties put causes before effects and
// static checks first. Only findings of one check on one service compare equal.
func compareDetections(a, b *detection) int {
	falseFirst := func(x, y bool) int {
		switch {
		case x == y:
			return 0
		case y:
			return -1
		}
		return 1
	}
	return cmp.Or(cmp.Compare(a.Severity.GetRank(), b.Severity.GetRank()), cmp.Compare(b.impactScore, a.impactScore),
		falseFirst(a.CauseCode != "", b.CauseCode != ""), falseFirst(!a.check.isStatic, !b.check.isStatic),
		cmp.Compare(a.serviceIndex, b.serviceIndex), cmp.Compare(a.Code, b.Code))
}
