// Package output writes a command's files without losing the user's.
//
// It never replaces or deletes one of the command's inputs. Unless forced, it
// replaces only unmodified files that ecssim wrote. A set of files is written
// to a temporary directory and renamed when complete, so a full disk or an
// interrupt leaves the previous set intact.
package output

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/ecssim/ecssim/internal/inputfile"
)

// File is an output file that has not been rendered yet. Files are rendered
// concurrently, so Write must not modify shared state.
type File struct {
	Name  string // without a directory
	Write func(io.Writer) error
}

// Directory is where a command writes its files.
type Directory struct {
	Path   string
	Inputs []string // paths of the files that the command reads
	Force  bool     // replace files that ecssim did not write, except Inputs
	// ReportNames lists the file names that any command's report can have.
	ReportNames []string
}

// Prepare returns the error that writing files of these names would cause, so
// that a command can fail before a long computation. It creates the directory.
func (d Directory) Prepare(names ...string) error {
	if err := d.checkReplaceable(names, readManifest(d.Path)); err != nil {
		return err
	}
	temporaryDirectory, err := d.createTemporaryDirectory()
	if err != nil {
		return d.wrapError(err)
	}
	return os.Remove(temporaryDirectory)
}

// WriteFile writes one file and changes nothing else in the directory, so
// several processes can call it at once.
func (d Directory) WriteFile(ctx context.Context, file File) error {
	return d.renderFiles(ctx, []File{file}, func(temporaryDirectory string, _ manifest) error {
		return os.Rename(filepath.Join(temporaryDirectory, file.Name), filepath.Join(d.Path, file.Name))
	})
}

// WriteReport replaces the directory's report with files, and deletes the files
// of the previous report that it does not replace. It returns the names of those
// that it kept because they are inputs or were modified.
func (d Directory) WriteReport(ctx context.Context, files []File) (keptNames []string, _ error) {
	err := d.renderFiles(ctx, files, func(temporaryDirectory string, previous manifest) error {
		var current, generated manifest
		for _, file := range files {
			current = append(current, newManifestEntry(temporaryDirectory, file.Name))
		}
		entries, err := os.ReadDir(d.Path)
		if err != nil {
			return err
		}
		for _, entry := range entries {
			name := entry.Name()
			if !previous.hasName(name) && !slices.Contains(d.ReportNames, name) {
				continue
			}
			if d.isGenerated(name, previous) && d.findInput(name) == "" {
				generated = append(generated, newManifestEntry(d.Path, name))
			} else if previous.hasName(name) && !current.hasName(name) {
				keptNames = append(keptNames, name)
			}
		}
		// Both sets are listed during the renames, so that a killed process leaves no unlisted file.
		if err := slices.Concat(generated, current).write(temporaryDirectory, d.Path); err != nil {
			return err
		}
		for _, entry := range generated {
			if !current.hasName(entry.name) {
				if err := os.Remove(filepath.Join(d.Path, entry.name)); err != nil {
					return err
				}
			}
		}
		for _, file := range files {
			if err := os.Rename(filepath.Join(temporaryDirectory, file.Name), filepath.Join(d.Path, file.Name)); err != nil {
				return err
			}
		}
		return current.write(temporaryDirectory, d.Path)
	})
	return keptNames, err
}

// renderFiles writes files to a temporary directory, and calls commit if all
// are complete and may replace their destinations.
func (d Directory) renderFiles(ctx context.Context, files []File, commit func(temporaryDirectory string, previous manifest) error) error {
	temporaryDirectory, err := d.createTemporaryDirectory()
	if err != nil {
		return d.wrapError(err)
	}
	defer os.RemoveAll(temporaryDirectory)

	contents, err := renderContents(ctx, files)
	if err != nil {
		return d.wrapError(err)
	}
	var names []string
	for i, file := range files {
		names = append(names, file.Name)
		if err := os.WriteFile(filepath.Join(temporaryDirectory, file.Name), contents[i].Bytes(), 0o666); err != nil {
			return d.wrapError(err)
		}
	}
	// The directory may have changed since Prepare.
	previous := readManifest(d.Path)
	if err := d.checkReplaceable(names, previous); err != nil {
		return err
	}
	return d.wrapError(commit(temporaryDirectory, previous))
}

// renderContents renders files in memory. It returns as soon as ctx ends, without
// waiting for those in progress, since a large plot takes seconds.
func renderContents(ctx context.Context, files []File) ([]bytes.Buffer, error) {
	return inputfile.RunCancellable(ctx, func() ([]bytes.Buffer, error) {
		contents := make([]bytes.Buffer, len(files))
		var group errgroup.Group
		group.SetLimit(runtime.GOMAXPROCS(0))
		for i := 0; i < len(files) && ctx.Err() == nil; i++ {
			group.Go(func() error { return files[i].Write(&contents[i]) })
		}
		return contents, group.Wait()
	})
}

func (d Directory) createTemporaryDirectory() (string, error) {
	if err := os.MkdirAll(d.Path, 0o777); err != nil {
		return "", err
	}
	return os.MkdirTemp(d.Path, ".ecssim-")
}

// wrapError names the destination in place of the temporary path. It returns nil for nil.
func (d Directory) wrapError(err error) error {
	if err == nil {
		return nil
	}
	if pathError, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathError.Err
	}
	return fmt.Errorf("cannot write to %s: %w", d.Path, err)
}

// checkReplaceable returns an error for each of the named files that exists and must be kept.
func (d Directory) checkReplaceable(names []string, previous manifest) error {
	var errs []error
	for _, name := range names {
		path := filepath.Join(d.Path, name)
		info, err := os.Lstat(path)
		if err != nil {
			continue
		}
		switch input := d.findInput(name); {
		case input != "":
			err = fmt.Errorf("writing %s would overwrite the input %s; choose another output path", path, input)
		case info.IsDir():
			err = fmt.Errorf("%s is a directory; move it, or choose another output path", path)
		case !info.Mode().IsRegular():
			err = fmt.Errorf("%s is not a regular file; move it, or choose another output path", path)
		case d.Force || d.isGenerated(name, previous):
		case previous.hasName(name):
			err = fmt.Errorf("%s was modified after ecssim wrote it; add --force to replace it", path)
		case slices.Contains(d.ReportNames, name):
			err = fmt.Errorf("%s exists, and ecssim did not write it; choose another --out, or add --force to replace it", path)
		default:
			err = fmt.Errorf("%s exists; add --force to replace it", path)
		}
		errs = append(errs, err)
	}
	return errors.Join(errs...)
}

// findInput returns the input that is the same file as name, through any
// symbolic or hard link, or "" if there is none.
func (d Directory) findInput(name string) string {
	info, err := os.Stat(filepath.Join(d.Path, name))
	if err != nil {
		return ""
	}
	for _, input := range d.Inputs {
		if inputInfo, err := os.Stat(input); err == nil && os.SameFile(info, inputInfo) {
			return input
		}
	}
	return ""
}

// isGenerated reports whether name is a file that ecssim wrote. The manifest
// decides for a report's files; without one, and for a shard, the content does.
func (d Directory) isGenerated(name string, previous manifest) bool {
	path := filepath.Join(d.Path, name)
	switch info, err := os.Lstat(path); {
	case err != nil || !info.Mode().IsRegular():
		return false
	case !slices.Contains(d.ReportNames, name) && !previous.hasName(name):
		return isShardFile(path)
	case previous != nil:
		return slices.Contains(previous, newManifestEntry(d.Path, name))
	}
	return hasReportSignature(path)
}
