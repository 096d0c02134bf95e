package output

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func newTextFile(name, text string) File {
	return File{name, func(w io.Writer) error {
		_, err := io.WriteString(w, text)
		return err
	}}
}

// readFiles returns the content of each file in path by name, except the manifest.
func readFiles(t *testing.T, path string) map[string]string {
	t.Helper()
	entries, err := os.ReadDir(path)
	if err != nil {
		t.Fatal(err)
	}
	contents := map[string]string{}
	for _, entry := range entries {
		content, _ := os.ReadFile(filepath.Join(path, entry.Name()))
		contents[entry.Name()] = string(content)
	}
	delete(contents, manifestName)
	return contents
}

// newDirectoryWithReport returns a directory whose report is a.csv and b.png, which both hold "old".
func newDirectoryWithReport(t *testing.T) Directory {
	directory := Directory{Path: t.TempDir(), ReportNames: []string{"a.csv", "b.png", "c.png"}}
	if _, err := directory.WriteReport(t.Context(), []File{newTextFile("a.csv", "old"), newTextFile("b.png", "old")}); err != nil {
		t.Fatal(err)
	}
	t.Chdir(directory.Path)
	return directory
}

func TestWriteReportReplacesOnlyGeneratedFiles(t *testing.T) {
	type files = map[string]string
	for _, test := range []struct {
		name          string
		userFiles     files
		inputs        []string
		force         bool
		expectedError string // with the directory unchanged
		expectedFiles files
		expectedKept  []string
	}{
		{name: "stale plot", userFiles: files{"notes.png": "user"}, expectedFiles: files{"a.csv": "new", "c.png": "new", "notes.png": "user"}},
		{name: "modified stale plot", userFiles: files{"b.png": "user"}, force: true, expectedFiles: files{"a.csv": "new", "b.png": "user", "c.png": "new"}, expectedKept: []string{"b.png"}},
		{name: "stale input", inputs: []string{"b.png"}, expectedFiles: files{"a.csv": "new", "b.png": "old", "c.png": "new"}, expectedKept: []string{"b.png"}},
		{name: "modified file", userFiles: files{"a.csv": "user"}, expectedError: "a.csv was modified"},
		{name: "user's file", userFiles: files{"c.png": "user"}, expectedError: "c.png exists, and ecssim did not write it"},
		{name: "forced", userFiles: files{"a.csv": "user", "c.png": "user"}, force: true, expectedFiles: files{"a.csv": "new", "c.png": "new"}},
		{name: "forced input", inputs: []string{"a.csv"}, force: true, expectedError: "would overwrite the input a.csv"},
	} {
		t.Run(test.name, func(t *testing.T) {
			directory := newDirectoryWithReport(t)
			directory.Inputs, directory.Force = test.inputs, test.force
			for name, text := range test.userFiles {
				os.WriteFile(name, []byte(text), 0o666)
			}
			if test.expectedError != "" {
				test.expectedFiles = readFiles(t, ".")
			}
			prepareErr := directory.Prepare("a.csv", "c.png")
			kept, writeErr := directory.WriteReport(t.Context(), []File{newTextFile("a.csv", "new"), newTextFile("c.png", "new")})
			for _, err := range []error{prepareErr, writeErr} {
				if (err != nil) != (test.expectedError != "") || err != nil && !strings.Contains(err.Error(), test.expectedError) {
					t.Errorf("error = %v, expected %q", err, test.expectedError)
				}
			}
			if difference := cmp.Diff(test.expectedFiles, readFiles(t, ".")) + cmp.Diff(test.expectedKept, kept); difference != "" {
				t.Errorf("(-expected +actual):\n%s", difference)
			}
		})
	}
}

func TestLinksToAnInputAreRefused(t *testing.T) {
	for name, createLink := range map[string]func(string, string) error{"hard": os.Link, "symbolic": os.Symlink} {
		directory := newDirectoryWithReport(t)
		if err := createLink("a.csv", "link"); err != nil {
			t.Skip(err)
		}
		for input, output := range map[string]string{"link": "a.csv", "a.csv": "link"} {
			directory.Inputs, directory.Force = []string{input}, true
			if err := directory.WriteFile(t.Context(), newTextFile(output, "new")); err == nil || !strings.Contains(err.Error(), "overwrite the input") {
				t.Errorf("%s link, input %s: error = %v", name, input, err)
			}
		}
	}
}

func TestInterruptKeepsThePreviousReport(t *testing.T) {
	directory := newDirectoryWithReport(t)
	expected := readFiles(t, ".")
	ctx, cancel := context.WithCancel(t.Context())
	_, err := directory.WriteReport(ctx, []File{{"a.csv", func(io.Writer) error { cancel(); return nil }}})
	if difference := cmp.Diff(expected, readFiles(t, ".")); !errors.Is(err, context.Canceled) || difference != "" {
		t.Errorf("error = %v; files (-expected +actual):\n%s", err, difference)
	}
}
