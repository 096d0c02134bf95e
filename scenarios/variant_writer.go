package scenarios

import (
	"fmt"
	"path/filepath"
	"strings"

	"github.com/ecssim/ecssim/internal/redact"
)

// FormatTable returns a [variant.NAME] table that loads as v when it is appended to v's scenario file.
func (v Variant) FormatTable(name string) string {
	var assignments strings.Builder
	var unsetPaths []string
	var compareTables func(base, changed *node, path string)
	compareTables = func(base, changed *node, path string) {
		for _, child := range base.getChildren() {
			if changed.getChild(child.name) == nil {
				unsetPaths = append(unsetPaths, joinPath(path, child.name))
			}
		}
		for _, child := range changed.children {
			switch prior, childPath := base.getChild(child.name), joinPath(path, child.name); {
			case childPath == "name":
			case child.shape == table && len(child.children) > 0:
				compareTables(prior, child, childPath)
			case prior == nil || prior.formatInline() != child.formatInline():
				fmt.Fprintf(&assignments, "%s = %s\n", childPath, v.source.files[0].formatValue(child))
			}
		}
	}
	compareTables(v.source.base, v.tree, "")
	text := "[" + Path("variant", name) + "]\n"
	if len(unsetPaths) > 0 {
		text += "unset = " + FormatValue(unsetPaths) + "\n"
	}
	return text + assignments.String()
}

// formatValue returns n as it must be written in file: a relative path is made relative to that file.
func (file *sourceFile) formatValue(n *node) string {
	if n.key.kind != filePathKind || filepath.IsAbs(n.value.(string)) {
		return n.formatInline()
	}
	target := n.file.resolvePath(n.value.(string))
	if relative, err := redact.MakeRelative(file.directory, target); err == nil {
		target = relative
	}
	return quoteString(filepath.ToSlash(target))
}
