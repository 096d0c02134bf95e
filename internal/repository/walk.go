package repository

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/ecssim/ecssim/internal/inputfile"
)

// maxEntries bounds the directory entries that one walk visits.
const maxEntries = 1_000_000

// File is a file that [ListFiles] found.
type File struct {
	Path string // begins with Root
	Root string // the path that the user gave; equal to Path for a file that was named

	// IsInSourceTree is true if the walk passed through a directory of source code, which holds mostly
	// unrelated files. It is false in a directory of collected output, where every file is a candidate.
	IsInSourceTree bool
}

// IsNamed reports whether the user gave the file's own path.
func (f File) IsNamed() bool { return f.Path == f.Root }

// ListFiles returns the named files and those under the named directories, each once, in lexical order
// within a directory. It opens no file, and follows no symbolic link to a directory.
func ListFiles(fsys fs.FS, paths []string) ([]File, error) {
	w := &walker{fsys: fsys, indexByPath: map[string]int{}}
	for _, root := range paths {
		info, err := fs.Stat(fsys, root)
		if err != nil {
			return nil, inputfile.WrapError(root, err)
		}
		if !info.IsDir() {
			w.addFile(File{Path: root, Root: root})
		} else if err := w.walkDirectory(File{Path: root, Root: root}); err != nil {
			return nil, err
		}
	}
	return w.files, nil
}

type walker struct {
	fsys        fs.FS
	files       []File
	indexByPath map[string]int
	entryCount  int
}

// addFile keeps, of two routes to one file, the one whose root is nearer to it.
func (w *walker) addFile(file File) {
	path := filepath.Clean(file.Path)
	if index, isListed := w.indexByPath[path]; !isListed {
		w.indexByPath[path] = len(w.files)
		w.files = append(w.files, file)
	} else if len(filepath.Clean(file.Root)) > len(filepath.Clean(w.files[index].Root)) {
		w.files[index] = file
	}
}

func (w *walker) walkDirectory(directory File) error {
	entries, err := fs.ReadDir(w.fsys, directory.Path)
	if err != nil {
		if directory.IsInSourceTree && errors.Is(err, fs.ErrPermission) { // such as a database's volume
			return nil
		}
		return inputfile.WrapError(directory.Path, err)
	}
	if w.entryCount += len(entries); w.entryCount > maxEntries {
		return &inputfile.Error{Path: directory.Root, Message: fmt.Sprintf("holds more than the limit of %d files; give a narrower directory", maxEntries)}
	}
	isApplication := slices.ContainsFunc(entries, func(entry fs.DirEntry) bool { return slices.Contains(applicationManifests, entry.Name()) })
	directory.IsInSourceTree = directory.IsInSourceTree || isApplication || slices.ContainsFunc(entries, func(entry fs.DirEntry) bool {
		name := entry.Name()
		return name == ".git" || IsTerraformConfig(name) || filepath.Ext(name) == ".jsonnet" || filepath.Ext(name) == ".libsonnet"
	})
	for _, entry := range entries {
		name, child := entry.Name(), directory
		child.IsInSourceTree = child.IsInSourceTree || name[0] == '.' // a hidden directory is never collected output
		child.Path = filepath.Join(directory.Path, name)
		switch {
		case !entry.IsDir():
			if w.isListedFile(child.Path, entry) {
				w.addFile(child)
			}
		case isSkippedDirectory(name), isApplication && slices.Contains(applicationDirectories, name) && !w.isProjectDirectory(child.Path):
		default:
			if err := w.walkDirectory(child); err != nil {
				return err
			}
		}
	}
	return nil
}

// isListedFile excludes hidden files, Terraform's backups, and anything but a regular file inside the repository.
func (w *walker) isListedFile(path string, entry fs.DirEntry) bool {
	if name := entry.Name(); name[0] == '.' || strings.HasSuffix(name, ".backup") {
		return false
	}
	if entry.Type() == fs.ModeSymlink {
		info, err := fs.Stat(w.fsys, path)
		return err == nil && info.Mode().IsRegular()
	}
	return entry.Type().IsRegular()
}

// isProjectDirectory reports whether a directory with a name from applicationDirectories is
// instead a project of its own, as app is in some monorepos.
func (w *walker) isProjectDirectory(directory string) bool {
	for _, name := range []string{"Gemfile", "main.tf"} {
		if _, err := fs.Stat(w.fsys, filepath.Join(directory, name)); err == nil {
			return true
		}
	}
	return false
}

// IsTerraformConfig reports whether a path has an extension of Terraform's or OpenTofu's source.
func IsTerraformConfig(path string) bool {
	extension := filepath.Ext(strings.TrimSuffix(path, ".json"))
	return extension == ".tf" || extension == ".tofu"
}

var (
	// applicationManifests mark the top directory of an application.
	applicationManifests = []string{"Gemfile", "Gemfile.lock", "package.json", "go.mod"}
	// applicationDirectories are skipped beside a manifest. Elsewhere, test may be an environment and log a set of recordings.
	applicationDirectories = []string{"app", "coverage", "db", "features", "log", "public", "spec", "storage", "test", "tests", "tmp"}
	// skippedDirectories hold dependencies, test data or translations.
	skippedDirectories = []string{"node_modules", "vendor", "fixtures", "__fixtures__", "__snapshots__", "__tests__", "testdata", "cassettes", "vcr_cassettes", "locales", "i18n"}
	// deploymentDirectories are the hidden directories in which teams keep task definitions.
	deploymentDirectories = []string{".aws", ".ecs", ".ecspresso", ".deploy", ".github", ".infra"}
)

func isSkippedDirectory(name string) bool {
	isHidden := name[0] == '.' && !slices.Contains(deploymentDirectories, name)
	return isHidden || slices.Contains(skippedDirectories, name) || strings.HasPrefix(name, "asset.") // CDK's copy of an application
}
