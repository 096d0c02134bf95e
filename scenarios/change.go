package scenarios

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/ecssim/ecssim/internal/inputfile"
)

// Change is one scenario on top of two imports: the infrastructure before a change, and after it.
// Each side has only its base variant, named "base" or "head".
type Change struct {
	Base, Head *Scenario // Base is nil if there is no base import, or if BaseError is set
	BaseError  error     // why the scenario does not load on top of the base import

	AddedServices, RemovedServices []string
	RenamedFrom, RenamedTo         string // if one service replaces another of its kind; Base then uses the new name

	// HiddenPaths are the keys that differ between the imports, and that the scenario overrides.
	HiddenPaths []string

	PlaceholderServices []string // those whose traffic in Head is still the import's traffic.points
}

// LoadChange loads the scenario at path twice, with basePath and with headPath in place of the last file that
// it extends. basePath may be empty. Both sides get the same load: observed values are fitted to the base's
// task size, and placeholder traffic, which the importer sizes to each service, is the base's.
func LoadChange(ctx context.Context, path, basePath, headPath string, opt Options) (*Change, error) {
	change := &Change{}
	loadSide := func(name, importPath string, editFiles func(imported *node, extending []*sourceFile)) (*Scenario, error) {
		opt.Extends, opt.ObservedOn = importPath, change.Base
		opt.editFiles = func(files []*sourceFile) {
			for _, file := range files {
				file.variants, file.tune = nil, nil
			}
			editFiles(files[len(files)-1].root, files[:len(files)-1])
		}
		scenario, err := LoadContext(ctx, path, opt)
		if err == nil {
			scenario.Variants[0].Name, scenario.Variants[0].Config.Name = name, name
		}
		return scenario, err
	}
	var base, head *node
	if basePath != "" {
		var roots [2]*node
		for i, importPath := range []string{basePath, headPath} {
			file, err := readSourceFile(cmp.Or(opt.FS, inputfile.OS), importPath, baseLayer)
			if err != nil {
				return nil, Errors{*err}
			}
			roots[i] = file.root
		}
		base, head = roots[0], roots[1]
		change.matchServices(base, head)
		change.renameService(base)
		change.Base, change.BaseError = loadSide("base", basePath, func(imported *node, extending []*sourceFile) {
			change.renameService(imported)
			for _, file := range extending {
				file.root = removeAddedTables(file.root, base, head)
			}
		})
	}

	var staleErr error
	var err error
	change.Head, err = loadSide("head", headPath, func(imported *node, extending []*sourceFile) {
		copyTrafficPoints(imported, base)
		for _, file := range extending {
			for _, service := range file.root.getChild("service").getChildren() {
				if service.name == change.RenamedFrom || slices.Contains(change.RemovedServices, service.name) {
					staleErr = Errors{{File: file.name, Line: service.line, Message: fmt.Sprintf("%s is no longer in the import, which has %v; rename or remove it",
						Path("service", service.name), head.getChild("service").listNames())}}
				}
			}
		}
	})
	if err = cmp.Or(staleErr, err); err != nil {
		return nil, err
	}
	for _, service := range change.Head.source.base.getChild("service").getChildren() {
		if change.Head.isImported(service.getChild("traffic").getChild("points")) {
			change.PlaceholderServices = append(change.PlaceholderServices, service.name)
		}
	}
	if change.Base != nil {
		change.findHiddenPaths(nil, base, head, change.Base.source.base, change.Head.source.base)
	}
	return change, nil
}

// isImported reports whether n, which may be nil, comes from the last file of the extends chain.
func (s *Scenario) isImported(n *node) bool {
	return n != nil && n.file == s.source.files[len(s.source.files)-1]
}

// listMissingNames returns the names of the children of table that other lacks.
func listMissingNames(table, other *node) []string {
	return slices.DeleteFunc(table.listNames(), func(name string) bool { return other.getChild(name) != nil })
}

// formatOptional returns the node as TOML, or "" for nil.
func formatOptional(n *node) string {
	if n == nil {
		return ""
	}
	return n.formatInline()
}

func (c *Change) matchServices(base, head *node) {
	before, after := base.getChild("service"), head.getChild("service")
	c.AddedServices, c.RemovedServices = listMissingNames(after, before), listMissingNames(before, after)
	if len(c.AddedServices) != 1 || len(c.RemovedServices) != 1 {
		return
	}
	from, to := c.RemovedServices[0], c.AddedServices[0]
	if formatOptional(before.getChild(from).getChild("kind")) == formatOptional(after.getChild(to).getChild("kind")) {
		c.RenamedFrom, c.RenamedTo, c.AddedServices, c.RemovedServices = from, to, nil, nil
	}
}

// renameService gives the renamed service its new name in the unchecked tree of an import.
func (c *Change) renameService(imported *node) {
	if c.RenamedFrom == "" {
		return
	}
	if service := imported.getChild("service").getChild(c.RenamedFrom); service != nil {
		service.name = c.RenamedTo
	}
	for _, policy := range imported.getChild("policy").getChildren() {
		if reference := policy.getChild("service"); reference != nil && reference.value == c.RenamedFrom {
			reference.value = c.RenamedTo
		}
	}
}

// removeAddedTables returns patch without its keys for the services and policies that only head has.
func removeAddedTables(patch, base, head *node) *node {
	for _, table := range []string{"service", "policy"} {
		for _, name := range listMissingNames(head.getChild(table), base.getChild(table)) {
			patch = patch.copyWithout(table, name)
		}
	}
	return patch
}

// copyTrafficPoints replaces each service's traffic.points in imported with those in source, where both have them.
func copyTrafficPoints(imported, source *node) {
	for _, service := range imported.getChild("service").getChildren() {
		points := service.getChild("traffic").getChild("points")
		if sourcePoints := source.getChild("service").getChild(service.name).getChild("traffic").getChild("points"); points != nil && sourcePoints != nil {
			points.children = sourcePoints.children
			points.setOrigin(points.origin)
		}
	}
}

// findHiddenPaths adds each path under names whose value differs between the imports base and head, and
// whose value in the merged trees does not come from the import.
func (c *Change) findHiddenPaths(names []string, base, head, mergedBase, mergedHead *node) {
	isWorkload := len(names) == 3 && names[0] == "service" && (names[2] == "traffic" || names[2] == "endpoint")
	switch {
	case isWorkload, len(names) == 2 && (base == nil || head == nil): // a whole service or policy was added or removed
	case cmp.Or(head, base).shape == table:
		for _, name := range slices.Concat(head.listNames(), listMissingNames(base, head)) {
			c.findHiddenPaths(append(slices.Clip(names), name), base.getChild(name), head.getChild(name), mergedBase.getChild(name), mergedHead.getChild(name))
		}
	case formatOptional(base) == formatOptional(head):
	case head != nil && !c.Head.isImported(mergedHead), head == nil && !c.Base.isImported(mergedBase):
		c.HiddenPaths = append(c.HiddenPaths, Path(names...))
	}
}
