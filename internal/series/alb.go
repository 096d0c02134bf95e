package series

import (
	"bytes"
	"cmp"
	"context"
	"maps"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/ecssim/ecssim/internal/format"
)

// albEntryStart matches the start of an entry: type, time and load balancer.
var albEntryStart = regexp.MustCompile(`(?m)^\s*(https?|h2|grpcs?|wss?) \d{4}-\d\d-\d\dT\S+ app/`)

// Zero-based indexes of the fields of an ALB access log entry.
const (
	albResponseTimeField = 1
	albTargetGroupField  = 16
	albArrivalTimeField  = 21
	albActionsField      = 22
)

const maxTargetGroups = 1000 // one load balancer has at most 100

// albCounts holds the request counts of ALB access logs.
type albCounts struct {
	groups           map[string]*requestCounter // by the target group's name
	unforwardedCount int64                      // redirects, fixed responses and WAF blocks
	malformedCount   int64
}

func (c *albCounts) getGroupCounter(name []byte) *requestCounter {
	t := c.groups[string(name)]
	if t == nil {
		t = &requestCounter{}
		c.groups[string(name)] = t
	}
	return t
}

// readALBLogs counts the requests that were forwarded to the service's target group.
func (r *trafficReader) readALBLogs(sources []source) error {
	all := albCounts{groups: map[string]*requestCounter{}}
	errs := make([]error, len(sources)) // by file, so that the reported error is deterministic
	var mutex sync.Mutex
	// The workers do not take cores from package parallel: its jobs load variants, and would
	// deadlock by holding every core while they wait for this read.
	workers, ctx := errgroup.WithContext(context.Background())
	workers.SetLimit(runtime.GOMAXPROCS(0))
	for i, s := range sources {
		if ctx.Err() != nil {
			break
		}
		workers.Go(func() error {
			fileCounts, err := countALBRequests(s)
			mutex.Lock()
			defer mutex.Unlock()
			for name, t := range fileCounts.groups {
				all.getGroupCounter([]byte(name)).mergeCounts(t)
			}
			all.unforwardedCount += fileCounts.unforwardedCount
			all.malformedCount += fileCounts.malformedCount
			errs[i] = err
			return err
		})
	}
	if workers.Wait() != nil {
		return cmp.Or(errs...)
	}
	name, err := selectTargetGroup(r.path, slices.Sorted(maps.Keys(all.groups)), r.options)
	if err != nil {
		return err
	}
	r.requests = *all.groups[name]
	r.description += ", target group " + quoteText(name)
	r.requests.zone = r.options.Location
	remaining := -r.requests.total
	for _, t := range all.groups {
		remaining += t.total
	}
	r.notes.addSkipped(remaining, "request", "to other target groups")
	r.notes.addSkipped(all.unforwardedCount, "request", "that the load balancer did not forward")
	r.notes.addSkipped(all.malformedCount, "malformed line", "")
	return nil
}

func countALBRequests(s source) (albCounts, error) {
	c := albCounts{groups: map[string]*requestCounter{}}
	var lines int64
	firstMalformedLine := 0
	err := s.forEachLine(func(number int, line []byte) error {
		lines++
		at, group, ok := parseALBEntry(line)
		switch {
		case !ok:
			c.malformedCount, firstMalformedLine = c.malformedCount+1, cmp.Or(firstMalformedLine, number)
		case group == nil:
			c.unforwardedCount++
		case len(c.groups) > maxTargetGroups:
			return newInputError(s.path, number, "",
				"the log names more than the limit of %s target groups; keep one load balancer's log",
				formatNumber(maxTargetGroups))
		default:
			return c.getGroupCounter(group).addRequest(s.path, at)
		}
		return nil
	})
	if err == nil && exceedsMalformedLimit(c.malformedCount, lines) {
		err = newInputError(s.path, firstMalformedLine, "",
			"this and %s are not ALB access log entries; download the log again, or remove them",
			format.Plural(c.malformedCount-1, "other line"))
	}
	return c, err
}

// parseALBEntry returns a request's arrival time and the name of its target group, which is nil if it
// was not forwarded.
func parseALBEntry(line []byte) (at instant, group []byte, ok bool) {
	var fields [albActionsField + 1][]byte
	for i := 0; i < len(fields) && len(line) > 0; i++ {
		fields[i], line = cutField(line)
	}
	if fields[albTargetGroupField+1] == nil {
		return 0, nil, false
	}
	// Logs from before 2018 lack the arrival time and actions fields.
	var t time.Time
	if t.UnmarshalText(fields[albArrivalTimeField]) != nil && t.UnmarshalText(fields[albResponseTimeField]) != nil {
		return 0, nil, false
	}
	at, ok = toInstant(t)
	arn, actions := fields[albTargetGroupField], fields[albActionsField]
	if string(arn) == "-" || actions != nil && !bytes.Contains(actions, []byte("forward")) {
		return at, nil, ok
	}
	group, found := parseTargetGroupName(arn)
	return at, group, ok && found
}

// parseTargetGroupName returns NAME from arn:...:targetgroup/NAME/ID.
func parseTargetGroupName(arn []byte) ([]byte, bool) {
	_, rest, found := bytes.Cut(arn, []byte("targetgroup/"))
	name, _, _ := bytes.Cut(rest, []byte("/"))
	return name, found
}

// cutField splits at the first space that is outside quotes.
func cutField(line []byte) (field, rest []byte) {
	end := 0
	for quoted := line[0] == '"'; quoted; {
		i := bytes.IndexByte(line[end+1:], '"')
		if i < 0 {
			return line, nil
		}
		end += 1 + i
		escaped := (end-len(bytes.TrimRight(line[:end], `\`)))%2 == 1
		quoted = escaped || end+1 < len(line) && line[end+1] != ' '
	}
	if i := bytes.IndexByte(line[end:], ' '); i >= 0 {
		return line[:end+i], line[end+i+1:]
	}
	return line, nil
}

// selectTargetGroup returns the group that options name, or else the only group, or else the only one
// whose name contains options.Service.
func selectTargetGroup(path string, names []string, options Options) (string, error) {
	if len(names) == 0 {
		return "", newInputError(path, 0, "", "no request in the log was forwarded to a target group; check that it is the right load balancer's")
	}
	requestedName := cmp.Or(options.TargetGroup, options.Column)
	if name, isARN := parseTargetGroupName([]byte(requestedName)); isARN {
		requestedName = string(name)
	}
	if i := slices.IndexFunc(names, func(name string) bool { return isSameName(name, cmp.Or(requestedName, options.Service)) }); i >= 0 {
		return names[i], nil
	}
	if requestedName != "" {
		return "", newInputError(path, 0, "target_group", "the log has no target group %s; set target_group to one of %s",
			quoteText(requestedName), formatNames(names))
	}
	if len(names) == 1 {
		return names[0], nil
	}
	matchingNames := slices.DeleteFunc(slices.Clone(names), func(name string) bool {
		return !strings.Contains(" "+normalizeName(name)+" ", " "+normalizeName(options.Service)+" ")
	})
	if len(matchingNames) == 1 {
		return matchingNames[0], nil
	}
	return "", newInputError(path, 0, "target_group", "the log has requests for several services; set target_group to one of %s", formatNames(names))
}
