package codec

import (
	"encoding/binary"
	"math"

	"catdb/engine"
	"catdb/internal/pg/pgerr"
	"catdb/internal/pg/pgtypes"
)

const jsonbVersion = 1

var bigEndian = binary.BigEndian

func (e *Encoder) binary(v *engine.Vector, t pgtypes.Type) Appender {
	switch id := v.Type.ID; {
	case t.IsArray() && v.Type.Elem != nil:
		return e.arrayBinary(v, t)
	case t.Is(pgtypes.Record) && id == engine.Struct:
		return e.recordBinary(v)
	case isInteger(t):
		return e.integerBinary(v, t)
	case t.Is(pgtypes.Float8):
		float := e.floats(v)
		return func(dst []byte, row int) []byte { return bigEndian.AppendUint64(dst, math.Float64bits(float(row))) }
	case t.Is(pgtypes.Float4):
		float := e.floats(v)
		return func(dst []byte, row int) []byte {
			return bigEndian.AppendUint32(dst, math.Float32bits(float32(float(row))))
		}
	case t.Is(pgtypes.Numeric) && id.IsNumber():
		spell, text := numericText(v, t), []byte(nil)
		return func(dst []byte, row int) []byte {
			text = spell(text[:0], row)
			return appendBinaryNumeric(dst, text)
		}
	case t.Is(pgtypes.JSONB):
		spell := e.text(v, t)
		return func(dst []byte, row int) []byte { return spell(append(dst, jsonbVersion), row) }
	case isTextual(t):
		return e.text(v, t)
	case t.Is(pgtypes.Of(*v.Type)):
		return e.ownBinary(v)
	case isMoment(t):
		return e.convertedMomentBinary(v, t)
	}
	return e.refuse(pgerr.Unsupported("no binary output is available for this value of type %s", t).WithHint(castHint))
}

// isTextual reports whether the binary form of t is its text.
func isTextual(t pgtypes.Type) bool {
	switch t.Bare() {
	case pgtypes.Text, pgtypes.Varchar, pgtypes.BPChar, pgtypes.Name, pgtypes.Char,
		pgtypes.JSON, pgtypes.NodeTree, pgtypes.Unknown, pgtypes.Void:
		return true
	}
	return false
}

func (e *Encoder) integerBinary(v *engine.Vector, t pgtypes.Type) Appender {
	integer := e.integers(v, t)
	if !isSmallInteger(v.Type.ID) {
		converted := e.converted(v, t)
		integer = func(row int) int64 { return converted(row).n }
	}
	switch t.OID {
	case pgtypes.Int2.OID:
		return func(dst []byte, row int) []byte { return bigEndian.AppendUint16(dst, uint16(integer(row))) }
	case pgtypes.Int8.OID:
		return func(dst []byte, row int) []byte { return bigEndian.AppendUint64(dst, uint64(integer(row))) }
	}
	return func(dst []byte, row int) []byte { return bigEndian.AppendUint32(dst, uint32(integer(row))) }
}

// ownBinary writes v as the PostgreSQL type that stands for its layout.
func (e *Encoder) ownBinary(v *engine.Vector) Appender {
	switch v.Type.ID {
	case engine.Boolean:
		return each(v, func(dst []byte, b byte) []byte { return append(dst, b) })
	case engine.Blob:
		return func(dst []byte, row int) []byte { return append(dst, v.Bytes(row)...) }
	case engine.UUID:
		return each(v, func(dst []byte, id engine.Int128) []byte {
			raw := uuidBytes(id)
			return append(dst, raw[:]...)
		})
	case engine.Date:
		return each(v, appendBinaryDate)
	case engine.Time:
		return each(v, bigEndian.AppendUint64)
	case engine.TimeTZ:
		return each(v, func(dst []byte, packed uint64) []byte {
			micros, offset := splitTimeTZ(packed)
			return bigEndian.AppendUint32(bigEndian.AppendUint64(dst, micros), uint32(-offset))
		})
	case engine.Interval:
		return each(v, func(dst []byte, span engine.Span) []byte {
			dst = bigEndian.AppendUint64(dst, uint64(span.Micros))
			return bigEndian.AppendUint32(bigEndian.AppendUint32(dst, uint32(span.Days)), uint32(span.Months))
		})
	}
	return each(v, func(dst []byte, n int64) []byte { return appendBinaryTimestamp(dst, toMicros(n, v.Type.ID)) })
}

func (e *Encoder) convertedMomentBinary(v *engine.Vector, t pgtypes.Type) Appender {
	converted := e.converted(v, t)
	if t.Is(pgtypes.Date) {
		return func(dst []byte, row int) []byte { return appendBinaryDate(dst, int32(converted(row).n)) }
	}
	return func(dst []byte, row int) []byte { return appendBinaryTimestamp(dst, converted(row).n) }
}

func appendBinaryDate(dst []byte, days int32) []byte {
	switch days {
	case math.MaxInt32:
	case -math.MaxInt32:
		days = math.MinInt32
	default:
		days -= daysTo2000
	}
	return bigEndian.AppendUint32(dst, uint32(days))
}

func appendBinaryTimestamp(dst []byte, micros int64) []byte {
	switch micros {
	case math.MaxInt64:
	case -math.MaxInt64:
		micros = math.MinInt64
	default:
		micros -= microsTo2000
	}
	return bigEndian.AppendUint64(dst, uint64(micros))
}
