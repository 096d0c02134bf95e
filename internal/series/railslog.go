package series

import (
	"bytes"
	"cmp"
	"iter"
	"slices"
)

// Names for requests that have no controller action of their own.
const (
	otherActions       = "(other)"
	interleavedActions = "(interleaved)"
	routingErrors      = "(routing errors)"
)

const healthCheckAction = "Rails::HealthController#show"

// routingErrorCost is an assumption, because Rails logs no duration for a request
// that reaches no controller. It is the resolution of Rails's Completed lines.
var routingErrorCost = requestCost{duration: 1}

// Limits on the memory for requests that have started and not completed.
const (
	maxOpenRequests       = 100_000
	maxOpenRequestsPerTag = 256
)

const noRequestsMessage = "the log holds no requests other than health checks; export it at the info level, with all its lines"

// loggedRequest is one request of a Rails log.
type loggedRequest struct {
	line          int
	at            instant
	hasTime       bool
	path          string
	action        string // "ItemsController#index"; empty until the log names it
	isHealthCheck bool
	requestCost
}

// railsScanner turns the lines of Rails logs into requests. Traffic and the
// endpoint mix both use it, so that they agree on what a request is.
type railsScanner struct {
	options      Options
	ignoresTimes bool                                           // no callback reads a request's time, so it is not parsed
	onArrival    func(path string, request loggedRequest) error // may be nil
	onCompletion func(request loggedRequest)                    // may be nil
	timeline
	otherLineCount int64

	// The state of the current file.
	path          string
	previous      loggedRequest              // the latest request with a time
	open          map[string][]loggedRequest // by log stream and tags, oldest first
	unroutedPaths map[string]bool
}

// detectRailsStyle reports whether lines hold requests, and whether to read them
// from structured lines. If a log has Rails's own lines too, those are read,
// because they carry the time.
func detectRailsStyle(lines iter.Seq[[]byte]) (isRails, isStructured bool) {
	for line := range lines {
		line = normalizeLogLine(line)
		if _, _, ok := parseCompleted(line); ok {
			return true, false
		}
		_, hasFields := parseStructuredLine(line, new(parseFields(line)))
		_, _, _, isStarted := parseStarted(line)
		isRails = isRails || hasFields || isStarted
		isStructured = isStructured || hasFields
	}
	return isRails, isStructured
}

func (s *railsScanner) scanFile(file source) error {
	s.path, s.previous = file.path, loggedRequest{}
	s.open, s.unroutedPaths = map[string][]loggedRequest{}, map[string]bool{}
	defer s.closeOpenRequests()
	scanEvent := s.scanDefaultLine
	if file.isStructured {
		scanEvent = s.scanStructuredLine
	}
	return file.forEachEvent(s.options, scanEvent)
}

// recordArrival sets the time of request from timestamp, if not empty, and reports the request.
func (s *railsScanner) recordArrival(request *loggedRequest, timestamp string) error {
	if timestamp != "" && !s.ignoresTimes {
		parsed, hasZone, err := parseTimestampOrEpoch(timestamp, s.options.DateOrder, s.options.Location)
		if request.at, request.hasTime = toInstant(parsed); err != nil || !request.hasTime {
			return wrapTimeError(s.path, request.line, timestamp, err)
		}
		s.inferZone(parsed, hasZone, s.options.Location)
		s.previous = *request
	}
	if s.onArrival == nil {
		return nil
	}
	return s.onArrival(s.path, *request)
}

func (s *railsScanner) recordCompletion(request loggedRequest) {
	if s.onCompletion != nil {
		s.onCompletion(request)
	}
}

// newRequest returns a request with the time of the previous one, for a line that has none.
func (s *railsScanner) newRequest(event logEvent) loggedRequest {
	return loggedRequest{line: event.line, at: s.previous.at, hasTime: s.previous.hasTime}
}

// scanStructuredLine reads a line of lograge or semantic_logger.
func (s *railsScanner) scanStructuredLine(event logEvent) error {
	request := loggedRequest{line: event.line}
	var path []byte
	fields := parseFields(event.message)
	if parsed, ok := parseStructuredLine(event.message, &fields); ok {
		request.action = sanitizeName(parsed.controller) + "#" + sanitizeName(parsed.action)
		request.requestCost, path = parsed.requestCost, cutToken(fields.path)
	} else if path, ok = parseRoutingError(event.message); ok {
		request = s.newRequest(event)
		request.action, request.requestCost = routingErrors, routingErrorCost
	} else {
		s.otherLineCount++
		return nil
	}
	request.isHealthCheck = isHealthCheckPath(path, s.options.HealthCheckPath) ||
		request.action == healthCheckAction || bytes.Contains(event.message, []byte("ELB-HealthChecker"))
	if event.timestamp == "" && !s.ignoresTimes {
		event.timestamp = string(findTimestamp(event.message, &fields))
	}
	err := s.recordArrival(&request, event.timestamp)
	s.recordCompletion(request)
	return err
}

// scanDefaultLine reads a line of Rails's default format. It joins the Started,
// Processing and Completed lines that have the same log stream and tags.
func (s *railsScanner) scanDefaultLine(event logEvent) error {
	if prefix, path, timestamp, ok := parseStarted(event.message); ok {
		request := loggedRequest{line: event.line, path: sanitizeName(path), isHealthCheck: isHealthCheckPath(path, s.options.HealthCheckPath)}
		err := s.recordArrival(&request, cmp.Or(string(timestamp), event.timestamp))
		if s.onCompletion != nil {
			s.openRequest(event.stream+extractTags(prefix), request)
		}
		return err
	}
	if s.onCompletion == nil {
		s.otherLineCount++
	} else if prefix, action, ok := parseProcessing(event.message); ok {
		s.assignAction(event, event.stream+extractTags(prefix), sanitizeName(action))
	} else if prefix, cost, ok := parseCompleted(event.message); ok {
		s.completeRequest(event, event.stream+extractTags(prefix), cost)
	} else if path, ok := parseRoutingError(event.message); ok && len(s.unroutedPaths) < maxOpenRequests {
		// The error's line has another prefix than its Started line, so they are joined by path.
		s.unroutedPaths[sanitizeName(path)] = true
	}
	return nil
}

func (s *railsScanner) openRequest(key string, request loggedRequest) {
	if len(s.open) == maxOpenRequests {
		s.closeOpenRequests()
	}
	if open := s.open[key]; len(open) == maxOpenRequestsPerTag {
		s.closeRequest(open[0])
		s.open[key] = open[1:]
	}
	s.open[key] = append(s.open[key], request)
}

// assignAction gives action to the latest request under key that has none. If
// requests overlap under one key, it is unknown which completes first. They are
// grouped as interleavedActions, because excluding them would lose the slow ones.
func (s *railsScanner) assignAction(event logEvent, key, action string) {
	index := findLastRequest(s.open[key], func(r loggedRequest) bool { return r.action == "" })
	if index < 0 {
		s.openRequest(key, s.newRequest(event))
		index = len(s.open[key]) - 1
	}
	open := s.open[key]
	request := &open[index]
	request.action, request.isHealthCheck = action, request.isHealthCheck || action == healthCheckAction
	for i := range open {
		if i != index && open[i].action != "" && !open[i].isHealthCheck && !request.isHealthCheck {
			open[i].action, request.action = interleavedActions, interleavedActions
		}
	}
}

// completeRequest gives cost to the latest request under key, preferring one that reached a controller.
func (s *railsScanner) completeRequest(event logEvent, key string, cost requestCost) {
	open, request := s.open[key], s.newRequest(event)
	index := findLastRequest(open, func(r loggedRequest) bool { return r.action != "" })
	if index < 0 {
		index = len(open) - 1
	}
	if index >= 0 {
		request = open[index]
		s.open[key] = slices.Delete(open, index, index+1)
	}
	if len(s.open[key]) == 0 {
		delete(s.open, key)
	}
	request.action, request.requestCost = cmp.Or(request.action, otherActions), cost
	s.recordCompletion(request)
}

func findLastRequest(requests []loggedRequest, matches func(loggedRequest) bool) int {
	for i, request := range slices.Backward(requests) {
		if matches(request) {
			return i
		}
	}
	return -1
}

// closeRequest ends a request that has no Completed line. Its cost is known only if it matched no route.
func (s *railsScanner) closeRequest(request loggedRequest) {
	if request.action == "" && s.unroutedPaths[request.path] {
		request.action, request.requestCost = routingErrors, routingErrorCost
		s.recordCompletion(request)
	}
}

func (s *railsScanner) closeOpenRequests() {
	for _, requests := range s.open {
		for _, request := range requests {
			s.closeRequest(request)
		}
	}
	clear(s.open)
	clear(s.unroutedPaths)
}

// readRailsLogs counts the requests of Rails logs.
func (r *trafficReader) readRailsLogs(sources []source) error {
	var healthCheckCount, untimedCount int64
	var untimedError error
	scanner := railsScanner{options: r.options, onArrival: func(path string, request loggedRequest) error {
		switch {
		case request.isHealthCheck:
			healthCheckCount++
		case request.hasTime:
			return r.requests.addRequest(path, request.at)
		case request.action != routingErrors:
			if untimedCount++; untimedCount == 1 {
				untimedError = newInputError(path, request.line, "",
					"the request has no timestamp, so the log shows cost but not traffic; add `time: Time.now.utc.iso8601` to lograge's custom_options, or export the log with its times")
			}
			if exceedsMalformedLimit(untimedCount, r.requests.total) {
				return untimedError
			}
		}
		return nil
	}}
	for _, file := range sources {
		if err := scanner.scanFile(file); err != nil {
			return err
		}
	}
	if r.requests.total == 0 {
		return cmp.Or(untimedError, newInputError(r.path, 0, "", "%s", noRequestsMessage))
	}
	r.requests.timeline = scanner.timeline
	r.notes.addSkipped(untimedCount, "request", "with no timestamp")
	r.notes.addSkipped(healthCheckCount, "health check", "")
	r.notes.addSkipped(scanner.otherLineCount, "other line", "")
	return nil
}
