// Package ruby computes the settings in a Ruby configuration file or an ERB template, without executing it.
//
// It matches a small set of patterns: literals, variables, ENV, arithmetic, conversions and
// conditionals. Any other expression has an unknown value, as has all that depends on it.
package ruby

import (
	"cmp"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Kind is the type of a [Value].
type Kind uint8

// The kinds. A symbol is a String.
const (
	Nil Kind = iota
	Unknown
	Bool
	Integer
	Float
	String
	array
	constant // a receiver such as ENV or Rails.env, named by Text
)

// Value is the result of an expression. The zero value is nil.
type Value struct {
	Kind   Kind
	Number float64 // of an Integer or a Float; 1 or 0 for a Bool
	Text   string  // of a String; may be a secret
	items  []Value

	// Reason is a clause that says why the value is Unknown or, for another kind, why it is only assumed.
	Reason string
	// Sources are the locations that determine the value, as FILE:LINE, optionally with a variable's name.
	Sources []string
}

// maxSources bounds the length of a value's comment.
const maxSources = 3

// NewString returns a String.
func NewString(text string, sources ...string) Value {
	return Value{Kind: String, Text: text, Sources: sources}
}

// NewInteger returns an Integer.
func NewInteger(n int, sources ...string) Value {
	return Value{Kind: Integer, Number: float64(n), Sources: sources}
}

// NewUnknown returns an Unknown value.
func NewUnknown(reason string) Value { return Value{Kind: Unknown, Reason: reason} }

func newBool(b bool) Value {
	if b {
		return Value{Kind: Bool, Number: 1}
	}
	return Value{Kind: Bool}
}

// DeriveFrom returns v with the sources of inputs, and with their reason if it has none.
func (v Value) DeriveFrom(inputs ...Value) Value {
	for _, input := range inputs {
		v.Reason = cmp.Or(v.Reason, input.Reason)
		for _, source := range input.Sources {
			if len(v.Sources) < maxSources && !slices.Contains(v.Sources, source) {
				v.Sources = append(slices.Clip(v.Sources), source)
			}
		}
	}
	return v
}

// Assume returns v with reason, unless it has one.
func (v Value) Assume(reason string) Value { return v.DeriveFrom(Value{Reason: reason}) }

// Or returns v or, if v is nil, the first of fallbacks that is not.
func (v Value) Or(fallbacks ...Value) Value {
	for _, fallback := range fallbacks {
		if v.Kind == Nil {
			v = fallback.Assume(v.Reason)
		}
	}
	return v
}

// ParseInteger converts the value as Kernel#Integer does, and reports whether it can.
func (v Value) ParseInteger() (int, bool) {
	if v.Kind == String {
		n, err := strconv.ParseInt(strings.TrimSpace(v.Text), 0, 32)
		return int(n), err == nil
	}
	return int(v.Number), v.isNumber() && math.Abs(v.Number) <= math.MaxInt32
}

func (v Value) isNumber() bool { return v.Kind == Integer || v.Kind == Float }

func (v Value) isTruthy() bool { return v.Kind != Nil && (v.Kind != Bool || v.Number != 0) }

func (v Value) isEqual(other Value) bool {
	return (v.Kind == other.Kind || v.isNumber() && other.isNumber()) && v.Number == other.Number && v.Text == other.Text &&
		slices.EqualFunc(v.items, other.items, Value.isEqual)
}

// formatText converts a scalar as to_s does.
func (v Value) formatText() string {
	switch v.Kind {
	case Bool:
		return strconv.FormatBool(v.isTruthy())
	case Integer, Float:
		return strconv.FormatFloat(v.Number, 'f', -1, 64)
	}
	return v.Text
}

// applyOperator returns left OPERATOR right for known operands, and reports whether it supports them.
func applyOperator(operator string, left, right Value) (Value, bool) {
	if operator == "==" || operator == "!=" {
		return newBool(left.isEqual(right) == (operator == "==")), left.Kind != constant && right.Kind != constant
	} else if !left.isNumber() || !right.isNumber() {
		return Value{}, false
	}
	a, b := left.Number, right.Number
	if result, ok := map[string]bool{"<": a < b, "<=": a <= b, ">": a > b, ">=": a >= b}[operator]; ok {
		return newBool(result), true
	}
	number, ok := map[string]float64{"+": a + b, "-": a - b, "*": a * b, "/": a / b}[operator]
	result := Value{Kind: max(left.Kind, right.Kind), Number: number}
	if result.Kind == Integer {
		result.Number = math.Floor(number)
	}
	return result, ok && math.Abs(number) < 1<<53 // false for a division by zero
}

var (
	integerPrefix = regexp.MustCompile(`^\s*[-+]?\d+`)
	floatPrefix   = regexp.MustCompile(`^\s*[-+]?\d+(\.\d+)?`)
)

// applyMethod calls a method of a known receiver with known arguments, and reports whether it supports the call.
func applyMethod(v Value, name string, arguments []Value) (Value, bool) {
	isBlank := !v.isTruthy() || v.Kind == String && strings.TrimSpace(v.Text) == ""
	areNumbers := func(values []Value) bool {
		return len(values) > 0 && !slices.ContainsFunc(values, func(v Value) bool { return !v.isNumber() })
	}
	compareNumbers := func(a, b Value) int { return cmp.Compare(a.Number, b.Number) }
	switch {
	case v.Kind == array && name == "include?" && len(arguments) == 1:
		return newBool(slices.ContainsFunc(v.items, arguments[0].isEqual)), true
	case v.Kind == array && name == "max" && arguments == nil && areNumbers(v.items):
		return slices.MaxFunc(v.items, compareNumbers), true
	case v.Kind == array && name == "min" && arguments == nil && areNumbers(v.items):
		return slices.MinFunc(v.items, compareNumbers), true
	case v.isNumber() && name == "clamp" && len(arguments) == 2 && areNumbers(arguments):
		v.Number = min(max(v.Number, arguments[0].Number), arguments[1].Number)
		return v, true
	case v.Kind >= array || arguments != nil:
		return v, false
	}
	switch name {
	case "to_i", "to_f":
		kind, prefix := Integer, integerPrefix
		if name == "to_f" {
			kind, prefix = Float, floatPrefix
		}
		if v.Kind == String {
			v.Number, _ = strconv.ParseFloat(strings.TrimSpace(prefix.FindString(v.Text)), 64)
		} else if kind == Integer {
			v.Number = math.Trunc(v.Number)
		}
		return Value{Kind: kind, Number: v.Number}, v.Kind != Bool
	case "ceil", "floor", "round":
		round := map[string]func(float64) float64{"ceil": math.Ceil, "floor": math.Floor, "round": math.Round}[name]
		return Value{Kind: Integer, Number: round(v.Number)}, v.isNumber()
	case "to_s", "to_sym":
		return NewString(v.formatText()), true
	case "downcase":
		return NewString(strings.ToLower(v.Text)), v.Kind == String
	case "strip":
		return NewString(strings.TrimSpace(v.Text)), v.Kind == String
	case "freeze", "seconds", "second":
		return v, true
	case "minutes", "minute":
		return applyOperator("*", v, NewInteger(60))
	case "presence":
		if isBlank {
			return Value{}, true
		}
		return v, true
	case "nil?":
		return newBool(v.Kind == Nil), true
	case "present?", "blank?":
		return newBool(isBlank == (name == "blank?")), true
	case "empty?":
		return newBool(v.Text == ""), v.Kind == String
	case "zero?":
		return newBool(v.Number == 0), v.isNumber()
	case "positive?":
		return newBool(v.Number > 0), v.isNumber()
	}
	return v, false
}
