// Package repository lists the files that an import may read, and confines
// all reading to the repositories that hold them.
package repository

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/ecssim/ecssim/internal/inputfile"
)

// Errors of [FS], wrapped in an [fs.PathError].
var (
	ErrOutside    = errors.New("it is outside the repository")
	errNotRegular = errors.New("it is not a regular file")
)

// FS is a read-only view of the operating system's files. Like [inputfile.OS] it accepts absolute
// paths and paths relative to the working directory, but it opens only the files that the user
// named and those inside its root directories. It never opens anything in a .git directory.
type FS struct {
	roots         []*os.Root
	namedFiles    map[string]bool // cleaned paths
	resolvedPaths sync.Map        // by path, the result of resolvePath
}

// Open returns the file system for the paths that the user gave. The root directory of a path is
// the nearest directory upward that has .git; without one, the working directory and the path itself.
func Open(paths []string) (*FS, error) {
	f := &FS{namedFiles: map[string]bool{}}
	var directories []string
	for _, path := range paths {
		info, err := os.Stat(path)
		if err != nil {
			return nil, inputfile.WrapError(path, err)
		}
		f.namedFiles[filepath.Clean(path)] = !info.IsDir()
		if root := FindRoot(path); root != "" {
			directories = append(directories, root)
		} else if directories = append(directories, "."); info.IsDir() {
			directories = append(directories, path)
		} else if IsTerraformConfig(path) { // it stands for its module
			directories = append(directories, filepath.Dir(path))
		}
	}
	slices.Sort(directories)
	for _, directory := range slices.Compact(directories) {
		resolved, err := resolvePath(directory)
		var root *os.Root
		if err == nil {
			root, err = os.OpenRoot(resolved)
		}
		if err != nil {
			f.Close()
			return nil, inputfile.WrapError(directory, err)
		}
		f.roots = append(f.roots, root)
	}
	return f, nil
}

// FindRoot returns the absolute path of the nearest directory at or above path that has .git, or "".
func FindRoot(path string) string {
	directory, err := resolvePath(path)
	for err == nil {
		if _, err := os.Lstat(filepath.Join(directory, ".git")); err == nil {
			return directory
		}
		parent := filepath.Dir(directory)
		if parent == directory {
			break
		}
		directory = parent
	}
	return ""
}

// resolvePath returns the absolute path without symbolic links.
func resolvePath(path string) (string, error) {
	absolute, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(absolute)
}

// resolveCached is resolvePath with one system call for a new path in a known directory, instead of one for each element.
func (f *FS) resolveCached(path string) (resolved string, err error) {
	if cached, ok := f.resolvedPaths.Load(path); ok {
		return cached.(string), nil
	}
	directory, name := filepath.Split(filepath.Clean(path))
	if info, _ := os.Lstat(directory + name); info == nil || info.Mode()&(fs.ModeSymlink|fs.ModeIrregular) != 0 || directory == "" || !filepath.IsLocal(name) {
		resolved, err = resolvePath(path)
	} else if resolved, err = f.resolveCached(filepath.Clean(directory)); err == nil {
		resolved = filepath.Join(resolved, name)
	}
	if err == nil {
		f.resolvedPaths.Store(path, resolved)
	}
	return resolved, err
}

// Close releases the root directories.
func (f *FS) Close() {
	for _, root := range f.roots {
		root.Close()
	}
}

// locatePath returns the root that contains path after its symbolic links are resolved, and the path within it.
func (f *FS) locatePath(path string) (*os.Root, string, error) {
	resolved, err := f.resolveCached(path)
	if err != nil {
		return nil, "", err
	}
	for _, root := range f.roots {
		relative, err := filepath.Rel(root.Name(), resolved)
		if err == nil && filepath.IsLocal(relative) && !slices.Contains(strings.Split(filepath.ToSlash(relative), "/"), ".git") {
			return root, relative, nil
		}
	}
	return nil, "", &fs.PathError{Op: "open", Path: path, Err: ErrOutside}
}

// Stat implements [fs.StatFS].
func (f *FS) Stat(path string) (fs.FileInfo, error) {
	if f.namedFiles[filepath.Clean(path)] {
		return os.Stat(path)
	}
	root, relative, err := f.locatePath(path)
	if err != nil {
		return nil, err
	}
	return root.Stat(relative)
}

// ReadDir implements [fs.ReadDirFS]. It bypasses the root, which would make a system call for each entry.
func (f *FS) ReadDir(path string) ([]fs.DirEntry, error) {
	root, relative, err := f.locatePath(path)
	if err != nil {
		return nil, err
	}
	return os.ReadDir(filepath.Join(root.Name(), relative))
}

// Open implements [fs.FS]. It refuses a pipe or a device that the user did not name, since opening one can block.
func (f *FS) Open(path string) (fs.File, error) {
	if f.namedFiles[filepath.Clean(path)] {
		return os.Open(path)
	}
	root, relative, err := f.locatePath(path)
	if err != nil {
		return nil, err
	}
	if info, err := root.Stat(relative); err == nil && !info.IsDir() && !info.Mode().IsRegular() {
		return nil, &fs.PathError{Op: "open", Path: path, Err: errNotRegular}
	}
	return root.Open(relative)
}
