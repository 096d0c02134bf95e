package scenarios

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/BurntSushi/toml"

	"github.com/ecssim/ecssim/internal/format"
)

// buildPatch returns the validated tree that assigns v to the key at names.
func (f *validator) buildPatch(names []string, v *node) *node {
	for _, name := range slices.Backward(names) {
		child := *v
		child.name = name
		v = &node{shape: table, origin: v.origin, children: []*node{&child}}
	}
	return f.checkNode(v, rootKeys, "")
}

// buildSettingPatch returns the patch of one setting, or nil if its path is invalid.
// Unless tree is nil, the path may omit service.NAME where tree has one service.
func (f *validator) buildSettingPatch(s Setting, at origin, tree *node) *node {
	names, err := splitPath(s.Path)
	if err == nil && tree != nil {
		names, err = expandShortPath(names, tree.getChild("service").listNames())
	}
	if err != nil {
		f.addError(at, truncateText(s.Path), "%v", err)
		return nil
	}
	v := parseShellValue(strings.TrimSpace(s.Value), findKeyAt(names))
	v.setOrigin(at)
	return f.buildPatch(names, v)
}

// expandShortPath prepends service.NAME to names if they begin with a key of a service that is not also a top-level key.
func expandShortPath(names, serviceNames []string) ([]string, error) {
	first := normalizeKey(names[0])
	if rootKeys.findKey(first) != nil || len(serviceNames) == 0 {
		return names, nil
	}
	// A misspelt service key is expanded too, so that its error suggests the right one.
	isServiceKey := serviceKeys.item.findKey(first) != nil
	isMisspelt := !slices.Contains(fileOnlyKeys, first) && findClosestMatch(first, rootKeys.listKeyNames()) == "" && findClosestMatch(first, serviceKeys.item.listKeyNames()) != ""
	expanded := append([]string{"service", serviceNames[0]}, names...)
	switch {
	case len(serviceNames) == 1 && (isServiceKey || isMisspelt):
		return expanded, nil
	case isServiceKey:
		return nil, fmt.Errorf("is ambiguous, because the scenario has %d services; name %s, as in %s", len(serviceNames), format.Alternatives(serviceNames), Path(expanded...))
	}
	return names, nil
}

// findKeyAt returns the definition of the key at names, or nil.
func findKeyAt(names []string) *key {
	k := rootKeys
	for _, name := range names {
		_, k = k.lookupKey(name)
		if k == nil {
			return nil
		}
	}
	return k
}

// parseShellValue parses input as a value of k. Quotes are optional, because a shell removes them.
func parseShellValue(input string, k *key) *node {
	if input == "" {
		return &node{shape: removal}
	}
	asText := &node{value: input}
	if k == nil {
		return asText
	}
	if k.isList() && (input[0] != '[' || k.item.kind == ratePointKind && !nestedArrayPattern.MatchString(input)) {
		input = "[" + input + "]"
	}
	n := parseValue(input)
	if k.kind != nil && k.kind != ratePointKind {
		isText := k.kind == textKind || k.kind == filePathKind
		if n == nil || isText && !strings.ContainsAny(input[:1], `"'`) {
			return asText
		}
		return n
	}
	if n == nil {
		n = parseValue(bareWordPattern.ReplaceAllStringFunc(input, quoteBareWord))
	}
	if n == nil {
		return asText
	}
	return n
}

var (
	nestedArrayPattern = regexp.MustCompile(`^\[\s*[\[\]]`)

	// bareWordPattern matches a quoted string or the text between delimiters, including the = after a key.
	bareWordPattern = regexp.MustCompile(`(?:"(?:[^"\\]|\\.)*"|'[^']*'|[^\s\[\]{},="'][^\[\]{},=]*)(?:\s*=)?`)
)

func quoteBareWord(word string) string {
	if strings.HasSuffix(word, "=") || parseValue(word) != nil {
		return word
	}
	return quoteString(strings.TrimSpace(word))
}

// parseValue parses one TOML value, and returns nil for a syntax error.
func parseValue(text string) *node {
	root, parseErr := parseTOML([]byte("v = "+text), origin{line: 1})
	if parseErr != nil || len(root.children) != 1 {
		return nil
	}
	return root.children[0]
}

// parseSetting splits path=value at the first = that is not inside a quoted name.
func parseSetting(text string) (Setting, bool) {
	m := settingPattern.FindStringSubmatch(text)
	if m == nil {
		return Setting{}, false
	}
	return Setting{m[1], m[2]}, true
}

var settingPattern = regexp.MustCompile(`(?s)^((?:"(?:[^"\\]|\\.)*"|'[^']*'|[^=])*?)=(.*)$`)

// walkValues visits each value of a validated tree. It descends into events as into tables.
func walkValues(n *node, path string, visit func(path string, n *node)) {
	hasKeys := n.shape == table || n.shape == array && !n.key.isValue()
	if !hasKeys || len(n.children) == 0 && path != "" {
		visit(path, n)
		return
	}
	for i, child := range n.children {
		walkValues(child, joinPath(path, n.getChildName(i)), visit)
	}
}

// walkValues visits each value that s assigns, as TOML. An invalid value is visited as a string.
func (s Setting) walkValues(visit func(path, value string)) {
	var f validator
	patch := f.buildSettingPatch(s, settingOrigin, nil)
	if f.errorCount > 0 {
		visit(s.Path, quoteString(s.Value))
		return
	}
	walkValues(patch, "", func(path string, n *node) { visit(path, n.formatInline()) })
}

// DecodeValue returns the value as a number, bool, string, slice or map, for encoding as JSON. It returns nil for a
// setting that removes a key.
func (s Setting) DecodeValue() any {
	names, _ := splitPath(s.Path)
	var doc struct{ V any }
	n := parseShellValue(strings.TrimSpace(s.Value), findKeyAt(names))
	if _, err := toml.Decode("v = "+n.formatInline(), &doc); err != nil {
		return nil
	}
	return doc.V
}
