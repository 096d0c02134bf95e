package report

import (
	"fmt"
	"strings"

	"github.com/ecssim/ecssim/internal/document"
	"github.com/ecssim/ecssim/internal/evaluate"
	"github.com/ecssim/ecssim/internal/findings"
	"github.com/ecssim/ecssim/internal/format"
	"github.com/ecssim/ecssim/scenarios"
)

// stressTrials are the trials of one variant.
type stressTrials struct {
	variant *scenarios.Variant
	results []evaluate.StressResult
}

// buildStressBlocks returns a table of the trials, and the flags that reproduce those
// that failed, or all of them if showsAllFlags. It returns nothing if no trial ran.
func buildStressBlocks(groups []stressTrials, showsAllFlags bool) []document.Block {
	table := document.Table{Header: []string{"Variant", "Trial", "When", "Result"}, LabelColumns: 4}
	type command struct {
		stress evaluate.Stress
		flags  string
	}
	var variantsByCommand nameGroups[command]
	for _, group := range groups {
		name := group.variant.Name
		for _, trial := range group.results {
			outcome := "met the SLO"
			if !trial.Passed() {
				outcome = describeFailure(group.variant, trial.Failures[0])
			}
			table.AddRow(name, string(trial.Stress), describeStressTimes(group.variant, &trial), outcome)
			name = ""
			if showsAllFlags || !trial.Passed() {
				flags := mapSlice(trial.ListSettings(&group.variant.Config), func(setting scenarios.Setting) string { return scenarios.FormatFlags(setting) })
				variantsByCommand.addName(command{trial.Stress, strings.Join(flags, " \\\n")}, group.variant.Name)
			}
		}
	}
	if len(table.Rows) == 0 {
		return nil
	}
	if len(groups) == 1 {
		table = table.WithoutColumn(0)
	}
	blocks := []document.Block{document.Heading("Stress trials"), table}
	commands := mapSlice(variantsByCommand, func(group nameGroup[command]) string {
		return fmt.Sprintf("# %s, in %s\n%s", group.value.stress, format.SanitizeLine(format.List(group.names)), group.value.flags)
	})
	if len(commands) > 0 {
		blocks = append(blocks, document.Text("To see a trial in full, give ecssim run its flags:"), document.Code(strings.Join(commands, "\n")))
	}
	return blocks
}

func describeStressTimes(variant *scenarios.Variant, trial *evaluate.StressResult) string {
	var servicesByTime nameGroups[string]
	for _, event := range trial.Events {
		servicesByTime.addName(findings.FormatRunTime(variant, event.At), event.Service)
	}
	switch len(servicesByTime) {
	case 0:
		return "throughout"
	case 1:
		return servicesByTime[0].value
	}
	return format.ShortList(mapSlice(servicesByTime, func(group nameGroup[string]) string { return format.ShortList(group.names) + " " + group.value }))
}

// describeFailedStresses returns a phrase such as "failed the task_loss trial", or "" unless
// the variant failed only under stress.
func describeFailedStresses(evidence *evaluate.Evidence) string {
	if !evidence.CountPasses().AllPassed() {
		return ""
	}
	switch names := mapSlice(evidence.ListFailedStresses(), func(stress evaluate.Stress) string { return string(stress) }); len(names) {
	case 0:
		return ""
	case 1:
		return "failed the " + names[0] + " trial"
	default:
		return "failed the " + format.List(names) + " trials"
	}
}

type stressTrialJSON struct {
	Name     evaluate.Stress   `json:"name"`
	MeetsSLO bool              `json:"meets_slo"`
	Failures []failureJSON     `json:"failures"`
	Events   []stressEventJSON `json:"events"`
	Set      []string          `json:"set"`
}

type stressEventJSON struct {
	Service string `json:"service"`
	At      int    `json:"at_s"`
}

func newStressTrialsJSON(trials stressTrials) []stressTrialJSON {
	return mapSlice(trials.results, func(trial evaluate.StressResult) stressTrialJSON {
		output := stressTrialJSON{Name: trial.Stress, MeetsSLO: trial.Passed(), Failures: newFailuresJSON(trials.variant, trial.Verdict),
			Set: mapSlice(trial.ListSettings(&trials.variant.Config), scenarios.Setting.String)}
		for _, event := range trial.Events {
			output.Events = append(output.Events, stressEventJSON{event.Service, toWholeSeconds(event.At)})
		}
		return output
	})
}
