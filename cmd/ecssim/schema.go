package main

import (
	"github.com/spf13/cobra"

	"github.com/ecssim/ecssim/scenarios"
)

func newSchemaCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "schema",
		Short: "Print a JSON Schema that gives editors completion for scenarios",
		Long: `Prints a JSON Schema for scenario files. Editors that use Taplo, such as VS Code
with Even Better TOML, pick it up from this first line in a scenario:

  #:schema ./ecssim.schema.json`,
		Example:           "  ecssim schema > ecssim.schema.json",
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			_, err := cmd.OutOrStdout().Write(scenarios.BuildSchema())
			return err
		},
	}
}
