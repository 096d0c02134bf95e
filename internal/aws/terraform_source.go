package aws

import (
	"cmp"
	"context"
	"path/filepath"
	"slices"

	"github.com/ecssim/ecssim/internal/aws/terraform"
	"github.com/ecssim/ecssim/internal/aws/tree"
	"github.com/ecssim/ecssim/internal/repository"
)

// readTerraformSource adds the resources of the Terraform source among files, unless a state or plan was given.
func (r *reader) readTerraformSource(ctx context.Context, files []repository.File, options terraform.Options) error {
	hasSource := slices.ContainsFunc(files, func(file repository.File) bool { return terraform.IsSourceFile(file.Path) })
	if r.terraformOutputFile != "" && options.Inputs == nil && options.Workspace == "" {
		if hasSource {
			r.Notes.Addf("Not read: the Terraform source, because %s is a state or a plan.", filepath.Base(r.terraformOutputFile))
		}
		return nil
	}
	source, err := terraform.Read(ctx, r.fsys, files, options, func(resourceType string) bool {
		_, ok := findTerraformType(resourceType)
		return ok
	})
	if err != nil {
		return err
	}
	for _, found := range source.Resources {
		t, _ := findTerraformType(found.Type)
		resource := &Resource{Kind: t.Kind, Format: Terraform, File: found.Values.File, Scope: found.Module,
			Stack: found.ModuleName, ID: found.ID, Label: found.Name, Instance: found.Key, Node: found.Values}
		if t.Kind == Service && slices.Contains([]string{"this", "main", "default", "service"}, found.Name) {
			resource.Label = cmp.Or(found.ModuleName, found.Name)
		}
		if err := normalizeTerraformResource(resource); err != nil {
			return tree.WrapError(resource.File, err)
		}
		r.Current = append(r.Current, resource)
	}
	for _, note := range source.Notes {
		r.Notes.Addf("%s", note)
	}
	if slices.ContainsFunc(files, func(file repository.File) bool { return filepath.Base(file.Path) == "terragrunt.hcl" }) {
		r.Notes.Addf("Not read: terragrunt.hcl. Give its inputs with --var-file, or import the plan that terragrunt show -json prints.")
	}
	r.Files = append(r.Files, source.Files...)
	r.hasTerraformSource, r.terraformReferencedFiles = source.Resources != nil, source.ReferencedFiles
	return nil
}
