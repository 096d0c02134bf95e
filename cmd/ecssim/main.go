// Command ecssim shows what an Amazon ECS autoscaling policy will do to a
// Rails service before it is deployed. docs/cli.md is its manual.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"runtime/debug"
	"strings"
	"syscall"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/ecssim/ecssim/internal/format"
)

// The exit statuses.
const (
	exitSuccess     = 0
	exitFailed      = 1 // the command completed with a negative result
	exitBadInput    = 2
	exitInterrupted = 130 // as a shell reports Ctrl-C
)

// verdictError is a negative result, such as a missed SLO. Any other error
// that a command returns is treated as bad input.
type verdictError string

func (e verdictError) Error() string { return string(e) }

// version is set by release builds, with -ldflags "-X main.version=...".
var version string

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second Ctrl-C ends the process at once
	os.Exit(execute(ctx, os.Args[1:], os.Stdout, os.Stderr))
}

// execute runs one command line and returns its exit status.
func execute(ctx context.Context, args []string, stdout, stderr io.Writer) int {
	root := newRootCommand()
	root.SetArgs(args)
	root.SetOut(stdout)
	root.SetErr(stderr)
	err := root.ExecuteContext(ctx)
	switch {
	case err == nil:
		return exitSuccess
	case errors.Is(err, context.Canceled):
		fmt.Fprintln(stderr, "ecssim: interrupted")
		return exitInterrupted
	}
	status, prefix := exitBadInput, "ecssim: "
	if _, ok := errors.AsType[verdictError](err); ok {
		status, prefix = exitFailed, "\n"+prefix // it follows a report
	}
	for line := range strings.Lines(strings.TrimSpace(err.Error())) {
		fmt.Fprintln(stderr, prefix+format.SanitizeLine(strings.TrimSuffix(line, "\n")))
		prefix = "        "
	}
	return status
}

func init() { cobra.AddTemplateFunc("formatFlags", formatFlags) }

// formatFlags returns the help for flags in 80 columns, without pflag's "[=true|false]" after each switch.
func formatFlags(flags *pflag.FlagSet) string {
	var displayed pflag.FlagSet
	displayed.SortFlags = flags.SortFlags
	flags.VisitAll(func(flag *pflag.Flag) {
		copied := *flag
		if flag.Value.Type() == "bool" {
			copied.Value = struct{ pflag.Value }{flag.Value} // hides IsBoolFlag
		}
		displayed.AddFlag(&copied)
	})
	return displayed.FlagUsagesWrapped(80)
}

func newRootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "ecssim",
		Short: "See what an ECS autoscaling policy will do before you deploy it",
		Example: `  ecssim example peak > peak.toml
  ecssim run peak.toml`,
		Version:       getVersion(),
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	root.SetFlagErrorFunc(newUsageError)
	root.SetUsageTemplate(strings.ReplaceAll(root.UsageTemplate(), ".FlagUsages ", " | formatFlags "))
	root.AddCommand(
		newRunCommand(),
		newServeCommand(),
		newCheckCommand(),
		newCompareCommand(),
		newCapacityCommand(),
		newTuneCommand(),
		newImportCommand(),
		newBacktestCommand(),
		newExportCommand(),
		newExampleCommand(),
		newSchemaCommand(),
	)
	root.InitDefaultCompletionCmd()
	completion, _, _ := root.Find([]string{"completion"})
	completion.Example = "  source <(ecssim completion bash)"
	return root
}

func getVersion() string {
	if info, ok := debug.ReadBuildInfo(); ok && version == "" {
		return info.Main.Version
	}
	return version
}

// printWarning prints one line on standard error.
func printWarning(cmd *cobra.Command, template string, args ...any) {
	fmt.Fprintln(cmd.ErrOrStderr(), "ecssim:", format.SanitizeLine(fmt.Sprintf(template, args...)))
}
