package source

import (
	"bufio"
	"bytes"
	"errors"
	"slices"
	"strings"

	"catdb/internal/cell"
	"catdb/internal/pg/pgerr"
)

const byteOrderMark = "\ufeff"

var errBackslashes = errors.New(`the file writes a quote as \"`)

// bodyWriter copies the lines below the header as standard CSV, and empties those that are no rows.
type bodyWriter struct {
	*layout
	out  *bufio.Writer // keeps its first error for Flush
	line int
	// row is the one being written, which may span lines.
	row struct {
		first, bytes, cells int
		inQuotes            bool
		// likeRows holds while each of its lines would be a whole row by itself.
		likeRows bool
	}
	sawBackslash bool

	longest, emptyRows, headers, padded int
	// swallowed is the first and last line of the first cell that seems to hold rows.
	swallowed [2]int
	// emptyCells is the first line that has cells and no value, and gap the same once a row follows it.
	emptyCells, gap int
}

func (w *bodyWriter) write(line []byte) error {
	w.line++
	line, ending := cutEnding(line)
	line = w.mend(line, w.row.inQuotes)
	if !w.row.inQuotes {
		if skip, err := w.skips(line); skip || err != nil {
			_ = w.out.WriteByte('\n')
			return err
		}
		w.gap = w.emptyCells
		w.row.first, w.row.bytes, w.row.cells, w.row.likeRows = w.line, 0, 1, true
	}
	if w.row.inQuotes || w.shortLines || bytes.IndexByte(line, '"') >= 0 {
		if err := w.follow(line); err != nil {
			return err
		}
	}
	w.row.bytes += len(line) + len(ending)
	_, _ = w.out.Write(line)
	if w.row.inQuotes {
		_, _ = w.out.Write(ending)
		return nil
	}
	if lacking := len(w.labels) - w.row.cells; w.shortLines && lacking > 0 {
		w.padded++
		_, _ = w.out.WriteString(strings.Repeat(string(w.delimiter), lacking))
	}
	w.longest = max(w.longest, w.row.bytes)
	return w.out.WriteByte('\n')
}

// skips counts a line that is empty, or is the header of a file that was joined on.
func (w *bodyWriter) skips(line []byte) (bool, error) {
	if w.isBlank(line) {
		if w.emptyRows++; w.emptyCells == 0 && len(bytes.Trim(line, " ")) > 0 {
			w.emptyCells = w.line
		}
		return true, nil
	}
	names := w.header.foundIn(line)
	if names == nil {
		return false, nil
	}
	if !slices.Equal(names, w.header.names) {
		return false, pgerr.Invalid("line %d is a second header, with other columns or the columns in another order", w.line).
			WithHint("Split the file there, and load the parts together. If the line is data, give --data-row %d.", w.linesAbove+1)
	}
	w.headers++
	return true, nil
}

// follow keeps track of the row's cells and quotes.
func (w *bodyWriter) follow(line []byte) error {
	w.sawBackslash = w.sawBackslash || bytes.IndexByte(line, '\\') >= 0 && bytes.Contains(line, []byte(`\"`))
	continued, scan := w.row.inQuotes, w.scan
	if continued {
		scan = w.resume
	}
	cells, state := scan(line)
	if state == broken {
		return w.quoteError()
	}
	w.row.cells, w.row.inQuotes = w.row.cells+cells-1, state == open
	if (continued || state == open) && w.row.likeRows && len(line) > 0 {
		alone := dialect{delimiter: w.delimiter, strayQuotes: true}
		cells, _ := alone.scan(alone.mend(line, false))
		w.row.likeRows = cells == len(w.labels)
	}
	if continued && state == closed && w.row.likeRows && w.swallowed[0] == 0 {
		w.swallowed = [2]int{w.row.first, w.line}
	}
	return nil
}

func (w *bodyWriter) quoteError() error {
	if w.sawBackslash && !w.backslashes {
		return errBackslashes
	}
	return pgerr.Invalid("line %d is not valid CSV: a cell starts with a quote, and does not end with one", w.row.first).
		WithHint("If such quotes are part of the text, give --stray-quotes.")
}

func (w *bodyWriter) finish() error {
	if w.row.inQuotes {
		return w.quoteError()
	}
	return w.out.Flush()
}

// report says what the copy changed. The cells of a sheet are what they seem.
func (w *bodyWriter) report(table *Table, isSheet bool) {
	table.EmptyRows, table.Gap = w.emptyRows, w.gap
	if w.headers > 0 {
		table.note("skipped the header where it is repeated, in %d of the lines", w.headers)
	}
	if w.padded > 0 {
		table.note("filled %d of the lines with missing values, as they are short", w.padded)
	}
	if w.backslashes {
		table.note(`read \" as a quote`)
	}
	if w.swallowed[0] > 0 && !isSheet {
		table.note("warning: a quoted cell spans lines %d to %d, which look like rows; if they are, give --stray-quotes", w.swallowed[0], w.swallowed[1])
	}
}

// header recognizes a table's header further down. The zero value finds none.
type header struct {
	dialect
	names, sorted []string
	// The first name, the longest name and the least length rule out nearly all lines at once.
	first, longest []byte
	bytes          int
}

func newHeader(d dialect, names []string) header {
	if count(names, isFilled) < 2 {
		return header{}
	}
	longest := slices.MaxFunc(names, func(a, b string) int { return len(a) - len(b) })
	return header{dialect{delimiter: d.delimiter}, names, slices.Sorted(slices.Values(names)), []byte(names[0]), []byte(longest), len(strings.Join(names, ","))}
}

// foundIn returns a line's cells if they are the header's names in any order, or start as they do and are mostly the same.
func (h *header) foundIn(line []byte) []string {
	const paddingBytes = 4 // for quotes and spaces around a name
	if h.names == nil {
		return nil
	}
	line = bytes.TrimPrefix(line, []byte(byteOrderMark))
	rest, startsAlike := bytes.CutPrefix(bytes.TrimPrefix(line, []byte(`"`)), h.first)
	startsAlike = startsAlike && len(h.first) > 1 && len(rest) > 0 && (rest[0] == h.delimiter || rest[0] == '"')
	if !startsAlike && (len(line) < h.bytes || len(line) > h.bytes+paddingBytes*len(h.names) || !bytes.Contains(line, h.longest)) {
		return nil
	}
	if !startsAlike && slices.ContainsFunc(h.names, func(name string) bool { return !bytes.Contains(line, []byte(name)) }) {
		return nil
	}
	found := h.records([]string{string(line)})
	if len(found) != 1 {
		return nil
	}
	if sorted := slices.Sorted(slices.Values(found[0].cells)); slices.Equal(sorted, h.sorted) || startsAlike && h.resembles(found[0]) {
		return found[0].cells
	}
	return nil
}

// resembles reports whether a row could be the header of a file with some other columns.
func (h *header) resembles(row record) bool {
	shared := count(row.cells, func(text string) bool { return slices.Contains(h.names, text) })
	return row.numbers() == 0 && count(row.cells, cell.IsMissing) == 0 && !repeats(row.cells) && 2*shared > len(h.names)
}
