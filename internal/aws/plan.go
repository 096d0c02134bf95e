package aws

import (
	"regexp"
	"slices"
	"strings"

	"github.com/ecssim/ecssim/internal/aws/tree"
)

// A plan leaves out what is unknown until apply, such as a new policy's ARN. So
// which alarm drives which policy is told only by the references in the plan's
// configuration, whose addresses are relative to a module and have no instance keys.

// module is one instance of a Terraform module.
type module struct {
	parent    *module
	key       string                // its instance key, with brackets; may be empty
	call      *tree.Node            // in the parent's configuration
	config    map[string]*tree.Node // resources by type.name
	outputs   *tree.Node
	instances map[string][]instance // resources by type.name
	children  map[string][]*module  // by the call's name
}

// instance is one resource of a module.
type instance struct {
	id, key string
	node    *tree.Node
}

var (
	instanceKeyPattern = regexp.MustCompile(`\[("(?:[^"\\]|\\.)*"|\d+)\]$`)
	// referencePattern matches type.name, var.name or module.name, with an optional key and attribute.
	referencePattern = regexp.MustCompile(`^([\w-]+)\.([\w-]+)(\[(?:"(?:[^"\\]|\\.)*"|\d+)\])?(?:\.([\w-]+))?`)
)

// resolveUnknowns annotates each unknown planned value with the resources that it references.
func resolveUnknowns(plan document) {
	unknown := map[string]*tree.Node{}
	for _, change := range plan.Get("resource_changes").ListItems() {
		if change.Get("deposed") == nil {
			unknown[plan.file+"#"+change.Get("address").String()] = change.Get("change", "after_unknown")
		}
	}
	root := newModule(plan.file, nil, nil, plan.Get("configuration", "root_module"), plan.Get("planned_values", "root_module"))
	root.markModuleUnknowns(unknown)
}

func newModule(file string, parent *module, call, config, values *tree.Node) *module {
	m := &module{parent: parent, call: call, key: instanceKeyPattern.FindString(values.Get("address").String()), outputs: config.Get("outputs"),
		config: map[string]*tree.Node{}, instances: map[string][]instance{}, children: map[string][]*module{}}
	for _, n := range config.Get("resources").ListItems() {
		m.config[n.Get("address").String()] = n.Get("expressions")
	}
	for _, n := range values.Get("resources").ListItems() {
		if _, ok := findManagedType(n); ok {
			name, address := n.Get("type").String()+"."+n.Get("name").String(), n.Get("address").String()
			m.instances[name] = append(m.instances[name], instance{file + "#" + address, instanceKeyPattern.FindString(address), n})
		}
	}
	calls := config.Get("module_calls").IndexFields()
	for _, child := range values.Get("child_modules").ListItems() {
		address := instanceKeyPattern.ReplaceAllString(child.Get("address").String(), "")
		name := address[strings.LastIndexByte(address, '.')+1:]
		m.children[name] = append(m.children[name], newModule(file, m, calls[name], calls[name].Get("module"), child))
	}
	return m
}

func (m *module) markModuleUnknowns(unknown map[string]*tree.Node) {
	for name, instances := range m.instances {
		for _, in := range instances {
			m.markUnknowns(in.node.Get("values"), unknown[in.id], m.config[name], in.key)
		}
	}
	for _, children := range m.children {
		for _, child := range children {
			child.markModuleUnknowns(unknown)
		}
	}
}

// markUnknowns traverses a value in parallel with its after_unknown and its expressions.
func (m *module) markUnknowns(value, unknown, expression *tree.Node, key string) {
	if value == nil || unknown == nil || value.Kind != unknown.Kind {
		return
	}
	for i, u := range unknown.Items {
		e := expression
		if e != nil && e.Kind == tree.List && len(e.Items) > 0 {
			e = e.Items[min(i, len(e.Items)-1)]
		} else if unknown.Kind == tree.Map && e.Get("references") == nil {
			e = e.Get(u.Key)
		}
		var result *tree.Node
		// With no expression, an unknown argument is one that was left to AWS's
		// default, unless it stands in a dynamic block, which has none.
		if u.IsBool(true) && (e != nil || strings.HasSuffix(u.Key, "_arn")) {
			t := &referenceTrace{visited: map[*tree.Node]bool{}}
			refs := m.resolveReferences(e, key, t)
			result = &tree.Node{Kind: tree.Text, Line: value.Line}
			result.Unknown = &tree.Unknown{Reason: "known only after apply", References: refs, IsUntraced: t.isUntraced}
			if e == nil {
				result.Candidates = m.listInputReferences()
			}
		}
		switch {
		case unknown.Kind == tree.Map && result != nil:
			value.Put(u.Key, result)
		case unknown.Kind == tree.Map:
			m.markUnknowns(value.GetField(u.Key), u, e, key)
		case i < len(value.Items) && result != nil:
			value.Items[i] = result
		case i < len(value.Items):
			m.markUnknowns(value.Items[i], u, e, key)
		}
	}
}

// listInputReferences returns the IDs of the resources that the module's variables reference.
func (m *module) listInputReferences() (ids []string) {
	t := &referenceTrace{visited: map[*tree.Node]bool{}}
	for _, input := range m.call.Get("expressions").ListFields() {
		ids = append(ids, m.parent.resolveReferences(input, m.key, t)...)
	}
	return ids
}

// referenceTrace is the state of resolving one expression.
type referenceTrace struct {
	visited    map[*tree.Node]bool
	isUntraced bool // a reference could not be followed
}

// resolveReferences follows an expression through variables and module outputs to
// resources. Key is the instance key of the resource that holds the expression.
func (m *module) resolveReferences(expression *tree.Node, key string, t *referenceTrace) (ids []string) {
	if m == nil || t.visited[expression] {
		return nil
	}
	t.visited[expression] = true
	keyed := map[string]bool{} // Terraform lists a.b[0] and then a.b as well
	for _, ref := range expression.Get("references").ListItems() {
		parts := referencePattern.FindStringSubmatch(ref.String())
		if parts == nil {
			continue
		}
		name, given, attribute := parts[1]+"."+parts[2], parts[3], parts[4]
		if given == "" && keyed[name] {
			continue
		}
		keyed[name] = given != ""
		switch parts[1] {
		case "var":
			ids = append(ids, m.parent.resolveReferences(m.call.Get("expressions").GetField(parts[2]), m.key, t)...)
		case "local", "each":
			t.isUntraced = t.isUntraced || name != "each.key"
		case "module":
			for _, child := range selectInstance(t, m.children[parts[2]], func(c *module) string { return c.key }, given, key) {
				ids = append(ids, child.resolveReferences(child.outputs.GetField(attribute).Get("expression"), "", t)...)
			}
		default:
			for _, in := range selectInstance(t, m.instances[name], func(in instance) string { return in.key }, given, key) {
				ids = append(ids, in.id)
			}
		}
	}
	slices.Sort(ids)
	return slices.Compact(ids)
}

// selectInstance returns the instance with key explicitKey. A plan omits a computed key such as
// [each.key], so that is assumed to be referrerKey. If no instance matches, it returns none.
func selectInstance[T any](t *referenceTrace, all []T, keyOf func(T) string, explicitKey, referrerKey string) []T {
	if explicitKey == "" && len(all) == 1 {
		return all
	} else if explicitKey == "" {
		explicitKey = referrerKey
	}
	if i := slices.IndexFunc(all, func(t T) bool { return keyOf(t) == explicitKey }); i >= 0 {
		return all[i : i+1]
	}
	t.isUntraced = t.isUntraced || len(all) > 0
	return nil
}
