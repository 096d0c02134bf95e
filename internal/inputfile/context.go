package inputfile

import (
	"cmp"
	"context"
	"io/fs"
)

// WithContext returns a view of fsys in which every Open and Read fails with
// ctx.Err() once ctx is done. It makes any reader of files cancellable.
func WithContext(ctx context.Context, fsys fs.FS) fs.FS { return contextFS{ctx, fsys} }

type contextFS struct {
	ctx  context.Context
	fsys fs.FS
}

func (c contextFS) Stat(path string) (fs.FileInfo, error)      { return fs.Stat(c.fsys, path) }
func (c contextFS) ReadDir(path string) ([]fs.DirEntry, error) { return fs.ReadDir(c.fsys, path) }

func (c contextFS) Open(path string) (fs.File, error) {
	if err := c.ctx.Err(); err != nil {
		return nil, err
	}
	file, err := c.fsys.Open(path)
	if err != nil {
		return nil, err
	}
	return contextFile{file, c.ctx}, nil
}

type contextFile struct {
	fs.File
	ctx context.Context
}

func (f contextFile) Read(p []byte) (int, error) {
	if err := f.ctx.Err(); err != nil {
		return 0, err
	}
	return f.File.Read(p)
}

// RunCancellable returns the result of read, or ctx.Err() as soon as ctx is done. Parsing, sorting or checking
// a large input takes seconds and cannot be interrupted, so read may continue in the background, and must write no file.
func RunCancellable[T any](ctx context.Context, read func() (T, error)) (zero T, _ error) {
	var result T
	done := make(chan error, 1)
	go func() {
		var err error
		result, err = read()
		done <- err
	}()
	select {
	case err := <-done:
		return result, cmp.Or(ctx.Err(), err)
	case <-ctx.Done():
		return zero, ctx.Err()
	}
}
