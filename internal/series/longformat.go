package series

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

var (
	numericLabelName = regexp.MustCompile(`^(?:http )?(?:status|code|status code|(?:host|task|instance|shard) id)$`)
	annotationName   = compileWordPattern(`notes?|comments?|day|weekday|dow`)
)

// findLabelColumns returns the columns that could name a row's series.
func (t *table) findLabelColumns() (columns []int) {
	for i, kind := range t.kinds {
		name := normalizeName(t.getHeader(i))
		isText := kind == kindText && parseUnit(t.getHeader(i)) == "" && !annotationName.MatchString(name)
		if i != t.timeColumn && (isText || kind == kindNumber && numericLabelName.MatchString(name)) {
			columns = append(columns, i)
		}
	}
	return columns
}

// joinLabels returns the name of the series that r belongs to.
func joinLabels(r row, labelColumns []int) string {
	labels := make([]string, len(labelColumns))
	for i, column := range labelColumns {
		labels[i] = r.getCell(column)
	}
	return strings.Join(labels, " ")
}

// splitLongFormat replaces each value column with one rawSeries per label, if the table is
// in long format: one row for each time and series. It is if two series share a
// time, or if the rows of each series are further apart than those of the file.
func (t *table) splitLongFormat(candidates []*rawSeries) ([]*rawSeries, error) {
	columns := t.findLabelColumns()
	if len(columns) == 0 {
		return candidates, nil
	}
	var firstRows []row // of each series
	var allTimes []point
	timesBySeries := map[string][]point{}
	err := t.forEachRow(func(r row) error {
		at, err := t.parseRowTime(r)
		name := joinLabels(r, columns)
		if timesBySeries[name] == nil {
			firstRows = append(firstRows, row{r.line, slices.Clone(r.cells)})
		}
		timesBySeries[name] = append(timesBySeries[name], point{at: at})
		if allTimes = append(allTimes, point{at: at}); len(allTimes) > maxPoints {
			return newPointLimitError(t.path)
		} else if err == nil && len(firstRows)*len(candidates) > maxSeriesPerFile {
			return errStopIteration
		}
		return err
	})
	t.previousTime = 0 // the rows will be read again
	if err != nil || len(firstRows) < 2 {
		return candidates, err
	}
	allTimes = sortAndDeduplicate(allTimes)
	fileSpacing, _ := computeModalSpacing(allTimes)
	distinctTimeCount, sparseTimeCount := 0, 0
	for _, times := range timesBySeries {
		times = sortAndDeduplicate(times)
		distinctTimeCount += len(times)
		if spacing, _ := computeModalSpacing(times); spacing > fileSpacing {
			sparseTimeCount += len(times)
		}
	}
	if distinctTimeCount == len(allTimes) && 2*sparseTimeCount <= distinctTimeCount {
		return candidates, nil
	} else if len(firstRows)*len(candidates) > maxSeriesPerFile {
		return nil, newInputError(t.path, 0, "", "the file holds more than the limit of %s series; export their sum", formatNumber(maxSeriesPerFile))
	}
	// A column with one value, such as Datadog's query, does not distinguish the series.
	t.labelColumns = slices.DeleteFunc(columns, func(column int) bool {
		return !slices.ContainsFunc(firstRows, func(r row) bool { return r.getCell(column) != firstRows[0].getCell(column) })
	})
	candidates = filterSeries(candidates, func(column *rawSeries) bool { return !slices.Contains(t.labelColumns, column.column-1) })
	var split []*rawSeries
	for _, column := range candidates {
		for _, r := range firstRows {
			part := *column
			part.seriesName, part.labels = joinLabels(r, t.labelColumns), map[string]string{}
			for _, i := range t.labelColumns {
				part.labels[cmp.Or(t.getHeader(i), strconv.Itoa(i+1))] = r.getCell(i)
			}
			part.name = part.seriesName
			if len(candidates) > 1 {
				part.name += " " + column.name
			}
			// Under a header such as "value", the label names the metric.
			if part.role == "" || normalizeName(column.header) == "count" && matchName(roleRules, part.seriesName) != otherRole {
				part.role = cmp.Or(matchName(roleRules, part.seriesName), part.role)
			}
			part.statistic = cmp.Or(part.statistic, matchName(statisticRules, part.seriesName))
			part.unit = cmp.Or(part.unit, parseUnit(part.seriesName))
			split = append(split, &part)
		}
	}
	return split, nil
}
