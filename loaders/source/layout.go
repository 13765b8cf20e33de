package source

import (
	"encoding/csv"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"catdb/cell"
	"catdb/engine"
	"catdb/pgerr"
)

// headRows is how many lines are searched for the delimiter and the header.
const headRows = 200

// layout is where the table lies in a delimited text.
type layout struct {
	delimiter  rune
	labels     []string
	bare       bool
	titleLines int
	linesAbove int // above the first row of data
	doubt      *pgerr.Error
}

// record is a row that holds something, with its cells trimmed.
type record struct {
	cells       []string
	first, last int // lines, from 1
}

func findLayout(head []string, options Options) (*layout, error) {
	text := strings.Join(head, "\n")
	if strings.Contains(text, "\x00") {
		return nil, errNotText
	}
	delimiter, err := chooseDelimiter(text, options.Delimiter)
	if err != nil {
		return nil, err
	}
	records := parseRecords(text, delimiter)
	if len(records) == 0 {
		return nil, errEmpty
	}
	at, err := firstRow(records, options)
	if err != nil {
		return nil, err
	}
	first := records[at]
	l := &layout{delimiter: delimiter}
	if at > 0 {
		l.titleLines = first.first - 1
	}
	if options.HeaderRow == 0 && isData(records[at:], options) {
		l.bare, l.labels, l.linesAbove = true, make([]string, len(first.cells)), first.first-1
		return l, checkWidth(records[at:])
	}
	l.labels, l.linesAbove = headerLabels(records, at), first.last
	if options.HeaderRow == 0 {
		l.doubt = doubtHeader(records[at:])
	}
	if !utf8.ValidString(strings.Join(l.labels, "")) {
		return nil, pgerr.Invalid("line %d is not UTF-8 text", first.first).WithHint(encodingHint)
	}
	return l, nil
}

func (l *layout) table() *Table {
	table := &Table{Bare: l.bare, HeaderDoubt: l.doubt}
	for _, label := range l.labels {
		table.Columns = append(table.Columns, Column{Label: label, Type: engine.Varchar.Type(), Untyped: true})
	}
	if l.titleLines > 0 {
		table.note("the table starts in row %d, below a title", l.titleLines+1)
	}
	return table
}

func parseRecords(text string, delimiter rune) (records []record) {
	rows := csv.NewReader(strings.NewReader(text))
	rows.Comma, rows.FieldsPerRecord, rows.LazyQuotes = delimiter, -1, true
	rows.TrimLeadingSpace = delimiter != '\t' && delimiter != ' '
	for {
		cells, err := rows.Read()
		if err != nil {
			return records
		}
		row := record{cells: cells}
		row.first, _ = rows.FieldPos(0)
		row.last = row.first + strings.Count(strings.Join(cells, ""), "\n")
		for i := range cells {
			cells[i] = strings.TrimSpace(cells[i])
		}
		if row.filled() > 0 {
			records = append(records, row)
		}
	}
}

// chooseDelimiter takes the one that gives the most rows the same width. A
// comma loses ties, since it may be a decimal mark.
func chooseDelimiter(text, given string) (rune, error) {
	if given == "tab" || given == `\t` {
		return '\t', nil
	}
	if given != "" {
		if len(given) > 1 || strings.ContainsAny(given, "\"\r\n") {
			return 0, pgerr.Invalid("--delimiter takes one character, or the word tab")
		}
		return rune(given[0]), nil
	}
	best, most := ',', 0
	for _, delimiter := range "\t;,|" {
		records := parseRecords(text, delimiter)
		if width, rows := commonWidth(records); width > 1 && rows > most {
			best, most = delimiter, rows
		}
	}
	// Spaces also occur in ids, so they split only rows that are mostly numbers.
	if records := parseRecords(text, ' '); most == 0 && len(records) > 0 {
		if last := records[len(records)-1]; last.numbers() > 1 && 2*last.numbers() > len(last.cells) {
			return ' ', nil
		}
	}
	return best, nil
}

func commonWidth(records []record) (width, rows int) {
	counts := map[int]int{}
	for _, row := range records {
		n := len(row.cells)
		if counts[n]++; counts[n] >= rows {
			width, rows = n, counts[n]
		}
	}
	return width, rows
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
	widest := 0
	for _, row := range records {
		widest = max(widest, row.filled())
	}
	for at, row := range records[:len(records)-1] {
		next := records[at+1]
		switch {
		case row.names(options.Expected) && 2*row.filled() >= widest && !next.names(options.Expected):
			return at, nil
		case len(row.cells) == 2 && row.cells[0] == "" && len(next.cells) == 2: // one column under row names
			return at, nil
		case row.isMeasured() && next.isMeasured() && len(row.cells) == len(next.cells): // a matrix that starts with gaps
			return at, nil
		case 2*row.filled() <= widest, row.isComment() && (next.isComment() || len(row.cells) != len(next.cells)):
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
func checkWidth(records []record) error {
	first := records[0]
	if width, rows := commonWidth(records); rows > 1 && len(first.cells) != width && first.filled() != records[1].filled() {
		return pgerr.Invalid("line %d has %d cells, and most lines have %d", first.first, len(first.cells), width).
			WithHint("Mend or remove that line. If the table was misread, give --delimiter.")
	}
	return nil
}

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

func headerLabels(records []record, at int) []string {
	labels := slices.Clone(records[at].cells)
	labels[0] = strings.TrimPrefix(labels[0], "# ") // as numpy.savetxt writes it
	if body := records[at+1:]; len(body) > 0 {
		switch width, _ := commonWidth(body); {
		case width == len(labels)+1 && slices.ContainsFunc(body, record.endsFilled):
			labels = slices.Insert(labels, 0, "") // R's write.table gives row names no header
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
