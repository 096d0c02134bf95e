package server

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"sync"

	"github.com/ecssim/ecssim/internal/inputfile"
)

// maxSettingPaths bounds the paths that requests add to those that are polled for changes.
const maxSettingPaths = 10_000

var errOutsideDirectory = errors.New("it is outside the scenario's directory, which a setting from the page cannot leave; name it in the scenario file")

// trackedFS is the read-only file system of one load of the scenario. It records each path's
// state, to detect changes. After restrictTo, it serves only the paths that the scenario
// itself used and those within one directory.
type trackedFS struct {
	mutex         sync.Mutex
	directory     string                 // absolute; empty until restrictTo
	scenarioPaths map[string]fs.FileInfo // nil for a path that did not exist
	settingPaths  map[string]fs.FileInfo
}

func newTrackedFS() *trackedFS {
	return &trackedFS{scenarioPaths: map[string]fs.FileInfo{}, settingPaths: map[string]fs.FileInfo{}}
}

func (t *trackedFS) restrictTo(directory string) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	t.directory, _ = filepath.Abs(directory) // fails only without a working directory
	if t.directory == "" {
		t.directory = directory
	}
}

func (t *trackedFS) Open(path string) (fs.File, error) {
	resolved, err := t.authorizePath(path)
	if err != nil {
		return nil, &fs.PathError{Op: "open", Path: path, Err: err}
	}
	return os.Open(resolved)
}

func (t *trackedFS) Stat(path string) (fs.FileInfo, error) {
	resolved, err := t.authorizePath(path)
	if err != nil {
		return nil, &fs.PathError{Op: "stat", Path: path, Err: err}
	}
	return os.Stat(resolved)
}

// authorizePath records the state of path before it is read, so that no later write is missed. It returns the path to open.
func (t *trackedFS) authorizePath(path string) (string, error) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	if _, isKnown := t.scenarioPaths[path]; isKnown {
		return path, nil
	}
	if t.directory == "" {
		t.scenarioPaths[path] = statIfExists(path)
		return path, nil
	}
	absolute, err := filepath.Abs(path)
	if err != nil || !t.containsPath(absolute) {
		return "", errOutsideDirectory
	}
	if _, isKnown := t.settingPaths[absolute]; !isKnown && len(t.settingPaths) < maxSettingPaths {
		t.settingPaths[absolute] = statIfExists(absolute)
	}
	return absolute, nil
}

// containsPath reports whether a clean absolute path is within the directory, after following symbolic
// links. A missing path is judged by its nearest ancestor, so an error reveals nothing about other directories.
func (t *trackedFS) containsPath(path string) bool {
	directory, err := filepath.EvalSymlinks(t.directory)
	if err != nil {
		return false
	}
	for path != filepath.Dir(path) {
		if _, err := os.Lstat(path); err == nil {
			break
		}
		path = filepath.Dir(path)
	}
	target, err := filepath.EvalSymlinks(path)
	return err == nil && inputfile.IsWithin(directory, target)
}

// hasChanged reports whether any recorded path was created, removed, written or replaced, as by an editor's rename.
func (t *trackedFS) hasChanged() bool {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	for _, states := range []map[string]fs.FileInfo{t.scenarioPaths, t.settingPaths} {
		for path, before := range states {
			now := statIfExists(path)
			if before == nil && now == nil {
				continue
			}
			if before == nil || now == nil || !os.SameFile(before, now) || before.Size() != now.Size() || !before.ModTime().Equal(now.ModTime()) {
				return true
			}
		}
	}
	return false
}

func statIfExists(path string) fs.FileInfo {
	info, _ := os.Stat(path) // nil after an error
	return info
}
