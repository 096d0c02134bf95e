package inputfile

import (
	"bytes"
	"compress/gzip"
	"context"
	"strings"
	"testing"
	"testing/fstest"
)

func compress(text string) []byte {
	var buffer bytes.Buffer
	writer := gzip.NewWriter(&buffer)
	writer.Write([]byte(text))
	writer.Close()
	return buffer.Bytes()
}

func TestSizeLimitCountsDecompressedBytes(t *testing.T) {
	const maxBytes = 1 << 20
	text := strings.Repeat("a", maxBytes)
	files := fstest.MapFS{"at-limit.gz": {Data: compress(text)}, "over": {Data: []byte(text + "a")}, "over.gz": {Data: compress(text + "a")}}
	if actual, err := ReadText(files, "at-limit.gz", maxBytes); string(actual) != text {
		t.Errorf("read %d bytes with error %v, expected %d bytes", len(actual), err, maxBytes)
	}
	for path, expected := range map[string]string{"over": "is 1 MiB", "over.gz": "is 1 MiB", "absent": "no such file"} {
		if _, err := ReadText(files, path, maxBytes); err == nil || !strings.Contains(err.Error(), expected) {
			t.Errorf("%s: error is %v, expected %q", path, err, expected)
		}
	}
}

func TestRunCancellableDoesNotWaitForRead(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	_, err := RunCancellable(ctx, func() (int, error) {
		cancel()
		<-t.Context().Done()
		return 0, nil
	})
	if err != context.Canceled {
		t.Errorf("the error is %v, expected %v", err, context.Canceled)
	}
}
