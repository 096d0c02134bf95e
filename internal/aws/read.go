package aws

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/ecssim/ecssim/internal/aws/terraform"
	"github.com/ecssim/ecssim/internal/aws/tree"
	"github.com/ecssim/ecssim/internal/inputfile"
	"github.com/ecssim/ecssim/internal/repository"
	"github.com/ecssim/ecssim/internal/series"
)

// Limits on what one command reads.
const (
	maxFileSize  = 64 << 20  // bytes, decompressed
	maxTotalSize = 256 << 20 // bytes, of all the files that describe infrastructure
	maxResources = 10_000    // of the supported kinds, excluding scaling activities
	maxEntries   = 200_000   // resources and scaling activities, including duplicates
)

// Inventory is the content of a set of files.
type Inventory struct {
	Current    []*Resource
	Planned    []*Resource        // after a Terraform plan is applied; nil without one
	Files      []string           // those that describe infrastructure
	Recordings []series.Recording // those that hold metrics or logs, which are left unread
	Notes      Notes
}

type reader struct {
	Inventory
	fsys                             fs.FS
	priorResources, plannedResources []*Resource // of the plan
	planFile                         string
	templates                        []document // evaluated after all parameter files are read
	parameterFiles                   []parameterFile
	byteCount, valueCount            int      // of the documents that are kept
	terraformOutputFile              string   // a state or a plan
	hasTerraformSource               bool     // resources were read from it
	terraformReferencedFiles         []string // read by the source's file functions
	skippedFiles                     []string
}

// document is one JSON or YAML document of a file.
type document struct {
	file string
	*tree.Node
}

// Options are the values that infrastructure code leaves to its caller.
type Options struct {
	Parameters map[string]string // of CloudFormation templates
	Terraform  terraform.Options
}

// ReadInventory reads the files that [repository.ListFiles] found, and detects each one's format from its content.
func ReadInventory(ctx context.Context, fsys fs.FS, files []repository.File, options Options) (*Inventory, error) {
	r := &reader{fsys: inputfile.WithContext(ctx, fsys)}
	var sourceTreeFiles, otherFiles []repository.File
	for _, file := range files {
		switch {
		case terraform.IsSourceFile(file.Path):
		case file.IsInSourceTree:
			sourceTreeFiles = append(sourceTreeFiles, file)
		case len(otherFiles) == series.MaxFiles:
			return nil, series.NewFileLimitError(file.Root)
		default:
			otherFiles = append(otherFiles, file)
		}
	}
	for _, file := range otherFiles {
		if r.addRecording(file) {
			continue
		} else if err := cmp.Or(r.readInfrastructureFile(file.Root, file.Path), ctx.Err()); err != nil {
			return nil, err
		}
	}
	if err := r.readTerraformSource(ctx, files, options.Terraform); err != nil {
		return nil, err
	}
	for _, file := range sourceTreeFiles {
		if err := cmp.Or(r.readSourceTreeFile(file), ctx.Err()); err != nil {
			return nil, err
		}
	}
	if err := r.readTemplates(options.Parameters); err != nil {
		return nil, err
	}
	if n := len(r.skippedFiles); n > 0 {
		r.Notes.Addf("Skipped %d of the files, as neither infrastructure nor metrics: %s.", n, strings.Join(r.skippedFiles[:min(n, 8)], ", "))
	}
	return &r.Inventory, r.mergeResources()
}

// describeOutputPattern matches the top-level keys of other infrastructure files than those with a marker.
var describeOutputPattern = regexp.MustCompile(`arn:aws|"(format_version|terraform_version|services|Scal\w+|ScheduledActions|MetricAlarms|TargetGroups|Attributes)"`)

// addRecording lists a file that holds metrics or a log, and reports whether it does.
func (r *reader) addRecording(file repository.File) bool {
	format, err := series.DetectFormat(r.fsys, file.Path)
	if err != nil || format == series.UnknownFormat {
		return false
	}
	r.Recordings = append(r.Recordings, series.Recording{Path: file.Path, Root: file.Root, Format: format})
	return true
}

// readInfrastructureFile reads a file that has no metrics. An unreadable file is skipped,
// unless it was named explicitly or is a document with text that identifies an infrastructure file.
func (r *reader) readInfrastructureFile(root, path string) error {
	text, err := inputfile.ReadText(r.fsys, path, maxFileSize)
	known := false
	if err == nil {
		known, err = r.readDocuments(path, text)
	}
	_, isSyntaxError := errors.AsType[*tree.Error](err)
	isDocument := slices.Contains(documentExtensions, filepath.Ext(strings.TrimSuffix(path, ".gz"))) || filepath.Ext(path) == ""
	isRequired := path == root || r.checkTotals() != nil || isSyntaxError && isDocument && (describeOutputPattern.Match(text) || hasAnyMarker(text, ListMarkers()...)) || err != nil && !isSyntaxError && filepath.Ext(path) == ".json"
	switch {
	case known && err == nil:
		r.Files = append(r.Files, path)
		return nil
	case !isRequired:
		if text != nil && len(bytes.TrimSpace(text)) == 0 {
			path += " (empty)"
		}
		r.skippedFiles = append(r.skippedFiles, filepath.Base(path))
		return nil
	case err == nil:
		return &inputfile.Error{Path: path, Message: "not a file that ecssim reads. Give the JSON of an aws describe command, whole, or of " +
			"`terraform show -json`, Terraform source, a CloudFormation template, CloudWatch or Prometheus metrics, a CSV file with rows of times and values, or an ALB or Rails log"}
	case !isSyntaxError && strings.Contains(filepath.Base(path), "plan"):
		return fmt.Errorf("%w\nFor a saved Terraform plan, run: terraform show -json %s > plan.json", err, path)
	}
	return tree.WrapError(path, err)
}

func parseDocuments(text []byte) ([]*tree.Node, error) {
	switch start := bytes.TrimSpace(text); {
	case len(start) == 0:
		return nil, tree.ErrEmpty
	case start[0] == '{' || start[0] == '[':
		return tree.ParseJSON(text)
	}
	return tree.ParseYAML(text)
}

// readDocuments reads a file's documents, and reports whether any was in a supported format.
func (r *reader) readDocuments(path string, text []byte) (known bool, err error) {
	documents, err := parseDocuments(text)
	if err != nil && err != tree.ErrEmpty && filepath.Ext(path) == ".json" { // an error in terms of YAML would mislead
		_, err = tree.ParseJSON(text)
	}
	for i := 0; i < len(documents) && err == nil; i++ {
		d, ok := document{path, documents[i]}, true
		switch {
		case d.GetField("Resources") != nil || d.GetField("TemplateBody") != nil:
			r.templates = append(r.templates, d)
		case d.GetField("format_version") != nil || d.GetField("terraform_version") != nil || d.GetField("@module") != nil:
			// A state or plan that was found beside the source may be older than it.
			if ok = !r.hasTerraformSource; ok {
				err = r.readTerraform(d)
			}
		default:
			ok = r.readParameterFile(d) || r.readCLIOutput(d)
		}
		if ok {
			known = true
			d.Walk(func(n *tree.Node) { r.valueCount, r.byteCount = r.valueCount+1, r.byteCount+len(n.Key)+len(n.Text) })
			err = cmp.Or(err, r.checkTotals())
		}
	}
	return known, err
}

// checkTotals returns an error if the files that were read exceed a limit together.
func (r *reader) checkTotals() error {
	if len(r.Current) > maxEntries {
		return &tree.Error{Message: fmt.Sprintf("exceeds the limit of %d resources and scaling activities; import fewer services at once", maxEntries)}
	} else if r.valueCount > tree.MaxValues || r.byteCount > maxTotalSize {
		return &tree.Error{Message: fmt.Sprintf("with the files before it, exceeds the limit of %d values or %d MiB; give a narrower directory", tree.MaxValues, maxTotalSize>>20)}
	}
	return nil
}
