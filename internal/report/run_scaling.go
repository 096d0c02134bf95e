package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/ecssim/ecssim/internal/document"
	"github.com/ecssim/ecssim/internal/findings"
	"github.com/ecssim/ecssim/internal/format"
	"github.com/ecssim/ecssim/internal/run"
	"github.com/ecssim/ecssim/policy"
	"github.com/ecssim/ecssim/sim"
)

// buildScalingSummary gives each service that scaled one line.
func (r Run) buildScalingSummary() []document.Block {
	const maxCount = 12
	var lines document.List
	hasPolicy := false
	for _, variant := range r.Variants {
		for spec, service := range iterateServices(variant) {
			hasPolicy = hasPolicy || len(spec.Policies) > 0
			if len(service.Activities) == 0 {
				continue
			}
			name := service.Name
			if len(r.Variants) > 1 {
				name = variant.Name + ", " + name
			}
			lines = append(lines, name+": "+describeActivities(variant, service.Activities))
		}
	}
	switch {
	case !hasPolicy:
		return nil
	case len(lines) == 0:
		return []document.Block{document.Heading("Scaling"), document.Text("No policy changed a task count.")}
	case len(lines) > maxCount+1:
		lines = append(lines[:maxCount], fmt.Sprintf("and %d more in report.html", len(lines)-maxCount))
	}
	return []document.Block{document.Heading("Scaling (report.html has each change and its reason)"), lines}
}

// describeActivities summarizes changes of the desired count: the first, the peak and the end.
func describeActivities(variant *run.Variant, changes []policy.Decision) string {
	formatTime := func(decision policy.Decision) string {
		return findings.FormatRunTime(variant.Variant, secondsToDuration(decision.At))
	}
	first, last := changes[0], changes[len(changes)-1]
	peak := slices.MaxFunc(changes, func(a, b policy.Decision) int { return cmp.Compare(a.To, b.To) })
	parts := []string{fmt.Sprintf("%d to %d at %s", first.From, first.To, formatTime(first))}
	if peak.To > max(first.To, first.From) {
		parts = append(parts, fmt.Sprintf("%d by %s", peak.To, formatTime(peak)))
	}
	if last != peak && last != first {
		parts = append(parts, fmt.Sprintf("%d by %s", last.To, formatTime(last)))
	}
	return fmt.Sprintf("%s (%s)", strings.Join(parts, ", "), format.Plural(len(changes), "change"))
}

// maxLogRows, over all variants, keeps a week's report under 3 MB.
const maxLogRows = 3000

// buildScalingDetails is the policies, then each variant's log.
func (r Run) buildScalingDetails() []document.Block {
	blocks := buildPolicyBlocks(r.Scenario.Variants)
	var logs []document.Block
	for _, variant := range r.Variants {
		log, changes := buildActivityLog(variant)
		if len(log.Rows) == 0 {
			continue
		}
		details := document.Details{Summary: fmt.Sprintf("%s: %s", variant.Name, format.Plural(changes, "change"))}
		if maxCount := maxLogRows / len(r.Variants); len(log.Rows) > maxCount {
			details.Blocks = []document.Block{document.Text(fmt.Sprintf("These are the first %s of %s entries; --json has them all.", format.Integer(maxCount), format.Integer(len(log.Rows))))}
			log.Rows = log.Rows[:maxCount]
		}
		details.Blocks = append(details.Blocks, log)
		logs = append(logs, details)
	}
	if len(logs) > 0 {
		blocks = append(blocks, document.Heading("Scaling activities"),
			document.Text("Each change of the desired count, each incident, and why nothing happened while an alarm was firing."))
	}
	return append(blocks, logs...)
}

func buildActivityLog(variant *run.Variant) (log document.Table, changes int) {
	type entry struct {
		at                      int
		service, change, reason string
	}
	var entries []entry
	end := toWholeSeconds(variant.Result.Duration)
	for _, service := range iterateServices(variant) {
		changes += len(service.Activities)
		for _, decision := range service.Activities {
			entries = append(entries, entry{decision.At, service.Name, fmt.Sprintf("%d → %d tasks", decision.From, decision.To), decision.Policy + ": " + decision.Reason})
		}
		for _, hold := range service.Holds {
			entries = append(entries, entry{hold.From, service.Name, "no change until " + findings.FormatRunTime(variant.Variant, secondsToDuration(min(hold.To, end))), hold.Policy + ": " + hold.Reason})
		}
	}
	for _, incident := range variant.Result.Incidents {
		reason := format.Plural(incident.Tasks, "task")
		if incident.Type == sim.DeployStarted || incident.Type == sim.DeployEnded {
			reason = ""
		}
		entries = append(entries, entry{toWholeSeconds(incident.At), incident.Service, strings.ReplaceAll(string(incident.Type), "_", " "), reason})
	}
	slices.SortStableFunc(entries, func(a, b entry) int { return cmp.Compare(a.at, b.at) })
	log = document.Table{Header: []string{"Time", "Service", "What", "Why"}, LabelColumns: 4}
	for _, item := range entries {
		log.AddRow(findings.FormatRunTime(variant.Variant, secondsToDuration(item.at)), item.service, item.change, item.reason)
	}
	return log, changes
}
