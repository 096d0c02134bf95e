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

// template evaluates the values of one CloudFormation stack.
type template struct {
	*stackSet
	file   string
	id     string    // the file, and for a nested stack the logical IDs that lead to it
	name   string    // the file's stem, or a nested stack's logical ID
	parent *template // nil for a root stack

	parameters, mappings, resources map[string]*tree.Node
	conditions, outputs             map[string]*tree.Node
	passedParameters                map[string]*tree.Node // expressions, to be evaluated in the parent
	nested                          map[string]*template  // by logical ID
	orderedResources                []*tree.Node          // in file order
	conditionValues                 map[string]*tree.Node // evaluated conditions; nil during evaluation, to detect cycles
	defaultedParameters             map[string]bool       // parameters whose default was used
}

// readResources adds the stack's resources that affect scaling to r.
func (t *template) readResources(r *reader) {
	base := filepath.Base(t.file)
	for _, n := range t.orderedResources {
		name := n.Get("Type").String()
		kind, ok := findType(func(t Type) bool { return t.CloudFormation == name && name != "" })
		if strings.HasPrefix(n.Key, "Fn::") {
			r.Notes.Addf("Not read: the loop or macro %s in %s. Import the output of `aws cloudformation get-template --template-stage Processed`.",
				n.Key, base)
		}
		if !ok && name != nestedStack {
			continue
		}
		if condition := n.Get("Condition"); condition != nil {
			if conditionValue := t.evaluateCondition(condition, 0); conditionValue.IsBool(false) {
				continue
			} else if !conditionValue.IsKnown() && (kind.Kind != Alarm || t.hasPolicyAction(n)) {
				r.Notes.Addf("Assumed: %s in %s exists, though its condition %s is %s.", n.Key, base, condition.Text, conditionValue.Reason)
			}
		}
		switch {
		case ok:
			r.Current = append(r.Current, t.convertResource(kind.Kind, n)...)
		case t.nested[n.Key] != nil:
			t.nested[n.Key].readResources(r)
		default:
			r.Notes.Addf("Not linked: the nested stack %s in %s. To read it with the parameters that it is passed, give its template under the file name that its TemplateURL ends in.",
				n.Key, base)
		}
	}
}

// hasPolicyAction reports whether one of an alarm's actions may be a scaling policy.
func (t *template) hasPolicyAction(alarm *tree.Node) bool {
	return slices.ContainsFunc([]string{"AlarmActions", "OKActions"}, func(key string) bool {
		return slices.ContainsFunc(t.evaluate(alarm.GetField("Properties").GetField(key), 0).ListItems(), func(action *tree.Node) bool {
			return strings.Contains(action.GetPattern(), "scalingPolicy") || slices.ContainsFunc(action.ListReferences(), func(id string) bool {
				target := t.resources[strings.TrimPrefix(id, t.id+"#")] // nil for another stack's resource
				return target == nil || FindKind(target.GetField("Type").String()) == ScalingPolicy
			})
		})
	})
}

// cdkHashSuffix matches the hash that CDK appends to a logical ID.
var cdkHashSuffix = regexp.MustCompile(`([a-z])[0-9A-F]{8}$`)

// convertResource returns the resource, followed by its scheduled actions.
func (t *template) convertResource(kind Kind, n *tree.Node) []*Resource {
	resource := &Resource{Kind: kind, Format: CloudFormation, File: t.file, Scope: t.id, Stack: t.name,
		ID: t.id + "#" + n.Key, Label: cdkHashSuffix.ReplaceAllString(n.Key, "$1"), Node: t.evaluate(n.GetField("Properties"), 0)}
	if resource.Node == nil || resource.Node.Kind != tree.Map {
		resource.Node = tree.NewMap()
	}
	if name := t.parameters["WorkloadName"]; name != nil && kind == Service && n.Key == "Service" { // as in Copilot's templates
		resource.Label = cmp.Or(t.resolveParameter(name, n).String(), resource.Label)
	}
	if kind == TargetGroup {
		resource.Put("TargetGroupName", resource.Get("Name"))
	}
	normalizeDatabase(resource)
	all := []*Resource{resource}
	for _, properties := range resource.Get("ScheduledActions").ListItems() {
		action := *resource
		action.Kind = ScheduledAction
		action.ID = ""
		action.Node = tree.NewMap()
		action.Items = slices.Clone(properties.ListFields())
		action.Put("ScalingTargetId", t.resolveRef(n.Key, n))
		all = append(all, &action)
	}
	return all
}

func (t *template) reportError(at *tree.Node, format string, args ...any) *tree.Node {
	if t.err == nil {
		t.err = tree.WrapError(t.file, at.Errorf(format, args...))
	}
	return newUnknown(at, "", "invalid")
}

func newUnknown(at *tree.Node, pattern, reason string, refs ...string) *tree.Node {
	return &tree.Node{Kind: tree.Text, Line: at.Line, Text: "${" + pattern + "}", Unknown: &tree.Unknown{Reason: reason, References: refs}}
}

func newTextAt(at *tree.Node, s string) *tree.Node {
	return &tree.Node{Kind: tree.Text, Line: at.Line, Text: s}
}

// resolveRef returns the value of a parameter, or a reference to a resource or its attribute.
func (t *template) resolveRef(name string, at *tree.Node) *tree.Node {
	id, attribute, _ := strings.Cut(name, ".")
	output, isOutput := strings.CutPrefix(attribute, "Outputs.")
	value, given := t.flagValues[name]
	switch p := t.parameters[name]; {
	case name == "AWS::NoValue":
		return nil
	case p != nil:
		return t.resolveParameter(p, at)
	case isOutput && t.nested[id] != nil && t.nested[id].outputs[output] != nil:
		return t.nested[id].evaluateForStack(t.nested[id].outputs[output].GetField("Value"), at)
	case t.resources[id] != nil:
		return newUnknown(at, name, "made from the resource "+id, t.id+"#"+id)
	case given:
		return newTextAt(at, value)
	case strings.HasPrefix(name, "AWS::"):
		return newUnknown(at, name, fmt.Sprintf("made from %s (give it with --parameter %[1]s=VALUE)", name))
	}
	return newUnknown(at, name, "made from "+name+", which the template does not declare")
}

// maskDynamicReference returns an unknown value for a dynamic reference, which AWS resolves at deployment.
func maskDynamicReference(n *tree.Node) *tree.Node {
	if strings.Contains(n.Text, "{{resolve:") {
		return newUnknown(n, "resolve", "looked up in Parameter Store or Secrets Manager")
	}
	return n
}

// evaluateCondition returns "true", "false" or an unknown value.
func (t *template) evaluateCondition(name *tree.Node, depth int) *tree.Node {
	conditionValue, started := t.conditionValues[name.Text]
	switch {
	case started && conditionValue == nil:
		return t.reportError(name, "the condition %s depends on itself", name.Text)
	case started:
		return conditionValue
	case t.conditions[name.Text] == nil:
		return t.reportError(name, "the condition %s is not under Conditions", name.Text)
	}
	t.conditionValues[name.Text] = nil
	conditionValue = t.evaluate(t.conditions[name.Text], depth+1)
	if conditionValue == nil {
		conditionValue = t.reportError(name, "the condition %s has no value", name.Text)
	}
	t.conditionValues[name.Text] = conditionValue
	return conditionValue
}
