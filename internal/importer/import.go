// Package importer converts AWS resources, Rails files, metrics and logs to a scenario.
//
// Package aws reads every file format into the same resources, so each mapping
// rule is written here once. To support another format, add a reader there.
//
// [Import] reads the files (inputs.go), and then has four stages. A topology links resources into services (topology.go).
// A converter maps their properties to scenario keys (converter.go). A workloadBuilder
// adds traffic and endpoints (workload.go). writeScenario formats the result (writer.go).
// All four report to one diagnostics value. A property that no rule reads gets a note,
// unless package aws lists it as irrelevant.
package importer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/ecssim/ecssim/internal/aws/terraform"
	"github.com/ecssim/ecssim/internal/format"
	"github.com/ecssim/ecssim/internal/inputfile"
	"github.com/ecssim/ecssim/internal/redact"
	"github.com/ecssim/ecssim/internal/repository"
	"github.com/ecssim/ecssim/internal/series"
	"github.com/ecssim/ecssim/scenarios"
)

// Options select what to import, and give the location of the output.
type Options struct {
	Parameters      map[string]string // values of CloudFormation parameters
	Terraform       terraform.Options
	Services        []string       // the names to import; nil imports all
	Traffic         series.Options // what a traffic file does not state
	OutputDirectory string         // that the scenario's paths are relative to; empty is the working directory
}

// Result is the result of [Import].
type Result struct {
	Scenario string   // TOML
	Services []string // in the scenario's order
	Notes    []string // what was assumed, omitted or fitted; also in the scenario's header comment
}

// Import reads infrastructure, metrics and logs from files and directories.
func Import(ctx context.Context, paths []string, options Options) (*Result, error) {
	return inputfile.RunCancellable(ctx, func() (*Result, error) { return importPaths(ctx, paths, options) })
}

func importPaths(ctx context.Context, paths []string, options Options) (*Result, error) {
	fsys, err := repository.Open(slices.Concat(paths, options.Terraform.ListFiles()))
	if err != nil {
		return nil, err
	}
	defer fsys.Close()
	formatPath := newPathFormatter(paths)
	inventory, applications, err := readInputs(ctx, fsys, paths, options, formatPath)
	if err != nil {
		return nil, err
	}
	d, filter := newDiagnostics(inventory.Notes, formatPath), serviceFilter(options.Services)
	current := convertResources(d, filter, inventory.Current, applications, nil)
	planned := convertResources(d, filter, inventory.Planned, applications, current)
	if current == nil && planned == nil && (applications != nil || inventory.Recordings != nil && inventory.Files == nil) {
		current = newApplicationServices(d, filter, applications)
	}
	for _, a := range applications {
		d.err, inventory.Files = cmp.Or(d.err, a.Err()), append(inventory.Files, a.ListReadFiles()...)
	}
	names := listServiceNames(slices.Concat(current, planned))
	if err := validateSelection(d, filter, names); err != nil {
		return nil, err
	}
	current, planned = filter.selectServices(current), filter.selectServices(planned)
	if count := max(len(current), len(planned)); count > scenarios.MaxServices {
		return nil, fmt.Errorf("the files have %d services, above the limit of %d; choose some with --service from %s",
			count, scenarios.MaxServices, format.Sample(names))
	}
	if current == nil {
		current, planned = planned, nil
	} else if planned == nil && inventory.Planned != nil {
		d.addNote("The plan removes every service, so it makes no variant.")
	}
	if err := addWorkloads(ctx, d, options, slices.Concat(current, planned), names, inventory.Recordings); err != nil {
		return nil, err
	}
	return writeScenario(d, current, planned, inventory)
}

// validateSelection returns the first input error, or an error if names is empty or lacks a name of filter.
func validateSelection(d *diagnostics, filter serviceFilter, names []string) error {
	if d.err != nil {
		return d.err
	}
	if names == nil {
		return errors.New("found no ECS service or scalable target. Give the Terraform source, state or plan, the CloudFormation " +
			"template or the ecspresso files that declare the service, or the output of `aws ecs describe-services`.\n" + redact.MaskAccounts(strings.Join(d.notes.Lines, "\n")))
	}
	for _, name := range filter {
		if !slices.Contains(names, name) {
			return fmt.Errorf("--service %s: the files have no such service; they have %s", name, strings.Join(names, ", "))
		}
	}
	return nil
}

// serviceFilter is the names of the services to import. Nil selects all.
type serviceFilter []string

func (f serviceFilter) isSelected(name string) bool { return f == nil || slices.Contains(f, name) }

// selectServices returns the selected services, or nil.
func (f serviceFilter) selectServices(services []*service) (selected []*service) {
	for _, s := range services {
		if f.isSelected(s.name) {
			selected = append(selected, s)
		}
	}
	return selected
}

// listServiceNames returns the distinct names of services, in order.
func listServiceNames(services []*service) (names []string) {
	seen := map[string]bool{}
	for _, s := range services {
		if !seen[s.name] {
			names = append(names, s.name)
			seen[s.name] = true
		}
	}
	return names
}
