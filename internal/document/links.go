package document

import (
	"fmt"
	"html/template"
	"regexp"
)

// codePattern matches a reference to a callout's Code, such as [pool-below-threads].
var codePattern = regexp.MustCompile(`\[([a-z][a-z0-9-]*)\]`)

// codeLinker links the codes in the text of one HTML page to the first callout that has them.
type codeLinker struct {
	targets  map[string]string // by code: the Code of the callout that has it, itself or in Related
	anchored map[string]bool
}

func newCodeLinker(blocks []Block) codeLinker {
	linker := codeLinker{map[string]string{}, map[string]bool{}}
	for _, block := range blocks {
		callouts, _ := block.(Callouts)
		for _, item := range callouts.Items {
			linker.targets[item.Code] = item.Code
			for _, related := range item.Related {
				if match := codePattern.FindStringSubmatch(related); match != nil && linker.targets[match[1]] == "" {
					linker.targets[match[1]] = item.Code
				}
			}
		}
	}
	return linker
}

func (l codeLinker) getFunctions() template.FuncMap {
	return template.FuncMap{"linkCodes": l.linkCodes, "defineAnchor": l.defineAnchor}
}

// defineAnchor returns code on its first call with that code, and "" afterwards, so that element IDs are unique.
func (l codeLinker) defineAnchor(code string) string {
	if l.anchored[code] {
		return ""
	}
	l.anchored[code] = true
	return code
}

// linkCodes escapes text, a string or a Text, and converts its references to links.
func (l codeLinker) linkCodes(text any) template.HTML {
	return template.HTML(codePattern.ReplaceAllStringFunc(template.HTMLEscaper(text), func(reference string) string {
		code := reference[1 : len(reference)-1]
		if l.targets[code] == "" {
			return reference
		}
		return fmt.Sprintf(`<a href="#%s"><code>%s</code></a>`, template.HTMLEscapeString(l.targets[code]), code)
	}))
}
