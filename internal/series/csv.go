package series

import (
	"cmp"
	"fmt"
	"math"
	"strings"
)

// listSeries returns a series without points for each numeric column.
func (t *table) listSeries() (candidates []*rawSeries) {
	for _, i := range t.findValueColumns() {
		u := &rawSeries{path: t.path, column: i + 1, header: t.getHeader(i), name: t.getHeader(i), id: t.getConsoleCell("id", i)}
		u.classifyByName()
		u.applyFullLabel(t.getConsoleCell("full label", i))
		if strings.HasSuffix(t.firstRow.getCell(i), "%") && (u.role == "" || u.role == Requests) {
			u.role = otherRole
		}
		u.name = cmp.Or(u.name, fmt.Sprintf("column %d", u.column))
		u.applyStatusCode(t.getConsoleCell("statuscode", i))
		candidates = append(candidates, u)
	}
	return candidates
}

// readValues reads the rows into candidates, and sorts each one's points.
func (t *table) readValues(candidates []*rawSeries) error {
	// With several value columns, an empty cell may only mean that another series has a shorter period.
	total, isOnlyColumn := 0, len(t.findValueColumns()) == 1
	seriesByName := map[string][]*rawSeries{}
	for _, u := range candidates {
		seriesByName[u.seriesName] = append(seriesByName[u.seriesName], u)
	}
	cellUnits := map[*rawSeries]Unit{}
	err := t.forEachRow(func(r row) error {
		at, err := t.parseRowTime(r)
		if err != nil {
			return err
		}
		if t.header == nil && len(t.kinds) == 2 && r.getCell(2) != "" {
			return newInputError(t.path, r.line, "",
				"the row has more cells than the others; quote any value that holds a %q, such as a number in thousands",
				t.separator)
		}
		for _, u := range seriesByName[joinLabels(r, t.labelColumns)] {
			if !isGap(r.getCell(u.column - 1)) {
				v, err := t.parseValue(r, u.column-1)
				if err != nil {
					return err
				}
				if _, _, unit := splitFormattedValue(r.getCell(u.column - 1)); unit != "" {
					if cmp.Or(cellUnits[u], unit) != unit {
						return newInputError(t.path, r.line, "", "%s has another unit than the rows above it; export the column in one unit", quoteText(r.getCell(u.column-1)))
					}
					cellUnits[u], u.unit = unit, unit
				}
				u.points = append(u.points, point{at, v, r.line})
			} else if isOnlyColumn {
				u.blanks = append(u.blanks, point{at, math.NaN(), r.line})
			}
			total++
			if total > maxPoints {
				return newPointLimitError(t.path)
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	for _, u := range candidates {
		u.timeline = t.timeline
		if err := u.sortPoints(); err != nil {
			return err
		}
	}
	return nil
}
