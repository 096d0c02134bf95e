package document

import (
	"bufio"
	"embed"
	"html/template"
	"io"
	"io/fs"
	"regexp"
	"strings"
	"sync"
)

//go:embed html
var htmlFiles embed.FS

// GetAssets returns the stylesheet and the script modules of an HTML page, for a server that does not inline them.
func GetAssets() fs.FS {
	assets, _ := fs.Sub(htmlFiles, "html") // the directory is embedded
	return assets
}

func readAsset(name string) string {
	text, _ := fs.ReadFile(GetAssets(), name) // the files are embedded
	return string(text)
}

// inlineScript concatenates the modules into one, without their imports. Their top-level names
// must therefore be distinct, and no top-level statement may use another module.
func inlineScript() template.JS {
	var script strings.Builder
	names, _ := fs.Glob(GetAssets(), "*.js") // the pattern is valid
	for _, name := range names {
		script.WriteString(readAsset(name))
	}
	return template.JS(regexp.MustCompile(`(?m)^import .*\n`).ReplaceAllString(script.String(), "") + "startPage();\n")
}

// getHTMLTemplates is parsed on first use, so that --json does not pay for it.
var getHTMLTemplates = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("page.html").Funcs(template.FuncMap{
		"style":       func() template.CSS { return template.CSS(readAsset("style.css")) },
		"script":      inlineScript,
		"kind":        Block.getKind,
		"join":        strings.Join,
		"encodeChart": encodeChart,
		"encodeJSON":  encodeJSON,
	}).Funcs(newCodeLinker(nil).getFunctions()).ParseFS(htmlFiles, "html/*.html"))
})

// WriteHTML writes the page as one file that needs no other, and no network.
func (p Page) WriteHTML(w io.Writer) error { return p.executeTemplate(w, "page.html", p) }

// WriteHTMLFragment writes the page's blocks for insertion into a page that loads [GetAssets].
func (p Page) WriteHTMLFragment(w io.Writer) error { return p.executeTemplate(w, "blocks", p.Blocks) }

func (p Page) executeTemplate(w io.Writer, name string, data any) error {
	buffered := bufio.NewWriter(w)
	templates := template.Must(getHTMLTemplates().Clone()).Funcs(newCodeLinker(p.Blocks).getFunctions())
	if err := templates.ExecuteTemplate(buffered, name, data); err != nil {
		return err
	}
	return buffered.Flush()
}
