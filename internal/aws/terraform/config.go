package terraform

import (
	"cmp"
	"encoding/json/v2"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"github.com/ecssim/ecssim/internal/inputfile"
	"github.com/ecssim/ecssim/internal/repository"
)

// config is the parsed files of one directory, which is a module.
type config struct {
	directory        string
	files            []string
	blocks           map[string]*hclsyntax.Block // by var.NAME, output.NAME, module.NAME, TYPE.NAME or data.TYPE.NAME
	locals           hclsyntax.Attributes
	hasProvider      bool                 // it configures a provider or a backend, as only a root module should
	region           *hclsyntax.Attribute // of the default AWS provider
	installedModules map[string]string    // of a root module; see readModuleManifest
	err              error                // of the first file that could not be read
}

func isVariableFile(path string) bool {
	return filepath.Ext(strings.TrimSuffix(path, ".json")) == ".tfvars"
}

// IsSourceFile reports whether path is a Terraform configuration or variables file.
func IsSourceFile(path string) bool {
	return repository.IsTerraformConfig(path) || isVariableFile(path)
}

// loadConfig parses a directory once. Override files are applied after all others.
func (e *evaluator) loadConfig(directory string) *config {
	directory = filepath.Clean(directory)
	if c := e.configs[directory]; c != nil {
		return c
	}
	c := &config{directory: directory, blocks: map[string]*hclsyntax.Block{}, locals: hclsyntax.Attributes{}}
	e.configs[directory] = c
	entries, err := fs.ReadDir(e.fsys, directory)
	if err != nil {
		c.err = inputfile.WrapError(directory, err)
	}
	names := map[string]bool{}
	for _, entry := range entries {
		names[entry.Name()] = !entry.IsDir() && entry.Name()[0] != '.' && repository.IsTerraformConfig(entry.Name())
	}
	for _, isOverridePass := range []bool{false, true} {
		for _, entry := range entries {
			stem := strings.TrimSuffix(entry.Name(), ".json")
			stem = strings.TrimSuffix(stem, filepath.Ext(stem))
			tofuName := stem + strings.Replace(entry.Name()[len(stem):], ".tf", ".tofu", 1) // which OpenTofu reads instead
			isOverride := stem == "override" || strings.HasSuffix(stem, "_override")
			if names[entry.Name()] && isOverride == isOverridePass && (tofuName == entry.Name() || !names[tofuName]) {
				c.err = cmp.Or(c.err, e.addFile(c, filepath.Join(directory, entry.Name()), isOverride))
			}
		}
	}
	return c
}

func (e *evaluator) addFile(c *config, path string, isOverride bool) (err error) {
	c.files = append(c.files, path)
	body, err := e.parseFile(path)
	if err != nil {
		return err
	}
	for _, block := range body.Blocks {
		address := strings.Join(block.Labels, ".")
		switch labelCount, isRead := labelCounts[block.Type]; {
		case block.Type == "terraform":
			c.hasProvider = c.hasProvider || slices.ContainsFunc(block.Body.Blocks, func(b *hclsyntax.Block) bool { return b.Type == "backend" || b.Type == "cloud" })
			continue
		case !isRead || len(block.Labels) != labelCount:
			continue
		case block.Type == "provider":
			if c.hasProvider = true; address == "aws" && block.Body.Attributes["alias"] == nil {
				c.region = cmp.Or(block.Body.Attributes["region"], c.region)
			}
			continue
		case block.Type == "locals":
			maps.Copy(c.locals, block.Body.Attributes)
			continue
		case block.Type == "variable":
			address = "var." + address
		case block.Type != "resource":
			address = block.Type + "." + address
		}
		if original := c.blocks[address]; original == nil {
			c.blocks[address] = block
		} else if isOverride {
			applyOverride(original.Body, block.Body)
		} else if err == nil {
			err = &inputfile.Error{Path: path, Line: block.TypeRange.Start.Line,
				Message: address + " is also declared in " + filepath.Base(original.TypeRange.Filename) + "; remove one of them"}
		}
	}
	return err
}

// applyOverride replaces each argument, and all the nested blocks of each type, that override has.
func applyOverride(original, override *hclsyntax.Body) {
	overridden := listArgumentNames(override)
	original.Blocks = slices.DeleteFunc(original.Blocks, func(b *hclsyntax.Block) bool { return slices.Contains(overridden, getBlockName(b)) })
	original.Blocks = append(original.Blocks, override.Blocks...)
	for _, name := range overridden {
		delete(original.Attributes, name)
	}
	maps.Copy(original.Attributes, override.Attributes)
}

// getBlockName returns the type of a nested block, or of those that a dynamic block generates.
func getBlockName(block *hclsyntax.Block) string {
	if block.Type == "dynamic" && len(block.Labels) == 1 {
		return block.Labels[0]
	}
	return block.Type
}

// listArgumentNames returns the sorted names of a body's arguments and nested blocks.
func listArgumentNames(body *hclsyntax.Body) []string {
	names := slices.Collect(maps.Keys(body.Attributes))
	for _, block := range body.Blocks {
		names = append(names, getBlockName(block))
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// listBlocks returns the blocks of one type, sorted by address.
func (c *config) listBlocks(blockType string) (blocks []*hclsyntax.Block) {
	for _, address := range slices.Sorted(maps.Keys(c.blocks)) {
		if c.blocks[address].Type == blockType {
			blocks = append(blocks, c.blocks[address])
		}
	}
	return blocks
}

// getLiteral returns an argument that is a literal string or bool as text, and otherwise "".
func getLiteral(block *hclsyntax.Block, name string) string {
	attribute := block.Body.Attributes[name]
	if attribute == nil {
		return ""
	}
	expression := attribute.Expr
	if template, ok := expression.(*hclsyntax.TemplateExpr); ok && template.IsStringLiteral() {
		expression = template.Parts[0]
	}
	if literal, ok := expression.(*hclsyntax.LiteralValueExpr); ok && !literal.Val.IsNull() && literal.Val.Type() != cty.Number {
		text, _ := (&value{kind: scalarKind, scalar: literal.Val}).getString()
		return text
	}
	return ""
}

// isLocalSource reports whether a module's source is a directory of the repository.
func isLocalSource(source string) bool {
	source = strings.ReplaceAll(source, `\`, "/") + "/"
	return strings.HasPrefix(source, "./") || strings.HasPrefix(source, "../")
}

// loadModuleConfig returns the configuration that a module block of caller calls, or nil for a remote
// module that is not installed. Key is the names of the calls from the root module, joined by dots.
func (e *evaluator) loadModuleConfig(root, caller *config, call *hclsyntax.Block, key string) *config {
	if source := getLiteral(call, "source"); isLocalSource(source) {
		return e.loadConfig(filepath.Join(caller.directory, strings.ReplaceAll(source, `\`, "/")))
	}
	if root.installedModules == nil {
		root.installedModules = readModuleManifest(e.fsys, root.directory)
	}
	if directory := root.installedModules[key]; directory != "" {
		return e.loadConfig(directory)
	}
	return nil
}

// readModuleManifest returns the directories of the modules that terraform init has installed, by key.
func readModuleManifest(fsys fs.FS, rootDirectory string) map[string]string {
	var manifest struct{ Modules []struct{ Key, Dir string } }
	directories := map[string]string{}
	text, err := inputfile.ReadText(fsys, filepath.Join(rootDirectory, ".terraform", "modules", "modules.json"), maxFileSize)
	if err != nil || json.Unmarshal(text, &manifest) != nil {
		return directories // each remote module is then reported as not installed
	}
	for _, m := range manifest.Modules {
		if directories[m.Key] = m.Dir; !filepath.IsAbs(m.Dir) {
			directories[m.Key] = filepath.Join(rootDirectory, m.Dir)
		}
	}
	return directories
}
