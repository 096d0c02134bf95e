package tree

import (
	"encoding/json"
	"errors"
	"testing"
)

// FuzzParse checks that every error is an *Error, and that JSON which the standard library accepts is parsed.
func FuzzParse(f *testing.F) {
	f.Add([]byte(`{"a": [1, "b", null, {"Ref": true}]} []`))
	f.Add([]byte("a: &x {b: !Sub '${c}', d: [!Ref e, ~]}\nf:\n  <<: *x\n---\n- !GetAtt g.h\n"))
	f.Fuzz(func(t *testing.T, text []byte) {
		documents, jsonErr := ParseJSON(text)
		if short := len(text) < 2*MaxDepth; short && json.Valid(text) && len(documents) != 1 {
			t.Errorf("valid JSON gave %d documents and %v", len(documents), jsonErr)
		}
		_, yamlErr := ParseYAML(text)
		for _, err := range []error{jsonErr, yamlErr} {
			if _, ok := errors.AsType[*Error](err); err != nil && !ok {
				t.Errorf("%T: %v", err, err)
			}
		}
	})
}
