package series

import (
	"bytes"
	"strings"
)

// logFields holds, for each key that is read, the rest of a line from that key's
// first value. It is nil for a key that the line lacks.
type logFields struct {
	controller, action, name, thread, path []byte
	duration, durationMS                   []byte
	db, dbRuntime, cpuTime                 []byte
	timestamp, atTimestamp, time           []byte
}

// selectField returns the field for key, or nil if key is not read.
func (f *logFields) selectField(key []byte) *[]byte {
	switch string(key) {
	case "controller":
		return &f.controller
	case "action":
		return &f.action
	case "name":
		return &f.name
	case "thread":
		return &f.thread
	case "path":
		return &f.path
	case "duration":
		return &f.duration
	case "duration_ms":
		return &f.durationMS
	case "db":
		return &f.db
	case "db_runtime":
		return &f.dbRuntime
	case "cpu_time":
		return &f.cpuTime
	case "timestamp":
		return &f.timestamp
	case "@timestamp":
		return &f.atTimestamp
	case "time":
		return &f.time
	}
	return nil
}

// parseFields reads line in one pass. It accepts key=value, "key":"value", key:value,
// :key => value, and JSON that is escaped inside a log shipper's JSON. It skips the
// request's parameters, whose keys the client chooses.
func parseFields(line []byte) (fields logFields) {
	hasSkippedParameters := false // only once, so that unbalanced braces cannot take quadratic time
	for i := 0; i < len(line)-1; i++ {
		if line[i] != '=' && line[i] != ':' {
			continue
		}
		key, valueIndex := findKey(line, i)
		field := fields.selectField(key)
		if field == nil && (string(key) != "params" || hasSkippedParameters) {
			continue
		}
		for valueIndex < len(line) && strings.IndexByte(`\"' `, line[valueIndex]) >= 0 {
			valueIndex++
		}
		if field == nil {
			i, hasSkippedParameters = valueIndex+measureObject(line[valueIndex:])-1, true
		} else if *field == nil {
			*field = line[valueIndex:]
		}
	}
	return fields
}

// findKey returns the key before the separator at line[index], or nil, and the index after the separator.
func findKey(line []byte, index int) (key []byte, valueIndex int) {
	isArrow := line[index] == '=' && line[index+1] == '>'
	end := index
	for end > 0 && (isArrow && line[end-1] == ' ' || !isArrow && (line[end-1] == '"' || line[end-1] == '\\')) {
		end--
	}
	start := end
	for start > 0 && ('a' <= line[start-1] && line[start-1] <= 'z' || line[start-1] == '_' || line[start-1] == '@') {
		start--
	}
	switch {
	case isArrow && start > 0 && line[start-1] == ':':
		return line[start:end], index + 2
	case !isArrow && (start == 0 || strings.IndexByte(" \"\t,{", line[start-1]) >= 0):
		return line[start:end], index + 1
	}
	return nil, index + 1
}

// measureObject returns the length of the text in braces at the start of text. It
// is 0 if text starts otherwise, or if the braces are unbalanced.
func measureObject(text []byte) int {
	if !bytes.HasPrefix(text, []byte("{")) {
		return 0
	}
	depth := 0
	for i, c := range text {
		if c == '{' {
			depth++
		} else if c == '}' {
			if depth--; depth == 0 {
				return i + 1
			}
		}
	}
	return 0
}
