package copyio

import (
	"bufio"
	"errors"
	"io"

	"github.com/jackc/pgerrcode"

	"catdb/internal/pg/pgerr"
)

// MaxRowBytes is the size of the largest row that COPY FROM takes.
const MaxRowBytes = 64 << 20

const readBlock = 128 << 10

// records cuts COPY data into rows of fields. A nil field is NULL.
type records struct {
	*Layout
	scanner *bufio.Scanner
	line    int // counts from 1, the header included
	fields  [][]byte

	lineEnd   string    // that of the first line, which the others must share
	special   [256]bool // the bytes at which the search for a line's end stops
	plain     bool      // the line has no quote or escape
	sawHeader bool      // of the binary format
	ended     bool      // the end marker was read
}

func newRecords(r io.Reader, layout *Layout) *records {
	if layout.encoding != nil && layout.Format != Binary {
		r = layout.encoding.NewDecoder().Reader(r)
	}
	rs := &records{Layout: layout, scanner: bufio.NewScanner(fullReads{r})}
	rs.scanner.Buffer(make([]byte, readBlock), MaxRowBytes)
	rs.special['\n'], rs.special['\r'] = true, true
	switch layout.Format {
	case Binary:
		rs.scanner.Split(rs.cutTuple)
	case CSV:
		rs.special[layout.quote] = true
		rs.scanner.Split(rs.cutLine)
	default:
		rs.special['\\'] = true
		rs.scanner.Split(rs.cutLine)
	}
	return rs
}

// fullReads fills the buffer it is given, so that a long row that arrives in
// small pieces is not searched again for each of them.
type fullReads struct{ io.Reader }

func (r fullReads) Read(p []byte) (n int, err error) {
	for n < len(p) && err == nil {
		var got int
		got, err = r.Reader.Read(p[n:])
		n += got
	}
	return n, err
}

// next returns one row, which lasts until the next call, or io.EOF.
func (rs *records) next() ([][]byte, error) {
	for {
		rs.line++
		more := rs.scanner.Scan()
		switch err := rs.scanner.Err(); {
		case errors.Is(err, bufio.ErrTooLong):
			return nil, pgerr.New(pgerrcode.ProgramLimitExceeded, "a row of COPY data is longer than the limit of %d MB", MaxRowBytes>>20)
		case err != nil:
			return nil, err
		case !more:
			return nil, io.EOF
		case rs.ended && len(rs.scanner.Bytes()) > 0:
			return nil, malformed("COPY data goes on after its end marker")
		case rs.ended:
			continue
		}
		isRow, err := rs.split(rs.scanner.Bytes())
		if err != nil {
			return nil, err
		}
		if isRow {
			return rs.fields, rs.checkWidth()
		}
	}
}

// split fills fields, and reports whether the record is a row of data.
func (rs *records) split(record []byte) (bool, error) {
	rs.fields = rs.fields[:0]
	if rs.Format == Binary {
		return rs.splitTuple(record), nil
	}
	isHeader := rs.header && rs.line == 1
	switch {
	case string(record) == `\.`:
		rs.ended = true
		return false, nil
	case isHeader && !rs.matchHeader:
		return false, nil
	}
	if err := rs.splitLine(record); err != nil {
		return false, err
	}
	if isHeader {
		return false, rs.checkHeader()
	}
	return true, nil
}

func (rs *records) checkWidth() error {
	switch got := len(rs.fields); {
	case got < len(rs.names):
		return malformed(`missing data for column "%s"`, rs.names[got])
	case got > len(rs.names):
		return malformed("extra data after last expected column")
	}
	return nil
}

func (rs *records) checkHeader() error {
	if err := rs.checkWidth(); err != nil {
		return err
	}
	for i, name := range rs.names {
		if string(rs.fields[i]) != name {
			return malformed(`column name mismatch in header line field %d: got %q, expected %q`, i+1, rs.fields[i], name)
		}
	}
	return nil
}

func malformed(format string, args ...any) *pgerr.Error {
	return pgerr.New(pgerrcode.BadCopyFileFormat, format, args...)
}
