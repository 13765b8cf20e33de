// Package source makes one file readable by SQL, whatever its format. It finds
// the table in the file, and leaves the meaning of the columns to its caller.
package source

import (
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"catdb/engine"
	"catdb/internal/pg/pgerr"
)

// Options settle what a file leaves open. The zero value suits most files.
type Options struct {
	Sheet     string // of a workbook
	Array     string // or variable, of an .npz, .mat or R file
	Delimiter string
	// Encoding is that of text with no byte-order mark. By default it is UTF-8.
	Encoding string
	// HeaderRow counts lines, or a sheet's rows, from 1. Zero finds the header.
	HeaderRow int
	// DataRow is the first row of data, counted likewise. Zero finds it.
	DataRow int
	// ShortLines lets a line end before its last cells.
	ShortLines bool
	// StrayQuotes takes a quote that its line does not close for text.
	StrayQuotes bool
	// Columns names the columns of a file that has no header.
	Columns []string
	// Expected holds names that mark a row as the header, in the form of [cell.Name].
	Expected []string
	// Preferred picks the array or variable of that name, among several.
	Preferred string
	// Headless takes the first row of text as data, whatever it holds.
	Headless bool
}

// Table is a file's rows.
type Table struct {
	// SQL is a query whose columns are named by [Ident].
	SQL     string
	Columns []Column
	// Parquet is the path of a Parquet file that holds just these columns, or "".
	Parquet string
	// Bare marks a matrix that came without a header.
	Bare bool
	// HeaderDoubt is the error to give if the rows turn out to have no ids, or to be too few for them.
	// It is nil unless the header looks like a damaged row of a matrix.
	HeaderDoubt *pgerr.Error
	// IDs names the rows, where the file holds ids apart from the matrix.
	IDs []string
	// EmptyRows counts the rows that were left out for holding nothing.
	EmptyRows int
	// Gap is the first line among the rows whose cells are all empty, or 0.
	Gap int
	// Notes say how the file was read, where that is not obvious.
	Notes []string
}

// Column is a column of a file.
type Column struct {
	// Label is the header as written. It may be empty.
	Label string
	Type  engine.Type
	// Length is that of every list in the column, or 0 if it is not known.
	Length int
	// Untyped marks text that may stand for numbers, as all of a CSV file does.
	Untyped bool
}

// Ident is the SQL name of a table's column. No result of [Name] equals it.
func Ident(column int) string { return fmt.Sprintf(`"column %d"`, column) }

// reader reads one file. Its temporary files go with the engine.
type reader struct {
	Options
	conn *engine.Conn
	path string
	// stem and format are the name and ending that the file had before it was unzipped.
	stem, format string
}

var formats = map[string]func(*reader, context.Context) (*Table, error){
	".csv":     (*reader).delimited,
	".tsv":     (*reader).delimited,
	".txt":     (*reader).text,
	".dat":     (*reader).text,
	".xlsx":    (*reader).workbook,
	".xlsm":    (*reader).workbook,
	".json":    (*reader).json,
	".jsonl":   (*reader).json,
	".ndjson":  (*reader).json,
	".parquet": (*reader).parquet,
	".pq":      (*reader).parquet,
	".npy":     (*reader).numpy,
	".npz":     (*reader).numpy,
	".mat":     (*reader).variable,
	".rds":     (*reader).variable,
	".rdata":   (*reader).variable,
	".rda":     (*reader).variable,
}

// Split returns a file's name without its folder and endings, and the ending
// that gives its format, in lower case.
func Split(path string) (stem, format string) {
	stem = filepath.Base(path)
	if isGzip(stem) {
		stem = stem[:len(stem)-len(".gz")]
	}
	format = filepath.Ext(stem)
	return strings.TrimSuffix(stem, format), strings.ToLower(format)
}

// Readable reports whether a file's ending names a known format.
func Readable(path string) bool {
	_, format := Split(path)
	return formats[format] != nil
}

func isGzip(path string) bool { return strings.EqualFold(filepath.Ext(path), ".gz") }

// Read opens a file. One with an unknown ending is read as delimited text.
func Read(ctx context.Context, conn *engine.Conn, path string, options Options) (*Table, error) {
	table, err := (&reader{Options: options, conn: conn, path: path}).read(ctx)
	if err != nil {
		return nil, Explain(path, err)
	}
	return table, nil
}

// prepare checks that the file exists, and unzips it.
func (r *reader) prepare() error {
	r.stem, r.format = Split(r.path)
	if _, err := os.Stat(r.path); err != nil || !isGzip(r.path) {
		return err
	}
	return r.unzip()
}

func (r *reader) read(ctx context.Context) (*Table, error) {
	if err := r.prepare(); err != nil {
		return nil, err
	}
	read := (*reader).text
	if formats[r.format] != nil {
		read = formats[r.format]
	}
	table, err := read(r, ctx)
	if err != nil {
		return nil, err
	}
	return table, table.rename(r.Columns)
}

func (t *Table) rename(labels []string) error {
	if len(labels) > 0 && len(labels) != len(t.Columns) {
		return fmt.Errorf("--columns gives %d names for %d columns", len(labels), len(t.Columns))
	}
	for i, label := range labels {
		t.Columns[i].Label = strings.TrimSpace(label)
	}
	return nil
}

func (t *Table) note(format string, args ...any) {
	t.Notes = append(t.Notes, fmt.Sprintf(format, args...))
}

func (r *reader) unzip() error {
	file, err := os.Open(r.path)
	if err != nil {
		return err
	}
	defer file.Close()
	unzipped, err := gzip.NewReader(file)
	if err != nil {
		return err
	}
	r.path, err = r.spool(func(out io.Writer) error {
		_, err := io.Copy(out, unzipped)
		return err
	})
	return err
}

// spool writes a temporary file and returns its path.
func (r *reader) spool(write func(io.Writer) error) (string, error) {
	file, err := os.CreateTemp(r.conn.DB().SpoolDir(), "input")
	if err != nil {
		return "", err
	}
	return file.Name(), errors.Join(write(file), file.Close())
}

func (r *reader) describe(ctx context.Context, from string) ([]engine.Column, error) {
	stmt, err := r.conn.Prepare(ctx, "SELECT * FROM "+from)
	if err != nil {
		return nil, err
	}
	defer stmt.Close()
	return slices.Clone(stmt.Columns()), nil
}

// Explain puts the file's name on an error from reading it, and takes out
// DuckDB's advice about options that catdb does not have.
func Explain(path string, err error) error {
	if _, done := errors.AsType[*fileError](err); done || err == nil {
		return err
	}
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok && pathErr.Path == path {
		err = pathErr.Err
	}
	if e, ok := errors.AsType[*pgerr.Error](err); ok {
		err = reword(*e)
	}
	return &fileError{path, err}
}

// fileError keeps its own file's name where another file led to it, as with --ids.
type fileError struct {
	path  string
	cause error
}

func (e *fileError) Error() string { return e.path + ": " + e.cause.Error() }
func (e *fileError) Unwrap() error { return e.cause }
