package terraform

import (
	"fmt"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/ext/typeexpr"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
)

// module is one instance of a module.
type module struct {
	*evaluator
	config, root *config
	address      string // such as module.web["blue"]; empty for the root module
	key          string // the names of the calls that lead to it, joined by dots
	shortName    string // the name of its call, or its instance key
	callDepth    int

	inputs       map[string]*value    // of the root module
	call         *hclsyntax.Block     // of a child module
	callerScope  scope                // in which call's arguments are evaluated
	values       map[string]*value    // by reference, such as var.size or aws_lb.main
	expansions   map[string]expansion // of resources and module calls, by reference
	childModules map[*instance]*module
}

func newModule(e *evaluator, c, root *config) *module {
	return &module{evaluator: e, config: c, root: root, values: map[string]*value{}, expansions: map[string]expansion{}, childModules: map[*instance]*module{}}
}

// qualifyAddress prefixes an address with the module's.
func (m *module) qualifyAddress(address string) string {
	return strings.TrimPrefix(m.address+"."+address, ".")
}

// resolveReference returns the value that the start of a traversal names, and the rest of the traversal.
func (s scope) resolveReference(at position, traversal hcl.Traversal) (*value, hcl.Traversal) {
	reference, length := traversal.RootName(), 2
	if bound := s.findBinding(reference); bound != nil {
		return bound, traversal[1:]
	} else if s.templateVariables != nil {
		return s.getMember(at, s.templateVariables, newString(at, reference)), traversal[1:]
	} else if reference == "data" || reference == "ephemeral" {
		length = 3
	}
	if len(traversal) < length {
		return s.newInvalid(at, "%s is not declared", reference), nil
	}
	for _, step := range traversal[1:length] {
		if attribute, ok := step.(hcl.TraverseAttr); ok {
			reference += "." + attribute.Name
		} else if index, ok := step.(hcl.TraverseIndex); ok && index.Key.Type() == cty.String {
			reference += "." + index.Key.AsString()
		}
	}
	return s.getValue(at, reference), traversal[length:]
}

// getValue returns the value of a variable, local value, output, resource or module call. It is used at position at.
func (m *module) getValue(at position, reference string) *value {
	return m.computeOnce(m.values, reference, at, func() *value {
		prefix, name, _ := strings.Cut(reference, ".")
		block := m.config.blocks[reference]
		switch {
		case reference == "terraform.workspace", reference == "tofu.workspace", reference == "terraform.env":
			return m.workspace
		case reference == "path.cwd":
			return m.makeAbsolute(at, newString(at, "."))
		case reference == "path.root":
			return newString(at, ".")
		case reference == "path.module":
			if relative, err := filepath.Rel(m.rootDirectory, m.config.directory); err == nil {
				return newString(at, filepath.ToSlash(relative))
			}
			return newString(at, m.config.directory)
		case prefix == "ephemeral":
			return m.newSensitive(at, "an ephemeral resource")
		case prefix == "local" && m.config.locals[name] != nil:
			return scope{module: m}.evaluate(m.config.locals[name].Expr)
		case block == nil, prefix == "output" && block.Body.Attributes["value"] == nil:
			return m.newInvalid(at, "%s is not declared", reference)
		case prefix == "var":
			return m.evaluateVariable(block)
		case prefix == "output":
			return scope{module: m}.evaluate(block.Body.Attributes["value"].Expr)
		}
		return m.expandBlock(reference, block)
	})
}

func (m *module) evaluateVariable(block *hclsyntax.Block) *value {
	name, at := block.Labels[0], getPosition(block.TypeRange)
	if getLiteral(block, "sensitive") == "true" || getLiteral(block, "ephemeral") == "true" {
		return m.newSensitive(at, "var."+name)
	}
	v := m.inputs[name]
	if m.call != nil && m.call.Body.Attributes[name] != nil {
		v = m.callerScope.evaluate(m.call.Body.Attributes[name].Expr)
	}
	if defaultValue := block.Body.Attributes["default"]; defaultValue != nil && (v == nil || v.kind == nullKind && getLiteral(block, "nullable") == "false") {
		v = m.evaluateConstant(defaultValue.Expr)
	}
	switch {
	case v == nil && m.call != nil:
		return m.newInvalid(getPosition(m.call.TypeRange), "the module's argument %s is missing", name)
	case v == nil:
		v = newUnknown(at, cause{pattern: "var." + name, reason: fmt.Sprintf(
			"made from var.%s at %s, which has no value (give it with --var %[1]s=VALUE or --var-file)", name, m.formatPosition(at))})
		if environmentVariablePattern.MatchString(name) {
			v.selector = "--var " + name
		}
	}
	t, defaults := getVariableType(block)
	return m.convertType(v, t, defaults, at)
}

// evaluateConstant evaluates an expression that may refer to nothing.
func (m *module) evaluateConstant(expression hclsyntax.Expression) *value {
	return scope{module: m, templateVariables: newMap(position{}, nil, nil)}.evaluate(expression)
}

// getVariableType returns a variable's type, which is any if it has none or has Terraform 0.11's quoted form.
func getVariableType(block *hclsyntax.Block) (cty.Type, *typeexpr.Defaults) {
	if attribute := block.Body.Attributes["type"]; attribute != nil && isPlainType(attribute.Expr) {
		if t, defaults, diagnostics := typeexpr.TypeConstraintWithDefaults(attribute.Expr); !diagnostics.HasErrors() {
			return t, defaults
		}
	}
	return cty.DynamicPseudoType, nil
}

// isPlainType reports whether a type's defaults are safe for typeexpr to evaluate, which it does with no limit.
func isPlainType(expression hclsyntax.Expression) bool {
	isPlain := true
	hclsyntax.VisitAll(expression, func(node hclsyntax.Node) hcl.Diagnostics {
		switch node := node.(type) {
		case *hclsyntax.ForExpr:
			isPlain = false
		case *hclsyntax.LiteralValueExpr:
			isPlain = isPlain && isInRange(node.Val)
		}
		return nil
	})
	return isPlain
}

// instance is one instance of a resource, a data source or a module call.
type instance struct {
	scope      // with count or each
	block      *hclsyntax.Block
	address    string // such as module.web.aws_lb.main[0]
	key        string // its count.index or each.key; empty if it has neither
	attributes map[string]*value
}

// expansion is the instances of one block.
type expansion struct {
	instances []*instance
	unknown   *value // not nil if count or for_each is unknown, so that there may be others
}

// expandBlock creates the instances of a block, and returns the value of a reference to it.
func (m *module) expandBlock(reference string, block *hclsyntax.Block) *value {
	at, s := getPosition(block.TypeRange), scope{module: m}
	var x expansion
	defer func() { m.expansions[reference] = x }()
	addInstance := func(s scope, key, suffix string) *value {
		in := &instance{scope: s, block: block, address: m.qualifyAddress(reference + suffix), key: key, attributes: map[string]*value{}}
		x.instances = append(x.instances, in)
		return &value{kind: instanceKind, position: at, getAttribute: in.getAttribute}
	}
	if attribute := block.Body.Attributes["count"]; attribute != nil {
		v := s.evaluate(attribute.Expr)
		count, ok := v.getInteger()
		if !ok || count < 0 || !m.countInstances(getPosition(attribute.SrcRange), count) {
			x.unknown = m.rejectValue(at, v, "a whole number as count")
			return x.unknown
		}
		items := make([]*value, count)
		for i := range items {
			index := strconv.Itoa(i)
			items[i] = addInstance(s.bindName("count", newMap(at, map[string]*value{"index": newInteger(at, i)}, nil)), index, "["+index+"]")
		}
		return newList(at, items, nil)
	}
	attribute := block.Body.Attributes["for_each"]
	if attribute == nil {
		return addInstance(s, "", "")
	}
	collection := s.evaluate(attribute.Expr)
	keys, members := collection.listEntries()
	isEmptyList := collection.kind == listKind && len(keys) == 0
	if collection.kind != mapKind && collection.kind != setKind && !isEmptyList || !m.countInstances(getPosition(attribute.SrcRange), len(keys)) {
		x.unknown = m.rejectValue(at, collection, "a map or a set as for_each")
		return x.unknown
	}
	fields := map[string]*value{}
	x.unknown = collection.remainder
	for i, key := range keys {
		if name, ok := key.getString(); ok {
			each := newMap(at, map[string]*value{"key": key, "value": members[i]}, nil)
			fields[name] = addInstance(s.bindName("each", each), name, "["+strconv.Quote(name)+"]")
		} else {
			x.unknown = m.rejectValue(at, key, "strings as the keys of for_each")
		}
	}
	return newMap(at, fields, x.unknown)
}

// getChildModule returns the module that an instance of a module block calls, or nil if it is not installed or cannot be read.
func (in *instance) getChildModule() *module {
	if child, ok := in.childModules[in]; ok {
		return child
	}
	name, at := in.block.Labels[0], getPosition(in.block.TypeRange)
	key := strings.TrimPrefix(in.module.key+"."+name, ".")
	c := in.loadModuleConfig(in.root, in.config, in.block, key)
	if in.callDepth == maxModuleDepth {
		in.failf(at, "module calls are nested deeper than the limit of %d; check whether module %q calls itself", maxModuleDepth, name)
	}
	var child *module
	if c != nil && c.err == nil && in.countInstances(at, 1) {
		child = newModule(in.evaluator, c, in.root)
		child.address, child.key, child.callDepth, child.call, child.callerScope = in.address, key, in.callDepth+1, in.block, in.scope
		if child.shortName = name; in.block.Body.Attributes["for_each"] != nil {
			child.shortName = in.key
		}
		in.Files = append(in.Files, c.files...)
	} else if c != nil && c.files != nil && in.err == nil {
		in.err = c.err
	}
	in.childModules[in] = child
	return child
}

// getOutput returns an output of the module that the instance calls.
func (in *instance) getOutput(name string) *value {
	at := getPosition(in.block.TypeRange)
	if child := in.getChildModule(); child != nil {
		return child.getValue(at, "output."+name)
	}
	return newUnknown(at, cause{pattern: in.address + "." + name, isNonEmpty: isIdentifierAttribute(name),
		reason: "an output of " + in.describeMissingModule(in.block)})
}

// describeMissingModule names a module call whose source cannot be read, with the remedy.
func (m *module) describeMissingModule(call *hclsyntax.Block) string {
	source, remedy := getLiteral(call, "source"), "is not downloaded (run terraform init -backend=false, and import again)"
	if isLocalSource(source) {
		remedy = "is missing or outside the repository"
	}
	return fmt.Sprintf("module %q at %s, whose source %s %s", call.Labels[0], m.formatPosition(getPosition(call.TypeRange)), redactSource(source), remedy)
}

// redactSource removes the user information and the query of a module's address, which may hold a token or a key.
func redactSource(source string) string {
	source, _, _ = strings.Cut(source, "?")
	return source[strings.LastIndexByte(source, '@')+1:]
}
