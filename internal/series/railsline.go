package series

import (
	"bytes"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/ecssim/ecssim/internal/duration"
)

// cutToken returns text up to the first delimiter of a value.
func cutToken(text []byte) []byte {
	for i, c := range text {
		switch c {
		case ' ', '\t', ',', '"', '\'', '\\', '}', '?', ')':
			return text[:i]
		}
	}
	return text
}

// durationPrefix matches semantic_logger's durations: 50.0ms, 8.000s, 1m 5s, 1h 2m.
var durationPrefix = regexp.MustCompile(`^[\d.]+[a-zµ]+(?: \d+[hms]\b)*`)

// parseMilliseconds parses the duration at the start of text. A plain number is
// in milliseconds. The result is 0 unless ok.
func parseMilliseconds(text []byte) (milliseconds float64, ok bool) {
	if len(text) == 0 {
		return 0, false
	}
	milliseconds, err := strconv.ParseFloat(string(bytes.TrimSuffix(cutToken(text), []byte("ms"))), 64)
	if ok = err == nil; !ok {
		var parsed time.Duration
		parsed, ok = duration.Parse(string(durationPrefix.Find(text)))
		milliseconds = parsed.Seconds() * 1000
	}
	if !ok || !(milliseconds >= 0 && milliseconds <= day.Seconds()*1000) {
		return 0, false
	}
	return milliseconds, true
}

// requestCost is the logged time of one request, in milliseconds.
type requestCost struct {
	duration, db, cpu float64
	hasCPU            bool // the log states cpu
}

// structuredLine is a request that lograge or semantic_logger logged on one line.
type structuredLine struct {
	controller, action []byte
	requestCost
}

var (
	semanticTextPattern = regexp.MustCompile(`\((\d[^()]*)\) (\S+)$`)
	semanticActionMark  = []byte("Completed #")
)

func parseStructuredLine(line []byte, fields *logFields) (parsed structuredLine, ok bool) {
	parsed.controller = cutToken(fields.controller)
	_, action, isSemantic := bytes.Cut(line, semanticActionMark)
	if len(parsed.controller) == 0 && !isSemantic {
		return parsed, false
	}
	durationText := fields.durationMS
	switch {
	case isSemantic:
		parsed.action = cutToken(action)
		if match := findSemanticHeader(line); match != nil {
			durationText, parsed.controller = match[1], match[2]
		} else if len(parsed.controller) == 0 {
			parsed.controller = cutToken(fields.name)
		}
	case durationText != nil && fields.thread != nil && !bytes.Contains(line, []byte("Completed")):
		return parsed, false // semantic_logger timed a query or a view, and tagged it with the controller
	default:
		parsed.action = cutToken(fields.action)
	}
	if durationText == nil {
		durationText = fields.duration
	}
	parsed.duration, ok = parseMilliseconds(durationText)
	dbText := fields.dbRuntime
	if dbText == nil {
		dbText = fields.db
	}
	parsed.db, _ = parseMilliseconds(dbText)
	parsed.cpu, parsed.hasCPU = parseMilliseconds(fields.cpuTime)
	// Action Cable's messages and Sidekiq's jobs are logged too, but Puma's threads do not serve them.
	isCable := bytes.HasSuffix(parsed.controller, []byte("Channel")) || bytes.HasSuffix(parsed.controller, []byte("::Connection"))
	isJob := string(parsed.action) == "perform" && fields.controller == nil && !bytes.HasSuffix(parsed.controller, []byte("Controller"))
	return parsed, ok && len(parsed.controller) > 0 && len(parsed.action) > 0 && !isCable && !isJob
}

// findSemanticHeader returns the submatches of semanticTextPattern, or nil. It spares
// JSON lines the regular expression, which takes longer than all the other parsing.
func findSemanticHeader(line []byte) [][]byte {
	header, _, found := bytes.Cut(line, []byte(" -- Completed #"))
	if !found {
		return nil
	}
	return semanticTextPattern.FindSubmatch(header)
}

// parseStarted parses `Started GET "/path" for 192.0.2.1 at TIME`.
func parseStarted(line []byte) (prefix, path, timestamp []byte, ok bool) {
	prefix, rest, ok := bytes.Cut(line, []byte("Started "))
	if !ok {
		return nil, nil, nil, false
	}
	method, rest, _ := bytes.Cut(rest, []byte(" "))
	timeIndex := bytes.LastIndex(rest, []byte(" at "))
	path = bytes.TrimLeft(rest, `\"`)
	if timeIndex < 0 || len(path) == len(rest) || !bytes.Equal(method, bytes.ToUpper(method)) || bytes.Contains(rest, []byte("[WebSocket]")) {
		return nil, nil, nil, false
	}
	return prefix, cutToken(path), findLeadingTimestamp(rest[timeIndex+len(" at "):]), true
}

// parseProcessing parses `Processing by ItemsController#index as HTML`.
func parseProcessing(line []byte) (prefix, action []byte, ok bool) {
	prefix, action, ok = bytes.Cut(line, []byte("Processing by "))
	return prefix, cutToken(action), ok
}

// parseCompleted parses `Completed 200 OK in 79ms (... ActiveRecord: 12.3ms ...)`.
func parseCompleted(line []byte) (prefix []byte, cost requestCost, ok bool) {
	prefix, rest, found := bytes.Cut(line, []byte("Completed "))
	if !found || len(rest) < 3 || !isAllDigits(string(rest[:3])) {
		return nil, cost, false
	}
	_, rest, _ = bytes.Cut(rest, []byte(" in "))
	cost.duration, ok = parseMilliseconds(rest)
	_, rest, _ = bytes.Cut(rest, []byte("ActiveRecord: "))
	cost.db, _ = parseMilliseconds(rest)
	return prefix, cost, ok
}

// parseRoutingError parses `ActionController::RoutingError (No route matches [GET] "/path")`.
func parseRoutingError(line []byte) (path []byte, ok bool) {
	_, rest, found := bytes.Cut(line, []byte("No route matches ["))
	_, rest, _ = bytes.Cut(rest, []byte("] "))
	return cutToken(bytes.TrimLeft(rest, `\"`)), found && bytes.Contains(line, []byte("RoutingError"))
}

var loggerTimePrefix = regexp.MustCompile(`^.*\d\d:\d\d:\d\d[.\d]*`)

// maxNameBytes bounds the memory that one action name or one set of tags takes.
const maxNameBytes = 200

// extractTags returns the part of a line's prefix that identifies its writer: the process and request IDs.
func extractTags(prefix []byte) string {
	if match := loggerTimePrefix.FindIndex(prefix); match != nil {
		prefix = prefix[match[1]:]
	}
	return string(prefix[max(len(prefix)-maxNameBytes, 0):])
}

func sanitizeName(name []byte) string {
	return strings.ToValidUTF8(string(name[:min(len(name), maxNameBytes)]), "?")
}

var leadingTimestamp = regexp.MustCompile(
	`^(?:\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(?:\.\d+)?(?:Z| ?[-+]\d\d:?\d\d| (?:UTC|GMT|[A-Z]{1,2}[SDE]T)\b)?|\d{10}(?:\d{3})?(?:\.\d+)?\b)`)

// findLeadingTimestamp returns the timestamp at the start of text, or nil.
func findLeadingTimestamp(text []byte) []byte {
	// Fast path for the Ruby logger's [2026-03-02T12:00:01.002539 #15].
	if len(text) > 28 && text[4] == '-' && text[10] == 'T' && text[26] == ' ' && text[27] == '#' {
		return text[:26]
	}
	return leadingTimestamp.Find(text)
}

// findTimestamp returns the timestamp in a field of line, or else the one that
// a logger or a log export put at its start, or nil.
func findTimestamp(line []byte, fields *logFields) []byte {
	for _, value := range [][]byte{fields.timestamp, fields.atTimestamp, fields.time} {
		if timestamp := findLeadingTimestamp(value); timestamp != nil {
			return timestamp
		}
	}
	if i := bytes.IndexAny(line[:min(len(line), 16)], "0123456789"); i >= 0 {
		if timestamp := findLeadingTimestamp(line[i:]); timestamp != nil {
			return timestamp
		}
	}
	_, rest, _ := bytes.Cut(line, []byte(", ["))
	return findLeadingTimestamp(rest)
}

// isHealthCheckPath reports whether path is a conventional health check path or
// configuredPath. A configuredPath of "/" matches nothing, because users request it too.
func isHealthCheckPath(path []byte, configuredPath string) bool {
	configuredPath, _, _ = strings.Cut(configuredPath, "?")
	switch string(bytes.TrimSuffix(path, []byte("/"))) {
	case "":
		return false
	case "/up", "/health", "/healthz", "/healthcheck", "/health_check", "/health-check", strings.TrimSuffix(configuredPath, "/"):
		return true
	}
	return false
}

// colorCode matches the ANSI escape sequences of a colorized log.
var colorCode = regexp.MustCompile("\x1b\\[[\\d;]*m")

func normalizeLogLine(line []byte) []byte {
	if bytes.IndexByte(line, 0x1b) >= 0 {
		line = colorCode.ReplaceAll(line, nil)
	}
	if noBreakSpace := []byte("\u00a0"); bytes.Contains(line, noBreakSpace) { // from a copy out of a browser
		line = bytes.ReplaceAll(line, noBreakSpace, []byte(" "))
	}
	return bytes.TrimSpace(line)
}
