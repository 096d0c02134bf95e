package series

import (
	"bytes"
	"cmp"
	"encoding/csv"
	"errors"
	"io"
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/ecssim/ecssim/internal/inputfile"
)

// table reads the rows of a CSV file. It resolves an ambiguous cell, such as 03/04/2026 or 1.234, from
// the rest of its column.
type table struct {
	source
	timeline
	options         Options
	lineCount       lineCounter
	decimalMarks    map[int]byte // each column's decimal mark, inferred on demand
	numericTime     numericTimeFormat
	labelColumns    []int   // that name each row's series; nil unless in long format
	previousTime    instant // the last row's time
	wrapsAtMidnight bool    // clock times continue past midnight
	skippedRowCount int64   // totals and notes among the rows
}

// lineCounter is a writer that counts line endings.
type lineCounter int

func (c *lineCounter) Write(text []byte) (int, error) {
	*c += lineCounter(bytes.Count(text, []byte("\n")))
	return len(text), nil
}

func openTable(s source, options Options) (*table, error) {
	// Decompression is much faster than parsing, so check the size and encoding first.
	r, err := inputfile.OpenText(s.fsys, s.path, maxCSVBytes)
	if err != nil {
		return nil, err
	}
	defer r.Close()
	t := &table{source: s, options: options, decimalMarks: map[int]byte{}}
	if _, err := io.Copy(&t.lineCount, s.normalizeLineEndings(r)); err != nil {
		return nil, err
	}
	switch t.kinds[t.timeColumn] {
	case kindNumber:
		err = t.inferNumericTimeFormat()
	case kindElapsed:
		t.isElapsed = true
	case kindClock:
		err = t.inferMidnightWrap()
	}
	return t, err
}

const misplacedQuoteMessage = "a quote is misplaced or never closed; correct the line"

var errStopIteration = errors.New("stop iteration")

// commentPrefix matches a comment, but not a spreadsheet's #REF! or #N/A, which denote lost data.
var commentPrefix = regexp.MustCompile(`^#([^A-Z]|[A-Z][a-z]|$)`)

var totalWord = compileWordPattern(`totals?|sum|summe|gesamt|average|avg|mean|max|maximum|min|minimum|合計|総計|平均`)

// forEachRow visits the data rows. Their cells are valid only during the call. visit may return
// errStopIteration to stop without an error.
func (t *table) forEachRow(visit func(row) error) error {
	f, err := inputfile.OpenText(t.fsys, t.path, maxCSVBytes)
	if err != nil {
		return err
	}
	defer f.Close()
	limited := &io.LimitedReader{R: t.normalizeLineEndings(f)}
	reader := newCSVReader(limited, t.separator)
	reader.ReuseRecord = true
	var skipped int64
	for line := 0; ; {
		limited.N = maxCSVRowBytes
		reader.LazyQuotes = line < t.firstLine-1 // titles are free text
		cells, err := reader.Read()
		var invalid *csv.ParseError
		switch {
		case limited.N == 0:
			return newInputError(t.path, line+1, "",
				"the row is longer than the limit of %d MiB; check for a quote that is never closed", maxCSVRowBytes>>20)
		case err == io.EOF:
			t.skippedRowCount = skipped
			return nil
		case errors.As(err, &invalid):
			return newInputError(t.path, invalid.StartLine, "", "%s", misplacedQuoteMessage)
		case err != nil:
			return err
		}
		line, _ = reader.FieldPos(0)
		for i := range cells {
			cells[i] = normalizeCell(cells[i])
		}
		r := row{line, cells}
		switch {
		case line < t.firstLine || r.countValues() == 0:
		case t.isAnnotationRow(r):
			skipped++
		case t.header != nil && len(cells) > len(t.header) && row{cells: cells[len(t.header):]}.countValues() > 0:
			return newInputError(t.path, line, "",
				"the row has %d cells and the header has %d; quote any value that holds a %q, such as a number in thousands",
				len(cells), len(t.header), t.separator)
		default:
			if err := visit(r); err == errStopIteration {
				return nil
			} else if err != nil {
				return err
			}
		}
	}
}

// isAnnotationRow reports whether r is a total, a note or a repeated header.
func (t *table) isAnnotationRow(r row) bool {
	cell := r.getCell(t.timeColumn)
	if hasLeadingDigit(cell) || classifyCell(cell) > kindText {
		return false
	}
	leading := r.cells[:min(len(r.cells), t.timeColumn+1)]
	isTotal := slices.ContainsFunc(leading, func(c string) bool { return totalWord.MatchString(normalizeName(c)) })
	isNote := commentPrefix.MatchString(r.getCell(0)) || len(t.kinds) > 1 && r.countValues() == 1 && classifyCell(r.getCell(0)) == kindText
	return isTotal || isNote || t.header != nil && slices.Equal(r.cells, t.header)
}

// parseValue parses a numeric cell that is not a gap.
func (t *table) parseValue(r row, column int) (float64, error) {
	cell, multiplier, _ := splitFormattedValue(r.getCell(column))
	mark := detectDecimalMark(cell)
	if mark == ambiguousMark {
		if t.decimalMarks[column] == 0 {
			if err := t.inferDecimalMark(r, column); err != nil {
				return 0, err
			}
		}
		mark = t.decimalMarks[column]
	}
	v, ok := parseNumber(cell, mark)
	if !ok || math.IsInf(v*multiplier, 0) {
		return 0, newInputError(t.path, r.line, "",
			"%s is not a finite number; write a plain number, or leave the cell empty for a gap", quoteText(cell))
	}
	return v * multiplier, nil
}

// inferDecimalMark sets the decimal mark of column, for an ambiguous cell such as 1.234.
func (t *table) inferDecimalMark(at row, column int) error {
	err := t.forEachRow(func(r row) error {
		cell, _, _ := splitFormattedValue(r.getCell(column))
		if mark := detectDecimalMark(cell); (mark == '.' || mark == ',') && classifyCell(cell) == kindNumber {
			t.decimalMarks[column] = mark
			return errStopIteration
		}
		return nil
	})
	if err != nil || t.decimalMarks[column] != 0 {
		return err
	}
	// Spreadsheets separate with commas only where the decimal mark is a point,
	// and with tabs in any locale. A count has no fraction, so its mark separates thousands.
	cell := at.getCell(column)
	isCount := column != t.timeColumn && cmp.Or(t.options.Unit, parseUnit(t.getHeader(column))) == Count && isAllDigits(cell[len(cell)-1:])
	hasPoint := strings.Contains(cell, ".")
	switch {
	case t.separator == ',', t.separator != ';' && hasPoint != isCount:
		t.decimalMarks[column] = '.'
	case t.separator == ';' && isCount && hasPoint:
		t.decimalMarks[column] = ','
	default:
		return newInputError(t.path, at.line, "",
			"%s could have a thousands separator or a decimal mark, and no other row shows which; save the column without thousands separators, and with fewer or more than three decimals",
			quoteText(cell))
	}
	return nil
}

// findValueColumns returns the indexes of the numeric columns other than the time.
func (t *table) findValueColumns() (columns []int) {
	for i, kind := range t.kinds {
		// A named column may have only gaps or invalid values in the first rows.
		named := kind == kindBlank && t.getHeader(i) != "" || parseUnit(t.getHeader(i)) != ""
		if i != t.timeColumn && (kind == kindNumber || named) {
			columns = append(columns, i)
		}
	}
	return columns
}
