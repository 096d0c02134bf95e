package scenarios

import (
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"text/template"

	"github.com/ecssim/ecssim/sim"
)

var update = flag.Bool("update", false, "rewrite docs/scenario.md and docs/scenario.schema.json")

func TestDocsAreCurrent(t *testing.T) {
	for path, expected := range map[string][]byte{"../docs/scenario.md": renderReference(t), "../docs/scenario.schema.json": BuildSchema()} {
		if *update {
			if err := os.WriteFile(path, expected, 0o644); err != nil {
				t.Fatal(err)
			}
		}
		if actual, _ := os.ReadFile(path); !bytes.Equal(actual, expected) {
			t.Errorf("%s is stale; run go test ./scenarios -update", path)
		}
	}
	if !json.Valid(BuildSchema()) {
		t.Error("the schema is not JSON")
	}
}

func TestEveryDefaultIsValid(t *testing.T) {
	walkTables(rootKeys, "", func(path string, table *key) {
		for _, k := range table.keys {
			text := FormatValue(k.defaultValue)
			if example, ok := k.defaultValue.(required); ok {
				text = string(example)
			}
			if _, isDerived := k.defaultValue.(derived); k.defaultValue == nil || isDerived {
				continue
			}
			actual, err := k.kind.parse(parseValue(text))
			if _, isExample := k.defaultValue.(required); err != nil || !isExample && actual != k.defaultValue {
				t.Errorf("%s.%s: %s is read as %#v, %v", path, k.name, text, actual, err)
			}
		}
	})
}

type referenceTable struct {
	Title, Help string
	Rows        []string
}

func renderReference(t *testing.T) []byte {
	var tables []referenceTable
	walkTables(rootKeys, "", func(path string, table *key) {
		section := referenceTable{Title: "`" + formatTableHeader(path) + "`", Help: table.help}
		if parent, ok := strings.CutSuffix(path, ".steps.N"); ok {
			section.Title = "`steps` of `" + formatTableHeader(parent) + "`"
		} else if path == "" {
			section.Title = "Top level"
		}
		if path != "service.NAME.price" && path != "service.NAME.slo" { // these repeat top-level tables
			section.Rows = formatReferenceRows(table)
		}
		tables = append(tables, section)
	})
	minimal, _ := GetExample("minimal")
	var page bytes.Buffer
	err := template.Must(template.ParseFiles("testdata/reference.md.tmpl")).Execute(&page, map[string]any{
		"Minimal": string(minimal), "Tables": tables, "Limits": []string{
			fmt.Sprintf("File | %d MiB, %d values, %d keys in a table, %d levels of nesting", maxFileSize>>20, maxValues, maxTableKeys, maxNesting),
			fmt.Sprintf("Length of a name | %d bytes", maxNameLength),
			fmt.Sprintf("Files in a chain of `extends` | %d, beside the scenario itself", maxExtendsDepth),
			fmt.Sprintf("Variants | %d, and %d more from `--sweep`", maxVariants, maxSweepValues),
			fmt.Sprintf("Services | %d, each with %d endpoints, and %d endpoints in all", MaxServices, maxEndpoints, maxTotalEndpoints),
			fmt.Sprintf("`duration` x services, over all variants | %d days", maxServiceDays),
			fmt.Sprintf("SLO windows and the windows of alarms on percentiles, over all services | %d minutes", maxLatencyMinutes),
			fmt.Sprintf("Policies, dependencies, events | %d, %d, %d", maxPolicies, maxDependencies, maxEvents),
			fmt.Sprintf("The services' peak rates together, with `scale` and spikes | %.0f a second", maxRate),
			fmt.Sprintf("Requests expected in one run | %g billion", maxRequests/1e9),
			fmt.Sprintf("`workers` x `threads` | %d in a task, and %d over all services at their maximum task counts", maxTaskThreads, maxThreads),
			fmt.Sprintf("Steps of a request, with their `times` | %d", maxStepExecutions),
			fmt.Sprintf("Steps over all variants, with their `times` and %d more for each endpoint | %d", stepsPerEndpoint, maxTotalSteps),
			fmt.Sprintf("Values in a `[tune]` range | %d", maxRangeValues),
			fmt.Sprintf("Requests waiting at once, in backlogs or to be retried. A run that reaches it stops | %d", sim.MaxWaitingRequests),
		},
	})
	if err != nil {
		t.Fatal(err)
	}
	return page.Bytes()
}

// formatReferenceRows returns a row for each key of table that is not a table. Keys that apply to
// the same values of `type` or `kind` come last, under one heading row, if there are minGroupSize of them.
func formatReferenceRows(table *key) (rows []string) {
	const minGroupSize = 3
	keys := slices.DeleteFunc(slices.Clone(table.keys), func(k *key) bool { return !k.isValue() })
	var groupedRows []string
	for _, k := range keys {
		group := slices.DeleteFunc(slices.Clone(keys), func(other *key) bool { return !slices.Equal(other.selectorValues, k.selectorValues) })
		label := "For `" + strings.Join(k.selectorValues, "`, `") + "`"
		switch {
		case k.selectorValues == nil:
			rows = append(rows, formatReferenceRow(k, k.help))
		case len(group) < minGroupSize:
			rows = append(rows, formatReferenceRow(k, label+". "+k.help))
		case k == group[0]:
			groupedRows = append(groupedRows, "| **"+label+"** | |")
			for _, member := range group {
				groupedRows = append(groupedRows, formatReferenceRow(member, member.help))
			}
		}
	}
	return append(rows, groupedRows...)
}

// kindAbbreviations shorten the descriptions of value kinds, which the page's "Values" table explains once.
var kindAbbreviations = []struct{ pattern, replacement string }{
	{`^a duration from "(.*)" to "(.*)"$`, "$1 to $2"},
	{`^a whole number(?: of .*)? from (.* to )`, "$1"},
	{`^a whole percentage from (.*)$`, "$1%"},
	{`^a number from (.*), which may be written like "3x"$`, "multiplier, $1"},
	{`^a (number|percentage) from `, "$1, "},
	{`^a share from 0 to 1, .*`, "share"},
	{`^a rate from (.*) a second, .*`, "rate, $1/s"},
	{`^a number in the metric's unit, .*`, "metric value"},
	{`^a time from the start .*`, "time"},
	{`^"cpu", "memory", .*`, "a [metric](scaling.md#metrics)"},
	{`^af-south-1, .*`, "an AWS region; for one without list prices, give `vcpu_hour` and `gb_hour`"},
	{`^true or false$`, "boolean"},
}

func abbreviateKind(kind *valueKind) string {
	description := kind.description
	for _, abbreviation := range kindAbbreviations {
		description = regexp.MustCompile(abbreviation.pattern).ReplaceAllString(description, abbreviation.replacement)
	}
	return description
}

func formatReferenceRow(k *key, help string) string {
	acceptedValues, defaultValue := "", "`"+FormatValue(k.defaultValue)+"`"
	switch {
	case k.kind != nil:
		acceptedValues = abbreviateKind(k.kind)
	case k.item.kind != nil:
		acceptedValues = fmt.Sprintf("up to %d items: %s", k.maxItems, abbreviateKind(k.item.kind))
	default:
		help, acceptedValues = "See below.", fmt.Sprintf("up to %d tables", k.maxItems) // its section has the help
	}
	switch d := k.defaultValue.(type) {
	case nil:
		defaultValue = "none"
	case derived:
		defaultValue = string(d)
	case required:
		defaultValue = "required"
	}
	return strings.Join([]string{"`" + k.name + "`", help, acceptedValues, defaultValue}, " | ")
}
