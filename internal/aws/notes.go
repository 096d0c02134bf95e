package aws

import "fmt"

// Notes lists what was assumed or omitted, without duplicates. The zero value is empty.
type Notes struct {
	Lines []string
	seen  map[string]bool
}

// Addf adds a note, unless an equal one exists.
func (n *Notes) Addf(format string, args ...any) {
	note := fmt.Sprintf(format, args...)
	if n.seen[note] {
		return
	}
	if n.seen == nil {
		n.seen = map[string]bool{}
	}
	n.seen[note] = true
	n.Lines = append(n.Lines, note)
}
