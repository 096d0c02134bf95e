// Package rails computes how a container runs a Rails application: its processes, threads,
// database pools and queues. It matches the application's files by pattern, and executes nothing.
//
// Start at [FindApplications] and [Application.Resolve]. It knows nothing of AWS or scenarios.
package rails

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/ecssim/ecssim/internal/inputfile"
	"github.com/ecssim/ecssim/internal/rails/ruby"
	"github.com/ecssim/ecssim/internal/repository"
)

// maxFileSize is in bytes. A large application's Gemfile.lock has 50 kB.
const maxFileSize = 256 << 10

// Application is the files of one Rails application. The zero value has no files.
type Application struct {
	Root            string // the directory of its Gemfile
	configDirectory string
	fsys            fs.FS
	formatPath      func(path string) string
	files           map[string]*sourceFile // by path; nil for one that does not exist
	image           *image                 // nil until it is read
	err             error
}

// sourceFile is a file's text, and its name for sources and notes.
type sourceFile struct{ name, text string }

// formatLocation returns FILE:LINE of a byte offset.
func (f *sourceFile) formatLocation(offset int) string {
	return fmt.Sprintf("%s:%d", f.name, 1+strings.Count(f.text[:offset], "\n"))
}

// configFileNames identify an application's config directory.
var configFileNames = []string{"puma.rb", "database.yml", "sidekiq.yml", "queue.yml", "unicorn.rb", "pitchfork.rb"}

// FindApplications returns the applications that files belong to, and the files that are not their configuration.
// Without any, it looks at the top of the repository of each of paths. FormatPath gives a file's name in sources and notes.
func FindApplications(fsys fs.FS, paths []string, files []repository.File, formatPath func(string) string) (applications []*Application, others []repository.File) {
	isAdded := map[string]bool{}
	add := func(configDirectory string) {
		root := configDirectory
		if absolute, _ := filepath.Abs(configDirectory); filepath.Base(absolute) == "config" {
			root = filepath.Join(configDirectory, "..")
		}
		if !isAdded[configDirectory] {
			isAdded[configDirectory] = true
			applications = append(applications, &Application{Root: root, configDirectory: configDirectory, fsys: fsys, formatPath: formatPath, files: map[string]*sourceFile{}})
		}
	}
	for _, file := range files {
		name, directory := filepath.Base(file.Path), filepath.Dir(file.Path)
		isConfig := slices.Contains(configFileNames, name)
		// Away from config, queue.yml and database.yml may as well be CloudFormation templates.
		isCandidate := filepath.Base(directory) == "config" || file.IsNamed() || filepath.Ext(name) == ".rb" && !file.IsInSourceTree
		if isConfig && isCandidate && !isTemplate(fsys, file.Path) {
			add(directory)
		}
	}
	others = slices.DeleteFunc(slices.Clone(files), func(file repository.File) bool {
		name := filepath.Base(file.Path)
		return name == "Gemfile.lock" || name == "Dockerfile" ||
			isAdded[filepath.Dir(file.Path)] && slices.Contains(configFileNames, name) && !isTemplate(fsys, file.Path)
	})
	for i, file := range others { // the rest of a config directory is source code
		for directory := filepath.Dir(file.Path); !file.IsNamed() && !others[i].IsInSourceTree && directory != filepath.Dir(directory); directory = filepath.Dir(directory) {
			others[i].IsInSourceTree = isAdded[directory] && filepath.Base(directory) == "config"
		}
	}
	for i := 0; i < len(paths) && applications == nil; i++ {
		root := repository.FindRoot(paths[i])
		if root != "" && slices.ContainsFunc(configFileNames, func(name string) bool {
			_, err := fs.Stat(fsys, filepath.Join(root, "config", name))
			return err == nil
		}) {
			add(filepath.Join(root, "config"))
		}
	}
	return applications, others
}

// isTemplate reports whether the file is a CloudFormation template.
func isTemplate(fsys fs.FS, path string) bool {
	text, _ := inputfile.ReadText(fsys, path, maxFileSize)
	return templatePattern.Match(text)
}

var templatePattern = regexp.MustCompile(`(?m)^Resources:`)

// Err returns the first error from reading one of the application's files.
func (a *Application) Err() error { return a.err }

// ListReadFiles returns the paths of the files that were read so far.
func (a *Application) ListReadFiles() (paths []string) {
	for path, file := range a.files {
		if file != nil {
			paths = append(paths, path)
		}
	}
	slices.Sort(paths)
	return paths
}

// HasFiles is false for the zero value.
func (a *Application) HasFiles() bool { return a.fsys != nil }

// findFile returns the first of paths, relative to the application's root, that is a file in the repository.
func (a *Application) findFile(paths ...string) *sourceFile {
	for i := 0; i < len(paths) && a.HasFiles(); i++ {
		path := filepath.Join(a.Root, paths[i])
		if name, ok := strings.CutPrefix(paths[i], "config/"); ok {
			path = filepath.Join(a.configDirectory, name)
		}
		file, isCached := a.files[path]
		if !isCached {
			file = a.readFile(path)
			a.files[path] = file
		}
		if file != nil {
			return file
		}
	}
	return nil
}

func (a *Application) readFile(path string) *sourceFile {
	if info, err := fs.Stat(a.fsys, path); err != nil || !info.Mode().IsRegular() {
		return nil
	}
	text, err := inputfile.ReadText(a.fsys, path, maxFileSize)
	if err != nil {
		if isScript := filepath.Ext(path) == ""; a.err == nil && !isScript && !errors.Is(err, fs.ErrPermission) { // a command may name a binary
			a.err = err
		}
		return nil
	}
	return &sourceFile{a.formatPath(path), strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(text))}
}

// findContainerFile returns the file at a path in the container. The directory that
// holds the application there is unknown, so it tries each suffix of the path.
func (a *Application) findContainerFile(path string) *sourceFile {
	for path, found := filepath.ToSlash(filepath.Clean(path)), true; found; _, path, found = strings.Cut(path, "/") {
		if filepath.IsLocal(path) {
			if file := a.findFile(path); file != nil {
				return file
			}
		}
	}
	return nil
}

// findGemVersion returns the version of the first of names that Gemfile.lock has, or nil.
func (a *Application) findGemVersion(names ...string) ruby.Value {
	if file := a.findFile("Gemfile.lock"); file != nil {
		for _, name := range names {
			if match := regexp.MustCompile(`(?m)^ {4}` + name + ` \((\d+(?:\.\d+)*)`).FindStringSubmatchIndex(file.text); match != nil {
				return ruby.NewString(file.text[match[2]:match[3]], file.formatLocation(match[0]))
			}
		}
	}
	return ruby.Value{}
}

// isGemOlder reports whether Gemfile.lock has the gem in a version before major.minor.
func (a *Application) isGemOlder(name string, major, minor int) bool {
	version := make([]int, 2)
	count, _ := fmt.Sscanf(a.findGemVersion(name).Text, "%d.%d", &version[0], &version[1])
	return count > 0 && slices.Compare(version, []int{major, minor}) < 0
}
