package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/ecssim/ecssim/internal/document"
	"github.com/ecssim/ecssim/internal/findings"
	"github.com/ecssim/ecssim/internal/format"
	"github.com/ecssim/ecssim/sim"
)

// buildResultsTable has a row for each service of each variant. Columns that would name
// the only variant or the only service are left out.
func (r Run) buildResultsTable() document.Table {
	table := document.Table{Header: []string{"Variant", "Service", "Failed", "p50", "p95", "p99", "Tasks", "Max CPU", "Cost"}, LabelColumns: 2}
	services := map[string]bool{}
	for _, variant := range r.Variants {
		name := variant.Name
		for _, service := range iterateServices(variant) {
			services[service.Name] = true
			latency := formatLatencyCells(service.Latency)
			table.AddRow(name, service.Name, format.Percent(service.ErrorRate()), latency[0], latency[1], latency[2],
				formatTaskRange(service.Tasks), formatUtilization(service.CPU.Max), format.Dollars(service.Cost))
			name = ""
		}
	}
	switch {
	case len(r.Variants) == 1:
		return table.WithoutColumn(0)
	case len(services) == 1:
		return table.WithoutColumn(1)
	}
	return table.WithoutColumn(3) // two labels leave no room for p50
}

func formatLatencyCells(latency sim.Latency) [3]string {
	if latency.Count == 0 {
		return [3]string{"-", "-", "-"}
	}
	return [3]string{format.Duration(latency.P50), format.Duration(latency.P95), format.Duration(latency.P99)}
}

func formatTaskRange(tasks sim.Range) string {
	if tasks.Min == tasks.Max {
		return format.Number(tasks.Max)
	}
	return format.Number(tasks.Min) + "-" + format.Number(tasks.Max)
}

func formatUtilization(percent float64) string {
	return fmt.Sprintf("%.0f%%", replaceNonFinite(percent))
}

// buildResultsNote states the scope of the table, and the effective SLOs.
func (r Run) buildResultsNote() document.Text {
	variant := r.Variants[0]
	return document.Text(fmt.Sprintf("Seed %d, %s in %s. Cost is for that run, of ECS alone. ", variant.Config.Seed, format.Plural(variant.SumOutcomes().Requests, getUnit(variant.Config.Services...)), format.Duration(variant.Result.Duration))+r.formatInterruptedJobs()) + describeRunSLOs(r.listRuns())
}

// buildTotalsTable has a row for each variant, with the latency of findSlowestService.
func (r Run) buildTotalsTable() document.Table {
	table := document.Table{Header: []string{"Variant", "Met SLO", "Failed", "Pool timeouts", "p95", "p99", "Task-hours", "Cost"}, LabelColumns: 2}
	first := r.Variants[0]
	for _, variant := range r.Variants {
		worst := findSlowestService(variant).Latency
		var taskHours float64
		for _, service := range iterateServices(variant) {
			taskHours += service.TaskHours
		}
		total, cost := variant.SumOutcomes(), format.Dollars(variant.Result.Cost)
		if variant != first && first.Result.Cost > 0 {
			cost += fmt.Sprintf(" (%+.0f%%)", 100*(variant.Result.Cost/first.Result.Cost-1))
		}
		table.AddRow(variant.Name, formatYesNo(variant.AllPassed()), fmt.Sprintf("%s (%s)", format.Integer(total.Errors.Total()), format.Percent(total.ErrorRate())),
			format.Integer(total.Errors[sim.PoolTimeout]), format.Duration(worst.P95), format.Duration(worst.P99), format.Number(taskHours), cost)
	}
	return table
}

// buildChangeList lists what each variant changes from the first.
func (r Run) buildChangeList() []document.Block {
	first := r.Variants[0]
	var changes document.List
	for _, variant := range r.Variants[1:] {
		if changed := listChangedSettings(first.Variant, variant.Variant); len(changed) > 0 {
			changes = append(changes, variant.Name+": "+strings.Join(changed, "; "))
		}
	}
	if len(changes) == 0 {
		return nil
	}
	return []document.Block{document.Text("Changes from " + first.Name + ":"), changes}
}

func formatYesNo(yes bool) string {
	if yes {
		return "yes"
	}
	return "no"
}

// buildDetailTables has the values that the results table omits.
func (r Run) buildDetailTables() []document.Block {
	errors := document.Table{Header: []string{"Variant", "Service", "Cause", "Requests"}, LabelColumns: 3}
	windows := document.Table{Header: []string{"Variant", "Service", "Met", "First missed", "Minutes outside", "Errors", "p50", "p95", "p99"}, LabelColumns: 4}
	endpoints := document.Table{Header: []string{"Variant", "Service", "Endpoint", "Requests", "p50", "p95", "p99", "Connection-seconds"}, LabelColumns: 3}
	shared := document.Table{Header: []string{"Variant", "Cluster CPU", "Cluster memory", "Connections", "Database CPU", "Total cost"}, LabelColumns: 1}
	for _, variant := range r.Variants {
		for spec, service := range iterateServices(variant) {
			for cause, count := range service.Errors {
				if count > 0 {
					errors.AddRow(variant.Name, service.Name, sim.Cause(cause).String(), format.Integer(count))
				}
			}
			if worst := service.SLO; spec.SLO != nil {
				first := "-"
				if worst.MinutesOutside > 0 {
					first = findings.FormatRunTime(variant.Variant, worst.FirstMiss)
				}
				windows.AddRow(variant.Name, service.Name, formatYesNo(worst.MinutesOutside == 0), first, format.Integer(worst.MinutesOutside), format.Percent(worst.ErrorRate), format.Duration(worst.P50), format.Duration(worst.P95), format.Duration(worst.P99))
			}
			for _, endpoint := range service.Endpoints {
				latency := formatLatencyCells(endpoint.Latency)
				endpoints.AddRow(variant.Name, service.Name, endpoint.Name, format.Integer(endpoint.Requests), latency[0], latency[1], latency[2], format.Number(endpoint.ConnectionSeconds))
			}
		}
		databaseCPU := "not modelled"
		if variant.Config.Database.VCPUs > 0 {
			databaseCPU = formatUtilization(variant.Result.DatabaseCPU.Max)
		}
		shared.AddRow(variant.Name, formatUtilization(variant.Result.ClusterCPU.Max), formatUtilization(variant.Result.ClusterMemory.Max),
			format.Number(replaceNonFinite(variant.Result.Connections.Max)), databaseCPU, format.Dollars(variant.Result.Cost))
	}
	return slices.Concat(collapseTable("Errors by cause", errors), collapseTable("Interrupted jobs", r.buildInterruptionTable()),
		collapseTable("The worst SLO windows", windows), collapseTable("Endpoints", endpoints),
		collapseTable("Cluster and database at their highest (on Fargate, the cluster is used over provisioned)", shared))
}

// collapseTable returns no block for a table with no rows.
func collapseTable(summary string, table document.Table) []document.Block {
	if len(table.Rows) == 0 {
		return nil
	}
	return []document.Block{document.Details{Summary: summary, Blocks: []document.Block{table}}}
}
