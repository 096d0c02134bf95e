package repository

import (
	"bytes"
	"context"
	"io"
	"os"
	"path/filepath"
	"slices"
	"unicode/utf8"

	"github.com/ecssim/ecssim/internal/inputfile"
)

// RemoveUnmarkedFiles removes each file of a source tree for which isSearched is true and whose start has none
// of markers. A source tree has many such files, so it opens each directory once and reuses one buffer.
// It keeps a file that it cannot search, for the reader of its format to judge.
func (f *FS) RemoveUnmarkedFiles(ctx context.Context, files []File, isSearched func(path string) bool, markers []string) []File {
	var directory *os.Root // nil if directoryPath cannot be opened
	var directoryPath string
	closeDirectory := func() {
		if directory != nil {
			directory.Close()
		}
	}
	defer closeDirectory()
	buffer, hasMarker := make([]byte, inputfile.PrefixBytes), newMarkerMatcher(markers)
	return slices.DeleteFunc(files, func(file File) bool {
		if !file.IsInSourceTree || !isSearched(file.Path) || ctx.Err() != nil {
			return false
		}
		if path := filepath.Dir(file.Path); path != directoryPath {
			closeDirectory()
			directory, directoryPath = nil, path
			if root, relative, err := f.locatePath(path); err == nil {
				directory, _ = root.OpenRoot(relative)
			}
		}
		if directory == nil {
			return false
		}
		content, err := directory.Open(filepath.Base(file.Path))
		if err != nil { // such as a symbolic link to another directory
			return false
		}
		defer content.Close()
		byteCount, _ := io.ReadFull(content, buffer)
		text := buffer[:byteCount]
		isEncoded := !utf8.Valid(text[:min(byteCount, 2)]) // gzip and UTF-16 begin with such bytes
		return !isEncoded && !hasMarker(text)
	})
}

// newMarkerMatcher returns a function that reports whether text has any of markers, which have two bytes or more.
// It makes one pass, which is ten times as fast as bytes.Contains for each of twenty markers.
func newMarkerMatcher(markers []string) func(text []byte) bool {
	var isMarkerStart [256][256]bool
	for _, marker := range markers {
		isMarkerStart[marker[0]][marker[1]] = true
	}
	return func(text []byte) bool {
		for i := range len(text) - 1 {
			if isMarkerStart[text[i]][text[i+1]] && slices.ContainsFunc(markers, func(marker string) bool { return bytes.HasPrefix(text[i:], []byte(marker)) }) {
				return true
			}
		}
		return false
	}
}
