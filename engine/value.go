package engine

import (
	"math"

	duckdb "github.com/duckdb/duckdb-go-bindings"
)

// Value is a statement's parameter. The zero Value is NULL. A type that has no
// constructor, such as a decimal, is passed as text and cast in SQL.
type Value struct {
	t     Type
	bits  int64
	span  Span
	text  string
	items []Value
}

// BoolValue returns a Boolean.
func BoolValue(b bool) Value {
	if b {
		return Value{t: Boolean.Type(), bits: 1}
	}
	return Value{t: Boolean.Type()}
}

// IntValue returns a BigInt.
func IntValue(n int64) Value { return Value{t: BigInt.Type(), bits: n} }

// CountedValue returns a value that is stored as an integer: SmallInt,
// Integer, BigInt, Date, Time, Timestamp or TimestampTZ.
func CountedValue(id TypeID, n int64) Value { return Value{t: id.Type(), bits: n} }

// FloatValue returns a Double.
func FloatValue(x float64) Value { return Value{t: Double.Type(), bits: int64(math.Float64bits(x))} }

// TextValue returns a Varchar.
func TextValue(s string) Value { return Value{t: Varchar.Type(), text: s} }

// BlobValue returns a Blob.
func BlobValue(b []byte) Value { return Value{t: Blob.Type(), text: string(b)} }

// IntervalValue returns an Interval.
func IntervalValue(span Span) Value { return Value{t: Interval.Type(), span: span} }

// ListValue returns a List whose items are of type elem, or NULL.
func ListValue(elem Type, items []Value) Value { return Value{t: ListOf(elem), items: items} }

// TextsValue returns a List of Varchar.
func TextsValue(texts []string) Value {
	items := make([]Value, len(texts))
	for i, text := range texts {
		items[i] = TextValue(text)
	}
	return ListValue(Varchar.Type(), items)
}

// Type returns the value's type, whose ID is Invalid for NULL.
func (v Value) Type() Type { return v.t }

// create returns a value to destroy after use. Its pointer is nil when DuckDB
// refuses it, as for text that is not UTF-8.
func (v Value) create() (created duckdb.Value) {
	switch v.t.ID {
	case Boolean:
		return duckdb.CreateBool(v.bits != 0)
	case SmallInt:
		return duckdb.CreateInt16(int16(v.bits))
	case Integer:
		return duckdb.CreateInt32(int32(v.bits))
	case BigInt:
		return duckdb.CreateInt64(v.bits)
	case Double:
		return duckdb.CreateDouble(math.Float64frombits(uint64(v.bits)))
	case Date:
		return duckdb.CreateDate(duckdb.NewDate(int32(v.bits)))
	case Time:
		return duckdb.CreateTime(duckdb.NewTime(v.bits))
	case Timestamp:
		return duckdb.CreateTimestamp(duckdb.NewTimestamp(v.bits))
	case TimestampTZ:
		return duckdb.CreateTimestampTZ(duckdb.NewTimestamp(v.bits))
	case Interval:
		return duckdb.CreateInterval(duckdb.NewInterval(v.span.Months, v.span.Days, v.span.Micros))
	case Varchar:
		return duckdb.CreateVarchar(v.text)
	case Blob:
		return duckdb.CreateBlob([]byte(v.text))
	case List:
		items := make([]duckdb.Value, len(v.items))
		for i, item := range v.items {
			items[i] = item.create()
			defer duckdb.DestroyValue(&items[i])
		}
		v.t.Elem.withLogical(func(elem duckdb.LogicalType) { created = duckdb.CreateListValue(elem, items) })
		return created
	case Invalid:
		return duckdb.CreateNullValue()
	}
	return duckdb.Value{}
}

// isText reports whether DuckDB can take every string in v. It would cut one
// short at a NUL, and throw at one that is not UTF-8.
func (v Value) isText() bool {
	for _, item := range v.items {
		if !item.isText() {
			return false
		}
	}
	return v.t.ID != Varchar || isText(v.text)
}
