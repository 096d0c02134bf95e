package ruby

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
)

// Context is what a file's code can observe.
type Context struct {
	File           string                  // for sources and reasons
	GetVariable    func(name string) Value // of the environment; nil if it is not set
	RailsEnv       Value
	ProcessorCount Value
	IsSidekiq      bool // the process is Sidekiq's server
}

// maxSteps bounds the tokens that one file's evaluation visits. A configuration file takes a few thousand.
const maxSteps = 2_000_000

type evaluator struct {
	Context
	variables map[string]Value // locals, constants, and "ENV NAME" for an assignment to ENV
	settings  map[string]Value
	template  *templateWriter // nil for a Ruby file
	branch    branch
	// returnReason is set after a return that may have been taken, and hasReturned after one that was.
	returnReason     string
	hasReturned      bool
	depth, stepCount int
}

// branch is what is known about whether the current statement runs.
type branch struct {
	reason      string // why that is unknown or assumed; empty if it certainly runs
	isUndecided bool   // it depends on an unknown value
	isSkipped   bool   // it is assumed not to run
}

// EvaluateSettings returns the last argument of the last call to each method in defaults, or else its default.
// A key of the form "method argument" is true if the method was called with that String.
func EvaluateSettings(source string, context Context, defaults map[string]Value) map[string]Value {
	e := &evaluator{Context: context, variables: map[string]Value{}, settings: maps.Clone(defaults)}
	if reason := e.runSource(source); reason != "" {
		e.invalidateSettings(reason)
	}
	return e.settings
}

// EvaluateExpression returns the value of source, which starts at the given line of its file.
func EvaluateExpression(source string, line int, context Context) Value {
	e := &evaluator{Context: context, variables: map[string]Value{}}
	z := &tokenizer{source: source, line: line}
	if tokens := z.readGroup("", 0); z.errorLine == 0 {
		return e.locateValue(e.runStatements(tokens), line)
	}
	return e.newUnsupported(line)
}

// runSource returns why source cannot be evaluated, or "".
func (e *evaluator) runSource(source string) (reason string) {
	z := &tokenizer{source: "\n" + source} // =begin is recognized after a newline
	tokens := z.readGroup("", 0)
	if z.errorLine != 0 {
		return fmt.Sprintf("%s:%d has Ruby syntax that ecssim cannot match", e.File, z.errorLine)
	}
	if e.runStatements(tokens); e.stepCount > maxSteps {
		return fmt.Sprintf("%s exceeds the limit of %d evaluation steps or %d levels", e.File, maxSteps, maxDepth)
	}
	return ""
}

func (e *evaluator) newUnsupported(line int) Value {
	return NewUnknown(fmt.Sprintf("%s:%d has Ruby that ecssim does not evaluate", e.File, line))
}

// locateValue returns v with the line as its first source.
func (e *evaluator) locateValue(v Value, line int) Value {
	inputs := v
	v.Sources = []string{fmt.Sprintf("%s:%d", e.File, line)}
	return v.DeriveFrom(inputs)
}

func (e *evaluator) invalidateSettings(reason string) {
	for name := range e.settings {
		e.storeValue(e.settings, name, NewUnknown(reason))
	}
}

// storeValue assigns a variable or a setting, as far as the current statement is known to run.
func (e *evaluator) storeValue(values map[string]Value, name string, v Value) {
	previous := values[name]
	switch isSame := v.isEqual(previous); {
	case e.hasReturned:
	case e.branch.isSkipped:
		if !isSame || v.Reason != "" {
			values[name] = previous.Assume(e.branch.reason)
		}
	case (e.branch.isUndecided || e.returnReason != "") && !isSame:
		values[name] = NewUnknown(cmp.Or(e.branch.reason, e.returnReason))
	default:
		values[name] = v.Assume(e.branch.reason)
	}
}

func (e *evaluator) runStatements(tokens []token) (last Value) {
	for _, statement := range splitTokens(tokens, func(t token) bool { return t.kind == separatorToken }) {
		last = e.evaluate(statement)
	}
	return last
}

// runConditional runs the branch that condition selects. Unless condition is certain, it
// runs both, so that each value that the other branch would change gets the reason.
func (e *evaluator) runConditional(condition Value, whenTrue, whenFalse func() Value) Value {
	if !condition.isTruthy() {
		whenTrue, whenFalse = whenFalse, whenTrue
	}
	if condition.Reason == "" {
		return whenTrue()
	}
	outer := e.branch
	defer func() { e.branch = outer }()
	if condition.Kind == Unknown {
		e.branch.reason, e.branch.isUndecided = condition.Reason, true
		whenTrue()
		whenFalse()
		return NewUnknown(condition.Reason)
	}
	e.branch.reason = cmp.Or(outer.reason, condition.Reason)
	result := whenTrue()
	e.branch.isSkipped = true
	whenFalse()
	return result.Assume(condition.Reason)
}

func returnNil() Value { return Value{} }

// runUndecided evaluates code that runs an unknown number of times, such as a block or a method's body.
func (e *evaluator) runUndecided(group token) Value {
	returnReason := e.returnReason
	defer func() { e.returnReason = returnReason }()
	return e.runConditional(e.newUnsupported(group.line), func() Value { return e.runStatements(group.children) }, returnNil)
}

// runClauses runs the clauses of an if, unless or case, from the condition of the first. Test evaluates a condition.
func (e *evaluator) runClauses(tokens []token, test func([]token) Value) Value {
	end := slices.IndexFunc(tokens, func(t token) bool { return t.kind == separatorToken || t.isOperator("then") })
	if e.stepCount += len(tokens); end < 0 || e.stepCount > maxSteps {
		return e.newUnsupported(0)
	}
	body, rest := tokens[end+1:], []token(nil)
	if i := slices.IndexFunc(body, func(t token) bool { return t.isOperator("elsif", "else", "when") }); i >= 0 {
		body, rest = body[:i], body[i:]
	}
	return e.runConditional(test(tokens[:end]), func() Value { return e.runStatements(body) }, func() Value {
		if rest == nil {
			return Value{}
		} else if rest[0].text == "else" {
			return e.runStatements(rest[1:])
		}
		return e.runClauses(rest[1:], test)
	})
}

// runGroup evaluates parentheses, an array or a keyword's block.
func (e *evaluator) runGroup(group token) Value {
	tokens := group.children
	switch group.text {
	case "(", "begin":
		if i := slices.IndexFunc(tokens, func(t token) bool { return t.isOperator("rescue", "ensure") }); i >= 0 && group.text == "begin" {
			defer e.runUndecided(token{line: tokens[i].line, children: tokens[i+1:]})
			tokens = tokens[:i]
		}
		return e.runStatements(tokens)
	case "[":
		items := e.evaluateArguments(tokens)
		if i := slices.IndexFunc(items, func(v Value) bool { return v.Kind == Unknown || v.Kind == array }); i >= 0 {
			return e.newUnsupported(group.line)
		}
		return Value{Kind: array, items: items}.DeriveFrom(items...)
	case "if":
		return e.runClauses(tokens, e.evaluate)
	case "unless":
		return e.runClauses(tokens, func(condition []token) Value { return negateValue(e.evaluate(condition)) })
	case "case":
		if i := slices.IndexFunc(tokens, func(t token) bool { return t.isOperator("when") }); i > 1 {
			subject := e.resolveRailsEnv(e.runStatements(tokens[:i]))
			return e.runClauses(tokens[i+1:], func(patterns []token) Value {
				return e.callMethod(e.runGroup(token{text: "[", line: group.line, children: patterns}), token{text: "include?", line: group.line}, []Value{subject}, nil)
			})
		}
	}
	return e.runUndecided(group)
}

func negateValue(v Value) Value {
	if v.Kind == Unknown {
		return v
	}
	return newBool(!v.isTruthy()).DeriveFrom(v)
}

// runAssignment evaluates `target operator expression`, where operator is = or a compound such as ||=.
func (e *evaluator) runAssignment(target []token, operator token, expression []token) Value {
	name := target[0].text
	if len(target) == 2 && name == "ENV" && len(target[1].children) == 1 {
		key := target[1].children[0].text
		name = "ENV " + key
		e.variables[name] = e.getEnvironmentVariable(key)
	} else if len(target) > 1 { // several variables, an attribute or an element
		if e.evaluate(expression); name == "@options" { // Puma's settings
			e.invalidateSettings(e.newUnsupported(operator.line).Reason)
		}
		for _, t := range target {
			if _, isDefined := e.variables[t.text]; isDefined && t.kind == nameToken {
				e.storeValue(e.variables, t.text, e.newUnsupported(t.line))
			}
		}
		return e.newUnsupported(operator.line)
	}
	if operator.text != "=" {
		previous := e.variables[name] // nil if undefined, which the assignment below defines
		e.variables[name] = previous
		operator.text = operator.text[:len(operator.text)-1]
		expression = slices.Concat(target, []token{operator, {kind: groupToken, text: "(", line: operator.line, children: expression}})
	}
	v := e.evaluate(expression)
	e.storeValue(e.variables, name, v)
	return v
}
