package main

import (
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/ecssim/ecssim/internal/exporter"
	"github.com/ecssim/ecssim/scenarios"
)

func newExportCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "export FILE",
		Short: "Write a variant's scaling as Terraform or CloudFormation",
		Long: `Writes the scalable targets, policies, alarms and scheduled actions of one
variant as infrastructure code. The cluster and the like become variables. What
else the variant changes, such as the task size, heads the output as a comment.`,
		Example: `  ecssim export service.toml --variant proposed -o autoscaling.tf
  ecssim export service.toml --format cloudformation`,
		Args: requireOneScenario,
	}
	input, destination := addScenarioFlags(cmd), addDestinationFlags(cmd)
	input.Incomplete = true
	language := cmd.Flags().String("format", "terraform", "`FORMAT`: terraform or cloudformation")
	cmd.RegisterFlagCompletionFunc("format", cobra.FixedCompletions([]string{"terraform", "cloudformation"}, cobra.ShellCompDirectiveNoFileComp))

	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if *language != "terraform" && *language != "cloudformation" {
			return newUsageError(cmd, fmt.Errorf("--format must be terraform or cloudformation, not %q", *language))
		}
		variant, err := input.loadVariant(args[0])
		if err != nil {
			return err
		}
		template, notes, err := exporter.Export(variant)
		if err != nil {
			return fmt.Errorf("%s: %w", args[0], err)
		}
		base := loadWithoutFlags(cmd.Context(), &scenarios.Scenario{Path: args[0], Variants: []scenarios.Variant{variant}}, input.Options).Variants[0]
		if changes := exporter.ListChanges(&base, &variant); len(changes) > 0 {
			header := []string{"Make these changes together with this code, which holds only the scaling:"}
			for _, change := range changes {
				header = append(header, "- "+change)
			}
			template.Comments, notes = slices.Concat(header, template.Comments), append(header, notes...)
		}
		var text []byte
		if *language == "terraform" {
			text = template.FormatTerraform()
		} else if text, err = template.FormatCloudFormation(); err != nil {
			return fmt.Errorf("%s: %w", args[0], err)
		}
		for _, note := range notes {
			printWarning(cmd, "%s", note)
		}
		return destination.writeOutput(input.inputPaths, func() ([]byte, error) {
			return []byte(input.newRedactor().RedactText(string(text))), nil
		})
	}
	return cmd
}
