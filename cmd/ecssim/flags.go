package main

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/ecssim/ecssim/internal/format"
)

// newUsageError appends the command's usage line to err.
func newUsageError(cmd *cobra.Command, err error) error {
	if invalid, ok := errors.AsType[*pflag.InvalidValueError](err); ok && strings.Contains(invalid.GetFlag().Value.Type(), "int") {
		err = fmt.Errorf("--%s must be a whole number, 0 or more, not %q", invalid.GetFlag().Name, invalid.GetValue())
	} else if ok && slices.Contains([]string{"runs", "stress"}, invalid.GetFlag().Name) {
		err = invalid.Unwrap() // it names the flag
	}
	return fmt.Errorf("%w\nusage: %s\nmore:  %s --help", err, cmd.UseLine(), cmd.CommandPath())
}

// parsePercent parses "10%" as 0.1. Only zero may omit the sign: 0.5 could mean 0.5% or 50%.
func parsePercent(flagName, text string, minPercent float64) (float64, error) {
	const maxPercent = 1000
	number, hasSign := strings.CutSuffix(strings.TrimSpace(text), "%")
	percent, err := strconv.ParseFloat(strings.TrimSpace(number), 64)
	if err != nil || !hasSign && percent != 0 || !(percent >= minPercent && percent <= maxPercent) {
		return 0, fmt.Errorf("%s must be a percentage from %v%% to %d%%, such as 10%%, not %q", flagName, minPercent, maxPercent, text)
	}
	return percent / 100, nil
}

// outputFlagNames are the flags that do not affect a result.
var outputFlagNames = []string{"out", "force", "json", "markdown", "gate", "verbose"}

// formatCommandLine returns the POSIX shell command that reproduces the result of cmd.
func formatCommandLine(cmd *cobra.Command) string {
	words := []string{cmd.CommandPath()}
	for _, arg := range cmd.Flags().Args() {
		words = append(words, format.ShellQuote(arg))
	}
	cmd.Flags().Visit(func(flag *pflag.Flag) {
		switch list, isRepeatable := flag.Value.(pflag.SliceValue); {
		case slices.Contains(outputFlagNames, flag.Name):
		case isRepeatable:
			for _, value := range list.GetSlice() {
				words = append(words, "--"+flag.Name, format.ShellQuote(value))
			}
		case flag.NoOptDefVal != "":
			words = append(words, "--"+flag.Name+"="+flag.Value.String())
		default:
			words = append(words, "--"+flag.Name, format.ShellQuote(flag.Value.String()))
		}
	})
	return strings.Join(words, " ")
}
