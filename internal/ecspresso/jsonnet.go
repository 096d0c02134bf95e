package ecspresso

import (
	"cmp"
	"encoding/json/v2"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/ecssim/ecssim/internal/aws/tree"
	"github.com/ecssim/ecssim/internal/inputfile"
)

var (
	externalVarPattern = regexp.MustCompile(`Undefined external variable: (\w+)`)
	externalVarCall    = regexp.MustCompile(`std\.extVar\(\s*["'](\w+)["']`)
	// errorLocation matches the position of a syntax error, or of a frame of the stack trace.
	errorLocation = regexp.MustCompile(`(?m)^(?:\t|[A-Z ]+ ERROR: )?([^\t\n]+?):\(?(\d+):\d+`)
)

// jsonnetTimeout bounds the evaluation of one file, which takes milliseconds for a task definition. Tests shorten it.
var jsonnetTimeout = 5 * time.Second

// jsonnetEvaluator evaluates one file in the worker process, and answers that process's requests.
type jsonnetEvaluator struct {
	*reader
	path      string
	importErr error
}

func (r *reader) evaluateJsonnet(path string) (_ *tree.Node, err error) {
	if r.worker == nil {
		if r.worker, err = startWorker(r.ctx); err != nil {
			return nil, &inputfile.Error{Path: path, Message: "cannot start the process that evaluates Jsonnet: " + err.Error()}
		}
	}
	defer time.AfterFunc(jsonnetTimeout, r.worker.kill).Stop()
	e := &jsonnetEvaluator{reader: r, path: path}
	return e.evaluateExpression("(import " + quoteJSON(path) + ")")
}

func quoteJSON(text string) string {
	quoted, _ := json.Marshal(strings.ToValidUTF8(text, "?"))
	return string(quoted)
}

// evaluateExpression returns the value of an expression. A native function without a value raises an error, and Jsonnet
// is lazy, so evaluating each member by itself leaves unknown exactly those that depend on such a function.
func (e *jsonnetEvaluator) evaluateExpression(expression string) (*tree.Node, error) {
	n, err := e.evaluateWhole(expression)
	if err != nil || n.IsKnown() {
		return n, err
	}
	keys, err := e.evaluateWhole("local v = " + expression + "; if std.isObject(v) then std.mapWithKey(function(k, _) 0, v) else if std.isArray(v) then [0 for _ in v]")
	if err != nil || !keys.IsKnown() || keys.Kind == tree.Null {
		return n, err
	}
	for i, key := range keys.Items {
		index := quoteJSON(key.Key)
		if keys.Kind == tree.List {
			index = strconv.Itoa(i)
		}
		member, err := e.evaluateExpression(expression + "[" + index + "]")
		if err != nil {
			return nil, err
		}
		keys.Items[i] = member.CopyWithKey(key.Key)
	}
	return keys, nil
}

// evaluateWhole returns an unknown value if any part of the expression is unknown.
func (e *jsonnetEvaluator) evaluateWhole(expression string) (*tree.Node, error) {
	reply, err := e.worker.exchangeMessages(message{Path: e.path, Text: expression, Variables: e.variables})
	for err == nil && (reply.Path != "" || reply.Function != "") {
		reply, err = e.worker.exchangeMessages(e.answerRequest(reply))
	}
	if err != nil {
		e.hasExceededLimit = true
		return nil, cmp.Or[error](e.ctx.Err(), &inputfile.Error{Path: e.path, Message: fmt.Sprintf(
			"exceeds the limit of %v, %d MiB of memory or %d MiB of output for Jsonnet; import the output of `ecspresso render task-definition`",
			jsonnetTimeout, maxJsonnetMemory>>20, maxFileSize>>20)})
	} else if reply.Error != "" {
		return e.convertError(reply.Error)
	}
	documents, err := tree.ParseJSON([]byte(reply.Text))
	if err != nil {
		return nil, &inputfile.Error{Path: e.path, Message: err.Error()}
	}
	documents[0].Walk(e.renderString)
	return documents[0], nil
}

// answerRequest reads an imported file, or calls a native function. The error for an unknown value is its placeholder.
func (e *jsonnetEvaluator) answerRequest(request message) message {
	if request.Function != "" {
		value := e.callFunction(request.Function, request.Arguments)
		if !value.IsKnown() {
			return message{Error: e.addPlaceholder(value)}
		}
		return message{}
	}
	text, err := inputfile.ReadText(e.fsys, request.Path, maxFileSize)
	if err != nil {
		e.importErr = err
		return message{Error: "unreadable import"}
	}
	for _, match := range externalVarCall.FindAllSubmatch(text, -1) {
		e.isVariableUsed[string(match[1])] = true
	}
	e.isRead[request.Path] = true
	return message{Text: string(text)}
}

// convertError returns the unknown value that caused an error, or else the error without its message, which could quote a secret.
func (e *jsonnetEvaluator) convertError(text string) (*tree.Node, error) {
	summary, _, _ := strings.Cut(text, "\n")
	value := tree.NewText(placeholderPattern.FindString(summary))
	if e.replacePlaceholders(value); !value.IsKnown() {
		return value, nil
	} else if match := externalVarPattern.FindStringSubmatch(summary); match != nil {
		return e.callFunction("must_env", match[1:]), nil
	}
	located := &inputfile.Error{Path: e.path, Message: "the Jsonnet does not evaluate; `ecspresso render` shows why"}
	for _, match := range errorLocation.FindAllStringSubmatch(text, -1) {
		if e.isRead[match[1]] {
			located.Path = match[1]
			located.Line, _ = strconv.Atoi(match[2])
			break
		}
	}
	switch {
	case e.importErr != nil:
		located.Message = "cannot import " + e.importErr.Error()
	case strings.Contains(summary, "max stack frames exceeded"):
		located.Message = fmt.Sprintf("exceeds the limit of %d stack frames for Jsonnet; check it for endless recursion", maxJsonnetStack)
	case errorLocation.MatchString(summary):
		located.Message = "not valid Jsonnet; `ecspresso render` shows why"
	}
	return nil, located
}

// renderString renders the text of n as a template, as ecspresso does. It removes the line, which is that of the output.
func (e *jsonnetEvaluator) renderString(n *tree.Node) {
	var err error
	n.Line = 0
	if n.Text, err = e.renderTemplate(n.Text); err != nil {
		*n = *newUnknown("expression", "a template that ecssim does not evaluate").CopyWithKey(n.Key)
	}
	e.replacePlaceholders(n)
}
