package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/ecssim/ecssim/internal/compare"
	"github.com/ecssim/ecssim/internal/format"
	"github.com/ecssim/ecssim/internal/parallel"
	"github.com/ecssim/ecssim/internal/report"
	"github.com/ecssim/ecssim/scenarios"
)

func newCompareCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "compare FILE [FILE...]",
		Short: "Compare variants or files: which is better, beyond noise?",
		Long: `Runs the variants of one file, or of several, on the same seeds and compares
each with the first, with 95% intervals. Reruns them with 10% more and less work
per request, to show whether the verdict changes.

With --base and --head, runs one scenario on top of two imports, and says
whether the head is worse than the base.`,
		Example: `  ecssim compare peak.toml
  ecssim compare peak.toml --runs 30
  ecssim compare before.toml after.toml --gate --markdown
  ecssim compare service.toml --base main.toml --head imported.toml --gate`,
		Args: func(cmd *cobra.Command, args []string) error {
			return requireOneScenario(cmd, args[:min(len(args), 1)])
		},
	}
	p := newPipeline(cmd)
	p.addSweepFlag()
	runs := addRunsFlag(cmd, compare.DefaultRuns, compare.MinRuns, compare.MaxRuns, "run each variant on `N` seeds")
	stress := addStressFlag(cmd, "none")
	isGated := cmd.Flags().Bool("gate", false, "exit 1 if a variant misses its SLO on any seed or in --stress; of several files, the first may miss it; with --head, only if the head is worse")
	basePath := cmd.Flags().String("base", "", "compare --head with the import in `FILE`")
	headPath := cmd.Flags().String("head", "", "run the scenario on the import in `FILE`, in place of the one that it extends")

	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		options := compare.Options{RunCount: runs.Count, Stresses: stress.Stresses}
		if *basePath != "" || *headPath != "" {
			return compareChange(p, *basePath, *headPath, options, *isGated)
		}
		firstGatedIndex := 0                                             // the baseline is not gated: it may be what the change fixes
		if len(args) == 1 && len(p.Variants) == 1 && len(p.Sweep) == 0 { // a single variant is compared with the base
			all, err := scenarios.LoadContext(cmd.Context(), args[0], scenarios.Options{Set: p.Set})
			if err != nil {
				return err
			}
			p.Variants, firstGatedIndex = []string{all.Variants[0].Name, p.Variants[0]}, 1
		}
		files := make([]*scenarios.Scenario, len(args))
		for i, path := range args {
			var err error
			if files[i], err = p.loadScenario(path); err != nil {
				return err
			}
		}
		variants := compare.MergeVariants(files)
		if len(variants) < 2 {
			return errors.New("there is only one variant, so nothing to compare: add a [variant.NAME] table, or name a second variant or file")
		}
		if len(variants) > compare.MaxVariants {
			return fmt.Errorf("the files have %d variants, above the limit of %d: pick some with --variant", len(variants), compare.MaxVariants)
		}
		if len(files) > 1 {
			firstGatedIndex = len(files[0].Variants)
		}
		result, err := p.computeReport("Comparing", func(progress parallel.Progress) (report.Comparison, error) {
			options.Progress = progress
			result, err := compare.Run(cmd.Context(), variants, options)
			return report.Comparison{Result: result, Paths: args, Command: formatCommandLine(cmd)}, err
		})
		if err != nil {
			return err
		}
		return applyGate(*isGated, result.ListFailed(firstGatedIndex))
	}
	return cmd
}

// compareChange runs the command's scenario on top of the imports at basePath, which may be empty, and headPath.
func compareChange(p *pipeline, basePath, headPath string, options compare.Options, isGated bool) error {
	cmd, paths := p.cmd, p.cmd.Flags().Args()
	switch {
	case headPath == "":
		return newUsageError(cmd, errors.New("--base needs --head, the import to compare with it"))
	case len(paths) > 1 || len(p.Variants) > 0 || len(p.Sweep) > 0:
		return newUsageError(cmd, errors.New("--head takes one scenario file, and no --variant or --sweep"))
	}
	change, err := scenarios.LoadChange(cmd.Context(), paths[0], basePath, headPath, p.getOptions())
	if err != nil {
		return err
	}
	p.recordInputs(change.Head)
	if change.Base != nil {
		p.recordInputs(change.Base)
	} else if basePath != "" {
		p.inputPaths = append(p.inputPaths, basePath)
	}
	result, err := p.computeReport("Comparing", func(progress parallel.Progress) (report.Comparison, error) {
		options.Progress = progress
		result, err := compare.RunChange(cmd.Context(), change, options)
		return report.Comparison{Result: result, Paths: paths, Command: formatCommandLine(cmd)}, err
	})
	if err == nil && isGated && len(result.Change.Regressions) > 0 {
		return verdictError("the head has " + format.Plural(len(result.Change.Regressions), "regression"))
	}
	return err
}
