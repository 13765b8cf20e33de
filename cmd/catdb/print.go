package main

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"
)

// printer writes one result. Cells are in PostgreSQL's text form, and nil for
// NULL. Its writer keeps any error until it is flushed.
type printer interface {
	start(columns []pgconn.FieldDescription)
	row(cells [][]byte)
	end()
}

const tableFormat = "table"

var formats = map[string]func(*bufio.Writer) printer{
	tableFormat: func(out *bufio.Writer) printer { return &tablePrinter{out: out} },
	"csv":       func(out *bufio.Writer) printer { return &csvPrinter{out: out} },
	"json":      func(out *bufio.Writer) printer { return &jsonPrinter{out: out, types: pgtype.NewMap()} },
}

func isNumber(oid uint32) bool {
	return slices.Contains([]uint32{pgtype.Int2OID, pgtype.Int4OID, pgtype.Int8OID, pgtype.Float4OID, pgtype.Float8OID, pgtype.NumericOID}, oid)
}

// measuredRows is how many rows set a table's widths. Later rows are streamed.
const measuredRows = 10_000

type tablePrinter struct {
	out     *bufio.Writer
	columns []pgconn.FieldDescription
	widths  []int
	held    [][]string // the header first
	rows    int
}

func (t *tablePrinter) start(columns []pgconn.FieldDescription) {
	t.columns, t.widths = columns, make([]int, len(columns))
	t.hold(func(i int) string { return columns[i].Name })
}

func (t *tablePrinter) row(cells [][]byte) {
	t.hold(func(i int) string { return string(cells[i]) })
	if t.rows++; t.rows%measuredRows == 0 {
		t.flush()
	}
}

func (t *tablePrinter) hold(cell func(int) string) {
	line := make([]string, len(t.columns))
	for i := range line {
		line[i] = printable(cell(i))
		t.widths[i] = max(t.widths[i], utf8.RuneCountInString(line[i]))
	}
	t.held = append(t.held, line)
}

func (t *tablePrinter) flush() {
	hasHeader := len(t.held) > t.rows
	for at, line := range t.held {
		rules := make([]string, len(line))
		for i, cell := range line {
			padding := strings.Repeat(" ", t.widths[i]-utf8.RuneCountInString(cell))
			if line[i] = cell + padding; isNumber(t.columns[i].DataTypeOID) {
				line[i] = padding + cell
			}
			rules[i] = strings.Repeat("-", t.widths[i]+2)
		}
		fmt.Fprintln(t.out, strings.TrimRight(" "+strings.Join(line, " | "), " "))
		if at == 0 && hasHeader {
			fmt.Fprintln(t.out, strings.Join(rules, "+"))
		}
	}
	t.held = t.held[:0]
}

func (t *tablePrinter) end() {
	t.flush()
	if t.rows == 1 {
		fmt.Fprint(t.out, "(1 row)\n\n")
	} else {
		fmt.Fprintf(t.out, "(%d rows)\n\n", t.rows)
	}
}

// csvPrinter tells NULL from empty text as PostgreSQL does, by quoting the text.
type csvPrinter struct {
	out  *bufio.Writer
	line []byte
}

func (c *csvPrinter) start(columns []pgconn.FieldDescription) {
	names := make([][]byte, len(columns))
	for i, column := range columns {
		names[i] = []byte(column.Name)
	}
	c.row(names)
}

func (c *csvPrinter) row(cells [][]byte) {
	c.line = c.line[:0]
	for i, cell := range cells {
		if i > 0 {
			c.line = append(c.line, ',')
		}
		if isFormula(cell) {
			cell = append([]byte{'\''}, cell...)
		}
		// A spreadsheet may also split at semicolons and tabs, and find a formula after one.
		if cell != nil && len(cell) == 0 || bytes.ContainsAny(cell, ",\"\r\n;\t") {
			cell = slices.Concat([]byte{'"'}, bytes.ReplaceAll(cell, []byte{'"'}, []byte(`""`)), []byte{'"'})
		}
		c.line = append(c.line, cell...)
	}
	c.line = append(c.line, '\n')
	_, _ = c.out.Write(c.line)
}

func (c *csvPrinter) end() {}

// isFormula reports whether a spreadsheet would run the cell. It does not run a plain number.
func isFormula(cell []byte) bool {
	cell = bytes.TrimLeft(cell, " \t\r\n")
	if len(cell) == 0 || strings.IndexByte("=+-@", cell[0]) < 0 {
		return false
	}
	_, err := strconv.ParseFloat(string(cell), 64)
	return err != nil
}

// jsonPrinter writes an array of objects, one a line.
type jsonPrinter struct {
	out     *bufio.Writer
	types   *pgtype.Map
	columns []pgconn.FieldDescription
	keys    [][]byte
	line    []byte
}

func (j *jsonPrinter) start(columns []pgconn.FieldDescription) {
	j.columns, j.line = columns, []byte("[")
	seen := map[string]int{}
	for _, column := range columns {
		name := column.Name
		// A reader would keep only one of two equal keys.
		if seen[column.Name]++; seen[column.Name] > 1 {
			name += "_" + strconv.Itoa(seen[column.Name])
		}
		j.keys = append(j.keys, append(appendJSONText(nil, name), ':'))
	}
}

func (j *jsonPrinter) row(cells [][]byte) {
	j.line = append(j.line, '{')
	for i, cell := range cells {
		if i > 0 {
			j.line = append(j.line, ',')
		}
		j.line = j.appendValue(append(j.line, j.keys[i]...), j.columns[i].DataTypeOID, cell)
	}
	j.line = append(j.line, '}')
	_, _ = j.out.Write(j.line)
	j.line = append(j.line[:0], ",\n "...)
}

func (j *jsonPrinter) end() {
	if string(j.line) == "[" {
		fmt.Fprint(j.out, "[")
	}
	fmt.Fprintln(j.out, "]")
}

func (j *jsonPrinter) appendValue(line []byte, oid uint32, cell []byte) []byte {
	switch {
	case cell == nil:
		return append(line, "null"...)
	case oid == pgtype.BoolOID:
		return strconv.AppendBool(line, string(cell) == "t")
	case (isNumber(oid) || oid == pgtype.JSONOID || oid == pgtype.JSONBOID) && json.Valid(cell): // NaN is text
		return append(line, cell...)
	}
	if known, ok := j.types.TypeForOID(oid); ok {
		var items pgtype.Array[pgtype.Text]
		if array, ok := known.Codec.(*pgtype.ArrayCodec); ok && j.types.Scan(pgtype.TextArrayOID, pgtype.TextFormatCode, cell, &items) == nil {
			return j.appendArray(line, array.ElementType.OID, items.Dims, items.Elements)
		}
	}
	return appendJSONText(line, string(cell))
}

func (j *jsonPrinter) appendArray(line []byte, elem uint32, dims []pgtype.ArrayDimension, items []pgtype.Text) []byte {
	if len(items) == 0 {
		return append(line, "[]"...)
	}
	opener := byte('[')
	for part := range slices.Chunk(items, len(items)/int(dims[0].Length)) {
		line, opener = append(line, opener), ','
		switch {
		case len(dims) > 1:
			line = j.appendArray(line, elem, dims[1:], part)
		case part[0].Valid:
			line = j.appendValue(line, elem, []byte(part[0].String))
		default:
			line = j.appendValue(line, elem, nil)
		}
	}
	return append(line, ']')
}

func appendJSONText(line []byte, text string) []byte {
	quoted, _ := json.Marshal(text) // a string always encodes
	return append(line, quoted...)
}
