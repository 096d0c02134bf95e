package series

import (
	"slices"
	"time"

	"github.com/ecssim/ecssim/internal/format"
)

var (
	valueWord   = compileWordPattern(`value|val|y|sum|total|n`)
	requestWord = compileWordPattern(`endpoint|path|url|uri|controller|action|method|request id`)
)

// isRequestList reports whether each row is one request instead of one period. That is so if no column
// is numeric, or if no header names traffic and either a header describes requests or the times are
// irregular.
func (t *table) isRequestList(candidates []*rawSeries) (bool, error) {
	hasNoRole := func(u *rawSeries) bool { return u.role == "" }
	traffic := func(u *rawSeries) bool {
		return u.role == Requests || u.role == RequestsPerTarget || valueWord.MatchString(normalizeName(u.name))
	}
	isRequestHeader := func(name string) bool { return requestWord.MatchString(normalizeName(name)) }
	switch {
	case t.options.Column != "", t.options.Unit != "" && slices.ContainsFunc(candidates, hasNoRole):
		return false, nil
	case len(candidates) == 0 && t.header == nil && t.numericTime.unit != 0 && len(t.kinds) == 1:
		return false, newInputError(t.path, 0, "",
			"one column of numbers could be counts or times; add a time column beside counts, or the header \"seconds\" above times")
	case len(candidates) > 0 && t.header == nil, slices.ContainsFunc(candidates, traffic):
		return false, nil
	case slices.ContainsFunc(t.header, isRequestHeader):
		return true, nil
	}
	sample, err := t.readSampleTimes()
	period, share := computeModalSpacing(sample)
	if len(candidates) > 0 || err != nil {
		// A series has one dominant interval despite gaps, or times on a coarse grid. Request times have neither.
		regular := period > 0 && share >= 0.6 || computeCommonStep(sample) >= 10*time.Second
		return !regular, err
	}
	if err := t.checkValueColumn(); err != nil {
		return true, err
	}
	// Requests do not arrive a minute or more apart with 90% of their intervals equal.
	if period >= time.Minute && share >= 0.9 && len(sample) > 3 {
		return true, newInputError(t.path, 0, "",
			"the rows are evenly spaced, %s apart, but no column holds plain numbers; add the counts or rates",
			format.ShortDuration(period))
	}
	return true, nil
}

// readSampleTimes returns the sorted times of the first rows.
func (t *table) readSampleTimes() (sample []point, err error) {
	err = t.forEachRow(func(r row) error {
		at, err := t.parseRowTime(r)
		sample = append(sample, point{at: at})
		if err == nil && len(sample) == 10*sampleRows {
			return errStopIteration
		}
		return err
	})
	t.previousTime = 0 // the rows will be read again
	slices.SortFunc(sample, comparePoints)
	return sample, err
}

// checkValueColumn rejects a two-column series with unreadable values, such as "1.2 GB" or "NaN",
// which would otherwise be read as a request list.
func (t *table) checkValueColumn() error {
	if len(t.kinds) != 2 || t.clockColumn >= 0 {
		return nil
	}
	return t.forEachRow(func(r row) error {
		column := 1 - t.timeColumn
		cell := r.getCell(column)
		namedValue := cell != "" && valueWord.MatchString(normalizeName(t.getHeader(column)))
		if cell == "NaN" || hasLeadingDigit(cell) || namedValue {
			if _, err := t.parseValue(r, column); err != nil {
				return err
			}
		}
		return errStopIteration
	})
}
