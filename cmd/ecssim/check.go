package main

import (
	"github.com/spf13/cobra"

	"github.com/ecssim/ecssim/internal/check"
	"github.com/ecssim/ecssim/internal/format"
	"github.com/ecssim/ecssim/internal/inputfile"
	"github.com/ecssim/ecssim/internal/report"
)

func newCheckCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "check FILE",
		Short: "Find misconfigurations without simulating",
		Long: `Runs the static checks on a scenario, prints its connection budget and describes
its policies. It needs no traffic or endpoints. Exits 1 if any variant has an
error.`,
		Example: `  ecssim check peak.toml
  ecssim check peak.toml --set service.app.pool=30 --json`,
		Args: requireOneScenario,
	}
	p := newPipeline(cmd)
	p.Incomplete = true

	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		scenario, err := p.loadScenario(args[0])
		if err != nil {
			return err
		}
		result, err := inputfile.RunCancellable(cmd.Context(), func() (*check.Result, error) { return check.Analyze(scenario), nil })
		if err != nil {
			return err
		}
		if err := p.printReport(report.Check{Result: result, Command: formatCommandLine(cmd)}); err != nil {
			return err
		}
		if result.ErrorCount > 0 {
			return verdictError("check found " + format.Plural(result.ErrorCount, "error"))
		}
		return nil
	}
	return cmd
}
