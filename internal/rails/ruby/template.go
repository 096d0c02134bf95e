package ruby

import (
	"fmt"
	"regexp"
	"strings"
)

// The functions that a compiled template calls.
const (
	textFunction   = "__erb_text"
	outputFunction = "__erb_output"
)

// maxOutputBytes bounds a rendered template.
const maxOutputBytes = 1 << 20

// Rendering is the output of an ERB template.
type Rendering struct {
	Text string // has a placeholder for each unknown value; equal reasons give equal placeholders
	// Lines has the sources and the reason of each line of Text. The kind is Unknown if the line has a placeholder or may not be output.
	Lines  []Value
	Reason string // why any line could differ; empty if none could
}

type templateWriter struct {
	Rendering
	evaluator *evaluator
	output    strings.Builder
	texts     []string // the literal parts of the template
}

var tagPattern = regexp.MustCompile(`(?s)<%([=#%]?)-?(.*?)-?%>`)

// RenderTemplate renders an ERB template. Text is empty if it cannot, and Reason says why.
func RenderTemplate(source string, context Context) Rendering {
	w := &templateWriter{Lines: []Value{{}}}
	w.evaluator = &evaluator{Context: context, variables: map[string]Value{}, template: w}
	// The program keeps each part of the template on its line.
	var program strings.Builder
	addText := func(text string) {
		fmt.Fprintf(&program, ";%s(%d);%s", textFunction, len(w.texts), strings.Repeat("\n", strings.Count(text, "\n")))
		w.texts = append(w.texts, text)
	}
	offset := 0
	for _, match := range tagPattern.FindAllStringSubmatchIndex(source, -1) {
		addText(source[offset:match[0]])
		offset = match[1]
		switch code := removeTrailingComment(source[match[4]:match[5]]); source[match[2]:match[3]] {
		case "":
			program.WriteString(code)
		case "=":
			fmt.Fprintf(&program, "%s((%s))", outputFunction, code)
		default:
			program.WriteString(strings.Repeat("\n", strings.Count(code, "\n")))
		}
	}
	addText(source[offset:])
	if reason := w.evaluator.runSource(program.String()); reason != "" {
		return Rendering{Reason: reason}
	}
	w.Text = w.output.String()
	return w.Rendering
}

var trailingComment = regexp.MustCompile(`(^|\s)#[^\n"']*$`)

// removeTrailingComment removes a comment that would hide the program's next statement.
func removeTrailingComment(code string) string { return trailingComment.ReplaceAllString(code, "") }

func (w *templateWriter) writeText(index, line int, b branch) {
	if index < 0 || index >= len(w.texts) {
		return
	}
	if b.isUndecided && strings.Contains(w.texts[index], "*") { // a YAML alias gives the values of other lines
		w.Reason = b.reason
	}
	for text := range strings.Lines(w.texts[index]) {
		w.writeValue(NewString(text), line, b)
		line++
	}
}

func (w *templateWriter) writeValue(v Value, line int, b branch) {
	if b.isSkipped {
		w.Reason = b.reason
		return
	} else if w.output.Len() > maxOutputBytes {
		w.evaluator.stepCount = maxSteps + 1
		return
	}
	if v = w.evaluator.resolveRailsEnv(v); v.Kind >= array {
		v = w.evaluator.newUnsupported(line)
	}
	text := v.formatText()
	if v.Kind == Unknown {
		text = "unknown-" + strings.Join(wordPattern.FindAllString(v.Reason, -1), "-")
	}
	for part := range strings.Lines(text) {
		current := &w.Lines[len(w.Lines)-1]
		if strings.TrimSpace(part) != "" {
			*current = current.DeriveFrom(w.evaluator.locateValue(v, line)).Assume(b.reason)
			if v.Kind == Unknown || b.isUndecided {
				current.Kind = Unknown
			}
		}
		if strings.HasSuffix(part, "\n") {
			w.Lines = append(w.Lines, Value{})
		}
	}
	if text == "" {
		w.Lines[len(w.Lines)-1] = w.Lines[len(w.Lines)-1].Assume(v.Reason)
	}
	w.output.WriteString(text)
}

var wordPattern = regexp.MustCompile(`\w+`)
