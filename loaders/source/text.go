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
	"regexp"
	"strings"

	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"catdb/engine"
	"catdb/internal/pg/pgerr"
)

const (
	maxLineBytes = 16 << 20
	// headBytes is how much of a file is searched for its delimiter and header.
	headBytes = 1 << 20
	// lineBytes is the longest line that DuckDB expects unless told.
	lineBytes = 2_000_000
)

// withText passes the file's text to use.
func (r *reader) withText(use func(*bufio.Reader) error) error {
	file, err := os.Open(r.path)
	if err != nil {
		return err
	}
	defer file.Close()
	var decoder transform.Transformer = transform.Nop
	if r.Encoding != "" {
		encoding, err := htmlindex.Get(r.Encoding)
		if err != nil {
			return pgerr.Invalid("unknown encoding %q", r.Encoding).WithHint("--encoding takes a name such as windows-1252, macintosh, shift_jis or utf-16le.")
		}
		decoder = encoding.NewDecoder()
	}
	var text io.Reader = transform.NewReader(bufio.NewReaderSize(file, 1<<16), unicode.BOMOverride(decoder))
	if r.Encoding != "" {
		text = decoded{text}
	}
	return use(bufio.NewReader(text))
}

// decoded refuses the character that a decoder puts for bytes outside its encoding.
type decoded struct{ io.Reader }

func (d decoded) Read(text []byte) (int, error) {
	n, err := d.Reader.Read(text)
	if bytes.Contains(text[:n], []byte("\ufffd")) {
		return 0, pgerr.Invalid("the file is not in the encoding that --encoding names")
	}
	return n, err
}

var jsonStart = regexp.MustCompile(`^\s*(\[\s*\]\s*)*(\[\s*)?\{\s*"[^"]*"\s*:`)

// text reads a file whose ending leaves its form open. JATOS saves JSON as .txt.
func (r *reader) text(ctx context.Context) (*Table, error) {
	var isJSON bool
	err := r.withText(func(text *bufio.Reader) error {
		start, _ := text.Peek(text.Size())
		isJSON = r.Delimiter == "" && !r.Headless && jsonStart.Match(start)
		return nil
	})
	switch {
	case err != nil:
		return nil, err
	case isJSON:
		return r.json(ctx)
	}
	return r.delimited(ctx)
}

// delimited takes \" for a quote only in a file that is no valid CSV otherwise, as "C:\" is valid.
func (r *reader) delimited(ctx context.Context) (*Table, error) {
	read := func(backslashes bool) (table *Table, err error) {
		err = r.withText(func(text *bufio.Reader) error {
			table, err = r.readDelimited(ctx, text, backslashes)
			return err
		})
		return table, err
	}
	table, err := read(false)
	if errors.Is(err, errBackslashes) {
		return read(true)
	}
	return table, err
}

// readDelimited finds the layout in the first lines, and leaves the rest to
// DuckDB. An untidy file is copied first, with the line ends and rows that DuckDB insists on.
func (r *reader) readDelimited(ctx context.Context, text io.Reader, backslashes bool) (*Table, error) {
	lines := bufio.NewScanner(text)
	lines.Buffer(make([]byte, 1<<16), maxLineBytes)
	lines.Split(splitLines)
	head := readHead(lines, max(r.HeaderRow, r.DataRow))
	if err := lines.Err(); err != nil {
		return nil, longLine(err)
	}
	layout, err := findLayout(head, r.Options, backslashes)
	if err != nil {
		return nil, err
	}
	table := layout.table()
	if lineEnd := r.tidyLineEnd(ctx, head[0], layout); lineEnd != "" {
		path, err := r.plainPath()
		table.SQL = layout.query(path, lineEnd, lineBytes)
		return table, err
	}
	body := bodyWriter{layout: layout, line: layout.linesAbove}
	path, err := r.spool(func(out io.Writer) (err error) {
		body.out = bufio.NewWriterSize(out, 1<<18)
		// Empty lines in place of the header keep the line numbers in DuckDB's errors true.
		_, _ = body.out.WriteString(strings.Repeat("\n", layout.linesAbove))
		for i := layout.linesAbove; i < len(head) && err == nil; i++ {
			err = body.write([]byte(head[i]))
		}
		for err == nil && ctx.Err() == nil && lines.Scan() {
			err = body.write(lines.Bytes())
		}
		if err := cmp.Or(err, lines.Err(), ctx.Err()); err != nil {
			return longLine(err)
		}
		return body.finish()
	})
	if err != nil {
		return nil, err
	}
	body.report(table, r.isWorkbook())
	table.SQL = layout.query(path, `\n`, max(lineBytes, 2*body.longest))
	return table, nil
}

// readHead returns the lines in which the layout is sought, which start after a line that the user named.
// A row counts once however many lines it spans, as Qualtrics' row of questions can span hundreds.
func readHead(lines *bufio.Scanner, named int) (head []string) {
	var rows, size, quotes int
	for (rows < headRows && size < headBytes || len(head) < named+3) && lines.Scan() {
		head = append(head, lines.Text())
		size += len(lines.Bytes())
		if quotes += bytes.Count(lines.Bytes(), []byte(`"`)); quotes%2 == 0 && len(head) > named {
			rows++
		}
	}
	return head
}

func longLine(err error) error {
	if errors.Is(err, bufio.ErrTooLong) {
		return pgerr.Invalid("a line is longer than the limit of %d MB", maxLineBytes>>20)
	}
	return err
}

// splitLines ends a line after LF, CRLF or CR.
func splitLines(data []byte, atEOF bool) (advance int, line []byte, err error) {
	end := bytes.IndexByte(data, '\n')
	if end < 0 {
		end = len(data)
	}
	if cr := bytes.IndexByte(data[:end], '\r'); cr >= 0 && cr < end-1 {
		return cr + 1, data[:cr+1], nil
	}
	if len(data) == 0 || end == len(data) && !atEOF {
		return 0, nil, nil
	}
	end = min(end+1, len(data))
	return end, data[:end], nil
}

func cutEnding(line []byte) (text, ending []byte) {
	end := len(line)
	for end > 0 && (line[end-1] == '\n' || line[end-1] == '\r') {
		end--
	}
	return line[:end], line[end:]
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
