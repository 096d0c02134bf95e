package aws

import (
	"cmp"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/ecssim/ecssim/internal/aws/tree"
)

// parameterFile is values for a template's parameters.
type parameterFile struct {
	path   string
	values map[string]string
}

var assignmentPattern = regexp.MustCompile(`(?s)^(\w+)=(.*)$`)

// readParameterFile reads a parameter file of `aws cloudformation deploy` or the output of
// describe-stacks, and reports whether d was one.
func (r *reader) readParameterFile(d document) bool {
	list, values := d.Node, map[string]string{}
	if stacks := d.GetField("Stacks"); stacks != nil {
		list = stacks.Get("Parameters")
	}
	for _, item := range list.ListItems() {
		if key := item.GetField("ParameterKey"); key != nil {
			values[key.Text] = cmp.Or(item.Get("ResolvedValue").String(), item.Get("ParameterValue").String())
		} else if m := assignmentPattern.FindStringSubmatch(item.Text); m != nil && d.Kind == tree.List {
			values[m[1]] = m[2]
		}
	}
	for _, item := range d.GetField("Parameters").ListFields() { // as CodePipeline and Copilot keep them
		if item.Kind == tree.Text {
			values[item.Key] = item.Text
		}
	}
	if len(values) > 0 {
		r.parameterFiles = append(r.parameterFiles, parameterFile{d.file, values})
	}
	return len(values) > 0
}

// parameterScope is the stem and the directory of the templates that a parameter file applies to. An empty field matches any.
type parameterScope struct{ stem, directory string }

// listScopes returns the scopes that include the file at path, narrowest first.
func listScopes(path string) []parameterScope {
	stem, directory := getFileStem(path), filepath.Dir(path)
	return []parameterScope{{stem, directory}, {stem, ""}, {"", directory}, {}}
}

// assignParameterFiles assigns each file to the narrowest of its scopes that has a template.
func assignParameterFiles(files []parameterFile, templates []document) map[parameterScope][]parameterFile {
	hasTemplate, byScope := map[parameterScope]bool{}, map[parameterScope][]parameterFile{}
	for _, d := range templates {
		for _, scope := range listScopes(d.file) {
			hasTemplate[scope] = true
		}
	}
	for _, f := range files {
		for _, scope := range listScopes(f.path) {
			if hasTemplate[scope] {
				byScope[scope] = append(byScope[scope], f)
				break
			}
		}
	}
	return byScope
}

// findGivenValue returns a parameter's value from a flag or a file. A parent stack's value overrides it.
func (t *template) findGivenValue(p *tree.Node) (value string, ok bool) {
	if value, ok = t.flagValues[p.Key]; ok || t.parent != nil {
		return value, ok
	}
	from := ""
	for _, scope := range listScopes(t.file) {
		for _, f := range t.files[scope] {
			if other, has := f.values[p.Key]; has && ok && other != value {
				t.reportError(p, "%s and %s give the parameter %s different values; import with only one of them", from, f.path, p.Key)
			} else if has {
				value, ok, from = other, true, f.path
			}
		}
	}
	return value, ok
}

// resolveParameter returns the value of the parameter p, for use at the node at.
func (t *template) resolveParameter(p, at *tree.Node) *tree.Node {
	kind := p.Get("Type").String()
	isSSMParameter := strings.HasPrefix(kind, "AWS::SSM::") // its value is a path in Parameter Store
	value, given := t.findGivenValue(p)
	if from := t.passedParameters[p.Key]; from != nil && !isSSMParameter {
		switch passed := t.parent.evaluateForStack(from, at); {
		case passed.IsKnown():
			value, given = passed.Text, true
		case passed != nil:
			return passed
		}
	}
	newMissingValue := func(reason string) *tree.Node {
		return newUnknown(at, p.Key, fmt.Sprintf("made from the parameter %s, which %s (give it with --parameter %[1]s=VALUE)", p.Key, reason))
	}
	allowed := p.Get("AllowedValues").ListItems()
	isAllowed := allowed == nil || strings.Contains(kind, "List") ||
		slices.ContainsFunc(allowed, func(n *tree.Node) bool { return n.Text == value })
	switch {
	case p.Get("NoEcho").IsBool(true):
		return newUnknown(at, p.Key, "made from the secret parameter "+p.Key)
	case given && !isAllowed:
		return t.reportError(p, "the value given for the parameter %s is not among its AllowedValues", p.Key)
	case given:
	case isSSMParameter:
		return newMissingValue("is kept in Parameter Store")
	case p.GetField("Default") == nil:
		return newMissingValue("has no default")
	default:
		value, t.defaultedParameters[p.Key] = p.GetField("Default").Text, true
	}
	if strings.Contains(kind, "List") {
		return t.splitText(at, value, ",", strings.TrimSpace)
	}
	return maskDynamicReference(newTextAt(at, value))
}
