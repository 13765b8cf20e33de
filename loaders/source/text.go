package source

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"catdb/engine"
	"catdb/models/parallel"
	"catdb/pgerr"
)

const (
	maxLineBytes = 16 << 20
	// headBytes is how much of a file is searched for its delimiter and header.
	headBytes = 1 << 20
	// lineBytes is the longest line that DuckDB expects unless told.
	lineBytes = 2_000_000
	// A file is read in place if its lines fit in tidyLineBytes. Its parts are checked side by side.
	tidyLineBytes, tidyPartBytes = 1 << 18, 1 << 23
)

// withText passes the file's text to use.
func (r *reader) withText(use func(io.Reader) error) error {
	file, err := os.Open(r.path)
	if err != nil {
		return err
	}
	defer file.Close()
	return use(transform.NewReader(bufio.NewReaderSize(file, 1<<16), unicode.BOMOverride(transform.Nop)))
}

func (r *reader) delimited(ctx context.Context) (table *Table, err error) {
	err = r.withText(func(text io.Reader) error {
		table, err = r.readDelimited(ctx, text)
		return err
	})
	return table, err
}

// readDelimited finds the layout in the first lines, and leaves the rest to
// DuckDB. An untidy file is copied first, with the line ends and rows that DuckDB insists on.
func (r *reader) readDelimited(ctx context.Context, text io.Reader) (*Table, error) {
	lines := bufio.NewScanner(text)
	lines.Buffer(make([]byte, 1<<16), maxLineBytes)
	lines.Split(splitLines)
	var head []string
	for size := 0; (len(head) < r.HeaderRow+headRows && size < headBytes || len(head) < r.HeaderRow+3) && lines.Scan(); {
		head = append(head, lines.Text())
		size += len(lines.Bytes())
	}
	if err := lines.Err(); err != nil {
		return nil, longLine(err)
	}
	layout, err := findLayout(head, r.Options)
	if err != nil {
		return nil, err
	}
	table := layout.table()
	body := bodyWriter{blank: ` "` + "\t" + string(layout.delimiter)}
	if lineEnd := r.tidyLineEnd(ctx, head[0], &body); lineEnd != "" && layout.linesAbove <= 1 {
		path, err := r.plainPath()
		table.SQL = layout.query(path, lineEnd, lineBytes)
		return table, err
	}
	path, err := r.spool(func(out io.Writer) error {
		body.out = bufio.NewWriterSize(out, 1<<18)
		// Empty lines in place of the header keep the line numbers in DuckDB's errors true.
		_, _ = body.out.WriteString(strings.Repeat("\n", layout.linesAbove))
		for _, line := range head[layout.linesAbove:] {
			body.write([]byte(line))
		}
		for ctx.Err() == nil && lines.Scan() {
			body.write(lines.Bytes())
		}
		if err := cmp.Or(lines.Err(), ctx.Err()); err != nil {
			return longLine(err)
		}
		return body.out.Flush()
	})
	if err != nil {
		return nil, err
	}
	table.EmptyRows = body.emptyRows
	table.SQL = layout.query(path, `\n`, max(lineBytes, 2*body.longest))
	return table, nil
}

// tidyLineEnd returns the one line end of a large file that needs no copy, as
// DuckDB spells it, and otherwise "".
func (r *reader) tidyLineEnd(ctx context.Context, firstLine string, body *bodyWriter) string {
	file, err := os.Open(r.path)
	if err != nil {
		return ""
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil || info.Size() < headBytes {
		return ""
	}
	line, _ := bufio.NewReaderSize(file, tidyLineBytes).ReadSlice('\n')
	ending, found := strings.CutPrefix(strings.TrimPrefix(string(line), "\ufeff"), firstLine)
	if !found || ending != "\n" && ending != "\r\n" {
		return ""
	}
	err = parallel.For(ctx, int(info.Size()/tidyPartBytes)+1, func(part int) error {
		return checkTidy(io.NewSectionReader(file, int64(part)*tidyPartBytes, info.Size()), ending, body)
	})
	if err != nil {
		return ""
	}
	return strings.Trim(strconv.Quote(ending), `"`)
}

var errUntidy = errors.New("a line is blank or has another ending")

// checkTidy looks at the lines that follow a line end in the first tidyPartBytes.
func checkTidy(text io.Reader, ending string, body *bodyWriter) error {
	lines := bufio.NewReaderSize(text, tidyLineBytes)
	line, err := lines.ReadSlice('\n')
	for read := len(line); err == nil && read <= tidyPartBytes; read += len(line) {
		line, err = lines.ReadSlice('\n')
		end := len(line)
		if err == nil {
			if end -= len(ending); end < 0 || line[end] != ending[0] {
				return errUntidy
			}
		}
		if len(line) > 0 && (bytes.IndexByte(line[:end], '\r') >= 0 || body.isBlank(line[:end])) {
			return errUntidy
		}
	}
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

func longLine(err error) error {
	if errors.Is(err, bufio.ErrTooLong) {
		return pgerr.Invalid("a line is longer than the limit of %d MB", maxLineBytes>>20)
	}
	return err
}

// splitLines ends a line at LF, CRLF or CR.
func splitLines(data []byte, atEOF bool) (advance int, line []byte, err error) {
	end := bytes.IndexByte(data, '\n')
	if end < 0 {
		end = len(data)
	}
	if cr := bytes.IndexByte(data[:end], '\r'); cr >= 0 && cr < end-1 {
		return cr + 1, data[:cr], nil
	}
	if len(data) == 0 || end == len(data) && !atEOF {
		return 0, nil, nil
	}
	return min(end+1, len(data)), bytes.TrimSuffix(data[:end], []byte{'\r'}), nil
}

// bodyWriter copies lines, and empties those that hold only separators.
type bodyWriter struct {
	out       *bufio.Writer // keeps its first error for Flush
	blank     string
	inQuotes  bool
	longest   int
	emptyRows int
}

func (w *bodyWriter) write(line []byte) {
	oddQuotes := bytes.Count(line, []byte{'"'})%2 == 1
	if !w.inQuotes && !oddQuotes && w.isBlank(line) {
		w.emptyRows++
		line = nil
	}
	w.inQuotes = w.inQuotes != oddQuotes
	w.longest = max(w.longest, len(line))
	_, _ = w.out.Write(line)
	_ = w.out.WriteByte('\n')
}

func (w *bodyWriter) isBlank(line []byte) bool {
	for _, b := range line {
		if strings.IndexByte(w.blank, b) < 0 {
			return false
		}
	}
	return true
}

func (l *layout) query(path, lineEnd string, longestLine int) string {
	columns := make([]string, len(l.labels))
	for i := range columns {
		columns[i] = Ident(i) + ": 'VARCHAR'"
	}
	return fmt.Sprintf(`SELECT * FROM read_csv(%s, auto_detect = false, header = false, skip = %d, delim = %s,
		quote = '"', escape = '"', new_line = '%s', compression = 'none', hive_partitioning = false, max_line_size = %d, buffer_size = %d, columns = {%s})`,
		engine.Literal(path), l.linesAbove, engine.Literal(string(l.delimiter)), lineEnd, longestLine, 4*longestLine, strings.Join(columns, ", "))
}
