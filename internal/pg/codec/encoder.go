// Package codec converts between DuckDB's values and PostgreSQL's text and binary formats.
package codec

import (
	"encoding/binary"
	"time"
	"unsafe"

	"catdb/engine"
	"catdb/internal/pg/pgtypes"
)

// Format is one of the protocol's format codes.
type Format int16

// The formats.
const (
	Text   Format = 0
	Binary Format = 1
)

// Appender writes one row of a vector, which must not be NULL there.
type Appender func(dst []byte, row int) []byte

// Encoder spells values as PostgreSQL does. A value that it cannot spell sets
// Err, so check that before using what an [Appender] wrote.
type Encoder struct {
	Zone *time.Location
	Err  error
}

// Appender returns the writer of v as type t, whose layout v need not have:
// an int4 may be held in any integer, and a numeric in any number.
func (e *Encoder) Appender(v *engine.Vector, t pgtypes.Type, format Format) Appender {
	if format == Binary {
		return e.binary(v, t)
	}
	return e.text(v, t)
}

// Field is a column that is ready to be written.
type Field struct {
	Vector *engine.Vector
	Append Appender
}

// AppendRow writes the body of a DataRow, which is also a tuple of binary COPY.
func AppendRow(dst []byte, fields []Field, row int) []byte {
	dst = binary.BigEndian.AppendUint16(dst, uint16(len(fields)))
	return appendSized(dst, fields, row)
}

// appendSized writes each field after its length, which is -1 for NULL.
func appendSized(dst []byte, fields []Field, row int) []byte {
	for _, f := range fields {
		dst = append(dst, 0xff, 0xff, 0xff, 0xff)
		if start := len(dst); !f.Vector.IsNull(row) {
			dst = f.Append(dst, row)
			binary.BigEndian.PutUint32(dst[start-4:], uint32(len(dst)-start))
		}
	}
	return dst
}

func (e *Encoder) fail(err error) {
	if e.Err == nil {
		e.Err = err
	}
}

// refuse fails only when there is a value to write.
func (e *Encoder) refuse(err error) Appender {
	return func(dst []byte, _ int) []byte {
		e.fail(err)
		return dst
	}
}

// each applies write to a vector whose layout is T.
func each[T any](v *engine.Vector, write func(dst []byte, value T) []byte) Appender {
	values := engine.Values[T](v)
	return func(dst []byte, row int) []byte { return write(dst, values[row]) }
}

// view reads bytes as a string without copying. The string must not be kept.
func view(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }
