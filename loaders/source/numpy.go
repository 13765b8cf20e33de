package source

import (
	"archive/zip"
	"context"
	"fmt"
	"io"
	"math"
	"os"
	"slices"
	"strings"

	"catdb/engine"
	"catdb/internal/pg/pgerr"
	"catdb/internal/phrase"
	"catdb/schema"
)

// idArrays are the names under which an .npz file may hold its rows' ids.
var idArrays = []string{schema.Stimulus, "stimuli", "ids"}

// IsArray reports whether a file is named as NumPy's.
func IsArray(path string) bool {
	_, format := Split(path)
	return format == ".npy" || format == ".npz"
}

func (r *reader) numpy(context.Context) (*Table, error) {
	array, err := r.array(ReadArray)
	if err != nil {
		return nil, err
	}
	table, err := r.matrix(array)
	if err == nil && array.IDs != nil {
		table.IDs = array.IDs
		table.note("array %q names the rows", array.idsName)
	}
	return table, err
}

// arrayReader reads the .npy format from a file of the given length.
type arrayReader func(in io.Reader, fileBytes int64) (*Array, error)

func (r *reader) array(read arrayReader) (*Array, error) {
	if r.format == ".npz" {
		return r.archived(read)
	}
	file, err := os.Open(r.path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	return read(file, info.Size())
}

func (r *reader) archived(read arrayReader) (*Array, error) {
	archive, err := zip.OpenReader(r.path)
	if err != nil {
		return nil, err
	}
	defer archive.Close()
	var names []string
	for _, member := range archive.File {
		names = append(names, strings.TrimSuffix(member.Name, ".npy"))
	}
	name, idsName, err := r.chooseArray(names)
	if err != nil {
		return nil, err
	}
	array, err := readMember(archive.File[slices.Index(names, name)], read)
	if err != nil || idsName == "" {
		return array, err
	}
	ids, err := ReadMember(archive.File[slices.Index(names, idsName)])
	if err != nil {
		return nil, err
	}
	// A row or a column of ids may have further axes of length 1.
	length := slices.Max(append(ids.Shape, 1))
	if len(ids.data) != length*ids.ItemSize {
		return nil, pgerr.Invalid("array %q has shape %v, and ids need one axis", idsName, ids.Shape).WithHint("Save it with one id a row, or under another name.")
	}
	array.idsName = idsName
	for row := range length {
		array.IDs = append(array.IDs, ids.Text(row))
	}
	return array, nil
}

// ReadMember reads one array of an .npz file.
func ReadMember(member *zip.File) (*Array, error) { return readMember(member, ReadArray) }

func readMember(member *zip.File, read arrayReader) (*Array, error) {
	in, err := member.Open()
	if err != nil {
		return nil, err
	}
	defer in.Close()
	return read(in, member.FileInfo().Size())
}

func (r *reader) chooseArray(names []string) (name, ids string, err error) {
	var others []string
	for _, name := range names {
		if len(names) > 1 && name != r.Array && slices.Contains(idArrays, name) && ids == "" {
			ids = name
		} else {
			others = append(others, name)
		}
	}
	switch {
	case slices.Contains(names, r.Array):
		return r.Array, ids, nil
	case r.Array != "":
		return "", "", phrase.Unknown("array", r.Array, names)
	case len(others) == 1:
		return others[0], ids, nil
	case slices.Contains(others, r.Preferred):
		return r.Preferred, ids, nil
	}
	return "", "", pgerr.Invalid("the file holds %d arrays: %s", len(names), phrase.First(names, 20)).WithHint("Choose one with --array.")
}

// matrix gives a column for each of an array's columns when those have names,
// and else one column of lists, which is far quicker for a wide array.
func (r *reader) matrix(a *Array) (*Table, error) {
	if len(a.Shape) == 1 {
		a.Shape = append(a.Shape, 1)
	}
	if len(a.Shape) != 2 {
		return nil, pgerr.Invalid("the array has shape %v, and a matrix needs one or two axes", a.Shape).
			WithHint("Save it after .reshape(len(array), -1).")
	}
	table := &Table{Bare: true}
	var series []engine.Series
	switch {
	case len(r.Columns) > 0 && len(r.Columns) != a.Shape[1]:
		return nil, fmt.Errorf("--columns gives %d names for %d columns", len(r.Columns), a.Shape[1])
	case len(r.Columns) > 0 || a.Shape[1] == 1:
		for column := range a.Shape[1] {
			series = append(series, a.column(column))
		}
	case a.IsText():
		return nil, pgerr.Invalid("the array holds %d columns of text", a.Shape[1]).WithHint("Name them with --columns.")
	case a.Kind == 'f' && a.ItemSize <= 4:
		series = append(series, rowLists[float32](a, engine.Real))
	default:
		if a.hasLongInteger() {
			return nil, errLongInteger
		}
		series = append(series, rowLists[float64](a, engine.Double))
	}
	for i := range series {
		table.Columns = append(table.Columns, Column{Type: series[i].Type, Length: a.Shape[1] / len(series), Untyped: a.IsText()})
	}
	table.SQL = r.publish(a.Shape[0], series)
	return table, nil
}

var errLongInteger = pgerr.Invalid("the matrix holds whole numbers that an array of double precision would round").WithHint("Name its columns with --columns.")

func (a *Array) hasLongInteger() bool {
	for i := 0; a.Kind != 'f' && a.ItemSize == 8 && i < len(a.data)/8; i++ {
		if math.Abs(a.Float(i)) >= 1<<53 {
			return true
		}
	}
	return false
}

// publish returns a query on columns that lie in memory.
func (r *reader) publish(rows int, series []engine.Series) string {
	for i := range series {
		series[i].Name = strings.Trim(Ident(i), `"`)
	}
	return "SELECT * FROM " + r.conn.DB().Publish(engine.NewFrame(rows, series...)).SQL()
}

func (a *Array) column(column int) engine.Series {
	switch {
	case a.IsText():
		return engine.Texts("", func(row int) string { return a.Text(a.Index(row, column)) })
	case a.Kind == 'f':
		return engine.Floats("", func(row int) float64 { return a.Float(a.Index(row, column)) })
	case a.Kind == 'u' && a.ItemSize == 8:
		return engine.Fixed("", engine.UBigInt, func(row int) uint64 { return uint64(a.Int(a.Index(row, column))) })
	}
	return engine.Ints("", func(row int) int64 { return a.Int(a.Index(row, column)) })
}

func rowLists[T float32 | float64](a *Array, elem engine.TypeID) engine.Series {
	return engine.FixedLists("", elem, func(row int) []T {
		values := make([]T, a.Shape[1])
		first, step := a.Index(row, 0), a.Index(0, 1)
		for column := range values {
			values[column] = T(a.Float(first + column*step))
		}
		return values
	})
}
