package terraform

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/ecssim/ecssim/internal/aws/tree"
)

// Resource is one instance of a managed resource.
type Resource struct {
	Type, Name string
	ID         string     // unique among all root modules; [tree.Unknown.References] holds such IDs
	Module     string     // likewise, of its module instance
	ModuleName string     // the name or key of the module call; empty in a root module
	Key        string     // its count.index or each.key
	Values     *tree.Node // its arguments and nested blocks, as in a plan, with container_definitions decoded
}

// NormalizeType returns the usual name of a resource type that has two.
func NormalizeType(name string) string { return strings.Replace(name, "aws_alb", "aws_lb", 1) }

// metaArguments are Terraform's own arguments and blocks of a resource.
var metaArguments = []string{"count", "for_each", "depends_on", "provider", "lifecycle", "provisioner", "connection"}

// isIdentifierAttribute reports whether an attribute that AWS computes is certain to be a non-empty string.
func isIdentifierAttribute(name string) bool {
	suffix := name[strings.LastIndexByte(name, '_')+1:]
	return slices.Contains([]string{"arn", "id", "name", "suffix", "address", "endpoint", "url"}, suffix)
}

// getAttribute returns an argument or nested block of a resource, or an output of a module.
func (in *instance) getAttribute(name string) *value {
	at := getPosition(in.block.TypeRange)
	if in.block.Type == "module" {
		return in.getOutput(name)
	} else if in.block.Labels[0] == "template_file" && name == "rendered" {
		return in.computeOnce(in.attributes, name, at, func() *value {
			variables := cmp.Or(in.getArgument("vars"), newNull(at))
			if variables.kind == listKind && len(variables.items) == 1 { // a block, before Terraform 0.12
				variables = variables.items[0]
			}
			return in.renderTemplate(at, cmp.Or(in.getArgument("template"), newNull(at)), variables)
		})
	}
	v := in.getArgument(name)
	if v == nil || v.kind == nullKind {
		reason := "made from %s at %s, which is known only after apply"
		if in.block.Type == "data" {
			reason = "looked up by %s at %s, which ecssim cannot query (import a plan, or set the key in a scenario that extends this one)"
		}
		v = newUnknown(at, cause{pattern: in.address + "." + name, reason: fmt.Sprintf(reason, in.address, in.formatPosition(at)),
			isDeferred: true, isNonEmpty: isIdentifierAttribute(name)})
	} else if isSecretArgument(name) {
		v = in.newSensitive(v.position, "an argument")
	}
	return v.withReferences(in.qualifyID(in.address))
}

// isSecretArgument reports whether the AWS provider marks an argument of that name as sensitive.
func isSecretArgument(name string) bool {
	return strings.HasSuffix(name, "password") || name == "secret_string"
}

// qualifyID makes an address unique among root modules.
func (e *evaluator) qualifyID(address string) string { return e.rootDirectory + "#" + address }

// getArgument returns an argument or a list of nested blocks, or nil if the resource does not set it.
func (in *instance) getArgument(name string) *value {
	body := in.block.Body
	if body.Attributes[name] == nil && !slices.ContainsFunc(body.Blocks, func(b *hclsyntax.Block) bool { return getBlockName(b) == name }) {
		return nil
	}
	return in.computeOnce(in.attributes, name, getPosition(in.block.TypeRange), func() *value { return in.evaluateArgument(body, name) })
}

func (s scope) evaluateArgument(body *hclsyntax.Body, name string) *value {
	if attribute := body.Attributes[name]; attribute != nil {
		return s.evaluate(attribute.Expr)
	}
	var at position
	var lists []*value
	for _, block := range body.Blocks {
		if getBlockName(block) != name {
			continue
		}
		if at = getPosition(block.TypeRange); block.Type == "dynamic" {
			lists = append(lists, s.expandDynamicBlock(block))
		} else {
			lists = append(lists, newList(at, []*value{s.evaluateBlock(block)}, nil))
		}
	}
	return s.concatenateLists(at, lists)
}

func (s scope) evaluateBlock(block *hclsyntax.Block) *value {
	fields := map[string]*value{}
	for _, name := range listArgumentNames(block.Body) {
		if s.countSteps(getPosition(block.TypeRange), 1+len(block.Body.Blocks)/sizePerStep) {
			fields[name] = s.evaluateArgument(block.Body, name)
		}
	}
	return newMap(getPosition(block.TypeRange), fields, nil)
}

func (s scope) expandDynamicBlock(block *hclsyntax.Block) *value {
	at, forEach := getPosition(block.TypeRange), block.Body.Attributes["for_each"]
	if forEach == nil || len(block.Body.Blocks) != 1 {
		return s.newInvalid(at, "a dynamic block needs for_each and one content block")
	}
	iterator := getBlockName(block)
	if attribute := block.Body.Attributes["iterator"]; attribute != nil {
		iterator = hcl.ExprAsKeyword(attribute.Expr)
	}
	collection := s.evaluate(forEach.Expr)
	keys, members := collection.listEntries()
	if !collection.isSequence() && collection.kind != mapKind || !s.countInstances(at, len(keys)) {
		return s.rejectIteration(at, collection)
	}
	items := make([]*value, len(keys))
	for i, key := range keys {
		items[i] = s.bindName(iterator, newMap(at, map[string]*value{"key": key, "value": members[i]}, nil)).evaluateBlock(block.Body.Blocks[0])
	}
	return newList(at, items, collection.remainder)
}

// collectResources adds the requested resources of the module and of its descendants to the result.
func (m *module) collectResources() {
	for _, block := range m.config.listBlocks("resource") {
		if m.isRequested(block.Labels[0]) {
			for _, in := range m.listInstances(strings.Join(block.Labels, "."), block) {
				m.Resources = append(m.Resources, in.evaluateResource())
			}
		}
	}
	for _, call := range m.config.listBlocks("module") {
		if m.err != nil || m.classifyCall(m.root, m.config, call, m.key) == irrelevant {
			continue
		}
		for _, in := range m.listInstances("module."+call.Labels[0], call) {
			if child := in.getChildModule(); child != nil {
				child.collectResources()
			} else {
				description := m.describeMissingModule(call)
				m.missingModules[description] = true
				m.addNote("Not read: %s.", description)
			}
		}
	}
}

// listInstances returns the known instances of a block, and records the block if it may have others.
func (m *module) listInstances(reference string, block *hclsyntax.Block) []*instance {
	at := getPosition(block.TypeRange)
	m.getValue(at, reference)
	x := m.expansions[reference]
	if x.unknown != nil {
		m.omitted[x.unknown.reason] = append(m.omitted[x.unknown.reason], m.qualifyAddress(reference)+" at "+m.formatPosition(at))
	}
	return x.instances
}

func (in *instance) evaluateResource() Resource {
	at, resourceType := getPosition(in.block.TypeRange), in.block.Labels[0]
	fields := map[string]*value{}
	for _, name := range listArgumentNames(in.block.Body) {
		if !slices.Contains(metaArguments, name) && !isSecretArgument(name) && name != "tags" {
			fields[name] = in.getArgument(name)
		}
	}
	if containers := fields["container_definitions"]; containers != nil && in.countSteps(at, containers.size/sizePerStep) {
		fields["container_definitions"] = in.decodeJSON(containers.position, containers.unwrapSensitive())
	}
	// A known ID is linked by name, which two clusters can share. The references make the link exact.
	if id := fields["resource_id"]; id != nil && id.kind == scalarKind && id.references != nil {
		link := newUnknown(id.position, cause{reason: "a reference"}).withReferences(id.references...)
		link.text, _ = id.getString()
		fields["scaling_target_id"] = link
	}
	if resourceType == "aws_ecs_service" && fields["region"] == nil && in.block.Body.Attributes["provider"] == nil {
		if region := in.evaluateRegion(); region != nil {
			fields["region"] = region
		}
	}
	if resourceType == "aws_ecs_service" && in.isChangeIgnored("task_definition") {
		in.addNote("Check: %s at %s ignores changes to its task definition, so the one that is deployed may differ from Terraform's.",
			in.address, in.formatPosition(at))
	}
	values := in.convertToTree(in.applyDefaults(NormalizeType(resourceType), newMap(at, fields, nil)))
	return Resource{Type: resourceType, Name: in.block.Labels[1], ID: in.qualifyID(in.address), Module: in.qualifyID(in.module.address),
		ModuleName: in.shortName, Key: in.key, Values: values}
}

// evaluateRegion returns the region of the default AWS provider that the module has or inherits, or nil.
func (m *module) evaluateRegion() *value {
	if m.config.region != nil {
		return scope{module: m}.evaluate(m.config.region.Expr)
	} else if m.call == nil || m.call.Body.Attributes["providers"] != nil {
		return nil
	}
	return m.callerScope.evaluateRegion()
}

// isChangeIgnored reports whether lifecycle.ignore_changes lists an argument.
func (in *instance) isChangeIgnored(argument string) bool {
	return slices.ContainsFunc(in.block.Body.Blocks, func(block *hclsyntax.Block) bool {
		attribute := block.Body.Attributes["ignore_changes"]
		if block.Type != "lifecycle" || attribute == nil {
			return false
		}
		names, _ := hcl.ExprList(attribute.Expr)
		return slices.ContainsFunc(names, func(name hcl.Expression) bool { return hcl.ExprAsKeyword(name) == argument })
	})
}

// providerDefaults are the values that the AWS provider (6.46) puts in a plan for omitted arguments that affect
// a simulation. A key is a resource type, or a type and a nested block. Some differ from the defaults of AWS's API.
var providerDefaults = map[string]map[string]string{
	"aws_ecs_service":                     {"deployment_maximum_percent": "200", "deployment_minimum_healthy_percent": "100"},
	"aws_appautoscaling_scheduled_action": {"timezone": "UTC"},
	"aws_lb":                              {"idle_timeout": "60", "load_balancer_type": "application"},
	"aws_lb_target_group":                 {"deregistration_delay": "300"},
	"aws_lb_target_group.health_check":    {"interval": "30", "healthy_threshold": "3", "unhealthy_threshold": "3"},
	"aws_lb_target_group.stickiness":      {"enabled": "true"},
}

// applyDefaults returns a resource or a nested block with the providerDefaults under path.
func (e *evaluator) applyDefaults(path string, v *value) *value {
	if v.kind == listKind && len(v.items) == 1 {
		return newList(v.position, []*value{e.applyDefaults(path, v.items[0])}, v.remainder)
	} else if v.kind != mapKind || providerDefaults[path] == nil {
		return v
	}
	fields := maps.Clone(v.fields)
	for name, field := range fields {
		fields[name] = e.applyDefaults(path+"."+name, field)
	}
	for name, text := range providerDefaults[path] {
		if fields[name] == nil || fields[name].kind == nullKind {
			fields[name] = newString(position{file: "the Terraform provider's default"}, text)
		}
	}
	return newMap(v.position, fields, v.remainder)
}
