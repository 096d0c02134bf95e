package main

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/ecssim/ecssim/internal/backtest"
	"github.com/ecssim/ecssim/internal/parallel"
	"github.com/ecssim/ecssim/internal/report"
)

func newBacktestCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "backtest FILE PATH...",
		Short: "Replay a past day: how close is the simulation to what happened?",
		Long: `Replays the requests recorded in the files through a scenario, and compares the
simulated CPU, task counts and scaling activities with the recorded ones.
Writes backtest.png and report.html.`,
		Example: `  ecssim backtest service.toml metrics.json activities.json
  ecssim backtest service.toml tuesday/ --from 08:00 --to 14:00 --json`,
		Args: func(cmd *cobra.Command, args []string) error {
			if len(args) < 2 {
				return newUsageError(cmd, errors.New("name a scenario file, then the files of metrics and scaling activities"))
			}
			return nil
		},
	}
	var options backtest.Options
	p, traffic := newPipeline(cmd), addTrafficFlags(cmd)
	p.Incomplete, cmd.ValidArgsFunction = true, nil // the traffic comes from the other files, which may be of any kind
	cmd.Flags().StringVar(&options.Service, "service", "", "the files are of the service `NAME`")

	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		variant, err := p.loadVariant(args[0])
		if err != nil {
			return err
		}
		if options.Traffic, err = traffic.getOptions(); err != nil {
			return err
		}
		p.inputPaths = append(p.inputPaths, listInputFiles(args[1:])...)
		_, err = p.computeReport("Replaying", func(progress parallel.Progress) (report.Backtest, error) {
			options.Progress = progress
			result, err := backtest.Run(cmd.Context(), variant, args[1:], options)
			return report.Backtest{Result: result, Command: formatCommandLine(cmd)}, traffic.addFlagHint(err)
		})
		return err
	}
	return cmd
}
