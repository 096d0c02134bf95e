// Package report converts results to documents, JSON and CSV.
package report

import (
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/ecssim/ecssim/internal/document"
	"github.com/ecssim/ecssim/plots"
)

// File is an output file that has yet to be rendered. Files are rendered in
// parallel, so Write must not change what they share.
type File struct {
	Name    string                                              // fixed by the program, never taken from a scenario
	Write   func(w io.Writer, redact func(string) string) error // applies redact to all text
	Warning string                                              // any limitation of the rendered file
}

// newImageFiles is a figure as NAME.png and NAME.svg.
func newImageFiles(name string, figure plots.Figure) []File {
	png := File{Name: name + ".png", Write: func(w io.Writer, redact func(string) string) error {
		return figure.MapText(redact).WritePNG(w)
	}}
	if missing := figure.FindMissingGlyphs(); missing != "" {
		png.Warning = fmt.Sprintf("no font here has %q, so code points are drawn instead; use the SVG, or install a font such as Noto Sans CJK", missing)
	}
	return []File{png, {Name: name + ".svg", Write: func(w io.Writer, redact func(string) string) error {
		return figure.MapText(redact).WriteSVG(w)
	}}}
}

// NewHTMLFile is report.html, made from a command's Page method.
func NewHTMLFile(page func(document.Format) document.Page) File {
	return File{Name: "report.html", Write: func(w io.Writer, redact func(string) string) error {
		return page(document.HTML).MapText(redact).WriteHTML(w)
	}}
}

// newTextFile is a plain-text file, such as CSV.
func newTextFile(name string, write func(io.Writer) error) File {
	return File{Name: name, Write: func(w io.Writer, redact func(string) string) error {
		var text strings.Builder
		if err := write(&text); err != nil {
			return err
		}
		_, err := io.WriteString(w, redact(text.String()))
		return err
	}}
}

// FormatPaths lists where files were written.
func FormatPaths(directory string, files []File) document.Code {
	var lines []string
	for _, file := range files {
		path := filepath.Join(directory, file.Name)
		if png := strings.TrimSuffix(path, ".svg") + ".png"; slices.Contains(lines, png) {
			lines[slices.Index(lines, png)] += " (and .svg)"
		} else {
			lines = append(lines, path)
		}
	}
	return document.Code(strings.Join(lines, "\n"))
}
