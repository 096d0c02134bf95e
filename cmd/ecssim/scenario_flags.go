package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/ecssim/ecssim/internal/inputfile"
	"github.com/ecssim/ecssim/internal/redact"
	"github.com/ecssim/ecssim/scenarios"
)

// scenarioFlags loads scenarios with the command's overrides, and records what they were read from.
type scenarioFlags struct {
	scenarios.Options
	cmd        *cobra.Command
	seed       uint64
	inputPaths []string // every file that the command reads
	userNames  []string // the names in the loaded scenarios
}

// addScenarioFlags adds --set and --variant to cmd, and completes its arguments as scenario files.
func addScenarioFlags(cmd *cobra.Command) *scenarioFlags {
	f := &scenarioFlags{cmd: cmd}
	cmd.Flags().StringArrayVar(&f.Set, "set", nil, "set `path=value` in every variant (repeatable)")
	cmd.Flags().StringArrayVar(&f.Variants, "variant", nil, "keep only the variant `NAME` (repeatable)")
	cmd.ValidArgsFunction = cobra.FixedCompletions([]string{"toml"}, cobra.ShellCompDirectiveFilterFileExt)
	cmd.RegisterFlagCompletionFunc("variant", completeVariants)
	return f
}

// addSweepFlag adds --sweep to the command.
func (f *scenarioFlags) addSweepFlag() {
	f.cmd.Flags().StringArrayVar(&f.Sweep, "sweep", nil, "add a variant for each value of `path=a,b,c` (repeatable)")
}

// getOptions returns the overrides that the flags give.
func (f *scenarioFlags) getOptions() scenarios.Options {
	if f.cmd.Flags().Changed("seed") {
		f.Seed = &f.seed
	}
	return f.Options
}

// loadScenario reads the scenario at path with the flags applied.
func (f *scenarioFlags) loadScenario(path string) (*scenarios.Scenario, error) {
	ctx, options := f.cmd.Context(), f.getOptions()
	scenario, err := inputfile.RunCancellable(ctx, func() (*scenarios.Scenario, error) { return scenarios.LoadContext(ctx, path, options) })
	if err != nil {
		return nil, err
	}
	f.recordInputs(scenario)
	return scenario, nil
}

// recordInputs adds the files and names of a scenario to those that are protected and redacted.
func (f *scenarioFlags) recordInputs(scenario *scenarios.Scenario) {
	f.inputPaths = append(f.inputPaths, listInputFiles(scenario.Files)...)
	for _, variant := range scenario.Variants {
		f.userNames = append(f.userNames, variant.Name)
		for _, service := range variant.Config.Services {
			f.userNames = append(f.userNames, service.Name)
			for _, endpoint := range service.Endpoints {
				f.userNames = append(f.userNames, endpoint.Name)
			}
			for _, policy := range service.Policies {
				f.userNames = append(f.userNames, policy.Name)
			}
		}
	}
}

// loadVariant returns the variant that --variant names, or else the base.
func (f *scenarioFlags) loadVariant(path string) (scenarios.Variant, error) {
	if len(f.Variants) > 1 {
		return scenarios.Variant{}, newUsageError(f.cmd, errors.New(f.cmd.Name()+" takes one --variant"))
	}
	scenario, err := f.loadScenario(path)
	if err != nil {
		return scenarios.Variant{}, err
	}
	if len(scenario.Variants) > 1 {
		printWarning(f.cmd, "using the variant %s; --variant chooses another", scenario.Variants[0].Name)
	}
	return scenario.Variants[0], nil
}

// newRedactor returns the redactor for the command's arguments and the scenarios loaded so far.
func (f *scenarioFlags) newRedactor() *redact.Redactor {
	paths := slices.Concat(f.cmd.Flags().Args(), f.inputPaths)
	// The command line also shows a path that a later --set overrides, which was never read.
	for _, setting := range slices.Concat(f.Set, f.Sweep) {
		for value := range strings.FieldsFuncSeq(setting, func(r rune) bool { return strings.ContainsRune(`=,"'`, r) }) {
			if _, err := os.Stat(value); err == nil && filepath.IsAbs(value) && strings.Count(value, string(filepath.Separator)) > 1 {
				paths = append(paths, value)
			}
		}
	}
	return redact.New(paths, f.userNames)
}

func completeVariants(cmd *cobra.Command, args []string, _ string) (names []string, _ cobra.ShellCompDirective) {
	if len(args) > 0 {
		if scenario, err := scenarios.LoadContext(cmd.Context(), args[0], scenarios.Options{Incomplete: true}); err == nil {
			for _, variant := range scenario.Variants {
				names = append(names, variant.Name)
			}
		}
	}
	return names, cobra.ShellCompDirectiveNoFileComp
}

// requireOneScenario accepts exactly one argument, the scenario file.
func requireOneScenario(cmd *cobra.Command, args []string) error {
	switch {
	case len(args) == 0:
		return newUsageError(cmd, errors.New(`name a scenario file; "ecssim example" has some to start from`))
	case len(args) > 1:
		return newUsageError(cmd, fmt.Errorf("%s takes one scenario file, but was also given %q", cmd.Name(), args[1]))
	}
	return nil
}
