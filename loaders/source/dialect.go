package source

import (
	"bytes"
	"encoding/csv"
	"regexp"
	"slices"
	"strings"

	"catdb/internal/pg/pgerr"
)

// dialect is how a text separates and quotes its cells.
type dialect struct {
	delimiter byte
	// aligned takes a run of spaces for one delimiter.
	aligned bool
	// backslashes reads \" as a quote within a cell, as OpenSesame and R's write.table mean it.
	backslashes bool
	// strayQuotes takes a quote that its line does not close for text.
	strayQuotes bool
}

// quoting is the state in which a cell or a line ends.
type quoting int

const (
	closed quoting = iota
	open           // the cell goes on in the next line
	broken         // text follows the closing quote
)

// cutCell returns the length of the first cell. One that is not closed ends at the first delimiter.
func (d dialect) cutCell(line []byte) (end int, state quoting) {
	start := 0
	if len(line) > 0 && line[0] == ' ' && d.delimiter != ' ' {
		start++ // DuckDB allows one space before a quote
	}
	if start < len(line) && line[start] == '"' {
		if end, state = d.closeQuote(line, start+1); state == closed {
			return end, closed
		}
	}
	if end = bytes.IndexByte(line, d.delimiter); end < 0 {
		end = len(line)
	}
	return end, state
}

func (d dialect) closeQuote(line []byte, at int) (end int, state quoting) {
	// Most cells are too short for bytes.IndexByte to pay.
	for ; ; at++ {
		for at < len(line) && line[at] != '"' {
			at++
		}
		if at == len(line) {
			return 0, open
		}
		if at++; at == len(line) || line[at] != '"' {
			break
		}
	}
	for at < len(line) && line[at] == ' ' && d.delimiter != ' ' {
		at++
	}
	if at < len(line) && line[at] != d.delimiter {
		return 0, broken
	}
	return at, closed
}

// scan counts a line's cells, up to the first that is not closed.
func (d dialect) scan(line []byte) (cells int, state quoting) {
	for {
		end, state := d.cutCell(line)
		if cells++; state != closed || end == len(line) {
			return cells, state
		}
		line = line[end+1:]
	}
}

// resume is scan for a line that starts within quotes.
func (d dialect) resume(line []byte) (cells int, state quoting) {
	quote := bytes.IndexByte(line, '"')
	if quote < 0 {
		return 1, open
	}
	end, state := d.closeQuote(line, quote)
	if state != closed || end == len(line) {
		return 1, state
	}
	cells, state = d.scan(line[end+1:])
	return cells + 1, state
}

// mend rewrites a line as standard CSV. inQuotes says that it starts within a cell.
func (d dialect) mend(line []byte, inQuotes bool) []byte {
	if d.backslashes {
		line = bytes.ReplaceAll(line, []byte(`\"`), []byte(`""`))
	}
	if inQuotes || !d.aligned && !d.strayQuotes {
		return line
	}
	mended := make([]byte, 0, len(line))
	for {
		if d.aligned {
			line = bytes.TrimLeft(line, " ")
		}
		end, state := d.cutCell(line)
		switch {
		case state == closed:
			mended = append(mended, line[:end]...)
		case !d.strayQuotes:
			return append(mended, line...)
		default:
			mended = append(append(append(mended, '"'), bytes.ReplaceAll(line[:end], []byte(`"`), []byte(`""`))...), '"')
		}
		if end == len(line) || d.aligned && len(bytes.TrimLeft(line[end:], " ")) == 0 {
			return mended
		}
		mended, line = append(mended, d.delimiter), line[end+1:]
	}
}

// isBlank reports whether a line holds only separators and empty cells.
func (d dialect) isBlank(line []byte) bool {
	for _, b := range line {
		if b != d.delimiter && b != ' ' && b != '\t' && b != '"' {
			return false
		}
	}
	return bytes.Count(line, []byte(`"`))%2 == 0 && !bytes.Contains(line, []byte(`"""`))
}

// records parses lines leniently, and leaves out the empty ones.
func (d dialect) records(lines []string) (records []record) {
	var text bytes.Buffer
	for _, line := range lines {
		content, _ := cutEnding([]byte(line))
		text.Write(d.mend(content, false))
		text.WriteByte('\n')
	}
	rows := csv.NewReader(&text)
	rows.Comma, rows.FieldsPerRecord, rows.LazyQuotes = rune(d.delimiter), -1, true
	rows.TrimLeadingSpace = d.delimiter != '\t' && d.delimiter != ' '
	for {
		cells, err := rows.Read()
		if err != nil {
			return records
		}
		row := record{cells: cells}
		row.first, _ = rows.FieldPos(0)
		row.last = min(len(lines), row.first+strings.Count(strings.Join(cells, ""), "\n"))
		for i := range cells {
			cells[i] = strings.TrimSpace(cells[i])
		}
		if row.filled() > 0 {
			records = append(records, row)
		}
	}
}

// quotedNames matches the header of R's write.table, which only spaces can split.
var quotedNames = regexp.MustCompile(`^"[^"]*"( "[^"]*")+[\r\n]`)

// chooseDialect takes the delimiter that gives the most rows the same width. A
// comma loses ties, since it may be a decimal mark.
func chooseDialect(head []string, options Options, backslashes bool) (dialect, error) {
	d := dialect{backslashes: backslashes, strayQuotes: options.StrayQuotes}
	switch given := options.Delimiter; {
	case given == "tab" || given == `\t`:
		d.delimiter = '\t'
	case given == "spaces":
		d.delimiter, d.aligned = ' ', true
	case len(given) > 1 || strings.ContainsAny(given, "\"\r\n"):
		return d, pgerr.Invalid("--delimiter takes one character, or the word tab or spaces")
	case given != "":
		d.delimiter = given[0]
	}
	if d.delimiter != 0 {
		return d, nil
	}
	if len(head) > 0 && quotedNames.MatchString(head[0]) {
		d.delimiter = ' '
		return d, nil
	}
	best, most := d, 0
	best.delimiter = ','
	for _, d.delimiter = range []byte("\t;,|") {
		if width, rows := commonWidth(d.records(head)); width > 1 && rows > most {
			best, most = d, rows
		}
	}
	if most == 0 {
		if spaced, splits := d.spaced(head, options); splits {
			return spaced, nil
		}
	}
	return best, nil
}

// spaced tries spaces as the delimiter. They also occur in ids, so they split only rows
// that are mostly numbers, or that all match a header.
func (d dialect) spaced(head []string, options Options) (spaced dialect, splits bool) {
	d.delimiter = ' '
	records := d.records(head)
	if slices.ContainsFunc(records, func(row record) bool { return row.filled() < len(row.cells) }) {
		aligned := d
		aligned.aligned = true
		joined := aligned.records(head)
		// Where single spaces give the more even table, two of them enclose an empty cell.
		_, even := commonWidth(records)
		if _, evenAligned := commonWidth(joined); evenAligned >= even {
			d, records = aligned, joined
		}
	}
	if len(records) == 0 {
		return d, false
	}
	first, last := records[0], records[len(records)-1]
	if last.numbers() > 1 && 2*last.numbers() > len(last.cells) {
		return d, true
	}
	width, rows := commonWidth(records)
	switch {
	case options.Headless || width < 2 || rows < 2:
		return d, false
	case width == len(options.Columns), first.names(options.Expected) && len(first.cells) > 1:
		return d, true
	}
	if len(first.cells) == width-1 && width > 2 {
		rows++ // R gives row names no header
	}
	return d, rows == len(records) && first.numbers() == 0 && last.numbers() > 0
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
