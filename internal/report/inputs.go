package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/charmbracelet/x/ansi"

	"github.com/ecssim/ecssim/internal/document"
	"github.com/ecssim/ecssim/internal/format"
	"github.com/ecssim/ecssim/scenarios"
)

// buildInputSummary says how files were read, compares simulated values with observed
// ones, and lists the default values with the most influence on results.
func buildInputSummary(variants []scenarios.Variant) []document.Block {
	blocks := buildInputNotes(variants)
	assumed := listMajorAssumptions(variants)
	if len(assumed) == 0 {
		return blocks
	}
	var byOwners nameGroups[string]
	for _, assumption := range assumed {
		byOwners.addName(format.ShortList(assumption.names), assumption.value)
	}
	lines := mapSlice(byOwners, func(group nameGroup[string]) string {
		return strings.TrimPrefix(group.value+": "+strings.Join(group.names, ", "), ": ")
	})
	return append(blocks, document.Heading("Assumed (the values that matter most; set those you know)"), document.List(lines))
}

// listMajorAssumptions returns "key=value" for each influential default, with the services that have it.
func listMajorAssumptions(variants []scenarios.Variant) nameGroups[string] {
	type setting struct{ key, owner string }
	var texts nameGroups[setting] // variants may assume different values
	for _, variant := range variants {
		for _, value := range filterSlice(variant.Assumed, func(value scenarios.Value) bool { return value.IsMajor }) {
			owned := setting{key: value.Path}
			for _, service := range variant.Config.Services {
				if rest, ok := strings.CutPrefix(value.Path, scenarios.Path("service", service.Name)+"."); ok {
					owned = setting{rest, service.Name}
				}
			}
			texts.addName(owned, strings.Trim(truncateValue(value.Text), `"`))
		}
	}
	// Services often share a default, so each is listed once, with its services.
	var assumed nameGroups[string]
	for _, text := range texts {
		assumed.addName(text.value.key+"="+strings.Join(text.names, " or "), text.value.owner)
	}
	return assumed
}

// buildInputDetails lists every given and every assumed value.
func buildInputDetails(variants []scenarios.Variant) []document.Block {
	return slices.Concat(buildInputNotes(variants), []document.Block{document.Heading("Inputs")},
		collapseTable("Given", buildValueTable(variants, func(variant scenarios.Variant) []scenarios.Value {
			return filterSlice(variant.Given, func(value scenarios.Value) bool {
				return !slices.ContainsFunc(variant.Assumed, func(other scenarios.Value) bool { return other.Path == value.Path })
			})
		})),
		collapseTable("Assumed", buildValueTable(variants, func(variant scenarios.Variant) []scenarios.Value { return variant.Assumed })))
}

func buildValueTable(variants []scenarios.Variant, getValues func(scenarios.Variant) []scenarios.Value) document.Table {
	var paths []string
	texts := map[string]nameGroups[string]{}
	for _, variant := range variants {
		for _, value := range getValues(variant) {
			known := texts[value.Path]
			if known == nil {
				paths = append(paths, value.Path)
			}
			known.addName(value.Text, variant.Name)
			texts[value.Path] = known
		}
	}
	table := document.Table{Header: []string{"Variants", "Key", "Value"}, LabelColumns: 3}
	for _, path := range paths {
		for _, text := range texts[path] {
			variantNames := "all"
			if len(text.names) < len(variants) {
				variantNames = format.ShortList(text.names)
			}
			table.AddRow(variantNames, path, ansi.Truncate(text.value, 400, "..."))
		}
	}
	if len(variants) == 1 {
		return table.WithoutColumn(0)
	}
	return table
}

func truncateValue(text string) string { return ansi.Truncate(text, 60, "...") }

// listChangedSettings lists the values that a variant gives or unsets, and that the first does not share.
func listChangedSettings(first, variant *scenarios.Variant) (changed []string) {
	for _, d := range variant.ListDifferences(first) {
		if d.Before != d.After && (d.IsGiven || d.WasGiven) {
			changed = append(changed, fmt.Sprintf("%s %s → %s", d.Path, cmp.Or(truncateValue(d.Before), "unset"), cmp.Or(truncateValue(d.After), "unset")))
		}
	}
	return changed
}

// buildInputNotes reports how traffic files were parsed and observed values were fitted.
func buildInputNotes(variants []scenarios.Variant) (blocks []document.Block) {
	var notes document.List
	var observations []scenarios.Observation
	for _, variant := range variants {
		for _, note := range variant.Notes {
			if !slices.Contains(notes, note) {
				notes = append(notes, note)
			}
		}
		for _, observation := range variant.Observed {
			if !slices.Contains(observations, observation) {
				observations = append(observations, observation)
			}
		}
	}
	if len(notes) > 0 {
		blocks = append(blocks, document.Heading("How the input was read"), notes)
	}
	for _, observation := range observations {
		table := document.Table{Header: []string{"", "CPU", "Memory", "p50", "p95", "p99"}, LabelColumns: 1}
		observed, simulated := formatFiguresRow("observed", observation.Observed), formatFiguresRow("simulated", observation.Simulated)
		if observation.Observed.DatabaseCPU > 0 {
			table.Header = append(table.Header, "Database CPU")
			observed = append(observed, format.Percent(observation.Observed.DatabaseCPU/100))
			simulated = append(simulated, format.Percent(observation.Simulated.DatabaseCPU/100))
		}
		table.AddRow(observed...)
		table.AddRow(simulated...)
		blocks = append(blocks, document.Heading(fmt.Sprintf("%s at %s requests a second on %s", observation.Service, format.Number(observation.Rate), format.Plural(observation.Tasks, "task"))), table,
			document.Text("To match these figures, "+observation.WorkDescription+". (A cv of 0 means that requests are all alike, and 1 that they vary by as much as their mean.)"))
	}
	return blocks
}

func formatFiguresRow(label string, figures scenarios.Metrics) []string {
	row := []string{label, "-", "-", "-", "-", "-"}
	for i, percent := range []float64{figures.CPU, figures.Memory} {
		if percent > 0 {
			row[1+i] = format.Percent(percent / 100)
		}
	}
	for i, latency := range []time.Duration{figures.P50, figures.P95, figures.P99} {
		if latency > 0 {
			row[3+i] = format.Duration(latency)
		}
	}
	return row
}
