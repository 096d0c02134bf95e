package series

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/csv"
	"encoding/json/jsontext"
	"errors"
	"io"
	"regexp"
	"slices"
	"strings"
	"unique"

	"github.com/ecssim/ecssim/internal/inputfile"
)

// logEvent is one line of a log. An export from CloudWatch Logs adds timestamp and stream.
type logEvent struct {
	line              int // in the file
	message           []byte
	timestamp, stream string

	// The sort keys of an export.
	at    instant
	phase int // 0 for Started, 1 for Processing and 2 for Completed
}

// setField stores the value of a CSV column or a JSON member, if name is a known one.
func (e *logEvent) setField(name, value string) {
	switch strings.ToLower(strings.TrimPrefix(strings.TrimSpace(name), "@")) {
	case "message":
		e.message = normalizeLogLine([]byte(value))
	case "timestamp":
		e.timestamp = strings.Clone(normalizeCell(value)) // value shares its memory with the whole row
	case "logstream", "logstreamname":
		e.stream = unique.Make(value).Value()
	}
}

// exportParser returns the events of a log export. On an error it also returns those before it. It stops after maxLogEvents + 1.
type exportParser func(path string, export io.Reader) ([]logEvent, error)

const maxExportHeaderBytes = 4096 // with any titles above it

var (
	jsonExportStart = regexp.MustCompile(`^\s*(\{[^{\[]*"(events|logEvents|results)"\s*:\s*)?\[\s*[\[{]`)
	csvExportHeader = regexp.MustCompile(`(?im)^(?:[\w@." ]*([,;\t]))+ *"?@?message"? *(?:[,;\t][\w@.",;\t ]*)?\r?$|^"?@?message"?([,;\t])[\w@.",;\t ]*\r?$`)
)

// detectLogStyle reports whether head is the start of a Rails log, and sets how to read it.
func (s *source) detectLogStyle(head []byte) (isRails bool) {
	if jsonExportStart.Match(head) {
		s.parseExport = parseJSONExport
	} else if csvExportHeader.Match(head[:min(len(head), maxExportHeaderBytes)]) {
		s.parseExport = parseCSVExport
	}
	if s.parseExport != nil {
		events, _ := s.parseExport(s.path, bytes.NewReader(head)) // head may end inside an event
		var messages [][]byte
		for _, event := range events {
			messages = append(messages, event.message)
		}
		if isRails, s.isStructured = detectRailsStyle(slices.Values(messages)); isRails {
			return true
		}
	}
	s.parseExport = nil
	isRails, s.isStructured = detectRailsStyle(bytes.Lines(head))
	return isRails
}

// forEachEvent visits the events of a log in the order in which they were written.
func (s source) forEachEvent(options Options, visit func(logEvent) error) error {
	if s.parseExport == nil {
		return s.forEachLine(func(number int, line []byte) error {
			return visit(logEvent{line: number, message: normalizeLogLine(line)})
		})
	}
	file, err := inputfile.OpenLog(s.fsys, s.path, maxCSVBytes)
	if err != nil {
		return err
	}
	defer file.Close()
	events, err := s.parseExport(s.path, s.normalizeLineEndings(file))
	if err != nil {
		return err
	}
	if len(events) > maxLogEvents {
		return newInputError(s.path, 0, "", "the export holds more than the limit of %s events; split it into several files", formatNumber(maxLogEvents))
	}
	sortEvents(events, options)
	for _, event := range events {
		if err := visit(event); err != nil {
			return err
		}
	}
	return nil
}

var requestIDTag = regexp.MustCompile(`\[[\da-f-]{16,}\]`)

// sortEvents orders events by time. Logs Insights lists the newest first, and
// events of the same millisecond in any order.
func sortEvents(events []logEvent, options Options) {
	for i, event := range events {
		parsed, _, _ := parseTimestampOrEpoch(event.timestamp, options.DateOrder, options.Location)
		events[i].at, _ = toInstant(parsed)
		// Without a request ID, only the file's order separates consecutive requests.
		if prefix, _, ok := parseProcessing(event.message); ok && requestIDTag.Match(prefix) {
			events[i].phase = 1
		} else if prefix, _, ok := parseCompleted(event.message); ok && requestIDTag.Match(prefix) {
			events[i].phase = 2
		}
	}
	if len(events) > 0 && events[0].at > events[len(events)-1].at {
		slices.Reverse(events)
	}
	slices.SortStableFunc(events, func(a, b logEvent) int { return cmp.Or(cmp.Compare(a.at, b.at), a.phase-b.phase) })
}

// parseCSVExport parses a CSV file with a message column, as Logs Insights and the CloudWatch console export it.
func parseCSVExport(path string, export io.Reader) (events []logEvent, err error) {
	buffered := bufio.NewReaderSize(export, maxExportHeaderBytes)
	head, _ := buffered.Peek(maxExportHeaderBytes) // a file may be shorter
	match := csvExportHeader.FindSubmatchIndex(head)
	if match == nil {
		return nil, nil
	}
	titleLineCount := bytes.Count(head[:match[0]], []byte("\n"))
	reader := newCSVReader(buffered, rune(head[max(match[2], match[4])]))
	buffered.Discard(match[0])
	header, err := reader.Read()
	for err == nil && len(events) <= maxLogEvents {
		var cells []string
		if cells, err = reader.Read(); err == nil {
			var event logEvent
			event.line, _ = reader.FieldPos(0)
			event.line += titleLineCount
			for i, name := range header {
				event.setField(name, row{cells: cells}.getCell(i))
			}
			if len(event.message) > 0 {
				events = append(events, event)
			}
		}
	}
	if parseError, ok := errors.AsType[*csv.ParseError](err); ok {
		return events, newInputError(path, titleLineCount+parseError.StartLine, "", "%s", misplacedQuoteMessage)
	} else if err == io.EOF {
		return events, nil
	}
	return events, err
}

// parseJSONExport parses the output of `aws logs filter-log-events`, `get-log-events`
// and `get-query-results`, and the JSON that Logs Insights exports.
func parseJSONExport(path string, export io.Reader) (events []logEvent, err error) {
	var readLineCount lineCounter
	decoder := jsontext.NewDecoder(io.TeeReader(export, &readLineCount), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	// getLine returns the line of an offset that the decoder has not passed.
	getLine := func(offset int64) int {
		unread := decoder.UnreadBuffer()
		return 1 + int(readLineCount) - bytes.Count(unread[min(max(offset-decoder.InputOffset(), 0), int64(len(unread))):], []byte("\n"))
	}
	// readText returns a string's content, or any other value's JSON on one line.
	readText := func() (string, error) {
		if decoder.PeekKind() == '"' {
			token, err := decoder.ReadToken()
			return token.String(), err
		}
		value, err := decoder.ReadValue()
		value = value.Clone()
		value.Compact()
		return string(value), err
	}
	// readValue reads one value. get-query-results gives an event as an array of
	// {"field": NAME, "value": VALUE} objects, which are stored in parent.
	var readValue func(parent *logEvent) error
	readValue = func(parent *logEvent) error {
		opening, err := decoder.ReadToken()
		kind := opening.Kind()
		if err != nil || kind != '{' && kind != '[' {
			return err
		}
		event, pair := logEvent{line: getLine(decoder.InputOffset())}, map[string]string{}
		for err == nil && decoder.PeekKind() != '}' && decoder.PeekKind() != ']' {
			var name string
			if kind == '{' {
				if name, err = readText(); err != nil {
					break
				}
			}
			if kind == '[' || decoder.PeekKind() == '[' {
				err = readValue(&event)
			} else if pair[name], err = readText(); err == nil {
				event.setField(name, pair[name])
			}
		}
		parent.setField(pair["field"], pair["value"])
		if len(event.message) > 0 {
			if events = append(events, event); len(events) > maxLogEvents {
				return io.EOF
			}
		}
		if err == nil {
			_, err = decoder.ReadToken()
		}
		return err
	}
	for err == nil {
		err = readValue(&logEvent{})
	}
	if err == io.EOF {
		return events, nil
	}
	return events, wrapJSONError(path, getLine, err)
}
