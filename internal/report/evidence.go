package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/ecssim/ecssim/internal/evaluate"
	"github.com/ecssim/ecssim/internal/findings"
	"github.com/ecssim/ecssim/internal/format"
	"github.com/ecssim/ecssim/scenarios"
)

// describeSeeds returns a phrase such as "missed on 5 of 5 seeds, 420 to 670 failures".
func describeSeeds(evidence *evaluate.Evidence) string {
	text := "missed "
	if evidence.CountPasses().AllPassed() {
		text = "met "
	}
	return strings.TrimSuffix(text+formatSeedCount(evidence)+", "+formatFailureRange(evidence), ", ")
}

// formatSeedCount returns "on 2 of 5 seeds": those that failed, or all if none did. It names a failed seed unless the given one failed.
func formatSeedCount(evidence *evaluate.Evidence) string {
	count := evidence.CountPasses()
	text := fmt.Sprintf("on %d of %d seeds", cmp.Or(count.Total-count.Passed, count.Total), count.Total)
	if index := slices.IndexFunc(evidence.Seeds, func(seed evaluate.SeedResult) bool { return !seed.Passed() }); index > 0 {
		text += fmt.Sprintf(" (such as --seed %d)", evidence.Seeds[index].Seed)
	}
	return text
}

// formatFailureRange returns the range of failed requests over the seeds, or "" if none failed.
func formatFailureRange(evidence *evaluate.Evidence) string {
	switch minimum, _, maximum := evidence.SummarizeFailedCounts(); {
	case minimum < maximum:
		return format.Integer(minimum) + " to " + format.Plural(maximum, "failure")
	case maximum > 0:
		return format.Plural(maximum, "failure") + " each"
	}
	return ""
}

// describeSensitivity returns a sentence that names the guesses that reverse the
// verdict of subject, or "" if there is none.
func describeSensitivity(subject string, evidence *evaluate.Evidence) string {
	if len(evidence.SensitiveTo) == 0 {
		return ""
	}
	verb := "meets"
	if evidence.CountPasses().AllPassed() {
		verb = "misses"
	}
	const maxCount = 3
	settings := mapSlice(evidence.SensitiveTo, scenarios.Setting.String)
	if len(settings) > maxCount {
		settings = append(settings[:maxCount-1], fmt.Sprintf("%d others (see --json)", len(settings)-maxCount+1))
	}
	return fmt.Sprintf("That depends on an assumption: %s %s the SLO with %s.", subject, verb, format.Alternatives(settings))
}

// describeRisk returns the title of the first error or warning that is not the effect
// of another, with the codes of all of them. It returns "" if there is none.
func describeRisk(found []findings.Finding) string {
	var codes []string
	var title string
	for _, finding := range found {
		if code := "[" + string(finding.Code) + "]"; finding.Severity != findings.Note && finding.CauseCode == "" && !slices.Contains(codes, code) {
			codes, title = append(codes, code), cmp.Or(title, finding.Title)
		}
	}
	switch len(codes) {
	case 0:
		return ""
	case 1:
		return fmt.Sprintf("%s (%s)", codes[0], title)
	}
	return fmt.Sprintf("%s (%s) and %s", codes[0], title, strings.Join(codes[1:], ", "))
}

// describeRisks returns a sentence for each distinct risk among the recommended
// variants, each preceded by a space.
func describeRisks(names []string, findingsByVariant [][]findings.Finding) (text string) {
	var groups nameGroups[string]
	for i, name := range names {
		groups.addName(describeRisk(findingsByVariant[i]), name)
	}
	for _, group := range groups {
		subject := format.ShortList(group.names) + " still risk"
		switch {
		case group.value == "":
			continue
		case len(names) == 1:
			subject = "It still risks"
		case len(groups) == 1:
			subject = "Each still risks"
		case len(group.names) == 1:
			subject += "s"
		}
		text += fmt.Sprintf(" %s %s.", subject, group.value)
	}
	return text
}

type settingJSON struct {
	Path  string `json:"path"`
	Value any    `json:"value"`
}

// guessesJSON has the keys of a variant that describe its guesses.
type guessesJSON struct {
	SensitiveTo []settingJSON `json:"sensitive_to"`
	Untested    []settingJSON `json:"untested_assumptions"`
}

func newGuessesJSON(sensitivity evaluate.Sensitivity) guessesJSON {
	convert := func(setting scenarios.Setting) settingJSON { return settingJSON{setting.Path, setting.DecodeValue()} }
	return guessesJSON{mapSlice(sensitivity.SensitiveTo, convert), mapSlice(sensitivity.UntestedGuesses, convert)}
}

type runsJSON struct {
	Count          int `json:"count"`
	Passed         int `json:"passed"`
	FailedRequests struct {
		Min int64 `json:"min"`
		Max int64 `json:"max"`
	} `json:"failed_requests"`
	FailedSeeds []uint64 `json:"failed_seeds"`
}

func newRunsJSON(evidence *evaluate.Evidence) runsJSON {
	count := evidence.CountPasses()
	runs := runsJSON{Count: count.Total, Passed: count.Passed}
	runs.FailedRequests.Min, _, runs.FailedRequests.Max = evidence.SummarizeFailedCounts()
	for _, seed := range evidence.Seeds {
		if !seed.Passed() {
			runs.FailedSeeds = append(runs.FailedSeeds, seed.Seed)
		}
	}
	return runs
}
