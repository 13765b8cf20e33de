package source

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"catdb/internal/cell"
	"catdb/internal/pg/pgerr"
)

// This file has the checks of a first row that could be either a header or data.

// doubtHeader returns the fault of a header that could as well be the damaged first row of a matrix.
func doubtHeader(records []record) *pgerr.Error {
	header := records[0]
	stray := slices.IndexFunc(header.cells, func(text string) bool { return !isNumber(text) })
	values := count(header.cells, func(text string) bool { return isNumber(text) || isFilled(text) && cell.IsMissing(text) })
	if stray < 0 || 2*values < len(header.cells) || len(records) < 2 || !records[1].isMeasured() {
		return nil
	}
	return pgerr.Invalid("line %d was taken for a header, because %.80q in its column %d is not a number", header.first, header.cells[stray], stray+1).
		WithHint("If the file is a matrix, mend that cell. If the line is the header, say which column has the ids with --map stimulus=COLUMN.")
}

// likeness compares a row with those below it, column by column.
type likeness struct {
	// overNumbers counts the words that stand above a column of numbers.
	overNumbers int
	// recurring counts the words that come again in their column.
	recurring int
}

func compare(row record, below []record) (l likeness) {
	for i, text := range row.cells {
		if cell.IsMissing(text) || isNumber(text) {
			continue
		}
		var numbers, words, same int
		for _, other := range below {
			switch {
			case i >= len(other.cells) || cell.IsMissing(other.cells[i]) || len(row.cells) > 1 && row.numbers() == 0 && slices.Equal(other.cells, row.cells):
			case isNumber(other.cells[i]):
				numbers++
			case other.cells[i] == text:
				same++
			default:
				words++
			}
		}
		if same > 0 {
			l.recurring++
		} else if numbers > 0 && words == 0 {
			l.overNumbers++
		}
	}
	return l
}

// checkHeader refuses a header that is almost surely data, and notes one that may be.
func (l *layout) checkHeader(records []record, options Options) error {
	first := records[0]
	if len(options.Columns) > 0 {
		l.note("line %d was taken for a header, which --columns renames; if it is data, give --data-row %[1]d", first.first)
		return nil
	}
	if first.names(options.Expected) || first.cells[0] == "" && first.numbers() != 1 {
		return nil
	}
	switch like := compare(first, records[1:]); {
	case like.overNumbers > 0 && 2*first.numbers() < len(first.cells):
	case like.overNumbers == 0 && first.numbers() > 0 && like.recurring > 0:
		return pgerr.Invalid("line %d looks like data, so the file seems to have no header", first.first).
			WithHint("Name its columns with --columns A,B,… If that line is the header, give --header-row %d.", first.first)
	case first.numbers() > 0, 2*like.recurring >= len(first.cells):
		l.note("line %d was taken for the header, but may be data; if it is, give --data-row %[1]d and --columns", first.first)
	}
	return nil
}

// checkFirstRow notes a first row of data that looks like a header.
func (l *layout) checkFirstRow(body []record) {
	if len(body) < 2 {
		return
	}
	first := body[0]
	numbered := l.bare && len(first.cells) > 2
	for i, text := range first.cells {
		numbered = numbered && text == strconv.Itoa(i+1)
	}
	switch {
	case numbered:
		l.note("line %d was taken for data, but may number the columns; if it does, give --header-row %[1]d", first.first)
	case l.bare && !slices.ContainsFunc(body, func(row record) bool { return row.numbers() > 0 }) && compare(first, body[1:]).recurring == 0:
		l.note("line %d was taken for data; if it is a header, give --header-row %[1]d", first.first)
	case first.numbers() == 0 && first.filled() > 1 && compare(first, body[1:]).overNumbers > 0:
		l.note("warning: line %d looks like a second header; if it is, give --data-row %d", first.first, body[1].first)
	}
}

// qualtricsRows counts the rows of questions and import ids that Qualtrics writes below the header.
func qualtricsRows(records []record) int {
	isImportID := func(text string) bool { return strings.HasPrefix(text, `{"ImportId"`) }
	for below := 1; below <= 2 && below < len(records); below++ {
		if slices.ContainsFunc(records[below].cells, isImportID) {
			return below
		}
	}
	if at := slices.Index(records[0].cells, "ResponseId"); at >= 0 && len(records) > 1 && slices.Index(records[1].cells, "Response ID") == at {
		return 1
	}
	return 0
}

var ePrimeType = regexp.MustCompile(`^(STRING|INTEGER|FLOAT|REAL|DOUBLE|LONG|DATE|TIME)$`)

// ePrimeHeader returns the row of names in E-DataAid's text export, which
// follows rows of types, roles and levels. It returns 0 for another file.
func ePrimeHeader(records []record) int {
	for at := 0; at < 2 && at+3 < len(records); at++ {
		if types := records[at]; count(types.cells, ePrimeType.MatchString) > 1 && records[at+1].numbers() == 0 && records[at+2].isMeasured() {
			return at + 3
		}
	}
	return 0
}
