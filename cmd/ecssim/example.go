package main

import (
	"github.com/spf13/cobra"

	"github.com/ecssim/ecssim/internal/document"
	"github.com/ecssim/ecssim/scenarios"
)

func newExampleCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "example [NAME]",
		Short: "List the built-in scenarios, or print one",
		Example: `  ecssim example
  ecssim example peak > peak.toml`,
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: completeExamples,
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 {
				return buildExampleList().WriteTerminal(cmd.OutOrStdout())
			}
			text, err := scenarios.GetExample(args[0])
			if err != nil {
				return err
			}
			_, err = cmd.OutOrStdout().Write(text)
			return err
		},
	}
}

func buildExampleList() (page document.Page) {
	table := document.Table{Header: []string{"Name", "What it shows"}, LabelColumns: 2}
	for _, e := range scenarios.ListExamples() {
		table.AddRow(e.Name, e.Summary)
	}
	page.Add(table, document.Text("To start from one:"), document.Code("ecssim example peak > peak.toml\necssim run peak.toml"))
	return page
}

func completeExamples(_ *cobra.Command, args []string, _ string) (names []string, _ cobra.ShellCompDirective) {
	if len(args) == 0 {
		for _, e := range scenarios.ListExamples() {
			names = append(names, cobra.CompletionWithDesc(e.Name, e.Summary))
		}
	}
	return names, cobra.ShellCompDirectiveNoFileComp
}
