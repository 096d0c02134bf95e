package terraform

import (
	"cmp"
	"crypto/md5"
	"crypto/sha1"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"hash"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"
	"github.com/zclconf/go-cty/cty/function"
	"github.com/zclconf/go-cty/cty/function/stdlib"

	"github.com/ecssim/ecssim/internal/aws/tree"
)

// strictFunctions return an unknown value if any part of an argument is unknown.
var strictFunctions = map[string]function.Function{
	"abs": stdlib.AbsoluteFunc, "ceil": stdlib.CeilFunc, "floor": stdlib.FloorFunc, "log": stdlib.LogFunc, "max": stdlib.MaxFunc,
	"min": stdlib.MinFunc, "pow": stdlib.PowFunc, "signum": stdlib.SignumFunc, "parseint": stdlib.ParseIntFunc, "range": stdlib.RangeFunc,
	"regex": stdlib.RegexFunc, "regexall": stdlib.RegexAllFunc, "split": stdlib.SplitFunc, "strrev": stdlib.ReverseFunc,
	"substr": stdlib.SubstrFunc, "sort": stdlib.SortFunc, "csvdecode": stdlib.CSVDecodeFunc,
	"formatdate": stdlib.FormatDateFunc, "timeadd": stdlib.TimeAddFunc,
	"setunion": stdlib.SetUnionFunc, "setintersection": stdlib.SetIntersectionFunc, "setsubtract": stdlib.SetSubtractFunc,
	"startswith": newPredicateFunction(strings.HasPrefix), "endswith": newPredicateFunction(strings.HasSuffix),
	"strcontains": newPredicateFunction(strings.Contains), "basename": newStringFunction(path.Base), "dirname": newStringFunction(path.Dir),
	"md5": newHashFunction(md5.New), "sha1": newHashFunction(sha1.New), "sha256": newHashFunction(sha256.New),
}

// textFunctions copy their string arguments into their result, so they accept partly known strings.
var textFunctions = map[string]function.Function{
	"chomp": stdlib.ChompFunc, "format": stdlib.FormatFunc, "formatlist": stdlib.FormatListFunc, "indent": stdlib.IndentFunc,
	"join": stdlib.JoinFunc, "lower": stdlib.LowerFunc, "upper": stdlib.UpperFunc, "title": stdlib.TitleFunc, "replace": stdlib.ReplaceFunc,
	"trim": stdlib.TrimFunc, "trimprefix": stdlib.TrimPrefixFunc, "trimsuffix": stdlib.TrimSuffixFunc, "trimspace": stdlib.TrimSpaceFunc,
}

// structuralFunctions rearrange the members of collections without reading them, so those may be unknown.
var structuralFunctions = map[string]function.Function{
	"chunklist": stdlib.ChunklistFunc, "coalescelist": stdlib.CoalesceListFunc, "element": stdlib.ElementFunc, "keys": stdlib.KeysFunc,
	"reverse": stdlib.ReverseListFunc, "setproduct": stdlib.SetProductFunc, "slice": stdlib.SliceFunc, "values": stdlib.ValuesFunc,
	"zipmap": stdlib.ZipmapFunc,
}

func newPredicateFunction(predicate func(a, b string) bool) function.Function {
	return function.New(&function.Spec{
		Params: []function.Parameter{{Type: cty.String}, {Type: cty.String}},
		Type:   function.StaticReturnType(cty.Bool),
		Impl: func(args []cty.Value, _ cty.Type) (cty.Value, error) {
			return cty.BoolVal(predicate(args[0].AsString(), args[1].AsString())), nil
		},
	})
}

func newStringFunction(transform func(string) string) function.Function {
	return function.New(&function.Spec{
		Params: []function.Parameter{{Type: cty.String}},
		Type:   function.StaticReturnType(cty.String),
		Impl: func(args []cty.Value, _ cty.Type) (cty.Value, error) {
			return cty.StringVal(transform(args[0].AsString())), nil
		},
	})
}

func newHashFunction(newHash func() hash.Hash) function.Function {
	return newStringFunction(func(text string) string {
		h := newHash()
		h.Write([]byte(text))
		return hex.EncodeToString(h.Sum(nil))
	})
}

// newUnsupported returns the value of something that only Terraform can evaluate.
func (e *evaluator) newUnsupported(at position, subject string) *value {
	reason := fmt.Sprintf("made from %s at %s, which ecssim does not evaluate (import a plan instead)", subject, e.formatPosition(at))
	return e.deriveUnknown(at, newUnknown(at, cause{reason: reason}))
}

func (s scope) evaluateCall(at position, x *hclsyntax.FunctionCallExpr) *value {
	name := strings.TrimPrefix(x.Name, "core::")
	if name == "try" || name == "can" && len(x.Args) == 1 {
		return s.evaluateTry(at, name, x.Args)
	}
	args := s.evaluateAll(x.Args)
	if x.ExpandFinal && len(args) > 0 {
		last := args[len(args)-1]
		if !last.isSequence() || last.remainder != nil {
			return s.rejectValue(at, last, "a list before ...")
		}
		args = append(args[:len(args)-1], last.items...)
	}
	if !s.checkSize(at, estimateResultSize(name, args)) {
		return newNull(at)
	}
	if result := s.callFunction(at, name, args); result != nil {
		return result
	}
	return s.newUnsupported(at, "the function "+name)
}

// evaluateTry implements try and can. An unknown result is returned as it is, though it could still fail.
func (s scope) evaluateTry(at position, name string, expressions []hclsyntax.Expression) *value {
	for _, expression := range expressions {
		v := s.evaluate(expression)
		if !s.countSteps(at, v.size/sizePerStep) {
			break
		}
		switch unknown := findUnknown(v); {
		case unknown != nil && unknown.isError:
		case name == "try":
			return v
		case v.kind == unknownKind:
			return s.deriveUnknown(at, v)
		default:
			return newBool(at, true)
		}
	}
	if name == "can" {
		return newBool(at, false)
	}
	return s.newInvalid(at, "every argument of try fails")
}

// callFunction returns nil if it does not have the function for that number of arguments.
func (s scope) callFunction(at position, name string, args []*value) *value {
	if f, ok := strictFunctions[name]; ok {
		return s.callLibraryFunction(at, name, f, args)
	} else if f, ok := textFunctions[name]; ok {
		return s.callTextFunction(at, name, f, args)
	} else if f, ok := structuralFunctions[name]; ok {
		return s.callStructuralFunction(at, name, f, args)
	}
	for _, arg := range args {
		if !s.countSteps(at, len(arg.items)+len(arg.fields)) {
			return newNull(at)
		}
	}
	if result := s.callCollectionFunction(at, name, args); result != nil {
		return result
	} else if result := s.callFileFunction(at, name, args); result != nil || len(args) != 1 {
		return result
	}
	arg := args[0]
	switch name {
	case "tostring", "tonumber", "tobool", "tolist", "toset", "tomap":
		return s.convertType(arg, conversionTypes[name], nil, at)
	case "sensitive":
		wrapper := s.newSensitive(at, "a value")
		wrapper.sensitiveValue = arg
		return wrapper
	case "nonsensitive":
		return arg.unwrapSensitive()
	}
	if !s.countSteps(at, arg.size/sizePerStep) {
		return newNull(at)
	}
	switch name {
	case "jsonencode":
		return s.encodeJSON(at, arg)
	case "jsondecode":
		return s.decodeJSON(at, arg)
	case "yamldecode":
		return s.decodeDocument(at, arg, "YAML", tree.ParseYAML)
	}
	return nil
}

var conversionTypes = map[string]cty.Type{
	"tostring": cty.String, "tonumber": cty.Number, "tobool": cty.Bool,
	"tolist": listOfAny, "toset": cty.Set(cty.DynamicPseudoType), "tomap": cty.Map(cty.DynamicPseudoType),
}

// newSensitive returns the unknown value that replaces a sensitive one, so that no output can contain it.
func (e *evaluator) newSensitive(at position, subject string) *value {
	reason := fmt.Sprintf("made from %s at %s that is marked sensitive, which ecssim never reads", subject, e.formatPosition(at))
	return e.deriveUnknown(at, newUnknown(at, cause{reason: reason}))
}

// unwrapSensitive undoes the function sensitive. A sensitive variable stays unknown.
func (v *value) unwrapSensitive() *value {
	if v.kind == unknownKind {
		return cmp.Or(v.sensitiveValue, v)
	}
	return v
}

func (e *evaluator) callLibraryFunction(at position, name string, f function.Function, args []*value) *value {
	steps := newList(at, args, nil).size / sizePerStep
	if len(args) > 1 && (strings.HasPrefix(name, "regex") || name == "replace") { // time is at most pattern times text
		steps += args[0].size * args[1].size / sizePerStep
	}
	if !e.countSteps(at, steps) {
		return newNull(at)
	} else if unknown := findUnknown(args...); unknown != nil {
		return e.deriveUnknown(at, unknown).withReferences(listReferences(args...)...)
	}
	return e.callCty(at, name, f, e.convertArguments(args))
}

// convertArguments converts values at every depth.
func (e *evaluator) convertArguments(args []*value) []cty.Value {
	var convertDeeply func(v *value) cty.Value
	convertDeeply = func(v *value) cty.Value { return e.convertToCty(v, convertDeeply) }
	converted := make([]cty.Value, len(args))
	for i, arg := range args {
		converted[i] = convertDeeply(arg)
	}
	return converted
}

// callCty converts args to the types of the parameters, and calls f. It drops go-cty's error, which may quote a value.
func (e *evaluator) callCty(at position, name string, f function.Function, args []cty.Value) *value {
	var err error
	for i := 0; i < len(args) && err == nil; i++ {
		parameter := f.VarParam()
		if i < len(f.Params()) {
			parameter = &f.Params()[i]
		}
		if parameter == nil {
			break
		} else if args[i], err = convert.Convert(args[i], parameter.Type); err == nil && args[i].IsKnown() && !args[i].IsNull() && !isInRange(args[i]) {
			return e.newInvalid(at, "a number is out of range")
		}
	}
	if err == nil && e.err == nil {
		if result, err := f.Call(args); err == nil {
			v := e.convertFromCty(at, result)
			e.countSteps(at, v.size/sizePerStep)
			return v
		}
	}
	return e.newInvalid(at, "the arguments of %s have a wrong number, type or value", name)
}

// callTextFunction calls f with placeholders for the unknown parts. The result is unknown as a whole if f
// fails or drops a placeholder, or if an unknown argument, such as a pattern, controls the function.
func (e *evaluator) callTextFunction(at position, name string, f function.Function, args []*value) *value {
	if name == "replace" && len(args) == 3 {
		if pattern, _ := args[1].getString(); len(pattern) > 1 && pattern[0] == '/' && pattern[len(pattern)-1] == '/' {
			f, args = stdlib.RegexReplaceFunc, []*value{args[0], newString(at, pattern[1:len(pattern)-1]), args[2]}
		}
	}
	unknown := findUnknown(args...)
	if unknown == nil {
		return e.callLibraryFunction(at, name, f, args).withReferences(listReferences(args...)...)
	}
	hasUnknownShape := slices.ContainsFunc(args, func(v *value) bool { return v.remainder != nil || name == "formatlist" && v.kind == unknownKind })
	isControlled := len(args) > 1 && args[1].kind == unknownKind && (name == "replace" || strings.HasPrefix(name, "trim"))
	if !hasUnknownShape && !isControlled && e.countSteps(at, newList(at, args, nil).size/sizePerStep) {
		result := e.callCty(at, name, f, e.convertArguments(args))
		if partial := findUnknown(result); partial != nil && !partial.isError {
			return result.withReferences(listReferences(args...)...)
		}
	}
	return e.deriveUnknown(at, unknown).withReferences(listReferences(args...)...)
}

func (e *evaluator) callStructuralFunction(at position, name string, f function.Function, args []*value) *value {
	converted := make([]cty.Value, len(args))
	for i, arg := range args {
		if arg.kind == instanceKind {
			return e.rejectIteration(at, arg)
		} else if arg.getShapeUnknown() != nil || !e.countSteps(at, len(arg.items)+len(arg.fields)) {
			return e.rejectValue(at, arg, "")
		} else if arg.kind == listKind && (name == "setproduct" || name == "chunklist") {
			arg = e.convertType(arg, listOfAny, nil, at)
		}
		converted[i] = e.convertToCty(arg, func(member *value) cty.Value { return cty.CapsuleVal(opaqueType, member) })
	}
	if name == "zipmap" && len(args) > 0 { // the keys are read
		if unknown := findUnknown(args[0]); unknown != nil {
			return e.deriveUnknown(at, unknown)
		}
		converted[0] = e.convertArguments(args[:1])[0]
	}
	return e.callCty(at, name, f, converted)
}

// formatVerb matches the flags, width and precision of a verb of format.
var formatVerb = regexp.MustCompile(`%[^\d%a-zA-Z]*(\d*)\.?(\d*)`)

// estimateResultSize returns an upper bound on the size of the result, for the functions whose result can
// be much larger than their arguments. It saturates just above maxValueSize.
func estimateResultSize(name string, args []*value) int {
	multiply := func(a, b int) int { return min(min(a, maxValueSize+1)*min(b, maxValueSize+1), maxValueSize+1) }
	getText := func(v *value) string {
		text, _ := v.getString()
		return text + v.text
	}
	total := newList(position{}, args, nil).size
	switch {
	case len(args) < 2:
	case name == "join":
		count := 0
		for _, arg := range args[1:] {
			count += len(arg.items)
		}
		return total + multiply(args[0].size, count)
	case name == "indent":
		width, _ := args[0].getInteger()
		return multiply(max(width, 0), strings.Count(getText(args[1]), "\n")+1)
	case name == "replace" && len(args) == 3 && strings.HasPrefix(getText(args[1]), "/"):
		return multiply(args[0].size+1, args[2].size)
	case name == "replace" && len(args) == 3:
		return multiply(strings.Count(getText(args[0]), getText(args[1])), args[2].size)
	case name == "setproduct":
		count := 1
		for _, arg := range args {
			count = multiply(count, max(len(arg.items), 1))
		}
		return multiply(count, len(args)*sizePerStep)
	case name == "format" || name == "formatlist":
		size, rowCount, largest := args[0].size, 1, 0
		for _, arg := range args[1:] {
			rowCount = max(rowCount, len(arg.items))
			if name == "format" || !arg.isSequence() {
				largest = max(largest, arg.size)
			}
		}
		for _, verb := range formatVerb.FindAllStringSubmatch(getText(args[0]), -1) {
			width, _ := strconv.Atoi(verb[1]) // saturates
			precision, _ := strconv.Atoi(verb[2])
			size += multiply(width, 1) + multiply(precision, 1) + largest
		}
		if name == "formatlist" {
			return multiply(size, rowCount)
		}
		return size
	}
	return total
}
