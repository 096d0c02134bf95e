package main

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/ecssim/ecssim/internal/aws/terraform"
	"github.com/ecssim/ecssim/internal/document"
	"github.com/ecssim/ecssim/internal/format"
	"github.com/ecssim/ecssim/internal/importer"
)

func newImportCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "import PATH...",
		Short: "Make a scenario from your infrastructure and metrics",
		Long: `Makes a scenario from a repository, or from files or directories of Terraform
source, state or plan JSON, CloudFormation or CDK templates, and AWS CLI output.
Metrics and logs among them give the traffic and the work per request.
It never calls AWS, executes nothing, and copies no secret.`,
		Example: `  ecssim import . -o imported.toml
  ecssim import terraform --var-file terraform/production.tfvars
  ecssim import plan.json requests.csv --unit count -o imported.toml
  ecssim import template.yaml --parameter Stage=staging`,
		Args: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 {
				return newUsageError(cmd, errors.New("name the files or directories to import"))
			}
			return nil
		},
	}
	var options importer.Options
	destination, traffic := addDestinationFlags(cmd), addTrafficFlags(cmd)
	parameters := cmd.Flags().StringArray("parameter", nil, "give a CloudFormation parameter as `NAME=VALUE` (repeatable)")
	// As in Terraform, --var and --var-file apply in the order given.
	var hasInvalidVariable bool
	cmd.Flags().Func("var", "give a Terraform variable as `NAME=VALUE` (repeatable)", func(assignment string) error {
		name, value, ok := strings.Cut(assignment, "=")
		hasInvalidVariable = hasInvalidVariable || !ok // the message of an error here would quote the value
		options.Terraform.Inputs = append(options.Terraform.Inputs, terraform.Input{Name: name, Value: value})
		return nil
	})
	cmd.Flags().Func("var-file", "read Terraform variables from `FILE` (repeatable)", func(path string) error {
		options.Terraform.Inputs = append(options.Terraform.Inputs, terraform.Input{File: path})
		return nil
	})
	cmd.Flags().StringVar(&options.Terraform.Workspace, "workspace", "", "evaluate Terraform source in the workspace `NAME`")
	cmd.Flags().StringArrayVar(&options.Services, "service", nil, "keep only the service `NAME` (repeatable)")

	cmd.RunE = func(cmd *cobra.Command, paths []string) (err error) {
		if hasInvalidVariable {
			return newUsageError(cmd, errors.New("write --var as NAME=VALUE"))
		}
		options.Parameters = map[string]string{}
		for _, parameter := range *parameters {
			name, value, ok := strings.Cut(parameter, "=")
			if !ok {
				return newUsageError(cmd, errors.New("write --parameter as NAME=VALUE"))
			}
			options.Parameters[name] = value
		}
		if options.Traffic, err = traffic.getOptions(); err != nil {
			return err
		}
		if destination.path != "" {
			options.OutputDirectory = filepath.Dir(destination.path)
		}
		var imported *importer.Result
		err = destination.writeOutput(slices.Concat(paths, options.Terraform.ListFiles()), func() (_ []byte, err error) {
			if imported, err = importer.Import(cmd.Context(), paths, options); err != nil {
				return nil, traffic.addFlagHint(err)
			}
			return []byte(imported.Scenario), nil
		})
		if err != nil {
			return err
		}
		var page document.Page
		page.Add(document.Text("Imported "+format.ShortList(imported.Services)+"."), document.List(imported.Notes))
		if destination.path != "" {
			page.Add(document.Text("Next:"), document.Code(fmt.Sprintf("ecssim check %[1]s\necssim run %[1]s", format.ShellQuote(destination.path))))
		}
		return page.WriteTerminal(cmd.ErrOrStderr())
	}
	return cmd
}
