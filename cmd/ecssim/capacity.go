package main

import (
	"github.com/spf13/cobra"

	"github.com/ecssim/ecssim/internal/capacity"
	"github.com/ecssim/ecssim/internal/parallel"
	"github.com/ecssim/ecssim/internal/report"
)

func newCapacityCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "capacity FILE",
		Short: "Load-test a scenario: how much headroom, and which bottleneck?",
		Long: `Multiplies the traffic until each variant misses its SLO, and names the service
and resource that are the bottleneck. Also reports the stress trials, the
connection budget, the monthly cost, and the rate that one task sustains.`,
		Example: `  ecssim capacity peak.toml
  ecssim capacity service.toml --growth 8%
  ecssim capacity service.toml --stress task_loss,deploy --gate
  ecssim capacity service.toml --set slo.p99=500ms --json`,
		Args: requireOneScenario,
	}
	p := newPipeline(cmd)
	p.addSweepFlag()
	growthFlag := cmd.Flags().String("growth", "", "say how many months are left if traffic grows by `PERCENT` a month, such as 8%")
	runs := addRunsFlag(cmd, 0, 1, capacity.MaxRuns, "search each variant on `N` seeds (default up to 5, by size)")
	stress := addStressFlag(cmd, "all")
	isGated := cmd.Flags().Bool("gate", false, "exit 1 if a variant misses its SLO at the given traffic on any seed, or in a trial that --stress names")
	isVerbose := cmd.Flags().BoolP("verbose", "v", false, "print the stress trials, connection budget and latency curves in full")

	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		var growth float64
		if cmd.Flags().Changed("growth") {
			if growth, err = parsePercent("--growth", *growthFlag, 0.01); err != nil {
				return err
			}
		}
		scenario, err := p.loadScenario(args[0])
		if err != nil {
			return err
		}
		p.listsFirstFileOnly = !*isVerbose
		result, err := p.computeReport("Searching", func(progress parallel.Progress) (report.Capacity, error) {
			result, err := capacity.Find(cmd.Context(), scenario.Variants, capacity.Options{RunCount: runs.Count, Stresses: stress.Stresses, Progress: progress, CountsFailedRequests: p.isJSON})
			return report.Capacity{Result: result, Scenario: scenario, Growth: growth, Command: formatCommandLine(cmd), IsVerbose: *isVerbose}, err
		})
		if err != nil {
			return err
		}
		return applyGate(*isGated, result.ListFailed(cmd.Flags().Changed("stress")))
	}
	return cmd
}
