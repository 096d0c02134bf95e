package main

import (
	"io"
	"os"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"github.com/ecssim/ecssim/internal/inputfile"
	"github.com/ecssim/ecssim/internal/output"
	"github.com/ecssim/ecssim/internal/repository"
)

// destination is where import and export write: standard output, or the file of -o.
type destination struct {
	cmd   *cobra.Command
	path  string
	force bool
}

func addDestinationFlags(cmd *cobra.Command) *destination {
	d := &destination{cmd: cmd}
	cmd.Flags().StringVarP(&d.path, "output", "o", "", "write to `FILE`, not to standard output")
	cmd.Flags().BoolVar(&d.force, "force", false, "replace FILE if it exists")
	return d
}

// writeOutput checks that the destination may be written and is none of
// the files at or below inputPaths, and then writes the text that generate returns.
func (d *destination) writeOutput(inputPaths []string, generate func() ([]byte, error)) error {
	directory := output.Directory{Path: filepath.Dir(d.path), Force: d.force}
	file := output.File{Name: filepath.Base(d.path)}
	if _, err := os.Lstat(d.path); err == nil { // otherwise a failed command would create the directory
		directory.Inputs = listInputFiles(inputPaths)
		if err := directory.Prepare(file.Name); err != nil {
			return err
		}
	}
	text, err := generate()
	if err != nil {
		return err
	}
	file.Write = func(w io.Writer) error {
		_, err := w.Write(text)
		return err
	}
	if d.path == "" {
		return file.Write(d.cmd.OutOrStdout())
	}
	return directory.WriteFile(d.cmd.Context(), file)
}

// listInputFiles returns paths, and the files below those that are directories.
// It omits the scenarios and plots there, which no command reads from a directory
// and which import or backtest may have written.
func listInputFiles(paths []string) []string {
	files := slices.Clone(paths)
	found, _ := repository.ListFiles(inputfile.OS, paths) // the command that reads the files reports the error
	for _, file := range found {
		if !slices.Contains([]string{".toml", ".html", ".png", ".svg"}, filepath.Ext(file.Path)) {
			files = append(files, file.Path)
		}
	}
	return files
}
