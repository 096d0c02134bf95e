package series

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
)

func filterSeries(candidates []*rawSeries, matches func(*rawSeries) bool) []*rawSeries {
	return slices.DeleteFunc(slices.Clone(candidates), func(t *rawSeries) bool { return !matches(t) })
}

// listTitles returns a distinct name for each of candidates.
func listTitles(candidates []*rawSeries) (names []string) {
	useCounts := map[string]int{}
	for _, t := range candidates {
		useCounts[t.getTitle()]++
	}
	for _, t := range candidates {
		name := t.getTitle()
		if useCounts[name] > 1 && t.id == "" && t.column > 0 {
			name = strconv.Itoa(t.column)
		} else if useCounts[name] > 1 {
			name = cmp.Or(t.id, t.statistic)
		}
		names = append(names, name)
	}
	return names
}

// findSeries returns the candidates that `column` selects.
func findSeries(path string, candidates []*rawSeries, column string) ([]*rawSeries, error) {
	for _, matches := range []func(*rawSeries) bool{
		func(t *rawSeries) bool { return t.id == column || t.name == column },
		func(t *rawSeries) bool { return isSameName(t.id, column) || isSameName(t.name, column) },
		func(t *rawSeries) bool { return isSameName(t.header, column) },
		func(t *rawSeries) bool { return t.column > 0 && strconv.Itoa(t.column) == column },
		func(t *rawSeries) bool { return t.column == 0 && isSameName(t.statistic, column) },
		func(t *rawSeries) bool { return t.hasLabels(column) },
	} {
		if found := filterSeries(candidates, matches); len(found) > 0 {
			return found, nil
		}
	}
	if len(candidates) == 0 {
		return nil, newInputError(path, 0, "column", "the file has no column of numbers; remove column, or add the values")
	}
	return nil, newInputError(path, 0, "column", "there is no series of numbers called %s; set column to one of %s",
		quoteText(column), formatNames(listTitles(candidates)))
}

// selectTraffic returns the one series that is the service's traffic.
func selectTraffic(path string, candidates []*rawSeries, column string) (*rawSeries, error) {
	found := candidates
	if column != "" {
		var err error
		if found, err = findSeries(path, candidates, column); err != nil {
			return nil, err
		}
	}
	for _, isPreferred := range []func(*rawSeries) bool{
		func(t *rawSeries) bool { return t.role == Requests },
		func(t *rawSeries) bool { return t.role == Requests || t.role == "" && !isIndexColumn(t) },
		func(t *rawSeries) bool { return t.column > 0 || t.id != "" || t.statistic == getTrafficStatistic(t) },
	} {
		if preferred := filterSeries(found, isPreferred); len(preferred) > 0 {
			found = preferred
		}
	}
	switch {
	case len(found) == 0:
		return nil, newInputError(path, 0, "", "%s", noPointsMessage)
	case column == "" && found[0].role == RequestsPerTarget:
		return nil, newInputError(path, 0, "column", "%s is already divided by the number of tasks; export RequestCount instead", quoteText(found[0].getTitle()))
	case column == "" && found[0].role != Requests && found[0].role != "":
		return nil, newInputError(path, 0, "column",
			"no series is named like traffic (%s); export RequestCount, or set column to the one that counts requests", formatNames(listTitles(found)))
	case len(found) > 1 && isOneMetric(found) && found[0].header != "":
		return nil, newInputError(path, 0, "column", "the file holds several series; set column to one of %s, or to %s to add them up",
			formatNames(listTitles(found)), quoteText(found[0].header))
	case len(found) > 1:
		return nil, newInputError(path, 0, "column", "several series could be the traffic; set column to one of %s", formatNames(listTitles(found)))
	}
	t := found[0]
	switch {
	case t.errorMessage != "":
		return nil, newInputError(path, 0, "", "%s", t.errorMessage)
	case t.unit == Count && t.statistic != "" && t.statistic != "Sum" && t.hasStatedStatistic():
		return nil, newInputError(path, 0, "",
			"%s was exported as %s, which does not count requests; export it again with the statistic Sum",
			quoteText(t.getTitle()), t.statistic)
	}
	return t, nil
}

// isIndexColumn reports whether t is an unnamed first column, like the row index that a data frame
// writes.
func isIndexColumn(t *rawSeries) bool { return t.column == 1 && t.name == "column 1" }

func getTrafficStatistic(t *rawSeries) string {
	if t.unit == Count || t.unit == "" {
		return "Sum"
	}
	return "Average"
}

// hasLabels matches a selector such as `job=web,status="200"` or `host:a`, or a bare value.
func (t *rawSeries) hasLabels(selector string) bool {
	for term := range strings.SplitSeq(strings.Trim(selector, "{}"), ",") {
		if !t.hasLabel(strings.TrimSpace(term)) {
			return false
		}
	}
	return true
}

func (t *rawSeries) hasLabel(term string) bool {
	termLabel, termValue, isPair := strings.Cut(term, "=")
	for label, value := range t.labels {
		if term == value || term == label+":"+value || isPair && strings.TrimSpace(termLabel) == label && strings.Trim(termValue, `" `) == value {
			return true
		}
	}
	return false
}

// isOneMetric reports whether candidates are series of one long-format column that measure the same thing.
func isOneMetric(candidates []*rawSeries) bool {
	first := candidates[0]
	return !slices.ContainsFunc(candidates, func(t *rawSeries) bool {
		return t.labels == nil || t.column != first.column || t.unit != first.unit || t.role != first.role
	})
}

// selectParts returns the series of a CSV file whose sum is the traffic. There
// are several only if column selects several series of a long-format file.
func selectParts(path string, candidates []*rawSeries, column string) ([]*rawSeries, error) {
	if found, err := findSeries(path, candidates, column); column != "" && err == nil && len(found) > 1 && isOneMetric(found) {
		// A series that is already the total must not be added to its parts.
		if totals := filterSeries(found, func(t *rawSeries) bool { return isSameName(t.seriesName, "total") }); len(totals) == 1 {
			return totals, nil
		}
		return found, nil
	}
	selected, err := selectTraffic(path, candidates, column)
	return []*rawSeries{selected}, err
}

func newNegativeValueError(t *rawSeries, p point) error {
	return newInputError(t.path, p.line, "", "the traffic at %s is negative (%s); correct it, or remove it to leave a gap",
		t.formatInstant(p.at), formatNumber(p.value))
}
