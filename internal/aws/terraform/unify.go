package terraform

import (
	"maps"
	"slices"

	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"
)

// Terraform converts the branches of a conditional, the members of a list(any) and the arguments of some
// functions to one type: true ? [5] : ["x"] is ["5"]. Only a comparison can tell, since 5 != "5" and [] != tolist([]).
// Where that type depends on an unknown value, the result has isTypeUncertain, and such a comparison is unknown.

var listOfAny = cty.List(cty.DynamicPseudoType)

// unifyTypes returns values converted to their common type, and that type.
func (e *evaluator) unifyTypes(at position, values ...*value) ([]*value, cty.Type) {
	isUncertain := false
	types := e.listTypes(values, &isUncertain)
	common := cty.DynamicPseudoType
	if len(types) == 0 || !e.countSteps(at, countUnifySteps(types)) {
		return values, common
	} else if common, _ = convert.UnifyUnsafe(types); common == cty.NilType {
		common, isUncertain = cty.DynamicPseudoType, true
	}
	converted := make([]*value, len(values))
	for i, v := range values {
		if isUncertain {
			converted[i] = e.markTypeUncertain(v, common)
		} else {
			converted[i] = e.convertType(v, common, nil, at)
		}
	}
	return converted, common
}

// countUnifySteps returns the cost of unifying types, for which go-cty may compare all their parts in pairs.
func countUnifySteps(types []cty.Type) int {
	if len(types) == 1 {
		return 0
	}
	count := 0
	for pending := slices.Clone(types); len(pending) > 0; count++ {
		t := pending[0]
		if pending = pending[1:]; t.IsTupleType() {
			pending = append(pending, t.TupleElementTypes()...)
		} else if t.IsObjectType() {
			pending = slices.AppendSeq(pending, maps.Values(t.AttributeTypes()))
		}
	}
	return count * count / (sizePerStep * sizePerStep)
}

// listTypes returns the types of values, without consecutive duplicates.
func (e *evaluator) listTypes(values []*value, isUncertain *bool) (types []cty.Type) {
	for _, v := range values {
		types = append(types, e.getType(v, isUncertain))
	}
	return slices.CompactFunc(types, cty.Type.Equals)
}

// getType returns the type of v. For a part whose type is not known it sets isUncertain,
// and takes the type that converts the most: a string, or a list or map in place of a tuple or object.
func (e *evaluator) getType(v *value, isUncertain *bool) cty.Type {
	isPartUncertain := v.isTypeUncertain || v.remainder != nil || v.kind == instanceKind || v.kind == unknownKind && !v.isError
	*isUncertain = *isUncertain || isPartUncertain
	isCollection := v.isSequence() || v.kind == mapKind
	switch {
	case !e.countSteps(v.position, 1):
		return cty.DynamicPseudoType
	case isPartUncertain && !isCollection:
		return cty.String
	case v.kind == scalarKind:
		return v.scalar.Type()
	case !isCollection || v.declaredType != cty.NilType && !isPartUncertain:
		if v.declaredType == cty.NilType {
			return cty.DynamicPseudoType
		}
		return v.declaredType
	}
	var memberTypes []cty.Type
	attributeTypes := map[string]cty.Type{}
	for _, item := range v.items {
		memberTypes = append(memberTypes, e.getType(item, isUncertain))
	}
	for _, key := range v.listKeys() {
		attributeTypes[key] = e.getType(v.fields[key], isUncertain)
		memberTypes = append(memberTypes, attributeTypes[key])
	}
	if len(memberTypes) == 0 && isPartUncertain || v.remainder != nil {
		memberTypes = []cty.Type{cty.String}
	}
	isUniform := isPartUncertain && !slices.ContainsFunc(memberTypes, func(t cty.Type) bool { return !t.Equals(memberTypes[0]) })
	switch {
	case v.kind == mapKind && isUniform:
		return cty.Map(memberTypes[0])
	case v.kind == mapKind:
		return cty.Object(attributeTypes)
	case isUniform:
		return cty.List(memberTypes[0])
	}
	return cty.Tuple(memberTypes)
}

// markTypeUncertain marks each part of v that a conversion to t could change.
func (e *evaluator) markTypeUncertain(v *value, t cty.Type) *value {
	_, isNumber := v.getScalar(cty.Number)
	_, isBool := v.getBool()
	isUnchanged := v.kind == scalarKind && (v.scalar.Type() == t || v.scalar.Type() == cty.String && !(t.IsPrimitiveType() && (isNumber || isBool)))
	if isUnchanged || v.kind == unknownKind || v.kind == instanceKind || !e.countSteps(v.position, stepsPerNewValue) {
		return v
	}
	marked := *v
	marked.isTypeUncertain, marked.items, marked.fields = true, slices.Clone(v.items), maps.Clone(v.fields)
	for i, item := range v.items {
		marked.items[i] = e.markTypeUncertain(item, getMemberType(t, i, ""))
	}
	for key, field := range v.fields {
		marked.fields[key] = e.markTypeUncertain(field, getMemberType(t, 0, key))
	}
	return &marked
}

// getMemberType returns the type of the item at index, or of the field key. It is any if t has no such member.
func getMemberType(t cty.Type, index int, key string) cty.Type {
	switch {
	case t.IsCollectionType():
		return t.ElementType()
	case t.IsTupleType() && index < t.Length():
		return t.TupleElementType(index)
	case t.IsObjectType() && t.HasAttribute(key):
		return t.AttributeType(key)
	}
	return cty.DynamicPseudoType
}

// mayBeTyped reports whether a collection may be a list, set or map, as opposed to a tuple or object.
func (v *value) mayBeTyped() bool {
	return v.declaredType != cty.NilType || v.isTypeUncertain || v.kind == unknownKind
}
