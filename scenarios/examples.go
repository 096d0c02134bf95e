package scenarios

import (
	"embed"
	"fmt"
	"strings"
)

//go:embed *.toml
var examples embed.FS

// ExampleInfo describes a built-in scenario.
type ExampleInfo struct {
	Name    string // the file name without .toml
	Summary string // the first comment line
}

// ListExamples lists the built-in scenarios by name.
func ListExamples() []ExampleInfo {
	files, _ := examples.ReadDir(".") // an embedded root is always readable
	list := make([]ExampleInfo, len(files))
	for i, f := range files {
		list[i].Name = strings.TrimSuffix(f.Name(), ".toml")
		text, _ := examples.ReadFile(f.Name())
		for line := range strings.Lines(string(text)) {
			if comment, ok := strings.CutPrefix(line, "# "); ok {
				list[i].Summary = strings.TrimSpace(comment)
				break
			}
		}
	}
	return list
}

// GetExample returns the text of a built-in scenario. The error for an unknown name suggests the closest one.
func GetExample(name string) ([]byte, error) {
	text, err := examples.ReadFile(strings.TrimSuffix(name, ".toml") + ".toml")
	if err != nil {
		var names []string
		for _, e := range ListExamples() {
			names = append(names, e.Name)
		}
		return nil, fmt.Errorf("no example is named %s; %s", quoteString(name), formatSuggestion(name, names))
	}
	return text, nil
}
