package series

import (
	"regexp"
	"strings"
	"time"

	"golang.org/x/text/unicode/norm"
)

var (
	camelCaseBoundary = regexp.MustCompile(`([a-z])([A-Z])|([A-Z])([A-Z][a-z]{2})`)
	symbolWords       = strings.NewReplacer("/", " per ", "%", " percent ")
	wordSeparator     = regexp.MustCompile(`[^\pL\pN]+`)
)

// normalizeName converts name to lowercase words: "RequestCount/Min" and "request_count_per_min" both
// become "request count per min".
func normalizeName(name string) string {
	name = camelCaseBoundary.ReplaceAllString(norm.NFKC.String(name), "$1$3 $2$4")
	name = symbolWords.Replace(strings.ToLower(name))
	return strings.TrimSpace(wordSeparator.ReplaceAllString(name, " "))
}

// isSameName compares a and b, ignoring case, spacing and punctuation.
func isSameName(a, b string) bool {
	compactName := func(s string) string { return strings.ReplaceAll(normalizeName(s), " ", "") }
	return a == b || compactName(a) != "" && compactName(a) == compactName(b)
}

// nameRule maps normalized names that match pattern to value. The first matching rule applies.
type nameRule[T any] struct {
	pattern *regexp.Regexp
	value   T
}

func compileWordPattern(alternatives string) *regexp.Regexp {
	return regexp.MustCompile(`(?:^| )(?:` + alternatives + `)(?: |$)`)
}

func matchName[T any](table []nameRule[T], name string) (value T) {
	name = normalizeName(name)
	for _, m := range table {
		if m.pattern.MatchString(name) {
			return m.value
		}
	}
	return value
}

// otherRole marks a series that is known to have none of the exported roles.
const otherRole Role = "other"

var roleRules = []nameRule[Role]{
	{compileWordPattern(`request ?count ?per ?target|(requests?|req|rps|rpm) per (target|task)`), RequestsPerTarget},
	{compileWordPattern(`errors?|failed|[1-5] ?xx|un ?healthy|pending|rejected|connections?|bytes|size|tokens?|id|reserved|reservation|(cpu|memory) ?utilized`), otherRole},
	{compileWordPattern(`request ?count|number of messages sent`), Requests}, // before the rules that a service's name in the label could match
	{compileWordPattern(`cpu|cpuutilization`), CPU},
	{compileWordPattern(`mem|memory|memoryutilization`), Memory},
	{compileWordPattern(`desired|desiredtaskcount`), DesiredTasks},
	{compileWordPattern(`tasks?|hosts? count|healthy|running|runningtaskcount|healthyhostcount`), Tasks},
	{compileWordPattern(`percent|percentage|pct|ratio|(success|hit|miss) rate|availability|apdex`), otherRole},
	{compileWordPattern(`duration seconds count`), Requests}, // a Prometheus histogram counts its requests
	{compileWordPattern(`latency|(response|processing|request) ?time|targetresponsetime|duration|p\d\d`), Latency},
	{compileWordPattern(`requests|reqs?|request (rate|per)|rps|qps|tps|rpm|hits|traffic|throughput|arrivals|jobs|calls|invocations|.*(リクエスト|アクセス)数.*`), Requests},
	{compileWordPattern(`count|rate`), Requests},
}

var statisticRules = []nameRule[string]{
	{compileWordPattern(`sample ?count`), "SampleCount"},
	{compileWordPattern(`sum`), "Sum"},
	{compileWordPattern(`average|avg`), "Average"},
	{compileWordPattern(`maximum|max`), "Maximum"},
	{compileWordPattern(`minimum`), "Minimum"},
	{compileWordPattern(`p50`), "p50"},
	{compileWordPattern(`p90`), "p90"},
	{compileWordPattern(`p95`), "p95"},
	{compileWordPattern(`p99`), "p99"},
}

// timeUnitRules map a time column's header to the unit of its numbers.
var timeUnitRules = []nameRule[time.Duration]{
	{compileWordPattern(`ms|millis|milliseconds?`), time.Millisecond},
	{compileWordPattern(`s|secs?|seconds?|秒`), time.Second},
	{compileWordPattern(`m|mins?|minutes?|分`), time.Minute},
	{compileWordPattern(`h|hrs?|hours?`), time.Hour},
	{compileWordPattern(`days?`), day},
}

var timeWord = compileWordPattern(`t|ts|at|time|timestamp|datetime|date|period|elapsed|offset|epoch|when|arrival|時刻|日時|時間`)

// isTimeHeader reports whether name is the header of a time column. It is false for "response time"
// and "requests per minute".
func isTimeHeader(name string) bool {
	normalized := normalizeName(name)
	return matchName(roleRules, name) == "" && !perWord.MatchString(normalized) &&
		(timeWord.MatchString(normalized) || matchName(timeUnitRules, name) != 0)
}

var perWord = compileWordPattern(`per`)
