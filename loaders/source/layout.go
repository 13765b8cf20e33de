package source

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"catdb/engine"
	"catdb/internal/cell"
	"catdb/internal/pg/pgerr"
)

// headRows is how many rows are searched for the delimiter and the header.
const headRows = 200

// layout is where the table lies in a delimited text.
type layout struct {
	dialect
	labels     []string
	header     header
	bare       bool
	shortLines bool
	linesAbove int // above the first row of data
	doubt      *pgerr.Error
	notes      []string
}

func (l *layout) note(format string, args ...any) {
	l.notes = append(l.notes, fmt.Sprintf(format, args...))
}

// record is a row that holds something, with its cells trimmed.
type record struct {
	cells       []string
	first, last int // lines, from 1
}

func findLayout(head []string, options Options, backslashes bool) (l *layout, err error) {
	if err := checkHead(head); err != nil {
		return nil, err
	}
	l = &layout{shortLines: options.ShortLines}
	if l.dialect, err = chooseDialect(head, options, backslashes); err != nil {
		return nil, err
	}
	records := l.records(head)
	if len(records) == 0 {
		return nil, errEmpty
	}
	at, err := firstRow(records, options)
	if err != nil {
		return nil, err
	}
	data := slices.IndexFunc(records, func(row record) bool { return row.first >= options.DataRow })
	switch {
	case options.DataRow > 0 && (data < 0 || options.DataRow <= options.HeaderRow):
		return nil, pgerr.Invalid("--data-row %d is not a row below the header", options.DataRow)
	case options.DataRow > 0 && at >= data, options.HeaderRow == 0 && isData(records[at:], options):
		if options.DataRow > 0 {
			at = data
		}
		err = l.withoutHeader(records[at:], options)
	default:
		err = l.underHeader(records, at, options)
	}
	if at > 0 && options.DataRow == 0 {
		l.note("the table starts in row %d, below a title; if not, give --header-row or --data-row", records[at].first)
	}
	return l, err
}

func checkHead(head []string) error {
	if slices.ContainsFunc(head, func(line string) bool { return strings.Contains(line, "\x00") }) {
		return errNotText
	}
	if len(head) > 0 && strings.HasPrefix(head[0], "*** Header Start ***") {
		return pgerr.Invalid("this is E-Prime's log of a session, not a table").
			WithHint("Open the session's .edat file in E-DataAid, export it as text, and load that.")
	}
	return nil
}

func (l *layout) withoutHeader(body []record, options Options) error {
	width := len(body[0].cells)
	if l.shortLines {
		width = max(len(options.Columns), len(slices.MaxFunc(body, func(a, b record) int { return len(a.cells) - len(b.cells) }).cells))
	} else if err := checkWidth(body, len(options.Columns)); err != nil {
		return err
	}
	l.bare, l.labels, l.linesAbove = true, make([]string, width), body[0].first-1
	if options.DataRow == 0 && !options.Headless {
		l.checkFirstRow(body)
	}
	return nil
}

func (l *layout) underHeader(records []record, at int, options Options) error {
	first := records[at]
	l.labels, l.linesAbove = headerLabels(records, at), max(first.last, options.DataRow-1)
	if !utf8.ValidString(strings.Join(l.labels, "")) {
		return pgerr.Invalid("line %d is not UTF-8 text", first.first).WithHint(encodingHint)
	}
	if options.DataRow > 0 {
		return nil
	}
	l.header = newHeader(l.dialect, first.cells)
	extra := qualtricsRows(records[at:])
	if extra > 0 {
		l.linesAbove = records[at+extra].last
		l.note("skipped Qualtrics' description of the columns, up to line %d", l.linesAbove)
	}
	l.checkFirstRow(records[at+extra+1:])
	if options.HeaderRow > 0 || extra > 0 {
		return nil
	}
	l.doubt = doubtHeader(records[at:])
	return l.checkHeader(records[at:], options)
}

func (l *layout) table() *Table {
	table := &Table{Bare: l.bare, HeaderDoubt: l.doubt, Notes: l.notes}
	for _, label := range l.labels {
		table.Columns = append(table.Columns, Column{Label: label, Type: engine.Varchar.Type(), Untyped: true})
	}
	return table
}

// firstRow finds the header, or the first row of a table that has none.
func firstRow(records []record, options Options) (int, error) {
	if options.HeaderRow > 0 {
		at := slices.IndexFunc(records, func(row record) bool { return row.first == options.HeaderRow })
		if at < 0 {
			return 0, pgerr.Invalid("row %d, which --header-row names, is empty", options.HeaderRow)
		}
		return at, nil
	}
	// Short lines would pass for titles.
	if at := ePrimeHeader(records); at > 0 || options.ShortLines {
		return at, nil
	}
	widest := 0
	for _, row := range records {
		widest = max(widest, row.filled())
	}
	// Where every row starts with #, as colours do, it marks no comment.
	hasComments := slices.ContainsFunc(records, func(row record) bool { return !row.isComment() })
	for at, row := range records[:len(records)-1] {
		next := records[at+1]
		switch {
		case row.names(options.Expected) && 2*row.filled() >= widest && !next.names(options.Expected):
			return at, nil
		case len(row.cells) == 2 && row.cells[0] == "" && len(next.cells) == 2: // one column under row names
			return at, nil
		case row.isMeasured() && next.isMeasured() && len(row.cells) == len(next.cells): // a matrix that starts with gaps
			return at, nil
		case 2*row.filled() <= widest, hasComments && row.isComment() && (next.isComment() || len(row.cells) != len(next.cells)):
		case next.numbers() > 0 || next.filledAfterFirst() <= row.filledAfterFirst():
			return at, nil
		}
	}
	return len(records) - 1, nil
}

// isData reports whether the first record is a row of data and not a header.
func isData(records []record, options Options) bool {
	first := records[0]
	switch {
	case options.Headless:
		return true
	case first.names(options.Expected), first.isColumnNumbers() && (len(options.Columns) == 0 || first.cells[0] == ""):
		return false
	case first.isMeasured():
		return first.cells[0] != ""
	case len(options.Columns) == 0:
		return false
	}
	// --columns renames a header that repeats its names, or stands above numbers.
	given := make([]string, len(options.Columns))
	for i, label := range options.Columns {
		given[i] = cell.Name(label)
	}
	aboveNumbers := len(records) > 1 && first.numbers() == 0 && records[1].numbers() > 0
	return !aboveNumbers && !first.names(given)
}

// checkWidth blames the first row of a matrix if that is the odd one. DuckDB would blame the second.
func checkWidth(records []record, named int) error {
	first := records[0]
	if len(first.cells) < named && slices.ContainsFunc(records, func(row record) bool { return len(row.cells) == named }) {
		return pgerr.Invalid("line %d has %d cells, and --columns names %d", first.first, len(first.cells), named).WithHint(widthHint)
	}
	if width, rows := commonWidth(records); rows > 1 && len(first.cells) != width && first.filled() != records[1].filled() {
		return pgerr.Invalid("line %d has %d cells, and most lines have %d", first.first, len(first.cells), width).
			WithHint(widthHint)
	}
	return nil
}

func headerLabels(records []record, at int) []string {
	labels := slices.Clone(records[at].cells)
	labels[0] = strings.TrimPrefix(labels[0], "# ") // as numpy.savetxt writes it
	if body := records[at+1:]; len(body) > 0 {
		switch width, _ := commonWidth(body); {
		case width == len(labels)+1 && slices.ContainsFunc(body, record.endsFilled):
			labels = slices.Insert(labels, 0, "") // R's write.table gives row names no header
		case width == len(labels)-1 && labels[0] == "#":
			labels = labels[1:] // numpy.savetxt again, with spaces between cells
		case width == len(labels)-1 && labels[width] == "":
			labels = labels[:width]
		}
	}
	if at > 0 && repeats(labels) {
		if grouped := underGroups(labels, records[at-1].cells); !repeats(grouped) {
			return grouped
		}
	}
	return labels
}

// underGroups puts before each label the heading that spans it in the row above.
func underGroups(labels, above []string) []string {
	grouped, group := make([]string, len(labels)), ""
	for i, label := range labels {
		if i < len(above) && above[i] != "" {
			group = above[i]
		}
		if grouped[i] = label; label != "" && slices.Contains(slices.Concat(labels[:i], labels[i+1:]), label) {
			grouped[i] = strings.TrimSpace(group + " " + label)
		}
	}
	return grouped
}

func repeats(labels []string) bool {
	named := slices.DeleteFunc(slices.Sorted(slices.Values(labels)), func(label string) bool { return label == "" })
	return len(slices.Compact(named)) < len(named)
}

func (r record) filled() int { return count(r.cells, isFilled) }

// filledAfterFirst leaves out the column where row names lie under no header.
func (r record) filledAfterFirst() int { return count(r.cells[1:], isFilled) }

func (r record) endsFilled() bool { return isFilled(r.cells[len(r.cells)-1]) }

func (r record) isComment() bool { return strings.HasPrefix(r.cells[0], "#") }

func (r record) numbers() int { return count(r.cells, isNumber) }

// isMeasured reports whether the row holds numbers, and otherwise only missing values.
func (r record) isMeasured() bool {
	return r.numbers() > 0 && r.numbers()+count(r.cells, cell.IsMissing) == len(r.cells)
}

func isNumber(text string) bool {
	_, class := cell.Notation{}.Read(text)
	return class.Has(cell.Number | cell.Code)
}

func (r record) names(names []string) bool {
	return slices.ContainsFunc(r.cells, func(label string) bool { return slices.Contains(names, cell.Name(label)) })
}

// isColumnNumbers recognizes the header 0,1,2,… that pandas gives a matrix. Two
// such cells could well be data.
func (r record) isColumnNumbers() bool {
	if r.cells[0] == "" {
		return IsNumbering(r.cells[1:])
	}
	return len(r.cells) > 2 && IsNumbering(r.cells)
}

func isFilled(text string) bool { return text != "" }

func count(cells []string, test func(string) bool) (n int) {
	for _, text := range cells {
		if test(text) {
			n++
		}
	}
	return n
}

// IsNumbering reports whether the labels are 0, 1, 2, … or V1, V2, …, which
// pandas and R give to columns that have no names.
func IsNumbering(labels []string) bool {
	for i, label := range labels {
		if label != strconv.Itoa(i) && label != "V"+strconv.Itoa(i+1) {
			return false
		}
	}
	return len(labels) > 0
}
