package engine

import (
	"fmt"
	"math"
	"unsafe"

	duckdb "github.com/duckdb/duckdb-go-bindings"
)

// ChunkRows is the most rows that a chunk holds.
const ChunkRows = 2048

// Chunk is a batch of rows in DuckDB's memory.
type Chunk struct {
	handle  duckdb.DataChunk
	rows    int
	vectors []*Vector
}

func readChunk(handle duckdb.DataChunk, columns []Column) *Chunk {
	c := &Chunk{handle: handle, rows: int(duckdb.DataChunkGetSize(handle)), vectors: make([]*Vector, len(columns))}
	for i := range columns {
		c.vectors[i] = viewVector(duckdb.DataChunkGetVector(handle, duckdb.IdxT(i)), &columns[i].Type, c.rows)
	}
	return c
}

// Len returns the number of rows.
func (c *Chunk) Len() int { return c.rows }

// Vector returns a column. In a chunk that a [Scan] fills, it is nil for a
// column that the query does not read.
func (c *Chunk) Vector(column int) *Vector { return c.vectors[column] }

// Vector is a view of one column of a chunk, valid as long as the chunk is.
type Vector struct {
	Type     *Type
	handle   duckdb.Vector
	size     int
	data     unsafe.Pointer
	validity unsafe.Pointer
	children []*Vector
	written  int // bytes of text
}

// textCell is duckdb_string_t. Longer text keeps a pointer in the last eight bytes.
type textCell struct {
	length uint32
	inline [12]byte
}

type listCell struct{ offset, length uint64 }

func viewVector(handle duckdb.Vector, t *Type, size int) *Vector {
	v := &Vector{Type: t, handle: handle, size: size, validity: duckdb.VectorGetValidity(handle)}
	switch t.ID {
	case List, Map:
		v.data = duckdb.VectorGetData(handle)
		v.children = []*Vector{viewVector(duckdb.ListVectorGetChild(handle), t.Elem, int(duckdb.ListVectorGetSize(handle)))}
	case Array:
		v.children = []*Vector{viewVector(duckdb.ArrayVectorGetChild(handle), t.Elem, size*t.Size)}
	case Struct:
		for i := range t.Fields {
			v.children = append(v.children, viewVector(duckdb.StructVectorGetChild(handle, duckdb.IdxT(i)), &t.Fields[i].Type, size))
		}
	default:
		v.data = duckdb.VectorGetData(handle)
	}
	return v
}

// Values returns the vector's memory, to read or write. T must be the layout
// of its type. The entries of NULL rows are undefined.
func Values[T any](v *Vector) []T { return unsafe.Slice((*T)(v.data), v.size) }

// MayHaveNulls is false when no row is NULL, so that a loop can skip the test.
func (v *Vector) MayHaveNulls() bool { return v.validity != nil }

// IsNull reports whether a row is NULL.
func (v *Vector) IsNull(row int) bool {
	return v.validity != nil && v.validityWords()[row>>6]&(1<<(row&63)) == 0
}

func (v *Vector) validityWords() []uint64 { return unsafe.Slice((*uint64)(v.validity), (v.size+63)>>6) }

// Bytes returns a Varchar or Blob that is not NULL, without copying it.
func (v *Vector) Bytes(row int) []byte {
	cell := &Values[textCell](v)[row]
	if cell.length <= uint32(len(cell.inline)) {
		return cell.inline[:cell.length]
	}
	return unsafe.Slice(*(**byte)(unsafe.Pointer(&cell.inline[4])), cell.length)
}

// Text returns a copy of a Varchar, or "" for NULL.
func (v *Vector) Text(row int) string {
	if v.IsNull(row) {
		return ""
	}
	return string(v.Bytes(row))
}

// Bool returns a Boolean, or false for NULL.
func (v *Vector) Bool(row int) bool { return !v.IsNull(row) && Values[bool](v)[row] }

// Int returns an integer of any width, cut to 64 bits, or 0 for NULL. For a
// Decimal or Enum it is the stored integer.
func (v *Vector) Int(row int) int64 {
	if v.IsNull(row) {
		return 0
	}
	id := v.Type.ID
	if id == Decimal || id == Enum {
		id = v.Type.Storage
	}
	switch id {
	case TinyInt:
		return int64(Values[int8](v)[row])
	case SmallInt:
		return int64(Values[int16](v)[row])
	case Integer:
		return int64(Values[int32](v)[row])
	case BigInt, UBigInt:
		return Values[int64](v)[row]
	case UTinyInt:
		return int64(Values[uint8](v)[row])
	case USmallInt:
		return int64(Values[uint16](v)[row])
	case UInteger:
		return int64(Values[uint32](v)[row])
	case HugeInt, UHugeInt:
		return int64(Values[Int128](v)[row].Lower)
	}
	panic(fmt.Sprintf("engine: type %d is not an integer", v.Type.ID))
}

// Float returns a Double or Real, or NaN for NULL.
func (v *Vector) Float(row int) float64 {
	switch {
	case v.IsNull(row):
		return math.NaN()
	case v.Type.ID == Double:
		return Values[float64](v)[row]
	case v.Type.ID == Real:
		return float64(Values[float32](v)[row])
	}
	panic(fmt.Sprintf("engine: type %d is not a float", v.Type.ID))
}

// Texts returns a copy of a list of Varchar, or nil for NULL.
func (v *Vector) Texts(row int) []string {
	if v.IsNull(row) {
		return nil
	}
	offset, length := v.List(row)
	texts := make([]string, length)
	for i := range texts {
		texts[i] = v.Child().Text(offset + i)
	}
	return texts
}

// List returns where a row of a List, Array or Map lies in [Vector.Child].
func (v *Vector) List(row int) (offset, length int) {
	if v.Type.ID == Array {
		return row * v.Type.Size, v.Type.Size
	}
	cell := Values[listCell](v)[row]
	return int(cell.offset), int(cell.length)
}

// Child returns the elements of a List, Array or Map.
func (v *Vector) Child() *Vector { return v.children[0] }

// Field returns one field of a Struct.
func (v *Vector) Field(i int) *Vector { return v.children[i] }

// SetNull makes a row NULL.
func (v *Vector) SetNull(row int) {
	if v.validity == nil {
		duckdb.VectorEnsureValidityWritable(v.handle)
		v.validity = duckdb.VectorGetValidity(v.handle)
	}
	v.validityWords()[row>>6] &^= 1 << (row & 63)
}

// SetBytes copies into a Blob or Varchar. For a Varchar the caller has checked
// that the bytes are UTF-8.
func (v *Vector) SetBytes(row int, value []byte) {
	cell := &Values[textCell](v)[row]
	if len(value) > len(cell.inline) {
		v.written += len(value)
		NeedMemory(v.written)
		v.assign(row, value)
		return
	}
	*cell = textCell{length: uint32(len(value))}
	copy(cell.inline[:], value)
}

// SetText is [Vector.SetBytes] for a string.
func (v *Vector) SetText(row int, value string) {
	v.SetBytes(row, unsafe.Slice(unsafe.StringData(value), len(value)))
}

// Extend adds room for n elements to a List and returns the first one's
// offset. Earlier results of [Vector.Child] become invalid.
func (v *Vector) Extend(n int) (offset int) {
	offset = v.Child().size
	NeedMemory(8 * (offset + n))
	v.reserve(offset + n)
	duckdb.ListVectorSetSize(v.handle, duckdb.IdxT(offset+n))
	v.children[0] = viewVector(duckdb.ListVectorGetChild(v.handle), v.Type.Elem, offset+n)
	return offset
}

// SetList points a row of a List at elements that [Vector.Extend] made room for.
func (v *Vector) SetList(row, offset, length int) {
	Values[listCell](v)[row] = listCell{uint64(offset), uint64(length)}
}
