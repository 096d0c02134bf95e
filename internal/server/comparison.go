package server

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/ecssim/ecssim/internal/format"
	"github.com/ecssim/ecssim/internal/report"
	"github.com/ecssim/ecssim/internal/run"
	"github.com/ecssim/ecssim/scenarios"
)

// maxPinCount leaves a distinct colour of the seven for each pin, the baseline and the what-if.
const maxPinCount = 5

// pageRequest is the state of the live page.
type pageRequest struct {
	Client   string   `json:"client"`
	Baseline string   `json:"baseline"` // a variant of the file; empty is the first
	Set      []string `json:"set"`
	Pins     []pin    `json:"pins"`
}

// pin is a what-if that stays on the page.
type pin struct {
	Name    string   `json:"name"`
	Variant string   `json:"variant"`
	Set     []string `json:"set"`
}

// alternative is one variant of the file with settings applied. It is simulated
// alone, so its result is exactly that of its command.
type alternative struct {
	name     string
	command  string
	settings []string
	scenario *scenarios.Scenario // has one variant
}

func (a alternative) getVariant() *scenarios.Variant { return &a.scenario.Variants[0] }

// comparison is what a page shows: the baseline, then the pins, then the what-if unless it equals one of them.
type comparison struct {
	snapshot     *snapshot
	alternatives []alternative
	currentIndex int // of the alternative that the controls show
}

func newComparison(ctx context.Context, snapshot *snapshot, request pageRequest) (*comparison, error) {
	if len(request.Pins) > maxPinCount {
		return nil, fmt.Errorf("%d pinned variants exceed the limit of %d; remove one", len(request.Pins), maxPinCount)
	}
	c := &comparison{snapshot: snapshot}
	baseline := cmp.Or(request.Baseline, snapshot.scenario.Variants[0].Name)
	for _, entry := range slices.Concat([]pin{{Name: baseline, Variant: baseline}}, request.Pins, []pin{{"what-if", baseline, request.Set}}) {
		entry.Variant = cmp.Or(entry.Variant, snapshot.scenario.Variants[0].Name)
		command := formatCommand(snapshot.scenario, entry)
		if c.currentIndex = slices.IndexFunc(c.alternatives, func(a alternative) bool { return a.command == command }); c.currentIndex >= 0 {
			continue
		}
		scenario, err := snapshot.scenario.WithOptions(ctx, scenarios.Options{Set: entry.Set, Variants: []string{entry.Variant}})
		if err != nil {
			return nil, err
		}
		if err := checkCost(scenario.Variants, snapshot.scenario.Variants, 1); err != nil {
			return nil, err
		}
		name := makeUniqueName(cmp.Or(format.SanitizeLine(entry.Name), "pinned"), c.listNames())
		c.currentIndex, c.alternatives = len(c.alternatives), append(c.alternatives, alternative{name, command, entry.Set, scenario})
	}
	return c, nil
}

// formatCommand returns the POSIX shell command that simulates entry.
func formatCommand(scenario *scenarios.Scenario, entry pin) string {
	words := []string{"ecssim", "run", scenario.Path}
	if len(scenario.Variants) > 1 || entry.Variant != scenario.Variants[0].Name {
		words = append(words, "--variant", entry.Variant)
	}
	for _, setting := range entry.Set {
		words = append(words, "--set", setting)
	}
	return format.ShellCommand(words...)
}

// makeUniqueName appends a number to name if it is among usedNames.
func makeUniqueName(name string, usedNames []string) string {
	return format.UniqueName(name, "-", func(candidate string) bool { return slices.Contains(usedNames, candidate) })
}

func (c *comparison) listNames() (names []string) {
	for _, a := range c.alternatives {
		names = append(names, a.name)
	}
	return names
}

// mergeResults returns the report of the alternatives' results.
func (c *comparison) mergeResults(results []*run.Result) report.WhatIf {
	merged := report.WhatIf{Result: run.Merge(c.listNames(), results), CurrentIndex: c.currentIndex}
	for _, a := range c.alternatives {
		merged.Commands = append(merged.Commands, a.command)
	}
	return merged
}
