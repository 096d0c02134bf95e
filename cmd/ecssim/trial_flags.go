package main

import (
	"fmt"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/ecssim/ecssim/internal/evaluate"
	"github.com/ecssim/ecssim/internal/format"
)

// stressFlag is the value of --stress. Stresses is valid once the flags are parsed.
type stressFlag struct {
	text     string
	Stresses []evaluate.Stress
}

// addStressFlag adds --stress to cmd. defaultText has the syntax of the flag.
func addStressFlag(cmd *cobra.Command, defaultText string) *stressFlag {
	flag := &stressFlag{}
	flag.Set(defaultText)
	cmd.Flags().Var(flag, "stress", "run the stress trials in `LIST`: task_loss, deploy, headroom and spike; or all, or none")
	cmd.RegisterFlagCompletionFunc("stress", cobra.FixedCompletions([]string{"task_loss", "deploy", "headroom", "spike", "all", "none"}, cobra.ShellCompDirectiveNoFileComp))
	return flag
}

func (f *stressFlag) String() string { return f.text }
func (f *stressFlag) Type() string   { return "list" }

func (f *stressFlag) Set(text string) (err error) {
	f.text = text
	f.Stresses, err = evaluate.ParseStresses(text)
	return err
}

// runsFlag is the value of --runs. Count is valid once the flags are parsed.
type runsFlag struct{ Count, minCount, maxCount int }

// addRunsFlag adds --runs to cmd. A defaultCount of 0 is not shown in the help.
func addRunsFlag(cmd *cobra.Command, defaultCount, minCount, maxCount int, usage string) *runsFlag {
	flag := &runsFlag{defaultCount, minCount, maxCount}
	cmd.Flags().Var(flag, "runs", usage)
	return flag
}

func (f *runsFlag) String() string { return strconv.Itoa(f.Count) }
func (f *runsFlag) Type() string   { return "count" }

func (f *runsFlag) Set(text string) (err error) {
	if f.Count, err = strconv.Atoi(text); err != nil || f.Count < f.minCount || f.Count > f.maxCount {
		return fmt.Errorf("--runs must be from %d to %d, not %s", f.minCount, f.maxCount, format.ShellQuote(text))
	}
	return nil
}
