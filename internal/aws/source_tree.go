package aws

import (
	"bytes"
	"errors"
	"path/filepath"
	"slices"

	"github.com/ecssim/ecssim/internal/aws/terraform"
	"github.com/ecssim/ecssim/internal/aws/tree"
	"github.com/ecssim/ecssim/internal/inputfile"
	"github.com/ecssim/ecssim/internal/repository"
)

// A source tree holds mostly unrelated files. So a file there is parsed only if its extension
// and one of the markers identify it, and logs and metrics other than CloudWatch's JSON are read only when named.
var (
	documentExtensions = []string{".json", ".yaml", ".yml", ".template"}
	// serviceMarkers identify a file that is an error if it cannot be read.
	serviceMarkers    = []string{"AWS::ECS::Service", "AWS::ECS::TaskDefinition", "AWS::ApplicationAutoScaling::", `"planned_values"`}
	cloudWatchMarkers = []string{`"MetricDataResults"`, `"Datapoints"`}
	otherMarkers      = []string{"AWS::", "AWSTemplateFormatVersion", parameterMarker, `"Parameters"`, `"root_module"`,
		taskDefinitionMarker, `"taskDefinition"`, `"arn:aws`, `"ecs:service:DesiredCount"`, `"deregistration_delay.`, `"idle_timeout.`}
)

const (
	taskDefinitionMarker = `"containerDefinitions"`
	parameterMarker      = `"ParameterKey"`
)

func hasAnyMarker(text []byte, markers ...string) bool {
	return slices.ContainsFunc(markers, func(marker string) bool { return bytes.Contains(text, []byte(marker)) })
}

// ListMarkers returns the texts of which a document in a source tree must have one to be read.
func ListMarkers() []string { return slices.Concat(serviceMarkers, cloudWatchMarkers, otherMarkers) }

// IsDocumentFile reports whether path has the extension of a JSON or YAML document, and is not Terraform source.
func IsDocumentFile(path string) bool {
	return slices.Contains(documentExtensions, filepath.Ext(path)) && !terraform.IsSourceFile(path)
}

// readSourceTreeFile reads a file if it describes infrastructure, and otherwise skips it without a note.
func (r *reader) readSourceTreeFile(file repository.File) error {
	path := file.Path
	if !IsDocumentFile(path) || slices.Contains(r.terraformReferencedFiles, path) {
		return nil
	}
	text := inputfile.ReadPrefix(r.fsys, path)
	if hasAnyMarker(text, cloudWatchMarkers...) && r.addRecording(file) || !hasAnyMarker(text, slices.Concat(serviceMarkers, otherMarkers)...) {
		return nil
	}
	isKnown := false
	whole, err := inputfile.ReadText(r.fsys, path, maxFileSize)
	if err == nil {
		text = whole
		isKnown, err = r.readDocuments(path, text)
	}
	if err != nil && (hasAnyMarker(text, serviceMarkers...) || r.checkTotals() != nil) {
		return tree.WrapError(path, err)
	}
	if isKnown && err == nil {
		r.Files = append(r.Files, path)
	} else if syntaxErr, ok := errors.AsType[*tree.Error](err); ok && (hasAnyMarker(text, taskDefinitionMarker) && !r.hasTerraformSource || hasAnyMarker(text, parameterMarker)) {
		// It may be a template that a deploy script fills in, so it does not stop the import.
		r.Notes.Addf("Not read: the task definition or parameters at %s:%d, which does not parse. Import it by its name to see why.", filepath.Base(path), syntaxErr.Line)
	}
	return nil
}
