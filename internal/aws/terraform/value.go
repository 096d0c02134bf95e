package terraform

import (
	"cmp"
	"maps"
	"slices"

	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"
)

// kind is the type of a value.
type kind uint8

const (
	nullKind     kind = iota
	scalarKind        // a string, number or bool
	listKind          // or tuple
	setKind           // sorted and distinct, as far as its items are known
	mapKind           // or object
	instanceKind      // of a resource or module; its attributes are evaluated on demand
	unknownKind
)

// position is a line of a file. For a value given by a flag, file is the flag and line is 0.
type position struct {
	file string
	line int
}

// value is the immutable result of an expression. It differs from a [cty.Value] in that every
// part keeps its position, and a string or a collection can be known in part.
type value struct {
	kind
	position
	scalar          cty.Value
	items           []*value
	fields          map[string]*value
	getAttribute    func(name string) *value
	*cause                     // of an unknown value
	text            string     // of a partly known string, with a placeholder for each unknown part
	remainder       *value     // an unknown value, if a collection may have other members than those listed
	references      []string   // addresses of the resources that the value was read from
	encoded         *value     // the argument of jsonencode, for its result
	lines           []position // of each line of a multi-line string
	declaredType    cty.Type   // of a null, list, set or map after a conversion; cty.NilType for a tuple or object
	isTypeUncertain bool       // Terraform may have converted it to a string, list or map; see unify.go
	size            int        // bytes of text plus the number of parts, counting a shared part each time
}

// cause is why a value is unknown.
type cause struct {
	pattern        string // stands for the value in a partly known string; equal patterns mean equal values
	reason         string // completes "it is ...", with the remedy. It never quotes a value
	isError        bool   // Terraform would fail, unless try or can catches it
	isDeferred     bool   // the value exists only in AWS, so the user cannot supply it
	isNonEmpty     bool   // the value is neither null nor ""
	selector       string // the flag that gives the value, if the value names an environment: --workspace or --var NAME
	sensitiveValue *value // the argument of the function sensitive
}

func newNull(at position) *value { return &value{position: at} }

func newString(at position, text string) *value {
	return &value{kind: scalarKind, position: at, scalar: cty.StringVal(text), size: len(text)}
}

func newBool(at position, b bool) *value {
	return &value{kind: scalarKind, position: at, scalar: cty.BoolVal(b)}
}

func newInteger(at position, n int) *value {
	return &value{kind: scalarKind, position: at, scalar: cty.NumberIntVal(int64(n))}
}

func newList(at position, items []*value, remainder *value) *value {
	v := &value{kind: listKind, position: at, items: items, remainder: remainder}
	for _, item := range items {
		v.size += item.size + 1
	}
	return v
}

func newMap(at position, fields map[string]*value, remainder *value) *value {
	v := &value{kind: mapKind, position: at, fields: fields, remainder: remainder}
	for key, field := range fields {
		v.size += len(key) + field.size + 1
	}
	return v
}

func newUnknown(at position, c cause) *value {
	return &value{kind: unknownKind, position: at, cause: &c}
}

// newSet sorts items and removes duplicates. An unknown item is kept, and makes the length unknown.
func newSet(at position, items []*value, remainder *value) *value {
	var scalars, others []*value
	for _, item := range items {
		if item.kind == scalarKind {
			scalars = append(scalars, item)
			continue
		}
		others = append(others, item)
		if item.kind == unknownKind && len(items) > 1 {
			remainder = cmp.Or(remainder, item)
		}
	}
	slices.SortStableFunc(scalars, compareScalars)
	scalars = slices.CompactFunc(scalars, func(a, b *value) bool { return compareScalars(a, b) == 0 })
	v := newList(at, append(scalars, others...), remainder)
	v.kind = setKind
	return v
}

func compareScalars(a, b *value) int {
	if a.scalar.Type() == cty.Number && b.scalar.Type() == cty.Number {
		return a.scalar.AsBigFloat().Cmp(b.scalar.AsBigFloat())
	}
	first, _ := a.getString()
	second, _ := b.getString()
	return cmp.Compare(first, second)
}

func (v *value) isSequence() bool { return v.kind == listKind || v.kind == setKind }
func (v *value) isInvalid() bool  { return v.kind == unknownKind && v.isError }

// getScalar converts a scalar to a primitive type, as Terraform does implicitly.
func (v *value) getScalar(t cty.Type) (cty.Value, bool) {
	if v.kind != scalarKind {
		return cty.NilVal, false
	}
	converted, err := convert.Convert(v.scalar, t)
	return converted, err == nil && isInRange(converted)
}

// isInRange rejects a number outside float64's range, such as 1e999999999, which takes gigabytes to format.
func isInRange(scalar cty.Value) bool {
	if scalar.Type() != cty.Number {
		return true
	}
	number := scalar.AsBigFloat()
	exponent := number.MantExp(nil)
	return !number.IsInf() && max(exponent, -exponent) <= 1024
}

func (v *value) getString() (string, bool) {
	if s, ok := v.getScalar(cty.String); ok {
		return s.AsString(), true
	}
	return "", false
}

func (v *value) getBool() (result, ok bool) {
	b, ok := v.getScalar(cty.Bool)
	return ok && b.True(), ok
}

func (v *value) getInteger() (int, bool) {
	number, ok := v.getScalar(cty.Number)
	if !ok {
		return 0, false
	}
	n, _ := number.AsBigFloat().Int64() // saturates
	return int(n), number.AsBigFloat().IsInt()
}

func (v *value) listKeys() []string { return slices.Sorted(maps.Keys(v.fields)) }

// listEntries returns a collection's keys and members in the order of a for expression.
func (v *value) listEntries() (keys, members []*value) {
	for _, key := range v.listKeys() {
		keys, members = append(keys, newString(v.fields[key].position, key)), append(members, v.fields[key])
	}
	for i, item := range v.items {
		key := item
		switch {
		case v.kind == setKind:
		case v.remainder != nil: // unknown items may come before this one
			key = v.remainder
		default:
			key = newInteger(item.position, i)
		}
		keys, members = append(keys, key), append(members, item)
	}
	return keys, members
}

// getShapeUnknown returns the value if it is unknown, else its remainder, which is nil for a complete value.
func (v *value) getShapeUnknown() *value {
	if v.kind == unknownKind {
		return v
	}
	return v.remainder
}

// findUnknown returns, of the unknown parts of values at any depth, the one that is most useful
// to report: an error, then a value that the user can supply. It returns nil if all is known.
func findUnknown(values ...*value) (found *value) {
	rank := func(v *value) int {
		switch {
		case v == nil:
			return 0
		case v.isError:
			return 3
		case v.isDeferred:
			return 1
		}
		return 2
	}
	for _, v := range values {
		candidates := []*value{v.getShapeUnknown(), findUnknown(v.items...)}
		for _, key := range v.listKeys() {
			candidates = append(candidates, findUnknown(v.fields[key]))
		}
		for _, candidate := range candidates {
			if rank(candidate) > rank(found) {
				found = candidate
			}
		}
	}
	return found
}

// withReferences returns a copy of v that also references addresses.
func (v *value) withReferences(addresses ...string) *value {
	if len(addresses) == 0 {
		return v
	}
	copied := *v
	copied.references = slices.Concat(v.references, addresses)
	slices.Sort(copied.references)
	copied.references = slices.Compact(copied.references)
	copied.references = copied.references[:min(len(copied.references), maxReferences)]
	return &copied
}

// listReferences returns the references of values, without those of their members.
func listReferences(values ...*value) (addresses []string) {
	for _, v := range values {
		addresses = append(addresses, v.references...)
	}
	return addresses
}
