package redact

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"
)

// MakeRelative returns path as a file in directory refers to it. From outside the home directory, a path
// within it begins with ~, since a relative one would hold the user's name. [ExpandHome] reverses that.
func MakeRelative(directory, path string) (string, error) {
	home, homeErr := os.UserHomeDir()
	home, directory = resolveDirectory(home), resolveDirectory(directory)
	path = filepath.Join(resolveDirectory(filepath.Dir(path)), filepath.Base(path))
	if withinHome, _ := filepath.Rel(home, path); homeErr == nil && filepath.IsLocal(withinHome) {
		if relative, _ := filepath.Rel(home, directory); !filepath.IsLocal(relative) {
			return "~" + string(filepath.Separator) + withinHome, nil
		}
	}
	return filepath.Rel(directory, path)
}

// resolveDirectory returns an absolute path without symbolic links, because ".." leads to a directory's physical parent.
func resolveDirectory(path string) string {
	absolute, _ := filepath.Abs(path)
	resolved, _ := filepath.EvalSymlinks(absolute) // fails for an output directory that does not exist yet
	return cmp.Or(resolved, absolute)
}

// ExpandHome replaces a leading ~/ with the home directory, as a shell does.
func ExpandHome(path string) string {
	rest, hasTilde := strings.CutPrefix(filepath.ToSlash(path), "~/")
	if home, err := os.UserHomeDir(); hasTilde && err == nil {
		return filepath.Join(home, rest)
	}
	return path
}
