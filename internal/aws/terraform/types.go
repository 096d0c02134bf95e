package terraform

import (
	"reflect"
	"slices"

	"github.com/hashicorp/hcl/v2/ext/typeexpr"
	"github.com/zclconf/go-cty/cty"
)

// opaqueType carries a *value through a go-cty function that only moves it.
var opaqueType = cty.Capsule("opaque", reflect.TypeFor[value]())

// convertFromCty converts a known cty value, and gives every part the position at.
func (e *evaluator) convertFromCty(at position, v cty.Value) (result *value) {
	e.countSteps(at, stepsPerNewValue)
	switch t := v.Type(); {
	case !v.IsKnown():
		return e.newUnsupported(at, "a value of no definite type")
	case v.IsNull():
		return newNull(at)
	case t == opaqueType:
		return v.EncapsulatedValue().(*value)
	case t == cty.String:
		return e.newText(at, v.AsString())
	case !isInRange(v):
		return e.newInvalid(at, "a number is out of range")
	case t.IsPrimitiveType():
		return &value{kind: scalarKind, position: at, scalar: v}
	case t.IsMapType() || t.IsObjectType():
		fields := map[string]*value{}
		for key, field := range v.Elements() {
			fields[key.AsString()] = e.convertFromCty(at, field)
		}
		result = newMap(at, fields, nil)
	default:
		var items []*value
		for _, item := range v.Elements() {
			items = append(items, e.convertFromCty(at, item))
		}
		if result = newList(at, items, nil); t.IsSetType() {
			result = newSet(at, items, nil)
		}
	}
	result.isTypeUncertain = true // convertToCty does not keep the type of a collection
	return result
}

// convertToCty converts a value, with convertMember for the members of a collection. An unknown value becomes its text.
func (e *evaluator) convertToCty(v *value, convertMember func(*value) cty.Value) cty.Value {
	switch v.kind {
	case scalarKind:
		return v.scalar
	case nullKind:
		return cty.NullVal(cty.DynamicPseudoType)
	case instanceKind:
		return cty.DynamicVal
	case unknownKind:
		text, _ := e.getText(v)
		return cty.StringVal(text)
	case mapKind:
		fields := map[string]cty.Value{}
		for _, key := range v.listKeys() {
			fields[key] = convertMember(v.fields[key])
		}
		return cty.ObjectVal(fields)
	}
	items, isUniform := make([]cty.Value, len(v.items)), true
	for i, item := range v.items {
		items[i] = convertMember(item)
		isUniform = isUniform && items[i].Type().Equals(items[0].Type())
	}
	switch {
	case len(items) == 0:
		return cty.ListValEmpty(cty.String)
	case isUniform:
		return cty.ListVal(items)
	}
	// go-cty unifies the types of a tuple's members in quadratic time.
	if !e.countSteps(v.position, len(items)*len(items)/sizePerStep) {
		return cty.DynamicVal
	}
	return cty.TupleVal(items)
}

// convertType converts v to a variable's type, and fills in the defaults of optional attributes.
// The type is declared at declaration, which is the position of those defaults.
func (e *evaluator) convertType(v *value, t cty.Type, defaults *typeexpr.Defaults, declaration position) *value {
	if defaults == nil {
		defaults = &typeexpr.Defaults{}
	}
	if v.kind == unknownKind || t == cty.DynamicPseudoType || !e.countSteps(v.position, 1) {
		return v
	}
	converted, isValid := *v, true
	converted.isTypeUncertain = false
	switch {
	case v.kind == nullKind:
		converted.declaredType = t.WithoutOptionalAttributesDeep()
	case t.IsPrimitiveType():
		converted.scalar, isValid = v.getScalar(t)
	case t.IsObjectType() && (v.kind == mapKind || v.kind == instanceKind):
		return e.convertObjectType(v, t, defaults, declaration)
	case t.IsMapType() && v.kind == instanceKind:
	case t.IsMapType() && v.kind == mapKind, (t.IsListType() || t.IsSetType() || t.IsTupleType()) && v.isSequence():
		return e.convertCollectionType(v, t, defaults.Children[""], declaration)
	default:
		isValid = false
	}
	if !isValid {
		return e.newInvalid(v.position, "the variable at %s requires the type %s", e.formatPosition(declaration), t.FriendlyName())
	}
	return &converted
}

// convertCollectionType converts the members of v, which take one type where that of t has any.
func (e *evaluator) convertCollectionType(v *value, t cty.Type, memberDefaults *typeexpr.Defaults, declaration position) *value {
	keys, members := v.listKeys(), slices.Clone(v.items)
	for _, key := range keys {
		members = append(members, v.fields[key])
	}
	for i, member := range members {
		members[i] = e.convertType(member, getMemberType(t, i, ""), memberDefaults, declaration)
	}
	if t.IsTupleType() {
		return newList(v.position, members, v.remainder)
	}
	memberType, isUncertain := t.ElementType().WithoutOptionalAttributesDeep(), false
	if memberType.HasDynamicTypes() {
		if len(members) > 0 {
			members, memberType = e.unifyTypes(v.position, members...)
		} else if v.declaredType.IsCollectionType() {
			memberType = v.declaredType.ElementType()
		}
		isUncertain = v.isTypeUncertain && len(members) == 0 || slices.ContainsFunc(members, func(m *value) bool { return m.isTypeUncertain || m.kind == unknownKind })
	}
	result, newType := newList(v.position, members, v.remainder), cty.List
	if t.IsSetType() {
		result, newType = newSet(v.position, members, v.remainder), cty.Set
	} else if t.IsMapType() {
		fields := map[string]*value{}
		for i, key := range keys {
			fields[key] = members[i]
		}
		result, newType = newMap(v.position, fields, v.remainder), cty.Map
	}
	result.declaredType, result.isTypeUncertain = newType(memberType), isUncertain
	return result.withReferences(v.references...)
}

func (e *evaluator) convertObjectType(v *value, t cty.Type, defaults *typeexpr.Defaults, declaration position) *value {
	fields := map[string]*value{}
	for name, attributeType := range t.AttributeTypes() {
		field := v.fields[name]
		if v.kind == instanceKind || field == nil && v.remainder != nil {
			field = e.getMember(v.position, v, newString(v.position, name))
		}
		defaultValue, hasDefault := defaults.DefaultValues[name]
		switch {
		case hasDefault && (field == nil || field.kind == nullKind):
			field = e.convertFromCty(declaration, defaultValue)
		case field == nil && t.AttributeOptional(name):
			field = newNull(declaration)
		case field == nil:
			field = e.newInvalid(v.position, "the variable at %s requires the attribute %s", e.formatPosition(declaration), name)
		}
		fields[name] = e.convertType(field, attributeType, defaults.Children[name], declaration)
	}
	return newMap(v.position, fields, nil).withReferences(v.references...)
}
