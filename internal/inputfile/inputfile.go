// Package inputfile opens users' files through an [fs.FS]. It decompresses
// gzip, decodes by byte-order mark and enforces a size limit.
package inputfile

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"io"
	"io/fs"
	"math"
	"os"
	"path/filepath"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// OS is the operating system's file system. Unlike [os.DirFS], it accepts any
// path that [os.Open] does, including absolute paths and "..".
var OS fs.FS = osFS{}

type osFS struct{}

func (osFS) Open(path string) (fs.File, error)     { return os.Open(path) }
func (osFS) Stat(path string) (fs.FileInfo, error) { return os.Stat(path) }

// OpenText opens path as UTF-8 text. Reading fails with an [*Error] after
// maxBytes of decompressed text, or at invalid UTF-8.
func OpenText(fsys fs.FS, path string, maxBytes int64) (io.ReadCloser, error) {
	return openFile(fsys, path, maxBytes, encoding.UTF8Validator)
}

// OpenLog is OpenText without UTF-8 validation, because logs quote arbitrary bytes from clients.
func OpenLog(fsys fs.FS, path string, maxBytes int64) (io.ReadCloser, error) {
	return openFile(fsys, path, maxBytes, transform.Nop)
}

// ReadText returns all that [OpenText] reads, and rejects binary data.
func ReadText(fsys fs.FS, path string, maxBytes int64) ([]byte, error) {
	reader, err := OpenText(fsys, path, maxBytes)
	if err != nil {
		return nil, err
	}
	defer reader.Close()
	text, err := io.ReadAll(reader)
	if err != nil {
		return nil, err
	}
	if bytes.IndexByte(text, 0) >= 0 {
		return nil, WrapError(path, encoding.ErrInvalidUTF8)
	}
	return text, nil
}

// PrefixBytes is how much of a file identifies its format. It allows for boot messages
// before a log's first request, and for a template's parameters before its first resource.
const PrefixBytes = 256 << 10

// ReadPrefix returns the first PrefixBytes that [OpenLog] reads. It returns nil for an unreadable file,
// and for a pipe, which can be read only once.
func ReadPrefix(fsys fs.FS, path string) []byte {
	if info, err := fs.Stat(fsys, path); err != nil || !info.Mode().IsRegular() {
		return nil
	}
	reader, err := OpenLog(fsys, path, math.MaxInt64)
	if err != nil {
		return nil
	}
	defer reader.Close()
	text, _ := io.ReadAll(io.LimitReader(reader, PrefixBytes))
	return text
}

// IsWithin reports whether path is directory or is below it. It does not follow symbolic links.
func IsWithin(directory, path string) bool {
	relative, err := filepath.Rel(directory, path)
	return err == nil && filepath.IsLocal(relative)
}

// openFile applies defaultDecoder to a file that has no byte-order mark.
func openFile(fsys fs.FS, path string, maxBytes int64, defaultDecoder transform.Transformer) (io.ReadCloser, error) {
	file, err := fsys.Open(path)
	if err != nil {
		return nil, WrapError(path, err)
	}
	bufferSize := int64(64 << 10)
	if info, err := file.Stat(); err == nil && info.Mode().IsRegular() {
		if info.Size() > maxBytes {
			file.Close()
			return nil, newSizeError(path, maxBytes)
		}
		bufferSize = min(bufferSize, info.Size())
	}
	buffered := bufio.NewReaderSize(file, int(bufferSize))
	var reader io.Reader = buffered
	if magic, _ := buffered.Peek(2); string(magic) == "\x1f\x8b" {
		if reader, err = gzip.NewReader(buffered); err != nil {
			file.Close()
			return nil, WrapError(path, err)
		}
	}
	text := transform.NewReader(reader, unicode.BOMOverride(defaultDecoder))
	return &limitedReader{Closer: file, path: path, text: text, maxBytes: maxBytes}, nil
}

type limitedReader struct {
	io.Closer
	path                string
	text                io.Reader
	maxBytes, byteCount int64
}

func (r *limitedReader) Read(p []byte) (int, error) {
	n, err := r.text.Read(p)
	r.byteCount += int64(n)
	if r.byteCount > r.maxBytes {
		return 0, newSizeError(r.path, r.maxBytes)
	}
	if err != nil && err != io.EOF {
		err = WrapError(r.path, err)
	}
	return n, err
}
