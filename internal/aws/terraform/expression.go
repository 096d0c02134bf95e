package terraform

import (
	"cmp"
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
)

// scope is the context of an expression: a module instance, and the names that are bound around the expression.
type scope struct {
	*module
	binding           *binding
	templateVariables *value // not nil in a template, which sees nothing of the module
}

// binding is a linked list of names such as each, count and the variables of a for expression.
type binding struct {
	name  string
	value *value
	outer *binding
}

// splatItemName binds the current item of a splat expression. It is not a valid identifier.
const splatItemName = "*"

func (s scope) bindName(name string, v *value) scope {
	s.binding = &binding{name, v, s.binding}
	return s
}

func (s scope) findBinding(name string) *value {
	for b := s.binding; b != nil; b = b.outer {
		if b.name == name {
			return b.value
		}
	}
	return nil
}

func getPosition(r hcl.Range) position { return position{r.Filename, r.Start.Line} }

// evaluate returns the value of an expression. After the evaluation has ended, every value is invalid.
func (s scope) evaluate(expression hclsyntax.Expression) *value {
	at := getPosition(expression.Range())
	s.depth++
	defer func() { s.depth-- }()
	if s.depth > maxDepth {
		s.failf(at, "expressions and their references are nested deeper than the limit of %d levels", maxDepth)
	}
	if s.countSteps(at, 1) {
		if v := s.evaluateNode(at, expression); s.checkSize(at, v.size) {
			return v
		}
	}
	return newUnknown(at, cause{isError: true})
}

func (s scope) evaluateNode(at position, expression hclsyntax.Expression) *value {
	switch x := expression.(type) {
	case *hclsyntax.LiteralValueExpr:
		return s.convertFromCty(at, x.Val)
	case *hclsyntax.ParenthesesExpr:
		return s.evaluate(x.Expression)
	case *hclsyntax.TemplateWrapExpr:
		return s.evaluate(x.Wrapped)
	case *hclsyntax.TemplateExpr:
		return s.evaluateTemplate(at, x)
	case *hclsyntax.TemplateJoinExpr:
		return s.joinTemplateParts(at, s.evaluate(x.Tuple))
	case *hclsyntax.ScopeTraversalExpr:
		root, rest := s.resolveReference(at, x.Traversal)
		return s.applyTraversal(at, root, rest)
	case *hclsyntax.RelativeTraversalExpr:
		return s.applyTraversal(at, s.evaluate(x.Source), x.Traversal)
	case *hclsyntax.IndexExpr:
		return s.getMember(at, s.evaluate(x.Collection), s.evaluate(x.Key))
	case *hclsyntax.SplatExpr:
		return s.evaluateSplat(at, x)
	case *hclsyntax.AnonSymbolExpr:
		return s.findBinding(splatItemName)
	case *hclsyntax.TupleConsExpr:
		return newList(at, s.evaluateAll(x.Exprs), nil)
	case *hclsyntax.ObjectConsExpr:
		return s.evaluateObject(at, x)
	case *hclsyntax.ObjectConsKeyExpr:
		if name := hcl.ExprAsKeyword(x.Wrapped); name != "" && !x.ForceNonLiteral {
			return newString(at, name)
		}
		return s.evaluate(x.Wrapped)
	case *hclsyntax.ForExpr:
		return s.evaluateFor(at, x)
	case *hclsyntax.ConditionalExpr:
		return s.evaluateConditional(at, x)
	case *hclsyntax.UnaryOpExpr:
		return s.callLibraryFunction(at, "an operator", x.Op.Impl, []*value{s.evaluate(x.Val)})
	case *hclsyntax.BinaryOpExpr:
		return s.evaluateBinaryOperator(at, x)
	case *hclsyntax.FunctionCallExpr:
		return s.evaluateCall(at, x)
	}
	return s.newInvalid(at, "unsupported syntax")
}

func (s scope) evaluateAll(expressions []hclsyntax.Expression) []*value {
	values := make([]*value, len(expressions))
	for i, expression := range expressions {
		values[i] = s.evaluate(expression)
	}
	return values
}

func (s scope) applyTraversal(at position, v *value, traversal hcl.Traversal) *value {
	for _, step := range traversal {
		switch step := step.(type) {
		case hcl.TraverseAttr:
			v = s.getMember(at, v, newString(at, step.Name))
		case hcl.TraverseIndex:
			v = s.getMember(at, v, s.convertFromCty(at, step.Key))
		}
	}
	return v
}

// getMember implements collection[key] and collection.key.
func (e *evaluator) getMember(at position, collection, key *value) *value {
	name, isKnown := key.getString()
	switch {
	case collection.kind == unknownKind:
		return e.rejectValue(at, collection, "")
	case !isKnown:
		e.recordChoices(key, collection.listKeys()...)
		return e.rejectValue(at, key, "a string or a number as the key")
	case collection.kind == instanceKind:
		return collection.getAttribute(name)
	case collection.fields[name] != nil:
		return collection.fields[name].withReferences(collection.references...)
	case collection.kind == listKind && collection.remainder == nil:
		if index, ok := key.getInteger(); ok && index >= 0 && index < len(collection.items) {
			return collection.items[index].withReferences(collection.references...)
		}
	}
	return e.rejectValue(at, collection, "a collection that has the key or attribute")
}

func (s scope) evaluateSplat(at position, x *hclsyntax.SplatExpr) *value {
	source := s.evaluate(x.Source)
	switch {
	case source.kind == unknownKind:
		return s.rejectValue(at, source, "")
	case source.kind == nullKind:
		return newList(at, nil, nil)
	case !source.isSequence():
		source = newList(at, []*value{source}, nil)
	}
	items := make([]*value, len(source.items))
	for i, item := range source.items {
		items[i] = s.bindName(splatItemName, item).evaluate(x.Each)
	}
	result := newList(at, items, source.remainder)
	result.isTypeUncertain = source.mayBeTyped()
	return result
}

func (s scope) evaluateObject(at position, x *hclsyntax.ObjectConsExpr) *value {
	fields := map[string]*value{}
	var remainder *value
	for _, item := range x.Items {
		key := s.evaluate(item.KeyExpr)
		if name, ok := key.getString(); ok {
			fields[name] = s.evaluate(item.ValueExpr)
		} else {
			remainder = s.rejectValue(at, key, "a string as the key")
		}
	}
	return newMap(at, fields, remainder)
}

// evaluateFor omits a member whose condition or key is unknown, and gives the result a remainder instead.
func (s scope) evaluateFor(at position, x *hclsyntax.ForExpr) *value {
	collection := s.evaluate(x.CollExpr)
	if !collection.isSequence() && collection.kind != mapKind {
		return s.rejectIteration(at, collection)
	}
	var items []*value
	groups, remainder := map[string][]*value{}, collection.remainder
	keys, members := collection.listEntries()
	for i := 0; i < len(keys) && s.err == nil; i++ {
		inner := s.bindName(x.KeyVar, keys[i]).bindName(x.ValVar, members[i])
		if x.CondExpr != nil {
			condition := inner.evaluate(x.CondExpr)
			isIncluded, ok := condition.getBool()
			if !ok {
				remainder = s.rejectValue(at, condition, "a bool as the condition")
			}
			if !isIncluded {
				continue
			}
		}
		if x.KeyExpr == nil {
			items = append(items, inner.evaluate(x.ValExpr))
			continue
		}
		key := inner.evaluate(x.KeyExpr)
		if name, ok := key.getString(); !ok {
			remainder = s.rejectValue(at, key, "a string as the key")
		} else if groups[name] = append(groups[name], inner.evaluate(x.ValExpr)); len(groups[name]) > 1 && !x.Group {
			return s.newInvalid(at, "two members have the same key")
		}
	}
	if x.KeyExpr == nil {
		return newList(at, items, remainder)
	}
	fields := map[string]*value{}
	for name, group := range groups {
		if fields[name] = group[0]; x.Group {
			fields[name] = newList(at, group, remainder)
		}
	}
	return newMap(at, fields, remainder)
}

// rejectIteration returns the result of iterating over a value that is not a collection. Terraform
// can list the attributes of an instance; without the provider's schema they are unknown.
func (e *evaluator) rejectIteration(at position, v *value) *value {
	if v.kind == instanceKind {
		v = e.newUnsupported(at, "all the attributes of a resource or module")
	}
	return e.rejectValue(at, v, "a collection")
}

func (s scope) evaluateConditional(at position, x *hclsyntax.ConditionalExpr) *value {
	condition := s.evaluate(x.Condition)
	isTrue, ok := condition.getBool()
	switch {
	case isTrue:
		return s.evaluateBranch(x.TrueResult, x.FalseResult)
	case ok:
		return s.evaluateBranch(x.FalseResult, x.TrueResult)
	case condition.kind != unknownKind || condition.isError:
		return s.rejectValue(at, condition, "a bool as the condition")
	}
	first, second := s.evaluate(x.TrueResult), s.evaluate(x.FalseResult)
	if !s.countSteps(at, (first.size+second.size)/sizePerStep) {
		return condition
	}
	branches := s.unifyBranches(first, second)
	return s.intersectValues(at, condition, branches[0], branches[1])
}

// evaluateBranch evaluates the selected branch of a conditional. The other one can change its type.
func (s scope) evaluateBranch(selected, other hclsyntax.Expression) *value {
	result := s.evaluate(selected)
	if result.kind == unknownKind || result.kind == instanceKind || result.kind == scalarKind && result.scalar.Type() == cty.String {
		return result
	}
	return s.unifyBranches(result, s.evaluate(other))[0]
}

// unifyBranches converts two branches to one type, unless the second is an error or the literal null.
func (e *evaluator) unifyBranches(first, second *value) []*value {
	if second.isInvalid() || second.kind == nullKind && !second.mayBeTyped() {
		return []*value{first, second}
	} else if first.kind == nullKind && !first.mayBeTyped() {
		typed := *first
		typed.declaredType = e.getType(second, &typed.isTypeUncertain)
		return []*value{&typed, second}
	}
	branches, _ := e.unifyTypes(first.position, first, second)
	return branches
}

// intersectValues returns what is known of a value that is first or second, depending on the unknown condition.
func (e *evaluator) intersectValues(at position, condition, first, second *value) *value {
	remainder := cmp.Or(first.remainder, second.remainder)
	switch {
	case first == second, first.kind == nullKind && second.kind == nullKind,
		first.kind == scalarKind && second.kind == scalarKind && first.scalar.RawEquals(second.scalar):
		return first
	case first.encoded != nil && second.encoded != nil:
		return e.encodeJSON(at, e.intersectValues(at, condition, first.encoded, second.encoded))
	case first.kind == listKind && second.kind == listKind:
		items := make([]*value, min(len(first.items), len(second.items)))
		for i := range items {
			items[i] = e.intersectValues(at, condition, first.items[i], second.items[i])
		}
		if len(first.items) != len(second.items) {
			remainder = e.deriveUnknown(at, condition)
		}
		return newList(at, items, remainder)
	case first.kind == mapKind && second.kind == mapKind:
		fields := map[string]*value{}
		for _, key := range first.listKeys() {
			if second.fields[key] != nil {
				fields[key] = e.intersectValues(at, condition, first.fields[key], second.fields[key])
			}
		}
		if !slices.Equal(first.listKeys(), second.listKeys()) {
			remainder = e.deriveUnknown(at, condition)
		}
		return newMap(at, fields, remainder)
	}
	return e.deriveUnknown(at, condition)
}

func (s scope) evaluateBinaryOperator(at position, x *hclsyntax.BinaryOpExpr) *value {
	left, right := s.evaluate(x.LHS), s.evaluate(x.RHS)
	switch x.Op {
	case hclsyntax.OpEqual, hclsyntax.OpNotEqual:
		isEqual, unknown := s.compareValues(at, left, right)
		if unknown != nil {
			return s.deriveUnknown(at, unknown)
		}
		return newBool(at, isEqual == (x.Op == hclsyntax.OpEqual))
	case hclsyntax.OpLogicalAnd, hclsyntax.OpLogicalOr:
		for _, operand := range []*value{left, right} {
			if b, ok := operand.getBool(); ok && b == (x.Op == hclsyntax.OpLogicalOr) {
				return newBool(at, b)
			}
		}
	}
	return s.callLibraryFunction(at, "an operator", x.Op.Impl, []*value{left, right})
}

// compareValues is compareRecursively with its cost, and records a comparison with the name of an environment.
func (e *evaluator) compareValues(at position, a, b *value) (isEqual bool, unknown *value) {
	if !e.countSteps(at, 1+min(a.size, b.size)/sizePerStep) {
		return false, nil
	}
	for _, pair := range [][2]*value{{a, b}, {b, a}} {
		if pair[1].kind == scalarKind && pair[1].scalar.Type() == cty.String {
			e.recordChoices(pair[0], pair[1].scalar.AsString())
		}
	}
	return e.compareRecursively(at, a, b)
}

// compareRecursively implements ==. The result is undefined if it also returns an unknown value.
func (e *evaluator) compareRecursively(at position, a, b *value) (isEqual bool, unknown *value) {
	if b.kind == unknownKind && !a.isInvalid() {
		a, b = b, a
	}
	isTypeUncertain := a.isTypeUncertain || b.isTypeUncertain
	switch {
	case a.kind == unknownKind && a.isNonEmpty && b.isEmpty():
		return false, nil
	case a.kind == unknownKind:
		return false, a
	case a.kind != b.kind && !(isTypeUncertain && a.isSequence() && b.isSequence()):
		return false, nil
	case a.kind == nullKind:
		return true, nil
	case a.kind == instanceKind:
		return a == b, nil
	case a.kind == scalarKind && (!isTypeUncertain || compareScalars(a, b) != 0):
		return a.scalar.RawEquals(b.scalar), nil
	case a.remainder != nil || b.remainder != nil:
		return false, cmp.Or(a.remainder, b.remainder)
	case len(a.items) != len(b.items) || !slices.Equal(a.listKeys(), b.listKeys()), !isTypeUncertain && !a.declaredType.Equals(b.declaredType):
		return false, nil
	}
	_, first := a.listEntries()
	_, second := b.listEntries()
	for i := 0; i < len(first) && a.kind == b.kind; i++ {
		isEqual, memberUnknown := e.compareRecursively(at, first[i], second[i])
		if !isEqual && memberUnknown == nil {
			return false, nil
		}
		unknown = cmp.Or(unknown, memberUnknown)
	}
	if isTypeUncertain && unknown == nil {
		unknown = e.newUnsupported(at, "a comparison that depends on a type conversion")
	}
	return true, unknown
}
