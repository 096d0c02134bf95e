package main

import (
	"github.com/spf13/cobra"

	"github.com/ecssim/ecssim/internal/parallel"
	"github.com/ecssim/ecssim/internal/report"
	"github.com/ecssim/ecssim/internal/run"
)

func newRunCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "run FILE",
		Short: "Simulate a scenario: what happens, and why?",
		Long: `Simulates every variant of a scenario on the same requests, and reports which
met the SLO, what failed and what to change. Repeats it on up to 5 seeds, and
names any assumption that changes the verdict. Writes plots, series.csv and
report.html.`,
		Example: `  ecssim run peak.toml
  ecssim run peak.toml --set max_tasks=30 --set traffic.scale=2x
  ecssim run peak.toml --sweep min_tasks=4,6,8
  ecssim run peak.toml --stress task_loss,deploy
  ecssim run service.toml --variant proposed --gate --markdown`,
		Args: requireOneScenario,
	}
	p := newPipeline(cmd)
	p.addSweepFlag()
	runs := addRunsFlag(cmd, 0, 1, run.MaxRuns, "run each variant on `N` seeds (default up to 5, by size); 1 also skips simulating advice and assumptions")
	stress := addStressFlag(cmd, "none")
	isGated := cmd.Flags().Bool("gate", false, "exit 1 if a variant misses its SLO on any seed, or in a trial of --stress")
	isVerbose := cmd.Flags().BoolP("verbose", "v", false, "print every finding, scaling summary and file")

	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		scenario, err := p.loadScenario(args[0])
		if err != nil {
			return err
		}
		p.listsFirstFileOnly = !*isVerbose
		result, err := p.computeReport("Simulating", func(progress parallel.Progress) (report.Run, error) {
			result, err := run.Simulate(cmd.Context(), scenario, run.Options{RunCount: runs.Count, Stresses: stress.Stresses, Progress: progress})
			return report.Run{Result: result, Command: formatCommandLine(cmd), IsVerbose: *isVerbose}, err
		})
		if err != nil {
			return err
		}
		return applyGate(*isGated, result.ListFailed())
	}
	return cmd
}
