package importer

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/ecssim/ecssim/internal/aws"
	"github.com/ecssim/ecssim/internal/ecspresso"
	"github.com/ecssim/ecssim/internal/inputfile"
	"github.com/ecssim/ecssim/internal/rails"
	"github.com/ecssim/ecssim/internal/redact"
	"github.com/ecssim/ecssim/internal/repository"
)

// readInputs passes each file under paths to its reader.
func readInputs(ctx context.Context, fsys *repository.FS, paths []string, options Options, formatPath func(string) string) (*aws.Inventory, []*rails.Application, error) {
	cancellable := inputfile.WithContext(ctx, fsys)
	files, err := repository.ListFiles(cancellable, paths)
	if err != nil {
		return nil, nil, err
	}
	applications, files := rails.FindApplications(cancellable, paths, files, formatPath)
	files, templateRemedy := findTemplateRemedy(cancellable, files)
	kubernetesNote := describeKubernetes(files, formatPath)
	files = fsys.RemoveUnmarkedFiles(ctx, files, aws.IsDocumentFile, append(aws.ListMarkers(), ecspresso.ConfigMarker))
	source, err := ecspresso.Read(ctx, cancellable, paths, files, options.Parameters)
	if err != nil {
		return nil, nil, err
	}
	parameters := maps.Clone(options.Parameters)
	maps.DeleteFunc(parameters, func(name, _ string) bool { return slices.Contains(source.UsedVariables, name) })
	inventory, err := aws.ReadInventory(ctx, fsys, source.Others, aws.Options{Parameters: parameters, Terraform: options.Terraform})
	if err != nil {
		return nil, nil, err
	}
	inventory.Current, inventory.Files = source.Merge(inventory.Current), append(inventory.Files, source.Files...)
	if inventory.Planned != nil {
		inventory.Planned = source.Merge(inventory.Planned)
	}
	for _, note := range source.Notes {
		inventory.Notes.Addf("%s", note)
	}
	if kubernetesNote != "" {
		inventory.Notes.Addf("%s", kubernetesNote)
	}
	if templateRemedy != "" && !slices.ContainsFunc(inventory.Current, func(r *aws.Resource) bool { return r.Kind == aws.Service }) {
		if applications == nil && inventory.Files == nil {
			return nil, nil, errors.New(templateRemedy)
		}
		inventory.Notes.Addf("%s", strings.Join(strings.Fields(templateRemedy), " "))
	}
	return inventory, applications, nil
}

// describeKubernetes returns a note if any of files is Helm's or Kustomize's, and otherwise "".
func describeKubernetes(files []repository.File, formatPath func(string) string) string {
	for _, file := range files {
		if slices.Contains([]string{"Chart.yaml", "kustomization.yaml", "kustomization.yml"}, filepath.Base(file.Path)) {
			return "Not modelled: Kubernetes, as in " + formatPath(file.Path) + ". Only ECS services are imported."
		}
	}
	return ""
}

var (
	copilotType = regexp.MustCompile(`(?m)^type: *["']?(Load Balanced Web|Backend|Worker) Service`)
	copilotName = regexp.MustCompile(`(?m)^name: *["']?([\w-]+)`)
)

// findTemplateRemedy returns the files other than Copilot's manifests and cdk.json, and
// a message with the commands that make CloudFormation templates from those, or "".
func findTemplateRemedy(fsys fs.FS, files []repository.File) (others []repository.File, remedy string) {
	const maxManifestSize = 1 << 20 // bytes
	var copilotCommands string
	others = slices.DeleteFunc(files, func(file repository.File) bool {
		switch filepath.Base(file.Path) {
		case "cdk.json":
			remedy = "CDK source is not read. Make its templates with cdk synth, and import the directory cdk.out."
			return true
		case "manifest.yml", "manifest.yaml":
			text, _ := inputfile.ReadText(fsys, file.Path, maxManifestSize)
			if name := copilotName.FindSubmatch(text); name != nil && copilotType.Match(text) {
				copilotCommands += "\n  copilot svc package --name " + string(name[1]) + " --env ENVIRONMENT --output-dir infrastructure"
				return true
			}
		}
		return false
	})
	if copilotCommands != "" {
		remedy = "Copilot manifests are not read. Make a template, and import its directory:" + copilotCommands
	}
	return others, remedy
}

// newPathFormatter returns a function that names a file without the directories above its repository or the user's paths.
func newPathFormatter(paths []string) func(string) string {
	var bases []string
	for _, path := range paths {
		absolute, _ := filepath.Abs(path)
		bases = append(bases, repository.FindRoot(path), absolute)
	}
	return func(path string) string {
		name := filepath.Clean(path)
		absolute, _ := filepath.Abs(path)
		for i := 0; i < len(bases) && !filepath.IsLocal(name); i++ {
			if relative, err := filepath.Rel(bases[i], absolute); err == nil && relative != "." {
				name = relative
			}
		}
		if !filepath.IsLocal(name) {
			name = filepath.Base(path)
		}
		return redact.MaskAccounts(filepath.ToSlash(name))
	}
}
