package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/ecssim/ecssim/internal/document"
	"github.com/ecssim/ecssim/internal/format"
	"github.com/ecssim/ecssim/internal/tune"
	"github.com/ecssim/ecssim/scenarios"
	"github.com/ecssim/ecssim/sim"
)

// Tune is the report of ecssim tune.
type Tune struct {
	*tune.Result
	Scenario *scenarios.Scenario // the file as it is written, without flags
	Command  string              // repeats the search
}

// Files lists the files that tune writes.
func (t *Tune) Files() []File {
	return append([]File{NewHTMLFile(t.Page)}, newImageFiles("frontier", t.buildFigure())...)
}

// Page returns the winner and its saving, the block to paste, and what supports them.
func (t *Tune) Page(outputFormat document.Format) document.Page {
	page := document.Page{Title: "ecssim tune " + t.Scenario.Path}
	page.Add(t.buildSummary())
	if t.Best != nil && len(t.Changes) > 0 {
		heading := "The closest"
		if t.HasWinner() {
			heading = "Paste into the scenario"
			page.Add(document.Heading("Changes"), t.buildChangeTable())
		}
		page.Add(document.Heading(heading), document.Code(t.FormatVariant(t.Scenario)))
	}
	if t.HasWinner() && len(t.Findings) > 0 {
		var found findingList
		found.addVariant(&t.BestVariant, t.Findings)
		callouts := found.buildCallouts()
		if callouts.Heading = "Before you deploy it"; outputFormat != document.HTML { // only HTML shows that heading
			page.Add(document.Heading(callouts.Heading))
		}
		page.Add(callouts)
	}
	if t.Next != nil && !t.HasWinner() {
		flags := mapSlice(t.Next, func(setting scenarios.Setting) string { return scenarios.FormatFlags(setting) })
		page.Add(document.Heading("Next to try, not yet simulated"), document.Code(strings.Join(flags, " \\\n")))
	}
	indexes := t.selectPoints(outputFormat)
	page.Add(document.Chart{Figure: t.buildFigure()}, document.Heading("Runners-up"), t.buildRunTable(indexes), t.buildRunSettings(indexes))
	if len(t.Sensitivities) > 0 {
		page.Add(document.Heading("What matters most"), t.buildSensitivityList(outputFormat))
	}
	page.Add(document.Heading("The search"), document.List(t.listNotes()))
	if outputFormat == document.HTML {
		page.Add(buildInputDetails([]scenarios.Variant{t.Baseline})...)
	} else {
		page.Add(buildInputSummary([]scenarios.Variant{t.Baseline})...)
	}
	if outputFormat != document.Terminal {
		page.Add(document.Heading("To repeat"), document.Code(t.Command))
	}
	return page
}

func (t *Tune) buildChangeTable() document.Table {
	table := document.Table{Header: []string{"Setting", "Today", "Tuned"}, LabelColumns: 3}
	for _, change := range t.Changes {
		// A new policy is shown by the service's list of policies, and in full in the block to paste.
		isNewPolicy := t.Automatic && change.BaselineValue == "" && strings.HasPrefix(change.Path, "policy.")
		// With policies, tasks is only the count at which the simulation starts.
		isStartingCount := t.Automatic && slices.ContainsFunc(t.BestVariant.Config.Services, func(service sim.Service) bool {
			return len(service.Policies) > 0 && change.Path == scenarios.Path("service", service.Name, "tasks")
		})
		if !isNewPolicy && !isStartingCount && change.Value != change.BaselineValue {
			table.AddRow(change.Path, cmp.Or(change.BaselineValue, "not set"), change.Value)
		}
	}
	return table
}

// selectPoints returns the indexes of the points to list: all in HTML, else the best and,
// on each side of it, the two nearest whose costs are at least 1% apart. Those below a winner have failed a trial.
func (t *Tune) selectPoints(outputFormat document.Format) (indexes []int) {
	best := 0
	for i := range t.Points {
		isDistinct := func(other *tune.Point) bool {
			return math.Abs(t.Points[i].MonthlyCost-other.MonthlyCost) > 0.01*other.MonthlyCost
		}
		isUnexplained := t.HasWinner() && t.Points[i].Miss == nil && t.Points[i].MonthlyCost < t.Best.MonthlyCost
		if &t.Points[i] == t.Best {
			best = len(indexes)
		} else if outputFormat != document.HTML && (isUnexplained || !isDistinct(t.Best) || len(indexes) > 0 && !isDistinct(&t.Points[indexes[len(indexes)-1]])) {
			continue
		}
		indexes = append(indexes, i)
	}
	if outputFormat == document.HTML {
		return indexes
	}
	return indexes[max(0, best-2):min(len(indexes), best+3)]
}

// formatLabel names a point in the table and the plot.
func (t *Tune) formatLabel(index int) string {
	switch point := &t.Points[index]; {
	case point != t.Best:
		return fmt.Sprint("run ", index+1)
	case point.Passed:
		return "winner"
	}
	return "closest"
}

func (t *Tune) buildRunTable(indexes []int) document.Table {
	percentile := t.selectPercentile()
	table := document.Table{Header: []string{"", "Result", "A month", "A run", "Errors", "Worst " + percentile.name}, LabelColumns: 2}
	addRow := func(name string, point *tune.Point) {
		result := "met the SLO on 1 seed"
		switch miss := point.Miss; {
		case point.Passed:
			result = "passed"
		case !point.MeetsSLO && miss != nil && miss.Trial == tune.Trial{} && isFinalStateFailure(miss.Failure):
			result = strings.ReplaceAll(string(miss.Reason), "_", " ")
		case !point.MeetsSLO:
			result = "missed the SLO"
		case miss == nil:
		case miss.Finding != "":
			result = "has " + string(miss.Finding)
		default:
			result = "failed " + cmp.Or(string(miss.Stress), "another seed")
		}
		table.AddRow(name, result, format.Dollars(point.MonthlyCost), format.Dollars(point.Cost), format.Percent(point.ErrorRate), format.Duration(percentile.getWorst(point)))
	}
	addRow("today", &t.Current)
	for _, i := range indexes {
		addRow(t.formatLabel(i), &t.Points[i])
	}
	return table
}

// buildRunSettings lists how each point differs from the best.
func (t *Tune) buildRunSettings(indexes []int) (list document.List) {
	formatSetting := func(setting scenarios.Setting) string {
		if services := t.Baseline.Config.Services; len(services) == 1 {
			return strings.TrimPrefix(setting.String(), scenarios.Path("service", services[0].Name)+".")
		}
		return setting.String()
	}
	for _, i := range indexes {
		if differences := t.Points[i].Differences; len(differences) > 0 {
			list = append(list, fmt.Sprintf("%s has %s", t.formatLabel(i), strings.Join(mapSlice(differences, formatSetting), ", ")))
		}
	}
	return list
}

func (t *Tune) buildSensitivityList(outputFormat document.Format) (list document.List) {
	for i, sensitivity := range t.Sensitivities {
		if outputFormat != document.HTML && i == 3 {
			break
		}
		line := fmt.Sprintf("%s: %s effect on cost", sensitivity.Path, sensitivity.Effect)
		if len(sensitivity.Failing) > 0 {
			line += "; no candidate was estimated to pass with " + format.ShortList(sensitivity.Failing)
		}
		list = append(list, line+".")
	}
	return list
}

func (t *Tune) listNotes() []string {
	source := "from [tune]"
	if t.Automatic {
		source = "chosen by ecssim, since there is no [tune]"
	}
	notes := []string{fmt.Sprintf("%s, %s. Of these, %s were estimated and %s simulated, at least in part. That took %s times the work of one run.",
		format.Plural(t.CandidateCount, "candidate"), source, format.Integer(t.ScreenedCount), format.Integer(t.SimulatedCount), format.Number(format.RoundSignificant(t.Effort, 2)))}
	for i, slo := range t.SLOs {
		if !slo.Assumed {
			notes = append(notes, t.describeServiceSLO(i))
		}
	}
	for _, skip := range t.Skipped {
		notes = append(notes, describeSkip(skip))
	}
	return slices.Concat(notes, t.Notes)
}

func describeSkip(skip tune.Skip) string {
	note := fmt.Sprintf("Skipped %s: %s.", format.Integer(skip.Count), skip.Reason)
	if skip.Example != "" {
		note += " In the first: " + skip.Example
	}
	return note
}
