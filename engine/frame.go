package engine

import "math"

// Frame is a source whose cells are computed on demand, so that only the
// columns and rows that a query reads cost anything.
type Frame struct {
	rows    int
	series  []Series
	columns []Column
}

// Series is one column of a frame.
type Series struct {
	Column
	// Fill sets rows 0 to count-1 of out from the frame's rows that begin at first.
	Fill func(out *Vector, first, count int)
}

// NewFrame returns a frame with the given number of rows.
func NewFrame(rows int, series ...Series) *Frame {
	f := &Frame{rows: rows, series: series}
	for _, s := range series {
		f.columns = append(f.columns, s.Column)
	}
	return f
}

// Empty returns a source with columns and no rows.
func Empty(columns []Column) *Frame { return &Frame{columns: columns} }

// Columns implements [Source].
func (f *Frame) Columns() []Column { return f.columns }

// Len implements [Source].
func (f *Frame) Len() int { return f.rows }

// Scan implements [Source].
func (f *Frame) Scan() Scan {
	first := 0
	return func(out *Chunk) (int, error) {
		count := min(f.rows-first, ChunkRows)
		for i, s := range f.series {
			if vector := out.Vector(i); vector != nil {
				s.Fill(vector, first, count)
			}
		}
		first += count
		return count, nil
	}
}

// At reads a slice, for the constructors of [Series].
func At[T any](values []T) func(row int) T { return func(row int) T { return values[row] } }

// NullWhere returns s with NULL in some rows. Those rows are still computed.
func (s Series) NullWhere(isNull func(row int) bool) Series {
	return Series{s.Column, func(out *Vector, first, count int) {
		s.Fill(out, first, count)
		for i := range count {
			if isNull(first + i) {
				out.SetNull(i)
			}
		}
	}}
}

// Fixed returns a column of a type whose layout is T.
func Fixed[T any](name string, id TypeID, at func(row int) T) Series {
	return Series{Column{name, id.Type()}, func(out *Vector, first, count int) {
		values := Values[T](out)
		for i := range count {
			values[i] = at(first + i)
		}
	}}
}

// Bools returns a Boolean column.
func Bools(name string, at func(row int) bool) Series { return Fixed(name, Boolean, at) }

// Ints returns a BigInt column.
func Ints(name string, at func(row int) int64) Series { return Fixed(name, BigInt, at) }

// Floats returns a Double column in which NaN becomes NULL.
func Floats(name string, at func(row int) float64) Series {
	return Series{Column{name, Double.Type()}, func(out *Vector, first, count int) {
		values := Values[float64](out)
		for i := range count {
			if values[i] = at(first + i); math.IsNaN(values[i]) {
				out.SetNull(i)
			}
		}
	}}
}

// Texts returns a Varchar column.
func Texts(name string, at func(row int) string) Series {
	return Series{Column{name, Varchar.Type()}, func(out *Vector, first, count int) {
		for i := range count {
			out.SetText(i, at(first+i))
		}
	}}
}

// Blobs returns a Blob column.
func Blobs(name string, at func(row int) []byte) Series {
	return Series{Column{name, Blob.Type()}, func(out *Vector, first, count int) {
		for i := range count {
			out.SetBytes(i, at(first+i))
		}
	}}
}

// FixedLists returns a List column whose elements have the layout T. A nil slice is NULL.
func FixedLists[T any](name string, elem TypeID, at func(row int) []T) Series {
	return lists(name, elem, at, func(child *Vector, offset int, items []T) { copy(Values[T](child)[offset:], items) })
}

// TextLists returns a List of Varchar column. A nil slice is NULL.
func TextLists(name string, at func(row int) []string) Series {
	return lists(name, Varchar, at, func(child *Vector, offset int, items []string) {
		for i, item := range items {
			child.SetText(offset+i, item)
		}
	})
}

func lists[T any](name string, elem TypeID, at func(row int) []T, put func(child *Vector, offset int, items []T)) Series {
	return Series{Column{name, ListOf(elem.Type())}, func(out *Vector, first, count int) {
		rows, total := make([][]T, count), 0
		for i := range rows {
			rows[i] = at(first + i)
			total += len(rows[i])
		}
		offset := out.Extend(total)
		for i, items := range rows {
			out.SetList(i, offset, len(items))
			if items == nil {
				out.SetNull(i)
			}
			put(out.Child(), offset, items)
			offset += len(items)
		}
	}}
}

// Runs returns a List column whose rows are runs of the rows of s. Run i has those from firsts[i] up to firsts[i+1].
func (s Series) Runs(firsts []int) Series {
	return Series{Column{s.Name, ListOf(s.Type)}, func(out *Vector, first, count int) {
		begin, total := firsts[first], firsts[first+count]-firsts[first]
		out.Extend(total)
		for i := range count {
			out.SetList(i, firsts[first+i]-begin, firsts[first+i+1]-firsts[first+i])
		}
		s.Fill(out.Child(), begin, total)
	}}
}
