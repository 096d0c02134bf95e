package ruby

import (
	"slices"
	"strconv"
	"strings"
)

// binaryOperators are in order of precedence, lowest first.
var binaryOperators = [][]string{{"||"}, {"&&"}, {"==", "!="}, {"<", "<=", ">", ">="}, {"+", "-"}, {"*", "/"}}

// evaluate splits a statement at its operator of lowest precedence.
func (e *evaluator) evaluate(tokens []token) Value {
	if len(tokens) == 0 {
		return Value{}
	}
	e.depth++
	defer func() { e.depth-- }()
	if e.stepCount += len(tokens); e.depth > maxDepth || e.stepCount > maxSteps {
		e.stepCount = maxSteps + 1
		return e.newUnsupported(tokens[0].line)
	}
	first := tokens[0]
	deferEvaluation := func(tokens []token) func() Value { return func() Value { return e.evaluate(tokens) } }
	if i := findLastOperator(tokens, modifiers...); i > 0 {
		condition := e.evaluate(tokens[i+1:])
		if tokens[i].text == "unless" {
			condition = negateValue(condition)
		} else if tokens[i].text != "if" {
			condition = e.newUnsupported(first.line)
		}
		return e.runConditional(condition, deferEvaluation(tokens[:i]), returnNil)
	}
	if i := findLastOperator(tokens, "and", "or"); i > 0 {
		return e.evaluateBinary(tokens, i)
	}
	if first.isOperator("not") {
		return negateValue(e.evaluate(tokens[1:]))
	}
	isCommand := len(tokens) > 1 && first.kind == nameToken && tokens[1].followsSpace && tokens[1].kind != operatorToken && !tokens[1].isGroup("do", "{")
	if i := slices.IndexFunc(tokens, func(t token) bool { return t.isOperator("=", "||=", "&&=", "+=", "-=", "*=", "/=") }); i > 0 && !isCommand {
		return e.runAssignment(tokens[:i], tokens[i], tokens[i+1:])
	}
	if isCommand {
		if last := len(tokens) - 1; tokens[last].isGroup("do") {
			defer e.runUndecided(tokens[last])
			tokens = tokens[:last]
		}
		return e.callFunction(first, e.evaluateArguments(tokens[1:]))
	}
	if question := slices.IndexFunc(tokens, func(t token) bool { return t.isOperator("?") }); question > 0 {
		rest := tokens[question+1:]
		if colon := slices.IndexFunc(rest, func(t token) bool { return t.isOperator(":", "?") }); colon > 0 && rest[colon].text == ":" {
			return e.runConditional(e.evaluate(tokens[:question]), deferEvaluation(rest[:colon]), deferEvaluation(rest[colon+1:]))
		}
		return e.skipExpression(tokens)
	}
	for _, operators := range binaryOperators {
		if i := findLastOperator(tokens, operators...); i > 0 {
			return e.evaluateBinary(tokens, i)
		}
	}
	if first.isOperator("!") {
		return negateValue(e.evaluate(tokens[1:]))
	}
	return e.evaluateChain(tokens)
}

// skipExpression returns an unknown value, and accounts for what the expression's blocks could assign.
func (e *evaluator) skipExpression(tokens []token) Value {
	for _, t := range tokens {
		if t.kind == groupToken {
			e.runUndecided(t)
		} else if t.kind == nameToken && t.text == "self" {
			e.invalidateSettings(e.newUnsupported(t.line).Reason)
		}
	}
	return e.newUnsupported(tokens[0].line)
}

func (e *evaluator) evaluateBinary(tokens []token, index int) Value {
	left, operator := e.evaluate(tokens[:index]), tokens[index]
	getLeft, evaluateRight := func() Value { return left }, func() Value { return e.evaluate(tokens[index+1:]) }
	switch operator.text {
	case "||", "or":
		return e.runConditional(left, getLeft, evaluateRight)
	case "&&", "and":
		return e.runConditional(left, evaluateRight, getLeft)
	}
	left, right := e.resolveRailsEnv(left), e.resolveRailsEnv(evaluateRight())
	result, ok := applyOperator(operator.text, left, right)
	return e.deriveResult(result, ok, operator.line, left, right)
}

// deriveResult returns the result of an operation, or an unknown value if an operand is unknown or isSupported is false.
func (e *evaluator) deriveResult(result Value, isSupported bool, line int, operands ...Value) Value {
	if i := slices.IndexFunc(operands, func(v Value) bool { return v.Kind == Unknown }); i >= 0 {
		return NewUnknown(operands[i].Reason)
	} else if !isSupported {
		return e.newUnsupported(line)
	}
	return result.DeriveFrom(operands...)
}

func (e *evaluator) evaluateArguments(tokens []token) (arguments []Value) {
	for _, argument := range splitTokens(tokens, func(t token) bool { return t.isOperator(",") || t.kind == separatorToken }) {
		arguments = append(arguments, e.resolveRailsEnv(e.evaluate(argument)))
	}
	return arguments
}

// evaluateChain evaluates an operand followed by method calls and indexes.
func (e *evaluator) evaluateChain(tokens []token) Value {
	if tokens[0].isOperator("::") && len(tokens) > 1 {
		tokens = tokens[1:]
	}
	var v Value
	rest := tokens[1:]
	if first := tokens[0]; first.kind == nameToken && len(rest) > 0 && rest[0].isGroup("(") {
		v, rest = e.callFunction(first, e.evaluateArguments(rest[0].children)), rest[1:]
	} else {
		v = e.evaluateOperand(first)
	}
	for len(rest) > 0 {
		if rest[0].isGroup("[") {
			v, rest = e.callMethod(v, token{text: "[]", line: rest[0].line}, e.evaluateArguments(rest[0].children), nil), rest[1:]
			continue
		} else if len(rest) < 2 || !rest[0].isOperator(".", "&.", "::") || rest[1].kind != nameToken {
			return e.skipExpression(rest)
		}
		isSkipped, name := rest[0].text == "&." && v.Kind == Nil, rest[1]
		var arguments []Value
		var block *token
		if rest = rest[2:]; len(rest) > 0 && rest[0].isGroup("(") {
			arguments, rest = e.evaluateArguments(rest[0].children), rest[1:]
		}
		if len(rest) > 0 && rest[0].isGroup("{", "do") {
			block, rest = &rest[0], rest[1:]
		}
		if !isSkipped {
			v = e.callMethod(v, name, arguments, block)
		}
	}
	return v
}

func (e *evaluator) evaluateOperand(t token) Value {
	switch t.kind {
	case stringToken:
		return NewString(t.text)
	case numberToken:
		if n, err := strconv.ParseInt(t.text, 0, 32); err == nil {
			return NewInteger(int(n))
		} else if number, err := strconv.ParseFloat(t.text, 64); err == nil {
			return Value{Kind: Float, Number: number}
		}
	case groupToken:
		return e.runGroup(t)
	case nameToken:
		if v, ok := e.variables[t.text]; ok {
			return v
		}
		switch t.text {
		case "nil":
			return Value{}
		case "true", "false":
			return newBool(t.text == "true")
		case "ENV", "Rails", "Etc", "Concurrent", "Sidekiq":
			return Value{Kind: constant, Text: t.text}
		}
		return e.callFunction(t, nil)
	}
	return e.newUnsupported(t.line)
}

// callFunction evaluates a call without a receiver.
func (e *evaluator) callFunction(name token, arguments []Value) Value {
	var last Value
	if len(arguments) > 0 {
		last = arguments[len(arguments)-1]
	}
	unsupported := e.newUnsupported(name.line)
	if _, ok := e.settings[name.text]; ok && arguments != nil {
		e.storeValue(e.settings, name.text, e.locateValue(last, name.line))
	} else if ok { // its arguments have a form that looks like an operator, as in `threads *limits`
		e.storeValue(e.settings, name.text, unsupported)
	} else if _, ok := e.settings[name.text+" "+last.Text]; ok {
		e.storeValue(e.settings, name.text+" "+last.Text, e.locateValue(newBool(true), name.line))
	}
	switch name.text {
	case "Integer":
		n, ok := last.ParseInteger()
		return e.deriveResult(NewInteger(n), ok && len(arguments) == 1, name.line, arguments...)
	case "respond_to?": // an older version of the program would ignore the setting
		if _, isSetting := e.settings[last.Text]; isSetting {
			return newBool(true)
		}
	case "self", "load", "eval", "instance_eval", "_load_from", "send", "public_send", "__send__": // other code could change any setting
		e.invalidateSettings(unsupported.Reason)
	case "return":
		if e.branch.reason == "" {
			e.hasReturned = true
		} else {
			e.returnReason = e.branch.reason
		}
	case outputFunction:
		if e.template != nil {
			e.template.writeValue(last, name.line, e.branch)
		}
	case textFunction:
		if index, ok := last.ParseInteger(); ok && e.template != nil {
			e.template.writeText(index, name.line, e.branch)
		}
	}
	return unsupported
}

const railsEnvConstant = "Rails.env"

// resolveRailsEnv converts Rails.env to its String.
func (e *evaluator) resolveRailsEnv(v Value) Value {
	if v.Kind == constant && v.Text == railsEnvConstant {
		return e.RailsEnv
	}
	return v
}

func (e *evaluator) getEnvironmentVariable(name string) Value {
	if v, ok := e.variables["ENV "+name]; ok {
		return v
	}
	return e.GetVariable(name)
}

func (e *evaluator) callMethod(receiver Value, name token, arguments []Value, block *token) Value {
	if receiver.Kind == constant {
		if v, ok := e.callConstantMethod(receiver.Text, name, arguments, block); ok {
			return v
		}
	}
	if block != nil {
		return e.runUndecided(*block)
	}
	receiver = e.resolveRailsEnv(receiver)
	e.stepCount += len(receiver.items)
	result, ok := applyMethod(receiver, name.text, arguments)
	return e.deriveResult(result, ok, name.line, append([]Value{receiver}, arguments...)...)
}

// callConstantMethod evaluates a method of a constant such as ENV, and reports whether it supports it.
func (e *evaluator) callConstantMethod(receiver string, name token, arguments []Value, block *token) (Value, bool) {
	switch method := name.text; {
	case receiver == "Rails" && method == "env":
		return Value{Kind: constant, Text: railsEnvConstant}, true
	case receiver == railsEnvConstant && strings.HasSuffix(method, "?") && arguments == nil:
		current := e.RailsEnv.Text
		isMatch := method == current+"?" || method == "local?" && (current == "development" || current == "test")
		return newBool(isMatch).Assume(e.RailsEnv.Reason), !slices.Contains([]string{"present?", "blank?", "nil?"}, method)
	case receiver == "Sidekiq" && method == "server?":
		return newBool(e.IsSidekiq), true
	case method == "nprocessors" || strings.HasSuffix(method, "processor_count"):
		return e.ProcessorCount, true
	case receiver != "ENV" || arguments == nil || arguments[0].Kind != String:
		return Value{}, false
	}
	v := e.getEnvironmentVariable(arguments[0].Text).Assume(arguments[0].Reason)
	switch name.text {
	case "key?", "has_key?", "include?":
		return negateValue(negateValue(v)), true
	case "fetch":
		if v.Kind == Nil && block != nil {
			return v.Or(e.runStatements(block.children)), true
		} else if len(arguments) == 2 {
			return v.Or(arguments[1]), true
		} else if v.Kind == Nil {
			return NewUnknown(e.locateValue(v, name.line).Sources[0] + " requires " + arguments[0].Text + ", which the files do not set"), true
		}
		return v, true
	}
	return v, name.text == "[]"
}
