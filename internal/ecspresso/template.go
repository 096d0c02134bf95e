package ecspresso

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/ecssim/ecssim/internal/aws/tree"
)

// A placeholder stands for an unknown value while a document is parsed. It is a number, so that it is valid outside quotes too.
const placeholderPrefix = "9081726354"

var (
	placeholderPattern = regexp.MustCompile(placeholderPrefix + `\d{8}`)
	actionPattern      = regexp.MustCompile(`(?s)\{\{-?\s*(/\*.*?\*/|[a-z$(.][^{}]*?)\s*-?\}\}`)
	callPattern        = regexp.MustCompile("^(\\w+)((?:\\s+(?:`[^`]*`|\"[^\"\\\\]*\"))*)(?:\\s*\\|\\s*json_escape)?$")
	argumentPattern    = regexp.MustCompile("`[^`]*`|\"[^\"]*\"")
	controlKeywords    = []string{"if", "range", "with", "define", "block", "template"}
)

// renderTemplate replaces each action of a Go template with its value or a placeholder. Every other line keeps its number.
func (r *reader) renderTemplate(text string) (string, error) {
	var output strings.Builder
	offset := 0
	for _, match := range actionPattern.FindAllStringSubmatchIndex(text, -1) {
		output.WriteString(text[offset:match[0]])
		offset = match[1]
		action := text[match[2]:match[3]]
		keyword := strings.Fields(action)[0]
		if slices.Contains(controlKeywords, keyword) {
			return "", &tree.Error{Line: 1 + strings.Count(text[:match[0]], "\n"),
				Message: "ecssim does not evaluate {{ " + keyword + " }}; import the output of `ecspresso render task-definition`"}
		} else if strings.HasPrefix(action, "/*") {
			output.WriteString(strings.Repeat("\n", strings.Count(action, "\n")))
			continue
		}
		value := newUnknown("expression", "a template expression that ecssim does not evaluate")
		if call := callPattern.FindStringSubmatch(action); call != nil {
			arguments := argumentPattern.FindAllString(call[2], -1)
			for i, quoted := range arguments {
				arguments[i] = quoted[1 : len(quoted)-1]
			}
			value = r.callFunction(call[1], arguments)
		}
		if value.IsKnown() && !strings.ContainsAny(value.Text, "\"\\\n") {
			output.WriteString(value.Text)
		} else {
			output.WriteString(r.addPlaceholder(value))
		}
	}
	return output.String() + text[offset:], nil
}

func newUnknown(pattern, reason string) *tree.Node {
	n := tree.NewUnknown("", 0, reason)
	n.Text = "${" + pattern + "}"
	return n
}

// callFunction evaluates one of ecspresso's functions. The process's own environment is never read.
func (r *reader) callFunction(name string, arguments []string) *tree.Node {
	if len(arguments) == 0 {
		return newUnknown(name, "the result of ecspresso's "+name)
	}
	first := arguments[0]
	if name != "env" && name != "must_env" {
		n := newUnknown(name, "looked up at deployment by ecspresso's "+name)
		if strings.HasSuffix(name, "tfstate") {
			n.Text, n.Candidates = "${"+first+"}", []string{strings.ReplaceAll(first, "'", `"`)}
		}
		return n
	}
	if value, ok := r.variables[first]; ok {
		r.isVariableUsed[first] = true
		return tree.NewText(value)
	} else if name == "env" && len(arguments) > 1 {
		r.defaultedNames[first] = true
		return tree.NewText(arguments[len(arguments)-1])
	}
	return newUnknown(first, fmt.Sprintf("made from the variable %s (give it with --parameter %[1]s=VALUE)", first))
}

// addPlaceholder returns the text that stands for value.
func (r *reader) addPlaceholder(value *tree.Node) string {
	r.unknownValues = append(r.unknownValues, value)
	return fmt.Sprintf("%s%08d", placeholderPrefix, len(r.unknownValues)-1)
}

// replacePlaceholders replaces those in the text of n, which becomes unknown if one of their values is.
func (r *reader) replacePlaceholders(n *tree.Node) {
	n.Text = placeholderPattern.ReplaceAllStringFunc(n.Text, func(placeholder string) string {
		index, _ := strconv.Atoi(placeholder[len(placeholderPrefix):])
		if index >= len(r.unknownValues) {
			return placeholder
		}
		if n.Unknown == nil {
			n.Unknown = r.unknownValues[index].Unknown
		}
		return r.unknownValues[index].Text
	})
}
