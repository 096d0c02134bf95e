package series

import (
	"bytes"
	"encoding/csv"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/ecssim/ecssim/internal/duration"
)

// layout is the structure of a CSV file, inferred from its first rows.
type layout struct {
	separator   rune
	firstLine   int // of the data
	firstRow    row
	header      []string            // nil if there is none
	consoleRows map[string][]string // the CloudWatch console's heading rows, by their cell in the time column
	kinds       []cellKind          // the most frequent in each column
	timeColumn  int
	clockColumn int // the column that adds a time of day to dates, or -1
}

type cellKind int

// Where two kinds are equally common in a column, the higher value is chosen.
const (
	kindBlank cellKind = iota
	kindText
	kindNumber
	kindElapsed // 5m
	kindClock   // 11:45
	kindDate    // 2026-03-02
	kindDateTime
)

func classifyCell(cell string) cellKind {
	if isGap(cell) {
		return kindBlank
	}
	if len(cell) > 64 || !strings.ContainsAny(cell, "0123456789") {
		return kindText
	}
	if _, ok := parseNumber(cell, detectDecimalMark(cell)); ok {
		return kindNumber
	}
	if _, ok := duration.Parse(cell); ok {
		return kindElapsed
	}
	if digits, _, _ := splitFormattedValue(cell); digits != cell && classifyCell(digits) == kindNumber {
		return kindNumber
	}
	s, ok := splitTimestamp(cell)
	if ok && s.date == "" {
		return kindClock
	}
	if _, _, err := parseTimestamp(cell, "", time.UTC); err == errNotTime {
		return kindText
	}
	if s.hasClock {
		return kindDateTime
	}
	return kindDate
}

type row struct {
	line  int
	cells []string
}

func (r row) getCell(column int) string {
	if column < len(r.cells) {
		return r.cells[column]
	}
	return ""
}

func (r row) countValues() (n int) {
	for _, cell := range r.cells {
		if !isGap(cell) {
			n++
		}
	}
	return n
}

func newCSVReader(r io.Reader, separator rune) *csv.Reader {
	reader := csv.NewReader(r)
	reader.Comma = separator
	reader.FieldsPerRecord = -1
	reader.TrimLeadingSpace = separator != '\t'
	return reader
}

const sampleRows = 200 // used to infer the layout

// findLayout infers the layout from head. It tries the comma last as separator, because it is also a
// decimal mark. If head is not a table, it returns the reason.
func findLayout(head []byte) (_ layout, reason string) {
	reason = "found no rows with a time in them; give CSV rows such as `2026-03-02 12:00,2400`, metrics as JSON, or an ALB or Rails log"
	for _, separator := range "\t;|," {
		reader := newCSVReader(bytes.NewReader(head), separator)
		reader.LazyQuotes = true
		var rows []row
		for len(rows) < sampleRows {
			cells, err := reader.Read()
			if len(cells) > maxColumns {
				reason = fmt.Sprintf("a row has more than the limit of %s columns; keep only those you need", formatNumber(maxColumns))
			}
			if err != nil || len(cells) > maxColumns {
				break
			}
			for i := range cells {
				cells[i] = normalizeCell(cells[i])
			}
			line, _ := reader.FieldPos(0)
			if r := (row{line, cells}); r.countValues() > 0 {
				rows = append(rows, r)
			}
		}
		// Titles and headers are at the top, so the lower half of the sample is data.
		l := layout{separator: separator, kinds: classifyColumns(rows[len(rows)/2:]), clockColumn: -1}
		if (len(l.kinds) > 1 || separator == ',') && l.locateData(rows) && l.hasTimeInMostRows(rows) {
			return l, ""
		}
	}
	return layout{}, reason
}

// hasTimeInMostRows distinguishes a table from prose or YAML that contains a number.
func (l *layout) hasTimeInMostRows(rows []row) bool {
	timed := 0
	for _, r := range rows[len(rows)/2:] {
		if classifyCell(r.getCell(l.timeColumn)) > kindText {
			timed++
		}
	}
	return 2*timed >= len(rows)-len(rows)/2
}

func classifyColumns(rows []row) []cellKind {
	var kindCounts [][kindDateTime + 1]int
	for _, r := range rows {
		for i, cell := range r.cells {
			if i == len(kindCounts) {
				kindCounts = append(kindCounts, [kindDateTime + 1]int{})
			}
			kindCounts[i][classifyCell(cell)]++
		}
	}
	kinds := make([]cellKind, len(kindCounts))
	for i, v := range kindCounts {
		for kind := kindText; kind <= kindDateTime; kind++ {
			if v[kind] > 0 && (kinds[i] == kindBlank || v[kind] >= v[kinds[i]]) {
				kinds[i] = kind
			}
		}
	}
	return kinds
}

// locateData finds the time column, the first row of data and the header.
func (l *layout) locateData(rows []row) bool {
	if !l.findTimeColumn() {
		return false
	}
	first := l.findFirstDataRow(rows)
	if first == len(rows) {
		return false
	}
	l.firstLine, l.firstRow = rows[first].line, rows[first]
	l.findHeader(rows[:first], rows[first])
	l.reviseTimeColumn(rows[first])
	return true
}

// findTimeColumn selects the first column of the kind that is most likely to be a time.
func (l *layout) findTimeColumn() bool {
	for _, kind := range []cellKind{kindDateTime, kindDate, kindClock, kindElapsed, kindNumber} {
		l.timeColumn = slices.Index(l.kinds, kind)
		if l.timeColumn < 0 {
			continue
		}
		if kind == kindDate {
			l.clockColumn = slices.Index(l.kinds, kindClock)
		}
		return true
	}
	return false
}

// findFirstDataRow returns the index of the first data row, or len(rows) if there is none.
func (l *layout) findFirstDataRow(rows []row) (first int) {
	// Any row above an unambiguous header is a title, even if it contains a time.
	for i, r := range rows[:len(rows)-1] {
		if r.countValues() > 1 && isTimeHeader(r.getCell(l.timeColumn)) && l.isDataRow(rows[i+1]) {
			return i + 1
		}
		if i > 0 && l.isDataRow(r) && l.isDataRow(rows[i-1]) && r.countValues() > 1 {
			break
		}
	}
	for first < len(rows) && !l.isDataRow(rows[first]) {
		first++
	}
	return first
}

// reviseTimeColumn selects another time column if the header or the first row indicates one.
func (l *layout) reviseTimeColumn(first row) {
	isEnd := func(column int) bool { return endWord.MatchString(normalizeName(l.getHeader(column))) }
	for i, kind := range l.kinds {
		if kind == kindDateTime && isEnd(l.timeColumn) && !isEnd(i) {
			l.timeColumn = i // a row's time is its start
		}
	}
	if l.kinds[l.timeColumn] >= kindClock {
		return
	}
	// Any column can hold numbers or durations, so the header or a Unix time identifies the time column.
	for i, kind := range slices.Backward(l.kinds) {
		v, _ := parseNumber(first.getCell(i), '.')
		isUnix := l.header == nil && v >= 10*minEpochSeconds
		if (kind == kindNumber || kind == kindElapsed) && (isTimeHeader(l.getHeader(i)) || isUnix) {
			l.timeColumn = i
		}
	}
}

var endWord = compileWordPattern(`end|ended|endtime|stop|stopped|finish|finished|completed|to|until`)

// isDataRow reports whether r is data. It accepts a malformed time, so that an invalid first row is
// reported instead of skipped as a title.
func (l *layout) isDataRow(r row) bool {
	cell := r.getCell(l.timeColumn)
	if classifyCell(cell) != l.kinds[l.timeColumn] && (!hasLeadingDigit(cell) || r.countValues() < 2) {
		return false
	}
	for i, kind := range l.kinds[:l.timeColumn] {
		if kind == kindNumber && classifyCell(r.getCell(i)) == kindText {
			return false // "Exported,2026-03-02"
		}
	}
	// A single date above a wider table is a title.
	return len(r.cells) > 1 || len(l.kinds) == 1 || l.kinds[l.timeColumn] == kindDateTime
}

// findHeader searches the rows above the data, last first, for the header.
func (l *layout) findHeader(above []row, first row) {
	for i, r := range slices.Backward(above) {
		names, values := 0, 0
		for column, cell := range r.cells {
			if kind := classifyCell(cell); kind == kindText || isTimeHeader(r.getCell(l.timeColumn)) && kind != kindBlank {
				names++
			} else if kind != kindBlank && column != l.timeColumn {
				values++
			}
		}
		isTitle := r.countValues() == 1 && r.getCell(0) != "" && first.countValues() > 1
		underHeader := i > 0 && isTimeHeader(above[i-1].getCell(l.timeColumn))
		if names == 0 || values > 0 || isTitle || underHeader && l.isDataRowWithoutTime(r) {
			continue
		}
		l.header, l.firstLine = r.cells, r.line+1
		switch {
		case strings.EqualFold(r.getCell(l.timeColumn), "Label"):
			l.consoleRows = map[string][]string{}
			for _, heading := range above[:i] {
				l.consoleRows[strings.ToLower(heading.getCell(l.timeColumn))] = heading.cells
			}
		case underHeader && above[i-1].countValues() > 1 && timeUnitCell.MatchString(r.getCell(l.timeColumn)): // a row of units
			l.header = slices.Clone(above[i-1].cells)
			for column := range l.header {
				if unit := strings.Trim(r.getCell(column), "()[]"); unit != "" {
					l.header[column] = strings.TrimSpace(l.header[column] + " (" + unit + ")")
				}
			}
		}
		return
	}
}

var timeUnitCell = regexp.MustCompile(`(?i)^\W*$|^[(\[]|^utc$|yy|hh|^(ms|s|sec|min|h)$`)

// isDataRowWithoutTime reports whether every cell of r but the time has its column's kind.
func (l *layout) isDataRowWithoutTime(r row) bool {
	for i, kind := range l.kinds {
		if i != l.timeColumn && classifyCell(r.getCell(i)) != kind {
			return false
		}
	}
	return !isTimeHeader(r.getCell(l.timeColumn))
}

func (l *layout) getHeader(column int) string { return row{cells: l.header}.getCell(column) }

// getConsoleCell returns a column's cell in a row that the CloudWatch console writes above the header.
// name is "id", "statuscode" or "full label".
func (l *layout) getConsoleCell(name string, column int) string {
	return row{cells: l.consoleRows[name]}.getCell(column)
}
