package series

import (
	"cmp"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// perHour can come from a header, though `unit` does not offer it.
const perHour Unit = "per_hour"

var unitDescriptions = map[Unit]string{
	Count: "counts", PerSecond: "requests a second", PerMinute: "requests a minute", perHour: "requests an hour",
}

// requestNoun matches the words for what is counted. Grafana abbreviates counts to c.
const requestNoun = `(?:requests?|request ?count|reqs?|count|hits|jobs|arrivals|calls|ops|c|rate|throughput)`

// unitRules match a whole name. A unit word inside a longer name states nothing:
// "Request rate" is a common label for a count per minute.
var unitRules = []nameRule[Unit]{
	{regexp.MustCompile(`^(?:rate|(?:` + requestNoun + ` )?(?:rps|qps|tps|(?:per|a) (?:1 ?)?(?:s|sec|second))|reqs? (?:s|sec))$`), PerSecond},
	{regexp.MustCompile(`^(?:(?:` + requestNoun + ` )?(?:rpm|(?:per|a) (?:1 ?)?(?:m|min|minute))|reqs? min)$`), PerMinute},
	{regexp.MustCompile(`^(?:` + requestNoun + ` )?(?:rph|(?:per|an) (?:h|hr|hour))$`), perHour},
	{regexp.MustCompile(`^(?:count|request ?count|requests|reqs|hits|sum|arrivals|jobs|(?:リクエスト|アクセス)数)$`), Count},
}

var (
	// bracketedSuffix matches the unit in "web (req/s)".
	bracketedSuffix = regexp.MustCompile(` [(\[]([^()\[\]]+)[)\]]$`)
	// requestCountLabel matches CloudWatch's default labels, which put dimensions before the metric's name.
	requestCountLabel = regexp.MustCompile(`(?:^| )RequestCount(?: Sum| \(Sum\))?$`)
	// promQLRate matches a query that is only rate() or irate(), or their sum. PromQL defines both per second.
	promQLRate = regexp.MustCompile(`^(?:sum ?(?:by ?\([^()]*\) ?)?\()?i?rate\([\w:]+(?:\{[^{}]*\})?\[[^\]]+\]\)\)?(?: ?by ?\([^()]*\))?$`)
	// datadogQuery matches a query that is only a sum with as_count() or as_rate().
	datadogQuery = regexp.MustCompile(`^sum:[\w.]+\{[^{}]*\}(?: by \{[^{}]*\})?\.(as_count|as_rate)\(\)$`)
)

// parseQueryUnit returns the unit that a PromQL or Datadog query defines, or "".
func parseQueryUnit(query string) Unit {
	if match := datadogQuery.FindStringSubmatch(query); match != nil && match[1] == "as_count" {
		return Count
	} else if match != nil || promQLRate.MatchString(query) {
		return PerSecond
	}
	return ""
}

// parseUnit returns the unit that a header or label states, or "".
func parseUnit(name string) Unit {
	if unit := parseQueryUnit(name); unit != "" {
		return unit
	}
	if requestCountLabel.MatchString(name) {
		return Count
	}
	if match := bracketedSuffix.FindStringSubmatch(name); match != nil {
		name = match[1]
		if normalizeName(name) == "rate" || normalizeName(name) == "sum" {
			return "" // a dashboard's aggregation, not a unit
		}
	}
	return matchName(unitRules, name)
}

// formattedValue matches a value as Grafana formats it, such as "1.45K req/s".
var formattedValue = regexp.MustCompile(`^(.*\d) ?(K|k|Mil|M)?(?: ?([a-z]+/[a-z]+|rps|rpm))?$`)

var multipliers = map[string]float64{"": 1, "K": 1e3, "k": 1e3, "M": 1e6, "Mil": 1e6}

// splitFormattedValue splits a cell into its number, multiplier and unit. It
// returns any other cell unchanged, with a multiplier of 1 and no unit.
func splitFormattedValue(cell string) (number string, multiplier float64, unit Unit) {
	if cell != "" && !isAllDigits(cell[len(cell)-1:]) {
		if match := formattedValue.FindStringSubmatch(cell); match != nil {
			if unit = matchName(unitRules, match[3]); unit != "" || match[3] == "" {
				return match[1], multipliers[match[2]], unit
			}
		}
	}
	return cell, 1, ""
}

// fullLabelPattern matches the console's "REGION:NAMESPACE Dimension:value METRIC STATISTIC PERIOD".
var fullLabelPattern = regexp.MustCompile(`([^\s:]+) (Sum|Average|Minimum|Maximum|SampleCount|p[\d.]+)(?: (\d{1,6}))?$`)

// applyFullLabel sets the role, statistic, unit and period that a CloudWatch
// console export states. They take precedence over Label, which is free text.
func (t *rawSeries) applyFullLabel(fullLabel string) {
	match := fullLabelPattern.FindStringSubmatch(fullLabel)
	if match == nil {
		return
	}
	if strings.Contains(fullLabel, "AWS/") {
		t.role = otherRole // unless the metric has a role
	}
	t.role = cmp.Or(matchName(roleRules, match[1]), t.role)
	t.applyStatistic(match[1], match[2])
	seconds, _ := strconv.Atoi(match[3])
	t.period = time.Duration(seconds) * time.Second
}

// applyStatistic sets the unit of a CloudWatch metric from its name and statistic.
func (t *rawSeries) applyStatistic(metric, statistic string) {
	t.statistic, t.unit = statistic, parseUnit(metric)
	switch {
	case statistic != "Sum":
	case t.unit != "" && t.unit != Count, strings.HasSuffix(normalizeName(metric), " rate"):
		t.unit = "" // a sum of rates depends on the number of samples
	case t.role != "":
		t.unit = Count
	}
}

func hasFraction(points []point) bool {
	return slices.ContainsFunc(points, func(p point) bool { return p.value != math.Trunc(p.value) })
}

// resolveUnit sets the unit of the traffic, or returns an error that asks for it.
func (r *trafficReader) resolveUnit() error {
	t := r.series
	name := quoteText(cmp.Or(t.getTitle(), "the query"))
	spacing, _ := computeModalSpacing(t.points)
	isUnnamed := t.column > 0 && (t.header == "" || normalizeName(t.header) == "value")
	switch {
	case t.isCounter:
		r.notes.addf("rates taken from a running total")
	case r.options.Unit != "":
		t.unit = r.options.Unit
	case spacing == time.Second && (t.unit == Count || t.unit == "" && isUnnamed):
		// A count per second is a rate, with or without fractions.
		t.unit = cmp.Or(t.unit, PerSecond)
	case t.unit == Count && hasFraction(t.points):
		return newInputError(t.path, 0, "unit",
			"%s has fractions, so its values are not counts of requests; set unit = \"per_second\" or \"per_minute\", or \"count\" if they are estimates of each row's requests", name)
	case t.unit == "" && strings.Contains(t.name, "_total") && !strings.Contains(t.name, "rate("):
		return newInputError(t.path, 0, "unit",
			"%s may be a running total, or cover more than one row's time; export its rate(), or set unit = \"count\" if each value is the requests in its row", name)
	case t.unit == "":
		return newInputError(t.path, 0, "unit",
			"the file does not state whether the values of %s are counts or rates; set unit = \"count\" (requests in each row), \"per_second\" or \"per_minute\"", name)
	// get-metric-data does not name its statistic, but an ALB's Average is always 1.
	case t.name == "RequestCount" && t.statistic == "" && len(t.points) > 2 && !slices.ContainsFunc(t.points, func(p point) bool { return p.value != 1 }):
		return newInputError(t.path, 0, "unit",
			"every value of RequestCount is 1, as its Average always is; export it again with the statistic Sum, or set unit = \"count\" if this is the Sum")
	}
	if t.getTitle() != "" {
		r.description += ", " + name
	}
	r.description += " as " + unitDescriptions[t.unit]
	r.notes.addSkipped(t.duplicateCount, "repeated row", "")
	if t.isTruncated {
		r.notes.addf("the export stops before its last page")
	}
	return nil
}
