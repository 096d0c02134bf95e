package series

import (
	"io/fs"
	"path/filepath"
	"strings"

	"github.com/ecssim/ecssim/internal/inputfile"
)

// listSources returns the distinct files of a known format at or under paths, in lexical order, with
// notes on those it skipped. It ignores hidden files.
func listSources(fsys fs.FS, paths ...string) (sources []source, notes noteList, err error) {
	var ignored []string
	for _, root := range paths {
		files, isDir, err := ListFiles(fsys, root)
		if err != nil {
			return nil, nil, err
		}
		before := len(sources)
		for _, file := range files {
			switch s, err := inspectFile(fsys, file); {
			case err != nil:
				return nil, nil, err
			case s.format != UnknownFormat:
				sources = append(sources, s)
			case isDir:
				ignored = append(ignored, filepath.Base(file))
			default:
				return nil, nil, newInputError(file, 0, "", "%s", s.unsupportedReason)
			}
		}
		if len(sources) == before {
			return nil, nil, newInputError(root, 0, "",
				"the directory holds no CSV file, metrics JSON, ALB log or Rails log; check the path")
		}
	}
	notes.addSkipped(int64(len(ignored)), "file", "of no known format ("+formatNames(ignored)+")")
	distinct, err := removeCopies(sources)
	notes.addSkipped(int64(len(sources)-len(distinct)), "duplicate file", "")
	return distinct, notes, err
}

// ListFiles returns root if it is a file, and otherwise the files under it that are not hidden.
func ListFiles(fsys fs.FS, root string) (files []string, isDir bool, err error) {
	info, err := fs.Stat(fsys, root)
	if err != nil {
		return nil, false, inputfile.WrapError(root, err)
	}
	if !info.IsDir() {
		return []string{root}, false, nil
	}
	err = fs.WalkDir(fsys, root, func(path string, entry fs.DirEntry, err error) error {
		hidden := path != root && strings.HasPrefix(filepath.Base(path), ".")
		switch {
		case err != nil:
			return inputfile.WrapError(path, err)
		case hidden && entry.IsDir():
			return filepath.SkipDir
		case hidden || entry.IsDir():
		case len(files) == MaxFiles:
			return NewFileLimitError(root)
		default:
			files = append(files, path)
		}
		return nil
	})
	return files, true, err
}
