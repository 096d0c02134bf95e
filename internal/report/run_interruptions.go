package report

import (
	"fmt"
	"slices"

	"github.com/ecssim/ecssim/internal/document"
	"github.com/ecssim/ecssim/internal/findings"
	"github.com/ecssim/ecssim/internal/format"
	"github.com/ecssim/ecssim/sim"
)

type interruptionJSON struct {
	At     int           `json:"at_s"`
	Jobs   int64         `json:"jobs"`
	Cause  sim.StopCause `json:"cause"`
	Policy string        `json:"policy,omitzero"`
}

func newInterruptionJSON(i sim.Interruption) interruptionJSON {
	return interruptionJSON{toWholeSeconds(i.At), i.JobCount, i.Cause, i.Policy}
}

// formatInterruptedJobs returns a sentence, with a trailing space, that counts each variant's interrupted jobs. It is empty without any.
func (r Run) formatInterruptedJobs() string {
	var counts []string
	for _, variant := range r.Variants {
		var count int64
		for _, service := range iterateServices(variant) {
			count += service.CountInterruptedJobs()
		}
		if count > 0 && len(r.Variants) > 1 {
			counts = append(counts, fmt.Sprintf("%s in %s", format.Integer(count), variant.Name))
		} else if count > 0 {
			counts = append(counts, format.Integer(count))
		}
	}
	if counts == nil {
		return ""
	}
	return "Jobs interrupted by a stop: " + format.ShortList(counts) + ". "
}

// buildInterruptionTable has a row for each cause that interrupted a service's jobs.
func (r Run) buildInterruptionTable() document.Table {
	table := document.Table{Header: []string{"Variant", "Service", "Interrupted by", "First at", "Jobs"}, LabelColumns: 4}
	for _, variant := range r.Variants {
		for _, service := range iterateServices(variant) {
			var totals []sim.Interruption
			for _, next := range service.Interruptions {
				if i := slices.IndexFunc(totals, func(t sim.Interruption) bool { return t.Cause == next.Cause && t.Policy == next.Policy }); i >= 0 {
					totals[i].JobCount += next.JobCount
				} else {
					totals = append(totals, next)
				}
			}
			for _, total := range totals {
				table.AddRow(variant.Name, service.Name, findings.FormatStopCause(total), findings.FormatRunTime(variant.Variant, total.At), format.Integer(total.JobCount))
			}
		}
	}
	return table
}
