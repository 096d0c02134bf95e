package terraform

import (
	"strings"

	"github.com/hashicorp/hcl/v2/hclsyntax"
)

// A partly known string has one character of Unicode's private use planes in place of each unknown part.
const (
	firstPlaceholder = 0xF0000
	maxPlaceholders  = 0x10FFFF - firstPlaceholder
)

// getText returns a scalar as a string, or the text of an unknown value with its placeholders.
func (e *evaluator) getText(v *value) (string, bool) {
	switch {
	case v.kind != unknownKind:
		return v.getString()
	case v.text != "":
		return v.text, true
	case len(e.placeholders) == maxPlaceholders:
		e.failf(v.position, "strings have more than the limit of %d unknown parts; give the missing variables", maxPlaceholders)
		return "", false
	}
	if e.placeholderByValue[v] == 0 {
		e.placeholderByValue[v] = rune(firstPlaceholder + len(e.placeholders))
		e.placeholders = append(e.placeholders, v)
	}
	return string(e.placeholderByValue[v]), true
}

// findPlaceholder returns the unknown value that a character stands for, or nil.
func (e *evaluator) findPlaceholder(character rune) *value {
	if index := int(character) - firstPlaceholder; index >= 0 && index < len(e.placeholders) {
		return e.placeholders[index]
	}
	return nil
}

// newText returns a string that is unknown if text has placeholders.
func (e *evaluator) newText(at position, text string) *value {
	var parts []*value
	for _, character := range text {
		if part := e.findPlaceholder(character); part != nil {
			parts = append(parts, part)
		}
	}
	if parts == nil {
		return newString(at, text)
	}
	v := e.deriveUnknown(at, findUnknown(parts...))
	v.text, v.size = text, len(text)
	v.isNonEmpty = !v.isError && (len(text) > len(parts)*len(string(rune(firstPlaceholder))) || parts[0].isNonEmpty)
	return v.withReferences(listReferences(parts...)...)
}

// formatPattern returns an unknown value's text, with ${...} for each unknown part.
func (e *evaluator) formatPattern(v *value) string {
	if v.text == "" {
		return "${" + v.pattern + "}"
	}
	var pattern strings.Builder
	for _, character := range v.text {
		if part := e.findPlaceholder(character); part != nil {
			pattern.WriteString("${" + part.pattern + "}")
		} else {
			pattern.WriteRune(character)
		}
	}
	return pattern.String()
}

func (s scope) evaluateTemplate(at position, x *hclsyntax.TemplateExpr) *value {
	parts := s.evaluateAll(x.Parts)
	for i, part := range x.Parts {
		if _, isLiteral := part.(*hclsyntax.LiteralValueExpr); !isLiteral {
			continue
		}
		// Lines are counted back from the end, because ~} removes a leading newline but not its range.
		text, _ := parts[i].getString()
		for remaining := strings.Count(text, "\n"); remaining >= 0; remaining-- {
			parts[i].lines = append(parts[i].lines, position{at.file, max(part.Range().Start.Line, part.Range().End.Line-remaining)})
		}
	}
	return s.joinTemplateParts(at, newList(at, parts, nil))
}

// joinTemplateParts concatenates strings. Each line of the result has the position of its first visible character.
func (e *evaluator) joinTemplateParts(at position, parts *value) *value {
	if unknown := parts.getShapeUnknown(); unknown != nil {
		return e.deriveUnknown(at, unknown)
	} else if !e.checkSize(at, parts.size) || !e.countSteps(at, parts.size/sizePerStep) {
		return newNull(at)
	}
	var joined strings.Builder
	lines, isBlank := []position{at}, true
	for _, part := range parts.items {
		text, ok := e.getText(part)
		if !ok {
			return e.rejectValue(at, part, "a string, number or bool in the template")
		}
		joined.WriteString(text)
		for i, line := range strings.Split(text, "\n") {
			if i > 0 {
				lines, isBlank = append(lines, at), true
			}
			if isBlank && strings.TrimSpace(line) != "" {
				lines[len(lines)-1], isBlank = part.getLinePosition(i), false
			}
		}
	}
	result := e.newText(at, joined.String()).withReferences(listReferences(parts.items...)...)
	result.lines = lines
	return result
}

// getLinePosition returns where the line of a string with the given zero-based index is written.
func (v *value) getLinePosition(index int) position {
	if index >= 0 && index < len(v.lines) {
		return v.lines[index]
	}
	return v.position
}
