package inputfile

import (
	"compress/flate"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math/bits"

	"golang.org/x/text/encoding"
)

// NotTextMessage is the message for a file that is not UTF-8 text.
const NotTextMessage = "this is binary data, or text in an encoding other than UTF-8; save it as UTF-8 text"

// Error is an error in a user's file, or in the options it was read with.
type Error struct {
	Path    string
	Line    int    // 0 if the error applies to the whole file
	Key     string // the scenario key that resolves it, such as "unit"; may be empty
	Message string // the cause, then the remedy
}

func (e *Error) Error() string {
	if e.Line > 0 {
		return fmt.Sprintf("%s:%d: %s", e.Path, e.Line, e.Message)
	}
	return e.Path + ": " + e.Message
}

// WrapError converts an error from opening or reading path to an [*Error] with a remedy.
// It returns a context's error unchanged.
func WrapError(path string, err error) error {
	message := err.Error()
	var pathError *fs.PathError
	var corrupt flate.CorruptInputError
	switch {
	case errors.Is(err, context.Canceled), errors.Is(err, context.DeadlineExceeded):
		return err
	case errors.Is(err, fs.ErrNotExist):
		message = "no such file or directory; check the path"
	case errors.As(err, &pathError):
		message = "cannot read it: " + pathError.Err.Error()
	case errors.Is(err, encoding.ErrInvalidUTF8):
		message = NotTextMessage
	case errors.Is(err, io.ErrUnexpectedEOF), errors.Is(err, gzip.ErrHeader), errors.Is(err, gzip.ErrChecksum), errors.As(err, &corrupt):
		message = "the gzip data is corrupt or truncated; download the file again"
	}
	return &Error{Path: path, Message: message}
}

func newSizeError(path string, maxBytes int64) error {
	exponent := min(bits.TrailingZeros64(uint64(maxBytes))/10, 3)
	return &Error{Path: path, Message: fmt.Sprintf("the file is too large: the limit for its kind is %d %s, unpacked; keep only the part you need",
		maxBytes>>(10*exponent), []string{"bytes", "KiB", "MiB", "GiB"}[exponent])}
}
