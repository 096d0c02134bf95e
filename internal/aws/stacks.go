package aws

import (
	"fmt"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/ecssim/ecssim/internal/aws/tree"
)

const nestedStack = "AWS::CloudFormation::Stack"

// stackSet holds all the templates, which can nest each other and import each other's outputs.
type stackSet struct {
	documents       map[string][]document // by the file's name
	all             []*template
	exports         map[string]stackExport // by name; nil until one is imported
	flagValues      map[string]string
	files           map[parameterScope][]parameterFile
	expandedBytes   int   // the size of the values evaluated so far
	crossStackDepth int   // of the evaluation in progress
	err             error // the first error
}

// stackExport is an output that other stacks can import. Its owner is nil if the name is ambiguous.
type stackExport struct {
	owner *template
	value *tree.Node
}

// readTemplates adds the resources of every stack. Flags are the values of --parameter.
func (r *reader) readTemplates(flags map[string]string) error {
	s := &stackSet{documents: map[string][]document{}, flagValues: flags, files: assignParameterFiles(r.parameterFiles, r.templates)}
	for i := range r.templates {
		d := &r.templates[i]
		if err := d.unwrapBody(); err != nil {
			return err
		}
		s.documents[filepath.Base(d.file)] = append(s.documents[filepath.Base(d.file)], *d)
	}
	if err := validateFlags(flags, r.templates); err != nil {
		return err
	}
	for _, t := range s.createRootStacks(r.templates) {
		t.readResources(r)
	}
	for _, t := range s.all {
		if len(t.defaultedParameters) > 0 {
			r.Notes.Addf("Assumed: the defaults of these parameters of %s (--parameter NAME=VALUE gives another): %s.",
				filepath.Base(t.file), strings.Join(slices.Sorted(maps.Keys(t.defaultedParameters)), ", "))
		}
	}
	return s.err
}

// unwrapBody extracts the template from the output of get-template, which holds YAML as a string.
func (d *document) unwrapBody() error {
	body := d.GetField("TemplateBody")
	switch {
	case body == nil:
	case body.Kind != tree.Text:
		d.Node = body
	default:
		documents, err := parseDocuments([]byte(body.Text))
		if err != nil || len(documents) != 1 {
			return tree.WrapError(d.file, body.Errorf("TemplateBody is not a template"))
		}
		d.Node = documents[0]
	}
	return nil
}

// validateFlags rejects a value for a parameter that no template declares.
func validateFlags(flags map[string]string, templates []document) error {
	declared := map[string]*tree.Node{}
	for _, d := range templates {
		maps.Copy(declared, d.GetField("Parameters").IndexFields())
	}
	for _, name := range slices.Sorted(maps.Keys(flags)) {
		if declared[name] == nil && !strings.HasPrefix(name, "AWS::") {
			return fmt.Errorf("--parameter %s: no template has that parameter; they have [%s]",
				name, strings.Join(slices.Sorted(maps.Keys(declared)), ", "))
		}
	}
	return nil
}

// createRootStacks creates all stacks, and returns those that no other stack nests.
func (s *stackSet) createRootStacks(templates []document) (roots []*template) {
	for _, d := range templates {
		roots = append(roots, s.createStack(d, nil, nil))
	}
	isNested := map[string]bool{}
	for _, t := range s.all {
		isNested[t.file] = isNested[t.file] || t.parent != nil
	}
	hasNestedRoot := func(t *template) bool {
		for t.parent != nil {
			t = t.parent
		}
		return isNested[t.file]
	}
	s.all = slices.DeleteFunc(s.all, hasNestedRoot)
	return slices.DeleteFunc(roots, hasNestedRoot)
}

// createStack creates a stack and its nested stacks. Call is the resource of parent that nests it.
func (s *stackSet) createStack(d document, parent *template, call *tree.Node) *template {
	t := &template{
		stackSet:            s,
		file:                d.file,
		id:                  d.file,
		name:                getFileStem(d.file),
		parent:              parent,
		orderedResources:    d.GetField("Resources").ListFields(),
		parameters:          d.GetField("Parameters").IndexFields(),
		mappings:            d.GetField("Mappings").IndexFields(),
		resources:           d.GetField("Resources").IndexFields(),
		conditions:          d.GetField("Conditions").IndexFields(),
		outputs:             d.GetField("Outputs").IndexFields(),
		passedParameters:    call.Get("Properties").GetField("Parameters").IndexFields(),
		nested:              map[string]*template{},
		conditionValues:     map[string]*tree.Node{},
		defaultedParameters: map[string]bool{},
	}
	if parent != nil {
		t.id = parent.id + "#" + call.Key
		t.name = call.Key
		t.countBytes(d.Node, bytesPerNode*(100+len(t.parameters)+len(t.mappings)+len(t.resources)+len(t.conditions)+len(t.outputs)+len(t.passedParameters)))
	}
	// CDK calls the stack Shop, nested in another, ShopNestedStackShopNestedStackResource113FF69F.
	t.name, _, _ = strings.Cut(cdkHashSuffix.ReplaceAllString(t.name, "$1"), "NestedStack")
	s.all = append(s.all, t)
	for _, n := range t.orderedResources {
		if n.Get("Type").String() != nestedStack || s.err != nil {
			continue
		}
		url := n.GetField("Metadata").GetField("aws:asset:path") // CDK's TemplateURL is a hash
		if url == nil {
			url = t.evaluate(n.Get("Properties").GetField("TemplateURL"), 0)
			clear(t.defaultedParameters) // a default used in TemplateURL does not affect the scenario
		}
		found := s.documents[path.Base(url.GetPattern())]
		for a := t; a != nil && len(found) == 1; a = a.parent {
			if a.file == found[0].file {
				found = nil // no template nests itself, so this is another of the same name
			}
		}
		if len(found) == 1 {
			t.nested[n.Key] = s.createStack(found[0], t, n)
		}
	}
	return t
}

// getFileStem returns a file's name up to its first dot.
func getFileStem(file string) string {
	name, _, _ := strings.Cut(filepath.Base(file), ".")
	return name
}

// evaluateForStack evaluates value in this stack, for use by another stack at the node at.
func (t *template) evaluateForStack(value, at *tree.Node) *tree.Node {
	t.crossStackDepth++
	defer func() { t.crossStackDepth-- }()
	value = t.evaluate(value, t.crossStackDepth)
	if value != nil {
		value = value.CopyWithKey("")
		value.Line = at.Line
	}
	return value
}

// importValue returns the output that a stack exports under name.
func (t *template) importValue(name string, at *tree.Node) *tree.Node {
	if t.exports == nil {
		t.exports = map[string]stackExport{}
		for _, other := range t.all {
			for _, key := range slices.Sorted(maps.Keys(other.outputs)) {
				output := other.outputs[key]
				exported, e := other.evaluate(output.Get("Export").GetField("Name"), 0).GetPattern(), stackExport{other, output.GetField("Value")}
				if _, isDuplicate := t.exports[exported]; isDuplicate || exported == "" || strings.Contains(exported, "${AWS::StackName}") {
					e.owner = nil
				}
				t.exports[exported] = e
			}
		}
	}
	if e := t.exports[name]; e.owner != nil {
		return e.owner.evaluateForStack(e.value, at)
	}
	return newUnknown(at, "import "+name, "exported by another stack (give its template too)")
}
