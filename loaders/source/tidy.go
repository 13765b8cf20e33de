package source

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"strconv"
	"strings"

	"catdb/internal/num/parallel"
)

// A file is read in place if its lines fit in tidyLineBytes. Its parts are checked side by side.
const tidyLineBytes, tidyPartBytes = 1 << 18, 1 << 23

var (
	errUntidy = errors.New("a line is not part of a plain row")
	errQuotes = errors.New("a line's quotes are not closed")
)

// tidyLineEnd returns the one line end of a large file that needs no copy, as
// DuckDB spells it, and otherwise "".
func (r *reader) tidyLineEnd(ctx context.Context, firstLine string, l *layout) string {
	if l.linesAbove > 1 || l.dialect != (dialect{delimiter: l.delimiter}) || l.shortLines || r.Encoding != "" || r.isWorkbook() {
		return ""
	}
	file, err := os.Open(r.path)
	if err != nil {
		return ""
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil || info.Size() < headBytes {
		return ""
	}
	line, err := bufio.NewReaderSize(file, tidyLineBytes).ReadSlice('\n')
	if err != nil || strings.TrimPrefix(string(line), byteOrderMark) != firstLine {
		return ""
	}
	_, ending := cutEnding(line)
	err = parallel.For(ctx, int(info.Size()/tidyPartBytes)+1, func(part int) error {
		return l.checkTidy(io.NewSectionReader(file, int64(part)*tidyPartBytes, info.Size()), ending, tidyPartBytes, false)
	})
	if errors.Is(err, errQuotes) {
		err = l.checkTidy(io.NewSectionReader(file, 0, info.Size()), ending, int(info.Size()), true)
	}
	if err != nil {
		return ""
	}
	return strings.Trim(strconv.Quote(string(ending)), `"`)
}

// checkTidy looks at the lines that follow a line end in the first size bytes. Only a
// check from the file's start can tell which lines lie within a cell, and takes that.
func (l *layout) checkTidy(text io.Reader, ending []byte, size int, maySpan bool) error {
	lines := bufio.NewReaderSize(text, tidyLineBytes)
	line, err := lines.ReadSlice('\n')
	var row tidyRow
	for read := len(line); err == nil && read <= size; read += len(line) {
		if line, err = lines.ReadSlice('\n'); len(line) == 0 {
			break
		}
		content, end := cutEnding(line)
		switch plain := l.followTidy(&row, content); {
		case row.state != closed && !maySpan:
			return errQuotes
		case !plain, row.state == closed && err == nil && string(end) != string(ending):
			return errUntidy
		}
	}
	switch {
	case row.state != closed:
		return errUntidy
	case errors.Is(err, io.EOF):
		return nil
	}
	return err
}

// tidyRow is a row that may span lines.
type tidyRow struct {
	state quoting
	bytes int
	// unlikeRows marks one with a line too short to be a row that a stray quote swallowed.
	unlikeRows bool
}

// followTidy takes in a line, and reports whether DuckDB can read it as it is, with nothing to note.
func (l *layout) followTidy(row *tidyRow, line []byte) bool {
	switch {
	case row.state == open:
		_, row.state = l.resume(line)
		row.bytes += len(line) + len("\r\n")
		row.unlikeRows = row.unlikeRows || len(line) > 0 && bytes.Count(line, []byte{l.delimiter}) < len(l.labels)-1
		if row.bytes >= lineBytes {
			return false
		}
		return row.state == open || row.state == closed && row.unlikeRows && bytes.IndexByte(line, '\r') < 0
	case bytes.IndexByte(line, '\r') >= 0:
		return false
	case bytes.IndexByte(line, '"') >= 0:
		_, state := l.scan(line)
		if *row = (tidyRow{state: state, bytes: len(line)}); state != closed {
			return state == open
		}
	}
	return !l.isBlank(line) && l.header.foundIn(line) == nil
}
