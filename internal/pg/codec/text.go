package codec

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"math"
	"unicode/utf8"

	"github.com/jackc/pgerrcode"

	"catdb/engine"
	"catdb/internal/pg/pgerr"
	"catdb/internal/pg/pgtypes"
)

const castHint = "Cast it to text in the query."

func (e *Encoder) text(v *engine.Vector, t pgtypes.Type) Appender {
	if v.Type.ID.IsNumber() {
		return e.numberText(v, t)
	}
	if isMoment(t) && !t.Is(pgtypes.Of(*v.Type)) {
		return e.convertedMomentText(v, t)
	}
	switch v.Type.ID {
	case engine.Boolean:
		return each(v, appendBool)
	case engine.Varchar:
		return padded(t, func(dst []byte, row int) []byte { return append(dst, v.Bytes(row)...) })
	case engine.Enum:
		return func(dst []byte, row int) []byte { return append(dst, v.Type.Labels[v.Int(row)]...) }
	case engine.Blob:
		return func(dst []byte, row int) []byte { return hex.AppendEncode(append(dst, `\x`...), v.Bytes(row)) }
	case engine.UUID:
		return each(v, func(dst []byte, id engine.Int128) []byte { return appendUUID(dst, uuidBytes(id)) })
	case engine.Date:
		return each(v, appendDate)
	case engine.Time:
		return each(v, appendClock)
	case engine.TimeTZ:
		return each(v, func(dst []byte, packed uint64) []byte {
			micros, offset := splitTimeTZ(packed)
			return appendOffset(appendClock(dst, micros), offset)
		})
	case engine.Timestamp, engine.TimestampS, engine.TimestampMS, engine.TimestampNS:
		return each(v, func(dst []byte, n int64) []byte { return appendTimestamp(dst, toMicros(n, v.Type.ID), nil) })
	case engine.TimestampTZ:
		return each(v, func(dst []byte, micros int64) []byte { return appendTimestamp(dst, micros, e.Zone) })
	case engine.Interval:
		return each(v, appendInterval)
	case engine.List, engine.Array, engine.Map:
		return e.arrayText(v, t)
	case engine.Struct:
		return e.recordText(v)
	}
	return e.refuse(pgerr.Unsupported("a value in the result has a type that PostgreSQL lacks").WithHint(castHint))
}

func isMoment(t pgtypes.Type) bool {
	return t.Is(pgtypes.Date) || t.Is(pgtypes.Timestamp) || t.Is(pgtypes.Timestamptz)
}

func (e *Encoder) convertedMomentText(v *engine.Vector, t pgtypes.Type) Appender {
	converted := e.converted(v, t)
	switch t.OID {
	case pgtypes.Date.OID:
		return func(dst []byte, row int) []byte { return appendDate(dst, int32(converted(row).n)) }
	case pgtypes.Timestamp.OID:
		return func(dst []byte, row int) []byte { return appendTimestamp(dst, converted(row).n, nil) }
	}
	return func(dst []byte, row int) []byte { return appendTimestamp(dst, converted(row).n, e.Zone) }
}

func (e *Encoder) numberText(v *engine.Vector, t pgtypes.Type) Appender {
	switch {
	case t.Is(pgtypes.Int8) && v.Type.ID == engine.BigInt:
		values := engine.Values[int64](v)
		return func(dst []byte, row int) []byte { return appendInt(dst, values[row]) }
	case t.Is(pgtypes.Int4) && v.Type.ID == engine.Integer:
		values := engine.Values[int32](v)
		return func(dst []byte, row int) []byte { return appendInt(dst, int64(values[row])) }
	case isInteger(t) && isSmallInteger(v.Type.ID):
		integer := e.integers(v, t)
		return func(dst []byte, row int) []byte { return appendInt(dst, integer(row)) }
	case isInteger(t):
		converted := e.converted(v, t)
		return func(dst []byte, row int) []byte { return appendInt(dst, converted(row).n) }
	case t.Is(pgtypes.Float8) && v.Type.ID == engine.Double:
		values := engine.Values[float64](v)
		return func(dst []byte, row int) []byte { return appendDouble(dst, values[row]) }
	case t.Is(pgtypes.Float8):
		float := e.floats(v)
		return func(dst []byte, row int) []byte { return appendDouble(dst, float(row)) }
	case t.Is(pgtypes.Float4):
		float := e.floats(v)
		return func(dst []byte, row int) []byte { return appendFloat(dst, float64(float32(float(row))), 32) }
	case isFloat(v.Type.ID) && !t.Is(pgtypes.Numeric):
		return e.numberText(v, pgtypes.Of(*v.Type))
	}
	return numericText(v, t)
}

// numericText writes any number with no exponent.
func numericText(v *engine.Vector, t pgtypes.Type) Appender {
	_, decimals, fixed := t.PrecisionScale()
	if isFloat(v.Type.ID) {
		size := 64
		if v.Type.ID == engine.Real {
			size = 32
		}
		if !fixed {
			decimals = -1
		}
		return func(dst []byte, row int) []byte { return appendFloatAsNumeric(dst, v.Float(row), size, decimals) }
	}
	scale := int(v.Type.Scale)
	if fixed || v.Type.Width != pgtypes.MaxPrecision || scale != pgtypes.FormerScale {
		return func(dst []byte, row int) []byte { return wideAt(v, row).appendScaled(dst, scale) }
	}
	return func(dst []byte, row int) []byte {
		return bytes.TrimSuffix(bytes.TrimRight(wideAt(v, row).appendScaled(dst, scale), "0"), []byte("."))
	}
}

func wideAt(v *engine.Vector, row int) wide {
	switch {
	case v.Type.ID == engine.UBigInt:
		return wide{low: engine.Values[uint64](v)[row]}
	case v.Type.ID == engine.UHugeInt:
		n := engine.Values[engine.Int128](v)[row]
		return wide{high: uint64(n.Upper), low: n.Lower}
	case v.Type.ID == engine.HugeInt || v.Type.Storage == engine.HugeInt:
		n := engine.Values[engine.Int128](v)[row]
		return signedWide(n.Upper, n.Lower)
	}
	n := v.Int(row)
	return signedWide(n>>63, uint64(n))
}

func isFloat(id engine.TypeID) bool { return id == engine.Double || id == engine.Real }

// isSmallInteger reports whether every value of the kind fits an int64.
func isSmallInteger(id engine.TypeID) bool {
	return id.IsInteger() && id != engine.UBigInt && id != engine.HugeInt && id != engine.UHugeInt
}

func isInteger(t pgtypes.Type) bool {
	low, high := integerRange(t)
	return low != high
}

func integerRange(t pgtypes.Type) (low, high int64) {
	switch t.OID {
	case pgtypes.Int2.OID:
		return math.MinInt16, math.MaxInt16
	case pgtypes.Int4.OID:
		return math.MinInt32, math.MaxInt32
	case pgtypes.Int8.OID:
		return math.MinInt64, math.MaxInt64
	case pgtypes.OID.OID, pgtypes.XID.OID:
		return 0, math.MaxUint32
	}
	return 0, 0
}

// integers reads a vector of small integers, and checks them against the range of t.
func (e *Encoder) integers(v *engine.Vector, t pgtypes.Type) func(row int) int64 {
	low, high := integerRange(t)
	return func(row int) int64 {
		n := v.Int(row)
		if n < low || n > high {
			e.fail(pgerr.New(pgerrcode.NumericValueOutOfRange, "%s out of range", t))
		}
		return n
	}
}

func (e *Encoder) floats(v *engine.Vector) func(row int) float64 {
	if isFloat(v.Type.ID) {
		return v.Float
	}
	converted := e.converted(v, pgtypes.Float8)
	return func(row int) float64 { return converted(row).x }
}

// converted reads v as type t by way of its text, for the rare pairs that have no direct route.
func (e *Encoder) converted(v *engine.Vector, t pgtypes.Type) func(row int) *cell {
	spell, parse := e.text(v, pgtypes.Numeric), textScalar(t, e.Zone).parse
	var text []byte
	var value cell
	return func(row int) *cell {
		text = spell(text[:0], row)
		if whole, fraction, _ := bytes.Cut(text, []byte(".")); isInteger(t) && len(bytes.Trim(fraction, "0")) == 0 {
			text = whole
		}
		if err := parse(text, &value); err != nil {
			e.fail(err)
		}
		return &value
	}
}

// padded fills a char(n) with blanks.
func padded(t pgtypes.Type, write Appender) Appender {
	length, limited := t.MaxLength()
	if !limited || !t.Is(pgtypes.BPChar) {
		return write
	}
	return func(dst []byte, row int) []byte {
		start := len(dst)
		dst = write(dst, row)
		for range length - utf8.RuneCount(dst[start:]) {
			dst = append(dst, ' ')
		}
		return dst
	}
}

func toMicros(n int64, id engine.TypeID) int64 {
	switch {
	case n == math.MaxInt64 || n == -math.MaxInt64:
		return n
	case id == engine.TimestampS:
		return n * microsPerSecond
	case id == engine.TimestampMS:
		return n * 1000
	case id == engine.TimestampNS:
		return (n - (n%1000+1000)%1000) / 1000
	}
	return n
}

func uuidBytes(id engine.Int128) (raw [16]byte) {
	binary.BigEndian.PutUint64(raw[:], uint64(id.Upper)^1<<63)
	binary.BigEndian.PutUint64(raw[8:], id.Lower)
	return raw
}

func appendUUID(dst []byte, raw [16]byte) []byte {
	from := 0
	for _, to := range [...]int{4, 6, 8, 10} {
		dst, from = append(hex.AppendEncode(dst, raw[from:to]), '-'), to
	}
	return hex.AppendEncode(dst, raw[from:])
}
