package terraform

import (
	"cmp"
	"maps"
	"slices"

	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function/stdlib"
)

// callCollectionFunction implements the functions that can give a useful result for a partly known
// collection. It returns nil for another function, or another number of arguments.
func (e *evaluator) callCollectionFunction(at position, name string, args []*value) *value {
	switch {
	case name == "merge":
		return e.mergeMaps(at, args)
	case name == "concat":
		return e.concatenateLists(at, args)
	case name == "coalesce":
		args, _ = e.unifyTypes(at, args...)
		return e.findFirstNonEmpty(at, args)
	case name == "list": // before Terraform 0.15
		return newList(at, args, nil)
	case name == "lookup" && (len(args) == 2 || len(args) == 3):
		if key, ok := args[1].getString(); ok && len(args) == 3 && args[0].kind == mapKind && args[0].remainder == nil {
			if field := args[0].fields[key]; field != nil {
				return field
			}
			return e.convertLookupDefault(at, args[0], args[2])
		}
		return e.getMember(at, args[0], args[1])
	case name == "length" && len(args) == 1:
		return e.computeLength(at, args[0])
	case len(args) == 1 && slices.Contains([]string{"flatten", "compact", "distinct", "one", "sum", "alltrue", "anytrue"}, name),
		len(args) == 2 && (name == "contains" || name == "index"):
		if !args[0].isSequence() {
			return e.rejectValue(at, args[0], "a list as the argument of "+name)
		}
		return e.callListFunction(at, name, args[0], args[len(args)-1])
	}
	return nil
}

func (e *evaluator) callListFunction(at position, name string, list, operand *value) *value {
	switch name {
	case "flatten":
		return e.flattenList(at, list)
	case "compact":
		return e.convertType(compactList(at, list), cty.List(cty.String), nil, at)
	case "distinct":
		return e.convertType(e.removeDuplicates(at, e.convertType(list, listOfAny, nil, at)), listOfAny, nil, at)
	case "contains", "index":
		return e.searchList(at, name, list, operand)
	case "alltrue", "anytrue":
		decisive := name == "anytrue"
		if slices.ContainsFunc(list.items, func(item *value) bool { b, _ := item.getBool(); return item.kind != unknownKind && b == decisive }) {
			return newBool(at, decisive)
		} else if unknown := findUnknown(list); unknown != nil {
			return e.deriveUnknown(at, unknown)
		}
		return newBool(at, !decisive)
	}
	switch {
	case list.remainder != nil:
	case name == "one" && len(list.items) == 0:
		return newNull(at)
	case name == "one" && len(list.items) == 1:
		return list.items[0]
	case name == "sum" && len(list.items) > 0:
		total := newInteger(at, 0)
		for _, item := range list.items {
			total = e.callLibraryFunction(at, name, stdlib.AddFunc, []*value{total, item})
		}
		return total
	}
	return e.rejectValue(at, list, "another number of items for "+name)
}

// convertLookupDefault converts lookup's default to the type of a map's members. For an object it keeps its own.
func (e *evaluator) convertLookupDefault(at position, collection, defaultValue *value) *value {
	if !collection.mayBeTyped() {
		return defaultValue
	}
	switch t := e.getType(collection, new(bool)); {
	case !t.IsMapType():
		return defaultValue
	case collection.isTypeUncertain && len(defaultValue.items)+len(defaultValue.fields) > 0: // it may lose attributes
		return e.newUnsupported(at, "a default of lookup that depends on a type conversion")
	case collection.isTypeUncertain: // the conversion may be to a string or from one
		return e.markTypeUncertain(e.markTypeUncertain(defaultValue, cty.String), cty.Number)
	default:
		return e.convertType(defaultValue, t.ElementType(), nil, at)
	}
}

// mergeMaps makes an earlier key's value unknown if a later argument could override it.
func (e *evaluator) mergeMaps(at position, args []*value) *value {
	fields := map[string]*value{}
	var remainder *value
	for _, arg := range args {
		if arg.kind == instanceKind {
			arg = e.rejectIteration(at, arg)
		}
		if unknown := arg.getShapeUnknown(); unknown != nil && !arg.isInvalid() && e.countSteps(at, len(fields)) {
			remainder = unknown
			for _, key := range slices.Sorted(maps.Keys(fields)) {
				fields[key] = e.deriveUnknown(fields[key].position, unknown)
			}
		} else if arg.kind != mapKind && arg.kind != nullKind {
			return e.rejectValue(at, arg, "maps as the arguments of merge")
		}
		maps.Copy(fields, arg.fields)
	}
	result := newMap(at, fields, remainder)
	result.isTypeUncertain = slices.ContainsFunc(args, (*value).mayBeTyped)
	return result
}

func (e *evaluator) concatenateLists(at position, args []*value) *value {
	var items []*value
	var remainder *value
	for _, arg := range args {
		if !arg.isSequence() && arg.kind != unknownKind || arg.isInvalid() {
			return e.rejectValue(at, arg, "lists as the arguments of concat")
		}
		items, remainder = append(items, arg.items...), cmp.Or(remainder, arg.getShapeUnknown())
	}
	result := newList(at, items, remainder)
	if len(args) == 0 || slices.ContainsFunc(args, func(arg *value) bool { return !arg.mayBeTyped() }) {
		return result
	}
	_, common := e.unifyTypes(at, args...) // lists give a list of one type
	return e.markTypeUncertain(result, common)
}

// flattenList keeps an unknown item, which may itself be a list, and so makes the length unknown.
func (e *evaluator) flattenList(at position, list *value) *value {
	var items []*value
	remainder := list.remainder
	for _, item := range list.items {
		if !e.countSteps(at, 1) {
			break
		}
		if item.isSequence() {
			nested := e.flattenList(at, item)
			items, remainder = append(items, nested.items...), cmp.Or(remainder, nested.remainder)
		} else if items = append(items, item); item.kind == unknownKind && !item.isNonEmpty {
			remainder = cmp.Or(remainder, item)
		}
	}
	return newList(at, items, remainder)
}

func compactList(at position, list *value) *value {
	var items []*value
	remainder := list.remainder
	for _, item := range list.items {
		if item.kind == unknownKind && !item.isNonEmpty {
			remainder = cmp.Or(remainder, item)
		}
		if !item.isEmpty() {
			items = append(items, item)
		}
	}
	return newList(at, items, remainder)
}

// isEmpty reports whether the value is known to be null or "".
func (v *value) isEmpty() bool {
	text, isScalar := v.getString()
	return v.kind == nullKind || isScalar && text == ""
}

func (e *evaluator) findFirstNonEmpty(at position, args []*value) *value {
	for _, arg := range args {
		if arg.kind == unknownKind && !arg.isNonEmpty {
			return e.rejectValue(at, arg, "")
		} else if !arg.isEmpty() {
			return arg
		}
	}
	return e.newInvalid(at, "every argument of coalesce is empty")
}

func (e *evaluator) removeDuplicates(at position, list *value) *value {
	var items []*value
	remainder := list.remainder
	for _, item := range list.items {
		isDuplicate := e.searchList(at, "contains", &value{kind: listKind, items: items}, item)
		if isDuplicate.kind == unknownKind {
			remainder = cmp.Or(remainder, isDuplicate)
		}
		if b, _ := isDuplicate.getBool(); !b && e.err == nil {
			items = append(items, item)
		}
	}
	return newList(at, items, remainder)
}

// searchList implements contains and index.
func (e *evaluator) searchList(at position, name string, list, operand *value) *value {
	unknown := list.remainder
	for i, item := range list.items {
		isEqual, itemUnknown := e.compareValues(at, item, operand)
		switch unknown = cmp.Or(unknown, itemUnknown); {
		case !isEqual || itemUnknown != nil:
		case name == "contains":
			return newBool(at, true)
		case unknown == nil:
			return newInteger(at, i)
		}
	}
	switch {
	case unknown != nil:
		return e.deriveUnknown(at, unknown)
	case name == "contains":
		return newBool(at, false)
	}
	return e.newInvalid(at, "the list does not have the value that index searches for")
}

func (e *evaluator) computeLength(at position, v *value) *value {
	switch {
	case v.kind == scalarKind:
		return e.callLibraryFunction(at, "length", stdlib.StrlenFunc, []*value{v})
	case (v.isSequence() || v.kind == mapKind) && v.remainder == nil:
		return newInteger(at, len(v.items)+len(v.fields))
	}
	return e.rejectIteration(at, v)
}
