package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/ecssim/ecssim/internal/evaluate"
	"github.com/ecssim/ecssim/internal/format"
	"github.com/ecssim/ecssim/internal/output"
	"github.com/ecssim/ecssim/internal/parallel"
	"github.com/ecssim/ecssim/internal/redact"
	"github.com/ecssim/ecssim/internal/report"
	"github.com/ecssim/ecssim/internal/tune"
	"github.com/ecssim/ecssim/scenarios"
)

func newTuneCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "tune FILE [--merge SHARD...]",
		Short: "Find the configuration with the cheapest month that passes",
		Long: `Searches the [tune] ranges, or ranges of its own, for the lowest monthly cost
that meets the SLO on several seeds and survives task_loss, deploy and headroom.
The baseline is the base variant, or the one --variant. Ctrl-C prints the best
so far. Exits 1 if nothing meets the SLO, or survives a trial named by --stress.`,
		Example: `  ecssim tune peak.toml
  ecssim tune service.toml --headroom 25% --budget 2m
  ecssim tune service.toml --stress task_loss,spike
  ecssim tune service.toml --shard 1/4 --out shards
  ecssim tune service.toml --merge shards`,
	}
	p := newPipeline(cmd)
	p.hasPartialResult = true
	flags := cmd.Flags()
	flags.Lookup("variant").Usage = "take the variant `NAME` as the baseline (default the base)"
	headroom := flags.String("headroom", "10%", "the headroom trial adds `PERCENT` traffic")
	stress := addStressFlag(cmd, "task_loss,deploy,headroom")
	flags.Lookup("stress").Usage = "the winner must survive the stress trials in `LIST`; by default spike is reported too"
	budget := flags.Duration("budget", 0, "stop after `TIME`, such as 90s, with the best so far")
	shard := flags.String("shard", "", "search shard `I/N` and write its result file; auto/N takes I from AWS Batch or Kubernetes")
	merge := flags.Bool("merge", false, "pick the winner from the shard files, or directories of them, that follow FILE")
	for _, other := range []string{"merge", "budget", "markdown"} {
		cmd.MarkFlagsMutuallyExclusive("shard", other)
	}
	cmd.Args = func(cmd *cobra.Command, args []string) error {
		if !*merge || len(args) == 0 {
			return requireOneScenario(cmd, args)
		}
		if info, err := os.Stat(args[0]); filepath.Ext(args[0]) == ".json" || err == nil && info.IsDir() {
			return newUsageError(cmd, errors.New("name the scenario file first, then the shards' files"))
		}
		return nil
	}

	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		options := tune.Options{Budget: *budget, StartTime: time.Now(), Stresses: stress.Stresses}
		if !flags.Changed("stress") {
			options.ReportedStresses = []evaluate.Stress{evaluate.Spike}
		}
		if options.Headroom, err = parsePercent("--headroom", *headroom, 0); err != nil {
			return err
		}
		if flags.Changed("budget") && *budget <= 0 {
			return fmt.Errorf("--budget must be a time above zero, such as 90s, not %v", *budget)
		}
		var share tune.Share
		if flags.Changed("shard") {
			if share, err = parseShard(*shard); err != nil {
				return err
			}
		}
		if len(p.Variants) > 1 {
			return errors.New("tune starts from one variant; give --variant once")
		}
		scenario, err := p.loadScenario(args[0])
		if err != nil {
			return err
		}
		newPlan := func(progress parallel.Progress) (*tune.Plan, error) {
			options.Progress = progress
			plan, err := tune.NewPlan(cmd.Context(), scenario.Variants[0], scenario.Tune, options)
			if err != nil {
				return nil, fmt.Errorf("%s: %w", args[0], err)
			}
			return plan, nil
		}
		if share.Count > 0 {
			return runShard(p, share, newPlan)
		}
		shardPaths := args[1:]
		if len(shardPaths) == 0 {
			shardPaths = []string{p.getOutputDirectory().Path}
		}
		p.inputPaths = append(p.inputPaths, args[1:]...)
		result, err := p.computeReport("Searching", func(progress parallel.Progress) (*report.Tune, error) {
			plan, err := newPlan(progress)
			if err != nil {
				return nil, err
			}
			var shards []tune.Shard
			if *merge {
				if shards, err = plan.ReadShards(shardPaths, getVersion()); err != nil {
					return nil, err
				}
			}
			result, err := plan.Run(cmd.Context(), shards)
			if err != nil {
				return nil, err
			}
			return &report.Tune{Result: result, Scenario: loadWithoutFlags(context.WithoutCancel(cmd.Context()), scenario, p.Options), Command: formatCommandLine(cmd)}, nil
		})
		if err != nil {
			return err
		}
		return getTuneError(result.Result, flags.Changed("stress"))
	}
	return cmd
}

// loadWithoutFlags returns the scenario as its file defines it, which is what a pasted variant overrides.
func loadWithoutFlags(ctx context.Context, scenario *scenarios.Scenario, options scenarios.Options) *scenarios.Scenario {
	if len(options.Set) > 0 || len(options.Variants) > 0 || options.Seed != nil {
		if original, err := scenarios.LoadContext(ctx, scenario.Path, scenarios.Options{Incomplete: true}); err == nil {
			return original
		}
	}
	return scenario
}

// getTuneError returns the error that sets the exit status of a finished search.
func getTuneError(result *tune.Result, isStressGated bool) error {
	switch {
	case errors.Is(result.Stopped, context.Canceled):
		return result.Stopped
	case result.HasWinner() && isStressGated && len(result.Dropped) > 0:
		return verdictError(fmt.Sprintf("no candidate survives the stress trial %s", result.Dropped[0]))
	case result.HasWinner():
		return nil
	case result.Stopped != nil:
		return verdictError("no candidate that meets the SLO was found within --budget")
	}
	return verdictError("no candidate meets the SLO")
}

// runShard searches one share and writes its result file, even with --json.
func runShard(p *pipeline, share tune.Share, newPlan func(parallel.Progress) (*tune.Plan, error)) error {
	ctx, directory := p.cmd.Context(), p.getOutputDirectory()
	if err := directory.Prepare(share.FormatFileName()); err != nil {
		return err
	}
	shard, err := runWithProgress(p.cmd, "Searching", func(progress parallel.Progress) (tune.Shard, error) {
		plan, err := newPlan(progress)
		if err != nil {
			return tune.Shard{}, err
		}
		return plan.RunShard(ctx, share, getVersion())
	})
	if err != nil {
		return err
	}
	if err := directory.WriteFile(ctx, output.File{Name: share.FormatFileName(), Write: shard.Write}); err != nil {
		return err
	}
	path, stdout := filepath.Join(directory.Path, share.FormatFileName()), p.cmd.OutOrStdout()
	if p.isJSON {
		return report.WriteJSON(stdout, map[string]any{"schema": report.Schema, "candidates": len(shard.Estimates), "file": redact.New([]string{path}, nil).RedactText(path)})
	}
	_, err = fmt.Fprintln(stdout, format.SanitizeLine(path))
	return err
}

// jobIndexVariables are where AWS Batch array jobs and Kubernetes indexed Jobs put a job's index.
var jobIndexVariables = []string{"AWS_BATCH_JOB_ARRAY_INDEX", "JOB_COMPLETION_INDEX"}

func parseShard(text string) (tune.Share, error) {
	index, total, _ := strings.Cut(text, "/")
	if index == "auto" {
		i := slices.IndexFunc(jobIndexVariables, func(name string) bool { return os.Getenv(name) != "" })
		if i < 0 {
			return tune.Share{}, fmt.Errorf("--shard %s needs %s, which an array job or an indexed Job sets; elsewhere give the number, such as 1/4",
				text, strings.Join(jobIndexVariables, " or "))
		}
		index = os.Getenv(jobIndexVariables[i])
	}
	number, numberErr := strconv.Atoi(index)
	count, countErr := strconv.Atoi(total)
	if numberErr != nil || countErr != nil {
		return tune.Share{}, fmt.Errorf("--shard must be I/N or auto/N, such as 1/4, not %q", index+"/"+total)
	}
	return tune.NewShare(number, count)
}
