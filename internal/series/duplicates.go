package series

import (
	"bytes"
	"io"
	"strings"

	"github.com/ecssim/ecssim/internal/inputfile"
)

// removeCopies removes each file whose text is the same as another's, or is its
// start: a.log.gz beside a.log, or a second download. Only files with the same
// first bytes, or the same name but for ".gz", are compared.
func removeCopies(sources []source) ([]source, error) {
	var distinct []source
	indexByKey := map[any]int{}
	for _, file := range sources {
		keys := []any{file.headHash, strings.TrimSuffix(file.path, ".gz")}
		index := len(distinct)
		for _, key := range keys {
			candidate, found := indexByKey[key]
			if !found || index < len(distinct) {
				continue
			}
			longer, err := findSuperset(distinct[candidate], file)
			if err != nil {
				return nil, err
			}
			if longer != nil {
				index, distinct[candidate] = candidate, *longer
			}
		}
		if index == len(distinct) {
			distinct = append(distinct, file)
		}
		for _, key := range keys {
			indexByKey[key] = index
		}
	}
	return distinct, nil
}

// findSuperset returns the one of two files whose text starts with all of the other's, or nil.
func findSuperset(first, second source) (*source, error) {
	const blockBytes = 64 << 10
	var readers [2]io.Reader
	for i, file := range []source{first, second} {
		reader, err := inputfile.OpenLog(file.fsys, file.path, maxLogBytes)
		if err != nil {
			return nil, err
		}
		defer reader.Close()
		readers[i] = reader
	}
	var blocks [2]bytes.Buffer
	for {
		for i := range blocks {
			blocks[i].Reset()
			if _, err := blocks[i].ReadFrom(io.LimitReader(readers[i], blockBytes)); err != nil {
				return nil, err
			}
		}
		length := min(blocks[0].Len(), blocks[1].Len())
		switch {
		case !bytes.Equal(blocks[0].Bytes()[:length], blocks[1].Bytes()[:length]):
			return nil, nil
		case blocks[1].Len() > length:
			return &second, nil
		case length < blockBytes:
			return &first, nil
		}
	}
}
